"""The rules that follow GD from the spec's start inside small balls, until a bound near a minimum takes over."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, tee
from types import MappingProxyType
from typing import NamedTuple

from flint import arb
from sympy import Expr

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.balls import (
    Jets,
    Space,
    ball_of,
    balls_of,
    confirm,
    length,
    precision,
    require_step,
    spectral_norm,
    widened,
)
from lyapsym.logic.context import Context
from lyapsym.logic.known import Known
from lyapsym.logic.method import GD
from lyapsym.logic.theorem import Facts, Premises, Theorem, insist, rule
from lyapsym.logic.weakening import Rate

MOST_STEPS = 100_000
_ROUNDING = 1e-12
"""Each ball also allows an error of this share of its size, so a path that floats would not follow is not proved."""


class Visit(NamedTuple):
    """A ball that holds a point of the run, with upper bounds of F and of the length of its gradient there."""

    centre: list[arb]
    radius: arb
    value: arb
    slope: arb


@dataclass(frozen=True)
class Tail:
    """From w with |w - centre| + reach*m(w) < radius, GD stays in the domain and F(w_j) <= floor + gain*m(w)^2*ratio^j.

    m is the length of the gradient if `by_slope`, and otherwise the root of F.
    """

    step: Expr
    centre: tuple[arb, ...]
    radius: arb
    by_slope: bool
    reach: arb
    gain: arb
    ratio: arb
    floor: arb

    def _size(self, visit: Visit) -> arb:
        return visit.slope if self.by_slope else visit.value.abs_upper().sqrt()

    def takes(self, visit: Visit) -> bool:
        distance = length(x - p for x, p in zip(visit.centre, self.centre, strict=True)) + visit.radius
        return distance + self.reach * self._size(visit) < self.radius

    def first_value(self, visit: Visit) -> arb:
        return self.gain * self._size(visit) * self._size(visit)


def visits(context: Context, step: Expr) -> Iterator[Visit]:
    """Use it at full `precision`. The last path is kept, as a tactic looks at it before the rule does."""
    return copy(_kept(context, step))


@lru_cache(maxsize=1)
def _kept(context: Context, step: Expr) -> Iterator[Visit]:
    return tee(_follow(context, ball_of(step)), 1)[0]


def _follow(context: Context, step: arb) -> Iterator[Visit]:
    """Two points of a ball are at most |I - step*H| times as far apart after a step, for H the Hessians on it.

    It ends with the first ball that is not inside the domain.
    """
    space = Space(context)
    jets = Jets([context.objective.value], space.axes)
    point, radius, size = space.start, arb(0), len(space.axes)
    while True:
        centre = [x.mid() for x in point]
        radius = (radius + length(x.rad() for x in point) + _ROUNDING * length(centre)).upper()
        box = widened(centre, [radius] * size)
        value, (slopes,) = jets.slopes(centre)
        stretch = spectral_norm(space.identity + GD.change(jets.hessians(box)[0], step))
        bend, slope = (1 + stretch) / step, length(slopes)
        is_inside = space.holds(box)
        top = value + slope * radius + bend * radius * radius / 2 if is_inside else arb.nan()
        yield Visit(centre, radius, top, slope + bend * radius)
        if not is_inside:
            return
        point, radius = [x + GD.change(g, step) for x, g in zip(centre, slopes, strict=True)], stretch * radius


def _ball(premises: Premises, centre: tuple[Expr, ...], radius: Expr) -> tuple[Space, Jets, list[arb], list[arb]]:
    space = Space(premises.context)
    middle = balls_of(centre, len(space.axes))
    insist(ball_of(radius) > 0, "a positive radius")
    box = widened(middle, [ball_of(radius)] * len(space.axes))
    confirm(space.holds(box), "the last ball lying in the domain")
    return space, Jets([premises.context.objective.value], space.axes), middle, box


@rule
def contracting_tail(premises: Premises, step: Expr, centre: tuple[Expr, ...], radius: Expr) -> Tail:
    """If |I - step*H| <= q < 1 on the ball, each step shortens the gradient by q, so the path is step |grad F|/(1 - q)
    long at most. F is strongly convex there with m = (1 - q)/step, so F <= F(centre) + |grad F|^2/(2m).
    """
    context = premises.context
    with precision():
        size, (space, jets, middle, box) = require_step(premises, step), _ball(premises, centre, radius)
        q = spectral_norm(space.identity + GD.change(jets.hessians(box)[0], size))
        confirm(q < 1, "a contraction on the last ball")
        is_zero = tidy(context.model.at(context.objective.value, Point.of(centre, context.model.slots))) == 0
        floor, reach = arb(0) if is_zero else jets.slopes(middle)[0].upper(), size / (1 - q)
        confirm(floor.is_finite(), "a value at the centre")
        return Tail(step, tuple(middle), ball_of(radius), True, reach, reach / 2, q * q, floor)


@rule
def steep_tail(
    premises: Premises, step: Expr, centre: tuple[Expr, ...], radius: Expr, slack: Expr, supports: Facts
) -> Tail:
    """If F <= slack |grad F|^2 and |H| <= L on the ball, a step lowers F by a |grad F|^2, with a = step (1 - step L/2).

    Each part of a step does as well for its length, so it lowers sqrt(F) by a/(2 step sqrt(slack)) for each unit of it.
    """
    model, objective = premises.context.model, premises.context.objective
    with precision():
        size, (_, jets, middle, box) = require_step(premises, step), _ball(premises, centre, radius)
        gain = size * (1 - size * spectral_norm(jets.hessians(box)[0]) / 2)
        confirm(gain > 0 and ball_of(slack) > 0, "a stable step on the last ball")
        inside = below((model.here - Point.of(centre, model.slots)).squared_norm, radius**2)
        known = Known(premises, [*premises.context.setting.domain, inside], supports)
        known.require(at_most(objective.value, slack * objective.steepness))
        reach, ratio = 2 * size * ball_of(slack).sqrt() / gain, (1 - gain / ball_of(slack)).max(arb(0))
        return Tail(step, tuple(middle), ball_of(radius), False, reach, arb(1), ratio, arb(0))


@rule
def enclosed_path(
    premises: Premises, theorem: Theorem[Tail], first: int, last: int, bound: tuple[Expr, Expr, Expr]
) -> Rate:
    """For `bound` = (c, q, floor), F(w_T) <= c q^(T - first) + floor once T >= first: on each ball up to step `last`,
    and from there by the tail.
    """
    tail, steps = theorem.statement, premises.context.setting.steps
    insist(0 <= first <= last <= MOST_STEPS, f"a path of at most {MOST_STEPS:,} steps")
    with precision():
        (level, ratio, floor), done = map(ball_of, bound), -1
        confirm(tail.ratio <= ratio and tail.floor <= floor and ratio > 0, "the rate of the tail")
        for done, visit in enumerate(islice(visits(premises.context, tail.step), last + 1)):
            level = level * ratio if done > first else level
            confirm(visit.value.is_finite() and (done < first or visit.value <= level + floor), "the bound on the path")
        confirm(done == last, "the path staying in the domain")
        confirm(tail.takes(visit) and tail.first_value(visit) <= level, "the path's arrival")
    value, conditions = bound[0] * bound[1] ** (steps - first) + bound[2], (at_most(first, steps),) * (first > 1)
    return Rate(GD, tail.step, "last_F", "always", value, conditions, MappingProxyType({}))


@rule
def enclosed_stretch(premises: Premises, step: Expr, first: int, last: int, bound: Expr) -> Rate:
    """F(w_T) <= bound for each T from `first` to `last`, as it is so on their balls."""
    steps = premises.context.setting.steps
    insist(0 <= first <= last <= MOST_STEPS and last > 0, f"a path of at most {MOST_STEPS:,} steps")
    with precision():
        require_step(premises, step)
        values = [visit.value for visit in islice(visits(premises.context, step), last + 1)]
        confirm(
            len(values) > last and all(value <= ball_of(bound) for value in values[first:]), "the bound on the path"
        )
    return Rate(
        GD, step, "last_F", "always", bound, (at_most(first, steps), at_most(steps, last)), MappingProxyType({})
    )
