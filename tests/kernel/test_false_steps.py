"""False goals that one guard stands in the way of. The rule must refuse, or leave a subgoal that is clearly false."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from flint import fmpq_poly

from lyapsym.kernel.checker import _apply
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.roots import separators
from tests.kernel.counterexamples import sample
from tests.kernel.floats import Floats
from tests.kernel.seeds import IN_SQUARE, LINE, SQUARE
from tests.kernel.test_soundness import step_of

FALSE_STEPS = [
    ("identity", "x^2 > 0", "(x^(-1))^(-2)", ()),
    ("identity", "x^2 > 0", "1/(1/x^2)", ()),
    ("identity", "x >= 0 |- x > 0", "x^2/x", ("x^2/x > 0",)),
    ("clear", "y == 0, x < 0 |- 1/x > 0", ("x*y/y",)),
    ("superadditive", "x >= 2, y >= 0 |- x > 3", "min(x + y, 2)", ("x", "y")),
    ("superadditive", "x >= 0, y >= 0 |- z != 0", "(x*z/z + y)^3", ("x", "y")),
    ("superadditive", "x >= 0, y >= 0, z >= 0 |- z != 0", "(x + y)^3", ("x*z/z", "y")),
    ("rising", "x > y, x < 3, y > 0 |- cos(x) > cos(y)", "cos(x)", "cos(y)"),
    ("ranges", "x > sin(4)", False),
    ("ranges", "x > cos(0) + exp(0) + cosh(0)", False),
    ("ranges", "x > 0, x - 1 < 0, y > 0 |- x^y < 0", False),
    ("normalise", "x >= 0 |- x^(-2*y) + x^(-4*y) > 0"),
    ("normalise", "x >= 3 |- exp(sin(log(x))) > 2.9"),
    ("normalise", "x < 0, y < 0, z > 0 |- log(x*y*z) > 1"),
    ("normalise", "x < 0, y < 0 |- sqrt(x*y*exp(z)) < 1"),
    ("normalise", "x < 0, y < 0 |- sqrt(sinh(x)*y) < 1"),
    ("normalise", "x + y < 0 |- sqrt(sinh(x)*y) < 1"),
    ("normalise", "x + u < 0, y < 0, z > 0 |- (x*y)^z > 2"),
    # This flow keeps both polynomials, but runs off to infinity before it has turned the plane.
    ("rotate", "u*(x - y*z) == 0 |- u*(x*z + y) == 0", "x", "y", (("z", "1 + z^2"), ("u", "-z*u"))),
    ("square_out", "z == 0, x^2 == y |- x >= 0", "x", "x*z/z", "y"),
    ("cells", "x > 1/2, y > 1/2 |- x + y >= 5/2"),
    ("change_variables", "x > 0", ("log(u) > 0",), "u > 0", (("u", "x"),)),
    ("monotone", "x > 0 |- log(x) > 0", "x", "0", 1, 0),
    ("monotone", "x > 0 |- y^2 > 0", "x", "0", 1, 1),
    ("convex", "x^2 >= 4 |- x^4/4 + x^3/3 - 3*x^2 + 16/3 + y^2 >= 0", (("x", "2"), ("y", "0"))),
    ("periodic", "sin(x) > 0", "x", "log(-1)", "2*pi"),
    ("periodic", "y > 0", "x", "0", "log(-1)"),
    ("periodic", "sqrt(1 - x^2) > 2", "x", "5", "3"),
    ("taylor_boxes", "0 <= x, x <= 1 |- x < 3/4", LINE, 2, ("x", 0)),
    ("taylor_boxes", "0 <= x, x <= 2 |- x > 1/2", (("x", "1", "2"),), 2, (0,)),
    ("taylor_boxes", f"{IN_SQUARE} |- x*y*(2 - x - y) >= 0 and x > 1/2", SQUARE, 4, (0,)),
    ("taylor_boxes", f"{IN_SQUARE} |- x*y*(2 - x - y) > 0", SQUARE, 4, (0,)),
    ("taylor_boxes", "0 <= x, x <= 1 |- x*(1 - x) > 0", LINE, 2, (0,)),
    ("taylor_boxes", "0 <= x, x <= 1 |- x*(1 - x) == 1/4", LINE, 2, (0,)),
    ("taylor_boxes", "0 <= x, x <= 1 |- 1/(0.9 + x/5) >= 1.11 - 0.24*x + x^2/25 - 0.0007", LINE, 2, (0,)),
    ("arithmetic_mean", "x^2 + y^2 >= 4*x*y", ((1, "x^2"), (1, "y^2")), "2*x*y"),
]


def is_false(goal):
    with np.errstate(all="ignore"):
        floats = Floats(sample([goal]))
        return (floats.breaks(goal) & ~floats.in_doubt).any()


@pytest.mark.parametrize("step", FALSE_STEPS, ids=lambda step: f"{step[0]}: {step[1]}")
def test_a_false_goal_stays_false(step):
    goal, data = step_of(*step)
    assert is_false(goal)
    with suppress(Rejected):
        assert any(map(is_false, _apply(goal, Proof(step[0], data))))


def test_a_polynomial_is_positive_if_its_bernstein_coefficients_are():
    for a, b, c, d in product([-1, 1, 9], repeat=4):
        cubic = f"{a} + {3 * (b - a)}*x + {3 * (a - 2 * b + c)}*x^2 + {d - a + 3 * (b - c)}*x^3"
        goal, data = step_of("taylor_boxes", f"0 <= x, x <= 1 |- {cubic} > 0", LINE, 3, (0,))
        try:
            _apply(goal, Proof("taylor_boxes", data))
        except Rejected:
            assert min(a, b, c, d) < 0 or d - a == 3 * (c - b)  # A lower degree has other coefficients.
        else:
            assert not is_false(goal)


def test_every_root_is_found():
    """The first two have a root near the bound on roots."""
    for coefficients in [(-255, -31, -3, 1), (-31, -7, 1), *product(range(-2, 3), repeat=4)]:
        if line := fmpq_poly(list(coefficients)):
            roots = sorted(float(root.real) for root, _ in line.complex_roots() if root.imag == 0)
            points = separators([line])
            assert len(points) == len(roots) + 1
            assert all(float(a) < root < float(b) for a, root, b in zip(points, roots, points[1:], strict=False))
