"""The derivation as blocks of a document: numbered lemmas, and a theorem with its proof for each guarantee."""

import re
from collections.abc import Mapping

from lyapsym.report import phrases
from lyapsym.report.document import Block, Display, Paragraph, Statement, Subheading
from lyapsym.report.model import Equation, Guarantee, Passage, Report, Section
from lyapsym.report.prose import Text, Voice, joined


def derivation(report: Report, voice: Voice) -> list[Block]:
    blocks: list[Block] = []
    numbers: dict[Section, int] = {}
    printed: set[Section] = set()
    for count, guarantee in enumerate(phrases.shown_guarantees(report, voice.is_exact), 1):
        *earlier, last = guarantee.derivation or [None]
        for section in (section for section in earlier if section and section.proof):
            numbers.setdefault(section, len(numbers) + 1)
        cited = {section.title: numbers[section] for section in earlier if section in numbers}
        for section in (section for section in earlier if section and section not in printed):
            printed.add(section)
            body, proof = (_blocks(passage, cited, voice) for passage in (section.body, section.proof))
            lemma = Statement("Lemma", numbers.get(section, 0), section.title, body, proof)
            blocks += [lemma] if proof else [Subheading(section.title), *body]
        proof = _blocks(last.body, cited, voice) if last else [Paragraph(outline(report, guarantee, voice))]
        name = guarantee.check or guarantee.theorem or guarantee.method.title
        blocks.append(Statement("Theorem", count, name, _statement(report, guarantee, voice), proof))
    return blocks


def outline(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    """The proof in a few sentences."""
    constants = phrases.constants(report, guarantee, voice)
    return joined([phrases.outline(report, guarantee, voice), ["Here ", *constants, "."] if constants else []], " ")


def _blocks(passage: Passage, cited: Mapping[str, int], voice: Voice) -> list[Block]:
    """A display ends a sentence, unless the words after it go on with one."""
    blocks: list[Block] = []
    for part, following in zip(passage, (*passage[1:], "."), strict=False):
        if isinstance(part, Equation):
            goes_on = isinstance(following, Equation) or following[:1].islower()
            blocks.append(Display(voice.prose(f"`{part.formula}`"), "," if goes_on else ".", part.label))
        else:
            text = re.sub(r"\[\[([^\]`]+)\]\]", lambda m: f"Lemma {cited[m[1]]}" if m[1] in cited else m[0], part)
            blocks.append(Paragraph(voice.prose(text)))
    return blocks


def _statement(report: Report, guarantee: Guarantee, voice: Voice) -> list[Block]:
    method, steps = guarantee.method, report.steps_name
    size = phrases.step(guarantee, voice)
    is_timed = "d/dt" in report.setting
    if guarantee.quantity:
        size = phrases.tuned(guarantee, voice)
        opening = voice.prose(f"Follow the method of the setting{', with' if size else '.'}")
    elif method.is_continuous:
        opening = voice.prose(f"Let `w(t)` follow the {method.title} of `{method.loss}` from `w0`.")
    else:
        draws = ", where each step draws its own samples" * method.is_random
        opening = voice.prose(f"Let `w[t + 1] = {method.update}`{draws}{', with' if size else '.'}")
    fixed = [entry for entry in report.setting.get("set", ()) if re.match(r"T\b", entry)]
    count = fixed[0] if fixed else steps if guarantee.conditions else f"{steps} >= 1"
    horizon = "for every `t > 0`" if method.is_continuous else f"after `{count}` steps"
    horizon = "at every time `T > 0`" if is_timed else horizon
    condition, named = phrases.conditions(guarantee, voice), phrases.named_constants(guarantee, voice, in_full=True)
    lead: Text = ["If ", *condition, ", then"] if condition else ["Then"]
    return [
        Paragraph(opening),
        *[Display(size, ".")] * bool(size),
        Paragraph([*joined([lead, voice.prose(horizon), phrases.chance(report, guarantee, voice)]), ","]),
        Display(phrases.bound(report, guarantee, voice), "."),
        *[Paragraph(phrases.minimum(guarantee, voice, with_point=False))] * bool(guarantee.minimum),
        *[Paragraph(["Here ", *named, "."])] * bool(named),
    ]
