"""The numerical fit as an errand for the prover's child, which has numpy loaded and can be killed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from lyapsym.estimate.envelope import Envelope
from lyapsym.kernel.terms import Term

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
        from lyapsym.estimate.numeric import fitted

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
