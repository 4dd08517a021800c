"""The rules by which a formula with `minimum unknown` attains its minimum, and is then known by its class."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Statement, at_most, below, equal
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.formulas import Differentiated
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL, apply, root
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.substitution import all_parts
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.ridges import MARGIN, Ridge, Ridges
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

if TYPE_CHECKING:
    from lyapsym.logic.unknown_minimum import UnknownMinimum


@dataclass(frozen=True)
class Forms:
    """The form of the Hessian of the mean of `loss`, along the model's direction, lies between these two."""

    loss: Expr
    lower: Expr
    upper: Expr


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
    """A bound of the variance of the gradient of one sample, wherever that gradient exists."""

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


def of_formula(premises: Premises, forms: Theorem[Forms]) -> Forms:
    objective = shifted(premises.context)
    premises.require(objective.smooth)
    insist(is_identity(equal(forms.statement.loss, objective.loss)), "bounds on the Hessian of the formula")
    return forms.statement


def class_of(premises: Premises, name: str, *constants: Expr) -> tuple[str, tuple[Expr, ...], str]:
    return name, constants, f"{name}({', '.join(map(premises.context.model.show, constants))})"


@rule
def strongly_convex(premises: Premises, forms: Theorem[Forms], inverse: Expr, supports: Facts) -> Convex:
    """The Hessian is at least 1/inverse > 0 everywhere."""
    size, lower = premises.context.model.direction.squared_norm, of_formula(premises, forms).lower
    _in_params(premises, inverse)
    Known(premises, [], supports).require(below(0, inverse), at_most(size, inverse * lower))
    return Convex((class_of(premises, "strongly_convex", tidy(1 / inverse)),))


def steep_part(context: Context) -> Expr:
    """What generalised smoothness with L1 = 1 allows the Hessian beyond L0."""
    model = context.model
    return root(model.gradient(shifted(context).loss).squared_norm) * model.direction.squared_norm


@rule
def smooth(
    premises: Premises, convex: Theorem[Convex], forms: Theorem[Forms], top: Expr, grows: bool, supports: Facts
) -> Minimum:
    """A convex formula whose Hessian is at most `top`, or if it `grows` is C^2 and at most top + |grad F|."""
    context, upper = premises.context, of_formula(premises, forms).upper
    _in_params(premises, top)
    if grows:
        insist(not shifted(context).is_finite_mean, "a formula for F")
        premises.require(
            context.setting.regularity.derivative_exists(Differentiated(shifted(context).loss, 2, False), [])
        )
        upper -= steep_part(context)
    Known(premises, [], supports).require(at_most(0, top), at_most(upper, top * context.model.direction.squared_norm))
    own = class_of(premises, "generalized_smooth", top, S.One) if grows else class_of(premises, "smooth", top)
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


def exact_variance(context: Context) -> tuple[Expr, Expr]:
    """The variance of one sample's gradient, and the squared gradient of F, both from the formula."""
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
