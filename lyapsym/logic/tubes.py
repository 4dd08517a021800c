"""The rule that keeps SGD in a tube about the path of its mean, one rung of many steps at a time.

On a rung, write w = p + Q (x + y). The centre x follows the linear model x+ = a x - eta g, with a diagonal and g the
gradient at p. Then y+ = (1 - eta H) y - eta r - eta xi, where H is a mean of the Hessian between the centre and the
run, r is what the model leaves out at the centre, and xi is the noise. Once the run has left the tube, let y be 0.

The *size* of a random number y is its root mean square, or with light tails the least s such that
E cosh(c y) <= exp(c^2 s^2/2) for all c. Either is a norm that grows with |y|, and noise of mean 0 adds its variance to
the square of it. So the sizes of the coordinates obey a recursion, whose numbers interval arithmetic gives.
"""

from collections.abc import Sequence
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

from flint import arb, arb_mat
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import kinks_in, nodes
from lyapsym.logic.balls import Jets, Space, Vector, ball_of, balls_of, confirm, precision, require_step, widened
from lyapsym.logic.context import Context
from lyapsym.logic.method import SGD
from lyapsym.logic.noise_parts import noise_parts
from lyapsym.logic.theorem import Premises, insist, rule
from lyapsym.logic.weakening import Rate

MOST_RUNGS, MOST_STEPS = 1000, 10**12
_ZERO, _ONE, _GRID = arb(0), arb(1), 2**60
_PIECES = 4
_MOST_WORK = 20_000
"""For third derivatives: their number, times the length of the formula."""


class Rung(NamedTuple):
    steps: int
    point: tuple[Expr, ...]
    frame: tuple[Expr, ...]
    """Q, row by row."""
    radii: tuple[Expr, ...]
    """The half-width of the tube in each coordinate of y."""
    sizes: tuple[Expr, ...]
    """Bounds of the size of each coordinate of y on the rung."""


class Spread(NamedTuple):
    centre: Vector
    frame: arb_mat
    sizes: Vector
    weights: Vector
    """One over the square of each radius that it comes from, or 0."""


class Band(NamedTuple):
    """In a tube of these radii, the mean of each |y+| given y is at most `gains` times |y|, plus the drift."""

    radii: Vector
    gains: arb_mat
    noise_slopes: list[arb_mat]


class Passage(NamedTuple):
    """What holds on one rung, if the sizes that were assumed are at least `sizes`."""

    end: Spread
    sizes: Vector
    kicks: Vector
    """The variance that one step adds."""
    risk: arb
    """This rung's part of the probability of leaving the tube."""


def _sizes(matrix: arb_mat) -> arb_mat:
    return arb_mat(matrix.nrows(), matrix.ncols(), [entry.abs_upper() for entry in matrix.entries()])


def _times(matrix: arb_mat, vector: Vector) -> list[arb]:
    return (matrix * arb_mat(len(vector), 1, list(vector))).entries()


def _plus(*vectors: Vector) -> list[arb]:
    return [sum(parts[1:], parts[0]) for parts in zip(*vectors, strict=True)]


def _upper(vector: Vector) -> list[arb]:
    return [entry.abs_upper() for entry in vector]


def _dot(first: Vector, second: Vector) -> arb:
    return sum(map(arb.__mul__, first, second), _ZERO)


def _total(matrices: Sequence[arb_mat]) -> arb_mat:
    return sum(matrices[1:], matrices[0])


def _common(first: arb, second: arb) -> arb:
    """The intersection of two enclosures of one number, or the first unless both are finite."""
    return first.intersection(second) if first.is_finite() and second.is_finite() else first


def _normal_tail(room: arb, scale: arb) -> arb:
    if not room > 0:
        return _ONE
    return _ZERO if scale.is_zero() else 2 * (-room * room / (2 * scale * scale)).exp()


class Sampler:
    """The loss and the noise of SGD."""

    def __init__(self, context: Context) -> None:
        self.space, self.parts = Space(context), noise_parts(context)
        self.jets = Jets([context.objective.value, *self.parts.functions], self.space.axes)
        value, axes = context.objective.value, self.space.axes
        is_short = len(axes) ** 3 * len(list(nodes(value))) <= _MOST_WORK and not kinks_in(value)
        self.twists = Jets([differentiate(value, axis) for axis in axes], axes) if is_short else None
        """Its Hessians are the third derivatives of F."""
        insist(context.setting.batch.is_Integer, "a whole batch")
        self._weights, self._batch = list(map(ball_of, self.parts.weights)), ball_of(context.setting.batch)

    def variances(self, sizes: Sequence[Vector], is_light: bool) -> list[arb]:
        """The variance of a batch's noise in each coordinate, from bounds of the gradients of its parts."""
        squares = [[part[k] * part[k] for part in sizes] for k in range(len(self.space.axes))]
        if is_light and self.parts.tails == "bounded":
            return [
                max(_upper(column)) / self._batch if all(x.is_finite() for x in column) else arb.nan()
                for column in squares
            ]
        return [sum(map(arb.__mul__, self._weights, column), _ZERO) / self._batch for column in squares]


class Section:
    """The linear model of a rung, and all that does not depend on the width of the tube."""

    def __init__(self, sampler: Sampler, step: arb, before: Spread, steps: int, point: Vector, frame: arb_mat) -> None:
        self._sampler, self._step, self.steps, self._point, self._frame = sampler, step, steps, point, frame
        self._inverse, size = frame.solve(sampler.space.identity, nonstop=True), len(point)
        self._value, (self._slope, *_) = sampler.jets.slopes(point)
        self._bends = bends = self._in_frame(sampler.jets.hessians(point)[0])
        confirm(all(abs(step * bends[k, k]) < _GRID for k in range(size)), "a Hessian in an invertible frame")
        # Any numbers would do here. These leave the least out, and are exact.
        falls = [arb(round(float(step * bends[k, k]) * _GRID)) / _GRID for k in range(size)]
        confirm(all(fall <= 1 for fall in falls), "a step that does not overshoot")
        model = arb_mat(size, size, [falls[j] if j == k else 0 for j in range(size) for k in range(size)])
        first = _times(self._inverse, [c - p for c, p in zip(before.centre, point, strict=True)])
        pushes = SGD.change(self._inverse * arb_mat(size, 1, self._slope), step).entries()
        series = (_geometric(1 - fall, steps) for fall in falls)
        last = [power * x + total * g for (power, total), x, g in zip(series, first, pushes, strict=True)]
        self._centres = list(map(arb.union, first, last))  # With a >= 0 each coordinate moves one way.
        self._end = _plus(point, _times(frame, last))
        self._before, self._turn = before, self._inverse * before.frame
        self.first_sizes = _upper(_times(_sizes(self._turn), before.sizes))
        self._reach = list(map(arb.union, self._centres, [_ZERO] * size))
        hessian, *_ = self._mean_hessians([_ZERO] * size, self._reach)
        self.drift = _upper(_times(_sizes(hessian * step - model), _upper(self._centres)))
        slopes = sampler.jets.slopes(self._box(self._reach))[1]
        self._noise = [_upper(_times(self._inverse, slope)) for slope in slopes[1:]]

    def _in_frame(self, matrix: arb_mat) -> arb_mat:
        return self._inverse * matrix * self._frame

    def _box(self, offsets: Vector) -> list[arb]:
        box = _plus(self._point, _times(self._frame, offsets))
        confirm(self._sampler.space.holds(box), "the tube staying in the domain")
        return box

    def _hessians(self, base: Vector, offsets: Vector, far: float, mean: float) -> list[arb_mat]:
        """Any mean of the Hessians at base + s*offsets, for 0 <= s <= far with at most this mean. Both hold 0.

        A box in the vars is far wider than the tube across a valley. The mean value theorem sees the tube itself.
        """
        box, twists = self._box(_plus(base, [x * far for x in offsets])), self._sampler.twists
        hessian, *others = map(self._in_frame, self._sampler.jets.hessians(box))
        if twists:
            slopes, near, size = list(map(self._in_frame, twists.hessians(box))), self._bends, len(base)
            for k in range(size):
                along = _total([slope * self._frame[m, k] for m, slope in enumerate(slopes)])
                near += along * base[k] + along * (offsets[k] * mean)
            hessian = arb_mat(size, size, list(map(_common, hessian.entries(), near.entries())))
        return [hessian, *others]

    def _mean_hessians(self, base: Vector, offsets: Vector) -> list[arb_mat]:
        """Encloses the mean Hessians at base + s*offsets over 0 <= s <= 1, in pieces that each have a narrower box."""
        found = (self._hessians(base, offsets, (k + 1) / _PIECES, (k + 1 / 2) / _PIECES) for k in range(_PIECES))
        return [_total(parts) / _PIECES for parts in zip(*found, strict=True)]

    def band(self, radii: Vector) -> Band:
        hessian, *bends = self._mean_hessians(self._reach, widened([_ZERO] * len(radii), radii))
        gains = _sizes(self._sampler.space.identity - hessian * self._step)
        return Band(radii, gains, list(map(_sizes, bends)))

    def passage(self, band: Band, sizes: Vector, is_light: bool) -> Passage:
        radii, gains, steps = band.radii, band.gains, self.steps
        grown = (_times(slope, radii if is_light else sizes) for slope in band.noise_slopes)
        variances = self._sampler.variances(list(map(_plus, self._noise, grown)), is_light)
        kicks, ends, greatest, risk = [self._step * self._step * x for x in variances], [], [], _ZERO
        for k, (first, kick) in enumerate(zip(self.first_sizes, kicks, strict=True)):
            push, shove = (
                sum((gains[k, j] * x for j, x in enumerate(others) if j != k), self.drift[k])
                for others in (sizes, radii)
            )
            # s+ = sqrt((a s + push)^2 + kick) moves one way, below the sum of what the push and the kick give alone.
            power, total = _geometric(gains[k, k], steps)
            squares = total * (1 + power) / (1 + gains[k, k])
            ends.append((push * total + (power * power * first * first + kick * squares).abs_upper().sqrt()).upper())
            greatest.append(ends[k].max(first))
            if is_light:  # A union over the steps, or Ville's inequality for a hyperbolic cosine.
                room = radii[k] / power.max(_ONE) - steps * shove
                whole = _normal_tail(room, (first * first + steps * kick).abs_upper().sqrt())
                risk += whole.min((steps + 1) * _normal_tail(radii[k], greatest[k]))
        lost = _times(_sizes(self._inverse), [x.rad() for x in self._end])
        weights = [1 / (radius * radius) for radius in radii]
        if not is_light:
            rounding = (w * x * (2 * s + x) for w, x, s in zip(weights, lost, sizes, strict=True))
            risk = sum(rounding, self._entry_rise(weights) + steps * self._rise(gains, weights, sizes, kicks))
        confirm(all(x.is_finite() for x in (risk, *greatest)), "finite bounds")
        end = Spread([x.mid() for x in self._end], self._frame, _upper(_plus(ends, lost)), weights)
        return Passage(end, greatest, kicks, risk)

    def _rise(self, gains: arb_mat, weights: Vector, sizes: Vector, kicks: Vector) -> arb:
        """By Ville's inequality, V = sum of weight*y^2 reaches 1 with at most the sum of its mean rises as its chance.

        By Cauchy and Schwarz, (gains |y| + drift)^2 <= n (gains y^2/sizes + drift) for n = gains sizes + drift.
        """
        loads = list(map(arb.__mul__, weights, _plus(_times(gains, sizes), self.drift)))
        rises = (
            size * (back - weight * size).max(_ZERO) + load * drift + weight * kick
            for size, back, weight, load, drift, kick in zip(
                sizes, _times(gains.transpose(), loads), weights, loads, self.drift, kicks, strict=True
            )
        )
        return sum(rises, _ZERO)

    def _entry_rise(self, weights: Vector) -> arb:
        """The mean rise of V with the change of frame and radii, which is a quadratic form in the old y."""
        before, turn, axes, total = self._before, self._turn, range(len(weights)), _ZERO
        for j, k in product(axes, axes):
            entry = sum((weights[i] * turn[i, j] * turn[i, k] for i in axes), _ZERO)
            rise = (entry - before.weights[k]).max(_ZERO) if j == k else entry.abs_upper()
            total += rise * before.sizes[j] * before.sizes[k]
        return total

    def arrival(self, passage: Passage, limits: Vector, is_light: bool) -> tuple[arb, arb]:
        """A bound of F where y is within the limits, by Taylor's theorem at p, and the chance that it is not.

        For light tails they are the sides of a box. Markov's inequality gives the ellipsoid inside it at no more cost.
        """
        confirm(all(x > 0 for x in limits), "a last box of some width")
        reach, across = _plus(_upper(self._centres), limits), self._frame.transpose()
        zeros = [_ZERO] * len(reach)
        # The remainder weighs the near half of the segment three times as much as the far one, and less as s grows.
        near, far = (self._hessians(zeros, widened(zeros, reach), end, end - 1 / 4)[0] for end in (1 / 2, 1))
        form = _sizes(across * self._frame * (near * 3 + far) / 4)
        form, centres = (form + form.transpose()) / 2, _upper(self._centres)
        slopes = _upper(_times(across, self._slope))
        value = self._value + _dot(slopes, reach) + _dot(centres, _times(form, _plus(reach, limits))) / 2
        rows = _upper(list(map(arb.__mul__, limits, _times(form, limits))))
        confirm(all(row.is_finite() for row in rows), "a finite Hessian")
        risks = (
            _normal_tail(limit, size) if is_light else size * size / (limit * limit)
            for limit, size in zip(limits, passage.sizes, strict=True)
        )
        return value + (sum(rows, _ZERO) if is_light else max(rows)) / 2, sum(risks, _ZERO)


def _geometric(ratio: arb, steps: int) -> tuple[arb, arb]:
    """ratio^steps and the sum of the lower powers, for an exact ratio >= 0."""
    power = _ZERO if ratio.is_zero() else ratio**steps
    return power, arb(steps) if ratio == 1 else (1 - power) / (1 - ratio)


def first_spread(space: Space) -> Spread:
    zeros = [_ZERO] * len(space.axes)
    return Spread([x.mid() for x in space.start], space.identity, [x.rad() for x in space.start], zeros)


@rule
def tube(
    premises: Premises,
    step: Expr,
    rungs: tuple[Rung, ...],
    limits: tuple[Expr, ...],
    bound: Expr,
    chance: Expr,
    is_light: bool,
) -> Rate:
    """At each step T of the last rung, F(w_T) <= bound, unless the run has left the tube or y is past the limits."""
    context, setting = premises.context, premises.context.setting
    counts = [rung.steps for rung in rungs]
    insist("f" in context.problem.functions and 0 < len(rungs) <= MOST_RUNGS, f"f, and at most {MOST_RUNGS} rungs")
    insist(min(counts) > 0 and sum(counts) <= MOST_STEPS, "rungs of some steps")
    premises.require(context.objective.unbiased)
    with precision():
        size, sampler = require_step(premises, step), Sampler(context)
        premises.require(*(setting.regularity.differentiable(h, setting.domain, "f") for h in sampler.parts.functions))
        insist(not is_light or sampler.parts.tails != "heavy", "light tails")
        spread, risk, width = first_spread(sampler.space), _ZERO, len(sampler.space.axes)
        for rung in rungs:
            point, frame, radii, sizes = map(balls_of, rung[1:], (width, width**2, width, width))
            insist(all(x > 0 for x in (*radii, *sizes)), "a tube of some width")
            section = Section(sampler, size, spread, rung.steps, point, arb_mat(width, width, frame))
            passage = section.passage(section.band(radii), sizes, is_light)
            confirm(all(map(arb.__le__, passage.sizes, sizes)), "the size of the spread")
            spread, risk = passage.end, risk + passage.risk
        top, miss = section.arrival(passage, balls_of(limits, width), is_light)
        confirm(top <= ball_of(bound) and risk + miss <= ball_of(chance), "the bound, with that chance")
    window = (at_most(sum(counts[:-1]), setting.steps), at_most(setting.steps, sum(counts)))
    return Rate(
        SGD, step, "last_F", "probability", bound, (*window, at_most(chance, setting.delta)), MappingProxyType({})
    )
