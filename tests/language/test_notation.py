from fractions import Fraction

import pytest

from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, substitute, unparse


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("x ** 2 / 8", "x^2/8"),
        ("16z^(3/2)", "16*z^(3/2)"),
        ("3(x + 1)²", "3*(x + 1)^2"),
        ("2^3^2", "2^(3^2)"),
        ("(2^3)^2", "(2^3)^2"),
        ("(-x)^2", "(-x)^2"),
        ("((a*b))/(c*d)", "a*b/(c*d)"),
        ("a - (b - c) + (d)", "a - (b - c) + d"),
        ("a/b*2x", "a/b*2*x"),
        ("2e-1 + 2e", "2e-1 + 2*e"),
        ("x⁻¹ · y¹⁰ × 2ˣ", "x^(-1)*y^10*2^x"),
        ("0 < μ ≤ Λ ≠ ϕ", "0 < mu <= Lambda != phi"),
        ("µ + ϵ + λ_min(A) + Φ₀ + 𝑥 + 2π", "mu + epsilon + lambda_min(A) + Phi0 + x + 2*pi"),
        ("‖w − v‖² + ||u||", "norm(w - v)^2 + norm(u)"),
        ("||x| - 1|", "abs(abs(x) - 1)"),
        ("|1 - 2|x||", "abs(1 - 2*abs(x))"),
        ("|x - 2| + |y|", "abs(x - 2) + abs(y)"),
        ("||x|*|y||", "abs(abs(x)*abs(y))"),
        ("|‖w‖ - 1|", "abs(norm(w) - 1)"),
        ("⟨∇F(w), ∇Φ⟩", "dot(grad(F(w)), grad(Phi))"),
        ("grad(F)(v) + ∇²F", "grad(F(v)) + hess(F)"),
        ("√x + 2√(y + 1) + ln(x)", "sqrt(x) + 2*sqrt(y + 1) + log(x)"),
        ("sum(i=1..n, w[i+1])", "sum(i = 1..n, w[i + 1])"),
        ("if(x>0 and y>0, E[x], [[1,2],[3,4]][1,2])", "if(x > 0 and y > 0, E[x], [[1, 2], [3, 4]][1, 2])"),
        ("ps\u200bi(z)\u2009+\u00a01", "psi(z) + 1"),
        ("step*start", "step*start"),
    ],
)
def test_formula_is_respelled(written, clean):
    assert unparse(parse_formula(written)) == clean
    assert parse_formula(clean) == parse_formula(written)


def test_minus_binds_more_loosely_than_a_power_and_a_product():
    assert parse_formula("-x^2*y") == Node("neg", (parse_formula("x^2*y"),))


def test_numbers_are_exact():
    assert [parse_formula(text).number for text in ("0.1", "1e-3", ".5", "2.")] == [
        Fraction(1, 10),
        Fraction(1, 1000),
        Fraction(1, 2),
        2,
    ]


@pytest.mark.parametrize(
    ("written", "first", "second"),
    [
        ("1/2x", "(1/2)*x", "1/(2*x)"),
        ("a/2(x + 1)", "(a/2)*(x + 1)", "a/(2*(x + 1))"),
        ("x^2y", "(x^2)*y", "x^(2*y)"),
        ("√x^2", "sqrt(x^2)", "sqrt(x)^2"),
    ],
)
def test_ambiguous_formula_shows_both_readings(written, first, second):
    with pytest.raises(SpecError) as caught:
        parse_formula(written)
    assert f"`{first}` or `{second}`" in caught.value.message


@pytest.mark.parametrize("written", ["", "1, 2", "x²^3", "2½", "x y"])
def test_not_one_formula(written):
    with pytest.raises(SpecError):
        parse_formula(written)


def test_substitution_spares_the_index_of_a_sum():
    tree = substitute(parse_formula("i^2 + sum(i = 1..3, i)"), {"i": parse_formula("-1/2")})
    assert unparse(tree) == "(-1/2)^2 + sum(i = 1..3, i)"
