import pytest
import sympy

from lyapsym.language.problem import SpecError
from lyapsym.report.model import Formula
from lyapsym.report.scope import Scope
from lyapsym.report.to_sympy import convert

x, y = sympy.symbols("x y")


def test_scalars_are_exact_and_no_letter_is_special():
    assert Formula("0.1*x^2 + E*I").sympy == x**2 / 10 + sympy.Symbol("E") * sympy.Symbol("I")
    assert Formula("0 < x <= pi").sympy == sympy.And(sympy.Lt(0, x), x <= sympy.pi)
    assert Formula("if(x < 0, 0, sum(i = 1..2, x^i))").sympy == sympy.Piecewise((0, x < 0), (x + x**2, True))


def test_text_is_never_run():
    with pytest.raises(SpecError):
        Formula("__import__('os').getcwd()").sympy  # noqa: B018


def test_lets_and_functions_are_written_out_at_their_arguments():
    scope = Scope({"var": ("x", "y"), "let": ("r = x*y - 1", "h(u) = u^2")}, ("F(x, y) = h(r)",))
    assert convert("F(y, 2) + r", scope) == (2 * y - 1) ** 2 + x * y - 1
    assert convert("grad(F)", scope) == sympy.Matrix([2 * y * (x * y - 1), 2 * x * (x * y - 1)])
    assert convert("grad(F(1, 2))[1]", scope) == 4


def test_matrices_do_not_commute():
    scope = Scope({"var": ("W : symmetric(2)",), "param": ("M : matrix(2, 2)", "v : vector(2)")})
    values = {
        sympy.MatrixSymbol("W", 2, 2): sympy.ImmutableMatrix([[1, 0], [0, 2]]),
        sympy.MatrixSymbol("M", 2, 2): sympy.ImmutableMatrix([[0, 3], [0, 0]]),
        sympy.MatrixSymbol("v", 2, 1): sympy.ImmutableMatrix([1, 2]),
    }
    assert convert("norm(W*M - M*W) + dot(v, W*v)", scope).subs(values).doit() == 3 + 9


def test_the_gradient_of_an_unknown_function_of_a_vector_is_a_vector():
    scope = Scope({"var": ("w : vector(d)",)})
    assert convert("F(w)*grad(F) + w", scope).shape == (sympy.Symbol("d"), 1)


def test_the_flow_stands_for_every_var():
    scope = Scope({"var": ("x", "y"), "let": ("V(a, b) = a*b",)})
    assert not convert("V(flow(t))", scope).has(x, y)
    scope = Scope({"var": ("w : vector(d)",), "let": ("V(u) = norm(u - w)^2",)})
    assert convert("V(flow(t))", scope).has(sympy.Trace)
