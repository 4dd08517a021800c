"""The rule that keeps SGD below a fixed multiple of the start's level, by the variance of its steps."""

from types import MappingProxyType

from sympy import Expr, Rational, symbols

from lyapsym.calculus.conditions import at_most, below, equal
from lyapsym.logic.method import SGD
from lyapsym.logic.runs import CHANCE, FIRST_POWER, RATIO, Run, run_scope
from lyapsym.logic.scope import BEND, CAP, DESCENT, INITIAL, MOMENT, POTENTIAL, STEP, Argument
from lyapsym.logic.steps import Step
from lyapsym.logic.theorem import Premises, Theorem, insist, rule

SLOPE, VARIANCE, REST, TOP = symbols("$A $B $rest $top")


def risk_factor(rise: Expr) -> Expr:
    """A fifth of the rise goes to the second-order terms, and the rest to the martingale."""
    return Rational(10, 9) * (5 / (2 * rise) + 25 * (1 + rise) / (8 * rise**2))


@rule
def near_start(premises: Premises, theorem: Theorem[Step], rise: Expr, argument: Argument) -> Run:
    """Let CAP = (1 + rise) Phi0, and on K let E|g|^2 <= A D + B for the sample gradient g, with eta rho A <= 1/5.

    A step of SGD is Taylor's, so N = Phi - eta D + M + eta^2 rho |g|^2/2, with M of mean 0. Its faces hold along any
    path, so N >= 0 for the step -grad(Phi)/rho too, and |grad Phi|^2 <= 2 rho CAP. Until the run leaves K, each step
    lowers the mean of Phi by 9 eta D/10, up to the noise, so the sum of eta^2 |g|^2 has a mean of at most
    S = 10 (eta A Phi0 + eta^2 B T)/9. To leave, the last terms of N must add up to a fifth of the rise, or the M to the
    rest. By Markov's and Kolmogorov's inequalities that has a chance of at most delta/2. The mean of Phi over the runs
    that stay contracts by RATIO towards REST, and Markov's inequality takes the other half of delta.
    """
    step, setting = theorem.statement, premises.context.setting
    scope = run_scope(premises, step, argument)
    insist(step.method == SGD and step.is_capped, "steps of SGD below a level")
    insist(isinstance(rise, Rational) and rise > 0, "a positive rise")
    insist(scope.is_fixed(SLOPE, VARIANCE, RATIO, REST, TOP), "constants for the noise and the contraction")
    insist(scope.names.get(CHANCE) == setting.delta_value, "a name for delta")
    squares = STEP * SLOPE * INITIAL + STEP**2 * VARIANCE * setting.steps
    scope.of_constants(
        [
            *(below(0, name) for name in (INITIAL, TOP)),
            *(at_most(0, name) for name in (SLOPE, VARIANCE, RATIO, REST)),
            equal(CAP, (1 + rise) * INITIAL),
            at_most(5 * STEP * BEND * SLOPE, 1),
            at_most(2 * risk_factor(rise) * BEND * squares, CHANCE * INITIAL),
            at_most(RATIO, 1),
            at_most(2 * (FIRST_POWER * INITIAL + REST), CHANCE * TOP),
        ]
    )
    contracts = at_most(step.upper, RATIO * POTENTIAL + (1 - RATIO) * REST)
    claims = [at_most(0, DESCENT), at_most(MOMENT, SLOPE * DESCENT + VARIANCE), contracts]
    scope.at_each_point(claims, (), step.offered, step.defined)
    return Run(step, MappingProxyType(scope.names), scope.conditions, "probability", POTENTIAL, TOP)
