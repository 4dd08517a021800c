"""The value of a tree at one point, by the words of docs/language.md and with no algebra.

A mean is a loop over the values of the noise, and a derivative is a difference quotient in 400 digits.
"""

import operator
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np

mp = mpmath.MPContext()
mp.dps = 400
_ROUNDING, _DOUBTFUL, _HUGE = mp.mpf("1e-340"), mp.mpf("1e-12"), mp.mpf("1e12")
_SHIFTS = [mp.mpf(f"1e-{digits}") for digits in (20, 45, 100)]
"""For a derivative, one inside that, and one inside both."""
_RELATIONS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}
_TOTAL = {name: getattr(mp, name) for name in ("exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf")} | {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda a, b: a @ b if np.ndim(a) and np.ndim(b) else np.multiply(a, b),
    "sigmoid": lambda a: 1 / (1 + mp.exp(-a)),
    "softplus": lambda a: mp.log(1 + mp.exp(a)),
    "logsumexp": lambda *parts: mp.log(sum(map(mp.exp, parts))),
    "list": lambda *parts: np.array(parts),
    "index": lambda whole, *places: whole[tuple(int(place) - 1 for place in places)],
    "dot": lambda a, b: np.sum(a * b),
    "outer": np.outer,
    "transpose": np.transpose,
    "trace": np.trace,
    "det": lambda a: _determinant(a),
    "I": lambda size: np.eye(int(size), dtype=int) * mp.one,
    "lambda_min": lambda a: min(mp.eigsy(mp.matrix(a.tolist()), eigvals_only=True)),
    "lambda_max": lambda a: max(mp.eigsy(mp.matrix(a.tolist()), eigvals_only=True)),
}


class Undefined(Exception):
    pass


class Unsure(Exception):
    """The numbers cannot tell, or the language leaves it open."""


def precise(value):
    if np.ndim(value):
        return np.array([precise(part) for part in value])
    return mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction | int) else mp.mpf(value)


def _determinant(matrix):
    minors = (np.delete(matrix[1:], k, axis=1) for k in range(len(matrix)))
    return sum((-1) ** k * matrix[0, k] * _determinant(minor) for k, minor in enumerate(minors)) if len(matrix) else 1


class Evaluator:
    def __init__(self, spec, point):
        self._spec, self._point = spec, {name: precise(value) for name, value in point.items()}
        self._depth = 0
        self.met_kink = False
        """Under a derivative. Partial derivatives may then exist where the gradient does not."""

    def __call__(self, node):
        return self._value(node, self._point)

    def _sign(self, value):
        if abs(value) < _ROUNDING:
            self.met_kink |= self._depth > 0
            return 0
        if abs(value) < _DOUBTFUL and not self._depth:
            raise Unsure
        return int(mp.sign(value))

    def _value(self, node, scope):
        if isinstance(node, Fraction):
            return precise(node)
        if isinstance(node, str):
            if scope.get(node) is Undefined:
                raise Undefined
            return scope[node] if node in scope else mp.pi + 0 if node == "pi" else self._call(node, None, scope)
        op, *args = node
        match op:
            case "if":
                return self._value(args[1 if self._value(args[0], scope) else 2], scope)
            case "and":
                return all(self._value(part, scope) for part in args)
            case "sum":
                return sum(self._value(args[1], scope | {args[0]: mp.mpf(k)}) for k in (1, 2))
            case "E":
                return self._mean(args[0], scope)
            case "grad" | "hess":
                name, *where = args[0] if isinstance(args[0], tuple) else (args[0], *self._spec.variables)
                return self._derivative(op, name, [self._value(part, scope) for part in where], scope)
            case _ if op in self._spec.lets:
                return self._call(op, [self._argument(part, scope) for part in args], scope)
        values = [self._value(part, scope) for part in args]
        if any(abs(entry) > _HUGE for value in values for entry in np.ravel(value)):
            raise Unsure
        if op in _TOTAL:
            return _TOTAL[op](*values)
        if op == "^":
            return self._power(*values, is_literal=isinstance(args[1], Fraction))
        if op in self._spec.functions or op == "F":
            return self._call(op, values, scope)
        return self._partial(op, *values)

    def _argument(self, node, scope):
        """A `let` only abbreviates, so an argument that it does not use needs no value."""
        try:
            return self._value(node, scope)
        except Undefined:
            return Undefined

    def _partial(self, op, a, b=None):
        """The operations that have a pole, an edge or a kink."""
        match op:
            case "/":
                return a * self._power(b, -mp.one)
            case "sqrt":
                return self._power(a, mp.mpf(1) / 2)
            case "norm":
                return self._power(np.sum(a * a), mp.mpf(1) / 2)
            case "tan":
                return mp.sin(a) * self._power(mp.cos(a), -mp.one)
            case "abs":
                return self._sign(a) * a
            case "min" | "max":
                return a if (self._sign(a - b) > 0) == (op == "max") else b
            case "log" if self._sign(a) > 0:
                return mp.log(a)
            case "inv" if self._sign(_determinant(a)):
                return np.array(mp.inverse(mp.matrix(a.tolist())).tolist())
            case "log" | "inv":
                raise Undefined
        if np.ndim(a):
            return all(self._sign(gap) == 0 for gap in np.ravel(a - b)) == (op == "==")
        return self._sign(a - b) in _RELATIONS[op]

    def _power(self, base, exponent, is_literal=True):
        if is_literal and mp.isint(exponent) and exponent > 0:
            return base ** int(exponent)
        sign = self._sign(base)
        if abs(exponent) > 100 or (sign <= 0 and not is_literal and abs(exponent - mp.nint(exponent)) < _DOUBTFUL):
            raise Unsure
        if (sign == 0 and exponent < 0) or (sign < 0 and not mp.isint(exponent)):
            raise Undefined
        return base**exponent if sign else mp.zero

    def _mean(self, node, scope):
        noises = self._spec.noises
        draws = [dict(zip(noises, map(precise, values), strict=True)) for values in product(*noises.values())]
        return sum(self._value(node, scope | draw) for draw in draws) / len(draws)

    def _call(self, name, values, scope):
        """A `let` sees the names at its place of use. The spec's functions see their arguments and the noise."""
        spec = self._spec
        if name in spec.lets:
            formals, body = spec.lets[name]
            return self._value(body, scope | dict(zip(formals, values or (), strict=True)))
        formals, body = spec.functions.get(name) or (spec.functions["f"][0], ("E", spec.functions["f"][1]))
        values = [scope[var] for var in spec.variables] if values is None else values
        inner = self._point | {noise: scope[noise] for noise in spec.noises if noise in scope}
        is_raw = scope.get("is raw")
        inner |= {"is raw": name in ("F", "f"), **dict(zip(formals, values, strict=True))}
        shifts = spec.of("minimum") if name == "F" and not is_raw else []
        return self._value(body, inner) - sum(map(self, shifts))

    def _derivative(self, op, name, where, scope):
        if self._depth >= len(_SHIFTS):
            raise Unsure
        whole = np.hstack(where)

        def value(entries):
            return self._call(name, [entries] if np.ndim(where[0]) else list(entries), scope)

        def gradient(entries):
            return self._slopes(value, entries)

        result = gradient(whole) if op == "grad" else self._slopes(gradient, whole)
        return result if np.ndim(where[0]) or len(where) > 1 else np.ravel(result)[0]

    def _slopes(self, function, at):
        if self._depth >= len(_SHIFTS):
            raise Unsure
        shift, slopes = _SHIFTS[self._depth], []
        self._depth += 1
        try:
            middle = function(at)
            for move in np.eye(len(at), dtype=int) * shift:
                try:
                    right, left = (function(at + move) - middle) / shift, (middle - function(at - move)) / shift
                except Undefined:
                    raise Unsure from None
                gap = max(map(abs, np.ravel(right - left)))
                if gap > 1e-9:
                    raise Undefined if gap > 1e-2 and self.met_kink else Unsure
                slopes.append((right + left) / 2)
        finally:
            self._depth -= 1
        slopes = np.array(slopes)
        return np.where(abs(slopes) < shift**0.45, mp.zero, slopes)
