"""That a rate R is true because it lies above a bound that a potential gives for the flow."""

from collections.abc import Iterator
from itertools import chain

import sympy

from lyapsym.calculus.conditions import Condition, all_of, any_of, at_most, below, mapped
from lyapsym.calculus.decay import in_time, terms_of
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import LEVEL, TIME, apply
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.logic.known import is_identity, needs, needs_of
from lyapsym.logic.method import FLOW
from lyapsym.logic.potential import Potential
from lyapsym.logic.scope import BOUND, INITIAL
from lyapsym.logic.setting import PHI0
from lyapsym.logic.weakening import Bounded

ABOVE = "`R` lying above the bound that the potential gives"


class RateBounds:
    def __init__(self, potential: Potential) -> None:
        self._potential, self._objective, self._setting = potential, potential.objective, potential.setting
        self._decider, self._regularity = self._setting.decider, self._setting.regularity
        self._rate = potential.rate.value

    def lies_above(self, premise: Finding) -> Finding:
        """`premise` is that R is defined and not negative."""
        where = [*self._objective.unsolved, below(0, TIME)]
        from_tails = ((at_most(tail / TIME, self._rate), found) for tail, found in self.tails())
        for bound, found in chain(self._bounds_from_potential(), from_tails):
            above = any_of([at_most(self._objective.value, self._rate), bound])
            if result := every([premise, found, self._decider.prove(where, above, ABOVE)]):
                return result.because("It lies above the bound that the potential gives.")
        return unknown("Neither (b) at each `t` nor a bound from the potential shows it.")

    def _bounds_from_potential(self) -> Iterator[tuple[Condition, Finding]]:
        if not (usable := self._potential.usable):
            return
        potential, g = self._potential.value, self._potential.g.value
        yield below(potential / TIME, apply(g, self._rate)), usable
        rises = below(0, differentiate(g, LEVEL))
        if strictly := self._decider.prove([below(0, LEVEL)], rises, "`g` rising strictly", Effort.QUICK):
            yield at_most(potential / TIME, apply(g, self._rate)), every([usable, strictly])
        if found := self._setting.hint("rate.bound", Bounded):
            yield from self._from_each_point(found.statement, found.finding)

    def _from_each_point(self, bounded: Bounded, proof: Finding) -> Iterator[tuple[Condition, Finding]]:
        """A bound in `Phi0`, at the potential of the point. Were that 0 with F > 0, the flow would leave at once."""
        bound, setting = bounded.names[BOUND], self._setting
        if (bounded.method, bounded.measure, bounded.names[INITIAL]) == (FLOW, "last_F", PHI0):
            wanted = [need for x in bounded.names.values() if setting.is_constant(x) for need in needs(x)]
            wanted += [need for c in bounded.conditions for need in (*needs_of(c), c) if not is_identity(need)]
            met = (self._decider.quickly([below(0, PHI0), below(0, TIME)], need) for need in dict.fromkeys(wanted))
            yield mapped(at_most(bound, self._rate), Substitution({PHI0: self._potential.value})), every([proof, *met])

    def tails(self) -> Iterator[tuple[sympy.Expr, Finding]]:
        """A rate that ends like V/t has no finite integral, but V itself may be a potential for g(z) = z."""
        objective, unsolved = self._objective, self._objective.unsolved
        for piece in self._regularity.pieces(self._rate, "R", in_time):
            try:
                terms = terms_of(piece.value, self._potential.sure_on(unsolved))
            except Unsupported:
                continue
            tail = sympy.Add(*(term.leading for term in terms if term.rate == 0 and term.degree == -1))
            claim = all_of([at_most(0, tail), at_most(objective.value, objective.descent(tail))])
            if tail != 0 and (admissible := self._decider.prove(unsolved, claim, "`dot(grad(V), grad(F)) >= F`", None)):
                smooth = self._regularity.differentiable(tail, unsolved, "V")
                yield tail, every([objective.sound, admissible, smooth])
