"""Respells typeset characters as the plain ones of the grammar, and maps positions back to the user's columns."""

import re
from bisect import bisect_right

from lyapsym.language.problem import Position

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀᵝᵞᵟᶿ"
# `x²^3` is left as it is, and so refused: respelling it would change which power is taken first.
_UNUSUAL = re.compile(rf"(?P<raised>[{_SUPERSCRIPTS}]++)(?P<again>\s*+(?:\^|\*\*))?|[^\t -~]")


def split_lines(text: str) -> list[str]:
    return re.split("\r\n|[\n\r\x85\u2028\u2029]", text)


class Source:
    """A text as the user wrote it (`lines`), and as the grammar reads it (`plain`), line for line."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.lines = split_lines(text)
        self.plain = "\n".join([_UNUSUAL.sub(_replacement, line) for line in self.lines])
        self._shifts: dict[int, list[tuple[int, int, int, int]]] = {}

    def position(self, line: int, column: int) -> Position:
        """Where a line and column of `plain` are in the user's text."""
        text = self.lines[line - 1]
        if line not in self._shifts:
            self._shifts[line] = _shifts(text)
        shifts, offset = self._shifts[line], column - 1
        _, plain_end, start, end = shifts[bisect_right(shifts, offset, key=lambda shift: shift[0]) - 1]
        return Position(self.name, line, 1 + (start if offset < plain_end else end + offset - plain_end), text)


def _shifts(line: str) -> list[tuple[int, int, int, int]]:
    """For each respelled stretch, where it starts and ends in the plain line, then in the user's."""
    shifts = [(0, 0, 0, 0)]
    for found in _UNUSUAL.finditer(line):
        _, plain_end, _, end = shifts[-1]
        start = plain_end + found.start() - end
        shifts.append((start, start + len(_replacement(found)), *found.span()))
    return shifts


def _replacement(found: re.Match[str]) -> str:
    from lyapsym.language.typeset import plain_spelling

    return plain_spelling(found)
