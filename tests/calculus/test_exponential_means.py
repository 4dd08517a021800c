"""Means in closed form against quadrature."""

import mpmath
import pytest
import sympy

from lyapsym.calculus.scalars import Absolute
from lyapsym.calculus.unsupported import Unsupported

E, X = sympy.symbols("e x")
FORMULAS = [
    "exp(e)",
    "e^3*exp(x*e/2 - 1)",
    "(e + x)^2*cos(2*e + x)",
    "e*sin(e)^3*exp(-e/2)",
    "cosh(e)*sinh(e + x)*cos(e)^2 + e^2",
    "(sin(e + x) - sin(e))^2",
]


def loss_of(model_of, distribution, formula):
    model = model_of(f"var x; random e ~ {distribution}; f(x) = {formula}")
    return model, model.formulas.function("f").value


def number(expr):
    return float(expr.xreplace({X: sympy.Rational(3, 4)}))


@pytest.mark.parametrize("formula", FORMULAS)
def test_normal_means(model_of, formula):
    model, loss = loss_of(model_of, "normal", formula)
    value = sympy.lambdify((E, X), loss, "math")
    expected = mpmath.fp.quad(lambda e: value(e, 0.75) * mpmath.fp.npdf(e), list(range(-14, 15)))
    assert number(model.mean(loss)) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("formula", [*FORMULAS[:1], *FORMULAS[2:], "abs(e - 1)*exp(e)"])
def test_uniform_means(model_of, formula):
    model, loss = loss_of(model_of, "uniform(-1, 2)", formula)
    value = sympy.lambdify((E, X), loss.replace(Absolute, sympy.Abs), "math")
    expected = mpmath.fp.quad(lambda e: value(e, 0.75), [-1, 1, 2]) / 3
    assert number(model.mean(loss)) == pytest.approx(expected, rel=1e-9)


def test_a_whole_vector_has_the_mean_of_its_coordinates(model_of):
    loss = "; f(w) = dot(a, v)*norm(a)^2*exp(dot(a, w))*cos(dot(a, v))"
    whole = model_of("var w : vector(d); param v : vector(d); random a : vector(d) ~ normal" + loss)
    split = model_of(
        "var w : vector(2); param v : vector(2); random a : vector(2) ~ normal; let s = w[1]*v[1]*a[1]" + loss
    )
    mean = whole.formulas.function("F").value
    frame = next(
        frame for frame, _ in whole.fixed_frames({*whole.variable_keys, *whole.param_keys}) if frame.lengths["d"] == 2
    )
    values = {"w[1]": 0.3, "w[2]": -0.7, "v[1]": 1.1, "v[2]": 0.4}
    first, second = (
        float(expr.xreplace({symbol: values[symbol.name] for symbol in expr.free_symbols}))
        for expr in (frame.scalar(mean), split.formulas.function("F").value)
    )
    assert first == pytest.approx(second) and abs(first) > 0.1


@pytest.mark.parametrize(
    ("distribution", "formula"),
    [
        ("normal", "exp(e^2)"),
        ("normal", "exp(if(e > 0, e + 1, e))"),
        ("normal", "tanh(e)"),
        ("uniform(0, 1)", "exp(x*e)"),
    ],
)
def test_anything_else_is_refused(model_of, distribution, formula):
    model, loss = loss_of(model_of, distribution, formula)
    with pytest.raises(Unsupported):
        model.mean(loss)


def test_a_uniform_noise_with_equal_ends_is_that_value(model_of):
    """A mean that had no value there would let an assumption about it rule out a = 0."""
    model = model_of("var x; param a; random e ~ uniform(-a, a); f(x) = if(e > 0, 0, x)")
    mean = model.mean(model.formulas.function("f").value)
    assert [mean.xreplace({sympy.Symbol("a"): sympy.Integer(a)}) for a in (0, 1, -1)] == [X, X / 2, X / 2]
