"""Each rule of analysis proves a true goal, and passes the falsehood of its twin on to a subgoal."""

import pytest
from flint import fmpq

from lyapsym.kernel.analytic import change_variables, expand, monotone
from lyapsym.kernel.analytic_boxes import subdivide
from lyapsym.kernel.analytic_shapes import convex, periodic
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.terms import variables
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.search import Effort
from tests.kernel.formulas import COORDINATES
from tests.kernel.goals import goal, term

FROM_ZERO, STRICTLY = ("x", term("0"), 1, 0), ("x", term("0"), 1, 1)
ORIGIN = ((("x", term("0")), ("y", term("0"))),)
SQUARE = ((term("t >= 0"),), term("exp(t) >= 1"))
ONE_TURN = ("x", term("0"), term("2*pi"))
TWINS = [
    (monotone, FROM_ZERO, "x >= 0 |- exp(x) >= 1 + x", "x >= 0 |- exp(x) >= 1 + 2*x"),
    (monotone, FROM_ZERO, "x >= 0 |- exp(x) >= 1", "x >= 0 |- exp(x) >= 2"),
    (monotone, FROM_ZERO, "x >= 0 |- exp(x) >= 1", "exp(x) >= 1"),
    (monotone, FROM_ZERO, "x >= 0 |- exp(x) > 0", "x >= 0 |- exp(x) > 1"),
    (monotone, STRICTLY, "x > 0 |- exp(x) > 1", "x >= 0 |- exp(x) > 1"),
    (monotone, FROM_ZERO, "0 <= x, x < 1 |- 1/(1 - x) >= 1", "x >= 0, x != 1 |- 1/(1 - x) >= 1"),
    (monotone, FROM_ZERO, "x >= 2 |- x^3 >= 0", "x >= 2 |- x^3 - 5*x >= 0"),
    (monotone, FROM_ZERO, "x^2 >= 4, x >= 0 |- x^3 >= 0", "x^2 >= 4, x >= 0 |- x^3 - 5*x >= 0"),
    (monotone, ("x", term("y"), -1, 0), "x <= y |- exp(x) <= exp(y)", "x <= y |- exp(x) >= exp(y)"),
    (convex, ORIGIN, "cosh(x) + cosh(y) >= 2", "cosh(x) + cosh(y) >= 2 + x"),
    (convex, ORIGIN, "cosh(x) + cosh(y) >= 2", "cosh(x) + cosh(y) > 2"),
    (convex, ORIGIN, "cosh(x) + cosh(y) + x*y >= 2", "cosh(x) + cosh(y) + 2*x*y >= 2"),
    (convex, ORIGIN, "-1 <= x, x <= 1 |- y^2 >= cos(x) - 1", "x >= 1 |- y^2 + x^4 >= 2*x^2"),
    (convex, (*ORIGIN, ("u", "v")), "cosh(x - y) >= 1", "cosh(x) + cosh(y) + 2*x*y >= 2"),
    (periodic, ONE_TURN, "sin(x) <= 1", "sin(x) <= 1/2"),
    (periodic, ONE_TURN, "sin(x) >= -1", "sin(x) + x >= 0"),
    (periodic, ONE_TURN, "x >= 0, y > 1 |- cos(x) < y", "x <= -1 |- cos(x) <= 0"),
    (expand, ((term("x"),), 1), "x > 0 |- log(x^2) == 2*log(x)", "x != 0 |- log(x^2) >= 1"),
    (expand, ((), 1), "exp(x)*exp(y) == exp(x + y)", "exp(x)*exp(y) == exp(x*y)"),
    (change_variables, (*SQUARE, (("t", term("x^2")),)), "exp(x^2) >= 1", "exp(x^2) >= 2"),
    (change_variables, (*SQUARE, (("t", term("x")),)), "x >= 1 |- exp(x) >= 1", "x >= -1 |- exp(x) >= 1"),
]


def has_counterexample(subgoal):
    names = variables(subgoal.conclusion, *subgoal.hypotheses)
    points = [{}]
    for name in names:
        points = [{**point, name: coordinate} for point in points for coordinate in COORDINATES]
    return any(is_witness(subgoal, point) for point in points)


@pytest.mark.parametrize(("rule", "data", "true", "false"), TWINS)
def test_twins(rule, data, true, false):
    assert new_search(Effort.NORMAL).apply(goal(true), rule, *data)
    assert has_counterexample(goal(false))
    assert any(map(has_counterexample, rule(goal(false), *data)))


@pytest.mark.parametrize(
    ("rule", "text", "data"),
    [
        (periodic, "sin(x) >= 0", ("x", term("x"), term("2*pi"))),
        (periodic, "sin(x) >= 0", ("x", term("0"), term("y"))),
        (convex, "x*y >= 0", (*ORIGIN, ("u", "u"))),
        (convex, "x*y >= 0", (*ORIGIN, ("u",))),
        (convex, "u == 0 |- x*y >= 0", (*ORIGIN, ("u", "v"))),
        (monotone, "x >= 0", ("x", term("x"), 1, 0)),
        (monotone, "x >= 0", ("x", term("0"), 0, 0)),
        (monotone, "x >= 0 |- if(x > 1, -1, 0) >= 0", FROM_ZERO),
        (monotone, "x >= 0 |- x == 0", FROM_ZERO),
        (convex, "x^2 >= 1", ((("x", term("x + 1")),),)),
        (change_variables, "x^2 < 0", ((term("x < 0"),), term("x^p < 0"), (("p", term("2")),))),
    ],
)
def test_refuses_bad_data(rule, text, data):
    with pytest.raises(Rejected):
        rule(goal(text), *data)


def splits(*steps):
    return tuple(0 if step is None else ("x", fmpq(step)) for step in steps)


AT_ZERO = splits(0, None, None)


@pytest.mark.parametrize(
    ("tree", "true", "false"),
    [
        (splits(None), "x >= 1 |- exp(x) > 2.7", "x >= 1 |- exp(x) > 2.72"),
        (AT_ZERO, "exp(x) - x > 0.99", "exp(x) - x > 1"),
        (AT_ZERO, "exp(x) - x <= 0.99 |- false", "exp(x) - x <= 1 |- false"),
        (splits(None), "1 <= x <= 3 |- 1/x - x < 1", "-1 <= x <= 3 |- 1/x - x < 1"),
        (splits(None), "0 <= x <= 1 |- tan(x) - x/2 > -0.1", "0 <= x <= 3 |- tan(x) - x/2 > -0.1"),
        (splits(None), "x > 1 or x < -1, -1 <= x <= 1 |- false", "x >= 1 or x < -1, -1 <= x <= 1 |- false"),
    ],
)
def test_boxes(tree, true, false):
    assert subdivide(goal(true), tree) == ()
    with pytest.raises(Rejected):
        subdivide(goal(false), tree)


@pytest.mark.parametrize("tree", [(), splits(0, None), splits(0, 5, None, None, None)])
def test_boxes_must_cover_the_domain(tree):
    with pytest.raises(Rejected):
        subdivide(goal("exp(x) - x > 0"), tree)
