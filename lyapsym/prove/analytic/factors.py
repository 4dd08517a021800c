"""Puts a conclusion in normal form, and proves the sign of a product factor by factor."""

from itertools import combinations

import numpy as np
from flint import fmpq

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.analytic import expand
from lyapsym.kernel.analytic_normal import normal_form
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.enclosure import Enclosure
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.terms import ONE, Term, compare, num
from lyapsym.prove.analytic.attempt import Attempt, Tactic, sparing
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import fraction, size, unknowns, variables_in

_WORK_PER_TERM = 5e-5


def normal_in(goal: Goal, attempt: Attempt, term: Term, orientation: int = 1) -> tuple[Term, tuple[Term, ...]]:
    """The normal form of `term` under the goal's hypotheses, and the terms that it takes to be positive."""
    positives: dict[Term, None] = {}

    def is_positive(candidate: Term) -> bool:
        if not free_variables(candidate):
            found = Enclosure({})(candidate)[0] > 0
        else:
            found = attempt.samples(goal).sign(candidate) == 1
        positives.update({candidate: None} if found else {})
        return bool(found)

    normal = normal_form(term, is_positive, orientation)
    attempt.search.charge(_WORK_PER_TERM * size(term, normal))
    return normal, tuple(positives)


def expanded(goal: Goal, attempt: Attempt, then: Tactic, orientation: int = 1) -> Proof | None:
    normal, positives = normal_in(goal, attempt, goal.conclusion.args[0], orientation)
    if normal is goal.conclusion.args[0]:
        return then(goal, attempt)
    return attempt.apply_each(goal, expand, (positives, orientation), then)


def factors_of(term: Term) -> tuple[Ring, fmpq, list[tuple[Polynomial, int]]]:
    """Factors a term. Returns its ring, a constant, and the irreducible polynomials with their exponents."""
    ring, *sides = fraction(term)
    (top, above), (bottom, below) = (side.factor() for side in sides)
    return ring, top / bottom, [(f, int(k)) for f, k in above] + [(f, -int(k)) for f, k in below]


def by_factors(goal: Goal, attempt: Attempt, then: Tactic | None = None) -> Proof | None:
    """Proves a sign factor by factor, ignoring squares. Fails if there is only one factor."""
    ring, scale, factors = factors_of(goal.conclusion.args[0])
    if scale == 0 or [count for _, count in factors] in ([], [1]):
        return None
    samples, is_strict = attempt.samples(goal), goal.conclusion.op == ">"
    parts, lemmas, changing = [], [], []
    for polynomial, count in sorted(factors, key=lambda factor: len(factor[0])):
        factor = ring.term(polynomial)
        sign = samples.sign(factor) if count % 2 else 1
        if sign == 0:
            changing.append(factor)
            continue
        factor, scale = ring.term(sign * polynomial), scale * sign
        parts.append(Term("pow", (factor, num(count))))
        if count % 2:
            lemmas.append(compare(factor, ">" if is_strict or count < 0 else ">="))
        elif is_strict or count < 0:
            lemmas.append(compare(factor, "!="))
    if changing:
        test = compare(_simple_test(samples, changing[0]), ">=")
        return attempt.apply(goal, cases, test, then=then) if test not in goal.hypotheses else None
    if scale < 0:
        return None
    return attempt.apply(goal, identity, Term("mul", (num(scale), *parts, ONE)), tuple(lemmas), then=then)


def by_normal_factors(goal: Goal, attempt: Attempt, orientation: int = 1) -> Proof | None:
    """Factors the normal form. This suits a term in which much cancels, such as a derivative."""
    return expanded(goal, attempt, _by_factors_or_whole, orientation) if attempt.is_plausible(goal) else None


def simplified_first(goal: Goal, attempt: Attempt) -> Proof | None:
    """Tries `by_normal_factors` first, and else the goal as it is, as the normal form may need more hypotheses."""
    return attempt.first(goal, sparing(by_normal_factors)) or attempt.solve(goal)


def _by_factors_or_whole(goal: Goal, attempt: Attempt) -> Proof | None:
    return (by_factors(goal, attempt) if unknowns(goal) else None) or attempt.solve(goal)


def _simple_test(samples: Samples, factor: Term) -> Term:
    """A variable, sum or difference that changes sign with `factor`, or else the factor itself."""
    pairs = [x + sign * y for x, y in combinations(variables_in(factor), 2) for sign in (-1, 1)]
    signs = samples.signs(factor)
    alike = (line for line in (*variables_in(factor), *pairs) if np.ptp(signs * samples.signs(line)) < 2)
    return next(alike, factor)


def by_visible_factors(goal: Goal, attempt: Attempt) -> Proof | None:
    """Applies `by_factors` only if the numerator factors, since otherwise intervals do best on the term as written."""
    above = sum(count for _, count in factors_of(goal.conclusion.args[0])[2] if count > 0)
    return by_factors(goal, attempt) if above > 1 else None


def divided(goal: Goal, attempt: Attempt, divisor: Term, quotient: Term, then: Tactic) -> Proof | None:
    """Writes the conclusion's term as a positive `divisor` times `quotient`, whose sign `then` proves."""
    lemma = compare(quotient, goal.conclusion.op)

    def on_quotient(subgoal: Goal, attempt: Attempt) -> Proof | None:
        return then(subgoal, attempt) if subgoal.conclusion is lemma else attempt.solve(subgoal)

    data = Term("mul", (divisor, quotient)), (compare(divisor, ">"), lemma)
    return attempt.apply_each(goal, identity, data, on_quotient)
