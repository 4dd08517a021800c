"""Reports for a terminal, a pipe or a text file."""

import os
import re
from collections.abc import Sequence
from typing import IO

from rich.text import Text as Styled

from lyapsym.language.errors import counted, harmless
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.method import METHODS, Method
from lyapsym.report import phrases
from lyapsym.report.model import Check, Guarantee, Report, sentence
from lyapsym.report.page import COLOURS, GLUE, Page
from lyapsym.report.problem_text import describe_problem, has_objective
from lyapsym.report.prose import BRIEF_FORMULA, FULL_FORMULA, Text, joined, prose, related, spelled
from lyapsym.report.typesetting.unicode import UnicodeTypesetter

_LABELS_WIDTH = 18
_STEPPING = [method for method in METHODS.values() if not method.is_continuous]


class TypesetPage(Page):
    """A page whose formulas are set in Unicode, where the stream has it."""

    def __init__(self, stream: IO[str] | None, steps_name: str = "T", verbose: bool = False) -> None:
        super().__init__(stream)
        self._typesetter = UnicodeTypesetter(steps_name)
        self.verbose = verbose
        self.longest = FULL_FORMULA if verbose else BRIEF_FORMULA

    def styled(self, text: Text, style: str = "") -> Styled:
        return Styled.assemble((spelled(text, harmless, self._mathematics, "`{}`".format), style))

    def _mathematics(self, node: Node) -> str:
        formula = self._typesetter.inline(node) if self.is_unicode else unparse(node)
        return f" ≈{GLUE}".join(map(self._glued, formula.split(" ≈ ")))

    def _glued(self, formula: str) -> str:
        """A short formula is never broken across lines, and a long one not within its short brackets."""
        unbroken = r".*" if len(formula) <= self.width // 2 - 4 else r"\([^()]{,24}\)|⟨[^⟩]{,24}⟩|‖[^ ][^‖]{,12}‖"
        return re.sub(unbroken, lambda found: found[0].replace(" ", GLUE), formula)


def render(report: Report, verbose: bool = False, stream: IO[str] | None = None) -> str:
    """The derivation, fitted to `stream`, or as plain text for a file."""
    page = TypesetPage(stream, report.steps_name, verbose)
    _show_title(page, report)
    if problem := describe_problem(report, page.longest):
        page.line(page.styled(problem), indent=2)
    _show_functions(page, report)
    page.heading("Checks")
    _show_checks(page, report)
    notes = [prose(sentence(note), page.longest) for note in report.notes + report.asides * verbose]
    for heading, entries in (("Facts used", phrases.facts(report, page.longest)), ("Notes", notes)):
        if entries:
            page.heading(heading)
            page.rows([(Styled("-"), page.styled(entry)) for entry in entries])
    if has_objective(report):
        _show_guarantees(page, report)
    else:
        page.line(Styled(" "))
    page.line(Styled.assemble("Verdict: ", (report.verdict, COLOURS[report.verdict]), f". {phrases.tally(report)}."))
    return page.finished()


def _show_title(page: TypesetPage, report: Report) -> None:
    source = page.styled([f"  {report.source}"], "dim") if report.title else Styled()
    page.line(page.styled([report.title or report.source], "bold") + source)


def _show_functions(page: TypesetPage, report: Report) -> None:
    shown = [function for name, function in report.functions.items() if page.verbose or name != "grad_F"]
    if shown:
        page.heading("Functions")
        page.rows(
            [
                (
                    Styled(function.origin, "magenta" if function.origin == "found" else "dim"),
                    page.styled(phrases.definition(function, page.longest)),
                )
                for function in shown
            ]
        )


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
    is_settled = check.verdict in ("proved", "assumed")
    opening = [
        page.styled(prose(sentence(check.statement), page.longest)),
        page.styled(prose(sentence(check.reason), page.longest), "dim" if is_settled else ""),
    ]
    if phrases.trusts_solver(check):
        opening.append(Styled(f"Trusts{GLUE}z3.", "yellow"))
    elif page.verbose and check.verdict == "proved":
        opening.append(Styled("Certified.", "green"))
    details = [
        *(("Step", step, "dim") for step in (phrases.steps_of_proof(check, page.longest) if page.verbose else ())),
        ("Counterexample", phrases.counterexample(check, page.longest), "red"),
        ("Advice", prose(sentence(check.advice), page.longest), "yellow"),
        ("Repair", phrases.repair(check, page.longest), "green"),
    ]
    lines = [Styled.assemble((f"{label}: ", style), page.styled(text)) for label, text, style in details if text]
    return Styled("\n").join([Styled(" ").join(filter(None, opening)), *lines])


def _show_guarantees(page: TypesetPage, report: Report) -> None:
    page.rule("Guarantees")
    rows: list[tuple[Styled, Styled, Styled]] = []
    shown: list[Guarantee] = []
    for method in METHODS.values():
        guarantees = phrases.shown_guarantees(report, method, page.verbose)
        shown += guarantees
        for guarantee in guarantees:
            for index, (label, text) in enumerate(_guarantee_lines(page, report, guarantee)):
                rows.append((Styled("" if index else method.label, "bold"), Styled(label, "dim"), text))
        if not guarantees and _is_expected(report, method):
            rows.append((Styled(method.label, "bold"), Styled("none", "yellow"), Styled("Nothing is proved for it.")))
    page.rows(rows)
    if note := phrases.start_level_note(report, shown):
        page.line(page.styled(note, "dim"), indent=2)
    page.rule()


def _is_expected(report: Report, method: Method) -> bool:
    return method in _STEPPING and (not method.is_random or any(check.id == "A3" for check in report.checks))


def _guarantee_lines(page: TypesetPage, report: Report, guarantee: Guarantee) -> list[tuple[str, Styled]]:
    leader = phrases.shown_guarantees(report, guarantee.method, verbose=False)[0]
    is_prominent = not guarantee.method.is_continuous and guarantee is leader
    emphasis = "bold green" if is_prominent else ""
    manner = joined([phrases.chance(report, guarantee), phrases.order(report, guarantee, page.longest)], "; ")
    rate = page.styled(phrases.bound(report, guarantee, page.longest), emphasis)
    remark = page.styled(["(", *manner, ")"])
    rate += Styled("  " if len(rate) + len(remark) + _LABELS_WIDTH < page.width else "\n") + remark
    basis = f"{guarantee.theorem}, from {', '.join(guarantee.rests_on)}" if guarantee.theorem else "its certificate"
    basis += "" if guarantee.certified else ". Trusts z3"
    step = related("eta", "=", guarantee.step, page.longest) if guarantee.step else []
    lines = [
        ("step", page.styled(step, emphasis)),
        ("rate", rate),
        ("if", page.styled(phrases.conditions(guarantee))),
        ("target", page.styled(phrases.target(guarantee, page.longest), emphasis)),
    ]
    if page.verbose or not guarantee.method.is_continuous:
        lines.append(("by", page.styled([basis], "dim")))
    if page.verbose:
        lines.append(("with", page.styled(phrases.constants(report, guarantee, page.longest))))
        lines.append(("proof", page.styled(phrases.argument(report, guarantee, page.longest), "dim")))
    return [(label, text) for label, text in lines if text]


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
