"""A false check gets a run that is checked exactly, and no run refutes a true one."""

import json
import math
from functools import cache

import pytest

from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms.counterexample import refutation
from lyapsym.prove.prover import Prover
from lyapsym.tactics.algorithms.counterexamples import find_counterexample
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.refuting.specs import CHECKS, NOISY, POINT, SMOOTH, TWINS

EVIDENCE = SearchedEvidence(Prover(), math.inf)


def judged(text, data, check="show.1"):
    return refutation(parse_problem(text), check, data, EVIDENCE)


def searched(text, check="show.1", passes=(False, True)):
    found = (find_counterexample(parse_problem(text), check, math.inf, thorough, EVIDENCE) for thorough in passes)
    return json.loads(json.dumps(next(filter(None, found), None)))


@cache
def example(name):
    text, _, false = TWINS[name]
    return searched(text.format(false), CHECKS.get(name, "show.1"))


def changed(data, **values):
    return data | {"values": data["values"] | values}


@pytest.mark.parametrize("name", TWINS)
def test_a_false_check_is_refuted_and_its_true_twin_is_not(name):
    (text, true, false), check = TWINS[name], CHECKS.get(name, "show.1")
    found = judged(text.format(false), example(name), check)
    assert found.refuted
    assert found.witness.failure
    assert judged(text.format(true), example(name), check).verdict == "unknown"
    assert searched(text.format(true), check, [False]) is None


def test_a_witness_names_the_function_and_both_sides():
    data = {"sizes": {"d": 1}, "pieces": 2, "samples": 1, "batch": 1}
    values = {"T": "1", "v.0": "0", "L.0": "1", "r.0": "3", "#start:w.0": "3", "F:0:0:slope": "0"}
    for side in ("left", "right"):
        values |= {f"F:0:{side}:width:0": "1", f"F:0:0:{side}0": "1", f"F:0:0:{side}1": "0"}
    witness = judged(TWINS["one percent"][0].format("0.99"), data | {"values": values}).witness
    assert witness.member == "if(w[1] < -1, -w[1] - 1/2, if(w[1] < 1, w[1]^2/2, w[1] - 1/2))"
    assert witness.values == {"w": "[3]", "v": "[0]", "L": "1", "r": "3", "d": "1", "T": "1"}
    assert witness.failure == "After 1 step from there, `F` is 1.5, and the bound is 1.485."


def quadratic(bend, start="1", **others):
    values = {"T": "1", "v.0": "0", "#start:w.0": start, "F:0:0:bend": bend, "F:0:0:slope": "0", **others}
    return {"sizes": {"d": 1}, "pieces": 0, "samples": 1, "batch": 1, "values": values}


@pytest.mark.parametrize(
    ("hypothesis", "inside", "outside"),
    [
        ("F is smooth(2)", "2", "201/100"),
        ("F is generalized_smooth(2, 1)", "2", "3"),
        ("F is strongly_convex(2)", "2", "199/100"),
        ("F is pl(2)", "2", "199/100"),
        ("F is quadratic_growth(2)", "2", "199/100"),
        ("F is one_point_convex(2)", "2", "199/100"),
        ("F is smooth(9)", "2", "-2"),
        ("F is convex\ndomain norm(w) <= 2\nassume norm(grad(F)) <= 4", "2", "201/100"),
        ("F is convex\nassume norm(grad(F))^2 <= 4*F + 100", "2", "201/100"),
        ("F is convex\nassume norm(grad(F)) <= 4*sqrt(F)", "8", "9"),
        ("F is convex\nstart F <= 1", "2", "201/100"),
    ],
)
def test_a_member_must_meet_each_hypothesis(hypothesis, inside, outside):
    text = f"{POINT}\n{hypothesis}\nminimizer v\nnext w = w\nshow norm(w)^2 <= 1/2"
    assert judged(text, quadratic(inside)).refuted
    assert not judged(text, quadratic(outside)).refuted
    assert not judged(text, quadratic(inside, **{"F:0:0:slope": "1/100"})).refuted


@pytest.mark.parametrize("line", ["F is lipschitz(1000)", "F is linearizable(0.49)", "F is kl(1, 1)", "assume T >= 2"])
def test_a_quadratic_is_refused_where_it_breaks_a_hypothesis_far_away(line):
    text = f"{POINT}\nF is convex\nminimizer v\nnext w = w\nshow norm(w)^2 <= 1/2\n"
    assert judged(text, quadratic("1")).refuted
    assert not judged(text + line, quadratic("1")).refuted


def test_the_noise_must_be_unbiased_and_within_its_variance():
    text = NOISY + "next w = w - grad(f)\nshow E[norm(w - v)^2] <= 0.9"
    values = {"T": "1", "v.0": "0", "#start:w.0": "0", "#chance.1": "1/2", "f:0:value": "0", "f:1:value": "0"}
    values |= {"f:0:0:bend": "1", "f:1:0:bend": "1", "f:0:0:slope": "1", "f:1:0:slope": "-1"}
    data = {"sizes": {"d": 1}, "pieces": 0, "samples": 2, "batch": 1, "values": values}
    assert judged(text, data).refuted
    for change in (
        {"#chance.1": "49/100"},
        {"f:0:0:slope": "101/100", "f:1:0:slope": "-101/100"},
        {"f:0:0:bend": "101/100"},
        {"#chance.1": "2", "f:0:0:slope": "2", "f:1:0:slope": "1"},
    ):
        assert not judged(text, changed(data, **change)).refuted


@pytest.mark.parametrize(
    ("classes", "inside", "outside"),
    [
        ("monotone", (0, 1, -1, 0), (0, 1, "-99/100", 0)),
        ("strongly_monotone(1)", (1, 5, -5, 1), (1, 5, -5, "99/100")),
        ("lipschitz(5)", (3, 4, -4, 3), (3, 4, 3, 4)),
        ("cocoercive(1/2)", (1, 1, -1, 1), (1, 2, -2, 1)),
    ],
)
def test_an_operator_must_be_in_its_class(classes, inside, outside):
    text = f"var w : vector(2)\noperator A is {classes}\nnext w = w - A(w)\nshow norm(w) <= -1"
    for entries in (inside, outside):
        values = dict(zip(("A:0:0", "A:0:1", "A:1:0", "A:1:1"), map(str, entries), strict=True)) | {"T": "1"}
        values |= {name: "0" for i in "01" for name in (f"A:{i}:shift", f"#centre:{i}", f"#start:w.{i}")}
        data = {"sizes": {}, "pieces": 0, "samples": 1, "batch": 1, "values": values}
        assert judged(text, data).refuted == (entries is inside)


def test_a_choice_must_meet_its_conditions():
    text, _, false = TWINS["choice"]
    assert not judged(text.format(false).replace("norm(grad(F))/2", "norm(grad(F))/9"), example("choice")).refuted


def test_a_gradient_at_a_kink_refutes_nothing():
    text = "var x\nF(x) = if(x == 0, 0, x + x^2) + 1/4\nstart x = {}\nnext x = x - grad(F)\nshow abs(x + 1) <= 1/2"
    assert searched(text.format(0)) is None
    assert searched(text.format(1)) is not None


def test_an_unknown_minimum_is_not_taken_for_zero():
    text = "var x\nF(x) = (x - 3)^2 + 5\nminimum unknown\nstart x = 4\nnext x = (x + 3)/2\nshow {}"
    assert searched(text.format("F <= 1/4^T"), passes=[False]) is None
    assert searched(text.format("-F <= 0"), passes=[False]) is None
    assert searched(text.format("F <= 1/5^T"), passes=[False]) is not None


def test_a_loss_with_no_stated_minimum_is_measured_from_its_least_value():
    text = "var x\nF(x) = (x - 3)^2 + 5\nstart x = 4\nnext x = (x + 3)/2\nshow F <= 1/{}^T"
    assert searched(text.format(4), passes=[False]) is None
    assert "at least" in judged(text.format(5), searched(text.format(5), passes=[False])).witness.failure


def test_a_claim_is_not_broken_outside_the_invariants():
    text = SMOOTH + "state a = 1\nnext a = a + 1\nnext w = w\nclaim a >= k\n"
    data = searched(text, "claim.1")
    assert "it would need" in judged(text, data, "claim.1").witness.failure
    assert not judged(text + "invariant a == k + 1", data, "claim.1").refuted


@pytest.mark.parametrize(
    "change",
    [
        lambda data: None,
        lambda data: data | {"pieces": 10**9},
        lambda data: data | {"sizes": {"d": 10**6}},
        lambda data: data | {"sizes": {}},
        lambda data: data | {"values": {}},
        lambda data: data | {"values": []},
        lambda data: changed(data, T="1/2"),
        lambda data: changed(data, T="0"),
        lambda data: changed(data, T="1" + "0" * 300),
        lambda data: changed(data, T="1/0"),
        lambda data: changed(data, T=1.0),
    ],
)
def test_malformed_data_is_unknown(change):
    text, _, false = TWINS["one percent"]
    assert judged(text.format(false), change(example("one percent"))).verdict == "unknown"


@pytest.mark.parametrize("check", ["measure.1", "show.2", "objective"])
def test_only_a_check_of_the_spec_can_be_refuted(check):
    text, _, false = TWINS["one percent"]
    assert not judged(text.format(false) + "\nmeasure F", example("one percent"), check).refuted
