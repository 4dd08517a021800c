"""Starts worker processes. It imports next to nothing, so the command can start one before it loads anything else."""

import queue
from typing import Any

from lyapsym.processes import Child

WORKER = "lyapsym.running.worker:serve"

Launched = tuple[Child, "queue.SimpleQueue[tuple[Child, Any]]"]

_started_early: list[Launched] = []


def start_early() -> None:
    """The next `launch` returns this worker."""
    _started_early.append(launch())


def launch() -> Launched:
    """A worker, and the queue on which its messages arrive."""
    try:
        return _started_early.pop()
    except IndexError:
        inbox: queue.SimpleQueue[tuple[Child, Any]] = queue.SimpleQueue()
        return Child(WORKER, inbox), inbox
