"""The one-step form, beside steps that are too long for it."""

import pytest

from tests.expectations import unmet_in_text

SKEW = "var x, y; F(x, y) = x^2/2 + 5*y^2; Phi(x, y) = F; g(z) = z; start x = 1, y = 1"
QUARTIC = "var x; F(x) = x^2 + x^4; Phi(x) = x^2; g(z) = z; start x = 1"
WELL = "var x; F(x) = (x^2 - 1)^2; Phi(x) = F; g(z) = z; start x = 1.2; "
UNCOVERED = "not-proved step; no gd"

SPECS = [
    (SKEW, "exit 0; gd last_F <= 5.5*(9/11)^(2*T)*1.001 at T=50"),
    (SKEW + "; step 0.19", "exit 0; gd last_F <= 5.5*0.81^T*1.001 at T=50"),
    (SKEW + "; step 0.21", UNCOVERED),
    (QUARTIC, "exit 0; gd last_F <= 2*0.35^T at T=50"),
    (QUARTIC + "; step 0.33", "exit 0; gd order linear"),
    (QUARTIC + "; step 0.34", UNCOVERED),
    (WELL + "domain F < 1/5; step 0.2", "exit 0; gd order linear"),
    (WELL + "domain F < 1/5; step 0.26", UNCOVERED),
    (WELL + "domain x > 0.9; step 0.2", UNCOVERED),
    (
        "var x, y; param a, b; assume 0 < a <= b; F(x, y) = (a*x^2 + b*y^2)/2; Phi(x, y) = F",
        "exit 0; gd last_F <= 1.001/4^T at T=20, a=1, b=3, Phi0=1",
    ),
]


@pytest.mark.parametrize(("spec", "expected"), SPECS)
def test_verdicts(spec, expected):
    assert not unmet_in_text(spec, expected)
