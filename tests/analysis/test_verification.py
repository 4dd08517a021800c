"""What a certificate says of the guarantees, as a user of the command sees it."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

import lyapsym
from lyapsym import cli
from lyapsym.analysis.ordering import analyse
from lyapsym.job import Job
from lyapsym.kernel.goal import Proved
from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import Prover
from lyapsym.tactics.lemma_library import is_in_names
from tests.expectations import number

RELEASED = Path(__file__).parents[1] / "certificates"
NOISY = "var x\nrandom e ~ choice(-1, 1)\nf(x) = x^2 + e*x\nPhi(x) = x^2\nstart x = 1\n"
LEAST_SQUARES = 'var w : vector(2)\nrandom a : vector(2), y ~ rows("rows.csv")\nf(w) = (dot(a, w) - y)^2/2\n'


@pytest.fixture(scope="module")
def noisy():
    return lyapsym.check_text(NOISY, certify=True)


@pytest.fixture
def verify(tmp_path, capsys):
    """The command's status, and its output on one line."""

    def run(text, certificate):
        (tmp_path / "spec.lyp").write_text(text)
        (tmp_path / "spec.json").write_text(json.dumps(certificate))
        status = cli.run(["verify", str(tmp_path / "spec.lyp"), str(tmp_path / "spec.json")])
        return status, " ".join(capsys.readouterr().out.split())

    return run


def test_a_certificate_states_the_printed_guarantees(noisy, verify):
    stated = [(entry["algorithm"], entry["step"], entry["bound"]) for entry in noisy.certificate["guarantees"]]
    assert noisy.certificate["version"] == 2
    assert stated == [(shown.algorithm, shown.step, shown.bound) for shown in noisy.guarantees]
    assert all(shown.certified for shown in noisy.guarantees)
    status, printed = verify(NOISY, noisy.certificate)
    assert status == 0
    assert f"eta = {noisy.best('sgd').step}" in printed and f"<= {noisy.best('sgd').bound}" in printed
    assert "then mean(g(F(w_0)), ..., g(F(w_(T-1)))) <= " in printed


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
@pytest.mark.parametrize(
    "change",
    [{"step": "3"}, {"bound": "0"}, {"mode": "probability"}, {"theorem": 0}, {"minimum": {"low": "1"}}],
    ids=str,
)
def test_a_changed_guarantee_is_rejected(noisy, verify, algorithm, change):
    entries = noisy.certificate["guarantees"]
    changed = [entry | change if entry["algorithm"] == algorithm else entry for entry in entries]
    status, printed = verify(NOISY, noisy.certificate | {"guarantees": changed})
    assert status == 1 and "Theorem (" not in printed


@pytest.mark.parametrize("field", ["step", "bound", "conditions", "mode", "measure", "g"])
def test_a_changed_guarantee_is_rejected_where_evidence_is_missing(noisy, verify, field):
    *others, last = noisy.certificate["guarantees"]
    bare = noisy.certificate | {"proofs": {}}
    assert verify(NOISY, bare)[0] == 3
    assert verify(NOISY, bare | {"guarantees": [*others, last | {field: "0"}]})[0] == 1


class _OnTrust(Prover):
    """As if only z3 could prove what mentions the var."""

    def decide(self, goal, *effort, **options):
        verdict = super().decide(goal, *effort, **options)
        is_own = isinstance(verdict, Proved) and goal.conclusion.names and not is_in_names(goal)
        return Proved("z3", None) if is_own else verdict

    def certify(self, goal):
        return None


def test_a_guarantee_that_trusts_z3_is_not_certified(verify):
    text = "var x\nF(x) = x^2 + x^4\nPhi(x) = x^2\ng(z) = z\nstart x = 1\n"
    with _OnTrust() as prover:
        report = analyse(Job(parse_problem(text), time.time() + 60, certify=True), prover, lambda *_: None)
    assert report.guarantees and not any(shown.certified for shown in report.guarantees)
    assert report.certificate["z3"]
    status, printed = verify(text, report.certificate)
    assert status == 3 and "trusts z3" in printed and "Theorem (" not in printed


def test_a_narrowed_domain_is_printed(verify):
    text = "var x\nF(x) = (x^2 - 1)^2\nstart x = 2\n"
    report = lyapsym.check_text(text, certify=True)
    status, printed = verify(text, report.certificate)
    assert status == 0 and report.found_domain
    assert all(f"{condition} (narrowed by the search)" in printed for condition in report.found_domain)
    assert f"in the domain {', '.join(report.found_domain)}" in printed


def test_version_1_is_migrated_and_its_wrong_proofs_are_rejected(verify):
    text, old = (RELEASED / "double-well.lyp").read_text(), json.loads((RELEASED / "double-well.json").read_text())
    status, printed = verify(text, old)
    assert old["version"] == 1 and status == 0
    assert "migrated" in printed and "Theorem (" not in printed
    swapped = dict(zip(old["proofs"], reversed(old["proofs"].values()), strict=True))
    assert verify(text, old | {"proofs": swapped})[0] == 1


@pytest.fixture
def rows(tmp_path):
    generator = np.random.default_rng(0)
    inputs = generator.standard_normal((30, 2))
    table = np.column_stack([inputs, inputs @ [1, -2] + generator.standard_normal(30)]).round(2)
    np.savetxt(tmp_path / "rows.csv", table, fmt="%.2f", delimiter=",")
    return table[:, :2], table[:, 2]


def test_a_bare_loss_with_residuals_gets_a_step_and_a_rate(rows, verify, tmp_path):
    (inputs, outputs), text = rows, LEAST_SQUARES + "start w = [0, 0]\n"
    report = lyapsym.check_text(text, folder=tmp_path, certify=True)
    best, point, least = report.best("gd"), np.zeros(2), np.linalg.lstsq(inputs, outputs)[1][0] / 60
    assert least > 0.1 and best.order == "linear" and report.best("sgd")
    for steps in range(1, 6):
        point -= float(number(best.step, {})) * inputs.T @ (inputs @ point - outputs) / 30
        assert np.mean((inputs @ point - outputs) ** 2) / 2 - least <= number(best.bound, {"T": steps}) + 1e-12
    status, printed = verify(text, report.certificate)
    assert status == 0 and "minimum unknown" in printed and f"eta = {best.step}" in printed


@pytest.mark.parametrize("line", ["claim F >= 1/10", "domain F < 100"])
def test_a_bare_loss_is_not_shifted_where_a_line_speaks_of_it(rows, verify, tmp_path, line):
    text = f"{LEAST_SQUARES}start w = [0, 0]\n{line}\n"
    report = lyapsym.check_text(text, folder=tmp_path, certify=True)
    assert "minimum" not in report.setting and all(x.measure == "best_grad" for x in report.guarantees)
    assert not any(check.verdict == "refuted" for check in report.checks)
    assert verify(text, report.certificate | {"found": ["minimum unknown"]})[0] == 2


def test_the_level_of_a_bound_on_the_gradient_is_not_measured_from_an_unknown_minimum(verify):
    text = "var x\nF(x) = 7 + sin(x)\nminimum unknown\n"
    report = lyapsym.check_text(text, certify=True)
    assert "F <= Phi0 there, for the loss as it is written" in verify(text, report.certificate)[1]
