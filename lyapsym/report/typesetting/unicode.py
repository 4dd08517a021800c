"""Formulas on one line of a terminal. Most can be pasted back into a spec."""

import re

from lyapsym.report.typesetting.walker import Joint, Typesetter

_RAISED = dict(zip("0123456789−+⊤", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵀ", strict=True))
_LOWERED = dict(zip("0123456789", "₀₁₂₃₄₅₆₇₈₉", strict=True))
_TOKEN = re.compile(r"[^\W\d⁰¹²³⁴⁵⁶⁷⁸⁹]+′?|[0-9.]+")
_SYMBOLS = {"𝔼": "E", "∑": "Σ"}  # Terminal fonts often lack the first, and draw the second too wide.


class UnicodeTypesetter(Typesetter):
    def number(self, digits: str) -> str:
        return digits

    def letters(self, name: str) -> str:
        return name

    def word(self, name: str) -> str:
        return name

    def symbol(self, glyph: str) -> str:
        return _SYMBOLS.get(glyph, glyph)

    def infix(self, glyph: str) -> str:
        return {",": ", ", "×": "×"}.get(glyph, f" {glyph} ")

    def times(self, joint: Joint) -> str:
        return "" if joint == "coefficient" else "·"

    def fenced(self, fences: str, body: str) -> str:
        return fences[0] + body + fences[1]

    def scripted(self, base: str, below: str = "", above: str = "") -> str:
        if base in ("Σ", "∫"):
            return f"{base}[{below}{'..' * bool(above)}{above}] "
        if re.fullmatch(r"−?[0-9]+|[+⊤]", above):
            return base + "".join(_RAISED[character] for character in above)
        if re.fullmatch(r"[0-9]+", below):
            return base + "".join(_LOWERED[character] for character in below)
        if below:
            return f"{base}_{below}" if _TOKEN.fullmatch(below) else f"{base}[{below}]"
        return f"{base}^{above}" if _TOKEN.fullmatch(above) else f"{base}^({above})"

    def differential(self, name: str) -> str:
        return f" d{name}"

    def barred(self, base: str) -> str:
        return base + "\N{COMBINING MACRON}"

    def root(self, body: str, is_atom: bool) -> str:
        return f"√{body}" if is_atom else f"√({body})"
