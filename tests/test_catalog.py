import re
from pathlib import Path

import pytest
import sympy

import lyapsym
from tests.catalog import METHOD_NAMES, NAMES, PATIENCE, path_of, report_of
from tests.certified import faults_of_certificate, searched_lemmas

TWINS = Path(__file__).with_name("twins")
SYMBOLS = sympy.symbols("G L mu r T alpha theta Phi0", positive=True)
G, L, mu, r, T, alpha, theta, Phi0 = SYMBOLS

CLASSICAL = {
    "convex-lipschitz": (r / (G * sympy.sqrt(T)), "mean_g", G * r / sympy.sqrt(T)),
    "linearizable": (1 / (2 * L), "mean_g", 2 * L * r**2 / T),
    "convex-smooth": (1 / L, "last_F", L * r**2 / (4 * T + 2)),
    "strongly-convex": (2 / (L + mu), "last_F", L * r**2 / 2 * ((L - mu) / (L + mu)) ** (2 * T)),
    "polyak-lojasiewicz": (1 / L, "last_F", Phi0 * (1 - mu / L) ** T),
    "kurdyka-lojasiewicz": (1 / L, "last_F", (Phi0**-theta + theta * alpha * T / (2 * L)) ** (-1 / theta)),
}


@pytest.mark.parametrize("name", NAMES)
def test_entry_is_proved_and_gives_a_step(name):
    report = report_of(name)
    assert [(check.id, check.reason) for check in report.checks if check.verdict in ("refuted", "unknown")] == []
    assert report.title and not report.fault
    assert report.best("method") if name in METHOD_NAMES else report.best("flow") and report.best("gd")
    assert bool(report.best("sgd")) == ("chi" in report.functions)


@pytest.mark.parametrize("name", NAMES)
def test_every_guarantee_verifies_with_stored_lemmas(name, tmp_path):
    assert not faults_of_certificate(path_of(name), report_of(name), tmp_path)
    assert name in METHOD_NAMES or not searched_lemmas(path_of(name), report_of(name)), "run scripts/store_lemmas.py"


@pytest.mark.parametrize("name", NAMES)
def test_entry_names_its_source(name):
    assert re.search(r"^# Source: \S", path_of(name).read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.parametrize("name", NAMES)
def test_false_twin_is_refuted(name):
    path = TWINS / f"{name}.lyp"
    expected = re.search(r"^# expect: refuted (.+)$", path.read_text(encoding="utf-8"), re.MULTILINE)[1].split()
    report = lyapsym.check(path, timeout=PATIENCE)
    for check in map(report.check, expected):
        assert check.verdict == "refuted" and check.witness
        assert not any(check.id in guarantee.rests_on for guarantee in report.guarantees)


def test_every_twin_has_its_entry():
    assert sorted(path.stem for path in TWINS.glob("*.lyp")) == NAMES


def is_exactly(formula, expected):
    """For mu < L. Bases of powers are factored, since `simplify` does not look inside a power of T."""
    found = formula.sympy
    found = found.xreplace({s: known for s in found.free_symbols for known in SYMBOLS if known.name == s.name})
    sides = [side.subs(L, mu + sympy.Symbol("gap", positive=True)) for side in (found, expected)]
    sides = [side.replace(lambda x: x.is_Pow, lambda x: sympy.factor(x.base) ** x.exp) for side in sides]
    return sympy.simplify(sides[0] / sides[1]) == 1


@pytest.mark.parametrize("name", CLASSICAL)
def test_classical_rate_comes_out_exactly(name):
    step, measure, bound = CLASSICAL[name]
    best = report_of(name).best("gd")
    assert (best.measure, best.mode) == (measure, "always")
    assert is_exactly(best.step, step) and is_exactly(best.bound, bound)
    assert not is_exactly(best.bound, bound.subs(T, T + 1))
    assert not any(symbol.name == "T" for condition in best.conditions for symbol in condition.sympy.free_symbols)


@pytest.mark.parametrize("name", ["double-well", "least-squares", "multiplicative-noise", "phase-retrieval"])
def test_gd_and_sgd_are_linear_where_the_noise_dies_out(name):
    assert [report_of(name).best(algorithm).order for algorithm in ("gd", "sgd")] == ["linear", "linear"]


def test_stiffness_slows_gd_but_not_the_flow():
    guarantees = report_of("stiff-family").guarantees
    assert any("K" not in found.bound for found in guarantees if found.algorithm == "flow")
    assert all("K" in found.bound for found in guarantees if found.algorithm == "gd")
