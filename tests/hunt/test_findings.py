"""Specs on which the hunt from the grammar found a fault, cut down. Lines are parted by semicolons."""

import pytest

from tests.hunt.test_known_traps import checked, verdicts

BREAKDOWNS = {
    "a kink beside a domain that orders matrices": (
        "var x; param S : symmetric(d); F(x) = abs(x)^3; domain S >= I(d); claim grad(F)^2 >= 0"
    ),
    "a note on a rate that has no value on one of its pieces": (
        "var x, y; F(x, y) = tan(atan(abs(x) + y^2 + x*y)); let r = exp(-t/norm(grad(F))); "
        "R(x, y, t) = if(y == 3, x^2*r, y^2*r); g(z) = z"
    ),
    "a step that works out to 0": "var x; random e ~ choice(-1, 1); F(x) = x^2/(1 + x^2); step E[e]",
    "a mean with no closed form": "var x; random e ~ normal; F(x) = E[abs(x - e)]; start x = 1; minimum 1/2",
}


@pytest.mark.parametrize("spec", BREAKDOWNS)
def test_the_analysis_runs_to_its_end(spec):
    assert "analysis" not in [check.id for check in checked(BREAKDOWNS[spec]).checks]


@pytest.mark.parametrize(("domain", "verdict"), [("x < 1", "unknown"), ("x > 1", "refuted")])
def test_beside_an_unknown_minimum_only_a_kink_in_the_domain_refutes(domain, verdict):
    assert verdicts(f"var x; F(x) = abs(x - 2); minimum unknown; domain {domain}; claim x == x", "objective") == {
        verdict
    }


@pytest.mark.parametrize(("domain", "verdict"), [("x < 1", "unknown"), ("x > 0", "proved")])
def test_a_bound_must_have_a_value_where_the_loss_is_negative(domain, verdict):
    lines = f"var x; F(x) = x; Phi(x) = x; g(z) = z; psi(z) = 1 + 0*sqrt(z); rho(z) = 0*sqrt(z); domain {domain}"
    assert verdicts(lines, "A1", "A2") == {verdict}


def test_a_test_that_only_touches_zero_is_no_kink():
    lines = "var w : vector(2); F(w) = max(norm(w), 0)^2; claim trace(hess(F)) >= 0"
    assert verdicts(lines, "claim.1") != {"refuted"}


@pytest.mark.parametrize(("test", "is_printed"), [("x == 1", False), ("x < 0", True)])
def test_a_gradient_by_branches_is_printed_only_if_it_is_right(test, is_printed):
    report = checked(f"var x; F(x) = x^2; Phi(x) = if({test}, {'2*x^2' if is_printed else 1}, x^2); g(z) = z")
    assert ("grad_Phi" in report.functions) == is_printed
