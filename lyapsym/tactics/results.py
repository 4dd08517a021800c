"""A guarantee while it is still made of formulas."""

import math
from dataclasses import dataclass, field

import mpmath
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.decay import Decay, terms_of, time_kink
from lyapsym.calculus.scalars import LEVEL, TIME, Greatest, Unsupported
from lyapsym.calculus.simplify import length, tidy
from lyapsym.calculus.terms import approximately, condition_term, to_term
from lyapsym.kernel.evaluate import decimal, truth
from lyapsym.kernel.terms import Term, num, variables
from lyapsym.logic.findings import Finding
from lyapsym.logic.setting import Setting
from lyapsym.report.model import Algorithm, Measure, Mode, Order

_LONGEST_FACTOR = 120
"""The sign of a longer formula is not worth the search."""
_LATE = 10**12
_SLIGHT = sympy.Rational(1, 997)
"""The power that stands in for a logarithm."""


@dataclass(frozen=True)
class Speed:
    """A bound falls like T^-exponent."""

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
    algorithm: Algorithm
    theorem: str
    step: Expr
    """None for the flow."""
    measure: Measure
    bound: Expr
    speed: Speed
    finding: Finding
    proof: tuple[str, ...]
    constants: dict[str, Expr] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    mode: Mode = "always"
    floor: Expr | None = None


def positive(*values: Expr) -> tuple[Condition, ...]:
    return tuple(below(0, value) for value in values)


def contraction_factor(setting: Setting, factor: Expr) -> Expr:
    """A negative factor means that one step ends the work."""
    factor = tidy(factor)
    is_plain = length(factor) <= _LONGEST_FACTOR and setting.decider.holds(
        setting.result_ranges(factor), at_most(0, factor)
    )
    return factor if is_plain else Greatest(factor, S.Zero)


def through_height(height: Expr, bound: Expr, p: Expr) -> tuple[Expr, Speed]:
    """The bound on F from one on Phi that falls linearly (p = 0) or like T^(-1/p)."""
    terms = [term.as_coeff_exponent(LEVEL) for term in sympy.Add.make_args(height)]
    # The other factors stay together: two of them may be negative.
    powers = [part for part in sympy.Mul.make_args(bound) if part.is_Pow and not part.exp.is_Integer]
    parts = [sympy.Mul(*(part for part in sympy.Mul.make_args(bound) if part not in powers)), *powers]
    value = sympy.Add(*(scale * sympy.Mul(*(_raised(part, k) for part in parts)) for scale, k in terms))
    if any(scale.has(LEVEL) for scale, _ in terms):
        return height.xreplace({LEVEL: bound}), FLOOR
    lowest = min(k for _, k in terms)
    return value, FLOOR if lowest == 0 else LINEAR if p == 0 else Speed.of_power(lowest / p)


def _raised(factor: Expr, k: Expr) -> Expr:
    """For a factor whose base is not negative."""
    base, exponent = factor.as_base_exp() if factor.is_Pow else (factor, S.One)
    return base ** (exponent * k) if not exponent.is_Integer else factor**k


def speed_of(setting: Setting, bound: Expr, clock: sympy.Symbol) -> Speed:
    """How a formula of the user's making falls. It labels a bound, and decides nothing."""
    expr = bound.xreplace({clock: TIME})
    while kink := time_kink(expr):
        test, above, otherwise = kink.branches()
        expr = expr.xreplace({kink: above if truth(condition_term(below(0, test)), _late(test)) else otherwise})
    expr = expr.xreplace({node: TIME**_SLIGHT for node in expr.atoms(sympy.log) if node.has(TIME)})
    ranges = setting.result_ranges(expr)

    def sure(condition: Condition) -> bool:
        return setting.decider.holds(ranges, condition)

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
    """Over a doubling of the time, a linear bound is at least squared, and a power falls by a fixed factor."""
    values = [mpmath.mpf(decimal(to_term(expr), _late(expr, k * _LATE), digits=15) or 0) for k in (1, 2)]
    if not all(value > 0 for value in values):
        return Speed("power", 0.1)
    first, second = (-mpmath.log(value, 2) for value in values)
    if second - first < float(_SLIGHT) ** 2:
        return FLOOR
    return LINEAR if second > 1.99 * first > 1000 else Speed.of_power(sympy.Rational(f"{float(second - first):.3g}"))
