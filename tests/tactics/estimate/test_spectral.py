import math
from itertools import pairwise

import pytest
from flint import fmpq

from lyapsym.kernel.terms import ONE, ZERO, add, compare, num, var
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope
from lyapsym.tactics.estimate.spectral import eigenvalue_bound

x, y = var("x"), var("y")
BOWL = (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2
SLOPE = (10 * x + 8 * y - 34) ** 2 + (8 * x + 10 * y - 38) ** 2
LEVEL_SET = compare(74 - BOWL, ">=")


@pytest.mark.parametrize(
    ("envelope", "expected"),
    [
        (Envelope((), (SLOPE,), ONE, BOWL), 36 * LEVEL),
        (Envelope((LEVEL_SET, compare(BOWL, ">")), (BOWL,), SLOPE), num(fmpq(1, 4))),
        (Envelope((LEVEL_SET,), (SLOPE,), ONE), num(36 * 74)),
        (Envelope((), (x * y, -3 * x * y), x**2 + y**2), num(fmpq(3, 2))),
        (Envelope((), (x**2 + 2 * x * y,), x**2 + y**2), num(fmpq(33, 20))),
        (Envelope((), (-SLOPE,), BOWL), ZERO),
    ],
)
def test_eigenvalues(envelope, expected):
    assert eigenvalue_bound(envelope) is expected


@pytest.mark.parametrize(
    "envelope",
    [
        Envelope((), (x**2 + y**2,), BOWL),
        Envelope((), (x**2 + y**2,), (x - y) ** 2),
        Envelope((), (x**4,), x**2),
        Envelope((compare(x - 2 * y, ">="),), (y**2,), x**2 + y**2),
        Envelope((), (y * x**2,), x**2, params=("y",)),
    ],
)
def test_other_shapes_are_left_to_the_search(envelope):
    assert eigenvalue_bound(envelope) is None


def test_many_variables():
    w = [var(f"w{place}") for place in range(60)]
    size = add(coordinate**2 for coordinate in w)
    assert eigenvalue_bound(Envelope((), (add(w) ** 2,), size)) is num(60)
    chain = add((a - b) ** 2 for a, b in pairwise(w))
    assert 2 + 2 * math.cos(math.pi / 60) < float(eigenvalue_bound(Envelope((), (chain,), size)).value) < 4.1
    assert eigenvalue_bound(Envelope((), (size,), chain - w[0] ** 2)) is None
