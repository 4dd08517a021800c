import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapsym.calculus.scalars import Greatest, Least
from lyapsym.logic.rounding import outward, rounded
from tests.logic.bench import twin

T = sympy.Symbol("T")
NUMBERS = st.fractions(-50, 50, max_denominator=10**7).map(sympy.Rational)


def combined(parts):
    pairs = st.tuples(parts, parts, st.sampled_from([sympy.Add, sympy.Mul, Least, Greatest]))
    powers = st.tuples(parts, st.sampled_from([T, -T, 2, 3, -1, sympy.S.Half]))
    return (
        pairs.map(lambda x: x[2](*x[:2])) | powers.map(lambda x: x[0] ** x[1]) | parts.map(lambda x: sympy.exp(-x / 50))
    )


def at_each_step(condition):
    gaps = [condition.gap.subs(T, k).evalf(40) for k in (1, 2, 7)]
    return all(gap.is_comparable and (gap > 0 or (gap == 0 and condition.relation == "<=")) for gap in gaps)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.recursive(NUMBERS | st.just(T), combined, max_leaves=4), st.sampled_from([1, -1]))
def test_a_formula_moves_only_to_the_given_side(expr, side):
    if not expr.has(sympy.zoo, sympy.nan, sympy.I):
        moved = outward(expr, side, 2, at_each_step)
        for before, after in ((x.subs(T, k).evalf(40) for x in (expr, moved)) for k in (1, 2, 7)):
            assert not before.is_comparable or side * (after - before) >= -1e-30 * abs(before)


@pytest.mark.parametrize(
    ("number", "up", "down"),
    [
        ("1903/1953", "0.9744", "0.9743"),
        ("-12345/7", "-1760", "-1770"),
        ("1/38", "1/38", "1/38"),
        ("2320", "2320", "2320"),
    ],
)
def test_numbers(number, up, down):
    assert [outward(sympy.Rational(number), side, 3, bool) for side in (1, -1)] == [*map(sympy.Rational, (up, down))]


@pytest.mark.parametrize(
    ("expr", "up"),
    [
        ("(1234/999)^T", "(13/10)^T"),
        ("(1234/999)^(-T)", "(6/5)^(-T)"),
        ("(T + 1234/999)^(-1/2)", "(T + 6/5)^(-1/2)"),
        ("(1234/999)^(T - 3/2)", "(1234/999)^(T - 3/2)"),
        ("1/(T - 999/1000)", "1/(T - 999/1000)"),
        ("(T - 1234/999)^2", "(T - 1234/999)^2"),
        ("1234*T*(T + 1234/999)/999", "13*T*(T + 13/10)/10"),
        ("1234*T*(T - 1234/999)/999", "1234*T*(T - 1234/999)/999"),
        ("1234*T*log(T/2)/999", "1234*T*log(T/2)/999"),
    ],
)
def test_a_part_moves_only_where_the_signs_are_known(expr, up):
    assert outward(sympy.sympify(expr), 1, 2, at_each_step) == sympy.sympify(up)


@twin(rounded, "var x; F(x) = x^2/2; Phi(x) = F; g(z) = z; start x = 1234/999; step 1/7001", "3", "0", False)
def test_rounded(bench, c):
    list(bench.tactics.derive())
    linear = next(x for x in bench.tactics.results if x.rate.step and x.speed.order == "linear")
    return linear.theorem, int(c)
