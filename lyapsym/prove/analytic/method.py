"""The order in which the arguments of analysis are tried."""

from functools import partial

from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases, cut, either, showing
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import Term, compare
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.boxes import around_minimiser, by_boxes, by_few_boxes
from lyapsym.prove.analytic.estimates import by_standard_bounds
from lyapsym.prove.analytic.factors import by_factors, expanded
from lyapsym.prove.analytic.line import along_line
from lyapsym.prove.analytic.regions import by_contraposition, confine, connected, project
from lyapsym.prove.analytic.shapes import functions_in, is_algebraic, is_symbolic_power, unknowns
from lyapsym.prove.analytic.slopes import by_slope
from lyapsym.prove.analytic.substitutions import (
    by_exponential_variables,
    by_free_functions,
    by_inner_argument,
    by_sigmoids,
)
from lyapsym.prove.analytic.sums import by_separation
from lyapsym.prove.search import Effort, Search


def prove_analytically(goal: Goal, search: Search) -> Proof | None:
    if all(map(is_algebraic, (goal.conclusion, *goal.hypotheses))):
        return None
    return Attempt(search, _any_goal).solve(goal)


def _any_goal(goal: Goal, attempt: Attempt) -> Proof | None:
    if all(map(is_algebraic, (goal.conclusion, *goal.hypotheses))):
        is_worthwhile = goal.conclusion.op not in (">=", ">") or attempt.is_plausible(goal)
        return attempt.search.prove(goal, Effort.NORMAL) if is_worthwhile else None
    relevant = connected(goal)
    if len(relevant) < len(unknowns(goal)) and len(attempt.samples(goal)):
        return attempt.keeping(goal, lambda hypothesis: free_variables(hypothesis) <= relevant)
    if goal.conclusion.op == "==" or not unknowns(goal):
        return attempt.first(goal, _by_normal_form_alone, _trivially, _from_both_sides)
    if goal.conclusion.op == "or" or not len(attempt.samples(goal)):
        return attempt.first(goal, _trivially, _by_one_part, by_few_boxes, by_contraposition, by_boxes)
    if goal.conclusion.op == "!=":
        return attempt.first(goal, _by_sign, _trivially, _by_half_lines)
    return _inequality(goal, attempt) if attempt.is_plausible(goal) else None


def _inequality(goal: Goal, attempt: Attempt) -> Proof | None:
    if not functions_in(goal.conclusion):
        proof = attempt.first(goal, _trivially, _without_functions, by_few_boxes, by_contraposition)
        if proof:
            return proof
    return attempt.first(
        goal,
        project,
        confine,
        _by_sign_of_base,
        by_separation,
        by_inner_argument,
        by_factors,
        along_line,
        _in_several_variables,
        partial(expanded, then=_in_normal_form),
        by_standard_bounds,
        by_free_functions,
        around_minimiser,
    )


def _in_several_variables(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.first(goal, by_free_functions, by_sigmoids) if len(unknowns(goal)) > 1 else None


def _in_normal_form(goal: Goal, attempt: Attempt) -> Proof | None:
    if not functions_in(goal.conclusion):
        return attempt.solve(goal)
    return attempt.first(goal, by_factors, by_separation, by_slope, by_exponential_variables)


def _trivially(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.search.prove(goal, Effort.TRIVIAL)


def _by_normal_form_alone(goal: Goal, attempt: Attempt) -> Proof | None:
    return expanded(goal, attempt, _trivially) if goal.conclusion.op != "or" else None


def _from_both_sides(goal: Goal, attempt: Attempt) -> Proof | None:
    if goal.conclusion.op != "==" or not unknowns(goal):
        return None
    (term,) = goal.conclusion.args
    return attempt.apply(goal, cut, Term("and", (compare(term, ">="), compare(-term, ">="))))


def _without_functions(goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.keeping(goal, is_algebraic) if not all(map(is_algebraic, goal.hypotheses)) else None


def _by_one_part(goal: Goal, attempt: Attempt) -> Proof | None:
    count = len(goal.conclusion.args) if goal.conclusion.op == "or" else 0
    return next(filter(None, (attempt.apply(goal, either, index) for index in range(count))), None)


def _by_sign(goal: Goal, attempt: Attempt) -> Proof | None:
    (term,) = goal.conclusion.args
    sign = attempt.samples(goal).sign(term)
    return attempt.apply(goal, cut, compare(sign * term, ">")) if sign else None


def _by_half_lines(goal: Goal, attempt: Attempt) -> Proof | None:
    """Takes the two sides of a hypothesis `a != 0` in turn."""
    samples = attempt.samples(goal)
    term = next((h.args[0] for h in goal.hypotheses if h.op == "!=" and samples.sign(h.args[0]) == 0), None)
    return attempt.apply(goal, cases, compare(term, ">")) if term else None


def _by_sign_of_base(goal: Goal, attempt: Attempt) -> Proof | None:
    """A symbolic power is an exponential only where its base is positive."""
    for power in filter(is_symbolic_power, functions_in(goal.conclusion)):
        test = compare(power.args[0], ">")
        if not Signs(goal.hypotheses).of(power.args[0]) <= POSITIVE and not attempt.solve(showing(goal, test)):
            return attempt.apply(goal, cases, test)
    return None
