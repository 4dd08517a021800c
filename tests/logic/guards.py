"""Steps that one guard of a rule stands in the way of: a spec, the rule and its data.

Real runs break the statements of those in FALSE. Those in UNFOUNDED lack something that the rule's argument needs, but
floats do not show them false, or the statement has no meaning. Those in TRUE take paths that the other twins miss.
"""

from lyapsym.logic.method import FLOW, GD, SGD
from tests.logic.examples import BOWL, LOGISTIC, NOISY, RAISED, UNKNOWN
from tests.logic.written import argument, by


def face(bench):
    return bench.face


def first_condition(bench):
    return bench.context.setting.domain[0]


def loss(formula, *lines, start="; start x = 1"):
    return "; ".join([f"var x; F(x) = {formula}", *lines]) + start


def own(formula, *lines, start="; start x = 1"):
    """F is its own potential."""
    return loss(formula, "Phi(x) = F", *lines, start=start)


def bowl(*lines):
    return "; ".join([BOWL, *lines])


def taylor(method, step, bend, **names):
    return by("taylor", method, argument("0 < _eta", "0 < _rho_bar", eta=step, rho_bar=bend, **names))


def valley(value=0, radius=1):
    return by("valley", (0,), radius, (), (f"{value} - 1e-9", f"{value} + 1e-9", "1e-9"))


def bounded(step, *using, **names):
    run = by("induction", step, "_Phi", False, argument("_next <= _Phi", Phi0=1))
    return by("weakening", run, "last_F", 1, argument("_F <= _Phi", "_Phi0 <= _bound", *using, **names))


def bound(lines, potential, first, factor="1", envelope=None, weight="1", offset="0", base="0"):
    data = potential, factor, first, envelope or first, weight, offset, base
    return lines, "potential_bound", RUNS, "show.1", "", *data


UPPER = "_Phi - _eta*_D + _eta^2*_rho_bar*_moment/2"
FALLS, RUNS_DOWN = f"{UPPER} <= _Phi", "_next <= _Phi"
WILD, FREE = "domain if(x < 2, 1, -1) > 0", ""
SCALED = "var x; random a ~ choice(2, -1/2); f(x) = a*x^2; Phi(x) = x^2; start x = 1"
SHIFTED = "var x; random a ~ choice(-1, 1); f(x) = x^2/2 + a*x; start x = 0"
PRODUCT = "var x, y; F(x, y) = (x*y - 1)^2; minimum unknown; start x = 1, y = 2"
ROWS = "var x, y; minimum unknown; start x = 1, y = 2; random a ~ choice([0], [2]); f(x, y) = "
PLANE = "var x, y; random a, b ~ choice(-1, 1); f(x, y) = (x^2 + y^2)/2 + a*x + b*y; start x = 0, y = 0"
MATRICES = "var W : matrix(n, n); param A : symmetric(n); assume I(n) <= A, A <= 2*I(n); F(W) = norm(A*W)^2"
SOFTPLUS = "log(1 + exp(-x))"
QUARTER, FLOWS, STAYS = by("whole_step", "1/4"), by("flow_step", None), by("flow_stays")
FORMS = by("exact_forms", "x^2 + 1")
CONVEX = by("strongly_convex", FORMS, "1/2")
FLAT = by("induction", QUARTER, "_Phi", False, argument(RUNS_DOWN, Phi0=1))
SQUARE = by("slack_of_term", "x^2", False, 4)
ON_RAY = by("exact_forms", SOFTPLUS)
RUNG = (30, (0,), (1,), (2,), ("1/4",))
START = "var w : vector(d); param v : vector(d); minimizer v; start norm(w - v) <= 1; "
CLASS, DISTANCE = START + "F is convex, smooth(1); ", "norm(w - v)^2"
DESCENT, FLOWING = CLASS + "next w = w - grad(F); ", CLASS + "d/dt w = -grad(F); "
STRONG = START + "F is strongly_convex(1), smooth(2); next w = w - grad(F)/2; "
SAMPLED = CLASS + "assume E[norm(grad(f) - grad(F))^2] <= 1; next w = w - grad(f); "
RUNS = by("runs", by("keeps"))

FALSE = [
    # Facts and majorants
    (loss("x^2", "Phi(x) = x^2 - 1", "g(z) = z", "domain x > 1", start=FREE), "below_potential", "z"),
    (loss("x^2", "Phi(x) = x^4/2", "g(z) = z^2"), "below_potential", "z*x^2"),
    (loss("x^2", "Phi(x) = x^2 - 1", "g(z) = z"), "below_potential", "z"),
    (BOWL, "below_potential", "cases(z - 1, z + 1, z)"),
    (BOWL, "majorant", "psi", "4*z + 100/(1 + z)"),
    (own("x^2 + abs(x)"), "majorant", "rho", 2),
    (BOWL, "slack_of_term", "-x^2", False, 4),
    (BOWL, "slack_of_term", "-x^2 + 1", False, 4),
    (BOWL, "slack_of_term", "x^2", False, "4 + 9/(1 + z)"),
    (BOWL, "slack_of_term", "-(x - 1)^2*(1 + x^2)/(1 + x^2)^2", True, 4),
    # Faces
    (bowl("domain x < 2"), "margin", face, 5, "1/(2 - x)"),
    (own("(x - 1)^2", "domain x^2 <= 0", start="; start x = 0"), "receding", face),
    (own("(x - 1)^2", "domain x^2 <= 0", start=FREE), "receding", face),
    (bowl("domain x > 0"), "gronwall", "0 < x - 1/2", "2 + 0*x"),
    (own("(x + 1)^2", "domain x^3 > 0"), "gronwall", face, "cases(x^2, 6 + 6/x, 0)"),
    (bowl("domain x^2 < 2"), "trap", face, 3, 2, 1),
    (own("x^2 - 1", "domain x > 1/2"), "short_path", "1/4", 1, None, (), None),
    (bowl("domain x > 1/2"), "short_path", 4, "1/4", None, (), None),
    (bowl("domain x > 1/2"), "short_path", "1/4", "1/100", None, (), None),
    (bowl("domain x > 1/2"), "short_path", 16, "1/4", None, (), ((5,), 0, 1)),
    (bowl("domain x > 1/2"), "short_path", "1/4", "1/4", None, (), ((1,), 0, "1/100")),
    (bowl("domain x > 1/2"), "short_path", "1/4", "1/4", None, (), ((1,), 100, 1)),
    (bowl("domain x < 1/2"), "flow_stays", (), (by("inwards", face),)),
    (own("(x - 3)^2", "domain x < 2"), "flow_stays", (("x^2", 1),), (by("barrier", face, "x^2", 1),)),
    (
        loss("(x - 3)^2", "Phi(x) = x^2", "g(z) = z", "domain x < 2"),
        *("flow_stays", (("x^2", 1),), (by("barrier", face, "x^2", 1),)),
    ),
    # Steps
    (BOWL, "taylor", FLOW, argument("0 < _eta", "0 < _rho_bar", eta="1/4", rho_bar=2)),
    (BOWL, "taylor", SGD, argument("0 < _eta", "0 < _rho_bar", eta="1/4", rho_bar=2)),
    (own("x", "domain x > 0", "g(z) = z/(1 + z)"), "taylor", GD, argument("0 < _eta", eta=1, rho_bar=0)),
    (
        loss("x^2", "Phi(x) = x^2 + abs(x)", "g(z) = z"),
        "taylor",
        GD,
        argument("0 < _eta", "0 < _rho_bar", eta=1, rho_bar=2),
    ),
    (
        bowl("domain x > 0"),
        *("taylor", GD, argument("0 < _eta", "0 < _rho_bar", eta="3/4", rho_bar=2), (by("gronwall", face, 2),)),
    ),
    (bowl("domain x > 0"), "whole_step", "3/4", argument(b=1), (first_condition,)),
    (bowl("domain x^2 < 2*x"), "whole_step", "3/4"),
    # Runs
    (
        BOWL,
        *("induction", by("whole_step", "1/4", argument(q="1/4")), "_power*_Phi", False),
        argument("_next <= _q*_Phi", "0 <= _q", Phi0=1, first_power=0),
    ),
    (BOWL, "induction", QUARTER, "-_power", False, argument("_q <= 1", Phi0=1, q=-2)),
    (BOWL, "induction", taylor(GD, "1/4", 8), "-_Phi", False, argument(f"_Phi <= {UPPER}", Phi0=1)),
    (
        BOWL,
        "induction",
        by("whole_step", "1/4", argument(b="1/2")),
        "_Phi",
        False,
        argument(RUNS_DOWN, "_Phi <= _b", Phi0=1),
    ),
    (
        NOISY.replace("x = 1", "x = 0"),
        *(
            "induction",
            taylor(SGD, "1/4", 2, b="1/10"),
            0,
            False,
            argument(f"{UPPER} <= _b", "_Phi0 <= _b", Phi0="1/10"),
        ),
    ),
    (
        SCALED,
        "ville",
        taylor(SGD, "1/4", 2, b=1),
        "_Phi",
        1,
        argument(FALLS, "_Phi0 <= _delta", "_Phi0 <= _b", "1 <= _b", Phi0=1, delta=1),
    ),
    (
        SCALED,
        *("ville", taylor(SGD, "1/4", 2, b=2), "_Phi - 1", 1),
        argument(FALLS, "_Phi0 <= 1", "2 <= _b", "0 < _delta", Phi0=1, delta="delta"),
    ),
    (
        SCALED,
        *("ville", taylor(SGD, 2, 2, b="1/delta"), "_Phi", "_b"),
        argument("_Phi0 <= _delta*_b", "_Phi0 <= _b", "0 < _b", Phi0=1, delta="delta"),
    ),
    (SCALED, "comparison", taylor(SGD, "1/4", 2), "_Phi0", argument(FALLS, Phi0=1)),
    (BOWL, "comparison", FLOWS, "1/2", argument("0 <= _D", Phi0=1)),
    (BOWL, "comparison", FLOWS, "cases(_count - 1/100, 0, _Phi0)", argument("0 <= _D", Phi0=1)),
    (
        BOWL,
        *("comparison", taylor(GD, "3/2", 2, b=1), "1 + 3*_count"),
        argument(f"{UPPER} <= _Phi + 3", "_Phi0 <= 1", "_Phi0 <= _b", Phi0=1),
    ),
    # Unknown minima
    (LOGISTIC + UNKNOWN, "variance_of_ridge", "1/100", ("1/100",)),
    (
        "var x; random a ~ choice(1, -1); f(x) = log(1 + exp(a*x)) - x^2" + UNKNOWN,
        "rows_on_ball",
        (0,),
        1,
        by("exact_forms", 0),
        ((1, 6),),
    ),
    (
        "var x; random a ~ choice(1, -1); f(x) = log(1 + exp(a*x)) - x^2" + UNKNOWN,
        "rows_on_ball",
        (0,),
        1,
        by("exact_forms", "-x^2"),
        ((1, 6),),
    ),
    (
        "var x; random a ~ choice(1, -1); f(x) = -log(1 + exp(a*x))" + UNKNOWN,
        "rows_on_ball",
        (0,),
        1,
        by("exact_forms", 0),
    ),
    (RAISED, "basin", FORMS, by("formula_on_ball", (0,), 1, FORMS), "1/4"),
    (
        loss("x^2 - x^4", start=UNKNOWN),
        *(
            "basin",
            by("exact_forms", "x^2 - x^4"),
            by("formula_on_ball", (0,), "1/4", by("exact_forms", "x^2 - x^4")),
            1,
        ),
    ),
    # One loss from one start
    (RAISED, "valley", (0,), 1, (), (0, "1/2", 1)),
    (RAISED, "valley", ("1/2",), 1, (), ("9/8", 2, 1)),
    (RAISED, "infimum", 0, (0,), "1/2"),
    (loss("x^2 + 1", "domain x > 1/2", start=UNKNOWN), "infimum", 0, (0,), "9/8"),
    ("var x; random a ~ choice([1], [2]); f(x) = (x - a)^2" + UNKNOWN, "infimum", 1, (0,), 9),
    (loss("x^2", "minimum 1", "domain x > 1/2"), "undercut", (0,)),
    (bowl("step 2"), "enclosed_stretch", "1/4", 1, 2, 1, None),
    (BOWL, "enclosed_stretch", "1/4", -1, 2, "1/8", None),
    (bowl("domain x > 1/3"), "enclosed_stretch", "1/4", 0, 5, 9, None),
    (bowl("domain x > 1/3"), "enclosed_slope", "1/4", 2, 9),
    (bowl("step 2"), "enclosed_slope", "1/4", 2, 1),
    (bowl("domain x > 1/9"), "steep_tail", "1/4", (0,), 1, "1/4"),
    (bowl("domain x > 1/3"), "enclosed_stretch", "1/4", 5, 6, 9, None),
    (loss("x^2 + x^4", start="; start x = 10"), "enclosed_slope", "1/4", 9, 1),
    (bowl("domain x > 1/2"), "stationary", "1/4", 2, 0, 1),
    (bowl("step 2"), "stationary", "1/4", 2, 0, 1),
    (BOWL, "stationary", "1/4", 2, "9/10", 1),
    (BOWL, "stationary", "1/4", 2, 0, "1/100"),
    (BOWL, "stationary", 2, 2, 0, 1),
    (loss("x^2", start=FREE), "stationary", "1/4", 2, 0, 1),
    (loss("x^2 + abs(x)"), "stationary", "1/4", 2, 0, 2),
    (loss(SOFTPLUS, "domain x < 5/4"), "along_a_ray", ON_RAY, 1, (1,), (1,)),
    (loss(SOFTPLUS), "along_a_ray", ON_RAY, -1, (1,), (1,)),
    (loss(SOFTPLUS, "step 1/9999"), "along_a_ray", ON_RAY, 4, (1,), (1,)),
    (SHIFTED, "tube", "1/10", (RUNG,), (1,), "1/100", "1/10", True),
    # Refutations of a step
    # Methods
    (CLASS + "next w = w - 5*grad(F); domain norm(w - v) <= 2", "runs", by("keeps")),
    bound(DESCENT + f"show {DISTANCE} <= 1/2", DISTANCE, "1", envelope="1/2"),
    bound(DESCENT + f"show {DISTANCE} <= 1/2", DISTANCE, "1/2"),
    bound(CLASS + f"next w = w - 3*grad(F); show {DISTANCE} <= 1", DISTANCE, "1"),
    bound(DESCENT + "show norm(w - v) <= -1", DISTANCE, "1"),
    bound(DESCENT + "show F <= 1/100", "0", "0"),
    bound(DESCENT + "show F <= 1/100", "0", "0", weight="0"),
    bound(DESCENT + f"show -{DISTANCE} <= 4*T - 6", "0", "2", "-1", "4*k - 6"),
    bound(DESCENT + "show best(F) <= 1/(200 + 2*T)", f"{DISTANCE}/2", "1/2", weight="100 + k"),
    bound(STRONG + f"show mean({DISTANCE}) <= 2*(3/4)^T/T", f"2*{DISTANCE}", "2", "3/4", "2*(3/4)^k", "k"),
    bound(STRONG + f"show {DISTANCE} <= (1/4)^T/2", DISTANCE, "1", "1/4", "(1/4)^k/2"),
    bound(STRONG + f"show {DISTANCE} <= 2*(1/8)^T", DISTANCE, "1", "1/4", "2*(1/8)^k"),
    bound(FLOWING + f"show {DISTANCE} <= (1/4)^T", DISTANCE, "1", "1/4", "(1/4)^t"),
    bound(FLOWING + f"show {DISTANCE} <= 1/100", f"if(t <= 0, 0, 1)*{DISTANCE}", "0"),
    bound(FLOWING + "show best(F) <= 1/100", DISTANCE, "1", weight="if(t <= 0, 0, 100)"),
    # Near misses
    (bowl("domain -x < 0"), "whole_step", "3/4"),
    (own("(x - 3)^2", "domain x < 2"), "inwards", face, (("(x - 3)^2", 4),)),
    (own("(x - 5)^2", "domain sqrt(x^2 + 1) < 3"), "gronwall", face, 0),
    (own("(x - 5)^2", "domain sqrt(x^2 + 1) < 3 - x"), "gronwall", face, 0),
    (own("x^2", "domain 1/(x^2 + 1) < 3/4"), "gronwall", face, 0),
    (own("x^2", "domain sqrt(x^2 + 1) > 6/5"), "gronwall", face, 0),
    (own("x^2", "domain sqrt(x^2 + 1) < 3*x"), "gronwall", face, 0),
    (RAISED, "enclosed_start", by("infimum", 0, (0,), 2), "1/2"),
    ("var x; random a ~ choice([1], [2]); f(x) = (x - a)^2/9 + x^4/9" + UNKNOWN, "infimum", "9/10", (0,), 9),
    ("var x; random a ~ choice([1], [2]); f(x) = -(x - a)^2 - x^4" + UNKNOWN, "infimum", 0, (0,), 9),
    (loss("(x - 1)^4"), "steep_tail", "1/4", (1,), "1/2", 1),
    (BOWL, "suggestion", ("z", "x")),
    bound(DESCENT + f"show {DISTANCE} <= 1/2", DISTANCE, "1", offset="-1/2"),
    bound(DESCENT + f"show {DISTANCE} <= 0", DISTANCE, "1", offset="-1"),
    bound(STRONG + f"show {DISTANCE} <= (1/4)^T/4", DISTANCE, "1/4", "1/4", "(1/4)^k/4", base="1"),
]

UNFOUNDED = [
    # Facts and majorants
    (BOWL, "instance", by("from_goals", (), "0 <= x^2"), (("x", "y"),)),
    (
        own("x^2 - 1", "domain x > 1", start="; start x = 2"),
        "instance",
        by("standing", "objective"),
        (("x", "x + 5"),),
        ("1 < x",),
    ),
    (BOWL, "standing", "A1"),
    (NOISY, "majorant", "phi", 1),
    (BOWL, "majorant", "psi", "4*x^2"),
    (NOISY, "assumption", "phi"),
    (bowl("chi(z) = 0"), "assumption", "chi"),
    ("var w : vector(d); F(w) = norm(w)^2; Phi(w) = F", "by_entries", (), 9),
    (BOWL, "slack_of_term", "x^4", False, "16*x^2"),
    (BOWL, "slack_of_term", "delta^2", False, 0),
    (BOWL, "slack_of_term", "x^2 + cases(x, 1, 0)", False, 4),
    (own("x^2 + log(x) - log(x)"), "psi_by_terms", SQUARE),
    ("var x; random a ~ choice(1, 30); f(x) = a*x^2", "chi_by_rows", (SQUARE,)),
    (BOWL, "chi_by_rows", ()),
    ("var x; random a ~ choice(1, 1); f(x) = a*x^2 + log(x) - log(x)", "chi_by_rows", (SQUARE, SQUARE)),
    # Faces
    (bowl("domain x < 2"), "barrier", "x < 5", "x^2", 1),
    (bowl("domain x < 2"), "barrier", face, "x^2", "x^2/2 + 1"),
    (bowl("domain x < 2"), "barrier", face, "cases(x - 1, 0, 5)", 1),
    (bowl("domain x < 2"), "barrier", face, "x^2", 9, ("x < 1",)),
    (bowl(WILD), "barrier", face, "x^2", 1),
    (bowl("domain x == 1"), "margin", face, 1, 1),
    (bowl(WILD), "margin", face, 9, 1),
    (bowl("domain abs(x) < 2"), "receding", face),
    (bowl("domain x > 0"), "gronwall", "0 < 2*x^3", 6),
    (own("x^2", "domain x > 0", "domain x < 5"), "gronwall", face, "2 + _u^2*x"),
    (bowl("domain x + abs(x)/2 > 0"), "gronwall", face, 2),
    (own("x^2 + log(x + 1) - log(x + 1)", "domain x >= 0"), "gronwall", face, 2),
    (own("x^2 + if(x < -1, 1, 0)", "domain x >= 0"), "gronwall", face, 2),
    (bowl("domain x == 1"), "inwards", face),
    (bowl("domain x < 2"), "inwards", "0 < 3 - x"),
    (own("if(x > 0, (x + 1)^2, (x - 1)^2)", "domain x > 0"), "inwards", face),
    (bowl("domain x > -2", WILD), "segments", face, 1, "1/4"),
    (bowl("domain x > 0"), "segments", face, 1, "1/(4 + x^2)"),
    (bowl("domain x^2 < 2"), "trap", face, 3, "1/(4 + x^2)", 2),
    (bowl("domain x^2 < 2"), "trap", face, 3, "1/4", "2 + x^2"),
    (bowl("domain abs(x) + x^2 < 3"), "trap", face, 3, "1/4", 2),
    (own("exp(x)", "domain x < 2"), "trap", face, 3, 1, 0),
    (own("x^2", "domain x > -9", start=FREE), "short_path", 4, "1/4", None, (), None),
    (bowl("domain x > -9"), "short_path", 9, "1/2 - 1/(4 + x^2)", None, (), None),
    (bowl("domain x > -9"), "short_path", 4, "1/4", None, (), (("(x + 1)/2",), 0, 1)),
    (own("x^2 + abs(x)^(3/2)", "domain x > -9"), "short_path", 81, "1/4", 99, (), None),
    (own("abs(x)", "domain x < 2"), "flow_stays", (("abs(x)", 1),), (by("barrier", face, "abs(x)", 1),)),
    # Steps
    (BOWL, "flow_step", "x"),
    (BOWL, "taylor", GD, argument("0 < 1", eta="1/(4 + x^2)", rho_bar=2)),
    (BOWL, "taylor", GD, argument("0 < _rho_bar", eta="-1/4", rho_bar=2)),
    (BOWL, "whole_step", "1/(4 + x^2)"),
    (bowl("domain x > -2"), "whole_step", "3/4", (), (first_condition,)),
    # Runs
    (BOWL, "induction", by("whole_step", "1/4", argument(first_power=0)), "_Phi", False, argument(RUNS_DOWN, Phi0=1)),
    (BOWL, "induction", QUARTER, "_Phi", False, argument(RUNS_DOWN, Phi0="x^2")),
    (BOWL, "induction", FLOWS, "_Phi", False, argument("0 <= _D", Phi0=1)),
    (BOWL, "induction", QUARTER, "_Phi + _F", False, argument(RUNS_DOWN, Phi0=1)),
    (BOWL, "induction", QUARTER, "_Phi", False, argument(RUNS_DOWN, Phi0=1, u="_last")),
    (BOWL, "induction", QUARTER, "_Phi", True, argument(RUNS_DOWN, Phi0=1)),
    (BOWL, "induction", taylor(GD, "1/4", 2), "_Phi - 2", True, argument(FALLS, Phi0=1)),
    (
        SCALED,
        *("ville", taylor(SGD, "1/4", 2, b="1/delta"), "_Phi*_power", "_b"),
        argument(
            FALLS,
            "_first_power*_Phi0 <= _delta*_b",
            "_Phi0 <= _b",
            "0 < _b",
            "1 <= _q",
            "0 <= _Phi",
            Phi0=1,
            delta="delta",
            q=2,
        ),
    ),
    (
        SCALED,
        "ville",
        taylor(SGD, "1/4", 2),
        "_Phi",
        "_b",
        argument(FALLS, "_Phi0 <= _delta*_b", "_Phi0 <= _b", "0 < _b", Phi0=1, delta="delta", b="1/delta"),
    ),
    (BOWL, "comparison", FLOWS, "_Phi0 + _F^2", argument("0 <= _D", Phi0=1)),
    (BOWL, "comparison", FLOWS, "_Phi0 + cases(_count - 1, 1, 0)", argument("0 <= _D", Phi0=1)),
    (BOWL, "comparison", taylor(GD, "1/4", 2), "_Phi0", argument(FALLS, Phi0=1, u="_last")),
    (BOWL, "comparison", FLOWS, "_Phi0", argument("0 <= _D", Phi0=1, u="_last*x")),
    (
        own("x", "domain x > 0", "g(z) = z/(1 + z)"),
        *("comparison", FLOWS, "_Phi0 - _count", argument("1 <= _D", Phi0=1)),
    ),
    (BOWL, "weakening", FLAT, "best_grad", 1, argument("_F <= _Phi", "_Phi0 <= _bound", bound=1)),
    (BOWL, "weakening", FLAT, "last_F", 0, argument("_F <= _bound", bound="x^2")),
    (BOWL, "weakening", FLAT, "last_F", "-1/2", argument("_F <= _Phi", "_Phi <= _Phi0", "_Phi0 <= _bound", bound=1)),
    (BOWL, "guarantee", bounded(QUARTER, bound="1 + t"), (), None),
    (
        BOWL,
        "guarantee",
        by(
            "weakening",
            by("comparison", FLOWS, "_Phi0", argument("0 <= _D", Phi0=1)),
            "last_F",
            1,
            argument("_F <= _Phi", "_Phi0 <= _bound", bound=1),
        ),
        (),
        None,
    ),
    (BOWL, "own_rate", STAYS),
    (own("x^2", "R(x, t) = x^2", start=FREE), "own_rate", STAYS),
    # Unknown minima
    (BOWL, "strongly_convex", by("exact_forms", "x^2"), "1/2"),
    (RAISED, "exact_forms", "T*x^2"),
    (LOGISTIC + UNKNOWN, "exact_forms", "log(1 + exp(a*x))"),
    (RAISED, "scaled_forms", "x^2", "x^2", 2),
    (RAISED, "strongly_convex", FORMS, "1 + x^2"),
    (loss("-x^2", start=UNKNOWN), "strongly_convex", by("exact_forms", "-x^2"), "-1/2"),
    (loss("x^2 + 1 + log(x) - log(x)", start=UNKNOWN), "strongly_convex", FORMS, "1/2"),
    (RAISED, "smooth", CONVEX, FORMS, "2 + x^2", False),
    (
        loss("x^2 + max(x, 0)^2", start=UNKNOWN),
        "smooth",
        by("strongly_convex", by("exact_forms", lambda bench: bench.context.objective.loss), "1/2"),
        *(by("exact_forms", lambda bench: bench.context.objective.loss), 4, True),
    ),
    (loss("x^3", start=UNKNOWN), "gradient_at_start", False),
    (loss("x^3", start=UNKNOWN), "excess_at_start"),
    (RAISED, "excess_at_start"),
    (LOGISTIC + UNKNOWN, "variance_by_gradient", "1 + x^2"),
    (LOGISTIC + UNKNOWN, "variance_of_ridge", 1, ("1 + x^2",)),
    (LOGISTIC + UNKNOWN, "variance_of_ridge", 1, (1, 1, 1)),
    (LOGISTIC + UNKNOWN, "variance_of_ridge", 1, (9, 9)),
    (RAISED, "variance_of_ridge", 1, (1,)),
    (RAISED, "rows_on_ball", (0,), 1, FORMS),
    (LOGISTIC + UNKNOWN, "rows_on_ball", (0,), 1, by("exact_forms", 0), ((-1, 1),)),
    (LOGISTIC + UNKNOWN, "rows_on_ball", ("sqrt(2)",), 1, by("exact_forms", 0)),
    (RAISED, "basin", FORMS, by("formula_on_ball", (0,), -1, FORMS), "1/2"),
    (RAISED, "basin", FORMS, by("formula_on_ball", (0,), "1 + x^2", FORMS), "1/2"),
    # One loss from one start
    (loss("x^2 + log(x + 9) - log(x + 9)"), "valley", (0,), 1, (), (-1, 1, 1)),
    (RAISED, "valley", ("1/2",), 1, (), (0, 2, "1/4")),
    (RAISED, "valley", (3,), 1, (), (0, 11, 9)),
    (RAISED, "valley", ("sqrt(2)/9",), 1, (), (0, 2, 1)),
    (PRODUCT, "valley", (1, 1), "1/50", (((0, 0, "1/99"), (0, 0, "98/99"), (1, 1, -1)),), (-1, 1, 1)),
    (PRODUCT, "valley", (1, 1), "1/50", (((0, 0, "sqrt(2)"), (1, 1, "-sqrt(2)")),), (-1, 1, 1)),
    (
        "var x, y, u; F(x, y, u) = (x*y - 1)^2 + u^2; minimum unknown; start x = 1, y = 2, u = 0",
        *("valley", (1, 1, 0), "1/500", (((0, 0, 1), (1, 1, -1)),) * 2, (-1, 1, 1)),
    ),
    (RAISED, "infimum", "x^2", (0,), 2),
    (loss("x^2 + abs(x)", start=UNKNOWN), "infimum", 0, (1,), 9),
    (loss("x^2 + log(x) - log(x)", "minimum 1"), "undercut", ("-1/2",)),
    (loss("x^2 + 1", "minimum 1/2"), "enclosed_start", by("infimum", 0, (0,), 2), 9),
    (loss("x^2 + x^3 - x^4/9 + x^6/999", start=UNKNOWN), "enclosed_start", valley(0, "1/9"), 2),
    (loss("x^2 + 1", "domain x > -5", start=UNKNOWN), "enclosed_start", valley(1), 2),
    (loss("x^2 + x^3 + x^4/99", start=UNKNOWN), "contracting_tail", "1/4", valley(0, "1/9"), valley(0, "1/9")),
    (loss("x^2 + x^3 + x^4/99", start=UNKNOWN), "enclosed_stretch", "1/9", 1, 2, 9, valley(0, "1/9")),
    (RAISED, "enclosed_stretch", "1/4", 1, 2, 9, None),
    (loss("x^2 - 1/2"), "enclosed_stretch", "1/4", 1, 2, 9, None),
    (BOWL, "enclosed_stretch", "-1/4", 1, 2, 99, None),
    (BOWL, "enclosed_slope", "-1/4", 2, 99),
    (BOWL, "enclosed_slope", "1/4", -1, 99),
    (loss("x^2 + log(x + 9) - log(x + 9)"), "enclosed_slope", "1/4", 2, 99),
    (BOWL, "steep_tail", 2, (0,), 1, "1/4"),
    (bowl("step 2"), "steep_tail", "1/4", (0,), 1, "1/4"),
    (BOWL, "enclosed_path", by("contracting_tail", "1/4", valley(0, "1/9"), None), 0, 1, (9, "1/2", 0)),
    (
        "var x, y; F(x, y) = x^2 + 4*y^2; start x = 0, y = 1",
        *("enclosed_path", by("contracting_tail", "1/16", by("valley", (0, 0), 9, (), ("-1e-9", "1e-9", 1)), None)),
        *(3, 3, ("1/10", "9/10", "1e-6")),
    ),
    (BOWL, "enclosed_stretch", "1/4", 0, 0, 9, None),
    (BOWL, "steep_tail", "1/4", (0,), 0, "1/4"),
    (BOWL, "enclosed_flow", "1/100", 10, "1/20", valley(0, "1/9")),
    (BOWL, "enclosed_flow", "1/4", 20, "1/1000", valley()),
    (BOWL, "enclosed_flow", "-1/1000", 1, "1/2", valley(0, 9)),
    (BOWL, "stationary", "1/(4 + x^2)", 2, 0, 1),
    (BOWL, "stationary", "1/4", 2, "-T^2", 1),
    (loss("x^2 + log(x) - log(x)"), "stationary", "3/4", 2, 0, 1),
    ("var x; F is smooth(2)", "stationary", 1, 1, 0, "Phi0"),
    ("var x; F is smooth(2)", "stationary", "1/4", 2, 1, "Phi0"),
    (loss(SOFTPLUS, start=FREE), "along_a_ray", ON_RAY, 1, (1,), (1,)),
    (loss(SOFTPLUS), "along_a_ray", ON_RAY, 1, (1,), ("T",)),
    (loss(SOFTPLUS), "along_a_ray", ON_RAY, 9, (1,), (1,)),
    (loss(SOFTPLUS), "along_a_ray", by("exact_forms", 0), 9, (1,), (1,)),
    (loss(f"{SOFTPLUS} - 1"), "along_a_ray", by("exact_forms", f"{SOFTPLUS} - 1"), 1, (1,), (1, 1)),
    (loss("exp(-x^2)"), "along_a_ray", by("exact_forms", "exp(-x^2)"), "1/9", (1,), (1,)),
    # Refutations of a step
    (BOWL, "escape", (), None, 0, ("x^2", "x^2", 1)),
    (bowl("step 1/4"), "escape", (), None, 0, None),
    (bowl("step 1/4"), "escape", (), None, 1, None),
    (bowl("step 1/4"), "cycle", 9, 1, (1,)),
    (bowl("step 1/4"), "cycle", 9, 0, (1,)),
    (BOWL, "cycle", 9, 2, (1,)),
    (own("(x^2 - 1)^2/4", "step 11/10", "domain x < 1", start="; start x = 6/5"), "cycle", 100, 2, ("1/1000",)),
    (own("(x^2 - 1)^2/4", "step 11/10", start="; start x = 6/5"), "cycle", 20_001, 2, ("1/1000",)),
    (own("(x^2 - 1)^2/4", "step 11/10", start="; start x = 6/5"), "cycle", 100, 2002, ("1/1000",)),
    (bowl("step 1"), "escape", (), None, -1, ("x^2", "x^2", 1)),
    (bowl("step 1"), "escape", (), None, 0, ("T*x^2", "T*x^2", 1)),
    (bowl("step 1"), "escape", ("0 < _u",), None, 0, ("x^2", "x^2", 1)),
    (bowl("step 1"), "escape", (), 100, 0, ("x^2", "x^2", 1)),
    (own("x^2 + log(x + 9) - log(x + 9)", "step 1"), "escape", (), None, 0, ("x^2", "x^2", 1)),
    ("var x; F is smooth(4); step 1", "escape", (), None, 0, ("x^2", "x^2", 1)),
    ("var w : vector(d); F(w) = norm(w)^2; domain norm(w) < 2; step 9", "escape", (), None, 1, None),
    (own("(x^2 - 1)^2/4", "step 11/10", "domain x > 9/10", start="; start x = 6/5"), "cycle", 100, 2, ("1/1000",)),
    # Methods
    (DESCENT + "show F <= 1", "keeps", ("u",)),
    (DESCENT + "show F <= 1", "keeps", ("w",)),
    (FLOWING + "invariant if(t <= 1, 0, 2) <= 1", "keeps", ("invariant.1",)),
    (FLOWING + "invariant 1 != t", "keeps", ("invariant.1",)),
    (FLOWING + "invariant w == w", "keeps", ("invariant.1",)),
    (DESCENT + "show F <= 1", "keeps", ("0 <= norm(subgrad(F(w)))^2",)),
    (DESCENT + "param p; state u = 1/p", "runs", by("keeps")),
    bound(DESCENT + f"show {DISTANCE} <= 1", DISTANCE, "1", base="2"),
    bound(DESCENT + "show mean(F) <= 1/(2*T)", DISTANCE, "1", weight="2*k"),
    bound(DESCENT + "show best(F) <= 9", f"{DISTANCE}/2", "1/2", weight="k*(2*T - k)/(2*T) - k^2/(4*T)"),
    bound(SAMPLED + f"show E[-{DISTANCE}] <= 0", "0", "0"),
    (CLASS + "domain norm(w - v) < 2", "as_method", 1, 1, ()),
    (CLASS.rstrip("; "), "as_method", 1, 1, ()),
    (BOWL, "as_method", 1, 1, ()),
    # Near misses
    (RAISED, "valley", (0,), 1, (((0, 1, 1),),), (0, 2, 1)),
    (ROWS + "(x*y - a)^2 + (x - 1)^3/9", "valley", (1, 1), "1/50", (((0, 0, 1), (1, 1, -1)),), (-9, 9, 1)),
    (
        "var x, y, u; F(x, y, u) = (x*y - 1)^2 + u^2; minimum unknown; start x = 1, y = 2, u = 0",
        "valley",
        (1, 1, 0),
        "1/500",
        (((0, 0, 1), (1, 1, -1)), ((2, 3, 1),)),
        (-1, 1, 1),
    ),
    (loss("x^2/(1 + x^2/9)"), "steep_tail", "1/4", (0,), 2, "1/2"),
    (loss("exp(-x^2)/4"), "along_a_ray", by("scaled_forms", "exp(-x^2)/4", "1/2", "1/2"), 1, (1,), (1,)),
    (loss(SOFTPLUS), "along_a_ray", by("scaled_forms", SOFTPLUS, 0, "1/4"), 9, (1,), (1,)),
    (loss(SOFTPLUS), "along_a_ray", ON_RAY, "-1/2", (1,), (1,)),
    (own("x^4", "step 1/2", start="; start x = 9/10"), "escape", (), None, 1, ("x^2", 1, 1)),
    (bowl("domain x >= -2", "step 1/4"), "escape", (), None, 1, None),
    (bowl("domain x < 2"), "inwards", face, (("x^2", 1), ("x^2", "x"))),
    (
        BOWL,
        "weakening",
        by("comparison", FLOWS, "_Phi0", argument("0 <= _D", Phi0=1)),
        "last_F",
        0,
        argument("_F <= _bound", bound="-1/2"),
    ),
    (
        own("x", "domain x > 0", "g(z) = z/(1 + z)"),
        "comparison",
        FLOWS,
        "_Phi0 - _count/(1 + _count)",
        argument("1 <= _D", Phi0=1),
    ),
    (SAMPLED + "show E[F] <= 1", "keeps", ("E[norm(grad(f))^2] <= 1 + E[norm(grad(f))^2]",)),
    (loss(SOFTPLUS, start="; start x = -3"), "along_a_ray", ON_RAY, 1, (0,), (4,)),
    (BOWL, "stationary", "-1/2", 2, 0, 1),
    (BOWL, "slack_of_term", "x^2 - 1/2", False, 4),
    (SHIFTED, "tube", "1/10", ((0, *RUNG[1:]), RUNG), (1,), 1, "1/10", True),
    (SHIFTED, "tube", "1/10", (RUNG,), ("-1/2",), 1, 9, False),
    (PLANE, "tube", "1/10", ((30, (0, 0), (1, 0, 0, 1), (2, 2), ("1/4", "1/9")),), (1, 1), 9, "1/10", True),
    (PLANE, "tube", "1/10", ((30, (0, 0), (1, 0, 0, 1), (2, 2), ("1/4", "1/4")),), (1, -1), 9, 9, False),
    (SHIFTED, "tube", "11/10", ((30, (0,), (1,), (99,), (2,)),), (9,), 99, "1/10", True),
    (
        BOWL,
        "weakening",
        by("comparison", FLOWS, "_Phi0", argument("0 <= _D", Phi0=0)),
        "last_F",
        0,
        argument("_F <= _bound", bound="-1/2"),
    ),
    (
        SCALED,
        "ville",
        taylor(SGD, "1/4", 2, b="(1 + 2^T)/delta"),
        "_Phi + _power",
        "_b",
        argument(
            FALLS, "1 <= _q", "_Phi0 + _first_power <= _delta*_b", "0 < _b", "_Phi0 <= _b", Phi0=1, delta="delta", q=2
        ),
    ),
    (own("x^2 - 1", "R(x, t) = x^2"), "own_rate", STAYS),
    (BOWL, "slack_of_term", "sin(4)", False, 0),
    (PLANE, "slack_of_term", "x^2*y^2 + x^4", True, 4),
    (BOWL, "stationary", "1/4", 2, 0, "1 + Phi0^2"),
    (loss("sin(x) + 1", start=FREE), "stationary", "1/4", 2, 0, 2),
    (loss(SOFTPLUS, "param p", "step 1 + log(p) - log(p)"), "along_a_ray", ON_RAY, 1, (1,), (1,)),
    (MATRICES, "term_by_term", (), lambda bench: bench.context.majorants.ratio("psi")[0], "16*z + _u^2"),
    (MATRICES, "term_by_term", ("0 < _u",), lambda bench: bench.context.majorants.ratio("psi")[0], "16*z"),
    (MATRICES, "term_by_term", ("1 < z",), lambda bench: bench.context.majorants.ratio("psi")[0], "16*z"),
    (CLASS + "d/dt w = 0*w; invariant 0 <= if(t <= 1, 1, -1)*(1 + norm(w)^2)", "keeps", ("invariant.1",)),
    (CLASS + "constraint convex; next w = project(w - grad(F))", "keeps", ("u",)),
    (
        "var x; random a ~ choice(1, -1); random b ~ choice(1, 2); f(x) = log(1 + exp(a*b*x))" + UNKNOWN,
        "rows_on_ball",
        (0,),
        1,
        by("exact_forms", 0),
    ),
    ("var x; random a ~ normal; f(x) = (a*x - 1)^2" + UNKNOWN, "rows_on_ball", (0,), 1, by("exact_forms", 0)),
    (LOGISTIC + UNKNOWN, "rows_on_ball", (0,), "2^(1/3)", by("exact_forms", 0)),
    (LOGISTIC + UNKNOWN, "variance_of_ridge", 1, ()),
    (SHIFTED.replace("a*x", "a*abs(x - 9)"), "tube", "1/10", (RUNG,), (1,), 9, "1/10", True),
    (
        own("(x^2 - 1)^2/4", "param p", "step 11/10 + log(p) - log(p)", start="; start x = 6/5"),
        "cycle",
        100,
        2,
        ("1/1000",),
    ),
    (
        "var x, y, u; F(x, y, u) = (x*y - 1)^2 - u^2/9; minimum unknown; start x = 1, y = 2, u = 0",
        "valley",
        (1, 1, 0),
        "1/500",
        (((0, 0, 1), (1, 1, -1)),),
        (-1, 1, 1),
    ),
    (RAISED, "basin", FORMS, by("formula_on_ball", (0,), 1, by("scaled_forms", "x^2 + 1", 1, 2)), -1),
    (RAISED, "valley", (1,), "1e-20", (), (-9, 9, 9)),
    (BOWL, "slack_of_term", "-sin(4)", False, 0),
    (
        BOWL,
        "weakening",
        by("induction", QUARTER, "_Phi", False, argument(RUNS_DOWN, Phi0=1)),
        "last_F",
        0,
        argument("_F <= 0", "0 <= _bound", bound=0),
    ),
    (
        BOWL,
        "weakening",
        by("induction", QUARTER, "_Phi", False, argument(RUNS_DOWN, Phi0=1)),
        "last_F",
        0,
        argument("_F <= _Phi", "_Phi <= 0", "0 <= _bound", bound=0),
    ),
    (own("x^2", "domain x >= -1", start=FREE), "trap", face, 1, "1/4", 0),
    (own("x^4", "step 1/2", start="; start x = 9/10"), "escape", (), None, 2, ("x^2", 1, 1)),
    (FLOWING + "constraint convex", "keeps", ("w",)),
    (FLOWING + "show F <= 1", "keeps", ("0 <= if(t <= 1, 1, 2)",)),
    (loss("x^2"), "steep_tail", "11/10", (0,), 1, "1/4"),
]

TRUE = [
    (bowl("domain x > -2"), "whole_step", "3/4", argument(b=1), (first_condition,)),
    (
        bowl("domain x > 0"),
        "taylor",
        GD,
        argument("0 < _eta", "0 < _rho_bar", eta="1/4", rho_bar=2, b=1),
        (by("segments", face, 1, "2/5"),),
    ),
    (bowl("domain sqrt(x^2 + 1) < 3"), "gronwall", face, 0),
    (own("x^2", "domain x^2 <= 4"), "receding", face),
    (own("x^2 + log(x + 1) - log(x + 1)", "domain x > 0"), "gronwall", face, 2),
    (loss("x^2", "Phi(x) = 2*x^2", "domain x < 2"), "flow_stays", (("2*x^2", 2),), (by("barrier", face, "2*x^2", 2),)),
    (
        BOWL,
        "comparison",
        FLOWS,
        "_Phi0",
        argument("0 <= _D", "0 < _last", "_last <= _F", "_count <= t", Phi0=1, u="_last"),
    ),
    (
        bowl("g(z) = z"),
        "weakening",
        FLAT,
        "last_g",
        1,
        argument("_term <= _Phi", "_Phi0 <= _bound", "0 <= _sum", bound=1),
    ),
    (
        BOWL,
        "weakening",
        by(
            "induction",
            by("whole_step", "1/4", argument(b=1)),
            "_Phi",
            False,
            argument(RUNS_DOWN, "_Phi <= _b", "_Phi0 <= _b", Phi0=1),
        ),
        "last_F",
        0,
        argument("_F <= _bound", bound=1),
    ),
    (loss("x^2 + x", start="; minimum unknown; Phi(x) = F; start x = -1"), "gradient_at_start", True),
    (
        "var x, y; F(x, y) = (x - y)^2; minimum unknown; start x = 1, y = 2",
        "valley",
        (0, 0),
        1,
        (((0, 2, 1), (1, 2, 1)),),
        (-1, 1, 1),
    ),
    ("var x; random a ~ choice([1], [2]); f(x) = (x - a)^2 + x^4" + UNKNOWN, "infimum", 0, (0,), 9),
    (loss(SOFTPLUS, "step 1"), "along_a_ray", ON_RAY, 1, (1,), (1,)),
    (bowl("domain -1/2 < x, x < 2", "step 3/4"), "escape", (), None, 1, None),
    (
        "var x, y; F(x, y) = (x^2 - 1)^2/4 + y^2/2; start x = 6/5, y = 1; step 11/10",
        "cycle",
        100,
        2,
        ("1/1000", 0, 0, "1/1000"),
    ),
    (CLASS + "next w = w - grad(F); domain norm(w - v) <= 1", "runs", by("keeps", ("domain",))),
    bound(DESCENT + "show best(F) <= 1/(2*T)", DISTANCE, "1", weight="2*k"),
    bound(DESCENT + f"show {DISTANCE} <= 1", f"{DISTANCE} - 1", "0", offset="1"),
    bound(STRONG + f"show {DISTANCE} <= (1/4)^T", DISTANCE, "1/4", "1/4", "(1/4)^k", base="1"),
    (loss("x^2", start=FREE), "stationary", "1/4", 2, 0, "Phi0"),
    ("var x; random a ~ choice(1, 99); f(x) = a*x^2", "chi_by_rows", (SQUARE, by("slack_of_term", "99*x^2", False, 4))),
    (
        loss("x^2/99 + x^2/9"),
        "slack_of_sum",
        (by("slack_of_term", "x^2/99", False, 4), by("slack_of_term", "x^2/9", False, 4)),
    ),
    (
        "var x; random a ~ choice(1, 2); f(x) = a*x^4/99",
        "chi_by_rows",
        tuple(by("slack_of_term", f"{a}*x^4/99", False, "16*sqrt(z)") for a in (1, 2)),
    ),
    ("var x, y; F(x, y) = x^2 + y^2; domain sqrt(x^2 + y^2) < 3; start x = 1, y = 0", "gronwall", face, 0),
    (loss("x^2", start=FREE), "stationary", "1/(1 + Phi0)", 2, 0, "Phi0"),
]
