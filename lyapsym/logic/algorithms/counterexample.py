"""A check of a method spec is refuted only by a real run, which is given as plain data and followed exactly."""

import re
from dataclasses import replace
from typing import Any

from flint import ctx, fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import check_ids
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.work import WORK_PER_GOAL_PART, PastLimit, allowance
from lyapsym.language.problem import Problem
from lyapsym.logic.algorithms.examples.description import Description
from lyapsym.logic.algorithms.examples.example import Example, Layout
from lyapsym.logic.algorithms.examples.following import Follower
from lyapsym.logic.algorithms.examples.trials import START, trial_of
from lyapsym.logic.findings import Evidence, Finding, unknown
from lyapsym.report.model import Witness

MOST_WORK = 20_000_000
MOST_STEPS = 5000
_LIMITS = {"pieces": (0, 4), "samples": (1, 8), "batch": (1, 64)}
_LARGEST_SIZE = 64
_FRACTION = re.compile(r"-?[0-9]{1,400}(/[1-9][0-9]{0,399})?")
_BITS, _BITS_PER_STEP = 256, 6
"""Balls widen by a factor at each step."""


def can_be_refuted(problem: Problem, check: str) -> bool:
    is_open = problem.method is not None and not problem.method.tuned
    return (
        is_open and check in check_ids(problem) and check.partition(".")[0] in ("show", "invariant", "method", "claim")
    )


def refutation(problem: Problem, check: str, data: Any, evidence: Evidence) -> Finding:
    """Refuted or unknown. Its `steps` are the goals that the prover had to settle about the counterexample."""
    try:
        witness, goals = followed(problem, check, data)
    except Unsupported as reason:
        return unknown(str(reason))
    for goal in goals:
        verdict = evidence.decide(goal, Effort.QUICK, refute=False)
        if not (isinstance(verdict, Proved) and verdict.proof):
            return unknown("A hypothesis is not shown to hold at every point for the counterexample.")
    steps = tuple(("the counterexample meets a hypothesis at every point", goal) for goal in goals)
    return Finding("refuted", steps=steps, witness=witness)


def followed(problem: Problem, check: str, data: Any, most_work: int = MOST_WORK) -> tuple[Witness, list[Goal]]:
    """It is a counterexample once the goals are proved. Raises Unsupported where it is none."""
    if not can_be_refuted(problem, check):
        raise Unsupported("No run can refute this check.")
    layout, numbers = read_data(problem, data)
    try:
        with allowance(most_work // WORK_PER_GOAL_PART, 0):
            if data.get("interpolated"):
                from lyapsym.logic.algorithms.examples.interpolation import interpolated_witness

                return interpolated_witness(problem, Layout(layout.sizes), check, numbers), []
            return _follow(Example(problem, layout), check, numbers)
    except (PastLimit, RecursionError):
        raise Unsupported("The counterexample takes too much work to check.") from None


def _follow(example: Example, check: str, numbers: dict[str, fmpq]) -> tuple[Witness, list[Goal]]:
    follower = Follower(example, trial_of(example, check), numbers)
    is_claim, is_flow = follower.trial.kind == "claim", example.method.is_flow
    steps = 0 if is_flow else follower.whole("T", 1)
    if is_claim and not is_flow:
        follower.whole(START + "k", 0)
    elif steps > MOST_STEPS:
        raise PastLimit
    with ctx.workprec(_BITS + _BITS_PER_STEP * steps * (not is_claim)):
        goals = follower.open_goals()
        if is_flow and not is_claim:
            from lyapsym.logic.algorithms.examples.flows import flow_failure

            failure = flow_failure(follower)
        else:
            failure = follower.failure(0 if is_claim else steps)
        if failure is None:
            raise Unsupported("The run of the counterexample does not break the check.")
        return Description(follower, check).witness(failure), goals


def read_data(problem: Problem, data: Any) -> tuple[Layout, dict[str, fmpq]]:
    def is_within(value: Any, least: int, most: int) -> bool:
        return type(value) is int and least <= value <= most

    if not (
        isinstance(data, dict)
        and all(is_within(data.get(key), *limits) for key, limits in _LIMITS.items())
        and isinstance(sizes := data.get("sizes"), dict)
        and sizes.keys() == set(problem.sizes)
        and all(is_within(size, 1, _LARGEST_SIZE) for size in sizes.values())
        and isinstance(values := data.get("values"), dict)
        and all(isinstance(text, str) and _FRACTION.fullmatch(text) for text in values.values())
    ):
        raise Unsupported("The counterexample is not well formed.")
    layout = Layout(sizes, data["pieces"], data["samples"], data["batch"])
    numbers = {name: fmpq(*map(int, text.split("/"))) for name, text in values.items()}
    return layout if problem.batch else replace(layout, batch=1), numbers
