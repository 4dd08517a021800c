"""The objective in floating point, at typical params: where the flow goes from the start, and what lies around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, all_of, mapped
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.frames import fixed_frame
from lyapsym.calculus.terms import condition_term, from_term, to_term
from lyapsym.calculus.words import Letter
from lyapsym.kernel.terms import ZERO, Term
from lyapsym.prove.floats import Array, compile_terms
from lyapsym.tactics.estimate.sampling import region
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.search.flow_points import flow_points
from lyapsym.tactics.search.typical_params import Typical

MOST_COORDINATES = 16
_MOST_STARTS = 6
_MOST_FLOW_STEPS = 800
_AT_REST = 1e-16
"""The squared speed at which the flow has ended, as a fraction of its greatest."""
_WALKERS, _WALK_ROUNDS = 500, 36


@dataclass(frozen=True)
class Cloud:
    """Samples of a level set of F."""

    points: Array
    own: Array
    """Which of them lie in the component of the start."""


class Terrain:
    """Evaluates F and its flow at points, the columns of an array. Use it under `np.errstate(all="ignore")`."""

    def __init__(self, tactics: Tactics, typical: Typical) -> None:
        self._setting, model = tactics.setting, tactics.setting.model
        letters = [key for key in (*model.param_keys, *(slot.key for slot in model.slots)) if isinstance(key, Letter)]
        lengths = {letter.rows: max(2, sum(other.rows == letter.rows for other in letters)) for letter in letters}
        self._frame = fixed_frame(letters, lengths, model.show)
        self._axes = [axis for slot in model.slots for axis in self._entries(slot.key)]
        self._frame.values.clear()
        self._params = self._param_values(typical)
        self.names = tuple(axis.name for axis in self._axes)
        self._objective = self._plain(tactics.objective.value)
        self._slopes = [differentiate(self._objective, axis) for axis in self._axes]
        self._generator = np.random.default_rng(0)
        self.gradient = self._compiled(self._slopes)
        self._height = self._compiled([self._objective])
        self._margin = compile_terms([self._condition(self._setting.domain)], self.names)

    def _param_values(self, typical: Typical) -> dict[Expr, Expr]:
        """The value of each coordinate of the params. Those that the rotated frame of `typical` leaves out are 0."""
        model = self._setting.model
        rotated = model.rotated_frame(set(model.param_keys), self._setting.decider.assumptions)
        values: dict[Expr, Expr] = {size: size for size in map(sympy.Symbol, model.problem.sizes)}
        for key in model.param_keys:
            known = rotated.letters[key].entries if isinstance(key, Letter) else [key]
            values |= zip_longest(self._entries(key), known, fillvalue=S.Zero)
        return {
            axis: from_term(typical.get(value.name, ZERO)) if value.is_Symbol else value
            for axis, value in values.items()
        }

    def _entries(self, key: sympy.Symbol | Letter) -> Sequence[sympy.Symbol]:
        return self._frame.letters[key].entries if isinstance(key, Letter) else [key]

    def _plain(self, expr: Expr) -> Expr:
        return self._frame.scalar(expr).xreplace(self._params)

    def _condition(self, conditions: Sequence[Condition]) -> Term:
        return condition_term(mapped(self._frame.condition(all_of(conditions)), self._plain))

    def _compiled(self, exprs: Sequence[Expr]) -> Callable[[Array], Array]:
        return compile_terms([to_term(expr) for expr in exprs], self.names)

    def values(self, exprs: Sequence[Expr], points: Array) -> Array:
        return self._compiled([self._plain(expr) for expr in exprs])(points)

    def height(self, points: Array) -> Array:
        return self._height(points)[0]

    def steepness(self, points: Array) -> Array:
        return (self.gradient(points) ** 2).sum(axis=0)

    def contains(self, points: Array) -> Array:
        return self._margin(points)[0] >= 0

    def has_left(self, point: Array) -> bool:
        """Whether the point lies outside the domain by more than the error of the integration."""
        return not self._margin(point)[0] >= -1e-6 * (1 + np.abs(point).max())

    @cached_property
    def _bends(self) -> Callable[[Array], Array]:
        return self._compiled([differentiate(slope, axis) for slope in self._slopes for axis in self._axes])

    def hessians(self, points: Array) -> Array:
        """The Hessians at the points, stacked along the first axis. An undefined entry counts as 0."""
        entries = np.nan_to_num(self._bends(points), posinf=0, neginf=0)
        return entries.T.reshape(-1, len(self.names), len(self.names))

    def stiffness(self, points: Array) -> Array:
        return np.linalg.eigvalsh(self.hessians(points))[:, -1]

    @cached_property
    def starts(self) -> Array:
        """The start, or points that span the set of starts."""
        samples = region((self._condition(self._setting.start),), self.names, (), frozenset()).samples
        samples = samples[:, self.contains(samples) & np.isfinite(self.height(samples))]
        if not samples.size:
            return samples
        chosen = [int(self.height(samples).argmax())]
        for _ in range(_MOST_STARTS - 1):
            gaps = np.min([np.abs(samples - samples[:, [k]]).max(axis=0) for k in chosen], axis=0)
            chosen += [int(gaps.argmax())] if gaps.max() > 1e-9 else []
        return samples[:, chosen]

    @cached_property
    def level(self) -> float:
        return float(self.height(self.starts).max())

    @cached_property
    def paths(self) -> list[Array]:
        return [self._flow(start) for start in self.starts.T]

    def _flow(self, start: Array) -> Array:
        points, fastest = [start], 0.0
        for point in islice(flow_points(start, self.gradient, self.hessians), _MOST_FLOW_STEPS):
            speed = self.steepness(points[-1])
            fastest = max(fastest, speed)
            if not (speed > _AT_REST * fastest and not self.has_left(points[-1])):
                break
            points.append(point)
        return np.array(points).T

    def is_stuck(self, path: Array) -> bool:
        """Whether F has stopped falling, above 0, while the speed fell a hundredfold."""
        speeds, heights = self.steepness(path), self.height(path)
        earlier = np.flatnonzero(speeds > 1e4 * speeds[-1])
        before = heights[earlier[-1]] if len(earlier) else heights[-1]
        return bool(speeds[-1] <= _AT_REST * speeds.max() and heights[-1] > max(0.99 * before, 1e-10 * heights[0]))

    @cached_property
    def track(self) -> Array:
        """The points of all paths."""
        return np.hstack(self.paths)

    @property
    def step(self) -> float:
        """The spec's own step size, or else the reciprocal of the greatest curvature along the paths."""
        own = self._setting.own_step
        if own is not None and own.is_number:
            return float(own)
        return 1 / max(float(self.stiffness(self.track).max()), 1e-300)

    @cached_property
    def extent(self) -> float:
        """How far the longest path reaches."""
        return float(max(np.linalg.norm(np.ptp(path, axis=1)) for path in self.paths))

    def scattered(self, count: int, least: float, most: float) -> Array:
        """Points around the paths, at distances between these multiples of their extent."""
        centres = self.track[:, self._generator.integers(self.track.shape[1], size=count)]
        distances = self.extent * np.exp(self._generator.uniform(np.log(least), np.log(most), count))
        return centres + self._generator.standard_normal(centres.shape) * distances / np.sqrt(len(centres))

    @cached_property
    def _reach(self) -> float:
        return 4 * (self.extent + float(np.linalg.norm(self.track, axis=0).max()))

    def _is_near(self, points: Array) -> Array:
        return np.linalg.norm(points - self.track[:, -1:], axis=0) < self._reach

    @cached_property
    def critical_points(self) -> Array:
        """The critical points that Newton's method finds in the domain, not far from the paths."""
        points = self.scattered(300, 0.1 * self._reach / self.extent / 4, self._reach / self.extent)
        for _ in range(25):
            slopes = np.nan_to_num(self.gradient(points), posinf=0, neginf=0)
            moves = (np.linalg.pinv(self.hessians(points), hermitian=True) @ slopes.T[:, :, None])[:, :, 0].T
            points = points - moves / np.maximum(1, 4 * np.linalg.norm(moves, axis=0) / self._reach)
        is_still = self.steepness(points) < 1e-14 * self.steepness(self.track).max()
        points = points[:, is_still & self.contains(points) & self._is_near(points)]
        return points[:, np.unique((points / self._reach).round(3), axis=1, return_index=True)[1]]

    @cached_property
    def obstacles(self) -> Array:
        """Critical points at which F is not 0."""
        return self.critical_points[:, self.height(self.critical_points) > 1e-8 * self.level]

    def cloud(self, level: float) -> Cloud:
        """Samples a level set by random walks inside it, which start from the paths and from the critical points."""

        def allows(points: Array) -> Array:
            return (self.height(points) <= level) & self.contains(points) & self._is_near(points)

        generator, others = self._generator, self.critical_points[:, allows(self.critical_points)]
        own = self.track[:, generator.integers(self.track.shape[1], size=_WALKERS)]
        walkers = np.hstack([own, others[:, np.arange(_WALKERS) % others.shape[1]] if others.size else others])
        visited, count = [walkers], walkers.shape[1]
        for _ in range(_WALK_ROUNDS):
            # Differences of walkers follow a thin valley, where moves at random would leave it.
            along = (
                walkers[:, generator.integers(_WALKERS, size=count)] - own[:, generator.integers(_WALKERS, size=count)]
            )
            blind = generator.standard_normal(walkers.shape) * self.extent
            moves = np.where(generator.random(count) < 0.5, along, blind) * 10 ** generator.uniform(-2, 0, count)
            accepted = np.all([allows(walkers + share * moves) for share in (0.25, 0.5, 0.75, 1)], axis=0)
            walkers = np.where(accepted, walkers + moves, walkers)
            own = walkers[:, :_WALKERS]
            visited.append(walkers)
        is_own = np.tile(np.arange(count) < _WALKERS, len(visited))
        points, firsts = np.unique(np.hstack(visited), axis=1, return_index=True)
        return Cloud(points, is_own[firsts])


def terrain_of(tactics: Tactics, typical: Typical) -> Terrain | None:
    """The terrain, or None unless the spec has a formula, few coordinates and a start that can be sampled."""
    model = tactics.setting.model
    if not (
        model.has_formula and model.has_coordinates and tactics.start.is_given and len(model.slots) <= MOST_COORDINATES
    ):
        return None
    terrain = Terrain(tactics, typical)
    return terrain if terrain.starts.size and terrain.level > 0 else None
