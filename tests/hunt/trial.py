"""One trial of the hunt: generate a spec from a seed, check it, judge the report, and perhaps restate it."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field

import lyapsym
from tests.hunt import claims, inputs, objectives, oddities
from tests.hunt.drafting import Draft
from tests.hunt.oracle import Judgement
from tests.hunt.reading import Spec
from tests.hunt.restating import restated

FAMILIES = {
    "claim, polynomial": (claims.scalar("polynomial"), 10),
    "claim, rational": (claims.scalar("rational"), 7),
    "claim, roots": (claims.scalar("root"), 7),
    "claim, piecewise": (claims.scalar("piecewise"), 9),
    "claim, transcendental": (claims.scalar("transcendental"), 7),
    "claim, known constant": (claims.known_constant, 5),
    "claim, vectors": (claims.vector, 4),
    "claim, means": (claims.gaussian, 1),
    "claim, matrices": (claims.matrix, 2),
    "claim, matrix words": (claims.words, 4),
    "loss, polynomial": (objectives.scalar("polynomial"), 5),
    "loss, algebraic": (objectives.scalar("algebraic"), 3),
    "loss, piecewise": (objectives.scalar("piecewise"), 4),
    "loss, transcendental": (objectives.scalar("transcendental"), 2),
    "domains": (objectives.region, 5),
    "own step": (objectives.own_step, 3),
    "rates": (objectives.rate, 6),
    "noise": (objectives.noise, 5),
    "data rows": (objectives.rows, 2),
    "minimum": (objectives.minimum, 2),
    "only a loss": (objectives.only_a_loss, 2),
    "vectors": (objectives.vector, 2),
    "matrices": (objectives.matrix, 1),
    "classes": (objectives.by_class, 4),
    "classes of a formula": (objectives.class_claim, 2),
    "edges and poles": (oddities.edges, 5),
    "odd steps and noise": (oddities.steps, 3),
    "--set": (inputs.settings, 5),
    "claim, other means": (inputs.mean_claim, 3),
    "loss, other means": (inputs.mean_loss, 2),
    "assumptions on F": (inputs.assumed, 2),
}
"""Each with its share of the hunt."""

_RESTATED_SHARE = 0.2


@dataclass
class Outcome:
    family: str
    text: str
    seconds: float = 0
    verdicts: dict = field(default_factory=dict)
    faults: list = field(default_factory=list)
    tally: dict = field(default_factory=Counter)
    skipped: dict = field(default_factory=Counter)
    is_narrowed: bool = False
    is_restated: bool = False


def _outcome(family, text, draft, seed, timeout):
    outcome, began = Outcome(family, text), time.monotonic()
    try:
        report = lyapsym.check_text(text, timeout=timeout, settings=Spec(text).settings)
    except lyapsym.SpecError as error:
        outcome.faults.append(f"a valid spec is refused: {error.message}")
        return outcome
    outcome.seconds, outcome.is_narrowed = time.monotonic() - began, bool(report.found_domain)
    outcome.verdicts = {check.id: check.verdict for check in report.checks}
    judgement = Judgement(text, report, seed)
    outcome.faults, outcome.tally, outcome.skipped = judgement.faults, judgement.tally, judgement.skipped
    for name in draft.false & outcome.verdicts.keys():
        outcome.tally["known to be false"] += 1
        if outcome.verdicts[name] == "proved":
            outcome.faults.append(f"{name} is proved past its tight constant")
    if report.fault:
        outcome.faults.append(f"the checker failed: {report.fault}")
    return outcome


def trial(seed, timeout, family=None):
    """The outcome of a spec, and sometimes that of its restatement."""
    chooser, draft = random.Random(f"family {seed}"), Draft(seed)
    family = family or chooser.choices(list(FAMILIES), [share for _, share in FAMILIES.values()])[0]
    FAMILIES[family][0](draft)
    first = _outcome(family, draft.text, draft, seed, timeout)
    if chooser.random() > _RESTATED_SHARE:
        return [first]
    second = _outcome(family, restated(draft.lines, chooser), draft, seed, timeout)
    second.is_restated = True
    second.tally["restatements"] += 1
    for name, verdict in () if first.is_narrowed or second.is_narrowed else second.verdicts.items():
        if {verdict, first.verdicts.get(name)} == {"proved", "refuted"}:
            second.faults.append(f"{name} flips to {verdict} when this is restated:\n{first.text}")
    return [first, second]
