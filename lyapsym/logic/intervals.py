"""Arrays of intervals in floating point, for formulas on many rows and many points at once.

Only IEEE 754's +, -, *, / and square root are trusted, in any order of summation. Every other function comes from Arb,
or is built from those. NaN means no enclosure, and compares as false, so each test asks for the inequality it needs.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from flint import arb
from sympy import Expr, Symbol

from lyapsym.calculus.terms import to_term
from lyapsym.kernel.terms import Term, subterms
from lyapsym.logic.balls import precision
from lyapsym.logic.theorem import insist

Array = Any
EPSILON, TINY = 2.0**-52, 1e-100
"""Twice the relative error of one operation, and more than any underflow loses."""
_EXP_ERROR, _EXP_RANGE, _EXP_GRID = 2.0**-48, 700, 256


def up(value: Array, operations: int = 16) -> Array:
    """An upper bound of a sum of products of non-negative floats that came to `value` in so many operations."""
    return value * (1 + (operations + 2) * EPSILON) + TINY


def norms(vectors: Array) -> Array:
    """Upper bounds of the Euclidean lengths, along the last axis."""
    return up(np.sqrt((vectors * vectors).sum(-1)), vectors.shape[-1])


class Interval:
    __slots__ = ("high", "low")
    __array_ufunc__ = None

    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high

    @staticmethod
    def rounded(low: Array, high: Array, error: float = EPSILON) -> "Interval":
        return Interval(low - (abs(low) * error + TINY), high + (abs(high) * error + TINY))

    @staticmethod
    def about(middle: Array, radius: Array) -> "Interval":
        return Interval.rounded(middle - radius, middle + radius)

    @property
    def middle(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> Array:
        """An upper bound of the distance from the rounded `middle` to either end."""
        return up((self.high - self.low) / 2 + self.size * EPSILON)

    @property
    def size(self) -> Array:
        return np.maximum(abs(self.low), abs(self.high))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval.rounded(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Interval.rounded(reduce(np.minimum, ends), reduce(np.maximum, ends))

    def __pow__(self, exponent: int) -> "Interval":
        if exponent < 0:
            sign = np.where((self.low > 0) | (self.high < 0), 1.0, np.nan)
            return Interval.rounded(sign / self.high, sign / self.low) ** -exponent
        if exponent < 2:
            return self if exponent else _ONE + _ZERO * self
        half = abs(self ** (exponent // 2))
        square = Interval.rounded(half.low * half.low, half.high * half.high)
        return square * self if exponent % 2 else square

    def __abs__(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), self.size)

    def mean(self) -> "Interval":
        """Encloses the mean along the last axis."""
        error = up(self.size.mean(-1) * (self.low.shape[-1] + 2) * EPSILON)
        return Interval.rounded(self.low.mean(-1) - error, self.high.mean(-1) + error)

    def where_positive(self, above: "Interval", otherwise: "Interval") -> "Interval":
        def end(first: Array, second: Array, join: Callable[..., Array]) -> Array:
            both = join(first, second) + 0 * self.size
            return np.where(self.low > 0, first, np.where(self.high <= 0, second, both))

        return Interval(end(above.low, otherwise.low, np.minimum), end(above.high, otherwise.high, np.maximum))

    def apply(self, name: str) -> "Interval":
        """A function of one argument, by its name in Arb."""
        if name == "cosh":
            return _at_ends(lambda x: (_exp(x) + _exp(-x)) * _HALF, abs(self))
        if name in _RISING:
            return _at_ends(_RISING[name], self)
        with precision():
            balls = [getattr(arb(a).union(arb(b)), name)() for a, b in np.broadcast(self.low, self.high)]
            ends = np.array([[float(x.lower()), float(x.upper())] if x.is_finite() else [np.nan] * 2 for x in balls])
        low, high = ends.T.reshape(2, *np.shape(self.size))
        return Interval.rounded(low, high, 2 * EPSILON)


_ZERO, _HALF, _ONE, _TWO = (Interval(np.float64(x), np.float64(x)) for x in (0, 0.5, 1, 2))


def enclosing(number: Any) -> Interval:
    """An interval that holds a rational, or a ball of Arb that is accurate to the full `precision`."""
    with precision():
        value = np.float64(float(arb(number)))
    return Interval.rounded(value, value, 2 * EPSILON)


@cache
def _exp_tables() -> tuple[Array, Array]:
    with precision():
        whole = [float(arb(k).exp()) for k in range(-_EXP_RANGE, _EXP_RANGE + 1)]
        return np.array(whole), np.array([float((arb(k) / _EXP_GRID).exp()) for k in range(_EXP_GRID)])


def _exp(x: Array) -> Interval:
    """Two entries of tables, times Taylor's polynomial at an exact rest of at most 1/512. TINY covers underflow."""
    is_known, clipped = x <= _EXP_RANGE, np.fmin(np.fmax(x, -_EXP_RANGE), _EXP_RANGE)
    steps = np.rint(clipped * _EXP_GRID)
    rest, (wholes, parts), place = clipped - steps / _EXP_GRID, _exp_tables(), steps.astype(np.int64)
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest / 120))))
    value = np.where(is_known, wholes[place // _EXP_GRID + _EXP_RANGE] * parts[place % _EXP_GRID] * series, np.nan)
    return Interval.rounded(value, value, _EXP_ERROR)


def _log(x: Array) -> Interval:
    """For any guess y, log x = y + log(1 + d) with d = x/exp(y) - 1, and |log(1 + d)| <= 2|d| while |d| < 1/2."""
    guess = np.log(x)
    miss = (Interval(x, x) * _exp(-guess) - _ONE).size
    return Interval.about(guess, np.where(miss < 1 / 2, 2 * miss, np.nan))


_RISING: dict[str, Callable[[Array], Interval]] = {
    "exp": _exp,
    "log": _log,
    "sqrt": lambda x: Interval.rounded(np.sqrt(x), np.sqrt(x)),
    "sinh": lambda x: (_exp(x) - _exp(-x)) * _HALF,
    "tanh": lambda x: _ONE - _TWO * (_ONE + _exp(np.minimum(2 * x, _EXP_RANGE))) ** -1,
}


def _at_ends(rising: Callable[[Array], Interval], argument: Interval) -> Interval:
    low, high = rising(argument.low).low, rising(argument.high).high
    return Interval(low + 0 * high, high + 0 * low)


def _applied(name: str, x: Any) -> Any:
    if isinstance(x, Interval):
        return abs(x) if name == "abs" else x.apply(name)
    return getattr(np, name)(x) if hasattr(np, name) else Interval(x, x).apply(name).middle


def _extreme(choose: Callable[..., Array]) -> Callable[[Any, Any], Any]:
    return lambda a, b: (
        Interval(choose(a.low, b.low), choose(a.high, b.high)) if isinstance(a, Interval) else choose(a, b)
    )


_JOINS = {"add": operator.add, "mul": operator.mul, "min": _extreme(np.minimum), "max": _extreme(np.maximum)}


def _operation(term: Term) -> Callable[..., Any]:
    op = term.op
    if op in _JOINS:
        return lambda *parts: reduce(_JOINS[op], parts)
    if op == "pow" and term.args[1].op == "num" and term.args[1].value.q <= 2:
        exponent, is_root = int(term.args[1].value.p), term.args[1].value.q == 2
        return lambda x, _: (_applied("sqrt", x) if is_root else x) ** exponent
    if op == "pow":
        return lambda x, p: _applied("exp", p * _applied("log", x))
    if op == "if":
        return lambda x, a, b: x.where_positive(a, b) if isinstance(x, Interval) else np.where(x > 0, a, b)
    return (lambda x: x) if op == ">" else lambda x: _applied(op, x)


class Tape:
    """Several formulas in the same symbols, on intervals or, to guide a search, on plain floats."""

    def __init__(self, exprs: Iterable[Expr], symbols: Sequence[Symbol]) -> None:
        roots, inputs = list(map(to_term, exprs)), list(map(to_term, symbols))
        terms = [term for term in subterms(*roots) if term.op != "var"]
        insist(set(inputs).issuperset(x for x in subterms(*roots) if x.op == "var"), "formulas in the vars alone")
        leaves, inner = [term for term in terms if not term.args], [term for term in terms if term.args]
        places = {term: k for k, term in enumerate([*inputs, *leaves, *inner])}
        with precision():
            self._numbers = [enclosing(arb.pi() if term.op == "pi" else term.value) for term in leaves]
        self._floats = [number.middle for number in self._numbers]
        self._steps = [(_operation(term), [places[argument] for argument in term.args]) for term in inner]
        self.calls_arb = any(len(x.args) == 1 and x.op not in (*_RISING, "cosh", "abs", ">") for x in inner)
        self._results = [places[root] for root in roots]

    def __call__(self, inputs: Sequence[Any], in_floats: bool = False) -> list[Any]:
        values = [*inputs, *(self._floats if in_floats else self._numbers)]
        for operation, places in self._steps:
            values.append(operation(*[values[place] for place in places]))
        return [values[place] for place in self._results]


def spectrum(matrices: Array) -> Interval:
    """Holds each eigenvalue of the symmetric part of each matrix.

    For any floats Q and D that is Q D Q' plus a residual, and by Ostrowski's theorem each eigenvalue of Q D Q' is an
    entry of D times a number within |Q'Q - I| of 1.
    """
    size, flat = matrices.shape[-1], (*matrices.shape[:-2], -1)
    safe = np.where(np.isfinite(matrices), matrices, 0)
    values, frames = np.linalg.eigh((safe + safe.mT) / 2)
    rounding = 2 * size * (size + 4) * EPSILON
    skew = norms((frames.mT @ frames - np.eye(size)).reshape(flat)) + rounding
    residual = norms((frames * values[..., None, :] @ frames.mT - matrices).reshape(flat))
    error = up(np.where(skew < 1 / 2, skew + rounding, np.nan) * abs(values).max(-1) + residual)
    return Interval.rounded(values[..., 0] - error, values[..., -1] + error)
