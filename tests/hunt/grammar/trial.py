"""One trial: a spec from a seed, the checker's answer, and what the judge makes of it."""

import re
import traceback
from collections import Counter

from flint import ctx

from tests.hunt.grammar import losses, methods
from tests.hunt.grammar.drafts import Draft
from tests.hunt.grammar.judge import Judgement, read
from tests.hunt.grammar.points import points
from tests.hunt.grammar.syntax import BITS

KINDS = {
    "claims": (losses.claims, 18, 0.15),
    "means": (losses.means, 8, 0.15),
    "claims on a loss": (losses.claims_on_a_loss, 20, 0.2),
    "loss": (losses.loss, 16, 0.3),
    "tame loss": (losses.tame_loss, 12, 0.5),
    "data": (losses.data, 6, 0.3),
    "class": (losses.of_a_class, 6, 0.35),
    "method": (methods.method, 14, 0.4),
}
"""Each with its share of the hunt, and the seconds of CPU that the checker gets."""
_CONTRADICTION = re.compile(
    "contradict|no values satisfy|no point|no value|cannot hold|never hold|is empty|no solution"
)


def generated(seed, kind=None):
    draft = Draft(seed)
    drawn = draft.random.choices(list(KINDS), [share for _, share, _ in KINDS.values()])[0]
    with ctx.workprec(BITS):
        KINDS[kind or drawn][0](draft)
    return draft.case(kind or drawn)


def _refusal_faults(case, message):
    """A spec may be refused for conditions that nothing meets, if the judge knows no point that meets them."""
    if case.refusal:
        return []
    if re.search("must be positive, not|must be symmetric", message):
        return []
    if _CONTRADICTION.search(message):
        spec = read(case.text, case.tables)
        conditions = [line for keyword in ("assume", "domain", "start") for line in spec.lines[keyword]]
        if not points(spec, Draft(0).random, case.anchor, conditions, 3):
            return []
    return [f"a valid spec is refused: {message}"]


def tried(case, checker, patience=1):
    """The outcome, as plain data."""
    report = checker(case.typed or case.text, case.files, patience * KINDS[case.kind][2])
    outcome = {"kind": case.kind, "faults": [], "tally": {}, "skipped": {}, "seconds": report["seconds"]}
    outcome["verdicts"] = Counter(check["verdict"] for check in report.get("checks", ()))
    with ctx.workprec(BITS):
        if report.get("fault"):
            outcome["faults"] = [f"the checker failed: {report['fault']}"]
        elif "refusal" in report:
            outcome |= {"faults": _refusal_faults(case, report["refusal"]), "verdicts": {"refused": 1}}
        elif case.refusal == "must":
            outcome["faults"] = ["bad input is accepted"]
        elif "checks" in report:
            try:
                judgement = Judgement(case.text, report, case.tables, case.anchor)
                outcome |= {"faults": judgement.faults, "tally": judgement.tally, "skipped": judgement.skipped}
            except Exception:  # noqa: BLE001  A long hunt must go on, and this must be looked at.
                outcome["faults"] = [f"the judge failed: {traceback.format_exc()[-900:]}"]
    return outcome
