"""Every rule is fuzzed from the true halves of its twins."""

import pkgutil
import random
from importlib import import_module
from pathlib import Path

import pytest

from lyapsym import logic
from lyapsym.logic.theorem import RULES
from tests.logic.fuzzing import SCALE, fuzz

CHANGES = 24 * SCALE

for module in pkgutil.walk_packages(logic.__path__, "lyapsym.logic."):
    import_module(module.name)


def seeds(rule):
    modules = (import_module(f"tests.logic.{path.stem}") for path in sorted(Path(__file__).parent.glob("test_*.py")))
    tests = [item for module in modules for name, item in vars(module).items() if name.startswith("test_")]
    return [test.seed for test in tests if getattr(test, "twinned", None) == rule]


@pytest.mark.parametrize("rule", sorted(RULES))
def test_what_a_rule_accepts_is_true(prover, rule, record_property):
    found, tried = seeds(rule), 0
    assert found, "Each rule needs a twin."
    for kind, spec, data in found:
        bench = kind(spec, prover)
        theorem = RULES[rule](bench.context, *data(bench))
        tried += fuzz(bench, theorem, -(-CHANGES // len(found)), random.Random(rule + spec))
    record_property("accepted", tried)
    assert tried
