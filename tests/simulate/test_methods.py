"""Runs of method specs. The reports are written by hand, so that a bound can be false."""

import json

import numpy as np
import pytest

import lyapsym
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.report.model import Check, Formula, Guarantee, Report
from lyapsym.simulate import json_output
from lyapsym.simulate.experiment import run_experiment
from lyapsym.simulate.plan import Plan
from tests.refuting.specs import CHECKS, NOISY, SMOOTH, TWINS

BOWL = "var x\nF(x) = x^2/2\nstart x = 1\n"


def simulated(text, bound=None, steps=40, checks=(), **more):
    problem = parse_problem(text)
    check, aim = next(iter(problem.method.aims.items()), (None, None))
    bound = bound or (aim and aim.bound and aim.bound.text)
    mode = "expectation" if aim and aim.mean else "always"
    guarantees = [Guarantee("method", None, aim.over, mode, Formula(bound), check=check, **more)] if bound else []
    return run_experiment(problem, Report("spec", checks=checks, guarantees=(*guarantees,)), Plan(steps, 200))


@pytest.mark.parametrize("name", sorted(TWINS.keys() - CHECKS.keys()))
def test_a_true_bound_holds_on_a_typical_member(name):
    text, true, _ = TWINS[name]
    (curve,) = simulated(text.format(true)).curves
    assert curve.status == "holds"
    assert curve.observed.max() >= 0


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("next x = x/2\nmeasure F", lambda n: 0.5 / 4**n),
        ("next x = x/2\nmeasure mean(x)", lambda n: 2 * (1 - 0.5**n) / n),
        ("next x = x/2\nmeasure best(x)", lambda n: 2 / 2**n),
        ("next x = x - x/(2*T)\nmeasure x", lambda n: (1 - 0.5 / n) ** n),
        ("tune eta\nnext x = x - eta*grad(F)\nmeasure x", lambda n: 0.75**n),
        ("d/dt x = -grad(F)\nmeasure x", lambda t: np.exp(-t)),
        ("d/dt x = -grad(F)\nmeasure mean(x)", lambda t: (1 - np.exp(-t)) / t),
        ("state p = 0\nd/dt x = p\nd/dt p = -2*p/t - x\nmeasure x", lambda t: np.sin(t) / t),
    ],
)
def test_the_runs_are_those_of_the_spec(lines, expected):
    (curve,) = simulated(BOWL + lines, "2", 10, tuned={"eta": "1/4"} if "tune" in lines else {}).curves
    assert len(curve.times) > 2
    assert curve.observed == pytest.approx(expected(curve.times), rel=2e-3)


def test_a_false_bound_is_broken():
    assert simulated(SMOOTH + "next w = w - grad(F)/L\nshow F <= L*r^2/10^6").broken
    assert simulated(NOISY + "next w = w - grad(f)/4\nshow E[norm(w - v)^2] <= 0.9^T/100").broken


def test_a_refuted_spec_is_run_on_its_counterexample():
    text, _, false = TWINS["one percent"]
    assert not simulated(text.format(false)).broken
    assert simulated(text.format(false), checks=(Check("show.1", "refuted", ""),)).broken


def test_a_mean_over_many_rows_and_its_unknown_minimum():
    rows = np.random.default_rng(0).integers(-5, 6, (150, 3))
    table = ", ".join(map(str, rows.tolist()))
    text = f"var w : vector(2)\nrandom a : vector(2), y ~ choice({table})\nF(w) = E[(dot(a, w) - y)^2]/2\n"
    (curve,) = simulated(text + "minimum unknown\nstart w = [1, 1]\nnext w = w - grad(F)/50", steps=5).curves
    inputs, outputs, point = rows[:, :2], rows[:, 2], np.ones(2)
    least = np.linalg.lstsq(inputs, outputs)[1][0] / 300
    for observed in curve.observed:
        point = point - inputs.T @ (inputs @ point - outputs) / 150 / 50
        assert observed == pytest.approx(np.sum((inputs @ point - outputs) ** 2) / 300 - least)


def test_the_outputs_name_the_check_and_the_members(tmp_path):
    simulation = simulated(SMOOTH + "assume T == 7\nnext w = w - grad(F)/L\nshow F <= L*r^2/T")
    assert simulation.steps == 7
    assert "show.1: F." in str(simulation)
    assert "F is a piecewise quadratic" in str(simulation)
    assert json.loads(json_output.render(simulation))["curves"][0]["quantity"] == "F"
    pytest.importorskip("matplotlib")
    simulation.plot(tmp_path / "runs.svg")
    assert (tmp_path / "runs.svg").stat().st_size > 1000


@pytest.mark.parametrize(
    "lines", ["F(x) = (x - 3)^2 + 5\nnext x = x - grad(F)/4", "F(x) = abs(x - 3)\nmethod subgradient\nmeasure best(F)"]
)
def test_a_loss_is_run_as_the_check_has_read_it(lines, tmp_path):
    (tmp_path / "loss.lyp").write_text(f"var x\nstart x = 4\n{lines}\n")
    assert [curve.status for curve in lyapsym.simulate_spec(tmp_path / "loss.lyp", steps=30).curves] == ["holds"]


def test_what_cannot_be_run_says_why():
    with pytest.raises(SpecError, match="prox has no closed form"):
        simulated("var x\nF(x) = x^4\nstart x = 1\nnext x = prox(F, 1, x)")
