"""Evaluates terms at many points at once, each value with a bound on its rounding error.

A supremum is often approached where a ratio is 0/0. A search that trusted plain floats there would climb the noise.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.terms import Term, mul, var
from lyapsym.prove.floats import Array, Evaluation, Instruction, integer_power, operation, to_float

ROUNDING = 1e-15
"""The relative error that every value is taken to have."""
_UNDERFLOW = 1e-300
_GENEROSITY = 5

_Ball = tuple[Array, Array | None]
"""Values, and the error that cancellation has added to their rounding, if any."""


class Program:
    """Maps points, a row for each of `names`, to values and errors, a row for each of `outputs`.

    An undefined term is NaN. Call it under `np.errstate(all="ignore")`.
    """

    def __init__(self, outputs: Sequence[Term], names: Sequence[str]) -> None:
        self._evaluation = Evaluation([*map(var, names)], _instruction)
        self._outputs = [*map(self._evaluation.slot, outputs)]

    def __call__(self, points: Array) -> tuple[Array, Array]:
        balls = _exact(points)
        self._evaluation.run(balls)
        shape = len(self._outputs), points.shape[1]
        values = np.array([balls[slot][0] for slot in self._outputs], float).reshape(shape)
        errors = ROUNDING * np.abs(values)
        for row, slot in enumerate(self._outputs):
            if balls[slot][1] is not None:
                errors[row] += balls[slot][1]
        return values, errors


class Values:
    """The values and errors of any terms at given points. The errors are generous, as signs are told from them."""

    def __init__(self, variables: Sequence[Term], points: Array) -> None:
        self.variables, self.points = list(variables), points
        self._evaluation, self._balls = Evaluation(variables, _instruction), _exact(points)

    def __len__(self) -> int:
        return int(self.points.shape[1])

    def __call__(self, term: Term) -> tuple[Array, Array]:
        slot = self._evaluation.slot(term)
        with np.errstate(all="ignore"):
            self._evaluation.run(self._balls)
            return self._balls[slot][0], _GENEROSITY * _error(self._balls[slot]) + _UNDERFLOW

    def vanishes(self, term: Term) -> Array:
        value, error = self(term)
        return (abs(value) <= error) & np.isfinite(error)

    def signs(self, term: Term) -> Array:
        """The sign of the term at each point, or 0 where it is lost in rounding or overflow."""
        value, error = self(term)
        return (value > error).astype(int) - (value < -error)

    def sign(self, term: Term) -> int:
        """1 if the term is never clearly negative, else -1 if never clearly positive, else 0."""
        signs = self.signs(term)
        return 1 if signs.min(initial=0) == 0 else -1 if signs.max() <= 0 else 0


def _exact(points: Array) -> list[_Ball]:
    return [(row, None) for row in (*points, np.ones(points.shape[1]))]


def _instruction(term: Term) -> Instruction:
    op, args = term.op, term.args
    if op == "add" and (parts := [_split_coefficient(part) for part in args if part.op != "num"]):
        constant = sum(to_float(part.value) for part in args if part.op == "num")
        factors = np.array([factor for factor, _ in parts])
        return partial(_sum, constant, factors, np.abs(factors)), [part for _, part in parts]
    if op == "mul":
        factor, rest = _split_coefficient(term)
        return (_product, args) if rest is term else (partial(_scale, factor), (rest,))
    if op == "pow" and args[1].op == "num":
        exponent = args[1].value
        is_whole = exponent.q == 1 and 1 <= abs(exponent) <= 64
        return partial(_whole_power, int(exponent.p)) if is_whole else partial(_root, to_float(exponent)), args[:1]
    if op in _SPECIAL:
        return _SPECIAL[op], args
    if op in FUNCTIONS:
        is_wave = FUNCTIONS[op].height and not FUNCTIONS[op].is_rising
        return partial(_wave if is_wave else _function, operation(term)), args
    return partial(_without_error, operation(term)), args


def _split_coefficient(term: Term) -> tuple[float, Term]:
    if term.op == "mul" and term.args[0].op == "num":
        return to_float(term.args[0].value), mul(term.args[1:])
    return 1.0, term


def _error(ball: _Ball) -> Array:
    rounding = ROUNDING * np.abs(ball[0])
    return rounding if ball[1] is None else rounding + ball[1]


def _scale(factor: float, ball: _Ball) -> _Ball:
    return factor * ball[0], None if ball[1] is None else abs(factor) * ball[1]


def _sum(constant: float, factors: Array, sizes: Array, *balls: _Ball) -> _Ball:
    parts = np.array([ball[0] for ball in balls])
    value = factors.dot(parts)
    np.abs(parts, out=parts)
    parts *= ROUNDING
    for row, (_, error) in enumerate(balls):
        if error is not None:
            parts[row] += error
    return value + constant if constant else value, sizes.dot(parts)


def _times(left: _Ball, right: _Ball) -> _Ball:
    (a, a_error), (b, b_error) = left, right
    if a_error is None:
        return a * b, None if b_error is None else np.abs(a) * b_error
    if b_error is None:
        return a * b, np.abs(b) * a_error
    return a * b, a_error * (np.abs(b) + b_error) + np.abs(a) * b_error


def _product(*balls: _Ball) -> _Ball:
    return reduce(_times, balls)


def _whole_power(exponent: int, ball: _Ball) -> _Ball:
    base, error = ball
    if exponent < 0:
        base = np.where(base != 0, base, np.nan)
        size = np.abs(base)
        base, error = 1 / base, None if error is None else error / size / np.maximum(size - error, 0)
    degree = abs(exponent)
    if error is not None and degree > 1:
        error = degree * error * integer_power(np.abs(base) + error, degree - 1) + _UNDERFLOW
    return integer_power(base, degree), error


def _root(exponent: float, ball: _Ball) -> _Ball:
    base, error = ball
    base = np.where((base != 0) | (exponent >= 0), base, np.nan)
    if error is None:
        return base**exponent, None
    spread = np.abs((base + error) ** exponent - np.maximum(base - error, 0) ** exponent)
    return np.where(base > -error, np.maximum(base, 0), base) ** exponent, spread


def _power(base: _Ball, exponent: _Ball) -> _Ball:
    value, spread = _root(exponent[0], (base[0], _error(base)))
    return value, spread + np.abs(value * np.log(np.abs(base[0]) + 1e-300)) * _error(exponent)


def _function(function: Callable[[Array], Array], ball: _Ball) -> _Ball:
    error = _error(ball)
    return function(ball[0]), np.abs(function(ball[0] + error) - function(ball[0] - error)) + _UNDERFLOW


def _wave(function: Callable[[Array], Array], ball: _Ball) -> _Ball:
    """Applies sin or cos. The error is passed on unchanged, since the slope is at most 1."""
    return function(ball[0]), _error(ball)


def _without_error(function: Callable[..., Array], *balls: _Ball) -> _Ball:
    return function(*[ball[0] for ball in balls]), None


def _choose(is_first: Array, then: _Ball, otherwise: _Ball) -> _Ball:
    errors = [0.0 if ball[1] is None else ball[1] for ball in (then, otherwise)]
    return np.where(is_first, then[0], otherwise[0]), np.where(is_first, *errors)


def _extreme(beats: Callable[[Array, Array], Array], *balls: _Ball) -> _Ball:
    return reduce(lambda a, b: _choose(beats(a[0], b[0]) | np.isnan(a[0]), a, b), balls)


_SPECIAL: dict[str, Callable[..., _Ball]] = {
    "pow": _power,
    "abs": lambda ball: (np.abs(ball[0]), ball[1]),
    "min": partial(_extreme, np.less),
    "max": partial(_extreme, np.greater),
    "if": lambda margin, then, otherwise: _choose(margin[0] >= 0, then, otherwise),
}
