"""The ball that floats suggest about the minimum of a convex loss."""

from lyapsym.calculus.model import Model
from lyapsym.language.reader import parse_problem
from lyapsym.tactics.search.centre import suggested_ball


def ball_for(loss):
    model = Model(parse_problem(f"var x\nF(x) = {loss}\n"))
    return suggested_ball(model, model.formulas.function("F").value)


def test_a_minimum_with_no_hessian_gets_no_ball():
    assert ball_for("((x - 1)^2)^(3/4)/3") is None
    assert ball_for("(x^2)^(3/4)") is None
    assert ball_for("(x - 1)^2")[0].entries == (1,)
