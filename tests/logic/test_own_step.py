"""The check `step` must cover every value of the params, and every F of a class."""

from dataclasses import replace

import pytest
from sympy import S, sqrt, symbols

import lyapsym
from lyapsym.analysis.certifying import certificate
from lyapsym.analysis.verification import verify
from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.points import Oracle
from lyapsym.logic.completion import completed
from lyapsym.logic.method import GD
from lyapsym.logic.own_step import is_attainable
from lyapsym.logic.setting import PHI0
from lyapsym.logic.weakening import Rate
from lyapsym.tactics.portfolio import Tactics
from tests.logic.bench import Bench

a, T = symbols("a T")
SCALED = "var x; param a; assume a > 0; F(x) = a*x^2; Phi(x) = a*x^2"
CLASS = "var x; F is generalized_smooth(1, 1), pl(1); Phi(x) = F; g(z) = z"
RATE = Rate(GD, S.One, "last_F", "always", S.One, (), {})


@pytest.mark.parametrize(
    ("start", "conditions", "is_met"),
    [
        ("x >= 0", [at_most(a, T), at_most(2, T)], True),
        ("x >= 0", [at_most(a, T), at_most(T, 2)], False),
        ("x >= 0", [at_most(a * sqrt(PHI0), 1), at_most(PHI0, 1)], True),
        ("x >= 0", [at_most(a * PHI0, 1), at_most(1, PHI0)], False),
        ("x >= 0", [at_most(a * PHI0, PHI0)], False),
        ("x >= 1", [at_most(PHI0, T)], True),
        ("x >= 1", [at_most(PHI0, T), at_most(T, 2)], False),
    ],
)
def test_conditions_cannot_join_to_restrict_a_param(prover, start, conditions, is_met):
    context = Bench(f"{SCALED}; start {start}", prover).context
    assert is_attainable(context, replace(RATE, conditions=tuple(conditions))) is is_met


def test_a_condition_cannot_restrict_the_class(prover):
    context = Bench(CLASS, prover).context
    value = Oracle(context.model.here.map(lambda _: S.One)).entry()
    assert is_attainable(context, replace(RATE, conditions=(at_most(value, T),)))
    assert not is_attainable(context, replace(RATE, conditions=(at_most(value, 1),)))


@pytest.mark.parametrize(("starts", "verdict"), [("minimizer 1; start x >= 1", "proved"), ("start x >= 1", "unknown")])
def test_a_low_enough_start_must_exist_for_every_member_of_a_class(starts, verdict):
    """For cosh(x + 100) - 1, GD diverges from every x >= 1."""
    assert lyapsym.check_text(f"{CLASS}; {starts}; step 1/10".replace("; ", "\n")).check("step").verdict == verdict


def step_with(prover, spec, found):
    """The verdict of `verify`, for a certificate that adds these lines and has no run that diverges."""
    bench = Bench(spec, prover)
    problem = bench.context.problem
    context = Tactics(completed(problem, found), bench.evidence).context
    context.check("step")
    context.setting.hint("infimum.point", object)
    data, _ = certificate(problem, found, (bench.context, context), [], bench.evidence)
    return verify(problem, data, lambda *_: None).check("step").verdict


@pytest.mark.parametrize(("assumed", "verdict"), [("0 < a <= 1", "proved"), ("a > 0", "unknown")])
def test_a_narrowed_domain_cannot_restrict_a_param(prover, assumed, verdict):
    spec = f"var x; param a; assume {assumed}; F(x) = a*x^2; step 1/4"
    assert step_with(prover, spec, ["domain a <= 1", "Phi(x) = x^2", "g(z) = z"]) == verdict


@pytest.mark.parametrize(("lift", "is_met"), [("0", True), ("1/2", True), ("2", False), ("a^2", False)])
def test_a_chosen_level_must_leave_a_start(prover, lift, is_met):
    context = Bench(f"var x; param a; F(x) = x^2; Phi(x) = x^2 + {lift}; set Phi0 = 1", prover).context
    assert is_attainable(context, RATE) is is_met


@pytest.mark.parametrize(("size", "level", "is_met"), [("d", 100, False), ("2", 100, True), ("d", 0, True)])
def test_a_low_enough_start_must_exist_in_every_size(prover, size, level, is_met):
    """On a line the vectors are parallel, so that each start has norm(u)^2 >= level."""
    start = f"norm(u)^2 + 10^6*(norm(u)^2*norm(v)^2 - dot(u, v)^2) >= {level}"
    spec = f"var u, v : vector({size}); F(u, v) = norm(u)^2 + norm(v)^2; Phi(u, v) = F; minimizer 0, 0; start {start}"
    assert is_attainable(Bench(spec, prover).context, replace(RATE, conditions=(at_most(PHI0, 1),))) is is_met


@pytest.mark.parametrize("also", ["", ", F <= 1", ", F == 1, norm(grad(F)) == 0"])
def test_a_point_of_a_class_must_fit_its_size(prover, also):
    """No member that is tried has a flat point above 0, so the last start rests on the facts alone."""
    apart = "dot(u, v) == 0, norm(u) == 1, norm(v) == 1"
    for most in (1, 2):
        spec = f"var u, v : vector(d); assume d <= {most}; F is lipschitz(1); start {apart}{also}"
        setting = Bench(spec, prover).context.setting
        assert setting.decider.is_satisfiable(setting.start) is (most == 2)


@pytest.mark.parametrize(("size", "is_met"), [("d", False), ("1", True)])
def test_a_determinant_depends_on_its_size(prover, size, is_met):
    spec = f"var x; param v : vector(d); F(x) = x^2; Phi(x) = F; minimizer 0; start x^2 >= det(2*I({size}))"
    assert is_attainable(Bench(spec, prover).context, replace(RATE, conditions=(at_most(PHI0, 3),))) is is_met
