from sympy import S, Symbol

from lyapsym.calculus.conditions import at_most
from lyapsym.logic import weakening
from lyapsym.logic.runs import FIRST_POWER, induction
from lyapsym.logic.scope import BOUND, INITIAL, LOSS, POTENTIAL, Argument
from lyapsym.logic.staying import flow_stays
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
    QUARTER,
    contraction,
)


def last_loss(bench, c):
    using = (at_most(LOSS, POTENTIAL), at_most(INITIAL * FIRST_POWER, BOUND))
    argument = Argument(((BOUND, c * QUARTER ** Symbol("T")),), using=using)
    return induction(bench.context, *contraction(bench, QUARTER)), "last_F", S.One, argument


test_the_bound_is_no_less_than_the_top = twin(weakening.weakening, BOWL, true=1, false="9/10")(last_loss)


def from_the_start(bench, c):
    return weakening.weakening(bench.context, *last_loss(bench, 1)), (), None


test_the_start_is_low_enough = twin(
    weakening.guarantee, "var x; F(x) = x^2; Phi(x) = x^2; start x = {c}", true=1, false="11/10"
)(from_the_start)
test_every_start_is_low_enough = twin(
    weakening.guarantee, "var x; F(x) = x^2; Phi(x) = x^2; start x^2 <= {c}", true=1, false=4
)(from_the_start)
test_the_step_is_that_of_the_spec = twin(weakening.guarantee, BOWL + "; step {c}", true="1/4", false="1/5")(
    from_the_start
)


@twin(weakening.own_rate, BOWL + "; R(x, t) = x^2*exp(-{c}*t)", true=4, false="9/2")
def test_the_rate_of_the_spec_is_true(bench, c):
    return (flow_stays(bench.context, (), (), ()),)
