"""How the time is shared among the checks."""

import time

import pytest

from lyapsym.analysis.ordering import analyse
from lyapsym.job import Job
from lyapsym.language.reader import parse_problem
from lyapsym.prove.prover import OUT_OF_TIME, Effort, Prover


class Stalling(Prover):
    """Spends all the time that it is given on goals that mention `hard`, up to this effort. The clock is its own."""

    def __init__(self, up_to):
        super().__init__()
        self.up_to, self.now = up_to, time.time()

    def decide(self, goal, effort=Effort.NORMAL, **flags):
        if "hard" in goal.conclusion.names and effort.value <= self.up_to.value:
            self.now = max(self.now, self.deadline)
            return OUT_OF_TIME
        return super().decide(goal, effort, **flags)


@pytest.fixture
def analysed(monkeypatch):
    def run(text, up_to):
        problem = parse_problem(text.replace("; ", "\n"), "spec", None, {})
        with Stalling(up_to) as prover:
            monkeypatch.setattr(time, "time", lambda: prover.now)
            return analyse(Job(problem, prover.now + 60), prover, lambda report, activity: None)

    return run


def test_claims_that_hold_out_leave_time_for_the_later_ones(analysed):
    hard = "; ".join(f"claim hard^2 + {k} >= 0" for k in range(12))
    report = analysed(f"var hard, x; {hard}; claim x^2 >= 0; claim x^3 >= 0", Effort.FULL)
    assert [check.verdict for check in report.checks] == ["unknown"] * 12 + ["proved", "refuted"]


def test_a_check_that_holds_out_leaves_time_for_the_guarantees(analysed):
    spec = "var x; param hard; F(x) = x^2; Phi(x) = x^2; g(z) = z; psi(z) = (4 + hard^2)*z; start x = 1"
    report = analysed(spec, Effort.FULL)
    assert (report.check("A1").verdict, report.check("A2").verdict) == ("unknown", "proved")
    assert report.best("gd")


def test_a_check_that_was_hurried_gets_another_turn(analysed):
    assert analysed("var hard, x; claim hard^2 >= 0; claim x^2 >= 0", Effort.NORMAL).verdict == "proved"
