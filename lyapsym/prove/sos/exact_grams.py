"""Rounds an interior solution in floating point to exact Gram matrices."""

import numpy as np
from flint import fmpq, fmpq_mat

from lyapsym.prove.sos.interior import Solution
from lyapsym.prove.sos.scaling import Scaled

_GRIDS = (0, 1, 2, 4, 6, 9, 12, 16, 20, 26, 32, 40, 48)


def exact_grams(scaled: Scaled, solution: Solution) -> list[np.ndarray] | None:
    """Rounds the free entries as coarsely as keeps the matrices definite, and solves exactly for the others."""
    program, dense = scaled.program, scaled.matrix
    solved = _well_conditioned_columns(dense)
    free = np.delete(np.arange(dense.shape[1]), solved)
    dependence = np.linalg.solve(dense[:, solved], dense[:, free])
    for bits in _GRIDS:
        entries = np.rint(solution.entries * 2.0**bits)
        entries[solved] = -dependence @ entries[free]
        if all(np.linalg.eigvalsh(gram)[0] > 1e-13 * 2.0**bits for gram in program.matrices(entries)):
            return program.matrices(_completed(scaled, entries, solved, free))
    return None


def _well_conditioned_columns(matrix: np.ndarray) -> np.ndarray:
    """Picks as many well conditioned columns as there are rows, by Gram-Schmidt with pivoting."""
    matrix = np.linalg.qr(matrix.T)[0].T
    lengths, chosen = (matrix**2).sum(axis=0), []
    frame = np.empty((len(matrix), len(matrix)))
    for step in range(len(matrix)):
        chosen.append(lengths.argmax())
        direction = matrix[:, chosen[-1]] - frame[:step] @ matrix[:, chosen[-1]] @ frame[:step]
        frame[step] = direction / np.linalg.norm(direction)
        lengths -= (frame[step] @ matrix) ** 2
    return np.array(chosen, dtype=np.int64)


def _completed(scaled: Scaled, entries: np.ndarray, solved: np.ndarray, free: np.ndarray) -> np.ndarray:
    program, rank = scaled.program, len(solved)
    left, right = program.ends()
    powers = (scaled.powers[left] + scaled.powers[right]).tolist()
    exact = np.full(len(entries), fmpq(0), dtype=object)
    for column in free.tolist():
        exact[column] = int(entries[column]) * fmpq(2) ** powers[column]
    equation = {row: position for position, row in enumerate(scaled.rows.tolist())}
    unknown = {column: position for position, column in enumerate(solved.tolist())}
    twice = (left != right).tolist()
    matrix, constants = fmpq_mat(rank, rank), [fmpq(0)] * rank
    for row, column, value in zip(program.rows.tolist(), program.columns.tolist(), program.exact, strict=True):
        if row in equation:
            value = 2 * value if twice[column] else value
            if column in unknown:
                matrix[equation[row], unknown[column]] = value
            else:
                constants[equation[row]] -= value * exact[column]
    for column, value in zip(solved.tolist(), matrix.solve(fmpq_mat(rank, 1, constants)).entries(), strict=True):
        exact[column] = value
    return exact
