import pkgutil
from dataclasses import FrozenInstanceError, replace
from importlib import import_module

import pytest

from lyapsym import logic
from lyapsym.calculus.conditions import FALSE, Statement, at_most
from lyapsym.logic.context import Context
from lyapsym.logic.facts import from_goals, instance
from lyapsym.logic.majorants import Majorant
from lyapsym.logic.scope import Argument
from lyapsym.logic.steps import whole_step
from lyapsym.logic.theorem import RULES, Invalid, Theorem
from tests.logic.bench import Bench
from tests.logic.examples import BOWL, QUARTER, x


@pytest.fixture
def rules():
    for module in pkgutil.walk_packages(logic.__path__, "lyapsym.logic."):
        import_module(module.name)
    return RULES


@pytest.fixture
def fact(prover):
    return from_goals(Bench(BOWL, prover).context, (), at_most(0, x**2))


def test_every_rule_has_its_statement(rules):
    assert [name for name, rule in rules.items() if not rule.__doc__] == []


def test_only_a_rule_makes_a_theorem(fact):
    false = Statement((), FALSE)
    with pytest.raises(TypeError, match="only a rule"):
        Theorem(object(), fact.context, false, fact.rule, fact.data, ())
    with pytest.raises((TypeError, ValueError), match="seal"):
        replace(fact, statement=false)
    with pytest.raises(TypeError, match="only a rule"):
        replace(fact, seal=None, statement=false)
    with pytest.raises(FrozenInstanceError):
        fact.statement = false


def test_a_theorem_of_one_spec_is_refused_in_another(prover, fact):
    other = Bench(BOWL, prover).context
    assert instance(fact.context, fact, (), (), ()).statement == fact.statement
    with pytest.raises(Invalid, match="its own spec"):
        instance(other, fact, (), (), ())
    with pytest.raises(Invalid, match="its own spec"):
        whole_step(other, QUARTER, Argument(supports=(fact,)), ())


def test_a_hint_from_another_spec_is_ignored(prover):
    bowl, steeper = Bench(BOWL, prover), Bench(BOWL.replace("F(x) = ", "F(x) = 9*"), prover)
    psi = bowl.context.setting.hint("psi", Majorant)
    assert bowl.context.check("A1")
    assert Context(steeper.context.problem, steeper.evidence, lambda name: psi).check("A1").verdict == "unknown"
