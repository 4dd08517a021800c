"""The operators of the spec language as numpy functions, each with its derivative."""

from collections.abc import Callable, Sequence
from importlib import import_module

import numpy as np

from lyapsym.simulate.tape import Array, Operation

_EQUAL = 2e-14
"""Sides that differ by this share of their size count as equal."""


def _transposed(a: Array) -> Array:
    return np.swapaxes(a, -1, -2)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("...ij,...ij->...", a, b)[..., None, None]


def _elementary(function: Callable[[Array], Array], slope: Callable[[Array, Array], Array]) -> Operation:
    return Operation(function, lambda _, adjoint, result, x: adjoint * slope(x, result))


def _inverse(a: Array) -> Array:
    """The inverse of each matrix, or NaN for a singular one, where numpy would raise for all the points at once."""
    return np.linalg.inv(np.where(np.linalg.slogdet(a).sign[..., None, None] == 0, np.nan, a))


def _spectrum(a: Array) -> tuple[Array, Array]:
    """Eigenvalues as a row, in rising order, and eigenvectors as columns."""
    defined = np.isfinite(a).all((-2, -1), keepdims=True)
    values, vectors = np.linalg.eigh(np.where(defined, a, 0.0))
    return np.where(defined, values[..., None, :], np.nan), vectors


def _eigenvalue(end: slice) -> Operation:
    def backward(_: int, adjoint: Array, result: Array, a: Array) -> Array:
        vector = _spectrum(a)[1][..., end]
        return adjoint * (vector @ _transposed(vector))

    return Operation(lambda a: _spectrum(a)[0][..., end], backward)


def _power_backward(which: int, adjoint: Array, result: Array, base: Array, exponent: Array) -> Array:
    return adjoint * (result * np.log(base) if which else exponent * base ** (exponent - 1))


def _extreme(function: Callable[[Array, Array], Array]) -> Operation:
    return Operation(function, lambda which, adjoint, result, a, b: adjoint * ((result == a) != bool(which)))


def _choice_backward(which: int, adjoint: Array, result: Array, test: Array, *_: Array) -> Array:
    return adjoint * (test if which == 1 else ~test)


OPERATIONS = {
    "add": Operation(np.add, lambda _, adjoint, *values: adjoint),
    "neg": Operation(np.negative, lambda _, adjoint, *values: -adjoint),
    "mul": Operation(np.multiply, lambda which, adjoint, _, a, b: adjoint * (a if which else b)),
    "matmul": Operation(
        np.matmul, lambda which, adjoint, _, a, b: _transposed(a) @ adjoint if which else adjoint @ _transposed(b)
    ),
    "div": Operation(np.divide, lambda which, adjoint, result, a, b: (-adjoint * result if which else adjoint) / b),
    "pow": Operation(np.power, _power_backward),
    "sqrt": _elementary(np.sqrt, lambda x, y: 0.5 / y),
    "exp": _elementary(np.exp, lambda x, y: y),
    "log": _elementary(np.log, lambda x, y: 1 / x),
    "sin": _elementary(np.sin, lambda x, y: np.cos(x)),
    "cos": _elementary(np.cos, lambda x, y: -np.sin(x)),
    "tan": _elementary(np.tan, lambda x, y: 1 + y * y),
    "atan": _elementary(np.arctan, lambda x, y: 1 / (1 + x * x)),
    "sinh": _elementary(np.sinh, lambda x, y: np.cosh(x)),
    "cosh": _elementary(np.cosh, lambda x, y: np.sinh(x)),
    "tanh": _elementary(np.tanh, lambda x, y: 1 - y * y),
    "erf": _elementary(lambda x: import_module("scipy.special").erf(x), lambda x, y: np.exp(-x * x) * 2 / np.pi**0.5),
    "abs": _elementary(np.abs, lambda x, y: np.sign(x)),
    "min": _extreme(np.minimum),
    "max": _extreme(np.maximum),
    "if": Operation(np.where, _choice_backward),
    "and": Operation(np.logical_and),
    "dot": Operation(_dot, lambda which, adjoint, _, a, b: adjoint * (a if which else b)),
    "outer": Operation(
        lambda a, b: a * _transposed(b),
        lambda which, adjoint, _, a, b: _transposed(adjoint) @ a if which else adjoint @ b,
    ),
    "norm": _elementary(lambda a: np.sqrt(_dot(a, a)), lambda a, norm: a / norm),
    "trace": _elementary(lambda a: np.einsum("...ii->...", a)[..., None, None], lambda a, _: np.eye(a.shape[-1])),
    "transpose": Operation(_transposed, lambda _, adjoint, *values: _transposed(adjoint)),
    "inv": Operation(_inverse, lambda _, adjoint, result, a: -_transposed(result) @ adjoint @ _transposed(result)),
    "det": _elementary(lambda a: np.linalg.det(a)[..., None, None], lambda a, det: det * _transposed(_inverse(a))),
    "lambda_min": _eigenvalue(slice(0, 1)),
    "lambda_max": _eigenvalue(slice(-1, None)),
}

MEAN = Operation(
    lambda a: a.mean(-3, keepdims=True) if a.shape[-3] > 1 else a,
    lambda _, adjoint, result, a: np.repeat(adjoint / a.shape[-3], a.shape[-3], -3),
)


def literal(rows: int, columns: int) -> Operation:
    def forward(*entries: Array) -> Array:
        flat = np.concatenate(np.broadcast_arrays(*entries), -1)
        return flat.reshape(*flat.shape[:-2], rows, columns)

    return Operation(forward, lambda which, adjoint, *_: adjoint[..., *divmod(which, columns), None, None])


def index(positions: Sequence[int]) -> Operation:
    """The operation that takes an entry, or a matrix's row as a vector."""
    place = (..., *(slice(position, position + 1) for position in positions), *[slice(None)] * (2 - len(positions)))

    def backward(_: int, adjoint: Array, result: Array, a: Array) -> Array:
        whole = np.zeros((*adjoint.shape[:-2], *a.shape[-2:]))
        whole[place] = _transposed(adjoint)
        return whole

    return Operation(lambda a: _transposed(a[place]), backward)


def comparison(relation: str) -> Operation:
    def forward(left: Array, right: Array) -> Array:
        gap = right - left
        slack = _EQUAL * np.nan_to_num(np.abs(left) + np.abs(right), posinf=0.0).max((-2, -1), keepdims=True)
        if relation in ("==", "!="):
            return (np.abs(gap) <= slack).all((-2, -1), keepdims=True) == (relation == "==")
        least = gap if gap.shape[-1] == 1 else _spectrum(gap)[0][..., :1]
        return least > 0 if relation == "<" else least >= -slack

    return Operation(forward)


def shortfall(relation: str, margin: float) -> Operation:
    """The operation that gives the squared distance from an equation, or from an inequality that holds by `margin`."""

    def missing(left: Array, right: Array) -> Array:
        if relation in ("==", "!="):
            return (left - right) * (relation == "==")
        values, vectors = _spectrum(left - right)
        return (vectors * np.maximum(values + margin, 0)) @ _transposed(vectors)

    def forward(left: Array, right: Array) -> Array:
        distance = missing(left, right)
        return _dot(distance, distance)

    return Operation(forward, lambda which, adjoint, _, *sides: (-2 if which else 2) * adjoint * missing(*sides))
