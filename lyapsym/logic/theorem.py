"""Theorems, which only a rule can make.

A rule is a function `(premises, *data) -> statement`, whose docstring says why the statement follows. Its data are
formulas, conditions and earlier theorems. It asks `premises` for whatever else it needs, and raises where it does
not apply. Keyword-only arguments guide the search for proofs, and are no part of a derivation.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import InitVar, dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort
from lyapsym.logic.findings import Finding, every

if TYPE_CHECKING:
    from lyapsym.calculus.conditions import Condition
    from lyapsym.logic.context import Context

Says = TypeVar("Says", covariant=True)
_Data = ParamSpec("_Data")

RULES: dict[str, Callable[..., "Theorem[Any]"]] = {}
_BY_A_RULE = object()


class Invalid(Unsupported):
    """A rule does not apply to its data."""


class Unproved(Unsupported):
    """A rule needs a statement for which there is no proof."""


@dataclass(frozen=True, eq=False, repr=False)
class Theorem(Generic[Says]):
    """`statement` holds for all the params and sizes that the context's spec allows."""

    seal: InitVar[object]
    context: "Context"
    statement: Says
    rule: str
    data: tuple[Any, ...]
    leaves: tuple[Finding, ...]
    """What the rule itself had proved, beside the theorems among its data."""

    def __post_init__(self, seal: object) -> None:
        if seal is not _BY_A_RULE:
            raise TypeError("only a rule makes a theorem")

    @cached_property
    def finding(self) -> Finding:
        """The verdict `proved`, with every goal that it or an earlier theorem rests on."""
        return every([*(earlier.finding for earlier in _theorems_in(self.data)), *self.leaves])


class Premises:
    """What one use of a rule has had proved."""

    def __init__(self, context: "Context") -> None:
        self.context = context
        self.findings: list[Finding] = []

    def require(self, *findings: Finding) -> None:
        for found in findings:
            if not found:
                raise Unproved(found.reason)
            self.findings.append(found)

    def prove(
        self, where: Iterable["Condition"], claim: "Condition", label: str, effort: Effort | None = Effort.NORMAL
    ) -> None:
        self.require(self.context.decider.prove(where, claim, label, effort))


def insist(applies: object, need: str) -> None:
    if not applies:
        raise Invalid(f"A rule needs {need}.")


def rule(
    derive: Callable[Concatenate[Premises, _Data], Says],
) -> Callable[Concatenate["Context", _Data], Theorem[Says]]:
    name = derive.__name__

    @wraps(derive)
    def apply(context: "Context", /, *data: _Data.args, **guidance: _Data.kwargs) -> Theorem[Says]:
        if (name, data) not in context.theorems:
            insist(all(earlier.context is context for earlier in _theorems_in(data)), "theorems about its own spec")
            premises = Premises(context)
            statement = derive(premises, *data, **guidance)
            made = Theorem(_BY_A_RULE, context, statement, name, data, tuple(premises.findings))
            context.theorems[name, data] = made
        return context.theorems[name, data]

    RULES[name] = apply
    return apply


def _theorems_in(data: Any) -> Iterator[Theorem[Any]]:
    if isinstance(data, Theorem):
        yield data
    elif isinstance(data, tuple):
        for part in data:
            yield from _theorems_in(part)
