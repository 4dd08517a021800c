"""How good a method is for given values of its tuned names, in floats. Lower is better, and infinite is no bound."""

from collections.abc import Hashable, Sequence
from math import inf, log1p

import numpy as np

from lyapsym.tactics.algorithms.conic import Numeric
from lyapsym.tactics.algorithms.samples import Samples
from lyapsym.tactics.algorithms.solving import Solver

RATE = "{rate}"
"""The name of the factor of a linear rate, or in a flow of its exponent."""
_SLOWEST, _PRECISION = 3e-5, 3e-4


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
        self._is_flow, self._last = is_flow, 10.0

    def rate(self, time: float) -> float:
        return 1 / time if self._is_flow else float(np.exp(-1 / time))

    def __call__(self, values: Sequence[float], to_beat: float) -> float:
        def holds(time: float) -> bool:
            numeric = self._numeric(dict(zip(self._tuned, values, strict=True)) | {RATE: self.rate(time)})
            return numeric is not None and numeric.is_feasible(0)

        slowest = min(to_beat, -1 / log1p(-_SLOWEST))
        if not holds(slowest):
            return inf
        # The last answer is usually near, so the bracket starts narrow.
        low, high, width, middle = 0.03, slowest, 1.02, min(self._last, slowest / 1.02)
        while high > low * (1 + _PRECISION):
            is_slow_enough = holds(middle)
            low, high = (low, middle) if is_slow_enough else (middle, high)
            middle, width = middle / width if is_slow_enough else middle * width, width**3
            middle = middle if low < middle < high and width < 1e6 else (low * high) ** 0.5
            width = min(width, 1e6)
        self._last = high
        return high
