"""The rules by which a formula with `minimum unknown` attains its minimum, and is then known by its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Statement, at_most, below, equal
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.formulas import Differentiated
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL, apply, root
from lyapsym.calculus.simplify import expand, tidy
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.logic.classes import SATURATING
from lyapsym.logic.context import Context
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.ridges import MARGIN, Ridge, Ridges
from lyapsym.logic.theorem import Facts, Premises, Theorem, insist, rule

if TYPE_CHECKING:
    from lyapsym.logic.unknown_minimum import UnknownMinimum


@dataclass(frozen=True)
class Forms:
    """The form of the Hessian of the mean of `loss`, along the model's direction, lies between these two."""

    loss: Expr
    lower: Expr
    upper: Expr


@dataclass(frozen=True)
class Ball:
    """The form of the Hessian of the formula is at least `lower` within `radius` of `centre`."""

    centre: Point
    radius: Expr
    lower: Expr


@dataclass(frozen=True)
class Convex:
    """The formula attains its minimum, and less that it is in these classes: each a name, constants and text."""

    classes: tuple[tuple[str, tuple[Expr, ...], str], ...]
    near: tuple[Point, Expr] | None = None
    """A point, and a bound of F there."""


class Minimum(Convex):
    """With a bound on the Hessian from above among the classes."""


@dataclass(frozen=True)
class Variance:
    """Of the gradient of one sample."""

    bound: Expr


def shifted(context: Context) -> "UnknownMinimum":
    insist(context.is_shifted, "a formula with `minimum unknown`")
    return cast("UnknownMinimum", context.objective)


def _in_params(premises: Premises, *values: Expr) -> None:
    setting = premises.context.setting
    insist(all(setting.is_made_of(value, setting.params) for value in values), "constants in the params")


def _curvature(premises: Premises, loss: Expr) -> Expr:
    setting = premises.context.setting
    drawn = (key for noise in setting.model.formulas.noises for key in noise.keys)
    insist(setting.is_made_of(loss, {*setting.params, *setting.model.variable_keys, *drawn}), "a loss")
    form, smooth = setting.regularity.curvature(loss, Ridges(setting).ranges(loss), "F")
    premises.require(smooth)
    return form


@rule
def exact_forms(premises: Premises, loss: Expr) -> Forms:
    """The loss is C^1, and has no noise or a constant Hessian."""
    model, form = premises.context.model, _curvature(premises, loss)
    insist(not (model.moves(form) and model.noises_in(all_parts(loss))), "no noise in a Hessian that varies")
    return Forms(loss, model.mean(form), model.mean(form))


@rule
def scaled_forms(premises: Premises, loss: Expr, low: Expr, high: Expr, supports: Facts) -> Forms:
    """-low <= phi'' <= high for a ridge function, whatever the noise; or else the same for the Hessian itself."""
    model, ridges = premises.context.model, Ridges(premises.context.setting)
    form, unit = _curvature(premises, loss), model.direction.squared_norm
    size = unit
    if ridge := ridges.ridge(loss):
        form, unit, size = ridge.bend, S.One, model.mean(along(ridge.margin, model.direction) ** 2)
    _in_params(premises, low, high)
    Known(premises, ridges.ranges(form), supports).require(at_most(-form, low * unit), at_most(form, high * unit))
    return Forms(loss, -low * size, high * size)


@rule
def summed_forms(premises: Premises, parts: tuple[Theorem[Forms], ...]) -> Forms:
    """Hessians add."""
    return Forms(*(sympy.Add(*(getattr(x.statement, name) for x in parts)) for name in ("loss", "lower", "upper")))


def _of_formula(premises: Premises, forms: Theorem[Forms]) -> Forms:
    objective = shifted(premises.context)
    premises.require(objective.smooth)
    insist(is_identity(equal(forms.statement.loss, objective.loss)), "bounds on the Hessian of the formula")
    return forms.statement


def _class(premises: Premises, name: str, *constants: Expr) -> tuple[str, tuple[Expr, ...], str]:
    return name, constants, f"{name}({', '.join(map(premises.context.model.show, constants))})"


@rule
def strongly_convex(premises: Premises, forms: Theorem[Forms], inverse: Expr, supports: Facts) -> Convex:
    """The Hessian is at least 1/inverse > 0 everywhere."""
    size, lower = premises.context.model.direction.squared_norm, _of_formula(premises, forms).lower
    _in_params(premises, inverse)
    Known(premises, [], supports).require(below(0, inverse), at_most(size, inverse * lower))
    return Convex((_class(premises, "strongly_convex", tidy(1 / inverse)),))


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
    return Ball(Point.of(centre, premises.context.model.slots), radius, _of_formula(premises, forms).lower)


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
    premises.prove([], at_most(0, _of_formula(premises, forms).lower), "the convexity of `F`")
    inside = [at_most((model.here - ball.centre).squared_norm, ball.radius**2)]
    Known(premises, inside, supports).require(at_most(model.direction.squared_norm, inverse * ball.lower))
    steepness, mu = shifted(premises.context).steepness_at(ball.centre), 1 / inverse
    premises.prove([], at_most(steepness, (mu * ball.radius / 8) ** 2), "the slope near the minimum")
    slack = (1 / (2 * mu), (8 / (7 * mu * ball.radius)) ** 2)
    near = SATURATING, slack, _class(premises, "strongly_convex", mu)[2]
    return Convex((("convex", (), "convex"), near), (ball.centre, mu * ball.radius**2 / 128))


def steep_part(context: Context) -> Expr:
    """What generalised smoothness with L1 = 1 allows the Hessian beyond L0."""
    model = context.model
    return root(model.gradient(shifted(context).loss).squared_norm) * model.direction.squared_norm


@rule
def smooth(
    premises: Premises, convex: Theorem[Convex], forms: Theorem[Forms], top: Expr, grows: bool, supports: Facts
) -> Minimum:
    """A convex formula whose Hessian is at most `top`, or if it `grows` is C^2 and at most top + |grad F|."""
    context, upper = premises.context, _of_formula(premises, forms).upper
    _in_params(premises, top)
    if grows:
        insist(not shifted(context).is_finite_mean, "a formula for F")
        premises.require(
            context.setting.regularity.derivative_exists(Differentiated(shifted(context).loss, 2, False), [])
        )
        upper -= steep_part(context)
    Known(premises, [], supports).require(at_most(0, top), at_most(upper, top * context.model.direction.squared_norm))
    own = _class(premises, "generalized_smooth", top, S.One) if grows else _class(premises, "smooth", top)
    return Minimum((*convex.statement.classes, own), convex.statement.near)


@rule
def gradient_at_start(premises: Premises, through_origin: bool) -> Statement:
    """The gradient of the class is that of the formula. If it is L-Lipschitz, |grad F(w)| <= |grad F(0)| + L |w|."""
    context, objective = premises.context, shifted(premises.context)
    model, smoothness = context.model, context.decider.classes.constant("smooth")
    there = context.start.point or model.here
    premises.require(objective.sound)
    insist(smoothness is not None or not through_origin, "a smooth formula")
    bound = objective.steepness_at(model.here.scaled(S.Zero) if through_origin else there)
    if through_origin:
        bound = (root(bound) + smoothness * root(there.squared_norm)) ** 2
    return Statement(tuple(context.start.on_params), at_most(model.at(objective.steepness, there), bound))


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


def exact_variance(context: Context) -> tuple[Expr, Expr]:
    """With the squared gradient, both from the formula."""
    model, objective = context.model, shifted(context)
    slope = model.gradient(objective.written.value)
    return model.mean((model.gradient(objective.sample.value) - slope).squared_norm), slope.squared_norm


@rule
def variance_by_gradient(premises: Premises, function: Expr, supports: Facts) -> Variance:
    """A bound in terms of the gradient of the formula is one in that of the class."""
    (exact, steepness), setting = exact_variance(premises.context), premises.context.setting
    insist(setting.is_made_of(function, {*setting.params, LEVEL}), "a function of the level")
    Known(premises, [], supports).require(at_most(exact, apply(function, steepness)))
    return Variance(apply(function, premises.context.objective.steepness))


def row_moments(context: Context, ridge: Ridge, grows: bool) -> list[Expr]:
    """If phi'^2 <= 1, or 1 + m^2 if it `grows`, then E|phi' a|^2 is at most the first, plus the second |w|^2."""
    model = context.model
    size, offset = model.gradient(ridge.margin).squared_norm, model.at(ridge.margin, model.here.scaled(S.Zero))
    return [model.mean(factor * size) for factor in ([1 + 2 * offset**2, 2 * size] if grows else [S.One])]


@rule
def variance_of_ridge(premises: Premises, scale: Expr, tops: tuple[Expr, ...], supports: Facts) -> Variance:
    """The variance is at most the second moment of the gradient of the noisy terms, a ridge function.

    With two `tops`, m^2 <= 2 |a|^2 |w|^2 + 2 c^2, and strong convexity gives mu |w| <= |grad F(w)| + |grad F(0)|.
    """
    context, objective, grows = premises.context, shifted(premises.context), len(tops) > 1
    ridges, mu = Ridges(context.setting), context.decider.classes.constant("strongly_convex")
    ridge = ridges.ridge(ridges.parts(objective.sample.value)[0])
    insist(ridge and objective.is_finite_mean and len(tops) in (1, 2) and (mu or not grows), "a ridge function of rows")
    assert ridge
    _in_params(premises, scale, *tops)
    weight = 1 + MARGIN**2 if grows else S.One
    Known(premises, ridges.ranges(ridge.slope), supports).require(at_most(ridge.slope**2, scale * weight))
    moments = row_moments(context, ridge, grows)
    Known(premises, [], supports).require(*(at_most(scale * x, top) for x, top in zip(moments, tops, strict=True)))
    if not (grows and mu):
        return Variance(tops[0])
    at_origin = objective.steepness_at(context.model.here.scaled(S.Zero))
    return Variance(tops[0] + tops[1] * (2 * (objective.steepness + at_origin) / mu**2))
