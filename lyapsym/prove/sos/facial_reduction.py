"""Facial reduction from a numerical solution.

Where a goal is tight, every Gram matrix that proves it is singular, and rounding one makes it indefinite. The
interior-point solution has the greatest rank, so its range holds every solution. A lattice reduction finds the integer
vectors in that range, and these make a smaller basis.
"""

from dataclasses import replace

import numpy as np
from flint import fmpz_mat

from lyapsym.prove.sos.blocks import Block
from lyapsym.prove.sos.interior import Solution
from lyapsym.prove.sos.scaling import Scaled


def smaller_face(scaled: Scaled, solution: Solution) -> list[Block] | None:
    """The blocks on a proper face that seems to hold every solution, or None if none is recognised."""
    program = scaled.program
    grams, duals = program.matrices(solution.entries), program.matrices(solution.dual)
    powers = np.split(scaled.powers, np.cumsum(program.sizes)[:-1])
    blocks = [_reduced(*parts) for parts in zip(program.blocks, grams, duals, powers, strict=True)]
    if [len(block.basis) for block in blocks] == program.sizes:
        return None
    return [block for block in blocks if block.basis]


def _reduced(block: Block, gram: np.ndarray, dual: np.ndarray, powers: np.ndarray) -> Block:
    used = np.diag(gram) > 1e-7 * np.minimum(np.diag(dual), 1)
    block = replace(block, basis=tuple(vector for vector, keep in zip(block.basis, used, strict=True) if keep))
    if len(block.basis) < 2:
        return block
    values, vectors = np.linalg.eigh(gram[np.ix_(used, used)])
    pressure = np.einsum("ik,ij,jk->k", vectors, dual[np.ix_(used, used)], vectors)
    certain = int((values < 1e-4 * pressure).sum())
    # Where several reductions are due, the later ones show as eigenvalues that fall only as a root of the gap.
    doubtful = int((values < np.minimum(1e3 * np.abs(pressure), 1e-4)).sum())
    clear = 0 < doubtful < len(values) and values[doubtful] > max(1e-3, 1e3 * values[doubtful - 1])
    scales = np.exp2(powers[used].min() - powers[used])
    for nullity in dict.fromkeys(filter(None, (doubtful * clear, certain, doubtful))):
        combinations = _integer_range(vectors[:, :nullity], scales)
        if combinations is not None:
            return block.restricted(combinations)
    return block


def _integer_range(kernel: np.ndarray, scales: np.ndarray) -> list[list[int]] | None:
    """A basis of the short integer vectors v with `scales * v` orthogonal to the kernel, if they stand out.

    Where the goal is tight at an irrational point they span only a part of the range. A rational solution lies in that
    part, as it vanishes at the conjugates of the point too.
    """
    size, nullity = kernel.shape
    if nullity == size:
        return []
    normals = np.linalg.qr(scales[:, None] * kernel)[0]
    partial: list[list[int]] = []
    for weight in (1e2, 1e4, 1e6, 1e8, 1e10):
        lattice = np.rint(np.hstack([np.eye(size), weight * normals]) * 64).astype(np.int64)
        reduced = fmpz_mat(lattice.tolist()).lll().tolist()
        rows = np.array([list(map(int, row[:size])) for row in reduced]) // 64
        errors = np.maximum(np.linalg.norm(rows @ normals, axis=1), 1e-4 / weight)
        order = np.argsort(errors, kind="stable")
        gaps = errors[order[1:]] / errors[order[:-1]]
        for rank in range(size - nullity, len(partial), -1):
            if gaps[rank - 1] > 50 and _lies_in_range(rows[order[:rank]] * scales, kernel):
                partial = rows[order[:rank]].tolist()
                break
        if len(partial) == size - nullity:
            break
    return partial or None


def _lies_in_range(vectors: np.ndarray, kernel: np.ndarray) -> bool:
    return bool(np.linalg.norm(np.linalg.qr(vectors.T)[0].T @ kernel, 2) < 1e-3)
