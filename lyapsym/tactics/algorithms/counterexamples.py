"""Searches for a real run that breaks a check of a method spec. What it returns has passed the exact check."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from lyapsym.calculus.scalars import Unsupported
from lyapsym.kernel.goal import Effort, Proved
from lyapsym.language.problem import Problem
from lyapsym.logic.algorithms.counterexample import MOST_WORK, can_be_refuted, followed
from lyapsym.logic.algorithms.examples.example import Example, Layout
from lyapsym.logic.algorithms.examples.trials import Trial, trial_of
from lyapsym.logic.deciding import Evidence
from lyapsym.tactics.algorithms.hunt.evolution import Evolution, Stage
from lyapsym.tactics.algorithms.hunt.layouts import allowed_sizes, least_batch

_QUICK = ((0, 1, 1, Stage(8, 0.012, 128, longest=100)), (2, 2, 1, Stage(4, 0.025, 192)))
_THOROUGH = (
    (0, 1, 1, Stage(32, 0.06, longest=4000)),
    (0, 2, 1, Stage(8, 0.15)),
    (2, 1, 1, Stage(6, 0.15)),
    (0, 2, 2, Stage(8, 0.15)),
    (2, 2, 1, Stage(4, 0.3)),
    (3, 1, 1, Stage(40, 0.35, 512, longest=2500)),
    (0, 2, 1, Stage(60, 0.2, 128, longest=4000)),
    (3, 2, 1, Stage(12, 0.5)),
    (2, 1, 2, Stage(10, 0.3)),
    (3, 1, 1, Stage(24, 0.35, 512, longest=2500)),
)
"""Pieces, samples and the least size, each with the effort to spend on them."""
_MOST_CELLS = 300
"""Of data, beyond which a quick search would not be quick."""


def find_counterexample(
    problem: Problem, check: str, deadline: float, thorough: bool, evidence: Evidence
) -> Any | None:
    """The data that `refutation` accepts. `deadline` is by the clock of `time.time`."""
    cells = sum(len(random.rows) * len(random.rows[0]) for random in problem.randoms if random.rows)
    if not can_be_refuted(problem, check) or (cells > _MOST_CELLS and not thorough):
        return None
    most_work, most_rejected = (MOST_WORK // 4, 2) if thorough else (MOST_WORK // 40, 1)
    with np.errstate(all="ignore"):
        for seed, (example, trial, stage) in enumerate(_stages(problem, check, deadline, thorough)):
            with suppress(Unsupported, RecursionError):
                candidates = Evolution(example, trial, stage, seed + 100 * thorough).candidates(deadline)
                for data in chain.from_iterable(islice(candidates, most_rejected)):
                    if time.time() < deadline and is_accepted(problem, check, data, evidence, most_work):
                        return data
    return None


def is_accepted(problem: Problem, check: str, data: Any, evidence: Evidence, most_work: int = MOST_WORK) -> bool:
    try:
        _, goals = followed(problem, check, data, most_work)
    except Unsupported:
        return False
    if not all(isinstance(evidence.decide(goal, Effort.QUICK, refute=False), Proved) for goal in goals):
        return False
    getattr(evidence, "certify", len)(goals)  # A proof that trusts z3 would not do.
    return all(evidence.proved[goal].proof for goal in goals)


def _stages(problem: Problem, check: str, deadline: float, thorough: bool) -> Iterator[tuple[Example, Trial, Stage]]:
    assert problem.method
    unknowns = problem.method.unknowns
    has_function = not problem.method.has_formula and problem.has_objective
    has_function = has_function or any(unknown.kind != "operator" for unknown in unknowns.values())
    has_operator = any(unknown.kind == "operator" for unknown in unknowns.values())
    built: dict[str, tuple[Example, Trial] | None] = {}
    for pieces, samples, size, stage in _THOROUGH if thorough else _QUICK:
        if time.time() > deadline:
            return
        sizes = allowed_sizes(problem, 2 if has_operator else size)
        layout = Layout(sizes, pieces * has_function, samples if "f" in unknowns else 1, least_batch(problem))
        if repr(layout) not in built:
            built[repr(layout)] = None
            with suppress(Unsupported, RecursionError):
                example = Example(problem, layout)
                built[repr(layout)] = example, trial_of(example, check)
        if found := built[repr(layout)]:
            yield *found, stage
