"""Holds the certificate of a report to its guarantees, and to the library of lemmas."""

import json

import lyapsym
from lyapsym.analysis.loss_verification import Verification
from lyapsym.language.reader import read_problem
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.tactics.lemma_library import is_in_names, stored_lemma
from tests.catalog import PATIENCE


def _stated(report):
    return [(x.algorithm, x.step, x.measure, x.mode, x.bound, x.conditions) for x in report.guarantees]


def faults_of_certificate(path, report, folder):
    """The checks that `verify` does not accept, and the guarantees that it does not state."""
    (folder / "certificate.json").write_text(json.dumps(report.certificate))
    verified = lyapsym.verify(path, folder / "certificate.json", timeout=PATIENCE)
    failed = [(check.id, check.reason) for check in verified.checks if check.verdict in ("refuted", "unknown")]
    return failed + [guarantee for guarantee in _stated(report) if guarantee not in _stated(verified)]


def searched_lemmas(path, report):
    """Those beneath the report that the library lacks."""
    evidence = StoredEvidence(report.certificate)
    list(Verification(read_problem(path), report.certificate, evidence).run())
    lemmas = list(filter(is_in_names, evidence.proved))
    assert lemmas
    return [goal for goal in lemmas if not stored_lemma(goal)]
