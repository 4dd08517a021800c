import pytest

from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Ring, coefficients, is_polynomial, pseudo_divide
from tests.kernel.goals import term


def test_equal_rational_functions_have_equal_ratios():
    first, second = term("1/(2*x) + exp(x)/y"), term("(y + 2*x*exp(x))/(y*x*2)")
    ring = Ring(first, second)
    assert ring.ratio(first) == ring.ratio(second)
    assert ring.atoms == [term("x"), term("y"), term("exp(x)")]


def test_a_polynomial_survives_the_way_to_a_term_and_back():
    written = term("(x - sqrt(y)/3)^3")
    ring = Ring(written)
    assert ring.polynomial(ring.term(ring.polynomial(written))) == ring.polynomial(written)


def test_pseudo_division_lowers_the_degree():
    ring = Ring(term("x + y"))
    p, divisor = ring.polynomial(term("x^3 + y*x + 1")), ring.polynomial(term("y*x^2 - 1"))
    scale, quotient, rest = pseudo_divide(p, divisor, 0)
    assert scale * p == quotient * divisor + rest
    assert len(coefficients(rest, 0)) == 2


def test_a_quotient_that_cancels_is_no_polynomial_as_written():
    assert is_polynomial(term("x^2/2 > y"))
    assert not is_polynomial(term("x/x"))


@pytest.mark.parametrize("text", ["(x + 1)^1000000000", "(a + b + c + d + e + f)^90", "(2^1000)^1000", "1/(x - x)"])
def test_what_cannot_be_expanded_is_refused(text):
    with pytest.raises(Rejected):
        Ring(term(text)).ratio(term(text))
