"""The rules by which a path stays in the domain. Each face needs its own reason.

The path of GD or SGD is the polygon through its points. Were there a first moment at which a path leaves the domain,
the faces would hold in turn at that moment and just after it, each by its reason.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr

from lyapsym.calculus.conditions import (
    Condition,
    at_most,
)
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions
from lyapsym.logic.method import FLOW, Method
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

Levels = tuple[tuple[Expr, Expr], ...]
"""Functions of the vars, each with a constant that it does not exceed."""


@dataclass(frozen=True)
class Keeps:
    """A path from the start, on which the `levels` have held so far, does not first leave the domain by this face."""

    face: Condition | None
    """None for all of them."""
    method: Method | None
    """None for any continuous path."""
    levels: Levels = ()
    step: Expr | None = None
    """For GD, it holds at every positive step up to this one."""
    conditions: Conditions = ()


@dataclass(frozen=True)
class Stays:
    """From each start, the flow stays in the domain."""

    conditions: Conditions


def every_face(
    premises: Premises,
    reasons: Sequence[Theorem[Keeps]],
    method: Method,
    levels: Sequence[tuple[Expr, Expr]],
    step: Expr | None = None,
) -> Conditions:
    """The conditions under which the reasons keep this method in the domain, for as long as the levels hold."""
    kept = [reason.statement for reason in reasons]
    faces = {each.face for each in kept}
    if premises.context.setting.domain and None not in faces:
        insist(faces.issuperset(premises.context.boundary.faces), "a reason for each face")
    insist(all(each.method in (None, method) for each in kept), "reasons that serve the method")
    insist(all(level in levels for each in kept for level in each.levels), "reasons on the same level set")
    limits = [at_most(step, each.step) for each in kept if each.step is not None]
    return (*(condition for each in kept for condition in each.conditions), *limits)


@rule
def flow_stays(premises: Premises, levels: Levels, reasons: tuple[Theorem[Keeps], ...], supports: Facts) -> Stays:
    """Neither F nor an admissible potential rises along the flow, so they keep any levels that hold at the start."""
    context = premises.context
    premises.require(context.start.inside, *([context.objective.smooth] if context.setting.domain else []))
    for function, level in levels:
        if function != context.objective.value:
            insist(function == context.potential.value, "F or the potential")
            premises.require(context.potential.usable)
        context.start.require_below(premises, function, level, supports)
    return Stays(every_face(premises, reasons, FLOW, levels))
