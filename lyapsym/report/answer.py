"""What a report says first, in every format: what is refuted, the step and the rate, and what is left open."""

from dataclasses import dataclass

from lyapsym.language.errors import counted
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.method import GD, SGD
from lyapsym.report import phrases
from lyapsym.report.model import Check, Guarantee, Report, Verdict, sentence
from lyapsym.report.prose import Text, Voice, joined

_MOST_CLAIMS_LISTED = 3


@dataclass(frozen=True)
class Entry:
    label: str
    verdict: Verdict
    rows: list[tuple[str, Text]]
    """A word or two, and what stands beside it."""


def entries(report: Report, voice: Voice) -> list[Entry]:
    shown = phrases.shown_guarantees(report, voice.is_exact)
    found = [
        *(_failure(check, voice) for check in report.checks if check.verdict == "refuted"),
        *(_guarantee(report, guarantee, voice) for guarantee in shown),
        *_proved_claims(report, voice),
        *_gaps(report, voice),
        *(_failure(check, voice) for check in report.checks if check.verdict == "unknown"),
    ]
    return [Entry(entry.label, entry.verdict, [row for row in entry.rows if row[1]]) for entry in found]


def reading(report: Report, voice: Voice) -> Text:
    """What the symbols of the answer mean, as it comes before the setting."""
    shown = phrases.shown_guarantees(report, voice.is_exact)
    is_shifted = "minimum" in report.setting and any(
        found.measure not in ("last_local", "best_grad") for found in shown
    )
    shifted = voice.prose("`F` is measured from its infimum." * is_shifted)
    moment = "at the time `T`" if "d/dt" in report.setting else "after `T` steps"
    is_last = any(found.measure == "last" for found in shown)
    settings = (phrases.step(found, voice) + phrases.tuned(found, voice) for found in shown)
    is_cut = any("…" in unparse(x.args[1]) for text in settings for x in text if isinstance(x, Node) and x.args[1:])
    return joined(
        [
            voice.prose("Where only the first digits of a setting are given, -v has its exact value." * is_cut),
            voice.prose(f"A measure is taken {moment}, unless it is a mean or a least value." * is_last),
            shifted,
            phrases.start_level_note(report, shown, voice),
        ],
        " ",
    )


def _guarantee(report: Report, guarantee: Guarantee, voice: Voice) -> Entry:
    shown = phrases.shown_guarantees(report, voice.is_exact)
    is_first = next(other for other in shown if other.minimum == guarantee.minimum) is guarantee
    is_new = next(other for other in shown if other.corollary == guarantee.corollary) is guarantee
    rows = [
        ("step", phrases.step(guarantee, voice)),
        ("with", phrases.tuned(guarantee, voice)),
        ("rate", phrases.bound(report, guarantee, voice)),
        ("if", phrases.conditions(guarantee, voice)),
        ("where", phrases.named_constants(guarantee, voice, in_full=False)),
        ("minimum", phrases.minimum(guarantee, voice) if is_first else []),
        ("count", phrases.target(report, guarantee, voice)),
        ("growth", voice.prose(guarantee.corollary) if is_new else []),
        ("all T", phrases.general(report, guarantee, voice)),
        ("tight", phrases.example("A run within 1% of it has ", guarantee.attained, voice)),
        ("kind", phrases.kind(report, guarantee, voice)),
    ]
    return Entry(guarantee.check or guarantee.method.label, "proved", rows)


def _failure(check: Check, voice: Voice) -> Entry:
    rows = [
        (check.verdict, voice.prose(sentence(check.statement))),
        ("why", joined([voice.prose(sentence(check.reason)), phrases.counterexample(check, voice)], " ")),
        ("so", voice.prose(check.meaning)),
        ("repair", phrases.repair(check, voice)),
        ("advice", voice.prose(sentence(check.advice))),
    ]
    return Entry(check.id, check.verdict, rows)


def _proved_claims(report: Report, voice: Voice) -> list[Entry]:
    claims = [check for check in report.checks if check.id.startswith("claim.") and check.verdict == "proved"]
    if len(claims) > _MOST_CLAIMS_LISTED:
        return [Entry("claims", "proved", [("proved", [f"{counted(len(claims), 'claim')}, listed under Checks."])])]
    return [Entry(check.id, "proved", [("proved", voice.prose(check.statement))]) for check in claims]


def _gaps(report: Report, voice: Voice) -> list[Entry]:
    """For GD and SGD, where a potential was asked for or sought and gave them nothing."""
    asked = {check.id for check in report.checks}
    found = []
    for method, needs in ((GD, "admissible"), (SGD, "A3")):
        if needs in asked and report.best(method.name) is None:
            causes = (note.partition(": ")[2] for note in report.notes if note.startswith(f"{method.label} has no "))
            text = voice.prose(f"Nothing is proved for it. {sentence(next(causes, ''))}".strip())
            found.append(Entry(method.label, "unknown", [("none", text)]))
    return found
