"""A slice of the hunt. `python -m benchmarks.hunt` runs the whole of it."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import lyapsym
from tests.hunt.trial import FAMILIES, trial


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=2, derandomize=True, database=None, deadline=None, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_generated_specs_get_no_wrong_answer(family, seed):
    for outcome in trial(seed, 3, family):
        assert not outcome.faults, outcome.text


def test_a_contraction_factor_that_rounds_to_one_is_no_fault():
    text = "var x\nF(x) = (x - 1)^(3/2)\ndomain x >= 1\nPhi(x) = F + 1\nstart x = 1\ng(z) = 2e-8*z^2\n"
    assert not lyapsym.check_text(text).fault
