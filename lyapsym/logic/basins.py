"""The rules by which a convex formula attains its minimum, where it is strongly convex only on a ball."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Statement, at_most, equal
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.logic.classes import SATURATING
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.minimum import Convex, Forms, class_of, of_formula, shifted
from lyapsym.logic.ridges import MARGIN, Ridge, Ridges
from lyapsym.logic.theorem import Premises, Theorem, insist, rule


@dataclass(frozen=True)
class Ball:
    """The form of the Hessian of the formula is at least `lower` within `radius` of `centre`."""

    centre: Point
    radius: Expr
    lower: Expr


def margins_on_ball(
    context: Context, ridge: Ridge, centre: Point, radius: Expr
) -> Iterator[tuple[dict[Part, Expr], Expr, Expr]]:
    """Each row, the size of its margin at the centre, and the square of the most by which that changes on the ball."""
    model = context.model
    (noise,) = model.noises_in(all_parts(shifted(context).loss))
    there, slope = model.at(ridge.margin, centre), model.gradient(ridge.margin).squared_norm
    for row in noise.samples:
        margin, reach = there.xreplace(row), slope.xreplace(row) * radius**2
        insist(margin.is_Rational and reach.is_Rational, "rational rows")
        yield row, abs(margin), reach


@rule
def rows_on_ball(
    premises: Premises,
    centre: tuple[Expr, ...],
    radius: Expr,
    others: Theorem[Forms],
    curvatures: tuple[tuple[Expr, Expr], ...],
    supports: Facts,
) -> Ball:
    """The loss is a convex ridge function of one row, plus convex `others`. Each pair says that phi'' >= 1/inverse for
    margins up to a limit. A row counts with the first limit that its margin keeps to on the ball, or else with 0.
    """
    context, model, ridges = premises.context, premises.context.model, Ridges(premises.context.setting)
    loss, point = shifted(context).loss, Point.of(centre, model.slots)
    noisy, rest = ridges.parts(loss)
    ridge, noises = ridges.ridge(noisy), model.noises_in(all_parts(loss))
    insist(ridge and len(noises) == 1 and noises[0].samples, "a ridge function of one row")
    insist(is_identity(equal(others.statement.loss, rest)), "bounds on the other terms")
    insist(all(x.is_Rational and x > 0 for pair in curvatures for x in pair), "positive numbers")
    assert ridge
    ranges = ridges.ranges(ridge.bend)
    premises.prove(ranges, at_most(0, ridge.bend), "the convexity of each sample")
    premises.prove([], at_most(0, others.statement.lower), "the convexity of the other terms")
    for limit, inverse in curvatures:
        within = [*ranges, at_most(-limit, MARGIN), at_most(MARGIN, limit)]
        Known(premises, within, supports).require(at_most(1, inverse * ridge.bend))
    terms, slope = [], along(ridge.margin, model.direction)
    for row, margin, reach in margins_on_ball(context, ridge, point, radius):
        fitting = (inverse for limit, inverse in curvatures if limit >= margin and (limit - margin) ** 2 >= reach)
        terms.append(slope.xreplace(row) ** 2 / inverse if (inverse := next(fitting, None)) else S.Zero)
    return Ball(point, radius, expand(sympy.Add(*terms) / len(terms)))


@rule
def formula_on_ball(premises: Premises, centre: tuple[Expr, ...], radius: Expr, forms: Theorem[Forms]) -> Ball:
    """A bound for the whole space holds on a ball."""
    return Ball(Point.of(centre, premises.context.model.slots), radius, of_formula(premises, forms).lower)


@rule
def basin(premises: Premises, forms: Theorem[Forms], theorem: Theorem[Ball], inverse: Expr, supports: Facts) -> Convex:
    """A convex F with hess F >= mu = 1/inverse on the ball of radius r about p, and |grad F(p)| <= mu r/8.

    Along each ray from p, the slope of F is at least 7 mu r/8 where the ray leaves the ball, and by convexity from
    there on. So the minimum F* is attained in the ball, where |grad F|^2 >= 2 mu (F - F*), and outside it
    |grad F| >= 7 mu r/8. Either way F - F* <= |grad F|^2 (1/(2 mu) + (F - F*) (8/(7 mu r))^2). Also
    F(p) - F* <= mu r^2/128.
    """
    model, ball = premises.context.model, theorem.statement
    numbers = (inverse, ball.radius, *ball.centre.entries)
    insist(all(isinstance(x, sympy.Rational) for x in numbers) and inverse > 0 and ball.radius > 0, "numbers")
    premises.prove([], at_most(0, of_formula(premises, forms).lower), "the convexity of `F`")
    inside = [at_most((model.here - ball.centre).squared_norm, ball.radius**2)]
    Known(premises, inside, supports).require(at_most(model.direction.squared_norm, inverse * ball.lower))
    steepness, mu = shifted(premises.context).steepness_at(ball.centre), 1 / inverse
    premises.prove([], at_most(steepness, (mu * ball.radius / 8) ** 2), "the slope near the minimum")
    slack = (1 / (2 * mu), (8 / (7 * mu * ball.radius)) ** 2)
    near = SATURATING, slack, class_of(premises, "strongly_convex", mu)[2]
    return Convex((("convex", (), "convex"), near), (ball.centre, mu * ball.radius**2 / 128))


@rule
def excess_at_start(premises: Premises) -> Statement:
    """F differs from its value near the minimum as the formula does."""
    context, objective = premises.context, shifted(premises.context)
    model, near = context.model, objective.minimum and objective.minimum.statement.near
    premises.require(objective.sound)
    insist(near, "a point near the minimum")
    assert near
    there = context.start.point or model.here
    excess = model.mean(model.at(objective.loss, there) - model.at(objective.loss, near[0])) + near[1]
    return Statement(tuple(context.start.on_params), at_most(model.at(objective.value, there), excess))
