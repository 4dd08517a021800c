"""Proves a sum non-negative by splitting it into parts and proving each one."""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from itertools import compress

import numpy as np

from lyapsym.kernel.algebra import identity, quadratic
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Polynomial, is_integer
from lyapsym.kernel.terms import ZERO, Term, add, compare, num, substitute
from lyapsym.prove.analytic.anchors import simple_zero
from lyapsym.prove.analytic.attempt import Attempt, Tactic
from lyapsym.prove.analytic.factors import by_factors, normal_in
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import cancelled, fraction, functions_in, simplest_between, variables_in
from lyapsym.prove.separation import opened

Groups = dict[frozenset[Term], Term]
_MOST_GROUPS = 60


def as_sum(goal: Goal, attempt: Attempt, parts: list[Term], then: Tactic | None = None) -> Proof | None:
    """Proves the conclusion from `parts` that add up to its term: the first has the sign asked for, the rest are >=
    0."""
    lemmas = tuple(compare(part, ">=" if index else goal.conclusion.op) for index, part in enumerate(parts))
    if goal.conclusion in lemmas or any(attempt.samples(goal).sign(part) != 1 for part in parts):
        return None
    return attempt.apply(goal, identity, Term("add", tuple(parts)), lemmas, then=then)


def by_summands(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves each summand non-negative. If just one is not, it is paired with another that outweighs it."""
    summands, samples = opened(goal.conclusion.args[0]), attempt.samples(goal)
    doubtful = [part for part in summands[:_MOST_GROUPS] if samples.sign(part) != 1]
    if len(doubtful) > 1 or not len(doubtful) + 1 < len(summands) <= _MOST_GROUPS:
        return None
    others = [part for part in summands if part not in doubtful]
    for index, part in enumerate(others):
        if samples.sign(pair := add([part, *doubtful])) == 1:
            return as_sum(goal, attempt, [pair, *others[:index], *others[index + 1 :]])
    return None


def by_separation(goal: Goal, attempt: Attempt) -> Proof | None:
    """Splits the term into blocks with no variable in common. Non-negative terms that tie blocks are dropped."""
    term, samples = goal.conclusion.args[0], attempt.samples(goal)
    if len(free_variables(term)) < 2:
        return None
    zero = simple_zero(goal, attempt)

    def at_zero(part: Term) -> Term:
        return normal_in(goal, attempt, substitute(part, zero))[0] if zero else ZERO

    groups = _groups(term, at_zero)
    constant, dropped = groups.pop(frozenset(), ZERO), []
    if len(_blocks(groups)) < 2:
        dropped = [groups.pop(key) for key in list(groups) if len(key) > 1 and samples.sign(groups[key]) == 1]
    blocks = _blocks(groups)
    if not blocks or len(blocks) + len(dropped) < 2:
        return None
    first, *others = blocks
    floors = list(map(at_zero, others)) if zero else _floors(samples, constant, blocks)
    parts = [add([first, constant, *floors]), *(block - floor for block, floor in zip(others, floors, strict=True))]
    return as_sum(goal, attempt, parts + dropped)


def by_coefficients(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a sum group by group, by the powers of the variables outside all functions, or else of the
    exponentials."""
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
    """Removes a variable of degree 2, such as a direction in which curvature is bounded."""
    term = goal.conclusion.args[0]
    ring, numerator, denominator = fraction(term)
    bound = variables_in(*functions_in(term), ring.term(denominator))
    for atom, degree in zip(ring.atoms, numerator.degrees(), strict=False):
        if atom.op == "var" and degree == 2 and atom not in bound:
            if not denominator.is_one():
                return by_factors(goal, attempt)
            return attempt.apply(goal, quadratic, atom, goal.conclusion.op == ">")
    return None


def _floors(samples: Samples, constant: Term, blocks: list[Term]) -> list[Term]:
    """A lower bound for each block but the first, chosen so that the blocks share the slack of the whole sum."""
    least = np.array([np.fmin.reduce(samples(part)[0], initial=np.inf) for part in (constant, *blocks)])
    # A block that only tends to 0 has no room, and needs none.
    if not np.isfinite(least).all() or (constant is ZERO and least.min() >= 0):
        return [ZERO] * (len(blocks) - 1)
    room = max(least.sum(), 0) / len(blocks)
    return [num(simplest_between(low - 1.1 * room, low - 0.9 * room)) for low in least[2:]]


def _groups(term: Term, at_zero: Callable[[Term], Term]) -> Groups:
    """Terms that add up to `term`, one for each set of variables. Terms in one variable stay as written."""
    whole = {free_variables(term): term}
    if len(free_variables(term)) < 2:
        return whole
    if term.op == "add":
        return _gathered([item for part in term.args for item in _groups(part, at_zero).items()])
    if term.op == "mul":
        factors = [_centred(_groups(part, at_zero), at_zero) for part in term.args]
    elif term.op == "pow" and is_integer(term.args[1]) and 1 <= term.args[1].value <= 4:
        factors = [_centred(_groups(term.args[0], at_zero), at_zero)] * int(term.args[1].value)
    else:
        return whole
    if not 1 < np.prod([float(len(factor)) for factor in factors]) <= _MOST_GROUPS:
        return whole
    return reduce(_product, factors)


def _centred(groups: Groups, at_zero: Callable[[Term], Term]) -> Groups:
    """Moves the constant of a sum into its groups, so that each group vanishes at the minimiser."""
    if frozenset() not in groups or len(groups) < 3:
        return groups
    values = {key: at_zero(part) for key, part in groups.items() if key}
    constant = cancelled(add([groups[frozenset()], *values.values()]))
    centred = {key: groups[key] - value for key, value in values.items()}
    return centred if constant is ZERO else {frozenset(): constant, **centred}


def _product(first: Groups, second: Groups) -> Groups:
    return _gathered([(p | q, a**2 if a is b else a * b) for p, a in first.items() for q, b in second.items()])


def _gathered(items: list[tuple[frozenset[Term], Term]]) -> Groups:
    groups: Groups = {}
    for key, part in items:
        groups[key] = groups[key] + part if key in groups else part
    return groups


def _blocks(groups: Groups) -> list[Term]:
    """Adds up the groups that share variables, which gives terms with no variable in common."""
    blocks: list[Term] = []
    for key, part in groups.items():
        if key:
            joined = [block for block in blocks if key.intersection(variables_in(block))]
            blocks = [*(block for block in blocks if block not in joined), add([*joined, part])]
    return blocks
