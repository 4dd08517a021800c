"""Facial reduction from a numerical solution.

Where a goal is tight, every Gram matrix that proves it is singular, and rounding one makes it indefinite. The
interior-point solution has the greatest rank, so its range holds every solution. A lattice reduction finds the integer
vectors in that range, and these make a smaller basis.
"""

from dataclasses import replace

import numpy as np
from flint import fmpz_mat

from lyapsym.prove.sos.blocks import Block, relations
from lyapsym.prove.sos.semidefinite import Scaled, Solution
from lyapsym.prove.sos.system import System


def smaller_face(system: System, scaled: Scaled, solution: Solution) -> list[Block] | None:
    """The blocks on a proper face that seems to hold every solution, or None if none is recognised."""
    program = scaled.program
    grams, duals = program.matrices(solution.entries), program.matrices(solution.dual)
    powers = np.split(scaled.powers, np.cumsum(program.sizes)[:-1])
    blocks = [_reduced(system, *parts) for parts in zip(program.blocks, grams, duals, powers, strict=True)]
    if [len(block.basis) for block in blocks] == program.sizes:
        return None
    return [block for block in blocks if block.basis]


def _reduced(system: System, block: Block, gram: np.ndarray, dual: np.ndarray, powers: np.ndarray) -> Block:
    used = np.diag(gram) > 1e-7 * np.minimum(np.diag(dual), 1)
    block = replace(block, basis=tuple(vector for vector, keep in zip(block.basis, used, strict=True) if keep))
    if len(block.basis) < 2:
        return block
    values, vectors = np.linalg.eigh(gram[np.ix_(used, used)])
    pressure = np.einsum("ik,ij,jk->k", vectors, dual[np.ix_(used, used)], vectors)
    doubtful = int((values < np.minimum(1e3 * np.abs(pressure), 1e-3)).sum())
    certain = int((values < 1e-4 * pressure).sum())
    scales = np.exp2(powers[used].min() - powers[used])
    for nullity in sorted({doubtful, certain} - {0}, reverse=True):
        combinations = _integer_range(vectors[:, :nullity], scales)
        if combinations is not None:
            return block.restricted(combinations)
    if certain and (combinations := _residual_multiples(system, block, vectors[:, :certain], scales)):
        return block.restricted(combinations)
    return block


def _lies_in_range(combinations: list[list[int]], kernel: np.ndarray, scales: np.ndarray) -> bool:
    span = np.linalg.qr((np.array(combinations, dtype=float) * scales).T)[0]
    return bool(np.linalg.norm(span.T @ kernel, 2) < 3e-3)


def _residual_multiples(system: System, block: Block, kernel: np.ndarray, scales: np.ndarray) -> list[list[int]]:
    """Where a zero is irrational, so is the range. Its rational part holds the multiples of what vanishes there."""
    found = []
    for residual in system.residuals:
        multiples = relations([tuple(entry % residual for entry in vector) for vector in block.basis])
        if multiples and _lies_in_range(multiples, kernel, scales):
            found += multiples
    return [row for row in fmpz_mat(found).lll().tolist() if any(row)] if found else []


def _integer_range(kernel: np.ndarray, scales: np.ndarray) -> list[list[int]] | None:
    """A basis of short integer vectors v with `scales * v` orthogonal to the kernel, if one stands out."""
    size, nullity = kernel.shape
    if nullity == size:
        return []
    normals = np.linalg.qr(scales[:, None] * kernel)[0]
    for weight in (1e2, 1e3, 1e4, 1e5, 1e6, 1e8, 1e10):
        lattice = np.rint(np.hstack([np.eye(size), weight * normals]) * 64).astype(np.int64)
        rows = np.array(fmpz_mat(lattice.tolist()).lll().tolist(), dtype=object)[:, :size].astype(np.int64) // 64
        errors = np.linalg.norm(rows @ normals, axis=1)
        order = np.argsort(errors, kind="stable")
        inside, rank = rows[order[: size - nullity]].tolist(), size - nullity
        if errors[order[rank - 1]] < 0.02 * errors[order[rank]] and _lies_in_range(inside, kernel, scales):
            return inside
    return None
