"""How good a method is for given values of its tuned names, in floats. Lower is better, and infinite is no bound."""

from collections.abc import Hashable, Sequence
from math import inf

import numpy as np

from lyapsym.tactics.algorithms.conic import Numeric
from lyapsym.tactics.algorithms.samples import Samples
from lyapsym.tactics.algorithms.solving import Solver

RATE = "{rate}"
"""The name of the factor of a linear rate, or in a flow of its exponent."""
_SLOWEST, _FASTEST, _PRECISION = 3e-5, 30.0, 3e-4
_LEAST_NOISE, _MOST_NOISE = 5e-8, 1e-5


class Gauge:
    """The least value of one row of a program."""

    def __init__(self, solver: Solver, tuned: Sequence[str], row: Hashable = "") -> None:
        self.solver, self._tuned, self._row = solver, tuned, row
        is_numeric = solver.samples.count and set(solver.varying) <= {RATE, *tuned}
        self.program = solver.draft.program(solver.samples, solver.wide) if is_numeric else None

    def _numeric(self, values: dict[str, float]) -> Numeric | None:
        assert self.program
        points = {name: np.array([values.get(name, x[0])]) for name, x in self.solver.samples.points.items()}
        samples = Samples(self.solver.field, points, 1)
        numeric = Numeric(self.program, samples) if self.solver.region.allows(samples, 0)[0] else None
        return None if numeric is None or numeric.has_poles else numeric

    def __call__(self, values: Sequence[float], to_beat: float) -> float:
        """It may be infinite wherever it is no better than `to_beat`."""
        assert self.program
        numeric, row = self._numeric(dict(zip(self._tuned, values, strict=True))), self.program.rows[self._row]
        point = numeric and numeric.lowest(0, row)
        return numeric.value(row, 0, point) if numeric and point else inf


class RateGauge(Gauge):
    """The steps, or the time, in which the best potential falls by the factor e."""

    def __init__(self, solver: Solver, tuned: Sequence[str], is_flow: bool) -> None:
        super().__init__(solver, tuned)
        self._is_flow, self._last = is_flow, 0.1
        self._noise: float | None = None
        self._seen: dict[tuple[float, ...], float] = {}

    def rate(self, time: float) -> float:
        return 1 / time if self._is_flow else float(np.exp(-1 / time))

    def _violation(self, values: Sequence[float], speed: float) -> float:
        if (key := (*values, speed)) not in self._seen:
            numeric = self._numeric(dict(zip(self._tuned, values, strict=True)) | {RATE: self.rate(1 / speed)})
            self._seen[key] = numeric.violation(0) if numeric else inf
        return self._seen[key]

    def reaches(self, time: float, values: Sequence[float] = ()) -> bool:
        miss = self._violation(values, max(1 / time, _SLOWEST))
        # A program with no inside is solved less exactly, which its violation at the slowest rate shows.
        if (
            self._noise is None
            and miss <= _MOST_NOISE
            and (least := self._violation(values, _SLOWEST)) < _MOST_NOISE / 5
        ):
            self._noise = min(max(100 * least, _LEAST_NOISE), _MOST_NOISE)
        return self._noise is not None and miss <= self._noise

    def __call__(self, values: Sequence[float], to_beat: float) -> float:
        """Beyond the best rate the violation grows nearly in a line, so a secant finds where it starts."""
        if not self.reaches(to_beat, values):
            return inf
        low, high, failed = max(1 / to_beat, _SLOWEST), _FASTEST, list[tuple[float, float]]()
        trial, stride = max(self._last, low) * 1.05, 1.3
        while high > low * (1 + _PRECISION):
            trial = trial if low < trial < high else (low * high) ** 0.5
            if (miss := self._violation(values, trial)) <= (self._noise or 0):
                low = trial
            else:
                high = trial
                failed += [(trial, miss)] if miss < inf else []
            if not failed:
                trial, stride = low * stride, min(stride**2, high / low)
            elif len(failed) == 1 or failed[-1][1] >= failed[-2][1]:
                trial = max((low * high) ** 0.5, high / 1.04 if high == trial else 0)
            else:
                trial = _next_speed(failed[-3:], low)
        self._last = low
        return 1 / low


def _next_speed(failed: Sequence[tuple[float, float]], low: float) -> float:
    """From those that were too high, with their violations, and one that was not."""
    (far, more), (near, less) = failed[-2:]
    root = secant = near - less * (far - near) / (more - less)
    if len(failed) > 2 and failed[0][1] > more:  # A parabola, in the violation, through the last three.
        bend = ((failed[0][0] - far) / (failed[0][1] - more) - (far - near) / (more - less)) / (failed[0][1] - less)
        root += bend * less * more
    if root > near / (1 + _PRECISION):
        return near / (1 + 0.99 * _PRECISION)
    if root < low * (1 + _PRECISION / 2):  # A success tells little of how far the root is.
        return low * (1 + 0.99 * _PRECISION) if root > low / (1 + _PRECISION) else low + (near - low) / 5
    # Just on the far side, which gives the next secant.
    return root + (abs(root - secant) / 4 + root * _PRECISION / 3 if root != secant else (near - root) / 12)
