"""Finds the direction of widest margin for a sum of losses that fall to 0, and the rate of GD that it gives."""

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL
from lyapsym.calculus.terms import approximately
from lyapsym.logic.context import Context
from lyapsym.logic.facts import from_goals
from lyapsym.logic.minimum import Forms, scaled_forms, summed_forms
from lyapsym.logic.rays import along_a_ray, fading
from lyapsym.logic.ridges import MARGIN, Ridge, Ridges, distributed
from lyapsym.logic.theorem import Theorem, Unproved
from lyapsym.tactics.estimate.rounding import rounded_up
from lyapsym.tactics.inference import Bound, Inference, Wanted
from lyapsym.tactics.results import Result, Speed

_MOST_TERMS, _FAR = 300, 60
_PROOF = (
    "`F` is convex and smooth, so GD does as well as any point, but for the squared distance to it over twice the "
    "step times `T`.",
    "Along the direction of widest margin, `F` falls exponentially. Take the point at which it has fallen to `1/T`.",
)


def ray_result(context: Context, inference: Inference) -> Result:
    """The result "GD along a ray". Raises `Unsupported` if the loss does not fit."""
    model, terms = context.model, distributed(context.objective.value)
    if len(terms) > _MOST_TERMS or not all(term.has(sympy.exp) for term in terms):
        raise Unproved("The loss is no short sum of exponential tails.")
    ridges = list(filter(None, map(Ridges(context.setting).ridge, terms)))
    if len(ridges) < len(terms):
        raise Unproved("A term is no function of one margin.")
    rows = [model.gradient(ridge.margin).scaled(_fading_side(ridge)) for ridge in ridges]
    direction = Point(_widest_margin(rows), model.slots)
    forms = summed_forms(context, tuple(_forms(context, inference, *pair) for pair in zip(terms, ridges, strict=True)))
    size, step = model.direction.squared_norm, context.setting.own_step
    step = 1 / _at_most(inference, forms.statement.upper, size).value if step is None else step
    heights = tuple(_height(context, term, direction) for term in terms)
    claims = (fading(context, term, direction, height) for term, height in zip(terms, heights, strict=True))
    facts = tuple(from_goals(context, (at_most(0, LEVEL),), claim, label="a term fading") for claim in claims)
    theorem = along_a_ray(context, forms, step, direction.entries, heights, facts)
    return Result(theorem, "GD along a ray", Speed("power", 0.98), _PROOF)


def _fading_side(ridge: Ridge) -> Expr:
    for side in (S.One, S.NegativeOne):
        if abs(approximately(ridge.profile.xreplace({MARGIN: _FAR * side}))) < 2.0**-_FAR:
            return side
    raise Unproved("A term does not fall to 0.")


def _widest_margin(rows: list[Point]) -> tuple[Expr, ...]:
    """A short u with <row, u> >= 1 for each row, by Lawson and Hanson's reduction to non-negative least squares."""
    import numpy as np
    from scipy.optimize import nnls

    numbers = [[x for x in row.entries if isinstance(x, sympy.Rational)] for row in rows]
    if any(len(each) < len(rows[0].entries) for each in numbers):
        raise Unproved("The rows are not numbers.")
    matrix = np.array([[*map(float, each), 1.0] for each in numbers]).T
    target = np.eye(len(matrix))[-1]
    *residual, last = matrix @ nnls(matrix, target)[0] - target
    if last < -1e-12:
        for digits, room in ((2, 1.05), (4, 1.01), (8, 1.01)):
            direction = Point(tuple(sympy.Rational(f"{-room * x / last:.{digits}g}") for x in residual), rows[0].slots)
            if all(row.inner(direction) >= 1 for row in rows):
                return direction.entries
    raise Unproved("No direction has a margin.")


def _at_most(inference: Inference, quantity: Expr, weight: Expr = S.One) -> Bound:
    if (bound := inference.bound(Wanted("the curvature of the loss", (), (quantity,), weight))) is None:
        raise Unproved("The curvature of the loss has no bound.")
    return bound


def _forms(context: Context, inference: Inference, term: Expr, ridge: Ridge) -> Theorem[Forms]:
    low, high = _at_most(inference, -ridge.bend), _at_most(inference, ridge.bend)
    return scaled_forms(context, term, low.value, high.value, (low.fact, high.fact))


def _height(context: Context, term: Expr, direction: Point) -> Expr:
    scaled = fading(context, term, direction, S.One).left * sympy.exp(LEVEL)
    highest = max(approximately(scaled.xreplace({LEVEL: sympy.Rational(k * k, 8)})) for k in range(20))
    return sympy.Rational(str(rounded_up(highest, 0.1)))
