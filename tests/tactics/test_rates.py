"""Rates, their integrals and their limits, each beside a false twin."""

import pytest

from tests.expectations import unmet_in_text

BOWL = "var x; F(x) = x^2/2; "
QUARTIC = "var x; F(x) = x^4; "
RATE = "proved rate.a rate.b rate.bound potential admissible"

SPECS = [
    (
        "var x, y; F(x, y) = x^2 + 2*y^2; R(x, y, t) = x^2*exp(-4*t) + 2*y^2*exp(-8*t); g(z) = z",
        "exit 0; Phi == (x^2 + y^2)/4",
    ),
    (
        "var x, y; F(x, y) = x^2 + 2*y^2; R(x, y, t) = x^2*exp(-4*t) + 2*y^2*exp(-9*t); g(z) = z",
        "refuted rate.b rate.bound",
    ),
    ("var x, y; F(x, y) = x^2 + 2*y^2; R(x, y, t) = x^2*exp(-4*t) + 2*y^2*exp(-8*t); g(z) = z^2", RATE),
    (
        "var x, y; F(x, y) = x^4 + y^4; R(x, y, t) = x^4/(1 + 8*x^2*t)^2 + y^4/(1 + 8*y^2*t)^2; g(z) = z",
        "exit 0; Phi == (x^2 + y^2)/8",
    ),
    (
        "var x, y; F(x, y) = x^4 + y^2; R(x, y, t) = x^4/(1 + 8*x^2*t)^2 + y^2*exp(-4*t); g(z) = z",
        "exit 0; Phi == x^2/8 + y^2/4",
    ),
    ("var x; F(x) = x^6; R(x, t) = F(x)/(1 + 24*x^4*t)^(3/2); g(z) = z", "exit 0; Phi == x^2/12"),
    ("var x; F(x) = abs(x)^3; R(x, t) = F(x)/(1 + 3*abs(x)*t)^3; g(z) = z", "exit 0; Phi == x^2/6"),
    (QUARTIC + "R(x, t) = F(x)/(1 + 8*x^2*t); g(z) = z^2", RATE + "; Phi == x^6/8"),
    (QUARTIC + "R(x, t) = F(x)/(1 + 8*x^2*t)", RATE + "; g == z^2"),
    (QUARTIC + "R(x, t) = F(x)/(1 + 8*x^2*t)^2; g(z) = sqrt(z)", "refuted potential"),
    (QUARTIC + "R(x, t) = F(x)/(1 + 8*x^2*t)^2; g(z) = z^(3/4)", RATE + "; Phi == x/4; refuted A2"),
    (QUARTIC + "R(x, t) = F(x)/(1 + 8.01*x^2*t)^2; g(z) = z", "refuted rate.b rate.bound admissible"),
    (
        QUARTIC + "R(x, t) = min(F(x), 1/(64*t^2)); g(z) = z",
        "proved rate.a potential; Phi == x^2/4; not-refuted rate.bound",
    ),
    (QUARTIC + "R(x, t) = 1/(64*t^2); g(z) = z", "proved rate.a; refuted potential"),
    (BOWL + "R(x, t) = min(F(x), x^2/(2*t)); g(z) = z^2", "proved rate.a rate.b rate.bound potential; Phi == x^4/2"),
    (BOWL + "R(x, t) = F(x)*min(1, 3*exp(-2*t)); g(z) = z", RATE + "; Phi == x^2*(1 + log(3))/4"),
    (BOWL + "R(x, t) = min(F(x)*exp(-t), 2*F(x)*exp(-2*t)); g(z) = z", RATE + "; Phi == 3*x^2/8"),
    (BOWL + "R(x, t) = max(F(x)*exp(-2*t), F(x)*exp(-t)/2); g(z) = z", RATE + "; Phi == 5*x^2/16"),
    (BOWL + "R(x, t) = if(t < 1, F(x), F(x)*exp(2 - 2*t)); g(z) = z", RATE + "; Phi == 3*x^2/4"),
    (BOWL + "R(x, t) = if(t < 1, F(x), F(x)*exp(-9*t)); g(z) = z", "not-proved rate.bound"),
    (BOWL + "R(x, t) = if(t < 1, F(x)/2, F(x)*exp(2 - 2*t)); g(z) = z", "not-proved rate.a; refuted rate.bound"),
    (BOWL + "R(x, t) = F(x)*(1 + t)*exp(-2*t); g(z) = z", RATE + "; Phi == 3*x^2/8"),
    (BOWL + "R(x, t) = F(x)*(1 + 3*t)*exp(-2*t); g(z) = z", "refuted rate.a; proved rate.bound"),
    (BOWL + "R(x, t) = F(x)*2^(-t); g(z) = z", RATE + "; Phi == x^2/(2*log(2))"),
    (BOWL + "R(x, t) = F(x)*exp(-2*t); g(z) = z/(1 + z)", RATE + "; Phi == log(1 + x^2/2)/2"),
    (BOWL + "R(x, t) = F(x)*exp(-2*t); g(z) = min(z, 1)", RATE + "; Phi == if(x^2 > 2, (1 + log(x^2/2))/2, x^2/4)"),
    (BOWL + "R(x, t) = F(x)*exp(-2*t); g(z) = sqrt(z)", RATE + "; refuted A2"),
    (BOWL + "R(x, t) = 2*F(x)/((1 + t)*(2 + t)); g(z) = z", RATE + "; Phi == x^2*log(2)"),
    (BOWL + "R(x, t) = F(x)/(1 + t)^2; g(z) = z", RATE),
    (BOWL + "R(x, t) = F(x)/(1 + t)^4; g(z) = z", "refuted rate.b rate.bound admissible"),
    (BOWL + "R(x, t) = 2*F(x)*exp(-3*t); g(z) = z", "refuted rate.bound rate.b; proved admissible"),
    (BOWL + "R(x, t) = F(x)*exp(-2*t)/2; g(z) = z", "proved rate.b; refuted rate.bound admissible"),
    (BOWL + "R(x, t) = F(x)*exp(-t) + 1/10^6; g(z) = z", "refuted rate.a potential; proved rate.bound"),
    (BOWL + "R(x, t) = F(x); g(z) = z", "refuted rate.a potential"),
    (BOWL + "R(x, t) = F(x)*(1 - t); g(z) = z", "refuted rate.a rate.bound"),
    (BOWL + "R(x, t) = x^2/(2*t); Phi(x) = x^2/2; g(z) = z", "proved rate.a rate.bound admissible"),
    (BOWL + "R(x, t) = x^2/(100*t); Phi(x) = x^2/2; g(z) = z", "refuted rate.bound"),
    (BOWL + "R(x, t) = x^2/(1 + x^2*t)^2; g(z) = z", "not-proved potential"),
    (BOWL + "param k; assume 0 <= k <= 2; R(x, t) = F(x)*exp(-k*t); g(z) = z", "refuted rate.a potential"),
    (BOWL + "param k; assume 0 < k <= 2; R(x, t) = F(x)*exp(-k*t); g(z) = z", "exit 0"),
    (BOWL + "param p; assume 1 < p <= 2; R(x, t) = F(x)/(1 + t)^p; g(z) = z", RATE + "; Phi == x^2/(2*(p - 1))"),
    (BOWL + "param p; assume 1 <= p <= 2; R(x, t) = F(x)/(1 + t)^p; g(z) = z", "refuted potential"),
    (
        BOWL + "param a, b; assume 0 < a <= 2, 0 < b <= 2; R(x, t) = F(x)*(exp(-a*t) + exp(-b*t))*exp(b*t); g(z) = z",
        "refuted rate.a",
    ),
    (BOWL + "let V(u) = u^2/4; R(x, t) = (V(x) - V(flow(t)))/t; g(z) = z", "exit 0; Phi == x^2/4"),
    (BOWL + "let V(u) = u^2/5; R(x, t) = (V(x) - V(flow(t)))/t; g(z) = z", "refuted rate.bound"),
    (
        "var x; domain x > 0; F(x) = (x^2 - 1)^2/4; R(x, t) = F(x)*exp(-4*t)/(x^2 + (1 - x^2)*exp(-2*t))^2; "
        "Phi(x) = (x - 1/x)^2/8; g(z) = z",
        "proved rate.a rate.b rate.bound",
    ),
    (QUARTIC + "R(x, t) = x^2/(8*t); g(z) = z", "proved rate.a rate.bound; refuted potential"),
    (QUARTIC + "R(x, t) = x^2/(33*t); g(z) = z", "not-proved rate.bound"),
    (QUARTIC + "R(x, t) = sqrt(x^2/(8*t)); Phi(x) = x^6/24; g(z) = z^2", "not-proved rate.bound"),
    (QUARTIC + "R(x, t) = sqrt(x^6/(24*t)); Phi(x) = x^6/24; g(z) = z^2", "proved rate.bound"),
    (BOWL + "R(x, t) = min(1/9, 1/t); Phi(x) = 1/2 + x^2; g(z) = min(z, 1/9)", "not-proved rate.bound"),
    (BOWL + "R(x, t) = F*if(t <= 1, 1, exp(-2*t)); g(z) = z", "proved rate.a rate.bound admissible"),
    (BOWL + "R(x, t) = F*if(t <= 1, exp(-t), exp(1 - t)); g(z) = z", "not-proved rate.a"),
    (BOWL + "R(x, t) = F*if(t == 1, 0, exp(-t)); g(z) = z", "not-proved rate.a"),
    (BOWL + "R(x, t) = F*if(t < 1, 1, if(t > 1, exp(-t), 0)); g(z) = z", "not-proved rate.a"),
    (BOWL + "R(x, t) = if(t < 1, F, 0); g(z) = z", "proved rate.a; not-proved rate.bound"),
    (BOWL + "R(x, t) = 2*F*exp(-sqrt(t)); g(z) = z", "exit 0; Phi == 2*x^2"),
    (BOWL + "R(x, t) = 2*F*exp(1/(1 + t))*exp(-1/(1 + sqrt(t))); g(z) = z", "not-proved rate.a"),
    ("var x, y; F(x, y) = x^2 + y^2; R(x, y, t) = 2*max(x^2*exp(-t), y^2/(1 + t))", "proved rate.a"),
    ("var x, y; F(x, y) = x^2 + y^2; R(x, y, t) = 2*max(x^2*exp(-t), y^2 + y^2/(1 + t))", "not-proved rate.a"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
