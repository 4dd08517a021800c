"""The words of the language."""

DECLARING = ("title", "var", "param", "random", "let")
LISTING = ("assume", "domain", "start", "claim", "minimum", "minimizer", "step", "batch", "set")
KEYWORDS = DECLARING + LISTING
CLASSES_KEYWORD = "F is"

POINT_FUNCTIONS = ("F", "f", "Phi")
LEVEL_FUNCTIONS = ("g", "psi", "rho", "chi")
FUNCTIONS = (*POINT_FUNCTIONS, "R", *LEVEL_FUNCTIONS)

REAL_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "abs")
SPELLED_OUT = ("sigmoid", "softplus", "logsumexp")
"""They are read as their formulas in `exp` and `log`."""
UNRESERVED = (*SPELLED_OUT, "erf")
"""A `let` of the same name takes the place of one of these."""
MATRIX_FUNCTIONS = ("trace", "transpose", "inv", "det", "lambda_min", "lambda_max")
BUILT_IN = (*REAL_FUNCTIONS, *SPELLED_OUT, *MATRIX_FUNCTIONS, "min", "max", "dot", "outer", "norm", "I")
SPECIAL_FORMS = ("if", "sum", "grad", "hess", "flow")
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
    "": "F(x) = x^2",
}


def example(keyword: str) -> str:
    return f"write it as in `{_EXAMPLES[keyword]}`"
