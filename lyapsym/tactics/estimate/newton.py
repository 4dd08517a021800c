"""Damped Newton descent from several starts at once, by finite differences."""

from collections.abc import Callable
from functools import cache

import numpy as np

from lyapsym.prove.floats import Array

Objective = Callable[[Array], tuple[Array, Array]]
"""From points to their values, and whether each point may be moved to."""

MOST_VARIABLES = 64
"""With more variables, a Hessian takes too many evaluations."""
_SPACING = 1e-4
_LENGTHS = np.array([1, 2, 3, 0.5, 0.2, 0.05, 0.01, 1e-3, 1, 1, 1, 1, 1])
_DAMPINGS = np.array([1e-11] * 8 + [1e-7, 1e-4, 1e-2, 0.3, 10])


@cache
def _stencil(size: int) -> tuple[Array, Array, Array]:
    first, second = np.triu_indices(size, 1)
    axes = np.eye(size)
    pairs = axes[:, first] + axes[:, second]
    return _SPACING * np.hstack([np.zeros((size, 1)), axes, -axes, pairs, -pairs]), first, second


def around(points: Array, scales: Array, free: Array) -> Array:
    """The points whose values `derivatives` needs."""
    offsets = _stencil(len(free))[0]
    probes = np.repeat(points[:, :, None], offsets.shape[1], axis=2)
    probes[free] += scales[free][:, :, None] * offsets[:, None, :]
    return probes.reshape(len(points), -1)


def derivatives(values: Array, size: int) -> tuple[Array, Array]:
    """A gradient and a Hessian for each centre, in units of its scales. Undefined entries are 0."""
    offsets, first, second = _stencil(size)
    values = values.reshape(-1, offsets.shape[1])
    values = values[:, 1:] - values[:, :1]
    ahead, behind, pairs = values[:, :size], values[:, size : 2 * size], values[:, 2 * size :]
    bends = ahead + behind
    hessians = bends[:, :, None] * np.eye(size)
    mixed = (pairs[:, : len(first)] + pairs[:, len(first) :] - bends[:, first] - bends[:, second]) / 2
    hessians[:, first, second] = hessians[:, second, first] = mixed
    gradients, hessians = (ahead - behind) / (2 * _SPACING), hessians / _SPACING**2
    return np.where(np.abs(gradients) < 1e150, gradients, 0), np.where(np.abs(hessians) < 1e150, hessians, 0)


def natural_scales(points: Array) -> Array:
    sizes = np.abs(points)
    return np.maximum(sizes, 0.03 * np.minimum(sizes.max(axis=0, initial=0), 1)) + 1e-7


def slide(height: Callable[[Array], Array], points: Array, rows: Array, spacing: float) -> Array:
    """Takes one Newton step for each point, along its own coordinate in `rows`, to the floor of a thin valley."""
    shifts = np.zeros_like(points)
    chosen = rows, np.arange(len(rows))
    shifts[chosen] = spacing * natural_scales(points)[chosen]
    behind, here, ahead = height(np.hstack([points - shifts, points, points + shifts])).reshape(3, -1)
    bends = ahead + behind - 2 * here
    return points - shifts * np.where(bends > 1e-14 * np.abs(here), (ahead - behind) / (2 * bends), 0)


def descend(
    objective: Objective,
    starts: Array,
    free: Array,
    steps: int,
    enough: float = -np.inf,
    gain: float = 1e-3,
    scales_at: Callable[[Array], Array] = natural_scales,
) -> tuple[Array, Array]:
    """Descends from each start, and returns the ends and all points on the way. Only the rows `free` change.

    A start stops when its value is at most `enough`, or falls by less than the fraction `gain`.
    """
    ends, moving, path = starts.copy(), np.arange(starts.shape[1]), [starts]
    for _ in range(steps if 0 < len(free) <= MOST_VARIABLES else 0):
        if not len(moving):
            break
        points = ends[:, moving]
        scales = scales_at(points)
        values = objective(around(points, scales, free))[0]
        gradients, hessians = derivatives(values, len(free))
        curvatures, axes = np.linalg.eigh(hessians)
        curvatures, slopes = np.abs(curvatures), gradients[:, None, :] @ axes
        stiffest = np.maximum(curvatures.max(axis=1), 0.1 * np.abs(gradients).max(axis=1)) + 1e-300
        damped = curvatures[:, None, :] + _DAMPINGS[:, None] * stiffest[:, None, None]
        moves = (slopes * _LENGTHS[:, None] / damped) @ axes.transpose(0, 2, 1)
        trials = np.repeat(points[:, :, None], len(_LENGTHS), axis=2)
        trials[free] -= scales[free][:, :, None] * moves.transpose(2, 0, 1)
        reached, allowed = objective(trials.reshape(len(points), -1))
        reached = np.where(allowed & np.isfinite(reached), reached, np.inf).reshape(len(moving), -1)
        before, after = values.reshape(len(moving), -1)[:, 0], reached.min(axis=1)
        better = after < before
        ends[:, moving[better]] = trials[:, better, reached.argmin(axis=1)[better]]
        path.append(ends[:, moving[better]])
        moving = moving[(after < before - gain * np.abs(before)) & (after > enough)]
    return ends, np.hstack(path)
