"""Solves the linear program `min sum(x)` subject to `matrix @ x >= 1` and `x >= 0`, for a positive matrix."""

import numpy as np

from lyapsym.prove.floats import Array


def cover(matrix: Array) -> Array:
    """Solves by the dual simplex method. The answer is always feasible, and optimal unless rounding interferes.

    Entries span a hundred decades, which defeats general solvers. Here every test is relative, and the small basis
    is inverted afresh at each pivot.
    """
    single = 1 / matrix.min(axis=0)
    best = np.where(np.arange(len(single)) == single.argmin(), single, 0)
    rows: list[int] = []
    columns: list[int] = []
    for _ in range(60 if len(single) > 1 else 0):
        active = matrix[rows]
        basis = active[:, columns]
        sizes = basis.max(axis=1, initial=0)
        try:
            inverse = np.linalg.inv(basis / sizes[:, None]) / sizes
        except np.linalg.LinAlgError:
            break
        amounts, prices = inverse.sum(axis=1), inverse.sum(axis=0)
        covered = matrix[:, columns] @ np.maximum(amounts, 0)
        worst = int(covered.argmin())
        if columns and np.maximum(amounts, 0).sum() < best.sum() * covered[worst]:
            best = np.zeros_like(best)
            best[columns] = np.maximum(amounts, 0) / covered[worst]
        shares = amounts * basis.max(axis=0, initial=0)
        if (shares < -1e-9).any():
            leaving = int(shares.argmin())
            direct, through = 0.0, inverse[leaving]
            del columns[leaving]
        elif covered[worst] < 1 - 1e-9:
            direct, through = matrix[worst], matrix[worst, columns] @ inverse
            rows.append(worst)
        else:
            break
        gains = direct - through @ active
        gains[gains <= 1e-10 * (direct + np.abs(through) @ active)] = 0
        gains[columns] = 0
        gains = np.concatenate([gains, through])
        costs = np.maximum(np.concatenate([1 - prices @ active, prices]), 0)
        if not (gains > 0).any():
            break
        entering = int(np.where(gains > 0, costs / gains, np.inf).argmin())
        if entering < len(single):
            columns.append(entering)
        else:
            del rows[entering - len(single)]
    return best
