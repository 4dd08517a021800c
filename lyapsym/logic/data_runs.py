"""The rule that follows SGD on a data set, in legs of many steps, and bounds its last point."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.logic.balls import ball_of, confirm, precision
from lyapsym.logic.findings import HOLDS
from lyapsym.logic.intervals import Array, Interval, norms, spectrum, up
from lyapsym.logic.legs import SAFE, Leg, Limits, Path, Spread, frobenius
from lyapsym.logic.loss import Loss
from lyapsym.logic.method import SGD
from lyapsym.logic.one_loss import Least
from lyapsym.logic.paths import excess, require_run, run_rate
from lyapsym.logic.theorem import Premises, Theorem, insist, rule
from lyapsym.logic.weakening import Rate

MOST_LEGS, MOST_STEPS = 2000, 10**10
_KEPT_LEGS = 100


class Stage(NamedTuple):
    steps: int
    radius: Expr
    scale: Expr


class Passed(NamedTuple):
    """A leg, with the greatest level and scale on it."""

    leg: Leg
    level: float
    scale: float
    end: Spread

    @staticmethod
    def of(leg: Leg, before: Spread, end: Spread, scale: float) -> "Passed":
        tops = before.level.max(end.level), before.scale.max(end.scale).max(arb(scale))
        return Passed(leg, SAFE * float(tops[0].upper()), SAFE * float(tops[1].upper()), end)

    @property
    def room(self) -> arb:
        """What the exponent must pass for the run to leave."""
        return (arb(self.leg.limits.radius) ** 2 - self.level) / self.scale


@lru_cache(maxsize=_KEPT_LEGS)
def path_from(loss: Loss, step: float, point: tuple[float, ...], steps: int) -> Path:
    """The latest paths are cached, as a tactic builds them before the rule does."""
    return Path(loss, step, np.array(point), steps)


leg_about = lru_cache(maxsize=_KEPT_LEGS)(Leg)


def first_spread(loss: Loss, scale: float) -> Spread:
    return Spread(arb(norms(loss.start.radius)) ** 2, arb(scale), arb(1))


def leaving(passed: Sequence[Passed]) -> arb:
    """Bounds the chance that the run strays past the radius of some leg, by Ville's inequality."""
    rooms = [each.room for each in passed]
    confirm(all(room > 0 for room in rooms), "room on each leg")
    return passed[-1].end.count * (-min(room.lower() for room in rooms)).exp()


class Arrival:
    """Bounds F at any step of the last leg, from the spread `back` steps before. B is that leg's model, made less flat.

    In the frame of B, go back one step at a time from a diagonal W to another, V, with E exp(e+'We+) <= exp(e'Ve + c).
    If H is within `doubt` times B, then -2 e'W(H - B)e <= doubt (e'WBWe/a + a e'Be). With S and K below multiples of B,
    each entry p of W then moves at the rate of its own bend towards a floor that is a small share of the greatest.
    A run that has left its legs counts with e = 0.
    """

    def __init__(self, passed: Sequence[Passed], batch: int, back: int) -> None:
        counts = np.cumsum([each.leg.path.steps for each in passed[-2::-1]])
        insist(len(counts) and 0 <= back <= counts[-1], "a number of steps that the run has taken")
        self._passed = passed[-2 - int(np.searchsorted(counts, back)) :] if back else passed[-1:]
        legs, self._batch, self._back = [each.leg for each in self._passed], batch, back
        self._last = path = legs[-1].path
        confirm(path.bends.min() > 0, "a convex model at the end")
        self._limits = Limits(*np.max([leg.limits for leg in legs], axis=0))
        spreads = np.diagonal(self._turned([legs[-1].upper - legs[-1].lower])[0]) / 2
        self._bends = np.maximum(path.bends, spreads)
        uppers = self._ratios([leg.upper for leg in legs])
        self._upper, self._highest = max(uppers[-1], 0.0), max(uppers.max(), 0.0)
        self._doubt = max(self._highest - 1, self._ratios([-leg.lower for leg in legs]).max() + 1, 0) + 1e-9
        self._tail = self._ratios([leg.scatter for leg in legs]).max()
        self._growth = self._ratios([leg.growth for leg in legs]).max()
        self._variances = np.diagonal(self._turned([leg.path.covariance for leg in legs]), 0, 1, 2).max(0)

    def _turned(self, matrices: list[Array]) -> Array:
        """Upper bounds of the matrices, written in the orthogonal frame that is nearest to the model's."""
        frame, errors = self._last.frame, 8 * self._last.skew * np.array(list(map(frobenius, matrices)))
        return frame.T @ np.array(matrices) @ frame + errors[:, None, None] * np.eye(len(frame))

    def _ratios(self, matrices: list[Array]) -> Array:
        """For each matrix, a number c such that it is at most c B."""
        roots = np.sqrt(self._bends)
        return spectrum(self._turned(matrices) / np.outer(roots, roots)).high

    def moment(self, weights: Array, reaches: Array) -> tuple[Array, Array, Array]:
        """a, k and m: F is at most a + e'We/k above its value where the last leg begins, and E exp(e'We) <= m.

        The model falls along the path. Off it, Taylor's theorem has the model's slope g, and in each direction
        g e <= |g| (r + e^2/r)/2, for r = reach times about the size of e there.
        """
        path, steps = self._last, sum(each.leg.path.steps for each in self._passed)
        sizes = np.outer(
            reaches,
            np.sqrt(abs(self._variances) / self._batch / (2 * path.bends / path.step + 1 / (steps * path.step**2))),
        )
        form = SAFE * (self._upper * self._bends + abs(path.slopes) / sizes) / 2
        radius = self._passed[-1].leg.limits.radius + path.jump
        rest = path.defect * (path.length + radius) + 2 * form.max(1) * radius * path.jump
        greatest = weights / form.max(1)
        means = Interval(*[self._exponents(SAFE * form * greatest[:, None])] * 2).apply("exp").high
        is_valid = (weights > 0) & (sizes > 0).all(1)
        return np.where(is_valid, sizes @ abs(path.slopes) / 2 + rest, np.nan), greatest, means

    def top(self, weights: Array, reaches: Array, chance: float) -> Array:
        """How far F may be above that value, but for this chance. It may be NaN."""
        offsets, greatest, means = self.moment(weights, reaches)
        exponents = Interval(*[up(1 + (means - 1) / chance)] * 2).apply("log").high  # By Markov's, for exp(e'We) - 1.
        return SAFE * (offsets + exponents / greatest)

    def _exponents(self, entries: Array) -> Array:
        """For each row, a bound of the logarithm of E exp(e'We) where W has those entries."""
        step, bends, doubt, cost, done = self._last.step, self._bends, self._doubt, np.zeros(len(entries)), 0
        while done < self._back:
            count = min(self._back - done, 1 + done // 6 + int(0.05 / (step * bends.max())))
            top = entries.max(1, keepdims=True)
            effect = self._limits.effect(step, self._batch, top)
            tail = SAFE * (doubt**0.5 / top + effect.tail * self._tail / step)
            extra = effect.square * self._limits.bend * self._highest + effect.growth * self._growth
            push, slowest = SAFE * top * (doubt**1.5 + extra / step), 2 - tail * top
            greatest = np.maximum(entries, SAFE**2 * push / slowest)
            # A smaller pull is a bound too, and this one cannot overshoot.
            pull = np.minimum(2 - tail * greatest, 1 / (step * bends)) / SAFE
            floor, fall = push / pull, count * step * bends * pull
            shares = np.where(entries > floor, 1 / (1 + fall + fall * fall / 2), np.maximum(1 - fall, 0))
            after = SAFE * (shares * entries + (1 - shares + 1e-15) * floor)
            after = np.where((doubt < 1) & (slowest > 0.01) & (floor <= greatest) & (greatest <= top), after, np.nan)
            cost += SAFE * count * (effect.noise[:, 0] * (np.maximum(entries, after) @ self._variances))
            cost += SAFE * count * (top * effect.rest)[:, 0]
            entries, done = after, done + count
        top, level = entries.max(1), max(each.level for each in self._passed)
        is_met = SAFE * top * max(each.scale for each in self._passed) <= 1
        return np.where(is_met, SAFE * (cost + top * level), np.nan)


@rule
def data_run(
    premises: Premises,
    step: Expr,
    stages: tuple[Stage, ...],
    arrival: tuple[int, Expr, Expr],
    is_convex: bool,
    bound: Expr,
    chance: Expr,
    base: Theorem[Least] | None,
) -> Rate:
    """At each step T of the last leg the excess is at most `bound`, unless the run has strayed from the path by more
    than a leg's radius, or is then past the size that `arrival` gives: how far to look back, the weight and the reach.
    """
    loss, setting, least = premises.context.loss, premises.context.setting, base.statement if base else None
    counts = [stage.steps for stage in stages]
    insist(loss.is_sampled and setting.batch.is_Integer and setting.batch > 0, "rows of data, and a whole batch")
    insist(1 < len(stages) <= MOST_LEGS and min(counts) > 0 and sum(counts) <= MOST_STEPS, "some legs of some steps")
    insist(all(x.is_Rational and 1e-100 < x < 1e100 for stage in stages for x in stage[1:]), "positive numbers")
    with precision(), np.errstate(all="ignore"):
        require_run(premises, step, least)
        premises.require(loss.smooth, loss.terms.each_convex if is_convex else HOLDS)
        point, spread, passed = loss.start.middle, first_spread(loss, float(stages[0].scale)), []
        for steps, radius, scale in stages:
            leg = leg_about(path_from(loss, float(step), tuple(point), steps), float(radius), is_convex)
            passed.append(Passed.of(leg, spread, leg.passage(int(setting.batch), spread, float(scale)), float(scale)))
            point, spread = leg.path.end, passed[-1].end
        rest = ball_of(chance) - leaving(passed)
        confirm(0 < rest < 1, "the run keeping to its legs")
        last = Arrival(passed, int(setting.batch), arrival[0])
        weights, reaches = (np.array([float(ball_of(x))]) for x in arrival[1:])
        (top,) = last.top(weights, reaches, float(rest.lower()) / SAFE)
        confirm(excess(arb(top) + leg.path.value, least) <= ball_of(bound), "the bound, with that chance")
    window = (at_most(sum(counts[:-1]), setting.steps), at_most(setting.steps, sum(counts)))
    return run_rate(SGD, step, bound, (*window, at_most(chance, setting.delta)), least)
