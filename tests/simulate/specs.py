"""Simulations of spec texts under reports that the tests write, so that no proof is needed."""

import numpy as np

from lyapsym.language.reader import parse_problem
from lyapsym.report.model import Formula, Guarantee, Report
from lyapsym.simulate.choice import choose
from lyapsym.simulate.experiment import run_experiment
from lyapsym.simulate.plan import Plan
from lyapsym.simulate.subject import Subject


def promised(algorithm, step, measure, bound, mode="always", conditions=()):
    step, conditions = step and Formula(step), tuple(map(Formula, conditions))
    return Guarantee(algorithm, step, measure, mode, Formula(bound), "power", "A theorem", (), conditions, best=True)


def simulated(text, *guarantees, settings={}, folder=None, checks=(), **plan):  # noqa: B006
    problem = parse_problem(text, folder=folder, settings=settings)
    report = Report("spec.lyp", problem.title, checks=checks, guarantees=guarantees)
    return run_experiment(problem, report, Plan(**{"steps": 10, "runs": 20} | plan))


def instance_of(text, seed=0, size=3):
    with np.errstate(all="ignore"):
        return choose(Subject(parse_problem(text), Report("spec.lyp")), Plan(size=size), np.random.default_rng(seed))


def curve_of(simulation, algorithm):
    (curve,) = (curve for curve in simulation.curves if curve.algorithm == algorithm)
    return curve
