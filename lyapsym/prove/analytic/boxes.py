"""Branch and bound, and the cube about a minimiser that it cannot cover."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from flint import arb, fmpq

from lyapsym.kernel.analytic import convex
from lyapsym.kernel.analytic_boxes import Counterexamples, Split, halves, subdivide
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.enclosure import Box, Enclosure, around
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.terms import Term, compare
from lyapsym.prove.analytic.anchors import position, simple_zero
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.samples import Values
from lyapsym.prove.analytic.shapes import (
    functions_in,
    is_symbolic_power,
    simplest_between,
    size,
    unknowns,
    variables_in,
)
from lyapsym.prove.numeric import Array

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
    """Or too nearly one for intervals."""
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


def around_minimiser(goal: Goal, attempt: Attempt) -> Proof | None:
    """In a bounded region of several variables, where the goal is tight at one simple point at most."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    if not 1 < len(samples.variables) <= 4 or not np.isfinite(list(samples.sides.values())).all():
        return None
    centre = simple_zero(goal, attempt)
    if centre is None:
        return by_boxes(goal, attempt)
    radius = _convex_radius(term, centre) if variables_in(term) == unknowns(goal) else None
    if radius is None:
        return None
    faces = [compare(radius + sign * (x - at), ">=") for x, at in centre.items() for sign in (1, -1)]

    def inside(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.apply_each(goal, convex, (_as_data(centre),), by_boxes)

    return attempt.apply_each(goal, cases, (Term("and", tuple(faces)),), inside, by_boxes)


def on_open_region(goal: Goal, attempt: Attempt) -> Proof | None:
    """Boxes reach to infinity, which serves where the goal has room to spare and grows."""
    samples = attempt.samples(goal)
    if len(samples.variables) > 3 or np.isfinite(list(samples.sides.values())).all():
        return None
    return by_boxes(goal, attempt, 1500) if simple_zero(goal, attempt) is None else None


def by_convexity(goal: Goal, attempt: Attempt) -> Proof | None:
    """For a term that is convex on the whole region, and vanishes at a simple point."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    if not 1 < len(samples.variables) <= 3 or any(map(is_symbolic_power, functions_in(term))):
        return None
    centre = simple_zero(goal, attempt)
    if centre is None or not (_least_curvatures(term, samples) > -1e-9).all():
        return None
    return attempt.apply_each(goal, convex, (_as_data(centre),), None)


def _as_data(centre: dict[Term, Term]) -> tuple[tuple[str, Term], ...]:
    return tuple((x.value, at) for x, at in centre.items())


def _least_curvatures(term: Term, values: Values) -> Array:
    """The least eigenvalue of the Hessian at each point, or 0 where it may overflow."""
    xs = values.variables
    hessians = np.array([[values(derivative(derivative(term, x), y))[0] for x in xs] for y in xs]).T
    hessians[~(abs(hessians) < 1e6).all(axis=(1, 2)) | (abs(values.points) > 30).any(axis=0)] = 0
    return np.linalg.eigvalsh(hessians)[:, 0]


def _convex_radius(term: Term, centre: dict[Term, Term]) -> fmpq | None:
    """That of a cube in which the Hessian keeps a good part of its least eigenvalue."""
    offsets = np.array(list(product((0, -1, 1), repeat=len(centre)))).T
    for radius in (fmpq(1, 2**k) for k in range(9)):
        values = Values(list(centre), np.array([[position(at)] for at in centre.values()]) + float(radius) * offsets)
        least = _least_curvatures(term, values)
        if least[0] > 1e-9 and least.min() > least[0] / 3:
            return radius
    return None
