"""What was found, in the words that every format shares."""

import re
from collections import Counter

from lyapsym.language.errors import counted
from lyapsym.language.tree import Node, substitute, unparse, walk
from lyapsym.logic.method import Method
from lyapsym.report.model import Check, Function, Guarantee, Order, Report, sentence
from lyapsym.report.problem_text import names_in_use
from lyapsym.report.products import abbreviated
from lyapsym.report.prose import FULL_FORMULA, Code, Text, formula, joined, listed, prose, related

_SHORT_STEP = 12
_ORDERS: dict[Order, str] = {
    "linear": "linear",
    "1/T": "order `1/T`",
    "1/sqrt(T)": "order `1/sqrt(T)`",
    "log(T)/T": "order `log(T)/T`",
    "power": "a power law",
    "floor": "does not fall to 0",
}


def definition(function: Function, longest: int) -> Text:
    text = function.brief or function.formula
    is_single = text.startswith("[") and text.endswith("]") and "," not in text and text.count("[") == 1
    return related(function.head, "=", text[1:-1] if is_single else text, longest)


def tally(report: Report) -> str:
    """Such as "9 proved (8 certified, 1 trusting z3), 1 refuted"."""
    counts = Counter(check.verdict for check in report.checks)
    parts = {
        verdict: f"{counts[verdict]} {verdict}"
        for verdict in ("proved", "assumed", "refuted", "unknown")
        if counts[verdict]
    }
    if counts["proved"]:
        trusting = sum(map(trusts_solver, report.checks))
        certified = counts["proved"] - trusting
        parts["proved"] += f" ({certified} certified, {trusting} trusting z3)" if trusting else " (all certified)"
    return ", ".join(parts.values())


def trusts_solver(check: Check) -> bool:
    return check.verdict == "proved" and not check.certified


def shown_guarantees(report: Report, method: Method, verbose: bool) -> list[Guarantee]:
    """The one that reaches the target soonest, and the best in the long run."""
    best = report.best(method.name)
    if best is None:
        return []
    others = [found for found in report.guarantees if found.method is method and found is not best]
    if verbose:
        return [best, *others]
    reaching = [(found.target.steps, found) for found in (best, *others) if found.target]
    quickest = min(reaching, key=lambda pair: pair[0], default=(0, best))[1]
    return [best] if quickest is best or method.is_continuous else [quickest, best]


def bound(report: Report, guarantee: Guarantee, longest: int) -> Text:
    point = (
        "w(t)"
        if guarantee.method.is_continuous
        else "w_t"
        if guarantee.measure == "mean_g"
        else f"w[{report.steps_name}]"
    )
    g = report.functions.get("g")
    is_plain = guarantee.measure == "last_F" or (g is not None and g.formula == "z")
    measured = f"F({point})" if is_plain else f"g(F({point}))"
    if guarantee.measure == "mean_g":
        measured = f"mean({measured})"
    return related(_in_mode(guarantee, measured), "<=", _in_terms_of_step(report, guarantee), longest)


def _in_mode(guarantee: Guarantee, measured: str) -> str:
    return f"E[{measured}]" if guarantee.mode == "expectation" else measured


def _in_terms_of_step(report: Report, guarantee: Guarantee) -> str:
    """A long step is not spelled out again within its bound, unless that would hide how the bound falls."""
    text = guarantee.step or ""
    if not _SHORT_STEP < len(text) < len(guarantee.bound) < FULL_FORMULA or "eta" in names_in_use(report):
        return guarantee.bound
    step, whole = formula(text), formula(guarantee.bound)
    if isinstance(step, Code) or isinstance(whole, Code):
        return guarantee.bound
    names = {part.value for part in walk(step) if part.op == "name"}
    if not names or report.steps_name in names:
        return guarantee.bound
    return unparse(abbreviated(whole, step, Node("name", value="eta")))


def order(report: Report, guarantee: Guarantee, longest: int) -> Text:
    clock = "t" if guarantee.method.is_continuous else report.steps_name
    if guarantee.floor:
        return prose(f"levels off at `{guarantee.floor}`", longest)
    return prose(_ORDERS[guarantee.order].replace("T", clock)) if guarantee.order else []


def chance(report: Report, guarantee: Guarantee) -> Text:
    if guarantee.mode != "probability":
        return []
    return prose(f"with probability at least `1 - {report.delta_name}`")


def conditions(guarantee: Guarantee) -> Text:
    return listed([formula(condition)] for condition in guarantee.conditions)


def constants(report: Report, guarantee: Guarantee, longest: int) -> Text:
    primed = _primed_constants(report, guarantee)
    known = [(primed.get(name, name), value) for name, value in guarantee.constants.items()]
    return listed(related(name, "=", value, longest) for name, value in known if name != value)


def argument(report: Report, guarantee: Guarantee, longest: int) -> Text:
    primed = {name: Node("name", value=new) for name, new in _primed_constants(report, guarantee).items()}
    text = prose(" ".join(map(sentence, guarantee.proof)), longest)
    return [substitute(piece, primed) if isinstance(piece, Node) else piece for piece in text]


def _primed_constants(report: Report, guarantee: Guarantee) -> dict[str, str]:
    """A theorem's `mu` is not the spec's `mu`, so it is shown with a prime."""
    taken = names_in_use(report)
    return {name: f"{name}_" for name in guarantee.constants if name in taken and name != "Phi0"}


def start_level_note(report: Report, guarantees: list[Guarantee]) -> Text:
    """What the bounds need of the start, where the spec does not say what that is."""
    fixed = [entry for entry in report.setting.get("set", ()) if re.match(r"Phi0\b", entry)]
    if guarantees and fixed and "start" not in report.setting:
        return prose("The bounds are for any start with `Phi(w0) <= Phi0`.")
    formulas = [text for found in guarantees for text in (found.bound, found.step or "", *found.conditions)]
    is_mentioned = any(re.search(r"\bPhi0\b", text) for text in formulas)
    return prose("`Phi0` is any positive number with `Phi(w0) <= Phi0`.") if is_mentioned else []


def target(guarantee: Guarantee, longest: int) -> Text:
    goal = guarantee.target
    if goal is None:
        return []
    effort = f"time {goal.steps:,}" if guarantee.method.is_continuous else counted(goal.steps, "step")
    samples = f" ({goal.samples:,} samples)" if goal.samples not in (None, goal.steps) else ""
    step = [" of ", *related("eta", "=", goal.step, longest)] if goal.step and goal.step != guarantee.step else []
    reached = _in_mode(guarantee, "min(F(w_t))" if guarantee.measure == "mean_g" else "F")
    return [*related(reached, "<=", goal.accuracy), f" after {effort}{samples}", *step]


def counterexample(check: Check, longest: int) -> Text:
    witness = check.witness
    if witness is None:
        return []
    member = [*prose("for "), *related("F", "=", witness.member, longest)] if witness.member else []
    point = joined(related(name, "=", value, longest) for name, value in witness.values.items())
    place = joined([member, ["at ", *point] if point else []])
    return joined([[*place, "."] if place else [], prose(sentence(witness.failure), longest)], " ")


def repair(check: Check, longest: int) -> Text:
    if check.repair is None:
        return []
    return joined([[Code(check.repair.line), " holds."], prose(sentence(check.repair.gives), longest)], " ")


def steps_of_proof(check: Check, longest: int) -> list[Text]:
    """A sentence for each step that has an identity to show, and one for all the other steps of each method."""
    groups: dict[tuple[str, bool, str], list[str]] = {}
    for step in check.steps:
        statement = step.statement.rstrip(".")
        lowered = statement[:1].lower() + statement[1:] if re.match("[A-Z][a-z ]", statement) else statement
        groups.setdefault((step.method, step.certified, step.identity), []).append(lowered)
    texts = []
    for (method, certified, identity), statements in groups.items():
        opening = f"By {method}{'' if certified else ' (not certified)'}: {'; '.join(statements)}."
        reading = f" To check it by hand: {'; '.join(identity.rstrip('.').splitlines())}." if identity else ""
        texts.append(prose(opening + reading, longest))
    return texts


def facts(report: Report, longest: int) -> list[Text]:
    """Each class fact or matrix inequality once, with the checks that draw on it."""
    users: dict[str, list[str]] = {}
    for check in report.checks:
        for fact in check.facts:
            users.setdefault(sentence(fact)[:-1], []).append(check.id)
    return [prose(f"{fact} (for {', '.join(names)}).", longest) for fact, names in users.items()]
