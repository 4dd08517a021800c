"""Bounds that are found for matrices of every size, held against random matrices."""

import time

import numpy as np
import pytest

from lyapsym.calculus.scalars import LEVEL
from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import Prover
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.calculus.matrices.samples import SIZES, Point, draw, with_spectrum
from tests.expectations import unmet_in_text

ROOT = "var W : symmetric(n); param M : symmetric(n); assume I(n) <= M <= 4*I(n); F(W) = norm(W*W - M)^2; "
GLOBAL = ROOT + "domain W > 0; Phi(W) = F*(n^2/8 + norm(inv(W))^2)/16"
SPECS = [
    GLOBAL,
    "var S : symmetric(n); param C : symmetric(n); F(S) = norm(S*S - C)^2; Phi(S) = F",
    "var Y : matrix(m, n); param M : symmetric(n); assume M <= 4*I(n); F(Y) = norm(transpose(Y)*Y - M)^2; Phi(Y) = F",
    "var W : symmetric(n); F(W) = trace(W) - log(det(W)) - n; domain W > 0; Phi(W) = F",
    "var S : symmetric(n); param A, C : symmetric(n); assume A >= 0; F(S) = norm(A*S + S*A - C)^2; Phi(S) = F",
]


@pytest.fixture(scope="module")
def tactics_for():
    with Prover() as prover:
        yield lambda spec: Tactics(parse_problem(spec.replace("; ", "\n")), SearchedEvidence(prover, time.time() + 300))


def points(tactics):
    """Some are close to a minimum, where a bound that vanishes is tight."""
    random = np.random.default_rng(0)
    for n in [*SIZES] * 6:
        values = draw(random, n)
        if random.random() < 0.4:
            values["W"] = with_spectrum(random, random.uniform(1, 1.2, n))
            values["M"] = values["W"] @ values["W"] + with_spectrum(random, random.uniform(0, 0.1, n))
        (variable,) = tactics.problem.variables
        direction = random.normal(size=values[variable.name].shape)
        yield Point(values | {"u": direction + direction.T if variable.symmetric else direction})


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("name", ["psi", "rho"])
def test_found_function_is_a_bound(tactics_for, spec, name):
    tactics = tactics_for(spec)
    function, wanted = tactics.context.majorants.function(name), tactics.assumptions.wanted(name)
    assert tactics.context.majorants.check(name)
    for point in points(tactics):
        limit = point(function, {LEVEL: max(point(wanted.level), 0)}) * point(wanted.weight)
        assert max(map(point, wanted.quantities)) <= limit * (1 + 1e-7) + 1e-7


@pytest.mark.parametrize(("spec", "name"), [(GLOBAL, "rho"), (SPECS[3], "psi"), (SPECS[3], "rho")])
def test_a_found_function_is_proved_when_it_is_declared_and_a_small_one_is_not(tactics_for, spec, name):
    def finding(function):
        return tactics_for(f"{spec}; {name}(z) = {function}").context.majorants.check(name)

    tactics = tactics_for(spec)
    found = tactics.setting.model.show(tactics.context.majorants.function(name))
    assert finding(found)
    assert finding(f"2*({found})")
    assert finding(f"({found})/1000").refuted


def test_no_function_is_found_where_none_exists(tactics_for):
    assert not tactics_for(ROOT + "domain W > 0; Phi(W) = norm(inv(W))^2*F/(1 + F)^2").check("A2")


LOCAL = ROOT + "domain W > I(n)/2; Phi(W) = F; g(z) = 4*z"
LIKELIHOOD = "var W : symmetric(n); param S : symmetric(n); assume S > 0; domain W > 0; g(z) = z; "
LIKELIHOOD += "Phi(W) = norm(W - inv(S))^2/2; F(W) = trace(S*W) - log(det(S*W)) - "
CLASS = (
    "var X : matrix(m, n); param V : matrix(m, n); minimizer V; Phi(X) = norm(X - V)^2/2; g(z) = z; F is smooth(1), "
)


@pytest.mark.parametrize(
    ("spec", "expectations"),
    [
        (LOCAL, "exit 0; gd last_F <= 0.56 at Phi0=0.56, T=1"),
        (LOCAL + "; start F <= 9/16, W > I(n)/2", "not-refuted region; no gd"),
        (LIKELIHOOD + "n", "proved objective admissible A2"),
        (LIKELIHOOD + "n - 1/100", "refuted objective"),
        (CLASS + "convex", "exit 0; gd mean_g <= Phi0/T at Phi0=1, T=5"),
        (CLASS + "pl(1/2)", "not-proved admissible"),
    ],
)
def test_spec(spec, expectations):
    assert not unmet_in_text(spec, expectations, timeout=300)
