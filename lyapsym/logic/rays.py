"""The rule for a convex loss that fades along a ray, as that of separable data does, and so may have no minimiser."""

from types import MappingProxyType

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Comparison, at_most, equal
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.method import GD
from lyapsym.logic.minimum import Forms
from lyapsym.logic.ridges import distributed
from lyapsym.logic.theorem import Premises, Theorem, insist, rule
from lyapsym.logic.weakening import Rate


def fading(context: Context, term: Expr, direction: Point, height: Expr) -> Comparison:
    """That the term is at most height*exp(-z) at w0 + z*direction."""
    assert context.start.point
    there = context.model.at(term, context.start.point + direction.scaled(LEVEL))
    return at_most(there, height * sympy.exp(-LEVEL))


@rule
def along_a_ray(
    premises: Premises,
    forms: Theorem[Forms],
    step: Expr,
    direction: tuple[Expr, ...],
    heights: tuple[Expr, ...],
    supports: Facts,
) -> Rate:
    """Let 0 <= hess F <= 1/step everywhere. Then F(w_T) <= F(u) + |u - w0|^2/(2 step T) for every point u.

    For F never rises, and each step lowers |w - u|^2/(2 step) by at least F(w_next) - F(u). Each term of F is at most
    its height times exp(-z) at w0 + z*direction, for z >= 0. Take u there, at z = log(T).
    """
    context, bounds = premises.context, forms.statement
    setting, objective, model = context.setting, context.objective, context.model
    insist(context.start.point and model.has_formula and not setting.domain, "a formula, one start, and no domain")
    insist(all(x.is_Rational for x in (step, *direction, *heights)) and step > 0, "numbers, and a positive step")
    insist(setting.own_step is None or setting.own_step == step, "the spec's own step")
    insist(is_identity(equal(bounds.loss, objective.value)), "bounds on the Hessian of F")
    insist(not context.is_shifted, "a known minimum")
    premises.require(objective.sound)
    Known(premises, [], supports).require(
        *setting.step_guards, at_most(0, bounds.lower), at_most(step * bounds.upper, model.direction.squared_norm)
    )
    ray, known = Point.of(direction, model.slots), Known(premises, [at_most(0, LEVEL)], supports)
    for term, height in zip(distributed(objective.value), heights, strict=True):
        known.require(fading(context, term, ray, height))
    bound = (sum(heights) + ray.squared_norm * sympy.log(setting.steps) ** 2 / (2 * step)) / setting.steps
    return Rate(GD, step, "last_F", "always", bound, (), MappingProxyType({}))
