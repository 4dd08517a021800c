"""Finds a level near the start below which SGD keeps off every face, if need be by adding a guard to the potential."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sympy import Expr, Rational, S

from lyapsym.calculus.conditions import Comparison, Condition, at_most
from lyapsym.calculus.scalars import Greatest
from lyapsym.calculus.simplify import expand, tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.established import Facts
from lyapsym.logic.faces import AWAY, barrier
from lyapsym.logic.facts import from_goals
from lyapsym.logic.high_moments import Guards
from lyapsym.tactics.chains import tried
from lyapsym.tactics.inference import Wanted
from lyapsym.tactics.region import Reason

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_RISES = (S(3), S.One, *(Rational(1, 4**k) for k in range(1, 5)))
_UNGUARDED = 4
"""How many of `_RISES` are tried without a guard."""
_DEPTHS = (S.One, S.Half, Rational(1, 8), Rational(1, 64))


@dataclass(frozen=True)
class Enclosure:
    rise: Expr
    level: Expr
    reasons: tuple[Reason, ...]
    guards: Guards = ()
    supports: Facts = ()


def _level(tactics: "Tactics", rise: Expr) -> Expr:
    return tidy((1 + rise) * tactics.first.value)


def plain_enclosure(tactics: "Tactics") -> Enclosure | None:
    """The widest of a few level sets that keeps off the edge of the domain."""
    for rise in _RISES[:_UNGUARDED]:
        if (reasons := tactics.region.barriers(level := _level(tactics, rise))) is not None:
            return Enclosure(rise, level, reasons)
    return None


def guarded_enclosure(tactics: "Tactics") -> Enclosure | None:
    """A level set that guards keep off the faces which it meets but from which the flow draws away, or None."""
    if not (tactics.start.is_given and tactics.check("region") and not tactics.context.boundary.wild):
        return None
    return next(filter(None, (_guarded(tactics, rise) for rise in _RISES)), None)


def _guarded(tactics: "Tactics", rise: Expr) -> Enclosure | None:
    context, level, reasons, guards = tactics.context, _level(tactics, rise), [], []
    supports: Facts = ()
    for face in context.boundary.faces:
        if not (reason := tactics.region.barrier(face, tactics.potential.value, level)):
            found = (tried(_kept_off, tactics, face, guard, level) for guard in _guards(tactics, face, level))
            if not (kept := next(filter(None, found), None)):
                return None
            reason, guard, facts = kept
            guards.append(guard)
            supports += facts
        reasons.append(reason)
    return Enclosure(rise, level, tuple(reasons), tuple(guards), (*supports, *tactics.first.supports))


def _guards(tactics: "Tactics", face: Condition, level: Expr) -> Iterator[Expr]:
    """Yields guards for a face: a conserved quantity that it caps along with the potential, or else walls inside it."""
    if not (isinstance(face, Comparison) and (depth := _first_depth(tactics, face.gap))):
        return
    rest = face.gap + tactics.potential.value
    if not tactics.context.model.moves(rest):
        return  # It caps the potential alone, so a lower level serves.
    if expand(tactics.objective.descent(rest)) == 0:
        yield from [tactics.start.at(rest) - rest] if tactics.start.point else []
        return
    for share in _DEPTHS:
        yield 2 * level * Greatest(1 - face.gap / (share * depth), S.Zero) ** 2


def _first_depth(tactics: "Tactics", gap: Expr) -> Expr | None:
    """A positive lower bound on `gap` at the start, or None."""
    setting = tactics.setting
    if tactics.start.point:
        depth = tactics.start.at(gap)
        return None if setting.decider.quickly([], at_most(depth, 0)) else depth
    bound = tactics.inference.bound(Wanted(AWAY, (*setting.start, *setting.domain), (S.One,), gap))
    return 1 / bound.value if bound and bound.value != 0 else None


def _kept_off(
    tactics: "Tactics", face: Condition, guard: Expr, level: Expr
) -> tuple[Reason, tuple[Expr, Expr], Facts] | None:
    context, constants = tactics.context, tactics.constants
    falling = at_most(0, tactics.objective.descent(guard))
    falls = from_goals(context, constants.level_set(level), falling, label=AWAY, effort=Effort.QUICK)
    reason = barrier(context, face, guard if guard.has(Greatest) else tactics.potential.value + guard, level, ())
    form, _ = tactics.setting.regularity.curvature(guard, tactics.setting.domain, "domain")
    bend = constants.on_level(Wanted(AWAY, (), (form,), context.model.direction.squared_norm), level)
    return (reason, (guard, bend.value), (falls, bend.fact)) if bend else None
