"""A mistake in a tactic may cost a guarantee, but never prints a false one."""

import inspect
from dataclasses import replace

import pytest

from lyapsym.tactics import descent, stochastic, unrolling
from tests.logic.bench import Bench
from tests.logic.examples import NOISY

TWO_SCALES = "var x, y; F(x, y) = x^2 + 4*y^2; Phi(x, y) = F; start x = 1, y = 0"
QUARTIC = "var x; F(x) = x^4; Phi(x) = x^2; start x = 1"
LIPSCHITZ = "var x; F(x) = sqrt(1 + x^2) - 1; Phi(x) = x^2/2; g(z) = z; psi(z) = 1; start x = 2"
LOCAL = "var x; random e ~ choice(1, 3); f(x) = e*x^2; Phi(x) = x^2; domain x < 4; start x = 1"
MISTAKES = [
    (TWO_SCALES, descent, "_fast_step", "STEP * (1 - STEP * BEND * KAPPA / 2)", "STEP * 4"),
    (TWO_SCALES, descent, "_fast_step", "BEND: rho.value", "BEND: rho.value / 9"),
    (TWO_SCALES, descent, "fast_results", "[GAIN]) / steps", "[GAIN]) / steps**2"),
    (TWO_SCALES, descent, "_last_iterate", "1 - GAIN * MU", "(1 - GAIN * MU) ** 4"),
    (LIPSCHITZ, descent, "balance", "_BOUND_SQUARE / steps", "_BOUND_SQUARE / steps**3"),
    (QUARTIC, unrolling, "along_curve", "** (-1 / p)", "** (-3 / p)"),
    (QUARTIC, unrolling, "at_last_point", "apply(height.value, top)", "apply(height.value, top) / 9"),
    (TWO_SCALES, unrolling, "along_curve", "exp(-MU * COUNT)", "exp(-2 * MU * COUNT)"),
    (NOISY, stochastic, "_global_mean", "draft.meaning(bounds[1]) / sgd.share", "draft.meaning(bounds[1]) / steps"),
    (NOISY, stochastic, "_global_last_iterate", "sympy.log(steps) / steps", "sympy.log(steps) / steps**2"),
    (LOCAL, stochastic, "_local_results", "(2 * sgd.share)) / delta", "(2 * sgd.share)) * delta"),
    (LOCAL, stochastic, "_local_last_iterate", "1 - GAIN * MU / (1", "1 - 2 * GAIN * MU / (1"),
]


def true_rates(spec, prover):
    bench = Bench(spec, prover)
    list(bench.tactics.derive())
    assert all(bench.trials(result.rate).all() for result in bench.tactics.results)
    return [replace(result.rate, names=None) for result in bench.tactics.results]


@pytest.mark.parametrize(("spec", "module", "name", "right", "wrong"), MISTAKES, ids=[row[-1] for row in MISTAKES])
def test_a_wrong_constant_or_exponent_gives_no_false_guarantee(prover, monkeypatch, spec, module, name, right, wrong):
    before, function, made = true_rates(spec, prover), getattr(module, name), {}
    source = inspect.getsource(function)
    assert right in source
    exec(compile(source.replace(right, wrong), module.__file__, "exec"), vars(module), made)
    monkeypatch.setattr(function, "__code__", made[name].__code__)
    assert set(before) - set(true_rates(spec, prover))
