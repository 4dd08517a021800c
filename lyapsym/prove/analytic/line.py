"""Proves goals in one variable: by derivatives next to each zero, by growth far out, and by boxes in between."""

import math
from functools import partial

import numpy as np

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.analytic import monotone
from lyapsym.kernel.definedness import defined
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import assuming, cases
from lyapsym.kernel.terms import ZERO, Term, compare, num, substitute
from lyapsym.prove.analytic.anchors import ends, position, zeros
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.boxes import by_boxes
from lyapsym.prove.analytic.factors import by_factors, by_normal_factors, factors_of, normal_in
from lyapsym.prove.analytic.roots import by_squaring, square_roots
from lyapsym.prove.analytic.shapes import (
    collected,
    fraction,
    functions_in,
    is_algebraic,
    moving_atoms,
    simplest_between,
    size,
    unknowns,
)
from lyapsym.prove.analytic.substitutions import toward_singular_end
from lyapsym.prove.analytic.symmetries import by_mirror
from lyapsym.prove.analytic.tails import by_growth
from lyapsym.prove.float_errors import Values
from lyapsym.prove.search import Effort

_REACH = 4.0
_MOST_ZEROS = 9


def along_line(goal: Goal, attempt: Attempt) -> Proof | None:
    if goal.conclusion.op not in (">=", ">"):
        return attempt.solve(goal)
    if len(unknowns(goal)) != 1 or not attempt.is_plausible(goal):
        return None
    if is_algebraic(goal.conclusion) and (proof := attempt.search.prove(goal, Effort.TRIVIAL)):
        return proof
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
    proof = by_boxes(goal, attempt)
    if proof:
        return proof
    singular = [
        side for side, end in limits.items() if truth(defined(substitute(goal.conclusion.args[0], {x: end}))) is False
    ]
    if not singular:
        return by_growth(goal, attempt) if math.isinf(high - low) else None
    side = singular[0]
    ring, _, denominator = fraction(goal.conclusion.args[0])
    if not truth(compare(substitute(ring.term(denominator), {x: limits[side]}), "!=")) and not denominator.is_one():
        proof = by_factors(goal, attempt, along_line)
        if proof:
            return proof
    if high - low > 0.25:
        return _shorten(goal, attempt, x, position(limits[side]), side * min((high - low) / 2, 0.25))
    return toward_singular_end(goal, attempt, limits[side], side)


def _split(goal: Goal, attempt: Attempt, x: Term, point: Term, direction: int) -> Proof | None:
    """Splits the line at `point`, and proves first the side that `direction` points to."""
    test = compare(direction * (x - point), ">=")
    if point is ZERO and attempt.solve(first := assuming(goal, test), along_line):
        return attempt.apply_each(goal, cases, (test,), along_line, partial(by_mirror, first, x, along_line))
    return attempt.apply(goal, cases, test, then=along_line)


def _from_zero(goal: Goal, attempt: Attempt, x: Term, zero: Term, direction: int) -> Proof | None:
    """Proves the goal next to a zero at one end of its interval, by the sign of the derivative."""
    samples, start, term = attempt.samples(goal), position(zero), goal.conclusion.args[0]
    end = samples.sides[x][direction > 0]
    if any(Values([x], np.array([[start]])).signs(root.args[0]) == 0 for root in square_roots(term)):
        return by_squaring(goal, attempt) or _shorten(goal, attempt, x, start, direction * min(abs(end - start) / 3, 1))
    slope = direction * derivative(term, x)
    wrong = abs(samples.points[0, samples.signs(slope) < 0] - start)
    data = x.value, zero, direction, int(goal.conclusion.op == ">")
    if not wrong.size and _is_nearly_algebraic(goal, attempt, slope):
        proof = attempt.apply_each(goal, monotone, data, by_normal_factors)
        if proof:
            return proof
    if not wrong.size and math.isfinite(end) and Values([x], np.array([[end]])).signs(slope) > 0:
        return attempt.apply_each(goal, monotone, data, _along_line_collected)
    return _shorten(goal, attempt, x, start, direction * min(0.7 * wrong.min(initial=abs(end - start)), _REACH))


def _shorten(goal: Goal, attempt: Attempt, x: Term, start: float, reach: float) -> Proof | None:
    point = simplest_between(*sorted([start + 0.6 * reach, start + reach]))
    return _split(goal, attempt, x, num(point), 1 if reach > 0 else -1) if abs(reach) > 1e-4 else None


def _is_nearly_algebraic(goal: Goal, attempt: Attempt, term: Term) -> bool:
    """Whether each factor of the normal form is a polynomial in one atom."""
    functions = functions_in(term)
    if not functions or any(functions_in(function.args[0]) for function in functions):
        return False
    ring, _, factors = factors_of(normal_in(goal, attempt, term)[0])
    return all(len(moving_atoms(ring, factor, unknowns(goal)[0])) < 2 for factor, count in factors if count > 0)


def _along_line_collected(goal: Goal, attempt: Attempt) -> Proof | None:
    """Collects like terms before `along_line`, since those in a derivative would widen its enclosures."""
    term = goal.conclusion.args[0]
    shorter = collected(term)
    if size(shorter) >= size(term):
        return along_line(goal, attempt)
    return attempt.apply_each(goal, identity, (shorter, (compare(shorter, goal.conclusion.op),)), along_line)
