"""The words of the language."""

DECLARING = ("title", "var", "param", "random", "let")
LISTING = ("assume", "domain", "start", "claim", "minimum", "minimizer", "step", "batch", "set")
CLASSES_KEYWORD, SAMPLE_KEYWORD = "F is", "f is"
METHOD_TOKENS = {"state": "STATE", "next": "UPDATE", "any": "ANY", "function": "MAP", "operator": "MAP", "tune": "TUNE"}
METHOD_TOKENS |= dict.fromkeys(("method", "constraint", "invariant", "show", "measure"), "LISTING")
"""The keywords of a method spec, each with its token in the grammar."""
KEYWORDS = DECLARING + LISTING

POINT_FUNCTIONS = ("F", "f", "Phi")
LEVEL_FUNCTIONS = ("g", "psi", "rho", "chi")
FUNCTIONS = (*POINT_FUNCTIONS, "R", *LEVEL_FUNCTIONS)

REAL_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "abs")
SPELLED_OUT = ("sigmoid", "softplus", "logsumexp")
"""These functions are read as their formulas in `exp` and `log`."""
UNRESERVED = (*SPELLED_OUT, "erf")
"""A `let` of the same name takes the place of one of these."""
MATRIX_FUNCTIONS = ("trace", "transpose", "inv", "det", "lambda_min", "lambda_max")
BUILT_IN = (*REAL_FUNCTIONS, *SPELLED_OUT, *MATRIX_FUNCTIONS, "min", "max", "dot", "outer", "norm", "I")
SPECIAL_FORMS = ("if", "sum", "grad", "hess", "flow")
METHOD_FORMS = {"next": 1, "subgrad": 1, "prox": 3, "resolvent": 3, "project": 1, "vertex": 1, "norm1": 1}
"""The functions that only a method spec has, with the number of their arguments."""
SYNONYMS = {"ln": "log", "arctan": "atan"}

CLASS_CONSTANTS = {
    "convex": (),
    "strongly_convex": ("mu",),
    "star_convex": (),
    "linearizable": ("c",),
    "one_point_convex": ("mu",),
    "quadratic_growth": ("mu",),
    "pl": ("mu",),
    "kl": ("alpha", "theta"),
    "lipschitz": ("G",),
    "smooth": ("L",),
    "generalized_smooth": ("L0", "L1"),
}
FUNCTION_CLASSES = ("convex", "strongly_convex", "lipschitz", "smooth", "generalized_smooth")
"""The classes that say nothing of an infimum, and so can describe a `function` or a sample."""
METHOD_CLASSES: dict[str, tuple[str, ...]] = {"quadratic": ()}
"""The classes that `F is` may list only in a method spec."""
OPERATOR_CLASSES = {"monotone": (), "strongly_monotone": ("mu",), "cocoercive": ("beta",), "lipschitz": ("L",)}
CLASSES_WITH_MINIMIZER = ("star_convex", "linearizable", "one_point_convex", "quadratic_growth")
_EXAMPLES = {
    "title": 'title "Quartic bowl"',
    "var": "var x, y` or `var w : vector(d)",
    "param": "param mu, L`, with `assume 0 < mu <= L` or `let L = 2",
    "random": "random e ~ normal",
    "let": "let m = dot(w, v)",
    "assume": "assume 0 < mu <= L",
    "domain": "domain x > 0",
    "start": "start x = 1, y = 2",
    "claim": "claim x^2 >= 0",
    "minimum": "minimum 1` or `minimum unknown",
    "minimizer": "minimizer 1, 2` or `minimizer v",
    "step": "step 1/4",
    "batch": "batch 8",
    "set": "set d = 3, T = 1000",
    CLASSES_KEYWORD: "F is convex, smooth(L)",
    SAMPLE_KEYWORD: "f is convex, smooth(L)",
    "state": "state z = w` or `state m : vector(d) = 0",
    "next": "next w = w - eta*grad(F)",
    "d/dt": "d/dt w = -grad(F)",
    "any": "any e : vector(d) where norm(e) <= eps",
    "function": "function h is convex",
    "operator": "operator A is monotone, lipschitz(L)",
    "tune": "tune eta, beta",
    "method": "method nesterov",
    "constraint": "constraint convex, diameter(D)` or `constraint 0 <= x <= 1",
    "invariant": "invariant theta >= 1",
    "show": "show F <= L*r^2/(2*T)",
    "measure": "measure norm(w - v)^2",
    "": "F(x) = x^2",
}


def example(keyword: str) -> str:
    return f"write it as in `{_EXAMPLES[keyword]}`"
