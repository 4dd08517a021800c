import numpy as np
import pytest
from flint import arb, arb_mat
from sympy import Rational, S

import lyapsym
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.balls import precision
from lyapsym.logic.tubes import MOST_STEPS, Rung, Sampler, Section, _normal_tail, first_spread, tube
from lyapsym.tactics.runs.numbers import balls, floats, matrix_of
from lyapsym.tactics.runs.tube import Tube
from tests.logic.bench import Bench, twin

NOISY = "var x; random a ~ choice(-1, 1); f(x) = x^2/2 + a*x; start x = 0"
HILL = "var x; random a ~ choice(-1, 1); f(x) = 1 + cos(x) + a*x/100; domain x^2 < 1; start x = 0"
PLANE = (
    "var x, y; random a, b ~ choice([1, 1], [1, -1], [-1, 1], [-1, -1]); f(x, y) = (x^2 + y^2)/2 + a*x + b*y; "
    "start x = 0, y = 0"
)
STEP, CHANCE = Rational(1, 10), Rational(1, 10)
LIGHT = Rung(30, (S.Zero,), (S.One,), (S(2),), (Rational(1, 4),))
HEAVY = LIGHT._replace(radii=(S(100),))


def data(*rungs, limit=1, is_light=True):
    return STEP, rungs, (S(limit),), S(limit) ** 2 * Rational(51, 100), CHANCE, is_light


@twin(tube, NOISY, true="3/5", false="1/5")
def test_light_tails_seldom_pass_the_limit(bench, c):
    return data(LIGHT, limit=c)


@twin(tube, NOISY, true="3/4", false="1/5")
def test_the_mean_square_bounds_the_chance(bench, c):
    return data(HEAVY, limit=c, is_light=False)


@twin(tube, PLANE, true="1/2", false="1/25")
def test_the_mean_square_bounds_an_ellipsoid(bench, c):
    rung = Rung(30, (S.Zero,) * 2, (S.One, S.Zero, S.Zero, S.One), (S(100),) * 2, (Rational(1, 4),) * 2)
    return STEP, (rung,), (S("21/20"),) * 2, c * S("9/8"), CHANCE, False


@twin(tube, NOISY + "; domain x < {c}", true=3, false="1/4")
def test_the_tube_lies_in_the_domain(bench, c):
    return data(LIGHT)


@twin(tube, NOISY + "; domain x < {c}", true="11/10", false="1/4")
def test_a_narrow_tube_is_left(bench, c):
    return data(LIGHT._replace(radii=(c * Rational(9, 10),)), limit=Rational(3, 5) if c > 1 else c * Rational(9, 10))


@twin(tube, HILL, true=2, false=30)
def test_the_spread_grows_on_a_hill(bench, c):
    rung = Rung(int(c), (S.Zero,), (S.One,), (Rational(1, 10),), (S(10**6),))
    return S.Half, (rung,), (S.Half,), S(3), CHANCE, True


@pytest.mark.parametrize(
    "rungs",
    [
        (),
        (LIGHT._replace(steps=0),),
        (LIGHT._replace(steps=MOST_STEPS + 1),),
        (LIGHT._replace(point=()),),
        (LIGHT._replace(point=(S.Zero, S.Zero)),),
        (LIGHT._replace(point=(S.Pi,)),),
        (LIGHT._replace(frame=(S.Zero,)),),
        (LIGHT._replace(frame=(S.One, S.One)),),
        (LIGHT._replace(frame=(S(1000),)),),
        (LIGHT._replace(radii=(S(-2),)),),
        (HEAVY._replace(radii=(S(-100),)),),
        (HEAVY._replace(sizes=(Rational(1, 5),)),),
        (LIGHT._replace(sizes=()),),
    ],
)
@pytest.mark.parametrize("is_light", [True, False])
def test_wrong_rungs_are_refused(prover, rungs, is_light):
    with pytest.raises(Unsupported):
        tube(Bench(NOISY, prover).context, *data(*rungs, is_light=is_light))


@pytest.mark.parametrize("limits", [(), (S.One, S.One), (-S.One,)])
def test_wrong_limits_are_refused(prover, limits):
    with pytest.raises(Unsupported):
        tube(Bench(NOISY, prover).context, STEP, (HEAVY,), limits, S.One, CHANCE, False)


@pytest.mark.parametrize(
    "lines",
    [
        "random a ~ choice(-1, 1); f(x) = x^2/2 + 9*x*if(lambda_max([[a, 0, 0], [0, a, 0], [0, 0, a]]) > 0, 1, -1)",
        "random a ~ choice(-1, 1); f(x) = x^2/2 + 9*x*if(a > 0, 1, -1)",
        "random a ~ choice(-1, 1); f(x) = x^2/2 + a*abs(x - 1)",
        "random a ~ choice(0, 1); f(x) = x^2/2 + a*x",
        "random a ~ normal; f(x) = x^2/2 + (a^2 - 1)*x/100",
        "random a ~ choice(-1, 1); f(x) = x^2/2 + a*x; step 1/5",
        "chi(z) = 1",
    ],
)
def test_noise_that_the_tube_does_not_cover_is_refused(prover, lines):
    with pytest.raises(Unsupported):
        tube(Bench(f"var x; F(x) = x^2/2; {lines}; start x = 0", prover).context, *data(LIGHT))


@pytest.mark.parametrize("bend", ["11", "10^400"])
def test_a_step_that_overshoots_is_refused(prover, bend):
    with pytest.raises(Unsupported):
        tube(Bench(NOISY.replace("x^2", f"{bend}*x^2"), prover).context, *data(LIGHT))


@pytest.mark.parametrize(
    ("lines", "tails", "variance"),
    [
        ("random a, b ~ uniform(0, 6); f(x) = (x - a - 2*b)^2/2", "normal", 15),
        ("random a ~ normal; f(x) = x^2 + 2*a*x; batch 8", "normal", 1 / 2),
        ("random a ~ choice(0, 0, 3); f(x) = (x - a)^2/2", "bounded", 2),
        ("random a, b ~ choice([1, 1], [-1, -1]); f(x) = x^2 + (a + b)*x", "bounded", 4),
        ("random a ~ normal; random b ~ choice(1, 3); f(x) = (a*x - b)^2/2", "heavy", 7),
        ("random a ~ uniform(0, 1); f(x) = x^2 + (a + a^2)*x", "heavy", 31 / 30 - 25 / 36),
    ],
)
def test_the_parts_of_the_noise_have_its_variance(prover, lines, tails, variance):
    with precision():
        sampler = Sampler(Bench(f"var x; {lines}; start x = 1", prover).context)
        (found,) = sampler.variances(sampler.jets.slopes([arb(1)])[1][1:], is_light=False)
    assert (sampler.parts.tails, float(found)) == (tails, pytest.approx(variance))


def test_a_long_polynomial_in_the_noise_is_given_up(prover):
    spec = "var x; random a : vector(30) ~ normal; F(x) = x^2; f(x) = x^2 + sum(i = 1..30, a[i])^8; start x = 1"
    with pytest.raises(Unsupported, match="short polynomial"):
        Sampler(Bench(spec, prover).context)


@pytest.mark.parametrize("is_light", [True, False])
def test_the_spread_of_real_runs_is_bounded_in_skew_frames(prover, is_light):
    spec = "var x, y; random a, b ~ normal; f(x, y) = x^2 + y^2/2 + x^4/50 + a*x*(1 + y/9) + b*y; start x = 1, y = 1"
    generator, step, radii, risk = np.random.default_rng(0), 1 / 64, np.array([0.6, 0.7]), 0
    points, has_left = np.ones((2, 4000)), np.zeros(4000, bool)
    with precision():
        sampler = Sampler(Bench(spec, prover).context)
        spread = first_spread(sampler.space)
        for frame in np.array([[[1, 0.1], [0, 1]], [[1.2, -0.1], [0.1, -0.9]], [[0, 1], [1, 0.1]]]):
            section = Section(sampler, arb(step), spread, 20, spread.centre, arb_mat(frame.tolist()))
            passage = section.passage(section.band(balls(radii)), balls(radii / 2), is_light)
            for x, y in (points for _ in range(20)):
                a, b = generator.standard_normal(points.shape)
                points = points - step * np.array([2 * x + 0.08 * x**3 + a * (1 + y / 9), y + a * x / 9 + b])
            spread, risk = passage.end, risk + float(passage.risk)
            offsets = np.linalg.solve(frame, points - floats(spread.centre)[:, None])
            ratios = np.sqrt((offsets**2).mean(1)) / floats(spread.sizes)
            has_left |= (abs(offsets) > radii[:, None]).any(0)
            assert (ratios > 1 / 4).all() and (ratios <= 1).all()
            assert has_left.mean() <= risk


@pytest.mark.parametrize("loss", ["(1 - x)^2 + 9*(y - x^2)^2", "tanh(x*y)^2 + exp(x - y)", "x^2*abs(x) + (x - y)^4"])
def test_the_gains_bound_a_step_of_gd_from_each_point_of_the_tube(prover, loss):
    generator, step = np.random.default_rng(0), 1 / 128
    with precision():
        sampler = Sampler(
            Bench(f"var x, y; random a ~ normal; f(x, y) = {loss} + a*x; start x = 0, y = 1/8", prover).context
        )
        spread = first_spread(sampler.space)

        def moved(point):
            return point - step * floats(sampler.jets.slopes(balls(point))[1][0])

        for _ in range(20):
            frame, radii = np.eye(2) + generator.normal(0, 0.3, (2, 2)), generator.uniform(0, 0.4, 2)
            point = floats(spread.centre) + generator.normal(0, 0.02, 2)
            section = Section(sampler, arb(step), spread, 1, balls(point), arb_mat(frame.tolist()))
            band = section.band(balls(radii))
            end = floats(section.passage(band, balls(radii), True).end.centre)
            for y in radii * np.clip(generator.normal(0, 2, (10, 2)), -1, 1):
                after = np.linalg.solve(frame, moved(floats(spread.centre) + frame @ y) - end)
                assert (abs(after) <= matrix_of(band.gains) @ abs(y) + floats(section.drift) + 1e-12).all()


def test_a_curved_valley_allows_a_long_step(prover):
    spec = "var x, y; random a, b ~ normal; f(x, y) = (1 - x)^2 + 5*(y - x^2)^2 + (a*x + b*y)/4; start x = 0, y = 1"
    bench = Bench(spec, prover)
    assert Tube(bench.context, bench.evidence, CHANCE).find(0.006, 5000)


@pytest.mark.parametrize("count", [40, 10**7])
def test_the_tube_is_fitted_to_a_chosen_count(count):
    spec = "var x\nrandom e ~ uniform(-1, 1)\nf(x) = (x^2 - 1)^2/4 + e*x/4\nstart x = 1/2"
    report = lyapsym.check_text(spec, settings={"T": str(count)})
    (found,) = (g for g in report.guarantees if "tube" in g.theorem)
    assert 0.01 / count < float(S(str(found.bound).replace("^", "**"))) < 2 / count


def well(w, generator):
    return (w**2 - 1) ** 2 / 4, w**3 - w + generator.standard_normal(w.shape)


def rows(w, generator):
    table = np.array([[1, 0, 1], [1, 2, 0], [0, 1, 1]])
    drawn = table[generator.integers(3, size=(2, w.shape[1]))].transpose(2, 0, 1)
    slopes = drawn[:2] * ((drawn[:2] * w[:, None]).sum(0) - drawn[2])
    return ((table[:, :2] @ w - table[:, 2:]) ** 2).mean(0) / 2 - 1 / 4, slopes.mean(1)


def design(w, generator):
    a, b = generator.standard_normal(w.shape)
    row = np.array([a + b, b])
    return (w[0] ** 2 + w.sum(0) ** 2) / 2, row * ((row * w).sum(0) + generator.standard_normal(len(a)))


@pytest.mark.parametrize(
    ("spec", "start", "real", "tails"),
    [
        ("var x; random e ~ normal; f(x) = (x^2 - 1)^2/4 + e*x; start x = 1/2", [0.5], well, "normal"),
        (
            "var x, y; random a, b, c ~ choice([1, 0, 1], [1, 2, 0], [0, 1, 1]); f(x, y) = (a*x + b*y - c)^2/2; "
            "minimum 1/4; batch 2; start x = 3, y = 1",
            [3, 1],
            rows,
            "bounded",
        ),
        (
            "var x, y; random a, b, e ~ normal; f(x, y) = ((a + b)*x + b*y + e)^2/2; minimum 1/2; start x = 2, y = 1",
            [2, 1],
            design,
            "heavy",
        ),
    ],
    ids=["light", "bounded", "heavy"],
)
def test_real_runs_meet_the_bound_that_is_found(prover, spec, start, real, tails):
    bench, generator = Bench(spec, prover), np.random.default_rng(0)
    search = Tube(bench.context, bench.evidence, CHANCE)
    rate = search.find(0.03, 10_000).rate
    first, last = int(rate.conditions[0].left), int(rate.conditions[1].right)
    points, quantiles = np.tile(np.array(start, float)[:, None], 400), []
    for count in range(min(last, 2 * first) + 1):
        losses, slopes = real(points, generator)
        if count >= first and (count - first) % 20 == 0:
            quantiles.append(np.quantile(losses, 1 - float(CHANCE)))
        points = points - float(rate.step) * slopes
    assert search.sampler.parts.tails == tails
    assert float(rate.bound) / 100 < max(quantiles) <= rate.bound <= 0.03


def test_the_tail_bound_is_that_of_both_sides():
    assert float(_normal_tail(arb(6), arb(2))) == pytest.approx(2 * np.exp(-9 / 2))
    assert _normal_tail(arb(-1 / 2), arb(1 / 100)) == 1
