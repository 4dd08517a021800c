"""Statements about matrices of every size, each beside a false twin."""

import time

import pytest

from lyapsym.analysis.ordering import analyse
from lyapsym.calculus.conditions import Statement, conjuncts
from lyapsym.calculus.model import Model, with_probe
from lyapsym.job import Job
from lyapsym.language.reader import parse_problem
from lyapsym.logic.matrix_proofs import MatrixProofs
from lyapsym.prove.prover import Effort, Prover
from lyapsym.tactics.searched_evidence import SearchedEvidence

NAMES = "param A, B : symmetric(n); param X, Y : matrix(m, n); param Z : matrix(n, n); param x, y : vector(n); "
NAMES += "param V : matrix(n, 2); param c, E; "
SPECTRUM = "assume I(n) <= A <= 3*I(n); "


def parsed(text):
    return parse_problem((NAMES + text).replace("; ", "\n"))


@pytest.fixture(scope="module")
def prover():
    with Prover() as prover:
        yield prover


@pytest.fixture
def decide(prover):
    return lambda text: analyse(Job(parsed(text), time.time() + 300), prover, lambda *_: None).check("claim.1")


@pytest.fixture
def relaxes(prover):
    """Whether the inequalities alone prove it. `decide` finds most counterexamples before it tries them."""

    def first_claim(text):
        problem = parsed(text)
        model = Model(problem)
        assumed = conjuncts(*(model.formulas(written.expr).value for written in problem.assumptions))
        statement = with_probe(Statement(tuple(assumed), model.formulas(problem.claims[0].expr).value))
        return bool(
            MatrixProofs(model, SearchedEvidence(prover, time.time() + 300)).prove(statement, "it", Effort.QUICK)
        )

    return first_claim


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
    ("claim det(2*A*B) == {}*det(A)*det(B)", "2^n", "2"),
    ("assume A >= 0, E > 0; claim trace(inv(A + E*I(n))) == trace(inv(A + {}*I(n)))", "E", "exp(1)"),
    ("claim lambda_max(I(n) - 2*A) == 1 - 2*{}(A)", "lambda_min", "lambda_max"),
    ("claim norm(V*[[2, 1], [1, 2]])^2 <= {}*norm(V)^2", "9", "8.99"),
    ("claim norm(V*[[1, 1], [0, 1]])^2 <= {}*norm(V)^2", "2.63", "2.618"),
    ("assume c*A >= I(n), c {} 0; claim A > 0", ">", "!="),
    ("assume A > 0; claim trace(A*{0}*inv(A)*transpose({0})) >= norm({0})^2", "B", "Z"),
    ("assume A < 0; claim det(A) {} 0", "!=", "<"),
    ("assume A > 0, B {}; claim det(A + B) > 0", ">= 0", ">= -I(n)"),
    ("assume A > 0; claim A + inv(A) >= {}*I(n)", "2", "2.01"),
    ("assume A > 0; claim log(det(A)) <= trace(A) - {}", "n", "n - 0.01"),
    ("assume A > 0, B > 0; claim trace(A*B) + trace(inv(A*B)) >= {}*n", "2", "2.01"),
    ("assume {}; claim lambda_max(A) <= trace(A)", "A >= 0", "A >= -I(n)"),
    ("claim lambda_max(A + B) {} lambda_max(A) + lambda_max(B)", "<=", ">="),
    ("assume A {}, A <= B, det(A*B) != 0; claim inv(B) <= inv(A)", "> 0", ">= -I(n)"),
    ("assume A > 0, B > 0, {}; claim trace(inv(B)) <= trace(inv(A))", "A <= B", "B <= A"),
    ("assume A >= 0, B {}; claim det(A + B) >= det(A) + det(B)", ">= 0", ">= -I(n)"),
    ("assume A > 0, B > 0, {}; claim log(det(A)) <= log(det(B))", "A <= B", "B <= A"),
    ("assume A > 0, B > 0; claim log(det(B)) - log(det(A)) {} trace(inv(A)*B) - n", "<=", ">="),
    ("assume transpose(Z)*Z >= I(n); claim norm(transpose(Z)*x)^2 >= {}*norm(x)^2", "1", "1.01"),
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
def test_claim_is_proved_and_its_twin_refuted(decide, relaxes, template, true, false):
    assert decide(template.format(true)).verdict == "proved"
    twin = decide(template.format(false))
    assert twin.verdict == "refuted" and twin.witness
    assert not relaxes(template.format(false))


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
def test_no_fact_assumes_that_its_terms_are_defined(relaxes, template, true, false):
    assert relaxes(template.format(true))
    assert not relaxes(template.format(false))


@pytest.mark.parametrize(
    ("template", "true", "false"),
    [
        ("claim if(c != 0, lambda_max(S/c)^2 + 1, {}) > 0", "1", "-1"),
        ("assume if(c {} 0, lambda_max(S/c), 0) <= 1; claim c != 0", ">=", ">"),
    ],
)
def test_an_eigenvalue_of_fixed_size_is_defined_just_where_its_matrix_is(decide, template, true, false):
    assert decide("param S : symmetric(3); " + template.format(true)).verdict == "proved"
    assert decide("param S : symmetric(3); " + template.format(false)).verdict == "refuted"


def test_a_claim_that_fails_only_at_a_large_size_is_not_proved(decide):
    assert decide("claim trace(A)^2 <= 10*norm(A)^2").verdict != "proved"


def test_the_inequalities_are_named(decide):
    assert any("semidefinite" in fact for fact in decide("assume A >= 0, B >= 0; claim trace(A*B) >= 0").facts)


def test_an_inverse_must_exist(decide):
    assert decide("assume A >= 0; claim trace(inv(A)) >= 0").verdict == "refuted"


def test_what_is_out_of_reach_names_its_construct_and_a_way_out(decide):
    check = decide("assume A > 0, B > 0; claim det(A + B) >= 2^n*sqrt(det(A)*det(B))")
    assert check.verdict == "unknown" and "det(A" in check.reason and "=3" in check.reason
