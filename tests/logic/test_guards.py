"""A step that lacks one thing that its rule needs is refused."""

import pytest

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.theorem import RULES
from tests.logic import test_fuzz  # noqa: F401 - It loads every rule.
from tests.logic.bench import Bench, unchecked
from tests.logic.fuzzing import Glance
from tests.logic.guards import FALSE, ON_RAY, RUNG, SHIFTED, SOFTPLUS, TRUE, UNFOUNDED, loss
from tests.logic.method_bench import MethodBench
from tests.logic.written import by, data_of, formula


def bench_of(spec, prover):
    return (MethodBench if "next w" in spec or "d/dt" in spec else Bench)(spec, prover, Glance)


def refused(prover, spec, rule, *items):
    bench = bench_of(spec, prover)
    data = data_of(bench, rule, *items)
    with pytest.raises(Unsupported):
        RULES[rule](bench.context, *data)
    return bench, data


@pytest.mark.parametrize("step", FALSE, ids=lambda step: f"{step[1]}-")
def test_a_false_step_is_refused(prover, step):
    bench, data = refused(prover, *step)
    assert not bench.trials(unchecked(RULES[step[1]], bench.context, data)).all()


@pytest.mark.parametrize("step", UNFOUNDED, ids=lambda step: f"{step[1]}-")
def test_an_unfounded_step_is_refused(prover, step):
    refused(prover, *step)


@pytest.mark.parametrize("step", TRUE, ids=lambda step: f"{step[1]}-")
def test_a_true_step_is_accepted(prover, step):
    bench = bench_of(step[0], prover)
    passed = bench.trials(by(*step[1:])(bench).statement)
    assert passed.size and passed.all()


def test_bounds_that_real_runs_do_not_come_near_have_the_constants_of_their_proofs(prover):
    ray = by("along_a_ray", ON_RAY, 2, (3,), (1,))(Bench(loss(SOFTPLUS), prover)).statement
    assert ray.bound == formula("(1 + 9*log(T)^2/4)/T")
    # A step lowers F by 3 |grad F|^2/16.
    tail = by("steep_tail", "1/4", (0,), 1, "1/4")(Bench(loss("x^2"), prover)).statement
    assert [float(tail.reach), float(tail.ratio), float(tail.floor)] == pytest.approx([4 / 3, 1 / 4, 0])
    slope = by("stationary", "1/4", 2, -1, 3)(Bench(loss("x^2"), prover)).statement
    assert slope.bound == formula("64/(3*T)")
    of_class = by("stationary", "1/4", 2, 0, "Phi0")(Bench("var x; F is smooth(2)", prover)).statement
    assert of_class.bound.subs("Phi0", 4) == slope.bound


def test_a_suggestion_of_two_formulas_is_not_one(prover):
    suggestion = by("suggestion", ("z", "z^2"))(Bench(loss("x^2"), prover)).statement
    with pytest.raises(Unsupported):
        assert suggestion.formula


def test_rounding_makes_conditions_stricter(prover):
    tube = by("tube", "1/10", ((123_456_789, *RUNG[1:]),), (1,), 1, "1234/99999", True)
    _, window, chance = by("rounded", tube, 2)(Bench(SHIFTED, prover)).statement.conditions
    assert (window.right, chance.left) == (120_000_000, formula("0.013"))
