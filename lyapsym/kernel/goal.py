"""The one kind of question that the prover answers, and its answers."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from lyapsym.kernel.terms import Term
from lyapsym.kernel.work import PastLimit


@dataclass(frozen=True)
class Goal:
    """At every real point where all the hypotheses are true, the conclusion is true, and so defined."""

    hypotheses: tuple[Term, ...]
    conclusion: Term
    integers: frozenset[str] = frozenset()
    """Variables that take only integer values. A witness must respect this; a proof may ignore it."""
    residuals: tuple[Term, ...] = field(default=(), compare=False)
    """Terms that the user named or squared. They guide the search, and mean nothing."""


class Effort(Enum):
    """How hard the prover may try. The value is roughly the CPU seconds after which it gives up."""

    TRIVIAL = 0.03
    """Exact algebra alone, with no solver."""
    QUICK = 0.3
    NORMAL = 3.0
    FULL = 300.0


@dataclass(frozen=True)
class Proof:
    """A rule of the kernel, its data, and a proof of each goal to which the rule reduces the goal at hand."""

    rule: str
    data: tuple[Any, ...] = ()
    """Terms, rationals, integers, strings and tuples of these."""
    premises: tuple["Proof", ...] = ()


class Rejected(Exception):
    """The evidence does not establish the goal."""


class TooLarge(Rejected, PastLimit):
    """A formula passes a limit on size. The limit also binds the search, which may then try another way."""


@dataclass(frozen=True)
class Proved:
    method: str
    """How it was proved, in a few words, for the report."""
    proof: Proof | None
    """The proof that the kernel accepted, or None where the verdict trusts z3."""


@dataclass(frozen=True)
class Refuted:
    witness: dict[str, Term]
    """A closed term for each variable, verified to make the hypotheses true and the conclusion false."""


@dataclass(frozen=True)
class Unknown:
    reason: str


Verdict = Proved | Refuted | Unknown
