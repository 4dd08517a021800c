"""Searches for a real run that breaks a check of a method spec. What it returns has passed the exact check."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.work import PastLimit, allowance
from lyapsym.language.problem import Problem
from lyapsym.logic.algorithms.counterexample import MOST_WORK, can_be_refuted, followed
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.trials import Trial, trial_of
from lyapsym.logic.findings import Evidence
from lyapsym.tactics.algorithms.hunt.evolution import Evolution, Stage
from lyapsym.tactics.algorithms.hunt.layouts import layout_for
from lyapsym.tactics.searched_evidence import SearchedEvidence

_QUICK = ((0, 1, 1, Stage(8, 0.012, 128, longest=100)), (2, 2, 1, Stage(4, 0.025, 192)))
_THOROUGH = (
    (0, 1, 1, Stage(32, 0.06, longest=4000)),
    (0, 2, 1, Stage(8, 0.15)),
    (2, 1, 1, Stage(6, 0.15)),
    (0, 2, 2, Stage(8, 0.15)),
    (2, 2, 1, Stage(4, 0.3)),
    (3, 1, 1, Stage(60, 0.15, 512, longest=2500)),
    (0, 2, 1, Stage(60, 0.2, 128, longest=4000)),
    (3, 2, 1, Stage(12, 0.5)),
    (2, 1, 2, Stage(10, 0.3)),
    (3, 1, 1, Stage(40, 0.25, 512, longest=2500)),
)
"""Pieces, samples and the least size, each with the effort to spend on them."""
_BEFORE_PROGRAMS = 6
"""After this many of those, a semidefinite program looks for the worst case of a few steps."""
_MOST_CELLS = 300
"""Of data, beyond which a quick search would not be quick."""


def find_counterexample(
    problem: Problem, check: str, deadline: float, thorough: bool, evidence: Evidence
) -> Any | None:
    """The data that `refutation` accepts. `deadline` is by the clock of `time.time`."""
    for data, goals in followed_runs(problem, check, deadline, thorough):
        if is_settled(goals, evidence):
            return data
    return None


def is_settled(goals: list[Goal], evidence: Evidence) -> bool:
    if not all(isinstance(evidence.decide(goal, Effort.QUICK, refute=False), Proved) for goal in goals):
        return False
    if isinstance(evidence, SearchedEvidence):  # A proof that trusts z3 would not do.
        evidence.certify(goals)
    return all(evidence.proved[goal].proof for goal in goals)


def followed_runs(problem: Problem, check: str, deadline: float, thorough: bool) -> Iterator[tuple[Any, list[Goal]]]:
    """Runs that break the check, each with the hypotheses that are left for the prover."""
    cells = sum(len(random.rows) * len(random.rows[0]) for random in problem.randoms if random.rows)
    if not can_be_refuted(problem, check) or (cells > _MOST_CELLS and not thorough):
        return
    for data in _candidates(problem, check, deadline, thorough):
        with suppress(Unsupported):
            if time.time() < deadline:
                yield data, followed(problem, check, data, MOST_WORK // (4 if thorough else 40))[1]


def _candidates(problem: Problem, check: str, deadline: float, thorough: bool) -> Iterator[Any]:
    for seed, (example, trial, stage) in enumerate(_stages(problem, check, deadline, thorough)):
        if thorough and seed == _BEFORE_PROGRAMS:
            from lyapsym.tactics.algorithms.hunt.worst_case import worst_runs

            yield from worst_runs(problem, check, deadline)
        with suppress(Unsupported, RecursionError), np.errstate(all="ignore"):
            candidates = Evolution(example, trial, stage, seed + 100 * thorough).candidates(deadline)
            yield from chain.from_iterable(islice(candidates, 2 if thorough else 1))


def _stages(problem: Problem, check: str, deadline: float, thorough: bool) -> Iterator[tuple[Example, Trial, Stage]]:
    built: dict[str, tuple[Example, Trial] | None] = {}
    for pieces, samples, size, stage in _THOROUGH if thorough else _QUICK:
        if time.time() > deadline:
            return
        layout = layout_for(problem, pieces, samples, size)
        if repr(layout) not in built:
            built[repr(layout)] = None
            with suppress(Unsupported, RecursionError, PastLimit), allowance(1000 * thorough, 0):
                example = Example(problem, layout)
                built[repr(layout)] = example, trial_of(example, check)
        if found := built[repr(layout)]:
            yield *found, stage
