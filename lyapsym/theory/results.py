"""A guarantee while it is still made of formulas."""

import math
from dataclasses import dataclass, field

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.decay import terms_of, time_kink
from lyapsym.calculus.scalars import LEVEL, TIME, Cases, Greatest, Least, Unsupported
from lyapsym.calculus.simplify import length, tidy
from lyapsym.report.model import Algorithm, Measure, Mode, Order
from lyapsym.theory.findings import Finding
from lyapsym.theory.setting import Setting

_LONGEST_FACTOR = 120
"""The sign of a longer formula is not worth the search."""


@dataclass(frozen=True)
class Speed:
    """A bound falls like T^-exponent."""

    order: Order
    exponent: float

    @staticmethod
    def of_power(exponent: Expr) -> "Speed":
        names: dict[Expr, Order] = {S.One: "1/T", S.Half: "1/sqrt(T)"}
        return Speed(names.get(exponent, "power"), float(exponent) if exponent.is_number else 1.0)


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
    is_plain = length(factor) <= _LONGEST_FACTOR and setting.judge.holds(
        setting.result_ranges(factor), at_most(0, factor)
    )
    return factor if is_plain else Greatest(factor, S.Zero)


def through_height(height: Expr, bound: Expr, p: Expr) -> tuple[Expr, Speed]:
    """The bound on F from one on Phi that falls linearly (p = 0) or like T^(-1/p)."""
    terms = [term.as_coeff_exponent(LEVEL) for term in sympy.Add.make_args(height)]
    value = sympy.Add(
        *(scale * sympy.Mul(*(_raised(part, k) for part in sympy.Mul.make_args(bound))) for scale, k in terms)
    )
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
    if kink := time_kink(expr):
        speeds = [speed_of(setting, expr.xreplace({kink: branch}), TIME) for branch in kink.branches()[1:]]
        fastest = isinstance(kink, Least | Cases)
        return (max if fastest else min)(speeds, key=lambda speed: speed.exponent)
    ranges = setting.result_ranges(expr)
    try:
        terms = terms_of(expr, lambda condition: setting.judge.holds(ranges, condition))
    except Unsupported:
        if any(node.has(TIME) for node in expr.atoms(sympy.log)):
            return LOGARITHMIC
        return LINEAR if any(node.has(TIME) for node in expr.atoms(sympy.exp)) else Speed("power", 0.1)
    speeds = [LINEAR if x.rate != 0 else FLOOR if x.degree == 0 else Speed.of_power(-x.degree) for x in terms]
    return min(speeds, key=lambda speed: speed.exponent, default=LINEAR)
