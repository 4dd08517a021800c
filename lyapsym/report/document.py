"""The parts of a document, whatever its format."""

from dataclasses import dataclass

from lyapsym.language.tree import Node, unparse
from lyapsym.report.answer import Entry
from lyapsym.report.prose import Text

_LONGEST_STACKED = 110


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Answer:
    entries: list[Entry]


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Display:
    """A formula on a line of its own."""

    text: Text
    mark: str
    """The punctuation after it."""
    label: str = ""


@dataclass(frozen=True)
class Items:
    entries: list[tuple[str, list[Text]]]
    """A label, and the paragraphs under it."""


@dataclass(frozen=True)
class Statement:
    kind: str
    """"Theorem" or "Lemma"."""
    number: int
    name: str
    body: list["Block"]
    proof: list["Block"]


Block = Heading | Subheading | Answer | Paragraph | Display | Items | Statement


@dataclass(frozen=True)
class Article:
    title: str
    summary: str
    blocks: list[Block]


def fits_stacked(node: Node) -> bool:
    """A stacked fraction cannot be broken across lines, so a long formula is set flat."""
    return len(unparse(node)) <= _LONGEST_STACKED
