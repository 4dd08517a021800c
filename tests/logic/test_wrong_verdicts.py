"""Plain specs at the edges of the calculus, each with a true statement beside its false twin."""

from dataclasses import replace
from fractions import Fraction

import pytest

from lyapsym.kernel.goal import Refuted
from lyapsym.kernel.terms import ONE
from lyapsym.language.problem import SpecError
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


@pytest.mark.parametrize(("point", "expected"), [(0, ["proved", "proved"]), (5, ["unknown", "unknown"])])
def test_a_minimizer_is_not_proved_from_facts_that_take_it_on_trust(verdicts, point, expected):
    spec = f"var x; F(x) = x^2/2; minimum unknown; minimizer {point}; assume F(1) <= 1; claim F({point}) == 0"
    assert verdicts(spec, "minimizer", "claim.1") == expected
    assert verdicts(spec, "claim.1", "minimizer") == expected


def test_a_guard_of_the_domain_gains_nothing_from_what_holds_on_the_domain(verdicts):
    spec = "var x; F is pl(1); domain 0*sqrt(grad(F)^2 - 2*F) < 1; start x = 1; Phi(x) = F; g(z) = z"
    assert verdicts(spec, "admissible", "region") == ["proved", "unknown"]


def test_a_member_has_no_hessian_at_its_kink(verdicts):
    """Where the slope is 1 it is greatest, so a second derivative there is 0."""
    spec = "var x; F is convex, lipschitz(1); claim if(grad(F)^2 == 1, hess(F), 0) == 0; claim hess(F) == 0"
    assert verdicts(spec, "claim.1", "claim.2") == ["unknown", "refuted"]


@pytest.mark.parametrize(("factor", "verdict"), [("1", "unknown"), ("1/2", "refuted")])
def test_a_kink_may_hide_in_the_argument_of_an_unknown_f(verdicts, factor, verdict):
    spec = "var x; F is convex; minimizer 1; domain -1 < x < 1; Phi(x) = F(if(x == 0, 100*x, x + x^3))"
    claim = f"grad(Phi)^2 <= {factor}*(1 + 3*x^2)^2*grad(F(x + x^3))^2"
    assert verdicts(f"{spec}; claim {claim}", "claim.1") == [verdict]


@pytest.mark.parametrize(("domain", "verdict"), [("x > 0", "proved"), ("x >= 0", "unknown")])
def test_beside_a_class_a_hessian_must_exist_but_for_that_of_f(verdicts, domain, verdict):
    spec = f"var x; F is convex; domain {domain}; Phi(x) = F + x^(3/2); claim x*hess(Phi) >= 0"
    assert verdicts(spec, "claim.1") == [verdict]


@pytest.mark.parametrize("size", ["d", "det(2*I(d))/2"])
@pytest.mark.parametrize(("trace", "verdict"), [("2", "unknown"), ("2*d", "refuted")])
def test_a_size_that_leaves_a_class_empty_refutes_nothing(verdicts, size, trace, verdict):
    spec = f"var w : vector(d); F is strongly_convex(1); assume trace(hess(F)) <= {trace}; claim {size} <= 2"
    assert verdicts(spec, "claim.1") == [verdict]


def test_stacked_gradients_of_a_real_and_a_vector_can_be_compared(verdicts):
    spec = "var x : real, w : vector(d); F(x, w) = x^2; Phi(x, w) = x^2 + norm(w)^2"
    claims = "claim grad(F) == grad(F(x, 2*w)); claim grad(F) == grad(Phi)"
    assert verdicts(f"{spec}; {claims}", "claim.1", "claim.2") == ["proved", "refuted"]


def test_each_var_has_a_direction_of_its_own(verdicts):
    spec = "var x, x_; param u_x; F(x, x_) = (x + x_)^2; minimizer 0, 0; F is convex, strongly_convex(1)"
    assert verdicts(spec, "class.convex", "class.strongly_convex") == ["proved", "refuted"]


def test_a_witness_has_params_at_which_the_class_has_a_member(prover):
    spec = "var x; param mu, L; assume mu >= 20; F is strongly_convex(mu), generalized_smooth(L, 1); claim x <= 0"
    witness = Bench(spec, prover).context.check("claim.1").witness
    assert witness.member and Fraction(witness.values["mu"]) <= Fraction(witness.values["L"])


@pytest.mark.parametrize(("test", "verdict"), [("e == 0", "unknown"), ("e < 0", "refuted")])
def test_a_guard_that_fails_with_probability_zero_refutes_nothing(verdicts, test, verdict):
    spec = f"var x; random e ~ normal; F(x) = x^2; f(x) = x^2 + e*x + log(if({test}, -1, 1))"
    assert verdicts(spec, "objective") == [verdict]


def test_an_assumption_that_restricts_a_var_is_refused_though_no_member_is_known(prover):
    spec = "var x; param mu; F is strongly_convex(mu), kl(1, 1); assume x > mu"
    with pytest.raises(SpecError, match="whole domain"):
        Bench(spec, prover).context.setting.refuse_contradictions()
