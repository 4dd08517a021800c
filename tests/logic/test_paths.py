from itertools import islice

import numpy as np
import pytest
from sympy import Rational, S, Symbol, sqrt

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.paths import (
    MOST_STEPS,
    contracting_tail,
    enclosed_flow,
    enclosed_path,
    enclosed_slope,
    enclosed_stretch,
    steep_tail,
    visits,
)
from lyapsym.logic.stationary import stationary
from lyapsym.logic.valleys import infimum, valley
from lyapsym.tactics.runs.descent_path import DescentPath
from tests.logic.bench import Bench, twin
from tests.logic.examples import QUARTER

BOWL = "var x; F(x) = x^2; start x = 1"
ORIGIN = (S.Zero,)


def numbers(*texts):
    return tuple(map(Rational, texts))


def about(context, centre, radius, value=0):
    return valley(
        context, centre, S(radius), (), (value - Rational(1, 10**12), value + Rational(1, 10**12), S(radius) / 2)
    )


def tail_in(context, step, centre, radius, value=0):
    return contracting_tail(context, step, about(context, centre, radius, value), None)


@twin(
    contracting_tail, "var x, y; F(x, y) = x^2 + x*y + y^2; domain x < 3; start x = 1, y = 0", true="3/5", false="7/10"
)
def test_the_step_contracts(bench, c):
    return c, about(bench.context, numbers(0, 0), 1), None


def test_a_tail_above_the_infimum_keeps_the_difference_as_its_floor(prover):
    context = Bench("var x; F(x) = x^2 + 1; minimum unknown; start x = 1", prover).context
    found = contracting_tail(context, QUARTER, about(context, ORIGIN, 1, 1), infimum(context, S.Half, ORIGIN, S(2)))
    assert 1 / 2 < found.statement.floor < 0.51


@twin(steep_tail, "var x, y; F(x, y) = (x + y)^2; start x = 1, y = 0", true="1/8", false="1/10")
def test_the_slope_bounds_the_loss_in_a_flat_valley(bench, c):
    return Rational(1, 20), numbers(0, 0), S.One, c, ()


@twin(enclosed_path, BOWL, true="101/100", false="99/100")
def test_the_bound_holds_on_the_path(bench, c):
    return tail_in(bench.context, QUARTER, ORIGIN, S.One), 0, 3, (c, Rational(251, 1000), S.Zero)


@twin(enclosed_path, "var x; F(x) = (x^2 - 1)^2 + (x - 1)^2/10; start x = {c}", true="3/2", false="-3/2")
def test_the_path_arrives_in_the_tail(bench, c):
    tail = tail_in(bench.context, Rational(1, 10), (S.One,), Rational(1, 10))
    return tail, 0, 5, numbers(10, "1/2", 0)


@twin(enclosed_path, "var x; F(x) = x^2 + 1/100; start x = 1", true="1/99", false="1/101")
def test_a_least_value_above_zero_stays_in_the_bound(bench, c):
    return tail_in(bench.context, QUARTER, ORIGIN, 1, Rational(1, 100)), 0, 3, (S(2), S.Half, c)


@twin(enclosed_stretch, "var x; F(x) = x^4; start x = 1", true="1/15", false="1/17")
def test_the_bound_holds_on_a_stretch(bench, c):
    return Rational(1, 8), 1, 5, c, None


@twin(enclosed_slope, BOWL, true="26/100", false="1/100")
def test_the_slope_is_small_on_the_path(bench, c):
    return QUARTER, 2, c


@twin(enclosed_flow, "var x; F(x) = 2*x^2; domain (x - {c})^2 > 1/100; start x = 1", true=-1, false="1/2")
def test_the_flow_keeps_to_the_domain(bench, c):
    return Rational(1, 100), 100, Rational(1, 20), about(bench.context, ORIGIN, Rational(1, 5))


@twin(stationary, "var x; F(x) = 4*cos(x) + 4; start x = 1", true=4, false="1/100")
def test_the_hessian_is_bounded_on_the_level_set(bench, c):
    return 1 / c, c, S.Zero, S(7), ()


def test_a_step_may_land_on_the_minimum(prover):
    context = Bench(BOWL, prover).context
    theorem = enclosed_path(context, tail_in(context, S.Half, ORIGIN, S.One), 1, 2, numbers("1e-20", "1/2", 0))
    assert theorem.statement.bound.subs("T", 1) == Rational("1e-20")


@pytest.mark.parametrize(
    ("spec", "step", "centre", "radius"),
    [
        (BOWL, QUARTER, ORIGIN, -1),
        (BOWL, -QUARTER, ORIGIN, 1),
        (BOWL, sqrt(2) / 4, ORIGIN, 1),
        (BOWL, Symbol("T"), ORIGIN, 1),
        (BOWL, QUARTER, (), 1),
        (BOWL, QUARTER, ORIGIN * 2, 1),
        (BOWL + "; step 1/5", QUARTER, ORIGIN, 1),
        (BOWL + "; domain x != 0", QUARTER, ORIGIN, 1),
        (BOWL + "; minimum 1", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^2; start x < 1", QUARTER, ORIGIN, 1),
        ("var x; param a; F(x) = x^2; start x = a", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^2 + abs(x); start x = 1", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^2 + if(x > 0, 0, 1); start x = 1", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^3/x; start x = 1", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^2 + abs(x)^(3/2); start x = 1", QUARTER, ORIGIN, 1),
        ("var x; F(x) = x^2 + 4*max(x, 0)^2; start x = 1", QUARTER, (-S.Half,), 1),
    ],
)
def test_a_tail_is_refused(prover, spec, step, centre, radius):
    with pytest.raises(Unsupported):
        tail_in(Bench(spec, prover).context, step, centre, S(radius))


@pytest.mark.parametrize(
    ("first", "last", "ratio"), [(-1, 3, "1/2"), (4, 3, "1/2"), (0, MOST_STEPS + 1, "1/2"), (0, 3, "1/5"), (0, 3, -1)]
)
def test_a_path_is_refused(prover, first, last, ratio):
    context = Bench(BOWL, prover).context
    with pytest.raises(Unsupported):
        enclosed_path(context, tail_in(context, QUARTER, ORIGIN, S.One), first, last, numbers(10**6, ratio, 0))


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("var x; F(x) = x^2; domain x != 1/4; start x = 1", 3),
        ("var x; F(x) = x^2 + x^4; start x = 10", 5),
        (BOWL + "; domain x < 1/2", 1),
    ],
)
def test_a_path_ends_where_it_leaves_the_domain_or_diverges(prover, spec, count):
    path = list(islice(visits(Bench(spec, prover).context, QUARTER), 50))
    assert [bool(np.isfinite(visit.value)) for visit in path] == [True] * (count - 1) + [False]


@pytest.mark.parametrize(
    "spec",
    [
        "var x, y; F(x, y) = (1 - x)^2 + 5*(y - x^2)^2; start x = -1, y = 1",
        "var x, y; F(x, y) = (x*y - 1)^2; start x = 1/10, y = 1/5",
        "var x; F(x) = (exp(x) - 2)^2; domain x < 3; start x = -1",
    ],
)
def test_real_descent_meets_the_bound_that_is_found(prover, spec):
    bench = Bench(spec, prover)
    rate = DescentPath(bench.tactics.bottom, bench.tactics.inference, bench.evidence, 1e-6).find(2000).rate
    world, first = bench.worlds[0], int(max([1, *(condition.left for condition in rate.conditions)]))
    losses = world.loss(world.descent(float(rate.step), first + 1000))[first:, 0]
    bounds = np.array([float(rate.bound.subs("T", float(first + k))) for k in range(0, 1001, 10)])
    assert (losses[::10] <= bounds + 1e-28).all()
    assert bounds[-1] <= 1e-6
