"""Proves goals about one step, as in f(x - eta*f'(x)), by putting a quadratic bound about x in the place of f."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import permutations

import numpy as np
from flint import fmpq

from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term, add, compare, substitute, subterms, var
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.convexity import from_centre
from lyapsym.prove.analytic.factors import simplified_first
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import fresh_variables, functions_in, size
from lyapsym.prove.analytic.substitutions import in_new_variables
from lyapsym.prove.analytic.sums import as_sum
from lyapsym.prove.float_errors import Values
from lyapsym.prove.separation import opened
from lyapsym.prove.simple_numbers import simplest_fraction

_STATIONS = np.linspace(0, 1, 5)
_ROOM = 0.03


def by_quadratic_model(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves the descent lemma for any new point, and the goal with the model in place of the function."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    (t,) = fresh_variables(goal, 1)
    for new, old in _steps(term, samples):
        summands = [(part, substitute(part, {new: t})) for part in opened(term)]
        moving = add(general for part, general in summands if general is not part)
        slope = derivative(moving, t)
        tangent = substitute(moving, {t: old}) + substitute(slope, {t: old}) * (t - old)
        linear = add([*(part for part, general in summands if general is part), substitute(tangent, {t: new})])
        curvature = _curvature(samples, derivative(slope, t), t, (old, new), linear)
        if curvature is None:
            continue
        bend = curvature * (t - old) ** 2 / 2
        lemma = compare(moving - tangent - bend, ">=")
        parts = [linear + substitute(bend, {t: new}), substitute(lemma.args[0], {t: new})]
        if proof := as_sum(goal, attempt, parts, partial(_for_any_point, lemma, t, new, old)):
            return proof
    return None


def _for_any_point(lemma: Term, t: Term, new: Term, old: Term, goal: Goal, attempt: Attempt) -> Proof | None:
    if goal.conclusion is not substitute(lemma, {t: new}):
        return attempt.first(goal, by_quadratic_model, simplified_first)

    def rewrite(condition: Term) -> Term | None:
        return lemma if condition is goal.conclusion else condition if condition.names <= lemma.names else None

    return in_new_variables(goal, attempt, {t: new}, rewrite, then=partial(from_centre, {t: old}))


def _steps(term: Term, samples: Samples) -> Iterator[tuple[Term, Term]]:
    """Yields pairs of a new point and an old one at which the term applies one function, if the step is not linear."""
    pairs = (_difference(*pair) for pair in permutations(functions_in(term), 2) if pair[0].op == pair[1].op)
    for new, old in dict.fromkeys(pairs):
        is_curved = any(derivative(new, x).names for x in map(var, new.names))
        is_step = new.op == "add" and old.names and old.names <= new.names and size(old) < size(new) and is_curved
        # The model would miss a function of the new point that is written with the other sign.
        if is_step and all(samples.signs(new + part).any() for part in subterms(term) if part.op == "add"):
            # An even or odd function may be written with either sign of its argument.
            yield new, old if (samples.signs(new * old) >= 0).mean() > 0.5 else -old


def _difference(first: Term, second: Term) -> tuple[Term, Term]:
    """The smallest parts in which two terms differ."""
    if first.op == second.op and len(first.args) == len(second.args):
        unequal = [(a, b) for a, b in zip(first.args, second.args, strict=True) if a is not b]
        if len(unequal) == 1:
            return _difference(*unequal[0])
    return first, second


def _curvature(samples: Samples, second: Term, t: Term, step: tuple[Term, Term], linear: Term) -> fmpq | None:
    """A simple number below the second derivative along the step, with which the rest still seems to hold."""
    old, new = (samples(end)[0] for end in step)
    with np.errstate(all="ignore"):
        along = np.hstack([old + share * (new - old) for share in _STATIONS])
        points = np.vstack([np.tile(samples.points, len(_STATIONS)), along])
        value, error = Values([*samples.variables, t], points)(second)
        highest = np.fmin.reduce(value + error, initial=np.inf)
        value, error = samples(linear)
        needs = -2 * (value + error) / (new - old) ** 2
        lowest = np.fmax.reduce(needs[abs(new - old) > 1e-6 * abs(old)], initial=-np.inf)
    if not (np.isfinite(highest) and lowest <= highest):
        return None
    lowest = max(lowest, highest - _ROOM * abs(highest) - 1e-3)
    return simplest_fraction(Fraction(lowest - 1e-8), Fraction(highest + 1e-8))
