"""Sums whose parts are proved one by one: those in separate variables, and those with an easy part to drop."""

from collections import defaultdict
from functools import reduce
from itertools import compress

import numpy as np

from lyapsym.kernel.algebra import identity, quadratic
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Polynomial, is_integer
from lyapsym.kernel.terms import Term, add, compare, num, substitute
from lyapsym.prove.analytic.anchors import simple_zero
from lyapsym.prove.analytic.attempt import Attempt, Tactic
from lyapsym.prove.analytic.factors import by_factors
from lyapsym.prove.analytic.shapes import fraction, functions_in, simplest_between, variables_in

Groups = dict[frozenset[Term], Term]
_MOST_GROUPS = 60


def as_sum(goal: Goal, attempt: Attempt, parts: list[Term], then: Tactic | None = None) -> Proof | None:
    """The parts add up to the conclusion's term. The first has its sign, and none is negative."""
    lemmas = tuple(compare(part, ">=" if index else goal.conclusion.op) for index, part in enumerate(parts))
    if goal.conclusion in lemmas or any(attempt.samples(goal).sign(part) != 1 for part in parts):
        return None
    return attempt.apply(goal, identity, Term("add", tuple(parts)), lemmas, then=then)


def by_separation(goal: Goal, attempt: Attempt) -> Proof | None:
    term = goal.conclusion.args[0]
    if len(free_variables(term)) < 2:
        return None
    groups = _groups(term)
    blocks = _blocks(groups)
    if len(blocks) > 1:
        return _share_constant(goal, attempt, blocks, groups.get(frozenset(), num(0)), [])
    # Terms that couple variables may be dropped if they are not negative.
    samples = attempt.samples(goal)
    dropped = {key: part for key, part in groups.items() if len(key) > 1 and samples.sign(part) == 1}
    blocks = _blocks({key: part for key, part in groups.items() if key not in dropped})
    if not dropped or not blocks:
        return None
    return _share_constant(goal, attempt, blocks, groups.get(frozenset(), num(0)), list(dropped.values()))


def by_coefficients(goal: Goal, attempt: Attempt) -> Proof | None:
    """Groups the terms by their powers of the variables outside all functions, or else of the exponentials."""
    term = goal.conclusion.args[0]
    ring, numerator, denominator = fraction(term)
    inside = variables_in(*functions_in(term))
    for chosen in ([a.op == "var" and a not in inside for a in ring.atoms], [a.op == "exp" for a in ring.atoms]):
        groups: dict[tuple[int, ...], Polynomial] = defaultdict(int)
        for powers, coefficient in numerator.terms():
            groups[tuple(compress(powers, chosen))] += ring.context.term(coefficient, powers)
        parts = [ring.term(group) / ring.term(denominator) for group in groups.values()]
        if 1 < len(parts) <= _MOST_GROUPS and (proof := as_sum(goal, attempt, parts)):
            return proof
    return None


def by_discriminant(goal: Goal, attempt: Attempt) -> Proof | None:
    """Removes a free variable of degree 2, such as a direction in which curvature is bounded."""
    term = goal.conclusion.args[0]
    ring, numerator, denominator = fraction(term)
    bound = variables_in(*functions_in(term), *goal.hypotheses, ring.term(denominator))
    for atom, degree in zip(ring.atoms, numerator.degrees(), strict=False):
        if atom.op == "var" and degree == 2 and atom not in bound:
            if not denominator.is_one():
                return by_factors(goal, attempt)
            return attempt.apply(goal, quadratic, atom, goal.conclusion.op == ">")
    return None


def _share_constant(
    goal: Goal, attempt: Attempt, blocks: list[Term], constant: Term, dropped: list[Term]
) -> Proof | None:
    """Gives each block as much of the constant as it needs, and the first block the rest."""
    first, *others = blocks
    zero = simple_zero(goal, attempt)
    if zero is not None:
        floors = [substitute(block, zero) for block in others]
    else:
        samples = attempt.samples(goal)
        least = np.array([np.fmin.reduce(samples(part)[0], initial=np.inf) for part in (constant, *blocks)])
        slack = least.sum() / len(blocks)
        if not 0 < slack < np.inf:
            slack = 0.0
        if not np.isfinite(least).all():
            return None
        floors = [num(simplest_between(low - 1.1 * slack, low - 0.9 * slack)) for low in least[2:]]
        # A block that only tends to 0 needs none of the constant.
        if constant.op == "num" and constant.value == 0 and least.min() >= 0:
            floors = [constant] * len(others)
    parts = [add([first, constant, *floors]), *(block - floor for block, floor in zip(others, floors, strict=True))]
    return as_sum(goal, attempt, parts + dropped)


def _groups(term: Term) -> Groups:
    """Terms that add up to `term`, one for each set of variables. Terms in one variable stay as written."""
    whole = {free_variables(term): term}
    if len(free_variables(term)) < 2:
        return whole
    if term.op == "add":
        return _gathered([item for part in term.args for item in _groups(part).items()])
    if term.op == "mul":
        factors = list(map(_groups, term.args))
    elif term.op == "pow" and is_integer(term.args[1]) and 1 <= term.args[1].value <= 4:
        factors = [_groups(term.args[0])] * int(term.args[1].value)
    else:
        return whole
    if not 1 < np.prod([float(len(factor)) for factor in factors]) <= _MOST_GROUPS:
        return whole
    return reduce(_product, factors)


def _product(first: Groups, second: Groups) -> Groups:
    return _gathered([(p | q, a**2 if a is b else a * b) for p, a in first.items() for q, b in second.items()])


def _gathered(items: list[tuple[frozenset[Term], Term]]) -> Groups:
    groups: Groups = {}
    for key, part in items:
        groups[key] = groups[key] + part if key in groups else part
    return groups


def _blocks(groups: Groups) -> list[Term]:
    """The sums of the groups that share variables."""
    blocks: list[Term] = []
    for key, part in groups.items():
        if key:
            joined = [block for block in blocks if key.intersection(variables_in(block))]
            blocks = [*(block for block in blocks if block not in joined), add([*joined, part])]
    return blocks
