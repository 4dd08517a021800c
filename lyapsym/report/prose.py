"""Text that no format has spelled yet: words, formula trees and code, side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lyapsym.language.errors import harmless
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, unparse, walk
from lyapsym.language.vocabulary import KEYWORDS
from lyapsym.report.decimals import are_equal, rounded

BRIEF_FORMULA = 240
"""Characters of a formula that a short report shows."""
FULL_FORMULA = 6000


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


def prose(text: str, longest: int = FULL_FORMULA) -> Text:
    """English with formulas between backticks."""
    parts = enumerate(text.split("`"))
    return [
        _abridged(part, longest) if index % 2 else harmless(part.replace("\n", " ")) for index, part in parts if part
    ]


def _abridged(text: str, longest: int) -> Piece:
    if text in KEYWORDS:
        return Code(text)
    return formula(text) if len(text) <= longest else f"(a formula of {len(text):,} characters, given by --json)"


def related(left: str, relation: str, right: str, longest: int = FULL_FORMULA) -> Text:
    """`left relation right`, with decimals beside long constants, or in their place where they are too long."""
    first = formula(left)
    exact = formula(right) if len(right) <= 2 * FULL_FORMULA else Code(right)
    if isinstance(first, Code) or isinstance(exact, Code):
        return [first, f" {relation} ", _abridged(right, longest)]
    short = rounded(exact)
    if short and len(unparse(short)) > longest:
        short = None
    if short and are_equal(exact, short):
        exact, short = min(exact, short, key=lambda node: len(unparse(node)) + 2 * (node is short)), None
    if len(right) <= longest:
        sides, relations = ((first, exact, short), f"{relation} ~=") if short else ((first, exact), relation)
        return [Node("compare", sides, relations)]
    if short:
        return [Node("compare", (first, short), relation), " (rounded; --json has it exactly)"]
    return [first, f" {relation} ", _abridged(right, longest)]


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
