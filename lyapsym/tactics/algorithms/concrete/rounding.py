"""Short numbers in the settings of a method on a formula."""

from contextlib import suppress
from fractions import Fraction
from math import floor, log10

from flint import fmpq

from lyapsym.language.library import Form
from lyapsym.tactics.algorithms.best_bounds import decimal


def _rounded_down(size: float) -> fmpq:
    """To three digits."""
    grid = fmpq(10) ** (floor(log10(size)) - 2)
    return grid * floor(size / float(grid) * (1 + 1e-13))


def convenient(form: Form, constants: dict[str, str]) -> dict[str, str]:
    """A little less strong convexity, so that it is below L, and a root of their ratio is a short number."""
    with suppress(KeyError, ValueError):
        modulus, limit = (fmpq(*Fraction(constants[name]).as_integer_ratio()) for name in ("mu", "L"))
        modulus = min(modulus, limit * fmpq(99, 100))
        if "sqrt(mu/L)" in form.text:
            root = float(modulus / limit) ** 0.5
            modulus = min(modulus, limit * _rounded_down(root) ** 2)
        return constants | {"mu": decimal(modulus)}
    return constants
