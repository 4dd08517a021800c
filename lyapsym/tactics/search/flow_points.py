"""Points along a gradient flow, in floats.

Each step solves the flow of the local quadratic model exactly, so a stiff valley costs no more steps than a round bowl.
Importing one of scipy's solvers would take longer than a whole search.
"""

from collections.abc import Callable, Iterator

import numpy as np

from lyapsym.prove.floats import Array

_TOLERANCE = 1e-5
"""The error of a step, as a share of the distance that the flow has come."""
_LONGEST_MOVE = 0.25
"""The share by which the gradient may change in a step, so that the points trace the path and not only its end."""
_LAST_TIME = 1e15
_MOST_REJECTIONS = 60


def flow_points(
    start: Array, gradient: Callable[[Array], Array], hessians: Callable[[Array], Array]
) -> Iterator[Array]:
    """Yields points along the flow, until the gradient is undefined or no step is short enough."""
    point, slope, time, length = start, gradient(start), 0.0, 0.0
    span = 1e-4 * (np.linalg.norm(start) or 1) / np.linalg.norm(slope)
    while time < _LAST_TIME and np.isfinite(slope).all():
        hessian = hessians(point[:, None])[0]
        bends, axes = np.linalg.eigh(hessian)
        for _ in range(_MOST_REJECTIONS):
            spans = np.where(bends == 0, span, -np.expm1(-span * bends) / bends)
            move = -axes @ (spans * (slope @ axes))
            later = gradient(point + move)
            # What the quadratic model missed of the gradient grew as the square of the time.
            miss = -axes @ (spans * ((later - slope - hessian @ move) @ axes)) / 3
            error = np.linalg.norm(miss) / (_TOLERANCE * (length + np.linalg.norm(move)))
            change = np.linalg.norm(hessian @ move) / (_LONGEST_MOVE * np.linalg.norm(slope))
            excess = np.nan_to_num(np.max([np.cbrt(error), change]), nan=np.inf)
            taken, span = span, span * np.clip(0.9 / excess, 0.2, 3)
            if excess <= 1:
                break
        else:
            return
        point = point + move + miss
        slope, time, length = gradient(point), time + taken, length + np.linalg.norm(move)
        yield point
