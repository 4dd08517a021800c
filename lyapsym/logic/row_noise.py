"""How far the gradient of one row of data may be from the mean gradient, on a region about a point."""

from typing import NamedTuple

import numpy as np
from sympy import Symbol

from lyapsym.logic.intervals import TINY, Array, Interval, norms
from lyapsym.logic.loss import Loss, mean_outer


class Scatter(NamedTuple):
    covariance: Array
    """An upper bound in the order of matrices."""
    longest: float


class RowNoise:
    """The gradient of a row is its value at the point, plus a multiple of the slope of each margin.

    Both bounds use that for vectors v of lengths at most t, (sum v)(sum v)' <= (sum t)(sum v v'/t).
    """

    def __init__(self, loss: Loss, point: Array) -> None:
        self._loss, self._ranges = loss, loss.ranges(point[None], np.zeros(1))
        self._size, self._errors = len(point), np.zeros(loss.count)
        self._slopes = dict(zip(loss.lines, loss.slopes(self._ranges), strict=True))
        self._drawn = {name: weight for name, weight in self._slopes.items() if self._is_drawn(weight, name)}
        for name, weight in self._drawn.items():
            self._errors += np.ravel((weight.radius + 2 * loss.rounding * weight.size) * loss.lines[name].size)
        self._errors += self._errors.mean()

    def _centred(self) -> Array:
        """Each row's gradient at the point, less their mean. It is as large as the data, so it is not kept."""
        gradients = np.zeros((self._loss.count, self._size))
        for name, weight in self._drawn.items():
            gradients += np.reshape(weight.middle, (-1, 1)) * self._loss.lines[name].slope
        return gradients - gradients.mean(0)

    def _is_drawn(self, weight: Interval, *names: Symbol) -> bool:
        """Whether the weight or one of these margins differs between rows. Only that makes noise."""
        return np.size(weight.low) > 1 or any(len(self._loss.lines[name].size) > 1 for name in names)

    def _carried(self, weights: list[Interval], amounts: dict[Symbol, Array]) -> dict[Symbol, Array]:
        """The sizes of the second derivatives, times a number for each margin."""
        found: dict[Symbol, Array] = {}
        for (a, b), weight in zip(self._loss.pairs, weights, strict=True):
            for one, other in dict.fromkeys([(a, b), (b, a)]) if self._is_drawn(weight, a, b) else ():
                found[one] = found.get(one, 0.0) + np.ravel(weight.size * amounts[other])
        return found

    def _squares(self, shares: dict[Symbol, Array], total: Array) -> Array:
        lines = self._loss.lines
        parts = (mean_outer(total * x / lines[m].size, lines[m].slope, lines[m].slope)[0] for m, x in shares.items())
        return sum(parts, np.zeros((self._size, self._size)))

    def _safe(self, matrix: Array, total: Array, errors: Array = 0.0) -> Array:
        error = np.mean(total * (errors + 4 * self._loss.rounding * total)) + TINY
        return matrix + 2 * error * np.eye(len(matrix))

    def scatter(self, ranges: list[Interval], weights: list[Interval], pieces: int = 0) -> Scatter:
        """Bounds the noise where the margins and second derivatives are in these intervals, which hold the point.

        With `pieces`, the slopes are also enclosed directly, which is better where they level off. Each row may
        take the lesser bound: both hold if the margins that move this slope alike in all rows stay at the point.
        """
        lines = self._loss.lines
        shifts = self._carried(weights, {m: (x - y).size for m, x, y in zip(lines, ranges, self._ranges, strict=True)})
        for (name, first), slope in zip(
            self._slopes.items(), self._loss.slopes(ranges, pieces) if pieces else (), strict=False
        ):
            if name in shifts:
                shifts[name] = np.fmin(shifts[name], np.ravel((slope - first).size))
        drift = self._errors + sum(shift * lines[name].size for name, shift in shifts.items())
        lengths = norms(centred := self._centred())
        total = lengths + drift
        own = mean_outer(total / lengths, centred, centred)[0]
        longest = (total.max() + drift.mean()) * (1 + self._loss.rounding)
        return Scatter(self._safe(own + self._squares(shifts, total), total, self._errors), float(longest))

    def growth(self, weights: list[Interval]) -> Array:
        """K, such that a move e within the region changes the noise by at most e'Ke in the mean square."""
        lines = self._loss.lines
        rates = self._carried(weights, {name: line.size for name, line in lines.items()})
        total = np.zeros(self._loss.count) + sum(rate * lines[name].size for name, rate in rates.items())
        return self._safe(self._squares(rates, total), total)
