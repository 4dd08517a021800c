"""Numerical searches as tasks for the prover's child, which has numpy loaded and can be killed."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

from lyapsym.kernel.terms import Term
from lyapsym.processes import Receive, Send
from lyapsym.prove import stages
from lyapsym.tactics.estimate.envelope import Envelope

SERVER = "lyapsym.tactics.estimate.child_tasks:serve"

Counterexamples = list[dict[str, Term]]
History = tuple[Counterexamples, ...]
"""The counterexamples that were known at each request for a guess."""

_paused: list[tuple[Envelope, History, Iterator[Term], Counterexamples]] = []
"""The latest fit in this process. Another child reaches the same state by going through the history."""


@dataclass(frozen=True)
class NextGuess:
    history: History
    seconds: ClassVar[float] = 20

    def run(self, envelope: Envelope) -> Term | None:
        from lyapsym.tactics.estimate.refitting import fitted

        if _paused and _paused[0][:2] == (envelope, self.history[:-1]):
            _, done, stream, known = _paused[0]
        else:
            done, known = (), []
            stream = fitted(envelope, known)
        for counterexamples in self.history[len(done) :]:
            known[:] = counterexamples
            guess = next(stream, None)
        _paused[:] = [(envelope, self.history, stream, known)]
        return guess


@dataclass(frozen=True)
class LineSearch:
    safe_step: float
    seconds: ClassVar[float] = 20

    def run(self, envelope: Envelope) -> tuple[Term, Term] | None:
        from lyapsym.tactics.estimate.line_search import best_contraction

        return best_contraction(envelope, self.safe_step)


def serve(receive: Receive, send: Send) -> None:
    """The loop of the prover's child, which first imports what a fit needs while its parent is still busy."""
    import_module("lyapsym.tactics.estimate.refitting")
    import_module("numpy.ma")  # `unique` imports it on first use, which takes longer than a fit.
    stages.serve(receive, send)
