"""Choosing a step for SGD, and the rungs of a tube in which it reaches a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat
from sympy import Expr

from lyapsym.logic.balls import ball_of, precision
from lyapsym.logic.context import Context
from lyapsym.logic.theorem import Unproved
from lyapsym.logic.tubes import MOST_RUNGS, MOST_STEPS, Passage, Rung, Sampler, Section, Spread, first_spread, tube
from lyapsym.prove.floats import Array
from lyapsym.tactics.chains import tried
from lyapsym.tactics.results import FLOOR, Result
from lyapsym.tactics.runs.numbers import balls, coarse, exact, floats, matrix_of, short
from lyapsym.tactics.searched_evidence import SearchedEvidence

_LONGEST_FLOW, _MOST_TRIALS, _REFINEMENTS = 3000, 9, 2
_RISK_OF_A_RUNG = 0.3 / 60
"""As a share of delta, with light tails."""
_PROOF = (
    "The run is followed in a tube about the path of its mean, in {rungs} rungs, each with its own bounds on the "
    "Hessian and the noise from interval arithmetic.",
    "In each direction the distance from that path is a small bias plus a sum of martingale differences, {tails}.",
    "The chances of leaving the tube, and of ending outside a box on which `F` meets the bound, add up to at most "
    "`delta`.",
)


@dataclass(frozen=True)
class _Flow:
    """What a rough run of the flow shows."""

    time: float
    extent: float
    greatest_bend: float
    last_noise: float
    """The variance of the sample gradient where it ends."""


@dataclass(frozen=True)
class _Plan:
    step: Expr
    rungs: list[tuple[int, Array, Array, Array, Array]]
    limits: Array
    top: float

    @property
    def first(self) -> int:
        return sum(rung[0] for rung in self.rungs[:-1])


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
        return Result(theorem, "The tube", FLOOR, proof, floor=bound, first=plan.first)

    def _flow(self, target: float) -> _Flow | None:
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
                return _Flow(time, extent, greatest, float(floats(self.sampler.variances(parts, self._is_light)).sum()))
            pace = 0.4 / max(bend, 4 * gradient @ gradient / float(value))
            point, time = point - pace * gradient, time + pace
        return None

    def _attempt(self, flow: _Flow, step: Expr, target: float) -> _Plan | None:
        if self._evidence.remaining <= 0:
            return None
        return tried(_March(self.sampler, flow, step, target, float(self._chance), self._is_light).run)

    def _best_step(self, target: float, most_steps: float) -> _Plan | None:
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

    def _best_target(self, step: Expr, target: float) -> _Plan | None:
        first = float(self.sampler.jets.slopes(self.sampler.space.start)[0])
        while target < first / 2:
            if (flow := self._flow(target)) and flow.time and (plan := self._attempt(flow, step, target)):
                return plan
            target *= 3
        return None


class _March:
    """Lays the rungs for one step size. Raises `Unproved` where that fails."""

    def __init__(self, sampler: Sampler, flow: _Flow, step: Expr, target: float, chance: float, is_light: bool) -> None:
        self._sampler, self._flow, self._exact_step, self._step = sampler, flow, step, float(step)
        self._target, self._chance, self._is_light = target, chance, is_light
        self._spread: Spread = first_spread(sampler.space)
        self._size = len(sampler.space.axes)
        self._frame, self._risk = np.eye(self._size), 0.0
        self._rungs: list[tuple[int, Array, Array, Array, Array]] = []
        self._widths = np.full(self._size, 1e-9 * flow.extent)
        """The radii of the last rung with light tails, and otherwise its sizes."""
        self._radius, self._pace = flow.extent, flow.time / 50

    def run(self) -> _Plan:
        estimate = math.inf
        while len(self._rungs) < MOST_RUNGS // 2 and self._risk < self._chance:
            value = self._look()
            if value < self._target and self._rungs:
                estimate, before = self._estimate(value), estimate
                if estimate < self._target and (plan := self._arrive()):
                    return plan
                if value < self._target / 100 and estimate > 0.98 * before:
                    break
            self._advance()
        raise Unproved("The tube does not reach the target.")

    def _look(self) -> float:
        """Measures the loss at the centre, and turns the frame to its Hessian where that is worthwhile."""
        value, (slope, *_) = self._sampler.jets.slopes(self._spread.centre)
        hessian = np.nan_to_num(matrix_of(self._sampler.jets.hessians(self._spread.centre)[0]))
        bends = self._frame.T @ hessian @ self._frame
        if np.abs(bends - np.diag(np.diag(bends))).max() > 0.02 * max(
            np.abs(np.diag(bends)).min(), 1 / self._flow.time
        ):
            frame = coarse(np.linalg.eigh(hessian)[1])
            self._widths, self._frame = np.abs(frame.T @ self._frame) @ self._widths, frame
        self._bends, self._slope = np.diag(self._frame.T @ hessian @ self._frame), self._frame.T @ floats(slope)
        self._paces = np.maximum(np.abs(self._bends), 1 / self._flow.time)
        return float(value)

    def _section(self, count: int, share: float) -> tuple[Array, Section]:
        """About the point that is this share of the way along the rung."""
        time, bends = count * self._step, np.where(self._bends == 0, 1e-300, self._bends)
        point = floats(self._spread.centre) + share * self._frame @ (np.expm1(-bends * time) / bends * self._slope)
        if not np.isfinite(point).all():
            raise Unproved("The rung is too long.")
        frame = arb_mat(self._frame.tolist())
        return point, Section(self._sampler, ball_of(self._exact_step), self._spread, count, balls(point), frame)

    def _advance(self) -> None:
        """The longest rung on which the path is straight enough."""
        self._pace = min(1.5 * self._pace, 0.25 / self._paces.min(), self._flow.time / 8)
        while True:
            count = max(1, round(self._pace / self._step))
            try:
                point, section = self._section(count, 1 / 2)
                radii, sizes, passage = self._fit(section)
            except Unproved:
                if count == 1 or self._pace < self._flow.time / 500:
                    raise
            else:
                scales = floats(passage.scale)
                allowed = (1 if self._is_light else 0.3) * self._paces * np.maximum(scales, scales.max() / 10)
                if count == 1 or self._pace < self._flow.time / 300 or (floats(section.defect) <= allowed).all():
                    break
            self._pace *= 0.55
        self._rungs.append((count, point, self._frame, radii, sizes))
        self._spread, self._risk = passage.end, self._risk + float(passage.risk.upper())
        self._widths, self._radius = (radii, self._radius) if self._is_light else (sizes, radii[0])

    def _fit(self, section: Section) -> tuple[Array, Array, Passage]:
        if self._is_light:
            logs = np.log(2 * self._size * np.array([section.steps + 1, 1]) / (_RISK_OF_A_RUNG * self._chance))
            each, whole = np.sqrt(2 * logs)
            radii, passage = self._settle(
                lambda radii: section.passage(radii, None),
                lambda p: floats(p.bias) + np.minimum(each * floats(p.scale), whole * floats(p.wide)),
            )
            return radii, np.zeros(0), passage
        # The tube is as wide as the loss stays nearly quadratic, which makes leaving it unlikely.
        radii = np.full(self._size, min(1.3 * self._radius, 1e4 * self._flow.extent))
        for _ in range(25):
            radii = coarse(radii)
            trial = tried(section.passage, balls(radii), balls(self._widths))
            if trial and (matrix_of(trial.doubt).sum(axis=1) <= 0.6 * self._paces).all():
                break
            radii = radii * 0.8
        sizes, passage = self._settle(
            lambda sizes: section.passage(balls(radii), sizes), lambda p: floats(p.bias) + floats(p.scale)
        )
        return radii, sizes, passage

    def _settle(
        self, follow: Callable[[list[arb]], Passage], needed: Callable[[Passage], Array]
    ) -> tuple[Array, Passage]:
        """Widths that are a little more than the rung then needs."""
        widths = self._widths
        for attempt in range(10):
            passage = follow(balls(widths))
            least = needed(passage) * (1 + 1e-4) + 1e-12 * self._flow.extent
            if (least <= widths).all() and (attempt > 1 or (widths <= 1.25 * least).all()):
                return widths, passage
            widths = coarse(least * (1.04 + 0.02 * attempt))
        raise Unproved("The tube grows without bound.")

    def _limits(self, bias: Array, scale: Array, risk: float) -> Array:
        share = 0.999 * max(self._chance - risk, 1e-300) / self._size
        limits = (
            bias + math.sqrt(2 * math.log(2 / share)) * scale if self._is_light else (bias + scale) / math.sqrt(share)
        )
        return coarse(limits * (1 + 1e-5) + 1e-12 * self._flow.extent)

    def _estimate(self, value: float) -> float:
        limits = self._limits(floats(self._spread.bias), floats(self._spread.scale), self._risk)
        limits = np.abs(self._frame.T @ matrix_of(self._spread.frame)) @ limits
        return value + np.abs(self._slope) @ limits + np.abs(self._bends) @ limits**2 / 2

    def _arrive(self) -> _Plan | None:
        """The last rung is the range of T for which the bound holds, so a long one comes first."""
        done = sum(rung[0] for rung in self._rungs)
        plans = (tried(self._last_rung, count) for count in (9 * done, done, done // 7 + 1))
        return next(filter(None, plans), None)

    def _last_rung(self, count: int) -> _Plan | None:
        point, section = self._section(count, 1)
        radii, sizes, passage = self._fit(section)
        risk = self._risk + float(passage.risk.upper())
        limits = self._limits(floats(passage.bias), floats(passage.scale), risk)
        top, miss = (float(x.upper()) for x in section.arrival(passage, balls(limits), self._is_light))
        if not (0 < top < self._target and short(top, 3, up=True) <= self._target and risk + miss < self._chance):
            return None
        return _Plan(self._exact_step, [*self._rungs, (count, point, self._frame, radii, sizes)], limits, top)
