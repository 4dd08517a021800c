"""The plain spelling of typeset characters."""

import re
import unicodedata
from functools import lru_cache

_SYMBOLS = {
    **dict.fromkeys("−–‐‑‒", "-"),
    **dict.fromkeys("·⋅∙•×∗", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys("≤⩽≦", "<="),
    **dict.fromkeys("≥⩾≧", ">="),
    **dict.fromkeys("⪯≼", "<="),
    **dict.fromkeys("⪰≽", ">="),
    **dict.fromkeys("‖∥", "||"),
    **dict.fromkeys("\u2329\u3008", "⟨"),
    **dict.fromkeys("\u232a\u3009", "⟩"),
    **dict.fromkeys("∼˜", "~"),
    **{"≺": "<", "≻": ">", "≠": "!=", "≔": "=", "∣": "|", "…": "..", "ˆ": "^"},
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (?:FINAL )?(\w+)")


@lru_cache(maxsize=1024)
def _respell(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace():
        return " "
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    # Mathematical italics, variant Greek letters, subscripts and full-width forms all have a plain twin.
    variant = unicodedata.decomposition(character).partition(" ")[0]
    if variant in ("<font>", "<wide>", "<sub>") or (category[0] == "L" and variant != "<super>"):
        character = unicodedata.normalize("NFKC", character)
    if len(character) == 1 and (greek := _GREEK.fullmatch(unicodedata.name(character, ""))):
        name = greek[2].lower().replace("lamda", "lambda")
        return name if greek[1] == "SMALL" else name.capitalize()
    return _SYMBOLS.get(character, character)


def plain_spelling(found: re.Match[str]) -> str:
    if not found["raised"]:
        return _respell(found[0])
    if found["again"]:
        return found[0]
    return "^(" + "".join(map(_respell, unicodedata.normalize("NFKC", found[0]))) + ")"
