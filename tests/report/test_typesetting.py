from xml.etree import ElementTree

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapsym.language.notation import parse_formula
from lyapsym.language.tree import Node, substitute, unparse
from lyapsym.report.decimals import in_digits, readable
from lyapsym.report.model import Formula
from lyapsym.report.products import abbreviated
from lyapsym.report.typesetting.latex import LatexTypesetter
from lyapsym.report.typesetting.mathml import MathmlTypesetter
from lyapsym.report.typesetting.unicode import UnicodeTypesetter

POINT = {"x": 0.7, "mu": 1.3, "e": 0.4, "e1": 2.1, "Phi0": 0.9, "rate": 1.7}
LEAVES = [*POINT, "2", "3", "0.5", "2e-1", "1e1", "12345/6789"]


def operations(parts):
    exponents = st.sampled_from(["2", "-1", "1/2", "x", "-x", "0.5", "2*mu", "Phi0", "x^2"]).map(parse_formula)
    return st.one_of(
        st.builds(Node, st.sampled_from(["add", "mul", "div"]), st.tuples(parts, parts)),
        st.builds(Node, st.just("neg"), st.tuples(parts)),
        st.builds(Node, st.just("pow"), st.tuples(parts, exponents)),
        st.builds(Node, st.just("call"), st.tuples(parts), st.sampled_from(["sqrt", "sin", "atan"])),
    )


TREES = st.recursive(st.sampled_from(LEAVES).map(parse_formula), operations, max_leaves=7)


def value(text):
    return complex(Formula(text).sympy.evalf(30, subs={sympy.Symbol(name): at for name, at in POINT.items()}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("norm(grad(F))^2 <= 2*mu*dot(w, v)", "‖∇F‖² ≤ 2μ·⟨w, v⟩"),
        ("a - (b - c) - -d", "a − (b − c) − (−d)"),
        ("(-x)^2 + -x^2 + (x^2)^3", "(−x)² − x² + (x²)³"),
        ("1/2*x/(2*y)", "(1/2)·x/(2y)"),
        ("rho_bar*Phi0*w_next^2*3e-7", "ρ̄·Φ₀·(w⁺)²·3·10⁻⁷"),
        ("transpose(inv(A))*outer(u, u)", "(A⁻¹)ᵀ·u·uᵀ"),
        ("mean(F(w_t)) <= z^(3/2)", "(1/T)Σ[t < T] F(w_t) ≤ z^(3/2)"),
    ],
)
def test_unicode(text, expected):
    assert UnicodeTypesetter().inline(parse_formula(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*(1/3)", r"2 \cdot \frac{1}{3}"),
        ("2*3^x", r"2 \cdot 3^{x}"),
        ("F*(x + 1)", r"F \cdot (x + 1)"),
        ("(a/b)^(1/2)", r"\biggl( \frac{a}{b} \biggr)^{1/2}"),
        ("x1[2]*rate", r"{x_{1}}_{2} \cdot \mathit{rate}"),
    ],
)
def test_latex(text, expected):
    assert LatexTypesetter().displayed(parse_formula(text)) == expected


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(TREES)
def test_the_terminal_form_reads_back_with_the_same_value(tree):
    shown = UnicodeTypesetter().inline(tree)
    assert value(shown) == pytest.approx(value(unparse(tree)), nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(TREES)
def test_mathml_gives_each_element_its_number_of_children(tree):
    typesetter = MathmlTypesetter()
    for element in ElementTree.fromstring(f"<p>{typesetter.displayed(tree)}{typesetter.breakable(tree)}</p>").iter():
        assert element.tag not in ("mfrac", "msup", "msub") or len(element) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/4", None),
        ("250", None),
        ("1/38", "0.02631…"),
        ("-sqrt(2)/10^9", "-1.414…e-9"),
        ("100/101", "1 - 0.009900…"),
        ("(1/2)^100000", "1.000…e-30103"),
        ("1/0", None),
        ("log(0)", None),
        ("9^(9^99)", None),
    ],
)
def test_first_digits_are_cut_and_never_rounded(text, expected):
    result = in_digits(parse_formula(text))
    assert (result and unparse(result)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(999999999/1000000000)^T", "(1 - 1e-9)^T"),
        ("(100/101)^T", "(100/101)^T"),
        ("2*1*norm(z)^2", "2*norm(z)^2"),
        ("-r^2/(T*eta*(L*eta - 2))", "r^2/(T*eta*(2 - L*eta))"),
        ("(-x + 1)^T", "(1 - x)^T"),
        ("69*exp(-20*t/93)/10", "6.9*exp(-20*t/93)"),
        ("19000019410983737*log(T)/(20000000000000*T)", "950.0…*log(T)/T"),
        ("0.000000001*x", "1e-9*x"),
        ("x/0 + 0*x + 1e999", "x/0 + 0*x + 1e999"),
    ],
)
def test_readable_forms(text, expected):
    assert unparse(readable(parse_formula(text))) == expected


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(TREES)
def test_a_readable_form_keeps_the_value(tree):
    assert value(unparse(readable(tree, is_exact=True))) == pytest.approx(value(unparse(tree)), nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(TREES, TREES)
def test_an_abbreviation_keeps_the_value(tree, step):
    whole = Node("add", (Node("mul", (tree, step)), Node("div", (tree, step))))
    restored = substitute(abbreviated(whole, step, Node("name", value="eta")), {"eta": step})
    assert value(unparse(restored)) == pytest.approx(value(unparse(whole)), nan_ok=True)


def test_a_step_is_recognised_among_other_factors():
    bound, step = parse_formula("(1 - 25/(9*(a + 1)*b))^T/(a + 1)"), parse_formula("1/(b*(a + 1))")
    assert unparse(abbreviated(bound, step, Node("name", value="eta"))) == "(1 - 25*eta/9)^T/(a + 1)"
