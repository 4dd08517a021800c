"""A report as a short paper: the setting, a lemma of conditions, and a theorem with its proof for each algorithm."""

import re

from lyapsym import __version__
from lyapsym.language.errors import harmless
from lyapsym.language.vocabulary import LEVEL_FUNCTIONS
from lyapsym.logic.method import GD, METHODS, Method
from lyapsym.report import phrases
from lyapsym.report.document import Article, Block, Display, Heading, Items, Paragraph, Statement
from lyapsym.report.model import Check, Guarantee, Report, sentence
from lyapsym.report.problem_text import describe_problem, has_objective
from lyapsym.report.prose import FULL_FORMULA, Text, joined, listed, prose, related
from lyapsym.report.scope import declarations

_LONGEST = 1200
_ROLES = {
    "F": "The objective",
    "f": "The sample loss",
    "R": "The rate of the flow",
    "Phi": "The potential",
    "grad_Phi": "The gradient of the potential",
    "g": "The measure of progress",
    "psi": "The bound on the gradient",
    "rho": "The bound on the potential's curvature",
    "chi": "The bound on the noise",
}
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
_NOTATION = {
    r"\bD\b": "`D = dot(grad(Phi), grad(F))`",
    r"\bPhi0\b": "`Phi0` is a positive number with `Phi(w0) <= Phi0`",
    r"\bS\(": "`S(c)` is the part of the domain where `Phi <= c`",
    r"\bZ\(": "`Z` is non-decreasing, with `F <= Z(Phi)` on a level set that holds the path",
    r"norm\(hess": "the norm of a Hessian is the operator norm",
    r"\brho_bar\b": "`rho_bar` is at least each eigenvalue of `hess(Phi)` on a level set that holds the path",
    r"\bw_next\b": f"`w_next = {GD.update.replace('w_t', 'w')}`",
}
_CREDIT = (
    "The framework follows De Sa, Kale, Lee, Sekhari and Sridharan, “From Gradient Flow on Population Loss to Learning "
    "with Stochastic Gradient Descent” (NeurIPS 2022). The statements and constants here are lyapsym’s own, not that "
    "paper’s, and theorem numbers refer to lyapsym’s documentation."
)


def compose(report: Report, verbose: bool) -> Article:
    longest = FULL_FORMULA if verbose else _LONGEST
    blocks = [*_setting(report, longest), *_conditions(report, longest), *_shortfalls(report, longest)]
    theorems = [
        _theorem(report, guarantee, longest)
        for method in METHODS.values()
        for guarantee in phrases.shown_guarantees(report, method, verbose)
    ]
    if has_objective(report):
        blocks += (
            [Heading("Guarantees"), *theorems] if theorems else [Heading("Guarantees"), Paragraph(["None is proved."])]
        )
    remarks = [prose(sentence(note), longest) for note in report.notes + report.asides] + [[_CREDIT]] * has_objective(
        report
    )
    if remarks:
        blocks += [Heading("Remarks"), *map(Paragraph, remarks)]
    summary = f"{report.source}, checked by lyapsym {__version__}: {phrases.tally(report)}."
    return Article(harmless(report.title or report.source), harmless(summary), blocks)


def _setting(report: Report, longest: int) -> list[Block]:
    blocks: list[Block] = [Heading("Setting"), Paragraph(describe_problem(report, longest))]
    in_line = []
    for name, function in report.functions.items():
        if name in _ROLES:
            opening = f"{_ROLES[name]}{'' if function.origin == 'declared' else f' ({function.origin})'} is"
            equation = [*phrases.definition(function, longest), "."]
            if name in LEVEL_FUNCTIONS:
                in_line.append([f"{opening} ", *equation])
            else:
                blocks += [Paragraph([opening]), Display(equation)]
    return blocks + [Paragraph(text) for text in (joined(in_line, " "), _notation(report)) if text]


def _notation(report: Report) -> Text:
    variables = declarations(report.setting.get("var", ()))
    everything = variables + declarations(report.setting.get("param", ()))
    names = [name for name, _, _ in variables]
    sentences = []
    if has_objective(report):
        used = repr((report.checks, report.guarantees, report.notes, report.asides))
        point = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        meanings = [f"`w` stands for `{point}`"] if names and point != "w" else []
        meanings += ["`w0` is any start in the domain"] * ("domain" in report.setting or bool(report.found_domain))
        meanings += [meaning for pattern, meaning in _NOTATION.items() if re.search(pattern, used)]
        if any(guarantee.mode == "probability" for guarantee in report.guarantees):
            meanings.append(f"`0 < {report.delta_name} < 1`")
        sentences += [f"Throughout, {'; '.join(meanings)}."] if meanings else []
    if any(len(sizes) == 2 or kind == "symmetric" for _, kind, sizes in everything):
        sentences.append(
            "Matrix variables and params have the Frobenius norm, and are compared in the semidefinite order."
        )
    return prose(" ".join(sentences))


def _conditions(report: Report, longest: int) -> list[Block]:
    assumed = [check for check in report.checks if check.verdict == "assumed"]
    proved = [check for check in report.checks if check.verdict == "proved"]
    blocks: list[Block] = []
    if assumed:
        blocks += [Heading("Hypotheses"), Paragraph(["These are assumed, not proved."]), _statements(assumed, longest)]
    if proved:
        opening = (
            f"In the setting above{', and under the hypotheses' if assumed else ''}, the following hold on the domain."
        )
        trust = (
            "Where a part is certified, its proof was re-checked in exact or interval arithmetic by lyapsym’s kernel."
        )
        facts = joined(phrases.facts(report, longest), " ")
        preamble = joined([[trust], ["These standard facts are used. ", *facts] if facts else []], " ")
        proofs = Items([(check.id, _proof_of(check, longest)) for check in proved])
        body: list[Block] = [Paragraph([opening]), _statements(proved, longest)]
        name = "conditions" if has_objective(report) else "claims"
        kind = "Lemma" if has_objective(report) else "Theorem"
        blocks += [Heading(name.capitalize()), Statement(kind, name, body, [Paragraph(preamble), proofs])]
    return blocks


def _statements(checks: list[Check], longest: int) -> Items:
    return Items([(check.id, [prose(_in_full(check), longest)]) for check in checks])


def _in_full(check: Check) -> str:
    """The region may hold only from a low start, which its reason says."""
    statement = sentence(_IN_FULL.get(check.id, check.statement))
    return f"{statement} {check.reason}".strip() if check.id == "region" else statement


def _proof_of(check: Check, longest: int) -> list[Text]:
    is_said_by_a_step = any(check.reason == f"By {step.method}." for step in check.steps)
    reason = prose("" if is_said_by_a_step else sentence(check.reason), longest)
    trust = "This rests on the solver z3." if phrases.trusts_solver(check) else "Certified."
    return [joined([reason, *phrases.steps_of_proof(check, longest), [trust]], " ")]


def _shortfalls(report: Report, longest: int) -> list[Block]:
    entries = []
    for check in report.checks:
        if check.verdict in ("refuted", "unknown"):
            opening = f"{check.verdict.capitalize()}: {sentence(check.statement)} {sentence(check.reason)}"
            witness = phrases.counterexample(check, longest)
            paragraphs = [
                prose(opening, longest),
                ["Counterexample ", *witness] if witness else [],
                prose(sentence(check.advice), longest),
                phrases.repair(check, longest),
            ]
            entries.append((check.id, [text for text in paragraphs if text]))
    return [Heading("Not established"), Items(entries)] if entries else []


def _theorem(report: Report, guarantee: Guarantee, longest: int) -> Statement:
    assumed = [check.id for check in report.checks if check.verdict == "assumed" and check.id in guarantee.rests_on]
    proved = [name for name in guarantee.rests_on if name not in assumed]
    opening = f"In the setting above, assume {_labels(assumed)}. " if assumed else "Take the setting above. "
    body: list[Block] = [Paragraph(prose(opening + _iteration(guarantee.method)))]
    if guarantee.step:
        body.append(Display([*related("eta", "=", guarantee.step, longest), "."]))
    condition = phrases.conditions(guarantee)
    steps = report.steps_name
    fixed = [entry for entry in report.setting.get("set", ()) if re.match(r"T\b", entry)]
    horizon = prose(
        "for every `t > 0`"
        if guarantee.method.is_continuous
        else f"after `{fixed[0] if fixed else steps + ' >= 1'}` steps"
    )
    lead = joined(
        [["If ", *condition, ", then"] if condition else ["Then"], horizon, phrases.chance(report, guarantee)]
    )
    body += [Paragraph([*lead, ","]), Display([*phrases.bound(report, guarantee, longest), "."])]
    if target := phrases.target(guarantee, longest):
        body.append(Paragraph(["In particular, ", *target, "."]))
    constants = phrases.constants(report, guarantee, longest)
    basis: list[Text] = [
        [f"The lemma gives {_labels(proved)}."] if proved else [],
        [f"We apply lyapsym’s {guarantee.theorem}", *([", with ", *constants] if constants else []), "."],
    ]
    argument = phrases.argument(report, guarantee, longest)
    return Statement(
        "Theorem",
        guarantee.method.title,
        body,
        [Paragraph(text) for text in (joined(basis, " "), argument) if text],
    )


def _labels(names: list[str]) -> str:
    return "".join(map(str, listed([f"({name})"] for name in names)))


def _iteration(method: Method) -> str:
    if method.is_continuous:
        return f"Let `w(t)` follow the {method.title} of `{method.loss}` from `w0`."
    return f"Let `w[t + 1] = {method.update}`, {'where each step draws its own samples, ' * method.is_random}with"
