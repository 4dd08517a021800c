"""A polynomial potential fitted by linear programming, for a basin that bends between saddles.

With V(start) <= 1, it asks at each sample for D + s (V - 1.1) >= margin |w - centre|^2, where s >= 0 grows with the
distance from the paths. So a sample near them must see V fall, and one far from them may lie above the level instead.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np
import sympy
from scipy.optimize import linprog
from scipy.spatial import KDTree
from sympy import Expr

from lyapsym.calculus.derivatives import differentiate
from lyapsym.prove.floats import Array
from lyapsym.tactics.search.terrain import Terrain

_HIGHEST_DEGREES = {2: 6, 3: 4, 4: 2, 5: 2, 6: 2}
"""The highest degree to fit, for each number of coordinates."""
_SAMPLES, _CONSTRAINTS_PER_ROUND, _ROUNDS = 16000, 300, 8
_OUTER_LEVEL = 1.1
_FLATTEST, _STEEPEST = 0.05, 60
"""Bounds of V over the squared distance from the centre, in units of the start's distance."""
_LENIENCIES = (3, 20, 120)
_DIGITS = 3
REACH = 1.5
"""The samples fill a ball this many times as wide as the paths, and V is high on its edge."""


class Template:
    def __init__(self, terrain: Terrain, axes: Sequence[sympy.Symbol], centre: Sequence[Expr]) -> None:
        self._terrain, self._axes = terrain, axes
        self._offsets = [axis - value for axis, value in zip(axes, centre, strict=True)]
        self._middle = np.array(centre, float)[:, None]
        self.radius = float(np.linalg.norm(terrain.track - self._middle, axis=0).max())
        generator = np.random.default_rng(0)
        rays = generator.standard_normal((len(axes), _SAMPLES))
        lengths = np.minimum(1, np.linspace(0.02, 1.15, _SAMPLES) ** 0.7) * REACH * self.radius
        ball = self._middle + rays / np.linalg.norm(rays, axis=0) * lengths
        points = np.hstack([ball, terrain.scattered(_SAMPLES // 4, 0.01, 0.2), terrain.obstacles])
        sizes = np.linalg.norm(points - self._middle, axis=0) / self.radius
        kept = (sizes > 0.02) & (sizes < REACH * 1.001) & np.isfinite(terrain.steepness(points))
        self._points, self._squares = points[:, kept], sizes[kept] ** 2
        self._gaps = KDTree(terrain.track.T).query(self._points.T)[0] / self.radius
        self._is_outside = (self._squares > 0.999 * REACH**2) | ~terrain.contains(self._points)

    def potentials(self) -> Iterator[Expr]:
        """Yields the best fitted potential of each even degree, lowest first."""
        for degree in range(2, _HIGHEST_DEGREES.get(len(self._axes), 0) + 1, 2):
            factors = (combinations_with_replacement(self._offsets, k) for k in range(2, degree + 1))
            basis = [sympy.Mul(*parts) for group in factors for parts in group]
            margin, weights = max((self._fit(basis, leniency) for leniency in _LENIENCIES), key=lambda fit: fit[0])
            if margin > 0:
                weights = weights * 10 / np.abs(weights).max()
                short = (sympy.Rational(f"{weight:.{_DIGITS}g}") for weight in weights.round(_DIGITS + 2))
                yield sympy.Add(*(weight * term for weight, term in zip(short, basis, strict=True)))

    def _fit(self, basis: Sequence[Expr], leniency: float) -> tuple[float, Array]:
        terrain, points, squares = self._terrain, self._points, self._squares
        values, slopes = terrain.values(basis, points).T, terrain.gradient(points)
        partials = [terrain.values([differentiate(term, axis) for term in basis], points) for axis in self._axes]
        falls = np.einsum("atp,ap->pt", partials, slopes)
        pace = np.sqrt(terrain.steepness(terrain.track).max()) / self.radius
        excuses = leniency * self._gaps**2 * squares
        at_starts, outer = terrain.values(basis, terrain.starts).T, values[self._is_outside]
        rows = [
            (-(falls / pace + excuses[:, None] * values) / squares[:, None], 1, -_OUTER_LEVEL * excuses / squares),
            (-values / squares[:, None], 0, -_FLATTEST),
            (values / squares[:, None], 0, _STEEPEST),
            (at_starts, 0, 1),
            (-outer, 0, -_OUTER_LEVEL),
        ]
        matrix = np.vstack([np.column_stack([block, np.full(len(block), margin)]) for block, margin, _ in rows])
        limits = np.concatenate([np.broadcast_to(limit, len(block)) for block, _, limit in rows])
        return _widest_margin(matrix, limits)


def _widest_margin(matrix: Array, limits: Array) -> tuple[float, Array]:
    """Maximises the last unknown. Few of the rows bind, so each round adds only those that are broken most."""
    active = np.arange(len(limits)) % (len(limits) // _CONSTRAINTS_PER_ROUND) == 0
    for _ in range(_ROUNDS):
        solved = linprog([0] * (matrix.shape[1] - 1) + [-1], matrix[active], limits[active], bounds=(-1e4, 1e4))
        if not solved.success or solved.x[-1] <= 0:
            break
        excess = matrix @ solved.x - limits
        if excess.max() < 0.01 * min(solved.x[-1], 1):
            return solved.x[-1], solved.x[:-1]
        active[np.argsort(-excess)[:_CONSTRAINTS_PER_ROUND]] = True
    return 0.0, np.zeros(matrix.shape[1] - 1)
