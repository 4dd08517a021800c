"""Closed forms against quadrature."""

from contextlib import suppress

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapsym.calculus.conditions import mapped
from lyapsym.calculus.decay import initial_value, tends_to_zero
from lyapsym.calculus.integrals import integrate
from lyapsym.calculus.scalars import TIME, Cases, Greatest, Least
from lyapsym.calculus.terms import condition_term, to_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.evaluate import decimal, truth

POSITIVE = st.integers(1, 12).map(lambda k: sympy.Rational(k, 4))
EXPONENTIALS = st.builds(lambda c, k, m: c * TIME**m * sympy.exp(-k * TIME), POSITIVE, POSITIVE, st.integers(0, 2))
POWERS = st.builds(lambda c, a, b, p: c * (a + b * TIME) ** -(p + 2), POSITIVE, POSITIVE, POSITIVE, POSITIVE)
FALLING = POWERS | st.builds(lambda c, k: c * sympy.exp(-k * TIME), POSITIVE, POSITIVE)
RATES = st.one_of(
    st.builds(sympy.Add, EXPONENTIALS, POWERS),
    st.builds(Least, POSITIVE, FALLING),
    st.builds(lambda c, k: Greatest(c * sympy.exp(-k * TIME), sympy.exp(-4 * TIME)), POSITIVE, POSITIVE),
    st.builds(lambda c, k: 1 / (c + sympy.exp(k * TIME)), POSITIVE, POSITIVE),
    st.builds(lambda a, b: 1 / ((a + TIME) * (1 + b * TIME) ** 2), POSITIVE, POSITIVE),
)


def sure(condition):
    return bool(truth(condition_term(condition)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(RATES)
def test_closed_forms_match_quadrature(rate):
    result = integrate(rate, sure)
    plain, tail = (
        sympy.lambdify(TIME, rate, [{"Least": min, "Greatest": max}, module]) for module in ("math", "mpmath")
    )
    expected = mpmath.fp.quad(plain, [0, *(1.05**k for k in range(-140, 90))]) + mpmath.quad(
        tail, [1.05**89, mpmath.inf]
    )
    assert sure(result.converges)
    assert not sure(result.diverges)
    assert float(decimal(to_term(result.value), digits=12)) == pytest.approx(float(expected), rel=1e-3)


@pytest.mark.parametrize(
    "rate", [1 / (1 + TIME), TIME**-2, (1 + TIME) / ((2 + TIME) * (3 + TIME)), sympy.exp(TIME / 9)]
)
def test_a_divergent_integral_is_known_as_such(rate):
    result = integrate(rate, sure)
    assert sure(result.diverges)
    assert not sure(result.converges)


def test_terms_that_diverge_only_apart_are_not_called_divergent():
    assert not sure(integrate(1 / (1 + TIME) - 1 / (2 + TIME), sure).diverges)


@pytest.mark.parametrize("rate", [sympy.log(2 + TIME) / (1 + TIME) ** 2, sympy.sqrt(2 - TIME) * sympy.exp(-TIME)])
def test_what_has_no_rule_is_refused(rate):
    with pytest.raises(Unsupported):
        integrate(rate, sure)


LOG, SINE, COSINE = sympy.log(2 + 3 * TIME), sympy.sin(TIME + 1), sympy.cos(2 * TIME)


@pytest.mark.parametrize(
    "rate",
    [
        (1 + LOG) ** 2 / (2 + 3 * TIME) ** sympy.Rational(9, 2),
        TIME * LOG**3 / (2 + 3 * TIME) ** 4,
        (2 + SINE) ** 3 * sympy.exp(-2 * TIME),
        TIME**2 * SINE * COSINE * sympy.exp(-TIME) + LOG / (2 + 3 * TIME) ** 3,
    ],
)
def test_logarithms_and_waves_match_quadrature(rate):
    result = integrate(rate, sure)
    expected = mpmath.quad(sympy.lambdify(TIME, rate, "mpmath"), [*range(40), 400, mpmath.inf])
    assert sure(result.converges)
    assert float(decimal(to_term(result.value), digits=12)) == pytest.approx(float(expected), rel=1e-8)
    assert sure(tends_to_zero(rate, sure)[0])


@pytest.mark.parametrize(
    "rate", [LOG, LOG * TIME / (1 + TIME), 2 + SINE, (2 + SINE) * sympy.exp(TIME / 9), 1 / (TIME * SINE**2)]
)
def test_slow_factors_make_nothing_vanish_or_converge(rate):
    with suppress(Unsupported):
        assert not sure(tends_to_zero(rate, sure)[0])
    with suppress(Unsupported):
        assert not sure(integrate(rate, sure).converges)
    assert not sure(integrate(LOG / (2 + 3 * TIME) ** sympy.Rational(1, 2), sure).converges)


def test_a_test_that_may_be_zero_for_all_time_has_no_switch():
    """At b = 0 the formula is 1 for ever."""
    b = sympy.Symbol("b")
    rate = Cases(sympy.sqrt(b * TIME) * (TIME - 1), sympy.exp(-TIME), 1)

    def at(value):
        return lambda condition: sure(mapped(condition, lambda x: x.xreplace({b: sympy.Integer(value)})))

    assert integrate(rate, at(1)).value == 1 + sympy.exp(-1)
    with pytest.raises(Unsupported):
        integrate(rate, at(0))


def test_a_limit_is_not_taken_through_the_pole_of_a_cotangent():
    """At a = 0 the limit is 1."""
    a = sympy.Symbol("a")
    rate = TIME * sympy.tan(sympy.pi / 2 - a - TIME)

    def at(value):
        return lambda condition: sure(mapped(condition, lambda x: x.xreplace({a: sympy.Integer(value)})))

    assert initial_value(rate, at(1)) == 0
    with pytest.raises(Unsupported):
        initial_value(rate, at(0))
