"""The rule that bounds the least gradient along GD, for a loss of which no minimum is known."""

from types import MappingProxyType

from sympy import Expr, S

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.scalars import TIME
from lyapsym.logic.established import Facts
from lyapsym.logic.known import Known, is_identity
from lyapsym.logic.method import GD
from lyapsym.logic.setting import PHI0
from lyapsym.logic.theorem import Premises, insist, rule
from lyapsym.logic.weakening import Rate, open_conditions


@rule
def stationary(premises: Premises, step: Expr, bend: Expr, low: Expr, level: Expr, supports: Facts) -> Rate:
    """Let F >= low, with F <= level at the start, and let the Hessian be at most `bend` wherever F <= level.

    A step below 2/bend keeps to that level set, and lowers F by step (1 - step bend/2) |grad F|^2. So the least of the
    first T squared gradients is at most their sum over T. `Phi0` stands for any level of the start.
    """
    context, setting = premises.context, premises.context.setting
    model, objective, start = context.model, context.objective, context.start
    insist(not setting.domain and all(map(setting.is_constant, (step, bend, low, level))), "no domain, and constants")
    insist(
        not any(x.has(setting.steps, setting.delta, TIME) for x in (step, bend, low, level)), "constants of the spec"
    )
    insist(setting.own_step is None or is_identity(at_most(step, setting.own_step)), "the spec's own step")
    insist(level != PHI0 or "Phi0" not in setting.problem.settings, "a `Phi0` that is free")
    value, given = objective.written.value, [below(0, PHI0)] * any(x.has(PHI0) for x in (step, bend, low, level))
    if model.is_written:
        form, smooth = setting.regularity.curvature(value, [], "F")
        premises.require(setting.regularity.defined(objective.written, [], "F"), smooth)
        Known(premises, given, supports).require(at_most(low, value))
        within = Known(premises, [*given, at_most(value, level)], supports)
        within.require(at_most(form, bend * model.direction.squared_norm))
    else:
        insist(low == 0 and bend == context.decider.classes.constant("smooth"), "the constants of the class")
    if level != PHI0:
        insist(start.is_given and not level.has(PHI0), "a start")
        first = start.at(value) if start.point else value
        if first != level:
            Known(premises, start.on_params if start.point else setting.start, supports).require(at_most(first, level))
    gain = step * (1 - step * bend / 2)
    for condition in (below(0, step), below(S.Zero, 2 - step * bend)):
        premises.prove(given, condition, "a stable step")
    bound = (level - low) / (gain * setting.steps)
    left = open_conditions(premises, setting.step_guards, (step, bend, low, level, bound))
    return Rate(GD, step, "best_grad", "always", bound, left, MappingProxyType({}))
