import pytest

from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.terms import ONE, Term, compare, num, var
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope
from lyapsym.tactics.estimate.exact import identity

x, y, a, b = map(var, "xyab")
ORDERED = (compare(a, ">"), compare(b - a, ">="))


def equal(one, other):
    return Ring(one, other).ratio(one - other)[0].is_zero()


@pytest.mark.parametrize(
    ("envelope", "expected"),
    [
        (Envelope(ORDERED, ((a + 1 / b) ** 2 * x**2,), ONE, (a + 1 / b) * x**2, ("a", "b")), (a + 1 / b) * LEVEL),
        (Envelope((), (a**2 + x**2 + y**2,), ONE, (x**2 + y**2) / 2, ("a",)), a**2 + 2 * LEVEL),
        (Envelope(ORDERED, ((b - a) * x**2, (a - b) * x**2), x**2, params=("a", "b")), b - a),
        (Envelope((), (Term("sin", (x,)) ** 4,), ONE, Term("sin", (x,)) ** 2), LEVEL**2),
        (Envelope((compare(x - 1, "=="), compare(x + y - 3, "==")), (x**2 + y**4,), ONE), num(17)),
    ],
)
def test_identities(envelope, expected):
    assert equal(identity(envelope), expected)


@pytest.mark.parametrize(
    "envelope",
    [
        Envelope((), (a * x**2,), x**2, params=("a",)),
        Envelope((), (x**4 - x**2,), ONE, x**2),
        Envelope((), (x**2 + 2 * y**2,), ONE, x**2 + y**2),
        Envelope((), (x**2,), 1 + x**2),
        Envelope(ORDERED, (a, 1 + b), ONE, params=("a", "b")),
    ],
)
def test_unknown_signs_and_inequalities_are_left_to_the_search(envelope):
    assert identity(envelope) is None
