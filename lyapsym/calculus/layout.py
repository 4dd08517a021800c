"""How a problem's declared names become symbols and letters."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import sympy

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array
from lyapsym.calculus.points import Point, Slot
from lyapsym.calculus.words import Block, Entry, Letter
from lyapsym.language.problem import Declaration, Expr, Problem, Random, Shape, Size, descendants

_LARGEST_SPLIT_MATRIX = 3


class Layout:
    """`centres` maps a var to the param from which its letter is measured, so that `w - v` is one vector."""

    def __init__(
        self, problem: Problem, centres: Mapping[str, str] | None = None, in_coordinates: bool = False
    ) -> None:
        self.problem = problem
        self.centres = dict(centres or {})
        self.declarations = {d.name: d for d in (*problem.variables, *problem.params, *_drawn(problem))}
        self._split_sizes = _split_sizes(problem, in_coordinates)
        self.unknowns = {
            name: self.unknown(declared, self._label(name)) for name, declared in self.declarations.items()
        }
        self.values = self.unknowns | {
            name: Array.sum([self.unknowns[name], self.unknowns[centre]]) for name, centre in self.centres.items()
        }

    def _label(self, name: str) -> str:
        return f"({name} - {self.centres[name]})" if name in self.centres else name

    def drawn(self, draw: int) -> dict[str, Array]:
        """The randoms in one of their independent draws. The first has the declared names."""
        return {
            d.name: self.unknown(d, self.problem.result_name(f"{d.name}_draw{draw + 1}") if draw else d.name)
            for d in _drawn(self.problem)
        }

    def parts(self, size: Size) -> list[Size]:
        """The sizes of the rows, or columns, of the grid."""
        return [1] * size if isinstance(size, int) and size in self._split_sizes else [size]

    def grid_parts(self, shape: Shape) -> tuple[list[Size], list[Size]]:
        rows, columns = (*shape, 1, 1)[:2]
        return self.parts(rows), self.parts(columns)

    def zero(self, shape: Shape) -> Array:
        rows, columns = self.grid_parts(shape)
        return Array.of((words.zero(m, n) for n in columns) for m in rows)

    def identity(self, size: Size) -> Array:
        parts = self.parts(size)
        return Array.identity(len(parts)) if parts[0] == 1 else Array.single(words.identity(size))

    def entry_text(self, text: str, shape: Shape, i: int, j: int) -> str:
        """Spec text for one entry of the grid of a value. A row that is kept whole is a vector."""
        rows, columns = self.grid_parts(shape)
        split = [k + 1 for k, parts, _ in zip((i, j), (rows, columns), shape, strict=False) if parts[0] == 1]
        if not split or (rows[0] == 1 and all(isinstance(size, int) for size in shape)):
            return f"{text}{split or ''}"
        if rows[0] == 1:
            return f"(transpose({text})*{unit(i, len(rows))})"
        return f"({text}*{unit(j, len(columns))})"

    def unknown(self, declared: Declaration, name: str) -> Array:
        """A fresh value with the type of `declared`."""
        rows, columns = self.grid_parts(declared.shape)

        def entry(i: int, j: int) -> Entry:
            i, j = sorted((i, j)) if declared.symmetric else (i, j)
            label = self.entry_text(name, declared.shape, i, j)
            if rows[i] == columns[j] == 1:
                return sympy.Symbol(label)
            if rows[i] == 1:
                return words.block_of(Letter(label, columns[j], 1).flipped)
            return words.block_of(Letter(label, rows[i], columns[j], declared.symmetric))

        return Array.of((entry(i, j) for j in range(len(columns))) for i in range(len(rows)))

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        counts = Counter(key_of(entry) for d in self.problem.variables for entry in self.unknowns[d.name].entries)
        return tuple(Slot(key, count) for key, count in counts.items())

    def point(self, arrays: list[Array]) -> Point:
        """The point at which the vars have these values."""
        entries: dict[object, Entry] = {}
        for declared, array in zip(self.problem.variables, arrays, strict=True):
            for unknown, entry in zip(self.unknowns[declared.name].entries, array.entries, strict=True):
                entries.setdefault(key_of(unknown), words.transpose(entry) if _is_row(unknown) else entry)
        return Point(tuple(entries.values()), self.slots)

    def arrays(self, point: Point) -> list[Array]:
        """The value of each var."""
        entries = {slot.key: entry for slot, entry in zip(self.slots, point.entries, strict=True)}

        def value(unknown: Entry) -> Entry:
            return words.transpose(entries[key_of(unknown)]) if _is_row(unknown) else entries[key_of(unknown)]

        return [self.unknowns[declared.name].map(value) for declared in self.problem.variables]

    def keys(self, names: list[str]) -> list[sympy.Symbol | Letter]:
        return list(dict.fromkeys(key_of(entry) for name in names for entry in self.unknowns[name].entries))


def unit(index: int, size: int) -> list[int]:
    return [int(k == index) for k in range(size)]


def key_of(unknown: Entry) -> sympy.Symbol | Letter:
    return unknown.terms[0][0][0].upright if isinstance(unknown, Block) else unknown


def _is_row(entry: Entry) -> bool:
    return isinstance(entry, Block) and entry.rows == 1


def _drawn(problem: Problem) -> list[Declaration]:
    return [declared for random in problem.randoms for declared in random.names]


def formula_nodes(problem: Problem) -> Iterator[Expr]:
    written = (*problem.functions.values(), *problem.assumptions, *problem.domain, *problem.start, *problem.claims)
    options = filter(None, (problem.minimum, problem.step, problem.batch))
    return descendants(
        [
            *(item.expr for item in (*written, *problem.minimizer, *options)),
            *(let.expr for let in problem.lets if let.expr),
            *(constant for item in problem.classes for constant in item.constants),
            *(node for random in problem.randoms for node in distribution_nodes(random)),
        ]
    )


def distribution_nodes(random: Random) -> list[Expr]:
    rows = () if random.file else random.rows
    return [*random.arguments, *(cell for row in rows for cell in row if isinstance(cell, Expr))]


def _split_sizes(problem: Problem, in_coordinates: bool) -> set[int]:
    """The numeric sizes that get coordinates. The others stay whole, which costs the same at any size."""
    nodes = list(formula_nodes(problem))
    declared = (*problem.variables, *problem.params, *_drawn(problem))
    shapes = [item.shape for item in declared] + [node.shape for node in nodes]
    sizes: set[Size] = {size for shape in shapes for size in shape if isinstance(size, int)}
    matrix_sizes = {size for d in (*problem.variables, *problem.params) if len(d.shape) == 2 for size in d.shape}
    # Trace inequalities serve a matrix var better than its entries do, even at size 2.
    square_vars = {d.shape[0] for d in problem.variables if len(d.shape) == 2 and d.shape[0] == d.shape[1]}
    split: set[Size] = {1, *(size for size in sizes & matrix_sizes - square_vars if int(size) <= _LARGEST_SPLIT_MATRIX)}
    split |= sizes if in_coordinates else set()
    for random in problem.randoms:
        for item in random.names:
            if random.distribution != "normal" or item.symmetric:
                split.update(item.shape)
    for node in nodes:
        if node.op == "index":
            split.update(node.args[0].shape)
        elif node.op == "literal":
            if not (square_vars.issuperset(node.shape) and all(entry.op == "number" for entry in node.args)):
                split.update(node.shape)
        elif node.op in ("grad", "hess") and len(problem.variables) > 1:
            split.update(node.shape, *(d.shape for d in problem.variables))
    if all(split.issuperset(d.shape) for d in problem.variables):  # A Hessian then has a row for each coordinate.
        split.update(*(node.shape for node in nodes if node.op == "hess"))
    return {size for size in split if isinstance(size, int)}
