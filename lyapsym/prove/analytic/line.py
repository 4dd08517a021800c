"""Goals in one variable, piece by piece: derivatives next to each zero, growth on the tails, and boxes between."""

import math

import numpy as np

from lyapsym.kernel.analytic import monotone
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.terms import Term, compare, num
from lyapsym.prove.analytic.anchors import ends, position, zeros
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.boxes import by_boxes
from lyapsym.prove.analytic.shapes import simplest_between, unknowns
from lyapsym.prove.analytic.tails import by_growth

_REACH = 4.0
_MOST_ZEROS = 9


def along_line(goal: Goal, attempt: Attempt) -> Proof | None:
    if len(unknowns(goal)) != 1 or goal.conclusion.op not in (">=", ">") or not attempt.is_plausible(goal):
        return None
    (x,) = unknowns(goal)
    low, high = attempt.samples(goal).sides[x]
    limits, tight = ends(goal, x), zeros(goal, attempt, x)
    inner = [zero for zero in tight if zero not in limits.values()]
    if len(tight) > _MOST_ZEROS:
        return None
    if inner or (math.isinf(low) and math.isinf(high)):
        return _split(goal, attempt, x, inner[len(inner) // 2] if inner else num(0), 1)
    if len(tight) > 1:
        return _split(goal, attempt, x, num(simplest_between(0.6 * low + 0.4 * high, 0.4 * low + 0.6 * high)), 1)
    if tight:
        return _from_zero(goal, attempt, x, tight[0], 1 if tight[0] is limits.get(1) else -1)
    return by_boxes(goal, attempt) or (by_growth(goal, attempt) if math.isinf(high - low) else None)


def _split(goal: Goal, attempt: Attempt, x: Term, point: Term, direction: int) -> Proof | None:
    """The side that `direction` points to goes first."""
    return attempt.apply(goal, cases, compare(direction * (x - point), ">="), then=along_line)


def _from_zero(goal: Goal, attempt: Attempt, x: Term, zero: Term, direction: int) -> Proof | None:
    """Follows the slope from a zero at one end, for as long as it is safely of the right sign."""
    samples, start = attempt.samples(goal), position(zero)
    low, high = samples.sides[x]
    wrong = samples.signs(direction * derivative(goal.conclusion.args[0], x)) < 0
    if wrong.any() or math.isinf(high - low):
        reach = min(0.7 * np.min(abs(samples.points[0, wrong] - start), initial=math.inf), _REACH)
        point = simplest_between(*sorted(start + direction * reach * share for share in (0.6, 1)))
        return _split(goal, attempt, x, num(point), direction) if reach > 1e-4 else None
    data = x.value, zero, direction, int(goal.conclusion.op == ">")
    return attempt.apply_each(goal, monotone, data, along_line)
