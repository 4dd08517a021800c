import random

import pytest
from flint import arb

from lyapsym.kernel.enclosure import INFINITY, Empty, Enclosure, around, bounds
from lyapsym.kernel.terms import var
from tests.kernel.formulas import POINTS, ball, formulas
from tests.kernel.goals import goal, term

X, Y = var("x"), var("y")


def enclose(text, low, high):
    return tuple(map(float, Enclosure({X: (arb(low), arb(high))})(term(text))))


def test_holds_every_defined_value_on_boxes_of_all_shapes():
    generator, judged = random.Random(1), 0
    for real in formulas(400):
        for point in generator.sample(POINTS, 6):
            box = {}
            for x in (X, Y):
                low, high = around(arb(point[x.value].value))
                left, right = (generator.choice([0, 0, 0.25, 1, 7, INFINITY]) for _ in range(2))
                box[x] = around(low - left)[0], around(high + right)[1]
            low, high = Enclosure(box)(real)
            assert low <= high, "an endpoint is NaN"
            if (found := ball(real, point)) is not None:
                judged += 1
                assert not (found < low or found > high), (real, point, box)
    assert judged > 1000


@pytest.mark.parametrize(
    ("text", "low", "high", "expected"),
    [
        ("x^2", -1, 1, (0, 1)),
        ("1/x", 0, 2, (0.5, "inf")),
        ("1/x", -1, 2, ("-inf", "inf")),
        ("0*x", "-inf", "inf", (0, 0)),
        ("exp(-x)", 0, "inf", (0, 1)),
        ("log(cosh(x))", "-inf", "inf", (0, "inf")),
        ("log(x)", 0, 1, ("-inf", 0)),
        ("sqrt(x)", -4, 1, (0, 1)),
        ("sin(x)", 1, 5, (-1, 1)),
        ("cos(x)", -1, 4, (-1, 1)),
        ("tan(x)", 1, 2, ("-inf", "inf")),
        ("min(x, 1) + max(x, 3)", 0, 5, (3, 6)),
    ],
)
def test_keeps_exact_ends_exact(text, low, high, expected):
    assert enclose(text, float(low), float(high)) == tuple(map(float, expected))


def test_reads_bounds_through_sums_and_products():
    box = bounds(list(goal("1 - 2*x >= 0, x >= -pi, y*x >= 1, 0*y >= -1 |- false").hypotheses))
    assert -3.1416 < box[X][0] < -arb.pi() + 1e-12 and box[X][1] == 0.5
    assert Y not in box


def test_contradictory_bounds_are_empty():
    with pytest.raises(Empty):
        bounds(list(goal("x >= 2, x <= 1 |- false").hypotheses))
