"""What was found, in the words that every format shares."""

import re
from collections import Counter

from lyapsym.language.tree import Node, substitute, unparse, walk
from lyapsym.report import decimals
from lyapsym.report.model import Check, Function, Guarantee, Order, Report, Short, Witness, sentence
from lyapsym.report.problem_text import names_in_use
from lyapsym.report.products import abbreviated
from lyapsym.report.prose import FULL_FORMULA, Code, Piece, Text, Voice, formula, joined, listed

_SHORT_STEP, _SHORT_CONSTANT, _LONG_CONSTANT, _SHORT_POINT = 12, 70, 200, 200
_ORDERS: dict[Order, str] = {"linear": "linear", "power": "a power law", "floor": "does not fall to 0"}

_OTHER_MEASURES = {"last_local": "F({}) - F_loc", "best_grad": "min(norm(grad(F(w_t)))^2)"}


def definition(function: Function, voice: Voice) -> Text:
    text = function.brief or function.formula
    is_single = text.startswith("[") and text.endswith("]") and "," not in text and text.count("[") == 1
    return voice.related(function.head, "=", text[1:-1] if is_single else text)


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


def shown_guarantees(report: Report, verbose: bool) -> list[Guarantee]:
    """For each algorithm or check, the one that reaches its target soonest, and the best in the long run."""
    groups: dict[tuple[str, str], list[Guarantee]] = {}
    for found in sorted(report.guarantees, key=lambda found: found.algorithm == "flow"):
        groups.setdefault((found.algorithm, found.check), []).append(found)
    shown = []
    for _, group in sorted(groups.items(), key=lambda item: (item[0][0] == "flow", item[0][0])):
        best = max(group, key=lambda found: found.best)
        others = [found for found in group if found is not best]
        reaching = [(found.target.steps, found) for found in (best, *others) if found.target]
        quickest = min(reaching, key=lambda pair: pair[0], default=(0, best))[1]
        is_alone = quickest is best or best.method.is_continuous
        shown += [best, *others] if verbose else [best] if is_alone else [quickest, best]
    return shown


def _form(guarantee: Guarantee, voice: Voice) -> Short:
    exact = Short(guarantee.step, guarantee.bound, guarantee.conditions)
    return exact if voice.is_exact else guarantee.short or exact


def step(guarantee: Guarantee, voice: Voice) -> Text:
    size = _form(guarantee, voice).step
    return voice.related("eta", "=", size) if size and size != "eta" else []


def tuned(guarantee: Guarantee, voice: Voice) -> Text:
    return listed(voice.related(name, "=", value) for name, value in guarantee.tuned.items())


def measured(report: Report, guarantee: Guarantee) -> str:
    """What the bound is a bound of."""
    if own := guarantee.quantity:
        return _in_mode(guarantee, own if guarantee.measure == "last" else f"{guarantee.measure}({own})")
    point = (
        "w(t)"
        if guarantee.method.is_continuous
        else "w_t"
        if guarantee.measure == "mean_g"
        else f"w[{report.steps_name}]"
    )
    if guarantee.measure in _OTHER_MEASURES:
        return _OTHER_MEASURES[guarantee.measure].format(point)
    g = report.functions.get("g")
    is_plain = guarantee.measure == "last_F" or (g is not None and g.formula == "z")
    quantity = f"F({point})" if is_plain else f"g(F({point}))"
    return _in_mode(guarantee, f"mean({quantity})" if guarantee.measure == "mean_g" else quantity)


def bound(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    return voice.related(measured(report, guarantee), "<=", _in_terms_of_step(report, _form(guarantee, voice)))


def general(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    if not (found := guarantee.general):
        return []
    limits = listed(voice.prose(f"`{condition}`") for condition in found.conditions)
    said = joined([voice.related(measured(report, guarantee), "<=", found.bound), limits], " if ")
    return [*said, ", which here is ", *voice.value(found.value)]


def _in_mode(guarantee: Guarantee, quantity: str) -> str:
    return f"E[{quantity}]" if guarantee.mode == "expectation" else quantity


def _in_terms_of_step(report: Report, form: Short) -> str:
    """A long step is not spelled out again within its bound, unless that would hide how the bound falls."""
    text = form.step or ""
    if not _SHORT_STEP < len(text) < len(form.bound) < FULL_FORMULA or "eta" in names_in_use(report):
        return form.bound
    size, whole = formula(text), formula(form.bound)
    if isinstance(size, Code) or isinstance(whole, Code):
        return form.bound
    names = {part.value for part in walk(size) if part.op == "name"}
    if not names or report.steps_name in names:
        return form.bound
    return unparse(abbreviated(whole, size, Node("name", value="eta")))


def kind(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    """How fast it falls, in what sense it holds, and what it trusts."""
    clock = "t" if guarantee.method.is_continuous else report.steps_name
    order = _ORDERS.get(guarantee.order, f"order `{guarantee.order}`".replace("T", clock)) if guarantee.order else ""
    speed = ["levels off at ", *voice.value(guarantee.floor)] if guarantee.floor else voice.prose(order)
    sense = {"always": "", "expectation": "in expectation", "probability": ""}[guarantee.mode]
    trust = "certified" if guarantee.certified else "trusts z3"
    return joined([speed, voice.prose(sense), chance(report, guarantee, voice), [trust]], "; ")


def chance(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    return voice.prose(f"with probability at least `1 - {report.delta_name}`" * (guarantee.mode == "probability"))


def conditions(guarantee: Guarantee, voice: Voice) -> Text:
    texts = "` `".join(_form(guarantee, voice).conditions)
    texts = re.sub(r"(?<![^`])(\w+) >= (\d+)` `\1 <= (\d+)(?![^`])", r"\2 <= \1 <= \3", texts)
    return listed(voice.prose(f"`{condition}`") for condition in texts.split("` `") if condition)


def named_constants(guarantee: Guarantee, voice: Voice, in_full: bool) -> Text:
    """Those that stand for long formulas. Unless `in_full`, the longest are given up to a factor."""
    form = _form(guarantee, voice)
    texts = []
    for name, value in form.constants.items():
        is_sized = not in_full and len(value) > _SHORT_CONSTANT and name in form.sizes
        texts.append(voice.related(name, "=", f"O({form.sizes[name]})" if is_sized else value))
    return listed(texts)


def constants(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    primed = _primed_constants(report, guarantee)
    known = [(primed.get(name, name), value) for name, value in guarantee.constants.items()]
    return listed(
        voice.related(name, "=", value) for name, value in known if name != value and len(value) < _LONG_CONSTANT
    )


def outline(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    primed = {name: Node("name", value=new) for name, new in _primed_constants(report, guarantee).items()}
    text = voice.prose(" ".join(map(sentence, guarantee.proof)))
    return [substitute(piece, primed) if isinstance(piece, Node) else piece for piece in text]


def _primed_constants(report: Report, guarantee: Guarantee) -> dict[str, str]:
    """A theorem's `mu` is not the spec's `mu`, so it is shown with a prime."""
    taken = names_in_use(report)
    return {name: f"{name}_" for name in guarantee.constants if name in taken and name != "Phi0"}


def start_level_note(report: Report, guarantees: list[Guarantee], voice: Voice) -> Text:
    """What the bounds need of the start, where the spec does not say what that is."""
    fixed = [entry for entry in report.setting.get("set", ()) if re.match(r"Phi0\b", entry)]
    if guarantees and fixed and "start" not in report.setting:
        return voice.prose("The bounds are for any start with `Phi(w0) <= Phi0`.")
    formulas = [text for found in guarantees for text in (found.bound, found.step or "", *found.conditions)]
    is_mentioned = any(re.search(r"\bPhi0\b", text) for text in formulas)
    if is_mentioned and all(found.measure == "best_grad" for found in guarantees):
        return voice.prose(f"`Phi0` is any positive number with `F(w0) <= Phi0`{report.level_reading}.")
    note = "`Phi0` is any positive number with `Phi(w0) <= Phi0`, for the potential `Phi` below."
    return voice.prose(note * is_mentioned)


def target(report: Report, guarantee: Guarantee, voice: Voice) -> Text:
    goal = guarantee.target or guarantee.usual
    if goal is None:
        return []
    steps: Text = [decimals.count(goal.steps)]
    effort = ["time ", *steps] if guarantee.method.is_continuous else [*steps, " step" + "s" * (goal.steps != 1)]
    samples: Text = (
        [" (", decimals.count(goal.samples), " samples)"] if goal.samples and goal.samples != goal.steps else []
    )
    size = [" of ", *voice.related("eta", "=", goal.step)] if goal.step and goal.step != guarantee.step else []
    risk = [", for ", *voice.related(report.delta_name, "=", goal.chance)] if goal.chance else []
    samples += [", or ", _epochs(goal.epochs), " epochs"] if goal.epochs else []
    names = {"mean_g": "min(F(w_t))", "last_local": "F - F_loc", "best_grad": _OTHER_MEASURES["best_grad"]}
    reached = (
        measured(report, guarantee) if guarantee.quantity else _in_mode(guarantee, names.get(guarantee.measure, "F"))
    )
    return [*voice.related(reached, "<=", goal.accuracy), " after ", *effort, *size, *samples, *risk]


def _epochs(count: float) -> Piece:
    return decimals.count(round(count)) if count >= 100 else f"{count:.1f}"


def minimum(guarantee: Guarantee, voice: Voice, with_point: bool = True) -> Text:
    """Its ends are rounded outwards."""
    if (found := guarantee.minimum) is None:
        return []
    ends = (found.low, found.high)
    low, high = map(formula, ends) if voice.is_exact else decimals.widened(*ends)
    opening = "The infimum of the loss is" if found.is_global else "`F_loc` is a local minimum,"
    others = "" if found.is_global else " There may be lower ones."
    text: Text = [*voice.prose(opening), " between ", low, " and ", high, f".{others}"]
    if not (with_point and found.point and found.distance):
        return text
    exact = [*map(str, found.point.values())], str(found.distance)
    entries, distance = exact if voice.is_exact else decimals.coarser(*exact)
    point = ", ".join(f"`{name} = {each}`" for name, each in zip(found.point, entries, strict=True))
    if voice.is_exact or len(point) <= _SHORT_POINT:
        which = "A minimiser" if found.is_isolated else "One of a connected set of minimisers"
        text += voice.prose(f" {which} is within `{distance}` of {point}.")
    return text


def counterexample(check: Check, voice: Voice) -> Text:
    return example("A counterexample is ", check.witness, voice)


def example(opening: str, witness: Witness | None, voice: Voice) -> Text:
    if witness is None:
        return []
    member = voice.related("F", "=", witness.member) if witness.member else []
    point = joined(voice.related(name, "=", value) for name, value in witness.values.items())
    place = joined([member, point], " at ")
    return joined([[opening, *place, "."] if place else [], voice.prose(sentence(witness.failure))], " ")


def repair(check: Check, voice: Voice) -> Text:
    if check.repair is None:
        return []
    return joined([[Code(check.repair.line), " holds."], voice.prose(sentence(check.repair.gives))], " ")


def steps_of_proof(check: Check, voice: Voice) -> list[Text]:
    """A sentence for each step that has an identity to show, and one for all the other steps of each method."""
    groups: dict[tuple[str, bool, str], list[str]] = {}
    for each in check.steps:
        statement = each.statement.rstrip(".")
        lowered = statement[:1].lower() + statement[1:] if re.match("[A-Z][a-z ]", statement) else statement
        groups.setdefault((each.method, each.certified, each.identity), []).append(lowered)
    texts = []
    for (method, certified, identity), statements in groups.items():
        opening = f"By {method}{'' if certified else ' (not certified)'}: {'; '.join(statements)}."
        reading = f" To check it by hand: {'; '.join(identity.rstrip('.').splitlines())}." if identity else ""
        texts.append(voice.prose(opening + reading))
    return texts


def facts(report: Report, voice: Voice) -> list[Text]:
    """Each class fact or matrix inequality once, with the checks that draw on it."""
    users: dict[str, list[str]] = {}
    for check in report.checks:
        for fact in check.facts:
            users.setdefault(sentence(fact)[:-1], []).append(check.id)
    return [voice.prose(f"{fact} (for {', '.join(names)}).") for fact, names in users.items()]


def notes(report: Report, voice: Voice) -> list[Text]:
    """But for those that the answer gives."""
    kept = (note for note in report.notes + report.asides * voice.is_exact if " has no guarantee: " not in note)
    return [voice.prose(sentence(note)) for note in kept]
