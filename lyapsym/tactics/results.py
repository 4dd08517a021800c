"""What a tactic returns, and how fast a bound falls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.scalars import LEVEL, TIME
from lyapsym.calculus.terms import approximately, condition_term, to_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.evaluate import decimal, truth
from lyapsym.kernel.terms import Term, num, variables
from lyapsym.logic.setting import Setting
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Order, Section

_LATE = 10**12
_SLIGHT = sympy.Rational(1, 997)
"""The power that stands in for a logarithm."""


@dataclass(frozen=True)
class Speed:
    """How fast a bound falls: like T^-exponent."""

    order: Order
    exponent: float

    @staticmethod
    def of_power(exponent: Expr) -> "Speed":
        names: dict[Expr, Order] = {S.One: "1/T", S.Half: "1/sqrt(T)"}
        return Speed(names.get(exponent, "power"), approximately(exponent) if exponent.is_number else 1.0)


LINEAR, LOGARITHMIC, FLOOR = Speed("linear", math.inf), Speed("log(T)/T", 0.99), Speed("floor", 0.0)
RECIPROCAL, SQUARE_ROOT = Speed.of_power(S.One), Speed.of_power(S.Half)


@dataclass(frozen=True)
class Result:
    """A theorem, with what explains it to a reader."""

    theorem: Theorem[Rate]
    title: str
    speed: Speed
    proof: tuple[str, ...]
    shown: tuple[sympy.Symbol, ...] = ()
    """The names in its derivation that the proof mentions."""
    height: Expr | None = None
    floor: Expr | None = None
    first: int = 0
    aim: Expr | None = None
    chance: Expr | None = None
    """With `first` and `aim`, for a bound that is fitted to one run: its delta, its first T and its target."""
    sections: Callable[[], tuple[Section, ...]] | None = None
    """Writes its derivation, where that cannot be read from the theorem."""
    figures: Any = None
    """Numbers that its rule worked out on the way, for the derivation."""

    @property
    def rate(self) -> Rate:
        return self.theorem.statement


def speed_through(height: Expr, p: Expr) -> Speed:
    """The speed of the bound on F that a height gives, when Phi falls linearly (p = 0) or like T^(-1/p)."""
    terms = [term.as_coeff_exponent(LEVEL) for term in sympy.Add.make_args(height)]
    if any(scale.has(LEVEL) for scale, _ in terms) or (lowest := min(k for _, k in terms)) == 0:
        return FLOOR
    return LINEAR if p == 0 else Speed.of_power(lowest / p)


def speed_of(setting: Setting, bound: Expr, clock: sympy.Symbol) -> Speed:
    """The speed at which a formula from the spec falls. It only labels a bound, and decides nothing."""
    from lyapsym.calculus.decay import Decay, terms_of, time_kink  # Most specs have no formula of the user's to label.

    expr = bound.xreplace({clock: TIME})
    while kink := time_kink(expr):
        test, above, otherwise = kink.branches()
        expr = expr.xreplace({kink: above if truth(condition_term(below(0, test)), _late(test)) else otherwise})
    expr = expr.xreplace({node: TIME**_SLIGHT for node in expr.atoms(sympy.log) if node.has(TIME)})
    ranges = setting.result_ranges(expr)

    def sure(condition: Condition) -> bool:
        return bool(setting.decider.quickly(ranges, condition))

    def speed(term: Decay) -> Speed:
        if term.rate != 0:
            return FLOOR if sure(at_most(term.rate, 0)) else LINEAR
        if term.degree.is_Rational and term.degree >= 0:
            return FLOOR
        return LOGARITHMIC if term.degree == _SLIGHT - 1 else Speed.of_power(-term.degree)

    def leading(power: Expr) -> Expr:
        terms = terms_of(power.base, sure)
        is_plain = all(term.rate == 0 and term.degree.is_Rational for term in terms)
        return TIME ** (max(term.degree for term in terms) * power.exp) if is_plain else power

    try:
        expr = expr.replace(lambda x: x.is_Pow and x.base.is_Add and x.base.has(TIME) and x.exp.is_number, leading)
        return min(map(speed, terms_of(expr, sure)), key=lambda found: found.exponent, default=LINEAR)
    except Unsupported:
        return _measured_speed(expr)


def _late(expr: Expr, time: int = _LATE) -> dict[str, Term]:
    return {name: num(time if name == TIME.name else 1) for name in variables(to_term(expr))}


def _measured_speed(expr: Expr) -> Speed:
    """Estimates the speed from the values at a late time and at twice that time."""
    values = [mpmath.mpf(decimal(to_term(expr), _late(expr, k * _LATE), digits=15) or 0) for k in (1, 2)]
    if not all(value > 0 for value in values):
        return Speed("power", 0.1)
    first, second = (-mpmath.log(value, 2) for value in values)
    if second - first < float(_SLIGHT) ** 2:
        return FLOOR
    return LINEAR if second > 1.99 * first > 1000 else Speed.of_power(sympy.Rational(f"{float(second - first):.3g}"))
