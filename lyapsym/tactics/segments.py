"""That each step of GD, with its whole segment, stays in the domain."""

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    at_most,
    mapped,
)
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.boundary import NO_REASON, Boundary, Staying, is_polynomial
from lyapsym.logic.findings import Finding, every
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.inference import Wanted

_SHARE = sympy.Symbol("#share")
_HALVINGS = 3


class Segments:
    def __init__(self, constants: Constants, faces: Boundary) -> None:
        self._constants, self._start, self._potential = constants, constants.start, constants.potential
        self._objective, self._setting = self._potential.objective, self._potential.setting
        self._model, self._decider = self._setting.model, self._setting.decider
        self._regularity, self._faces = self._setting.regularity, faces

    def limited(self, proof: Finding, step: Expr, limit: Expr, may_shrink: bool) -> Staying:
        ranges = self._setting.result_ranges(step, limit)
        if self._decider.holds(ranges, at_most(step, limit)):
            return Staying(proof, step=step)
        return (
            Staying(proof, step=limit)
            if may_shrink and self._decider.holds(ranges, at_most(limit, step))
            else NO_REASON
        )

    def lands(self, face: Condition, step: Expr, effort: Effort = Effort.NORMAL, whole: bool = True) -> Finding:
        """Every step from the level set, with its `whole` segment or only its end, keeps to this face."""
        level = self._start.level
        is_flat = isinstance(face, Comparison) and is_polynomial(face.gap) and self._model.curvature(face.gap) == 0
        share, ranges = (S.One, []) if is_flat or not whole else (_SHARE, [at_most(0, _SHARE), at_most(_SHARE, 1)])
        moved = self._model.formulas.moving_to(self._model.here - self._objective.gradient.scaled(share * step))
        where = [*self._constants.level_set(level), *self._setting.result_ranges(step), *ranges]
        return self._decider.prove(where, mapped(face, moved), "each step staying in the domain", effort)

    def shortened(self, face: Condition, step: Expr, may_shrink: bool, flow_stays: bool) -> Staying:
        """Where the flow keeps to the face, a short enough step is likely to, and is worth more effort."""
        effort = Effort.NORMAL if flow_stays and step.is_number else Effort.QUICK
        for halvings in range(_HALVINGS if may_shrink and flow_stays else 1):
            if lands := self.lands(face, step / 2**halvings, effort):
                return Staying(lands, step=step / 2**halvings)
        return NO_REASON

    def trap(self, face: Comparison, step: Expr, may_shrink: bool) -> Staying:
        """Theorem 4's step inequality, for minus the face as a second potential."""
        level = self._start.level
        where = list(self._constants.level_set(level))
        form, smooth = self._regularity.curvature(-face.gap, where, "domain")
        size, label = self._model.direction.squared_norm, "each step moving away from the edge"
        bend = self._constants.on_level(Wanted(label, (), (form,), size), level)
        fall = self._objective.descent(-face.gap)
        kappa = self._constants.on_level(Wanted(label, (), (self._objective.steepness,), fall), level)
        away = self._decider.prove(where, at_most(0, fall), label)
        if not (bend and kappa):
            return NO_REASON
        proof = every([smooth, away, bend.finding, kappa.finding, self._faces.start_is_off(face, where)])
        product = bend.value * kappa.value
        return self.limited(proof, step, step if product == 0 else tidy(2 / product), may_shrink)
