from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import lyapsym
from lyapsym.language.problem import SpecError
from lyapsym.logic.method import FLOW, Method
from lyapsym.simulate.dynamics import Dynamics
from tests.simulate.specs import curve_of, instance_of, promised, simulated

BOWL = "var x\nF(x) = x^2/2\ng(z) = 2*z\nstart x = 1\n"
NOISY = "var x\nrandom e ~ normal\nf(x) = x^2/2 + e*x\nstart x = 0\n"


def test_flow_follows_the_exact_solution():
    curve = curve_of(simulated(BOWL, promised("flow", None, "last_g", "exp(-2*t)")), "flow")
    assert curve.status == "holds" and curve.observed == pytest.approx(np.exp(-2 * curve.times), abs=1e-9)


def test_flows_in_two_threads_keep_apart():
    times, both_under_way = np.array([0.5, 1.0]), Barrier(2, timeout=30)

    def losses(rate):
        waits = iter([both_under_way.wait] * 5)  # Their first steps alternate.
        instance = instance_of(f"var x\nF(x) = {rate}*x^2/2\nstart x = 1")
        return Dynamics(instance, lambda _: next(waits, int)()).flow(FLOW, times).measures["last_F"].ravel()

    with ThreadPoolExecutor(2) as pool:
        for rate, found in zip((1, 3), pool.map(losses, (1, 3)), strict=True):
            assert found == pytest.approx(rate * np.exp(-2 * rate * times) / 2)


def test_gd_measures_are_those_of_the_theorems():
    guarantees = promised("gd", "1/2", "last_F", "1/(2*4^T)"), promised("gd", "1/2", "mean_g", "4/(3*T)")
    _, last, mean = simulated(BOWL, *guarantees, steps=2500).curves
    assert last.observed == pytest.approx(0.25**last.times / 2, abs=1e-12) and last.times[-1] == 2500
    assert mean.observed == pytest.approx((1 - 0.25**mean.times) * 4 / 3 / mean.times)
    assert last.status == mean.status == "holds"


def test_the_runs_take_the_update_that_the_checker_takes(monkeypatch):
    monkeypatch.setattr(Method, "change", lambda _, gradient, step=1: -gradient * step / 2)
    flow, descent = simulated(BOWL + "step 1").curves
    assert flow.observed == pytest.approx(np.exp(-flow.times) / 2, abs=1e-9)
    assert descent.observed == pytest.approx(0.25**descent.times / 2)


def test_step_that_depends_on_the_length_gets_a_run_for_each():
    curve = curve_of(simulated(BOWL, promised("gd", "1/T", "last_F", "1", conditions=["T >= 2"]), steps=100), "gd")
    assert len(curve.times) == 12 and curve.steps == pytest.approx(1 / curve.times)
    assert curve.observed == pytest.approx((1 - 1 / curve.times) ** (2 * curve.times) / 2)


@pytest.mark.parametrize("steps", [1, 2, 4, 11, 50])
def test_times_run_from_one_step_to_the_last(steps):
    guarantees = promised("gd", "1/2", "mean_g", "2/T"), promised("gd", "1/T", "last_F", "1")
    _, fixed, varying = simulated(BOWL, *guarantees, steps=steps).curves
    assert fixed.times[0] == 1 <= varying.times[0] and fixed.times[-1] == varying.times[-1] == steps


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        (NOISY, 1 / 2),
        (NOISY + "batch 5", 1 / 10),
        (NOISY + "param n\nbatch n", 1 / 8),
        ("var w : vector(d)\nF(w) = norm(w)^2/2\nchi(z) = 3", 3 / 2),
    ],
)
def test_noise_has_the_declared_variance(text, mean):
    """A step of 1 lands on the noise itself."""
    curve = curve_of(simulated(text, promised("sgd", "1", "last_F", "9", "expectation"), runs=4000), "sgd")
    assert curve.observed.mean() == pytest.approx(mean, rel=0.04)


def test_rows_of_a_file_with_an_unknown_minimum(tmp_path):
    (tmp_path / "data.csv").write_text("1,1\n1,3\n")
    text = 'var x\nrandom a, y ~ rows("data.csv")\nf(x) = (a*x - y)^2/2\nminimum unknown\nstart x = 0'
    guarantees = promised("gd", "1/2", "last_F", "2/4^T"), promised("sgd", "1", "last_F", "1/2", "expectation")
    _, descent, stochastic = simulated(text, *guarantees, folder=tmp_path).curves
    assert descent.ratios[:5] == pytest.approx(1) and stochastic.observed == pytest.approx(1 / 2)


def test_rounding_noise_breaks_no_bound():
    text = "var x\nF(x) = x^2 - 0.6*x + 0.09 + 1e-17\ng(z) = sqrt(z)\nstart x = 1"
    assert not simulated(text, promised("gd", "1/4", "last_g", "0.7/2^T"), steps=200).broken


def test_tiny_loss_is_still_compared():
    assert simulated("var x\nF(x) = 1e-40*x^2\nstart x = 1", promised("gd", "1", "last_F", "1e-41")).broken


def test_own_step_runs_without_a_guarantee():
    curve = curve_of(simulated(BOWL + "step 3", steps=2000), "gd")
    assert curve.status == "unbounded" and curve.observed[0] == pytest.approx(2) and curve.observed[-1] == np.inf


def test_seed_decides_the_runs():
    guarantee = promised("sgd", "1/2", "last_F", "9", "probability")
    first, again, other = (curve_of(simulated(NOISY, guarantee, seed=seed), "sgd").observed for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_runs_that_would_fill_the_memory_are_refused():
    with pytest.raises(SpecError, match="10,000,000"):
        simulated(NOISY + "batch 10^9", promised("sgd", "1", "last_F", "9", "expectation"))


def test_the_width_of_an_enclosed_minimum_breaks_no_bound():
    rows = np.random.default_rng(0).standard_normal((30, 2)).round(2)
    spec = lyapsym.linear_model(rows, rows[:, 0] > rows[::-1, 1], "log_loss", alpha=0.1, fit_intercept=False)
    simulation = lyapsym.simulate_spec(spec, steps=300, runs=2)
    assert any(curve.guarantee.minimum for curve in simulation.curves) and not simulation.broken
