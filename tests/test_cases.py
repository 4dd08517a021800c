from pathlib import Path

import pytest

from tests.expectations import unmet_in_file

CASES = sorted(Path(__file__).with_name("cases").glob("*/*.lyp"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case_meets_its_expectations(path):
    assert not unmet_in_file(path)
