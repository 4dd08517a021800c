"""Plain specs at the edges of the calculus, each with a true statement beside its false twin."""

from dataclasses import replace

import pytest

from lyapsym.kernel.goal import Refuted
from lyapsym.kernel.terms import ONE
from tests.logic.bench import Bench


@pytest.fixture
def verdicts(prover):
    def of(spec, *names):
        context = Bench(spec, prover).context
        return [context.check(name).verdict for name in names]

    return of


@pytest.mark.parametrize(
    ("spec", "true", "false"),
    [
        ("var W : matrix(1, 5); F(W) = norm(W)^2/2", "hess(F) == I(5)", "hess(F) == 0"),
        ("var W : matrix(1, d); F(W) = norm(W)^2/2", "trace(hess(F)) == d", "trace(hess(F)) <= 1"),
        ("var W : matrix(d, 1); F(W) = norm(W)^2/2", "trace(hess(F)^2) == d", "trace(hess(F)^2) < 1"),
        (
            "var W : matrix(2, 3); param v : vector(6); F(W) = W[2, 3]^2",
            "norm(hess(F)*v)^2 <= 4*norm(v)^2",
            "norm(hess(F)*v) == 0",
        ),
        (
            "var A : matrix(2, 2), B : matrix(4, 4); let C = [[1, 0, 0, 0], [0, 1, 0, 0]]",
            "norm(A*C)^2 == norm(A)^2",
            "norm(A*C)^2 == 2*A[1, 1]^2 + 2*A[2, 1]^2",
        ),
        (
            "var A : matrix(2, 2), B : matrix(4, 4); let C = [[1, 0], [0, 2], [0, 0], [0, 0]]",
            "norm(C*A)^2 == A[1, 1]^2 + A[1, 2]^2 + 4*A[2, 1]^2 + 4*A[2, 2]^2",
            "norm(C*A)^2 == norm(A)^2",
        ),
    ],
)
def test_a_value_has_the_grid_of_its_shape(verdicts, spec, true, false):
    assert verdicts(f"{spec}; claim {true}; claim {false}", "claim.1", "claim.2") == ["proved", "refuted"]


@pytest.mark.parametrize("claim", ["norm(outer(grad(F), grad(F))^1) == 0", "grad(F) == 0", "norm(hess(F)) == 0"])
def test_a_stacked_gradient_of_symbolic_size_makes_no_matrix(verdicts, claim):
    spec = f"var u, w : vector(d); F(u, w) = norm(w)^2; claim norm(grad(F))^2 == 4*F; claim {claim}"
    assert verdicts(spec, "claim.1", "claim.2") == ["proved", "unknown"]


@pytest.mark.parametrize(("least", "verdict"), [(2, "proved"), (1, "refuted")])
def test_the_potential_of_a_telescoping_rate_has_noise_of_its_own(verdicts, least, verdict):
    spec = (
        "var x; random e ~ choice(-1, 1); F(x) = x^2; let V(u) = E[sqrt(u - e)^2]; R(x, t) = (V(x) - V(flow(t)))/t; "
        f"domain x >= {least}; claim E[Phi(x + e)] == x"
    )
    assert verdicts(spec, "claim.1") == [verdict]


def test_a_switch_is_found_where_both_branches_start_at_zero(verdicts):
    """For a < 1 the second branch is the greater at first, and adds to the integral."""
    spec = "var x; param a; assume a > 0; F(x) = x^2; R(x, t) = F*max(a*t*exp(-t), t*exp(-2*t)); g(z) = z"
    assert verdicts(f"{spec}; claim Phi == a*F", "claim.1") == ["refuted"]


SPIKED = "if(x == 0, 100*x, sin(x))"  # It is sin(x), but the branch taken at 0 has another slope.
FLATTENED = "var x; F(x) = 1 + if(x == 0, 0, sin(x)); domain -1 < x < 1"


@pytest.mark.parametrize(
    ("spec", "check"),
    [
        (f"var x; F(x) = 1 + {SPIKED}; minimizer -pi/2; F is lipschitz(1)", "class.lipschitz"),
        (f"var x; random e ~ choice(-1, 1); F(x) = 1 + sin(x); f(x) = 1 + {SPIKED} + e*x", "objective"),
        (f"{FLATTENED}; R(x, t) = (10*(x + 1) - 10*(flow(t) + 1))/t", "rate.bound"),
        ("var x; F(x) = abs(x) + x^2; minimum unknown; minimizer 0", "minimizer"),
    ],
)
def test_the_slope_of_one_branch_refutes_nothing_at_a_kink(verdicts, spec, check):
    assert verdicts(spec, check) == ["unknown"]


@pytest.mark.parametrize(
    ("spec", "true", "false"),
    [
        (
            "var x; param mu, L, a, b; assume a <= mu, L <= b; F is strongly_convex(mu), generalized_smooth(L, 1)",
            "a <= b",
            "b <= a",
        ),
        (
            "var x; param r; minimizer 0; domain x^2 <= r^2; F is quadratic_growth(1), lipschitz(1)",
            "x <= 2",
            "x <= 0",
        ),
    ],
)
def test_params_that_leave_a_class_empty_refute_nothing(verdicts, spec, true, false):
    assert verdicts(f"{spec}; claim {true}", "claim.1") == ["unknown"]
    assert verdicts(f"{spec}; claim {false}", "claim.1") == ["refuted"]


def test_a_witness_cannot_give_a_size_that_its_goal_does_not_have(prover, monkeypatch):
    bench = Bench("var u, v : vector(d); claim dot(u, v)^2 == norm(u)^2*norm(v)^2", prover)
    decide = bench.evidence.decide

    def padded(*arguments):
        verdict = decide(*arguments)
        return replace(verdict, witness=verdict.witness | {"d": ONE}) if isinstance(verdict, Refuted) else verdict

    monkeypatch.setattr(bench.evidence, "decide", padded)
    assert bench.context.check("claim.1").witness.values["d"] == "2"


@pytest.mark.parametrize(("minimum", "verdict"), [("0", "proved"), ("unknown", "refuted")])
def test_inside_f_an_unknown_minimum_may_be_any_real(verdicts, minimum, verdict):
    spec = f"var x; random e ~ choice(-1, 1); F is smooth(1); minimum {minimum}"
    assert verdicts(f"{spec}; f(x) = F + e*F^2; chi(z) = 8*z^3; claim E[f] == F", "A3", "claim.1") == [verdict] * 2
    assert verdicts(f"{spec}; f(x) = F + e*x; chi(z) = 1", "objective", "A3") == ["proved"] * 2
