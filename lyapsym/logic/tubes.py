"""The rule that keeps SGD in a tube about the path of its mean, one rung of many steps at a time.

On a rung, write w = p + Q (x + y). The centre x follows the linear model x+ = a x - eta g, with a diagonal and g the
gradient at p. Then y+ = a y - eta r - eta xi, where xi is the noise and r what the model leaves out. Until the run
leaves the tube, both have bounds that interval arithmetic gives; from then on let both be 0. So each coordinate of y
is a *bias* plus a linear function of martingale differences, which has a *scale*.

With light tails the bias is bounded outright, and the other part is sub-Gaussian. Otherwise both are bounded in the
root mean square. Either way a change of frame adds them with the sizes of its entries.
"""

from collections.abc import Sequence
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

from flint import arb, arb_mat
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.logic.balls import Jets, Space, Vector, ball_of, balls_of, confirm, precision, require_step, widened
from lyapsym.logic.context import Context
from lyapsym.logic.method import SGD
from lyapsym.logic.noise_parts import noise_parts
from lyapsym.logic.theorem import Premises, insist, rule
from lyapsym.logic.weakening import Rate

MOST_RUNGS, MOST_STEPS = 1000, 10**12
_ZERO, _ONE, _GRID = arb(0), arb(1), 2**60
_PIECES = 4


class Rung(NamedTuple):
    steps: int
    point: tuple[Expr, ...]
    frame: tuple[Expr, ...]
    """Q, row by row."""
    radii: tuple[Expr, ...]
    """Of the tube, in y."""
    sizes: tuple[Expr, ...]
    """Bounds of the root mean square of y on the rung. Light tails need none."""


class Spread(NamedTuple):
    centre: Vector
    frame: arb_mat
    bias: Vector
    scale: Vector
    weights: Vector
    """One over the square of each radius that it comes from, or 0."""


class Passage(NamedTuple):
    """What holds on one rung."""

    end: Spread
    bias: Vector
    scale: Vector
    """Each at its greatest."""
    wide: Vector
    """The scale that the rung would reach without contraction."""
    doubt: arb_mat
    """How far the Hessian in the tube may be from the model's."""
    risk: arb
    """This rung's part of the probability of leaving the tube, if the sizes were large enough."""


def _sizes(matrix: arb_mat) -> arb_mat:
    return arb_mat(matrix.nrows(), matrix.ncols(), [entry.abs_upper() for entry in matrix.entries()])


def _times(matrix: arb_mat, vector: Vector) -> list[arb]:
    return (matrix * arb_mat(len(vector), 1, list(vector))).entries()


def _plus(*vectors: Vector) -> list[arb]:
    return [sum(parts[1:], parts[0]) for parts in zip(*vectors, strict=True)]


def _upper(vector: Vector) -> list[arb]:
    return [entry.abs_upper() for entry in vector]


def _normal_tail(room: arb, scale: arb) -> arb:
    if not room > 0:
        return _ONE
    return _ZERO if scale.is_zero() else 2 * (-room * room / (2 * scale * scale)).exp()


class Sampler:
    """The loss and the noise of SGD."""

    def __init__(self, context: Context) -> None:
        self.space, self.parts = Space(context), noise_parts(context)
        self.jets = Jets([context.objective.value, *self.parts.functions], self.space.axes)
        insist(context.setting.batch.is_Integer, "a whole batch")
        self._weights, self._batch = list(map(ball_of, self.parts.weights)), ball_of(context.setting.batch)

    def variances(self, sizes: Sequence[Vector], is_light: bool) -> list[arb]:
        """For each coordinate, from the sizes of the parts there."""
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
        self._inverse, self._hull, size = frame.solve(sampler.space.identity, nonstop=True), _sizes(frame), len(point)
        self._value, (self._slope, *_) = sampler.jets.slopes(point)
        bends = self._inverse * sampler.jets.hessians(point)[0] * frame
        confirm(all(abs(step * bends[k, k]) < _GRID for k in range(size)), "a Hessian in an invertible frame")
        # Any numbers would do here. These leave the least out, and are exact.
        falls = [arb(round(float(step * bends[k, k]) * _GRID)) / _GRID for k in range(size)]
        confirm(all(fall <= 1 for fall in falls), "a step that does not overshoot")
        self._model = arb_mat(size, size, [falls[j] / step if j == k else 0 for j in range(size) for k in range(size)])
        self._ratios = [1 - fall for fall in falls]
        self._powers = [a**steps if a > 0 else _ZERO for a in self._ratios]
        self._sums = [(1 - p) / fall if fall != 0 else arb(steps) for p, fall in zip(self._powers, falls, strict=True)]
        first = _times(self._inverse, [c - p for c, p in zip(before.centre, point, strict=True)])
        pushes = SGD.change(self._inverse * arb_mat(size, 1, self._slope), step).entries()
        last = [p * x + s * g for p, x, s, g in zip(self._powers, first, self._sums, pushes, strict=True)]
        self._centres = list(map(arb.union, first, last))  # With a >= 0 each coordinate moves one way.
        self._end = _plus(point, _times(frame, last))
        self._before, self._turn = before, self._inverse * before.frame
        turn = _sizes(self._turn)
        self._bias, self._scale = _upper(_times(turn, before.bias)), _upper(_times(turn, before.scale))
        reach = self._box([_ZERO] * size, list(map(arb.union, self._centres, [_ZERO] * size)))
        confirm(sampler.space.holds(reach), "the centre staying in the domain")
        self.defect = _times(self._doubt(sampler.jets.hessians(reach)[0]), _upper(self._centres))
        self._noise = [_upper(_times(self._inverse, slope)) for slope in sampler.jets.slopes(reach)[1][1:]]

    def _box(self, radii: Vector, centres: Vector) -> list[arb]:
        return widened(_plus(self._point, _times(self._frame, centres)), _times(self._hull, radii))

    def _doubt(self, hessian: arb_mat) -> arb_mat:
        return _sizes(self._inverse * hessian * self._frame - self._model)

    def passage(self, radii: Vector, sizes: Vector | None) -> Passage:
        """`sizes` is None for light tails."""
        box, step, steps, size = self._box(radii, self._centres), self._step, self.steps, sizes or radii
        confirm(self._sampler.space.holds(box), "the tube staying in the domain")
        # The mean along the segment from the centre to the run, of which each piece lies in a narrower tube.
        inner = (self._box([radius * k / _PIECES for radius in radii], self._centres) for k in range(1, _PIECES))
        pieces = zip(*map(self._sampler.jets.hessians, (*inner, box)), strict=True)
        hessian, *bends = (sum(parts[1:], parts[0]) / _PIECES for parts in pieces)
        doubt = self._doubt(hessian)
        grown = (_times(_sizes(self._inverse * bend * self._frame), size) for bend in bends)
        variances = self._sampler.variances(list(map(_plus, self._noise, grown)), sizes is None)
        errors, lost = (
            _plus(self.defect, _times(doubt, size)),
            _times(_sizes(self._inverse), [x.rad() for x in self._end]),
        )
        weights = [_ZERO if sizes is None else 1 / (radius * radius) for radius in radii]
        risk = _ZERO if sizes is None else self._entry_risk(weights)
        columns: list[tuple[arb, ...]] = []
        for k, (a, power, total) in enumerate(zip(self._ratios, self._powers, self._sums, strict=True)):
            kick, bias, scale = step * step * variances[k], self._bias[k], self._scale[k]
            end = power * bias + step * errors[k] * total
            # The sum of a^(2j) over the steps, from that of a^j.
            last = (power * power * scale * scale + kick * total * (1 + power) / (1 + a)).abs_upper().sqrt()
            wide = power.max(_ONE) * (scale * scale + steps * kick).abs_upper().sqrt()
            columns.append(tuple(_upper([end, last, end.max(bias), last.max(scale), wide])))
            if sizes is None:
                # A union over the steps, or Ville's inequality for a hyperbolic cosine.
                room = radii[k] - columns[k][2]
                risk += ((steps + 1) * _normal_tail(room, columns[k][3])).min(_normal_tail(room, columns[k][4]))
            else:
                # Ville's inequality for V, the sum of weight*y^2 over all rungs: count each mean rise of V.
                own, push = a + step * doubt[k, k], step * (errors[k] - doubt[k, k] * size[k])
                rise = (own * own - 1).max(_ZERO) * size[k] * size[k] + push * (2 * own * size[k] + push)
                rise = rise.min(push * push / (1 - own * own)) if own < 1 else rise
                risk += (steps * (rise + kick) + lost[k] * (2 * size[k] + lost[k])) * weights[k]
        confirm(risk.is_finite() and all(x.is_finite() for column in columns for x in column), "finite bounds")
        end_bias, end_scale, bias_bound, scale_bound, wides = zip(*columns, strict=True)
        after = Spread([x.mid() for x in self._end], self._frame, _upper(_plus(end_bias, lost)), end_scale, weights)
        return Passage(after, bias_bound, scale_bound, wides, doubt, risk)

    def _entry_risk(self, weights: Vector) -> arb:
        """The mean rise of V with the change of frame and radii, which is a quadratic form in the old y."""
        before, turn, axes = self._before, self._turn, range(len(weights))
        sizes, total = _plus(before.bias, before.scale), _ZERO
        for j, k in product(axes, axes):
            entry = sum((weights[i] * turn[i, j] * turn[i, k] for i in axes), _ZERO)
            total += ((entry - before.weights[k]).max(_ZERO) if j == k else entry.abs_upper()) * sizes[j] * sizes[k]
        return total

    def arrival(self, passage: Passage, limits: Vector, is_light: bool) -> tuple[arb, arb]:
        """A bound of F where y is within the limits, by Taylor's theorem at p, and the chance that it is not."""
        reach = _plus(_upper(self._centres), limits)
        box = self._box(reach, [_ZERO] * len(reach))
        confirm(self._sampler.space.holds(box) and all(x > 0 for x in limits), "the last box lying in the domain")
        across = self._frame.transpose()
        bends = _times(_sizes(across * self._sampler.jets.hessians(box)[0] * self._frame), reach)
        slopes = _plus(_upper(_times(across, self._slope)), [bend / 2 for bend in bends])
        risks = (
            _normal_tail(limit - bias, scale) if is_light else (bias + scale) * (bias + scale) / (limit * limit)
            for limit, bias, scale in zip(limits, passage.bias, passage.scale, strict=True)
        )
        return self._value + sum(map(arb.__mul__, slopes, reach), _ZERO), sum(risks, _ZERO)


def first_spread(space: Space) -> Spread:
    zeros = [_ZERO] * len(space.axes)
    return Spread([x.mid() for x in space.start], space.identity, [x.rad() for x in space.start], zeros, zeros)


@rule
def tube(
    premises: Premises, step: Expr, rungs: tuple[Rung, ...], limits: tuple[Expr, ...], bound: Expr, chance: Expr
) -> Rate:
    """At each step T of the last rung, F(w_T) <= bound, unless the run has left the tube or y is past the limits."""
    context, setting = premises.context, premises.context.setting
    counts = [rung.steps for rung in rungs]
    insist("f" in context.problem.functions and 0 < len(rungs) <= MOST_RUNGS, f"f, and at most {MOST_RUNGS} rungs")
    insist(min(counts) > 0 and sum(counts) <= MOST_STEPS, "rungs of some steps")
    premises.require(context.objective.unbiased)
    with precision():
        size, sampler, is_light = require_step(premises, step), Sampler(context), not rungs[0].sizes
        premises.require(*(setting.regularity.differentiable(h, setting.domain, "f") for h in sampler.parts.functions))
        insist(not is_light or sampler.parts.tails != "heavy", "light tails")
        spread, risk, width = first_spread(sampler.space), _ZERO, len(sampler.space.axes)
        for rung in rungs:
            point, frame, radii, sizes = map(balls_of, rung[1:], (width, width**2, width, 0 if is_light else width))
            insist(all(x > 0 for x in (*radii, *sizes)), "a tube of some width")
            section = Section(sampler, size, spread, rung.steps, point, arb_mat(width, width, frame))
            passage = section.passage(radii, sizes or None)
            confirm(all(map(arb.__le__, _plus(passage.bias, passage.scale), sizes)), "the size of the spread")
            spread, risk = passage.end, risk + passage.risk
        top, miss = section.arrival(passage, balls_of(limits, width), is_light)
        confirm(top <= ball_of(bound) and risk + miss <= ball_of(chance), "the bound, with that chance")
    window = (at_most(sum(counts[:-1]), setting.steps), at_most(setting.steps, sum(counts)))
    return Rate(
        SGD, step, "last_F", "probability", bound, (*window, at_most(chance, setting.delta)), MappingProxyType({})
    )
