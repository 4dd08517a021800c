from sympy import S, Symbol

from lyapsym.logic import basins
from tests.logic.bench import twin
from tests.logic.examples import (
    LOGISTIC,
    RAISED,
    UNKNOWN,
    forms_of,
)

x = Symbol("x")


@twin(basins.rows_on_ball, LOGISTIC + UNKNOWN, true="26/5", false="9/2")
def test_the_bend_of_rows_on_a_ball(bench, c):
    return (S.Zero,), S.One, forms_of(bench, S.Zero), ((S.One, c),), ()


@twin(basins.formula_on_ball, RAISED, true=1, false="11/10")
def test_the_forms_are_those_of_the_formula(bench, c):
    return (S.Zero,), S.One, forms_of(bench, c * x**2 + 1)


@twin(basins.basin, RAISED, true="1/8", false="1/7")
def test_the_ball_is_about_the_minimum(bench, c):
    return forms_of(bench), basins.formula_on_ball(bench.context, (c,), S.One, forms_of(bench)), S.Half, ()


@twin(
    basins.excess_at_start,
    "var x; random a ~ choice(1, {c}); f(x) = log(1 + exp(a*x))" + UNKNOWN,
    true=-2,
    false=2,
    can_be_stated=False,
)
def test_separable_rows_have_no_point_near_a_minimum(bench, c):
    return ()
