"""Finds, for each face of the domain, a reason why a path never crosses it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, S, symbols

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import Comparison, Condition, Definite, at_most, below, equal, mapped
from lyapsym.calculus.simplify import expand, tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.boundary import depth, is_polynomial
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.faces import APART, barrier, gronwall, inwards, margin, receding, segments, share_of_step, trap
from lyapsym.logic.facts import from_goals
from lyapsym.logic.method import GD
from lyapsym.logic.setting import PHI0
from lyapsym.logic.staying import Keeps, Levels, Stays, flow_stays
from lyapsym.logic.theorem import Theorem
from lyapsym.tactics.chains import applied, lemma, tried
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.first_level import FirstLevel
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.short_path import ShortPath

_HALVINGS = 3
_FALL, _KAPPA, _SIZE, _STEEPNESS = symbols("$fall $kappa $size $steepness")

Reason = Theorem[Keeps]


@dataclass(frozen=True)
class Staying:
    reasons: tuple[Reason, ...]
    step: Expr


class Region:
    def __init__(self, context: Context, inference: Inference, constants: Constants, first: FirstLevel) -> None:
        self._context, self._inference, self._constants, self._first = context, inference, constants, first
        self._objective, self._potential, self._setting = context.objective, context.potential, context.setting
        self._model, self._decider, self._boundary = context.model, context.decider, context.boundary
        self._short_path = ShortPath(context, inference, constants, first)

    def barriers(self, level: Expr) -> tuple[Reason, ...] | None:
        """For each face, a reason why a path with its potential at or below `level` stays off it. None if one lacks
        it."""
        faces = self._boundary.faces
        found = [self.barrier(face, self._potential.value, level) or self._low_barrier(face, level) for face in faces]
        return tuple(filter(None, found)) if all(found) else None

    def barrier(self, face: Condition, potential: Expr, level: Expr) -> Reason | None:
        cleared, is_wild = self._boundary.cleared(potential), face in self._boundary.wild
        is_plain = cleared and not is_wild and isinstance(face, Comparison | Definite)
        if is_plain and (found := tried(barrier, self._context, face, potential, level, ())):
            return found
        is_steep = potential == self._potential.value and (is_wild or not cleared or cleared[1] != 1)
        return tried(self._margin, face, level) if is_steep else None

    def _margin(self, face: Condition, level: Expr) -> Reason | None:
        if (quotient := depth(face)) is None or not self._potential.regular:
            return None
        wanted = Wanted("the margin to the edge of the domain", (), (quotient[1],), quotient[0])
        bound = self._constants.on_level(wanted, level)
        return margin(self._context, face, level, bound.value, (bound.fact,)) if bound else None

    def _low_barrier(self, face: Condition, level: Expr) -> Reason | None:
        """A barrier on the condition that the level, a formula in Phi0 or delta, is low enough, if a start can meet
        it."""
        potential, cleared = self._potential.value, self._boundary.cleared(self._potential.value)
        if not (cleared and isinstance(face, Comparison | Definite) and level.has(PHI0, self._setting.delta)):
            return None
        gap = face.gap if isinstance(face, Comparison) else Array.single(face.block).extreme_eigenvalue(-1)
        edge = (*self._boundary.closed, equal(gap, 0))
        bound = self._inference.bound(Wanted(APART, edge, (cleared[1],), cleared[0]))
        if bound is None or bound.value == 0 or face in self._boundary.wild:
            return None
        low, first = below(level, tidy(1 / bound.value)), at_most(potential, self._first.value)
        if not self._decider.is_satisfiable([*self._setting.domain, *self._setting.result_ranges(level), first, low]):
            return None
        return tried(barrier, self._context, face, potential, level, (low,))

    @cached_property
    def _flow_levels(self) -> Levels:
        """Functions that the flow never increases, each with a bound at the start."""
        start, value = self._context.start, self._objective.value
        levels = (
            [(self._potential.value, self._first.value)]
            if self._context.check("admissible") and self._potential.usable
            else []
        )
        if start.point and not any(potential == value for potential, _ in levels):
            levels.append((value, start.at(value)))
        return tuple(levels)

    @property
    def _known_levels(self) -> Levels:
        return tuple((potential, level) for potential, level in self._flow_levels if not level.has(PHI0))

    def _direct_reasons(self, face: Comparison) -> Iterator[Reason | None]:
        context, objective = self._context, self._objective
        if is_polynomial(objective.value) and is_polynomial(face.gap):
            factor = expand(objective.descent(face.gap) / face.gap)
            yield tried(gronwall, context, face, factor) if is_polynomial(factor) else None
        yield self._receding(face)
        yield tried(inwards, context, face, self._known_levels)
        yield tried(gronwall, context, face, S.Zero)

    def _receding(self, face: Comparison) -> Reason | None:
        may_be_off = face.relation == "<" or self._context.start.is_given
        return tried(receding, self._context, face, self._known_levels) if may_be_off else None

    def _directly(self, face: Condition) -> Reason | None:
        has_side = isinstance(face, Comparison) and self._boundary.has_side(face)
        return next(filter(None, self._direct_reasons(face)), None) if has_side else None  # type: ignore[arg-type]

    def _is_trap(self, face: Condition) -> bool:
        """Whether the face caps F plus a conserved quantity. A level set of F is unlikely to keep off such a face."""
        if not (isinstance(face, Comparison) and self._boundary.has_side(face)):
            return False
        is_capped = self._model.moves(face.gap + self._objective.value)
        return is_capped and expand(self._objective.descent(face.gap) + self._objective.steepness) == 0

    def _flow_off(self, face: Condition) -> Reason | None:
        if self._is_trap(face) and (direct := self._directly(face)):
            return direct
        barriers = (self.barrier(face, potential, level) for potential, level in self._flow_levels)
        reason = next(filter(None, barriers), None) or self._directly(face)
        if not reason and self._potential.usable and not self._context.start.is_given:
            return self._low_barrier(face, self._first.value)
        return reason

    @cached_property
    def flow(self) -> Theorem[Stays] | None:
        context, reasons = self._context, []
        if not context.start.inside or (self._setting.domain and not self._objective.smooth):
            return None
        for face in self._boundary.faces:
            if not (reason := self._flow_off(face)):
                short = tried(self._short_path.flow)
                return flow_stays(context, (), (short,), ()) if short else None
            reasons.append(reason)
        levels = tuple(dict.fromkeys(level for reason in reasons for level in reason.statement.levels))
        supports = self._first.supports if levels and self._potential.usable else ()
        return flow_stays(context, levels, tuple(reasons), supports)

    def descent(self, step: Expr, may_shrink: bool) -> Staying | None:
        """The reasons why GD stays in the domain, with the step that they allow, given that each step lowers Phi."""
        level, reasons, shorter = self._first.value, [], step
        for face in self._boundary.faces:
            reason = (
                (self._descent_off(face, shorter, may_shrink) if self._is_trap(face) else None)
                or self.barrier(face, self._potential.value, level)
                or self._descent_off(face, shorter, may_shrink)
                or self._low_barrier(face, level)
            )
            if not reason:
                short = tried(self._short_path.descent)
                allowed = short and self._limited(step, tidy(short.statement.step), may_shrink)
                return Staying((short,), allowed) if short and allowed is not None else None
            shorter = shorter if reason.statement.step is None else reason.statement.step
            reasons.append(reason)
        return Staying(tuple(reasons), shorter)

    def _limited(self, step: Expr, limit: Expr, may_shrink: bool) -> Expr | None:
        ranges = self._setting.result_ranges(step, limit)
        if self._decider.quickly(ranges, at_most(step, limit)):
            return step
        return limit if may_shrink and self._decider.quickly(ranges, at_most(limit, step)) else None

    def _descent_off(self, face: Condition, step: Expr, may_shrink: bool) -> Reason | None:
        if self._boundary.wild:
            return None
        has_side = isinstance(face, Comparison) and self._boundary.has_side(face)
        if has_side and self._receding(face) and (held := tried(self._trap, face, step, may_shrink)):  # type: ignore[arg-type]
            return held
        # Where the flow keeps to the face, a short enough step is likely to, and is worth more effort.
        flow_stays = bool(self._directly(face))
        effort = Effort.NORMAL if flow_stays and step.is_number else Effort.QUICK
        for halvings in range(_HALVINGS if may_shrink and flow_stays else 1):
            share, ranges = share_of_step(self._model.curvature, face)
            if lands := self.lands(face, share * step / 2**halvings, effort, ranges):
                return segments(self._context, face, self._first.value, step / 2**halvings, (lands,))
        return None

    def lands(self, face: Condition, step: Expr, effort: Effort, ranges: list[Condition]) -> Fact | None:
        """The fact that a step from the level set ends inside this face, or None."""
        where = (*self._constants.level_set(self._first.value), *self._setting.result_ranges(step), *ranges)
        claim, label = mapped(face, self._context.after_step(GD, step)), "each step staying in the domain"
        return tried(from_goals, self._context, where, claim, label=label, effort=effort)

    def _trap(self, face: Comparison, step: Expr, may_shrink: bool) -> Reason | None:
        """Proves that no step of GD nears the face, by Taylor's theorem with minus its gap as a second potential."""
        context, constants, level = self._context, self._constants, self._first.value
        where, label = constants.level_set(level), "each step moving away from the edge"
        form, _ = self._setting.regularity.curvature(-face.gap, where, "domain")
        size, fall, steepness = (
            self._model.direction.squared_norm,
            self._objective.descent(-face.gap),
            self._objective.steepness,
        )
        bend = constants.on_level(Wanted(label, (), (form,), size), level)
        kappa = constants.on_level(Wanted(label, (), (steepness,), fall), level)
        if not (bend and kappa):
            return None
        away, product = from_goals(context, where, at_most(0, fall), label=label), bend.value * kappa.value
        if (allowed := step if product == 0 else self._limited(step, tidy(2 / product), may_shrink)) is None:
            return None
        if bend.value == 0:
            bend = constants.at_least(bend, form, size, tidy(2 / (step * (kappa.value or 1))))
        given = [at_most(_STEEPNESS, _KAPPA * _FALL), at_most(0, _FALL), at_most(0, _SIZE), at_most(_SIZE * _KAPPA, 2)]
        values = {_STEEPNESS: steepness, _KAPPA: kappa.value, _FALL: fall, _SIZE: allowed * bend.value}
        short = applied(
            context, lemma(context, given, at_most(_SIZE * _STEEPNESS, 2 * _FALL)), values, [kappa.fact, away]
        )
        return trap(context, face, level, allowed, bend.value, (bend.fact, short))
