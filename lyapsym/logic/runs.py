"""The rules that go from one step to a whole run.

The first two take a function U of the potential, the number k of steps done, SUM, the sum of the name TERM over the
points before, and POWER, which is RATIO^(T - k). It is read as a(k) Phi + c(k) SUM + r(k).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

from sympy import Expr, S, Symbol, symbols

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.guards import smoothness_conditions
from lyapsym.calculus.scalars import TIME, kinks_in
from lyapsym.logic.facts import Conditions
from lyapsym.logic.scope import CAP, COUNT, INITIAL, LAST, LOSS, POTENTIAL, POWER, SUM, Argument, Scope
from lyapsym.logic.steps import UNSOLVED, Step
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

TERM, RATIO, FIRST_POWER, CHANCE = symbols("$term $q $first_power $delta")
Mode = Literal["always", "expectation", "probability"]


@dataclass(frozen=True)
class Run:
    """From any point of the domain with Phi <= INITIAL, the run stays in K, and ends with `value` <= `top`.

    That is so always, or with probability at least 1 - delta, or else it stays always and the mean of `value` is at
    most `top`. It ends after T steps, or at time t, and the flow is only known to get there if it stays in the domain.
    """

    step: Step
    names: Mapping[Symbol, Expr]
    conditions: Conditions
    mode: Mode
    value: Expr
    top: Expr
    if_solved: Conditions | None = None
    """Unless this is None, the run may instead end where F is 0, and only these conditions are known."""


class Affine:
    """U before a step, after it, at the start and at the end. In the first two, POWER has its value after the step."""

    def __init__(self, function: Expr, steps: Symbol) -> None:
        self.slopes = [differentiate(function, name) for name in (POTENTIAL, SUM)]
        self.rest = function.xreplace({POTENTIAL: S.Zero, SUM: S.Zero})
        self.value = self.slopes[0] * POTENTIAL + self.slopes[1] * SUM + self.rest
        self.has_sum, self.has_power = self.value.has(SUM), self.value.has(POWER)
        self.now = self.value.xreplace({POWER: RATIO * POWER})
        self.first = self.value.xreplace({POTENTIAL: INITIAL, SUM: S.Zero, COUNT: S.Zero, POWER: FIRST_POWER})
        self.last = self.value.xreplace({COUNT: steps, POWER: S.One})

    def later(self, potential: Expr) -> Expr:
        return self.value.xreplace({POTENTIAL: potential, SUM: SUM + TERM, COUNT: COUNT + 1})

    def signs(self, *parts: Expr) -> list[Condition]:
        """The conditions that each part is not negative, before a step and after it."""
        return [at_most(0, x.xreplace(shift)) for x in parts for shift in ({POWER: RATIO * POWER}, {COUNT: COUNT + 1})]


def run_scope(premises: Premises, step: Step, argument: Argument) -> Scope:
    ratio = dict(argument.names).get(RATIO)
    own = {} if ratio is None else {FIRST_POWER: ratio**premises.context.setting.steps}
    insist(RATIO not in step.names and FIRST_POWER not in step.names, "to name the ratio itself")
    scope = Scope(premises, argument, {**step.names, **own}, step.conditions)
    insist(scope.is_fixed(INITIAL), "a constant bound at the start")
    return scope


def begin(premises: Premises, step: Step, function: Expr, argument: Argument) -> tuple[Scope, Affine, Conditions]:
    """The scope of a run, its function U, and what is known of the state before each of the T steps."""
    scope, steps = run_scope(premises, step, argument), premises.context.setting.steps
    u = Affine(function, steps)
    insist(not step.method.is_continuous, "a method with steps")
    insist(scope.is_fixed(*u.slopes, u.rest, but=[COUNT, POWER]), "a function that is affine in Phi and the sum")
    insist(not u.has_sum or TERM in scope.names, "a term to sum")
    insist(not u.has_power or scope.is_fixed(RATIO), "a constant ratio")
    insist(not any(value.has(LAST) for value in scope.names.values()), "names that do not know the future")
    scope.of_constants([at_most(0, RATIO)] * u.has_power)
    state = (at_most(0, INITIAL), at_most(0, COUNT), at_most(COUNT + 1, steps), at_most(0, SUM), at_most(0, POWER))
    return scope, u, (*state, *[at_most(0, FIRST_POWER)] * u.has_power)


def falls(u: Affine, step: Step) -> list[Condition]:
    return [at_most(u.later(step.upper), u.now), *[at_most(0, TERM)] * u.has_sum]


@rule
def induction(
    premises: Premises, theorem: Theorem[Step], function: Expr, until_solved: bool, argument: Argument
) -> Run:
    """If U rises with Phi and SUM, and is no greater with `upper` for Phi after a step, its mean never rises.

    With noise, K must be the whole domain, and the means exist as Phi and SUM are not negative. Without, U is at most
    its first value before each step, and that invariant must give `upper` <= CAP. If the run rests at a zero of F,
    the steps may be taken `until_solved`.
    """
    step = theorem.statement
    scope, u, state = begin(premises, step, function, argument)
    insist(not (step.method.is_random and step.is_capped), "Ville's inequality to keep a noisy run below a level")
    insist(not until_solved or (step.rests and not u.has_sum), "a run that rests, and no sum")
    if_solved = (at_most(0, u.first),) if until_solved else None
    scope.of_constants([*u.signs(*u.slopes), *[at_most(INITIAL, CAP)] * step.is_capped, *(if_solved or ())], state)
    invariant = [] if step.method.is_random else [at_most(u.now, u.first)]
    claims = [*falls(u, step), *[at_most(step.upper, CAP)] * step.is_capped]
    scope.at_each_point(claims, state, (*step.offered, *invariant, *[UNSOLVED] * until_solved), step.defined)
    mode: Mode = "expectation" if step.method.is_random else "always"
    return Run(step, MappingProxyType(scope.names), scope.conditions, mode, u.last, u.first, if_solved)


@rule
def ville(premises: Premises, theorem: Theorem[Step], function: Expr, threshold: Expr, argument: Argument) -> Run:
    """Let U be as for induction, not negative, and at least `threshold` wherever Phi >= CAP.

    Stop the run at the first N above CAP, and take that for Phi. Then U is a non-negative supermartingale, and by
    Ville's inequality it stays below `threshold`, so that the run is never stopped, with probability at least
    1 - U_0/threshold.
    """
    step, setting = theorem.statement, premises.context.setting
    scope, u, state = begin(premises, step, function, argument)
    insist(step.is_capped and scope.is_fixed(threshold), "a level and a constant threshold")
    if u.has_power:
        scope.of_constants([below(0, RATIO), at_most(RATIO, 1)])
        state += (below(0, FIRST_POWER), at_most(FIRST_POWER, POWER))
    insist(scope.names.get(CHANCE) == setting.delta_value, "a name for delta")
    escaped = u.value.xreplace({POTENTIAL: CAP, SUM: S.Zero, COUNT: COUNT + 1})
    limits = [below(0, threshold), at_most(u.first, CHANCE * threshold), at_most(threshold, escaped)]
    scope.of_constants([*u.signs(*u.slopes, u.rest), *limits, at_most(INITIAL, CAP)], state)
    scope.at_each_point(falls(u, step), state, step.offered, step.defined)
    return Run(step, MappingProxyType(scope.names), scope.conditions, "probability", u.last, threshold)


@rule
def comparison(premises: Premises, theorem: Theorem[Step], curve: Expr, argument: Argument) -> Run:
    """Let B be C^1 in the time COUNT, with B(0) >= INITIAL. If `upper` - Phi <= B' wherever Phi >= B, then Phi <= B.

    For Phi - B does not rise while it is positive. This is so of the flow, and of the polygon through the values of
    Phi along GD if they fall: on each side of it, Phi was at least as great when the step began. It is asked only
    while F > 0. F falls along the flow, so there B may use LAST, the value at the end, which is no greater.
    """
    step, steps = theorem.statement, premises.context.setting.steps
    scope, is_flow = run_scope(premises, step, argument), step.method.is_continuous
    setting, end = premises.context.setting, TIME if is_flow else steps
    later = [name for name, value in scope.names.items() if value.has(LAST)]
    insist(step.rests and (is_flow or not later), "a run that rests, and no future but the flow's")
    insist(all(setting.is_constant(scope.names[name], LAST) for name in later), "the future in constants alone")
    insist(scope.is_fixed(curve, but=[COUNT, *later]) and not kinks_in(curve), "a smooth curve")
    state, top = (at_most(0, INITIAL), at_most(0, COUNT), at_most(COUNT, end)), curve.xreplace({COUNT: end})
    smooth = smoothness_conditions(curve, 1, lambda part: part.has(COUNT))
    starts = [at_most(INITIAL, curve.xreplace({COUNT: S.Zero})), *[at_most(INITIAL, CAP)] * step.is_capped]
    if_solved = () if later else (at_most(0, top),)
    scope.of_constants([*smooth, *starts, *if_solved], state)
    offered = (*step.offered, UNSOLVED, *[below(0, LAST), at_most(LAST, LOSS)] * bool(later))
    slope = at_most(step.upper - POTENTIAL, differentiate(curve, COUNT))
    scope.at_each_point([slope], state, (*offered, at_most(curve, POTENTIAL)), step.defined)
    if not is_flow:
        scope.at_each_point([at_most(step.upper, POTENTIAL)], state, offered, step.defined)
    names = {name: value.xreplace({LAST: scope.names[LOSS]}) for name, value in scope.names.items()}
    return Run(step, MappingProxyType(names), scope.conditions, "always", POTENTIAL, top, if_solved)
