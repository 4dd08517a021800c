"""What stands for an unknown function, operator or set. The point's `tastes`, in [0, 1], choose among the members."""

import numpy as np
from flint import arb

from tests.hunt.grammar.outcomes import Unsure

_FLOORS = ("strongly_convex", "pl", "quadratic_growth", "one_point_convex", "strongly_monotone")
_CEILINGS = ("smooth", "generalized_smooth")
_FREE = ("convex", "star_convex", "linearizable", "lipschitz", "quadratic")


def function(classes, tastes, offset, sign):
    """A sum over the coordinates, with one curvature on each side of the minimiser and a third far from it."""
    if classes.keys() - {*_FLOORS, *_CEILINGS, *_FREE} or any(c and not c[0] > 0 for c in classes.values()):
        raise Unsure
    low = max((classes[name][0] for name in _FLOORS if name in classes), default=arb(0))
    high = min((classes[name][0] for name in _CEILINGS if name in classes), default=low + 2)
    if low > high or classes.get("linearizable", [1])[0] < 1 or ("lipschitz" in classes and low > 0):
        raise Unsure
    left, right, far = (low + (high - low) * taste for taste in tastes[:3])
    edge = tastes[3] + arb(1) / 7
    if classes.keys() & {"generalized_smooth", "quadratic"}:
        left = far = right
    if "lipschitz" in classes:
        far, edge = 0, classes["lipschitz"][0] / arb(np.size(offset)).sqrt() / high

    def piece(u):
        near, u = (right, u) if sign(u) >= 0 else (left, -u)
        return near * u * u / 2 + ((far - near) * (u - edge) * (u - edge) / 2 if sign(u - edge) > 0 else 0)

    return sum(map(piece, np.ravel(offset)))


def operator(classes, tastes, offset):
    """It scales, and turns the plane."""
    low = classes.get("strongly_monotone", [arb(0)])[0]
    scale, turn = low + tastes[0], 2 * tastes[1] * (len(offset) == 2)
    length = (scale * scale + turn * turn).sqrt()
    if "lipschitz" in classes and length > classes["lipschitz"][0]:
        scale, turn = (part * classes["lipschitz"][0] / length for part in (scale, turn))
    if scale < low or classes.get("cocoercive", [0])[0] * (scale * scale + turn * turn) > scale:
        raise Unsure
    return offset * scale + (np.array([-offset[1], offset[0]]) * turn if len(offset) == 2 else 0)


def projected(offset):
    """Onto a box with the minimiser at one corner."""
    return np.array([entry.max(0).min(2) for entry in np.ravel(offset)]).reshape(np.shape(offset))[()]
