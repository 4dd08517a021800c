"""A step that lacks one thing that its rule needs is refused."""

import pytest

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.theorem import RULES
from tests.logic import test_fuzz  # noqa: F401 - It loads every rule.
from tests.logic.bench import Bench, unchecked
from tests.logic.fuzzing import Glance
from tests.logic.guards import FALSE, UNFOUNDED
from tests.logic.method_bench import MethodBench
from tests.logic.written import data_of


def refused(prover, spec, rule, *items):
    bench = (MethodBench if "next w" in spec or "d/dt" in spec else Bench)(spec, prover, Glance)
    data = data_of(bench, rule, *items)
    with pytest.raises(Unsupported):
        RULES[rule](bench.context, *data)
    return bench, data


@pytest.mark.parametrize("step", FALSE, ids=lambda step: f"{step[1]}-")
def test_a_false_step_is_refused(prover, step):
    bench, data = refused(prover, *step)
    assert not bench.trials(unchecked(RULES[step[1]], bench.context, data)).all()


@pytest.mark.parametrize("step", UNFOUNDED, ids=lambda step: f"{step[1]}-")
def test_an_unfounded_step_is_refused(prover, step):
    refused(prover, *step)
