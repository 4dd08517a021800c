import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from lyapsym.language.problem import SpecError
from lyapsym.report.model import OUT_OF_TIME
from lyapsym.running import launch
from lyapsym.running.request import Request, read_target
from lyapsym.running.supervisor import Supervisor
from tests.running import scripted

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")


@pytest.fixture
def supervisor(monkeypatch):
    monkeypatch.setattr(launch, "WORKER", scripted.WORKER)
    with Supervisor() as made:
        yield made


def run(supervisor, title, **options):
    return supervisor.run(Request("spec.lyp", scripted.spec(title), **options))


def verdicts(report):
    return {check.id: check.verdict for check in report.checks}


def test_a_worker_stays_warm_through_bad_input(supervisor):
    first = run(supervisor, "fine")
    with pytest.raises(SpecError, match="nothing satisfies") as caught:
        run(supervisor, "contradiction")
    assert caught.value.position.line == 3
    with pytest.raises(SpecError):
        supervisor.run(Request("spec.lyp", "var x\nF(x) = ("))
    assert run(supervisor, "fine").notes[0] == first.notes[0]


@needs_proc
def test_an_overrun_is_killed_and_keeps_what_was_decided(supervisor):
    pid = run(supervisor, "fine").notes[0]
    report = run(supervisor, "partial hang", timeout=1)
    assert verdicts(report) == {"objective": "proved", "A1": "unknown"}
    assert "proving `A1`" in report.notes[-1]
    assert not scripted.is_running(pid)
    assert run(supervisor, "fine").verdict == "proved"


def test_silence_leaves_every_check_unknown(supervisor):
    run(supervisor, "fine")
    report = supervisor.run(
        Request("spec.lyp", scripted.spec("hang") + "domain x > 0\nclaim F >= 0\nstart x = 1", timeout=0.5)
    )
    assert [*verdicts(report)] == ["objective", "g", "potential", "admissible", "A1", "A2", "region", "claim.1"]
    assert {(check.verdict, check.reason) for check in report.checks} == {("unknown", OUT_OF_TIME)}


@pytest.mark.parametrize(
    ("script", "fault"), [("complete raise", "KeyError: 'lost'"), ("partial die", "status"), ("die", "status")]
)
def test_a_crash_never_looks_like_success(supervisor, script, fault):
    report = run(supervisor, script)
    assert report.verdict == "unknown"
    assert fault in report.fault
    assert all(check.reason != OUT_OF_TIME for check in report.checks)
    assert run(supervisor, "fine").verdict == "proved"


def test_a_fault_in_the_reader_is_unknown_too(supervisor, monkeypatch):
    monkeypatch.setattr(Request, "read", lambda *_: 1 / 0)
    report = run(supervisor, "fine")
    assert (report.verdict, report.fault) == ("unknown", "ZeroDivisionError: division by zero")


def test_the_limit_holds_while_reading(supervisor, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Request, "read", lambda *_: released.wait())
    report = run(supervisor, "fine", timeout=0.1)
    released.set()
    assert verdicts(report) == {"analysis": "unknown"}


def test_a_worker_outlives_the_thread_that_started_it(supervisor):
    with ThreadPoolExecutor(1) as executor:
        first = executor.submit(run, supervisor, "fine").result()
    assert run(supervisor, "slow").notes[0] == first.notes[0]


def test_threads_get_their_own_answers(supervisor):
    titles = [f"fine {index}" for index in range(12)]
    with ThreadPoolExecutor(3) as executor:
        assert [report.title for report in executor.map(lambda title: run(supervisor, title), titles)] == titles


@needs_proc
def test_a_worker_that_died_idle_is_replaced(supervisor):
    os.kill(int(run(supervisor, "fine").notes[0]), signal.SIGKILL)
    (worker,) = supervisor._living
    scripted.eventually(lambda: not worker.inbox.empty())
    assert run(supervisor, "fine").verdict == "proved"


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf")])
def test_a_timeout_is_positive_and_finite(timeout):
    with pytest.raises(SpecError, match="timeout"):
        Request("spec.lyp", timeout=timeout)


def test_a_target_is_read_exactly():
    assert [read_target("1e-6"), read_target("1/3")] == [Fraction(1, 10**6), Fraction(1, 3)]
    for text in ("0", "-1", "-1/2", "1/0", "nan", "inf", "1e-999999999", "small", ""):
        with pytest.raises(SpecError, match="target"):
            read_target(text)


ENORMOUS_CLAIM = "var W : symmetric(n)\nparam A : symmetric(n)\nclaim trace((W + A)^60) >= 0\nclaim 2*n >= n\n"


def test_an_enormous_claim_does_not_starve_the_next(monkeypatch):
    monkeypatch.setattr("lyapsym.running.supervisor._PATIENCE", 0)
    with Supervisor() as real:
        report = real.run(Request("spec.lyp", ENORMOUS_CLAIM, certify=True))
    assert verdicts(report) == {"claim.1": "unknown", "claim.2": "proved"}
    assert "its share of the time" in report.checks[0].reason
    assert report.certificate


@needs_proc
def test_a_worker_that_fills_the_memory_is_stopped(supervisor, monkeypatch):
    monkeypatch.setattr("lyapsym.running.supervisor.MOST_MEMORY", 200)
    report = run(supervisor, "partial grow hang")
    assert verdicts(report) == {"objective": "proved", "A1": "unknown", "analysis": "unknown"}
    assert "200 MB" in report.checks[-1].reason and not report.fault
    assert verdicts(run(supervisor, "fine")) == {"objective": "proved"}
