"""What a proof method may ask of the search that calls it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from lyapsym.kernel.checker import Rule
from lyapsym.kernel.goal import Goal, Proof, Rejected


class Effort(Enum):
    """The value is roughly the CPU seconds after which to give up."""

    TRIVIAL = 0.03
    """Exact algebra alone, with no solver."""
    QUICK = 0.3
    NORMAL = 3.0
    FULL = 300.0


@dataclass(frozen=True)
class Search:
    effort: Effort
    deadline: float
    """By the clock of `time.process_time`."""
    strategy: "Method"
    trust: bool = True
    """Whether a proof may leave subgoals to z3."""
    depth: int = 0
    """How many methods are waiting for this search."""

    def remaining(self) -> float:
        return self.deadline - time.process_time()

    def exhausted(self) -> bool:
        return self.remaining() <= 0

    def within(self, effort: Effort) -> "Search":
        """A search that takes no more than this one has left, and no more than `effort`."""
        if effort.value >= self.effort.value:
            return self
        return replace(self, effort=effort, deadline=min(self.deadline, time.process_time() + 2 * effort.value))

    def prove(self, goal: Goal, effort: Effort = Effort.FULL) -> Proof | None:
        """A proof that `goal` has no counterexample, by any method."""
        return None if self.exhausted() else self.strategy(goal, replace(self.within(effort), depth=self.depth + 1))

    def apply(self, goal: Goal, rule: Rule, *data: Any, then: "Method | None" = None) -> Proof | None:
        """Applies a rule of the kernel, and proves the subgoals by `then`, or else by any method."""
        try:
            subgoals = rule(goal, *data)
        except Rejected:
            return None
        premises = []
        for subgoal in subgoals:
            premise = then(subgoal, self) if then else self.prove(subgoal)
            if premise is None:
                return None
            premises.append(premise)
        return Proof(rule.__name__, data, tuple(premises))


Method = Callable[[Goal, Search], Proof | None]
