"""The line on a terminal that says what long work is going on."""

import shutil
import sys
import time

from lyapsym.language.errors import harmless

_QUIET_SECONDS = 0.7


class StatusLine:
    """A line of progress that redraws itself with carriage returns alone, which every terminal understands."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._width = 0

    def show(self, text: str) -> None:
        elapsed = time.monotonic() - self._began
        if elapsed > _QUIET_SECONDS and sys.stderr.isatty():
            line = f"{elapsed:5.1f} s  {harmless(text).replace('`', '')}"[: shutil.get_terminal_size().columns - 2]
            print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)

    def close(self) -> None:
        if self._width:
            print(f"\r{'':<{self._width + 2}}\r", end="", file=sys.stderr, flush=True)  # Two more, for an echoed ^C.
