"""The rules that bound what one step of a method does to the potential."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import Comparison, Condition, any_of, at_most, below, equal, mapped
from lyapsym.logic.facts import Conditions
from lyapsym.logic.known import Known, needs
from lyapsym.logic.method import FLOW, GD, SGD, Method
from lyapsym.logic.scope import BEND, CAP, DESCENT, LOSS, MOMENT, NEXT, POTENTIAL, STEP, Argument, Scope
from lyapsym.logic.setting import Setting
from lyapsym.logic.staying import Keeps, every_face
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

UNSOLVED = below(0, LOSS)


@dataclass(frozen=True)
class Step:
    """Let K be the points of the domain with Phi <= CAP, or all of them unless `is_capped`.

    At each point of K that a run reaches without leaving K, the `offered` conditions hold, the `defined` names have
    values, and there is a random N >= 0 with E[N] <= `upper` such that, whenever N <= CAP, the step ends in K with
    Phi <= N. For the flow, which never raises Phi, `upper` less Phi is the rate of its change where F > 0.
    """

    method: Method
    names: Mapping[Symbol, Expr]
    conditions: Conditions
    """It holds if these do, and the constants among the names are defined. So do the statements made from it."""
    upper: Expr
    is_capped: bool
    offered: Conditions
    defined: tuple[Symbol, ...]
    rests: bool
    """Whether a run stays where it is once F is 0."""


def _scope(premises: Premises, argument: Argument, own: Mapping[Symbol, Expr]) -> Scope:
    context = premises.context
    premises.require(context.potential.usable)
    return Scope(premises, argument, {LOSS: context.objective.value, POTENTIAL: context.potential.value, **own})


def _level_set(scope: Scope) -> Conditions:
    insist(CAP not in scope.names or scope.is_fixed(CAP), "a constant level")
    return (at_most(0, LOSS), at_most(0, POTENTIAL), *[at_most(POTENTIAL, CAP)] * (CAP in scope.names))


@rule
def flow_step(premises: Premises, level: Expr | None) -> Step:
    """Where F > 0, Phi is C^1 and the flow lowers it at the rate D > 0. In the domain it rests at a zero of F."""
    own = {DESCENT: premises.context.potential.descent, **({} if level is None else {CAP: level})}
    scope = _scope(premises, Argument(), own)
    upper, offered = POTENTIAL + FLOW.change(DESCENT), (*_level_set(scope), UNSOLVED)
    defined = (LOSS, POTENTIAL, DESCENT)
    return Step(FLOW, MappingProxyType(scope.names), (), upper, level is not None, offered, defined, rests=True)


@rule
def taylor(premises: Premises, method: Method, argument: Argument, reasons: tuple[Theorem[Keeps], ...]) -> Step:
    """Taylor's theorem on a level set. Let hess Phi <= BEND on K, BEND > 0, and let each face have its reason.

    For a step u put Q(s) = Phi + s <grad Phi, u> + s^2 BEND |u|^2/2 and N = Q(1). Phi lies below Q along the step for
    as long as that is in K. If N <= CAP and u is not 0, then Q < CAP between its ends, being strictly convex. So the
    step never meets that level, and by the reasons it never meets a face. The mean of N needs only E u = -STEP grad F
    and E|u|^2 <= STEP^2 MOMENT. The reasons also keep the start of the mean step in the domain, so where F is 0, and
    so least, its gradient is 0.
    """
    return taylor_step(premises, method, argument, reasons)[0]


def taylor_step(
    premises: Premises,
    method: Method,
    argument: Argument,
    reasons: tuple[Theorem[Keeps], ...],
    inflation: tuple[Expr, Expr] = (S.One, S.Zero),
    capped: tuple[Expr, ...] = (),
    spare: Expr = S.Zero,
) -> tuple[Step, list[Condition]]:
    """Taylor's step, and what holds on K. A rule may inflate MOMENT, cap more functions, and spare some of BEND."""
    context = premises.context
    insist(method in (GD, SGD), "a method with steps")
    moment, has_moment = context.second_moment(method)
    own = {DESCENT: context.potential.descent, MOMENT: inflation[0] * moment + inflation[1]}
    scope = _scope(premises, argument, own)
    insist(scope.is_fixed(STEP, BEND), "a constant step and bend")
    offered, (form, smooth) = _level_set(scope), context.potential_curvature
    premises.require(has_moment, smooth)
    scope.of_constants([below(0, STEP), below(0, BEND)])
    where = [*context.setting.domain, *scope.conditions, *(mapped(c, scope.meaning) for c in offered)]
    bends = at_most(form, (scope.names[BEND] - spare) * context.model.direction.squared_norm)
    Known(premises, where, argument.supports).require(bends)
    levels = [(x, scope.names[CAP]) for x in (context.potential.value, *capped)] if CAP in scope.names else []
    conditions = every_face(premises, reasons, method, levels, scope.names[STEP])
    size = method.change(1, STEP)
    step = Step(
        method,
        MappingProxyType(scope.names),
        (*conditions, *scope.conditions),
        POTENTIAL + size * DESCENT + size**2 * BEND * MOMENT / 2,
        CAP in scope.names,
        (*offered, at_most(0, MOMENT), any_of([UNSOLVED, equal(DESCENT, 0)])),
        (LOSS, POTENTIAL, DESCENT, MOMENT),
        rests=not method.is_random,
    )
    return step, where


@rule
def whole_step(premises: Premises, step: Expr, argument: Argument, low_faces: Conditions) -> Step:
    """N is the formula for Phi at the end of a step of GD, which must not exceed Phi, and must end in the domain.

    Each face holds at the end of the step, or caps Phi, which does not rise, or is among the `low_faces`: these hold
    wherever the formula for Phi is at most CAP.
    """
    context = premises.context
    setting, potential = context.setting, context.potential.value
    move = context.after_step(GD, step)
    scope = _scope(premises, argument, {STEP: step, NEXT: move(potential)})
    insist(scope.is_fixed(STEP), "a constant step")
    offered = _level_set(scope)
    where = [*setting.domain, *scope.conditions, *(mapped(c, scope.meaning) for c in offered)]
    known = Known(premises, where, argument.supports)
    known.require(at_most(scope.names[NEXT], potential))
    for face in setting.domain:
        if face in low_faces:
            insist(CAP in scope.names, "a level")
            Known(premises, [at_most(potential, scope.names[CAP])], argument.supports).require(face)
            known.require(*(mapped(need, move) for need in needs(potential)))
        elif not caps(setting, face, potential):
            known.require(mapped(face, move))
    names, defined = MappingProxyType(scope.names), (LOSS, POTENTIAL, NEXT)
    offered += (at_most(NEXT, POTENTIAL),)
    return Step(GD, names, scope.conditions, NEXT, CAP in scope.names, offered, defined, rests=False)


def caps(setting: Setting, face: Condition, potential: Expr) -> bool:
    if not (isinstance(face, Comparison) and face.relation in ("<", "<=")):
        return False
    return face.left == potential and setting.is_constant(face.right)
