"""Simplifies hypotheses: puts a box in place of a level set, and drops variables that the conclusion lacks."""

import math
from collections.abc import Iterator

from lyapsym.kernel.definedness import conjunction
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import contrapose, cut, showing
from lyapsym.kernel.terms import TRUE, Term, compare
from lyapsym.prove.analytic.attempt import Attempt, Tactic, at_sight, sparing
from lyapsym.prove.analytic.boxes import by_boxes, by_few_boxes
from lyapsym.prove.analytic.shapes import functions_in, is_algebraic, limit_on, simplest_between, variables_in

_MARGINS = (2e-3, 0.04)
_WIDEST_POLYTOPE = 100


def connected(goal: Goal) -> frozenset[Term]:
    """The variables of the conclusion, and those that hypotheses tie to them."""
    reached = free_variables(goal.conclusion)
    while True:
        wider = reached.union(*(free_variables(h) for h in goal.hypotheses if reached & free_variables(h)))
        if wider == reached:
            return reached
        reached = wider


def _is_limit(hypothesis: Term) -> bool:
    return any(limit_on(hypothesis, x) for x in variables_in(hypothesis))


def confine(goal: Goal, attempt: Attempt) -> Proof | None:
    """Derives a box from hypotheses such as F <= c, and then tries to prove the goal without those hypotheses."""
    curved = [h for h in goal.hypotheses if h.op != "!=" and not _is_limit(h)]
    if not curved:
        return None
    idle = [hypothesis for hypothesis in curved if at_sight(Goal((), hypothesis))]
    if idle:
        return attempt.keeping(goal, lambda hypothesis: hypothesis not in idle)
    samples = attempt.samples(goal)
    extents = {x: (samples.extreme(x, -1), samples.extreme(x, 1)) for x in variables_in(*curved)}

    def without_curved(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.keeping(goal, lambda hypothesis: hypothesis not in curved)

    def within(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.first(goal, sparing(without_curved)) or attempt.solve(goal)

    for margin in _MARGINS:
        limits = conjunction(limit for x in extents for limit in _limits(x, extents[x], samples.sides[x], margin))
        if limits is TRUE:
            break
        if attempt.solve(showing(goal, limits), _outside_level_set):
            return attempt.apply_each(goal, cut, (limits,), _outside_level_set, within)
    return attempt.first(goal, sparing(without_curved))


def box_polytope(goal: Goal, attempt: Attempt, then: Tactic) -> Proof | None:
    """Bounds each variable by itself, where hypotheses such as x + y <= 1 bound them together."""
    samples = attempt.samples(goal)
    if samples.is_bounded() or abs(samples.points).max() > _WIDEST_POLYTOPE:
        return None
    extents = {x: (samples.extreme(x, -1), samples.extreme(x, 1)) for x in samples.variables}
    limits = conjunction(limit for x in extents for limit in _limits(x, extents[x], samples.sides[x], _MARGINS[-1]))
    return attempt.apply_each(goal, cut, (limits,), then)


def _limits(x: Term, extent: tuple[float, float], sides: tuple[float, float], margin: float) -> Iterator[Term]:
    """Simple bounds a little beyond the extent of x, where these are clearly tighter than its present sides."""
    for direction, reached, side in zip((-1, 1), extent, sides, strict=True):
        room = margin * min(extent[1] - extent[0], max(map(abs, extent)), abs(reached) + 1)
        if math.isfinite(reached) and direction * (side - reached) > 5 * room > 0:
            limit = simplest_between(*sorted(reached + direction * room * k for k in (1, 2)))
            yield compare(direction * (limit - x), ">=")


@sparing
def _outside_level_set(goal: Goal, attempt: Attempt) -> Proof | None:
    if all(map(is_algebraic, goal.hypotheses)):
        return attempt.search.prove(goal)
    return attempt.first(goal, by_few_boxes, by_contraposition, by_boxes)


def by_contraposition(goal: Goal, attempt: Attempt) -> Proof | None:
    """Assumes that an algebraic conclusion fails, and refutes a transcendental hypothesis."""
    if functions_in(goal.conclusion):
        return None
    indices = [i for i, h in enumerate(goal.hypotheses) if h.op in (">=", ">") and functions_in(h)]
    return next(filter(None, (attempt.apply(goal, contrapose, index) for index in indices)), None)


def project(goal: Goal, attempt: Attempt) -> Proof | None:
    """Forgets the variables that only hypotheses have, but keeps the signs that they give to the others."""
    own, samples = free_variables(goal.conclusion), attempt.samples(goal)
    if len(own) == len(samples.variables):
        return None
    signed = [(x, samples.sign(x)) for x in variables_in(goal.conclusion) if math.prod(samples.sides[x]) < 0]
    signs = [compare(sign * x, ">") for x, sign in signed if sign]
    signs = [sign if attempt.solve(showing(goal, sign)) else compare(sign.args[0], ">=") for sign in signs]

    def forget(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.keeping(goal, lambda hypothesis: free_variables(hypothesis) <= own)

    return attempt.apply_each(goal, cut, (conjunction(signs),), forget) if signs else forget(goal, attempt)
