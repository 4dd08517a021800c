"""A formula's class is proved, and a plan that claims more is refused."""

import copy
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.library import with_default
from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.concrete.transfer import Plan, Transfer
from lyapsym.running.worker import _prover
from lyapsym.tactics.algorithms.concrete.offers import SumOffers
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.catalog import PATIENCE
from tests.methods.specs import DATA, HINGE, LASSO, ROWS, SQUARES, answer, at, proved

A, Y = ROWS[:, :2], ROWS[:, 2]
BOX = SQUARES + "constraint 2 <= w[1] <= 3, -2 <= w[2] <= 0\n"
WAVY = "var x\nF(x) = x^2 + sin(x)^2/4\nminimizer 0\nstart x = 3\nmethod gd\n"
GROUP = LASSO.replace("norm1(w)/2", "norm(w)/2")
FLAT_GROUP = LASSO.replace("norm1(w)/2", "9*norm(w)")
LOGISTIC = DATA + "F(w) = E[log(1 + exp(-y*dot(a, w)))] + norm(w)^2/8\nstart w = 0\nmethod nesterov\n"


def evidence():
    return SearchedEvidence(_prover(), time.time() + PATIENCE)


@cache
def certificate(text):
    return answer(text).certificate


def link(text, **changes):
    plan = Plan(**certificate(text)["transfer"])
    return Transfer(with_default(parse_problem(text)), replace(plan, **changes), evidence()).link


def test_the_constants_are_the_best_to_three_digits():
    offers = SumOffers(parse_problem(SQUARES + "method gd"), evidence(), False)
    least = np.linalg.lstsq(A, Y)[0]
    low, high = np.linalg.eigvalsh(A.T @ A / 4)
    noise = np.mean((A @ least - Y) ** 2 * (A**2).sum(1)) ** 0.5
    wanted = {"F.smooth": high, "f.smooth": 5, "distance": np.linalg.norm(least - [3, -2]), "noise": noise}
    for key, value in wanted.items():
        assert value <= float(offers(key, "none", {})) <= value * 1.01
    assert low * 0.99 <= float(offers("F.strongly_convex", "none", {})) <= low
    assert offers("F.lipschitz", "none", {}) is None


@pytest.mark.parametrize(
    "text",
    [
        SQUARES + "method svrg",
        SQUARES + "method sgd",
        LASSO,
        HINGE + "method subgradient",
        BOX + "method frank_wolfe",
        WAVY,
        GROUP,
        HINGE + "method sgd",
    ],
    ids=["svrg", "sgd", "lasso", "hinge", "box", "wavy", "group", "one hinge"],
)
def test_no_constant_can_be_bettered_by_half(text):
    values = certificate(text)["transfer"]["values"]
    assert link(text)
    for name, value in values.items():
        assert not link(text, values=values | {name: f"({value})*{2 if name == 'mu' else '1/2'}"}), name


@pytest.mark.parametrize(
    ("text", "fact"),
    [(WAVY, "F.quadratic"), (LOGISTIC, "F.quadratic"), (HINGE + "method subgradient", "F.smooth"), (GROUP, "F.smooth")],
)
def test_a_false_class_is_refused(text, fact):
    facts = certificate(text)["transfer"]["facts"]
    assert link(text)
    assert not link(text, facts=facts | {fact: "1000" * ("smooth" in fact)})


@pytest.mark.parametrize(
    ("text", "change"),
    [
        (LASSO, {"point": ["3", "-2"], "slopes": []}),
        (LASSO, {"profiles": [["2", "2", ""], ["0", "0", "1/2"]]}),
        (HINGE + "method subgradient", {"point": ["3", "-2"], "modulus": "1"}),
        (LASSO.replace("norm1(w)/2", "9*norm1(w)"), {"slopes": ["10", "10"]}),
        (GROUP, {"point": ["3", "-2"]}),
        (FLAT_GROUP, {"directions": [["1", "1"]]}),
        (BOX + "method fista", {"point": ["3", "-2"], "weights": ["9"] * 4}),
        (BOX + "method fista", {"point": ["0", "0"]}),
    ],
)
def test_a_false_witness_is_refused(text, change):
    assert link(text)
    assert not link(text, convex=certificate(text)["transfer"]["convex"] | change)


@pytest.mark.parametrize(
    "formula",
    [
        "if(x < 0, 1, x)",
        "-abs(x)",
        "sqrt(abs(x))",
        "x^2 - log(x)",
        "abs(x)^(3/2) - x^4",
        "exp(x)",
        "x/x + x^2",
        "x^2 - norm([x, x])",
        "norm([x^2 - 1, x])",
    ],
)
def test_what_is_not_convex_or_has_no_minimum_is_refused(formula):
    with pytest.raises(Unsupported):
        SumOffers(parse_problem(f"var x\nF(x) = {formula}\nstart x = 1\nmethod gd"), evidence(), False)


@pytest.mark.parametrize("constraint", ["norm(w) >= 1", "w[1] < 1", "norm(w) == 1", "w[1]*w[2] <= 1"])
def test_a_set_that_is_not_closed_and_convex_is_refused(constraint):
    with pytest.raises(Unsupported):
        Shape(parse_problem(f"{SQUARES}constraint {constraint}"))


def test_a_minimum_that_is_stated_too_low_gives_no_bound():
    report = answer(SQUARES + "minimum 1/10\nmethod gd")
    assert all(found.order != "linear" for found in report.guarantees)


@pytest.mark.parametrize("field", ["bound", "rounded"])
def test_verify_rejects_a_better_bound(field):
    forged = copy.deepcopy(certificate(LASSO))
    forged["guarantees"][0][field] = "0.1^T"
    verified = answer(LASSO, forged)
    assert (verified.verdict == "proved", verified.guarantees) == (False, ())


@pytest.mark.parametrize("change", [{"added": ["start w = 0"]}, {"form": "gd"}, {"facts": 3}, {"values": {"w": "1"}}])
def test_verify_rejects_a_plan_for_another_problem(change):
    forged = copy.deepcopy(certificate(LASSO))
    forged["transfer"] |= change
    assert answer(LASSO, forged).verdict == "refuted"


def test_a_method_of_ones_own_goes_through_the_class():
    text = SQUARES + "state m : vector(2) = 0\nnext m = m/4 - grad(F)/4\nnext w = w + next(m)\n"
    assert proved(text).order == "linear"


def test_several_reals_are_one_point():
    assert proved("var x, y\nF(x, y) = (x - 1)^2 + 10*(x + y)^2\nminimizer 1, -1\nstart x = 3, y = 0\nmethod gd")


def shrunk_by_group(y, eta):
    return y * max(1 - eta / 2 / np.linalg.norm(y), 0), lambda w: np.linalg.norm(w) / 2


def shrunk_in_a_box(y, eta):
    return np.clip(np.sign(y) * np.maximum(abs(y) - eta / 2, 0), [2, -2], [3, 0]), lambda w: abs(w).sum() / 2


@pytest.mark.parametrize(
    ("text", "step"),
    [(GROUP, shrunk_by_group), (LASSO + "constraint 2 <= w[1] <= 3, -2 <= w[2] <= 0", shrunk_in_a_box)],
)
def test_a_real_proximal_run_obeys_the_bound(text, step):
    found, w, values = proved(text), np.array([3.0, -2.0]), []
    eta = at(found.tuned["eta"], 1)
    for _ in range(400):
        w, penalty = step(w - eta * A.T @ (A @ w - Y) / 4, eta)
        values.append(np.mean((A @ w - Y) ** 2) / 2 + penalty(w))
    assert found.order == "linear"
    assert all(values[k - 1] - values[-1] <= at(found.bound, k) for k in (1, 2, 5, 20, 60))


def test_a_sample_is_steeper_than_the_mean():
    offers = SumOffers(parse_problem(HINGE + "method sgd"), evidence(), True)
    steepest = np.linalg.norm(A * Y[:, None], axis=1).max()
    assert steepest <= float(offers("f.lipschitz", "none", {})) <= 1.01 * steepest
