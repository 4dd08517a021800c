"""Taylor models hold the true values, and their rule proves nothing false."""

import random

import pytest
from flint import arb, ctx, fmpq

from lyapsym.kernel.checker import check
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.functions import rising
from lyapsym.kernel.goal import Effort, Goal, Rejected
from lyapsym.kernel.taylor_models import PRECISION, Models, taylor_boxes
from lyapsym.kernel.terms import PI, Term, compare, num, var
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.covering import by_taylor_boxes

x, y = var("x"), var("y")
SQUARE = (("x", fmpq(0), fmpq(1)), ("y", fmpq(0), fmpq(1)))
INSIDE = tuple(compare(gap, ">=") for gap in (x, 1 - x, y, 1 - y))


def random_term(draw, depth):
    if depth == 0:
        return draw.choice([x, y, x - y, PI, num(fmpq(draw.randint(-9, 9), 4))])
    a, b = random_term(draw, depth - 1), random_term(draw, draw.randrange(depth))
    power = draw.choice([2, 3, 30, -1, -2, fmpq(1, 2), fmpq(-2, 3), b])
    function, extreme = Term(draw.choice(list(FUNCTIONS)), (a,)), Term(draw.choice(["min", "max"]), (a, b))
    return draw.choice([a + b, a * b, a**power, function, function, extreme])


def test_a_model_is_within_its_error_of_the_term():
    draw, compared = random.Random(0), 0
    for _ in range(600):
        term, radius = random_term(draw, 3), fmpq(1, draw.choice([1, 4, 50]))
        centre = [fmpq(draw.randint(-8, 16), 8) for _ in "xy"]
        box = {name: (at - radius, at + radius) for name, at in zip("xy", centre, strict=True)}
        with ctx.workprec(PRECISION):
            try:
                polynomial, error = Models(box, draw.randint(1, 5))(term)
            except Rejected:
                continue
        for _ in range(5):
            units = [fmpq(draw.choice([-4, 4, draw.randint(-4, 4)]), 4) for _ in "xy"]
            point = {name: num(at + radius * u) for name, at, u in zip("xy", centre, units, strict=True)}
            if (true := value(term, point, 300)) is not None:
                with ctx.workprec(300):
                    assert not abs(arb(true) - polynomial(*units, fmpq(1))) > error.upper(), (term, box, point)
                compared += 1
    assert compared > 1500


@pytest.mark.parametrize(
    ("term", "relation", "is_true"),
    [
        (x * y * (2 - x - y), ">=", True),
        (x * y * (2 - x - y), ">", False),
        (3 - x - y - x**2 * y, ">=", True),
        (3 - x - y - x**2 * y, ">", False),
        (x - y + 1, "!=", False),
        (x**2 - x * y + fmpq(26, 100), ">", True),
        (x**2 - x * y + fmpq(24, 100), ">=", False),
        (Term("exp", (x * y,)) - 1 - x * y + fmpq(1, 10**4), ">", True),
        (fmpq(718, 1000) - Term("exp", (x * y,)) + 1 + x * y, ">", False),
    ],
)
def test_boxes_settle_true_goals_and_no_others(term, relation, is_true):
    goal = Goal(INSIDE, compare(term, relation))
    proof = by_taylor_boxes(goal, new_search(Effort.FULL))
    assert (proof is not None) == is_true
    if proof:
        check(goal, proof)
    for splits in [(0,), ("x", "y", 0, 0, "y", 0, 0)] * (not is_true):
        with pytest.raises(Rejected):
            taylor_boxes(goal, SQUARE, 4, splits)


def test_the_boxes_must_cover_the_sides_and_the_sides_the_goal():
    goal = Goal(INSIDE[:3], compare(3 - x - y, ">"))
    with pytest.raises(Rejected):
        taylor_boxes(goal, SQUARE, 1, ("x", 0))
    (inside,) = taylor_boxes(goal, SQUARE, 1, (0,))
    assert INSIDE[3] in inside.conclusion.args


@pytest.mark.parametrize(("first", "second"), [("cos", "cos"), ("exp", "atan"), ("log", "log")])
def test_only_values_in_the_goal_of_one_rising_function_are_ordered(first, second):
    goal = Goal((), compare(Term(first, (x,)) - Term(second, (y if first != "log" else x + 1,)), ">="))
    with pytest.raises(Rejected):
        rising(goal, Term(first, (x,)), Term(second, (y,)))
