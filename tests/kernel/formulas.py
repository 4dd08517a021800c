"""Seeded random formulas in x and y, and exact points at which to judge them."""

import random

from flint import arb

from lyapsym.kernel.evaluate import value
from tests.kernel.goals import term

SHAPES = [
    *("({} + {})", "({} + {})", "({} - {})", "({}*{})", "({}*{})", "({}/{})", "({})^({})", "sqrt({})"),
    *("({})^2", "({})^3", "({})^0", "({})^(-1)", "({})^(-2)", "({})^(3/2)", "({})^(-1/3)"),
    *(f"{name}({{}})" for name in ["exp", "exp", "log", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"]),
    "abs({})",
]
COORDINATES = [term(text) for text in ("0", "1", "-1", "2", "1/3", "-3/2")]
POINTS = [{"x": x, "y": y} for x in COORDINATES for y in COORDINATES]


def formula(generator, depth):
    if not depth:
        return generator.choice(["x", "x", "x", "y", "y", "2", "1", "0", "(1/2)", "pi"])
    return generator.choice(SHAPES).format(*(formula(generator, generator.randrange(depth)) for _ in range(2)))


def formulas(count, depth=4):
    generator = random.Random(0)
    return [term(formula(generator, depth)) for _ in range(count)]


def ball(real, point):
    """None where the term is undefined, or too large to judge."""
    found = value(real, point)
    return None if found is None or not abs(arb(found)) < 1e12 else arb(found)
