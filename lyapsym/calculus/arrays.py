"""Vectors and matrices as grids: a size is either split into coordinates, or kept whole inside one `Block`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.scalars import root
from lyapsym.calculus.words import Atom, Block, Determinant, Entry


@dataclass(frozen=True)
class Array:
    """A real is a grid of one scalar, and a vector a grid of one column."""

    grid: tuple[tuple[Entry, ...], ...]

    def __repr__(self) -> str:
        return f"Array({self.map(words.spelled).grid})"

    @staticmethod
    def of(rows: Iterable[Iterable[Entry]]) -> "Array":
        return Array(tuple(tuple(row) for row in rows))

    @staticmethod
    def single(entry: Entry) -> "Array":
        return Array(((entry,),))

    @staticmethod
    def sum(arrays: Sequence["Array"]) -> "Array":
        rows = zip(*(array.grid for array in arrays), strict=True)
        return Array.of(map(words.total, zip(*row, strict=True)) for row in rows)

    @staticmethod
    def identity(size: int) -> "Array":
        return Array.of((S.One if i == j else S.Zero for j in range(size)) for i in range(size))

    @property
    def entries(self) -> list[Entry]:
        return [entry for row in self.grid for entry in row]

    @property
    def scalars(self) -> list[Expr]:
        """The entries of an array that has coordinates."""
        return self.entries

    @property
    def only(self) -> Entry:
        ((entry,),) = self.grid
        return entry

    @property
    def is_whole(self) -> bool:
        return isinstance(self.grid[0][0], Block)

    def map(self, function: Callable[[Entry], Entry]) -> "Array":
        return Array.of(map(function, row) for row in self.grid)

    def scaled(self, scale: Expr) -> "Array":
        return self.map(lambda entry: words.times(scale, entry))

    def __sub__(self, other: "Array") -> "Array":
        return Array.sum([self, other.scaled(S.NegativeOne)])

    def __matmul__(self, other: "Array") -> "Array":
        columns = list(zip(*other.grid, strict=True))
        return Array.of((words.total(_paired(words.times, row, c)) for c in columns) for row in self.grid)

    def transpose(self) -> "Array":
        return Array.of(zip(*self.grid, strict=True)).map(words.transpose)

    def inner(self, other: "Array") -> Expr:
        return sympy.Add(*_paired(words.inner, self.entries, other.entries))

    def trace(self) -> Expr:
        return sympy.Add(*(words.trace(row[k]) for k, row in enumerate(self.grid)))

    def determinant(self) -> Expr:
        if self.is_whole:
            return Atom(Determinant(self.only))
        matrix = sympy.Matrix(self.grid)
        if all(entry.is_Rational for entry in matrix):
            return matrix.to_DM().to_field().charpoly()[-1] * S.NegativeOne**matrix.rows
        return _expand_minors(self.grid)

    def minor(self, rows: Sequence[int], columns: Sequence[int]) -> Expr:
        return Array.of((self.grid[i][j] for j in columns) for i in rows).determinant() if rows else S.One

    def inverse(self) -> "Array":
        if self.is_whole:
            return Array.single(words.inverse(self.only))
        span = range(len(self.grid))
        others = [[j for j in span if j != i] for i in span]
        determinant = self.determinant()
        return Array.of(((-1) ** (i + j) * self.minor(others[j], others[i]) / determinant for j in span) for i in span)

    def extreme_eigenvalue(self, sign: int) -> Expr:
        """The largest eigenvalue of a symmetric matrix for sign 1, and the smallest for sign -1."""
        if self.is_whole or len(self.grid) > 2:
            return Atom(Eigenvalue(self, sign))
        if len(self.grid) == 1:
            return self.only
        a, b, _, c = self.scalars
        return (a + c + sign * root((a - c) ** 2 + 4 * b**2)) / 2


@dataclass(frozen=True)
class Eigenvalue:
    of: Array
    sign: int


def _paired(product: Callable[[Entry, Entry], Entry], left: Sequence[Entry], right: Sequence[Entry]) -> list[Entry]:
    """Two grids that split a size differently must never give a value."""
    return [product(a, b) for a, b in zip(left, right, strict=True)]


def _expand_minors(grid: tuple[tuple[Entry, ...], ...]) -> Expr:
    """Laplace's expansion. sympy's own methods simplify as they go, which is slow and may divide by a pivot."""
    minors: dict[tuple[int, ...], Expr] = {(): S.One}
    for row in grid:
        wider: dict[tuple[int, ...], list[Expr]] = {}
        for used, minor in minors.items():
            for k, entry in enumerate(row):
                if k not in used and entry != 0:
                    sign = (-1) ** sum(j > k for j in used)
                    wider.setdefault(tuple(sorted((*used, k))), []).append(sign * entry * minor)
        minors = {used: sympy.Add(*terms) for used, terms in wider.items()}
    return sympy.Add(*minors.values())
