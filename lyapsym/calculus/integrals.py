"""Integrals over time in closed form, by rules of our own: sympy's `integrate` may be wrong, or hang."""

from dataclasses import dataclass
from math import comb

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import FALSE, Condition, all_of, any_of, at_most, below, equal, nonzero
from lyapsym.calculus.decay import Decay, Sure, switch, terms_of, time_kink
from lyapsym.calculus.scalars import TIME, Cases, power
from lyapsym.calculus.simplify import factor, merge_powers, tidy
from lyapsym.calculus.unsupported import Unsupported

_PLAIN_TIME = (S.Zero, S.One)
NO_CLOSED_FORM = "The integral over `t` has no closed form that is known here."


@dataclass(frozen=True)
class Integral:
    value: Expr
    converges: Condition = all_of([])
    """Where this holds, the integral is `value`."""
    diverges: Condition = FALSE
    """Where this holds, the integral of a non-negative formula is infinite."""

    def __add__(self, other: "Integral") -> "Integral":
        return Integral(
            self.value + other.value, all_of([self.converges, other.converges]), any_of([self.diverges, other.diverges])
        )


def integrate(expr: Expr, sure: Sure, low: Expr = S.Zero, high: Expr = S.Infinity) -> Integral:
    """From `low` to `high`, for 0 <= low <= high. It is right at the points of which `sure` speaks."""
    if kink := time_kink(expr):
        change = switch(expr, kink, sure)
        if sure(at_most(change.time, low)):
            return integrate(change.after, sure, low, high)
        if high is not S.Infinity and sure(at_most(high, change.time)):
            return integrate(change.before, sure, low, high)
        if high is not S.Infinity and not sure(at_most(change.time, high)):
            raise Unsupported("The order in which the rate changes branch could not be settled.")
        late = integrate(change.before, sure, low, change.time) + integrate(change.after, sure, change.time, high)
        if sure(at_most(low, change.time)):
            return late
        # The time of a switch between exponentials is a logarithm, which is undefined at more points than the lead.
        pending = change.lead.xreplace({TIME: low})
        return _by_cases(pending, late, integrate(change.after, sure, low, high))
    try:
        terms = [simple for term in terms_of(expr, sure) for simple in on_one_line(term)]
    except Unsupported:
        if (low, high) != (S.Zero, S.Infinity):
            raise
        from lyapsym.calculus import rational_integrals, slow_factors

        return (rational_integrals if slow_factors.is_fast(expr) else slow_factors).over_all_time(expr, sure)
    parts = [_term_integral(term, low, high) for term in terms]
    # Terms of both signs might cancel each other's divergence.
    same_sign = all_of(at_most(0, term.scale) for term in terms)
    diverges = all_of([same_sign, any_of(part.diverges for part in parts)])
    return Integral(sympy.Add(*(part.value for part in parts)), all_of(part.converges for part in parts), diverges)


def _by_cases(test: Expr, above: Integral, otherwise: Integral) -> Integral:
    def either(first: Condition, second: Condition) -> Condition:
        return any_of([all_of([below(0, test), first]), all_of([at_most(test, 0), second])])

    return Integral(
        Cases(test, tidy(above.value), tidy(otherwise.value)),
        either(above.converges, otherwise.converges),
        either(above.diverges, otherwise.diverges),
    )


def on_one_line(term: Decay) -> list[Decay]:
    """The term as a sum of multiples of t^m exp(-k t), or of (a + b t)^p."""
    factors = dict(term.factors)
    degree = factors.get(_PLAIN_TIME, S.Zero)
    whole = degree.is_Integer and degree >= 0
    if term.rate != 0 and whole and set(factors) <= {_PLAIN_TIME}:
        return [term]
    if term.rate == 0 and len(factors) <= 1:
        return [term]
    if term.rate == 0 and len(factors) == 2 and whole and degree:
        (((a, b), p),) = (item for item in term.factors if item[0] != _PLAIN_TIME)
        m = int(degree)
        return [
            Decay(term.scale * comb(m, j) * (-a) ** (m - j) / b**m, factors=(((a, b), p + j),)) for j in range(m + 1)
        ]
    raise Unsupported(NO_CLOSED_FORM)


def _term_integral(term: Decay, low: Expr, high: Expr) -> Integral:
    endless = high is S.Infinity
    converges: Condition
    diverges: Condition
    if term.rate != 0:
        m, k = int(term.degree), term.rate

        def tail(x: Expr) -> Expr:
            return sympy.exp(-k * x) * sympy.Add(*(sympy.ff(m, j) * x ** (m - j) / k ** (j + 1) for j in range(m + 1)))

        shape = tail(low) - (0 if endless else tail(high))
        converges, diverges = (below(0, k), at_most(k, 0)) if endless else (nonzero(k), FALSE)
    elif term.factors:
        (((a, b), p),) = term.factors
        first, last = factor(a + b * low), S.One if endless else factor(a + b * high)
        rise = factor(p + 1)
        if rise == 0:
            shape = (sympy.log(last) - sympy.log(first)) / b
        else:
            shape = ((0 if endless else power(last, rise)) - power(first, rise)) / (b * rise)
        at_start = any_of([below(0, first), below(0, rise)])
        converges = all_of([below(0, b), at_start, below(rise, 0) if endless else all_of([])])
        diverges = any_of([at_most(0, rise), equal(b, 0), all_of([equal(first, 0), at_most(rise, 0)])])
        if not endless:
            diverges = all_of([equal(first, 0), at_most(rise, 0), below(low, high)])
    else:
        shape, converges, diverges = (S.Zero, FALSE, all_of([])) if endless else (high - low, all_of([]), FALSE)
    return scaled(term, shape, converges, diverges)


def scaled(term: Decay, shape: Expr, converges: Condition, diverges: Condition = FALSE) -> Integral:
    """The integral of a term, from what it would be with a scale of 1."""
    value = tidy(merge_powers(term.scale * tidy(shape)))
    absent = all_of([equal(term.scale, 0), equal(value, 0)])
    return Integral(
        value,
        any_of([converges, absent]),
        all_of([below(0, term.scale), *term.live_factors, diverges]),
    )
