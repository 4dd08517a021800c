"""The words of the language."""

DECLARING = ("title", "var", "param", "random", "let")
LISTING = ("assume", "domain", "start", "claim", "minimum", "minimizer", "step", "batch", "set")
KEYWORDS = DECLARING + LISTING
CLASSES_KEYWORD = "F is"

POINT_FUNCTIONS = ("F", "f", "Phi")
LEVEL_FUNCTIONS = ("g", "psi", "rho", "chi")
FUNCTIONS = (*POINT_FUNCTIONS, "R", *LEVEL_FUNCTIONS)

REAL_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "abs")
MATRIX_FUNCTIONS = ("trace", "transpose", "inv", "det", "lambda_min", "lambda_max")
BUILT_IN = (*REAL_FUNCTIONS, *MATRIX_FUNCTIONS, "min", "max", "dot", "outer", "norm", "I")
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
