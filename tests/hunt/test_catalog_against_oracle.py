"""The catalog's formulas, inequalities and bounds, against numbers."""

import pytest

from tests.catalog import METHOD_NAMES, NAMES, path_of, report_of
from tests.hunt.oracle import LARGEST_SIZE, Judgement
from tests.hunt.reading import Spec


@pytest.mark.parametrize("name", [name for name in NAMES if name not in METHOD_NAMES])
def test_an_entry_holds_at_each_small_size(name):
    text = path_of(name).read_text(encoding="utf-8")
    spec = Spec(text)
    for size in range(1, (2 if spec.is_costly else LARGEST_SIZE) + 1) if spec.sizes else [1]:
        judgement = Judgement(text, report_of(name), seed=size, size=size)
        assert not judgement.faults
        assert judgement.tally["proofs"] >= 4
        assert judgement.tally["flow guarantees"] >= 1
