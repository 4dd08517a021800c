from sympy import S, exp, symbols

from lyapsym.calculus.conditions import at_most, below
from lyapsym.logic import runs
from lyapsym.logic.facts import from_goals
from lyapsym.logic.method import GD, SGD
from lyapsym.logic.runs import CHANCE, RATIO, TERM
from lyapsym.logic.scope import CAP, COUNT, DESCENT, INITIAL, NEXT, POTENTIAL, POWER, SUM, Argument
from lyapsym.logic.steps import flow_step, taylor, whole_step
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
    FROM_ONE,
    NOISY,
    QUARTER,
    contraction,
    sized,
)

x, delta, number = symbols("x delta $number")


test_a_geometric_run = twin(runs.induction, BOWL, true="1/4", false="1/5")(contraction)


@twin(runs.induction, BOWL, true="3/4", false="4/5")
def test_a_sum_over_the_steps(bench, c):
    using = (at_most(NEXT + TERM, POTENTIAL), at_most(0, TERM))
    argument = Argument((FROM_ONE, (TERM, c * x**2)), using=using)
    return whole_step(bench.context, QUARTER, Argument(), ()), POTENTIAL + SUM, False, argument


@twin(runs.induction, NOISY, true="1/12", false="1/24")
def test_noise_leaves_a_floor(bench, c):
    step = taylor(bench.context, SGD, sized(QUARTER, S(2)), ())
    using = (at_most(step.statement.upper, RATIO * POTENTIAL + (1 - RATIO) * number), at_most(0, RATIO))
    argument = Argument((FROM_ONE, (RATIO, QUARTER), (number, c)), using=using)
    return step, POWER * (POTENTIAL - number), False, argument


@twin(runs.ville, "var x; random a ~ choice(2, -1/2); f(x) = a*x^2; Phi(x) = x^2; start x = 1", true=1, false="1/4")
def test_the_level_is_high_enough_for_the_chance(bench, c):
    step = taylor(bench.context, SGD, sized(QUARTER, S(2), (CAP, c / delta)), ())
    using = (at_most(step.statement.upper, POTENTIAL), at_most(INITIAL, CHANCE * CAP), at_most(INITIAL, CAP))
    return step, POTENTIAL, CAP, Argument((FROM_ONE, (CHANCE, delta)), using=(*using, below(0, CAP)))


@twin(runs.comparison, BOWL, true=4, false="9/2")
def test_the_flow_below_a_curve(bench, c):
    curve = INITIAL * exp(-number * COUNT)
    using = (at_most(number * POTENTIAL, DESCENT), below(0, number), at_most(curve, POTENTIAL))
    return flow_step(bench.context, None), curve, Argument((FROM_ONE, (number, c)), using=using)


@twin(runs.comparison, BOWL, true="3/4", false=4)
def test_descent_below_a_curve(bench, c):
    step, curve = taylor(bench.context, GD, sized(QUARTER, S(2), (CAP, S.One)), ()), 1 / (1 + number * COUNT)
    upper, slope = step.statement.upper, curve.diff(COUNT)
    given = (at_most(upper, POTENTIAL - number * POTENTIAL**2), below(0, number), at_most(0, COUNT))
    falls = from_goals(bench.context, (*given, at_most(curve, POTENTIAL)), at_most(upper - POTENTIAL, slope))
    using = (
        falls.statement.conclusion,
        at_most(upper, POTENTIAL),
        given[1],
        at_most(INITIAL, 1),
        at_most(INITIAL, CAP),
    )
    return step, curve, Argument((FROM_ONE, (number, c)), using=using, supports=(falls,))
