"""Reads a text file of bounded size."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lyapsym.language.problem import Position, SpecError
from lyapsym.language.spelling import split_lines


class Sources(NamedTuple):
    """Where `rows` looks: among the tables that a Python caller gave, as CSV text, and then in the folder."""

    folder: Path
    tables: Mapping[str, str]


def read_text(path: Path, name: str, most_bytes: int) -> str:
    """Reads a UTF-8 file of at most `most_bytes`, or raises a SpecError in which the file is called `name`."""
    start = Position(name, 1, 1)
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except (OSError, ValueError) as error:
        cause = "it is a folder" if isinstance(error, IsADirectoryError) else getattr(error, "strerror", error)
        raise SpecError(f"cannot read the file: {str(cause).lower()}", start) from None
    if len(content) > most_bytes:
        raise SpecError(f"the file is larger than {most_bytes:,} bytes", start)
    if b"\0" in content:
        raise SpecError("the file is binary or UTF-16, not UTF-8 text", start, "save it as plain text in UTF-8")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = split_lines(error.object[: error.start].decode())
        at = Position(name, len(before), len(before[-1]) + 1, before[-1] + "\ufffd")
        raise SpecError("the file is not UTF-8 text", at, "save it as plain text in UTF-8") from None
