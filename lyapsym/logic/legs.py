"""One leg of SGD on a data set: a path near its mean, and what one step does to the distance e from that path.

A step is e+ = e - eta (H e + b) - eta xi. Here H is a mean of Hessians, b is what the path leaves out, and xi is the
mean of a batch of independent noises. While |e| <= radius, all three have bounds from interval arithmetic.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb

from lyapsym.logic.balls import confirm
from lyapsym.logic.intervals import EPSILON, Array, Interval, norms, spectrum, up
from lyapsym.logic.loss import Loss
from lyapsym.logic.row_noise import RowNoise

SAFE = 1 + 1e-8
"""Covers the rounding of a short formula in which nothing cancels."""
_CELLS = 12_000
"""The margins are cut into pieces for as long as the rows times the pieces stay below this."""


def _exact(values: Array) -> Interval:
    return Interval(values, values)


def frobenius(matrix: Array) -> float:
    return float(norms(matrix.ravel()))


class Path:
    """point + Q x, where x+ = x - eta (Q'g + bends*x) is GD on a quadratic model. Each entry of x moves one way."""

    def __init__(self, loss: Loss, step: float, point: Array, steps: int) -> None:
        self.loss, self.step, self.steps, size = loss, step, steps, len(point)
        self.pieces = int(np.clip(_CELLS // loss.count // (10 if loss.is_slow else 1), 2, 32))
        value, (gradient,), (error,) = loss.at(point[None])
        (model,) = loss.bends(point[None], np.zeros(1)).middle
        confirm(np.isfinite(model).all() and np.isfinite(error), "a model of the loss")
        bends, self.frame = np.linalg.eigh(model)
        flat = 1e-5 / (step * steps)
        self.value, self.bends, self.slopes = (
            value.high[0],
            np.where(abs(bends) < flat, flat, bends),
            gradient @ self.frame,
        )
        self.skew = frobenius(self.frame.T @ self.frame - np.eye(size)) + 4 * size * (size + 4) * EPSILON
        """The frame is this near to an orthogonal one, and so are products with it as they are rounded."""
        falls = Interval.about(step * self.bends, 2 * EPSILON * abs(step * self.bends))
        confirm(self.skew < 1e-9 and (falls.high < 1).all(), "a step that does not overshoot")
        ratios = _exact(np.ones(size)) - falls
        last = (ratios**steps - _exact(np.ones(size))) * _exact(self.slopes) * _exact(self.bends) ** -1
        self.length, self.end = SAFE * norms(last.size), point + self.frame @ last.middle
        self.jump = SAFE * (norms(last.radius) + self.skew * (self.length + norms(point)))
        """Bounds the distance from its exact end to `end`. The path makes up an equal share of that in each step."""
        # By Hoeffding's lemma, a geometric sum strays from its chord by an eighth of its exponent at most.
        strays = np.minimum(1, steps * falls.size / np.minimum(ratios.low, 1) / 8)
        self.width = SAFE * (norms(strays * last.size) + 2 * self.jump)
        self.ends, self.noise = (point[None], self.end[None]), RowNoise(loss, (point + self.end) / 2)
        ranges, weights = self.region(0)
        (middle,), (spread,), (doubt,) = near = loss.bends_from(weights, 1)
        miss = middle @ self.frame - self.frame * self.bends
        self.change = SAFE * (np.sqrt(spectrum(miss.T @ miss).high + self.skew * frobenius(miss) ** 2) + doubt)
        self.change += SAFE * (spectrum(spread).high + self.skew * (frobenius(middle) + abs(self.bends).max()))
        """How far the Hessian along the path is from the model's."""
        steepest = norms(self.slopes) + norms(self.bends * last.size)
        jumping = self.jump * (1 / (step * steps) + near.eigenvalues().size[0])
        self.defect = SAFE * (error + self.change * self.length + 4 * self.skew * steepest + jumping)
        self.covariance = self.noise.scatter(ranges, weights).covariance

    def region(self, radius: float) -> tuple[list[Interval], list[Interval]]:
        """The margins within this radius of the path, and the means of their weights along any segment out to there."""
        loss, pieces = self.loss, self.pieces
        shells = min(pieces, 5) if radius and not loss.margins.is_quadratic else 1
        found = []
        for k in range(1, shells + 1):
            ranges = loss.ranges(self.ends[0], np.array([up(self.width + radius * k / shells)]), self.ends[1])
            found.append(loss.weights(ranges, pieces * k // shells if radius else max(pieces // 3, 1)))
        share = _exact(np.float64(shells)) ** -1
        return ranges, [sum(parts[1:], parts[0]) * share for parts in zip(*found, strict=True)]


class Effect(NamedTuple):
    """For 0 <= W <= top, and with S and K of the leg, the logarithm of E exp(e+' W e+) is at most

    e'We - 2 eta e'WHe + tail*e'WSWe + noise*trace(W*covariance) + |W| (square*|He|^2 + growth*e'Ke + rest).
    """

    square: Array
    tail: Array
    growth: Array
    noise: Array
    rest: Array


class Limits(NamedTuple):
    """Upper bounds on one leg or several: of |e|, |b|, |H|, the covariance |S|, and the noise of one row."""

    radius: float
    defect: float
    bend: float
    variance: float
    longest: float

    def effect(self, step: float, batch: int, top: Array) -> Effect:
        """Add the rows of the batch one at a time, each with the weight h. Each raises the exponent by Z <= z, and
        E exp Z <= exp(E Z + psi E Z^2/2) for psi = 2 (exp z - 1 - z)/z^2. That adds a multiple of WSW to W.
        """
        h, drift = step / batch, step * (self.bend * self.radius + self.defect)

        def of_one_row(greatest: Array) -> tuple[Array, Array]:
            kick = greatest * h * self.longest
            z = SAFE * kick * (2 * (self.radius + drift) + (2 * batch - 1) * h * self.longest)
            psi = np.where(z < 1, 1 + z / 3 + z * z / 9, (_exact(z).apply("exp").high - 1 - z) * 2 / z**2)
            fourth = psi * kick * h * self.longest / 2
            share = np.clip(np.sqrt(fourth), 0.01, 1)
            return 2 * psi * (1 + share) * h * h, 1 + fourth * (1 + 1 / share)

        # W + c WSW <= 1/(1/W - c S), so a whole batch makes W at most `widening` times itself.
        widening = 1 / np.maximum(1 - 1.3 * batch * of_one_row(top)[0] * top * self.variance, 0.1)
        each, excess = of_one_row(widening * top)
        widening = np.where((1 - SAFE * batch * each * top * self.variance) * widening >= 1, widening, np.nan)
        tail, noise, turn = batch * each * widening, step * h * widening * excess, min(1.0, step * self.bend) + 0.01
        square = step * step * (1 + (1 + 1 / turn) * tail * top * self.variance)
        rest = self.defect * (2 * step * self.radius + square * (2 * self.bend * self.radius + self.defect))
        return Effect(*(SAFE * x for x in (square, (1 + turn) * tail, 11 * noise, 1.1 * noise, rest)))


class Spread(NamedTuple):
    """Over the runs that have kept within the radii, exp((|e|^2 - level)/scale) has a mean of at most 1.

    Less `count`, it is a supermartingale.
    """

    level: arb
    scale: arb
    count: arb


class Leg:
    """Bounds that hold within `radius` of a path. `is_convex` says that each term of the loss is convex."""

    def __init__(self, path: Path, radius: float, is_convex: bool) -> None:
        self.path, reach = path, float(up(radius + path.width))
        is_inside = path.loss.holds(path.ends[0], np.array([up(reach + path.length + path.jump)]))[0]
        confirm(radius > 0 and is_inside, "the leg staying in the domain")
        ranges, self._weights = path.region(radius)
        (middle,), (spread,), (error,) = bends = path.loss.bends_from(self._weights, 1)
        spread = spread + error * np.eye(len(middle))
        self.lower, self.upper, self._ends = middle - spread, middle + spread, bends.eigenvalues()
        self._low, self._belows = min(self._ends.low[0], 0), [self.lower]
        if (
            is_convex
            and self._ends.low[0] < (least := path.loss.quadratic_part.eigenvalues().low[0]) - 1e-6 * self._ends.size[0]
        ):
            # The quadratic terms give another lower bound, and so does any mixture of the two.
            self._low = min(least, 0)
            self._belows += [share * self.lower + (1 - share) * least * np.eye(len(middle)) for share in (1 / 4, 0)]
        self.scatter, longest = path.noise.scatter(ranges, self._weights, path.pieces)
        self.limits = Limits(radius, path.defect, self._ends.size[0], spectrum(self.scatter).high, longest)
        confirm(np.isfinite(self.limits).all(), "bounds on the leg")

    @cached_property
    def growth(self) -> Array:
        return self.path.noise.growth(self._weights)

    def rates(self, batch: int, scale: Array) -> tuple[Array, Array]:
        """g and c, such that the logarithm of E exp(|e+|^2/s) is at most ((1 + g)|e|^2 + c)/s for each s >= scale.

        With its eigenvalues between l <= 0 and L >= 0, H^2 <= (l + L) H - l L.
        """
        step, low, high = self.path.step, self._low, max(self._ends.high[0], 0)
        effect = self.limits.effect(step, batch, SAFE / scale)
        pull = 2 * step - effect.square * (low + high)
        factors = np.array([np.where(pull >= step / 8, -pull, np.nan), effect.tail / scale, effect.growth])
        rate = np.inf
        for matrices in (np.array([below, self.scatter, self.growth]) for below in self._belows):
            error = 1e-12 * np.tensordot(abs(factors), [frobenius(x) + self.limits.bend for x in matrices], (0, 0))
            rate = np.minimum(rate, spectrum(np.tensordot(factors, matrices, (0, 0))).high + error)
        return rate - SAFE * effect.square * low * high, SAFE * (
            effect.noise * self.path.covariance.trace() + effect.rest
        )

    def passage(self, batch: int, before: Spread, scale: float) -> Spread:
        """In each step the scale becomes 1 + g times itself, or `scale` if that is more. The exponential is then in the
        mean at most a power f <= 1 of itself, and so rises by at most -log f. Level and scale move one way on a leg.
        """
        rate, rise = (arb(float(x)) for x in self.rates(batch, np.float64(scale)))
        confirm(rate > -1 and rate != 0 and scale > 0 and rise.is_finite(), "a rate for the leg")
        factor = (1 + rate) ** self.path.steps
        after = (before.scale.max(arb(scale)) * factor).max(arb(scale))
        level = before.level * factor + rise * (factor - 1) / rate
        return Spread(level, after, before.count + (after / (before.scale * factor)).log())
