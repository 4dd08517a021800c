"""Predicts what the theorems would give for a completed spec, from measured constants instead of proved ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, at_most, below, equal
from lyapsym.calculus.scalars import power
from lyapsym.logic.regularity import closure
from lyapsym.tactics.one_step import after_step, degree, effort_for_step
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.progress import EXCESS_POWERS
from lyapsym.tactics.search.proposal import Proposal, short_above
from lyapsym.tactics.search.typical_params import Gauge, Typical

ACCURACY = 1e-6
"""Costs are those of cutting F by this factor."""
_NOISE = 1e-7
_FLOW_ONLY, _SLOW = 0.0, 0.5
_SGD_LEVELS = ((1000, 1.0), (16, 30.0))
"""Multiples of Phi0, each with the penalty if it is the highest at which SGD is covered."""
_NO_SGD = 1000.0
FEW_COORDINATES, _HARD_HESSIAN = 4, 20.0
"""With more coordinates a bound on a Hessian that varies is often out of the prover's reach, hence this penalty."""
_ONE_STEP_GAIN = 2.0
"""The factor by which the one-step form is expected to cut the steps, for a quadratic potential."""


@dataclass(frozen=True, order=True)
class Forecast:
    """The predicted quality of a proposal. A lesser forecast is a better one."""

    slowness: float
    """Minus the power of T at which the bound on F falls under GD."""
    cost: float
    excess: Expr = field(compare=False)
    """The least p such that a multiple of F^(1 + p) lies below D on the level set."""
    time: float = field(compare=False)
    """The time that the flow needs to reach the accuracy."""


class Forecaster:
    def __init__(self, tactics: Tactics, proposal: Proposal, typical: Typical, leeway: float) -> None:
        self._leeway = leeway
        self._tactics, self._proposal, self._setting = tactics, proposal, tactics.setting
        self._model, self._gauge = tactics.setting.model, Gauge(tactics.inference, typical)
        self._objective, self._potential = tactics.objective.value, tactics.potential.value
        self._descent = tactics.potential.descent

    def _at_start(self, expr: Expr) -> float:
        start = self._tactics.start
        if start.point and (value := start.at(expr)).is_number:
            return float(value) if value.is_real else math.inf
        return self._gauge((*self._setting.start, *self._setting.domain), expr) if start.is_given else 1.0

    @cached_property
    def level(self) -> float:
        """Phi0, or 1 where it stays a symbol."""
        return self._at_start(self._potential) or 1.0

    def _below(self, multiple: float) -> list[Condition]:
        if self._proposal.cuts and not (self._tactics.start.is_given and self._at_start(self._potential)):
            return []
        return [at_most(self._potential, short_above(multiple * self.level, 0.001, self._leeway))]

    def _unsolved(self, multiple: float = 1) -> tuple[Condition, ...]:
        return (*self._setting.domain, *self._below(multiple), below(0, self._objective))

    def slack(self, excess: Expr, multiple: float = 1) -> float:
        """The measured supremum of F^(1 + excess)/D on the level set of `multiple` times Phi0."""
        where = self._unsolved(multiple)
        return math.inf if self._rises(where) else self._gauge(where, power(self._objective, 1 + excess), self._descent)

    def _rises(self, where: Sequence[Condition]) -> bool:
        return self._potential != self._objective and self._gauge(where, -self._descent) > 0

    def _least_excess(self, height: Expr) -> tuple[Expr, float] | None:
        """The least p with height^(1 + p) <= slack * D, and that slack."""

        def slack(p: Expr) -> float:
            return self._gauge(self._unsolved(), power(height, 1 + p), self._descent)

        if slack(S.Zero) == math.inf and slack(EXCESS_POWERS[-1]) == math.inf:
            return None
        return next(((p, slack(p)) for p in EXCESS_POWERS if 0 < slack(p) < math.inf), None)

    @cached_property
    def forecast(self) -> Forecast | None:
        """The forecast for the proposal, or None if `admissible` seems to fail on the level set."""
        if self.level == math.inf or self._rises(self._unsolved()):
            return None
        if (admissible := self._least_excess(self._objective)) is None:
            return None
        excess, slack = admissible
        target = ACCURACY * (self._at_start(self._objective) or 1.0)
        exponent, time = self._last_point(target) or (
            1 / float(1 + excess),
            self.level * slack / target ** float(1 + excess),
        )
        most, stiffness = self._steps()
        cost = time * stiffness ** (2 / 3) * self._noise_penalty(excess)
        if len(self._model.slots) > FEW_COORDINATES and degree(self._potential, self._model) != 2:
            cost *= _HARD_HESSIAN
        return Forecast(-min(exponent, most), cost, excess, time)

    def _last_point(self, target: float) -> tuple[float, float] | None:
        """The power of t at which F falls along the flow, and the time that it takes to reach the target."""
        if (contraction := self._least_excess(self._potential)) is None:
            return None
        p, slack = contraction
        for k in dict.fromkeys([1 + p, S.One]):
            if 0 < (height := self._gauge(self._unsolved(), self._objective, power(self._potential, k))) < math.inf:
                end = min((target / height) ** (1 / float(k)), self.level / 2)
                if p == 0:
                    return math.inf, slack * math.log(self.level / end)
                return float(k / p), slack / float(p) / end ** float(p)
        return None

    def _bend(self, expr: Expr) -> float:
        return self._gauge(self._unsolved(), self._model.curvature(expr), self._model.direction.squared_norm)

    def _steps(self) -> tuple[float, float]:
        """The highest power of T that GD allows, and how many steps stand for a unit of the flow's time."""
        objective, where = self._tactics.objective, self._unsolved()
        bend = self._bend(self._potential)
        stiffness = bend * self._gauge(where, objective.steepness, self._descent)
        if self._proposal.route == "trap":
            stiffness = max(stiffness, self._bend(-self._faces[-1].gap) / 2)
        own = self._setting.own_step
        if own is not None and own.is_number and not own.is_positive:
            return _FLOW_ONLY, 1.0
        if own is not None and own.is_number and not float(own) * stiffness < 2:
            factor = self._gauge(where, after_step(self._tactics.context, own), self._potential)
            return (math.inf, 1 / float(own)) if factor <= 1 + _NOISE else (_FLOW_ONLY, 1.0)
        if own is not None and own.is_number:
            return math.inf, 1 / float(own)
        if "f" in self._setting.problem.functions:
            noisy = bend * self._gauge(where, objective.steepness + objective.variance, self._descent)
            stiffness = noisy if noisy < math.inf else stiffness
        if degree(self._potential, self._model) == 2 and effort_for_step(self._tactics):
            stiffness /= _ONE_STEP_GAIN
        if stiffness < math.inf:
            return math.inf, stiffness or 1.0
        return _SLOW if bend < math.inf else _FLOW_ONLY, 1.0

    def _noise_penalty(self, excess: Expr) -> float:
        """A factor on the cost, which is large if no level far above the start is a barrier, as SGD needs."""
        if not self._setting.has_noise:
            return 1.0
        for multiple, penalty in _SGD_LEVELS:
            edges = (self._edge(face, multiple) for face in self._faces)
            if self.slack(excess, multiple) < math.inf and not any(self._gauge(e, 1 + self._objective) for e in edges):
                return penalty
        return _NO_SGD

    @cached_property
    def _faces(self) -> list[Comparison]:
        comparisons = [face for face in self._setting.domain if isinstance(face, Comparison)]
        return [face for face in comparisons if face.relation in ("<", "<=") and self._model.moves(face.gap)]

    def _edge(self, face: Comparison, multiple: float = 1) -> Sequence[Condition]:
        others = closure([other for other in self._setting.domain if other != face])
        return (equal(face.gap, 0), *others, *self._below(multiple))

    @property
    def stays(self) -> bool:
        """Whether the flow seems never to cross the edge of the domain from the level set."""
        if self._proposal.route == "short path" or not self._tactics.start.is_given:
            return True
        approach = self._tactics.objective.descent
        return all(self._gauge(self._edge(face), approach(face.gap)) < _NOISE for face in self._faces)
