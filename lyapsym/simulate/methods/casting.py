"""Picks what a method spec leaves open: sizes, params, members of its classes, a way of choosing, and the start."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from flint import arb

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import compare, var
from lyapsym.language.problem import Problem, SpecError
from lyapsym.logic.algorithms.counterexample import read_data
from lyapsym.logic.algorithms.examples.exact import is_number
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.following import Follower
from lyapsym.logic.algorithms.examples.trials import Trial, one_path, whole_run
from lyapsym.report.model import Report
from lyapsym.simulate.plan import Plan
from lyapsym.tactics.algorithms.counterexamples import followed_runs
from lyapsym.tactics.algorithms.hunt import genes
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, holds
from lyapsym.tactics.algorithms.hunt.layouts import layout_for
from lyapsym.tactics.algorithms.hunt.lowest import lowest_point
from lyapsym.tactics.algorithms.hunt.population import Population
from lyapsym.tactics.algorithms.hunt.scores import DEAD, Scores

_DRAWN, _TRIED, _TRIAL_STEPS = 96, 3, 12
_SEARCH_SECONDS = 10
_TYPICAL = {
    genes.SCALE: (0.25, 0.75),
    genes.GAP: (0.58, 0.85),
    genes.SHARE: (0.35, 0.85),
    genes.INNER: (0.2, 0.8),
    genes.OFFSET: (0.85, 0.95),
    genes.SIGNED: (0.75, 0.85),
    genes.TURN: (0.5, 1),
    genes.RARE: (0.991, 1),
}
"""For each kind of gene, the range in which it gives numbers of about unit size, and few that are 0."""


@dataclass(frozen=True)
class Cast:
    example: Example
    run: Trial
    values: dict[str, Floats]
    """The value of each name. T is among them only where the spec leaves no choice of it."""


def cast(problem: Problem, report: Report, plan: Plan, generator: np.random.Generator) -> Cast:
    """The case to run: the report's counterexample if it has one, and else typical values that meet the hypotheses."""
    doubtful = doubted = None
    try:
        for example, run, data in chain(_witnessed(problem, report), _drawn(problem, plan, generator)):
            if doubtful and example is doubted:
                continue
            with suppress(Unsupported):
                follower = Follower(example, run, read_data(problem, data)[1])
                goals, numbers = follower.open_goals(), {x: follower.number(var(x)) for x in follower.values}
                values = {name: np.float64(arb(number)) for name, number in numbers.items() if is_number(number)}
                if not goals or "check" in data:
                    return _with_minimum(Cast(example, run, values))
                doubtful, doubted = doubtful or Cast(example, run, values), example
    except Unsupported as limit:
        raise SpecError(f"cannot simulate this spec. {limit}") from None
    if doubtful is None:
        message = "the simulation found no params, members and start that meet the hypotheses"
        raise SpecError(message, hint="fix params and sizes with --set")
    return _with_minimum(doubtful)


def _witnessed(problem: Problem, report: Report) -> Iterator[tuple[Example, Trial, Any]]:
    deadline = time.time() + _SEARCH_SECONDS
    for check in (check.id for check in report.checks if check.verdict == "refuted" and check.id[:5] != "claim"):
        searches = (followed_runs(problem, check, deadline, thorough) for thorough in (False, True))
        for data, _ in islice(chain.from_iterable(searches), 1):
            if not data.get("interpolated"):
                example = Example(problem, read_data(problem, data)[0], is_strict=False)
                yield example, whole_run(example), data | {"check": check}


def _drawn(problem: Problem, plan: Plan, generator: np.random.Generator) -> Iterator[tuple[Example, Trial, Any]]:
    shapes = [(pieces, 4, size) for size in (plan.size, 1) for pieces in (2, 0)] + [(2, 1, 1), (0, 1, 1)]
    layouts = {repr(layout): layout for layout in (layout_for(problem, *shape) for shape in shapes)}
    limits = []
    for layout in layouts.values():
        try:
            example = Example(problem, layout, is_strict=False)
            run = whole_run(example)
            for horizons in ([compare(var("T") - plan.steps, "==")], []):
                path = one_path(example, replace(run, hypotheses=[*horizons, *run.hypotheses]))
                if found := list(_typical(example, path, plan.steps, generator)):
                    yield from ((example, run, data) for data in found)
                    break
        except Unsupported as limit:
            limits.append(limit)
    if len(limits) == len(layouts):
        raise limits[-1]


def _typical(example: Example, path: Trial, steps: int, generator: np.random.Generator) -> Iterator[Any]:
    population = Population(example, path, steps)
    kinds = population.recipe.genes.values()
    ranges = np.array([_TYPICAL.get(kind, (0, 1)) for kind in kinds]).reshape(-1, 2)
    raw = generator.random((len(kinds), _DRAWN))
    raw[:, : _DRAWN // 2] = ranges[:, :1] + np.diff(ranges) * raw[:, : _DRAWN // 2]
    drawn = {name: np.array([float(f"{x:.2g}") for x in row]) for name, row in population.decoded(raw).items()}
    _, numbers, margins = population.fitted(drawn, _DRAWN)
    is_allowed = holds(margins)
    if example.choices:
        table = Scores(path, False).table(numbers, _DRAWN, _TRIAL_STEPS, False)
        is_allowed = is_allowed & (table[-1] >= DEAD)
    for place in np.flatnonzero(is_allowed)[: _TRIED if kinds else 1]:
        chosen = {name: float(row[place]) for name, row in drawn.items()}
        yield from (population.written(chosen, steps, 0.01, inward) for inward in (0, 1e-7))


def _with_minimum(found: Cast) -> Cast:
    """The case with its centre moved to the result of a local search, if the spec names no minimizer of its formula."""
    example, values = found.example, found.values
    if not example.least_is_bound or example.problem.minimizer:
        return found
    start = np.array(FloatProgram([found.run.first[name] for name in example.point])(values), float)
    centre = [entry.value for entry in example.members.centre]
    return replace(found, values=values | dict(zip(centre, lowest_point(example, values, [start]), strict=True)))
