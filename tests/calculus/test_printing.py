import pytest
import sympy

from lyapsym.calculus.conditions import FALSE, any_of, at_most, below
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.simplify import expand
from lyapsym.language.notation import parse_formula
from tests.expectations import unmet_in_text

LINE = "var x; param a; F is convex; "
PLANE = "var x, y; F is convex; "
SPACE = "var w : vector(d); param v : vector(d); F is convex; "
FORMULAS = [
    (LINE, "grad(F(2*x - a))*hess(F(a + 1)) + F(a)"),
    (LINE, "if(x > a, tan(x + pi/2), abs(x)^(3/2))*exp(1)"),
    (PLANE, "dot(grad(F(y, x + 1)), [1, 2]) + trace(hess(F(x, 2*y)))"),
    (SPACE, "dot(grad(F(w + v)), v) + dot(v, hess(F(w - v))*w) + F(0)"),
    ("var w : vector(2); var b; F is convex; ", "grad(F(2*w, b))[3] + grad(F)[2] + hess(F)[1, 3]"),
    ("var W : matrix(2, 3); F is convex; ", "grad(F(2*W))[2, 1]"),
    ("var W : symmetric(2); F is convex; ", "grad(F(2*W))[2, 2] + grad(F)[2, 1]"),
    ("var W : matrix(2, 2); F is convex; ", "norm(W*[1, 2])^2 + trace(W*[[1, 2], [3, 4]])"),
    ("var W : matrix(d, 2); param v : vector(d); F is convex; ", "dot(v, W*[3, 1]) + F(2*W) + norm(grad(F))^2"),
    ("var W : matrix(2, d); param v : vector(d); F is convex; ", "norm(W*v)^2 + F(2*W) + norm(grad(F))^2"),
    ("var W : matrix(1, d); param v : vector(d); F is convex; ", "norm(W*v)^2 + F(2*W)"),
    ("var W : symmetric(n); param v : vector(n); ", "det(W + outer(v, v)) + lambda_max(inv(W) - I(n)/2)"),
]


def value_of(model_of, spec, text):
    model = model_of(f"{spec}claim {text} >= 0")
    return model, model.formulas(model.problem.claims[0].expr.args[1]).value.only


@pytest.mark.parametrize(("spec", "text"), FORMULAS)
def test_printed_text_reads_back_to_the_same_value(model_of, spec, text):
    model, value = value_of(model_of, spec, text)
    both = model_of(f"{spec}claim {text} == {model.show(value)}")
    assert expand(both.formulas(both.problem.claims[0].expr).value.gap) == 0


def test_a_direction_that_is_a_sum_keeps_its_brackets(model_of):
    model, value = value_of(model_of, LINE, "grad(F(x^2 + a*x))")
    slope = along(value, model.direction)
    assert value_of(model_of, LINE, model.show(slope))[1] == value_of(model_of, LINE, "hess(F(x^2 + a*x))*(2*x + a)")[1]


def test_a_gradient_in_one_of_two_whole_vectors(model_of):
    model = model_of("var p, q : vector(2); F is convex")
    slope = model.gradient(model.formulas.function("F").value)
    assert model.show(slope.entries[1]) == "[grad(F)[3], grad(F)[4]]"


def test_a_disjunction_is_a_condition_of_the_language(model_of):
    x, show = sympy.Symbol("x"), model_of("var x; claim x > 0").show
    either = show.condition(any_of([below(x, -1), at_most(1, x)]))
    spec = f"var x; domain {either}; claim x^2 >= 1; claim x^2 > 1; claim {show.condition(FALSE)}"
    assert not unmet_in_text(spec, "proved claim.1; refuted claim.2 claim.3")


def test_what_has_no_value_names_no_symbol(model_of):
    show = model_of("var x; claim x > 0").show
    assert [parse_formula(show(value)).op for value in (sympy.zoo, sympy.nan, sympy.I)] == ["div", "div", "call"]
