"""The check `objective` of a loss whose least value is enclosed, and how that enclosure is printed."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import islice
from math import prod

import sympy
from sympy import Expr

from lyapsym.logic.context import Context
from lyapsym.logic.findings import HOLDS, Finding, every
from lyapsym.logic.one_loss import Least
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Enclosure, Formula

_PLACES = 7
"""The decimal places to which a minimiser is printed."""


def check_objective(context: Context, theorem: Theorem[Least]) -> Finding:
    least, objective = theorem.statement, context.objective
    unbiased = HOLDS if context.loss.is_sampled else objective.unbiased
    what = "its infimum" if least.is_global else "a local minimum"
    is_zero = least.low == 0 and least.high < 10**-_PLACES
    near = "0" if is_zero else f"{float(least.high):.7g}"
    size = f"about `{near}`" if least.low or is_zero else f"from 0 to about `{near}`"
    return every([theorem.finding, unbiased]).because(f"Interval arithmetic encloses {what}, which is {size}.")


def as_decimal(number: Expr) -> Formula:
    """The number exactly: as a decimal if that is short, and otherwise as a fraction."""
    value = Decimal(int(number.p)) / int(number.q)
    return Formula(
        f"{value.normalize():{'f' if 1e-6 < abs(value) < 1e15 else 'g'}}"
        if sympy.Rational(str(value)) == number
        else number
    )


def enclosure(context: Context, least: Least) -> Enclosure:
    ends = as_decimal(least.low), as_decimal(least.high)
    if least.distance is None:
        return Enclosure(*ends, least.is_global)
    unit = sympy.Rational(1, 10**_PLACES)
    rounded = [(x / unit).round() * unit for x in least.point]
    distance = least.distance + sum(abs(x - y) for x, y in zip(rounded, least.point, strict=True))
    while unit < distance:
        unit *= 10
    return Enclosure(*ends, least.is_global, named(context, rounded), as_decimal(unit), least.is_isolated)


def named(context: Context, coordinates: Iterable[Expr]) -> dict[str, Formula]:
    """A value for each var."""
    texts, point = map(as_decimal, coordinates), {}
    for declared in context.problem.variables:
        items: list[str] = list(islice(texts, prod(map(int, declared.shape))))
        for size in map(int, reversed(declared.shape)):
            items = [f"[{', '.join(items[k : k + size])}]" for k in range(0, len(items), size)]
        point[declared.name] = Formula(items[0])
    return point
