"""Values of terms: many at once in floats, to search, and one at a time to 300 digits, to decide."""

import math
import operator

import mpmath
import numpy as np

from tests.hunt.terms import FUNCTIONS, BeyondReach, ordered

mp = mpmath.MPContext()
mp.dps = 300
_CANCELLED_BITS = 850
_LARGEST_EXPONENT = 10**5


class Undefined(Exception):
    pass


def precise(value):
    """From a float, a fraction, or a number that is precise already."""
    return mp.mpf(value.numerator) / value.denominator if hasattr(value, "denominator") else mp.convert(value)


def _least_eigenvalues(*entries):
    size = math.isqrt(len(entries))
    matrices = np.stack(np.broadcast_arrays(*entries), axis=-1)
    matrices = matrices.reshape(*matrices.shape[:-1], size, size)
    is_finite = np.isfinite(matrices).all(axis=(-1, -2))
    least = np.linalg.eigvalsh(np.where(is_finite[..., None, None], matrices, 0.0))[..., 0]
    return np.where(is_finite, least, np.nan)


_IN_FLOATS = {name: getattr(np, name.replace("atan", "arctan")) for name in FUNCTIONS} | {
    "add": operator.add,
    "mul": operator.mul,
    "pow": operator.pow,
    "length": np.sqrt,
    "if": lambda test, a, b: np.where(test > 0, a, np.where(test <= 0, b, np.nan)),
    "eig": _least_eigenvalues,
}


class Tape:
    """Maps a row of values for each symbol to a row for each term. What is undefined is not finite."""

    def __init__(self, terms, symbols):
        parts = ordered(terms)
        place = {part: k for k, part in enumerate(parts)}
        self._blank = [np.float64(precise(part.value)) if part.op == "number" else None for part in parts]
        self._inputs = [(place[symbol], k) for k, symbol in enumerate(symbols) if symbol in place]
        self._steps = [(place[p], _IN_FLOATS[p.op], [place[arg] for arg in p.args]) for p in parts if p.args]
        self._outputs = [place[term] for term in terms]

    def __call__(self, points):
        values = self._blank.copy()
        for place, row in self._inputs:
            values[place] = points[row]
        for place, function, args in self._steps:
            values[place] = function(*[values[arg] for arg in args])
        result = np.empty((len(self._outputs), points.shape[1]))
        for row, place in enumerate(self._outputs):
            result[row] = values[place]
        return result


def _unless_cancelled(value, beside):
    """Rounding must not hide an exact zero, such as a pole at 1/3."""
    return mp.zero if value and beside and mp.mag(value) < mp.mag(beside) - _CANCELLED_BITS else value


def _power(base, exponent):
    is_whole = mp.isint(exponent)
    if (base < 0 and not is_whole) or (base == 0 and exponent < 0):
        raise Undefined
    return base ** (int(exponent) if is_whole else exponent)


def _least_eigenvalue(*entries):
    size = math.isqrt(len(entries))
    matrix = mp.matrix([entries[k : k + size] for k in range(0, len(entries), size)])
    return _unless_cancelled(min(mp.eigsy(matrix, eigvals_only=True)), max(map(abs, entries)))


def _function(name, argument):
    if name == "log" and argument <= 0:
        raise Undefined
    if name == "exp" and argument < -_LARGEST_EXPONENT:
        return mp.zero
    if name not in ("log", "atan", "tanh") and abs(argument) > _LARGEST_EXPONENT:
        raise BeyondReach("a number that is too large")
    value = getattr(mp, name)(argument)
    return _unless_cancelled(value, argument) if name in ("sin", "cos") else value


_PRECISELY = {
    "add": lambda a, b: _unless_cancelled(a + b, a),
    "mul": operator.mul,
    "pow": _power,
    "length": mp.sqrt,
    "eig": _least_eigenvalue,
}


class Point:
    """Calling it gives a term's value there, or raises Undefined."""

    def __init__(self, values):
        self.values = {symbol: precise(value) for symbol, value in values.items()}
        self._known = dict(self.values)

    def __call__(self, term):
        if term not in self._known:
            self._known[term] = self._evaluate(term)
        return self._known[term]

    def _evaluate(self, term):
        if term.op == "number":
            return precise(term.value)
        if term.op == "symbol":
            raise BeyondReach(f"no value for {term.value}")
        if term.op == "if":
            return self(term.args[1 if self(term.args[0]) > 0 else 2])
        args = map(self, term.args)
        return _PRECISELY[term.op](*args) if term.op in _PRECISELY else _function(term.op, *args)

    def moved(self, changes):
        return Point(self.values | changes)

    def __str__(self):
        return ", ".join(f"{symbol.value} = {mp.nstr(value, 17)}" for symbol, value in self.values.items())
