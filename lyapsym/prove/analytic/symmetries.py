"""Symmetries that shrink a region or simplify its coordinates: a period, a mirror, a swap of two variables."""

from functools import partial

from lyapsym.kernel.analytic_shapes import periodic
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import assuming, cases
from lyapsym.kernel.terms import PI, Term, compare, num, substitute
from lyapsym.prove.analytic.attempt import Attempt, Tactic
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import cancelled, fresh_variables, functions_in, variables_in
from lyapsym.prove.analytic.substitutions import as_instance, in_new_variables

_PERIODS = (PI, 2 * PI, 4 * PI, num(1), num(2))


def _is_unchanged(samples: Samples, term: Term, change: dict[Term, Term]) -> bool:
    return not samples.signs(term - substitute(term, change)).any()


def by_period(goal: Goal, attempt: Attempt, then: Tactic | None = None) -> Proof | None:
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    for x in variables_in(*(function for function in functions_in(term) if function.op in ("sin", "cos"))):
        for period in _PERIODS if not any(x.value in hypothesis.names for hypothesis in goal.hypotheses) else ():
            if _is_unchanged(samples, term, {x: x + period}):
                return attempt.apply_each(goal, periodic, (x.value, -period / 2, period), then)
    return None


def by_halves(goal: Goal, attempt: Attempt) -> Proof | None:
    """Splits on the sign of a variable in which the term is even, so that one proof serves both sides."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    for x in variables_in(*functions_in(term)):
        if samples.sign(x) == 0 and len(samples.variables) > 1 and _is_unchanged(samples, term, {x: -x}):
            mirrored = partial(by_mirror, assuming(goal, compare(x, ">")), x, None)
            return attempt.apply_each(goal, cases, (compare(x, ">"),), None, partial(_off_zero, x, mirrored))
    return None


def _off_zero(x: Term, mirrored: Tactic, goal: Goal, attempt: Attempt) -> Proof | None:
    return attempt.apply_each(goal, cases, (compare(-x, ">"),), mirrored, None)


def by_mirror(positive: Goal, x: Term, tactic: Tactic | None, goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves the side x < 0 as the mirror image of the goal `positive` if it is one, and else by `tactic`."""
    samples = attempt.samples(goal)
    images = samples.points * [[-1 if y is x else 1] for y in samples.variables]
    is_image = (
        _is_unchanged(samples, goal.conclusion.args[0], {x: -x}) and attempt.samples(positive).admits(images).all()
    )
    proof = as_instance(goal, attempt, positive, {x: -x}, then=tactic) if is_image else None
    return proof or attempt.solve(goal, tactic)


def about_midpoint(then: Tactic, goal: Goal, attempt: Attempt) -> Proof | None:
    """Changes to the mean and half the difference of two variables, if swapping them changes at most the term's
    sign."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    pair = variables_in(*functions_in(term))
    if len(pair) != 2 or not _is_unchanged(samples, term**2, dict(zip(pair, reversed(pair), strict=True))):
        return None
    (x, y), (mean, half) = pair, fresh_variables(goal, 2)

    def rewrite(condition: Term) -> Term | None:
        moved = substitute(condition, {x: mean + half, y: mean - half})
        arguments = (function.args[0] for function in functions_in(moved))
        return substitute(moved, {t: cancelled(t) for t in arguments if t.is_polynomial and t.names})

    return in_new_variables(goal, attempt, {mean: (x + y) / 2, half: (x - y) / 2}, rewrite, then=then)
