"""Reports for a terminal, a pipe or a text file."""

import io
import os
import re
from collections.abc import Sequence
from typing import IO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text as Styled

from lyapsym.language.errors import counted, harmless
from lyapsym.language.problem import SpecError
from lyapsym.language.tree import Node, unparse
from lyapsym.report import findings
from lyapsym.report.model import Algorithm, Check, Guarantee, Report
from lyapsym.report.prose import BRIEF_FORMULA, FULL_FORMULA, Text, joined, prose, related, sentence, spelled
from lyapsym.report.setting import describe_problem, has_objective
from lyapsym.report.typesetting.unicode import UnicodeTypesetter

_WIDEST, _FILE_WIDTH, _LABELS_WIDTH = 120, 100, 18
_GLUE = "\ue000"  # rich breaks lines even at a no-break space.
_COLOURS = {"proved": "green", "assumed": "cyan", "refuted": "bold red", "unknown": "yellow", "error": "bold red"}
_EVIDENCE = {"proved": "accepted", "assumed": "assumed", "refuted": "rejected", "unknown": "missing"}


class Page:
    """Lays text out for a stream, without writing to it. The user's words never pass through rich's markup."""

    def __init__(self, stream: IO[str] | None, steps_name: str = "T", verbose: bool = False) -> None:
        destination = Console(file=stream) if stream else Console(file=io.StringIO(), width=_FILE_WIDTH)
        is_coloured = stream is not None and stream.isatty() and not destination.is_dumb_terminal
        self.width = min(max(destination.width, 40), _WIDEST)
        self._buffer = io.StringIO()
        self._console = Console(
            file=self._buffer,
            width=self.width,
            force_terminal=True,
            force_jupyter=False,
            color_system="standard" if is_coloured and not os.environ.get("NO_COLOR") else None,
            _environ={},
        )
        self.is_unicode = destination.encoding.startswith("utf")
        self._typesetter = UnicodeTypesetter(steps_name)
        self.verbose = verbose
        self.longest = FULL_FORMULA if verbose else BRIEF_FORMULA

    def styled(self, text: Text, style: str = "") -> Styled:
        return Styled.assemble((spelled(text, harmless, self._mathematics, "`{}`".format), style))

    def _mathematics(self, node: Node) -> str:
        formula = self._typesetter.inline(node) if self.is_unicode else unparse(node)
        return f" ≈{_GLUE}".join(map(self._glued, formula.split(" ≈ ")))

    def _glued(self, formula: str) -> str:
        """A short formula is never broken across lines, and a long one not within its short brackets."""
        unbroken = r".*" if len(formula) <= self.width // 2 - 4 else r"\([^()]{,24}\)|⟨[^⟩]{,24}⟩|‖[^ ][^‖]{,12}‖"
        return re.sub(unbroken, lambda found: found[0].replace(" ", _GLUE), formula)

    def line(self, text: RenderableType, indent: int = 0) -> None:
        self._console.print(Padding.indent(text, indent), overflow="fold")

    def heading(self, title: str) -> None:
        self._console.print(Styled(f"\n{title}", "bold"))

    def rule(self, title: str = "") -> None:
        stroke = "━" if self.is_unicode else "="
        opening = f"\n{stroke * 2} {title} " if title else "\n"
        self._console.print(Styled(opening.ljust(self.width + 1, stroke)[0 if title else 1 :], "bold blue"))

    def rows(self, rows: Sequence[Sequence[Styled]]) -> None:
        table = Table.grid(padding=(0, 2, 0, 0))
        for _ in rows[0] if rows else ():
            table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*row)
        self._console.print(Padding.indent(table, 2))

    def finished(self) -> str:
        return "".join(line.rstrip() + "\n" for line in self._buffer.getvalue().replace(_GLUE, " ").splitlines())


def render(report: Report, verbose: bool = False, stream: IO[str] | None = None) -> str:
    """The derivation, fitted to `stream`, or as plain text for a file."""
    page = Page(stream, report.steps_name, verbose)
    _show_title(page, report)
    if problem := describe_problem(report, page.longest):
        page.line(page.styled(problem), indent=2)
    _show_functions(page, report)
    page.heading("Checks")
    _show_checks(page, report)
    notes = [prose(sentence(note), page.longest) for note in report.notes + report.asides * verbose]
    for heading, entries in (("Facts used", findings.facts(report, page.longest)), ("Notes", notes)):
        if entries:
            page.heading(heading)
            page.rows([(Styled("-"), page.styled(entry)) for entry in entries])
    if has_objective(report):
        _show_guarantees(page, report)
    else:
        page.line(Styled(" "))
    page.line(Styled.assemble("Verdict: ", (report.verdict, _COLOURS[report.verdict]), f". {findings.tally(report)}."))
    return page.finished()


def _show_title(page: Page, report: Report) -> None:
    source = page.styled([f"  {report.source}"], "dim") if report.title else Styled()
    page.line(page.styled([report.title or report.source], "bold") + source)


def _show_functions(page: Page, report: Report) -> None:
    shown = [function for name, function in report.functions.items() if page.verbose or name != "grad_F"]
    if shown:
        page.heading("Functions")
        page.rows(
            [
                (
                    Styled(function.origin, "magenta" if function.origin == "found" else "dim"),
                    page.styled(findings.definition(function, page.longest)),
                )
                for function in shown
            ]
        )


def _show_checks(page: Page, report: Report) -> None:
    gathered = [] if page.verbose else [check.id for check in report.checks if check.verdict == "assumed"]
    rows = [
        (
            Styled(check.verdict.ljust(7, _GLUE), _COLOURS[check.verdict]),
            page.styled([check.id]),
            _explanation(page, check),
        )
        for check in report.checks
        if check.id not in gathered
    ]
    if gathered:
        page.rows([(Styled("assumed", _COLOURS["assumed"]), page.styled([", ".join(gathered)]))])
    page.rows(rows)


def _explanation(page: Page, check: Check) -> Styled:
    is_settled = check.verdict in ("proved", "assumed")
    opening = [
        page.styled(prose(sentence(check.statement), page.longest)),
        page.styled(prose(sentence(check.reason), page.longest), "dim" if is_settled else ""),
    ]
    if findings.trusts_solver(check):
        opening.append(Styled(f"Trusts{_GLUE}z3.", "yellow"))
    elif page.verbose and check.verdict == "proved":
        opening.append(Styled("Certified.", "green"))
    details = [
        *(("Step", step, "dim") for step in (findings.steps_of_proof(check, page.longest) if page.verbose else ())),
        ("Counterexample", findings.counterexample(check, page.longest), "red"),
        ("Advice", prose(sentence(check.advice), page.longest), "yellow"),
        ("Repair", findings.repair(check, page.longest), "green"),
    ]
    lines = [Styled.assemble((f"{label}: ", style), page.styled(text)) for label, text, style in details if text]
    return Styled("\n").join([Styled(" ").join(filter(None, opening)), *lines])


def _show_guarantees(page: Page, report: Report) -> None:
    page.rule("Guarantees")
    rows: list[tuple[Styled, Styled, Styled]] = []
    shown: list[Guarantee] = []
    for algorithm, name in findings.ALGORITHMS.items():
        guarantees = findings.shown_guarantees(report, algorithm, page.verbose)
        shown += guarantees
        for guarantee in guarantees:
            for index, (label, text) in enumerate(_guarantee_lines(page, report, guarantee)):
                rows.append((Styled("" if index else name, "bold"), Styled(label, "dim"), text))
        if not guarantees and _is_expected(report, algorithm):
            rows.append((Styled(name, "bold"), Styled("none", "yellow"), Styled("Nothing is proved for it.")))
    page.rows(rows)
    if note := findings.start_level_note(report, shown):
        page.line(page.styled(note, "dim"), indent=2)
    page.rule()


def _is_expected(report: Report, algorithm: Algorithm) -> bool:
    return algorithm == "gd" or (algorithm == "sgd" and any(check.id == "A3" for check in report.checks))


def _guarantee_lines(page: Page, report: Report, guarantee: Guarantee) -> list[tuple[str, Styled]]:
    is_prominent = guarantee.algorithm != "flow" and guarantee is report.best(guarantee.algorithm)
    emphasis = "bold green" if is_prominent else ""
    manner = joined([findings.chance(report, guarantee), findings.order(report, guarantee, page.longest)], "; ")
    rate = page.styled(findings.bound(report, guarantee, page.longest), emphasis)
    remark = page.styled(["(", *manner, ")"])
    rate += Styled("  " if len(rate) + len(remark) + _LABELS_WIDTH < page.width else "\n") + remark
    basis = f"{guarantee.theorem}, from {', '.join(guarantee.rests_on)}"
    step = related("eta", "=", guarantee.step, page.longest) if guarantee.step else []
    lines = [
        ("step", page.styled(step, emphasis)),
        ("rate", rate),
        ("if", page.styled(findings.conditions(guarantee))),
        ("target", page.styled(findings.target(guarantee, page.longest), emphasis)),
    ]
    if page.verbose or guarantee.algorithm != "flow":
        lines.append(("by", page.styled([basis], "dim")))
    if page.verbose:
        lines.append(("with", page.styled(findings.constants(report, guarantee, page.longest))))
        lines.append(("proof", page.styled(findings.argument(report, guarantee, page.longest), "dim")))
    return [(label, text) for label, text in lines if text]


def render_summary(outcomes: Sequence[tuple[str, Report | SpecError]], stream: IO[str] | None = None) -> str:
    """A row for each file."""
    page = Page(stream)
    rows = [[Styled(title, "bold") for title in ("file", "verdict", "checks", "GD", "SGD")]]
    verdicts = []
    folder = os.path.commonprefix([source for source, _ in outcomes]).rpartition(os.sep)[0]
    for source, outcome in outcomes:
        verdict = "error" if isinstance(outcome, SpecError) else outcome.verdict
        cells: list[Text] = [["bad input"], [], []] if isinstance(outcome, SpecError) else _summary_cells(outcome)
        rows.append(
            [
                page.styled([source.removeprefix(folder + os.sep) if folder else source]),
                Styled(verdict, _COLOURS[verdict]),
                *map(page.styled, cells),
            ]
        )
        verdicts.append(verdict)
    page.rule("Summary")
    page.rows(rows)
    page.rule()
    counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in _COLOURS if verdict in verdicts]
    page.line(
        Styled(f"{counted(len(outcomes), 'file')}{f' in {harmless(folder)}' * bool(folder)}: {', '.join(counts)}.")
    )
    return page.finished().removeprefix("\n")


def _summary_cells(report: Report) -> list[Text]:
    settled = sum(check.verdict in ("proved", "assumed") for check in report.checks)
    best = [report.best("gd"), report.best("sgd")]
    orders: list[Text] = [[found.order if found else "-"] for found in best]
    return [[f"{settled}/{len(report.checks)}"], *orders]


def render_verification(report: Report, stream: IO[str] | None = None) -> str:
    """What the kernel made of the evidence for each check."""
    page = Page(stream, report.steps_name)
    _show_title(page, report)
    page.heading("Evidence")
    rows = []
    for check in report.checks:
        reason = "" if check.verdict in ("proved", "assumed") else check.reason
        explanation = prose(f"{sentence(check.statement)} {sentence(reason)}".strip(), page.longest)
        verdict = Styled(_EVIDENCE[check.verdict], _COLOURS[check.verdict])
        rows.append((verdict, page.styled([check.id]), page.styled(explanation)))
    page.rows(rows)
    count = counted(sum(check.verdict == report.verdict for check in report.checks), "check")
    headline, detail = {
        "proved": ("Verified", f"the kernel accepts the evidence for {count}, with no search and no solver"),
        "refuted": ("Rejected", f"the evidence for {count} is wrong, or belongs to another spec"),
        "unknown": ("Incomplete", f"no evidence was accepted for {count}"),
    }[report.verdict]
    page.line(Styled.assemble("\n", (headline, _COLOURS[report.verdict]), f": {detail}."))
    return page.finished()
