"""Reports as Markdown, with the mathematics between dollar signs."""

import re
from collections.abc import Sequence

from lyapsym.language.tree import Node
from lyapsym.report.article import compose
from lyapsym.report.document import Block, Display, Heading, Items, Paragraph, fits_stacked
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, spelled
from lyapsym.report.typesetting.latex import LatexTypesetter


def render(reports: Sequence[Report], verbose: bool) -> str:
    parts = []
    for report in reports:
        article = compose(report, verbose)
        parts += [f"# {_escape(article.title)}", _escape(article.summary)]
        parts.append(_blocks(article.blocks, LatexTypesetter(report.steps_name)))
    return "\n\n".join(parts) + "\n"


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#$&|~]|^[-+](?= )|(?<=\w):(?=//)", r"\\\g<0>", text)


def _blocks(blocks: list[Block], typesetter: LatexTypesetter) -> str:
    return "\n\n".join(_block(block, typesetter) for block in blocks)


def _block(block: Block, typesetter: LatexTypesetter) -> str:
    match block:
        case Heading(text):
            return f"## {_escape(text)}"
        case Display([Node() as node, "."]) if fits_stacked(node):
            return f"$$\n{typesetter.displayed(node)}.\n$$"
        case Paragraph(text) | Display(text):
            return _text(text, typesetter)
        case Items(entries):
            return "\n".join(
                f"- **({_escape(label)})** " + "\n  - ".join(_text(text, typesetter) for text in paragraphs)
                for label, paragraphs in entries
            )
    statement = f"**{block.kind}** ({_escape(block.name)}). {_blocks(block.body, typesetter)}"
    return f"{statement}\n\n*Proof.* {_blocks(block.proof, typesetter)} ∎"


def _text(text: Text, typesetter: LatexTypesetter) -> str:
    return spelled(
        text, _escape, lambda node: f"${typesetter.inline(node)}$", lambda code: f"`{code.replace('`', '‘')}`"
    )
