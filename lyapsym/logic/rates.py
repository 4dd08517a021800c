"""The checks on a rate R: properties (a) and (b), and that the flow really has that rate."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, all_of, any_of, at_most, below, equal, mapped, negation
from lyapsym.calculus.decay import in_time, initial_value, tends_to_zero, terms_of
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import LEVEL, TIME, Unsupported, apply
from lyapsym.calculus.substitution import Substitution
from lyapsym.kernel.goal import Effort
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.known import is_identity, needs, needs_of
from lyapsym.logic.method import FLOW
from lyapsym.logic.potential import Potential
from lyapsym.logic.regularity import interior, off_kinks
from lyapsym.logic.scope import BOUND, INITIAL
from lyapsym.logic.setting import PHI0
from lyapsym.logic.weakening import Bounded

if TYPE_CHECKING:
    from lyapsym.logic.false_rates import RateRefutations

_LATER = below(0, TIME)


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
        label = "the decay of `R` to 0"
        try:
            where = self._domain
            vanishes, persists = tends_to_zero(self.value, self._potential.sure_on(where))
            at_rest = HOLDS
        except Unsupported:
            where = self._objective.unsolved
            vanishes, persists = tends_to_zero(self.value, self._potential.sure_on(where))
            at_rest = self._objective.prove_where_solved([_LATER], equal(self.value, 0), label)
        if proved := every([self._decider.prove(where, vanishes, label, None), at_rest]):
            return proved
        refuted = self._decider.refute(where, negation(persists), label)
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

    def _telescoping(self) -> Finding:
        """For (V(w) - V(flow(t)))/t."""
        claim = at_most(self._objective.value, self._objective.descent(self.value))
        inside = [*interior(self._domain), *off_kinks(self.value)]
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

    def _by_potential(self) -> Finding:
        """R lies above a bound of Theorem 1."""
        where, label = [*self._objective.unsolved, _LATER], "`R` lying above the bound of Theorem 1"
        for bound, found in chain(self._bounds_from_potential(), self._bounds_from_tail()):
            above = any_of([at_most(self._objective.value, self.value), bound])
            if result := every([self._defined, self._non_negative, found, self._decider.prove(where, above, label)]):
                return result.because("It lies above the bound of Theorem 1.")
        return unknown("Neither (b) at each `t` nor a bound from the potential shows it.")

    def _bounds_from_potential(self) -> Iterator[tuple[Condition, Finding]]:
        if not (usable := self._potential.usable):
            return
        potential, g = self._potential.value, self._potential.g.value
        yield below(potential / TIME, apply(g, self.value)), usable
        rises = below(0, differentiate(g, LEVEL))
        if strictly := self._decider.prove([below(0, LEVEL)], rises, "`g` rising strictly", Effort.QUICK):
            yield at_most(potential / TIME, apply(g, self.value)), every([usable, strictly])
        if found := self._setting.hint("rate.bound", Bounded):
            yield from self._from_each_point(found.statement, found.finding)

    def _from_each_point(self, bounded: Bounded, proof: Finding) -> Iterator[tuple[Condition, Finding]]:
        """A bound in `Phi0`, at the potential of the point. Were that 0 with F > 0, the flow would leave at once."""
        bound, setting = bounded.names[BOUND], self._setting
        if (bounded.method, bounded.measure, bounded.names[INITIAL]) == (FLOW, "last_F", PHI0):
            wanted = [need for x in bounded.names.values() if setting.is_constant(x) for need in needs(x)]
            wanted += [need for c in bounded.conditions for need in (*needs_of(c), c) if not is_identity(need)]
            met = (self._decider.quickly([below(0, PHI0), _LATER], need) for need in dict.fromkeys(wanted))
            yield mapped(at_most(bound, self.value), Substitution({PHI0: self._potential.value})), every([proof, *met])

    def _bounds_from_tail(self) -> Iterator[tuple[Condition, Finding]]:
        """A rate that ends like V/t has no finite integral, but V itself may be a potential for g(z) = z."""
        objective, unsolved = self._objective, self._objective.unsolved
        for piece in self._regularity.pieces(self.value, "R", in_time):
            try:
                terms = terms_of(piece.value, self._potential.sure_on(unsolved))
            except Unsupported:
                continue
            tail = sympy.Add(*(term.leading for term in terms if term.rate == 0 and term.degree == -1))
            claim = all_of([at_most(0, tail), at_most(objective.value, objective.descent(tail))])
            if tail != 0 and (admissible := self._decider.prove(unsolved, claim, "`dot(grad(V), grad(F)) >= F`", None)):
                smooth = self._regularity.differentiable(tail, unsolved, "V")
                yield at_most(tail / TIME, self.value), every([objective.sound, admissible, smooth])
