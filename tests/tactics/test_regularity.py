"""Each rule on a formula's definedness and smoothness, beside a false twin."""

import pytest

from tests.expectations import unmet_in_text

LINE = "; Phi(x) = x^2/2; g(z) = z/9"
PLANE = "; Phi(x, y) = (x^2 + y^2)/2; g(z) = z/9"
SPACE = "; Phi(w) = norm(w)^2/2; g(z) = z/9"
SQUARE = "var x; F(x) = x^2; "

SPECS = [
    ("var x; domain x > 0; F(x) = x - 1 - log(x); Phi(x) = F; start x = 2", "proved A1 A2"),
    ("var x; F(x) = x^2*x/x" + LINE, "refuted objective; no flow; not-proved admissible A1"),
    ("var x; F(x) = sqrt(x)^4" + LINE, "refuted objective"),
    ("var x; F(x) = exp(log(x))^2" + LINE, "refuted objective"),
    ("var x; domain x > 0; F(x) = exp(log(x))^2" + LINE, "proved objective region"),
    ("var x; F(x) = if(x > 0, x^(5/2), x^2)" + LINE, "proved objective"),
    ("var x; F(x) = if(x > -1, x^(5/2), x^2)" + LINE, "refuted objective"),
    ("var x; F(x) = tan(x)^2" + LINE, "not-proved objective"),
    ("var x; domain -1 < x < 1; F(x) = tan(x)^2" + LINE, "proved objective"),
    ("var x; F(x) = x^2 - 1/10^9" + LINE, "refuted objective"),
    ("var x; F(x) = abs(x)" + LINE, "refuted objective; not-proved A1; no gd"),
    ("var x; F(x) = abs(x)^3" + LINE, "proved objective"),
    ("var x; F(x) = max(x, 0)^2" + LINE, "proved objective admissible; gd order 1/T"),
    ("var x; F(x) = if(x > 1, x^2 + 1/10^6, x^2)" + LINE, "refuted objective"),
    ("var x; F(x) = if(x == 1, 2, x^2)" + LINE, "not-proved objective"),
    ("var x; domain x >= 0; F(x) = if(x >= 0, x^2, -x)" + LINE, "not-refuted objective"),
    ("var x; F(x) = if(x > 0, if(1/x > 1, 1 + x^2, 1 + x^2 + 0*x), 0)" + LINE, "not-proved objective"),
    ("var x; param p; assume p > 1; F(x) = abs(x)^p" + LINE, "proved objective"),
    ("var x; param p; assume p >= 1; F(x) = abs(x)^p" + LINE, "not-proved objective"),
    ("var x; param p; assume p == 2; F(x) = x^p" + LINE, "not-refuted objective"),
    ("var x, y; F(x, y) = sqrt(x^2 + y^2)" + PLANE, "refuted objective"),
    ("var x, y; F(x, y) = sqrt(x^2 + y^2)^3" + PLANE, "proved objective"),
    ("var x, y; F(x, y) = (1 + x^2)*(sqrt(x^2 + y^2) - 1)^2" + PLANE, "refuted objective"),
    ("var x, y; F(x, y) = x^2*sqrt(x^2 + y^2)" + PLANE, "not-refuted objective"),
    ("var w : vector(d); F(w) = if(norm(w) <= 1, norm(w)^2/2, norm(w) - 1/2)" + SPACE, "exit 0; gd order 1/T"),
    ("var w : vector(d); F(w) = if(norm(w) <= 1, norm(w)^2, norm(w))" + SPACE, "refuted objective"),
    ("var w : vector(6); F(w) = sum(i = 1..6, max(w[i] - i, 0)^2)" + SPACE, "proved objective"),
    (SQUARE + "Phi(x) = abs(x)^(3/2) + x^2; g(z) = z; rho(z) = 100", "proved admissible; refuted A2"),
    (SQUARE + "Phi(x) = abs(x)^3 + x^2; g(z) = z; rho(z) = 8 + 6*z", "proved A2"),
    (SQUARE + "Phi(x) = if(x > 0, x^2, 2*x^2); g(z) = z; rho(z) = 4", "exit 0"),
    (SQUARE + "Phi(x) = if(x > 0, x^2, 2*x^2); g(z) = z; rho(z) = 3.99", "refuted A2"),
    (SQUARE + "Phi(x) = if(x > 1, x^2 + 1, x^2); g(z) = z", "refuted potential; no flow"),
    (SQUARE + "Phi(x) = x^2 - 1; g(z) = z", "refuted potential; no flow"),
    (SQUARE + "Phi(x) = x^2; g(z) = if(z > 1, z, z/2)", "refuted g"),
    (SQUARE + "Phi(x) = x^2; g(z) = z/(1 + z^2)", "refuted g; no flow"),
    (SQUARE + "Phi(x) = x^2; g(z) = min(z, 1)", "exit 0"),
    (SQUARE + "Phi(x) = x^2; g(z) = z + 1/10^9", "refuted g"),
    (SQUARE + "Phi(x) = x^2; g(z) = z^2/z", "refuted g"),
    (SQUARE + "Phi(x) = x^2; g(z) = log(1 + z)", "exit 0"),
    (SQUARE + "Phi(x) = x^2; g(z) = z; psi(z) = 4*z + 2*sin(9*z) + 2", "refuted A1"),
    (
        "var x, y; param c; assume c >= 0; F(x, y) = x^2 + y^2; Phi(x, y) = (c*(x^2 + y^2))^(3/2) + x^2 + y^2; "
        "g(z) = z; rho(z) = if(c > 0, 2 + 6*c*(1 + c)*(1 + z), 1)",
        "not-proved A2",
    ),
    ("var x; claim x/x == 1", "refuted claim.1"),
    ("var x; domain x/x > 0; claim x^2 > 0", "proved claim.1"),
    ("var x; claim (1 - sinh(log(1 + sqrt(2)))^2)^2 > 0", "not-proved claim.1"),
    ("var x; claim if((1 - sinh(log(1 + sqrt(2)))^2)^2 > 0, 1, 0) == 1", "not-proved claim.1"),
    ("var x; F(x) = abs(x); Phi(x) = x^2; claim grad(F)^2 <= 1", "not-proved claim.1"),
    ("var x; F(x) = x*abs(x); Phi(x) = x^2; claim hess(F) <= 2", "not-proved claim.1"),
    ("var x; F(x) = x^4; Phi(x) = x^2; claim hess(F) >= 0; claim hess(F) > 0", "proved claim.1; refuted claim.2"),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
