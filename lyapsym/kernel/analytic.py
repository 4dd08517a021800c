"""Rules of analysis. `expand` takes a conclusion that is any relation, and `monotone` one `g >= 0` or `g > 0`."""

from flint import fmpq

from lyapsym.kernel.algebra import compared_term
from lyapsym.kernel.analytic_normal import normal_form
from lyapsym.kernel.definedness import Condition, conjunction, defined, surely_defined
from lyapsym.kernel.derivative import derivative, free_variables, smooth
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.terms import RELATIONS, Term, compare, negate, substitute, subterms, var


def _truly(goal: Goal, condition: Term) -> Goal:
    """The subgoal that `condition` is defined and true at each counterexample to `goal`."""
    return showing(goal, defined(condition, surely_defined(goal)))


def expand(goal: Goal, positives: tuple[Term, ...], orientation: int) -> Goals:
    """Proves that `positives` are positive, and then the conclusion in the normal form that this allows."""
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
    """Proves that g holds at x = anchor and does not fall as x moves from there in `direction`, 1 or -1.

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
    """The number c, if `term` is written as c*x plus terms without x. Otherwise None."""
    moving = [part for part in subterms(term) if x in free_variables(part)]
    if any(part.op not in ("var", "add", "mul") for part in moving):
        return None
    slope = derivative(term, x)
    return slope.value if slope.op == "num" else None


def _is_falling(term: Term, x: Term, direction: int) -> bool:
    slope = slope_of_line(term, x)
    return slope is not None and slope * direction < 0
