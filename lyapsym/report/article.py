"""A report as a short paper: the answer, the setting, the derivation and the checks."""

import os
import re

from lyapsym import __version__
from lyapsym.language.errors import harmless
from lyapsym.report import answer, phrases
from lyapsym.report.derivation import derivation
from lyapsym.report.document import Answer, Article, Block, Display, Heading, Items, Paragraph
from lyapsym.report.model import Check, Report, sentence
from lyapsym.report.problem_text import describe_problem, has_objective
from lyapsym.report.prose import Text, Voice, joined
from lyapsym.report.scope import declarations

_LONGEST = 1200
_ROLES = {"F": "The objective", "f": "The sample loss", "R": "The rate of the flow", "Phi": "The potential"}
_IN_FULL = {
    "g": "`g` is continuous and non-decreasing, `g(0) = 0`, and `g(z) > 0` for `z > 0`",
    "rate.a": "`R >= 0`, and `R` is non-increasing in `t` with limit 0",
    "rate.b": "wherever `F > 0`, the integral over `t > 0` of ∂`R`/∂`t` + `dot(grad(R), grad(F))` is non-negative",
    "rate.bound": "the gradient flow from any `w0` has `F(w(t)) <= R(w0, t)` for as long as it is in the domain",
    "potential": "`Phi` is finite, non-negative and continuous, and C¹ where `F > 0`",
    "admissible": "`dot(grad(Phi), grad(F)) >= g(F)` wherever `F > 0`",
    "region": "the gradient flow from `w0` stays in the domain",
}
"""Statements that a terminal has room only to hint at."""
_FUNCTION_OF = {"g": "g", "A1": "psi", "A2": "rho", "A3": "chi"}
_TRUST = (
    "What is proved holds for every point of the domain, param and size. Where it is certified, its proof was "
    "re-checked in exact or interval arithmetic. The option --certificate saves those proofs, each under the digest "
    "by which the lemmas cite it."
)
_CREDIT = (
    "The framework follows De Sa, Kale, Lee, Sekhari and Sridharan, “From Gradient Flow on Population Loss to Learning "
    "with Stochastic Gradient Descent” (NeurIPS 2022). The statements and constants here are lyapsym’s own, not that "
    "paper’s."
)


def compose(report: Report, verbose: bool) -> Article:
    voice = Voice.of(verbose, _LONGEST)
    has_potential = any(check.id == "potential" for check in report.checks)
    reading = answer.reading(report, voice)
    parts: dict[str, list[Block]] = {
        "Answer": [Answer(answer.entries(report, voice)), *[Paragraph(reading)] * bool(reading)],
        "Setting": _setting(report, voice),
        "Derivation": derivation(report, voice),
        "Checks": _checks(report, voice),
        "Remarks": [*map(Paragraph, phrases.notes(report, voice)), *[Paragraph([_CREDIT])] * has_potential],
    }
    blocks = [block for title, body in parts.items() if body for block in (Heading(title), *body)]
    summary = f"{report.source}, checked by lyapsym {__version__}: {phrases.tally(report)}."
    return Article(harmless(report.title or os.path.basename(report.source)), harmless(summary), blocks)


def _setting(report: Report, voice: Voice) -> list[Block]:
    """A derivation introduces the potential where it needs one."""
    blocks: list[Block] = [Paragraph(describe_problem(report, voice))]
    is_introduced = any(s.title == "The potential" for found in report.guarantees for s in found.derivation)
    for name, function in report.functions.items():
        if name in _ROLES and not (name == "Phi" and is_introduced):
            opening = f"{_ROLES[name]}{'' if function.origin == 'declared' else f' ({function.origin})'} is"
            blocks += [Paragraph([opening]), Display(phrases.definition(function, voice), ".")]
    return blocks + [Paragraph(text) for text in [_notation(report, voice)] if text]


def _notation(report: Report, voice: Voice) -> Text:
    variables = declarations(report.setting.get("var", ()))
    everything = variables + declarations(report.setting.get("param", ()))
    names = [name for name, _, _ in variables]
    sentences = []
    if any(not guarantee.quantity for guarantee in report.guarantees):
        point = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        meanings = [f"`w` stands for `{point}`"] if names and point != "w" else []
        is_narrow = "domain" in report.setting or report.found_domain
        meanings.append("`w0` is the start" + ", which lies in the domain" * bool(is_narrow))
        if any(guarantee.mode == "probability" for guarantee in report.guarantees):
            meanings.append(f"`0 < {report.delta_name} < 1`")
        sentences.append(f"Throughout, {'; '.join(meanings)}.")
    if any(len(sizes) == 2 or kind == "symmetric" for _, kind, sizes in everything):
        sentences.append(
            "Matrix variables and params have the Frobenius norm, and are compared in the semidefinite order."
        )
    if any(re.search(r"norm\(hess", check.statement) for check in report.checks):
        sentences.append("The norm of a Hessian is the operator norm.")
    return voice.prose(" ".join(sentences))


def _checks(report: Report, voice: Voice) -> list[Block]:
    listed = Items([(check.id, _check(report, check, voice)) for check in report.checks])
    facts = joined(phrases.facts(report, voice), " ") if voice.is_exact or not has_objective(report) else []
    used: list[Block] = [Paragraph(["These standard facts are used. ", *facts])] if facts else []
    is_proved = any(check.verdict == "proved" for check in report.checks)
    return [listed, *used, *[Paragraph(voice.prose(_TRUST))] * is_proved]


def _check(report: Report, check: Check, voice: Voice) -> list[Text]:
    statement = voice.prose(sentence(_IN_FULL.get(check.id, check.statement)))
    function = report.functions.get(_FUNCTION_OF.get(check.id, ""))
    named = ["Here ", *phrases.definition(function, voice), "."] if function else []
    if check.verdict != "proved":
        return [joined([statement, named, [f"{check.verdict.capitalize()}."]], " ")]
    trust = "Proved, on the word of the solver z3." if phrases.trusts_solver(check) else "Proved and certified."
    opening = joined([statement, named, voice.prose(sentence(check.reason)), [trust]], " ")
    return [opening, *(phrases.steps_of_proof(check, voice) if voice.is_exact or not has_objective(report) else ())]
