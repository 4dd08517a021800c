"""What `verify` prints. Formulas stay in the spec language, so that no typesetting has to be trusted."""

from collections.abc import Iterator
from typing import IO

from rich.text import Text as Styled

from lyapsym.language.errors import counted, harmless
from lyapsym.report.model import Guarantee, Report, sentence
from lyapsym.report.page import COLOURS, Page

_EVIDENCE = {"proved": "accepted", "assumed": "assumed", "refuted": "rejected", "unknown": "missing"}


def render_verification(report: Report, stream: IO[str] | None = None) -> str:
    """The problem, what the kernel made of the evidence for each check, and each theorem that it accepts."""
    page = Page(stream)
    source = f"  {report.source}" if report.title else ""
    page.line(Styled.assemble((harmless(report.title or report.source), "bold"), (harmless(source), "dim")))
    page.heading("Problem")
    page.rows([(Styled(keyword, "dim"), Styled(harmless(text))) for keyword, text in _problem(report)])
    page.heading("Evidence")
    rows = []
    for check in report.checks:
        reason = (
            "" if check.verdict == "assumed" or (check.verdict == "proved" and check.id != "region") else check.reason
        )
        verdict = Styled(_EVIDENCE[check.verdict], COLOURS[check.verdict])
        rows.append((verdict, Styled(harmless(check.id)), _plain(check.statement, reason)))
    page.rows(rows)
    accepted = [check.id for check in report.checks if check.id.startswith("guarantee") and check.certified]
    for name, guarantee in zip(accepted, report.guarantees, strict=False):
        page.heading(f"Theorem ({name})")
        page.rows([(Styled(word, "dim"), Styled(harmless(text))) for word, text in _theorem(report, guarantee)])
    for note in report.notes:
        page.line(Styled("\n") + _plain(note))
    count = counted(sum(check.verdict == report.verdict for check in report.checks), "statement")
    headline, detail = {
        "proved": ("Verified", f"the kernel accepts the evidence for {count}"),
        "refuted": ("Rejected", f"the evidence for {count} refutes it, is wrong, or belongs to another spec"),
        "unknown": ("Incomplete", f"no evidence was accepted for {count}"),
    }[report.verdict]
    page.line(Styled.assemble("\n", (headline, COLOURS[report.verdict]), f": {detail}."))
    return page.finished()


def _problem(report: Report) -> Iterator[tuple[str, str]]:
    for keyword, texts in report.setting.items():
        yield from (({"class": "F is", "sample": ""}.get(keyword, keyword), text) for text in texts)
    yield from (("domain", f"{text}  (narrowed by the search)") for text in report.found_domain)
    yield from (("", f"{function.head} = {function.formula}") for function in report.functions.values())
    if "minimum" in report.setting and not (report.is_local and report.level_reading):
        yield "", "Outside the lines for F and f, F stands for F less its minimum."


def _theorem(report: Report, guarantee: Guarantee) -> Iterator[tuple[str, str]]:
    method, steps, delta = guarantee.method, report.steps_name, report.delta_name
    fixed = dict(text.split(" = ", 1) for text in report.setting.get("set", ()))
    domain = ", ".join([*report.setting.get("domain", ()), *report.found_domain])
    start = ", ".join(report.setting.get("start", ())) or "any point"
    yield "from", start + (f", in the domain {domain}" if domain else "")
    if guarantee.quantity:
        yield from (("with", f"{name} = {value}") for name, value in guarantee.tuned.items())
        yield from [("if", ", ".join(guarantee.conditions))] * bool(guarantee.conditions)
        measure = guarantee.quantity if guarantee.measure == "last" else f"{guarantee.measure}({guarantee.quantity})"
        yield "then", f"{f'E[{measure}]' if guarantee.mode == 'expectation' else measure} <= {guarantee.bound}"
        yield from [("so", f"it is at most {guarantee.short.bound}")] if guarantee.short else []
        yield "for", "each time T > 0" if "d/dt" in report.setting else "each number of steps T >= 1"
        return
    if "Phi0" in fixed or any(
        "Phi0" in text for text in (guarantee.step or "", guarantee.bound, *guarantee.conditions)
    ):
        yield (
            "with",
            f"Phi <= {fixed['Phi0']} there"
            if "Phi0" in fixed
            else f"F <= Phi0 there{report.level_reading}, for any Phi0 > 0"
            if guarantee.measure == "best_grad"
            else "Phi <= Phi0 there, for any Phi0 > 0",
        )
    if method.is_continuous:
        yield method.label, f"dw/dt = {method.update}"
    else:
        yield method.label, f"w_(t+1) = {method.update}, with eta = {guarantee.step}"
    if guarantee.conditions:
        yield "if", ", ".join(guarantee.conditions)
    last = "F(w(t))" if method.is_continuous else f"F(w_{steps})"
    quantity = {"last_F": last, "last_g": f"g({last})", "mean_g": f"mean(g(F(w_0)), ..., g(F(w_({steps}-1))))"}
    quantity |= {"last_local": f"{last} - F_loc", "best_grad": f"min(norm(grad(F(w_t)))^2 for t < {steps})"}
    if found := guarantee.minimum:
        value = "the infimum of the loss" if found.is_global else "F_loc, a local minimum of the loss,"
        yield "where", f"{value} is between {found.low} and {found.high}"
        if found.point:
            point = ", ".join(f"{name} = {entries}" for name, entries in found.point.items())
            yield "", f"and is taken within {found.distance} of {point}"
    measure = quantity[guarantee.measure]
    reading = report.level_reading * (guarantee.measure == "last_local" and not report.is_local)
    yield "then", f"{f'E[{measure}]' if guarantee.mode == 'expectation' else measure} <= {guarantee.bound}{reading}"
    if short := guarantee.short:
        yield "so", f"it is at most {short.bound}" + f" if {', '.join(short.conditions)}" * bool(short.conditions)
    times = (
        "each t > 0"
        if method.is_continuous
        else f"{steps} = {fixed[steps]}"
        if steps in fixed
        else f"each {steps} >= 1"
    )
    chance = f", with probability at least 1 - {fixed.get(delta, delta)}" * (guarantee.mode == "probability")
    yield "for", times + chance


def _plain(*sentences: str) -> Styled:
    return Styled(harmless(" ".join(map(sentence, filter(None, sentences))).replace("`", "").replace("\n", " ")))
