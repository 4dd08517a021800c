"""Rules of analysis. Each takes a conclusion `g >= 0` or `g > 0`, unless it says otherwise."""

from flint import fmpq

from lyapsym.kernel.algebra import compared_term
from lyapsym.kernel.analytic_normal import normal_form
from lyapsym.kernel.definedness import Condition, conjunction, defined, surely_defined
from lyapsym.kernel.derivative import derivative, free_variables, smooth
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.terms import RELATIONS, ZERO, Term, add, compare, negate, substitute, subterms, var, variables


def _truly(goal: Goal, condition: Term) -> Goal:
    """Shows that `condition` is defined and true at each counterexample to `goal`."""
    return showing(goal, defined(condition, surely_defined(goal)))


def expand(goal: Goal, positives: tuple[Term, ...], orientation: int) -> Goals:
    """Proves that some terms are positive, then any one relation in the normal form that this allows."""
    normal = normal_form(compared_term(goal.conclusion, *RELATIONS), positives.__contains__, orientation)
    signs = conjunction(compare(term, ">") for term in positives)
    return _truly(goal, signs), showing(goal, compare(normal, goal.conclusion.op))


def change_variables(
    goal: Goal, hypotheses: tuple[Condition, ...], conclusion: Condition, values: tuple[tuple[str, Term], ...]
) -> Goals:
    """Any goal follows from another, if `values` map its counterexamples to counterexamples of the other.

    A number is no value, as a number in an exponent would widen the domain of the power.
    """
    if any(value.op == "num" for _, value in values):
        raise Rejected("a number cannot be the value of a variable")
    general = conjunction([*hypotheses, negate(conclusion)])
    instance = substitute(general, {var(name): value for name, value in values})
    needs = conjunction([instance, *(defined(value, surely_defined(goal)) for _, value in values)])
    return _truly(assuming(goal, negate(goal.conclusion)), needs), Goal(hypotheses, conclusion)


def monotone(goal: Goal, name: str, anchor: Term, direction: int, strictly: int) -> Goals:
    """g holds at x = anchor, and does not fall as x moves from there in `direction`, which is 1 or -1.

    Subgoals: x lies on that side; g is defined on the way; it is smooth but for the anchor; the value at the
    anchor; the slope. `strictly` asks for strictness of the side and the slope, in place of the value.
    """
    term, relation = compared_term(goal.conclusion, ">=", ">"), goal.conclusion.op
    x = var(name)
    if x in free_variables(anchor) or direction not in (1, -1):
        raise Rejected("the anchor or the direction is not valid")
    # These hypotheses stay true as x moves back to the anchor.
    kept = tuple(
        h
        for h in goal.hypotheses
        if x not in free_variables(h) or (h.op in (">=", ">") and _is_falling(h.args[0], x, direction))
    )
    distance = direction * (x - anchor)
    way = Goal(kept, conjunction([]))
    inside = assuming(way, compare(distance, ">"))
    fixed = [part for part in surely_defined(goal) if x not in free_variables(part)]
    at_anchor = substitute(conjunction(kept), {x: anchor})
    return (
        _truly(goal, compare(distance, ">" if strictly else ">=")),
        showing(assuming(way, compare(distance, ">=")), defined(term, fixed)),
        showing(inside, smooth(term, frozenset([x]))),
        assuming(Goal((), compare(substitute(term, {x: anchor}), ">=" if strictly else relation)), at_anchor),
        showing(inside, compare(direction * derivative(term, x), ">" if strictly else ">=")),
    )


def slope_of_line(term: Term, x: Term) -> fmpq | None:
    """c, if `term` is written as c*x plus terms without x."""
    moving = [part for part in subterms(term) if x in free_variables(part)]
    if any(part.op not in ("var", "add", "mul") for part in moving):
        return None
    slope = derivative(term, x)
    return slope.value if slope.op == "num" else None


def _is_falling(term: Term, x: Term, direction: int) -> bool:
    slope = slope_of_line(term, x)
    return slope is not None and slope * direction < 0


def convex(goal: Goal, centre: tuple[tuple[str, Term], ...], directions: tuple[str, ...] = ()) -> Goals:
    """Where the linear hypotheses hold, g is convex in some variables, so it is least where its gradient vanishes.

    Subgoals: the centre is defined; g is smooth; the hypotheses, value and gradient at the centre; the signs of the
    Hessian's pivots, of which only the last may be 0, or else the sign of its form in the new variables `directions`.
    """
    term, relation = compared_term(goal.conclusion, ">=", ">"), goal.conclusion.op
    point = {var(name): value for name, value in centre}
    moving = frozenset(point)
    if any(moving & free_variables(value) for value in point.values()):
        raise Rejected("the centre moves")
    fixed = tuple(h for h in goal.hypotheses if moving.isdisjoint(free_variables(h)))
    faces = [h for h in goal.hypotheses if h.op in (">=", ">") and h not in fixed]
    faces = [h for h in faces if all(slope_of_line(h.args[0], x) is not None for x in point)]
    gradient = [derivative(term, x) for x in point]
    hessian = [[derivative(slope, x) for x in point] for slope in gradient]
    taken = variables(*goal.hypotheses, goal.conclusion)
    if directions and not len(set(directions).difference(taken)) == len(directions) == len(point):
        raise Rejected("each moving variable needs a direction with a new name")
    known = [part for part in surely_defined(goal) if moving.isdisjoint(free_variables(part))]
    at_centre = conjunction([*faces, compare(term, relation), *(compare(slope, "==") for slope in gradient)])
    return (
        showing(goal, conjunction(defined(value, known) for value in point.values())),
        Goal((*fixed, *faces), conjunction([defined(term, known), smooth(term, moving)])),
        Goal(fixed, substitute(at_centre, point)),
        Goal((*fixed, *faces), _nonnegative_form(hessian, directions) if directions else _positive_pivots(hessian)),
    )


def _positive_pivots(rows: list[list[Term]]) -> Term:
    pivots = []
    while rows:
        (pivot, *top), *rest = rows
        pivots.append(compare(pivot, ">" if rest else ">="))
        rows = [[rest[i][j + 1] - a * b / pivot for j, b in enumerate(top)] for i, a in enumerate(top)]
    return conjunction(pivots)


def _nonnegative_form(rows: list[list[Term]], names: tuple[str, ...]) -> Term:
    entries = ((h, a, b) for row, a in zip(rows, names, strict=True) for h, b in zip(row, names, strict=True))
    return compare(add(h * var(a) * var(b) for h, a, b in entries if h is not ZERO), ">=")


def periodic(goal: Goal, name: str, start: Term, period: Term) -> Goals:
    """For any one relation: its term is defined for every x and repeats, so x may be taken within one period."""
    term, x = compared_term(goal.conclusion, *RELATIONS), var(name)
    if start.names or period.names:
        raise Rejected("the start and the period must be constants")
    kept = tuple(h for h in goal.hypotheses if name not in h.names)
    repeats = compare(substitute(term, {x: x + period}) - term, "==")
    within = compare(x - start, ">="), compare(start + period - x, ">=")
    return (
        Goal(kept, conjunction([defined(start), defined(compare(period, ">")), defined(repeats)])),
        Goal((*kept, *within), goal.conclusion),
    )
