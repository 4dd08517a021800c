from sympy import S, exp, log, symbols

from lyapsym.calculus.scalars import Absolute
from lyapsym.logic import minimum
from tests.logic.bench import Bench, twin
from tests.logic.examples import (
    LOGISTIC,
    RAISED,
    UNKNOWN,
    forms_of,
)

x, a, p = symbols("x a p")
FAMILY = "var x; param p; assume p > 0, p <= {c}; F(x) = x^2"


@twin(minimum.exact_forms, RAISED, true=0, false=1)
def test_a_kink_has_no_hessian(bench, c):
    return (x**2 + c * Absolute(x),)


@twin(minimum.scaled_forms, LOGISTIC + UNKNOWN, true="1/4", false="1/5")
def test_the_bend_of_a_ridge(bench, c):
    return log(1 + exp(2 * a * x)), S.Zero, c, ()


@twin(minimum.summed_forms, FAMILY, true=1, false=4)
def test_a_sum_has_forms_of_its_own_spec(bench, c):
    source = bench if c == 1 else Bench(FAMILY.format(c=1), bench.prover)
    return ((minimum.scaled_forms(source.context, p * x**2, S.Zero, S(2), ()), forms_of(source)),)


@twin(minimum.strongly_convex, RAISED, true="1/2", false="2/5")
def test_strong_convexity(bench, c):
    return forms_of(bench), c, ()


@twin(minimum.smooth, RAISED, true=2, false="19/10")
def test_smoothness(bench, c):
    return minimum.strongly_convex(bench.context, forms_of(bench), S.Half, ()), forms_of(bench), c, False, ()


@twin(minimum.smooth, "var x; F(x) = x^4 + x^2" + UNKNOWN, true=16, false=10)
def test_generalised_smoothness(bench, c):
    forms = forms_of(bench, x**4 + x**2)
    return minimum.strongly_convex(bench.context, forms, S.Half, ()), forms, c, True, ()


@twin(minimum.gradient_at_start, "var x; F(x) = x^2 + x + {c}*x^4" + UNKNOWN, true=0, false=1, can_be_stated=False)
def test_only_a_smooth_gradient_grows_linearly(bench, c):
    return (True,)


@twin(minimum.variance_by_gradient, "var x; random a ~ choice(1, 3); f(x) = x^2 + a*x" + UNKNOWN, true=1, false="9/10")
def test_the_variance_by_the_gradient(bench, c):
    return c, ()


@twin(minimum.variance_of_ridge, LOGISTIC + UNKNOWN, true=1, false="1/5")
def test_the_variance_of_a_ridge(bench, c):
    return S.One, (c,), ()


@twin(minimum.variance_of_ridge, "var x; random a ~ choice(1, 3); f(x) = (a*x - 1)^2" + UNKNOWN, true=4, false="1/100")
def test_the_variance_of_a_ridge_that_grows(bench, c):
    assert bench.context.check("objective")
    return c, (c * 15, c * 82), ()
