"""Solves semidefinite programs: finds the most interior point of the semidefinite cone in a subspace.

This is Mehrotra's method with Nesterov-Todd scaling. It starts feasible and keeps an orthonormal basis of the scaled
constraints, so that each step is an orthogonal projection, right to nearly machine precision. A general solver such as
Clarabel factors a matrix with a row for each Gram entry, which for 80 rows of a Gram matrix passes the child's limits.

A symmetric matrix is packed as its lower triangle, by rows, with the entries off the diagonal times sqrt(2).
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

_MAX_STEPS = 45
_FINAL_GAP = 1e-13
_CENTRING_STEPS = 2


@cache
def triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.tril_indices(size)


@dataclass(frozen=True)
class Solution:
    margin: float
    """The least eigenvalue of the matrices, where their mean eigenvalue is 1."""
    entries: np.ndarray
    """The lower triangles of the matrices."""
    dual: np.ndarray
    """The lower triangles of the dual matrices. If the margin is near zero, they are orthogonal to every solution."""


class _Stack:
    """The blocks of one size. Scaled, both Z = G diag(values) G' and S = H diag(values) H' are diagonal."""

    def __init__(self, size: int, starts: np.ndarray) -> None:
        i, j = triangle(size)
        self.columns = starts[:, None] + np.arange(len(i))
        self._lower, self._stretch = i * size + j, np.where(i == j, 1, np.sqrt(2))
        self._places = np.empty((size, size), dtype=np.int64)
        self._places[i, j] = self._places[j, i] = np.arange(len(i))
        self._places = starts[:, None, None] + self._places
        self.identity = np.eye(size)
        self._shrink = np.where(self.identity, 1, np.sqrt(0.5))
        self.primal_frame = self.dual_frame = np.tile(self.identity, (len(starts), 1, 1))
        self.values = np.ones((len(starts), size))

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        return packed.take(self._places, axis=-1) * self._shrink

    def pack(self, matrices: np.ndarray, packed: np.ndarray) -> None:
        packed[..., self.columns] = (
            matrices.reshape(*matrices.shape[:-2], -1).take(self._lower, axis=-1) * self._stretch
        )

    def steepness(self, directions: np.ndarray) -> np.ndarray:
        """For each direction, the reciprocal of the longest step that stays in the cone."""
        roots = np.sqrt(self.values)
        return -np.linalg.eigvalsh(directions / (roots[:, :, None] * roots[:, None])).min(axis=(1, 2))

    def move(self, steps: np.ndarray, constraints: np.ndarray) -> None:
        primal, dual = np.linalg.cholesky(self.values[:, None] * self.identity + steps)
        left, self.values, right = np.linalg.svd(dual.mT @ primal)
        roots = np.sqrt(self.values)[:, None]
        change = primal @ right.mT / roots
        self.primal_frame, self.dual_frame = self.primal_frame @ change, self.dual_frame @ dual @ left / roots
        matrices = self.unpack(constraints).transpose(1, 0, 2, 3)
        for _ in range(2):
            matrices = (matrices.reshape(len(change), -1, len(self.identity)) @ change).reshape(matrices.shape).mT
        self.pack(matrices.transpose(1, 0, 2, 3), constraints)


def most_interior(equations: np.ndarray, sizes: Sequence[int], exhausted: Callable[[], bool]) -> Solution | None:
    """Maximises the margin of X subject to independent equations on its lower triangles; None if it is negative.

    With X = Z + margin * I, that is to minimise the trace of a semidefinite Z.
    """
    identity = np.concatenate([i == j for i, j in map(triangle, sizes)]).astype(float)
    order, stretch = sum(sizes), np.where(identity, 1, np.sqrt(2))
    if not len(equations):
        return Solution(1, identity, identity)
    starts = np.cumsum([0] + [size * (size + 1) // 2 for size in sizes[:-1]])
    stacks = [_Stack(size, starts[np.equal(sizes, size)]) for size in sorted(set(sizes))]
    normals = np.linalg.qr((equations / stretch).T)[0].T
    start = identity - normals.T @ (normals @ identity)
    if start @ identity < 0.5:  # A semidefinite solution of norm 1 would have a trace of at least 1.
        return None
    start *= order / (start @ identity)
    shift = max(1 - np.linalg.eigvalsh(stack.unpack(start)).min() for stack in stacks)
    constraints = normals - np.outer(normals @ identity, identity / order)
    for stack in stacks:
        stack.move(stack.unpack(np.array([start + (shift - 1) * identity, 0 * start])), constraints)
    centring = 0
    for _ in range(_MAX_STEPS):
        margin = 1 - sum((stack.primal_frame**2 * stack.values[:, None]).sum() for stack in stacks) / order
        gap = sum((stack.values**2).sum() for stack in stacks) / order
        if margin + gap < -1e-11 or exhausted():
            return None
        if margin > max(gap, 1e-12) or centring == _CENTRING_STEPS:
            break
        centring += bool(centring or gap < _FINAL_GAP)
        with suppress(np.linalg.LinAlgError):
            constraints = np.linalg.inv(np.linalg.cholesky(constraints @ constraints.T)) @ constraints
            _step(stacks, constraints, gap, bool(centring))
            continue
        break
    primal, dual = np.empty((2, len(identity)))
    for stack in stacks:
        stack.pack((stack.primal_frame * stack.values[:, None]) @ stack.primal_frame.mT, primal)
        stack.pack((stack.dual_frame * stack.values[:, None]) @ stack.dual_frame.mT, dual)
    margin = 1 - primal @ identity / order
    return Solution(margin, primal / stretch + margin * identity, dual / stretch)


def _step(stacks: list[_Stack], constraints: np.ndarray, gap: float, centring: bool) -> None:
    def directions(total: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
        """Splits a change into its primal and dual parts, and says how far each can go."""
        dual = constraints.T @ (constraints @ total)
        packed = np.array([total - dual, dual])
        parts = [stack.unpack(packed) for stack in stacks]
        steepness = np.max([stack.steepness(part) for stack, part in zip(stacks, parts, strict=True)], axis=0)
        return packed, parts, 1 / np.maximum(steepness, 1e-3)

    point, wanted = np.empty((2, constraints.shape[1]))
    for stack in stacks:
        stack.pack(stack.values[:, None] * stack.identity, point)
    packed, parts, reach = directions(-point * (not centring))
    primal, dual = point + np.minimum(reach, 1)[:, None] * packed
    target = gap * max(primal @ dual / (point @ point), 0.03) ** 2
    for stack, (primal, dual) in zip(stacks, parts, strict=True):
        cross = primal @ dual
        stack.pack(
            (2 * target * stack.identity - cross - cross.mT) / (stack.values[:, None] + stack.values[:, :, None]),
            wanted,
        )
    _, parts, reach = directions(wanted - point)
    lengths = np.minimum(1, (0.88 + 0.1 * min(*reach, 1)) * reach)
    for stack, part in zip(stacks, parts, strict=True):
        stack.move(lengths[:, None, None, None] * part, constraints)
