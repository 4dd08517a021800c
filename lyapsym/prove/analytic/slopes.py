"""Proves a goal by the sign of its derivative in one variable, starting from an anchor: a value at which it holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from lyapsym.kernel.analytic import monotone
from lyapsym.kernel.derivative import derivative, free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import Polynomial, Ring, atoms, coefficients
from lyapsym.kernel.terms import ONE, ZERO, Term, compare, substitute
from lyapsym.prove.analytic.anchors import balance, roots
from lyapsym.prove.analytic.attempt import Attempt, sparing
from lyapsym.prove.analytic.factors import by_normal_factors, divided, factors_of, normal_in
from lyapsym.prove.analytic.shapes import (
    enclosed_variables,
    fraction,
    functions_in,
    is_algebraic,
    limit_on,
    moving_atoms,
)
from lyapsym.prove.analytic.symmetries import by_halves

_MOST_NESTED = 6
_MOST_TERMS = 150
_PLANS_TRIED = 2


@dataclass(frozen=True)
class _Plan:
    difficulty: tuple[int, int, int]
    x: Term
    divisor: Term
    quotient: Term
    anchor: Term


def by_slope(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a polynomial in atoms non-negative by its slope, after any division that makes the slope simpler."""
    term = goal.conclusion.args[0]
    ring, polynomial, denominator = fraction(term)
    if attempt.derivatives >= _MOST_NESTED or not denominator.is_one() or len(polynomial) > _MOST_TERMS:
        return None
    moving = enclosed_variables(term)
    plans = sorted(
        (plan for x in moving for plan in _plans(goal, attempt, ring, polynomial, x)), key=lambda p: p.difficulty
    )
    attempt.derivatives += 1
    try:
        tactics = [sparing(partial(_follow, plan)) for plan in plans[:_PLANS_TRIED]]
        tactics.insert(int(any(plan.difficulty[:2] == (0, 0) for plan in plans)), sparing(by_halves))
        return attempt.first(goal, *tactics)
    finally:
        attempt.derivatives -= 1


def _plans(goal: Goal, attempt: Attempt, ring: Ring, polynomial: Polynomial, x: Term) -> Iterator[_Plan]:
    samples = attempt.samples(goal)
    for divisor in _divisors(goal, attempt, ring, polynomial, x):
        quotient = goal.conclusion.args[0] / divisor
        slope = derivative(quotient, x)
        slope_ring, _, factors = factors_of(normal_in(goal, attempt, slope)[0])
        above = [factor for factor, count in factors if count > 0]
        signs = samples.signs(slope)
        for anchor in _anchors(goal, attempt, slope_ring, above, x):
            value = substitute(quotient, {x: anchor})
            if (signs * samples.signs(x - anchor) >= 0).all() and samples.sign(value) == 1:
                is_defined = np.isfinite(samples(value)[0]) | ~np.isfinite(samples(quotient)[0])
                if is_defined.mean() > 0.9 and samples.signs(substitute(divisor, {x: anchor})).mean() > 0.5:
                    worst = max((_difficulty(slope_ring, factor, x) for factor in above), default=(0, 0, 0))
                    yield _Plan(worst, x, divisor, quotient, anchor)
                    break


def _divisors(goal: Goal, attempt: Attempt, ring: Ring, polynomial: Polynomial, x: Term) -> list[Term]:
    """Positive terms to divide by: 1, and the factors with x of the first and last coefficients in each atom."""
    found = {ONE: None}
    for index in range(len(ring.atoms)):
        powers = coefficients(polynomial, index)
        for coefficient in (powers[-1], powers[0]):
            factors = [ring.term(factor) ** int(count) for factor, count in coefficient.factor()[1]]
            divisor = ONE
            for factor in factors:
                divisor *= factor if x in free_variables(factor) else ONE
            has_logarithm = any(f.op != "exp" and x in free_variables(f) for f in functions_in(divisor))
            if (sign := attempt.samples(goal).sign(divisor)) and (len(coefficient) == 1 or not has_logarithm):
                found[sign * divisor] = None
    return list(found)[:6]


def _anchors(goal: Goal, attempt: Attempt, ring: Ring, factors: list[Polynomial], x: Term) -> Iterator[Term]:
    others = [y for y in attempt.samples(goal).variables if y is not x]
    limits = [limit[1] for hypothesis in reversed(goal.hypotheses) if (limit := limit_on(hypothesis, x))]
    yield from dict.fromkeys([*limits, ZERO, ONE, *others, *(-y for y in others), -ONE])
    for factor in factors:
        other_form = balance(ring, factor, x)
        if other_form is None:
            yield from roots(ring, factor, x)
        else:
            other_ring, _, parts = factors_of(normal_in(goal, attempt, other_form)[0])
            yield from (root for part, count in parts if count > 0 for root in roots(other_ring, part, x))


def _difficulty(ring: Ring, factor: Polynomial, x: Term) -> tuple[int, int, int]:
    """A sort key for how hard a factor's sign is. Logarithms weigh most, and then exponentials beside x itself."""
    moving = moving_atoms(ring, factor, x)
    weight = sum(0 if is_algebraic(atom) else 1 if atom.op == "exp" else 3 for atom in moving)
    bystanders = sum(atom.op not in ("var", "exp") and atom not in moving for atom in atoms(ring.term(factor)))
    return 0 if len(moving) < 2 or balance(ring, factor, x) else weight, bystanders, len(factor)


def _follow(plan: _Plan, goal: Goal, attempt: Attempt) -> Proof | None:
    def on_side(direction: int, goal: Goal, attempt: Attempt) -> Proof | None:
        samples, term = attempt.samples(goal), goal.conclusion.args[0]
        is_tight = goal.conclusion.op == ">" and not samples.signs(substitute(term, {plan.x: plan.anchor})).any()
        data = plan.x.value, plan.anchor, direction, int(is_tight)
        *conditions, _, _ = monotone(goal, *data)
        if not all(map(attempt.solve, conditions)):
            return None
        return attempt.apply_each(goal, monotone, data, by_normal_factors, by_normal_factors)

    def on_quotient(goal: Goal, attempt: Attempt) -> Proof | None:
        side = attempt.samples(goal).sign(plan.x - plan.anchor)
        if side:
            return on_side(side, goal, attempt)
        test = compare(plan.x - plan.anchor, ">=")
        sides = partial(on_side, 1), partial(on_side, -1)
        return attempt.apply_each(goal, cases, (test,), *sides, *[None] * (len(cases(goal, test)) - 2))

    if plan.divisor is ONE:
        return on_quotient(goal, attempt)
    return divided(goal, attempt, plan.divisor, plan.quotient, on_quotient)
