"""Builds the linear equations on the blocks' Gram matrices which say that the blocks add up to zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq, fmpz

from lyapsym.prove.sos.blocks import Block
from lyapsym.prove.sos.facts import System
from lyapsym.prove.sos.interior import triangle


@dataclass(frozen=True)
class Program:
    """A sparse matrix with a row for each monomial and a column for each entry in a lower triangle."""

    blocks: list[Block]
    monomials: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    exact: np.ndarray
    """The rational coefficients. An entry off the diagonal counts twice, which these leave out."""
    signs: np.ndarray

    @property
    def sizes(self) -> list[int]:
        return [len(block.basis) for block in self.blocks]

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each column, the two basis elements that it multiplies, numbered through all the blocks."""
        starts = np.cumsum([0, *self.sizes])
        left, right = (
            np.concatenate([start + triangle(size)[side] for start, size in zip(starts, self.sizes, strict=False)])
            for side in (0, 1)
        )
        return left, right

    def matrices(self, entries: np.ndarray) -> list[np.ndarray]:
        """Unpacks a value for each column of the program into one symmetric matrix for each block."""
        result, start = [], 0
        for size in self.sizes:
            i, j = triangle(size)
            matrix = np.empty((size, size), dtype=entries.dtype)
            matrix[i, j] = matrix[j, i] = entries[start : start + len(i)]
            result.append(matrix)
            start += len(i)
        return result


def assemble(system: System, blocks: Sequence[Block]) -> Program | None:
    """The program for the blocks, without basis elements that no solution can use. None if the pivot is left unused."""
    if not any(block.pivotal for block in blocks):
        return None
    numbers: dict[tuple[fmpz, ...], int] = {}
    rows: list[int] = []
    lengths: list[int] = []
    exact: list[fmpq] = []
    for block in blocks:
        for product in map(system.normal_form, block.products()):
            rows += [numbers.setdefault(monomial, len(numbers)) for monomial in product.monoms()]
            exact += product.coeffs()
            lengths.append(len(product))
    monomials = np.array([list(map(int, monomial)) for monomial in numbers], dtype=np.int64)
    monomials = monomials.reshape(-1, system.context.nvars())
    columns = np.repeat(np.arange(len(lengths)), lengths)
    values = np.fromiter(exact, dtype=object, count=len(exact))
    signs = np.array([value.p > 0 for value in exact], dtype=bool)
    return _pruned(Program(list(blocks), monomials, np.array(rows, dtype=np.int64), columns, values, signs))


def surviving(rows: np.ndarray, first: np.ndarray, second: np.ndarray, signs: np.ndarray, count: int) -> np.ndarray:
    """A mask of the basis elements that a solution can use.

    A monomial that comes only from diagonal entries, all with one sign, forces those entries to be zero. Each term of
    each entry is given by its monomial's row, the two of the `count` basis elements, and its sign.
    """
    alive = np.ones(count, dtype=bool)
    while len(rows):
        rising, falling = np.zeros((2, rows.max() + 1), dtype=bool)
        crossed = first != second
        rising[rows[crossed | signs]] = falling[rows[crossed | ~signs]] = True
        doomed = first[(rising != falling)[rows]]
        if not len(doomed):
            break
        alive[doomed] = False
        live = alive[first] & alive[second]
        rows, first, second, signs = rows[live], first[live], second[live], signs[live]
    return alive


def _pruned(program: Program) -> Program | None:
    left, right = program.ends()
    first, second = left[program.columns], right[program.columns]
    alive = surviving(program.rows, first, second, program.signs, sum(program.sizes))
    live = alive[first] & alive[second]
    blocks, flags = [], iter(alive.tolist())
    for block in program.blocks:
        if basis := tuple(vector for vector in block.basis if next(flags)):
            blocks.append(replace(block, basis=basis))
    if not any(block.pivotal for block in blocks):
        return None
    kept, rows = np.unique(program.rows[live], return_inverse=True)
    columns = (np.cumsum(alive[left] & alive[right]) - 1)[program.columns[live]]
    return Program(blocks, program.monomials[kept], rows, columns, program.exact[live], program.signs[live])
