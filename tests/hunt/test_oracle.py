"""The oracle accepts a true report, and catches each way of spoiling it."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lyapsym
from tests.hunt.inputs import AVERAGED
from tests.hunt.instance import Instance
from tests.hunt.numeric import Point, Tape
from tests.hunt.oracle import Judgement
from tests.hunt.reading import Spec

BOWL = "var x\nF(x) = x^4\nR(x, t) = F(x)/(1 + 8*x^2*t)^2\ng(z) = z\nstart x = 1\n"
NOISY = "var x\nrandom e ~ normal\nf(x) = x^2/2 + e*x\nPhi(x) = F(x)\ng(z) = 2*z\nstart x = 1\n"
LOCAL = "var x\nrandom e ~ uniform(-1, 1)\nf(x) = (1 + e)*(x^2 + x^4)\nPhi(x) = F(x)\ng(z) = 4*z\nstart x = 1\n"
CLASS = "var w : vector(d)\nparam mu, L\nassume 0 < mu <= L\nF is pl(mu), smooth(L)\nPhi(w) = F(w)\ng(z) = 2*mu*z\n"
STIFF = "var x, y\nrandom e ~ normal\nf(x, y) = x^2 + 3*y^2 + e*x\nPhi(x, y) = F(x, y)\nstart x = 1, y = 1\n"
FIXED = "var x\nparam k\nF(x) = k*x^2\nPhi(x) = F\nstep 1/9\nchi(z) = z\n# --set k=2\n# --set T=3\n# --set Phi0=5\n"
ASSUMED = CLASS.replace("pl(mu), ", "") + "assume norm(grad(F))^2 >= 2*mu*F # as pl(mu)\n"
PLAIN = "var x\nF(x) = x^2\nPhi(x) = x^2\n"


@cache
def checked(text):
    return lyapsym.check_text(text, settings=Spec(text).settings)


def faults(text, **changes):
    return "\n".join(Judgement(text, replace(checked(text), **changes)).faults)


def with_check(text, name, **changes):
    return tuple(replace(check, **changes) if check.id == name else check for check in checked(text).checks)


@pytest.mark.parametrize("text", [STIFF, LOCAL, CLASS, FIXED])
def test_each_bound_is_accepted_as_printed_and_caught_when_scaled_down(text):
    assert not faults(text)
    assert len(checked(text).guarantees) >= 4
    for guarantee in (
        g for g in checked(text).guarantees if not g.target
    ):  # A tube starts after the oracle's runs end.
        spoilt = replace(guarantee, bound=f"({guarantee.bound})/{10**6 if guarantee.mode == 'probability' else 30}")
        assert "the bound fails" in faults(text, checks=(), guarantees=(spoilt,)), guarantee


def test_a_tight_bound_is_caught_when_one_percent_too_low():
    exact = checked(NOISY).best("flow")
    assert "the bound fails" in faults(NOISY, guarantees=(replace(exact, bound=f"0.99*{exact.bound}"),))


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_a_step_that_is_too_long_is_caught(algorithm):
    assert "the bound fails" in faults(NOISY, guarantees=(replace(checked(NOISY).best(algorithm), step="2.5"),))


@pytest.mark.parametrize(
    ("text", "name", "factor", "fault"),
    [
        (BOWL, "psi", "(1 - 1e-9)", "A1 is proved"),
        (BOWL, "rho", "(1 - 1e-9)", "A2 is proved"),
        (NOISY, "chi", "(1 - 1e-9)", "A3 is proved"),
        (PLAIN, "g", "(1 + 1e-9)", "admissible is proved"),
        (CLASS, "psi", "0.99", "A1 is proved"),
        (ASSUMED, "psi", "0.99", "A1 is proved"),
        (BOWL, "Phi", "1.0001", "not the integral"),
        (BOWL, "grad_Phi", "1.0001", "not the limit of differences"),
    ],
)
def test_a_wrong_formula_is_caught(text, name, factor, fault):
    functions = checked(text).functions
    spoilt = replace(functions[name], formula=f"{factor}*({functions[name].formula})")
    assert fault in faults(text, functions=functions | {name: spoilt})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("var x, y\nclaim x*y <= 0.4999999*(x^2 + y^2)\n", "claim.1"),
        ("var x\nclaim (x - 1/3)^2 > 0\n", "claim.1"),
        ("var x\nclaim (3*x - 1)/(3*x - 1) <= 2\n", "claim.1"),
        ("var W : symmetric(n)\ndomain W > 0\nclaim trace(W)^2 <= norm(W)^2\n", "claim.1"),
        ("var x\nF(x) = if(x^2 < 2, x^2, 1.001*x^2 - 0.002)\nPhi(x) = x^2\ng(z) = z\n", "objective"),
        ("var x\nrandom e ~ uniform(0, 1)\nF(x) = x^2\nf(x) = x^2 + e*x\nPhi(x) = x^2\n", "objective"),
        ("var x\nF(x) = x^2\nPhi(x) = x^2 + abs(x)\ng(z) = z\nrho(z) = 2\n", "A2"),
        ("var x\nrandom e ~ choice(-1, 1)\nf(x) = x^2 + e*abs(x)\nPhi(x) = x^2\n", "objective"),
        (PLAIN + "g(z) = z/(1 + z^2)\n", "g"),
        (PLAIN + "domain x > -1\nstart x^2 <= 4\n", "region"),
        ("var x\nF(x) = x^2\nR(x, t) = F(x)*exp(-4.01*t)\ng(z) = z\n", "rate.b"),
        ("var x\nF(x) = x^2\nR(x, t) = F(x)*exp(-4.01*t)\ng(z) = z\n", "rate.bound"),
        ("var x\nF(x) = x^2\nR(x, t) = F(x)/(1 + t)\ng(z) = z\n", "potential"),
        ("var x\nF(x) = x^2\nR(x, t) = F(x)*(1 + exp(-t))\ng(z) = z\n", "rate.a"),
    ],
)
def test_a_refutation_is_accepted_and_caught_when_flipped(text, name):
    assert checked(text).check(name).verdict == "refuted"
    assert not faults(text)
    flipped = replace(checked(text), checks=with_check(text, name, verdict="proved"))
    assert any(fault.startswith(f"{name} is proved") for fault in Judgement(text, flipped, size=2).faults)


def test_a_flow_that_leaves_the_domain_is_caught():
    text = PLAIN + "domain x > 1/2\nstart x = 1\n"
    assert "leaves the domain" in faults(text, checks=with_check(text, "region", verdict="proved"))


@pytest.mark.parametrize("moved", ["1/2", "-2"])
def test_a_witness_is_caught_where_the_claim_holds_or_outside_the_domain(moved):
    text = "var x\ndomain x > 0\nclaim x^2 <= 1\n"
    witness = replace(checked(text).check("claim.1").witness, values={"x": moved})
    assert "holds at the witness" in faults(text, checks=with_check(text, "claim.1", witness=witness))


def test_a_member_outside_the_class_is_caught():
    text = CLASS + "psi(z) = L*z\n"
    assert not faults(text)
    witness = replace(checked(text).check("A1").witness, member="100*L*norm(w)^2")
    assert "which is not smooth" in faults(text, checks=with_check(text, "A1", witness=witness))


def test_a_member_that_breaks_an_assumption_is_caught():
    text = ASSUMED + "psi(z) = L*z\n"
    assert not faults(text)
    witness = replace(checked(text).check("A1").witness, member="mu*norm(w)^2/100")
    assert "which is not such that" in faults(text, checks=with_check(text, "A1", witness=witness))


@pytest.mark.parametrize("law", AVERAGED)
def test_exact_means_agree_with_quadrature(law):
    instance = Instance(Spec(f"var U\nrandom e ~ {law}\n"), {})
    symbols = [instance.read("U"), instance.read("e")]
    edges = np.linspace(*((-12, 12) if law == "normal" else (-1, 2)), 60_001)
    samples = (edges[1:] + edges[:-1]) / 2
    weights = np.exp(-(samples**2) / 2) if law == "normal" else None
    for formula, value in ((formula, value) for formula in AVERAGED[law] for value in (-1.5, 0.3)):
        values = Tape([instance.read(formula)], symbols)(np.array([np.full_like(samples, value), samples]))[0]
        exact = Point({symbols[0]: value})(instance.read(f"E[{formula}]"))
        assert float(exact) == pytest.approx(np.average(values, weights=weights), abs=1e-7), formula


def test_neither_judge_imports_the_checker_or_sympy():
    folder = Path(__file__).parent
    paths = (path for path in folder.rglob("*.py") if not path.name.startswith("test_"))
    importing = {path for path in paths if re.search(r"(import|from) (lyapsym|sympy)", path.read_text("utf-8"))}
    assert importing == {folder / "trial.py", folder / "grammar" / "checker.py"}
