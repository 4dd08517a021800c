import pytest

from lyapsym.kernel.analytic_normal import normal_form
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.terms import ZERO, compare
from tests.kernel.formulas import POINTS, ball, formulas
from tests.kernel.goals import term

LOGARITHMS = ["log(x*y)", "log(x^2)", "log(-2*x/y)", "log(x^2 - y^2)", "log(x^3*y^2)", "log(x*sqrt(y))", "(x*y)^x"]


@pytest.mark.parametrize("orientation", [1, -1])
def test_is_defined_and_equal_wherever_the_term_is_defined(orientation):
    judged = 0
    for real in [*formulas(200), *map(term, LOGARITHMS * 5)]:
        for point in POINTS[judged % 5 :: 5]:
            if ball(real, point) is None:
                continue
            try:
                normal = normal_form(real, lambda part, at=point: bool(truth(compare(part, ">"), at)), orientation)
            except Rejected:
                continue
            judged += 1
            error = ball(normal - real, point)
            assert error is not None and error.contains(0), (real, normal, point)
    assert judged > 700


@pytest.mark.parametrize(
    "text",
    [
        "log(6) - log(2) - log(3) + log(1) + exp(0) - 1",
        "exp(log(x)) - x",
        "log(2*x) - log(x) - log(2)",
        "exp(x/2)^2*exp(x/3)^3 - exp(2*x)",
        "cosh(x)^2 - sinh(x)^2 - 1",
        "tanh(log(3)/2) - 1/2",
        "log(1 + exp(-x)) + x - log(1 + exp(x))",
        "sin(2*x) - 2*sin(x)*cos(x)",
        "sin(x - y)^2 + cos(y - x)^2 - 1",
        "cos(pi/2) + sin(pi) + atan(1) - pi/4",
        "sqrt(1 + x^2)^3 - (1 + x^2)^(3/2)",
        "x^(1 + y) - x*x^y",
        "(x^(1/y))^y - x",
        "4^(1/2) - 2",
    ],
)
def test_finds_disguised_zeros(text):
    assert normal_form(term(text), lambda part: part.op in ("var", "add")) is ZERO


@pytest.mark.parametrize(
    "text", ["log(x^2) - 2*log(x)", "log(x*y) - log(x) - log(y)", "sqrt(x^2) - x", "(x^2)^y - x^(2*y)"]
)
def test_needs_signs_for_the_laws_of_logarithms(text):
    assert normal_form(term(text), lambda part: False) is not ZERO
