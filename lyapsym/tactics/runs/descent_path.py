"""Chooses a step for GD by running it, and a ball in which its path may end."""

import math
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import below
from lyapsym.calculus.points import Point
from lyapsym.logic.balls import precision
from lyapsym.logic.intervals import Array
from lyapsym.logic.method import GD
from lyapsym.logic.paths import (
    MOST_STEPS,
    Tail,
    Visit,
    contracting_tail,
    enclosed_flow,
    enclosed_path,
    enclosed_slope,
    enclosed_stretch,
    steep_tail,
    visits,
)
from lyapsym.logic.staying import Stays
from lyapsym.logic.theorem import Theorem, Unproved
from lyapsym.tactics.chains import tried
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.results import FLOOR, LINEAR, Result
from lyapsym.tactics.runs.bottom import Bottom
from lyapsym.tactics.runs.numbers import short
from lyapsym.tactics.searched_evidence import SearchedEvidence

_LONGEST_RACE, _CANDIDATES, _MOST_PROOFS_OF_SLACK = 30_000, 6, 2
_WAITS = (3000, 12_000)
"""The least and the most steps that a tail gets to take the run."""
_RACE_CELLS, _LANE_CELLS, _PATH_CELLS = 3e7, 20_000, 3e6
"""What data may cost, in rows times points: a whole race, one step of it, and a path that a tail could cut short."""
_PATIENCE = 2.5
"""A step counts only if the next two shorter ones arrive within this many times its steps."""
_PROOF = (
    "Interval arithmetic follows the run in small balls, which allow an error of 1e-12 of the point's size in each "
    "step, and bounds `F` on each.",
    "The last of them lies in a ball about a minimiser that the run cannot leave, and in which `F` falls linearly.",
)


class DescentPath:
    def __init__(self, bottom: Bottom, inference: Inference, evidence: SearchedEvidence, target: float) -> None:
        self._bottom, self._inference, self._evidence, self._target = bottom, inference, evidence, target
        self._context, self._loss, self._proofs_of_slack = bottom.context, bottom.loss, 0
        self._least = bottom.least if self._context.is_shifted else None
        self._level = float(self._least.statement.low) if self._least else 0.0
        self._base = self._least if self._least and self._least.statement.is_global else None
        is_reached = bottom.local and bottom.end.value <= self._level + target
        self._final = bottom.local.statement if bottom.local and is_reached else None

    def find(self, most_steps: float) -> Result | None:
        """A result that reaches the target within `most_steps`, or None."""
        own = self._context.setting.own_step
        with precision(), np.errstate(all="ignore"):
            steps = [own] if own is not None else self._fastest(self._grid(), most_steps)
            found = next(filter(None, (tried(self._prove, step) for step in islice(steps, _CANDIDATES))), None)
        return found if found and found.first <= most_steps else None

    def _grid(self) -> list[Expr]:
        bottom, count = self._bottom, int(np.clip(_LANE_CELLS / self._loss.count, 12, 160))
        slope, drop = bottom.value_and_slope(bottom.start)[1], max(bottom.first - self._level, self._target)
        bend = max(np.linalg.norm(bottom.hessian(bottom.start), 2), slope @ slope / (2 * drop))
        final = (float(self._final.m), float(self._final.L)) if self._final else None
        if final and self._loss.margins.is_quadratic:
            return [short(1.9 / sum(final))]
        if not 0 < bend < math.inf:
            return [short(1 / final[1])] if final else []
        longest = 1.98 / sum(final) if final else 1e3 / bend
        return sorted({short(step) for step in np.geomspace(min(1 / bend, longest) / (count / 4), longest, count)})

    def _fastest(self, steps: list[Expr], most_steps: float) -> Iterator[Expr]:
        """Runs GD at all the step sizes at once, and yields those worth proving, the fastest first."""
        if len(steps) < 2:
            return iter(steps)
        loss, sizes, longest = self._loss, np.array(steps, dtype=float), min(most_steps, _LONGEST_RACE)
        points, arrivals = np.tile(self._bottom.start, (len(steps), 1)), np.full(len(steps), math.inf)
        longest, count = min(longest, _RACE_CELLS / (len(steps) * loss.count)), 0
        while count <= min(longest, _PATIENCE * arrivals.min() + 5) and self._evidence.remaining > 0:
            values, slopes = loss.guess(points)
            is_alive = np.isfinite(values) & (loss.holds(points, 0 * sizes) if self._context.problem.domain else True)
            misses = np.where(is_alive, np.abs(values - self._level), math.inf)
            arrivals = np.where(misses <= self._target, np.minimum(arrivals, count), math.inf)
            moves = np.where(is_alive[:, None], GD.change(slopes, sizes[:, None]), math.nan)
            if count % 16 == 0 and not (np.abs(moves) > 1e-14 * np.abs(points)).any():
                break
            points, count = points + moves, count + 1
        if arrivals.min() == math.inf and count > longest and longest < most_steps:
            arrivals = np.where(misses < self._bottom.first - self._level, misses, math.inf)
        steady = [k for k in np.argsort(arrivals, kind="stable") if arrivals[max(k - 2, 0) : k + 1].max() < math.inf]
        # The fastest of all may be on the edge of stability, so the last resorts are well inside it.
        safer = (
            np.searchsorted(sizes, sizes[best] * share) for best in steady[:1] for share in (0.75, 0.45, 0.1, 0.02)
        )
        return (steps[k] for k in dict.fromkeys([*steady[:2], *safer] or np.flatnonzero(arrivals < math.inf)))

    def _prove(self, step: Expr) -> Result | None:
        """Encloses the run at this step. The result is for all later T if a tail is found, and else for a range of
        T."""
        values, first, checkpoint = [], 0, 0.0
        wanted = int(self._context.setting.chosen.get(self._context.setting.steps, 0))
        patience = min(2000.0, _PATH_CELLS / self._loss.count / len(self._loss.axes) ** 0.5)
        for count, visit in enumerate(islice(visits(self._context, step), MOST_STEPS)):
            values.append(visit.value)
            is_narrow = visit.radius < 1e-3 * (1 + np.abs(visit.centre).max())
            if not (is_narrow and math.isfinite(visit.value)) or self._evidence.remaining <= 0:
                return None
            if count % 500 == 499:
                self._evidence.report_activity(f"following the run of GD, at step {count + 1:,}")
            if visit.value - self._level > 0.98 * self._target:  # A bound is rounded up.
                first = count + 1
            if count >= checkpoint and (first <= count or count >= patience):
                checkpoint = (1.15 if first <= count else 1.5) * count + 2
                if tail := self._tail(step, visit):
                    return self._result(tail, visit, np.array(values))
                is_long = (
                    count > first + np.clip(2 * first, *_WAITS) * patience / 2000
                    or first > (20 if self._final or not self._least else 3) * patience
                )
                if is_long and not count < wanted < MOST_STEPS / 2:
                    first = wanted if 0 < wanted <= count else min(first, count // 2)
                    return self._stretch(step, np.array(values), first)
        return None

    def _stretch(self, step: Expr, values: Array, first: int) -> Result | None:
        top = values[first:].max() - self._level
        if (self._least and not self._base) or top > (values[0] - self._level) / 10:
            return None
        bound = short(max(top, 1e-300) * 1.0001, 3, up=True)
        proved = enclosed_stretch(self._context, step, first, len(values) - 1, bound, self._base)
        return Result(proved, "GD enclosed stretch", FLOOR, _PROOF[:1], floor=bound, first=first)

    def _tail(self, step: Expr, visit: Visit) -> Theorem[Tail] | None:
        bottom, size = self._bottom, float(step)
        is_unique = self._final and self._final.is_isolated and bottom.is_convex
        centre, value, kind = bottom.end if is_unique else bottom.settled(visit.centre)
        bends = np.linalg.eigvalsh(bottom.hessian(centre))
        if kind == "minimum" and not size * bends[-1] < 2:
            raise Unproved("The step is not stable at the minimiser.")
        found = bottom.valley(centre) if kind == "minimum" else None
        if found and (not self._least or abs(value - self._level) < self._target or self._context.setting.own_step):
            reach = visit.slope / min(float(found.statement.m), 2 / size - bends[-1])
            found = bottom.valley(centre, np.linalg.norm(visit.centre - centre) + 2.5 * reach + 3 * visit.radius)
            is_tied = found and not found.statement.is_global and abs(value - self._level) < self._target
            tail = found and tried(contracting_tail, self._context, step, found, self._base if is_tied else None)
        else:
            tail = None if self._least or kind == "saddle" else self._steep_tail(step, visit, bends[-1])
        return tail if tail and tail.statement.takes(visit) else None

    def _steep_tail(self, step: Expr, visit: Visit, bend: float) -> Theorem[Tail] | None:
        """A tail from the PŁ inequality on a small ball, for minimisers that are not isolated; or None."""
        context, here, room = self._context, visit.centre, 2 - float(step) * bend
        if room <= 0 or [slot.key for slot in context.model.slots] != self._loss.axes:
            return None
        radius = short(min(0.05, room / 40) * (np.abs(here).max() + 1e-3), 1)
        reach = 2 * visit.value / (visit.slope + 1e-300) / (room / 4)
        if reach > float(radius) / 3 or self._proofs_of_slack >= _MOST_PROOFS_OF_SLACK:
            return None
        self._proofs_of_slack += 1
        centre = tuple(round(x / float(radius) * 10) * radius / 10 for x in here)
        inside = below((context.model.here - Point(centre, context.model.slots)).squared_norm, radius**2)
        where, objective = (*context.setting.domain, inside), context.objective
        slack = self._inference.bound(
            Wanted("the PŁ inequality on the ball", where, (objective.value,), objective.steepness)
        )
        return tried(steep_tail, context, step, centre, radius, slack.value, (slack.fact,)) if slack else None

    def _result(self, theorem: Theorem[Tail], visit: Visit, values: Array) -> Result | None:
        tail, last = theorem.statement, len(values) - 1
        floor = S.Zero if tail.floor <= 0 else short(max(float(tail.floor), 1e-300), 1, up=True)
        ratio = 1 - short(min(1 - float(tail.ratio.upper()), 0.99) * 0.999)
        level = float(tail.least.low) if tail.least else 0.0
        values = values - level + 4e-16 * abs(level)
        values[last] = max(values[last], float(tail.first_value(visit).upper()))
        # The least c with values[k] <= c*ratio^(k - first) from each `first` on, as a logarithm.
        decay = math.log(ratio) * np.arange(last + 1)
        levels = np.maximum.accumulate((np.log(np.maximum(values, 1e-300)) - decay)[::-1])[::-1] + decay
        if (room := self._target - float(floor)) <= 0:
            return None
        counts = np.arange(last + 1) + np.maximum(0, (math.log(room / 1.02) - levels) / math.log(ratio))
        first = int(np.argmax(counts <= counts.min() * 1.02))
        first = 0 if counts[0] <= 1.5 * counts[first] else first  # A bound for every T is worth a few steps.
        first = min(first, int(self._context.setting.chosen.get(self._context.setting.steps, first)))
        if levels[first] > 600:
            return None
        bound = (short(math.exp(levels[first]) * 1.0001, 3, up=True), sympy.Rational(ratio), floor)
        proved = enclosed_path(self._context, theorem, first, last, bound)
        speed = FLOOR if floor else LINEAR
        return Result(proved, "GD enclosed path", speed, _PROOF, floor=floor or None, first=max(first, 1))


def flattest_point(bottom: Bottom, evidence: SearchedEvidence) -> Result | None:
    """A bound on the least gradient along an enclosed run that lowers F, if the gradient gets ten times shorter."""
    context, own = bottom.context, bottom.context.setting.own_step
    bend = max(np.linalg.norm(bottom.hessian(point), 2) for point in (bottom.start, bottom.end.point))
    if bottom.falls_for_ever or not (0 < bend < math.inf and bottom.loss.smooth and (own is None or own.is_Rational)):
        return None
    for step in [own] if own is not None else [short(share / bend) for share in (1, 1 / 3, 1 / 10)]:
        path: list[Visit] = []
        for visit in islice(visits(context, step), int(min(_WAITS[0], _PATH_CELLS / bottom.loss.count))):
            path.append(visit)
            is_falling = len(path) < 2 or visit.value <= path[-2].value + 1e-9 * abs(path[0].value)
            if not is_falling or visit.slope < 1e-4 * path[0].slope or evidence.remaining <= 0:
                break
        count = int(np.argmin([visit.slope for visit in path]))
        if is_falling and path[count].slope < path[0].slope / 10:
            bound = short(1.0001 * path[count].slope ** 2, up=True)
            proof = (_PROOF[0].replace("`F`", "the gradient"), "It says nothing of where the run ends.")
            return Result(
                enclosed_slope(context, step, count, bound),
                "GD enclosed gradient",
                FLOOR,
                proof,
                floor=bound,
                first=count + 1,
            )
    return None


def flow_to_valley(bottom: Bottom) -> Theorem[Stays] | None:
    """Proves that the flow stays in the domain, by enclosing it along short steps of GD until it enters a valley."""
    if not bottom.local:
        return None
    end, least = bottom.end.point, float(bottom.local.statement.m)
    bend = max(np.linalg.norm(bottom.hessian(point), 2) for point in (bottom.start, end))
    extent = np.linalg.norm(bottom.start - end) + 1e-6 * (1 + np.linalg.norm(end))
    for share in (0.1, 0.01):
        step, point, count = short(share / bend), bottom.start, 0
        while not (count and np.linalg.norm(point - end) < 1e-3 * extent * least / bend):
            if count > _PATH_CELLS / (100 + bottom.loss.count):
                return None
            point, count = point + GD.change(bottom.loss.guess(point[None])[1][0], float(step)), count + 1
        valleys = filter(None, (bottom.valley(end, size * extent) for size in (0.1, 0.01)))
        for found, width in product(valleys, (share, share / 8)):
            if stays := tried(enclosed_flow, bottom.context, step, count, short(width * extent), found):
                return stays
    return None
