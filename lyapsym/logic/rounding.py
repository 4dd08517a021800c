"""The rule that shortens the numbers of a guarantee, each to its safe side."""

from collections.abc import Callable
from dataclasses import replace

import sympy
from sympy import Expr, Rational

from lyapsym.calculus.conditions import Comparison, Condition, at_most, below, entries_of
from lyapsym.calculus.scalars import Greatest, Least
from lyapsym.logic.theorem import Premises, Theorem, insist, rule
from lyapsym.logic.weakening import Rate

_MOST_DIGITS, _LONG_WHOLE = 8, 10**8


def _number(value: Expr, side: int, digits: int) -> Expr:
    """Rounds up for `side` 1 and down for -1, keeping the sign. Just below 1, the distance from 1 is rounded."""
    if value.is_Integer and abs(value) < _LONG_WHOLE or max(abs(value.p), value.q) < 10**digits:
        return value
    if Rational(9, 10) < value < 1:
        return 1 - _number(1 - value, -side, digits)
    unit = Rational(10) ** (int((value.p.bit_length() - value.q.bit_length()) * 0.30103) - digits - 2)
    while abs(value) >= unit * 10**digits:
        unit *= 10
    return -side * sympy.floor(-side * value / unit) * unit


def outward(expr: Expr, side: int, digits: int, holds: Callable[[Condition], bool]) -> Expr:
    """A formula that is defined where `expr` is, and no less for `side` 1, or no greater for -1."""
    if expr.is_Rational:
        return _number(expr, side, digits)
    if all(_number(x, side, digits) == x for x in expr.atoms(Rational)):
        return expr
    if expr.is_Add or isinstance(expr, sympy.exp | Least | Greatest):
        return expr.func(*(outward(part, side, digits, holds) for part in expr.args))
    if expr.is_Mul:
        scale, factors = expr.as_coeff_mul()
        moved = [outward(factor, side if scale > 0 else -side, digits, holds) for factor in factors]
        if all(holds(at_most(0, factor)) for factor in (*factors, *moved)):
            return _number(scale, side, digits) * sympy.Mul(*moved)
    if expr.is_Pow:
        turn = next((sign for sign in (1, -1) if holds(at_most(0, sign * expr.exp))), 0)
        base = outward(expr.base, side * turn, digits, holds) if turn else expr.base
        if holds(below(0, base)) and holds(below(0, expr.base)):
            return base**expr.exp
    return expr


@rule
def rounded(premises: Premises, theorem: Theorem[Rate], digits: int) -> Rate:
    """A greater bound holds too, and under stricter conditions. The step stays as it is."""
    rate, context = theorem.statement, premises.context
    insist(isinstance(rate, Rate) and 0 < digits <= _MOST_DIGITS, "a guarantee, and a few digits")

    def holds(condition: Condition) -> bool:
        if found := context.decider.quickly(context.setting.result_ranges(*entries_of(condition)), condition):
            premises.require(found)
        return bool(found)

    def stricter(c: Condition) -> Condition:
        if not (isinstance(c, Comparison) and c.relation in ("<", "<=")):
            return c
        left, right = outward(c.left, 1, digits, holds), outward(c.right, -1, digits, holds)
        return Comparison(left, c.relation, right)

    return replace(rate, bound=outward(rate.bound, 1, digits, holds), conditions=tuple(map(stricter, rate.conditions)))
