"""Reports for a terminal, a pipe or a text file."""

import os
import re
from collections.abc import Sequence
from typing import IO

from rich.text import Text as Styled

from lyapsym.language.errors import counted, harmless
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.method import FLOW, GD, SGD
from lyapsym.report import answer, phrases
from lyapsym.report.derivation import derivation, outline
from lyapsym.report.document import Block, Display, Paragraph, Statement, Subheading
from lyapsym.report.model import Check, Report, sentence
from lyapsym.report.page import COLOURS, GLUE, Page
from lyapsym.report.problem_text import describe_problem
from lyapsym.report.prose import Text, Voice, spelled
from lyapsym.report.typesetting.unicode import UnicodeTypesetter

_MOST_FACTS = 6
_STEPPING = (GD, SGD)


class TypesetPage(Page):
    """A page whose formulas are set in Unicode, where the stream has it."""

    def __init__(self, stream: IO[str] | None, steps_name: str = "T", verbose: bool = False) -> None:
        super().__init__(stream)
        self._typesetter = UnicodeTypesetter(steps_name)
        self.verbose = verbose
        self.voice = Voice.of(verbose)

    def styled(self, text: Text, style: str = "") -> Styled:
        return Styled.assemble((spelled(text, harmless, self._mathematics, "`{}`".format), style))

    def plain(self, text: Text) -> str:
        return self.styled(text).plain.replace(GLUE, " ")

    def _mathematics(self, node: Node) -> str:
        formula = self._typesetter.inline(node) if self.is_unicode else unparse(node).replace("…", "...")
        return self._glued(formula)

    def _glued(self, formula: str) -> str:
        """A short formula is never broken across lines, and a long one not within its short brackets."""
        unbroken = r".*" if len(formula) <= self.width // 2 - 4 else r"\([^()]{,24}\)|⟨[^⟩]{,24}⟩|‖[^ ][^‖]{,12}‖"
        return re.sub(unbroken, lambda found: found[0].replace(" ", GLUE), formula)


def render(report: Report, verbose: bool = False, stream: IO[str] | None = None) -> str:
    """Fitted to `stream`, or as plain text for a file."""
    page = TypesetPage(stream, report.steps_name, verbose)
    _show_title(page, report)
    _show_answer(page, report)
    page.heading("Setting")
    page.line(page.styled(describe_problem(report, page.voice)), indent=2)
    _show_functions(page, report)
    _show_derivation(page, report)
    page.heading("Checks")
    _show_checks(page, report)
    facts = phrases.facts(report, page.voice)
    if len(facts) > _MOST_FACTS and not verbose:
        facts = [[f"{len(facts)} inequalities, which -v lists."]]
    remarks = {"Facts used": facts, "Notes": phrases.notes(report, page.voice)}
    for heading, entries in remarks.items():
        if entries:
            page.heading(heading)
            page.rows([(Styled("-"), page.styled(entry)) for entry in entries])
    verdict = (report.verdict, COLOURS[report.verdict])
    page.line(Styled.assemble("\nVerdict: ", verdict, f". {phrases.tally(report)}."))
    return page.finished()


def _show_title(page: TypesetPage, report: Report) -> None:
    source = page.styled([f"  {report.source}"], "dim") if report.title else Styled()
    page.line(page.styled([report.title or report.source], "bold") + source)


def _show_answer(page: TypesetPage, report: Report) -> None:
    page.rule("Answer")
    rows = []
    for entry in answer.entries(report, page.voice):
        colour = COLOURS[entry.verdict]
        for k, (word, text) in enumerate(entry.rows):
            is_prominent = word in ("step", "with", "rate", "count") and entry.label != FLOW.label
            style = "bold green" if is_prominent else "dim" if word == "kind" else ""
            side = Styled(word, colour if word in (entry.verdict, "none") else "dim")
            rows.append((page.styled([entry.label * (k == 0)], "bold"), side, page.styled(text, style)))
    page.rows(rows)
    if reading := answer.reading(report, page.voice):
        page.line(page.styled(reading, "dim"), indent=2)
    page.rule()


def _show_functions(page: TypesetPage, report: Report) -> None:
    shown = [function for name, function in report.functions.items() if page.verbose or name != "grad_F"]
    page.rows(
        [
            (
                Styled(function.origin, "magenta" if function.origin == "found" else "dim"),
                page.styled(phrases.definition(function, page.voice)),
            )
            for function in shown
        ]
    )


def _show_derivation(page: TypesetPage, report: Report) -> None:
    if page.verbose and report.guarantees:
        page.heading("Derivation")
        _show_blocks(page, derivation(report, page.voice))
    elif shown := [x for x in phrases.shown_guarantees(report, False) if x.proof and x.algorithm != FLOW.name]:
        page.heading("Derivation, in outline (in full with -v, or -o FILE.html)")
        page.rows([(Styled(x.check or x.method.label), page.styled(outline(report, x, page.voice))) for x in shown])


def _show_blocks(page: TypesetPage, blocks: Sequence[Block], lead: Styled | None = None) -> None:
    """`lead` opens the first paragraph."""
    for block in blocks:
        match block:
            case Subheading(text):
                page.line(Styled(" "))
                page.line(page.styled([text], "bold"), indent=2)
            case Paragraph(text):
                page.line((lead or Styled()) + page.styled(text), indent=2)
            case Display(text, mark, label):
                page.line(page.styled([*text, mark]) + page.styled([f"   ({label})" * bool(label)], "dim"), indent=6)
            case Statement(kind, number, name, body, proof):
                page.line(Styled(" "))
                _show_blocks(page, body, page.styled([f"{kind} {number} ({name}). "], "bold"))
                _show_blocks(page, proof, Styled.assemble(("Proof. ", "italic")))
        lead = None


def _show_checks(page: TypesetPage, report: Report) -> None:
    gathered = [] if page.verbose else [check.id for check in report.checks if check.verdict == "assumed"]
    rows = [
        (
            Styled(check.verdict.ljust(7, GLUE), COLOURS[check.verdict]),
            page.styled([check.id]),
            _explanation(page, check),
        )
        for check in report.checks
        if check.id not in gathered
    ]
    if gathered:
        page.rows([(Styled("assumed", COLOURS["assumed"]), page.styled([", ".join(gathered)]))])
    page.rows(rows)


def _explanation(page: TypesetPage, check: Check) -> Styled:
    """The answer has said why one is refuted or unknown."""
    reason = check.reason if check.verdict in ("proved", "assumed") else ""
    opening = [
        page.styled(page.voice.prose(sentence(check.statement))),
        page.styled(page.voice.prose(sentence(reason)), "dim"),
    ]
    if phrases.trusts_solver(check):
        opening.append(Styled(f"Trusts{GLUE}z3.", "yellow"))
    elif page.verbose and check.verdict == "proved":
        opening.append(Styled("Certified.", "green"))
    steps = phrases.steps_of_proof(check, page.voice) if page.verbose else []
    lines = [Styled.assemble(("Step: ", "dim"), page.styled(text)) for text in steps]
    return Styled("\n").join([Styled(" ").join(filter(None, opening)), *lines])


def render_summary(outcomes: Sequence[tuple[str, Report | SpecError]], stream: IO[str] | None = None) -> str:
    """A row for each file."""
    page = TypesetPage(stream)
    rows = [[Styled(title, "bold") for title in ("file", "verdict", "checks", *(method.label for method in _STEPPING))]]
    verdicts = []
    folder = os.path.commonprefix([source for source, _ in outcomes]).rpartition(os.sep)[0]
    for source, outcome in outcomes:
        verdict = "error" if isinstance(outcome, SpecError) else outcome.verdict
        cells: list[Text] = [["bad input"]] if isinstance(outcome, SpecError) else _summary_cells(outcome)
        rows.append(
            [
                page.styled([source.removeprefix(folder + os.sep) if folder else source]),
                Styled(verdict, COLOURS[verdict]),
                *map(page.styled, cells),
            ]
        )
        verdicts.append(verdict)
    page.rule("Summary")
    page.rows(rows)
    page.rule()
    counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in COLOURS if verdict in verdicts]
    page.line(
        Styled(f"{counted(len(outcomes), 'file')}{f' in {harmless(folder)}' * bool(folder)}: {', '.join(counts)}.")
    )
    return page.finished().removeprefix("\n")


def _summary_cells(report: Report) -> list[Text]:
    settled = sum(check.verdict in ("proved", "assumed") for check in report.checks)
    best = [report.best(method.name) for method in _STEPPING]
    orders: list[Text] = [[found and found.order or "-"] for found in best]
    return [[f"{settled}/{len(report.checks)}"], *orders]
