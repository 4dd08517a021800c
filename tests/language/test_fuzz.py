"""Whatever the text, the outcome is a result or a SpecError that can be shown."""

from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.language.table import read_table
from lyapsym.language.tree import unparse
from lyapsym.language.vocabulary import BUILT_IN, CLASS_CONSTANTS, FUNCTIONS, KEYWORDS, SPECIAL_FORMS
from lyapsym.report.error_text import describe

fuzz = settings(max_examples=400, derandomize=True, deadline=None, database=None)

HEAD = "var w : vector(2)\nparam x\nparam A : symmetric(2)\nparam u : vector(d)\nrandom e ~ normal\nlet h(a) = a*x\n"
NAMES = ["w", "x", "A", "u", "d", "e", "t", "z", "i", "F", "Phi", "pi", "T", "0", "1", "2", "0.5"]
CALLED = [*BUILT_IN, *SPECIAL_FORMS, *FUNCTIONS, "h", "uniform", "choice", "rows", "vector", "smooth"]
SYMBOLS = [*"()[]|‖⟨⟩+-*/^=<>,:~√∇²\"'#\n\\½μ\u200b", "..", "and", "is"]
OPENINGS = [
    *(f"{keyword} " for keyword in KEYWORDS),
    *("F is ", "F(w) = ", "f(w) = ", "Phi(w) = ", "R(w, t) = ", "g(z) = ", "let m = ", "random b ~ ", "param p : "),
]
FORMS = ["({} + {})", "({} - {})", "{}*{}", "{}/{}", "({})^({})", "[{}, {}]", "({})[{}]", "({} <= {})", "{} = {}"]

formulas = st.recursive(
    st.sampled_from(NAMES),
    lambda inner: (
        st.builds(str.format, st.sampled_from([*FORMS, "-{}", "E[{}]", "sum(i = 1..{}, {})"]), inner, inner)
        | st.builds(
            lambda name, args: f"{name}({', '.join(args)})", st.sampled_from(CALLED), st.lists(inner, max_size=3)
        )
    ),
    max_leaves=6,
)
soup = st.lists(st.sampled_from([*NAMES, *CALLED, *SYMBOLS * 4, *KEYWORDS, *CLASS_CONSTANTS]), max_size=8).map(" ".join)
lines = st.builds(str.__add__, st.sampled_from(OPENINGS), formulas | soup) | soup | st.text(max_size=20)


def assert_shown(error):
    assert "error: " in describe(error)
    assert error.position is None or 1 <= error.position.column <= len(error.position.text) + 1


@fuzz
@given(st.lists(lines, min_size=1, max_size=2), st.dictionaries(st.sampled_from("xdAT"), formulas, max_size=1))
def test_any_spec(statements, values):
    for objective, fixed in (("", values), ("\nF(w) = x\nR(w, t) = t\ng(z) = z", {}), ("\nF is convex", {})):
        try:
            assert parse_problem(HEAD + "\n".join(statements) + objective, settings=fixed).variables
        except SpecError as error:
            assert_shown(error)


@fuzz
@given(formulas | soup)
def test_clean_text_reads_back_the_same(text):
    try:
        clean = unparse(parse_formula(text))
    except SpecError as error:
        assert_shown(error)
    else:
        assert unparse(parse_formula(clean)) == clean


arithmetic = st.recursive(
    st.integers(1, 9).map(lambda value: (str(value), Fraction(value))),
    lambda inner: st.tuples(inner, inner).flatmap(
        lambda pair: st.sampled_from(
            [
                (f"({pair[0][0]}) - ({pair[1][0]})", pair[0][1] - pair[1][1]),
                (f"({pair[0][0]})*({pair[1][0]})", pair[0][1] * pair[1][1]),
                (f"-({pair[0][0]})^2", -(pair[0][1] ** 2)),
                (f"({pair[0][0]})/({pair[1][0]})", pair[0][1] / pair[1][1]) if pair[1][1] else pair[0],
            ]
        )
    ),
    max_leaves=8,
)


@fuzz
@given(arithmetic)
def test_dropping_brackets_keeps_the_value(case):
    text, value = case
    for written in (text, unparse(parse_formula(text))):
        assert parse_problem(f"claim {written} > 0").claims[0].expr.args[1].value == value


@fuzz
@given(st.text("0123456789,,,;\t\n\n\r\"'. -e/ay#\0", max_size=30) | st.text(max_size=30), st.integers(1, 2))
def test_any_table(text, width):
    try:
        assert all(len(row) == width + 1 for row in read_table(text, "data.csv", {"a": width, "y": 1})[0])
    except SpecError as error:
        assert_shown(error)
