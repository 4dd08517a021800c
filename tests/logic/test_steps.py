from sympy import Rational, S

from lyapsym.logic import steps
from lyapsym.logic.faces import barrier
from lyapsym.logic.method import GD, SGD
from lyapsym.logic.scope import CAP, Argument
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
    NOISY,
    QUARTER,
    sized,
)


@twin(steps.flow_step, "var x; F(x) = x^2; Phi(x) = x^2 - {c}; g(z) = z; start x = 1", true=0, false="1/10")
def test_the_flow_needs_a_potential(bench, c):
    return (None,)


@twin(steps.taylor, BOWL, true=2, false="19/10")
def test_the_bend_bounds_the_hessian(bench, c):
    return GD, sized(QUARTER, c), ()


@twin(steps.taylor, NOISY, true=2, false="19/10")
def test_the_bend_bounds_the_hessian_with_noise(bench, c):
    return SGD, sized(QUARTER, c), ()


@twin(steps.taylor, BOWL + "; domain x > -{c}", true=2, false="1/4")
def test_each_face_has_its_reason(bench, c):
    reasons = (barrier(bench.context, bench.face, bench.context.potential.value, S.One, ()),) if c > 1 else ()
    return GD, sized(Rational(3, 4), S(2), (CAP, S.One)), reasons


@twin(steps.whole_step, BOWL, true=1, false="11/10")
def test_a_whole_step_does_not_raise_the_potential(bench, c):
    return c, Argument(), ()


@twin(steps.whole_step, BOWL + "; domain x > 0", true="2/5", false="3/5")
def test_a_whole_step_ends_in_the_domain(bench, c):
    return c, Argument(), ()
