"""A Gram matrix that meets linear inequalities strictly, and comes near the greatest value of a goal."""

import clarabel
import numpy as np

from lyapsym.tactics.algorithms.hunt.floats import Floats

_LARGEST = 1e5
_NOTHING = 1e-11


def highest_point(size: int, limits: Floats, goals: Floats) -> tuple[Floats, Floats] | None:
    """The vectors, as rows, and the scalars. None unless all the goals can be made positive.

    A form lists its coefficients of the lower triangle, of the scalars, and of 1.
    """
    sizes = np.abs(limits[:, :-1]).max(1, initial=0)
    if (limits[sizes <= _NOTHING, -1] < -_NOTHING).any() or not size:
        return None
    limits = limits[sizes > _NOTHING] / sizes[sizes > _NOTHING, None]
    goals = goals / max(np.abs(goals[:, -1]).max(), 1e-6 * np.abs(goals).max(), 1e-300)
    top = _solved(size, limits, goals, _LARGEST, False)
    if top is None or (excess := (goals @ top).min()) < 1e-6:
        return None
    # Rounding needs room in every inequality, so a little of a point from deep inside is mixed in.
    rows, columns = np.tril_indices(size)
    inner = _solved(size, limits, limits, 2 * top[: len(rows)][rows == columns].sum() + 1, True)
    if inner is None:
        return None
    share = min(0.1, 0.2 * excess / max(excess - (goals @ inner).min(), 1e-9))
    point, gram = (1 - share) * top + share * inner, np.zeros((size, size))
    gram[rows, columns] = gram[columns, rows] = point[: len(rows)]
    values, axes = np.linalg.eigh(gram)
    triangle = np.linalg.qr((axes * np.sqrt(np.maximum(values, 0))).T[:, ::-1], mode="r")
    return triangle.T[::-1], point[len(rows) : -1]


def _solved(size: int, limits: Floats, goals: Floats, most_trace: float, is_inner: bool) -> Floats | None:
    """Makes the least of the goals great. The variables are the point and that value."""
    from scipy import sparse  # It is slow to load, and an explicit member often comes first.

    rows, columns = np.tril_indices(size)
    count, trace = limits.shape[1] - 1, np.zeros((1, limits.shape[1]))
    trace[0, : len(rows)], trace[0, -1] = (rows == columns) / -most_trace, 1
    linear = np.vstack([goals, trace, *([] if is_inner else [limits])])
    least = np.zeros((len(linear), 1))
    least[: len(goals)] = 1
    cone = sparse.diags(np.where(rows == columns, -1, -np.sqrt(2)), shape=(len(rows), count + 1))
    matrix = sparse.vstack([sparse.csc_matrix(np.hstack([-linear[:, :-1], least])), cone], "csc")
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.max_iter = False, 1, 80
    weights = sparse.diags(1e-10 * (np.arange(count + 1) >= len(rows)), format="csc")
    cones = [clarabel.NonnegativeConeT(len(linear)), clarabel.PSDTriangleConeT(size)]
    right, cost = np.append(linear[:, -1], np.zeros(len(rows))), np.append(np.zeros(count), -1.0)
    try:
        solution = clarabel.DefaultSolver(weights, cost, matrix, right, cones, settings).solve()
    except BaseException as error:  # noqa: BLE001  A panic in its eigenvalue routine is no Exception.
        if type(error).__name__ != "PanicException":
            raise
        return None
    point = np.append(solution.x[:count], 1)
    return point if np.isfinite(point).all() else None
