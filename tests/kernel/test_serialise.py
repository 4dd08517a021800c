import json
import random
from pathlib import Path

import pytest
from flint import fmpq

from lyapsym.kernel.checker import check
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.serialise import digest, from_data, to_data
from lyapsym.kernel.terms import compare, var
from tests.kernel.goals import goal, term

PROOF = Proof("identity", (term("(x - y)^2"), (term("x^2 >= 0"),)), (Proof("signs"),))


def test_every_kind_of_datum_survives_json():
    proof = Proof("any", (term("if(x > 0, pi, -1/3)"), fmpq(1), 1, True, "1", ((), ("a",))), (PROOF, PROOF))
    copy = from_data(json.loads(json.dumps(to_data(proof))))
    assert copy == proof
    assert list(map(type, copy.data)) == list(map(type, proof.data))


def test_shared_subterms_are_written_once():
    doubled = var("x")
    for _ in range(60):
        doubled = doubled**doubled
    assert len(to_data(Proof("any", (doubled,)))) < 70
    assert digest(Goal((), compare(doubled, ">")))


def test_the_digest_is_fixed_and_tells_goals_apart():
    assert digest(goal("x > 0")) == "41f7685863993e3c574d523f1d3c9402ddffed4f05e5ecdc3e9a41b996e18997"
    variants = [goal("x > 0"), goal("x >= 0"), goal("y > 0"), goal("x > 0 |- x > 0"), goal("x > 0", integers="x")]
    assert len(set(map(digest, variants))) == len(variants)


@pytest.mark.parametrize(
    "data",
    [
        None,
        [],
        {"rule": "signs"},
        [[]],
        [["var", "x"]],
        [["tuple", 0]],
        [["num", "1/0"]],
        [["num", "1e999999999"]],
        [["num", 1.5]],
        [["var", "x"], ["add", 0]],
        [["var", "x"], ["and", 0]],
        [["var", "x"], ["eval", 0]],
        [["literal", "signs"], ["proof", 0]],
        [["tuple"], *(["tuple", k, k] for k in range(50))],
        [["var", "x"], *(["exp", k] for k in range(5000))],
    ],
)
def test_damaged_data_is_rejected(data):
    with pytest.raises(Rejected):
        from_data(data)


def test_random_damage_gives_nothing_but_a_rejection():
    generator, false_goal = random.Random(0), goal("x^2 + y^2 >= 3*x*y")
    for _ in range(500):
        data = to_data(PROOF)
        entry = generator.choice(data)
        junk = [None, -1, 2.5, [], {}, "", "pow", "cells", "tuple", "9" * 30, *range(len(data))]
        entry[generator.randrange(len(entry))] = generator.choice(junk)
        with pytest.raises(Rejected):
            check(false_goal, from_data(data))


def test_the_manual_shows_a_valid_proof():
    manual = (Path(__file__).parents[2] / "docs" / "prover.md").read_text(encoding="utf-8")
    proof = from_data(json.loads(manual.split("```json")[1].split("```")[0]))
    check(goal("x^2 + y^2 >= 2*x*y"), proof)
    with pytest.raises(Rejected):
        check(goal("x^2 + y^2 > 2*x*y"), proof)
