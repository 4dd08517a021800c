"""Sampling and hill climbing in floats. A point that they find counts only once it is checked to 300 digits."""

from fractions import Fraction

import numpy as np

from tests.hunt.instance import symbols_of
from tests.hunt.numeric import Point, Tape, Undefined
from tests.hunt.reading import dot
from tests.hunt.terms import BeyondReach, slope

_GRID = np.array([0, 0, 0, 1, 1, 1, -1, -1, 2, -2, 0.5, -0.5, 3, -3, 1.5, 0.25, 4])
_FARTHEST, _LINEAGES, _CHILDREN, _DRAWS = 1e4, 24, 10, 400
ON_OPEN_EDGE = 1e-300
"""The shortfall of a point that misses a strict condition only by being on its edge."""


def holds(point, conditions):
    """False too where a condition is undefined."""
    try:
        for left, relation, right in conditions:
            gap = point(right - left)
            if not {"<": gap > 0, "<=": gap >= 0, "==": gap == 0, "!=": gap != 0}[relation]:
                return False
    except Undefined:
        return False
    return True


def shortfalls(conditions, symbols):
    """A function of points in floats: 0 where the conditions hold, and larger the more they fail."""
    tape = Tape([left - right for left, _, right in conditions], symbols)

    def shortfall(points):
        worst = np.zeros(points.shape[1])
        for (_, relation, _), excess in zip(conditions, tape(points), strict=True):
            if relation == "==":
                excess = abs(excess) - 1e-12
            tie = ON_OPEN_EDGE * (excess == 0) * (relation in ("<", "!="))
            worst += tie if relation == "!=" else np.maximum(excess, 0) + tie
        return np.nan_to_num(worst, nan=1e300, posinf=1e300)

    return shortfall


class Space:
    """The params, the vars, `t` and `z`, under some conditions. A set of points has a column for each."""

    def __init__(self, instance, conditions, random, seeds=None):
        self.instance, self.conditions, self.random = instance, conditions, random
        self.symbols = [*symbols_of(instance.params), *instance.coordinates, instance.time, instance.level]
        self.rows = {symbol: row for row, symbol in enumerate(self.symbols)}
        if any(not (left - right).symbols <= set(self.symbols) for left, _, right in conditions):
            raise BeyondReach("a condition on the noise")
        self._shortfall = shortfalls(conditions, self.symbols)
        self._newton = [self._newton_step(left - right) for left, relation, right in conditions if relation == "=="]
        self._newton_tapes = [Tape(list(step.values()), self.symbols) for step in self._newton]
        drawn = self._projected(np.hstack([self._draw(), *([] if seeds is None else [seeds])]))
        if (self._shortfall(drawn) == 0).sum() < _LINEAGES:
            drawn = np.hstack([drawn, self._climb(lambda points: -self._shortfall(points), drawn, 15)[0]])
        self.points = drawn[:, self._shortfall(drawn) == 0][:, :_DRAWS]

    def within(self, conditions):
        return Space(self.instance, self.conditions + conditions, self.random, self.points) if conditions else self

    def _newton_step(self, gap):
        """Towards an equation, moving only the vars if it has any."""
        present = [symbol for symbol in self.symbols if symbol in gap.symbols]
        moving = [symbol for symbol in present if symbol in self.instance.coordinates] or present
        gradient = [slope(gap, symbol) for symbol in moving]
        return {s: s - gap * part / dot(gradient, gradient) for s, part in zip(moving, gradient, strict=True)}

    def _projected(self, points):
        for step, tape in zip(self._newton, self._newton_tapes, strict=True):
            for _ in range(6):
                points[[self.rows[symbol] for symbol in step]] = tape(points)
        return points

    def _draw(self):
        random, shape = self.random, (len(self.symbols), _DRAWS)
        wide = random.normal(size=shape) * 10 ** random.uniform(
            -3, 2, (shape[0] if random.random() < 0.5 else 1, _DRAWS)
        )
        kind = random.integers(4, size=_DRAWS)
        points = np.choose(
            kind, [random.choice(_GRID, shape), wide, random.uniform(-4, 4, shape), random.normal(size=shape)]
        )
        blocks = [*self.instance.params, *self.instance.variables]
        for block in blocks:
            rows, often = [self.rows[symbol] for symbol in block.symbols], random.random(_DRAWS) < 0.7
            if block.shape == () and block in self.instance.params:
                points[rows] = np.where(often, random.choice([0.25, 0.5, 1, 1, 2, 4], _DRAWS), points[rows])
            elif len(block.shape) == 2:
                diagonal = np.array([[i == j] for i, j in block.places]) * random.choice([1, 1.5, 2, 3], _DRAWS)
                points[rows] = np.where(often, diagonal + points[rows] / 4 / block.shape[0], points[rows])
            twins = [other for other in self.instance.params if other.places == block.places and block.shape]
            if twins and block in self.instance.variables:
                points[rows] += (random.random(_DRAWS) < 0.4) * points[[self.rows[s] for s in twins[0].symbols]]
        points[-2:] = abs(points[-2:]) * random.choice([1, 1, 30], (2, _DRAWS))
        return points

    def _climb(self, score, points, rounds):
        """The ends of the climbs and their scores, best first."""
        random, scores = self.random, score(points)
        chosen = np.concatenate(
            [np.argsort(-scores)[: _LINEAGES // 2], random.integers(len(scores), size=_LINEAGES // 2)]
        )
        parents, best, count = points[:, chosen], scores[chosen], len(chosen)
        reach, lineage = np.full(count, 0.3), np.arange(count)
        for _ in range(rounds):
            scales = reach * 10 ** random.uniform(-1.2, 0.8, (_CHILDREN, count))
            moves = random.normal(size=(len(points), _CHILDREN, count)) * scales * (abs(parents[:, None]) + 0.1)
            moves *= random.random(moves.shape) < 0.7
            children = np.clip(parents[:, None] + moves, -_FARTHEST, _FARTHEST).reshape(len(points), -1)
            results = score(self._projected(children)).reshape(_CHILDREN, count)
            winner = results.argmax(axis=0)
            better = results[winner, lineage] > best
            parents = np.where(better, children[:, winner * count + lineage], parents)
            best = np.where(better, results[winner, lineage], best)
            reach = np.where(better, scales[winner, lineage], reach / 3)
        order = np.argsort(-best)
        return parents[:, order], best[order]

    def maximise(self, term, rounds=10):
        tape = Tape([term], self.symbols)

        def score(points):
            values = tape(points)[0]
            return np.where(np.isfinite(values) & (self._shortfall(points) == 0), values, -np.inf)

        return self._climb(score, self.points, rounds) if self.points.size else (self.points, np.empty(0))

    def point(self, column, simple=False):
        """To 300 digits, on the equations. `simple` rounds it to small fractions, where poles and kinks tend to be."""
        values = [Fraction(x).limit_denominator(60) if simple else x for x in column.tolist()]
        point = Point(dict(zip(self.symbols, values, strict=True)))
        for step in self._newton:
            for _ in range(7):
                try:
                    point = point.moved({symbol: point(term) for symbol, term in step.items()})
                except Undefined:
                    break
        return point

    def sample(self, count):
        points = (self.point(column) for column in self.random.permutation(self.points.T)[:count])
        return [point for point in points if holds(point, self.conditions)]
