"""How bad input is put to the user."""

import difflib
import unicodedata
from collections.abc import Iterable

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


def harmless(text: str) -> str:
    """The text without anything that a terminal would obey: controls become U+FFFD, and invisible marks go."""
    replacements = {"Cc": "\ufffd", "Cs": "\ufffd", "Cf": "", "Zl": " ", "Zp": " "}
    return "".join(replacements.get(unicodedata.category(letter), letter) for letter in text.replace("\t", " "))


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A hint that names the closest known word, or nothing if none is close."""
    candidates = sorted(known)
    close = [candidate for candidate in candidates if candidate.lower() == word.lower()]
    close = close or difflib.get_close_matches(shortened(word), candidates, n=1, cutoff=0.65)
    return f"did you mean `{close[0]}`?" if close and close[0] != word else ""


def _excerpt(at: Position) -> list[str]:
    before, after = at.text[: at.column - 1], at.text[at.column - 1 :]
    before = harmless(before if len(before) <= _CONTEXT else "…" + before[-_CONTEXT:])
    width = sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in before
    )
    return [f"  {before}{shortened(after.rstrip(), _CONTEXT)}", f"  {' ' * width}^"]
