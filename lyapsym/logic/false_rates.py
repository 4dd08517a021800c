"""Refuting a rate R: by the integral of property (b), or by a flow that is slower than it."""

import sympy
from sympy import S

from lyapsym.calculus.conditions import Condition, all_of, any_of, at_most, below, equal, negation
from lyapsym.calculus.decay import initial_value, terms_of
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.scalars import TIME, apply
from lyapsym.logic.facts import Suggestion
from lyapsym.logic.findings import Finding, unknown
from lyapsym.logic.potential import Potential
from lyapsym.logic.rates import RateChecks
from lyapsym.logic.regularity import interior, off_kinks

SPEED = "the speed of the flow"


class RateRefutations:
    def __init__(self, rate: RateChecks, potential: Potential) -> None:
        self._rate, self._potential, self._objective, self._setting = (
            rate,
            potential,
            potential.objective,
            potential.setting,
        )
        self._decider, self._regularity, self._domain = (
            self._setting.decider,
            self._setting.regularity,
            self._setting.domain,
        )

    def always_negative(self) -> Finding:
        """Refutes (b) where its integrand is negative for all t, or ends in a negative term of infinite integral."""
        unsolved = self._objective.unsolved
        surplus = self._rate.slope + self._objective.descent(self._rate.value)
        terms = terms_of(surplus, self._potential.sure_on(unsolved))
        negative: list[Condition] = [
            all_of(
                [
                    *(at_most(x.scale, 0) for x in terms),
                    any_of(all_of([below(x.scale, 0), *x.live_factors]) for x in terms),
                ]
            )
        ]
        powers = [factor for x in terms for factor in x.factors]
        tame = (
            terms
            and all(x.rate == 0 and x.degree.is_Rational for x in terms)
            and all(a != 0 or p >= 0 for (a, _), p in powers)
        )
        if tame and (top := max(x.degree for x in terms)) >= -1:
            leading = sum(x.leading for x in terms if x.degree == top)
            negative.append(all_of([below(leading, 0), *(below(0, c) for line, _ in powers for c in line if c != 0)]))
        where = [*unsolved, *off_kinks(self._rate.value, self._objective.value)]
        return self._decider.refute(where, negation(any_of(negative)), "the integral of (b)")

    def too_fast_at_once(self) -> Finding:
        value, inside = self._objective.value, interior(self._objective.unsolved)
        if self._rate.initial is S.Infinity or not self._objective.smooth:
            return unknown("")
        if (low := self._decider.refute(inside, at_most(value, self._rate.initial), "`R >= F` at `t = 0`")).refuted:
            return low
        first_slope = initial_value(self._rate.slope, self._potential.sure_on(self._objective.unsolved))
        label = "`R` falling no faster than `F` at `t = 0`"
        return self._decider.refute(
            [*inside, equal(self._rate.initial, value)], at_most(-first_slope, self._objective.steepness), label
        )

    def too_fast_later(self) -> Finding:
        """Where |grad F|^2 <= h(F) F with h increasing, the flow is no faster than exp(-h(F) t)."""
        value = self._objective.value
        if self._domain or not self._objective.sound:
            return unknown("")
        if (found := self._setting.hint("rate.speed", Suggestion)) is None:
            return unknown("")
        speed = apply(found.statement.formula, value)
        bounded = self._decider.prove([], at_most(self._objective.steepness, speed * value), SPEED)
        if not (bounded and self._regularity.increasing(Formula(found.statement.formula), "bound")):
            return unknown("")
        floor = value * sympy.exp(-speed * TIME)
        return self._decider.refute(
            [below(0, TIME)], at_most(floor, self._rate.value), "`R` lying above a lower bound on `F` along the flow"
        )
