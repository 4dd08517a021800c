"""A slice of the hunt. `python -m benchmarks.hunt` runs the whole of it."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.hunt.trial import FAMILIES, trial


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=2, derandomize=True, database=None, deadline=None, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_generated_specs_get_no_wrong_answer(family, seed):
    for outcome in trial(seed, 3, family):
        assert not outcome.faults, outcome.text
