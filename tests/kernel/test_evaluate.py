import pytest
from flint import fmpq

from lyapsym.kernel.evaluate import decimal, is_witness, truth, value
from tests.kernel.goals import goal, term


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(9/4) == 3/2", True),
        ("sqrt(2)^2 == 2", True),
        ("(sqrt(2)^2 - 2)^2 + 1 > 0", True),
        ("sqrt(1 + sqrt(2))^2 - sqrt(2) == 1", True),
        ("exp(0) + log(1) == 1", True),
        ("exp(1e-200) > 1 + 1e-200", True),
        ("exp(2^(-22)) > 1 + 2^(-22) + 2^(-45)", True),
        ("pi > 355/113", False),
        ("1/0 > 0", None),
        ("0*log(0) == 0", None),
        ("sqrt(-1) >= 0", None),
        ("(-8)^(1/3) < 0", None),
        ("0^(1 - 1 + 0*pi) == 1", None),
        ("1/0 > 0 or 1 > 0", True),
        ("1/0 > 0 and 0 > 1", False),
        ("if(1 > 0, 2, 1/0) == 2", True),
        ("if(1/0 > 0, 2, 2) == 2", None),
        ("min(sqrt(2), 1) == 1", True),
    ],
)
def test_truth_has_three_values(text, expected):
    assert truth(term(text)) is expected


def test_a_disguised_zero_is_not_positive():
    assert truth(term("(1 - sinh(log(1 + sqrt(2)))^2)^2 > 0")) is not True


def test_a_huge_power_is_enclosed_and_not_expanded():
    assert truth(term("3^1000000000 > 2^1000000000")) is True


def test_rational_values_are_exact():
    assert value(term("x^(3/2)/3"), {"x": term("4")}) == fmpq(8, 3)


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ({"x": "1/2", "n": "1"}, True),
        ({"x": "2", "n": "1"}, False),
        ({"x": "-1", "n": "1"}, False),
        ({"x": "1/2", "n": "3/2"}, False),
        ({"x": "1/0", "n": "1"}, False),
        ({"x": "1/2"}, False),
    ],
)
def test_a_witness_meets_the_hypotheses_and_breaks_the_conclusion(point, expected):
    false_goal = goal("x > 0 |- x^2 >= n*x", integers="n")
    assert is_witness(false_goal, {name: term(text) for name, text in point.items()}) is expected


def test_an_undefined_conclusion_has_no_witness():
    assert not is_witness(goal("1/x > 0"), {"x": term("0")})


@pytest.mark.parametrize(
    ("text", "expected"), [("1/4", "0.25"), ("sqrt(2)", "1.41421"), ("100", "100"), ("0", "0"), ("log(0)", None)]
)
def test_decimals(text, expected):
    assert decimal(term(text)) == expected
