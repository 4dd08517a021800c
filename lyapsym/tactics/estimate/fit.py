"""Guesses answers to envelopes. Each guess must still be proved."""

from collections.abc import Callable, Iterator

from lyapsym.kernel.terms import Term
from lyapsym.tactics.estimate.child_tasks import History, NextGuess
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.estimate.exact import identity
from lyapsym.tactics.estimate.spectral import eigenvalue_bound

Delegate = Callable[[Envelope, NextGuess], object]
"""Runs the task, and gives anything but a term where it has no answer."""


def guesses(envelope: Envelope, counterexamples: list[dict[str, Term]], delegate: Delegate) -> Iterator[Term]:
    """A few candidates for h, the tightest first; none if the quantities seem unbounded.

    Each candidate respects the points that the caller has appended to `counterexamples` by then.
    """
    offered = set()
    if exact := identity(envelope) or eigenvalue_bound(envelope):
        offered.add(exact)
        yield exact
    history: History = ([*counterexamples],)
    while isinstance(guess := delegate(envelope, NextGuess(history)), Term):
        if guess not in offered:
            offered.add(guess)
            yield guess
        history += ([*counterexamples],)
