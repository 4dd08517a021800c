"""Each enclosure is held against Arb, or against exact arithmetic."""

import numpy as np
import pytest
import sympy
from flint import arb

from lyapsym.logic.balls import precision
from lyapsym.logic.intervals import Interval, spectrum
from tests.logic.bench import Bench

GENERATOR = np.random.default_rng(0)
POINTS = np.concatenate([GENERATOR.standard_normal(300) * 10.0 ** GENERATOR.uniform(-20, 3, 300), [0, -800, 699.9]])
ROWS = "var x, y; random a, b ~ choice([1, 2], [-1/3, 1], [2, -1/7]); start x = 0, y = 0; f(x, y) = "


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sinh", "cosh", "tanh", "sin", "cos", "tan", "atan", "erf"])
def test_a_function_is_enclosed_closely(name):
    with precision(), np.errstate(all="ignore"):
        for width in (0, 0.3):
            found = Interval(POINTS - width, POINTS + width).apply(name)
            known = np.isfinite(found.low)
            assert known.sum() > (10 if width else 100)
            for x, low, high in zip(POINTS[known], found.low[known], found.high[known], strict=True):
                for inner in (x - width, x + width / 3, x + width):
                    assert low <= getattr(arb(inner), name)() <= high
                assert width or high - low < 1e-12 * (1 + abs(high))


@pytest.mark.parametrize("exponent", [-3, -2, -1, 0, 1, 2, 3, 6])
def test_a_power_is_enclosed_or_unknown(exponent):
    with precision(), np.errstate(all="ignore"):
        found = Interval(POINTS - 0.5, POINTS + 0.5) ** exponent
        assert (np.isnan(found.low) == ((exponent < 0) & (abs(POINTS) <= 0.5))).all()
        for x, low, high in zip(POINTS, found.low, found.high, strict=True):
            assert np.isnan(low) or all(low <= arb(y) ** exponent <= high for y in (x - 0.5, x + 0.1, x + 0.5))


def test_what_is_undefined_or_overflows_has_no_enclosure():
    with np.errstate(all="ignore"):
        for name, low, high in [("log", 0, 1), ("sqrt", -1, 1), ("exp", 0, 701), ("tan", 1, 2), ("exp", np.nan, 1)]:
            found = Interval(np.float64(low), np.float64(high)).apply(name)
            assert np.isnan([found.low, found.high]).all()
        assert np.isnan(spectrum(np.array([[np.nan, 0], [0, 1]])).low)


def test_eigenvalues_are_enclosed_closely():
    found = spectrum(np.array([[[2.0, 1], [1, 2]], [[0, 1e8], [1e8, 0]]]))
    assert ((found.low < [1, -1e8]) & (found.high > [3, 1e8])).all()
    assert np.allclose([found.low, found.high], [[1, -1e8], [3, 1e8]], rtol=1e-12)


@pytest.mark.parametrize(
    "formula", ["log(1 + exp(-b*(a*x + y))) + x^2/10", "(x*tanh(a*y) - b)^2", "exp(a*x - b*y)*sin(y) + a*x"]
)
@pytest.mark.parametrize("pieces", [1, 4])
def test_a_loss_and_its_derivatives_are_enclosed(prover, formula, pieces):
    bench = Bench(ROWS + formula, prover)
    loss, symbols = bench.context.loss, sympy.symbols("x y")
    mean = sum(sympy.sympify(formula).subs(row) for row in bench.worlds[0].rows) / 3
    centres, others = np.array([[0.25, -0.5]]), np.array([[0.5, -0.25]])
    (value, gradient, error), at = loss.at(centres), dict(zip(symbols, map(sympy.Rational, centres[0]), strict=True))
    assert value.low[0] < mean.subs(at).evalf(30) < value.high[0] < value.low[0] + 1e-12
    exact = [float(mean.diff(symbol).subs(at).evalf(30)) for symbol in symbols]
    assert np.linalg.norm(gradient[0] - exact) < error[0] < 1e-11
    assert np.allclose(loss.guess(centres)[1], exact)
    bends, hessian = (
        loss.bends(centres, np.array([0.1]), others, pieces),
        sympy.lambdify(symbols, sympy.hessian(mean, symbols)),
    )
    for share, angle in GENERATOR.random((100, 2)):
        point = (centres + share * (others - centres))[0] + 0.1 * np.array([np.cos(7 * angle), np.sin(7 * angle)])
        for sign in (1, -1):
            assert np.linalg.eigvalsh(bends.spread[0] + sign * (hessian(*point) - bends.middle[0]))[0] >= -bends.error
