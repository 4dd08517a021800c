"""The evidence that `check` uses: verdicts and guesses from the prover, each within a share of the time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from lyapsym.kernel.goal import Goal, Proved, Refuted, Unknown, Verdict
from lyapsym.kernel.terms import Term
from lyapsym.prove.prover import ChildTask, Effort, Prover
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.lemma_library import stored_lemma

_GUESSED: WeakKeyDictionary[Prover, dict[Envelope, Term]] = WeakKeyDictionary()
"""The proved guesses, kept as long as the prover's verdicts, so that checking an edited spec repeats neither."""


class SearchedEvidence:
    def __init__(self, prover: Prover, deadline: float) -> None:
        self.prover, self.deadline = prover, deadline
        self.effort = Effort.NORMAL
        """The effort for the statements of checks."""
        self.share = 1.0
        """The part of the remaining time that one goal may take."""
        self.proved: dict[Goal, Proved] = {}
        self.refuted: dict[Goal, Refuted] = {}
        self.undecided: set[Goal] = set()
        """Goals of checks on which more effort might tell."""
        self.guessed: dict[Envelope, Term] = _GUESSED.setdefault(prover, {})
        """The guesses that were proved."""
        self.report_activity: Callable[[str], None] = lambda activity: None

    @property
    def remaining(self) -> float:
        return self.deadline - time.time()

    @contextmanager
    def within(self, share: float) -> Iterator[None]:
        """Limits the work inside the `with` block to this share of the remaining time."""
        deadline, self.deadline = self.deadline, time.time() + share * self.remaining
        try:
            yield
        finally:
            self.deadline = deadline

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Verdict:
        if goal in self.proved:
            return self.proved[goal]
        verdict = stored_lemma(goal) or self._given(self.share).decide(
            goal, self.effort if effort is None else effort, refute=refute, prove=prove
        )
        if isinstance(verdict, Proved):
            self.proved[goal] = verdict
        elif isinstance(verdict, Refuted):
            self.refuted[goal] = verdict
        elif isinstance(verdict, Unknown) and effort is None:
            self.undecided.add(goal)
        return verdict

    def guesses(self, envelope: Envelope, counterexamples: list[dict[str, Term]]) -> Iterator[Term]:
        if envelope in self.guessed:
            yield self.guessed[envelope]
        elif self.remaining > 0:
            from lyapsym.tactics.estimate.fit import guesses

            yield from guesses(envelope, counterexamples, self.measure)

    def measure(self, envelope: Envelope, task: ChildTask) -> object:
        """Runs a numerical search on the envelope in the prover's child, and returns its result."""
        return self._given(1).delegate(envelope, task)

    def certify(self, goals: list[Goal]) -> None:
        """Replaces proofs that trust z3 by proofs that the kernel checks, as far as time allows."""
        trusting = [goal for goal in dict.fromkeys(goals) if self.proved[goal].proof is None]
        for done, goal in enumerate(trusting):
            if proof := self._given(1 / min(3, len(trusting) - done)).certify(goal):
                self.proved[goal] = Proved("an exact certificate", proof)

    def _given(self, share: float) -> Prover:
        """The prover, with its deadline set to this share of the remaining time."""
        self.prover.deadline = time.time() + self.remaining * share
        return self.prover
