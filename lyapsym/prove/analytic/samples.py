"""Samples points that satisfy a goal's hypotheses, so that floats can show which lemmas are worth trying."""

from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from lyapsym.kernel.enclosure import LINE, Empty, bounds
from lyapsym.kernel.terms import Term
from lyapsym.prove.float_errors import Values
from lyapsym.prove.floats import Array, compile_terms

_ENOUGH = 100
_FAR = 1e4
_DESCENTS = 4


class Samples(Values):
    """Seeded points at many scales where the hypotheses hold, sorted by the first variable."""

    def __init__(self, hypotheses: tuple[Term, ...], variables: Sequence[Term]) -> None:
        self._random = np.random.default_rng(0)
        self._margin = compile_terms([Term("and", hypotheses)], [x.value for x in variables])
        try:
            box = bounds(list(hypotheses))
        except Empty:
            box = {}
        self.sides = {x: (float(box.get(x, LINE)[0]), float(box.get(x, LINE)[1])) for x in variables}
        count = 400 if len(variables) == 1 else 1200
        scales = 10 ** np.concatenate(
            [self._random.uniform(-1.5, 1.2, count * 7 // 8), self._random.uniform(1, 4, count // 8)]
        )
        points = np.array([self._draw(*side, scales) for side in self.sides.values()])
        if len(variables) > 1:
            points = np.hstack([points, self._near_diagonals(points[:, : count // 6])])
        for _ in range(8):
            margins = np.nan_to_num(self._margin(points)[0], nan=-np.inf)
            if (margins >= 0).sum() >= _ENOUGH:
                break
            points = points[:, np.argsort(-margins, kind="stable")[:_ENOUGH]]
            points = np.hstack([points, self._near(points[:, : max(8, (margins >= 0).sum())], count)])
        points = points[:, self.admits(points)]
        super().__init__(variables, points[:, np.argsort(points[0], kind="stable")])

    def _draw(self, low: float, high: float, scales: Array) -> Array:
        random, count = self._random, len(scales)
        free = random.normal(size=count) * np.where(random.random(count) < 0.7, scales, random.permutation(scales))
        if np.isfinite(high - low):
            share = np.where(random.random(count) < 0.75, random.random(count), 10 ** random.uniform(-4, 0, count))
            inside = np.where(random.random(count) < 0.5, low + share * (high - low), high - share * (high - low))
            return np.where((low < free) & (free < high) & (random.random(count) < 0.5), free, inside)
        return np.where(free <= low, low + abs(free), np.where(free >= high, high - abs(free), free))

    def _near_diagonals(self, points: Array) -> Array:
        """Moves points to where variables nearly agree. Goals are often tight there, so crude lemmas fail there."""
        count = points.shape[1]
        partners = points[self._random.integers(len(points), size=points.shape), np.arange(count)]
        return partners * (1 + self._random.normal(size=points.shape) * 10 ** self._random.uniform(-4, -1, count))

    def _near(self, points: Array, count: int) -> Array:
        chosen = points[:, self._random.integers(points.shape[1], size=count)]
        steps = self._random.normal(size=chosen.shape) * 10 ** self._random.uniform(-3.5, 0, count)
        return chosen + steps * (abs(chosen).max(axis=0) + 0.1)

    def admits(self, points: Array, slack: float = 0) -> Array:
        return self._margin(points)[0] >= -slack

    def is_bounded(self) -> bool:
        return bool(np.isfinite(list(self.sides.values())).all())

    def probes(self, count: int) -> Array:
        """A few points of moderate size, at which floats are accurate."""
        return self.points[:, np.argsort(abs(np.log(abs(self.points) + 1e-9)).max(axis=0), kind="stable")[:count]]

    def vanishes_at_corner(self, term: Term) -> bool:
        """Whether the term is 0 at a point made of 0, 1 and the variables' bounds. Random samples would miss these."""
        axes = [
            dict.fromkeys(at for at in (0.0, *side, 1.0) if abs(at) <= 5 and at * 16 % 1 == 0)
            for side in self.sides.values()
        ]
        corners = np.array(list(islice(product(*axes), 300))).T
        values = compile_terms([term], [x.value for x in self.variables])(corners[:, self.admits(corners)])
        return bool((values == 0).any())

    def dips(self, term: Term) -> bool:
        """Whether a short descent from the lowest samples finds a point where the term is negative."""
        values: Values = self
        for _ in range(_DESCENTS):
            value, error = values(term)
            with np.errstate(all="ignore"):
                lowest = values.points[
                    :, np.argsort(np.where(value > error, value / error, np.inf), kind="stable")[:12]
                ]
            points = self._near(lowest, 360)
            values = Values(self.variables, np.hstack([lowest, points[:, self.admits(points)]]))
            if values.sign(term) != 1:
                return True
        return False

    def extreme(self, x: Term, direction: int) -> float:
        """Estimates the greatest (`direction` 1) or least (-1) value of x under the hypotheses. It may be infinite."""
        row, points = self.variables.index(x), self.points
        reached: list[float] = []
        while len(reached) < 4 or (len(reached) < 40 and _FAR > reached[-1] > reached[-4] + 2e-4 * abs(reached[-1])):
            best = points[:, np.argsort(-direction * points[row], kind="stable")[:3]]
            points = self._near(best, 150 * len(self.variables))
            points = np.hstack([best, points[:, self.admits(points)]])
            reached.append(float((direction * points[row]).max()))
        return direction * (reached[-1] if reached[-1] < _FAR else np.inf)
