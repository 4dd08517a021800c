"""The rule that keeps SGD near the start's level at a cost of a power of log(1/delta), by high moments of the noise."""

from types import MappingProxyType

import sympy
from sympy import Expr, Rational, S, symbols

from lyapsym.calculus.conditions import Condition, at_most, below
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.substitution import Part, all_parts
from lyapsym.calculus.words import Trace, block_of
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.known import Known
from lyapsym.logic.method import SGD
from lyapsym.logic.near_start import TOP
from lyapsym.logic.runs import RATIO, Run, begin, falls
from lyapsym.logic.scope import BEND, CAP, INITIAL, POTENTIAL, POWER, Argument
from lyapsym.logic.staying import Keeps
from lyapsym.logic.steps import taylor_step
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

DRIFT, LIFT = symbols("$drift $lift")
_MOST_OUTCOMES = 10**6

Guards = tuple[tuple[Expr, Expr], ...]
"""Functions that the flow never raises, each with a bound of its Hessian."""


def noise_degree(context: Context) -> tuple[int, int] | None:
    """k and N such that E|a + xi|^q <= (|a|^2 + N (q - 1)^k E|xi|^2)^(q/2) for q >= 2, any vector a, and the noise xi.

    This is hypercontractivity. It holds with N = 1 for polynomials of degree k in random signs (Bonami), and so in
    their sums and limits: uniform and normal noise. Any dependence on one of N > 2 equally likely outcomes adds 1 to
    the degree, and the factor N. A batch changes neither.
    """
    if "f" not in context.problem.functions:
        return None
    slope, keys, outcomes = along(context.objective.sample.value, context.model.direction), set[Part](), 1
    for noise in context.model.noises_in(all_parts(slope)):
        is_choice = noise.distribution == "choice"
        is_sign = is_choice and len(noise.arguments) <= 2 and not noise.rows
        if noise.distribution in ("normal", "uniform") or (is_sign and _degree(slope, {*noise.keys}) is not None):
            keys.update(noise.keys)
        elif noise.rows or (is_choice and noise.is_listed):
            outcomes *= len(noise.rows) or len(noise.arguments) ** len(noise.keys)
        else:
            return None
    if (degree := _degree(slope, keys)) is None or outcomes > _MOST_OUTCOMES:
        return None
    return degree + (outcomes > 1), outcomes if outcomes > 2 else 1


def _degree(expr: Expr, keys: set[Part]) -> int | None:
    """The degree of the formula in these keys, or None unless it is a polynomial in them."""
    if keys.isdisjoint(all_parts(expr)) or expr in keys:
        return int(expr in keys)
    if isinstance(meaning := getattr(expr, "meaning", None), Trace):
        letters = [x.upright for x in meaning.word if not keys.isdisjoint(all_parts(block_of(x)))]
        return len(letters) if keys.issuperset(letters) else None
    is_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    degrees = [_degree(part, keys) for part in expr.args] if is_power or expr.is_Add or expr.is_Mul else [None]
    if len(known := [x for x in degrees if x is not None]) < len(degrees):
        return None
    return known[0] * int(expr.exp) if is_power else max(known) if expr.is_Add else sum(known)


def inflation(context: Context, order: Expr) -> tuple[Expr, Expr]:
    """h and c such that, for moments up to q = order*log(2/delta), the noise acts as a mean square of h*MOMENT + c."""
    degree = noise_degree(context)
    insist(degree, "a sample gradient that is a polynomial in its noise")
    assert degree
    factor = degree[1] * (order * sympy.log(2 / context.setting.delta_value)) ** degree[0]
    variance = context.objective.variance
    return (S.One, (factor - 1) * variance) if context.setting.is_constant(variance) else (factor, S.Zero)


@rule
def high_moments(
    premises: Premises,
    function: Expr,
    scales: tuple[Expr, Expr],
    guards: Guards,
    reasons: tuple[Theorem[Keeps], ...],
    of_step: Argument,
    argument: Argument,
) -> Run:
    """For scales (lift, order) with order*log(lift) >= 2, put p = order*log(2/delta)/2, so that lift^-p <= delta/2.

    Let Psi be Phi plus the guards, which are not negative, and let each face have a reason on Psi <= CAP. Taylor's
    bound for Psi is not negative for any step, so it is a constant that is not negative plus the square of a vector
    that is affine in the noise. The same holds for Phi, as |grad Phi|^2 <= 2 BEND Phi. By hypercontractivity their
    p-norms obey the bound of the mean, with the variance inflated. So the p-th power of Psi + DRIFT*(T - k) is a
    supermartingale, and by Ville's inequality the run stays but for delta/2. Let U be as for induction, and not
    negative. Over the runs that stay its p-norm does not rise, and Markov's inequality takes the rest of delta.
    """
    context, (lift, order) = premises.context, scales
    setting, potential = context.setting, context.potential.value
    insist(all(isinstance(x, Rational) for x in scales) and lift > 1 and 2 * order >= 3, "a lift, and p >= 1/2")
    Known(premises, []).require(at_most(2, order * sympy.log(lift)), below(0, setting.delta_value))
    factor, shift = inflation(context, order)
    height = sum((guard for guard, _ in guards), potential)
    lower = (height, *(x for guard, _ in guards for x in (guard, potential + guard)))
    spare = sum((bend for _, bend in guards), S.Zero)
    step, where = taylor_step(premises, SGD, of_step, reasons, (factor, shift), lower, spare)
    insist(step.is_capped, "a level")
    scope, u, state = begin(premises, step, function, argument)
    insist(scope.is_fixed(DRIFT, TOP) and scope.names.get(LIFT) == lift, "constants for the drift, top and lift")
    if guards:
        _require_guards(premises, guards, where, of_step.supports)
        steepness = context.model.gradient(potential).squared_norm
        Known(premises, where, of_step.supports).require(at_most(steepness, 2 * step.names[BEND] * potential))
        context.start.require_below(premises, height, scope.names[INITIAL], of_step.supports)
    if u.has_power:
        scope.of_constants([at_most(RATIO, 1)])
        state += (at_most(POWER, 1),)
    room = [below(0, CAP), at_most(0, DRIFT), at_most(LIFT * (INITIAL + DRIFT * setting.steps), CAP)]
    scope.of_constants([*u.signs(*u.slopes, u.rest), *room, at_most(LIFT * u.first, TOP)], state)
    scope.at_each_point([*falls(u, step), at_most(step.upper, POTENTIAL + DRIFT)], state, step.offered, step.defined)
    return Run(step, MappingProxyType(scope.names), scope.conditions, "probability", u.last, TOP)


def _require_guards(premises: Premises, guards: Guards, where: list[Condition], supports: Facts) -> None:
    context = premises.context
    setting, size = context.setting, context.model.direction.squared_norm
    for guard, bend in guards:
        insist(setting.is_constant(guard, *context.model.variable_keys) and setting.is_constant(bend), "a guard")
        form, smooth = setting.regularity.curvature(guard, setting.domain, "domain")
        premises.require(smooth)
        Known(premises, setting.domain, supports).require(at_most(0, guard))
        falling = at_most(0, context.objective.descent(guard))
        Known(premises, where, supports).require(at_most(0, bend), at_most(form, bend * size), falling)
