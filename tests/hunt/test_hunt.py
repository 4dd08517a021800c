"""One spec of each family. `python -m benchmarks.hunt --families` runs more."""

import pytest

import lyapsym
from tests.hunt.oracle import Judgement
from tests.hunt.trial import FAMILIES, trial


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_specs_get_no_wrong_answer(family):
    for outcome in trial(1, 3, family):
        assert not outcome.faults, outcome.text


def test_a_contraction_factor_that_rounds_to_one_is_no_fault():
    text = "var x\nF(x) = (x - 1)^(3/2)\ndomain x >= 1\nPhi(x) = F + 1\nstart x = 1\ng(z) = 2e-8*z^2\n"
    assert not lyapsym.check_text(text).fault


def test_a_potential_found_beside_a_slow_rate_is_not_taken_for_its_integral():
    text = "var x\nF(x) = x^2\nR(x, t) = F/(1 + log(1 + t))\n"
    report = lyapsym.check_text(text)
    assert report.functions["Phi"].origin == "found" and report.check("potential").verdict == "proved"
    assert not Judgement(text, report).faults
