"""The specs in tests/theorems reach each branch of the tactics, and so ask for each of their lemmas."""

from pathlib import Path

import pytest

import lyapsym
from tests.catalog import PATIENCE
from tests.certified import faults_of_certificate, searched_lemmas
from tests.expectations import unmet_in_file

SPECS = sorted(Path(__file__).with_name("theorems").glob("*.lyp"))


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_a_theorem_is_found_and_verifies_with_stored_lemmas(path, tmp_path):
    assert not unmet_in_file(path)
    report = lyapsym.check(path, timeout=PATIENCE, certify=True)
    assert not faults_of_certificate(path, report, tmp_path)
    assert not searched_lemmas(path, report), "run scripts/store_lemmas.py"
