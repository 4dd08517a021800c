"""Checks again whenever a spec, or a data file of one, is saved."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from lyapsym.language.problem import Problem, SpecError
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Observer

_POLL_SECONDS = 0.02
_POLLS_BETWEEN_READINGS = 25
_CLEAR_SCREEN = "\x1b[H\x1b[2J"

_Stamp = tuple[int, int, int] | None


class _Saved(Exception):
    """A file changed while it was being checked."""


def _stamp(path: str) -> _Stamp:
    """The time, size and inode now at the path, or None. Many editors save by replacing the file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class _Files(Observer):
    def __init__(self, paths: Iterable[str]) -> None:
        self.stamps = {path: _stamp(path) for path in paths}
        self.unreadable: list[tuple[Request, SpecError]] = []

    def have_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in list(self.stamps.items()))

    def on_problem(self, problem: Problem) -> None:
        for file in problem.data_files:
            self.stamps.setdefault(file.path, _stamp(file.path))

    def on_unreadable(self, request: Request, error: SpecError) -> None:
        self.unreadable.append((request, error))

    def on_tick(self, activity: str) -> None:
        if self.have_changed():
            raise _Saved


def _fails_alike(request: Request, earlier: SpecError) -> bool:
    try:
        request.read(deadline=0)
    except SpecError as error:
        return error.args == earlier.args
    return False


def _await_save(files: _Files) -> None:
    """Waits until a file changes. Specs that could not be read are tried again, as their data files are unknown."""
    while all(_fails_alike(*pair) for pair in files.unreadable):
        for _ in range(_POLLS_BETWEEN_READINGS):
            if files.have_changed():
                return
            time.sleep(_POLL_SECONDS)


def _await_stillness(paths: Iterable[str]) -> None:
    """Waits until the files stop changing, since a save is often several writes."""
    while True:
        files = _Files(paths)
        time.sleep(_POLL_SECONDS)
        if not files.have_changed():
            return


def watch(requests: Sequence[Request], check_all: Callable[[Observer], int]) -> NoReturn:
    while True:
        files = _Files(request.source for request in requests)
        with contextlib.suppress(_Saved):
            began = time.monotonic()
            check_all(files)
            seconds = time.monotonic() - began
            print(f"Checked in {seconds:.2f} s. Watching for a save; Ctrl-C stops.", file=sys.stderr, flush=True)
            _await_save(files)
        _await_stillness(list(files.stamps))
        if sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
            print(_CLEAR_SCREEN, end="", flush=True)
