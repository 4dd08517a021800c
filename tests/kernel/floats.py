"""Goals at many points at once, in floats. It shares no code with the kernel's evaluation."""

from functools import reduce

import numpy as np
import scipy.special

_FUNCTIONS = {"atan": np.arctan, "erf": scipy.special.erf}
_JOINED = {"mul": np.multiply, "min": np.minimum, "max": np.maximum}
_RELATIONS = {">=": np.greater_equal, ">": np.greater, "==": np.equal, "!=": np.not_equal}
_ZERO, _CLEAR, _SMALL, _HUGE = 1e-13, 1e-8, 1e-3, 1e7


class Floats:
    """`points` maps names to arrays. An undefined term is NaN. A condition is 1, 0, or 1/2 if undefined."""

    def __init__(self, points):
        self._points, self._values = points, {}
        self._nowhere = np.zeros(np.broadcast_shapes(*map(np.shape, points.values())), bool)
        self._unclear = self._cancelled = self._small = self._nowhere

    @property
    def in_doubt(self):
        """Where rounding may have changed a sign, in what has been evaluated so far."""
        return self._unclear | (self._cancelled & self._small)

    def breaks(self, goal):
        return reduce(np.logical_and, (self(h) == 1 for h in goal.hypotheses), self(goal.conclusion) == 0)

    def __call__(self, term):
        if term not in self._values:
            found = self._compute(term, *map(self, term.args))
            if term.op in ("var", "num", "mul", "pow", "exp", "sinh", "cosh", "tan"):
                size = abs(found)
                self._unclear = self._unclear | (size > _HUGE)
                self._small = self._small | ((size > 0) & (size < _SMALL))
            self._values[term] = found + self._nowhere
        return self._values[term]

    def _snapped(self, found, scale):
        """What is left by cancellation is taken for 0."""
        size = abs(found)
        is_zero = size < _ZERO * scale
        self._unclear = self._unclear | (~is_zero & (size < _CLEAR * scale))
        self._cancelled = self._cancelled | is_zero
        return np.where(is_zero, 0.0, found)

    def _compute(self, term, *parts):
        op = term.op
        if op in ("num", "var", "pi"):
            return self._points[term.value] if op == "var" else np.float64(np.pi if op == "pi" else float(term.value))
        if op in ("and", "or"):
            return reduce(np.minimum, parts, 1.0) if op == "and" else reduce(np.maximum, parts, 0.0)
        if op in _RELATIONS:
            return np.where(np.isnan(parts[0]), 0.5, _RELATIONS[op](parts[0], 0))
        if op == "if":
            return np.where(parts[0] == 0.5, np.nan, np.where(parts[0] == 1, parts[1], parts[2]))
        if op == "add":
            return self._snapped(sum(parts), sum(map(abs, parts)))
        if op in _JOINED:
            return reduce(_JOINED[op], parts)
        return self._power(term, *parts) if op == "pow" else self._function(op, *parts)

    def _power(self, term, base, exponent):
        if term.args[1].op == "num" and term.args[1].value.q == 1:
            has_value = (abs(base) > 0) | ((base == 0) & (exponent >= 0))
        else:
            has_value = ((base > 0) & ~np.isnan(exponent)) | ((base == 0) & (exponent > 0))
        found = np.where(has_value, base**exponent, np.nan)
        self._unclear = self._unclear | ((found == 0) & (base != 0))
        return found

    def _function(self, op, x):
        if op == "log":
            return self._snapped(np.log(np.where(x > 0, x, np.nan)), 1)
        if op == "tan":
            cosine = self._function("cos", x)
            return self._function("sin", x) / np.where(cosine == 0, np.nan, cosine)
        found = (_FUNCTIONS.get(op) or getattr(np, op))(x)
        if op in ("tanh", "erf"):
            self._small = self._small | (abs(x) > 3)
        if op == "exp":
            self._unclear = self._unclear | (found == 0)
        return self._snapped(found, abs(x)) if op in ("sin", "cos") else found
