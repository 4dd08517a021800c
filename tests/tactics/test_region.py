"""Each reason for staying in the domain, beside a twin whose path leaves it."""

import pytest

from tests.expectations import unmet_in_text

WELL = "var x; F(x) = (x^2 - 1)^2; Phi(x) = F(x); g(z) = z; "
BOWL = "var x; F(x) = x^2; Phi(x) = x^2; g(z) = z; "
SKEW = "var x, y; F(x, y) = x^2/2 + 5*y^2; Phi(x, y) = F; g(z) = z; "
LEAVES = "not-proved region; no flow; no gd"
BALL = "var w : vector(d); param v : vector(d); assume norm(v) == 1; Phi(w) = F; g(z) = z; start w = v; "
CLOSED_BALL = "var w : vector(d); param v : vector(d); minimizer v; Phi(w) = F; g(z) = min(z, z^2)/4; "

SPECS = [
    (WELL + "domain x > 1/2; start x = 0.9", "exit 0; gd order linear"),
    (WELL + "domain x > 1/2; start x = 2", "exit 0; gd order linear"),
    (WELL + "domain x > 1/2", "exit 0; gd last_F <= 0.5 at Phi0=0.5, T=1"),
    (WELL + "domain x > 1/2; start x = 1/2", "refuted region; no flow"),
    (WELL + "domain x >= 1/2; start x = 1/2", "exit 0; gd order linear"),
    (WELL + "domain x > 1/2; start 0.4 <= x <= 1", "refuted region"),
    (WELL + "domain x > 1/2; start 0.8 <= x <= 1.1", "exit 0; gd order linear"),
    (WELL + "domain x > 1/2; param a; assume a > 0; start x = a", "refuted region"),
    (WELL + "domain x > 1/2; param a; assume 0.9 <= a <= 1.2; start x = a", "exit 0; gd order linear"),
    (WELL + "domain 1/x < 2, 1/x > 0; start x = 0.9", "exit 0; gd order linear"),
    (WELL + "domain log(x) > -1/2; start x = 0.9", "exit 0; gd order linear"),
    (WELL + "domain abs(x) > 1/2; start x = 0.9", "exit 0; gd order linear"),
    (BOWL + "domain x > 1; start x = 2", LEAVES),
    (BOWL + "domain x > 1", LEAVES),
    (BOWL + "domain x >= 1; start x = 1", LEAVES),
    (BOWL + "domain 1/(x - 1) > 0; start x = 2", LEAVES),
    (BOWL + "domain (x - 1)/(x - 1) > 0; start x = 2", LEAVES),
    (BOWL + "domain x != 1; start x = 2", LEAVES),
    (BOWL + "domain x != 3; start x = 2", "exit 0; gd order linear"),
    (BOWL + "domain if(x > 1, 1, -1) > 0; start x = 2", LEAVES),
    (BOWL + "domain sqrt(x - 1) >= 0; start x = 2", LEAVES),
    (BOWL + "domain -log(x - 1) > 0; start x = 3/2", LEAVES),
    (BOWL + "domain (x - 1)^3 >= 0; start x = 2", LEAVES),
    (BOWL + "domain (x - 1)^2 > 0; start x = 2", LEAVES),
    (BOWL + "domain x == 2; start x = 2", LEAVES),
    (BOWL + "domain x > 0; start x = 2", "proved region; flow order linear"),
    ("var x; F(x) = abs(x)^(3/2); Phi(x) = x^2; g(z) = z; domain 0 < x < 1; start x = 1/2", "not-proved region"),
    (SKEW + "domain x^2 + y^2 < 3; start x = 1, y = 1", "exit 0; gd order linear"),
    (SKEW + "domain y > x/2; start x = 1, y = 1", LEAVES),
    (SKEW + "domain x > 0, y > 0; start x = 1, y = 1", "proved region; flow order linear"),
    (SKEW + "domain y > 0; start x = 1, y = 1; step 0.15", "proved region; no gd; not-proved step"),
    (
        "var x, y; F(x, y) = (x*y - 1)^2; domain F + (x^2 - y^2)^2/4 < 1/2, x + y > 0; Phi(x, y) = F; g(z) = z; "
        "start x = 1, y = 1/2",
        "exit 0; gd order linear",
    ),
    (BALL + "F(w) = (norm(w)^2 - 9/8)^2/4; domain norm(w - v) < 1/2", "exit 0; gd order linear"),
    (BALL + "F(w) = (norm(w)^2 - 3)^2/4; domain norm(w - v) < 1/2", LEAVES),
    (
        WELL + "random e ~ normal; f(x) = F(x) + e*x; domain x > 1/2; start x >= 3/2, x <= 2",
        "gd order linear; sgd order log(T)/T",
    ),
    (WELL + "random e ~ normal; f(x) = F(x) + e*x; domain x > 1/2; start x = 1.01", "sgd order 1/sqrt(T)"),
    (CLOSED_BALL + "F is convex, smooth(1); domain norm(w - v) <= 2; start norm(w - v) <= 2", "proved region"),
    (CLOSED_BALL + "F(w) = norm(w - v)^2; domain norm(w) <= 2; start norm(w) <= 2", "not-proved region"),
    (CLOSED_BALL + "F is pl(1), smooth(9); domain norm(w - v) <= 2; start norm(w - v) <= 2", "not-proved region"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
