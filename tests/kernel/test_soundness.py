"""Each rule passes every counterexample on to a subgoal, for random changes of its goal and its data."""

import os
import random
from typing import get_args, get_origin, get_type_hints

import numpy as np
import pytest
from flint import fmpq

from lyapsym.kernel.checker import RULES, _apply, rule_named
from lyapsym.kernel.definedness import totalised
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.terms import Term
from tests.kernel.changes import Changes, size
from tests.kernel.counterexamples import counterexamples, sample
from tests.kernel.floats import Floats
from tests.kernel.goals import goal, term
from tests.kernel.seeds import SEEDS

CHANGES = 250 * int(os.environ.get("LYAPSYM_FUZZ", 1))
_LARGEST = 70


def read(item, kind):
    """Text becomes a term or a rational, where the rule's signature has one."""
    parts = get_args(kind)
    if isinstance(item, tuple):
        parts = parts if get_origin(kind) is tuple else get_args(parts[0])
        return tuple(map(read, item, parts[:1] * len(item) if parts[-1] is Ellipsis else parts))
    return term(item) if kind is Term else term(item).value if kind is fmpq else item


def step_of(rule, text, *data):
    return goal(text), tuple(map(read, data, list(get_type_hints(rule_named(rule)).values())[1:]))


def walk(rule, accepts):
    """The seeds, and then one or two changes of a seed or of a step that was accepted."""
    generator, first = random.Random(rule), [step_of(rule, *seed) for seed in SEEDS[rule]]
    change, accepted = Changes(generator), [step for step in first if accepts(*step)]
    for _ in range(CHANGES):
        step = generator.choice(generator.choice([first, accepted or first]))
        for _ in range(generator.choice([1, 2])):
            step = change(*step)
        if size(*step) <= _LARGEST and accepts(*step):
            accepted.append(step)
    return accepted


@pytest.mark.parametrize("rule", RULES)
def test_no_counterexample_is_lost(rule, record_property):
    passed_on = []

    def accepts(case, data):
        try:
            subgoals = _apply(case, Proof(rule, data))
        except Rejected:
            return False
        count, lost = counterexamples(rule, case, data, subgoals)
        assert lost is None, (case, data, lost)
        passed_on.append(count or not subgoals)
        return True

    record_property("accepted", len(set(walk(rule, accepts))))
    assert np.count_nonzero(passed_on) > CHANGES / 25


@pytest.mark.parametrize("rule", ["domain", "signs"])
def test_a_totalised_goal_fails_just_where_the_conclusion_is_not_true(rule):
    def agrees(case, _):
        floats = Floats(sample([case]))
        with np.errstate(all="ignore"):
            fails = (floats(Term("and", case.hypotheses)) == 1) & (floats(case.conclusion) < 1)
            assert ((floats.breaks(totalised(case)) == fails) | floats.in_doubt).all(), case
        return True

    assert walk(rule, agrees)
