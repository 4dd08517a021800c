import pytest
from sympy import Rational, S, Symbol, sqrt

import lyapsym
from lyapsym.calculus.conditions import at_most, below, equal
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.method import GD, SGD
from lyapsym.logic.near_start import REST, SLOPE, TOP, VARIANCE, near_start
from lyapsym.logic.runs import CHANCE, FIRST_POWER, RATIO
from lyapsym.logic.scope import BEND, CAP, DESCENT, INITIAL, MOMENT, POTENTIAL, STEP, Argument
from lyapsym.logic.steps import taylor
from lyapsym.logic.theorem import Invalid
from tests.logic.bench import Bench, twin
from tests.logic.examples import FROM_ONE, loosened, sized
from tests.logic.fuzzing import Glance

SCALED = "var x; random a ~ choice(2, 0); f(x) = a*x^2; Phi(x) = x^2; start x = 1"
LONGEST = Rational(1, 20)
delta, steps = Symbol("delta"), Symbol("T")


def derivation(bench, top=2, size=LONGEST, slope=2, method=SGD):
    """D = 4 Phi, and the mean square of the sample gradient is 2 D."""
    step = taylor(bench.context, method, sized(size * delta, S(2), (CAP, S(4))), ())
    ratio = 1 - 3 * size * delta
    names = {CHANCE: delta, SLOPE: S(slope), VARIANCE: S.Zero, REST: S.Zero, RATIO: ratio}
    names[TOP] = top * ratio**steps / delta
    using = (
        *(below(0, name) for name in (INITIAL, TOP)),
        *(at_most(0, name) for name in (SLOPE, VARIANCE, RATIO, REST, DESCENT)),
        equal(CAP, 4 * INITIAL),
        at_most(RATIO, 1),
        at_most(5 * STEP * BEND * SLOPE, 1),
        at_most(400 * BEND * (STEP * SLOPE * INITIAL + STEP**2 * VARIANCE * steps) / 81, CHANCE * INITIAL),
        at_most(2 * (FIRST_POWER * INITIAL + REST), CHANCE * TOP),
        at_most(MOMENT, SLOPE * DESCENT + VARIANCE),
        at_most(step.statement.upper, RATIO * POTENTIAL + (1 - RATIO) * REST),
    )
    return step, S(3), Argument((FROM_ONE, *names.items()), using=using)


@twin(near_start, SCALED, true=2, false="1/100")
def test_the_last_point_is_bounded_by_markov(bench, c):
    return derivation(bench, top=c)


@pytest.mark.parametrize("change", [{"size": Rational(1, 19)}, {"slope": 1}, {"method": GD}])
def test_a_long_step_or_too_little_noise_is_refused(prover, change):
    bench = Bench(SCALED, prover)
    with pytest.raises(Unsupported):
        near_start(bench.context, *derivation(bench, **change))


@pytest.mark.parametrize("index", range(14))
def test_each_premise_is_asked_for_in_full(prover, index):
    bench = Bench(SCALED, prover, Glance)
    step, rise, argument = derivation(bench)
    with pytest.raises(Unsupported):
        near_start(bench.context, step, rise, loosened(argument, index))


@pytest.mark.parametrize(("rise", "chance"), [(S(3), S.One), (sqrt(2), delta), (S(-3), delta)])
def test_the_chance_is_delta_and_the_rise_a_positive_number(prover, rise, chance):
    bench = Bench(SCALED, prover, Glance)
    step, _, argument = derivation(bench)
    with pytest.raises(Invalid):
        near_start(
            bench.context, step, rise, argument._replace(names=(*(dict(argument.names) | {CHANCE: chance}).items(),))
        )


@pytest.mark.parametrize(
    ("sample", "order"), [("(1 + e/2)*(x^2 - 1)^2", "linear"), ("(x^2 - 1)^2 + e*x/4", "log(T)/T")]
)
def test_a_basin_below_the_level_of_markov_has_a_last_iterate(sample, order):
    spec = f"var x; random e ~ normal; F(x) = (x^2 - 1)^2; f(x) = {sample}; domain x > 1/2; Phi(x) = F; start x = 11/10"
    report = lyapsym.check_text(spec.replace("; ", "\n"), settings={"delta": "1/100"})
    assert [(g.measure, g.order) for g in report.guarantees if g.algorithm == "sgd" and g.theorem != "SGD tube"] == [
        ("last_F", order)
    ]
