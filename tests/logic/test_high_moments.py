import numpy as np
import pytest
import sympy
from sympy import Rational, S, Symbol

import lyapsym
from lyapsym.calculus.conditions import at_most, below, equal
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.high_moments import DRIFT, LIFT, high_moments, inflation, noise_degree
from lyapsym.logic.near_start import TOP
from lyapsym.logic.runs import FIRST_POWER, RATIO
from lyapsym.logic.scope import CAP, DESCENT, INITIAL, MOMENT, POTENTIAL, POWER, STEP, Argument
from tests.logic.bench import Bench, twin
from tests.logic.examples import FROM_ONE, loosened, sized
from tests.logic.fuzzing import Glance

SCALED = "var x; random a ~ choice(2, 0); f(x) = a*x^2; Phi(x) = x^2; start x = 1"
FACE = "var x; random a ~ choice(2, 0); f(x) = a*x^2; domain x > {}; Phi(x) = x^2; start x = 1"
ORDER = Rational(3, 2)
delta, steps = Symbol("delta"), Symbol("T")


def derivation(top=4, order=ORDER, longer=1, level=4):
    """D = 4 Phi, and the mean square of the sample gradient is 2 D."""
    size = longer / (4 * order * sympy.log(2 / delta))
    names = {LIFT: S(4), DRIFT: S.Zero, RATIO: 1 - 2 * size, TOP: top * (1 - 2 * size) ** steps}
    upper = POTENTIAL - STEP * DESCENT + STEP**2 * Symbol("$rho_bar") * MOMENT / 2
    using = (
        *(at_most(0, name) for name in (RATIO, POTENTIAL)),
        *(below(0, name) for name in (CAP, LIFT)),
        equal(DRIFT, 0),
        at_most(RATIO, 1),
        at_most(LIFT * INITIAL, CAP),
        at_most(LIFT * FIRST_POWER * INITIAL, TOP),
        at_most(upper, RATIO * POTENTIAL),
    )
    arguments = sized(size, S(2), (CAP, S(level))), Argument((FROM_ONE, *names.items()), using=using)
    return POWER * POTENTIAL, (S(4), order), (), (), *arguments


@twin(high_moments, SCALED, true=4, false="1/100")
def test_the_last_point_is_bounded_by_markov_for_a_high_power(bench, c):
    return derivation(top=c)


@pytest.mark.parametrize("change", [{"order": Rational(7, 5)}, {"longer": Rational(11, 10)}, {"level": 3}])
def test_a_low_power_a_long_step_or_a_low_level_is_refused(prover, change):
    with pytest.raises(Unsupported):
        high_moments(Bench(SCALED, prover).context, *derivation(**change))


@pytest.mark.parametrize(
    ("lift", "named", "order"), [(4, 2, ORDER), (2, 2, ORDER), (99, 99, S.One), (4, 4, sympy.sqrt(3)), (-4, -4, ORDER)]
)
def test_the_lift_and_the_order_fit_the_chance(prover, lift, named, order):
    function, _, guards, reasons, of_step, argument = derivation(top=99, order=order, level=99)
    argument = argument._replace(names=(*(dict(argument.names) | {LIFT: S(named)}).items(),))
    with pytest.raises(Unsupported):
        high_moments(
            Bench(SCALED, prover, Glance).context, function, (S(lift), order), guards, reasons, of_step, argument
        )


@pytest.mark.parametrize(("ratio", "rest"), [(Rational(1, 100), 0), (S(2), 0), (S.One, -1)])
def test_the_function_falls_by_a_ratio_up_to_one_and_is_not_negative(prover, ratio, rest):
    function, *data, argument = derivation()
    *using, _, first, last, falls = argument.using
    using += [first, last, at_most(falls.left, POTENTIAL), *[at_most(RATIO, 1)] * bool(ratio <= 1)]
    using += [falls, at_most(1, RATIO)] * bool(ratio >= 1)
    names = dict(argument.names) | {RATIO: ratio, TOP: 4 * ratio**steps}
    wrong = Argument((*names.items(),), using=tuple(using))
    with pytest.raises(Unsupported):
        high_moments(Bench(SCALED, prover, Glance).context, function + rest, *data, wrong)


def test_the_moment_is_inflated_by_the_order_of_the_norm(prover):
    assert inflation(Bench(SCALED, prover).context, ORDER) == (ORDER * sympy.log(2 / delta), 0)


def test_noise_with_no_degree_is_refused(prover):
    with pytest.raises(Unsupported):
        high_moments(Bench("var x; random a ~ normal; f(x) = exp(a)*x^2; Phi(x) = x^2", prover).context, *derivation())


@pytest.mark.parametrize("index", [0, 1, 2, *range(4, 9)])
def test_each_premise_is_asked_for_in_full(prover, index):
    *data, argument = derivation()
    with pytest.raises(Unsupported):
        high_moments(Bench(SCALED, prover, Glance).context, *data, loosened(argument, index))


@pytest.mark.parametrize(
    ("lines", "degree"),
    [
        ("var x; random a ~ normal; f(x) = (x - a)^2", (1, 1)),
        ("var x; random a ~ uniform(0, 1); random b ~ choice(1, 2); f(x) = (a*x - b)^2", (2, 1)),
        ("var x; random a ~ choice(1, 2); f(x) = exp(a*x)", (1, 1)),
        ("var x; random a, b ~ choice(0, 1, 5); random e ~ normal; f(x) = exp(a*x + b) + a*e*x", (2, 9)),
        ("var w : vector(d); random a : vector(d) ~ normal; f(w) = dot(a, w)^4", (4, 1)),
        ("var W : matrix(n, n); random Z : matrix(n, n) ~ normal; f(W) = norm(Z*W)^2", (2, 1)),
        ("var x; random a ~ normal; f(x) = exp(a)*x^2", None),
        ("var x; random a ~ uniform(0, 1); f(x) = if(a > 99/100, 100, 0)*x^2", None),
        ("var x; F(x) = x^2; chi(z) = 1", None),
    ],
)
def test_the_degree_of_the_noise(prover, lines, degree):
    assert noise_degree(Bench(lines, prover).context) == degree


@pytest.mark.parametrize("power", [2, 3, 8, 20])
def test_high_moments_are_as_small_as_the_degree_says(power):
    points, weights = np.polynomial.hermite_e.hermegauss(100)
    rare = np.arange(50) == 0
    noises = [(points**k, weights / weights.sum(), (power - 1) ** k) for k in (1, 2, 4)]
    for values, chances, factor in (*noises, (rare, np.full(50, 1 / 50), 50 * (power - 1))):
        noise = values - chances @ values
        for mean in (-30, -1, 0, 1, 30):
            norm = (chances @ abs(mean + noise) ** power) ** (2 / power)
            assert norm <= (mean**2 + factor * chances @ noise**2) * (1 + 1e-9)


@pytest.fixture(scope="module")
def guarded(prover):
    bench = Bench(FACE.format("-1/2"), prover)
    list(bench.tactics.derive())
    (theorem,) = (x for x in bench.context.theorems.values() if x.rule == "high_moments")
    return bench, theorem


def test_a_guard_keeps_real_runs_off_a_face_that_the_level_set_meets(guarded):
    bench, theorem = guarded
    passed = bench.trials(theorem.statement)
    assert theorem.data[2] and passed.size and passed.all()


@pytest.mark.parametrize(
    "change",
    [
        lambda guard, bend: (),
        lambda guard, bend: ((guard, bend / 2),),
        lambda guard, bend: ((guard, 2 * bend),),
        lambda guard, bend: ((guard, bend), (-S.One, S.Zero)),
        lambda guard, bend: ((guard, bend), (S.One, S.Zero)),
        lambda guard, bend: ((guard, bend), (1 - sympy.tanh(Symbol("x")) ** 2, S.Zero)),
    ],
    ids=["none", "low bend", "no bend left", "negative", "high start", "rising"],
)
def test_wrong_guards_are_refused(guarded, change):
    bench, theorem = guarded
    function, scales, (guard,), *rest = theorem.data
    with pytest.raises(Unsupported):
        high_moments(bench.context, function, scales, change(*guard), *rest)


def test_no_guard_serves_a_face_that_the_flow_crosses():
    report = lyapsym.check_text(FACE.format("1/2").replace("; ", "\n"))
    assert not [g for g in report.guarantees if g.algorithm == "sgd"]


def test_a_chosen_delta_gets_a_floor_in_its_logarithm_beside_the_global_theorem():
    spec = "var w : vector(d); random a : vector(d) ~ normal; random e ~ normal; f(w) = ((dot(a, w) + e)^2 - 1)/2"
    report = lyapsym.check_text(spec.replace("; ", "\n"), settings={"delta": "1/1000000000"})
    assert report.best("sgd").theorem == "SGD high-moment contraction"
    assert "log(2000000000)^2" in str(report.best("sgd").bound)
