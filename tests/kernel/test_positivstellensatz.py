"""Each rule for sums of squares accepts a right certificate, and rejects it for a false goal or when it is altered."""

import pytest
from flint import fmpq

from lyapsym.kernel.checker import open_goals
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.positivstellensatz import arithmetic_mean, positivstellensatz
from lyapsym.kernel.semidefinite import semidefinite_form
from tests.kernel.goals import goal, term


def identity(summands, multiples=(), vanishing=(0,)):
    return (
        tuple((fmpq(weight), indices, term(root)) for weight, indices, root in summands),
        tuple((index, term(cofactor)) for index, cofactor in multiples),
        vanishing,
    )


def same(condition, text):
    other = term(text)
    ring = Ring(condition, other)
    return condition.op == other.op and ring.polynomial(condition.args[0]) == ring.polynomial(other.args[0])


SQUARE = [(1, (0,), "1"), (1, (), "x - y")]


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("x^2 + y^2 >= 2*x*y", identity(SQUARE)),
        ("x >= 0, x <= 1 |- x >= x^2", identity([(1, (2,), "1"), (1, (0, 1), "1")])),
        ("x == y |- x^2 >= x*y", identity([(1, (1,), "1")], [(0, "x")])),
        ("x != 0 |- x^2 > 0", identity([(1, (0,), "1"), (1, (1,), "1")])),
        ("x > 0, x*y >= 0 |- y >= 0", identity([(1, (0, 2), "1"), (1, (1,), "1")])),
        ("x^2 + 1 <= 0 |- false", identity([(1, (), "1"), (1, (), "x"), (1, (0,), "1")])),
    ],
)
def test_a_positive_summand_closes_the_goal(text, data):
    assert open_goals(goal(text), Proof("positivstellensatz", data)) == []


@pytest.mark.parametrize(
    ("text", "data", "zero"),
    [
        ("x^2 + y^2 > 2*x*y", identity(SQUARE, vanishing=(1,)), "x - y == 0"),
        ("x >= 0, x*y >= 0 |- y >= 0", identity([(1, (0, 2), "1"), (1, (1,), "1")]), "x == 0"),
        ("x^2*y >= 0 |- y >= 0", identity([(1, (1,), "x"), (1, (0,), "1")]), "x == 0"),
        ("x >= 0 |- false", identity([(1, (), "0")]), "0 == 0"),
    ],
)
def test_a_false_goal_remains_where_the_summand_is_zero(text, data, zero):
    (rest,) = positivstellensatz(goal(text), *data)
    assert rest.conclusion is goal(text).conclusion
    assert same(rest.hypotheses[-1], zero)
    with pytest.raises(Rejected):
        open_goals(goal(text), Proof("positivstellensatz", data))


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("x^2 + y^2 >= 2.001*x*y", identity(SQUARE)),
        ("x^2 + y^2 <= 2*x*y", identity([(1, (0,), "1"), (-1, (), "x - y")])),
        ("x >= 1", identity([(0, (), "1")])),
        ("x >= y |- x^2 >= x*y", identity([(1, (1,), "1")], [(0, "x")])),
        ("x != 0 |- x >= 0", identity([(1, (1,), "1"), (1, (0,), "1")])),
        ("x > 0 or x < 1 |- x >= 0", identity([(1, (1,), "1"), (1, (0,), "1")])),
        ("x^2 + y^2 >= 2*x*y", identity(SQUARE, vanishing=(2,))),
        ("x^2 + y^2 >= 2*x*y", identity([(1, (0,), "1"), (1, (), "x - z")])),
        ("x^2*y >= 0 |- y >= 0", identity([(1, (1,), "1"), (1, (0,), "1/x")])),
    ],
)
def test_a_wrong_identity_is_rejected(text, data):
    with pytest.raises(Rejected):
        open_goals(goal(text), Proof("positivstellensatz", data))


def matrix(*rows):
    return tuple(term(f"[{row}]") for row in rows)


@pytest.mark.parametrize(
    ("relation", "minors"), [(">", ["a > 0", "a*b >= c^2"]), (">=", ["a >= 0", "b >= 0", "a*b >= c^2"])]
)
def test_a_form_needs_the_minors_of_sylvester(relation, minors):
    *needed, rest = semidefinite_form(goal("a + b + c >= x"), matrix("a, c", "c, b"), relation, matrix("x, 1"))
    assert all(same(subgoal.conclusion, text) for subgoal, text in zip(needed, minors, strict=True))
    assert same(rest.hypotheses[-1], "a*x^2 + 2*c*x + b >= 0")


@pytest.mark.parametrize(
    "data",
    [
        (matrix("1, x", "0, 1"), ">", matrix("1, 1")),
        (matrix("1, 0", "0"), ">", matrix("1, 1")),
        (matrix("1, 0", "0, -1"), "!=", matrix("0, 1")),
        (matrix("1, 0", "0, 1"), ">", matrix("1")),
        ((), ">", ()),
    ],
)
def test_a_malformed_matrix_is_rejected(data):
    with pytest.raises(Rejected, match="matrix|does not apply"):
        open_goals(goal("x >= -2"), Proof("semidefinite_form", data))


CUBES = tuple((1, term(f"{name}^3")) for name in "xyz")


def test_the_means_need_the_sign_of_each_term():
    *signs, rest = arithmetic_mean(goal("x^3 + y^3 + z^3 >= 3*x*y*z - x"), CUBES, term("x*y*z"))
    assert all(same(subgoal.conclusion, f"{name}^3 >= 0") for subgoal, name in zip(signs, "xyz", strict=True))
    assert same(rest.conclusion, "x >= 0")


@pytest.mark.parametrize(
    ("relation", "weighted", "mean"),
    [
        (">=", CUBES, "1.001*x*y*z"),
        (">=", CUBES, "x*y^2"),
        (">=", CUBES, "0"),
        (">=", ((0, term("x")), *CUBES), "x*y*z"),
        (">=", ((10**9, term("x")),), "x"),
        ("==", CUBES, "x*y*z"),
    ],
)
def test_a_wrong_mean_is_rejected(relation, weighted, mean):
    with pytest.raises(Rejected, match="mean"):
        open_goals(goal(f"x^3 + y^3 + z^3 {relation} 3*x*y*z"), Proof("arithmetic_mean", (weighted, term(mean))))
