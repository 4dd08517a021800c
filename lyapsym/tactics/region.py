"""That a path stays in the domain.

Each condition of the domain is a face, and each face needs its own reason why the path never crosses it.
"""

from dataclasses import replace
from functools import cached_property
from typing import TypeGuard

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    at_most,
    below,
    equal,
)
from lyapsym.calculus.simplify import expand
from lyapsym.kernel.goal import Effort
from lyapsym.logic.boundary import NO_REASON, Boundary, Staying, is_polynomial, together
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.segments import Segments
from lyapsym.tactics.short_path import ShortPath


class Region:
    def __init__(self, constants: Constants) -> None:
        self._constants, self._start, self._potential = constants, constants.start, constants.potential
        self._objective, self._setting = self._potential.objective, self._potential.setting
        self._model, self._decider = self._setting.model, self._setting.decider
        self._regularity, self._domain = self._setting.regularity, self._setting.domain
        self._faces, self._short_path = Boundary(constants), ShortPath(constants)
        self._segments = Segments(constants, self._faces)

    def barrier(self, level: Expr) -> Staying:
        """For any path that keeps the potential at or below `level`."""
        faces = self._faces
        reasons = [faces.barrier(x, self._potential.value, level) or faces.low_barrier(x, level) for x in faces.all]
        return together([Staying(self._start.inside), *reasons])

    @cached_property
    def _flow_levels(self) -> list[tuple[Expr, Expr]]:
        """Functions that the flow never increases, each with a bound at the start."""
        levels = [(self._potential.value, self._start.level)] if self._potential.usable else []
        if self._start.point and not any(potential == self._objective.value for potential, _ in levels):
            levels.append((self._objective.value, self._start.at(self._objective.value)))
        return levels

    @property
    def _known_levels(self) -> list[tuple[Expr, Expr]]:
        return [(potential, level) for potential, level in self._flow_levels if not level.has(PHI0)]

    def _receding(self, face: Comparison) -> Staying:
        where = [*self._domain, *(at_most(potential, level) for potential, level in self._known_levels)]
        claim = at_most(self._objective.descent(face.gap), 0)
        if away := self._decider.prove(where, claim, "the flow moving away from the edge"):
            return Staying(
                every([away, self._faces.start_is_off(face, where)]).because("The flow never nears the edge.")
            )
        return NO_REASON

    def _receding_everywhere(self, face: Comparison) -> Staying:
        """If the flow lowers h nowhere in the whole space, it may start on the face. A ball counts by its square."""
        roots = [x for x in sympy.Add.make_args(-face.gap) if x.is_Pow and x.exp == S.Half]
        radius = face.gap + sympy.Add(*roots[:1])
        h = -roots[0].base if roots and not self._model.moves(radius) else face.gap
        label = "the flow moving away from the edge"
        if not (away := self._decider.prove([], at_most(self._objective.descent(h), 0), label, Effort.QUICK)):
            return NO_REASON
        smooth = [self._regularity.differentiable(expr, [], "F") for expr in (self._objective.value, h)]
        defined = self._regularity.defined(self._objective.formula, [], "F")
        return Staying(every([away, defined, *smooth]).only_sufficient().because("The flow never nears the edge."))

    def _tangent(self, face: Comparison) -> Staying:
        """By Gronwall's inequality, h keeps its sign if h' is h times a polynomial."""
        value = self._objective.value
        if (
            is_polynomial(value)
            and is_polynomial(face.gap)
            and is_polynomial(expand(self._objective.descent(face.gap) / face.gap))
        ):
            return Staying(HOLDS.because("The flow is tangent to the edge, and so never crosses it."))
        return NO_REASON

    def _inwards(self, face: Comparison) -> Staying:
        edge = [*self._faces.closed, equal(face.gap, 0)]
        for potential, level in self._known_levels:
            if cleared := self._faces.cleared(potential):
                edge.append(at_most(cleared[0], level * cleared[1]))
        claim = below(self._objective.descent(face.gap), 0)
        if inwards := self._decider.prove(edge, claim, "the flow pointing inwards at the edge"):
            smooth = [self._regularity.differentiable(expr, edge, "F") for expr in (self._objective.value, face.gap)]
            return Staying(every([inwards, *smooth]).only_sufficient().because("The flow points inwards at the edge."))
        return NO_REASON

    def _has_side(self, face: Condition) -> TypeGuard[Comparison]:
        return isinstance(face, Comparison) and face.relation != "==" and not self._faces.wild

    def _directly(self, face: Condition) -> Staying:
        reasons = (self._tangent, self._receding, self._inwards, self._receding_everywhere)
        return (
            next(filter(None, (reason(face) for reason in reasons)), NO_REASON) if self._has_side(face) else NO_REASON
        )

    def _is_trap(self, face: Condition) -> bool:
        """Whether it caps F plus a conserved quantity. A level set of F is unlikely to keep off such a face."""
        if not (self._has_side(face) and self._model.moves(face.gap + self._objective.value)):
            return False
        return expand(self._objective.descent(face.gap) + self._objective.steepness) == 0

    def _flow_off(self, face: Condition) -> Staying:
        if self._is_trap(face) and (direct := self._directly(face)):
            return direct
        barriers = (self._faces.barrier(face, potential, level) for potential, level in self._flow_levels)
        reason = next(filter(None, barriers), NO_REASON) or self._directly(face)
        if not reason and self._potential.usable and not self._start.is_given:
            return self._faces.low_barrier(face, self._start.level)
        return reason

    @cached_property
    def flow(self) -> Staying:
        if not self._domain or not self._start.inside:
            return Staying(self._start.inside)
        if not self._objective.smooth:
            return Staying(unknown("It needs `F` to be continuously differentiable."))
        reasons = [Staying(self._start.inside)]
        for face in self._faces.all:
            if not (reason := self._flow_off(face)):
                short = every([self._start.inside, attempt(self._short_path.flow)])
                return Staying(short.because("The flow's path is too short to reach the edge.")) or NO_REASON
            reasons.append(reason)
        return together(reasons)

    @finding
    def check(self) -> Finding:
        found, conditions = self.flow.finding, self.flow.conditions
        if self._start.inside.refuted:
            return self._start.inside
        shown = " and ".join(f"`{self._model.show.condition(condition)}`" for condition in conditions)
        return (found.because(f"It holds if {shown}.") if shown else found).only_sufficient()

    def descent(self, step: Expr, may_shrink: bool) -> Staying:
        """For GD, if the potential falls along each step for as long as that is in the domain."""
        level, reasons, shorter = self._start.level, [Staying(self._start.inside)], step
        for face in self._faces.all if self._start.inside else ():
            reason = (
                (self._descent_off(face, shorter, may_shrink) if self._is_trap(face) else NO_REASON)
                or self._faces.barrier(face, self._potential.value, level)
                or self._descent_off(face, shorter, may_shrink)
                or self._faces.low_barrier(face, level)
            )
            if not reason:
                limit = self._short_path.descent()
                return self._segments.limited(limit.finding, step, limit.value, may_shrink) if limit else NO_REASON
            shorter = shorter if reason.step is None else reason.step
            reasons.append(reason)
        return replace(together(reasons), step=shorter)

    def _descent_off(self, face: Condition, step: Expr, may_shrink: bool) -> Staying:
        if self._faces.wild:
            return NO_REASON
        if self._has_side(face) and self._receding(face) and (trap := self._segments.trap(face, step, may_shrink)):
            return trap
        return self._segments.shortened(face, step, may_shrink, bool(self._directly(face)))

    def _caps_potential(self, face: Condition) -> bool:
        if not (isinstance(face, Comparison) and face.relation in ("<", "<=")):
            return False
        return face.left == self._potential.value and not self._model.moves(face.right)

    def one_step(self, step: Expr, effort: Effort) -> Finding:
        """A step that does not raise the potential ends in the domain."""
        level = self._start.level
        below_level = self._constants.level_set(level)[len(self._domain) :]
        label = "the level set lying in the domain"
        reasons = (
            self._decider.prove(below_level, face, label, Effort.QUICK)
            or self._segments.lands(face, step, effort, whole=False)
            for face in self._domain
            if not self._caps_potential(face)
        )
        return every([self._start.inside, *reasons]).only_sufficient()
