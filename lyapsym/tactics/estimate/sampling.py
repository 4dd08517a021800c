"""Tests whether points satisfy some hypotheses, and samples such points at every scale."""

from functools import cached_property, lru_cache

import numpy as np

from lyapsym.kernel.terms import ONE, ZERO, Term, compare, subterms
from lyapsym.prove.float_errors import Program
from lyapsym.prove.floats import Array, to_float
from lyapsym.tactics.estimate.coefficients import coefficients_in, conjuncts
from lyapsym.tactics.estimate.newton import descend, natural_scales
from lyapsym.tactics.estimate.projection import Solver, plan

_DRAWS = 900
_ENOUGH = 150


def extent(*terms: Term) -> float:
    """The largest factor by which a number in `terms` differs from 1, up to 1e12."""
    sizes = [abs(to_float(term.value)) for term in subterms(*terms) if term.op == "num"]
    return min(max((max(size, 1 / size) for size in sizes if size), default=1.0), 1e12)


def powers_of_ten(generator: np.random.Generator, low: float, high: float, shape: int | tuple[int, ...]) -> Array:
    return np.exp(generator.uniform(2.3 * low, 2.3 * high, shape))


class Region:
    """The set where some hypotheses hold. Points are the columns of an array with a row for each of `names`."""

    def __init__(
        self, hypotheses: tuple[Term, ...], names: tuple[str, ...], params: tuple[str, ...], integers: frozenset[str]
    ) -> None:
        self.names = names
        self.extent = extent(*hypotheses)
        conditions = list(dict.fromkeys(conjuncts(hypotheses)))
        relations = [c for c in conditions if c.op in (">=", ">", "==")]
        others = [c for c in conditions if c not in relations]
        self._solvers = plan(relations, names, {*params, *integers})
        self._program = Program([c.args[0] for c in relations] + [Term("if", (c, ONE, ZERO)) for c in others], names)
        ops = np.array([c.op if c in relations else ">" for c in relations + others], str)[:, None]
        self._equations, self._closed = ops == "==", ops == ">="
        self._relations, self._leniency = relations, 0.0
        self._integers = [row for row, name in enumerate(names) if name in integers]
        self.params = [names.index(name) for name in params]
        self.free = np.array([row for row in range(len(names)) if row not in self.params + self._integers], int)
        self._lows: dict[Term, tuple[Array, Array]] = {}

    def repair(self, points: Array) -> Array:
        points = points.copy()
        self._round(points)
        for solver in self._solvers:
            solver.apply(points)
            if solver.row in self._integers:
                self._round(points)
        return points

    def _round(self, points: Array) -> None:
        if self._integers:
            points[self._integers] = np.rint(points[self._integers])

    def _margins(self, points: Array) -> Array:
        """A margin for each hypothesis at each point. It is positive where the hypothesis holds, allowing for
        rounding."""
        values, errors = self._program(points)
        margins = np.where(self._closed & (values == 0), 1.0, values + (self._leniency - 1) * errors)
        return np.where(self._equations, 1e3 * errors + 1e-300 - np.abs(values), margins)

    def contains(self, points: Array) -> Array:
        return (self._margins(points) > 0).all(axis=0)

    def _violation(self, points: Array) -> tuple[Array, Array]:
        violation = np.maximum(-self._margins(self.repair(points)), 0).sum(axis=0)
        return violation, np.isfinite(violation)

    def edge_near(self, point: Array) -> Solver | None:
        """A solver that holds points on a boundary near `point`, if there is one that repair does not reach."""
        if not self._relations or not len(self.free):
            return None
        probes = np.repeat(point[:, None], len(self.free) + 1, axis=1)
        probes[self.free, np.arange(len(self.free))] += 1e-6 * natural_scales(point[:, None])[self.free, 0]
        values = self._program(probes)[0][: len(self._relations)]
        slopes = np.abs(values[:, :-1] - values[:, -1:]) * 1e6
        distances = np.nan_to_num(values[:, -1] / slopes.max(axis=1), nan=np.inf)
        for place in np.argsort(distances):
            term, name = self._relations[place].args[0], self.names[self.free[slopes[place].argmax()]]
            if distances[place] < 0.02 and coefficients_in(term, name) is None:
                return Solver(name, [compare(term, "==")], self.names)
        return None

    def keep(self, points: Array) -> Array:
        """Those of `points` that lie in the region once repaired."""
        points = self.repair(points)
        return points[:, self.contains(points)]

    def _draw(self, generator: np.random.Generator) -> Array:
        """Draws points: a third of ordinary size, a third at one random scale, and a third with a scale for each
        row."""
        shape, third = (len(self.names), _DRAWS), _DRAWS // 3
        decades = 12 + np.log10(self.extent)
        spreads = generator.choice([0.15, 0.4, 1.0], _DRAWS) * decades * 2.3
        logs = generator.uniform(-1, 1, shape) * spreads
        logs[:, :third] = generator.uniform(-1, 1.5, third)
        logs[:, third : 2 * third] = logs[:1, third : 2 * third]
        points = generator.standard_normal(shape) * np.exp(logs)
        points[:, third:][generator.random((shape[0], _DRAWS - third)) < 0.1] = 0
        for row in self.params:
            usual = np.exp(generator.uniform(-1.2, 1.2, _DRAWS)) * generator.choice([-1, 1], _DRAWS)
            usual *= 4 if row in self._integers else 1
            points[row, : 2 * third] = usual[: 2 * third]
            points[row] = np.where(generator.random(_DRAWS) < 0.3, usual, points[row])
        return points

    @cached_property
    def samples(self) -> Array:
        """Points of the region, the most ordinary first. Empty if none was found."""
        generator = np.random.default_rng(0)
        drawn = self.repair(self._draw(generator))
        found = drawn[:, self.contains(drawn)]
        if found.shape[1] == _DRAWS and not self._solvers:
            return found
        if found.shape[1] < _ENOUGH:
            found = np.hstack([self._enter(drawn), found])
        if not found.shape[1]:
            self._leniency = 1e3  # The region may have no interior.
            found = self.keep(np.hstack([drawn, np.rint(drawn)]))
        for _ in range(3 if found.shape[1] else 0):
            plenty = found.shape[1] >= _ENOUGH
            found = np.hstack([found, self.keep(self._spread(found, generator))])
            if plenty:
                break
        return found[:, np.argsort(self._oddness(found), kind="stable")]

    def _oddness(self, points: Array) -> Array:
        sizes = np.abs(np.log(np.abs(points) + 1e-30))
        return np.floor(np.maximum(sizes.max(axis=0, initial=0) - 1, 0) / 2)

    def _enter(self, points: Array) -> Array:
        """Finds points of a region too small to hit at random, such as a low level set, by descending into it."""
        order = np.argsort(self._violation(points)[0][: _DRAWS // 3])
        starts = points[:, order[np.arange(self.starts) ** 2]]
        return self.keep(descend(self._violation, starts, self.free, 30, enough=0)[0])

    def _spread(self, points: Array, generator: np.random.Generator) -> Array:
        """Points between and around `points`, many of which repair has left on the boundary."""
        count = _DRAWS // 2
        one, other = (points[:, (generator.random(count) ** 2 * points.shape[1]).astype(int)] for _ in range(2))
        between = one + (other - one) * generator.uniform(-0.2, 1.2, (len(points), count))
        near = one + generator.standard_normal(one.shape) * powers_of_ten(generator, -4, 0, count) * (np.abs(one) + 0.1)
        return np.where(generator.random(count) < (0.75 if points.shape[1] >= _ENOUGH else 0.4), between, near)

    @property
    def starts(self) -> int:
        """How many Newton descents are affordable at once."""
        return int(np.clip(400 // max(len(self.free), 1) ** 2, 1, 8))

    def lows(self, term: Term) -> tuple[Array, Array]:
        """Local minimisers of the non-negative `term`, and points on the way to them, which follow its valleys."""
        if term not in self._lows:
            program = Program([term], self.names)

            def objective(points: Array) -> tuple[Array, Array]:
                points = self.repair(points)
                values, errors = program(points)
                return values[0] + errors[0], self.contains(points)

            usual = self.samples[:, : _DRAWS // 3]
            values = objective(usual)[0]
            order = np.argsort(values)[: np.isfinite(values).sum()]
            chosen = order[(np.linspace(0, 0.9, self.starts) ** 2 * len(order)).astype(int)] if len(order) else order
            enough = 1e-15 * values[chosen].min(initial=1.0)
            ends, path = descend(objective, usual[:, chosen], self.free, 12, enough, gain=0.01)
            self._lows[term] = self.repair(ends), path
        return self._lows[term]


@lru_cache(maxsize=64)
def region(
    hypotheses: tuple[Term, ...], names: tuple[str, ...], params: tuple[str, ...], integers: frozenset[str]
) -> Region:
    return Region(hypotheses, names, params, integers)
