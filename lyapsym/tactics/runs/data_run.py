"""Chooses the step at which SGD on a data set reaches a target soonest, and the legs that prove it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sympy import Expr

from lyapsym.logic.balls import confirm, precision
from lyapsym.logic.data_runs import (
    MOST_LEGS,
    MOST_STEPS,
    Arrival,
    Passed,
    Stage,
    data_run,
    first_spread,
    leaving,
    leg_about,
    path_from,
)
from lyapsym.logic.intervals import Array
from lyapsym.logic.legs import Leg, Limits, Path, Spread
from lyapsym.logic.row_noise import RowNoise
from lyapsym.tactics.chains import tried, until_failure
from lyapsym.tactics.results import FLOOR, Result
from lyapsym.tactics.runs.bottom import Bottom
from lyapsym.tactics.runs.numbers import short
from lyapsym.tactics.searched_evidence import SearchedEvidence

_MOST_TRIALS, _CELLS = 10, 4e5
"""The most step sizes to try, and the rows times coordinates that may be spent on others once one works."""
_STRAYING, _USUAL_COUNT = 0.4, 6
"""The share of delta for leaving the legs, and a guess at the factor in Ville's inequality."""
_PATIENCE = 25
"""Seconds for the search, unless a quarter of the time left is more."""
_MARGIN = 0.985
"""The share of the target that a plan must reach, which leaves room to round its bound up."""
_DRIFT, _CHANGE, _LONGEST = 0.02, 0.4, 0.12
"""Limits for one leg: its defect over its radius, its change of Hessian, and its share of the steps so far."""
_PROOF = (
    "The run is followed in {legs} legs along the path of its mean. On each, interval arithmetic over all rows bounds "
    "the Hessian and the noise within a radius of that path.",
    "By Bernstein's inequality, an exponential of the squared distance from the path is nearly a supermartingale, so "
    "by Ville's inequality the run is likely to keep within those radii.",
    "An exponential that weighs each direction by its curvature then bounds the last point, and the two chances of "
    "failure add up to at most `delta`.",
)


class Figures(NamedTuple):
    """For the derivation: the greatest limits of any leg, what Ville's inequality takes, and the last moment."""

    limits: Limits
    first: float
    room: float
    offset: float
    weight: float
    mean: float


class Plan(NamedTuple):
    step: Expr
    stages: tuple[Stage, ...]
    arrival: tuple[int, Expr, Expr]
    top: float
    bias: float
    """The excess of the mean path itself. `top` is the bound on the excess of the run."""
    figures: Figures

    def gain(self, target: float) -> float:
        """Estimates the factor by which the step could be multiplied, for the bound just to meet the target."""
        return max((_MARGIN * target - self.bias) / (self.top - self.bias), 1e-9)

    @property
    def first(self) -> int:
        return sum(stage.steps for stage in self.stages[:-1])


class DataRun:
    def __init__(self, bottom: Bottom, evidence: SearchedEvidence, chance: Expr) -> None:
        self._bottom, self._loss, self._evidence, self._chance = bottom, bottom.loss, evidence, chance
        self._context, self._batch = bottom.context, int(bottom.context.setting.batch)
        self._least = bottom.least if self._context.is_shifted else None
        self._level = float(self._least.statement.low) if self._least else 0.0
        self._is_convex = bottom.is_convex and bool(self._loss.terms.each_convex)
        self._count, self._room, self._slight, self._target = float(_USUAL_COUNT), 0.0, 0.0, 0.0

    def find(self, target: float, most_steps: float) -> Result | None:
        """A result that reaches the target within `most_steps`, or None. At the spec's own step, its bound may be
        higher."""
        own, setting = self._context.setting.own_step, self._context.setting
        if self._bottom.end.value - self._level > target / 4 or not self._bottom.local:
            return None
        self._target = target
        self._slight = 0.2 * math.sqrt(
            target / (np.linalg.norm(self._bottom.hessian(self._bottom.end.point), 2) + 1e-300)
        )
        share = min(1, max(_PATIENCE / max(self._evidence.remaining, 1), 1 / 4))
        with precision(), np.errstate(all="ignore"), self._evidence.within(share):
            if setting.steps in setting.chosen:
                plan = self.best_in(int(setting.chosen[setting.steps]), own)
            else:
                plan = self._best_step(target) if own is None else self._best_target(own, target)
        if plan is None or plan.first > most_steps or not plan.top < (self._bottom.first - self._level):
            return None
        bound = short(plan.top * 1.0001, 3, up=True)
        theorem = data_run(
            self._context, plan.step, plan.stages, plan.arrival, self._is_convex, bound, self._chance, self._least
        )
        proof = tuple(sentence.format(legs=len(plan.stages)) for sentence in _PROOF)
        return Result(theorem, "SGD legs", FLOOR, proof, floor=bound, first=plan.first, figures=plan.figures)

    def _noise(self) -> tuple[float, float]:
        """Estimates the excess that noise leaves at the minimum for each unit of step size, and the longest safe
        step."""
        bottom, loss = self._bottom, self._loss
        ranges = loss.ranges(bottom.end.point[None], np.zeros(1))
        covariance = RowNoise(loss, bottom.end.point).scatter(ranges, loss.weights(ranges, 1)).covariance
        covariance = np.nan_to_num(covariance, posinf=0, neginf=0)
        bend = max(np.linalg.norm(bottom.hessian(point), 2) for point in (bottom.start, bottom.end.point))
        tail = math.log(1 / float(self._chance)) * np.linalg.norm(covariance, 2)
        return (covariance.trace() + 2 * tail) / self._batch + 1e-300, 0.4 / (bend + 1e-300)

    def _best_step(self, target: float) -> Plan | None:
        """Shortens the step until a plan reaches the target, then tries a few nearby steps for a faster plan."""
        noise, longest = self._noise()
        step, best, failed = min(0.2 * target / noise, longest), None, math.inf
        for _ in range(_MOST_TRIALS):
            plans = self._plans(short(step), target)
            if best := next((plan for plan in plans if plan.top <= _MARGIN * target), None):
                break
            failed, step = step, step * np.clip(max((plan.gain(target) for plan in plans), default=0) ** 0.5, 0.25, 0.6)
        factor = 0.0 if best is None else min(1.8, (failed / step) ** 0.5) if best.bias > target / 8 else 0.7
        for _ in range(int(np.clip(_CELLS / (self._loss.count * len(self._loss.axes)), 1, 3)) if best else 0):
            assert best
            other = short(min(float(best.step) * factor, longest))
            plans = self._plans(other, target, best.first) if other != best.step else []
            if plans and plans[-1].top <= _MARGIN * target:
                best, factor = plans[-1], factor if plans[-1].bias > target / 3 else factor**0.6
            else:
                factor = factor**0.5 if factor > 1.4 else 1 / factor
        return best

    def _plans(self, step: Expr, target: float, most_steps: float = math.inf) -> list[Plan]:
        """The plans that stop after each leg in turn, until one reaches the target or the bound stops improving."""
        plans: list[Plan] = []
        for stages, passed in until_failure(self.march(step)):
            if sum(stage.steps for stage in stages[:-1]) >= most_steps:
                break
            if len(stages) > 1 and passed[-1].leg.path.value - self._level < _MARGIN * target:
                if (plan := tried(self._arrive, step, stages, passed)) and plan.top < math.inf:
                    plans.append(plan)
                if passed[-1].leg.path.value - self._level < target / 1000:
                    break
            is_stalled = len(plans) > 2 and plans[-1].gain(target) < 1.15 * plans[-3].gain(target)
            if is_stalled or (plans and plans[-1].top <= _MARGIN * target):
                break
        return plans

    def _best_target(self, step: Expr, target: float) -> Plan | None:
        first = self._bottom.first - self._level
        plans = self._plans(step, target) or self._plans(step, first / 3)
        return min(plans, key=lambda plan: plan.top, default=None)

    def best_in(self, steps: int, own: Expr | None) -> Plan | None:
        """The plan with the lowest bound after this many steps, at the step `own` if that is given."""
        best, step = None, self._noise()[1]
        for _ in range(_MOST_TRIALS if own is None else 1):
            size = own or short(step)
            ends = [end for end in until_failure(self.march(size, steps)) if sum(x.steps for x in end[0]) > steps]
            plan = tried(self._arrive, size, *ends[0]) if ends else None
            if best and not (plan and plan.top < best.top):
                break
            best, step = plan, step / (2 if plan else 4)
        return best

    def march(self, step: Expr, total: int | None = None) -> Iterator[tuple[tuple[Stage, ...], list[Passed]]]:
        """Yields the legs so far each time that it adds one. With a `total`, the last leg starts after that many
        steps."""
        loss, size, point = self._loss, float(step), self._bottom.start
        self._evidence.report_activity(f"following the run of SGD at step {size:.2g}")
        self._room = math.log(np.clip(1.3 * self._count, 3, 100) / (_STRAYING * float(self._chance)))
        stages: tuple[Stage, ...] = ()
        passed: list[Passed] = []
        slope = self._bottom.value_and_slope(point)[1]
        bend = max(np.linalg.norm(self._bottom.hessian(point), 2), slope @ slope / (self._bottom.first - self._level))
        done, pace = 0, 0.1 / (size * bend + 1e-9)
        while len(stages) < MOST_LEGS // 4 and done <= (total or MOST_STEPS / 2) and self._evidence.remaining > 0:
            count = max(1, int(pace) if total is None else min(int(pace), total - done))
            path = path_from(loss, size, tuple(point), count)
            radius = max(passed[-1].leg.limits.radius if passed else math.inf, self._slight)
            strain = max(
                (path.defect * size * count / (_DRIFT * radius)) ** (1 / 3),
                path.change / (_CHANGE * max(abs(path.bends).max(), 1 / (size * count))),
            )
            if not strain < 1.8 and count > 1:
                pace = count / min(np.nan_to_num(strain, nan=4), 4)
                continue
            stage, more = self._stage(path, passed, done)
            stages, passed, point, done = (*stages, stage), [*passed, more], path.end, done + count
            pace = min(
                max(pace, 1) / np.clip(strain, 0.5, 2),
                max(pace, (_LONGEST if path.value - self._level < 4 * self._target else 0.35) * done),
            )
            self._count = float(more.end.count)
            yield stages, passed

    def _stage(self, path: Path, passed: list[Passed], done: int) -> tuple[Stage, Passed]:
        """Builds the next leg. Its radius is raised until it is at least the radius that the bounds within it call
        for."""
        radius = math.sqrt(path.step**2 * path.covariance.trace() / self._batch) + 1e-9 * path.length + 1e-30
        if passed:
            before, earlier = passed[-1].end, passed[-1].leg
            radius = self._needed(earlier, before, path.steps, done)[0] * 1.02
        for _ in range(8):
            confirm(0 < radius < 1e30, "a radius")
            leg = leg_about(path, float(rounded := short(radius, 3, up=True)), self._is_convex)
            start = passed[-1].end if passed else None
            needed, best = self._needed(leg, start, path.steps, done)
            if needed < leg.limits.radius / 1.001:
                scale = short(best, 3)
                before = start or first_spread(self._loss, float(scale))
                more = Passed.of(leg, before, leg.passage(self._batch, before, float(scale)), float(scale))
                return Stage(path.steps, rounded, scale), more
            radius = needed * min(needed / leg.limits.radius, 1.1) * 1.02
        confirm(False, "a radius that holds the run")
        raise AssertionError

    def _needed(self, leg: Leg, before: Spread | None, steps: int, done: int) -> tuple[float, float]:
        """The radius that a leg needs, and the scale that would do best if its bounds held for a while longer."""
        unit = leg.path.step / self._batch * leg.limits.variance / max(leg.limits.bend, 0.1 / (leg.path.step * steps))
        scales = float(before.scale if before else 0) * 2.0 ** np.array([-1.5, -1, -0.6, -0.3, 0, 0.2, 0.5, 1, 2])
        if not (before and np.isfinite((found := leg.rates(self._batch, scales))[0][-3])):
            scales = unit * 2.0 ** np.arange(-2, 12, 0.5)
            found = leg.rates(self._batch, scales)
        rates, rises = found
        level, first = (float(before.level), np.maximum(float(before.scale), scales)) if before else (0.0, scales)

        def after(count: float) -> tuple[Array, Array]:
            factors = np.exp(count * np.log1p(rates))
            return level * factors + rises * (factors - 1) / rates, np.maximum(first * factors, scales)

        levels, widths = after(2 * steps + done)
        best = int(np.argmin(np.nan_to_num(levels + self._room * widths, nan=math.inf, posinf=math.inf)))
        levels, widths = after(steps)
        return math.sqrt(max(levels[best], level) + self._room * max(widths[best], first[best])), scales[best]

    def _arrive(self, step: Expr, stages: tuple[Stage, ...], passed: list[Passed]) -> Plan:
        chance, last = float(self._chance) - float(leaving(passed).upper()), passed[-1].leg.path
        confirm(chance > 0, "the run keeping to its legs")
        steps, options = sum(stage.steps for stage in stages[:-1]), []
        grid = np.meshgrid(0.99 * 2.0 ** np.arange(-4, 8, 0.5) / passed[-1].scale, [2.5, 5, 10, 20])
        weights, reaches = (np.array([float(short(x, 3)) for x in axis.ravel()]) for axis in grid)
        for back in dict.fromkeys(int(steps * share) for share in (0, 0.15, 0.5)):
            tops = np.nan_to_num(
                Arrival(passed, self._batch, back).top(weights, reaches, chance * 0.999), nan=math.inf, posinf=math.inf
            )
            options.append((tops.min(), back, weights[tops.argmin()], reaches[tops.argmin()]))
        top, back, weight, reach = min(options)
        bias = max(last.value - self._level, 0)
        offset, *moment = np.ravel(Arrival(passed, self._batch, back).moment(np.array([weight]), np.array([reach])))
        limits = Limits(*np.max([each.leg.limits for each in passed], axis=0))
        count, room = float(passed[-1].end.count.upper()), min(float(each.room.lower()) for each in passed)
        figures = Figures(limits, count, room, offset + last.value - self._level, *moment)
        return Plan(step, stages, (back, short(weight, 3), short(reach)), top + bias, bias, figures)
