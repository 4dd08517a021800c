"""The rules that turn what is known of a run into the guarantee that is printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal, get_args

from sympy import Expr, Mul, S, Symbol

from lyapsym.calculus.conditions import Condition, Junction, at_most, entries_of
from lyapsym.calculus.scalars import TIME, apply
from lyapsym.calculus.substitution import all_parts
from lyapsym.calculus.words import coefficients
from lyapsym.kernel.goal import Effort
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions
from lyapsym.logic.known import Known, is_identity, needs, needs_of
from lyapsym.logic.method import FLOW, Method
from lyapsym.logic.one_loss import Least
from lyapsym.logic.runs import TERM, Mode, Run
from lyapsym.logic.scope import BOUND, CAP, INITIAL, LOSS, POTENTIAL, STEP, SUM, Argument, Scope
from lyapsym.logic.staying import Stays
from lyapsym.logic.steps import UNSOLVED
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

Measure = Literal["mean_g", "last_g", "last_F"]


@dataclass(frozen=True)
class Bounded:
    """From any point of the domain with Phi <= INITIAL, the measure is at most BOUND, in the sense of a `Run`."""

    method: Method
    names: Mapping[Symbol, Expr]
    conditions: Conditions
    mode: Mode
    measure: Measure


@dataclass(frozen=True)
class Rate:
    """From each start of the spec, the method stays in the domain, and its measure is at most `bound`.

    That is so for each T >= 1, t > 0 and 0 < delta < 1 that meet the conditions. `Phi0` is any positive number that
    is at least Phi at the start, or else the one that --set gives. For `best_grad` it is at least F there.
    """

    method: Method
    step: Expr | None
    measure: Measure | Literal["last_local", "best_grad"]
    mode: Mode
    bound: Expr
    conditions: Conditions
    names: Mapping[Symbol, Expr]
    """What the names in its derivation stand for."""
    least: Least | None = None
    """The value from which the measure is taken, where it has been enclosed. `last_local` needs one."""


@rule
def weakening(premises: Premises, theorem: Theorem[Run], measure: Measure, scale: Expr, argument: Argument) -> Bounded:
    """If `measure - BOUND <= scale*(value - top)` at the end of the run, for a constant scale >= 0, the bound follows.

    Unless the run is known only in the mean, that inequality may itself use `value <= top`.
    """
    run, context = theorem.statement, premises.context
    insist(measure in get_args(Measure), "a measure")
    progress = apply(context.potential.g.value, context.objective.value)
    own = {} if measure == "last_F" else {TERM: progress}
    scope = Scope(premises, argument._replace(names=(*argument.names, *own.items())), run.names, run.conditions)
    insist(scope.is_fixed(BOUND, scale), "a constant bound and scale")
    insist(measure != "mean_g" or (run.value.has(SUM) and run.if_solved is None), "a sum over all the steps")
    quantity = {"mean_g": SUM / context.setting.steps, "last_g": TERM, "last_F": LOSS}[measure]
    state = (at_most(0, INITIAL), at_most(0, SUM), *(run.if_solved or ()))
    # At a zero of F each measure of the last point is 0.
    scope.of_constants([at_most(0, scale), *[at_most(0, BOUND)] * (run.if_solved is not None)], state)
    offered = (
        at_most(0, LOSS),
        at_most(0, POTENTIAL),
        *[at_most(POTENTIAL, CAP)] * run.step.is_capped,
        *[at_most(run.value, run.top)] * (run.mode != "expectation"),
        *[UNSOLVED] * (run.if_solved is not None),
    )
    claim = at_most(quantity, BOUND + scale * (run.value - run.top))
    scope.at_each_point([claim], state, offered, (LOSS, POTENTIAL, *own))
    return Bounded(run.step.method, MappingProxyType(scope.names), scope.conditions, run.mode, measure)


@rule
def guarantee(premises: Premises, theorem: Theorem[Bounded], supports: Facts, stays: Theorem[Stays] | None) -> Rate:
    """Each start of the spec lies in the domain, with Phi <= INITIAL. The flow also needs a reason to stay there.

    A step must be the spec's own, if it has one, and defined as that is written.
    """
    bounded, context = theorem.statement, premises.context
    setting, names, step = context.setting, bounded.names, None
    context.start.require_below(premises, context.potential.value, names[INITIAL], supports)
    conditions = bounded.conditions
    if bounded.method.is_continuous:
        conditions += _staying(stays)
    else:
        step = names[STEP]
        insist(setting.own_step is None or is_identity(at_most(step, setting.own_step)), "the spec's own step")
        conditions += setting.step_guards
    constants = {name: value for name, value in names.items() if setting.is_constant(value)}
    left = open_conditions(premises, conditions, tuple(constants.values()))
    clock = setting.steps if bounded.method.is_continuous else TIME
    insist(
        not any(clock in all_parts(entry) for entry in (*constants.values(), *entries_of(*left))),
        "the method's own clock",
    )
    return Rate(bounded.method, step, bounded.measure, bounded.mode, names[BOUND], left, MappingProxyType(constants))


@rule
def own_rate(premises: Premises, stays: Theorem[Stays]) -> Rate:
    """The spec's R is true from every point of the domain for as long as the flow stays there."""
    context, setting = premises.context, premises.context.setting
    has_rate = "R" in setting.problem.functions and setting.problem.flow_potential is None
    insist(has_rate and context.start.point, "a rate, and a start that is one point")
    premises.require(context.objective.sound, context.rate.is_true)
    assert context.start.point
    bound = setting.plain(context.model.at(context.rate.value, context.start.point))
    left = open_conditions(premises, _staying(stays), ())
    return Rate(FLOW, None, "last_F", "always", bound, left, MappingProxyType({}))


def _staying(stays: Theorem[Stays] | None) -> Conditions:
    insist(stays and isinstance(stays.statement, Stays), "a flow that stays in the domain")
    return stays.statement.conditions if stays else ()


def _is_unwritable(condition: Condition) -> bool:
    """The guard of a power with any exponent, or that each branch of an `if` is defined."""
    return isinstance(condition, Junction) or condition in needs_of(condition)


def _has_product_of_roots(condition: Condition) -> bool:
    products = (node for entry in entries_of(condition) for x in coefficients(entry) for node in x.atoms(Mul))
    return any(sum(x.is_Pow and abs(x.exp) == S.Half and bool(needs(x)) for x in node.args) > 1 for node in products)


def open_conditions(premises: Premises, conditions: Conditions, values: tuple[Expr, ...]) -> Conditions:
    """The conditions to print: a few that imply the others, and that all of them and the values are defined.

    In print a power may have a negative base, and a product of roots becomes one root. A condition that has either
    then does not imply its own guards, so these come before it.
    """
    setting, decider = premises.context.setting, premises.context.decider
    implicit = [*(need for c in conditions for need in needs_of(c)), *(need for x in values for need in needs(x))]
    late = [c for c in conditions if any(map(_is_unwritable, needs_of(c))) or _has_product_of_roots(c)]
    guarded = (part for c in late for part in (*needs_of(c), c))
    left: list[Condition] = []
    for condition in dict.fromkeys((*(c for c in conditions if c not in late), *guarded, *implicit)):
        if is_identity(condition) or Known(premises, left).is_plain(condition):
            continue
        for given in dict.fromkeys([(), tuple(left)]):
            where = [*setting.result_ranges(*entries_of(condition, *given)), *given]
            if found := decider.prove(where, condition, "a side condition", Effort.QUICK):
                premises.require(found)
                break
        else:
            insist(not _is_unwritable(condition), "conditions that can be written down")
            left.append(condition)
    return tuple(left)
