"""A spec after parsing, name resolution and type checking. Plain data: it pickles, and needs neither lark nor sympy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lyapsym.language.procedure import Procedure

Size = int | str
"""A number, or a name that stands for every positive integer."""

Shape = tuple[Size, ...]
"""() for a real or a condition, (n,) for a vector, (m, n) for a matrix."""


@dataclass(frozen=True)
class Position:
    source: str
    line: int
    column: int
    text: str = ""
    """The whole line, for the caret."""

    @property
    def is_option(self) -> bool:
        """Whether this is the place of a `--set`, and so in no file."""
        return self.source.startswith("--set ")


class SpecError(Exception):
    """Bad input. `position` is None where no place in a file is to blame."""

    def __init__(self, message: str, position: Position | None = None, hint: str = "") -> None:
        super().__init__(message, position, hint)
        self.message, self.position, self.hint = message, position, hint

    def __str__(self) -> str:
        at = self.position
        place = f"{at.source}:{at.line}:{at.column}: " if at else ""
        return f"{place}{self.message}{f' ({self.hint})' if self.hint else ''}"


@dataclass(frozen=True, eq=False)
class Expr:
    """A typed formula with every `let` and `sum` expanded. Subtrees are shared, so memoise by identity.

    Nothing is simplified, except that arithmetic on plain numbers is folded where it is defined and rational.

    | op | args | value |
    | --- | --- | --- |
    | number | | a Fraction |
    | name | | a var, param, random or size; `t` in R; `z` in g, psi, rho and chi is the op `level` |
    | pi, level | | |
    | add | two or more of one shape | |
    | neg | one | |
    | mul | real * any, any * real, matrix * matrix, matrix * vector | |
    | div | any / real | |
    | pow | real ^ real, or square matrix ^ integer `number` | |
    | sqrt exp log sin cos tan atan sinh cosh tanh abs | one real | |
    | min, max | two or more reals | |
    | if | condition, real, real | |
    | dot | two vectors or matrices of one shape | |
    | outer | two vectors | |
    | norm | one of any shape | |
    | trace transpose inv det lambda_min lambda_max | one matrix | |
    | identity, zero | | (the shape says it all) |
    | literal | the entries, row by row | |
    | index | a vector or matrix of numeric size | a tuple of positions, from 0 |
    | apply | one argument for each var | "F", "f" or "Phi"; a bare `F` is applied to the vars |
    | grad, hess | as for `apply`; several vars are stacked; a symbolic total size reads `d + d` | as for `apply` |
    | expect | one of any shape, in which the randoms and f have a fresh draw | |
    | outside | one of any shape, in which they have the draw from outside the nearest `expect` | |
    | compare | two of one shape; matrices (then symmetric) under < and <= in the semidefinite order | <, <=, == or != |
    | and | two or more conditions, from a chain | |
    """

    op: str
    args: tuple["Expr", ...] = ()
    value: Fraction | str | tuple[int, ...] | None = None
    shape: Shape = ()
    position: Position | None = None


def descendants(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Each distinct node once, the roots included."""
    stack = list(roots)
    seen: set[Expr] = set()
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            stack.extend(node.args)
            yield node


@dataclass(frozen=True)
class Written:
    """A formula or condition, with its source as clean one-line spec text for the report."""

    expr: Expr
    text: str
    position: Position


@dataclass(frozen=True)
class Declaration:
    name: str
    shape: Shape
    symmetric: bool
    position: Position


@dataclass(frozen=True)
class Column:
    number: int
    """The column's place, counted from 1."""
    heading: str


@dataclass(frozen=True)
class DataFile:
    """How a file of rows was read."""

    path: str
    rows: int
    columns: dict[str, tuple[Column, ...]]
    """For each random name, the columns of its entries."""
    unused_columns: tuple[Column, ...] = ()
    skipped_lines: tuple[int, ...] = ()
    """The line numbers of titles, units and comments."""


@dataclass(frozen=True)
class Random:
    """Names that are drawn together. Only `rows` draws more than one.

    - normal: standard, entries independent.
    - uniform: `arguments` are the two ends, entries independent.
    - choice: `arguments` are the real values, entries independent.
    - bernoulli: 1 with the probability in `arguments`, and else 0. Only in a method spec.
    - rows: one of `rows`, each listing the entries of all the names in order.
    """

    names: tuple[Declaration, ...]
    distribution: str
    text: str
    arguments: tuple[Expr, ...] = ()
    rows: tuple[tuple[Fraction | Expr, ...], ...] = ()
    file: DataFile | None = None


@dataclass(frozen=True)
class Let:
    """`head` is `m` or `h(u)`. `expr` is the value at the vars, or None for a `let` with arguments."""

    head: str
    text: str
    expr: Expr | None


@dataclass(frozen=True)
class FunctionClass:
    name: str
    constants: tuple[Expr, ...]
    text: str
    position: Position


@dataclass(frozen=True)
class Problem:
    source: str
    text: str
    """The spec as it was read."""
    title: str = ""
    variables: tuple[Declaration, ...] = ()
    params: tuple[Declaration, ...] = ()
    """The params that no setting fixed: the values of the others stand in the formulas. Likewise `sizes`."""
    sizes: tuple[str, ...] = ()
    randoms: tuple[Random, ...] = ()
    lets: tuple[Let, ...] = ()
    assumptions: tuple[Written, ...] = ()
    domain: tuple[Written, ...] = ()
    start: tuple[Written, ...] = ()
    claims: tuple[Written, ...] = ()
    functions: dict[str, Written] = field(default_factory=dict)
    """Those given of F, f, R, Phi, g, psi, rho and chi, in terms of the vars' own names, `t` and `level`."""
    argument_order: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The order in which each given F, f, R and Phi takes the vars."""
    flow_potential: Expr | None = None
    """V(w), where R is `(V(w) - V(flow(t))) / t`. The `expr` of R is then this too."""
    classes: tuple[FunctionClass, ...] = ()
    minimizer: tuple[Written, ...] = ()
    """One formula for each var, or none."""
    minimum: Written | None = None
    minimum_unknown: bool = False
    step: Written | None = None
    batch: Written | None = None
    settings: dict[str, Written] = field(default_factory=dict)
    """Every `set` and `--set`, by name. Those of T, delta and Phi0 are left for the theorems to apply."""
    fixed_names: tuple[str, ...] = ()
    """The params and sizes that a setting fixed."""
    method: "Procedure | None" = None
    """Only in a spec with `next`, `d/dt` or `method`."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """The claims that are left unknown so that the other checks get their turn, each with the reason."""

    @property
    def data_files(self) -> tuple[DataFile, ...]:
        return tuple(random.file for random in self.randoms if random.file)

    @property
    def has_objective(self) -> bool:
        is_sampled = bool(self.method and "f" in self.method.unknowns)
        return is_sampled or bool(self.classes) or any(name in self.functions for name in ("F", "f", "Phi", "R"))

    @property
    def is_written(self) -> bool:
        """Whether F is given, or is the mean of an f that does not itself mention F."""
        if "F" in self.functions or "f" not in self.functions:
            return "F" in self.functions
        return not any(node.value == "F" and node.op != "name" for node in descendants([self.functions["f"].expr]))

    def result_name(self, name: str) -> str:
        """What results call `T` or `delta`: the name itself, unless the spec has taken it."""
        drawn = [declared for random in self.randoms for declared in random.names]
        taken = {declared.name for declared in (*self.variables, *self.params, *drawn)}
        taken |= {*self.sizes, *self.fixed_names, *(let.head.partition("(")[0] for let in self.lets)}
        while name in taken:
            name += "_"
        return name
