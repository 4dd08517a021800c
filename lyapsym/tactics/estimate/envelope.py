"""An envelope is a request for an upper bound. Every inferred constant and function is the answer to one."""

from dataclasses import dataclass

from lyapsym.kernel.terms import Term, var

LEVEL = var("#level")
"""The argument of a guessed function."""
STEP = var("#step")
"""The step size, where that is to be found too."""


@dataclass(frozen=True)
class Envelope:
    """Find a small h with `quantity <= h(level) * weight` for each of `quantities`, wherever the hypotheses hold.

    `weight` and `level` are non-negative there. h is a term in `LEVEL` and `params`, which is non-negative and
    increasing in `LEVEL`. With no `level`, h is a term in `params` alone.
    """

    hypotheses: tuple[Term, ...]
    quantities: tuple[Term, ...]
    weight: Term
    level: Term | None = None
    params: tuple[str, ...] = ()
    integers: frozenset[str] = frozenset()
    focus: float | None = None
    """The level at which h should be smallest, where one matters most."""
    direction: tuple[str, ...] = ()
    """Variables in which the quantities are quadratic forms and `weight` is the sum of squares, as for a Hessian."""
