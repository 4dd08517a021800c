"""Finds in floats where the flow from the start ends, and proves the least value there."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import sympy
from sympy import Expr, S

from lyapsym.kernel.goal import Effort
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.intervals import Array
from lyapsym.logic.one_loss import Least, Undercut
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.valleys import Field, Valley, convex_valley, enclosed_start, infimum, undercut, valley
from lyapsym.tactics.chains import tried
from lyapsym.tactics.runs.numbers import decimals, exact, short
from lyapsym.tactics.runs.symmetries import symmetries

_MOST_MOVES, _FLAT, _FAR = 600, 1e-9, 1e8
_LONGEST_PROVED = 4
"""The most coordinates in which the prover is asked whether a minimum is global."""
Kind = Literal["minimum", "saddle", "runaway", "stuck"]


class End(NamedTuple):
    point: Array
    value: float
    kind: Kind


class Bottom:
    def __init__(self, context: Context) -> None:
        self.context, self.loss = context, context.loss
        self.start = self.loss.start.middle
        self.first = self.value_and_slope(self.start)[0]

    @np.errstate(all="ignore")
    def value_and_slope(self, point: Array) -> tuple[float, Array]:
        """The loss and its gradient at a point, in floats. The loss is NaN outside the domain."""
        value, slope = self.loss.guess(point[None])
        return float(value[0]) if self.loss.holds(point[None], np.zeros(1))[0] else math.nan, slope[0]

    @np.errstate(all="ignore")
    def hessian(self, point: Array) -> Array:
        return np.nan_to_num(self.loss.bends(point[None], np.zeros(1)).middle[0], posinf=0, neginf=0)

    @cached_property
    def end(self) -> End:
        return self.settled(self.start)

    @property
    def ends_at_zero(self) -> bool:
        return abs(self.end.value) <= 1e-10 * abs(self.first - self.end.value) + 1e-25

    @property
    def falls_for_ever(self) -> bool:
        return self.end.kind in ("runaway", "stuck") and self.end.value < self.first - 1e4 * (1 + abs(self.first))

    @cached_property
    def undercut(self) -> Theorem[Undercut] | None:
        """The theorem that F is negative where the flow ends, at a point with as few digits as will do; or None."""
        points = ([sympy.Rational(f"{x:.{digits}g}") for x in self.end.point] for digits in (3, 5, 8, 12))
        found = (tried(undercut, self.context, tuple(point)) for point in points if self.end.value < 0)
        return next(filter(None, found), None)

    def first_excess(self) -> Fact | None:
        """The fact that bounds F less its infimum at the start, if the infimum is enclosed and there is no domain."""
        if not (self.least and self.least.statement.is_global and not self.context.problem.domain):
            return None
        low, high = float(self.least.statement.low), float(self.least.statement.high)
        return tried(enclosed_start, self.context, self.least, short(1.0001 * (self.first - low) + high - low, up=True))

    @np.errstate(all="ignore")
    def settled(self, point: Array) -> End:
        """Finds where the flow from `point` ends, by steps along local quadratic models, which end as Newton's
        method."""
        (value, slope), scale = self.value_and_slope(point), 1 + np.abs(point).max()
        bends, frame = np.linalg.eigh(self.hessian(point))
        time = 1 / (np.abs(bends).max() + np.abs(slope).max() / scale + 1e-300)
        for _ in range(_MOST_MOVES if math.isfinite(value) else 0):
            rates = np.where(np.abs(bends) > 1e-13 * np.abs(bends).max(), bends, 1e-13 * np.abs(bends).max() + 1e-300)
            parts = frame.T @ slope
            parts[(np.abs(bends) < _FLAT * np.abs(bends).max()) & (np.abs(parts) < 1e-14 * scale * bends[-1])] = 0
            moves = np.expm1(np.minimum(-rates * time, 1)) / rates * parts
            after, later = self.value_and_slope(point + frame @ moves)
            miss = np.linalg.norm((frame.T @ later - parts - bends * moves) / (np.abs(rates) + 1 / time))
            moved = np.linalg.norm(moves)
            if moved < 1e-14 * (scale + np.abs(point).max()) and time * np.abs(rates).min() > 1:
                break
            if not (miss <= moved / 4 + 1e-13 * scale and after <= value + 1e-12 * abs(value)):
                time /= 4
                if moved < 1e-14 * scale:
                    break
                continue
            point, value, slope, time = point + frame @ moves, after, later, time * (4 if miss < moved / 20 else 1.5)
            bends, frame = np.linalg.eigh(self.hessian(point))
            is_level = time * (slope @ slope) < 1e-28 * abs(self.first - value)
            if np.abs(point).max() > _FAR * scale or is_level:
                break
        return End(point, value, self._kind(point, value, slope, bends))

    def _kind(self, point: Array, value: float, slope: Array, bends: Array) -> Kind:
        if not math.isfinite(value):
            return "stuck"
        if np.abs(point).max() > _FAR * (1 + np.abs(self.start).max()):
            return "runaway"
        first = np.abs(self.value_and_slope(self.start)[1]).max()
        if np.abs(slope).max() > 1e-6 * first + 1e-12 * np.abs(bends).max():
            return "stuck"
        return "saddle" if bends[0] < -1e-6 * np.abs(bends).max() else "minimum"

    @np.errstate(all="ignore")
    def valley(self, point: Array, radius: float = 0) -> Theorem[Valley] | None:
        """Proves a valley about an approximate minimiser, with at least this radius, and global if possible; or
        None."""
        bends = np.linalg.eigvalsh(self.hessian(point))
        flat = int((bends < _FLAT * bends[-1]).sum())
        fields = self._fields(point, flat) if flat else ()
        if not bends[-1] > 0 or bends[len(fields)] < 1e-13 * bends[-1]:
            return None
        centre, least = self._simplest(point), bends[len(fields)]
        value, slope, error = self.loss.at(np.array([centre], dtype=float))
        distance = 4 * (np.linalg.norm(slope) + error[0]) / least + 1e-15 * np.linalg.norm(point) + 1e-30
        width = value.high[0] - value.low[0] + least * distance**2
        if not math.isfinite(width + radius):
            return None
        outer = max(radius, 2 * distance) * (1 + 2 * bends[-1] / least if fields else 1)
        claims = (*decimals(value.low[0] - width, value.high[0] + width), short(distance, 1, up=True))
        found = tried(valley, self.context, centre, short(outer, up=True), fields, claims)
        is_wanted = found and not found.statement.is_global and self.is_convex
        return (is_wanted and tried(convex_valley, self.context, found)) or found

    def _fields(self, point: Array, count: int) -> tuple[Field, ...]:
        """Up to `count` vector fields along which the loss is constant, with independent values at the point."""
        chosen: list[Field] = []
        values = np.zeros((0, len(point)))
        for field, matrix in self._symmetries:
            more = np.vstack([values, matrix @ np.append(point, 1)])
            if len(chosen) < min(count, len(point) - 1) and np.linalg.matrix_rank(more, rtol=1e-6) > len(chosen):
                chosen, values = [*chosen, field], more
        return tuple(chosen)

    @cached_property
    def _symmetries(self) -> list[tuple[Field, Array]]:
        return symmetries(self.loss, self.end.point)

    def _simplest(self, point: Array) -> tuple[Expr, ...]:
        """The point in exact numbers, which are simple fractions if it is that near, since at an exact zero F has no
        floor."""
        near = tuple(x.limit_denominator(10**4) for x in exact(point))
        return near if np.allclose(np.array(near, dtype=float), point, rtol=1e-13, atol=1e-13) else exact(point)

    def _elsewhere(self, count: int) -> Iterator[Array]:
        generator, size = np.random.default_rng(0), 1 + np.abs(self.end.point).max()
        for k in range(count):
            yield self.end.point + size * 2.0 ** (k % 5 - 2) * generator.standard_normal(len(self.start))

    @cached_property
    def seems_convex(self) -> bool:
        spectra = (np.linalg.eigvalsh(self.hessian(point)) for point in (self.start, *self._elsewhere(10)))
        return all(bends[0] >= -1e-7 * abs(bends[-1]) - 1e-12 for bends in spectra)

    @cached_property
    def is_convex(self) -> bool:
        """Whether the loss is proved convex. The prover is asked only if it seems so and the minimum is in question."""
        is_wanted = self.context.is_shifted or self.context.problem.minimum
        return bool(is_wanted and self.seems_convex and self.loss.terms.convex)

    @cached_property
    def infimum(self) -> Theorem[Least] | None:
        """An enclosure of the infimum, if the prover shows a lower bound just below the value where the flow ends."""
        point, value, kind = self.end
        drop = abs(self.first - value)
        if kind == "saddle" or not 0 < drop < math.inf:
            return None
        is_zero = self.ends_at_zero or (0 < value < drop / 100 and not self.local)
        is_small = len(point) <= _LONGEST_PROVED and not self.loss.is_sampled and self.context.model.has_coordinates
        if not is_zero and not (is_small and kind == "minimum" and self._seems_lowest(value - 1e-10 * drop)):
            return None
        with np.errstate(all="ignore"):
            points = self.start + np.outer([1, 0.9, 0.5], point - self.start)  # Far out, an exponential may overflow.
            tops = np.nan_to_num(self.loss.at(points)[0].high, nan=math.inf, posinf=math.inf)
        if not math.isfinite(top := tops.min()):
            return None
        point = points[tops.argmin()]
        low, high = decimals(min(value, top) - 1e-9 * drop, top + 1e-11 * drop)
        plain = sympy.Rational(value).limit_denominator(100)
        lows = [S.Zero] if is_zero else [plain, low] if abs(plain - value) < 1e-10 * drop else [low]
        effort = Effort.QUICK if self.local else Effort.NORMAL  # A local minimum is already an answer.
        proofs = (tried(infimum, self.context, x, exact(point), high, effort=effort) for x in lows)
        return next(filter(None, proofs), None)

    @np.errstate(all="ignore")
    def _seems_lowest(self, value: float) -> bool:
        points = np.array(list(self._elsewhere(2000)))
        values = np.where(self.loss.holds(points, np.zeros(len(points))), self.loss.guess(points)[0], math.nan)
        return not (values < value).any()

    @cached_property
    def local(self) -> Theorem[Valley] | None:
        return self.valley(self.end.point) if self.end.kind == "minimum" else None

    @cached_property
    def least(self) -> Theorem[Least] | None:
        """The strongest proved statement about the minimum: a global one if there is one, and else a local one."""
        return self.local if self.local and self.local.statement.is_global else self.infimum or self.local
