import pytest
from flint import fmpq
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth, value
from lyapsym.logic.algorithms.ratios import Field

X, Y, HALF = terms.var("x"), terms.var("y"), fmpq(1, 2)
LEAVES = st.sampled_from([X, Y, X**HALF, (X + Y) ** HALF, *map(terms.num, (1, 2, -3))])
TERMS = st.recursive(
    LEAVES,
    lambda parts: st.builds(lambda a, b, k: (a + b, a - b, a * b, a / b, a**2)[k], parts, parts, st.integers(0, 4)),
    max_leaves=8,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TERMS, st.sampled_from([(0, 1), (1, 3), (4, 5), (9, -5), (1, -1)]))
def test_the_normal_form_is_defined_and_equal_wherever_the_term_is(term, point):
    at = dict(zip("xy", map(terms.num, point), strict=True))
    assume(value(term, at) is not None)
    field = Field()
    assert truth(terms.compare(field.term(field.of(term)) - term, "=="), at)


def test_a_term_does_not_depend_on_the_order_in_which_names_were_met():
    first, second = Field(), Field()
    second.variable("y")
    term = (Y - X) * (1 - X * Y) / (X + 2 * Y)
    assert first.term(first.of(term)) is second.term(second.of(term))


def test_a_division_by_a_hidden_zero_is_refused():
    with pytest.raises((Unsupported, ZeroDivisionError)):
        Field().of(1 / ((X**HALF) ** 2 - X))
