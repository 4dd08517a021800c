"""Reports as one HTML page that needs no network and no script, or as a fragment for a notebook."""

import re
from collections.abc import Sequence
from html import escape

from lyapsym.language.errors import harmless
from lyapsym.language.tree import Node
from lyapsym.report.article import compose
from lyapsym.report.document import Block, Display, Heading, Items, Paragraph, fits_stacked
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, spelled
from lyapsym.report.typesetting.mathml import MathmlTypesetter

_STYLE = """<style>
.lyapsym { max-width: 50rem; margin: 1rem auto; padding: 0 1rem; overflow-wrap: anywhere;
  font: 1.05rem/1.6 "Latin Modern Roman", Cambria, Georgia, serif; }
.lyapsym h1 { margin-bottom: 0; line-height: 1.2; }
.lyapsym .summary { margin-top: .3rem; padding-left: .6rem; border-left: .3rem solid #2a8a4a; }
.lyapsym .refuted { border-color: #d03030; }
.lyapsym .unknown { border-color: #d09a10; }
.lyapsym .display { margin: .6rem 0; padding: .2rem 0; overflow: auto hidden; text-align: center; }
.lyapsym .statement { margin-top: 1.4rem; padding: .1rem 1rem; border-radius: .3rem; background: #7d96c81f; }
.lyapsym dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .3rem 1rem; }
.lyapsym dt { font-weight: bold; float: none; width: auto; }
.lyapsym dd { margin: 0; float: none; width: auto; }
.lyapsym dd p { margin: 0; }
.lyapsym .end { margin-top: -1rem; text-align: right; }
</style>"""


def render(reports: Sequence[Report], verbose: bool) -> str:
    title = escape(harmless(", ".join(report.title or report.source for report in reports[:3])))
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta name="color-scheme" content="light dark">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>{title}</title>",
        _STYLE,
    ]
    body = [_article(report, verbose) for report in reports]
    return "\n".join(
        ['<!doctype html>\n<html lang="en">\n<head>', *head, "</head>\n<body>", *body, "</body>\n</html>\n"]
    )


def render_fragment(report: Report) -> str:
    return _STYLE + _article(report, verbose=False)


def _article(report: Report, verbose: bool) -> str:
    article = compose(report, verbose)
    return (
        '<div class="lyapsym tex2jax_ignore mathjax_ignore">\n'  # A notebook would read a title's `$` as mathematics.
        f'<h1>{escape(article.title)}</h1>\n<p class="summary {report.verdict}">{escape(article.summary)}</p>\n'
        f"{_blocks(article.blocks, MathmlTypesetter(report.steps_name))}\n</div>"
    )


def _blocks(blocks: list[Block], typesetter: MathmlTypesetter, lead: str = "") -> str:
    """`lead` opens the first paragraph."""
    return "\n".join(_block(block, typesetter) for block in blocks).replace("<p>", f"<p>{lead}", 1)


def _block(block: Block, typesetter: MathmlTypesetter) -> str:
    match block:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Paragraph(text):
            return f"<p>{_text(text, typesetter)}</p>"
        case Display([Node() as node, "."]) if fits_stacked(node):
            return f'<div class="display"><math display="block">{typesetter.displayed(node)}<mi>.</mi></math></div>'
        case Display(text):
            return f'<div class="display">{_text(text, typesetter)}</div>'
        case Items(entries):
            items = [
                f"<dt>({escape(label)})</dt><dd>{_blocks([*map(Paragraph, paragraphs)], typesetter)}</dd>"
                for label, paragraphs in entries
            ]
            return "\n".join(["<dl>", *items, "</dl>"])
    statement = _blocks(block.body, typesetter, f"<b>{block.kind}</b> ({escape(block.name)}). ")
    proof = _blocks(block.proof, typesetter, "<i>Proof.</i> ")
    return f'<div class="statement">{statement}</div>\n{proof}\n<p class="end">∎</p>'


def _text(text: Text, typesetter: MathmlTypesetter) -> str:
    html = spelled(text, escape, typesetter.breakable, lambda code: f"<code>{escape(code)}</code>")
    return re.sub("</math>([.,;:])", r"<mtext>\1</mtext></math>", html)  # Or a line could start with the mark.
