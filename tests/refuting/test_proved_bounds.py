"""The proofs and the runs share no code past the reader, so each is a test of the other."""

import json
import math
from pathlib import Path

import pytest

import lyapsym
from lyapsym.language.reader import parse_problem, read_problem
from lyapsym.logic.algorithms.counterexample import refutation
from lyapsym.tactics.algorithms.counterexamples import followed_runs
from lyapsym.tactics.algorithms.hunt.worst_case import worst_runs
from lyapsym.tactics.algorithms.tightness import CHECK, with_bound
from tests.refuting.specs import NOISY, POINT, SMOOTH

ROOT = Path(__file__).parents[2]
MEASURED = {
    "momentum": f"{POINT}\nF is strongly_convex(1), smooth(10)\nminimizer v\nstart norm(w - v) <= 1\nstate u = w\n"
    "next w = w - grad(F)/10 + 2/5*(w - u)\nnext u = w\nmeasure norm(w - v)^2",
    "noise": NOISY + "next w = w - grad(f)/4\nmeasure E[norm(w - v)^2]",
    "one T": SMOOTH + "assume T == 3\nnext w = w - 3*grad(F)/(2*L)\nmeasure F",
}


def breaking(problem, check):
    runs = followed_runs(problem, check, math.inf, thorough=False)
    return next((data for data, goals in runs if not goals), None)


def expected_proofs():
    """Every rate of the library, and what the method specs among the cases are expected to prove."""
    for path in sorted([*ROOT.glob("methods/*.lyp"), *ROOT.glob("tests/cases/**/*.lyp")]):
        lines = path.read_bytes().decode(errors="replace").splitlines()
        proved = " ".join(line for line in lines if line.startswith("# expect: proved")).split()
        if path.parent == ROOT / "methods":
            proved = ["show.1"] * any(line.startswith("show ") for line in lines)
        if any(line.startswith(("next ", "d/dt ")) for line in lines):
            yield from ((path, check) for check in proved if check.startswith("show."))


def test_no_run_breaks_a_rate_of_the_library_or_of_the_cases():
    rates = list(expected_proofs())
    assert rates
    assert [(path.name, check) for path, check in rates if breaking(read_problem(path), check)] == []


@pytest.mark.parametrize("name", MEASURED)
def test_no_run_breaks_a_bound_that_was_found_but_some_run_breaks_a_small_part_of_it(name):
    problem, (guarantee, *_) = parse_problem(MEASURED[name]), lyapsym.check_text(MEASURED[name]).guarantees
    proved = with_bound(problem, guarantee, guarantee.bound)
    assert breaking(proved, CHECK) is None
    assert not any(refutation(proved, CHECK, data, None).refuted for data in worst_runs(proved, CHECK, math.inf))
    assert breaking(with_bound(problem, guarantee, f"({guarantee.bound})/100"), CHECK)
    assert (guarantee.attained is not None) == (name == "one T")


def test_a_counterexample_is_kept_in_the_certificate_and_checked_again(tmp_path):
    spec, certificate = tmp_path / "false.lyp", tmp_path / "false.json"
    spec.write_text(SMOOTH + "next w = w - grad(F)/L\nclaim next(F) <= F/2\n")
    report = lyapsym.check(spec, certify=True)
    certificate.write_text(json.dumps(report.certificate))
    assert lyapsym.verify(spec, certificate).check("claim.1").witness == report.check("claim.1").witness
    report.certificate["method"]["counterexamples"]["claim.1"]["values"]["L.0"] = "-1"
    certificate.write_text(json.dumps(report.certificate))
    assert lyapsym.verify(spec, certificate).check("claim.1").witness is None
