"""Runs requests side by side, and turns what comes of them into an exit status."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from lyapsym.commands.progress import StatusLine
from lyapsym.language.problem import Problem, SpecError
from lyapsym.report.model import Report
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Observer, Supervisor

Outcome = Report | SpecError

PROVED, REFUTED, BAD_INPUT, UNKNOWN = 0, 1, 2, 3
_MOST_WORKERS = 8  # Each, with its solver, takes some 200 MB.


class _Tracker(Observer):
    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers
        self.activity = "waiting"

    def on_problem(self, problem: Problem) -> None:
        for observer in self._observers:
            observer.on_problem(problem)

    def on_unreadable(self, request: Request, error: SpecError) -> None:
        for observer in self._observers:
            observer.on_unreadable(request, error)

    def on_tick(self, activity: str) -> None:
        self.activity = activity
        for observer in self._observers:
            observer.on_tick(activity)


def run_all(supervisor: Supervisor, requests: Sequence[Request], *observers: Observer) -> Iterator[Outcome]:
    """Yields the outcomes in the order of the requests, each as soon as it is known."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    executor = ThreadPoolExecutor(min(cores, _MOST_WORKERS))
    trackers = [_Tracker(observers) for _ in requests]
    try:
        runs = [executor.submit(supervisor.run, *pair) for pair in zip(requests, trackers, strict=True)]
        for index, run in enumerate(runs):
            count = f"[{index + 1}/{len(runs)}] " if len(runs) > 1 else ""
            with closing(StatusLine()) as status_line:
                while not wait([run], 0.1).done:
                    status_line.show(f"{count}{requests[index].source}: {trackers[index].activity}")
            try:
                yield run.result()
            except SpecError as error:
                yield error
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def status_of(outcome: Outcome) -> int:
    if isinstance(outcome, SpecError):
        return BAD_INPUT
    return {"refuted": REFUTED, "unknown": UNKNOWN}.get(outcome.verdict, PROVED)


def gravest(statuses: Iterable[int]) -> int:
    return min(statuses, key=(BAD_INPUT, REFUTED, UNKNOWN, PROVED).index)


def complain(error: SpecError) -> int:
    from lyapsym.report.error_text import describe

    print(describe(error), file=sys.stderr)
    return BAD_INPUT
