"""Looks for a run that refutes the spec's step: a start, params, and a set that GD enters and never leaves."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from sympy import Expr, Rational, S, Symbol

from lyapsym.calculus.conditions import Comparison, Condition, all_of, at_most, below, equal
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.simplify import expand, tidy
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.terms import approximately, condition_term, to_term
from lyapsym.kernel.goal import Effort
from lyapsym.logic.balls import Jets, axes_of
from lyapsym.logic.context import Context
from lyapsym.logic.escapes import LONGEST_APPROACH, MOST_STEPS, Trap, cycle, escape
from lyapsym.logic.method import GD
from lyapsym.logic.own_step import Escape
from lyapsym.logic.theorem import Theorem
from lyapsym.prove.floats import Array, compile_terms
from lyapsym.tactics.chains import tried
from lyapsym.tactics.runs.numbers import balls, coarse, exact, matrix_of

_MOST_SAMPLES, _MOST_TRIES, _MOST_COORDINATES = 12, 10, 24
_LONGEST_PERIOD = 65
_FAR, _SETTLED = 1e30, 1e-4
"""A run is followed no further out than _FAR, and has settled once its squared moves shrink by the factor _SETTLED."""

Attempt = tuple[tuple[Condition, ...], Expr | None, int, Trap | None]
"""The arguments of the rule `escape`: conditions on the start, a curvature, a number of steps and a trap."""


def find_escape(context: Context) -> Theorem[Escape] | None:
    step = context.setting.own_step
    if step is None or step.has(context.setting.steps):
        return None
    runs = _Runs(context, step) if context.model.is_written else None
    if runs and (found_cycle := next(filter(None, (tried(cycle, context, *data) for data in runs.cycles())), None)):
        return found_cycle
    attempts = runs.attempts() if runs else _quadratics(context, step)
    found = (tried(escape, context, *data, effort=Effort.QUICK) for data in islice(attempts, _MOST_TRIES))
    return next(filter(None, found), None)


def _quadratics(context: Context, step: Expr) -> Iterator[Attempt]:
    """Yields attempts on quadratics that are as steep as the class allows, or just steep enough for GD to diverge."""
    model, classes = context.model, context.decider.classes
    centre = model.formulas.minimizer
    square = (model.here - centre if centre else model.here).squared_norm
    limits = (classes.constant("smooth"), classes.constant("generalized_smooth"), 3 / step, 2 / step)
    for curvature in filter(None, limits):
        for unstable in (below(2, step * curvature), at_most(2, step * curvature)):
            yield (unstable,), curvature, 0, Trap(square, square, 1 / curvature**2)


class _Runs:
    def __init__(self, context: Context, step: Expr) -> None:
        self._context, self._model, self._step = context, context.model, step
        self._value = context.objective.written.value
        self._slope = self._model.gradient(self._value)
        self._after = self._model.here + GD.change(self._slope, step)
        self._axes: list[Any] = [slot.key for slot in self._model.slots]
        self._params = [key for key in self._model.param_keys if isinstance(key, Symbol)]

    def attempts(self) -> Iterator[Attempt]:
        keys, model = [*self._axes, *self._model.param_keys], self._model
        if len(keys) <= _MOST_COORDINATES and all(isinstance(key, Symbol) for key in keys) and not model.problem.sizes:
            for sample in self._samples(keys, [*self._params, *self._axes * (not self._context.start.point)]):
                yield from self._along_path(sample)
            return
        steepness = self._slope.squared_norm
        for level in (steepness, *[S.One, S(10**4)] * self._context.start.is_given):
            for sample in islice(self._samples(self._params, self._params), 3):
                yield _pinned(sample), None, 0, Trap(steepness, level, S.One)

    def cycles(self) -> Iterator[tuple[int, int, tuple[Expr, ...]]]:
        """Yields candidate cycles of the run from the start: the steps to reach one, its period, and an ellipsoid."""
        point = self._context.start.point
        if not (point and axes_of(self._context) and self._step.is_Rational):
            return
        for most in (MOST_STEPS, LONGEST_APPROACH):
            path = self._path(dict(zip(self._axes, point.entries, strict=True)), most)
            if path.shape[1] <= most or not (swing := np.abs(path[:, -1] - path[:, -2]).max()) > 1e-9:
                return
            for period in range(2, _LONGEST_PERIOD):
                if np.abs(path[:, -1] - path[:, -1 - period]).max() < 1e-7 * swing:
                    distances = np.abs(path[:, most % period :: period] - path[:, -1:]).max(axis=0)
                    shape, size = self._shape(path[:, -1 - period : -1]), 1e-6 * swing
                    if np.isfinite(shape).all():
                        # A turn shrinks the ellipsoid by only about the square of its shortest axis.
                        is_near = distances < size * np.linalg.svd(shape)[1].min() ** 3 / 20
                        # Rounding errors on the way may have changed when the run gets there, and in which phase.
                        for count in (most % period + period * int(is_near.argmax()), *range(most, 0, -1)[:period][:4]):
                            yield count, period, exact(coarse(size * shape))
                    return

    def _shape(self, turn: Array) -> Array:
        """The axes of an ellipsoid that one linearised turn of the cycle maps into itself, by Lyapunov's equation."""
        jets, identity = Jets([self._value], self._axes), np.eye(len(turn))
        move, form = identity, identity
        for point in turn.T:
            move = (identity + GD.change(matrix_of(jets.hessians(balls(point))[0]), float(self._step))) @ move
        with np.errstate(all="ignore"):
            for _ in range(20):
                form, move = form + move.T @ form @ move, move @ move
            values, axes = np.linalg.eigh(form) if np.isfinite(form).all() else (np.zeros(len(turn)), identity)
            return axes / np.sqrt(values)

    def _samples(self, keys: list[Any], free: list[Any]) -> Iterator[dict[Symbol, Expr]]:
        """Yields starts and params that the spec allows: any at first, then with a long step or one value far out."""
        setting, seen = self._context.setting, []
        allowed = [*setting.start, *setting.domain, *setting.step_guards, below(0, self._step)]
        moving = [below(0, self._slope.squared_norm)] if self._value.is_polynomial() else []
        wishes: list[list[Condition]] = [[], [below(0, x**2) for x in free]]
        wishes += [[at_most(size, abs_value)] for size in (4, 100) for abs_value in (self._step, *(x**2 for x in free))]
        wishes += [[at_most(size, x) for x in free] for size in (4, 100)]
        for wish in wishes[: _MOST_SAMPLES if free else 1]:
            if found := setting.decider.example([*allowed, *moving, *wish]).counterexample:
                sample = {key: found.value(key) for key in keys}
                if sample not in seen:
                    seen.append(sample)
                    yield sample

    def _along_path(self, sample: dict[Symbol, Expr]) -> Iterator[Attempt]:
        """Yields attempts from the run of one sample. If the spec has no start, they must hold for starts however
        low."""
        fixed, has_start = {key: sample[key] for key in self._params}, self._context.start.is_given
        path = self._path(sample)
        if path.shape[1] < 2:
            return

        def along(*exprs: Expr) -> Array:
            return compile_terms([to_term(x.xreplace(fixed)) for x in exprs], [x.name for x in self._axes])(path)

        faces = [c for c in self._context.setting.domain if isinstance(c, Comparison) and c.relation in ("<", "<=")]
        margins = compile_terms([condition_term(all_of(faces))], [x.name for x in sample])
        is_out = margins([*path, *(np.full(path.shape[1], approximately(x)) for x in fixed.values())])[0] < 0
        if has_start and is_out[1:].any():
            yield _pinned(sample), None, 1 + int(is_out[1:].argmax()), None
        steepness = along(self._slope.squared_norm)[0]
        path, steepness = path[:, np.isfinite(steepness)], steepness[np.isfinite(steepness)]
        if len(steepness) < 2 or not steepness[-2:].max() > _SETTLED * steepness[0] or _is_settling(steepness):
            return
        for size, slack in self._quadratic_sizes(fixed):
            if (is_in := along(size)[0] > 0)[-1]:
                count = int(is_in.argmax())
                start = _pinned(sample if has_start else fixed)
                yield start, None, count * has_start, Trap(size, size, slack)
        sizes = list(dict.fromkeys(self._sizes(fixed, path)))
        if not has_start:
            yield from (
                (_pinned(fixed), None, 0, Trap(size, size, _rounded(10**4 / steepness.min()))) for size in sizes
            )
            return
        for is_late in (False, True):
            for size, values in zip(sizes, along(*sizes), strict=True):
                if trap := _trap(size, values, steepness, is_late):
                    yield _pinned(sample), None, *trap

    def _path(self, sample: dict[Symbol, Expr], most: int = MOST_STEPS) -> Array:
        """Runs GD from the sample in floats. The array has a row for each coordinate and a column for each step."""
        move = compile_terms(list(map(to_term, self._after.entries)), [key.name for key in sample])
        points, params = (
            [[approximately(sample[x]) for x in self._axes]],
            [approximately(sample[x]) for x in self._params],
        )
        while len(points) <= most and np.abs(points[-1]).max() < _FAR:
            points.append(list(move([*points[-1], *params])))
            if points[-1] == points[-2]:
                break
        return np.array([point for point in points if np.isfinite(point).all()]).reshape(-1, len(self._axes)).T

    def _quadratic_sizes(self, fixed: dict[Symbol, Expr]) -> Iterator[tuple[Expr, Expr]]:
        """If F is quadratic, yields measures of size that GD never lowers, with their slacks: one is the rise of F."""
        slopes = [tidy(Substitution(fixed)(x)) for x in self._slope.entries]
        bends = [expand(differentiate(slope, x)) for slope in slopes for x in self._axes]
        if any(bend.free_symbols for bend in bends):
            return
        for k, slope in enumerate(slopes):
            row = bends[k * len(slopes) : (k + 1) * len(slopes)]
            if sum(bend != 0 for bend in row) == 1 and approximately(row[k] * self._step.xreplace(fixed)) >= 2:
                yield slope**2, S.One
        rise = expand((self._model.at(self._value, self._after) - self._value).xreplace(fixed))
        yield rise, _rounded(sum(abs(approximately(x * self._step.xreplace(fixed) ** 2)) for x in bends) * 2)

    def _sizes(self, fixed: dict[Symbol, Expr], path: Array) -> Iterator[Expr]:
        """Yields measures of size to try: the farthest coordinate, a cone about it, the distance from 0, F, and a
        ratio."""
        far = self._axes[int(np.abs(path[:, -1]).argmax())]
        square, value = self._model.here.squared_norm, self._value.xreplace(fixed)
        yield from (far**2, 2 * far**2 - square, square, value, value / (1 + square))


def _is_settling(steepness: Array) -> bool:
    """Whether a run that is still on its way has been slowing down."""
    half = len(steepness) // 2
    return (
        len(steepness) > MOST_STEPS and steepness[-half // 4 :].max() < 0.9 * steepness[half : half + half // 4].max()
    )


def _trap(size: Expr, values: Array, steepness: Array, is_late: bool) -> tuple[int, Trap] | None:
    """A step and a trap above whose level the path then stays: early, or with `is_late` once the path is far out."""
    lows = np.minimum.accumulate(values[::-1])[::-1]
    is_far = lows > 1e4 * (1 + abs(values[0]))
    late = int(is_far.argmax()) if is_far.any() else min(len(values) - 1, 30)
    count = late if is_late else int((lows >= values).argmax())
    if not (0 < lows[count] < math.inf and (least := steepness[count:].min()) > 0):
        return None
    level = _rounded(lows[count] * 0.95)
    return count, Trap(size, level, _rounded(10**4 * max(1, float(level) / least)))


def _rounded(number: float) -> Expr:
    """The number as a rational with two significant digits, or 1 if it is not finite."""
    return Rational(f"{number:.1e}") if math.isfinite(number) else S.One


def _pinned(sample: dict[Symbol, Expr]) -> tuple[Condition, ...]:
    return tuple(equal(key, value) for key, value in sample.items())
