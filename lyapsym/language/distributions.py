"""Reads what a `random` statement draws."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod
from pathlib import Path

from lyapsym.language import limits
from lyapsym.language.errors import counted, shortened, suggestion
from lyapsym.language.files import Sources, read_text
from lyapsym.language.operations import numeric_sizes
from lyapsym.language.problem import Declaration, Expr, Problem, Random, SpecError
from lyapsym.language.resolver import Resolver, Scope
from lyapsym.language.store import number_of
from lyapsym.language.tree import Node

_SCOPE = Scope("a distribution")
_FORMS = 'normal, uniform(lo, hi), choice(c1, c2, ...) or rows("data.csv")'

_Rows = tuple[tuple[Fraction | Expr, ...], ...]


class Distributions:
    def __init__(self, resolver: Resolver, data: Sources | Problem) -> None:
        self.resolver, self.data = resolver, data

    def draw(self, names: Sequence[Declaration], node: Node, text: str) -> list[Random]:
        """The Randoms of one statement. Names that are not drawn as one row are independent, and get one each."""
        kind = node.value if node.op in ("name", "call") else ""
        if kind == "normal":
            if [self.resolver.real(argument, _SCOPE).value for argument in node.args] not in ([], [0, 1]):
                hint = "for another mean or variance, write `m + sigma*e` where it is used"
                raise SpecError("`normal` is the standard normal, and takes no arguments", node.position, hint)
            return [Random((name,), kind, kind) for name in names]
        if kind == "bernoulli" and self.resolver.outline.is_method:
            chances = tuple(self.resolver.real(argument, _SCOPE) for argument in node.args)
            if len(chances) != 1 or not 0 <= (number_of(chances[0]) or 0) <= 1:
                raise SpecError("`bernoulli` takes one probability, from 0 to 1", node.position)
            return [Random((name,), kind, text, chances) for name in names]
        if kind not in ("uniform", "choice", "rows"):
            close = suggestion(kind, ("normal", "uniform", "choice", "rows"))
            raise SpecError(f"a distribution is {_FORMS}", node.position, close)
        if kind == "rows":
            return [self._from_file(Random(tuple(names), kind, text), node)]
        if not node.args or (kind == "uniform" and len(node.args) != 2):
            raise SpecError(f"`{kind}` has the wrong number of arguments", node.position, f"write {_FORMS}")
        if kind == "choice" and any(row.op == "list" or self.resolver.value(row, _SCOPE).shape for row in node.args):
            return [Random(tuple(names), "rows", text, rows=_checked(names, self._listed_rows(names, node), node))]
        arguments = tuple(self.resolver.real(argument, _SCOPE) for argument in node.args)
        low, high = number_of(arguments[0]), number_of(arguments[-1])
        if kind == "uniform" and low is not None and high is not None and low >= high:
            raise SpecError("the first end of `uniform` must be below the second", node.position)
        return [Random((name,), kind, text, arguments) for name in names]

    def _listed_rows(self, names: Sequence[Declaration], call: Node) -> _Rows:
        wanted = sum(_widths(names).values())
        rows = tuple(tuple(self._entries(row)) for row in call.args)
        for row, node in zip(rows, call.args, strict=True):
            if len(row) != wanted:
                drawn = ", ".join(name.name for name in names)
                raise SpecError(
                    f"this row has {counted(len(row), 'value')}, not the {wanted} of {drawn}", node.position
                )
        return rows

    def _entries(self, node: Node) -> list[Fraction | Expr]:
        """The reals in one listed row, which may bracket the entries of a vector, as in `[[1, 2], 3]`."""
        if node.op == "list":
            return [entry for part in node.args for entry in self._entries(part)]
        entries = self.resolver.operations.entries(self.resolver.value(node, _SCOPE), node.position)
        return [entry.value if isinstance(entry.value, Fraction) else entry for entry in entries]

    def _from_file(self, random: Random, call: Node) -> Random:
        if [argument.op for argument in call.args] != ["string"]:
            raise SpecError("`rows` takes the name of a file, in quotes", call.position, 'write `rows("data.csv")`')
        if isinstance(self.data, Problem):
            for earlier in self.data.randoms:
                if _asked(earlier) == _asked(random):
                    return replace(random, rows=earlier.rows, file=earlier.file)
            raise SpecError("these rows were not read with the spec", call.position)
        from lyapsym.language.table import read_table  # Most specs have no data file.

        name, (folder, tables) = call.args[0].value, self.data
        if name not in tables and tables and not (folder / name).exists():
            raise SpecError(f"`data` has no table `{shortened(name)}`", call.position, f"it has {', '.join(tables)}")
        path = name if name in tables else str(_located(call.args[0], folder))
        text = tables[name] if name in tables else read_text(Path(path), path, limits.DATA_BYTES)
        rows, file = read_table(text, path, _widths(random.names))
        return replace(random, rows=_checked(random.names, rows, call), file=file)


def _asked(random: Random) -> tuple[object, ...]:
    return random.text, [(name.name, name.shape, name.symmetric) for name in random.names]


def _located(name: Node, folder: Path) -> Path:
    written, at = name.value, name.position
    path = folder / written
    try:
        inside, found = path.resolve().is_relative_to(folder.resolve()), path.exists()
    except (OSError, ValueError, RuntimeError):
        inside, found = True, False
    # A spec from a stranger must not be able to quote other files in its messages or its report.
    if not inside:
        raise SpecError("a data file must be in the spec's folder, or below it", at, "copy it there")
    if not found:
        hint = suggestion(written, (beside.name for beside in folder.glob("*.*")))
        raise SpecError(f"there is no file `{shortened(written)}` beside the spec", at, hint)
    if not path.is_file():
        raise SpecError(f"`{shortened(written)}` is a folder, a pipe or a device", at, "save the rows in a file")
    return path


def _widths(names: Sequence[Declaration]) -> dict[str, int]:
    return {name.name: prod(numeric_sizes(name.shape, name.position)) for name in names}


def _checked(names: Sequence[Declaration], rows: _Rows, call: Node) -> _Rows:
    """Returns the rows, or raises if one gives a symmetric name a value that is not symmetric."""
    start = 0
    for name, width in zip(names, _widths(names).values(), strict=True):
        size = int(name.shape[0]) if name.symmetric else 0
        for number, row in enumerate(rows if size else (), 1):
            if any(row[start + i * size + j] != row[start + j * size + i] for i in range(size) for j in range(i)):
                raise SpecError(f"in row {number} of the data, `{name.name}` is not symmetric", call.position)
        start += width
    return rows
