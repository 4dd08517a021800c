"""Lays the rungs of a tube, for one step size of SGD."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import arb_mat
from sympy import Expr

from lyapsym.logic.balls import ball_of
from lyapsym.logic.theorem import Unproved
from lyapsym.logic.tubes import MOST_RUNGS, Band, Passage, Sampler, Section, Spread, first_spread
from lyapsym.prove.floats import Array
from lyapsym.tactics.chains import tried
from lyapsym.tactics.runs.numbers import balls, coarse, floats, matrix_of, short

_LEAST_SHARES = (0.02, 0.2, 1.0)


@dataclass(frozen=True)
class Flow:
    """What a rough run of the flow shows."""

    time: float
    extent: float
    greatest_bend: float
    noises: tuple[float, float]
    """The variance of the sample gradient at its greatest, and where it ends."""


@dataclass(frozen=True)
class Plan:
    step: Expr
    rungs: list[tuple[int, Array, Array, Array, Array]]
    limits: Array
    top: float
    is_light: bool

    @property
    def first(self) -> int:
        return sum(rung[0] for rung in self.rungs[:-1])


class March:
    """Builds a tube rung by rung, and raises `Unproved` if it fails. `laxity` is None for noise with light tails."""

    def __init__(self, sampler: Sampler, flow: Flow, step: Expr, chance: float, laxity: float | None) -> None:
        self._sampler, self._flow, self._exact_step, self._step = sampler, flow, step, float(step)
        self._chance, self._is_light, self._laxity = chance, laxity is None, laxity or 0
        self._spread: Spread = first_spread(sampler.space)
        self._size = len(sampler.space.axes)
        self._frame, self._risk = np.eye(self._size), 0.0
        self._rungs: list[tuple[int, Array, Array, Array, Array]] = []
        self._tiny = np.full(self._size, 1e-12 * flow.extent)
        self._radius, self._pace = 0.0, flow.time / 50

    def to_target(self, target: float) -> Plan:
        """A plan whose bound meets the target. The bound holds for T in the last rung, so a long one is tried first."""
        for estimate in self._estimates(math.inf):
            counts = (9 * self._done, self._done, self._done // 7 + 1) if estimate < target and self._rungs else ()
            for plan in (tried(self._last_rung, count) for count in counts):
                if plan and short(plan.top, 3, up=True) <= target:
                    return plan
        raise Unproved("The tube does not reach the target.")

    def to_count(self, count: int) -> Plan:
        for _ in self._estimates(count):
            pass
        return self._last_rung(max(1, count - self._done))

    @property
    def _done(self) -> int:
        return sum(rung[0] for rung in self._rungs)

    def _estimates(self, most_steps: float) -> Iterator[float]:
        """Lays rungs until only the noise is left, and yields an estimate of the bound on F before each one."""
        estimate = math.inf
        while len(self._rungs) < MOST_RUNGS - 1 and self._risk < self._chance:
            value = self._look()
            estimate, before = self._estimate(value), estimate
            yield estimate
            is_settled = value < estimate / 300 and estimate > 0.98 * before
            if is_settled or self._done >= most_steps or floats(self._spread.sizes).max() > 3 * self._flow.extent:
                return
            self._advance(most_steps - self._done)

    def _look(self) -> float:
        """Measures the loss at the centre, and turns the frame to its Hessian where that is worthwhile."""
        value, (slope, *_) = self._sampler.jets.slopes(self._spread.centre)
        hessian = np.nan_to_num(matrix_of(self._sampler.jets.hessians(self._spread.centre)[0]))
        bends = self._frame.T @ hessian @ self._frame
        if np.abs(bends - np.diag(np.diag(bends))).max() > 0.02 * max(
            np.abs(np.diag(bends)).min(), 1 / self._flow.time
        ):
            self._frame = coarse(np.linalg.eigh(hessian)[1])
        self._bends, self._slope = np.diag(self._frame.T @ hessian @ self._frame), self._frame.T @ floats(slope)
        self._paces = np.maximum(np.abs(self._bends), 1 / self._flow.time)
        return float(value)

    def _shift(self, count: int) -> Array:
        bends = np.where(self._bends == 0, 1e-300, self._bends)
        return np.expm1(-bends * count * self._step) / bends * self._slope

    def _section(self, count: int, share: float) -> tuple[Array, Section]:
        """The point that is this share of the way along a rung of `count` steps, and the rung's section about it."""
        point = floats(self._spread.centre) + share * self._frame @ self._shift(count)
        if not np.isfinite(point).all():
            raise Unproved("The rung is too long.")
        frame = arb_mat(self._frame.tolist())
        return point, Section(self._sampler, ball_of(self._exact_step), self._spread, count, balls(point), frame)

    def _advance(self, most_steps: float) -> None:
        """Adds the longest rung on which the path is straight enough."""
        self._pace = min(1.4 * self._pace, 0.25 / self._paces.min(), self._flow.time / 8)
        while True:
            count = max(1, round(min(self._pace / self._step, most_steps)))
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
        self._radius = radii[0]

    def _rates(self, band: Band) -> Array:
        """The matrix of rates at which the spread in each direction grows with that in each other."""
        return (matrix_of(band.gains) - np.eye(self._size)) / self._step

    def _is_straight(self, section: Section) -> bool:
        """Whether the movement of the centre adds little to the spread, and to the doubt about the Hessian."""
        band = section.band(balls(self._tiny))
        sizes = floats(section.passage(band, balls(self._tiny), self._is_light).sizes)
        sizes = np.maximum(sizes, sizes.max() / 30)
        is_level = np.diag(self._rates(band)) + self._bends <= 0.08 * self._paces
        return bool(is_level.all() and (floats(section.drift) <= 0.07 * self._step * self._paces * sizes).all())

    def _fit(self, section: Section) -> tuple[Array, Array, Passage]:
        if not self._is_light:
            band = self._wide_band(section)
            return floats(band.radii), *self._settle(section, band)
        risk = (self._chance - self._risk) * min(0.05, section.steps * self._step / self._flow.time / 2)
        each, whole = np.sqrt(2 * np.log(2 * self._size * np.array([section.steps + 1, 1]) / risk))
        first = floats(section.first_sizes)
        radii = coarse(whole * first + self._tiny)
        for attempt in range(10):
            band = section.band(balls(radii))
            sizes, passage = self._settle(section, band)
            gains = matrix_of(band.gains)
            own = np.diag(gains)
            shove = section.steps * (gains @ radii - own * radii + floats(section.drift))
            wide = np.sqrt(first**2 + section.steps * floats(passage.kicks))
            at_once = (whole * wide + shove) * np.maximum(own, 1) ** float(section.steps)
            least = np.fmin(each * floats(passage.sizes), at_once) + self._tiny
            if (least <= radii).all():
                return radii, sizes, passage
            radii = coarse(least * (1.03 + 0.02 * attempt))
        raise Unproved("The tube grows without bound.")

    def _wide_band(self, section: Section) -> Band:
        """A band so wide that the run is unlikely to leave it, but not so wide that the spread grows much faster."""

        def band(radius: float) -> Band:
            return section.band(balls(coarse(np.full(self._size, radius))))

        def growth(band: Band) -> float:
            rates = self._rates(band)
            return np.linalg.eigvals(rates).real.max() if np.isfinite(rates).all() else math.inf

        narrow = section.band(balls(self._tiny))
        least = growth(narrow)
        allowed = least + max(-least / 2, self._laxity / self._flow.time)

        def fitting(radius: float) -> Band | None:
            found = tried(band, radius)
            return found if found and growth(found) <= allowed else None

        ample = 5 * np.linalg.norm(self._settle(section, narrow)[0]) / math.sqrt(self._chance)
        radius = min(max(ample, 0.9 * self._radius), 1e4 * self._flow.extent)
        if radius > self._radius > 0 and not fitting(1.3 * radius):
            radius = self._radius * (1.2 if fitting(1.6 * self._radius) else 1)
        return next(filter(None, (fitting(radius * 0.9**k) for k in range(60))), None) or band(radius)

    def _settle(self, section: Section, band: Band) -> tuple[Array, Passage]:
        """Finds sizes that bound the spread throughout the rung, by raising them until the rung needs no more."""
        sizes = coarse(floats(section.first_sizes) * 1.001 + self._tiny)
        for attempt in range(12):
            passage = section.passage(band, balls(sizes), self._is_light)
            least = floats(passage.sizes) * (1 + 1e-5)
            if (least <= sizes).all():
                return sizes, passage
            sizes = coarse(least * (1.02 + 0.01 * attempt) + self._tiny)
        raise Unproved("The tube grows without bound.")

    def _limits(self, sizes: Array, risk: float, least: float) -> Array:
        """Limits on the last point in each direction. Those that add most to F get most of the remaining chance."""
        parts = np.sqrt(self._paces) * sizes + 1e-300
        parts = np.maximum((parts / parts.max()) ** 2, least)
        shares = 0.999 * max(self._chance - risk, 1e-300) * parts / parts.sum()
        limits = sizes * np.sqrt(2 * np.log(2 / shares) if self._is_light else 1 / shares)
        return coarse(limits * (1 + 1e-5) + self._tiny)

    def _estimate(self, value: float) -> float:
        sizes = np.abs(self._frame.T @ matrix_of(self._spread.frame)) @ floats(self._spread.sizes)
        limits = np.array([self._limits(sizes, self._risk, least) for least in _LEAST_SHARES])
        rises = np.abs(self._bends) * limits**2 / 2
        return value + (limits @ np.abs(self._slope) + (rises.sum(1) if self._is_light else rises.max(1))).min()

    def _last_rung(self, count: int) -> Plan:
        point, section = self._section(count, 1)
        radii, sizes, passage = self._fit(section)
        risk = self._risk + float(passage.risk.upper())
        choices = [self._limits(floats(passage.sizes), risk, least) for least in _LEAST_SHARES]
        ends = ((tried(section.arrival, passage, balls(x), self._is_light), x) for x in choices)
        found = [(float(end[0].upper()), float(end[1].upper()), x) for end, x in ends if end]
        top, miss, limits = min(found, key=lambda end: end[0], default=(math.inf, 1.0, choices[0]))
        if not (0 < top < math.inf and risk + miss < self._chance):
            raise Unproved("The run is too likely to leave the tube.")
        return Plan(
            self._exact_step, [*self._rungs, (count, point, self._frame, radii, sizes)], limits, top, self._is_light
        )
