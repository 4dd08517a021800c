import numpy as np
import pytest

from lyapsym.kernel.evaluate import is_witness
from lyapsym.prove.floats import compile_terms
from lyapsym.prove.refute import find_witness
from lyapsym.prove.simple_numbers import simplest
from tests.kernel.goals import goal, term

RANK_ONE = "(a*x - 2)^2 + (a*y - 1)^2 + (a*z)^2 + (b*x - 1)^2 + (b*y - 2)^2 + (b*z - 1)^2 + (c*x)^2 + (c*y - 1)^2"


@pytest.mark.parametrize(
    "text",
    [
        "exp(x - 3) - x + 2 >= 1e-12",
        "K > 0 |- log(K) <= 13.2",
        f"{RANK_ONE} + (c*z - 2)^2 >= 4.3432",
        "x^2 + y^2 == 1 |- exp(x) + y <= 2.88",
        "7 <= x <= 20 |- sin(x) >= 0",
        "cos(x)*cos(4*x) >= -0.99",
        "x >= 7 |- 2 + 6*cos(2*x) >= 0",
        "0 <= x <= y <= 5 |- tan(x) <= tan(y)",
        "exp(x) + y^2 - x > 1",
        "0 < q < 1, n >= 1 |- 1.0001*n*q*(1 - q)^n <= exp(-1)",
        "log(cosh(x)) <= 0.99995*x*tanh(x)",
        "log(1 + exp(x)) >= min(x^2/10^5 - 1, x + 1)",
        "x^4 + y^4 == 1 |- x + 2*y <= 2.569",
        "x^3 + y^3 == -3, y > 0 |- x + 2*y >= -1.4",
        "0.1 <= p <= 0.9, 0.1 <= q <= 0.9 |- p*log(p/q) + (1 - p)*log((1 - p)/(1 - q)) <= 5.5*(p - q)^2",
    ],
)
def test_a_narrow_violation_is_found_and_verified(text):
    witness = find_witness(goal(text), 48, 250, 280)
    assert is_witness(goal(text), witness)


@pytest.mark.parametrize("text", ["log(1 + x^2) <= x^2", "(1 - sinh(log(1 + sqrt(2)))^2)^2*x^2 <= 0", "1/x^2 > 0"])
def test_rounding_errors_and_undefined_points_refute_nothing(text):
    assert find_witness(goal(text), 18, 40, 20) is None


def test_integer_variables_stay_integers():
    assert find_witness(goal("n^2 >= n", integers="n"), 18, 40, 50) is None
    assert find_witness(goal("(n - 7.2)^2 >= 0.1", integers="n"), 18, 40, 50) == {"n": term("7")}


def test_a_witness_is_made_simple():
    false_goal = goal("x > 2.5 |- x*y < 1 or z > 5")
    point = {"x": term("3.1415926"), "y": term("0.987654"), "z": term("0.0123")}
    assert simplest(point, lambda trial: is_witness(false_goal, trial)) == {
        "x": term("3"),
        "y": term("1"),
        "z": term("0"),
    }


def test_floating_point_values_are_nan_where_a_term_is_undefined():
    texts = ["1/x", "sqrt(x)", "log(x)", "if(x > 0, 1/x, 5)", "x > 0 or 1/x > 0"]
    values = compile_terms([term(text) for text in texts], ["x"])([[-1, 0, 4]])
    expected = [[-1, np.nan, 0.25], [np.nan, 0, 2], [np.nan, np.nan, np.log(4)], [5, 5, 0.25], [-1, np.nan, 4]]
    np.testing.assert_allclose(values, expected)
