"""A slice of the hunt from the grammar. `python -m benchmarks.hunt --family grammar` runs more of it."""

from fractions import Fraction
from types import SimpleNamespace

import pytest

from tests.hunt.grammar.evaluator import Evaluator, Undefined
from tests.hunt.grammar.generator import Generator
from tests.hunt.grammar.judge import Judgement
from tests.hunt.grammar.trees import Spec
from tests.hunt.trial import from_the_grammar

ZERO, ONE, TWO = map(Fraction, range(3))


@pytest.mark.parametrize("seed", range(12))
def test_specs_from_the_grammar_get_no_wrong_answer(seed):
    outcome = from_the_grammar(seed, 3)
    assert not outcome.faults, outcome.text


def test_a_checker_that_proves_everything_is_caught():
    checks = [SimpleNamespace(id=f"claim.{k}", verdict="proved") for k in (1, 2, 3)]
    caught = [bool(Judgement(Generator(seed), SimpleNamespace(checks=checks)).faults) for seed in range(20)]
    assert sum(caught) >= 14


def test_each_mean_has_noise_of_its_own():
    spec = Spec(variables={"x": "real"}, noises={"e": [-ONE, ONE]}, functions={"f": (("x",), ("*", "x", "e"))})
    evaluator = Evaluator(spec, {"x": ONE})
    assert (evaluator(("E", ("F", "e"))), evaluator(("E", ("f", "e")))) == (0, 1)


def test_a_derivative_looks_past_a_branch_and_stops_at_a_kink():
    square = "if", ("==", "x", ZERO), ZERO, ("^", "x", TWO)
    spec = Spec(variables={"x": "real"}, functions={"F": (("x",), square), "Phi": (("x",), ("abs", "x"))})
    assert float(Evaluator(spec, {"x": ZERO})(("hess", "F"))) == pytest.approx(2)
    with pytest.raises(Undefined):
        Evaluator(spec, {"x": ZERO})(("grad", "Phi"))
