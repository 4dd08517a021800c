"""Formulas and text for pdflatex, in ASCII."""

import re
import textwrap
import unicodedata

from lyapsym.language.vocabulary import UNRESERVED
from lyapsym.report.typesetting.walker import GREEK, Joint, StackingTypesetter

_MATH = {glyph: rf"\{name}" for name, glyph in GREEK.items()} | {
    **{"ε": r"\varepsilon", "φ": r"\varphi", "−": "-", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx"},
    **{"∈": r"\in", "×": r"\times", "·": r"\cdot", "∇": r"\nabla", "∑": r"\sum", "⊤": r"\top", "∞": r"\infty"},
    **{"ℝ": r"\mathbb{R}", "𝔼": r"\mathbb{E}", "⟨": r"\langle", "⟩": r"\rangle", "‖": r"\Vert", "′": "{}'"},
    **{"→": r"\to", "∘": r"\circ", "⊂": r"\subset", "≺": r"\prec", "ℓ": r"\ell"},
    **{"√": r"\surd", "∂": r"\partial", "∫": r"\int", "±": r"\pm", "⪯": r"\preceq", "⪰": r"\succeq", "≻": r"\succ"},
}
_BARS = {"||": (r"\lvert", r"\rvert"), "‖‖": (r"\lVert", r"\rVert")}
_TEXT = {character: rf"\{character}" for character in "#$%&_{}"} | {
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"},
    **{"[": "{[}", "]": "{]}", "-": "-{}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "…": r"\ldots{}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", "`'^~=u.\"rHvck", strict=True)
)
_WITHOUT_A_COMMAND = ("tr", "if", "abs", "sqrt", *UNRESERVED)
_DIGITS_UNBROKEN = 30
_LONGEST_UNBROKEN_LIST = 50


def escape(text: str) -> str:
    """Text that TeX prints and never obeys. A character that its standard fonts lack is shown by its code point."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


def _escape_character(character: str) -> str:
    if character in _TEXT or " " <= character <= "~":
        return _TEXT.get(character, character)
    if character in _MATH:
        return rf"\ensuremath{{{_MATH[character]}}}"
    plain = unicodedata.normalize("NFKD", character)
    if len(plain) == 2 and plain[0].isascii() and plain[1] in _ACCENTS:
        return rf"\{_ACCENTS[plain[1]]}{{{plain[0]}}}"
    if plain == character or not all(part.isascii() or part in _MATH for part in plain):
        return f"{{[}}U+{ord(character):04X}{{]}}"
    kind = unicodedata.decomposition(character).partition(" ")[0]
    command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(kind, "")
    return f"{command}{{{escape(plain)}}}"


class LatexTypesetter(StackingTypesetter):
    def number(self, digits: str) -> str:
        return r"\allowbreak ".join(textwrap.wrap(digits, _DIGITS_UNBROKEN)).replace("…", r"{\ldots}")

    def letters(self, name: str) -> str:
        if name in _MATH or (len(name) == 1 and name.isascii()):
            return _MATH.get(name, name)
        return rf"\mathit{{{escape(name)}}}" if name.isascii() else rf"\textit{{{escape(name)}}}"

    def word(self, name: str) -> str:
        return rf"\operatorname{{{name}}}" if name in _WITHOUT_A_COMMAND else f"\\{name}"

    def symbol(self, glyph: str) -> str:
        return _MATH.get(glyph, glyph)

    def infix(self, glyph: str) -> str:
        return {"and": r" \text{ and } ", ",": ", "}.get(glyph, f" {self.symbol(glyph)} ")

    def times(self, joint: Joint) -> str:
        return {"dot": r" \cdot ", "beside": " ", "coefficient": ""}[joint]

    def row(self, *parts: str) -> str:
        text = ""
        for part in parts:
            would_lengthen_a_command = part[:1].isalpha() and re.search(r"\\[A-Za-z]+$", text[-20:])
            text += f" {part}" if would_lengthen_a_command else part
        return text

    def fenced(self, fences: str, body: str) -> str:
        left, right = _BARS.get(fences) or map(self.symbol, fences)
        if len(body) > _LONGEST_UNBROKEN_LIST:
            body = body.replace(", ", r",\allowbreak ")
        if r"\begin" in body:
            return rf"\left{left} {body} \right{right}"
        if r"\frac" in body or r"\sum" in body:
            return rf"\biggl{left} {body} \biggr{right}"  # Unlike with \left, a line may break inside.
        return f"{left} {body} {right}" if left.startswith("\\") else left + body + right

    def scripted(self, base: str, below: str = "", above: str = "") -> str:
        text = f"{{{base}}}" if below and "_" in base else base
        return text + (f"_{{{below}}}" if below else "") + (f"^{{{above}}}" if above else "")

    def differential(self, name: str) -> str:
        return rf"\,d{name}"

    def barred(self, base: str) -> str:
        return rf"\bar{{{base}}}"

    def root(self, body: str, is_atom: bool) -> str:
        return rf"\sqrt{{{body}}}"

    def fraction(self, numerator: str, denominator: str) -> str:
        return rf"\frac{{{numerator}}}{{{denominator}}}"

    def matrix(self, rows: list[list[str]]) -> str:
        body = r" \\ ".join(" & ".join(f"{{{entry}}}" for entry in row) for row in rows)
        return rf"\left[\begin{{array}}{{{'c' * max(map(len, rows))}}} {body} \end{{array}}\right]"

    def cases(self, then: str, condition: str, otherwise: str) -> str:
        first, second = rf"{{{then}}} & \text{{if }} {condition}", rf"{{{otherwise}}} & \text{{otherwise}}"
        return rf"\begin{{cases}} {first} \\ {second} \end{{cases}}"
