from math import pi, sqrt

import pytest
from flint import fmpq

from lyapsym.tactics.estimate.rounding import recognised, rounded_up


@pytest.mark.parametrize("number", [fmpq(2), fmpq(1, 300), fmpq(100, 101), fmpq(36, 5), fmpq(4000)])
def test_short_rationals_are_recognised_from_just_below(number):
    assert recognised(float(number) * (1 - 1e-8)) == number


@pytest.mark.parametrize("value", [pi / 2, sqrt(2), 2.0001, 273.537])
def test_other_numbers_are_not(value):
    assert recognised(value) is None


@pytest.mark.parametrize("value", [1.0, pi, 9.95, 1.234e-9, 8.7e14])
def test_rounding_leaves_a_little_room(value):
    assert 1.01 * value <= float(rounded_up(value, 0.01)) * (1 + 1e-12) <= 1.035 * value
