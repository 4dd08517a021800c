"""The checks on a rate R: properties (a) and (b), and that the flow really has that rate."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below, equal, negation
from lyapsym.calculus.decay import initial_value, tends_to_zero
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import LEVEL, TIME
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.potential import Potential
from lyapsym.logic.regularity import interior, off_kinks

if TYPE_CHECKING:
    from lyapsym.logic.false_rates import RateRefutations

_LATER = below(0, TIME)
_DECAY = "the decay of `R` to 0"


class RateChecks:
    def __init__(self, potential: Potential) -> None:
        self._potential = potential
        self._objective, self._setting = self._potential.objective, self._potential.setting
        self._decider, self._regularity = self._setting.decider, self._setting.regularity
        self._domain = self._setting.domain

    @property
    def value(self) -> Expr:
        return self._potential.rate.value

    @cached_property
    def slope(self) -> Expr:
        return differentiate(self.value, TIME)

    @cached_property
    def initial(self) -> Expr:
        """The limit as t falls to 0, where F > 0."""
        return initial_value(self.value, self._potential.sure_on(self._objective.unsolved))

    @cached_property
    def _refutations(self) -> "RateRefutations":
        from lyapsym.logic.false_rates import RateRefutations

        return RateRefutations(self, self._potential)

    @finding
    def _defined(self) -> Finding:
        return self._regularity.defined(self._potential.rate, [*self._domain, _LATER], "R")

    @finding
    def _non_negative(self) -> Finding:
        return self._decider.decide([*self._domain, _LATER], at_most(0, self.value), "`R >= 0`")

    @finding
    def _falls(self) -> Finding:
        where = [*self._domain, _LATER]
        continuous = self._regularity.continuous(self.value, where, "R") or self._regularity.jumps_down(
            self.value, where, "R"
        )
        label = "the fall of `R` with `t`"
        return every([self._decider.decide(where, at_most(self.slope, 0), label, off_kinks(self.value)), continuous])

    @finding
    def _vanishes(self) -> Finding:
        if (whole := attempt(self._vanishes_on, self._domain)).verdict != "unknown":
            return whole
        unsolved = self._vanishes_on(self._objective.unsolved)
        return unsolved and every(
            [unsolved, self._objective.prove_where_solved([_LATER], equal(self.value, 0), _DECAY)]
        )

    def _vanishes_on(self, where: list[Condition]) -> Finding:
        vanishes, persists = tends_to_zero(self.value, self._potential.sure_on(where))
        if proved := self._decider.prove(where, vanishes, _DECAY, None):
            return proved
        refuted = self._decider.refute(where, negation(persists), _DECAY)
        return refuted if refuted.refuted else proved

    @finding
    def property_a(self) -> Finding:
        return every(getattr(self, part) for part in ("_defined", "_non_negative", "_falls", "_vanishes"))

    @finding
    def pointwise(self) -> Finding:
        """Each piece is C^1 and satisfies the inequality up to the edge of its part, and the pieces meet."""
        where = [*self._objective.unsolved, _LATER]

        def steps() -> Iterator[Finding]:
            yield self._defined
            yield self._objective.smooth
            yield self._regularity.piecewise_differentiable(self.value, where, "R")
            for piece in self._regularity.pieces(self.value, "R"):
                falls = at_most(-differentiate(piece.value, TIME), self._objective.descent(piece.value))
                yield self._decider.prove([*where, *piece.closure()], falls, "(b) at each `t`", None)

        return every(steps()).only_sufficient()

    @finding
    def property_b(self) -> Finding:
        if self._defined.refuted:
            return self._defined
        if self.pointwise:
            return self.pointwise.because("It holds at each `t`.")
        integral = attempt(self._by_integral)
        if integral.verdict == "unknown" and (negative := attempt(self._refutations.always_negative)).refuted:
            return negative
        return integral

    def _by_integral(self) -> Finding:
        """The integral is the limit of R, less its initial value, plus the descent of the integral of R."""
        total = self._potential.integral(LEVEL)
        smooth = self._regularity.differentiable(total.value, self._objective.unsolved, "R")
        pieces = self._regularity.piecewise_differentiable(self.value, [*self._objective.unsolved, _LATER], "R")
        premises = every([self._defined, self._objective.smooth, total.finite, self._vanishes, smooth, pieces])
        if not premises or self.initial is S.Infinity:
            return unknown("(b) could not be shown at each `t`, and its integral has no finite closed form.")
        claim = at_most(self.initial, self._objective.descent(total.value))
        integral = self._decider.decide(self._objective.unsolved, claim, "the integral of (b)", cite=True)
        return every([integral, premises]).because("It holds as an integral.")

    @finding
    def is_true(self) -> Finding:
        if self._setting.problem.flow_potential is not None:
            return self._telescoping()
        if self._defined.refuted:
            return self._defined
        if self.pointwise and (proved := attempt(self._by_property_b)):
            return proved.because("(b) holds at each `t`, and `R` starts above `F`.")
        for refute in (self._refutations.too_fast_at_once, self._refutations.too_fast_later):
            if (result := attempt(refute)).refuted:
                return result
        return attempt(self._by_potential)

    def _by_potential(self) -> Finding:
        from lyapsym.logic.rate_bounds import RateBounds

        return RateBounds(self._potential).lies_above(every([self._defined, self._non_negative]))

    def _telescoping(self) -> Finding:
        """Decides a rate of the form (V(w) - V(flow(t)))/t."""
        claim = at_most(self._objective.value, self._objective.descent(self.value))
        inside = [*interior(self._domain), *off_kinks(self.value, self._objective.value)]
        holds = self._decider.decide(self._domain, claim, "`dot(grad(V), grad(F)) >= F`", inside, cite=True)
        smooth = self._regularity.differentiable(self.value, self._domain, "V").only_sufficient()
        return self._objective.given_gradient(every([self._defined, holds, smooth]))

    def _by_property_b(self) -> Finding:
        # Falling with t, R is above its value at any later time, which carries the bound through t = 0.
        start = HOLDS
        if self.initial is not S.Infinity:
            start = self._decider.prove(
                self._objective.unsolved, at_most(self._objective.value, self.initial), "`R >= F` at `t = 0`", None
            )
        through_zero = self._falls or self._regularity.continuous(self.value, [*self._domain, at_most(0, TIME)], "R")
        return every([self.pointwise, start, self._non_negative, through_zero]).only_sufficient()
