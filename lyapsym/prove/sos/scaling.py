"""Converts a program to floating point, scaled by powers of 2 and with its redundant equations dropped."""

from dataclasses import dataclass
from math import log2

import numpy as np
from flint import nmod_mat

from lyapsym.prove.sos.program import Program

_PRIME = 524_287  # Sums of products of residues must be exact in floating point.


@dataclass(frozen=True)
class Scaled:
    program: Program
    rows: np.ndarray
    """Which of the program's equations are kept."""
    matrix: np.ndarray
    """The equations, as a matrix that acts on the lower triangles of the scaled Gram matrices."""
    powers: np.ndarray
    """Each basis element is multiplied by 2 to this power, which makes them all of about one magnitude."""


def scale(program: Program, magnitudes: np.ndarray) -> Scaled:
    """Scales a program. `magnitudes` holds the binary logarithm of a typical value of each variable."""
    left, right = program.ends()
    ratios = [(int(value.p), int(value.q)) for value in program.exact]
    logarithms = np.array([log2(abs(p)) - log2(q) for p, q in ratios]) + (program.monomials @ magnitudes)[program.rows]
    first, second = left[program.columns], right[program.columns]
    largest = np.full(left[-1] + 1, -np.inf)
    np.maximum.at(largest, first[first == second], logarithms[first == second])
    powers = np.rint(-np.where(np.isfinite(largest), largest, 0) / 2).astype(np.int64)
    logarithms += powers[first] + powers[second] + (first != second)
    tallest = np.full(len(program.monomials), -np.inf)
    np.maximum.at(tallest, program.rows, logarithms)
    rows = _independent_rows(program, ratios)
    matrix = np.zeros((len(program.monomials), len(left)))
    matrix[program.rows, program.columns] = np.where(program.signs, 1, -1) * np.exp2(logarithms - tallest[program.rows])
    return Scaled(program, rows, matrix[rows], powers)


def _independent_rows(program: Program, ratios: list[tuple[int, int]]) -> np.ndarray:
    """Picks independent rows of the program's matrix A, from A D A' modulo a prime for a random diagonal D."""
    count, lengths = len(program.monomials), np.bincount(program.columns)
    if len(np.unique(program.rows[lengths[program.columns] == 1])) == count:
        return np.arange(count)
    inverses = {q: pow(q, _PRIME - 2, _PRIME) for q in {q for _, q in ratios}}
    residues = np.zeros((count, len(lengths)))
    residues[program.rows, program.columns] = [p * inverses[q] % _PRIME for p, q in ratios]
    mixed = residues.astype(np.int64) * np.random.default_rng(0).integers(1, _PRIME, len(lengths)) % _PRIME
    square = (residues @ mixed.T.astype(float)).astype(np.int64) % _PRIME
    echelon, rank = nmod_mat(count, count, square.ravel().tolist(), _PRIME).rref()
    pivots: list[int] = []
    for column in range(count):
        if len(pivots) < rank and echelon[len(pivots), column] != 0:
            pivots.append(column)
    return np.array(pivots, dtype=np.int64)
