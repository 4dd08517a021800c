"""The problem that is printed is the one that is checked, whatever names shadow each other."""

import pytest
import sympy

import lyapsym
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.report.scope import Scope
from lyapsym.report.to_sympy import convert

x, y, e = sympy.symbols("x y e")

TEXTS = [
    ("var x; param a; let m = a*x; F(a) = m^2", {}, "F", "(x*x)^2"),
    ("var x; param a; let m = a*x; F(b) = m^2 + b", {}, "F", "m^2 + x"),
    ("var x; let m = u + 1; let k = m*m; let c = 2; F(u) = c*k", {}, "F", "c*((x + 1)*(x + 1))"),
    ("var x; F(y) = x*y", {}, "F", "x*x"),
    ("var x; let h(x) = a*x + F; F(x) = x^2; Phi(a) = h(2)", {}, "Phi", "x*2 + F(2)"),
    ("var x; F(x) = x^2; R(x, s) = sum(t = 1..2, F*exp(-s*t))", {}, "R", "sum(t_ = 1..2, F*exp(-t*t_))"),
    ("var x; F(x) = x^2; let d = exp(-s); R(x, s) = F*d", {}, "R", "F*exp(-t)"),
    ("var x; F(x) = x^2; g(u) = sum(z = 1..2, u^z)", {}, "g", "sum(z_ = 1..2, z^z_)"),
    ("var x; param n; F(x) = sum(n = 1..n, x^n)", {"n": "2"}, "F", "sum(n = 1..2, x^n)"),
    ("var x; param a; let m = a*x; F(x) = m + sum(a = 1..3, m)", {"a": "2"}, "F", "m + sum(a = 1..3, a*x)"),
]


@pytest.mark.parametrize(("spec", "settings", "name", "text"), TEXTS)
def test_text_of_a_function(spec, settings, name, text):
    assert parse_problem(spec.replace("; ", "\n"), settings=settings).functions[name].text == text


def test_a_let_that_cannot_be_written_out_is_refused():
    with pytest.raises(SpecError, match="cannot be written out"):
        parse_problem("var x\nrandom e ~ normal\nlet h(u) = E[u*e*a]\nf(a) = h(e)")


def test_the_report_shows_what_was_proved():
    report = lyapsym.check_text("var x\nparam a\nlet m = a*x\nF(a) = m^2\nclaim F == x^4\nPhi(x) = F")
    assert report.checks[-1].verdict == "proved"
    assert report.functions["F"].formula.sympy == x**4


def test_a_function_keeps_the_order_of_its_arguments():
    report = lyapsym.check_text("var x, y\nF(x, y) = x^2 + y^2\nPhi(y, x) = x^2 + 2*y^2\nclaim Phi(1, 0) == 2")
    assert report.checks[-1].verdict == "proved"
    assert report.functions["Phi"].head == "Phi(y, x)"
    assert convert("Phi(1, 0) + grad(Phi)[1]", report.functions["Phi"].formula.scope) == 2 + 2 * x


@pytest.mark.parametrize(
    ("lets", "text", "value"),
    [
        (("m = x^i",), "sum(i = 1..2, m)", x + x**2),
        (("m = 5", "h(m) = m^2"), "h(x)", x**2),
        (("h(u) = sum(i = 1..2, u*i)", "k(u) = sum(i = 1..3, h(i*u))"), "k(x)", 18 * x),
        (("h(a, b) = a - b",), "h([x, y])", x - y),
        (("exp = exp(x)",), "exp", sympy.exp(x)),
    ],
)
def test_sympy_binds_names_as_the_spec_does(lets, text, value):
    assert convert(text, Scope({"var": ("x", "y"), "let": lets})) == value


def test_sympy_tells_the_noise_of_an_inner_mean_apart():
    scope = Scope({"var": ("x",), "random": ("e ~ normal",), "let": ("h(u) = E[(u - e)^2]",)})
    assert len(convert("E[h(e)]", scope).free_symbols) == 2
