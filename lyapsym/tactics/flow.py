"""The theorems for the flow. With an admissible potential, while the flow stays in the domain, g(F(w(t))) <= Phi0/t.

If also D >= mu Phi^(1 + p) on S(Phi0), then Phi(w(t)) lies below the solution of x' = -mu x^(1 + p) until F is 0.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sympy import Expr, symbols

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.scalars import TIME, apply
from lyapsym.logic.facts import standing
from lyapsym.logic.runs import TERM, comparison
from lyapsym.logic.scope import BOUND, CAP, COUNT, DESCENT, INITIAL, LAST, POTENTIAL
from lyapsym.logic.setting import PHI0
from lyapsym.logic.steps import flow_step
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Bounded, guarantee, own_rate, weakening
from lyapsym.tactics.chains import rising
from lyapsym.tactics.drafts import Draft
from lyapsym.tactics.results import FLOOR, RECIPROCAL, Result, speed_of, speed_through
from lyapsym.tactics.unrolling import EXCESS, HEIGHT, MU, Descent, along_curve, at_last_point

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_FALLS = "Along the flow `F` falls, and `Phi` falls at the rate `D >= g(F)`."
_PROGRESS = symbols("$progress")


def flow_results(tactics: "Tactics") -> Iterator[Result]:
    context = tactics.context
    if not (context.potential.usable and (stays := tactics.region.flow)):
        return
    level, supports = tactics.first.value, tactics.first.supports
    proof = (_FALLS, "Integrating up to time `t` gives `t*g(F) <= Phi0`.")
    yield Result(guarantee(context, _last_g(tactics), supports, stays), "flow descent", RECIPROCAL, proof, (INITIAL,))
    contraction = tactics.constants.contraction(level)
    height = contraction and tactics.constants.height(level)
    if contraction and height and (speed := speed_through(height.value, contraction.p)) != FLOOR:
        why = "As `D >= mu*Phi^(1 + p)`, `Phi` lies below the solution of that differential equation."
        theorem = guarantee(context, last_point(tactics, level), supports, stays)
        yield Result(theorem, "flow contraction", speed, (_FALLS, why, HEIGHT), (INITIAL, MU, EXCESS), height.value)


def _last_g(tactics: "Tactics") -> Theorem[Bounded]:
    """The bound g(F(w(t))) <= Phi0/t, which holds since Phi falls at least at the rate g(F) of the last point."""
    context, g = tactics.context, tactics.potential.g.value
    supports = [standing(context, "admissible"), rising(context, g, LAST, context.objective.value)]
    names = {INITIAL: tactics.first.value, TERM: apply(g, LAST), _PROGRESS: tactics.constants.progress}
    argument = Draft(context, names, supports=supports).argument(at_most(TERM, _PROGRESS), at_most(_PROGRESS, DESCENT))
    run = comparison(context, flow_step(context, None), INITIAL - COUNT * TERM, argument)
    draft = Draft(context, {INITIAL: names[INITIAL]})
    using = [draft.define(BOUND, INITIAL / TIME, names[INITIAL] / TIME), at_most(0, POTENTIAL)]
    return weakening(context, run, "last_g", 1 / TIME, draft.argument(*using))


def last_point(tactics: "Tactics", level: Expr) -> Theorem[Bounded]:
    """The bound on F at the flow's last point. A contraction and a height must be known at this level."""
    context, contraction, height = (
        tactics.context,
        tactics.constants.contraction(level),
        tactics.constants.height(level),
    )
    assert contraction and height
    draft = Draft(context, {INITIAL: level, CAP: level})
    draft.assume(at_most(INITIAL, CAP))
    return at_last_point(draft, along_curve(Descent(draft, flow_step(context, level)), contraction), height)


def rate_results(tactics: "Tactics") -> Iterator[Result]:
    """Yields the spec's own rate R as a guarantee from the start, if it is proved."""
    context, problem = tactics.context, tactics.problem
    has_rate = "R" in problem.functions and problem.flow_potential is None and context.start.point
    if has_rate and context.rate.is_true and context.objective.sound and (stays := tactics.region.flow):
        theorem = own_rate(context, stays)
        proof = ("The rate is true from every point of the domain, and the flow stays there.",)
        height = tactics.constants.height(PHI0) if context.hints.get("rate.bound") else None
        speed = speed_of(context.setting, theorem.statement.bound, TIME)
        yield Result(theorem, "The rate R", speed, proof, height=height.value if height else None)
