"""How near each example of a population comes to breaking a check."""

from collections.abc import Callable

import numpy as np

from lyapsym.logic.algorithms.examples.trials import Trial
from lyapsym.tactics.algorithms.hunt.floats import TOLERANCE, FloatProgram, Floats, Values, holds, margin

DEAD = -2.0
"""The score of a run that was not allowed to get there. All others lie between -1 and 1."""
_HUGE, _ROUGHEST = 1e60, 0.02


class Scores:
    def __init__(self, trial: Trial, is_flow: bool) -> None:
        self._trial, self._names, self._is_flow = trial, list(trial.first), is_flow
        self._first = FloatProgram([*trial.first.values()])
        watched = trial.watched if trial.kind == "show" else margin(trial.watched)
        self._watch = FloatProgram([margin(trial.domain), watched], self._names)
        steps = [[b.chance, margin(b.is_allowed), *(b.after[name] for name in self._names)] for b in trial.branches]
        self._step = FloatProgram([term for step in steps for term in step], self._names)
        self._bound = FloatProgram([trial.bound])
        self.size = self._watch.size + self._step.size * (4 if is_flow else 1) + 10

    def table(self, numbers: Values, count: int, steps: int, has_own_horizon: bool) -> Floats:
        """A row for each number of steps from 0, and a column for each example. Above 0 the check fails."""
        trial = self._trial
        inside, watched, alive = self._follow(numbers, count, steps)
        times = np.arange(len(alive))[:, None]
        if trial.kind == "show":
            (bound,) = self._bound({"T": times.astype(watched.dtype), **numbers})
            measure = _summed_up(watched, trial.over)
            scores = np.where(times > 0, _excess(measure, bound), np.nan)
        else:
            scores = -inside if trial.kind == "method" else -watched
        counts = np.isfinite(scores) & (holds(inside) | (trial.kind == "method"))
        if self._is_flow and trial.branches:
            counts &= times == steps
        elif has_own_horizon and trial.branches:
            counts &= times == numbers["T"] if trial.kind == "show" else times <= numbers["T"]
        return np.where(holds(alive), np.where(counts, scores, DEAD), DEAD + np.nan_to_num(alive, nan=-1.0))

    def _follow(self, numbers: Values, count: int, steps: int) -> tuple[Floats, Floats, Floats]:
        """For each step: the margin of the domain, what is watched, and the least margin on the way there."""
        trial, kind = self._trial, np.result_type(*numbers.values(), np.float64)
        steps = steps if trial.branches else 0
        inside, watched, alive = (np.ones((steps + 1, count), kind) for _ in range(3))
        state: Values = dict(zip(self._names, self._first(numbers), strict=True))
        watch, move, weights = self._watch.given(numbers), self._step.given(numbers), np.ones((1, count))
        is_tree = len(trial.branches) > 1
        for step in range(steps + 1):
            within, seen = watch(state)
            inside[step] = np.min(within + 0 * weights, axis=0) if is_tree else within
            watched[step] = (weights * seen).sum(0) if is_tree else seen
            if step == steps:
                break
            if self._is_flow:
                state, alive[step + 1] = self._integrated(move, state, numbers["T"] / steps)
            elif is_tree:
                moved, width = move(state), 2 + len(state)
                chances, allowed, *after = (
                    np.concatenate([np.broadcast_to(x, weights.shape) for x in moved[place::width]])
                    for place in range(width)
                )
                weights, alive[step + 1] = np.tile(weights, (len(trial.branches), 1)) * chances, allowed.min(0)
                state = dict(zip(self._names, after, strict=True))
            else:
                _, alive[step + 1], *after = move(state)
                if trial.kind == "method":  # Overflow is no failure.
                    was_small = sum(np.abs(x) for x in state.values()) < _HUGE
                    inside[step] = np.where(
                        was_small & ~np.isfinite(sum(after)) & holds(alive[step + 1]), -1, inside[step]
                    )
                state = dict(zip(self._names, after, strict=True))
        alive[1:] = np.minimum(alive[1:], 1.0 if trial.kind == "method" else inside[:-1])
        return inside, watched, np.minimum.accumulate(alive, axis=0)

    def _integrated(self, move: Callable[[Values], list[Floats]], state: Values, step: Floats) -> tuple[Values, Floats]:
        """By the classical rule of Runge and Kutta, with a margin that is negative where the step is too long."""
        slopes = [move(state)[2:]]
        for share in (0.5, 0.5, 1.0):
            ahead = {name: x + share * step * slope for (name, x), slope in zip(state.items(), slopes[-1], strict=True)}
            slopes.append(move(ahead)[2:])
        stages = {name: each for name, *each in zip(state, *slopes, strict=True) if name != "t"}
        error = sum(np.abs(b - c) for _, b, c, _ in stages.values())
        speed = sum(np.abs(b) + np.abs(c) for _, b, c, _ in stages.values())
        after = {name: state[name] + step * (a + 2 * (b + c) + d) / 6 for name, (a, b, c, d) in stages.items()}
        return after | {"t": state["t"] + step}, _ROUGHEST - error / (speed + 1e-300)


def _excess(measure: Floats, bound: Floats) -> Floats:
    """By the logarithm of their ratio, which tells runs apart even far below the bound."""
    half = np.log(measure / bound) / 2 * np.sign(bound)
    return np.where(np.isfinite(half), half / (1 + np.abs(half)), np.sign(measure - bound) * np.isfinite(measure))


def _summed_up(measures: Floats, over: str) -> Floats:
    if over == "last":
        return measures
    counts = np.arange(1, len(measures) + 1)[:, None]
    running = np.minimum.accumulate(measures, axis=0) if over == "best" else np.cumsum(measures, axis=0) / counts
    return np.roll(running, 1, axis=0)


def first_failures(table: Floats) -> tuple[Floats, Floats]:
    """For each example: whether it fails, and the first row at which it does so clearly, or as clearly as it can."""
    worst = table.max(0)
    return worst > 100 * TOLERANCE, (table >= np.minimum(worst / 2, 1e-3)).argmax(0)
