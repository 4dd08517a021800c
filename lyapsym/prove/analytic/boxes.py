"""Proves a goal by branch and bound: splits boxes until interval arithmetic settles each one."""

import math
from collections.abc import Iterator

from flint import arb, fmpq

from lyapsym.kernel.analytic_boxes import Counterexamples, Split, halves, subdivide
from lyapsym.kernel.enclosure import Box, Enclosure, around
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term
from lyapsym.prove.analytic.anchors import simple_zero
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import simplest_between, size

_MOST_SPLITS = 20_000
_MOST_ON_LINE = 1000
_WORK_PER_TERM = 9e-6
_FAR = 60
_NARROW = 1e-7


def by_boxes(goal: Goal, attempt: Attempt, most: int = _MOST_SPLITS) -> Proof | None:
    counterexamples = Counterexamples(goal)
    if len(counterexamples.box) == 1:
        most = min(most, _MOST_ON_LINE)
        if not all(counterexamples.avoid(Enclosure(piece)) for piece in _end_pieces(counterexamples.box)):
            return None
    splits: list[Split] = []
    pending = [(counterexamples.box, 0)]
    work = _WORK_PER_TERM * size(*counterexamples.conditions)
    while pending:
        attempt.search.charge(work)
        box, depth = pending.pop()
        enclosure = Enclosure(box)
        if counterexamples.avoid(enclosure):
            splits.append(0)
            continue
        if len(splits) > most:
            return None
        middle = {x: _middle(float(low), float(high)) for x, (low, high) in box.items()}
        x = _worst_side(counterexamples, enclosure)
        if x is None:
            return None
        if depth % 4 == 3 and _is_counterexample(counterexamples, middle):
            return None
        splits.append((x.value, middle[x]))
        pending += [(half, depth + 1) for half in reversed(halves(box, x, middle[x]))]
    return Proof(subdivide.__name__, (tuple(splits),))


def _is_counterexample(counterexamples: Counterexamples, point: dict[Term, fmpq]) -> bool:
    """Whether the point is a counterexample, or so near to one that intervals cannot tell."""
    enclosure = Enclosure({x: around(arb(at)) for x, at in point.items()})
    return not any(map(enclosure.rules_out, counterexamples.conditions))


def _end_pieces(box: Box) -> Iterator[Box]:
    """The smallest boxes at the two ends of an interval, where splitting most often fails."""
    ((x, (low, high)),) = box.items()
    for direction, end, other in ((1, low, high), (-1, high, low)):
        step = _NARROW * (abs(end) + 1e-3)
        inner = end + direction * step if end.is_finite() else -direction * max(arb(_FAR), -direction * other)
        yield {x: tuple(sorted([end, min(max(inner.mid(), low), high)]))}


def by_few_boxes(goal: Goal, attempt: Attempt) -> Proof | None:
    return by_boxes(goal, attempt, 40)


def _middle(low: float, high: float) -> fmpq:
    if low + high < 0:
        return -_middle(-high, -low)
    if high > 16 * max(low, 1):
        return simplest_between(2 * low + 1, 4 * low + 1) if low >= 0 else fmpq(0)
    return simplest_between(low + 0.35 * (high - low), high - 0.35 * (high - low))


def _worst_side(counterexamples: Counterexamples, enclosure: Enclosure) -> Term | None:
    """The variable that adds most to the width of the enclosure, or None where splitting is hopeless."""
    sides = {x: (float(low), float(high)) for x, (low, high) in enclosure.box.items()}
    widths = {
        x: high - low for x, (low, high) in sides.items() if high - low > _NARROW * max(abs(low), abs(high), 1e-3)
    }
    nearness = {x: max(low, -high) for x, (low, high) in sides.items() if math.isinf(high - low)}
    if nearness:
        nearest = min(nearness, key=nearness.__getitem__)
        return nearest if nearness[nearest] < _FAR else None
    first = counterexamples.conditions[0]
    gradient = counterexamples.gradient(first.args[0]) if len(widths) > 1 and first.op in (">=", ">") else None
    if gradient:
        widest = max(widths.values())
        effects = {
            x: float(enclosure(slope)[1] - enclosure(slope)[0]) * widths[x] for x, slope in gradient[1] if x in widths
        }
        worst = max(effects, key=effects.__getitem__, default=None)
        if worst and 0 < effects[worst] < math.inf and widths[worst] * 16 > widest:
            return worst
    return max(widths, key=widths.__getitem__, default=None)


def on_open_region(goal: Goal, attempt: Attempt) -> Proof | None:
    """Tries boxes that reach to infinity. They serve where the conclusion grows and is nowhere tight."""
    samples = attempt.samples(goal)
    if len(samples.variables) > 3 or samples.is_bounded():
        return None
    return by_boxes(goal, attempt, 1500) if simple_zero(goal, attempt) is None else None
