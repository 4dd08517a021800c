"""Chooses the step at which a tube brings SGD to a target soonest."""

import math
from functools import cache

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

_LONGEST_FLOW, _MOST_TRIALS, _CLOSE = 3000, 12, 1.2
_LAXITIES = (0.5, 3)
"""For tubes in mean square: their width may let the spread grow by the exponential of this over the whole run."""
_PROOF = (
    "The run is followed in a tube about the path of its mean, in {rungs} rungs, each with its own bounds on the "
    "Hessian and the noise from interval arithmetic.",
    "In each direction the distance from that path is {tails}, with a size that is bounded rung by rung.",
    "The chances of leaving the tube, and of ending outside a set on which `F` meets the bound, add up to at most "
    "`delta`.",
)


class Tube:
    def __init__(self, context: Context, evidence: SearchedEvidence, chance: Expr) -> None:
        self._context, self._evidence, self._chance = context, evidence, chance
        with precision():
            self.sampler = Sampler(context)
        self._is_light = self.sampler.parts.tails != "heavy"

    def find(self, target: float, most_steps: float) -> Result | None:
        """A result that reaches the target within `most_steps`, or has the least bound at the spec's own step or T."""
        setting = self._context.setting
        own, count = setting.own_step, setting.chosen.get(setting.steps)
        with precision(), np.errstate(all="ignore"):
            if count is not None:
                plan = self._best_bound(int(count), own, target) if count.is_Integer and count < MOST_STEPS else None
            else:
                plan = self._best_step(target, most_steps) if own is None else self._best_target(own, target)
        if plan is None:
            return None
        rungs = tuple(Rung(count, *map(exact, numbers)) for count, *numbers in plan.rungs)
        bound = short(plan.top, 3, up=True)
        theorem = tube(self._context, plan.step, rungs, exact(plan.limits), bound, self._chance, plan.is_light)
        tails = "sub-Gaussian" if plan.is_light else "bounded in the root mean square"
        proof = tuple(sentence.format(rungs=len(rungs), tails=tails) for sentence in _PROOF)
        return Result(theorem, "SGD tube", FLOOR, proof, floor=bound, first=plan.first)

    def _flow(self, target: float) -> Flow | None:
        jets, start = self.sampler.jets, floats(self.sampler.space.start)
        point, time, greatest, extent, loudest = start, 0.0, 0.0, 0.0, 0.0
        for _ in range(_LONGEST_FLOW):
            value, (slope, *parts) = jets.slopes(balls(point))
            gradient, hessian = floats(slope), matrix_of(jets.hessians(balls(point))[0])
            if not (np.isfinite(hessian).all() and gradient @ gradient > 0 and value > 0):
                return None
            bend = np.linalg.norm(hessian, 2)
            greatest, extent = max(greatest, bend), max(extent, float(np.linalg.norm(point - start)))
            noise = float(floats(self.sampler.variances(parts, self._is_light)).sum())
            loudest = max(loudest, noise)
            if value < target / 4:
                return Flow(time, extent, greatest, (loudest, noise)) if time and greatest else None
            # The linear model is solved exactly, so a stiff direction that has settled does not set the pace.
            bends, frame = np.linalg.eigh(hessian)
            bends, slopes = np.where(bends == 0, 1e-300, bends), frame.T @ gradient
            pace = 0.1 / max(gradient @ gradient / float(value), -bends[0])
            while True:
                move = frame @ (np.expm1(-bends * pace) / bends * slopes)
                surprise = floats(jets.slopes(balls(point + move))[1][0]) - gradient - hessian @ move
                error = frame.T @ surprise * np.minimum(pace, 1 / np.abs(bends))
                if np.linalg.norm(error) <= 0.05 * np.linalg.norm(move) or pace * bend < 0.1:
                    break
                pace /= 2
            point, time = point + move, time + pace
        return None

    def _laxities(self, flow: Flow) -> tuple[float | None, ...]:
        """The laxities to try. None stands for light tails; mean squares are also tried where the noise dies out."""
        loudest, last = flow.noises
        return (None, *_LAXITIES * (last < loudest / 10)) if self._is_light else _LAXITIES

    def _attempt(self, flow: Flow, step: Expr, laxity: float | None, target: float, count: int | None) -> Plan | None:
        if self._evidence.remaining <= 0:
            return None
        march = March(self.sampler, flow, step, float(self._chance), laxity)
        return tried(march.to_target, target) if count is None else tried(march.to_count, count)

    def _best_step(self, target: float, most_steps: float) -> Plan | None:
        if not (flow := self._flow(target)):
            return None
        # Near a minimum the mean of F levels off at a quarter of the step times the variance.
        margin = 2 * math.log(2 / float(self._chance)) if self._is_light else 1 / float(self._chance)
        first = min(0.7 / flow.greatest_bend, 4 * target / (margin * flow.noises[1] + 1e-300))
        least = flow.time / min(most_steps, MOST_STEPS / 100)
        plans: list[Plan] = []
        for laxity in self._laxities(flow):
            # A later kind of tube has to beat the best step so far.
            step = _CLOSE * max(float(plan.step) for plan in plans) if plans else first
            good, bad, is_later = 0.0, 2.2 * first, bool(plans)
            for _ in range(_MOST_TRIALS):
                if step < least or bad < _CLOSE * max(good, least):
                    break
                if plan := self._attempt(flow, short(step), laxity, target, None):
                    plans.append(plan)
                elif is_later and not good:
                    break
                good, bad = (step, bad) if plan else (good, step)
                step = min(math.sqrt(good * bad), 3 * good) if good else max(step / 4, least)
        return min((plan for plan in plans if plan.first <= most_steps), key=lambda plan: plan.first, default=None)

    def _best_target(self, step: Expr, target: float) -> Plan | None:
        first = float(self.sampler.jets.slopes(self.sampler.space.start)[0])
        while target < first / 2:
            flow = self._flow(target)
            plans = (self._attempt(flow, step, x, target, None) for x in self._laxities(flow)) if flow else ()
            if plan := min(filter(None, plans), key=lambda plan: plan.first, default=None):
                return plan
            target *= 3
        return None

    def _best_bound(self, count: int, own: Expr | None, target: float) -> Plan | None:
        """The plan with the least bound after `count` steps. It halves the step until a tube holds, and then tunes
        it."""
        if not (flow := self._flow(target)):
            return None
        plans: list[Plan] = []

        @cache
        def bound(step: Expr) -> float:
            found = [*filter(None, (self._attempt(flow, step, x, target, count) for x in self._laxities(flow)))]
            plans.extend(found)
            return min((plan.top for plan in found), default=math.inf)

        step = own or short(min(0.7 / flow.greatest_bend, flow.time / count))
        for _ in range(_MOST_TRIALS):
            if bound(step) < math.inf or own:
                break
            step = short(float(step) / 2)
        for factor in (1.6, 1 / 1.6, _CLOSE, 1 / _CLOSE) if plans and not own else ():
            while len(plans) < 3 * _MOST_TRIALS and bound(other := short(float(step) * factor)) < 0.98 * bound(step):
                step = other
        first = float(self.sampler.jets.slopes(self.sampler.space.start)[0])
        return min((plan for plan in plans if plan.top < first), key=lambda plan: plan.top, default=None)
