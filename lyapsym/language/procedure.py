"""What a method spec adds to a Problem. Plain data, like the rest of it.

Its formulas have these ops beside those of `Expr`. The names `k` (or `t`) and `T`, states and `any`s are `name`s.

| op | args | value |
| --- | --- | --- |
| apply, grad, subgrad | one argument for each var | F, f, a `function`, `norm1` or a key of `formulas` |
| apply | one | an `operator` |
| prox, resolvent | the step and the point | as for `grad`; an `operator` |
| project, vertex, norm1 | one | |
| next | one of any shape: its value after this step | |
| rate | one real: its derivative in time. Only a rule writes it | |
"""

from dataclasses import dataclass
from typing import Literal

from lyapsym.language.problem import Declaration, Expr, FunctionClass, Position, Written


@dataclass(frozen=True)
class State:
    declared: Declaration
    first: Written


@dataclass(frozen=True)
class Choice:
    """An `any` statement: values that each step may choose freely, subject to conditions."""

    names: tuple[Declaration, ...]
    conditions: tuple[Written, ...]
    position: Position


@dataclass(frozen=True)
class Unknown:
    """A `function`, an `operator`, or an `f` with no formula."""

    kind: Literal["function", "operator", "sample"]
    classes: tuple[FunctionClass, ...]


@dataclass(frozen=True)
class Constraint:
    conditions: tuple[Written, ...]
    """Empty where the set is unknown."""
    diameter: Written | None
    position: Position


@dataclass(frozen=True)
class Aim:
    """A `show`, which has a bound, or a `measure`, which has none."""

    quantity: Written
    over: Literal["last", "mean", "best"]
    mean: Literal["", "outside", "inside"]
    """Where the `E` stands: `E[best(m)]` or `best(E[m])`."""
    bound: Written | None
    text: str
    """The text of the whole measure, with its `E`, `mean` or `best`."""


@dataclass(frozen=True)
class Procedure:
    is_flow: bool
    states: tuple[State, ...]
    """Each state comes after those that its first value uses."""
    updates: dict[str, Written]
    choices: tuple[Choice, ...]
    unknowns: dict[str, Unknown]
    formulas: dict[str, Expr]
    """The lets of which a gradient or a prox is taken, at the vars."""
    constraint: Constraint | None
    invariants: tuple[Written, ...]
    hint: Written | None
    aims: dict[str, Aim]
    """The `show`s and `measure`s, by the id of their check."""
    tuned: tuple[str, ...]
    """Params that lyapsym chooses."""
    draws: bool
    """Whether a step uses a random or the sample."""
    uses_horizon: bool
    """Whether a step uses T."""
    has_formula: bool
    """Whether F is written out in full, with no unknown function in it."""
    named: str = ""
    """The method of the library. Its lines are not among the others until a form of it is chosen."""

    @property
    def clock(self) -> str:
        return "t" if self.is_flow else "k"
