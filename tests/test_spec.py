import pytest
import sympy
from sympy import Rational, Symbol

from lyapsym import Formula, Spec, SpecError
from lyapsym.language.reader import parse_problem

x, y, t, z, e = sympy.symbols("x y t z e")


def test_a_spec_becomes_text_that_reads():
    mu = Symbol("μ", positive=True)
    spec = Spec(
        title='A "bowl"\nclaim 0 > 1',
        variables=[x],
        f=mu * x**2 / 2 + e * x,
        R=x**2 * sympy.exp(-mu * t),
        g=z,
        random={e: "normal"},
        domain=[x < 5],
        start={x: 0.1},
    )
    assert spec.text.splitlines() == [
        "title \"A 'bowl' claim 0 > 1\"",
        "var x",
        "param mu",
        "random e ~ normal",
        "assume mu > 0",
        "f(x) = e*x + x^2*mu/2",
        "R(x, t) = x^2*exp(-t*mu)",
        "g(z) = z",
        "domain x < 5",
        "start x = 0.1",
    ]
    assert not parse_problem(spec.text).claims


@pytest.mark.parametrize(
    "expression",
    [
        -x / (3 * y**2) + Rational(-2, 3),
        (-2) ** x * sympy.sqrt(x + 1) / sympy.sqrt(y),
        x ** Rational(-3, 2) + x**y**2 - (x - y) ** -2,
        sympy.Piecewise((x, x < 0), (x**2, (x < 1) & (y > 0)), (1, True)),
        sympy.Max(x, sympy.pi) + sympy.Abs(y) * sympy.E - sympy.atan(x),
    ],
)
def test_expressions_come_back_unchanged(expression):
    assert Formula(Spec(variables=[x, y], F=expression).text.rpartition("F(x, y) = ")[2]).sympy == expression


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"F": sympy.gamma(x)}, "no form for gamma"),
        ({"F": "x^2"}, "no form for str"),
        ({"F": x + sympy.I}, "no form"),
        ({"F": Symbol("a\nclaim")}, "cannot be a name"),
        ({"F": Symbol("pi")}, "cannot be a name"),
        ({"F": Symbol("x", positive=True)}, "two different symbols"),
        ({"F": Symbol("n", integer=True)}, "integer"),
        ({"claims": [x == 1]}, "evaluated to False"),
        ({"F": float("nan")}, "finite"),
    ],
)
def test_what_has_no_spelling_is_refused(fields, message):
    with pytest.raises(SpecError, match=message):
        Spec(variables=[x], **fields).translate()
