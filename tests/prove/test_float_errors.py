import numpy as np
import pytest
from flint import fmpq

from lyapsym.kernel.terms import PI, Term, compare, var
from lyapsym.prove.float_errors import Program, Values
from lyapsym.prove.floats import compile_terms

x, y = var("x"), var("y")
POINTS = np.random.default_rng(0).normal(size=(2, 200))


@pytest.mark.parametrize(
    "term",
    [
        3 * x**5 - x * y / (1 + PI * y**2) + 2,
        (x - y) ** -3,
        (x + y) ** fmpq(1, 3),
        (1 + x**2) ** y,
        Term("log", (x,)) + Term("atan", (y,)) * Term("abs", (x - 1,)),
        Term("min", (x, Term("max", (y, x * y)))),
        Term("if", (Term("or", (compare(x, ">"), compare(y - 1, ">="))), Term("exp", (x,)), Term("cos", (y,)))),
    ],
)
def test_values_agree_with_plain_evaluation(term):
    with np.errstate(all="ignore"):
        values = Program([term], ["x", "y"])(POINTS)[0]
    np.testing.assert_allclose(values, compile_terms([term], ["x", "y"])(POINTS), rtol=1e-9)


@pytest.mark.parametrize(
    ("cancelling", "stable"),
    [
        ((1 + x) ** 3 - 1 - 3 * x, 3 * x**2 + x**3),
        ((1 + x**2) ** fmpq(1, 2) - 1, x**2 / ((1 + x**2) ** fmpq(1, 2) + 1)),
        (1 / (1 - Term("cos", (2 * x,))), Term("sin", (x,)) ** -2 / 2),
    ],
)
def test_errors_cover_cancellation_and_are_small_without_it(cancelling, stable):
    with np.errstate(all="ignore"):
        values, errors = Program([cancelling, stable], ["x"])(np.geomspace(1e-7, 0.5, 50)[None])
    assert (np.abs(values[0] - values[1]) <= errors.sum(axis=0)).all()
    assert (errors[1] <= 1e-13 * values[1]).all()


@pytest.mark.parametrize("undefined", [1 / x, x ** fmpq(-1, 2), Term("log", (x,))])
def test_a_term_has_no_sign_and_no_zero_where_it_is_undefined(undefined):
    values = Values([x], np.array([[0.0, 2.0]]))
    assert values.signs(1 / (1 + undefined)).tolist() == [0, 1]
    assert not values.vanishes(1 / (1 + undefined)).any()


def test_a_sign_is_not_read_from_rounding_errors():
    values = Values([x, y], POINTS)
    identity = Term("cosh", (x * y,)) ** 2 - Term("sinh", (x * y,)) ** 2 - 1
    assert values.vanishes(identity).all()
    assert (values.signs(identity - fmpq(1, 10**6)) == -1).all()
