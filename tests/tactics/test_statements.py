"""A report says no more than was proved: its domain, the labels and targets of its bounds, and its remarks."""

import pytest

import lyapsym

BOWL = "var x; F(x) = x^2/2; Phi(x) = x^2/2; "
NOISY = BOWL + "random e ~ normal; f(x) = x^2/2 + e*x; start x = 1; "
QUARTIC = "var x; F(x) = x^4; Phi(x) = x^2; g(z) = z; "


def check(spec, **options):
    report = lyapsym.check_text(spec.replace("; ", "\n"), **options)
    assert not report.fault
    return report


def guarantee(report, algorithm, measure):
    return next(found for found in report.guarantees if (found.algorithm, found.measure) == (algorithm, measure))


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("var W : matrix(2, 2); F(W) = det(W); Phi(W) = F; domain norm(grad(F)) <= 1; claim det(W) != 0", "claim.1"),
        ("var W : matrix(2, 2); F(W) = det(W); Phi(W) = F; domain det(W) > 0; start grad(F) == 0*W", "region"),
        ("var x; F(x) = if(x == 0, 0, x^2); Phi(x) = x^2; domain hess(F) >= 1; claim x != 0", "claim.1"),
        ("var x; param a; F(x) = if(x == 0, 0, x^2); Phi(x) = x^2; assume hess(F(a)) >= 1; claim a != 0", "claim.1"),
    ],
)
def test_a_derivative_in_a_condition_hides_no_point(spec, name):
    assert check(spec + "; g(z) = z").check(name).verdict == "unknown"


def test_a_derivative_that_exists_may_bound_the_domain():
    spec = "var x; F(x) = x - log(x) - 1; Phi(x) = x; g(z) = z; domain grad(F) >= -1, hess(F) > 0; claim x >= 1/2"
    assert check(spec).check("claim.1").verdict == "proved"


def test_a_start_owes_nothing_to_the_domain():
    spec = BOWL + "g(z) = z; param a; assume a >= 1; domain x > 0; start x^a == 1"
    assert check(spec).check("region").verdict != "proved"
    assert check(spec + ", x > 0").check("region").verdict == "proved"


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("Phi(x) = abs(x); F(x) = grad(Phi)^2", "objective"),
        ("F(x) = x*abs(x) + 2*x^2; Phi(x) = F; R(x, t) = (hess(F) - 4)^2*F*exp(-t)", "rate.a"),
    ],
)
def test_a_formula_needs_the_derivatives_that_it_takes(spec, name):
    assert check(f"var x; g(z) = z; {spec}").check(name).verdict == "refuted"


def test_an_assumption_may_speak_of_an_unknown_minimum():
    report = check("var x; F(x) = x^2 + x; minimum unknown; Phi(x) = F; g(z) = z; assume F(0) <= 1")
    assert report.verdict == "proved"


def test_a_claim_about_the_potential_needs_its_integral():
    spec = "var x; F(x) = x^2; g(z) = z; claim Phi == 2; R(x, t) = "
    assert check(spec + "exp(-t) + F*exp(-F*t)").check("claim.1").verdict == "unknown"
    assert check(spec + "2*exp(-t)").check("claim.1").verdict == "proved"


def test_a_witness_has_a_whole_batch():
    report = check(NOISY + "g(z) = z; param n; batch n; claim (n - 1)*(n - 2) >= 0; claim (n - 1.9)*(n - 2.5) >= 0")
    assert report.check("claim.1").verdict == "unknown"
    assert report.check("claim.2").witness.values["n"] == "2"


@pytest.mark.parametrize(("step", "floors"), [("1/T", {None}), ("1/10", {"1/10", "1/20"})])
def test_a_floor_does_not_move_with_the_number_of_steps(step, floors):
    found = [g for g in check(f"{NOISY}g(z) = z; step {step}").guarantees if g.algorithm == "sgd"]
    assert {g.order for g in found} == {"floor"}
    assert {g.floor for g in found} == floors


@pytest.mark.parametrize(
    ("rate", "order"),
    [
        ("2*exp(-sqrt(t))", "power"),
        ("1/(1 + t) + exp(-t^2)", "1/T"),
        ("1/(t + exp(-t))", "1/T"),
        ("2/(1 + exp(t))", "linear"),
    ],
)
def test_an_exponential_does_not_make_a_rate_linear(rate, order):
    report = check(f"{BOWL}g(z) = z; start x = 1; R(x, t) = F*({rate})")
    assert next(found.order for found in report.guarantees if found.theorem == "The rate R") == order


@pytest.mark.parametrize(
    ("step", "order"),
    [("2*log(T)/T", "log(T)/T"), ("log(T)/(2*T)", "1/sqrt(T)"), ("1/4 + 1/sqrt(T)", "floor"), ("1/2^T", "floor")],
)
def test_the_last_iterate_of_sgd_has_an_order_of_its_own(step, order):
    assert guarantee(check(f"{NOISY}g(z) = z; step {step}"), "sgd", "last_F").order == order


@pytest.mark.parametrize(("g", "is_counted"), [("z", True), ("min(z, 1)", False)])
def test_a_target_in_expectation_needs_a_convex_g(g, is_counted):
    report = check(f"{NOISY}g(z) = {g}", target="1/100")
    assert bool(guarantee(report, "sgd", "mean_g").target) == is_counted
    assert guarantee(report, "gd", "mean_g").target


@pytest.mark.parametrize(
    ("rate", "remark"),
    [
        ("F/(1 + 8*sqrt(F)*t)^2", "amounts to the KŁ condition"),
        ("F/(1 + F*t)^2", "needs the KŁ condition"),
        ("F/(1 + t^2)", "says nothing"),
    ],
)
def test_only_the_solution_of_a_condition_amounts_to_it(rate, remark):
    assert remark in " ".join(check(f"{QUARTIC}R(x, t) = {rate}").notes)


def test_assumed_noise_is_said_to_be_unbiased():
    assert "E[grad(f)] == grad(F)" in check(BOWL + "g(z) = z; chi(z) = 1").check("A3").statement


def test_a_derived_potential_is_known_only_on_the_domain():
    spec = "var x; F(x) = x^2; domain x > 0; R(x, t) = x*abs(x)*exp(-4*t) + max(-x, 0); g(z) = z; "
    report = check(spec + "claim Phi(x/2) <= x^2; claim Phi(2*x) <= x^2/2; claim Phi(-x) <= x^2; claim Phi(-x) >= 0")
    assert [report.check(f"claim.{k}").verdict for k in (1, 2, 3, 4)] == ["proved", "refuted", "unknown", "unknown"]
