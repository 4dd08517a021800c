"""Rules of algebra: signs, values, identities, substitutions, denominators and factors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce

from flint import fmpq

from lyapsym.kernel.definedness import Condition, conjunction, defined, surely_defined
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, sign, truth
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients, divide, factored, is_polynomial, product, ring_of
from lyapsym.kernel.signs import Signs
from lyapsym.kernel.terms import FALSE, RELATIONS, TRUE, Term, compare, negate, substitute, var, variables


def relation(ring: Ring, polynomial: Polynomial, op: str) -> Term:
    if polynomial.is_constant():
        return TRUE if sign(polynomial.leading_coefficient()) in SIGNS_ALLOWED[op] else FALSE
    return compare(ring.term(polynomial / reduce(fmpq.gcd, polynomial.coeffs(), fmpq(0))), op)


def violation(goal: Goal) -> Term:
    """The condition that is true exactly at the goal's counterexamples."""
    return Term("and", (*goal.hypotheses, negate(goal.conclusion)))


def relations(condition: Term) -> list[Term]:
    return [condition] if condition.op in RELATIONS else [found for part in condition.args for found in relations(part)]


def is_open(goal: Goal) -> bool:
    """Whether the counterexamples evidently form an open set: if any, one avoids a non-zero polynomial's zeros."""
    condition = violation(goal)
    return condition.is_polynomial and all(part.op in (">", "!=") for part in relations(condition))


def disjunction(*parts: Term) -> Term:
    kept = tuple(dict.fromkeys(part for part in parts if part is not FALSE))
    return TRUE if TRUE in kept else kept[0] if len(kept) == 1 else Term("or", kept)


def with_relations(goal: Goal, rewrite: Callable[[Term, str], Term]) -> Goal:
    """Puts `rewrite(term, op)` for each relation. Sound if they agree at counterexamples where the old is defined."""

    def visit(condition: Term) -> Term:
        if condition.op in RELATIONS:
            return rewrite(condition.args[0], condition.op)
        parts = list(map(visit, condition.args))
        return disjunction(*parts) if condition.op == "or" else FALSE if FALSE in parts else conjunction(parts)

    return assuming(replace(goal, hypotheses=(), conclusion=visit(goal.conclusion)), *map(visit, goal.hypotheses))


def with_terms(goal: Goal, replacements: Mapping[Term, Term]) -> Goal:
    conditions = substitute(Term("and", (goal.conclusion, *goal.hypotheses)), replacements).args
    residuals = tuple(substitute(residual, replacements) for residual in goal.residuals)
    return assuming(Goal((), conditions[0], goal.integers, residuals), *conditions[1:])


def compared_term(condition: Term, *ops: str) -> Term:
    if condition.op not in ops:
        raise Rejected(f"the rule needs a relation with {' or '.join(ops)}")
    return condition.args[0]


def signs(goal: Goal) -> Goals:
    """Closes a goal if the signs of its terms, as written, leave no room for a counterexample."""
    condition = violation(goal)
    if Signs(condition.args).possible(condition):
        raise Rejected("the sign is not evident")
    return ()


def compute(goal: Goal) -> Goals:
    """Closes a goal whose conclusion evaluates to true, or a hypothesis to false, whatever the variables are."""
    if truth(violation(goal)) is not False:
        raise Rejected("the values do not settle the goal")
    return ()


def identity(goal: Goal, expression: Term, lemmas: tuple[Condition, ...]) -> Goals:
    """Proves a conclusion whose term equals `expression`, if the hypotheses and lemmas make that sign evident."""
    term = compared_term(goal.conclusion, *RELATIONS)
    ring = Ring(term, expression)
    if ring.ratio(term) != ring.ratio(expression):
        raise Rejected("the identity does not hold")
    informed = assuming(goal, *lemmas)
    signs(showing(informed, defined(compare(expression, goal.conclusion.op), surely_defined(informed))))
    known = surely_defined(goal) if lemmas else []
    return tuple(showing(goal, defined(lemma, known)) for lemma in lemmas)


def substitution(goal: Goal, old: Term, new: Term) -> Goals:
    """Proves that two terms are equal, then puts one for the other everywhere."""
    if old.op == "num":
        raise Rejected("a number must stay, as a power with a literal exponent has a wider domain")
    return showing(goal, defined(compare(old - new, "=="), surely_defined(goal))), with_terms(goal, {old: new})


def generalise(goal: Goal, names: tuple[tuple[str, Term], ...]) -> Goals:
    """Replaces each of some terms by a new variable."""
    used = {*variables(*goal.hypotheses, goal.conclusion)}
    if len({name for name, _ in names} - used) < len(names) or any(term.op == "num" for _, term in names):
        raise Rejected("each name must be new, and stand for more than a number")
    return (with_terms(goal, {term: var(name) for name, term in names}),)


def clear(goal: Goal, nonnegative: tuple[Term, ...]) -> Goals:
    """Clears denominators: each relation keeps its numerator, times the factors below that may change its sign."""
    ring = ring_of(goal)
    divisors = [divisor for divisor in map(ring.polynomial, nonnegative) if not divisor.is_constant()]

    def multiplied(term: Term, op: str) -> Term:
        if is_polynomial(term):
            return compare(term, op)
        p, q = ring.ratio(term)
        if op in ("==", "!="):
            return relation(ring, p, op)
        for divisor in divisors:
            while divide(q, divisor)[1].is_zero():
                q /= divisor
        content, factors = factored(q, irreducible=False)
        for factor, multiplicity in factors:
            p = product(p, factor) if multiplicity % 2 else p
        return relation(ring, p * sign(content), op)

    if not is_polynomial(*nonnegative):
        raise Rejected("the factors must be polynomials")
    return *(showing(goal, compare(term, ">=")) for term in nonnegative), with_relations(goal, multiplied)


def factorise(goal: Goal, index: int) -> Goals:
    """Splits a hypothesis that a product is 0 into one case for each irreducible factor."""
    ring, others = ring_of(goal), list(goal.hypotheses)
    polynomial = ring.polynomial(compared_term(others.pop(index), "=="))
    if polynomial.is_zero():
        raise Rejected("zero has no factors")
    rest = replace(goal, hypotheses=tuple(others))
    return tuple(assuming(rest, relation(ring, factor, "==")) for factor, _ in factored(polynomial)[1])


def quadratic(goal: Goal, atom: Term, is_leading_positive: bool) -> Goals:
    """a*x^2 + b*x + c is at least (4*a*c - b^2)/(4*a) where a > 0. Where a = 0 and 4*a*c >= b^2, it is c."""
    ring, op = ring_of(goal), goal.conclusion.op
    term = compared_term(goal.conclusion, ">=", *([">"] if is_leading_positive else []))
    c, b, a = coefficients(ring.polynomial(term), ring.atoms.index(atom))
    needs = [(a, ">")] if is_leading_positive else [(a, ">=")] if is_open(goal) else [(a, ">="), (c, ">=")]
    needs.append((4 * product(a, c) - product(b, b), op))
    return tuple(showing(goal, relation(ring, *need)) for need in needs)


def polynomial_ring(goal: Goal) -> Ring:
    if not is_polynomial(*goal.hypotheses, goal.conclusion):
        raise Rejected("the goal is not polynomial")
    return ring_of(goal)


def polynomials(goal: Goal) -> list[Polynomial]:
    ring = polynomial_ring(goal)
    return [ring.polynomial(c.args[0]) for c in dict.fromkeys(relations(violation(goal)))]
