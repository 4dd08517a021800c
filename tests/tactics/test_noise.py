"""Expectations, unbiasedness, batches, steps and unknown minima."""

import pytest

from tests.expectations import unmet_in_text

HALF = "; Phi(x) = x^2/2; g(z) = z"
NOISY = "var x; random e ~ normal; f(x) = x^2/2 + e*x" + HALF + "; start x = 1; "
WHOLE = "var w : vector(d); F(w) = norm(w)^2/2; Phi(w) = F; g(z) = z; f(w) = F(w) + dot(e, w); random e : vector(d) ~ "
LOGISTIC = (
    "var x, y; random a, b, s ~ choice([1, 2, 1], [2, -1, -1], [-1, 1, 1]); minimum unknown; start x = 1, y = 0; "
    "f(x, y) = log(1 + exp(-s*(a*x + b*y)))"
)
SIGNS = "var w : vector(d); random a : vector(d) ~ choice(-1, 1); "

SPECS = [
    (NOISY + "chi(z) = 1", "exit 0; sgd order log(T)/T"),
    (NOISY + "chi(z) = 0.999", "refuted A3; no sgd"),
    (NOISY + "batch 4; chi(z) = 1/4", "exit 0"),
    (NOISY + "batch 4; chi(z) = 1/5", "refuted A3"),
    (NOISY + "step 1/10", "exit 0; sgd order floor; gd order linear"),
    (NOISY + "step 1/sqrt(T)", "exit 0; sgd order 1/sqrt(T)"),
    (NOISY + "step 3/2", "unknown step; no sgd; gd order linear"),
    (NOISY + "step 2", "not-proved step; no gd; no sgd"),
    (NOISY + "step -1/10", "exit 2"),
    (NOISY + "param h; assume 0 < h <= 1; step h", "exit 0; gd order linear"),
    (NOISY + "param h; assume h > 0; step h", "not-proved step; no gd"),
    ("var x; random e ~ choice(0, 2); f(x) = e*x^2/2" + HALF + "; chi(z) = 2*z", "exit 0; sgd order linear"),
    ("var x; random e ~ choice(0, 2); f(x) = e*x^2/2" + HALF + "; chi(z) = 1.99*z", "refuted A3"),
    ("var x; random e ~ choice(0, 2); f(x) = x^2/e" + HALF, "refuted objective"),
    ("var x; random e ~ choice(1, 2); f(x) = x^2/e" + HALF, "exit 0"),
    (
        "var x; param c; assume c > 0; random e ~ uniform(-c, c); f(x) = x^2/2 + e*x" + HALF + "; chi(z) = c^2/3",
        "exit 0",
    ),
    ("var x; random e ~ choice(-1, 1); F(x) = x^2/2; f(x) = x^2/2 + e*abs(x)" + HALF, "not-proved objective; no sgd"),
    ("var x; random e ~ uniform(-1, 1); f(x) = abs(x - e) - 1/2" + HALF, "proved objective admissible"),
    (
        "var x; random e ~ uniform(0, 1); domain 0 < x < 1; f(x) = if(x > e, 1, 0); Phi(x) = x; g(z) = z",
        "not-proved objective; no sgd",
    ),
    ("var x; random e ~ choice(-1, 1); f(x) = x^2 + e*abs(x); Phi(x) = F", "refuted objective; no sgd"),
    ("var x; random e ~ choice(-1, 1); f(x) = x^2 + (e^2 - 1)*abs(x); Phi(x) = F", "exit 0"),
    (WHOLE + "uniform(-1, 1); chi(z) = d/3", "exit 0"),
    (WHOLE + "uniform(-1, 1); chi(z) = d/4", "refuted A3"),
    (WHOLE + "uniform(0, 1); chi(z) = d", "not-proved objective; no sgd"),
    (
        "var w : vector(d); random a : vector(d) ~ choice(-1, 1); claim E[dot(a, w)^4] == 3*norm(w)^4",
        "not-proved claim.1",
    ),
    ("var w : vector(d); random a : vector(d) ~ normal; claim E[dot(a, w)^4] == 3*norm(w)^4", "proved claim.1"),
    ("var w : vector(d); random a : vector(d) ~ normal; claim E[norm(a)^4] == d*(d + 2)", "proved claim.1"),
    ("var x; F(x) = x^2 + 3; minimum 3; Phi(x) = F; g(z) = 4*z; start x = 1", "exit 0; flow last_g <= 1/t at t=2"),
    ("var x; F(x) = x^2 + 3; minimum 3.001; Phi(x) = x^2; g(z) = z", "refuted objective"),
    ("var x; F(x) = x^2 + 3; minimum 2.999; Phi(x) = x^2; g(z) = z", "refuted admissible"),
    (LOGISTIC + " + (x^2 + y^2)/20", "exit 0; gd order linear; sgd order 1/sqrt(T)"),
    (LOGISTIC, "not-proved admissible; no flow"),
    (LOGISTIC + " + (x^2 - y^2)/20", "not-proved objective; no gd"),
    (
        LOGISTIC + " + (x^2 + y^2)/20; F is strongly_convex(1), smooth(1)",
        "refuted class.strongly_convex; proved class.smooth",
    ),
    (LOGISTIC + " + (x^2 + y^2)/20; chi(z) = 3.9", "not-refuted A3"),
    (LOGISTIC + " + (x^2 + y^2)/20; minimizer 0, 0", "refuted minimizer; no gd"),
    ("var x; F(x) = x^4 + x^2 + x; minimum unknown; start x = 1", "exit 0; gd order linear"),
    (
        "var x; F(x) = x^4 - x^2 + x/9; minimum unknown; start x = 1",
        "not-proved admissible; no gd; gd last_local <= 1e-6 at T=50",
    ),
    ("var x; random e ~ normal; f(x) = exp(e)*x^2/2" + HALF, "exit 0; sgd order linear"),
    ("var x; random e ~ normal; F(x) = x^2/2; f(x) = exp(e)*x^2/2" + HALF, "refuted objective"),
    ("var x; random e, u ~ normal; F(x) = x^2/2; f(x) = F + sinh(e*u)*x" + HALF, "not-proved objective; no sgd"),
    ("var x; random e ~ normal; f(x) = sin(x + e)^2; Phi(x) = F; g(z) = z", "proved objective"),
    ("var x; random e ~ normal; f(x) = sin(x + e)^2 - 1/2; Phi(x) = F; g(z) = z", "refuted objective"),
    (SIGNS + "claim E[norm(a)^2*dot(a, w)^2] == d*norm(w)^2", "proved claim.1"),
    (SIGNS + "claim E[norm(a)^2*dot(a, w)^2] == (d + 2)*norm(w)^2", "refuted claim.1"),
    ("var x; F(x) = x^4 + x; minimum unknown; start x = 1", "exit 0; gd order linear"),
    ("var x; F(x) = exp(x); minimum unknown; start x = 1", "proved objective; gd order floor"),
    ("var x; random a ~ choice(1, 2); f(x) = log(1 + exp(-a*x)); minimum unknown", "not-proved objective"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
