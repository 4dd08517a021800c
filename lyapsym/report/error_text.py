"""How bad input is put to the user."""

import unicodedata

from lyapsym.language.errors import harmless, shortened
from lyapsym.language.problem import Position, SpecError

_CONTEXT = 60
"""Characters of the source line that are shown on each side of the caret."""
_LONGEST_MESSAGE = 500


def describe(error: SpecError) -> str:
    """`FILE:LINE:COLUMN: error: message`, the source line with a caret, and the hint."""
    at = error.position
    place = f"{at.source}:{at.line}:{at.column}: " if at else ""
    lines = [f"{place}error: {shortened(error.message, _LONGEST_MESSAGE)}"]
    if at and at.text.strip():
        lines += _excerpt(at)
    if error.hint:
        lines.append(f"  hint: {shortened(error.hint, _LONGEST_MESSAGE)}")
    return "\n".join(harmless(line) for line in lines)


def _excerpt(at: Position) -> list[str]:
    before, after = at.text[: at.column - 1], at.text[at.column - 1 :]
    before = harmless(before if len(before) <= _CONTEXT else "…" + before[-_CONTEXT:])
    width = sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in before
    )
    return [f"  {before}{shortened(after.rstrip(), _CONTEXT)}", f"  {' ' * width}^"]
