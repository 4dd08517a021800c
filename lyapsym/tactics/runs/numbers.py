"""Converts between floats, Arb's balls and short exact numbers."""

import math
from collections.abc import Iterable

import numpy as np
import sympy
from flint import arb, arb_mat
from sympy import Expr

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.prove.floats import Array


def floats(balls: Iterable[arb]) -> Array:
    return np.array([float(ball) for ball in balls])


def matrix_of(balls: arb_mat) -> Array:
    return floats(balls.entries()).reshape(balls.nrows(), -1)


def balls(values: Array) -> list[arb]:
    return [arb(float(value)) for value in values.ravel()]


def exact(values: Array) -> tuple[Expr, ...]:
    return tuple(sympy.Rational(*float(value).as_integer_ratio()) for value in values.ravel())


def coarse(values: Array) -> Array:
    """The values rounded to 20 bits, which keeps a certificate short."""
    mantissas, exponents = np.frexp(values)
    return np.ldexp(np.round(mantissas * 2**20), exponents - 20)


def short(value: float, digits: int = 2, up: bool = False) -> Expr:
    """Rounds a positive value down, or `up`, to a decimal with this many significant digits."""
    if not 1e-305 < value < 1e305:
        raise Unsupported("A number is beyond the range of floating point.")
    power = math.floor(math.log10(value)) - digits + 1
    return (math.ceil if up else math.floor)(value / 10.0**power * (1 + (1e-9 if up else 1e-12))) * sympy.Integer(
        10
    ) ** power


def decimals(low: float, high: float) -> tuple[Expr, Expr]:
    """An interval around this one, whose ends have no more digits than its width calls for."""
    unit = sympy.Integer(10) ** math.ceil(math.log10(max(high - low, 1e-15 * abs(high), 1e-40)))
    return sympy.floor(sympy.Rational(low) / unit) * unit, sympy.ceiling(sympy.Rational(high) / unit) * unit
