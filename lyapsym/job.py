"""One request to analyse a problem."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lyapsym.language.problem import Problem

MAJORANT_CHECKS = {"psi": "A1", "rho": "A2", "chi": "A3"}
ABOUT_LOSS = ("objective", "minimizer", "class.")
"""The prefixes of the checks of a method spec that speak of its formula alone."""
CLAIM_SHARE = 1 / 3
"""The most of the remaining time that a claim gets while other checks wait for their first turn."""


@dataclass(frozen=True)
class Job:
    problem: Problem
    deadline: float
    """By the clock of `time.time`."""
    target: Fraction | None = None
    """The value of F for which to count steps."""
    certify: bool = False
    """Spend effort on replacing proofs that trust z3, and fill in `Report.certificate`."""
    evidence: dict[str, Any] | None = None
    """A certificate to verify, as read from JSON, in place of all search and solving."""
    explain: bool = False
    """Fill in the derivation of each guarantee."""


def asks_for_rate(problem: Problem) -> bool:
    """Whether a rate is wanted. A spec with a `claim` gets one only if it has a line about a run, such as `start`."""
    is_about_a_run = problem.start or problem.step or problem.batch or problem.functions.keys() - {"F", "f"}
    return problem.has_objective and bool(is_about_a_run or not problem.claims)


def check_ids(problem: Problem) -> list[str]:
    """The checks that a problem calls for, in the order of the report."""
    claims = [f"claim.{k + 1}" for k in range(len(problem.claims))]
    if method := problem.method:
        of_formula = ["minimizer"] * bool(problem.minimizer) + [f"class.{item.name}" for item in problem.classes]
        invariants = [f"invariant.{k + 1}" for k in range(len(method.invariants))]
        objective = ["objective", *of_formula] if method.has_formula else []
        return [*objective, "method", *invariants, *claims, *method.aims]
    if not problem.has_objective:
        return claims
    functions = problem.functions
    if not asks_for_rate(problem):
        stated = ["objective"] * bool(problem.minimum or problem.minimum_unknown or not problem.is_written)
        classes = dict.fromkeys(f"class.{item.name}" for item in problem.classes)
        return [*stated, *["minimizer"] * bool(problem.minimizer), *classes, *claims]
    wanted = {
        "objective": True,
        "minimizer": problem.minimizer,
        **{f"class.{item.name}": True for item in problem.classes},
        "g": True,
        **dict.fromkeys(["rate.a", "rate.b"], "R" in functions and problem.flow_potential is None),
        "rate.bound": "R" in functions,
        **dict.fromkeys(["potential", "admissible", "A1", "A2"], True),
        "A3": "f" in functions or "chi" in functions,
        "region": problem.domain,
        "step": problem.step,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted] + claims
