"""Starts worker processes. It imports next to nothing, so the command can start one before it loads anything else."""

import os
import queue
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lyapsym.processes import Child

WORKER = "lyapsym.running.worker:serve"
_GLANCE = 20_000

Launched = tuple[Child, "queue.SimpleQueue[tuple[Child, Any]]"]

_started_early: list[Launched] = []


def start_early(arguments: Sequence[str]) -> None:
    """Starts a worker for the next `launch` to return. It imports what the specs among the arguments seem to need."""
    paths = [path for path in arguments if path.endswith(".lyp") and os.path.isfile(path)]
    inbox: queue.SimpleQueue[tuple[Child, Any]] = queue.SimpleQueue()
    _started_early.append((Child(f"{WORKER}_methods" if paths and _has_steps(paths[0]) else WORKER, inbox), inbox))


def _has_steps(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return any(line.lstrip().startswith((b"next ", b"d/dt ")) for line in file.read(_GLANCE).splitlines())
    return False


def launch() -> Launched:
    """A worker, and the queue on which its messages arrive."""
    try:
        return _started_early.pop()
    except IndexError:
        inbox: queue.SimpleQueue[tuple[Child, Any]] = queue.SimpleQueue()
        return Child(WORKER, inbox), inbox
