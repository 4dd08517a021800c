"""Laying the rungs of a tube, for one step size of SGD."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat
from sympy import Expr

from lyapsym.logic.balls import ball_of
from lyapsym.logic.theorem import Unproved
from lyapsym.logic.tubes import MOST_RUNGS, Passage, Sampler, Section, Spread, first_spread
from lyapsym.prove.floats import Array
from lyapsym.tactics.chains import tried
from lyapsym.tactics.runs.numbers import balls, coarse, floats, matrix_of, short


@dataclass(frozen=True)
class Flow:
    """What a rough run of the flow shows."""

    time: float
    extent: float
    greatest_bend: float
    last_noise: float
    """The variance of the sample gradient where it ends."""


@dataclass(frozen=True)
class Plan:
    step: Expr
    rungs: list[tuple[int, Array, Array, Array, Array]]
    limits: Array
    top: float

    @property
    def first(self) -> int:
        return sum(rung[0] for rung in self.rungs[:-1])


class March:
    """Raises `Unproved` where it misses the target. `laxity` is None for light tails."""

    def __init__(
        self, sampler: Sampler, flow: Flow, step: Expr, target: float, chance: float, laxity: int | None
    ) -> None:
        self._sampler, self._flow, self._exact_step, self._step = sampler, flow, step, float(step)
        self._target, self._chance, self._is_light, self._laxity = target, chance, laxity is None, laxity or 0
        self._spread: Spread = first_spread(sampler.space)
        self._size = len(sampler.space.axes)
        self._frame, self._risk = np.eye(self._size), 0.0
        self._rungs: list[tuple[int, Array, Array, Array, Array]] = []
        self._widths = np.full(self._size, 1e-9 * flow.extent)
        """The radii of the last rung with light tails, and otherwise its sizes."""
        self._radius, self._pace = 0.0, flow.time / 50

    def run(self) -> Plan:
        estimate = math.inf
        while len(self._rungs) < MOST_RUNGS - 1 and self._risk < self._chance:
            value = self._look()
            if floats(self._spread.bias).max() > 3 * self._flow.extent:
                break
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

    def _shift(self, count: int) -> Array:
        bends = np.where(self._bends == 0, 1e-300, self._bends)
        return np.expm1(-bends * count * self._step) / bends * self._slope

    def _section(self, count: int, share: float) -> tuple[Array, Section]:
        """About the point that is this share of the way along the rung."""
        point = floats(self._spread.centre) + share * self._frame @ self._shift(count)
        if not np.isfinite(point).all():
            raise Unproved("The rung is too long.")
        frame = arb_mat(self._frame.tolist())
        return point, Section(self._sampler, ball_of(self._exact_step), self._spread, count, balls(point), frame)

    def _advance(self) -> None:
        """The longest rung on which the path is straight enough."""
        self._pace = min(1.4 * self._pace, 0.25 / self._paces.min(), self._flow.time / 8)
        while True:
            count = max(1, round(self._pace / self._step))
            share = self._pace / self._flow.time + np.linalg.norm(self._shift(count)) / self._flow.extent
            is_shortest = count == 1 or share < 8 / MOST_RUNGS
            found = tried(self._section, count, 1 / 2)
            if found and (is_shortest or tried(self._is_straight, found[1])):
                break
            if is_shortest:
                raise Unproved("No rung fits.")
            self._pace *= 0.7
        point, section = found
        radii, sizes, passage = self._fit(section)
        self._rungs.append((count, point, self._frame, radii, sizes))
        self._spread, self._risk = passage.end, self._risk + float(passage.risk.upper())
        self._widths, self._radius = (radii, self._radius) if self._is_light else (sizes, radii[0])

    def _is_straight(self, section: Section) -> bool:
        """Whether the movement of the centre adds little to the spread, and to the doubt about the Hessian."""
        passage = section.passage(balls(np.full(self._size, 1e-12 * self._flow.extent)), None)
        scales = np.maximum(floats(passage.scale), floats(passage.scale).max() / 10)
        is_level = np.diag(matrix_of(passage.doubt)) <= 0.1 * self._paces
        return bool(is_level.all() and (floats(section.defect) <= 0.15 * self._paces * scales).all())

    def _fit(self, section: Section) -> tuple[Array, Array, Passage]:
        if self._is_light:
            risk = (self._chance - self._risk) * min(0.05, section.steps * self._step / self._flow.time / 2)
            logs = np.log(2 * self._size * np.array([section.steps + 1, 1]) / (risk))
            each, whole = np.sqrt(2 * logs)
            radii, passage = self._settle(
                lambda radii: section.passage(radii, None),
                lambda p: floats(p.bias) + np.minimum(each * floats(p.scale), whole * floats(p.wide)),
            )
            return radii, np.zeros(0), passage
        radii = coarse(np.full(self._size, self._heavy_radius(section)))
        sizes, passage = self._settle(
            lambda sizes: section.passage(balls(radii), sizes), lambda p: floats(p.bias) + floats(p.scale)
        )
        return radii, sizes, passage

    def _heavy_radius(self, section: Section) -> float:
        """Wide enough that leaving is unlikely, as far as the loss stays nearly quadratic. Each narrowing adds risk."""
        allowed = 0.45 * np.maximum(self._paces, self._laxity / self._flow.time)

        def fits(radius: float) -> bool:
            trial = tried(section.passage, balls(np.full(self._size, radius)), balls(self._widths))
            return bool(trial and (matrix_of(trial.doubt).sum(axis=1) <= allowed).all())

        trial = section.passage(balls(self._widths), balls(self._widths))
        ample = 5 * np.linalg.norm(floats(trial.bias) + floats(trial.scale)) / math.sqrt(self._chance)
        radius = min(max(ample, 0.9 * self._radius), 1e4 * self._flow.extent)
        if radius > self._radius > 0 and not fits(1.3 * radius):
            radius = self._radius * (1.2 if fits(1.6 * self._radius) else 1)
        radii = (radius * 0.9**k for k in range(60))
        return next(filter(fits, radii), radius)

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

    def _arrive(self) -> Plan | None:
        """The last rung is the range of T for which the bound holds, so a long one comes first."""
        done = sum(rung[0] for rung in self._rungs)
        plans = (tried(self._last_rung, count) for count in (9 * done, done, done // 7 + 1))
        return next(filter(None, plans), None)

    def _last_rung(self, count: int) -> Plan | None:
        point, section = self._section(count, 1)
        radii, sizes, passage = self._fit(section)
        risk = self._risk + float(passage.risk.upper())
        limits = self._limits(floats(passage.bias), floats(passage.scale), risk)
        top, miss = (float(x.upper()) for x in section.arrival(passage, balls(limits), self._is_light))
        if not (0 < top < self._target and short(top, 3, up=True) <= self._target and risk + miss < self._chance):
            return None
        return Plan(self._exact_step, [*self._rungs, (count, point, self._frame, radii, sizes)], limits, top)
