"""The rules that give a reason why a path does not first leave the domain by some face."""

from collections.abc import Callable

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Definite,
    all_of,
    at_most,
    below,
    entries_of,
    equal,
    mapped,
)
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.words import Entry
from lyapsym.kernel.goal import Effort
from lyapsym.logic.boundary import depth, is_polynomial
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions
from lyapsym.logic.known import Known, is_identity, needs
from lyapsym.logic.method import FLOW, GD
from lyapsym.logic.regularity import interior
from lyapsym.logic.staying import Keeps, Levels
from lyapsym.logic.theorem import Premises, insist, rule

SHARE = sympy.Symbol("$share")
Starts = tuple[tuple[Entry, ...], Expr, Expr]
"""A centre, and bounds at every start on the squared distance from it and on F."""
APART = "the level set keeping off the edge of the domain"
AWAY = "the flow moving away from the edge"


def _below(premises: Premises, face: Condition, levels: Levels) -> list[Condition]:
    setting, boundary = premises.context.setting, premises.context.boundary
    insist(face in boundary.faces and all(setting.is_constant(c) for _, c in levels), "a face, and constant levels")
    premises.require(boundary.finding)
    return [*setting.domain, *setting.result_ranges(*(c for _, c in levels)), *(at_most(*level) for level in levels)]


def _side(premises: Premises, face: Condition) -> Comparison:
    insist(premises.context.boundary.has_side(face), "a face that is a continuous inequality")
    assert isinstance(face, Comparison)
    return face


@rule
def barrier(premises: Premises, face: Condition, potential: Expr, level: Expr, conditions: Conditions) -> Keeps:
    """The closure of the level set does not touch the face."""
    setting, boundary = premises.context.setting, premises.context.boundary
    _below(premises, face, ((potential, level),))
    cleared = boundary.cleared(potential)
    insist(cleared and face not in boundary.wild and isinstance(face, Comparison | Definite), "continuous formulas")
    insist(all(map(setting.is_constant, entries_of(*conditions))), "conditions on constants")
    assert cleared
    numerator, denominator, continuous = cleared
    reached = [*boundary.closed, *setting.result_ranges(level), at_most(numerator, level * denominator), *conditions]
    premises.prove(reached, interior([face])[0], APART)
    premises.require(continuous)
    return Keeps(face, None, ((potential, level),), conditions=conditions)


@rule
def margin(premises: Premises, face: Condition, level: Expr, inverse: Expr, supports: Facts) -> Keeps:
    """All of the level set lies at least 1/inverse deep in the face, which is continuous inside the earlier ones."""
    context, quotient = premises.context, depth(face)
    levels, faces = ((context.potential.value, level),), context.boundary.faces
    where = _below(premises, face, levels)
    insist(quotient and context.setting.is_constant(inverse), "an inequality, and a constant margin")
    assert quotient
    Known(premises, where, supports).require(at_most(quotient[1], inverse * quotient[0]))
    premises.require(context.boundary.continuous(face, faces[: faces.index(face)]))
    return Keeps(face, None, levels)


@rule
def receding(premises: Premises, face: Condition, levels: Levels) -> Keeps:
    """The flow never lowers the face's formula h in the domain, and h > 0 at the start."""
    context, where, side = premises.context, _below(premises, face, levels), _side(premises, face)
    premises.prove(where, at_most(context.objective.descent(side.gap), 0), AWAY)
    premises.require(context.setting.regularity.differentiable(side.gap, where, "domain"))
    if side.relation != "<":
        insist(context.start.is_given, "a start")
        premises.require(context.start.satisfies([below(0, side.gap)], "the start being off the edge"))
    return Keeps(face, FLOW, levels)


@rule
def gronwall(premises: Premises, face: Condition, factor: Expr) -> Keeps:
    """If h' >= -c h along the flow in the whole space, for a continuous c, then h keeps its sign, strict or not.

    For c = 0, a constant less a root does not fall if the radicand does not rise.
    """
    context, h = premises.context, _side(premises, face).gap
    objective, regularity = context.objective, context.setting.regularity
    _below(premises, face, ())
    insist(context.setting.is_constant(factor, *context.model.variable_keys), "a function of the vars")
    roots = [x for x in sympy.Add.make_args(-h) if x.is_Pow and x.exp == S.Half]
    if factor == 0 and roots and not context.model.moves(h + roots[0]):
        h = -roots[0].base
    claim = at_most(objective.descent(h), factor * h)
    if needs(factor) or not is_identity(claim):
        premises.prove([], claim, AWAY, Effort.QUICK)
    premises.require(regularity.continuous(factor, [], "F"), regularity.differentiable(h, [], "domain"))
    if _side(premises, face).relation != "<":  # Only a flow that starts on the face needs F beyond it.
        premises.require(regularity.defined(objective.formula, [], "F"))
        premises.require(regularity.differentiable(objective.value, [], "F"))
    return Keeps(face, FLOW)


@rule
def inwards(premises: Premises, face: Condition, levels: Levels) -> Keeps:
    """h' > 0 along the flow wherever the closure of the level sets meets the face."""
    context, h = premises.context, _side(premises, face).gap
    _below(premises, face, levels)
    edge = [*context.boundary.closed, equal(h, 0)]
    for potential, level in levels:
        if cleared := context.boundary.cleared(potential):
            edge.append(at_most(cleared[0], level * cleared[1]))
            premises.require(cleared[2])
    premises.prove(edge, below(context.objective.descent(h), 0), "the flow pointing inwards at the edge")
    premises.require(*(context.setting.regularity.differentiable(x, edge, "F") for x in (context.objective.value, h)))
    return Keeps(face, FLOW, levels)


@rule
def segments(premises: Premises, face: Condition, level: Expr, step: Expr, supports: Facts) -> Keeps:
    """Every point of each step from the level set meets the face. If that is flat, the end of the step will do."""
    context = premises.context
    levels = ((context.potential.value, level),)
    where = _below(premises, face, levels)
    insist(not context.boundary.wild and context.setting.is_constant(step), "continuous faces, and a constant step")
    share, ranges = share_of_step(context.model.curvature, face)
    known = Known(premises, [*where, *ranges], supports)
    known.require(mapped(face, context.after_step(GD, share * step)))
    return Keeps(face, GD, levels, step)


def share_of_step(curvature: Callable[[Expr], Expr], face: Condition) -> tuple[Expr, list[Condition]]:
    if isinstance(face, Comparison) and is_polynomial(face.gap) and expand(curvature(face.gap)) == 0:
        return S.One, []
    return SHARE, [at_most(0, SHARE), at_most(SHARE, 1)]


@rule
def trap(premises: Premises, face: Condition, level: Expr, step: Expr, bend: Expr, supports: Facts) -> Keeps:
    """Taylor's theorem for -h. Let -hess h <= bend on the level set, bend > 0, and step*bend*|grad F|^2 <= 2 h'.

    Then h rises at once along a step that is not 0, and is above its first value until the end, where it is no less.
    """
    context, h = premises.context, _side(premises, face).gap
    objective, levels = context.objective, ((context.potential.value, level),)
    where = _below(premises, face, levels)
    insist(context.setting.is_constant(step) and context.setting.is_constant(bend), "a constant step and bend")
    form, smooth = context.setting.regularity.curvature(-h, where, "domain")
    premises.require(smooth)
    Known(premises, where, supports).require(
        below(0, bend),
        at_most(form, bend * context.model.direction.squared_norm),
        at_most(step * bend * objective.steepness, 2 * objective.descent(-h)),
    )
    return Keeps(face, GD, levels, step)


@rule
def short_path(
    premises: Premises, square: Expr, slack: Expr, bend: Expr | None, supports: Facts, starts: Starts | None
) -> Keeps:
    """Chatterjee (2022). Let the open ball about the start with radius^2 = `square` lie in the domain.

    Let F <= slack |grad F|^2 at its points with 0 < F <= F(w0). Each unit of the flow's length then lowers
    2 sqrt(slack F) by at least 1, so it stays in the ball if 4 slack F(w0) < square. If also hess F <= bend at its
    points with F <= F(w0), a step of at most 1/bend does half as well, and GD stays if 16 slack F(w0) < square.

    With `starts` the ball is about their centre, their level stands for F(w0), and the path has only the room that
    they leave.
    """
    context, point = premises.context, premises.context.start.point
    setting, objective = context.setting, context.objective
    insist((point or starts) and all(map(setting.is_constant, (square, slack, bend or S.One))), "starts, and constants")
    premises.require(objective.sound)
    if starts:
        centre, spread, first = starts
        insist(all(map(setting.is_constant, centre)), "a constant centre")
        distance = (context.model.here - Point.of(centre, context.model.slots)).squared_norm
        Known(premises, []).require_defined(*centre)
        context.start.require_below(premises, distance, spread, supports)
        context.start.require_below(premises, objective.value, first, supports)
        Known(premises, []).require(at_most(0, spread), below(spread, square))
        room = (sympy.sqrt(square) - sympy.sqrt(spread)) ** 2
    else:
        assert point
        distance, first, room = (context.model.here - point).squared_norm, context.start.at(objective.value), square
    ball = [below(distance, square)]
    premises.prove(ball, all_of(setting.domain), "a ball about the start lying in the domain")
    Known(premises, []).require(at_most(0, slack), below((4 if bend is None else 16) * first * slack, room))
    where = [*setting.domain, *ball, at_most(objective.value, first)]
    steep = at_most(objective.value, slack * objective.steepness)
    Known(premises, [*where, below(0, objective.value)], supports).require(steep)
    if bend is None:
        return Keeps(None, FLOW)
    form, smooth = setting.regularity.curvature(objective.value, setting.domain, "F")
    premises.require(smooth)
    Known(premises, where, supports).require(below(0, bend), at_most(form, bend * context.model.direction.squared_norm))
    return Keeps(None, GD, step=1 / bend)
