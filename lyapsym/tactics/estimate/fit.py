"""Guesses answers to envelopes. Each guess must still be proved."""

from collections.abc import Callable, Iterator

from lyapsym.kernel.terms import Term, add
from lyapsym.tactics.estimate.child_tasks import History, NextGuess
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.estimate.exact import identity
from lyapsym.tactics.estimate.spectral import eigenvalue_bound

_DUST = 10**12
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
        for form in (_without_dust(guess), guess):
            if form not in offered:
                offered.add(form)
                yield form
        history += ([*counterexamples],)


def _without_dust(guess: Term) -> Term:
    """The guess without its negligible terms, which a fit leaves where it samples near an open end of a range."""
    if guess.op != "add":
        return guess
    factors = [part.args if part.op == "mul" else (part,) for part in guess.args]
    sizes = [next((abs(x.value) for x in each if x.op == "num"), 1) for each in factors]
    return add(part for part, size in zip(guess.args, sizes, strict=True) if size * _DUST > max(sizes))
