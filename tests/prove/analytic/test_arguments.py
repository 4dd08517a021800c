"""Each kind of argument proves a goal with a proof that the kernel accepts, and does not prove a false twin."""

import random

import pytest

from lyapsym.kernel.checker import check, open_goals
from lyapsym.kernel.definedness import totalised
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.serialise import from_data, to_data
from lyapsym.prove.analytic.arguments import prove_analytically
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.roots import by_squaring
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.search import Effort
from lyapsym.prove.solvers import with_squares
from tests.kernel.formulas import POINTS, formula
from tests.kernel.goals import goal

BOWL, SLOPE = "(x^2 + 3*sin(x)^2)", "(2*x + 3*sin(2*x))"
KL = "p*log(p/q) + (1 - p)*log((1 - p)/(1 - q))"
LOSSES, SQUARES = "(log(cosh(x)) + log(cosh(y)))", "(tanh(x)^2 + tanh(y)^2)"
LINEARISED = "log(exp(x) + exp(y)) + (u*exp(x) + v*exp(y))/(exp(x) + exp(y))"
CURVATURES = " + ".join(f"exp({k}*x + y)/(1 + exp({k}*x + y))^2*({k}*u + v)^2" for k in range(1, 9))

# The goal is true with the first value for @, and false with the second.
TWINS = {
    "boxes": ("x/(1 + exp(-x)) >= @", "-0.2785", "-0.2784"),
    "zero of order four": (f"{SLOPE}^2 <= @*{BOWL}", "16", "15.99"),
    "oscillating tail": (f"{SLOPE}^2 >= @*{BOWL}", "0.35", "0.352"),
    "fading monomial": ("(exp(x) - 1)^2 <= @*(exp(x) - 1 - x) + 2*(exp(x) - 1 - x)^2", "4", "2"),
    "nested functions": ("log(cosh(x - tanh(x))) <= log(cosh(x)) - @*tanh(x)^2", "1/2", "0.51"),
    "irrational zero": ("exp(x) - 2*x >= 2 - @*log(2)", "2", "1.999"),
    "square factor": ("-1 <= x <= 1 |- ((tanh(x) - 1/2)*(1 - tanh(x)^2))^2 >= @*(tanh(x) - 1/2)^2", "0.176", "0.177"),
    "pi in the domain": ("-pi/2 <= x <= pi/2 |- sin(x)^2 >= @*(1 - cos(x))", "1", "1.001"),
    "pole of tan": ("0 <= x < pi/2 |- tan(x) >= x + @*x^3", "1/3", "0.34"),
    "strict off its zero": (f"@ > 0 |- {SLOPE}^2 > 0", BOWL, "cosh(x)"),
    "tight at infinity": ("n >= 1 |- log(n + 1) - log(n) <= @/n", "1", "0.999"),
    "tight far out": ("@/(1 + exp(x)) <= log(1 + exp(-x))", "1", "1.001"),
    "singular ends": ("0 < x < 1 |- log(x)*log(1 - x) <= @", "0.49", "0.48"),
    "root of the loss": ("tanh(x)^2 <= @*log(cosh(x)) + log(cosh(x))^(3/2)", "2", "1.9"),
    "quotient for tanh": ("sinh(x)^2/cosh(x)^2 <= @*log(cosh(x))", "2", "1.99"),
    "level set": ("log(cosh(x)) <= log(cosh(3)) |- tanh(x)^2 >= @*log(cosh(x))", "0.428", "0.43"),
    "edge of a level set": ("log(cosh(x)) < log(cosh(3)) |- x < @", "3", "2.999"),
    "separate variables": (f"{LOSSES} <= 3 |- {SQUARES} >= @*{LOSSES}", "0.32", "0.34"),
    "coupling dropped": (f"{SQUARES} <= @*{LOSSES} + {LOSSES}^2", "2", "1.99"),
    "radial": ("4*(x^2 + y^2)*exp(-2*x^2 - 2*y^2) <= @*(1 - exp(-x^2 - y^2))", "4", "3.99"),
    "scaled argument": ("c > 0 |- tanh(x/c)^2 <= @*log(cosh(x/c))", "2", "1.99"),
    "isolated logarithm": (f"0 < p < 1, 0 < q < 1 |- {KL} >= @*(p - q)^2", "2", "2.01"),
    "descent lemma in the plane": (f"log(exp(x + u) + exp(y + v)) <= {LINEARISED} + @*(u^2 + v^2)", "1/4", "0.249"),
    "gradient step": ("0 < h <= @ |- cos(x - h*sin(x)) >= cos(x) + h*sin(x)^2/2", "1", "1.01"),
    "step in a logistic loss": (
        "0 < h <= @ |- log(1 + exp(-x - h/(1 + exp(x)))) + h/(2*(1 + exp(x))^2) <= log(1 + exp(-x))",
        "4",
        "4.2",
    ),
    "envelopes": ("exp(x) + exp(y) + exp(-x - y) >= @ + (x^2 + y^2)/100", "2.5", "3.001"),
    "period": ("cos(sin(x)) >= sin(cos(x)) + @", "0.1", "0.11"),
    "two periods": ("cos(x + sin(y)) + cos(y) - cos(x)/2 >= @", "-1.55", "-1.49"),
    "midpoint": ("x >= y |- sinh(x) - sinh(y) >= x - y + (x - y)^3/@", "24", "23.9"),
    "isolated exponential": (f"0 < p < 1, 0 < q < 1 |- @*(p - q)^2 <= 1 - exp(-({KL}))", "1", "1.1"),
    "complement of atan": ("x > 0 |- pi/2 - atan(x) <= @/x", "1", "0.999"),
    "peak of an exponential": ("exp(sin(x)*cos(y)) <= @*exp(1) + (x*y - 1)^2", "1", "0.9"),
    "limit that is pi": ("0 <= x < pi/2, 0 <= y < pi/2 |- cos((x + y)/@) > 0", "2", "1.99"),
    "size of the base": ("x > 0, p >= 2 |- @*x^(2*p - 2) <= x^p + x^(2*p)", "1", "2"),
    "logarithms on a line": ("0 <= d < 1 |- exp(-d)/(1 - d)^(1 - d) <= exp(-@*d^2)", "1/2", "0.51"),
    "polytope": ("x > 0, y > 0, x + y < 1 |- log(27*x*y*(1 - x - y)) <= -@*((x - 1/3)^2 + (y - 1/3)^2)", "3", "4.6"),
    "slopes of roots": ("x >= 0, y >= 0 |- @*(x + y)^0.7 <= x^0.7 + y^0.7", "1", "1.001"),
    "minimised in turn": ("log(exp(x) + exp(y) + exp(z)) - (x + y + z)/3 >= log(@)", "3", "3.001"),
    "two anchors": ("y > 0 |- log(cosh(x)) <= log(cosh(y)) + tanh(y)/(@*y)*(x^2 - y^2)", "2", "2.01"),
    "convex": ("log(1 + exp(x) + exp(y)) <= log(3) + (x + y)/3 + @*(x^2 + y^2)", "1/4", "0.166"),
    "cube and boxes": ("x^2 + y^2 <= 1 |- x*sin(x + y) + y*tanh(y - x) >= @*(x^2 + y^2)", "0.4", "0.9"),
    "sigmoids": ("exp(x)/(1 + exp(x))^2*(u + v)^2 + exp(y)/(1 + exp(y))^2*u^2 <= @*(u^2 + v^2)", "0.66", "0.65"),
    "many data points": (f"{CURVATURES} <= @*(u^2 + v^2)", "53", "50"),
    "coefficients": ("exp(x)*u^2 + exp(y)*v^2 <= (@ + 2*(exp(x) + exp(y) - 2 - x - y))*(u^2 + v^2)", "2", "1"),
    "standard bounds": (f"(tanh(x) + x - y)^2 + (tanh(y) + y - x)^2 <= @*({LOSSES} + (x - y)^2/2)", "6.2", "5.9"),
    "sector": ("(y - tanh(x))^2 + tanh(x)^2 <= @*(x*tanh(x) + y^2)", "2.64", "2.6"),
    "Bernoulli": ("p > 0, 0 <= x < 1 |- (1 - x)^(-p) >= 1 + @*p*x", "1", "1.01"),
    "Young": ("p > 1, x > 0, y > 0 |- @*x*y <= x^p/p + (p - 1)*y^(p/(p - 1))/p", "1", "1.01"),
    "power of a base that may be 0": ("@ < p <= 1, 0 <= z <= c |- z^(1 + p) <= c^(1 + p)", "0", "-2"),
    "two rates": ("0 < m < 1, T >= 1 |- (1 - m)^T <= exp(-@*m*T)", "1", "1.01"),
    "equation": ("cosh(2*x) == @*cosh(x)^2 - 1", "2", "3"),
    "undefined at an end": ("x @ 0 |- x*log(x) >= x - 1", ">", ">="),
}


def prove(text, work=3):
    return prove_analytically(totalised(goal(text)), new_search(Effort.NORMAL, work, solvers=(with_squares,)))


@pytest.mark.parametrize("kind", TWINS)
def test_twins(kind):
    text, true, false = TWINS[kind]
    proof = prove(text.replace("@", true))
    assert proof
    check(goal(text.replace("@", true)), from_data(to_data(proof)))
    with pytest.raises(Rejected):
        check(goal(text.replace("@", false)), proof)
    assert not prove(text.replace("@", false), work=0.1)


@pytest.mark.parametrize("kind", list(TWINS)[::3])
def test_floats_only_guide_the_search(kind, monkeypatch):
    monkeypatch.setattr(Attempt, "is_plausible", lambda *_: True)
    monkeypatch.setattr(Samples, "sign", lambda *_: 1)
    text, _, false = TWINS[kind]
    assert not prove(text.replace("@", false), work=0.1)


def test_a_goal_too_large_to_expand_still_reaches_analysis():
    rows = [(k, k * k % 7 + 1) for k in range(1, 21)]
    form = " + ".join(f"exp({a}*x + {b}*y)/(1 + exp({a}*x + {b}*y))^2*({a}*u + {b}*v)^2" for a, b in rows)
    assert new_search(Effort.NORMAL).prove(goal(f"{form} <= 800*(u^2 + v^2)"))


def test_roots_of_high_order_reach_analysis():
    claim = goal("x >= 0, y >= 0 |- (x + y)^0.7 <= x^0.7 + y^0.7")
    check(claim, new_search(Effort.NORMAL, solvers=(lambda *_: None,)).prove(totalised(claim)))


def test_a_base_is_shown_positive_by_analysis():
    claim = goal("0 < x <= 1, 0 < c < 1, p > 0 |- (x - c*x^(1 + p))^(-p) >= x^(-p)")
    check(claim, new_search(Effort.NORMAL, patience=0.3, solvers=()).prove(totalised(claim)))


def test_a_root_inside_a_function_is_not_squared_out():
    claim = goal("sqrt(cosh(x) + y^2) >= log(sqrt(cosh(x) + y^2))")
    assert by_squaring(claim, Attempt(new_search(Effort.QUICK), by_squaring)) is None


def test_a_dip_between_the_samples_is_not_proved():
    assert not prove("x^2 + 1 >= 9*exp(-10^12*(x - 1.2345)^2)", work=0.3)


def test_the_same_goal_gets_the_same_proof():
    text = TWINS["separate variables"][0].replace("@", "0.3")
    assert to_data(prove(text)) == to_data(prove(text))


def test_random_goals_are_proved_only_if_true():
    generator, proved = random.Random(0), 0
    for _ in range(250):
        left = formula(generator, 3)
        right = generator.choice([formula(generator, 2), "0", left.replace("y", "x")])
        limits = generator.sample(["x > 0", "x >= 1", "y >= 0", "y <= x", "-1 <= x <= 2", "exp(x) + y^2 <= 3"], 2)
        claim = goal(f"{', '.join(limits)} |- {left} {generator.choice(['>=', '<=', '>'])} {right}")
        total = totalised(claim)
        if proof := prove_analytically(total, new_search(Effort.QUICK, 0.1, solvers=())):
            proved += 1
            assert open_goals(total, proof) == []
            assert not any(is_witness(total, point) for point in POINTS)
    assert proved > 20
