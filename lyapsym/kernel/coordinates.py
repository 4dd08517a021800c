"""Rules that change the variables of a goal whose relations are all polynomial."""

from dataclasses import replace

from lyapsym.kernel.algebra import (
    disjunction,
    is_open,
    polynomial_ring,
    polynomials,
    relation,
    with_relations,
    with_terms,
)
from lyapsym.kernel.definedness import conjunction
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals, assuming, showing
from lyapsym.kernel.polynomials import Polynomial, coefficients, is_polynomial, plus, product
from lyapsym.kernel.terms import ZERO, Term, compare, negate, var


def rotate(goal: Goal, kept: str, dropped: str, velocities: tuple[tuple[str, Term], ...]) -> Goals:
    """Sets `dropped` to 0, given a linear flow that rotates it with `kept` and changes no polynomial of the goal."""
    ring = polynomial_ring(goal)
    field = {var(name): ring.polynomial(velocity) for name, velocity in velocities}
    field[var(kept)], field[var(dropped)] = ring.generators[var(dropped)], -ring.generators[var(kept)]
    if kept == dropped or any(velocity.total_degree() > 1 for velocity in field.values()):
        raise Rejected("the flow is not a linear one that turns a plane")
    for polynomial in polynomials(goal):
        if sum(product(polynomial.derivative(ring.atoms.index(x)), velocity) for x, velocity in field.items()) != 0:
            raise Rejected("the flow changes a polynomial")
    return (with_terms(goal, {var(dropped): ZERO}),)


def halve(goal: Goal, name: str) -> Goals:
    """Puts a non-negative variable for the square of a variable that occurs only in even powers."""
    ring = polynomial_ring(goal)
    index = ring.atoms.index(var(name))
    strides = [2 if other == index else 1 for other in range(len(ring.atoms))]

    def halved(term: Term, op: str) -> Term:
        polynomial = ring.polynomial(term)
        if any(powers[index] % 2 for powers in polynomial.monoms()):
            raise Rejected("the variable has an odd power")
        return relation(ring, polynomial.deflate(strides), op) if polynomial.degrees()[index] else compare(term, op)

    sign = ">" if is_open(goal) else ">="
    return (assuming(replace(with_relations(goal, halved), residuals=()), compare(var(name), sign)),)


def square_out(goal: Goal, name: str, root: Term, square: Term) -> Goals:
    """Removes a variable x, where `root` is c*x + s and is proved to be the non-negative square root of `square`."""
    ring = polynomial_ring(goal)
    index, q = ring.atoms.index(var(name)), ring.polynomial(square)
    shift, slope = coefficients(ring.polynomial(root), index)
    if not slope.is_constant() or q.degrees()[index] > 0 or not is_polynomial(root, square):
        raise Rejected("the root must be linear in the variable, and its square a polynomial in the others")
    in_root = (ring.generators[var(name)] - shift) / slope

    def at_least_zero(a: Polynomial, b: Polynomial) -> Term:
        """The condition a + b*sqrt(q) >= 0, written without the root."""
        gap = product(a, a) - product(product(b, b), q)
        signs = relation(ring, a, ">="), relation(ring, b, ">=")
        gaps = relation(ring, -gap, ">="), relation(ring, gap, ">=")
        return conjunction([disjunction(*signs), *map(disjunction, signs, gaps)])

    def removed(term: Term, op: str) -> Term:
        if name not in term.names:
            return compare(term, op)
        parts = coefficients(_horner(coefficients(ring.polynomial(term), index), in_root), index)
        a, b = (_horner(parts[start::2], q) for start in (0, 1))
        if b.is_zero():
            return relation(ring, a, op)
        above, below = at_least_zero(a, b), at_least_zero(-a, -b)
        equal = conjunction([above, below])
        return {">=": above, ">": negate(below), "==": equal, "!=": negate(equal)}[op]

    needs = compare(root, ">="), compare(root**2 - square, "==")
    return *(showing(goal, need) for need in needs), assuming(with_relations(goal, removed), compare(square, ">="))


def _horner(parts: list[Polynomial], at: Polynomial) -> Polynomial:
    total = at * 0
    for part in reversed(parts):
        total = plus(product(total, at), part)
    return total
