import pytest
import sympy

from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import symbols_in
from lyapsym.language.reader import parse_problem


@pytest.fixture(scope="session")
def model_of():
    return lambda spec: Model(parse_problem(spec.replace("; ", "\n")))


@pytest.fixture(scope="session")
def at_random():
    """The value of a scalar at a random rational point, which is the same for each name and seed."""

    def value(expr, seed):
        point = {s: sympy.Rational(sum(map(ord, s.name)) ** 3 * (seed + 1) % 101 - 37, 23) for s in symbols_in(expr)}
        return expr.xreplace(point)

    return value
