"""Bounds term by term, each beside a twin that has none."""

import pytest
import sympy

from lyapsym.calculus.conditions import Statement, any_of, at_most, below, equal
from lyapsym.calculus.matrices.majorants import Constants, Majorants
from lyapsym.calculus.scalars import LEVEL
from tests.calculus.matrices.samples import holds

a, b, t = sympy.symbols("a b t")
x, y, e = sympy.symbols("x y e", nonnegative=True)


def majorants(*facts):
    """a is a positive constant and b any constant."""
    constants = Constants(frozenset({a, b}), lambda claim: holds(Statement((below(0, a),), claim)), positive={x})
    return Majorants(facts, constants)


@pytest.mark.parametrize(
    ("facts", "expr", "bound"),
    [
        ([at_most(x**2, a + e), equal(e**2, LEVEL)], 3 * x**2 - y, 3 * a + 3 * sympy.sqrt(LEVEL)),
        ([at_most(x**2, a + e)], x, None),
        ([at_most(a, x), at_most(a, y)], 1 / (x + y), 1 / (2 * a)),
        ([at_most(b, x)], 1 / x, None),
        ([at_most(1, x + e), at_most(e, sympy.Rational(1, 2))], 1 / x, 2),
        ([at_most(1, x + e), at_most(e, 1)], 1 / x, None),
        ([at_most(1, x + e), at_most(e, LEVEL)], 1 / x, None),
        ([at_most(1, x + e), at_most(e / x, LEVEL)], 1 / x, 2 + 2 * LEVEL),
        ([at_most(t, 2), at_most(-3, t)], t**2, 9),
        ([at_most(t, 2)], t**2, None),
        ([at_most(t, 2), at_most(x, 1)], t * x, 2),
        ([at_most(t, 2), at_most(x, 1)], -t * x, None),
        ([at_most(x, 1)], -1 / (x - 2), 1),
        ([at_most(x, 2)], -1 / (x - 2), None),
        ([any_of([at_most(x, 1), at_most(x, 3)])], x, 3),
        ([any_of([at_most(x, 1), at_most(y, 3)])], x, None),
        ([at_most(x, LEVEL)], x**3 / (x + 1) ** 2, LEVEL),
        ([at_most(x - sympy.log(x), LEVEL)], 1 / x, sympy.exp(LEVEL)),
        ([at_most(x + sympy.log(x), LEVEL)], 1 / x, None),
    ],
)
def test_bound(facts, expr, bound):
    assert majorants(*facts).upper(expr) == bound


def test_the_greater_of_two_bounds_keeps_a_constant_of_unknown_sign():
    greater = majorants().greater
    assert greater(2 * a + LEVEL, a + 3 * LEVEL) == 2 * a + 3 * LEVEL
    assert greater(-b, a) == a - b


@pytest.mark.parametrize("sign", [1, -1])
def test_logarithms_give_way_to_rational_functions_above_them(sign):
    bound = majorants().without_logarithms(sign * sympy.log(x))
    assert not bound.has(sympy.log) and bound.subs(x, 1) == 0
    assert all(bound.subs(x, 1.3**k) > sign * sympy.log(1.3**k) for k in range(-20, 20) if k)
