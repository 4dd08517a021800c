"""Differential evolution over the genes, and the way from a run that fails in floats to plain exact numbers."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyapsym.logic.algorithms.counterexample import MOST_STEPS
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.trials import Trial
from lyapsym.tactics.algorithms.hunt.floats import Floats, Values, holds
from lyapsym.tactics.algorithms.hunt.genes import OFFSET, SCALE
from lyapsym.tactics.algorithms.hunt.population import Genes, Population, columns
from lyapsym.tactics.algorithms.hunt.scores import DEAD, Scores, first_failures

_MOST_PATHS = 20_000
"""Of all the examples together."""
_CONFIRMED, _ROUNDS, _FLOW_STEPS = 12, 6, 24
_OPERATION, _ENTRY, _GENERATION = 1.5e-6, 2e-9, 3e-3
"""Rough seconds. The search is cut by this count and not by the clock, so that it finds the same on every machine."""


@dataclass(frozen=True)
class Stage:
    steps: int
    seconds: float
    count: int = 256
    longest: int = 0
    """The best examples are then followed for this many steps."""


class Evolution:
    def __init__(self, example: Example, trial: Trial, stage: Stage, seed: int) -> None:
        self._example, self._trial, self._stage = example, trial, stage
        self._steps = max(stage.steps, _FLOW_STEPS * example.method.is_flow) if trial.branches else 0
        while len(trial.branches) ** self._steps * min(stage.count, 32) > _MOST_PATHS and self._steps > 1:
            self._steps -= 1
        self._population = Population(example, trial, self._steps or stage.steps)
        self._recipe, self._scores = self._population.recipe, Scores(trial, example.method.is_flow)
        self._paths = max(1, len(trial.branches)) ** self._steps
        self._count = max(32, min(stage.count, _MOST_PATHS // self._paths)) if self._recipe.genes else 1
        self._generator = np.random.default_rng(seed)

    def candidates(self, deadline: float) -> Iterator[list[dict[str, Any]]]:
        """For each run that fails in floats, some ways to write it exactly, from the plainest."""
        raw = self._generator.random((len(self._recipe.genes), self._count))
        raw = yield from self._evolved(raw, self._steps, deadline)
        longest = min(self._stage.longest, int(3 * self._stage.seconds / (_OPERATION * self._scores.size)))
        if longest > self._steps and self._paths == 1 and self._trial.branches and not self._recipe.fixes_horizon:
            # The best of a short run may be fitted to its length, so fresh ones go along.
            for steps in [5 * self._steps] * (20 * self._steps < longest) + [longest]:
                raw[:, self._count // 2 :] = self._generator.random(raw[:, self._count // 2 :].shape)
                raw = yield from self._evolved(raw, steps, deadline)

    def _evolved(self, raw: Floats, steps: int, deadline: float) -> Generator[list[dict[str, Any]], None, Floats]:
        """Returns the last generation, from the best."""
        trials, fitness, seconds = raw, np.full(self._count, -np.inf), self._stage.seconds
        # A failure that comes late shows first in how slowly the run falls.
        is_late = self._stage.longest and not self._recipe.fixes_horizon and self._trial.kind == "show"
        # Far from 0, a long run would end in rounding noise.
        is_pinned = np.array(
            [bool(self._stage.longest) and kind is OFFSET for kind in self._recipe.genes.values()], bool
        )
        while seconds > 0 and time.time() < deadline:
            trials[is_pinned] = 0.5
            table = self._table(self._population.decoded(trials), self._count, steps)
            yield from self._failures(trials, table)
            scores = table[3 * len(table) // 4 if is_late else 0 :]
            scores = np.where(scores.max(0) == DEAD, np.minimum(scores[-1], DEAD), scores.max(0))
            raw, fitness = np.where(scores >= fitness, trials, raw), np.maximum(scores, fitness)
            seconds -= self._cost(len(table), self._count) if self._recipe.genes else np.inf
            trials = self._offspring(raw, fitness)
        return raw[:, np.argsort(-fitness)]

    def _cost(self, steps: int, count: int) -> float:
        entries = count * max(steps, 2 * self._paths)
        return _GENERATION * self._example.layout.samples**2 + self._scores.size * (
            steps * _OPERATION + entries * _ENTRY
        )

    def _offspring(self, raw: Floats, fitness: Floats) -> Floats:
        generator, count = self._generator, self._count
        leaders = np.argsort(-fitness)[generator.integers(max(1, count // 8), size=count)]
        first, second = generator.integers(count, size=(2, count))
        stride = generator.uniform(0.1, 0.9, count)
        moved = raw[:, leaders] + stride * (raw[:, first] - raw[:, second]) * generator.choice([0.1, 1], count)
        moved = np.where(generator.random(raw.shape) < 0.85, moved, raw)
        return np.clip(
            np.where(generator.random(raw.shape) < 0.5 / max(1, len(raw)), generator.random(raw.shape), moved), 0, 1
        )

    def _table(self, genes: Values, count: int, steps: int, is_fine: bool = False) -> Floats:
        """`is_fine` takes other rounding errors, and for a flow a shorter step."""
        _, numbers, margins = self._population.fitted(genes, count, 24 if is_fine else 13)
        is_allowed = holds(margins)
        if self._example.method.is_flow:
            steps = self._steps * (2 if is_fine else 1)
        elif not self._recipe.fixes_horizon:
            steps = steps if self._paths == 1 else min(steps, self._steps)
        else:
            horizons = np.broadcast_to(numbers["T"], count)
            is_allowed = is_allowed & (horizons <= (MOST_STEPS if self._paths == 1 else self._steps))
            steps = int(horizons[is_allowed].max(initial=1))
        if is_fine:
            numbers = {name: np.asarray(value, np.longdouble) for name, value in numbers.items()}
        table = self._scores.table(numbers, count, steps, self._recipe.fixes_horizon)
        return np.where(is_allowed, table, 2 * DEAD + margins).astype(float)

    def _failures(self, raw: Floats, table: Floats) -> Iterator[list[dict[str, Any]]]:
        fails, rows = first_failures(table)
        sizes = table[rows, np.arange(len(rows))]
        if not fails.any():
            return
        kinds = zip(self._recipe.genes.values(), raw, strict=True)
        plain = sum((kind.decode(row) == 1 for kind, row in kinds if kind is SCALE), np.zeros(len(rows)))
        chosen = np.lexsort((-sizes, -plain, rows, ~fails))[: min(_CONFIRMED, fails.sum())]
        genes = self._population.decoded(raw[:, chosen])
        again = self._table(genes, len(chosen), rows[chosen].max() + 1, is_fine=True)
        again = (
            again[-1]
            if self._example.method.is_flow
            else again[np.minimum(rows[chosen], len(again) - 1), np.arange(len(chosen))]
        )
        for place in np.flatnonzero(np.abs(again - sizes[chosen]) <= 0.3 * sizes[chosen] * (1 - sizes[chosen]) ** 2)[
            :1
        ]:
            found = {name: float(row[place]) for name, row in genes.items()}
            forms = self._written(found, int(rows[chosen[place]]), float(again[place]))
            yield [*{repr(data): data for data in forms}.values()]

    def _written(self, genes: Genes, steps: int, score: float) -> Iterator[dict[str, Any]]:
        extra = int(self._trial.kind == "method")  # It may be the next step that has no value.
        genes = self._simplified(genes, steps + steps // 4 + extra, min(score / 2, 1e-3))
        table = self._table(columns([genes]), 1, steps + steps // 4 + extra, is_fine=True)
        row = int(first_failures(table)[1][0])
        steps, score = max(1, row + extra), float(table[row, 0])
        for slack, inward in ((min(0.05, score / 4), 0), (min(1e-4, score / 20), 0), (min(1e-4, score / 20), 1e-7)):
            yield self._population.written(genes, steps, abs(slack), inward)

    def _simplified(self, genes: Genes, steps: int, least: float) -> Genes:
        """Gives as many genes as it can a plainer value, while the run still fails."""

        def failing(options: list[Genes]) -> Floats:
            return self._table(columns(options), len(options), steps).max(0) > least

        for _ in range(_ROUNDS):
            changes = [(name, x) for name, value in genes.items() for x in self._recipe.genes[name].simpler(value)]
            fails = failing([genes | {name: x} for name, x in changes]) if changes else []
            best = dict(reversed([change for change, works in zip(changes, fails, strict=True) if works]))
            if not best:
                break
            ordered = [(name, best[name]) for name in genes if name in best]
            options = [genes | dict(ordered[: end + 1]) for end in range(len(ordered))]
            options += [options[-1] | {name: genes[name]} for name in best]
            scored = [
                (sum(a[name] != genes[name] for name in genes), a)
                for a, works in zip(options, failing(options), strict=True)
                if works
            ]
            genes = max(scored, key=lambda pair: pair[0], default=(0, genes))[1]
        return genes
