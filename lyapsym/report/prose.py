"""Text that no format has spelled yet: words, formula trees and code, side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lyapsym.language.errors import harmless
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, unparse, walk
from lyapsym.language.vocabulary import KEYWORDS
from lyapsym.report.decimals import in_digits, readable

BRIEF_FORMULA = 240
"""Characters of a formula that a short report shows."""
FULL_FORMULA = 6000
_LONG_CONSTANT = 30


@dataclass(frozen=True)
class Code:
    """Shown as it is typed."""

    text: str


Piece = str | Node | Code
Text = list[Piece]


def formula(text: str) -> Node | Code:
    try:
        node = parse_formula(text)
    except SpecError:
        return Code(text)
    return Code(text) if any(part.op in ("string", "span") for part in walk(node)) else node


@dataclass(frozen=True)
class Voice:
    """How much of a formula is shown."""

    longest: int = FULL_FORMULA
    is_exact: bool = False
    """Every digit, and the exact form of each guarantee."""

    @staticmethod
    def of(verbose: bool, longest: int = BRIEF_FORMULA) -> "Voice":
        return Voice(FULL_FORMULA if verbose else longest, verbose)

    def prose(self, text: str) -> Text:
        """English with formulas between backticks."""
        parts = enumerate(text.split("`"))
        return [
            self._piece(part) if index % 2 else harmless(part.replace("\n", " ").replace(".  ", ". "))
            for index, part in parts
            if part
        ]

    def _piece(self, text: str) -> Piece:
        piece = Code(text) if text in KEYWORDS or len(text) > 2 * FULL_FORMULA else formula(text)
        if isinstance(piece, Node):
            piece = readable(piece, self.is_exact)
        length = len(unparse(piece) if isinstance(piece, Node) else text)
        return piece if length <= self.longest else f"(a formula of {len(text):,} characters, given by --json)"

    def value(self, text: str) -> Text:
        """A constant by its first digits, or else the formula."""
        piece = formula(text) if len(text) <= 2 * FULL_FORMULA else None
        return [isinstance(piece, Node) and not self.is_exact and in_digits(piece) or self._piece(text)]

    def related(self, left: str, relation: str, right: str) -> Text:
        """`left relation right`, with the first digits of a constant beside it, or in its place if it is long."""
        first, second = formula(left), self._piece(right)
        whole = formula(right) if len(right) <= 2 * FULL_FORMULA else None
        digits = in_digits(whole) if isinstance(whole, Node) else None
        is_long = not isinstance(second, Node) or (not self.is_exact and len(unparse(second)) > _LONG_CONSTANT)
        if digits and (is_long or isinstance(second, Node) and "…" in unparse(second)):
            second = digits
        if not (isinstance(first, Node) and isinstance(second, Node)):
            return [first, f" {relation} ", second]
        if digits and digits != second and in_digits(second):
            return [Node("compare", (first, second, digits), f"{relation} =")]
        return [Node("compare", (first, second), relation)]


def spelled(
    text: Text, words: Callable[[str], str], mathematics: Callable[[Node], str], code: Callable[[str], str]
) -> str:
    """The text in one format, given how that format spells each kind of piece."""
    return "".join(
        mathematics(piece)
        if isinstance(piece, Node)
        else code(harmless(piece.text))
        if isinstance(piece, Code)
        else words(piece)
        for piece in text
    )


def joined(texts: Iterable[Text], separator: str = ", ", last: str | None = None) -> Text:
    parts = [text for text in texts if text]
    result: Text = []
    for index, text in enumerate(parts):
        if index:
            result.append(last if last and index == len(parts) - 1 else separator)
        result += text
    return result


def listed(texts: Iterable[Text]) -> Text:
    return joined(texts, ", ", " and ")
