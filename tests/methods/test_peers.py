"""A few of the peers' examples, each of which needs its own part of the search."""

from dataclasses import replace

import pytest

import lyapsym
from benchmarks.peers import coverage


@pytest.mark.parametrize("name", ["autolyap/davis-yin", "pepit/mann-constant", "pepit/item"])
def test_an_example_gets_a_bound_that_falls(name):
    bound, _ = coverage.certified((coverage.HERE / f"{name}.lyp").read_text(), 120)
    assert bound.at(T=100) < bound.at(T=10) / 5


def test_a_choice_that_adds_no_error_leaves_no_floor():
    bound, _ = coverage.certified((coverage.HERE / "pepit/difference-of-convex.lyp").read_text(), 120)
    assert bound.at(T=10**9) < 1e-8


def test_a_constant_step_at_a_kink_has_a_floor():
    text = (coverage.HERE / "pepit/subgradient.lyp").read_text().split("next w")[0]
    report = lyapsym.check_text(text + "next w = w - subgrad(h(w))/10\nmeasure mean(F)", timeout=120)
    assert 1 / 20 <= report.guarantees[0].bound.at(T=10**9) < 1 / 10  # On |w|, the run swings between 1/20 and -1/20.


def test_the_benchmark_notices_a_bound_below_the_worst_case():
    found = coverage.outcome(coverage.HERE / "pepit/proximal-gradient.lyp", 120)
    assert found.every and 1 <= found.ratio < 1.01 and not found.is_false
    assert replace(found, worst={4: found.worst[4] * 1.01}).is_false
