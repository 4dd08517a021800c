import pytest
from flint import ctx, fmpq

from lyapsym.kernel.derivative import derivative, smooth
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.terms import substitute, var
from tests.kernel.formulas import POINTS, ball, formulas
from tests.kernel.goals import term

X = var("x")
STEP = fmpq(1, 10**20)


def test_agrees_with_differences_wherever_the_term_is_smooth():
    judged = 0
    for real in [*formulas(300), term("log(cosh(2*x))"), term("cosh(x*y)^(-2)")]:
        difference = (substitute(real, {X: X + STEP}) - substitute(real, {X: X - STEP})) / (2 * STEP)
        for point in POINTS[::5]:
            if ball(real, point) is None or not truth(smooth(real, frozenset([X])), point):
                continue
            with ctx.workprec(256):
                error = ball(derivative(real, X) - difference, point)
            judged += 1
            assert error is not None and not abs(error) > 1e-6, (real, point)
    assert judged > 1000


@pytest.mark.parametrize("text", ["abs(x)", "sqrt(x^2)", "x^y", "log(x^2)", "1/x", "tan(x + pi/2)"])
def test_kinks_and_poles_are_not_smooth(text):
    assert not truth(smooth(term(text), frozenset([X])), {"x": term("0"), "y": term("1/2")})


@pytest.mark.parametrize("text", ["max(x, 0)", "if(x > 0, 1, 0)"])
def test_pieces_have_no_derivative(text):
    with pytest.raises(Rejected):
        derivative(term(text), X)
    with pytest.raises(Rejected):
        smooth(term(text), frozenset([X]))
