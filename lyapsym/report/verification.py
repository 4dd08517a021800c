"""What `verify` prints. Formulas stay in the spec language, so that no typesetting has to be trusted."""

from typing import IO

from rich.text import Text as Styled

from lyapsym.language.errors import counted, harmless
from lyapsym.report.model import Report, sentence
from lyapsym.report.page import COLOURS, Page

_EVIDENCE = {"proved": "accepted", "assumed": "assumed", "refuted": "rejected", "unknown": "missing"}


def render_verification(report: Report, stream: IO[str] | None = None) -> str:
    """What the kernel made of the evidence for each check."""
    page = Page(stream)
    source = f"  {report.source}" if report.title else ""
    page.line(Styled.assemble((harmless(report.title or report.source), "bold"), (harmless(source), "dim")))
    page.heading("Evidence")
    rows = []
    for check in report.checks:
        reason = "" if check.verdict in ("proved", "assumed") else check.reason
        verdict = Styled(_EVIDENCE[check.verdict], COLOURS[check.verdict])
        rows.append((verdict, Styled(harmless(check.id)), _plain(check.statement, reason)))
    page.rows(rows)
    count = counted(sum(check.verdict == report.verdict for check in report.checks), "check")
    headline, detail = {
        "proved": ("Verified", f"the kernel accepts the evidence for {count}, with no search and no solver"),
        "refuted": ("Rejected", f"the evidence for {count} is wrong, or belongs to another spec"),
        "unknown": ("Incomplete", f"no evidence was accepted for {count}"),
    }[report.verdict]
    page.line(Styled.assemble("\n", (headline, COLOURS[report.verdict]), f": {detail}."))
    return page.finished()


def _plain(*sentences: str) -> Styled:
    return Styled(harmless(" ".join(map(sentence, filter(None, sentences))).replace("`", "").replace("\n", " ")))
