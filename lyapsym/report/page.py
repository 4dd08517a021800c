"""Lines, headings and tables for a terminal, a pipe or a text file."""

import io
import os
from collections.abc import Sequence
from typing import IO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text as Styled

GLUE = "\ue000"  # rich breaks lines even at a no-break space.
COLOURS = {"proved": "green", "assumed": "cyan", "refuted": "bold red", "unknown": "yellow", "error": "bold red"}
_WIDEST, _FILE_WIDTH = 120, 100


class Page:
    """Lays text out for a stream, without writing to it. The user's words never pass through rich's markup."""

    def __init__(self, stream: IO[str] | None) -> None:
        destination = Console(file=stream) if stream else Console(file=io.StringIO(), width=_FILE_WIDTH)
        is_coloured = stream is not None and stream.isatty() and not destination.is_dumb_terminal
        self.width = min(max(destination.width, 40), _WIDEST)
        self._buffer = io.StringIO()
        self._console = Console(
            file=self._buffer,
            width=self.width,
            force_terminal=True,
            force_jupyter=False,
            color_system="standard" if is_coloured and not os.environ.get("NO_COLOR") else None,
            _environ={},
        )
        self.is_unicode = destination.encoding.startswith("utf")

    def line(self, text: RenderableType, indent: int = 0) -> None:
        self._console.print(Padding.indent(text, indent), overflow="fold")

    def heading(self, title: str) -> None:
        self._console.print(Styled(f"\n{title}", "bold"))

    def rule(self, title: str = "") -> None:
        stroke = "━" if self.is_unicode else "="
        opening = f"\n{stroke * 2} {title} " if title else "\n"
        self._console.print(Styled(opening.ljust(self.width + 1, stroke)[0 if title else 1 :], "bold blue"))

    def rows(self, rows: Sequence[Sequence[Styled]]) -> None:
        table = Table.grid(padding=(0, 2, 0, 0))
        for _ in rows[0] if rows else ():
            table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*row)
        self._console.print(Padding.indent(table, 2))

    def finished(self) -> str:
        return "".join(line.rstrip() + "\n" for line in self._buffer.getvalue().replace(GLUE, " ").splitlines())
