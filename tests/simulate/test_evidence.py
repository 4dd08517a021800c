import numpy as np
import pytest

from lyapsym.simulate.evidence import contradicts

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ONE = np.ones(1)


def test_sure_bound_allows_rounding_and_no_more():
    verdicts = [contradicts(np.array([[value]]), ONE, "always", 0.1) for value in (1 + 1e-9, 1.001, np.inf, np.nan)]
    assert verdicts == [False, True, True, True]


def test_bound_that_is_no_number_is_broken():
    assert contradicts(np.ones((1, 5)), ONE * np.nan, "expectation", 0.1)


@pytest.mark.parametrize("runs", [1, 2, 10, 1000])
def test_chance_alone_raises_no_alarm(runs):
    """Each has a mean of exactly 1, so that about half of the sample means are above the bound."""
    generator = np.random.default_rng(0)
    for _ in range(100):
        for values in (generator.lognormal(-2, 2, (1, runs)), generator.choice([0, 10 / 9], (1, runs), p=[0.1, 0.9])):
            assert not contradicts(values, ONE, "expectation", 0.1)
        assert not contradicts(2.0 * (generator.random((1, runs)) < 0.1), ONE, "probability", 0.1)


def test_mean_that_is_too_high_is_caught():
    assert contradicts(np.random.default_rng(0).exponential(1.3, (1, 1000)), ONE, "expectation", 0.1)


def test_failures_count_against_delta():
    values = np.where(np.arange(100) < 40, np.inf, 0.5)[None]
    assert contradicts(values, ONE, "probability", 0.1) and not contradicts(values, ONE, "probability", 0.4)
