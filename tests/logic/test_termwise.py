from sympy import S, symbols

from lyapsym.logic import termwise
from tests.logic.bench import Bench, twin

x, y, p = symbols("x y p")
PLANE = "var x, y; F(x, y) = x^2 + y^2"
FAMILY = "var x; param p; assume p > 0, p <= {c}; F(x) = p*x^2"


def slack(bench, term):
    return termwise.slack_of_term(bench.context, term, False, S(4), ())


@twin(termwise.slack_of_term, PLANE, true=4, false="39/10")
def test_a_term(bench, c):
    return 3 * x**2, False, c, ()


@twin(termwise.slack_of_term, PLANE, true=4, false="39/10")
def test_a_ridge(bench, c):
    return 3 * (x + 2 * y) ** 2, True, c, ()


@twin(termwise.slack_of_sum, FAMILY, true=1, false=4)
def test_a_sum_has_terms_of_its_own_spec(bench, c):
    source = bench if c == 1 else Bench(FAMILY.format(c=1), bench.prover)
    return ((slack(source, p * x**2), slack(source, x**2)),)


@twin(termwise.psi_by_terms, "var x; F(x) = {c}*x^2", true=1, false="11/10")
def test_the_terms_are_those_of_the_loss(bench, c):
    return (slack(bench, x**2),)


@twin(termwise.chi_by_rows, "var x; random a ~ choice(1, {c}); f(x) = a*x^2", true=3, false=30)
def test_the_rows_are_those_of_the_data(bench, c):
    return ((slack(bench, x**2), slack(bench, 3 * x**2)),)
