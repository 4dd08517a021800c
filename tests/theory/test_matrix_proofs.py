"""Statements about matrices of every size, each beside a false twin."""

import time

import pytest

from lyapsym.job import Job
from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import Prover
from lyapsym.theory.analysis import analyse

NAMES = "param A, B : symmetric(n); param X, Y : matrix(m, n); param Z : matrix(n, n); param x, y : vector(n); "
SPECTRUM = "assume I(n) <= A <= 3*I(n); "


@pytest.fixture(scope="module")
def decide():
    with Prover() as prover:

        def first_claim(text):
            job = Job(parse_problem((NAMES + text).replace("; ", "\n")), time.time() + 300)
            return analyse(job, prover, lambda *_: None).check("claim.1")

        yield first_claim


TWINS = [
    ("assume A >= 0, {}; claim trace(A*B) >= 0", "B >= 0", "trace(B) >= 0"),
    ("assume A >= 0, B >= 0; claim trace(A*B) {} 0", ">=", ">"),
    ("assume 0 <= A <= B; claim {}", "norm(A)^2 <= norm(B)^2", "A*A <= B*B"),
    ("assume A <= B; claim X*A*transpose(X) {} X*B*transpose(X)", "<=", "<"),
    ("claim trace(Z)^2 <= {}*norm(Z)^2", "n", "1"),
    ("claim trace(Z*Z) {} norm(Z)^2", "<=", "=="),
    ("claim trace(A*B*A*B) {} trace(A*A*B*B)", "<=", ">="),
    ("claim dot(X, Y)^2 <= {}*norm(X)^2*norm(Y)^2", "1", "0.99"),
    ("assume {}; claim dot(x, A*y)^2 <= dot(x, A*x)*dot(y, A*y)", "A >= 0", "A >= -I(n)"),
    ("assume A > 0; claim trace(A)*trace(inv(A)) {} n^2", ">=", ">"),
    ("assume A {} 0; claim det(A) > 0", ">", ">="),
    ("assume A < 0; claim det(A) {} 0", "!=", "<"),
    ("assume A > 0, B {}; claim det(A + B) > 0", ">= 0", ">= -I(n)"),
    ("assume A > 0; claim A + inv(A) >= {}*I(n)", "2", "2.01"),
    ("assume A > 0; claim log(det(A)) <= trace(A) - {}", "n", "n - 0.01"),
    ("assume A > 0, B > 0; claim trace(A*B) + trace(inv(A*B)) >= {}*n", "2", "2.01"),
    ("assume {}; claim lambda_max(A) <= trace(A)", "A >= 0", "A >= -I(n)"),
    ("claim lambda_max(A + B) {} lambda_max(A) + lambda_max(B)", "<=", ">="),
    (SPECTRUM + "claim norm(A*B + B*A)^2 >= {}*norm(B)^2", "4", "4.01"),
    (SPECTRUM + "claim norm(X*A)^2 <= {}*norm(X)^2", "9", "8.99"),
    (SPECTRUM + "claim A*A <= 4*A - {}*I(n)", "3", "3.01"),
    ("assume -3*I(n) <= A <= I(n); claim norm(A*Z*A)^2 <= {}*norm(Z)^2", "81", "80"),
    ("assume transpose(X)*X <= I(n); claim X*transpose(X) <= {}*I(m)", "1", "0.99"),
    ("assume transpose(X)*X >= I(n); claim {}", "norm(X*x) >= norm(x)", "X*transpose(X) >= I(m)"),
    ("assume A {} 0, norm(A*Z) == 0; claim norm(Z)^2 <= 0", ">", ">="),
    (SPECTRUM + "assume B >= 0, norm(B*B - A) <= {}; claim B > 0", "0.99", "1"),
]


@pytest.mark.parametrize(("template", "true", "false"), TWINS)
def test_claim_is_proved_and_its_twin_refuted(decide, template, true, false):
    assert decide(template.format(true)).verdict == "proved"
    twin = decide(template.format(false))
    assert twin.verdict == "refuted" and twin.witness


NOT_A_SCALAR = "param c; assume trace(A)^2 >= 2*norm(A)^2 > 0; "
"""Rules out size 1, where a counterexample would be found before any proof is tried."""


@pytest.mark.parametrize(
    ("template", "true", "false"),
    [
        ("assume A >= 0, {} <= 5; claim lambda_min(A) > 0", "trace(inv(A))", "if(c > 0, trace(inv(A)), 0)"),
        ("assume {}, if(c > 0, lambda_max(A/c + B), 0) <= 1; claim c^2 + norm(A*B)^2 > 0", "c > 0", "c >= 0"),
        ("assume {}; claim if(c != 0, lambda_max(A/c + B)^2 + 1, -1) > 0", "c > 0", "c >= 0"),
        ("assume {}, trace(B*(A + I(n))*(A + I(n))*B) >= 1; claim norm(c*A*B + c*B)^2 > 0", "c > 0", "c >= 0"),
        ("assume {}, norm(c*B + A*A) <= 9; claim c^2 + norm(B)^2 > 0; claim norm(B + A*A/c) >= 0", "c > 0", "c >= 0"),
    ],
)
def test_no_fact_assumes_that_its_terms_are_defined(decide, template, true, false):
    assert decide(NOT_A_SCALAR + template.format(true)).verdict == "proved"
    assert decide(NOT_A_SCALAR + template.format(false)).verdict != "proved"


def test_a_claim_that_fails_only_at_a_large_size_is_not_proved(decide):
    assert decide("claim trace(A)^2 <= 10*norm(A)^2").verdict != "proved"


def test_the_inequalities_are_named(decide):
    assert any("semidefinite" in fact for fact in decide("assume A >= 0, B >= 0; claim trace(A*B) >= 0").facts)


def test_an_inverse_must_exist(decide):
    assert decide("assume A >= 0; claim trace(inv(A)) >= 0").verdict == "refuted"


def test_what_is_out_of_reach_names_its_construct_and_a_way_out(decide):
    check = decide("assume A >= 0, B >= 0; claim det(A + B) >= det(A)")
    assert check.verdict == "unknown" and "det(A + B)" in check.reason and "=3" in check.reason
