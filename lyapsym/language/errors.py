"""Pieces of the messages about bad input."""

import unicodedata
from collections.abc import Iterable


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
    import difflib

    candidates = sorted(known)
    close = [candidate for candidate in candidates if candidate.lower() == word.lower()]
    close = close or difflib.get_close_matches(shortened(word), candidates, n=1, cutoff=0.65)
    return f"did you mean `{close[0]}`?" if close and close[0] != word else ""
