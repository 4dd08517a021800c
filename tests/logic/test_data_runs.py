"""Each inequality is held against the exact mean over the rows, or against real runs."""

from itertools import product

import numpy as np
import pytest
from sympy import Rational, S, sqrt

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.balls import precision
from lyapsym.logic.data_runs import Arrival, data_run
from lyapsym.logic.legs import Leg, Path
from lyapsym.tactics.runs.data_run import DataRun
from tests.logic.bench import Bench, twin

ROWS = "var x, y; random a, b ~ choice([1, 2], [-1/3, 1], [2, -1/2], [1/2, 1]); minimum unknown; start x = 1, y = -1"
LOSSES = [
    "(a*x + y - b)^2/2",
    "log(1 + exp(-b*(a*x + y))) + (x^2 + y^2)/10",
    "exp(a*x + y) - (b + 1)*(a*x + y)",
    "(x*tanh(a*y) - b)^2 + x^2/4 + y^2/4",
]
CHANCE = Rational(1, 10)


def planned(bench, steps):
    search = DataRun(bench.tactics.bottom, bench.evidence, CHANCE)
    with precision(), np.errstate(all="ignore"):
        return search, search.best_in(steps, None)


@twin(data_run, "var x; random a ~ choice([0], [1]); f(x) = (x - a)^2/2; minimum unknown; start x = 5", 1, "1/100")
def test_the_bound_holds_after_thirty_steps(bench, c):
    _, plan = planned(bench, 30)
    bound = c * Rational(plan.top * 1.001)
    return plan.step, plan.stages, plan.arrival, True, bound, CHANCE, bench.tactics.bottom.least


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("batch", "step"), [(1, 0.003), (1, 0.03), (3, 0.05)])
def test_a_step_raises_the_exponential_no_more_than_is_said(prover, loss, batch, step):
    bench, generator = Bench(f"{ROWS}; f(x, y) = {loss}", prover), np.random.default_rng(0)
    start, world = np.array([0.3, -0.2]), bench.worlds[0]
    with precision(), np.errstate(all="ignore"):
        path = Path(bench.context.loss, step, start, 3)
        leg, scales = Leg(path, 0.2, loss != LOSSES[-1]), 2.0 ** np.arange(-12, 3)
        rates, rises = leg.rates(batch, scales)
    sums = np.cumsum([0 * path.bends, *((1 - step * path.bends) ** k for k in range(3))], axis=0)
    centres = start - step * (sums * path.slopes) @ path.frame.T
    assert np.allclose(centres[-1], path.end) and np.isfinite(rates).sum() > 4
    errors = generator.standard_normal((2, 200))
    errors *= 0.2 * np.append(0, generator.random(199)) / np.linalg.norm(errors, axis=0)
    slopes = world.sample_slopes(centres[2][:, None] + errors)
    means = np.array([np.mean(drawn, axis=0) for drawn in product(slopes, repeat=batch)])
    squares = ((errors + (centres[2] - centres[3])[:, None] - step * means) ** 2).sum(1)
    for scale, rate, rise in zip(scales, rates, rises, strict=True):
        exact = scale * (np.logaddexp.reduce(squares / scale) - np.log(len(squares)))
        assert np.isnan(rate) or (exact <= (1 + rate) * (errors**2).sum(0) + rise).all()


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_real_runs_keep_to_their_legs_and_meet_each_bound(prover, loss):
    bench = Bench(f"{ROWS}; f(x, y) = {loss}", prover)
    search, plan = planned(bench, 1500)
    with precision(), np.errstate(all="ignore"):
        *_, (_, passed) = search.march(plan.step, 1500)
        weights = 2.0 ** np.arange(-3, 6) / passed[-1].scale
        tops = [Arrival(passed, 1, back).top(weights, 3 + 0 * weights, 0.1) for back in (0, 200, 800)]
    runs, world = bench.worlds[0].descent(float(plan.step), 1501, 400)[:, :, 0], bench.worlds[0]
    for each, count in zip(passed, np.cumsum([stage.steps for stage in plan.stages]), strict=True):
        squares = ((runs[:, count] - each.leg.path.end[:, None]) ** 2).sum(0)
        assert squares.mean() <= 1.2 * float(each.end.level) and np.quantile(squares, 0.9) < each.leg.limits.radius**2
    rise = np.quantile(world.written(runs[:, 1500]), 0.9) - passed[-1].leg.path.value
    assert 0 < rise < np.nanmin(tops) < 60 * rise


def test_data_that_does_not_fit_is_refused(prover):
    bench = Bench(f"{ROWS}; f(x, y) = {LOSSES[0]}", prover)
    (_, plan), least = planned(bench, 200), bench.tactics.bottom.least
    good = [plan.step, plan.stages, plan.arrival, True, S(10), CHANCE, least]
    rate = data_run(bench.context, *good).statement
    assert rate.measure == "last_F" and at_most(CHANCE, bench.context.setting.delta) in rate.conditions
    narrow = tuple(stage._replace(radius=stage.radius / 2) for stage in plan.stages)
    back, weight, reach = plan.arrival
    changes = [(0, -plan.step), (0, S(2)), (1, narrow), (1, plan.stages[:1]), (5, Rational(1, 10**9)), (6, None)]
    changes += [
        (2, x) for x in [(10**6, weight, reach), (-1, weight, reach), (back, -weight, reach), (back, weight, -reach)]
    ]
    first, *others = plan.stages
    for wrong in [{"steps": 0}, {"scale": -first.scale}, {"radius": -first.radius}, {"radius": first.radius * sqrt(2)}]:
        changes.append((1, (first._replace(**wrong), *[first] * ("steps" in wrong), *others)))
    for place, wrong in changes:
        with pytest.raises(Unsupported):
            data_run(bench.context, *good[:place], wrong, *good[place + 1 :])


def test_a_loss_that_is_not_convex_is_not_taken_for_convex(prover):
    bench = Bench(f"{ROWS}; f(x, y) = {LOSSES[0]} + cos(a*x)/1000 - (a - 1/2)^2*y^2/1000", prover)
    (_, plan), least = planned(bench, 200), bench.tactics.bottom.least
    assert data_run(bench.context, plan.step, plan.stages, plan.arrival, False, S(10), CHANCE, least)
    with pytest.raises(Unsupported):
        data_run(bench.context, plan.step, plan.stages, plan.arrival, True, S(10), CHANCE, least)
