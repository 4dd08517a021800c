"""Reports as a standalone LaTeX document."""

import textwrap
from collections.abc import Sequence

from lyapsym.language.tree import Node
from lyapsym.report.article import compose
from lyapsym.report.document import Answer, Block, Display, Heading, Items, Paragraph, Subheading, fits_stacked
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, spelled
from lyapsym.report.typesetting.latex import LatexTypesetter, escape

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,amssymb,amsthm}
\usepackage[margin=1in]{geometry}
\theoremstyle{definition}
\newtheorem{theorem}{Theorem}
\newtheorem{lemma}{Lemma}
\newcommand{\answer}[3]{{\parskip=0.15em\raggedright\hangindent=10.5em
  \makebox[5.5em][l]{\textbf{#1}}\makebox[5em][l]{\textit{#2}}#3\par}}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\setlength{\emergencystretch}{6em}
\begin{document}
"""


def render(reports: Sequence[Report], verbose: bool) -> str:
    body = "\n\\clearpage\n".join(_article(report, verbose) for report in reports)
    lines = [textwrap.fill(line, 110, break_long_words=False, break_on_hyphens=False) for line in body.splitlines()]
    return _PREAMBLE + "\n".join(lines) + "\n\\end{document}\n"


def _article(report: Report, verbose: bool) -> str:
    article = compose(report, verbose)
    title = rf"{{\LARGE {escape(article.title)}\par}} {{\small {escape(article.summary)}\par}}"
    opening = _environment("center", title + "\n") + "\n\\setcounter{theorem}{0}\\setcounter{lemma}{0}\n"
    return opening + _blocks(article.blocks, LatexTypesetter(report.steps_name))


def _blocks(blocks: list[Block], typesetter: LatexTypesetter) -> str:
    source, previous = "", None
    for block in blocks:
        is_attached = previous is None or isinstance(previous, Display) or isinstance(block, Display)
        source += "\n" * (not is_attached) + _block(block, typesetter) + "\n"
        previous = block
    return source


def _block(block: Block, typesetter: LatexTypesetter) -> str:
    match block:
        case Heading(text):
            return rf"\section*{{{escape(text)}}}"
        case Paragraph(text):
            return _text(text, typesetter)
        case Subheading(text):
            return rf"\subsection*{{{escape(text)}}}"
        case Answer(answers):
            rows = [
                rf"\answer{{{escape(entry.label) * (k == 0)}}}{{{escape(word)}}}{{{_text(text, typesetter)}}}"
                + r"\medskip" * (k == len(entry.rows) - 1)
                for entry in answers
                for k, (word, text) in enumerate(entry.rows)
            ]
            return "\n".join(rows)
        case Display([Node() as node], mark, label) if fits_stacked(node):
            tag = rf" \tag{{{escape(label)}}}" * bool(label)
            return rf"\[ {typesetter.displayed(node)}{mark}{tag} \]"
        case Display(text, mark, label):  # In a paragraph, TeX breaks the lines.
            tag = rf"\quad({escape(label)})" * bool(label)
            return _environment("center", f"{_text([*text, mark], typesetter)}{tag}\n")
        case Items(entries):
            items = [
                rf"\item[\textup{{({escape(label)})}}] " + "\n\n".join(_text(text, typesetter) for text in paragraphs)
                for label, paragraphs in entries
            ]
            return _environment("description", "\\setlength{\\itemsep}{0pt}\n" + "\n".join(items) + "\n")
    statement = _environment(block.kind.lower(), _blocks(block.body, typesetter), f"[{escape(block.name)}]")
    proof = _blocks(block.proof, typesetter)
    return statement + "\n" + _environment("proof", proof)


def _environment(name: str, body: str, option: str = "") -> str:
    return f"\\begin{{{name}}}{option}\n{body}\\end{{{name}}}"


def _text(text: Text, typesetter: LatexTypesetter) -> str:
    return spelled(
        text, escape, lambda node: f"${typesetter.inline(node)}$", lambda code: rf"\texttt{{{escape(code)}}}"
    )
