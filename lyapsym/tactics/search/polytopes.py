"""Basins with flat faces, or faces that are flat in inner products, fitted to samples of the level set."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy
from sympy import Expr

from lyapsym.calculus.conditions import below
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.prove.floats import Array
from lyapsym.tactics.search.proposal import HANDICAP_PER_CUT
from lyapsym.tactics.search.terrain import Terrain

COARSE, FINE = 0.06, 0.015
"""Spacings of the offsets that a face may have, as fractions of the paths' extent."""
_CLEARANCE = 0.6
_TOLERATED_LOSS = 0.75
_WORTHWHILE_GAIN = 2
_MOST_FACES = 6


def _round_number(size: float) -> sympy.Rational:
    """The largest of ..., 1/2, 1, 2, 5, 10, ... that is at most `size`."""
    decade = sympy.Integer(10) ** int(np.floor(np.log10(size)))
    return decade * max(digit for digit in (1, 2, 5) if digit == 1 or digit * decade <= size)


class Polytopes:
    """Searches among polytopes. Each is an array of offsets, in units of each face's spacing, with inf for no face."""

    def __init__(
        self,
        terrain: Terrain,
        model: Model,
        directions: Sequence[Expr],
        level: float,
        zero: Point | None,
        spacing: float,
    ) -> None:
        """`zero` is where the paths end, if that is known exactly."""
        self._terrain, self._model, self._zero = terrain, model, zero
        cloud, track = terrain.cloud(level), terrain.track
        self._normals = [sign * direction for direction in directions for sign in (-1, 1)]
        slopes = terrain.values([model.gradient(normal).squared_norm for normal in self._normals], track).max(axis=1)
        self._spacings = [_round_number(spacing * terrain.extent * (np.sqrt(slope) or 1)) for slope in slopes]
        obstacles = terrain.obstacles[:, terrain.height(terrain.obstacles) <= level]
        points = np.hstack([track, obstacles, cloud.points])
        self._on_track = np.arange(points.shape[1]) < track.shape[1]
        self._own = np.concatenate([np.ones(track.shape[1], bool), np.zeros(obstacles.shape[1], bool), cloud.own])
        heights, self._stiffness = terrain.height(points), terrain.stiffness(points)
        # Near a zero of F the ratio may vanish wherever the faces are, so it is left to the forecast.
        self._pull = np.where(heights > 0.01 * terrain.level, terrain.steepness(points) / heights, np.inf)
        self._pull[track.shape[1] : track.shape[1] + obstacles.shape[1]] = 0
        stepped = points - terrain.gradient(points) * terrain.step
        units = np.array(self._spacings, float)[:, None]
        self._places, ahead = (terrain.values(self._normals, at) / units for at in (points, stepped))
        self._needs = np.where(ahead > self._places, ahead, -np.inf)

    def _inside(self, offsets: Array) -> Array:
        inside = np.ones(self._places.shape[1], bool)
        for face in np.flatnonzero(offsets < np.inf):
            inside &= self._places[face] < offsets[face]
        return inside

    def _quality(self, offsets: Array) -> float:
        """The rate that "GD contraction" would give on this polytope with Phi = F, as measured on the samples."""
        inside = self._inside(offsets)
        return float(self._pull[inside].min() / self._stiffness[inside].max())

    def _needed(self, offsets: Array) -> Array:
        """The offsets that the faces need, so that no step of GD from a sample inside passes them."""
        inside = np.flatnonzero(self._inside(offsets))
        needs = [row[inside].max() if offset < np.inf else 0 for row, offset in zip(self._needs, offsets, strict=True)]
        return np.ceil(np.array(needs) + _CLEARANCE)

    def _grown(self, seeds: Array, directions: Sequence[int]) -> Array:
        """The least polytope along these directions that holds the seeds and that GD does not leave."""
        is_used = np.isin(np.arange(len(self._normals)) // 2, directions)
        offsets = np.where(is_used, np.ceil(self._places[:, seeds].max(axis=1) + _CLEARANCE), np.inf)
        while ((needed := self._needed(offsets)) > offsets).any():
            offsets = np.maximum(offsets, needed)
        return offsets

    def _pruned(self, offsets: Array) -> Array:
        """The polytope without the faces that gain little, as each face costs proofs."""
        least = _TOLERATED_LOSS * self._quality(offsets)
        for face in [*reversed(range(len(offsets)))] * 2:
            fewer = np.where(np.arange(len(offsets)) == face, np.inf, offsets)
            if offsets[face] < np.inf and self._quality(fewer) >= least and (self._needed(fewer) <= fewer).all():
                offsets = fewer
        return offsets

    def _cuts(self, offsets: Array) -> tuple[str, ...]:
        cuts = []
        for face in np.flatnonzero(offsets < np.inf):
            normal, bound = self._normals[face], int(offsets[face]) * self._spacings[face]
            bound = self._in_params(normal, bound)
            cuts.append(below(normal, bound) if face % 2 else below(-bound, -normal))
        return tuple(map(self._model.show.condition, cuts))

    def _in_params(self, normal: Expr, bound: Expr) -> Expr:
        """Writes a face's offset in terms of the params, in proportion to where the zero of F lies."""
        unit = tidy(self._model.at(normal, self._zero)) if self._zero else sympy.S.One
        size = 0 if unit.is_number else self._terrain.values([unit], self._terrain.starts)[0, 0]
        return sympy.Rational(f"{float(bound) / size:.2g}") * unit if abs(size) > 1e-9 else bound

    def _merit(self, offsets: Array) -> float:
        faces = np.isfinite(offsets).sum()
        return self._quality(offsets) / HANDICAP_PER_CUT**faces if faces <= _MOST_FACES else 0.0

    def improvements(self, inner: bool) -> Iterator[tuple[str, ...]]:
        """Yields the faces of polytopes that beat the whole level set: about the start's component, and if `inner` its
        path."""
        best, count = self._quality(np.full(len(self._normals), np.inf)), len(self._normals) // 2
        groups = [*([k] for k in range(count)), range(len(self._terrain.names)), range(count)]
        for seeds in (self._own, self._on_track)[: 1 + inner]:
            grown = (self._grown(seeds, group) for group in groups)
            pruned = [self._pruned(offsets) for offsets in grown if self._quality(offsets) > _WORTHWHILE_GAIN * best]
            # A polytope with many faces may be invariant for the samples only, so the runner-up is offered too.
            offered = sorted({self._cuts(o): self._merit(o) for o in pruned}.items(), key=lambda item: -item[1])[:2]
            yield from (cuts for cuts, merit in offered if merit > best)
            best = max([best, *(merit for _, merit in offered)])

    def boxes(self, count: int) -> Iterator[tuple[str, ...]]:
        """Yields boxes along the first `count` directions, about the start's component and its path, which suit
        intervals."""
        return (self._cuts(self._grown(seeds, range(count))) for seeds in (self._own, self._on_track))
