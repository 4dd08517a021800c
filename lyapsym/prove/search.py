"""The state of a search for a proof, through which a proof method applies rules and spends its budget.

Budgets are counted in work, an estimate of seconds that is the same on every run. The clock is a backstop.
"""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lyapsym.kernel.checker import Rule
from lyapsym.kernel.evaluate import Point
from lyapsym.kernel.goal import Effort, Goal, Proof, Rejected
from lyapsym.kernel.terms import Term, substitute, var

CLOCK_SLACK = 3
"""How many times its estimate a piece of work may really take."""


@dataclass
class Ledger:
    """The work done, the proofs found and the failures met, which all the searches for one goal share."""

    work: float = 0.0
    proofs: dict[Goal, Proof] = field(default_factory=dict)
    failures: dict[Any, float] = field(default_factory=dict)
    """For each failed goal and the means that were used on it, the work that it was allowed."""


def _ignore(point: Point) -> None:
    pass


@dataclass(frozen=True)
class Search:
    effort: Effort
    deadline: float
    """By the clock of `time.process_time`."""
    strategy: "Method"
    solvers: tuple["Method", ...] = ()
    """The methods for the polynomial goals that exact algebra leaves open."""
    analysis: "Method | None" = None
    """The method for the transcendental goals that exact algebra leaves open."""
    suggest: Callable[[Point], None] = _ignore
    """Is told of likely counterexamples, which may lack some variables."""
    ledger: Ledger = field(default_factory=Ledger)
    work_limit: float = math.inf
    patience: float = 0.1
    """The most work for one uncertain attempt. Steps that lose nothing, such as cases, may add up to more."""
    guesses: int = 0
    """How many steps on the way here may have turned a true goal into a false one."""
    depth: int = 0
    """How many methods are waiting for this search."""

    def remaining(self) -> float:
        return self.deadline - time.process_time()

    def work_left(self) -> float:
        return self.work_limit - self.ledger.work

    def exhausted(self) -> bool:
        return self.work_left() <= 0 or self.remaining() <= 0

    def charge(self, seconds: float) -> None:
        """Books work that is about to be done, or raises `Rejected` if it cannot be afforded."""
        if seconds > self.work_left() or self.remaining() <= 0:
            raise Rejected("the budget is spent")
        self.ledger.work += seconds

    def within(self, effort: Effort) -> "Search":
        """This search, with its budget cut to that of `effort` if that is smaller."""
        if effort.value >= self.effort.value:
            return self
        if effort is Effort.TRIVIAL:
            return replace(self.exact(effort.value), effort=effort)
        deadline = min(self.deadline, time.process_time() + CLOCK_SLACK * effort.value)
        return replace(self.limited(effort.value), effort=effort, deadline=deadline)

    def limited(self, work: float) -> "Search":
        return replace(self, work_limit=min(self.work_limit, self.ledger.work + work))

    def exact(self, work: float) -> "Search":
        """This search, limited to `work` and to exact algebra."""
        return replace(self.limited(work), solvers=(), analysis=None)

    def aside(self, work: float = Effort.TRIVIAL.value) -> "Search":
        """A brief exact search for a lemma that may well be false, even if the goal is true."""
        return self.exact(min(work, self.work_left() / 2)).unheard()

    def unheard(self) -> "Search":
        """This search, with likely counterexamples ignored. It suits a subgoal whose failure does not refute the
        goal."""
        return replace(self, suggest=_ignore)

    def guessing(self) -> "Search":
        return replace(self, suggest=_ignore, guesses=self.guesses + 1)

    def restoring(self, definitions: Mapping[str, Term]) -> "Search":
        """The search after a change of variables. Each definition gives an old variable in terms of the new ones."""

        def suggest(point: Point) -> None:
            values = {var(name): term for name, term in point.items()}
            self.suggest({**point, **{name: substitute(term, values) for name, term in definitions.items()}})

        return self if self.suggest is _ignore else replace(self, suggest=suggest)

    def prove(self, goal: Goal, effort: Effort = Effort.FULL) -> Proof | None:
        """A proof that `goal` has no counterexample, by any method."""
        return None if self.exhausted() else self.strategy(goal, replace(self.within(effort), depth=self.depth + 1))

    def apply(self, goal: Goal, rule: Rule, *data: Any, then: "Method | None" = None) -> Proof | None:
        """Applies a rule of the kernel, and proves the subgoals by `then`, or else by any method."""
        return self.branch(goal, rule, data, last=then, others=then)

    def branch(
        self,
        goal: Goal,
        rule: Rule,
        data: tuple[Any, ...],
        last: "Method | None" = None,
        others: "Method | None" = None,
    ) -> Proof | None:
        """As `apply`, with one method for the last subgoal and one for the others."""
        try:
            subgoals = rule(goal, *data)
        except Rejected:
            return None
        premises: list[Proof] = []
        for subgoal in subgoals:
            method = last if len(premises) == len(subgoals) - 1 else others
            premise = method(subgoal, self) if method else self.prove(subgoal)
            if premise is None:
                return None
            premises.append(premise)
        return Proof(rule.__name__, data, tuple(premises))


Method = Callable[[Goal, Search], Proof | None]
