"""Single points, single values of a param and undefined formulas: each true spec beside a false twin."""

import pytest

import lyapsym
from tests.expectations import unmet_in_text

BOWL = "var x; F(x) = x^2; Phi(x) = x^2; g(z) = z; "
OWN = "Phi(x) = F; g(z) = z; "
SHIFTED = "var x; F(x) = (x - 1)^2 + 5; minimum unknown; " + OWN
GROWING = "var x; param mu, L; F is quadratic_growth(mu), smooth(L); minimizer 0; " + OWN
SPREAD = "param s; random e ~ uniform(-sqrt(s), sqrt(s)); claim E[e^2] == s/3"

SPECS = [
    # A mean is defined if each sample that can be drawn is.
    ("var x; random e ~ choice(1, 2); f(x) = x^2/e; minimizer 0; " + OWN, "exit 0; sgd order linear"),
    ("var x; random e ~ choice(0, 2); f(x) = x^2*e/e; minimizer 0; " + OWN, "refuted objective minimizer potential"),
    (
        "var x; random e ~ choice(1, 2); f(x) = x^2/e; domain F < 1; start x = 1; " + OWN,
        "proved region; gd order linear",
    ),
    ("var x; random e ~ normal; F(x) = x^2; f(x) = F + x*e^2/e; " + OWN, "not-refuted objective"),
    ("var x; random e ~ normal; F(x) = x^2; f(x) = F + x*sqrt(e); " + OWN, "refuted objective"),
    (
        "var x; random a : vector(d) ~ uniform(0, 1); F(x) = x^2; f(x) = F + sqrt(d - norm(a)^2); " + OWN,
        "not-refuted objective",
    ),
    (SPREAD + "; assume s > 0", "exit 0"),
    (SPREAD, "refuted claim.1"),
    # A negative number has integer powers.
    ("var x; param p; assume p == 2; domain x^p < 1; claim x >= 0", "not-proved claim.1"),
    ("var x; param p; assume p > 0; domain x >= 0, x^p < 1; claim x >= 0", "exit 0"),
    # Constants at which a class is empty refute nothing.
    (GROWING + "claim mu <= L", "proved claim.1"),
    (GROWING + "domain x^2 < 1; claim mu <= L", "not-refuted claim.1"),
    (GROWING + "assume mu > L", "exit 2"),
    (GROWING + "F is lipschitz(1)", "exit 2"),
    (GROWING + "claim 2*mu <= L", "refuted claim.1"),
    # F less its minimum needs a minimum.
    (SHIFTED + "minimizer 1; claim F <= (x - 1)^2", "exit 0"),
    (SHIFTED + "minimizer 0; claim F <= x^2; claim F(0) > 0", "not-proved claim.1; not-refuted claim.2"),
    ("var x; F(x) = x; minimum unknown; " + OWN + "claim F >= 0", "not-proved claim.1 potential"),
    (
        "var x; F is convex; minimum 3; random e ~ normal; f(x) = F + e*x; claim E[f] == F + 3; claim E[f] == F; "
        + OWN,
        "proved claim.1; refuted claim.2",
    ),
    # A step is covered for every param, and for a start that exists.
    (BOWL + "param a; assume a > 0; step a/(4*a)", "exit 0"),
    (BOWL + "param a; step a/(4*a)", "not-proved step"),
    (BOWL + "param a; assume a > 0; step a/sqrt(T)", "exit 0"),
    (BOWL + "param a; step a/sqrt(T)", "not-proved step"),
    ("var x; F(x) = x^4; Phi(x) = F; g(z) = z^(3/2); step 10", "proved step"),
    ("var x; F(x) = x^2 + x^4; param a; assume a > 0; step a; " + OWN, "not-proved step"),
    # Orders.
    (BOWL + "random e ~ normal; f(x) = F + e*x; step 1/(1 + sqrt(T))", "sgd order 1/sqrt(T)"),
    (BOWL + "step min(1/4, 1/sqrt(T))", "gd order 1/sqrt(T)"),
    (BOWL + "R(x, t) = F*exp(t); start x = 1", "flow order floor"),
    (BOWL + "R(x, t) = F/max(1, t^2); start x = 1", "flow order power"),
    # A factor of a rate may vanish for all t.
    (BOWL + "R(x, t) = sqrt(x^2 + x^4*t)*exp(-x^2*t)", "not-refuted rate.a"),
    (BOWL + "R(x, t) = sqrt(x^2 + x^2*t)", "refuted rate.a"),
    (BOWL + "R(x, t) = exp(-t)^(1/(1 + t))*F/(1 + t)", "not-refuted rate.a"),
    # Only the branch taken needs its gradient.
    ("var x; F(x) = abs(x); claim if(x > 0, grad(F), 0) >= 0; " + OWN, "not-refuted claim.1"),
    ("var x; F(x) = abs(x); claim grad(F)^2 >= 0; " + OWN, "refuted claim.1"),
    ("var x; F(x) = if(x > 0, x^2, 2*x^2); Phi(x) = F + grad(F)^2; g(z) = z", "proved potential"),
    ("var x; F(x) = if(x > 0, x^2, 2*x^2); Phi(x) = hess(F)*x^2; g(z) = z", "refuted potential"),
    # A class with one curvature leaves no room for samples.
    ("var x; F(x) = (x - 1)^2 + 3; minimum unknown; start x = 3", "exit 0; flow last_F <= 5 at t=0.001"),
    ("var w : vector(d); F is smooth(2), strongly_convex(2); Phi(w) = F; g(z) = z", "exit 0; gd order linear"),
    # Formulas in unusual places.
    ("var z; F(z) = z^2; Phi(z) = z^2; g(u) = 4*u", "exit 0; g = 4*z_"),
    ("var x; param a; F(x) = if(a > 0, sqrt(a), 1)*x^2; " + OWN, "proved objective"),
    ("var x; param a; F(x) = if(a > -1, sqrt(a), 1)*x^2; " + OWN, "refuted objective"),
    (BOWL + "param v : vector(5); step 1/(4 + v[2]^2)", "exit 0"),
    ("var x; F(x) = abs(x)^3; Phi(x) = F; g(z) = z^(4/3); start x = pi/4", "exit 0"),
    ("var x; F(x) = abs(x)^3 + x^2; start x = pi/4", "exit 0"),
    ("var x; claim sqrt(0/0) > 0; claim atan(1/0) > 0; claim sqrt(x/0) > 0", "refuted claim.1 claim.2 claim.3"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)


def test_a_guarantee_says_for_which_params_the_start_exists():
    report = lyapsym.check_text((BOWL + "param a; start x = 1/a").replace("; ", "\n"))
    assert {guarantee.conditions for guarantee in report.guarantees} == {("a != 0",)}


@pytest.mark.parametrize(("level", "expected"), [("5", "exit 0"), ("3", "exit 2")])
def test_a_chosen_level_beside_an_unknown_minimum(level, expected):
    assert not unmet_in_text(SHIFTED + "start x = 3", expected, settings={"Phi0": level})
