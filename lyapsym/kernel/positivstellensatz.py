"""Rules that check an identity between sums of squares.

At a counterexample the FACTS hold: the hypotheses, in order, and last the negated conclusion. A fact `p != 0` is read
as `p^2 > 0`.
"""

from functools import reduce

from flint import fmpq

from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.polynomials import Polynomial, Ring, by_halves, plus, power, product
from lyapsym.kernel.terms import RELATIONS, Term, compare, negate
from lyapsym.kernel.work import next_step

Summand = tuple[fmpq, tuple[int, ...], Term]
"""A positive weight, times the facts with these indices, times the square of this term."""
Multiple = tuple[int, Term]
"""The equality with this index, times this term."""

MAX_TOTAL_WEIGHT = 100


def facts(goal: Goal) -> tuple[Term, ...]:
    return (*goal.hypotheses, negate(goal.conclusion))


def ring_of_facts(goal: Goal) -> Ring:
    """The ring of the facts that are relations. Its atoms are defined at a counterexample, unlike those in an `or`."""
    return Ring(*(fact for fact in facts(goal) if fact.op in RELATIONS))


def fact_polynomial(ring: Ring, fact: Term) -> Polynomial:
    if fact.op not in RELATIONS:
        raise Rejected("a fact of the identity is not a relation")
    polynomial = ring.polynomial(fact.args[0])
    return product(polynomial, polynomial) if fact.op == "!=" else polynomial


def positivstellensatz(
    goal: Goal, summands: tuple[Summand, ...], multiples: tuple[Multiple, ...], vanishing: tuple[int, ...]
) -> Goals:
    """The summands and the multiples add up to the zero polynomial, so at a counterexample each summand is zero.

    That is absurd if a summand listed in `vanishing` is plainly positive. Otherwise the goal remains, with the
    hypotheses that these summands are zero. An honest identity can be long, so each summand counts as a step.
    """
    ring, known = ring_of_facts(goal), facts(goal)
    parts = [ring.one * 0]
    for index, cofactor in multiples:
        if known[index].op != "==":
            raise Rejected("only an equality may be multiplied by a term of unknown sign")
        parts.append(product(fact_polynomial(ring, known[index]), ring.polynomial(cofactor)))
    for weight, indices, root in summands:
        next_step()
        if weight <= 0:
            raise Rejected("a weight of the identity is not positive")
        value = product(ring.polynomial(root), ring.polynomial(root))
        for index in indices:
            value = product(value, fact_polynomial(ring, known[index]))
        parts.append(product(ring.one * weight, value))
    if not by_halves(_added, parts).is_zero():
        raise Rejected("the sum-of-squares identity does not hold")
    equalities = []
    for _, indices, root in (summands[position] for position in vanishing):
        zero = ring.polynomial(root)
        for index in dict.fromkeys(indices):
            if known[index].op not in (">", "!="):
                zero = product(zero, fact_polynomial(ring, known[index]))
        if zero.is_constant() and not zero.is_zero():
            return ()
        equalities.append(compare(ring.term(zero), "=="))
    return (assuming(goal, *equalities),)


def _added(first: Polynomial, second: Polynomial) -> Polynomial:
    next_step()
    return plus(first, second)


def arithmetic_mean(goal: Goal, weighted: tuple[tuple[int, Term], ...], mean: Term) -> Goals:
    """If the product of the t^w is k * mean^W, where k >= 1 and W is the sum of the w, then sum w*t >= W*mean wherever
    every t >= 0. Those signs come first, then the goal with the difference taken from its conclusion.
    """
    ring, count = ring_of_facts(goal), sum(weight for weight, _ in weighted)
    terms = [(weight, ring.polynomial(term)) for weight, term in weighted]
    if goal.conclusion.op not in (">=", ">") or min(weight for weight, _ in terms) < 1 or count > MAX_TOTAL_WEIGHT:
        raise Rejected("the inequality of the means needs an inequality, and small positive weights")
    left, right = reduce(product, (power(term, weight) for weight, term in terms)), power(ring.polynomial(mean), count)
    ratio = left.leading_coefficient() / right.leading_coefficient() if right else 0
    if ratio < 1 or left != ratio * right:
        raise Rejected("the term is not below the geometric mean")
    excess = sum(weight * term for weight, term in terms) - count * ring.polynomial(mean)
    rest = ring.term(ring.polynomial(goal.conclusion.args[0]) - excess)
    return *(lemma_about(goal, ring.term(term), ">=") for _, term in terms), lemma_about(goal, rest, goal.conclusion.op)


def lemma_about(goal: Goal, term: Term, relation: str) -> Goal:
    return showing(goal, compare(term, relation))
