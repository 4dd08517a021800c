"""Bare losses as users type them, on data that is made here: each gets an answer, or one row and advice that works."""

import json

import numpy as np
import pytest
import scipy.optimize

import lyapsym

GENERATOR = np.random.default_rng(0)
FEATURES = GENERATOR.standard_normal((400, 2)).round(3)
LABELS = (GENERATOR.random(400) < 1 / (1 + np.exp(-FEATURES @ [1, -1] - 0.5))) * 1.0
ON_ROWS = 'var w : vector(2), b; random x : vector(2), y ~ rows("rows.csv"); let u = dot(x, w) + b; '
ON_ROWS += "start w = [0, 0], b = 0; f(w, b) = "
CAMEL = "var x, y; F(x, y) = (4 - 2.1*x^2 + x^4/3)*x^2 + x*y + (-4 + 4*y^2)*y^2; start x = 0.5, y = -0.5"


@pytest.fixture
def check(tmp_path):
    np.savetxt(tmp_path / "rows.csv", np.column_stack([FEATURES, LABELS]), "%g", ",", header="x1,x2,y", comments="")

    def checked(spec, **options):
        (tmp_path / "loss.lyp").write_text(spec.replace("; ", "\n"))
        return lyapsym.check(tmp_path / "loss.lyp", **options)

    return checked


def verified(folder, report):
    (folder / "loss.json").write_text(json.dumps(report.certificate))
    return lyapsym.verify(folder / "loss.lyp", folder / "loss.json")


def failures(report):
    return [check for check in report.checks if check.verdict not in ("proved", "assumed")]


def test_logistic_regression_meets_its_bounds_in_real_runs(check, tmp_path):
    report = check(ON_ROWS + "softplus(u) - y*u; batch 16", certify=True)
    rows, (gd, sgd) = np.column_stack([FEATURES, np.ones(400)]), report.guarantees

    def loss(points):
        return (np.logaddexp(0, points @ rows.T) - LABELS * (points @ rows.T)).mean(-1)

    least = scipy.optimize.minimize(loss, np.zeros(3), tol=1e-12)
    assert (report.verdict, gd.measure, sgd.measure) == ("proved", "last_F", "last_F")
    assert float(gd.minimum.low) <= least.fun <= float(gd.minimum.high) < least.fun + 1e-9
    assert float(gd.minimum.point["b"]) == pytest.approx(least.x[2], abs=1e-5)
    point = np.zeros(3)
    for _ in range(gd.target.steps):
        point -= float(gd.step) * (1 / (1 + np.exp(-rows @ point)) - LABELS) @ rows / 400
    assert loss(point) - least.fun <= gd.bound.at(T=gd.target.steps) and gd.target.steps < 30
    points = np.zeros((50, 3))
    for drawn in (GENERATOR.integers(400, size=(50, 16)) for _ in range(sgd.target.steps)):
        misses = 1 / (1 + np.exp(-np.einsum("rbk,rk->rb", rows[drawn], points))) - LABELS[drawn]
        points -= float(sgd.step) * np.einsum("rb,rbk->rk", misses, rows[drawn]) / 16
    assert (loss(points) - least.fun <= float(sgd.bound)).mean() >= 0.95
    assert sgd.target.epochs == sgd.target.steps * 16 / 400 < 300
    assert verified(tmp_path, report).verdict == "proved"
    report.certificate["guarantees"][0]["minimum"]["is_global"] = False
    assert verified(tmp_path, report).verdict == "refuted"


@pytest.mark.parametrize(
    ("spec", "measure", "value", "is_isolated"),
    [
        (CAMEL, "last_F", -1.0316284535, True),
        ("var x; F(x) = x^3 - 3*x; start x = 2", "last_local", -2, True),
        ("var x; F(x) = x - log(x); domain x > 0; start x = 3", "last_F", 1, True),
        ("var x, y; F(x, y) = cos(x*y) + x*y/100; start x = 1, y = 2", "last_local", -0.9686340739, False),
        ("var x; F(x) = log(1 + exp(-x)); minimum unknown; start x = 0", "last_F", 0, True),
    ],
)
def test_the_measure_says_what_is_known_of_the_minimum(check, spec, measure, value, is_isolated):
    report = check(spec)
    (found,) = (guarantee for guarantee in report.guarantees if guarantee.minimum)
    assert (report.verdict, found.minimum.is_isolated) == ("proved", is_isolated)
    assert found.measure == measure
    assert float(found.minimum.low) - 1e-9 <= value <= float(found.minimum.high) + 1e-9
    assert ("infimum of the loss is" in " ".join(str(report).split())) == (found.measure == "last_F")


@pytest.mark.parametrize(
    ("spec", "words", "old", "new"),
    [
        ("var x, y; F(x, y) = x^4 - x^2 + y^2; start x = 0, y = 1", "saddle", "x = 0", "x = 0.01"),
        ("var x, y; F(x, y) = x^4 - x^2 + y^2", "not known", "y^2", "y^2; start x = 1, y = 1"),
        ("var x; F(x) = x^2 - abs(x - 1); start x = 2", "kink", "abs(x - 1)", "sqrt((x - 1)^2 + 1/100)"),
        ("var x; F(x) = x + atan(x); start x = 1", "without bound", "atan(x)", "atan(x) + x^2/10"),
        (ON_ROWS + "abs(u - y)", "kink", "", ""),
    ],
)
def test_a_dead_end_has_one_row_and_its_advice_works(check, spec, words, old, new):
    report = check(spec)
    (failure,) = failures(report)
    assert words in failure.reason and failure.advice
    assert all(guarantee.measure == "best_grad" for guarantee in report.guarantees)
    assert not old or check(spec.replace(old, new)).verdict == "proved"


@pytest.mark.parametrize(
    ("spec", "bound"),
    [
        ("var w : vector(d); param L, c; assume c > 0; F is smooth(L); start F <= c", "2*L*c/T"),
        ("var w : vector(d); param L; F is smooth(L)", "2*L*Phi0/T"),
    ],
)
def test_smoothness_alone_bounds_the_least_gradient(check, tmp_path, spec, bound):
    report = check(spec, certify=True)
    assert [(found.measure, found.step, found.bound) for found in report.guarantees] == [("best_grad", "1/L", bound)]
    assert [failure.id for failure in failures(report)] == ["admissible"]
    assert verified(tmp_path, report).check("guarantee.1").verdict == "proved"


@pytest.mark.parametrize(
    ("spec", "stated", "verdict"),
    [
        (CAMEL, "-1.0316", "refuted"),
        ("var x; F(x) = x^2 + 1/3; start x = 1", "0.333", "unknown"),
        (ON_ROWS + "exp(u) - y*u; set T = 30", "0.9", "refuted"),
    ],
)
def test_a_rounded_minimum_is_repaired(check, spec, stated, verdict):
    (failure,) = failures(check(f"{spec}; minimum {stated}"))
    assert failure.verdict == verdict and failure.repair.line != "minimum unknown"
    assert check(f"{spec}; {failure.repair.line}").verdict == "proved"


def test_noise_that_is_no_row_keeps_its_potential(check):
    report = check("var x; random a ~ choice(1, -2); f(x) = log(1 + exp(-a*x)); start x = 1")
    assert report.check("admissible").verdict == "proved" and any(found.minimum for found in report.guarantees)


def test_a_chosen_level_that_costs_the_potential_is_named(check):
    report = check("var x; F(x) = x^2 + x^4; start x = 2; set Phi0 = 1/100")
    assert any("Try it without `Phi0`" in note for note in report.notes)
