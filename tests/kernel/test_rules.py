"""Each rule closes a true goal, and refuses its false twin."""

import subprocess
import sys

import pytest
from flint import fmpq, fmpq_poly

from lyapsym.kernel.checker import RULES, check, open_goals, trusting
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.roots import separators
from tests.kernel.goals import goal, term

SIGNS, CELLS, UNIVARIATE = Proof("signs"), Proof("cells"), Proof("univariate")


def step(rule, *data, then=()):
    return Proof(rule, data, tuple(then))


def equals(text):
    return step("identity", term(text), ())


DEFINED_AND_NORMAL = step("both", then=[SIGNS, step("normalise", then=[equals("0")])])
TWINS = [
    (SIGNS, "x > 0 |- x + y^2 > 0", "x >= 0 |- x + y^2 > 0"),
    (SIGNS, "x >= 1 |- x > 0", "x >= -1 |- x > 0"),
    (SIGNS, "x > 0 |- x/x > 0", "x >= 0 |- x/x > 0"),
    (SIGNS, "x >= 0 |- sqrt(x)^2 >= 0", "sqrt(x)^2 >= 0"),
    (SIGNS, "x > 0 |- exp(log(x)) > 0", "exp(log(x)) > 0"),
    (SIGNS, "x >= 0, p > 0 |- x^p >= 0", "x >= 0, p >= 0 |- x^p >= 0"),
    (SIGNS, "x == 0 or 1/x^2 > 0", "x == 1 or 1/x^2 > 0"),
    (SIGNS, "max(x, 0) >= 0", "min(x, 0) >= 0"),
    (
        step("rising", term("atan(x)"), term("atan(y)"), then=[SIGNS, SIGNS]),
        "x >= y |- atan(x) >= atan(y)",
        "x >= y |- atan(x) > atan(y)",
    ),
    (step("compute"), "log(2) < 0.7", "log(2) < 0.69"),
    (equals("(x - y)^2"), "x^2 + y^2 >= 2*x*y", "x^2 + y^2 >= 3*x*y"),
    (equals("(x - y)^2"), "x^2 + y^2 >= 2*x*y", "x^2 + y^2 > 2*x*y"),
    (equals("x^2 + x^2/x^2"), "x != 0 |- x^2 + 1 > 0", "x^2 + 1 > 0"),
    (step("both", then=[SIGNS, SIGNS]), "x^2 >= 0 and y^2 >= 0", "x^2 >= 0 and y^3 >= 0"),
    (step("either", 1, then=[SIGNS]), "x > 0 or x^3 <= 0", "x > 0 or x^3 < 0"),
    (step("contradiction", then=[UNIVARIATE]), "x^2 + x + 1 != 0", "x^2 + x - 1 != 0"),
    (step("contrapose", 0, then=[SIGNS]), "x^2 < 0 |- y > 0", "x^2 <= 0 |- y > 0"),
    (step("keep", (1,), then=[UNIVARIATE]), "y > 0, x > 1 |- x^2 > x", "x > 1, y > 0 |- x^2 > y"),
    (step("alternatives", 0, then=[SIGNS, SIGNS]), "x > 0 or x < 0 |- x^2 > 0", "x > 0 or x <= 0 |- x^2 > 0"),
    (step("cut", term("x > 0"), then=[UNIVARIATE, SIGNS]), "x^3 > 0 |- x >= 0", "x^2 > 0 |- x >= 0"),
    (step("cut", term("1/x^2 > 0"), then=[SIGNS, step("domain", then=[SIGNS])]), "x > 0 |- x != 0", "x != 0"),
    (step("cases", term("x > 0"), then=[SIGNS, SIGNS]), "x*x >= 0", "x*x > 0"),
    (step("domain", then=[SIGNS]), "log(x) > y |- x > 0", "log(x) > y or y > 0 |- x > 0"),
    (
        step("substitution", term("x"), term("y"), then=[SIGNS, equals("0")]),
        "x == y |- x^2 == y^2",
        "x >= y |- x^2 == y^2",
    ),
    (
        step("generalise", (("u", term("exp(x)")),), then=[UNIVARIATE]),
        "exp(x)^2 + 1 > exp(x)",
        "exp(x)^2 + 1 > u",
    ),
    (step("clear", (term("x"),), then=[SIGNS, UNIVARIATE]), "x > 0 |- x + 1/x >= 2", "x < 0 |- x + 1/x >= 2"),
    (step("clear", (), then=[UNIVARIATE]), "x < 0 |- x + 1/x <= -2", "x < 0 |- x + 1/x >= 2"),
    (step("factorise", 0, then=[UNIVARIATE] * 2), "x^2 == 1 |- x^4 == 1", "x^2 == 1 |- x^3 == 1"),
    (step("quadratic", term("x"), False, then=[SIGNS, SIGNS]), "x^2 + x*y + y^2 >= 0", "x^2 + 3*x*y + y^2 >= 0"),
    (step("quadratic", term("x"), True, then=[SIGNS, SIGNS]), "a > 0 |- a*x^2 + 1 > 0", "a >= 0 |- a*x^2 + a > 0"),
    (step("quadratic", term("x"), False, then=[SIGNS, SIGNS]), "a > 0 |- a*x^2 + 1 >= 0", "a == 0 |- a*x^2 - 1 >= 0"),
    (step("pieces", term("abs(x)"), then=[UNIVARIATE] * 2), "abs(x) >= x", "abs(x) > x"),
    (step("pieces", term("min(x, 1)"), then=[UNIVARIATE] * 2), "min(x, 1) <= x", "min(x, 1) >= x"),
    (step("ranges", False, then=[SIGNS]), "x >= 0 |- exp(x) >= 1", "x >= 0 |- exp(x) > 1"),
    (step("ranges", True, then=[SIGNS]), "exp(x) - 1 - x >= 0", "exp(x) - 1 - x > 0"),
    (step("normalise", then=[equals("0")]), "exp(x + y) == exp(y)*exp(x)", "exp(x*y) == exp(y)*exp(x)"),
    (DEFINED_AND_NORMAL, "x > 0 |- sqrt(x^2) == x", "x < 0 |- sqrt(x^2) == x"),
    (
        step("both", then=[SIGNS, SIGNS, step("normalise", then=[equals("0")])]),
        "x > 0 |- x^(2*p + 1) == x*(x^p)^2",
        "x > 0 |- x^(2*p) == x*(x^p)^2",
    ),
    (
        step("rotate", "x", "y", (), then=[step("generalise", (), then=[UNIVARIATE])]),
        "(x^2 + y^2)^2 + 1 >= 2*(x^2 + y^2)",
        "(x^2 + y^2)^2 + 1 >= 2*x^2 + 3*y^2",
    ),
    (
        step("superadditive", term("(x + y)^3"), (term("x"), term("y")), then=[SIGNS] * 4),
        "x >= 0, y >= 0 |- (x + y)^3 >= x^3 + y^3",
        "x >= 0 |- (x + y)^3 >= x^3 + y^3",
    ),
    (step("halve", "x", then=[SIGNS]), "x^4 + x^2 >= 0", "x^4 + x^3 >= 0"),
    (step("halve", "x", then=[SIGNS]), "x^2 >= 0", "x^2 > 0"),
    (
        step("square_out", "r", term("r"), term("x"), then=[SIGNS, SIGNS, UNIVARIATE]),
        "r >= 0, r^2 == x |- 2*r <= x + 1",
        "r >= 0, r^2 == x |- 2*r < x + 1",
    ),
    (CELLS, "x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", "x^4*y^2 + x^2*y^4 + 1 >= 3.000001*x^2*y^2"),
    (CELLS, "x > y |- x + 1 >= y", "x > y |- x - 1e-9 >= y"),
    (CELLS, "x^2 < 0 |- y >= 0", "x^2 <= 0 |- y >= 0"),
    (CELLS, "x^2 + y^2 >= 0", "x^2 + y^2 > 0"),
    (UNIVARIATE, "(x^2 - 2)^2 >= 0", "(x^2 - 2)^2 > 0"),
    (UNIVARIATE, "x^3 - x == 1 |- x > 1.3247", "x^3 - x == 1 |- x > 1.3248"),
]


@pytest.mark.parametrize(("proof", "accepted", "refused"), TWINS, ids=[twin[2] for twin in TWINS])
def test_a_proof_fits_its_goal_and_not_the_twin(proof, accepted, refused):
    check(goal(accepted), proof)
    with pytest.raises(Rejected):
        check(goal(refused), proof)


def test_each_algebraic_rule_has_a_twin():
    modules = ("logic", "algebra", "functions", "splitting", "coordinates", "cells", "roots")
    assert {name for name, module in RULES.items() if module in modules} == {twin[0].rule for twin in TWINS}


@pytest.mark.parametrize(
    "proof",
    [
        trusting(goal("x^2 >= 0")),
        Proof("assume"),
        step("both"),
        step("cut", term("x + 1"), then=[SIGNS, SIGNS]),
        step("identity", term("x > 0"), ()),
        step("keep", (7,), then=[SIGNS]),
        step("keep", "0", then=[SIGNS]),
        step("signs", 1),
        step("cases", term("1/x > 0"), then=[SIGNS, SIGNS]),
    ],
)
def test_a_malformed_proof_of_a_true_goal_is_rejected(proof):
    with pytest.raises(Rejected):
        check(goal("x^2 >= 0"), proof)


def test_a_leaf_that_trusts_z3_serves_only_the_goal_that_z3_saw():
    proof = step("both", then=[SIGNS, trusting(goal("x^2 + 1 >= x"))])
    assert open_goals(goal("x^2 >= 0 and x^2 + 1 >= x"), proof) == [goal("x^2 + 1 >= x")]
    for false in ("x^2 >= 0 and x^2 >= x", "x^3 >= 0 and x^2 + 1 >= x"):
        with pytest.raises(Rejected):
            open_goals(goal(false), proof)


def test_separators_part_close_and_distant_roots():
    roots = [-(10**30), 0, 1, 1 + fmpq(1, 10**40)]
    points = separators(fmpq_poly([-root, 1]) ** 2 for root in roots)
    assert len(points) == 5
    assert all(left < root < right for left, root, right in zip(points, roots, points[1:], strict=False))


def imported_by(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()


def test_the_kernel_imports_no_search_and_no_library_but_flint():
    modules = imported_by("import lyapsym.kernel.checker, lyapsym.kernel.serialise")
    assert "flint" in modules
    assert not {"sympy", "numpy", "scipy", "z3", "mpmath", "lyapsym.prove"} & set(modules)
