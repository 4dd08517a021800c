"""Suggests a ball about the minimum of a convex loss, on which its radius times its least curvature is greatest."""

import numpy as np
import sympy
from scipy.optimize import minimize
from sympy import Expr

from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Point
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.calculus.terms import to_term
from lyapsym.prove.floats import Array, compile_terms

_RADII = [sympy.Integer(2) ** k for k in range(-10, 6)]
_FARTHEST = 1e4


def suggested_ball(model: Model, loss: Expr) -> tuple[Point, Expr] | None:
    """The centre and radius of the ball, or None if no minimum is found or the loss is too flat there."""
    axes = [slot.key for slot in model.slots]
    samples: list[dict[Part, Expr]] = next((noise.samples for noise in model.noises_in(all_parts(loss))), [{}])
    rows = np.array([[float(value) for value in sample.values()] for sample in samples]).T
    slopes = model.gradient(loss).entries
    bends = [bend for slope in slopes for bend in model.gradient(slope).entries]
    names = [key.name for key in (*axes, *samples[0])]
    value, gradient, hessian = (compile_terms(list(map(to_term, exprs)), names) for exprs in ([loss], slopes, bends))

    def at(point: Array) -> Array:
        return np.vstack([np.repeat(point[:, None], len(samples), axis=1), rows])

    def spectrum(point: Array) -> Array:
        return np.linalg.eigvalsh(np.nan_to_num(hessian(at(point)).mean(axis=1)).reshape(len(axes), -1))

    with np.errstate(all="ignore"):
        centre = minimize(
            lambda point: value(at(point)).mean(),
            np.zeros(len(axes)),
            jac=lambda point: gradient(at(point)).mean(axis=1),
            tol=1e-10,
        ).x
        if not np.abs(centre).max() < _FARTHEST:
            return None
        rays = np.random.default_rng(0).standard_normal((20, len(axes)))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        # The proof lets every row move against it at once, which is like a move further along one ray.
        reach = np.sqrt(len(axes)) if len(samples) > 1 else 1.0
        floors = {r: min(spectrum(centre + reach * float(r) * ray)[0] for ray in rays) * float(r) for r in _RADII}
        radius = next((r for r in _RADII[:-1] if floors[2 * r] < floors[r]), _RADII[-1])
        accuracy = floors[radius] / spectrum(centre)[-1] / (300 * len(axes))
    if not 1e-12 < accuracy < np.inf:
        return None
    unit = sympy.Integer(10) ** int(np.floor(np.log10(accuracy)))
    return Point(tuple(round(x / float(unit)) * unit for x in centre), model.slots), radius
