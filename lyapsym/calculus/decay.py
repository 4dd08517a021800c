"""A formula as a function of time: its terms, its kinks, and its limits at 0 and at infinity.

sympy's `limit` ignores parameter cases, so limits come from the signs of exponents, which the caller proves.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import FALSE, Condition, all_of, any_of, at_most, below, equal
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.guards import function_guards, power_guards
from lyapsym.calculus.scalars import TIME, Cases, Greatest, Kink, Least, kinks_in, power, symbols_in
from lyapsym.calculus.simplify import expand, factor, merge_powers
from lyapsym.calculus.unsupported import Unsupported

Sure = Callable[[Condition], bool]
"""Whether a condition is proved at every point in question."""

_LARGEST_EXPANDED_POWER = 12


@dataclass(frozen=True)
class Decay:
    """scale * exp(-rate*t) * the product of (a + b*t)^p over `factors`, which maps (a, b) to p."""

    scale: Expr
    rate: Expr = S.Zero
    factors: tuple[tuple[tuple[Expr, Expr], Expr], ...] = ()

    @property
    def shape(self) -> "Decay":
        return replace(self, scale=S.One)

    @property
    def degree(self) -> Expr:
        return sympy.Add(*(p for _, p in self.factors))

    @property
    def leading(self) -> Expr:
        """The coefficient of t^degree for large t, without the exponential."""
        return self.scale * sympy.Mul(*(b**p for (_, b), p in self.factors))

    @property
    def live_factors(self) -> list[Condition]:
        """Where these hold, no factor is 0 for all t."""
        return [below(0, a + b) for (a, b), _ in self.factors]

    def __mul__(self, other: "Decay") -> "Decay":
        exponents = dict(self.factors)
        for line, p in other.factors:
            exponents[line] = exponents.get(line, S.Zero) + p
        factors = tuple(sorted(((line, p) for line, p in exponents.items() if p != 0), key=str))
        return Decay(self.scale * other.scale, self.rate + other.rate, factors)

    def __pow__(self, exponent: Expr) -> "Decay":
        """Right where the scale and every a + b*t are non-negative, or the exponent is an integer."""
        factors = tuple((line, p * exponent) for line, p in self.factors)
        return Decay(power(self.scale, exponent), self.rate * exponent, factors)


def in_time(expr: Expr) -> bool:
    return TIME in symbols_in(expr)


def line_of(expr: Expr) -> tuple[Expr, Expr] | None:
    """(a, b) where `expr` is a + b*t."""
    slope = differentiate(expr, TIME)
    return None if in_time(slope) or time_kink(expr) else (expr.xreplace({TIME: S.Zero}), slope)


def time_kink(expr: Expr) -> Kink | None:
    """An innermost kink whose branch changes with time."""
    return next((kink for kink in kinks_in(expr) if in_time(kink.branches()[0])), None)


def terms_of(expr: Expr, sure: Sure) -> list[Decay]:
    """`expr` for t > 0, as a sum of terms of distinct shapes."""
    scales: dict[Decay, Expr] = {}
    for term in _terms(expr, sure):
        scales[term.shape] = scales.get(term.shape, S.Zero) + term.scale
    return [replace(shape, scale=scale) for shape, scale in scales.items() if scale != 0]


def _terms(expr: Expr, sure: Sure) -> list[Decay]:
    if not in_time(expr):
        return [Decay(expr)]
    if expr == TIME:
        return [Decay(S.One, factors=(((S.Zero, S.One), S.One),))]
    if expr.is_Add:
        return [term for part in expr.args for term in terms_of(part, sure)]
    if expr.is_Mul:
        return reduce(_product, (terms_of(part, sure) for part in expr.args))
    if isinstance(expr, Kink) and not in_time(expr.branches()[0]):
        test, above, otherwise = expr.branches()
        return [replace(term, scale=Cases(test, term.scale, 0)) for term in terms_of(above, sure)] + [
            replace(term, scale=Cases(test, 0, term.scale)) for term in terms_of(otherwise, sure)
        ]
    base, exponent = expr.as_base_exp()
    if not in_time(base) and (line := line_of(exponent)) and (base is S.Exp1 or sure(below(0, base))):
        return [Decay(base ** line[0], -line[1] * sympy.log(base))]
    if expr.is_Pow and not in_time(exponent):
        if exponent.is_Integer and 0 < exponent < _LARGEST_EXPANDED_POWER:
            return reduce(_product, [terms_of(base, sure)] * int(exponent))
        if (line := line_of(base)) and sure(all_of([at_most(0, line[0]), at_most(0, line[1])])):
            return [Decay(S.One, factors=((line, exponent),))]
        inner = terms_of(base, sure)
        if len(inner) == 1 and (exponent.is_Integer or sure(at_most(0, inner[0].scale))):
            return [inner[0] ** exponent]
    raise Unsupported("The rate is not a sum of exponentials and powers in `t`.")


def _product(left: list[Decay], right: list[Decay]) -> list[Decay]:
    return [a * b for a in left for b in right]


@dataclass(frozen=True)
class Switch:
    """A formula is `before` up to `time`, which may be negative, and `after` from then on."""

    time: Expr
    before: Expr
    after: Expr
    lead: Expr
    """A function of t that is positive before `time`, also at 0, and negative after it."""


def switch(expr: Expr, kink: Kink, sure: Sure) -> Switch:
    test, above, otherwise = kink.branches()
    above, otherwise = expr.xreplace({kink: above}), expr.xreplace({kink: otherwise})
    terms = terms_of(test, sure)
    gains = [term for term in terms if sure(below(0, term.scale))]
    losses = [term for term in terms if term not in gains and sure(below(term.scale, 0))]
    # A factor that both terms share may be 0 for all t. The branches of `min`, `max` and `abs` then agree.
    is_live = not isinstance(kink, Cases) or all(sure(c) for term in terms for c in term.live_factors)
    if len(terms) == 2 and len(gains) == len(losses) == 1 and is_live:
        # The test is positive while the ratio of the two shapes is above the threshold.
        ratio, threshold = gains[0].shape * losses[0].shape ** S.NegativeOne, factor(-losses[0].scale / gains[0].scale)
        time, fall, lead = None, S.Zero, None
        if not ratio.factors:
            time, fall = -sympy.log(threshold) / ratio.rate, ratio.rate
            lead = sympy.Add(*(term.scale * sympy.exp(-term.rate * TIME) for term in terms))
        elif ratio.rate == 0 and len(ratio.factors) == 1 and sure(below(0, ratio.factors[0][0][1])):
            (((a, b), p),) = ratio.factors
            time, fall = merge_powers(factor((power(threshold, 1 / p) - a) / b)), -p
        if time is not None and sure(below(0, fall)):
            return Switch(time, above, otherwise, time - TIME if lead is None else lead)
        if time is not None and sure(below(fall, 0)):
            return Switch(time, otherwise, above, time - TIME if lead is None else -lead)
    raise Unsupported("The time at which the rate changes branch has no closed form.")


def tends_to_zero(expr: Expr, sure: Sure) -> tuple[Condition, Condition]:
    """For a non-negative `expr`: a condition under which it tends to 0, and one under which it does not."""
    if isinstance(expr, Least | Greatest):
        vanish, persist = zip(*(_tends_to_zero_if_known(part, sure) for part in expr.args), strict=True)
        return (any_of(vanish), all_of(persist)) if isinstance(expr, Least) else (all_of(vanish), any_of(persist))
    if kink := time_kink(expr):
        try:
            return tends_to_zero(switch(expr, kink, sure).after, sure)
        except Unsupported:
            # Whichever branch is taken at each time, the formula vanishes if both do.
            branches = (expr.xreplace({kink: branch}) for branch in kink.branches()[1:])
            return all_of(tends_to_zero(branch, sure)[0] for branch in branches), FALSE
    try:
        terms = terms_of(expr, sure)
    except Unsupported:
        try:
            limit = _limit(expr, sure, _at_infinity)
        except Unsupported:
            from lyapsym.calculus.slow_factors import fades

            return fades(expr, sure), FALSE
        return (FALSE, all_of([])) if limit is S.Infinity else (equal(limit, 0), below(0, limit))
    stays = [
        all_of(
            [
                below(0, x.scale),
                at_most(x.rate, 0),
                *x.live_factors,
                *(any_of([equal(b, 0), at_most(0, p)]) for (_, b), p in x.factors),
            ]
        )
        for x in terms
    ]
    return all_of(map(vanishes, terms)), all_of([*(at_most(0, x.scale) for x in terms), any_of(stays)])


def _tends_to_zero_if_known(expr: Expr, sure: Sure) -> tuple[Condition, Condition]:
    try:
        return tends_to_zero(expr, sure)
    except Unsupported:
        return FALSE, FALSE


def vanishes(term: Decay) -> Condition:
    by_power = all_of([at_most(0, term.rate), below(term.degree, 0), *(below(0, b) for (_, b), _ in term.factors)])
    ways = [below(0, term.rate)] * (term.rate != 0) + [by_power] * bool(term.factors)
    return any_of([*ways, equal(term.scale, 0)])


def initial_value(expr: Expr, sure: Sure) -> Expr:
    """The limit as t falls to 0, which may be `S.Infinity`."""
    return _limit(expr, sure, lambda node, _: S.Zero if node == TIME else None)


def _at_infinity(node: Expr, sure: Sure) -> Expr | None:
    if node == TIME:
        return S.Infinity
    if isinstance(node, sympy.exp) and (line := line_of(node.args[0])):
        return S.Zero if sure(below(line[1], 0)) else None
    if isinstance(node, sympy.exp):
        with suppress(Unsupported):
            return S.Zero if _limit(-node.args[0], sure, _at_infinity) is S.Infinity else None
    return None


def _limit(expr: Expr, sure: Sure, known: Callable[[Expr, Sure], Expr | None]) -> Expr:
    """The limit, by continuity from those of the parts. `known` gives it for the simplest parts, such as t."""
    if not in_time(expr):
        return expr
    if (value := known(expr, sure)) is not None:
        return value
    if isinstance(expr, Cases) and in_time(expr.args[0]):
        test = _limit(expr.args[0], sure, known)
        if test is S.Infinity or sure(below(0, test)):
            return _limit(expr.args[1], sure, known)
        if sure(below(test, 0)):
            return _limit(expr.args[2], sure, known)
        raise Unsupported("The limit of the rate in `t` depends on a branch that could not be settled.")
    args = [_limit(part, sure, known) for part in expr.args]
    finite = [part for part in args if part is not S.Infinity]
    if len(finite) < len(args):
        value = _unbounded_limit(expr, finite, sure)
    elif expr.is_Pow and expand(args[0]) == 0 and sure(below(args[1], 0)):
        line = line_of(expr.base)
        value = S.Infinity if line and sure(below(0, line[1])) else None
    elif expr.is_Pow and args[1] == 0:  # 0^0 is no limit.
        value = S.One if sure(below(0, args[0])) else None
    else:
        guards = power_guards(*args) if expr.is_Pow else function_guards(type(expr).__name__, args[0])
        value = expr.func(*args) if all(sure(guard.condition) for guard in guards) else None
    if value is None:
        raise Unsupported("The limit of the rate in `t` could not be found.")
    return value


def _unbounded_limit(expr: Expr, finite: list[Expr], sure: Sure) -> Expr | None:
    if isinstance(expr, Least):
        return finite[0] if finite else S.Infinity
    if expr.is_Add or isinstance(expr, Greatest | sympy.log | sympy.exp):
        return S.Infinity
    if expr.is_Mul and sure(below(0, sympy.Mul(*finite))):
        return S.Infinity
    if expr.is_Pow and not in_time(expr.exp):
        return S.Infinity if sure(below(0, expr.exp)) else S.Zero if sure(below(expr.exp, 0)) else None
    return None
