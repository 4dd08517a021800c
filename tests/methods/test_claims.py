"""Obligations that are decided on the formula itself."""

import time

import pytest

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.running.worker import _prover
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.catalog import PATIENCE
from tests.methods.specs import answer, at, proved

WELL = "var x\nF(x) = (x^2 - 1)^2/4\nstart x = 6/5\n"
HALVING = "var x\nF(x) = x^2\nstart x = 1\nnext x = x - grad(F)/4\n"


def context(text):
    return MethodContext(parse_problem(text), SearchedEvidence(_prover(), time.time() + PATIENCE), lambda *_: iter(()))


def test_a_level_set_is_found_for_a_double_well():
    found, x = proved(WELL + "next x = x - grad(F)/5"), 1.2
    for k in range(1, 20):
        x -= x * (x * x - 1) / 5
        assert (x * x - 1) ** 2 / 4 <= at(found.bound, k)
    assert at(found.bound, 40) < 1e-6


def test_a_flow_with_a_hint_that_grows_in_time():
    assert proved("var x\nF(x) = x^4\nstart x = 1\nd/dt x = -4*x^3\nPhi = t*F + x^2/2").order == "1/T"


def test_noise_leaves_a_floor():
    text = "var x\nrandom e ~ choice(-1, 1)\nf(x) = x^2/2 + e*x\nstart x = 1\nnext x = x - grad(f)/10\n"
    assert 1 / 38 <= at(proved(text).bound, 1000) <= 1 / 10


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        (HALVING, "next(F) == F/4", "next(F) <= F/5"),
        (HALVING, "next(k*x) == (k + 1)*x/2", "next(k*x) == k*x/2"),
        (HALVING + "invariant x > 0\n", "next(log(x)) < log(x)", "next(log(x - 1)) == next(log(x - 1))"),
        (HALVING.replace("/4", "/4 + e\nrandom e ~ normal"), "E[next(F)] == F/4 + 1", "next(F) <= F/4 + 1"),
        (HALVING.replace("/4", "/4 + e\nany e where abs(e) <= abs(x)/4"), "next(F) <= 9*F/16", "next(F) <= F/2"),
    ],
)
def test_next_is_written_out(text, true, false):
    assert context(f"{text}claim {true}").claim(1)
    assert not context(f"{text}claim {false}").claim(1)


@pytest.mark.parametrize(
    ("conserved", "other"),
    [
        ("x^2 + y^2 == 1", "x^2 + 2*y^2 == 1"),
        ("F == 1", "F(x, 0) == 1"),
        ("x*cos(t) + y*sin(t) == 1", "x*cos(t) - y*sin(t) == 1"),
    ],
)
def test_the_rate_of_a_formula(conserved, other):
    text = "var x, y\nF(x, y) = x^2 + y^2\nstart x = 1, y = 0\nd/dt x = -y\nd/dt y = x\ninvariant "
    assert rules.keeps(context(text + conserved), ("invariant.1",), ("0",))
    with pytest.raises(Unsupported):
        rules.keeps(context(text + other), ("invariant.1",), ("0",))


def test_an_entry_is_taken_of_a_vector_that_the_loss_keeps_whole():
    text = "var w : vector(3)\nF(w) = norm(w)^2\nnext w = w/2\nclaim "
    assert context(text + "next(w[2])^2 <= F/4").claim(1)
    assert not context(text + "next(w[1])^2 == F/4").claim(1)


def test_a_condition_that_a_step_breaks_is_not_kept():
    assert rules.keeps(context(HALVING), ("F <= 1",), ())
    for false in ("F <= 1/2", "1/2 <= x"):
        with pytest.raises(Unsupported):
            rules.keeps(context(HALVING), (false,), ())


def test_what_is_claimed_of_the_loss_is_checked():
    report = answer(HALVING + "F is strongly_convex(3), smooth(2)\nminimizer 1\n")
    verdicts = {check.id: check.verdict for check in report.checks}
    assert "proved" not in (verdicts["minimizer"], verdicts["class.strongly_convex"])
    assert verdicts["class.smooth"] == verdicts["measure.1"] == "proved"
