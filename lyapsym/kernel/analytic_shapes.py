"""The rules for a term that is convex or periodic. `convex` takes a conclusion `g >= 0` or `g > 0`."""

from lyapsym.kernel.algebra import compared_term
from lyapsym.kernel.analytic import slope_of_line
from lyapsym.kernel.definedness import conjunction, defined, surely_defined
from lyapsym.kernel.derivative import derivative, free_variables, smooth
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, showing
from lyapsym.kernel.terms import RELATIONS, ZERO, Term, add, compare, substitute, var, variables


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
    """Puts one period for the hypotheses on a variable, once the conclusion's term is proved defined and periodic."""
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
