"""The rules that follow GD from the spec's start inside small balls, until a bound near a minimum takes over."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, tee
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from flint import arb
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.balls import ball_of, confirm, precision
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.intervals import EPSILON, Array, norms, up
from lyapsym.logic.known import Known
from lyapsym.logic.loss import Loss
from lyapsym.logic.method import GD, Method
from lyapsym.logic.one_loss import Least
from lyapsym.logic.staying import Stays
from lyapsym.logic.theorem import Premises, Theorem, insist, rule
from lyapsym.logic.valleys import Valley, point_of
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Measure, Mode

MOST_STEPS = 100_000
_ROUNDING = 1e-12
"""Each ball also allows an error of this share of its size, so a path that floats would not follow is not proved."""
_MOST_CELLS = 400_000
"""Of an array for several steps at once."""


class Visit(NamedTuple):
    """A ball that holds a point of the run, with upper bounds of F and of the length of its gradient there."""

    centre: Array
    radius: float
    value: float
    slope: float


@dataclass(frozen=True)
class Tail:
    """From w with |w - centre| + reach*m(w) < radius, GD stays in the domain, and after j steps F is at most
    floor + gain*m(w)^2*ratio^j above the value `least`, or above 0 if there is none.

    m is the length of the gradient if `by_slope`, and otherwise the root of F.
    """

    step: Expr
    centre: tuple[float, ...]
    radius: arb
    by_slope: bool
    reach: arb
    gain: arb
    ratio: arb
    floor: arb
    least: Least | None = None

    def _size(self, visit: Visit) -> arb:
        return arb(visit.slope) if self.by_slope else arb(abs(visit.value)).sqrt()

    def takes(self, visit: Visit) -> bool:
        return up(norms(visit.centre - self.centre) + visit.radius) + self.reach * self._size(visit) < self.radius

    def first_value(self, visit: Visit) -> arb:
        return self.gain * self._size(visit) * self._size(visit)


def visits(context: Context, step: Expr) -> Iterator[Visit]:
    """A ball for each point of GD's run. The latest run is cached, as a tactic follows it before the rule does."""
    return copy(_kept(context, step))


@lru_cache(maxsize=1)
def _kept(context: Context, step: Expr) -> Iterator[Visit]:
    return tee(_follow(context.loss, float(step)), 1)[0]


def _follow(loss: Loss, step: float) -> Iterator[Visit]:
    """Floats give the centres. Two points of a ball are at most |I - step*H| times as far apart after a step.

    It ends with the first ball that is not inside the domain.
    """
    point, size = loss.start.middle, len(loss.axes)
    radius, count = float(up(norms(loss.start.radius) + _ROUNDING * norms(point))), 4
    while True:
        with np.errstate(all="ignore"):
            points = [point]
            for _ in range(count):
                points.append(points[-1] + GD.change(loss.guess(points[-1][None])[1][0], step))
            centres, ends = np.array(points[:-1]), np.array(points[1:])
            value, gradients, errors = loss.at(centres)
            widths = np.maximum(16 * radius, 1000 * _ROUNDING * norms(centres))
            stretches, bends = _stretches(loss, centres, widths, step)
            slopes = up(norms(gradients) + errors)
            misses = norms(centres + GD.change(gradients, step) - ends) + step * errors
            misses += _ROUNDING * norms(ends) + 4 * EPSILON * (norms(centres) + step * slopes)
            columns = widths, loss.holds(centres, widths), value.high, slopes, stretches, bends, misses
        done = 0
        for width, is_inside, top, slope, stretch, bend, miss in zip(*(x.tolist() for x in columns), strict=True):
            if done and not radius <= width:
                break
            top += up((slope + bend * radius / 2) * radius + abs(top) * EPSILON)
            yield Visit(centres[done], radius, top if is_inside else np.nan, up(slope + bend * radius))
            if not (is_inside and np.isfinite(top)):
                return
            radius, done = up(stretch * radius + miss), done + 1
        point, count = points[done], max(1, min(2 * done, 512, _MOST_CELLS // (size * (loss.count + size))))


def _stretches(loss: Loss, centres: Array, radii: Array, step: float) -> tuple[Array, Array]:
    """Bounds of |I - step*H| and |H| on each ball."""
    ends = loss.bends(centres, radii).eigenvalues()
    stretch = np.maximum(1 - step * ends.low, step * ends.high - 1)
    return up(stretch + 4 * EPSILON * (1 + step * ends.size)), ends.size


def require_run(premises: Premises, step: Expr, least: Least | None) -> arb:
    """F is C^1 on the domain, and the step is positive and the spec's, if any. An unknown minimum needs `least`."""
    context, own = premises.context, premises.context.setting.own_step
    insist((least is not None) == context.is_shifted, "a least value just where the minimum is unknown")
    premises.require(context.loss.smooth if least else context.objective.sound)
    insist(own is None or (own == step and not context.setting.step_guards), "the spec's own step")
    insist(1e-100 < ball_of(step) < 1e100, "a positive step")
    return ball_of(step)


def excess(value: float | arb, least: Least | None) -> arb:
    """From an upper bound of F, one of F less the least value."""
    return value - ball_of(least.low if least else S.Zero)


def run_rate(method: Method, step: Expr, bound: Expr, conditions: tuple[Condition, ...], least: Least | None) -> Rate:
    mode: Mode = "probability" if method.is_random else "always"
    measure: Measure = "last_local" if least and not least.is_global else "last_F"
    return Rate(method, step, measure, mode, bound, conditions, MappingProxyType({}), least)


@rule
def contracting_tail(premises: Premises, step: Expr, theorem: Theorem[Valley], base: Theorem[Least] | None) -> Tail:
    """In a valley each step shortens the gradient by q = max(1 - step m, step L - 1) + step leak. If q < 1, the path is
    step |grad F|/(1 - q) long at most, and ends at a minimiser. The bound is measured from `base`, if that is given.
    """
    context, valley = premises.context, theorem.statement
    least = base.statement if base else valley if context.is_shifted else None
    insist(base is None or base.statement.is_global, "an infimum to measure from")
    with precision():
        size, loss = require_run(premises, step, least), context.loss
        q = (1 - size * valley.m).max(size * valley.L - 1) + size * valley.leak
        confirm(q < 1, "a contraction on the last ball")
        floor = arb(0) if least is valley else excess(ball_of(valley.high), least).upper()
        if not least and floor < 1e-9 and ball_of(valley.distance) < valley.radius:
            is_plain = all(x.q < 10**6 for x in valley.point)
            there = loss.margins.formula.value.xreplace(dict(zip(loss.axes, valley.point, strict=True)))
            floor = arb(0) if is_plain and tidy(loss.model.mean(there)) == 0 else floor
        return Tail(step, valley.centre, valley.radius, True, size / (1 - q), 1 / (2 * valley.m), q * q, floor, least)


@rule
def steep_tail(
    premises: Premises, step: Expr, centre: tuple[Expr, ...], radius: Expr, slack: Expr, supports: Facts
) -> Tail:
    """If F <= slack |grad F|^2 and |H| <= L on the ball, a step lowers F by a |grad F|^2, with a = step (1 - step L/2).

    Each part of a step does as well for its length, so it lowers sqrt(F) by a/(2 step sqrt(slack)) for each unit of it.
    """
    model, objective, loss = premises.context.model, premises.context.objective, premises.context.loss
    insist([slot.key for slot in model.slots] == loss.axes, "vars in coordinates")
    with precision(), np.errstate(all="ignore"):
        size, middle = require_run(premises, step, None), point_of(loss, centre)
        inner = ball_of(radius) - EPSILON * norms(middle[0])
        radii = np.array([up(float(radius))])
        confirm(inner > 0 and loss.holds(middle, radii)[0], "the last ball lying in the domain")
        gain = size * (1 - size * loss.bends(middle, radii).eigenvalues().size[0] / 2)
        confirm(gain > 0 and ball_of(slack) > 0, "a stable step on the last ball")
        inside = below((model.here - Point.of(centre, model.slots)).squared_norm, radius**2)
        known = Known(premises, [*premises.context.setting.domain, inside], supports)
        known.require(at_most(objective.value, slack * objective.steepness))
        reach, ratio = 2 * size * ball_of(slack).sqrt() / gain, (1 - gain / ball_of(slack)).max(arb(0))
        return Tail(step, tuple(middle[0]), inner, False, reach, arb(1), ratio, arb(0))


@rule
def enclosed_path(
    premises: Premises, theorem: Theorem[Tail], first: int, last: int, bound: tuple[Expr, Expr, Expr]
) -> Rate:
    """For `bound` = (c, q, floor), the excess is at most c q^(T - first) + floor once T >= first: on each ball up to
    step `last`, and from there by the tail.
    """
    tail, steps = theorem.statement, premises.context.setting.steps
    insist(0 <= first <= last <= MOST_STEPS, f"a path of at most {MOST_STEPS:,} steps")
    with precision():
        (level, ratio, floor), done = map(ball_of, bound), -1
        confirm(tail.ratio <= ratio and tail.floor <= floor and ratio > 0, "the rate of the tail")
        offset = excess(-floor, tail.least)
        for done, visit in enumerate(islice(visits(premises.context, tail.step), last + 1)):
            level = level * ratio if done > first else level
            confirm(visit.value < np.inf and (done < first or visit.value + offset <= level), "the bound on the path")
        confirm(done == last, "the path staying in the domain")
        confirm(tail.takes(visit) and tail.first_value(visit) <= level, "the path's arrival")
    value, conditions = bound[0] * bound[1] ** (steps - first) + bound[2], (at_most(first, steps),) * (first > 1)
    return run_rate(GD, tail.step, value, conditions, tail.least)


@rule
def enclosed_stretch(
    premises: Premises, step: Expr, first: int, last: int, bound: Expr, base: Theorem[Least] | None
) -> Rate:
    """The excess is at most `bound` for each T from `first` to `last`, as it is so on their balls."""
    steps, least = premises.context.setting.steps, base.statement if base else None
    insist(0 <= first <= last <= MOST_STEPS and last > 0, f"a path of at most {MOST_STEPS:,} steps")
    insist(least is None or least.is_global, "an infimum to measure from")
    with precision():
        require_run(premises, step, least)
        values = np.array([visit.value for visit in islice(visits(premises.context, step), last + 1)])
        confirm(len(values) > last and excess(values[first:].max(), least) <= ball_of(bound), "the bound on the path")
    return run_rate(GD, step, bound, (at_most(first, steps), at_most(steps, last)), least)


@rule
def enclosed_slope(premises: Premises, step: Expr, count: int, bound: Expr) -> Rate:
    """The squared gradient is at most `bound` on the ball of step `count`, and so is the least of any longer run."""
    context, own = premises.context, premises.context.setting.own_step
    insist(0 <= count <= MOST_STEPS and not context.problem.domain, f"no domain, and at most {MOST_STEPS:,} steps")
    insist(own is None or (own == step and not context.setting.step_guards), "the spec's own step")
    premises.require(context.loss.smooth)
    with precision():
        insist(1e-100 < ball_of(step) < 1e100, "a positive step")
        visit = next(islice(visits(context, step), count, None), None)
        confirm(visit and arb(visit.slope) ** 2 <= ball_of(bound), "the slope on the path")
    late = (at_most(count + 1, context.setting.steps),)
    return Rate(GD, step, "best_grad", "always", bound, late, MappingProxyType({}))


@rule
def enclosed_flow(premises: Premises, step: Expr, count: int, radius: Expr, theorem: Theorem[Valley]) -> Stays:
    """The flow keeps within `radius` of the polygon of `count` steps of GD, and then cannot leave the valley.

    On a side, its distance from the polygon grows at the rate -m times itself plus the miss of the velocity, for m the
    least curvature near that side. In the valley its speed falls at the rate m - leak.
    """
    loss, valley = premises.context.loss, theorem.statement
    insist(0 < count <= MOST_STEPS and 1e-100 < ball_of(step) < 1e100, f"at most {MOST_STEPS:,} positive steps")
    with precision(), np.errstate(all="ignore"):
        points, time, width = [loss.start.middle], float(step), float(ball_of(radius))
        error = arb(norms(loss.start.radius))
        for _ in range(count):
            point = points[-1]
            points.append(point + GD.change(loss.guess(point[None])[1][0], time))
        most = max(1, _MOST_CELLS // (len(point) * (loss.count + len(point))))
        for first in range(0, count, most):
            corners = np.array(points[first : first + most + 1])
            centres, sides = corners[:-1], np.diff(corners, axis=0)
            (_, gradients, errors), lengths = loss.at(centres), norms(sides)
            ends = loss.bends(centres, up(width + lengths)).eigenvalues()
            confirm(loss.holds(centres, up(width + lengths)).all(), "the polygon lying in the domain")
            misses = up(norms(gradients * time + sides) + time * (errors + ends.size * lengths) + 8 * EPSILON * lengths)
            for low, miss in zip(ends.low.tolist(), misses.tolist(), strict=True):
                growth = (-arb(low) * time).exp()
                confirm(growth.max(arb(1)) * (error + miss) < width, "the flow keeping near the polygon")
                error = (growth * error + growth.max(arb(1)) * miss).upper()
        error += lengths[-1]
        speed = norms(gradients[-1]) + error * ends.size[-1] + errors[-1]
        reach = norms(centres[-1] - valley.centre) + error + speed / (valley.m - valley.leak)
        confirm(valley.leak < valley.m and reach < valley.radius, "the flow's arrival")
    return Stays(())
