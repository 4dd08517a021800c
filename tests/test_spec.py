import pytest
import sympy
from sympy import Float, Rational, Symbol

from lyapsym import Formula, Spec, SpecError, check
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
        ({"F": sympy.MatrixSymbol("a", 3, 1).T}, "is a row"),
        ({"F": x + sympy.I}, "no form"),
        ({"F": Symbol("a\nclaim")}, "cannot be a name"),
        ({"F": Symbol("pi")}, "cannot be a name"),
        ({"F": Symbol("x", positive=True)}, "two different symbols"),
        ({"F": Symbol("n", integer=True)}, "integer"),
        ({"F": Symbol("n", even=True)}, "integer=True"),
        ({"F": Symbol("n", integer=False)}, "integer=(False|True)"),
        ({"F": Symbol("n", prime=False, positive=True)}, "prime=False"),
        ({"F": Symbol("q", rational=True)}, "rational=True"),
        ({"F": Symbol("q", irrational=True)}, "irrational=True"),
        ({"F": Symbol("c", complex=True)}, "not declared real"),
        ({"F": Symbol("c", imaginary=True)}, "not declared real"),
        ({"F": Symbol("c", infinite=True)}, "not declared real"),
        ({"F": Symbol("c", commutative=False)}, "not declared real"),
        ({"random": {Symbol("e", positive=True): "normal"}}, "does not ensure"),
        ({"random": {Symbol("e", positive=True): "uniform(-1, 1)"}}, "does not ensure"),
        ({"random": {Symbol("e", nonzero=True): "choice(0, 1)"}}, "does not ensure"),
        ({"R": x**2 * Symbol("t", negative=True)}, "takes positive values"),
        ({"claims": [x == 1]}, "evaluated to False"),
        ({"F": float("nan")}, "finite"),
    ],
)
def test_what_has_no_spelling_is_refused(fields, message):
    with pytest.raises(SpecError, match=message):
        Spec(variables=[x], **fields).translate()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Float(0.1), "0.1"),
        (Float(0.1 + 0.2), "0.30000000000000004"),
        (Float(100), "100"),
        (Float("0.1", 30), "0.1"),
        (Float("-1.00000000000000000001", 30), "-1.00000000000000000001"),
        (Float("1e-400", 15), "1e-400"),
        (Float("2.5e400", 15), "2.5e+400"),
    ],
)
def test_a_float_keeps_its_digits(value, text):
    assert Spec(variables=[x], F=value * x).text.endswith(f"F(x) = {text}*x\n")


def test_a_claim_that_fails_past_double_precision_is_refuted():
    claims = [x**2 + 1 >= Float(text, 30) for text in ("1.00000000000000000001", "0.99999999999999999999")]
    assert [found.verdict for found in check(Spec(variables=[x], claims=claims)).checks] == ["refuted", "proved"]


@pytest.mark.parametrize(
    ("assumptions", "sign"),
    [
        ({"nonzero": True}, "!= 0"),
        ({"zero": False}, "!= 0"),
        ({"zero": True}, "== 0"),
        ({"positive": False}, "<= 0"),
        ({"nonnegative": False}, "< 0"),
        ({"nonnegative": True, "nonzero": True}, "> 0"),
        ({"extended_nonnegative": True}, ">= 0"),
        ({"finite": True}, ""),
    ],
)
def test_a_sign_becomes_a_condition(assumptions, sign):
    u, a = sympy.symbols("u a", **assumptions)
    text = Spec(variables=[u], F=u + a).text
    assert text.splitlines()[2:-1] == ([f"assume a {sign}", f"domain u {sign}"] if sign else [])
    assert len(parse_problem(text).domain) == bool(sign)


@pytest.mark.parametrize("law", ["uniform(0, 1)", "choice(1/2, a)"])
def test_a_random_symbol_may_have_the_sign_of_its_distribution(law):
    a, noise = sympy.symbols("a e", positive=True)
    assert f"random e ~ {law}" in Spec(variables=[x], f=a * noise * x**2, random={noise: law}).text


d = Symbol("d")
w, v, A = sympy.MatrixSymbol("w", d, 1), sympy.MatrixSymbol("v", d, 1), sympy.MatrixSymbol("A", d, d)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (w.T * A * w / 2, "1/2*dot(w, A*w)"),
        (sympy.trace(w * v.T * A) + sympy.det(A), "det(A) + trace(outer(w, transpose(A)*v))"),
        ((w.T * v) ** 2, "dot(w, v)^2"),
        (sympy.exp(sympy.trace(A.inv())) + w[0], "exp(trace(inv(A))) + w[1]"),
    ],
)
def test_matrix_expressions_are_spelled(expression, text):
    assert Spec(variables=[w], F=expression).text.endswith(f"F(w) = {text}\n")


def test_a_spec_in_vectors_and_a_class_is_checked():
    L = Symbol("L", positive=True)
    spec = Spec(
        variables=[w], params=[L], classes=["convex", "smooth(L)"], minimizer=v, Phi=(w - v).T * (w - v) / 2, g=z
    )
    assert check(spec).best("gd").step.sympy == 1 / L


def test_a_symmetric_matrix_is_declared_so():
    claim = Spec(variables=[A], symmetric=[A], claims=[sympy.trace(A * A) >= 0])
    assert "var A : symmetric(d)" in claim.text and check(claim).verdict == "proved"


def test_a_method_is_spelled():
    L, k, u = Symbol("L", positive=True), Symbol("k"), sympy.MatrixSymbol("u", d, 1)
    spec = Spec(
        variables=[w],
        params=[L],
        classes="smooth(L)",
        states={u: w},
        lets={"y": w + k / (k + 3) * (w - u)},
        next={w: "y - grad(F(y))/L", u: w},
        measure="F",
    )
    assert "k" not in spec.text.splitlines()[1] and set(parse_problem(spec.text).method.updates) == {"w", "u"}
