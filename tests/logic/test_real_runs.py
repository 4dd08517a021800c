"""Random small specs. Each theorem that the tactics build, and each that a rule accepts for changed data, is tried."""

import random

import pytest

from lyapsym.job import check_ids
from tests.logic.bench import Bench
from tests.logic.fuzzing import SCALE, fuzz

ROWS = "var x; random a, b ~ choice([1, {a}], [2, -1], [-1, {s}]); "
UNKNOWN = "; minimum unknown; Phi(x) = F; start x = {s}"
FAMILIES = {
    "quadratic": ("var x, y; F(x, y) = {a}*x^2 + {b}*(x - y)^2; Phi(x, y) = F; start x = {s}, y = -1", "taylor"),
    "any start": ("var x; F(x) = {a}*x^2 + x^4/9; Phi(x) = x^2", "comparison"),
    "power": ("var x; F(x) = {a}*x^4; Phi(x) = x^2; start x = {s}", "comparison"),
    "params": ("var x; param p; assume p > 0; F(x) = p*x^2; Phi(x) = {a}*x^2; start x = {s}", "induction"),
    "own step": ("var x; F(x) = x^2; Phi(x) = {a}*x^2; step {s}; start x^2 <= 1", "whole_step"),
    "own rate": ("var x; F(x) = {a}*x^2; Phi(x) = F; R(x, t) = F*exp(-{a}*t); start x = {s}", "own_rate"),
    "slow": ("var x; F(x) = sqrt(1 + x^2) - 1; Phi(x) = x^2/2; g(z) = z; psi(z) = 1; start x = {a}", "induction"),
    "well": ("var x; F(x) = (x^2 - 1)^2; Phi(x) = F; domain x > 1/2; start x = 1 + {s}/4", "barrier"),
    "near a face": ("var x; F(x) = {a}*x^2; Phi(x) = x^2; domain x > -{s}/4; start x = 1", "inwards"),
    "added noise": ("var x; random e ~ choice(-1, 1); f(x) = {a}*x^2 + {s}*e*x; Phi(x) = x^2; start x = 1", "by_cases"),
    "noise with a step": (
        "var x; random e ~ choice(-1, 1); f(x) = x^2 + {a}*e*x; Phi(x) = x^2; step {s}/4; start x = 1",
        "by_cases",
    ),
    "scaled noise": (
        "var x; random e ~ choice(1, 2 + {a}); f(x) = e*x^2; Phi(x) = x^2; domain x < 4; start x = {s}",
        "ville",
    ),
    "local noise": ("var x; random e ~ choice(-1, 1); f(x) = x^4 + {s}*e*x; Phi(x) = x^2; start x = 1/2", "ville"),
    "least squares": (ROWS + "f(x) = (a*x - b)^2" + UNKNOWN, "variance_by_gradient"),
    "logistic": (ROWS + "f(x) = log(1 + exp(-a*b*x))" + UNKNOWN, "basin"),
    "penalised": (ROWS + "f(x) = log(1 + exp(-a*b*x)) + {b}*x^2" + UNKNOWN, "variance_of_ridge"),
}
"""Each with a rule that it must reach."""


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("family", FAMILIES)
def test_every_theorem_holds_in_floats(prover, family, seed):
    generator, (template, reached) = random.Random(f"{family} {seed}"), FAMILIES[family]
    a, b, s = generator.randint(1, 9), generator.randint(1, 9), generator.randint(3, 9)
    bench = Bench(template.format(a=f"({a}/4)", b=f"({b}/4)", s=f"({s}/10)"), prover)
    for name in check_ids(bench.tactics.problem):
        assert not bench.tactics.check(name).refuted
    list(bench.tactics.derive())
    theorems = list(bench.context.theorems.values())
    assert reached in {theorem.rule for theorem in theorems}
    for theorem in theorems:
        assert bench.trials(theorem.statement).all(), (bench.spec, theorem.rule, theorem.statement)
    assert any(bench.trials(result.rate).size for result in bench.tactics.results)
    for theorem in {theorem.rule: theorem for theorem in theorems}.values():
        fuzz(bench, theorem, 2 * SCALE, generator, may_change_spec=False)
