"""Reports as one HTML page that needs no network and no script, or as a fragment for a notebook."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from lyapsym.language.errors import harmless
from lyapsym.language.tree import Node
from lyapsym.report.article import compose
from lyapsym.report.chart import charts
from lyapsym.report.document import Answer, Block, Display, Heading, Items, Paragraph, Subheading, fits_stacked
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
.lyapsym .display { display: flex; align-items: center; gap: 1rem; margin: .6rem 0; }
.lyapsym .display div { flex: 1; padding: .2rem 0; overflow: auto hidden; text-align: center; }
.lyapsym .tag { max-width: 30%; text-align: right; }
.lyapsym .answer { width: 100%; border-collapse: collapse; font-size: inherit; }
.lyapsym .answer th, .lyapsym .answer td { padding: .1rem .6rem; text-align: left; vertical-align: baseline; }
.lyapsym .answer th, .lyapsym .word { width: 1%; white-space: nowrap; }
.lyapsym .answer th { border-left: .3rem solid #2a8a4a; }
.lyapsym .answer .refuted th { border-left-color: #d03030; }
.lyapsym .answer .unknown th { border-left-color: #d09a10; }
.lyapsym .first { border-top: 1px solid #8884; }
.lyapsym .word { opacity: .65; }
.lyapsym img { max-width: 100%; margin-top: 1rem; }
.lyapsym .charts svg { width: 24rem; max-width: 100%; margin-top: 1rem; }
.lyapsym .statement { margin-top: 1.4rem; padding: .1rem 1rem; border-radius: .3rem; background: #7d96c81f; }
.lyapsym dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .3rem 1rem; }
.lyapsym dt { font-weight: bold; float: none; width: auto; }
.lyapsym dd { margin: 0; float: none; width: auto; }
.lyapsym dd p { margin: 0; }
.lyapsym .end { margin-top: -1rem; text-align: right; }
</style>"""


def render(reports: Sequence[Report], verbose: bool, figure: bytes = b"") -> str:
    """`figure` is an SVG drawing of real runs, which takes the place of the charts of the bounds."""
    title = escape(harmless(", ".join(report.title or report.source for report in reports[:3])))
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta name="color-scheme" content="light dark">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; """
        """img-src data:">""",
        f"<title>{title}</title>",
        _STYLE,
    ]
    body = [_article(report, verbose, figure) for report in reports]
    return "\n".join(
        ['<!doctype html>\n<html lang="en">\n<head>', *head, "</head>\n<body>", *body, "</body>\n</html>\n"]
    )


def render_fragment(report: Report) -> str:
    return _STYLE + _article(report, verbose=False)


def _article(report: Report, verbose: bool, figure: bytes = b"") -> str:
    article, typesetter = compose(report, verbose), MathmlTypesetter(report.steps_name)
    image = f'<img alt="Real runs beside the bounds" src="data:image/svg+xml;base64,{b64encode(figure).decode()}">'
    setting = article.blocks.index(Heading("Setting"))
    first, rest = (_blocks(part, typesetter) for part in (article.blocks[:setting], article.blocks[setting:]))
    return (
        '<div class="lyapsym tex2jax_ignore mathjax_ignore">\n'  # A notebook would read a title's `$` as mathematics.
        f'<h1>{escape(article.title)}</h1>\n<p class="summary {report.verdict}">{escape(article.summary)}</p>\n'
        f"{first}\n{image if figure else charts(report)}\n{rest}\n</div>"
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
        case Subheading(text):
            return f"<h3>{escape(text)}</h3>"
        case Answer(entries):
            rows = [
                f'<tr class="{entry.verdict}{" first" * (k == 0)}"><th>{escape(entry.label) * (k == 0)}</th>'
                f'<td class="word">{escape(word)}</td><td>{_text(text, typesetter)}</td></tr>'
                for entry in entries
                for k, (word, text) in enumerate(entry.rows)
            ]
            return "\n".join(['<table class="answer">', *rows, "</table>"])
        case Display([Node() as node], mark, label) if fits_stacked(node):
            return _display(f'<math display="block">{typesetter.displayed(node)}<mi>{mark}</mi></math>', label)
        case Display(text, mark, label):
            return _display(_text([*text, mark], typesetter), label)
        case Items(labelled):
            items = [
                f"<dt>({escape(label)})</dt><dd>{_blocks([*map(Paragraph, paragraphs)], typesetter)}</dd>"
                for label, paragraphs in labelled
            ]
            return "\n".join(["<dl>", *items, "</dl>"])
    statement = _blocks(block.body, typesetter, f"<b>{block.kind} {block.number}</b> ({escape(block.name)}). ")
    proof = _blocks(block.proof, typesetter, "<i>Proof.</i> ")
    return f'<div class="statement">{statement}</div>\n{proof}\n<p class="end">∎</p>'


def _display(body: str, label: str) -> str:
    tag = f'<span class="tag">({escape(label)})</span>' * bool(label)
    return f'<div class="display"><div>{body}</div>{tag}</div>'


def _text(text: Text, typesetter: MathmlTypesetter) -> str:
    html = spelled(text, escape, typesetter.breakable, lambda code: f"<code>{escape(code)}</code>")
    return re.sub("</math>([.,;:])", r"<mtext>\1</mtext></math>", html)  # Or a line could start with the mark.
