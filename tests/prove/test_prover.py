import os
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

from lyapsym.kernel.checker import check
from lyapsym.kernel.goal import Proved, Refuted, Unknown
from lyapsym.prove import prover as module
from lyapsym.prove.prover import OUT_OF_TIME, Effort, Prover
from lyapsym.prove.solvers import with_z3
from lyapsym.prove.stages import Proving
from tests.kernel.goals import goal, term

FOR_A_CHILD = goal("log(1 + exp(x)) >= 1/1000")


@dataclass(frozen=True)
class Scripted:
    """A stage that misbehaves, or that answers after a pause."""

    action: str
    pause: float = 0
    seconds: float = -0.6

    def run(self, goal):
        time.sleep(self.pause)
        if self.action == "crash":
            os._exit(1)
        if self.action == "hoard":
            return bytearray(2**31)
        while self.action == "spin":
            pass
        return Proved(self.action, None)


@pytest.fixture
def prover():
    with Prover() as prover:
        yield prover


def script(monkeypatch, *stages):
    monkeypatch.setattr(module, "plan", lambda *arguments, **flags: list(stages))


@pytest.mark.skipif(sys.platform != "linux", reason="the limits on memory and CPU time are those of Linux")
@pytest.mark.parametrize("action", ["crash", "hoard", "spin"])
def test_a_failing_solver_costs_one_goal(prover, monkeypatch, action):
    with monkeypatch.context() as patch:
        script(patch, Scripted(action))
        verdict = prover.decide(FOR_A_CHILD)
    assert isinstance(verdict, Unknown)
    assert "crashed" in verdict.reason
    assert isinstance(prover.decide(FOR_A_CHILD), Refuted)


def test_a_dense_sextic_in_six_variables_is_certified_within_the_limits_of_a_child(prover):
    """Its Gram matrix has 84 rows. With Clarabel in place of `sos/interior.py` it is unknown."""
    sextic = goal(
        "(1 + a^2 + b^2 + c^2 + d^2 + e^2 + f^2)^3 >= ((1 + a + 2*b + 3*c + 4*d + 5*e + 6*f)/9)^5*(a - b)/9 + a*b*c/2"
    )
    prover.deadline = time.time() + 120
    check(sextic, prover.decide(sextic, Effort.FULL).proof)


def test_a_solver_that_hangs_is_stopped_at_the_deadline(prover, monkeypatch):
    script(monkeypatch, Scripted("never", pause=3600))
    prover.deadline = time.time() + 0.5
    assert prover.decide(FOR_A_CHILD) == OUT_OF_TIME


def test_a_failing_task_is_unknown_and_the_next_is_run(prover):
    assert "crashed" in prover.delegate(None, Scripted("crash")).reason
    prover.deadline = time.time() + 0.5
    assert prover.delegate(None, Scripted("never", pause=3600)) == OUT_OF_TIME
    prover.deadline = time.time() + 60
    assert prover.delegate(None, Scripted("done")) == Proved("done", None)


def test_the_earlier_stage_wins_though_it_finishes_later(prover, monkeypatch):
    script(monkeypatch, Scripted("first", pause=1.5, seconds=9), Scripted("second", seconds=9))
    assert prover.decide(FOR_A_CHILD).method == "first"


def test_verdicts_are_the_same_on_every_run_and_are_remembered(prover):
    verdict = prover.decide(FOR_A_CHILD)
    with Prover() as other:
        assert other.decide(FOR_A_CHILD, Effort.FULL, refute=False) == verdict
    assert prover.decide(FOR_A_CHILD, Effort.TRIVIAL) is verdict


def test_false_asks_for_a_point(prover):
    assert prover.decide(goal("x > 1, y == 2*x |- false")) == Refuted({"x": term("2"), "y": term("4")})


def test_certify_replaces_a_proof_that_trusts_z3(prover, monkeypatch):
    script(monkeypatch, Proving(Effort.QUICK, 1, solvers=(with_z3,)))
    cubic = goal("x^3 + y^3 + x*y == 1, x >= 0, y >= 0 |- x + y <= 2")
    assert prover.decide(cubic) == Proved("z3", None)
    check(cubic, prover.certify(cubic))
    assert prover.decide(cubic).proof


def test_an_easy_goal_imports_no_solver():
    script = (
        "import sys; from tests.kernel.goals import goal; from lyapsym.prove.prover import Prover\n"
        "with Prover() as prover: print(prover.decide(goal('x^2 + y^2 >= x*y')).method, *sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert words[0] == "algebra"
    assert not {"z3", "numpy", "scipy", "sympy"} & set(words)
