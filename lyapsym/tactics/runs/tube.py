"""Choosing the step at which a tube brings SGD to a target soonest."""

import math

import numpy as np
from sympy import Expr

from lyapsym.logic.balls import precision
from lyapsym.logic.context import Context
from lyapsym.logic.tubes import MOST_STEPS, Rung, Sampler, tube
from lyapsym.tactics.chains import tried
from lyapsym.tactics.results import FLOOR, Result
from lyapsym.tactics.runs.numbers import balls, exact, floats, matrix_of, short
from lyapsym.tactics.runs.rungs import Flow, March, Plan
from lyapsym.tactics.searched_evidence import SearchedEvidence

_LONGEST_FLOW, _MOST_TRIALS, _REFINEMENTS = 3000, 12, 2
_LAXITIES = (2, 10)
"""With heavy tails, how many times over the whole run the tube's width may let errors grow by a fixed factor."""
_PROOF = (
    "The run is followed in a tube about the path of its mean, in {rungs} rungs, each with its own bounds on the "
    "Hessian and the noise from interval arithmetic.",
    "In each direction the distance from that path is a small bias plus a sum of martingale differences, {tails}.",
    "The chances of leaving the tube, and of ending outside a box on which `F` meets the bound, add up to at most "
    "`delta`.",
)


class Tube:
    def __init__(self, context: Context, evidence: SearchedEvidence, chance: Expr) -> None:
        self._context, self._evidence, self._chance = context, evidence, chance
        with precision():
            self.sampler = Sampler(context)
        self._is_light = self.sampler.parts.tails != "heavy"

    def find(self, target: float, most_steps: float) -> Result | None:
        """One that reaches the target within so many steps. At the spec's own step, it may have to settle for more."""
        with precision(), np.errstate(all="ignore"):
            own = self._context.setting.own_step
            plan = self._best_step(target, most_steps) if own is None else self._best_target(own, target)
        if plan is None:
            return None
        rungs = tuple(Rung(count, *map(exact, numbers)) for count, *numbers in plan.rungs)
        bound = short(plan.top, 3, up=True)
        theorem = tube(self._context, plan.step, rungs, exact(plan.limits), bound, self._chance)
        tails = "which is sub-Gaussian" if self._is_light else "both bounded in the root mean square"
        proof = tuple(sentence.format(rungs=len(rungs), tails=tails) for sentence in _PROOF)
        return Result(theorem, "Theorem 6 (tube)", FLOOR, proof, floor=bound, first=plan.first)

    def _flow(self, target: float) -> Flow | None:
        jets, start = self.sampler.jets, floats(self.sampler.space.start)
        point, time, greatest, extent = start, 0.0, 0.0, 0.0
        for _ in range(_LONGEST_FLOW):
            value, (slope, *parts) = jets.slopes(balls(point))
            gradient, hessian = floats(slope), matrix_of(jets.hessians(balls(point))[0])
            if not (np.isfinite(hessian).all() and gradient @ gradient > 0):
                return None
            bend = np.linalg.norm(hessian, 2)
            greatest, extent = max(greatest, bend), max(extent, float(np.linalg.norm(point - start)))
            if value < target / 4:
                return Flow(time, extent, greatest, float(floats(self.sampler.variances(parts, self._is_light)).sum()))
            pace = 0.4 / max(bend, 4 * gradient @ gradient / float(value))
            point, time = point - pace * gradient, time + pace
        return None

    def _attempt(self, flow: Flow, step: Expr, target: float) -> Plan | None:
        plans = (
            tried(March(self.sampler, flow, step, target, float(self._chance), laxity).run)
            for laxity in ((None,) if self._is_light else _LAXITIES)
            if self._evidence.remaining > 0
        )
        return min(filter(None, plans), key=lambda plan: plan.first, default=None)

    def _best_step(self, target: float, most_steps: float) -> Plan | None:
        if not ((flow := self._flow(target)) and flow.time and flow.greatest_bend):
            return None
        # Near a minimum the mean of F levels off at a quarter of the step times the variance.
        margin = 2 * math.log(2 / float(self._chance)) if self._is_light else 1 / float(self._chance)
        step = min(0.7 / flow.greatest_bend, 4 * target / (margin * flow.last_noise + 1e-300))
        best, too_long = None, 2 * step
        for _ in range(_MOST_TRIALS):
            if flow.time / step > min(most_steps, MOST_STEPS / 100) or (
                best := self._attempt(flow, short(step), target)
            ):
                break
            step, too_long = step / 3, step
        for _ in range(_REFINEMENTS):
            if best is None:
                break
            middle = math.sqrt(step * too_long)
            plan = self._attempt(flow, short(middle), target)
            step, too_long = (middle, too_long) if plan else (step, middle)
            best = plan if plan and plan.first < best.first else best
        return best if best and best.first <= most_steps else None

    def _best_target(self, step: Expr, target: float) -> Plan | None:
        first = float(self.sampler.jets.slopes(self.sampler.space.start)[0])
        while target < first / 2:
            if (flow := self._flow(target)) and flow.time and (plan := self._attempt(flow, step, target)):
                return plan
            target *= 3
        return None
