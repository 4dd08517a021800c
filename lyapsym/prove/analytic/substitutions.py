"""Changes of variable: to a shared inner argument, and to the values of functions."""

import math
from collections.abc import Callable
from functools import partial, reduce

from flint import fmpq

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.analytic import change_variables
from lyapsym.kernel.analytic_normal import ordered_ring
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.enclosure import Empty, Enclosure, bounds
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.polynomials import Ring, atoms, coefficients, is_condition, is_polynomial
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import Term, add, compare, negate, substitute
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import (
    fresh_variables,
    functions_in,
    is_algebraic,
    simplest_between,
    variables_in,
)

Rewrite = Callable[[Term], Term | None]
"""Gives a term or condition in the new variables, or None if it has no such form."""


def in_new_variables(
    goal: Goal, attempt: Attempt, values: dict[Term, Term], rewrite: Rewrite, facts: tuple[Term, ...] = ()
) -> Proof | None:
    """Keeps the hypotheses that can be rewritten, and adds the ranges of the values."""
    conclusion = rewrite(goal.conclusion)
    if conclusion is None:
        return None
    pairs = [(old, new) for old in goal.hypotheses if (new := rewrite(old))]
    ranges = [fact for x, value in values.items() for fact in _range(goal, x, value)]
    hypotheses = tuple(dict.fromkeys([*(new for _, new in pairs), *ranges, *facts]))
    pairs.append((negate(goal.conclusion), negate(conclusion)))
    originals = {substitute(new, values): old for old, new in pairs}
    data = hypotheses, conclusion, tuple((x.value, value) for x, value in values.items())
    return attempt.apply_each(goal, change_variables, data, partial(_as_before, originals), None)


def _as_before(originals: dict[Term, Term], goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a rewritten hypothesis from its original."""
    original = originals.get(goal.conclusion)
    if original is None or original.op not in (">=", ">", "!=", "=="):
        return attempt.solve(goal)
    change = goal.conclusion.args[0] - original.args[0]
    return attempt.apply(goal, identity, Term("add", (original.args[0], change)), (compare(change, "=="),))


def _range(goal: Goal, x: Term, value: Term) -> list[Term]:
    try:
        interval = Enclosure(bounds(list(goal.hypotheses)))(value)
    except Empty as error:
        raise Rejected("no point satisfies the hypotheses") from error
    facts = [compare(x, ">")] if Signs(goal.hypotheses).of(value) <= POSITIVE else []
    for side, end in zip((1, -1), map(float, interval), strict=True):
        if math.isfinite(end):
            slack = 0 if (end * 16).is_integer() else (abs(end) + 1e-6) * (1e-4 if free_variables(value) else 1e-8)
            limit = simplest_between(*sorted(end - side * slack * k for k in (1, 2)))
            facts.append(compare(side * (x - limit), ">" if value.op == "tanh" and abs(limit) == 1 else ">="))
    return facts


def by_inner_argument(goal: Goal, attempt: Attempt) -> Proof | None:
    """Takes an argument in several variables, such as x - y or x^2 + y^2, as a variable in place of one of them."""
    arguments = [f.args[0] for f in functions_in(goal.conclusion) if not functions_in(f.args[0])]
    alone = variables_in(*(argument for argument in arguments if len(free_variables(argument)) == 1))
    (t,) = fresh_variables(goal, 1)
    for argument in dict.fromkeys(arguments):
        ring = ordered_ring(argument)
        polynomial, denominator = ring.ratio(argument)
        if len(free_variables(argument)) < 2 or not denominator.is_one() or any(a.op != "var" for a in ring.atoms):
            continue
        polynomial -= polynomial[(0,) * len(ring.atoms)]
        for index, x in enumerate(ring.atoms):
            rest, *middle, leading = coefficients(polynomial, index) if polynomial.degrees()[index] else [None, None]
            if x in alone or rest is None or not leading.is_constant() or not all(c.is_zero() for c in middle):
                continue
            scale, degree = leading.leading_coefficient(), len(middle) + 1
            power = t - ring.term(rest / scale)
            rewrite = partial(_without, x, degree, power)
            conclusion = rewrite(goal.conclusion)
            if conclusion is not None:
                is_tied = degree % 2 == 0 and not free_variables(conclusion).isdisjoint(ring.atoms)
                facts = (compare(power, ">="),) if is_tied else ()
                return in_new_variables(goal, attempt, {t: ring.term(polynomial / scale)}, rewrite, facts)
    return None


def _without(x: Term, degree: int, power: Term, term: Term) -> Term | None:
    """`term` with `power` for x^degree, if that removes x."""
    if x not in free_variables(term):
        return term
    if term is x:
        return power if degree == 1 else None
    if is_condition(term) or term.op not in ("add", "mul", "pow") or term in atoms(term):
        parts = tuple(_without(x, degree, power, part) for part in term.args)
        return None if None in parts else Term(term.op, tuple(filter(None, parts)))
    ring = Ring(term, x)
    inner = {atom: _without(x, degree, power, atom) for atom in ring.atoms if atom is not x}
    sides = []
    for side in ring.ratio(term):
        found = [(k, ring.term(c)) for k, c in enumerate(coefficients(side, ring.atoms.index(x))) if not c.is_zero()]
        if None in inner.values() or any(k % degree for k, _ in found):
            return None
        known = {atom: new for atom, new in inner.items() if new}
        sides.append(add(substitute(c, known) * (power ** (k // degree) if k else 1) for k, c in found))
    return _cancelled(sides[0] / sides[1])


def _cancelled(term: Term) -> Term:
    ring = ordered_ring(term)
    numerator, denominator = ring.ratio(term)
    return ring.term(numerator) / ring.term(denominator)


def _renaming(replacements: dict[Term, Term], lost: frozenset[Term], condition: Term) -> Term | None:
    renamed = substitute(condition, replacements)
    return renamed if lost.isdisjoint(free_variables(renamed)) else None


def _as_variables(goal: Goal, attempt: Attempt, terms: list[Term]) -> Proof | None:
    replacements = dict(zip(terms, fresh_variables(goal, len(terms)), strict=True))
    lost = free_variables(goal.conclusion) - free_variables(substitute(goal.conclusion, replacements))
    values = {x: term for term, x in replacements.items()}
    return in_new_variables(goal, attempt, values, partial(_renaming, replacements, lost))


def by_free_functions(goal: Goal, attempt: Attempt) -> Proof | None:
    """Keeps only the range of each function."""
    opaque = [atom for atom in atoms(goal.conclusion) if not is_algebraic(atom)]
    return _as_variables(goal, attempt, opaque) if opaque else None


def by_exponential_variables(goal: Goal, attempt: Attempt) -> Proof | None:
    """For a normal form in which a variable occurs in one exponential alone."""
    for function in functions_in(goal.conclusion):
        if function.op == "exp" and not functions_in(function.args[0]):
            rest = substitute(goal.conclusion, {function: Term("pi")})
            if free_variables(function).isdisjoint(free_variables(rest)):
                return _as_variables(goal, attempt, [function])
    return None


_DOUBLED = {"exp": 1, "cosh": 1, "sinh": 1, "tanh": 2}


def by_sigmoids(goal: Goal, attempt: Attempt) -> Proof | None:
    """Takes w = tanh(t/2) for each argument t. Sigmoids and their derivatives are polynomials in it."""
    opaque = [atom for atom in atoms(goal.conclusion) if not is_algebraic(atom) and free_variables(atom)]
    if not opaque or any(atom.op not in _DOUBLED or not is_polynomial(atom.args[0]) for atom in opaque):
        return None
    families: dict[Term, dict[Term, fmpq]] = {}
    for atom in opaque:
        ring = ordered_ring(atom.args[0])
        polynomial = ring.polynomial(atom.args[0])
        if polynomial.is_zero():
            return None
        scale = polynomial.leading_coefficient()
        families.setdefault(ring.term(polynomial / scale), {})[atom] = scale * _DOUBLED[atom.op]
    values, replacements = {}, {}
    for w, (argument, members) in zip(fresh_variables(goal, len(families)), families.items(), strict=True):
        unit = reduce(fmpq.gcd, members.values(), fmpq(0))
        values[w] = Term("tanh", (unit / 2 * argument,))
        for atom, multiple in members.items():
            e = ((1 + w) / (1 - w)) ** (multiple / unit)
            forms = {"exp": e, "cosh": (e + 1 / e) / 2, "sinh": (e - 1 / e) / 2, "tanh": (e - 1) / (e + 1)}
            replacements[atom] = forms[atom.op]
    conclusion = compare(_cancelled(substitute(goal.conclusion.args[0], replacements)), goal.conclusion.op)
    kept = free_variables(conclusion)

    def rewrite(condition: Term) -> Term | None:
        return conclusion if condition is goal.conclusion else condition if free_variables(condition) <= kept else None

    return in_new_variables(goal, attempt, values, rewrite)
