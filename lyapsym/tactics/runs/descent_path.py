"""Choosing a step for GD by running it, and a ball in which its path may end."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, below
from lyapsym.calculus.points import Point
from lyapsym.calculus.terms import to_term
from lyapsym.logic.balls import Jets, Space, precision
from lyapsym.logic.context import Context
from lyapsym.logic.method import GD
from lyapsym.logic.paths import (
    MOST_STEPS,
    Tail,
    Visit,
    contracting_tail,
    enclosed_path,
    enclosed_stretch,
    steep_tail,
    visits,
)
from lyapsym.logic.theorem import Theorem, Unproved
from lyapsym.prove.floats import Array, compile_terms
from lyapsym.tactics.chains import tried
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.results import FLOOR, LINEAR, Result
from lyapsym.tactics.runs.numbers import balls, exact, floats, matrix_of, short
from lyapsym.tactics.searched_evidence import SearchedEvidence

_LONGEST_RACE, _CANDIDATES, _MOST_PROOFS_OF_SLACK = 30_000, 4, 2
_WAITS = (3000, 12_000)
"""The least and the most steps that a tail gets to take the run."""
_TITLE = "Theorem 6 (enclosed path)"
_PATIENCE = 2.5
"""A step counts only if the next two shorter ones arrive within this many times its steps."""
_PROOF = (
    "Interval arithmetic follows the run in small balls, which allow an error of 1e-12 of the point's size in each "
    "step, and bounds `F` on each.",
    "The last of them lies in a ball about a minimiser that the run cannot leave, and in which `F` falls linearly.",
)


class DescentPath:
    def __init__(self, context: Context, inference: Inference, evidence: SearchedEvidence, target: float) -> None:
        self._context, self._inference, self._evidence, self._target = context, inference, evidence, target
        self._proofs_of_slack = 0
        with precision():
            self._space = Space(context)
            self._jets = Jets([context.objective.value], self._space.axes)

    def find(self, most_steps: float) -> Result | None:
        """One that reaches the target within so many steps."""
        own = self._context.setting.own_step
        with precision(), np.errstate(all="ignore"):
            steps = self._fastest([own] if own is not None else self._grid(), min(most_steps, _LONGEST_RACE))
            return next(filter(None, (tried(self._prove, step) for step in islice(steps, _CANDIDATES))), None)

    def _hessian(self, point: Array) -> Array:
        return matrix_of(self._jets.hessians(balls(point))[0])

    def _grid(self) -> list[Expr]:
        start = floats(self._space.start)
        value, (slope,) = self._jets.slopes(balls(start))
        bend = max(np.abs(self._hessian(start)).max(), floats(slope) @ floats(slope) / (2 * float(value)))
        return sorted({short(step) for step in np.geomspace(1e-3, 1e3, 160) / bend}) if 0 < bend < math.inf else []

    def _fastest(self, steps: list[Expr], most_steps: float) -> Iterator[Expr]:
        """Runs them all at once."""
        context, axes = self._context, self._space.axes
        faces = [
            face.gap**2 if face.relation == "!=" else face.gap
            for face in context.setting.domain
            if isinstance(face, Comparison)
        ]
        formulas = [context.objective.value, *context.objective.gradient.entries, *faces]
        evaluate = compile_terms(list(map(to_term, formulas)), [axis.name for axis in axes])
        sizes, points = np.array(steps, dtype=float), np.tile(floats(self._space.start)[:, None], len(steps))
        arrivals, count = np.full(len(steps), math.inf), 0
        while count <= min(most_steps, _PATIENCE * arrivals.min(initial=math.inf) + 5) and self._evidence.remaining > 0:
            values = evaluate(points)
            is_alive = (values[1 + len(axes) :] > 0).all(axis=0) & np.isfinite(values[0])
            arrivals = np.where(is_alive & (values[0] <= self._target), np.minimum(arrivals, count), math.inf)
            moves = np.where(is_alive, GD.change(values[1 : 1 + len(axes)], sizes), math.nan)
            if not (np.abs(moves) > 1e-14 * np.abs(points)).any():
                break
            points, count = points + moves, count + 1
        steady = [k for k in np.argsort(arrivals, kind="stable") if arrivals[max(k - 2, 0) : k + 1].max() < math.inf]
        if len(steps) > 1:  # The fastest of all may be on the edge of stability, so the last resort is well inside it.
            steady = [*steady[: _CANDIDATES - 2], *(k for best in steady[:1] for k in (best - 3, best - 8) if k >= 0)]
        return (steps[k] for k in dict.fromkeys(steady or np.flatnonzero(np.isfinite(arrivals))))

    def _prove(self, step: Expr) -> Result | None:
        """With a tail if one takes the run soon after it reaches the target, and otherwise for those steps alone."""
        values, first, checkpoint = [], 0, 0.0
        for count, visit in enumerate(islice(visits(self._context, step), MOST_STEPS)):
            values.append(float(visit.value.upper()))
            is_narrow = float(visit.radius) < 1e-3 * (1 + np.abs(floats(visit.centre)).max())
            if not (is_narrow and math.isfinite(values[-1])) or self._evidence.remaining <= 0:
                return None
            if values[-1] > 0.98 * self._target:  # A bound is rounded up.
                first = count + 1
                if first > 2 * _LONGEST_RACE:
                    return None
            elif count >= checkpoint:
                checkpoint = 1.15 * count + 2
                if tail := self._tail(step, visit):
                    return self._result(tail, visit, np.array(values))
                if count > first + np.clip(2 * first, *_WAITS):
                    bound = short(max(values[first:]), 3, up=True)
                    proved = enclosed_stretch(self._context, step, first, count, bound)
                    return Result(proved, _TITLE, FLOOR, _PROOF[:1], floor=bound, first=first)
        return None

    def _tail(self, step: Expr, visit: Visit) -> Theorem[Tail] | None:
        here, size = floats(visit.centre), float(step)
        least, *_, greatest = np.repeat(np.linalg.eigvalsh(self._hessian(centre := self._minimiser(here))), 2)
        if not size * greatest < 2:
            raise Unproved("The step is not stable at the minimiser.")
        if least > 1e-7 * greatest:
            reach = size * float(visit.slope) / min(size * least, 2 - size * greatest)
            radius = short(np.linalg.norm(here - centre) + 2.5 * reach + 3 * float(visit.radius) + 1e-14, up=True)
            tail = tried(contracting_tail, self._context, step, self._simplest(centre), radius)
        else:
            tail = self._steep_tail(step, visit, greatest)
        return tail if tail and tail.statement.takes(visit) else None

    def _minimiser(self, point: Array) -> Array:
        for _ in range(20):
            slope = floats(self._jets.slopes(balls(point))[1][0])
            move = np.linalg.lstsq(np.nan_to_num(self._hessian(point)), np.nan_to_num(slope), rcond=1e-9)[0]
            point = point - move
            if np.abs(move).max() <= 1e-16 * np.abs(point).max():
                break
        return point

    def _simplest(self, point: Array) -> tuple[Expr, ...]:
        """At an exact zero of F the bound has no floor."""
        near = tuple(x.limit_denominator(10**4) for x in exact(point))
        return near if np.allclose(np.array(near, dtype=float), point, rtol=1e-11, atol=1e-11) else exact(point)

    def _steep_tail(self, step: Expr, visit: Visit, bend: float) -> Theorem[Tail] | None:
        """Where the minimisers are not isolated. The prover shows the PŁ inequality on a small ball."""
        context, here, value = self._context, floats(visit.centre), float(visit.value.upper())
        room = 2 - float(step) * bend
        radius = short(min(0.05, room / 40) * (np.abs(here).max() + 1e-3), 1)
        reach = 2 * value / (float(visit.slope) + 1e-300) / (room / 4)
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
        floor = S.Zero if tail.floor.is_zero() else short(max(float(tail.floor), 1e-300), 1, up=True)
        ratio = 1 - short(min(1 - float(tail.ratio.upper()), 0.99) * 0.999)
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
        bound = (short(math.exp(levels[first]), 3, up=True), sympy.Rational(ratio), floor)
        proved = enclosed_path(self._context, theorem, first, last, bound)
        speed = FLOOR if floor else LINEAR
        return Result(proved, _TITLE, speed, _PROOF, floor=floor or None, first=max(first, 1))
