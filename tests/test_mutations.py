"""The mutants of benchmarks/mutants.py take effect, and can be undone."""

import pytest

from benchmarks.mutations import functions, mutants
from lyapsym.kernel.checker import check
from lyapsym.kernel.goal import Proof, Rejected
from tests.kernel.goals import goal


def test_a_rule_without_its_guard_proves_what_is_false():
    (function,) = (x for x in functions() if x.name == "kernel.algebra.compute")
    (mutant,) = (x for x in mutants(function) if x.kind == "guard")
    try:
        mutant.install()
        check(goal("1 > 2"), Proof("compute"))
    finally:
        function.install(function.tree)
    with pytest.raises(Rejected):
        check(goal("1 > 2"), Proof("compute"))
