"""One request to analyse a problem."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lyapsym.language.problem import Problem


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
