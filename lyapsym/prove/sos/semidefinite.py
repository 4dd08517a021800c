"""A program in floating point, and its most interior solution."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2
from typing import Any

import clarabel
import numpy as np
from flint import nmod_mat
from scipy import sparse

from lyapsym.prove.sos.program import Program

_PRIME = 4_194_301  # Sums of products of residues must fit in 64 bits.


@dataclass(frozen=True)
class Scaled:
    """Independent equations on Gram matrices whose basis elements are all of about one magnitude."""

    program: Program
    rows: np.ndarray
    matrix: Any
    """Acts on the lower triangles of the scaled Gram matrices."""
    powers: np.ndarray
    """Each basis element is multiplied by 2 to this power."""


@dataclass(frozen=True)
class Solution:
    margin: float
    """The least eigenvalue of the Gram matrices, where their mean eigenvalue is 1."""
    entries: np.ndarray
    dual: np.ndarray


def scale(program: Program, magnitudes: np.ndarray, corrections: np.ndarray | float = 0) -> Scaled:
    """`magnitudes` holds the binary logarithm of a typical value of each variable."""
    left, right = program.ends()
    shape = (len(program.monomials), len(left))
    ratios = [(int(value.p), int(value.q)) for value in program.exact]
    logarithms = np.array([log2(abs(p)) - log2(q) for p, q in ratios]) + (program.monomials @ magnitudes)[program.rows]
    first, second = left[program.columns], right[program.columns]
    largest = np.full(left[-1] + 1, -np.inf)
    np.maximum.at(largest, first[first == second], logarithms[first == second])
    powers = np.rint(corrections - np.where(np.isfinite(largest), largest, 0) / 2).astype(np.int64)
    logarithms += powers[first] + powers[second] + (first != second)
    tallest = np.full(shape[0], -np.inf)
    np.maximum.at(tallest, program.rows, logarithms)
    values = np.where(program.signs, 1, -1) * np.exp2(logarithms - tallest[program.rows])
    rows = _independent_rows(program, ratios, shape)
    return Scaled(program, rows, sparse.csr_array((values, (program.rows, program.columns)), shape)[rows], powers)


def _independent_rows(program: Program, ratios: list[tuple[int, int]], shape: tuple[int, int]) -> np.ndarray:
    """Modulo a prime, the rows of A depend on each other as those of A D A' do, for nearly every diagonal D."""
    residues = np.array([p * pow(q, -1, _PRIME) % _PRIME if q % _PRIME else 1 for p, q in ratios], dtype=np.int64)
    mixed = residues * np.random.default_rng(0).integers(1, _PRIME, shape[1])[program.columns] % _PRIME
    square = sparse.csr_array((residues, (program.rows, program.columns)), shape) @ sparse.csr_array(
        (mixed, (program.columns, program.rows)), shape[::-1]
    )
    echelon, rank = nmod_mat(shape[0], shape[0], (square.toarray() % _PRIME).ravel().tolist(), _PRIME).rref()
    pivots: list[int] = []
    for column in range(shape[0]):
        if len(pivots) < rank and echelon[len(pivots), column] != 0:
            pivots.append(column)
    return np.array(pivots, dtype=np.int64)


def solve(scaled: Scaled, exhausted: Callable[[], bool]) -> Solution:
    """Maximises the margin. Both this problem and its dual are strictly feasible, whatever the goal.

    Clarabel is given the dual: minimise m such that S = A'y + mI is semidefinite and has mean eigenvalue 1.
    """
    left, right = scaled.program.ends()
    identity = (left == right).astype(float)
    order, stretch = identity.sum(), np.where(left == right, 1, np.sqrt(2))
    equations = scaled.matrix.tocoo()
    count, diagonal = len(scaled.rows), np.flatnonzero(identity)
    traces = np.append(scaled.matrix @ identity, order) / order
    values = np.concatenate([traces, -equations.data / stretch[equations.col], -identity[diagonal]])
    rows = np.concatenate([np.zeros(count + 1, dtype=int), equations.col + 1, diagonal + 1])
    columns = np.concatenate([np.arange(count + 1), equations.row, np.full(len(diagonal), count)])
    cones = [clarabel.NonnegativeConeT(1) if n == 1 else clarabel.PSDTriangleConeT(n) for n in scaled.program.sizes]
    solver = clarabel.DefaultSolver(
        sparse.csc_matrix((count + 1, count + 1)),
        np.append(np.zeros(count), order),
        sparse.csc_matrix((values, (rows, columns)), (len(left) + 1, count + 1)),
        np.append(1.0, np.zeros(len(left))),
        [clarabel.ZeroConeT(1), *cones],
        _settings(),
    )
    solver.set_termination_callback(lambda progress: _sign_is_settled(progress) or exhausted())
    answer = solver.solve()
    margin = -answer.z[0] / order
    return Solution(margin, np.array(answer.z[1:]) / stretch + margin * identity, np.array(answer.s[1:]) / stretch)


def _sign_is_settled(progress: Any) -> bool:
    size = min(abs(progress.cost_primal), abs(progress.cost_dual), 1)
    return bool(progress.gap_abs < size / 2 and max(progress.res_primal, progress.res_dual) < 1e-4 * size)


def _settings() -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.chordal_decomposition_enable = settings.equilibrate_enable = False
    settings.max_threads, settings.max_iter = 1, 50
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    return settings
