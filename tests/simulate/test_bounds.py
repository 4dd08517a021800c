"""Every printed bound of the catalog holds in real runs, and a wrong one does not."""

from dataclasses import replace

import pytest

from lyapsym.language.reader import read_problem
from lyapsym.report.model import Formula
from lyapsym.simulate.experiment import run_experiment
from lyapsym.simulate.plan import Plan
from tests.catalog import NAMES, path_of, report_of


def simulations(name, report):
    """At sizes 1 to 6, each with params, a member and a start of its own."""
    problem = read_problem(path_of(name))
    steps = max([100, *(found.target.steps + 50 for found in report.guarantees if found.target)])
    for size in range(1, 7 if problem.sizes or problem.params else 2):
        yield run_experiment(problem, report, Plan(steps=steps, runs=200, seed=size, size=size))


def broken_theorems(name, report):
    curves = [curve for simulation in simulations(name, report) for curve in simulation.broken]
    return {(curve.algorithm, curve.guarantee.theorem) for curve in curves}


@pytest.mark.parametrize("name", NAMES)
def test_every_bound_holds(name):
    report, compared = report_of(name), set()
    for simulation in simulations(name, report):
        assert not simulation.broken, str(simulation)
        compared |= {id(curve.guarantee) for curve in simulation.curves if curve.status == "holds"}
    late = {
        id(g) for g in report.guarantees if g.mode == "probability" and "log(T)" in g.step
    }  # For millions of steps.
    assert compared and compared | late == set(map(id, report.guarantees))


@pytest.mark.parametrize(
    ("name", "algorithm", "factor"),
    [
        ("quartic-bowl", "flow", "0.999"),
        ("quartic-bowl", "gd", "0.999"),
        ("good-initialisation", "flow", "0.9"),
        ("polyak-lojasiewicz", "gd", "1/2"),
        ("strongly-convex", "gd", "1/4"),
        ("convex-lipschitz", "gd", "1/10"),
        ("least-squares", "sgd", "1/2"),
        ("multiplicative-noise", "sgd", "1/3"),
        ("double-well", "sgd", "1/30"),
        ("phase-retrieval", "gd", "1/5"),
    ],
)
def test_bound_that_is_too_small_is_caught(name, algorithm, factor):
    report = report_of(name)
    own = [found for found in report.guarantees if found.algorithm == algorithm]
    scaled = tuple(replace(found, bound=Formula(f"{factor}*({found.bound})")) for found in own)
    assert broken_theorems(name, replace(report, guarantees=scaled))
