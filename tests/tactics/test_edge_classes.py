"""Classes whose constants lie at an edge, where samples mislead the fit of a bound."""

import lyapsym


def descent(spec):
    report = lyapsym.check_text(f"var w : vector(d)\n{spec}")
    assert report.verdict == "proved"
    return next(found for found in report.guarantees if found.algorithm == "gd" and found.best)


def test_a_class_with_condition_number_1_gets_a_step():
    assert descent("F is pl(1), smooth(1)\nstart F <= 1").step == "1"


def test_a_rate_has_no_constant_that_only_sampling_left():
    found = descent("param m\nassume 0 < m < 1\nF is pl(m), smooth(1)\nstart F <= m")
    assert found.order == "linear" and "000" not in found.bound
