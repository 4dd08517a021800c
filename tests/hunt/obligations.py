"""The kinds of statement that a check is made of. Each can look for a point where it fails, and judge a given one."""

from contextlib import suppress

import numpy as np

from tests.hunt.numeric import Tape, Undefined, mp
from tests.hunt.reading import BUILT_IN, Comparison
from tests.hunt.search import holds
from tests.hunt.terms import ZERO, BeyondReach, number, ordered

_ROUNDING = mp.mpf(10) ** -90
_NUDGE = mp.mpf(10) ** -36
_LOG_TIMES = np.arange(-40, 160, 0.005)


def nudged(point, space, distance=_NUDGE):
    """Points very near, in opposite pairs."""
    coordinates = [*space.instance.coordinates, space.instance.time, space.instance.level]
    for direction in np.random.default_rng(0).normal(size=(3, len(coordinates))).tolist():
        for step in (distance, -distance):
            yield point.moved({s: point(s) + step * x for s, x in zip(coordinates, direction, strict=True)})


def _size(term):
    return BUILT_IN["abs"](term)


class Obligation:
    def __init__(self, label, space):
        self.label, self.space = label, space

    def suspects(self):
        return self.space.sample(3)

    def fails_at(self, point):
        return holds(point, self.space.conditions) and self._fails_at(point)

    def counterexample(self):
        for point in self.suspects():
            try:
                if self.fails_at(point):
                    return point
            except BeyondReach:
                continue
        return None


class Inequality(Obligation):
    """It says nothing where a side is undefined."""

    def __init__(self, label, space, left, relation, right):
        super().__init__(label, space)
        self.comparison = Comparison(left, relation, right)

    def suspects(self):
        left, relation, right = self.comparison
        excess = {"==": _size(left - right), "!=": -_size(left - right)}.get(relation, left - right)
        points, scores = self.space.maximise(excess / (_size(left) + _size(right) + number(1) / 10**6))
        suspects = points[:, scores > 1e-13].T
        yield from map(self.space.point, [*suspects[:2], *suspects[2::5]])
        if relation in ("<", "!="):
            yield from (self.space.point(column, simple=True) for column in points[:, scores > -1e-3].T[:4])

    def _fails_at(self, point):
        left, relation, right = self.comparison
        try:
            excess, scale = point(left - right), 1 + abs(point(left))
        except Undefined:
            return False
        if relation in ("<", "!=") and excess == 0:
            return not any(0 < abs(point(side)) < _ROUNDING for side in (left, right))
        return relation != "!=" and (abs(excess) if relation == "==" else excess) > _ROUNDING * scale


class Regular(Obligation):
    """Order -1 is defined, 0 is continuous too, and 1 is continuously differentiable too."""

    def __init__(self, label, space, term, order):
        super().__init__(label, space)
        self.term, self.order = term, order

    def _edges(self):
        """Terms at whose zeros something may go wrong."""
        for part in ordered([self.term]):
            is_polynomial = part.op == "pow" and part.args[1].value in range(100)
            if part.op in ("if", "log", "length", "pow") and not is_polynomial and part.args[0].symbols:
                yield part.args[0]

    def suspects(self):
        space = self.space
        finite = np.isfinite(Tape([self.term], space.symbols)(space.points)[0])
        yield from map(space.point, space.points[:, ~finite].T[:3])
        for edge in list(dict.fromkeys(self._edges()))[:6]:
            points, scores = space.maximise(-_size(edge), 8)
            near = points[:, scores > -1e-3].T
            yield from (space.point(column, simple=True) for column in [*near[:1], *near[3::8]])
            if self.order >= 0 and len(near) and not set(space.instance.coordinates).isdisjoint(edge.symbols):
                yield from self._on_edge(space.point(near[-1]), edge)

    def _on_edge(self, point, edge):
        """By Newton's method, if that reaches the edge."""
        coordinates, gradient = self.space.instance.coordinates, self.space.instance.gradient(edge)
        with suppress(Undefined, BeyondReach):
            for _ in range(10):
                if point(edge) == 0:
                    return [point]
                slopes = [point(part) for part in gradient]
                step = point(edge) / (mp.fdot(slopes, slopes) or 1)
                point = point.moved({s: point(s) - step * x for s, x in zip(coordinates, slopes, strict=True)})
        return []

    def _fails_at(self, point):
        try:
            point(self.term)
        except Undefined:
            return True
        if self.order < 0:
            return False
        try:
            wide, narrow = (self._spread(point, distance) for distance in (_NUDGE, _NUDGE**2))
        except Undefined:
            return False
        return narrow > max(wide / 1000, 1e-20)

    def _spread(self, point, distance):
        """How much the term and its gradient vary within this distance."""
        near = [other for other in nudged(point, self.space, distance) if holds(other, self.space.conditions)]
        slopes = zip(*(self._gradient_at(other, distance) for other in near), strict=True) if self.order else ()
        rows = [[other(self.term) for other in (point, *near)], *slopes]
        return max(max(row) - min(row) for row in rows)

    def _gradient_at(self, point, distance):
        try:
            return [point(part) for part in self.space.instance.gradient(self.term)]
        except Undefined:  # As for the root of a term that is 0 all around.
            step = distance / 10**6
            moved = (point.moved({s: point(s) + step}) for s in self.space.instance.coordinates)
            return [(other(self.term) - point(self.term)) / step for other in moved]


def time_slices(term, space, point):
    """In floats, the parts of the integral over t > 0 that belong to each of a fine grid of times."""
    points = np.repeat([[float(point(symbol))] for symbol in space.symbols], len(_LOG_TIMES), axis=1)
    points[space.rows[space.instance.time]] = times = np.exp(_LOG_TIMES)
    slices = Tape([term], space.symbols)(points)[0] * times * (_LOG_TIMES[1] - _LOG_TIMES[0])
    slices[np.isnan(slices) & (times > 100)] = 0  # Overflow, in a term that is long since negligible.
    return slices


class IntegralOfSurplus(Obligation):
    """Property (b). It can fail only where its pointwise form does."""

    def __init__(self, label, space, fall, descent):
        super().__init__(label, space)
        self.surplus, self.pointwise = descent - fall, Inequality(label, space, fall, "<=", descent)

    def suspects(self):
        return self.pointwise.suspects()

    def _fails_at(self, point):
        slices = time_slices(self.surplus, self.space, point)
        if not self.pointwise.fails_at(point.moved({self.space.instance.time: np.exp(_LOG_TIMES[slices.argmin()])})):
            return False
        if not abs(slices.sum()) > 0.02 * abs(slices).sum():
            raise BeyondReach("an integral too near 0")
        return slices.sum() < 0


class Converges(Obligation):
    def __init__(self, label, space, term):
        super().__init__(label, space)
        self.term = term

    def _fails_at(self, point):
        """Far out, and very early, t times an integrable term must be falling away."""
        try:
            for times in ((10**400, 10**800), (mp.mpf(10) ** -100, mp.mpf(10) ** -200)):
                nearer, farther = (t * point.moved({self.space.instance.time: t})(self.term) for t in times)
                if farther > 0 and farther >= nearer * (1 - mp.mpf(10) ** -20):
                    return True
        except Undefined:
            return True
        return False


class Vanishes(Converges):
    def _fails_at(self, point):
        try:
            nearer, farther = (point.moved({self.space.instance.time: 10**k})(self.term) for k in (400, 800))
        except Undefined:
            return True
        return farther > 0 and farther >= nearer * (1 - mp.mpf(10) ** -20)


def non_negative(label, space, term):
    return Inequality(label, space, ZERO, "<=", term)
