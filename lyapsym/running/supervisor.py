"""Gives requests to workers, which are kept for reuse, and kills any that overruns."""

import os
import queue
import time
import traceback
from concurrent.futures import wait
from dataclasses import replace
from typing import Self

from lyapsym.job import CLAIM_SHARE, Job
from lyapsym.language.problem import Position, Problem, SpecError
from lyapsym.processes import Ended
from lyapsym.report.model import OUT_OF_TIME, Report
from lyapsym.running import unfinished
from lyapsym.running.launch import launch
from lyapsym.running.request import Request

_TICK = 0.03
_READING = "reading the spec"
MOST_MEMORY = 1500
"""The most memory for one worker, in megabytes."""
_PATIENCE, _LEAST_PATIENCE = 1.2 * CLAIM_SHARE, 1.0
"""How long a claim may keep other checks waiting: a share of the remaining time, and a floor in seconds."""


class Observer:
    """Follows a run. An exception from any method abandons the run."""

    def on_problem(self, problem: Problem) -> None:
        """The spec has been read."""

    def on_unreadable(self, request: Request, error: SpecError) -> None:
        """The spec, or a file that it names, is bad input."""

    def on_tick(self, activity: str) -> None:
        """Called many times a second, with prose that says what is going on."""


def _claim_ahead_of_others(partial: Report, activity: str) -> str | None:
    """The claim that is being checked, if another check has not had its turn."""
    name = activity.removeprefix("checking ")
    waiting = {check.id for check in partial.checks if check.reason == OUT_OF_TIME}
    return name if name.startswith("claim.") and name in waiting and len(waiting) > 1 else None


class _Worker:
    def __init__(self) -> None:
        self.child, self.inbox = launch()
        self.is_busy = False

    @property
    def megabytes(self) -> float:
        return self.child.memory / 10**6

    def run(self, request: Request, observer: Observer) -> Report:
        limit = time.monotonic() + request.timeout
        deadline = time.time() + request.timeout - min(0.4, request.timeout / 10)  # Leaves time to finish the report.
        reading = request.start_reading(deadline)
        while not wait([reading], _TICK).done:
            if time.monotonic() >= limit:
                return unfinished.timed_out(Report(request.source), request.timeout, _READING)
            observer.on_tick(_READING)
        error = reading.exception()
        if isinstance(error, SpecError):
            observer.on_unreadable(request, error)
        elif error:
            if os.environ.get("LYAPSYM_DEBUG"):
                traceback.print_exception(error)
            return unfinished.broken(Report(request.source), f"{type(error).__name__}: {error}")
        job = reading.result()
        return replace(self._analyse(job, request, observer, limit), data=job.problem.data_files)

    def _analyse(self, job: Job, request: Request, observer: Observer, limit: float) -> Report:
        self.is_busy = True
        try:
            self.child.send(job)
        except RecursionError as error:
            position = Position(request.evidence_path or request.source, 1, 1)
            raise SpecError("this file is nested too deeply", position) from error
        if not job.problem.set_aside:
            observer.on_problem(job.problem)
        partial, activity = unfinished.undecided(job.problem), "starting"
        claim, since = None, time.monotonic()
        while (now := time.monotonic()) < limit:
            observer.on_tick(activity)
            is_full = self.megabytes > MOST_MEMORY
            if claim and (is_full or now - since > max(_PATIENCE * (limit - since), _LEAST_PATIENCE)):
                # Deriving a claim's goals cannot be interrupted safely, so a fresh process goes on without it.
                self.child.kill()
                self.child, self.inbox = launch()
                reason = unfinished.too_large(MOST_MEMORY if is_full else None)
                problem = replace(job.problem, set_aside=job.problem.set_aside | {claim: reason})
                return self._analyse(replace(job, problem=problem), request, observer, limit)
            if is_full:
                return unfinished.out_of_memory(partial, MOST_MEMORY, activity)
            try:
                _, message = self.inbox.get(timeout=_TICK)
            except queue.Empty:
                continue
            if isinstance(message, Ended):
                return unfinished.broken(partial, message.reason)
            if isinstance(message, tuple):
                partial, activity = message
                claim, since = _claim_ahead_of_others(partial, activity), time.monotonic()
                continue
            self.is_busy = False
            if isinstance(message, SpecError):
                # The worker is given a certificate's content, but not the name of its file.
                fallback = None if request.evidence_path is None else Position(request.evidence_path, 1, 1)
                raise SpecError(message.message, message.position or fallback, message.hint)
            return message
        return unfinished.timed_out(partial, request.timeout, activity)


class Supervisor:
    """A pool of workers. It is safe to share between threads, as each run has a worker to itself."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Drops the workers without killing them. A forked process must neither use nor kill its parent's."""
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._living: set[_Worker] = set()

    def run(self, request: Request, observer: Observer | None = None) -> Report:
        """Returns a report by the request's timeout, whatever the worker does. Raises `SpecError` for bad input."""
        worker = self._take()
        try:
            return worker.run(request, observer or Observer())
        finally:
            if worker.is_busy:
                self._dismiss(worker)
            else:
                self._idle.put(worker)

    def close(self) -> None:
        for worker in list(self._living):
            self._dismiss(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> _Worker:
        while True:
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                worker = _Worker()
                self._living.add(worker)
                return worker
            # An idle worker's only message is that it ended. What earlier specs left must not fill the memory.
            if worker in self._living and worker.inbox.empty() and worker.megabytes < MOST_MEMORY / 2:
                return worker
            self._dismiss(worker)

    def _dismiss(self, worker: _Worker) -> None:
        self._living.discard(worker)
        worker.child.kill()
