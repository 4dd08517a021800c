"""The catalog's formulas, inequalities and bounds, against numbers."""

from pathlib import Path

import pytest

import lyapsym
from tests.hunt.oracle import LARGEST_SIZE, Judgement
from tests.hunt.reading import Spec

CATALOG = sorted((Path(__file__).parents[2] / "catalog").glob("*.lyp"))


@pytest.mark.parametrize("path", CATALOG, ids=lambda path: path.stem)
def test_an_entry_holds_at_every_size(path):
    text, report = path.read_text(encoding="utf-8"), lyapsym.check(path)
    spec = Spec(text)
    for size in range(1, (3 if spec.is_costly else LARGEST_SIZE) + 1) if spec.sizes else [None]:
        judgement = Judgement(text, report, seed=size or 0, size=size)
        assert not judgement.faults
        assert judgement.tally["proofs"] >= 4
        assert judgement.tally["flow guarantees"] >= 1
