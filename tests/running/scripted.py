"""The real worker around an analysis that does what a spec's title says, so that every fault can be staged."""

import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from lyapsym.job import Job
from lyapsym.language.problem import SpecError
from lyapsym.report.model import OUT_OF_TIME, Check, Report
from lyapsym.running import worker

WORKER = f"{__name__}:serve"


def spec(title, formula="x^2"):
    return f'title "{title}"\nvar x\nF(x) = {formula}\n'


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def eventually(condition):
    limit = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.02)


def analyse(job, prover, publish):
    problem = job.problem
    script = problem.title.split()
    done = Report(
        problem.source,
        problem.title,
        checks=(Check("objective", "proved", "`F >= 0`", certified=True),),
        notes=(str(os.getpid()), problem.functions["F"].text, f"{job.target} {[*problem.settings]} {job.evidence}"),
        completed_spec=problem.text + "g(z) = z\n",
        certificate={"version": 1} if job.certify else None,
    )
    if "partial" in script:
        publish(replace(done, checks=(*done.checks, Check("A1", "unknown", "", OUT_OF_TIME))), "proving `A1`")
    if "complete" in script:
        publish(done, "choosing the step")
    if "announce" in script:
        Path(problem.source).with_suffix(".pid").write_text(f"{os.getpid()}\n")
    if "grow" in script:
        script.append("x" * 250_000_000)
    if "hang" in script:
        time.sleep(600)
    if "slow" in script:
        time.sleep(0.3)
    if "raise" in script:
        raise KeyError("lost")
    if "die" in script:
        os.kill(os.getpid(), signal.SIGKILL)
    if "contradiction" in script:
        raise SpecError("nothing satisfies this", problem.functions["F"].position)
    if script[0] in ("refuted", "unknown"):
        return replace(done, checks=(Check("objective", script[0], "`F >= 0`"),))
    return done


def verify(problem, data, publish):
    return analyse(Job(problem, 0, evidence=data), None, publish)


def serve(receive, send):
    sys.modules["lyapsym.prove.prover"] = SimpleNamespace(
        Prover=lambda **options: SimpleNamespace(warm_up=lambda: None)
    )
    sys.modules["lyapsym.analysis.ordering"] = SimpleNamespace(analyse=analyse)
    sys.modules["lyapsym.analysis.verification"] = SimpleNamespace(verify=verify)
    sys.modules["lyapsym.logic.certificate_form"] = SimpleNamespace(VERSION=1, require_form=lambda data: None)
    worker.serve(receive, send)
