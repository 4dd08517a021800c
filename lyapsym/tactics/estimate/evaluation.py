"""Terms at many points at once, each value with a bound on its rounding error.

A supremum is often approached where a ratio is 0/0. A search that trusted plain floats there would climb the noise.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from lyapsym.kernel.terms import RELATIONS, Term, mul
from lyapsym.prove.floats import Array, integer_power, to_float

ROUNDING = 1e-15
"""The relative error that every value is taken to have."""
_UNDERFLOW = 1e-300

_Ball = tuple[Array, Array | None]
"""Values, and the error that cancellation has added to their rounding, if any."""

_FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "tan", "sinh", "cosh", "tanh")}
_CONTRACTIONS = {"sin": np.sin, "cos": np.cos, "atan": np.arctan}
_COMPARISONS = {">=": np.greater_equal, ">": np.greater, "==": np.equal, "!=": np.not_equal}


class Program:
    """Maps points, a row for each of `names`, to values and errors, a row for each of `outputs`.

    An undefined term is NaN, and a condition is 1 or 0. Call it under `np.errstate(all="ignore")`.
    """

    def __init__(self, outputs: Sequence[Term], names: Sequence[str]) -> None:
        self._slots = {Term("var", value=name): slot for slot, name in enumerate(names)}
        self._steps: list[tuple[Callable[..., _Ball], list[int]]] = []
        self._inputs = len(names) + 1
        self._outputs = [self._slot(output) for output in outputs]

    def __call__(self, points: Array) -> tuple[Array, Array]:
        balls: list[_Ball] = [(row, None) for row in points]
        balls.append((np.ones(points.shape[1]), None))
        for operation, slots in self._steps:
            balls.append(operation(*[balls[slot] for slot in slots]))
        values = np.array([balls[slot][0] for slot in self._outputs], float).reshape(
            len(self._outputs), len(balls[-1][0])
        )
        errors = ROUNDING * np.abs(values)
        for row, slot in enumerate(self._outputs):
            if balls[slot][1] is not None:
                errors[row] += balls[slot][1]
        return values, errors

    def _slot(self, term: Term) -> int:
        if term not in self._slots:
            operation, arguments = _instruction(term)
            slots = [self._slot(argument) for argument in arguments] or [self._inputs - 1]
            self._slots[term] = self._inputs + len(self._steps)
            self._steps.append((operation, slots))
        return self._slots[term]


def _instruction(term: Term) -> tuple[Callable[..., _Ball], Sequence[Term]]:
    """A function and its arguments. One without arguments is handed a row of ones."""
    op, args = term.op, term.args
    if op in ("num", "pi"):
        return partial(_scale, np.pi if op == "pi" else to_float(term.value)), ()
    if op == "add":
        constant = sum(to_float(part.value) for part in args if part.op == "num")
        parts = [_split_coefficient(part) for part in args if part.op != "num"]
        if not parts:
            return partial(_scale, constant), ()
        factors = np.array([factor for factor, _ in parts])
        return partial(_sum, constant, factors, np.abs(factors)), [part for _, part in parts]
    if op == "mul":
        factor, rest = _split_coefficient(term)
        return (_product, args) if rest is term else (partial(_scale, factor), (rest,))
    if op == "pow" and args[1].op == "num":
        whole = args[1].value.q == 1 and 1 <= abs(args[1].value) <= 64
        return partial(_whole_power, int(args[1].value.p)) if whole else partial(_root, to_float(args[1].value)), args[
            :1
        ]
    if op in _FUNCTIONS:
        return partial(_function, _FUNCTIONS[op]), args
    if op in _CONTRACTIONS:
        return lambda ball: (_CONTRACTIONS[op](ball[0]), _error(ball)), args
    if op in RELATIONS:
        return lambda ball: (_COMPARISONS[op](ball[0], 0), None), args
    if op in ("and", "or"):
        join = np.logical_and if op == "and" else np.logical_or
        return lambda *balls: (
            join.reduce([ball[0] for ball in balls]) if args else balls[0][0] == (op == "and"),
            None,
        ), args
    if op in ("min", "max"):
        return partial(_extreme, np.less if op == "min" else np.greater), args
    if op == "abs":
        return lambda ball: (np.abs(ball[0]), ball[1]), args
    return (_power, args) if op == "pow" else (_choose, args)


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
        size = np.abs(base)
        base, error = 1 / base, None if error is None else error / size / np.maximum(size - error, 0)
    degree = abs(exponent)
    if error is not None and degree > 1:
        error = degree * error * integer_power(np.abs(base) + error, degree - 1) + _UNDERFLOW
    return integer_power(base, degree), error


def _root(exponent: float, ball: _Ball) -> _Ball:
    base, error = ball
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


def _choose(condition: _Ball, then: _Ball, otherwise: _Ball) -> _Ball:
    errors = [0.0 if ball[1] is None else ball[1] for ball in (then, otherwise)]
    return np.where(condition[0], then[0], otherwise[0]), np.where(condition[0], *errors)


def _extreme(beats: Callable[[Array, Array], Array], *balls: _Ball) -> _Ball:
    return reduce(lambda a, b: _choose((beats(a[0], b[0]) | np.isnan(a[0]), None), a, b), balls)
