"""The process in which problems are analysed and certificates verified, one after another."""

import gc
from collections.abc import Callable
from functools import cache
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from lyapsym.job import Job
from lyapsym.language.problem import Problem, SpecError, descendants
from lyapsym.processes import Receive, Send
from lyapsym.report.model import Report

if TYPE_CHECKING:
    from lyapsym.prove.prover import Prover


@cache
def _prover() -> "Prover":
    from lyapsym.prove.prover import Prover
    from lyapsym.tactics.estimate.child_tasks import SERVER

    return Prover(server=SERVER, warm=False)


@cache
def _collect_again() -> None:
    gc.freeze()
    gc.enable()


def _may_transfer(problem: Problem) -> bool:
    """Whether the spec has a library method, a method on a formula, or a kinked loss that may get a default one."""
    if problem.method:
        return bool(problem.method.named or problem.method.has_formula)
    asks_more = (
        problem.functions.keys() - {"F", "f"} or problem.claims or problem.classes or problem.step or problem.domain
    )
    ops = {node.op for node in descendants(item.expr for item in problem.functions.values())}
    has_kinks = not ops.isdisjoint(("abs", "max", "min", "if"))
    if asks_more or has_kinks or "norm" not in ops or problem.sizes:
        return has_kinks and not asks_more
    from lyapsym.language.summands import is_norm, summands

    return any(map(is_norm, summands(problem)))


def _about_method(job: Job, publish: Callable[[Report, str], None]) -> Report | None:
    """The report on a method spec, or None for a bare loss that gets no default method."""
    from lyapsym.analysis.methods import MethodAnalysis
    from lyapsym.tactics.searched_evidence import SearchedEvidence

    if _may_transfer(job.problem):
        from lyapsym.analysis.transfers import by_transfer

        _collect_again()
        return by_transfer(job, SearchedEvidence(_prover(), job.deadline), publish)
    _collect_again()
    return MethodAnalysis(job, SearchedEvidence(_prover(), job.deadline), publish).analyse()


def _answer(job: Job, send: Send) -> Report:
    """Analyses or verifies one job. Imports are local, so that a verification loads nothing that searches."""

    def publish(report: Report, activity: str) -> None:
        send((report, activity))

    if job.evidence is None and (job.problem.method or _may_transfer(job.problem)):
        from lyapsym.analysis.horizons import with_general_bounds
        from lyapsym.tactics.searched_evidence import SearchedEvidence

        if report := _about_method(job, publish):
            evidence = SearchedEvidence(_prover(), job.deadline)
            return with_general_bounds(job, report, evidence, lambda x: _about_method(x, lambda *_: None), publish)
    if job.evidence is None:
        from lyapsym.analysis.ordering import analyse

        _collect_again()
        return analyse(job, _prover(), publish)
    from lyapsym.analysis.verification import verify
    from lyapsym.logic.certificate_form import VERSION, require_form

    _collect_again()
    require_form(job.evidence)
    if job.evidence["version"] == VERSION:
        return verify(job.problem, job.evidence, publish)
    from lyapsym.analysis.migration import verify_migrated

    return verify_migrated(job, job.evidence, _prover(), publish)


def serve_methods(receive: Receive, send: Send) -> None:
    """As `serve`, but it starts by importing what a method spec needs, which is a part of scipy and not sympy."""
    serve(receive, send, "lyapsym.running.blas")


def serve(receive: Receive, send: Send, slowest_import: str = "lyapsym.logic.context") -> None:
    """Answers each `Job` with pairs (partial report, activity), and then a `Report` or a `SpecError`."""
    gc.disable()  # Imports make no garbage, and collecting during sympy's takes a fifth of its time.
    gc.set_threshold(200_000)
    started: SimpleQueue[Job] = SimpleQueue()

    def start() -> None:
        # A job shows that the top process has parsed its spec and left the other core to the solver, to warm up there.
        job = receive()
        try:
            # The goals of a method on a class seldom need a child.
            if job.evidence is None and (not job.problem.method or job.problem.method.has_formula):
                _prover().warm_up()
        finally:
            started.put(job)

    import lyapsym.kernel.checker  # noqa: F401 - Both threads need it, and must not import it at once.

    Thread(target=start, daemon=True).start()
    import_module(slowest_import)

    job = started.get()
    while True:
        try:
            send(_answer(job, send))
        except SpecError as error:
            send(error)
        job = receive()
