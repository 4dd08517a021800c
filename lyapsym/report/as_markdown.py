"""Reports as Markdown, with the mathematics between dollar signs."""

import re
from collections.abc import Sequence

from lyapsym.language.tree import Node
from lyapsym.report.article import compose
from lyapsym.report.document import Answer, Block, Display, Heading, Items, Paragraph, Subheading, fits_stacked
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, spelled
from lyapsym.report.typesetting.latex import LatexTypesetter, escape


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
        case Subheading(text):
            return f"### {_escape(text)}"
        case Answer(answers):
            return "\n".join(
                f"- **{_escape(entry.label)}**"
                + "".join(f"\n  - *{word}* {_text(text, typesetter)}" for word, text in entry.rows)
                for entry in answers
            )
        case Display([Node() as node], mark, label) if fits_stacked(node):
            tag = rf" \qquad \text{{({escape(label)})}}" * bool(label)
            return f"$$\n{typesetter.displayed(node)}{mark}{tag}\n$$"
        case Display(text, mark, label):
            return _text([*text, mark, f" ({label})" * bool(label)], typesetter)
        case Paragraph(text):
            return _text(text, typesetter)
        case Items(entries):
            return "\n".join(
                f"- **({_escape(label)})** " + "\n  - ".join(_text(text, typesetter) for text in paragraphs)
                for label, paragraphs in entries
            )
    statement = f"**{block.kind} {block.number}** ({_escape(block.name)}). {_blocks(block.body, typesetter)}"
    return f"{statement}\n\n*Proof.* {_blocks(block.proof, typesetter)} ∎"


def _text(text: Text, typesetter: LatexTypesetter) -> str:
    return spelled(
        text, _escape, lambda node: f"${typesetter.inline(node)}$", lambda code: f"`{code.replace('`', '‘')}`"
    )
