"""What is known of a statement, and how findings combine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.goal import Verdict as Decided
from lyapsym.report.model import Verdict, Witness

Owner = TypeVar("Owner")


class Evidence(Protocol):
    """Where verdicts on goals come from: the prover, or a certificate. Either way the kernel has checked them."""

    proved: dict[Goal, Proved]

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Decided: ...


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str = ""
    steps: tuple[tuple[str, Goal], ...] = ()
    """The proved goals on which it rests, each with what it says."""
    facts: tuple[str, ...] = ()
    witness: Witness | None = None

    def __bool__(self) -> bool:
        return self.verdict in ("proved", "assumed")

    @property
    def refuted(self) -> bool:
        return self.verdict == "refuted"

    def because(self, reason: str) -> "Finding":
        """The finding with this reason if it holds, and otherwise unchanged."""
        return replace(self, reason=reason) if self else self

    def only_sufficient(self, reason: str = "") -> "Finding":
        """Turns a refutation into unknown, for a statement that only implies the one in question."""
        return self if self else unknown(reason or self.reason)


HOLDS = Finding("proved")


def unknown(reason: str) -> Finding:
    return Finding("unknown", reason)


def every(findings: Iterable[Finding]) -> Finding:
    """The conjunction. It reads no further than the first refutation."""
    seen = []
    for item in findings:
        if item.refuted:
            return item
        seen.append(item)
    for item in seen:
        if not item:
            return item
    steps = dict.fromkeys(step for item in seen for step in item.steps)
    return Finding("proved", "", tuple(steps), tuple(dict.fromkeys(fact for item in seen for fact in item.facts)))


def attempt(decide: Callable[..., Finding], *arguments: Any) -> Finding:
    try:
        return decide(*arguments)
    except Unsupported as limit:
        return unknown(str(limit))


def finding(method: Callable[[Owner], Finding]) -> "cached_property[Finding]":
    """A property that is decided once, and is unknown where a derivation is out of reach."""
    return cached_property(wraps(method)(lambda self: attempt(method, self)))
