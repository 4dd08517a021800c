"""Searches for a counterexample in floating point, by many small runs of an evolution strategy at many scales.

Each run adapts its covariance (Hansen, "The CMA evolution strategy: a tutorial", 2016), so it follows narrow valleys
and boundaries. It only ranks points: first by how far they are outside the hypotheses, then by the conclusion.
"""

import numpy as np
from flint import fmpq

from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import ONE, RELATIONS, ZERO, Term, add, compare, num
from lyapsym.prove.chart import Chart
from lyapsym.prove.endpoints import irrational_corners
from lyapsym.prove.floats import Array, compile_terms, without_overflow
from lyapsym.prove.simple_numbers import rounded

_SPECIAL = np.array([0, 0, 1, 1, -1, 2, -2, 0.5, -0.5, 3, 10, -10, 0.1])
_NOISE = 1e-13


def find_witness(goal: Goal, runs: int, generations: int, checks: int) -> dict[str, Term] | None:
    """A verified counterexample, or None after `generations` generations of `runs` runs or `checks` failed checks."""
    for corner in irrational_corners(goal):
        if is_witness(goal, corner):
            return corner
    landscape = _Landscape(goal, checks)
    if not landscape.names:
        return landscape.verified(np.zeros(0))
    with np.errstate(all="ignore"):
        return _evolve(landscape, np.random.default_rng(runs), runs, generations)


class _Landscape:
    """Evaluates a goal in floating point, and verifies the points that seem to refute it."""

    def __init__(self, goal: Goal, checks: int) -> None:
        self._chart, self._checks = Chart(goal), checks
        *constraints, objective = map(without_overflow, self._chart.conditions or [compare(ONE, ">=")])
        self.names = self._chart.names
        self.is_strict = objective.op == ">="
        """Whether the conclusion fails where its margin is 0."""
        self._integers = [row for row, name in enumerate(self.names) if name in goal.integers]
        size = _size(objective.args[0]) if objective.op in RELATIONS else ONE
        self._evaluate = compile_terms([objective, size, *constraints], self.names)
        self._refused: set[tuple[Term, ...]] = set()

    def snapped(self, points: Array) -> Array:
        points = points.copy()
        points[self._integers] = np.round(points[self._integers])
        return points

    def measure(self, points: Array) -> tuple[Array, Array, Array]:
        """For each point: how far it is outside the hypotheses, the conclusion's margin, and its relative margin."""
        values = self._evaluate(self.snapped(points))
        outside = np.log1p(np.maximum(-values[2:], 0)).sum(axis=0)
        outside = np.where(np.isfinite(outside) & ~np.isnan(values[0]) & np.isfinite(values[1]), outside, np.inf)
        return outside, -values[0], -values[0] / (values[1] + 1e-290)

    def verified(self, point: Array, digits: tuple[int, ...] = (17,)) -> dict[str, Term] | None:
        if not np.isfinite(point).all():
            return None
        exact = [fmpq(*float(x).as_integer_ratio()) for x in self.snapped(point)]
        for count in digits:
            tiny = fmpq(1, 10 ** (count + 1)) if count < 17 else 0
            trial = tuple(num(rounded(x, count)) if abs(x) > tiny else ZERO for x in exact)
            if trial in self._refused or len(self._refused) >= self._checks:
                continue
            free = dict(zip(self.names, trial, strict=True))
            if self._chart.refutes(free):
                return self._chart.simplest_witness(free)
            self._refused.add(trial)
        return None


def _size(term: Term) -> Term:
    while term.op == "mul" and len(term.args) == 2 and term.args[0].op == "num":
        term = term.args[1]
    return add(Term("abs", (part,)) for part in term.args) if term.op == "add" else ONE


def _scatter(random: np.random.Generator, dimension: int, count: int) -> Array:
    """Draws starting points: some of size about 1, some of all sizes, and some at or near simple values."""
    spread = random.choice([0.2, 0.5, 1.0, 3.0], size=count)
    exponents = spread * (
        random.normal(size=count) + random.normal(size=(dimension, count)) * (random.random(count) < 0.5)
    )
    points = random.normal(size=(dimension, count)) * 10.0**exponents
    points = np.where(random.random(count) < 0.4, np.abs(points), points)
    special = random.choice(_SPECIAL, size=(dimension, count))
    special += (random.random(count) < 0.5) * random.normal(size=special.shape) * 10.0 ** random.uniform(-7, -1, count)
    return np.where(random.random((dimension, count)) < random.choice([0, 0, 0.5, 1], size=count), special, points)


def _evolve(land: _Landscape, random: np.random.Generator, runs: int, generations: int) -> dict[str, Term] | None:
    dimension = len(land.names)
    pool = 100
    points = _scatter(random, dimension, runs * pool)
    outside, margin, relative = land.measure(points)
    if witness := _examine(land, points, outside, relative):
        return witness
    is_relative = (np.arange(runs) % 2 == 0)[:, None]
    scores = np.where(is_relative, relative.reshape(runs, pool), margin.reshape(runs, pool))
    # Runs that choose their start from few points keep the search wide.
    chosen_from = np.arange(pool) < np.array([3, 3, 15, 15, pool, pool])[np.arange(runs) % 6, None]
    starts = np.lexsort((scores, np.where(chosen_from, outside.reshape(runs, pool), np.inf)))[:, 0]
    strategy = _Strategies(points.T.reshape(runs, pool, dimension)[np.arange(runs), starts])
    for _ in range(generations):
        offspring = strategy.offspring(random)
        points = offspring.reshape(-1, dimension).T
        outside, margin, relative = land.measure(points)
        if witness := _examine(land, points, outside, relative):
            return witness
        scores = np.where(is_relative, relative.reshape(runs, -1), margin.reshape(runs, -1))
        strategy.select(np.lexsort((scores, outside.reshape(runs, -1))))
    # A goal can fail at a single point, which the runs then approach but never reach.
    outside, margin, _ = land.measure(strategy.centres().T)
    for run in np.argsort(outside + np.maximum(margin, 0))[:8]:
        if witness := land.verified(strategy.centres()[run], (1, 3)):
            return witness
    return None


def _examine(land: _Landscape, points: Array, outside: Array, relative: Array) -> dict[str, Term] | None:
    candidates = np.flatnonzero((outside == 0) & ((relative < -_NOISE) | ((relative == 0) & land.is_strict)))
    if not len(candidates):
        return None
    # Of clear violations, those at moderate sizes are least likely to be rounding errors.
    extremity = np.abs(np.log10(np.abs(points[:, candidates]) + 1e-300 + (points[:, candidates] == 0))).max(axis=0)
    return land.verified(
        points[:, candidates[np.argmin(extremity - np.log10(_NOISE - relative[candidates]).clip(max=0) / 2)]]
    )


class _Strategies:
    """Independent runs of the evolution strategy, advanced together. The first axis of each array is the run."""

    def __init__(self, starts: Array) -> None:
        runs, n = starts.shape
        self._origins = starts
        # These runs move by factors, and so follow a valley such as x*y = 1 to any scale.
        self._is_geometric = (np.arange(runs) // 6 % 3 == 2)[:, None]
        self._means = starts = np.where(self._is_geometric, 1.0, starts)
        self._count = 8 + 2 * min(n, 10)
        weights = np.log(self._count / 2 + 0.5) - np.log(np.arange(1, self._count // 2 + 1))
        self._weights = weights / weights.sum()
        self._mass = 1 / (self._weights**2).sum()
        self._shapes = np.eye(n) * (0.3 * np.abs(starts) + 0.03 * np.abs(starts).mean(axis=1)[:, None] + 1e-9)[:, None]
        self._paths = np.zeros((runs, n))
        self._steps = np.zeros((runs, self._count, n))

    def offspring(self, random: np.random.Generator) -> Array:
        self._steps = random.standard_normal(self._steps.shape)
        return self._placed(self._means[:, None] + self._steps @ self._shapes)

    def centres(self) -> Array:
        return self._placed(self._means[:, None])[:, 0]

    def _placed(self, points: Array) -> Array:
        return np.where(self._is_geometric[:, None], self._origins[:, None] * np.exp(points - 1), points)

    def select(self, ranking: Array) -> None:
        """Updates each run from its ranked offspring, by Beyer and Sendhoff's matrix adaptation."""
        n = self._means.shape[1]
        best = np.take_along_axis(self._steps, ranking[:, : len(self._weights), None], axis=1)
        step = self._weights @ best
        self._means = self._means + (step[:, None] @ self._shapes)[:, 0]
        memory = (self._mass + 2) / (n + self._mass + 5)
        self._paths = (1 - memory) * self._paths + np.sqrt(self._mass * memory * (2 - memory)) * step
        path_rate, spread_rate = (
            2 / ((n + 1.3) ** 2 + self._mass),
            min(0.6, 3 * self._mass / ((n + 2) ** 2 + self._mass)),
        )
        length = np.linalg.norm(self._paths, axis=1)
        directions = self._paths / np.maximum(1, length / (2 * np.sqrt(n)))[:, None]
        change = path_rate * directions[:, :, None] * directions[:, None, :]
        change += spread_rate * (best.transpose(0, 2, 1) * self._weights) @ best
        change = change / 2 + (1 - (path_rate + spread_rate) / 2) * np.eye(n)
        growth = np.exp(np.minimum(0.7, memory / 1.3 * (length / (np.sqrt(n) * (1 - 1 / (4 * n))) - 1)))
        self._shapes = growth[:, None, None] * (change @ self._shapes)
