"""Terms as exact rational functions of their atoms, and back.

An atom is a variable or any other term that is not a number, a sum, a product or an integer power.
"""

from collections.abc import Callable
from functools import reduce
from math import comb
from typing import TypeAlias, TypeVar

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from lyapsym.kernel.goal import Goal, Rejected, TooLarge
from lyapsym.kernel.polynomial_work import (
    monomials_up_to,
    spend_on_division,
    spend_on_pass,
    spend_on_power,
    spend_on_product,
)
from lyapsym.kernel.terms import RELATIONS, Term, add, num, var, variables
from lyapsym.kernel.work import remembered, spend

Polynomial: TypeAlias = fmpq_mpoly
Ratio = tuple[Polynomial, Polynomial]
_Part = TypeVar("_Part")

MAX_DEGREE = 400
MAX_MONOMIALS = 200_000
MAX_BITS = 200_000
_MAX_REMEMBERED = 20_000


def is_integer(term: Term) -> bool:
    return term.op == "num" and term.value.q == 1


def is_condition(term: Term) -> bool:
    return term.op in RELATIONS or term.op in ("and", "or")


def is_polynomial(*roots: Term) -> bool:
    return all(root.is_polynomial for root in roots)


def is_atom(term: Term) -> bool:
    return term.op not in ("num", "add", "mul") and not (term.op == "pow" and is_integer(term.args[1]))


def root_equation(root: Term) -> Term:
    """A term that is 0 wherever `root`, a power with a number for its exponent, is defined."""
    base, exponent = root.args
    return root ** int(exponent.value.q) - base ** int(exponent.value.p)


def atoms(*roots: Term) -> list[Term]:
    """The outermost atoms of terms or conditions: variables by name, then the rest in order of appearance."""
    if is_polynomial(*roots):
        return list(map(var, variables(*roots)))
    seen: set[Term] = set()
    found = []
    stack = list(reversed(roots))
    while stack:
        term = stack.pop()
        if term not in seen:
            seen.add(term)
            spend(1 + len(term.args) / 4)
            if is_atom(term) and not is_condition(term):
                found.append(term)
            else:
                stack.extend(reversed(term.args))
    return sorted(found, key=lambda atom: (atom.op != "var", atom.value or ""))


class Ring:
    """The polynomials in the atoms of some terms or conditions. Generator i stands for `atoms[i]`."""

    def __init__(self, *roots: Term) -> None:
        self.atoms = atoms(*roots)
        spend(10 + len(roots) / 4 + len(self.atoms) ** 2 / 50)
        self.context = fmpq_mpoly_ctx.get(("x", max(1, len(self.atoms))), "degrevlex")
        self.one = self.context.constant(1)
        self.generators: dict[Term, Polynomial] = dict(zip(self.atoms, self.context.gens(), strict=False))
        self._ratios = _known_ratios(tuple(self.atoms))
        if len(self._ratios) > _MAX_REMEMBERED:
            self._ratios.clear()

    def ratio(self, term: Term) -> Ratio:
        """Coprime p and monic q such that, wherever `term` is defined, q != 0 and `term` = p/q."""
        known = self._ratios.get(term)
        if known is None:
            known = self._ratios[term] = self._convert(term)
        spend_on_pass(*known)  # For whatever the caller does with them.
        return known

    def polynomial(self, term: Term) -> Polynomial:
        numerator, denominator = self.ratio(term)
        if not denominator.is_one():
            raise Rejected("a polynomial is needed, but the term has a denominator")
        return numerator

    def term(self, polynomial: Polynomial) -> Term:
        monomials = []
        spend(len(polynomial) * len(self.atoms) / 5)
        for powers, coefficient in polynomial.terms():
            parts = [_raised(atom, int(k)) for atom, k in zip(self.atoms, powers, strict=False) if k]
            parts = parts if parts and coefficient == 1 else [num(coefficient), *parts]
            monomials.append(parts[0] if len(parts) == 1 else Term("mul", tuple(parts)))
        return add(monomials)

    def summands(self, term: Term) -> list[tuple[fmpq, Polynomial, Polynomial]]:
        """Triples (c, m, d) whose c*m/d add up to `term`. Each m is a monomial, and d is 1 or the denominator."""
        p, q = self.ratio(term)
        return [
            (coefficient, self.context.term(1, powers), denominator)
            for part, denominator in zip(divide(p, q), (self.one, q), strict=True)
            for powers, coefficient in part.terms()
        ]

    def _convert(self, term: Term) -> Ratio:
        if term.op == "num":
            return self.one * term.value, self.one
        if term in self.generators:
            return self.generators[term], self.one
        if is_atom(term):
            raise Rejected("the term has an atom that is foreign to the goal")
        if term.op == "pow":
            (p, q), exponent = self.ratio(term.args[0]), int(term.args[1].value)
            if exponent < 0:
                p, q = lowest_terms(q, p)
            return power(p, abs(exponent)), power(q, abs(exponent))
        parts = list(map(self.ratio, term.args))
        if term.op == "add":
            return by_halves(_add, parts)
        return reduce(lambda a, b: lowest_terms(product(a[0], b[0]), product(a[1], b[1])), parts)


def _add(first: Ratio, second: Ratio) -> Ratio:
    (p, q), (r, s) = first, second
    if q == s:
        return lowest_terms(plus(p, r), q)
    own, other = lowest_terms(q, s)
    return lowest_terms(plus(product(p, other), product(r, own)), product(q, other))


def by_halves(operation: Callable[[_Part, _Part], _Part], parts: list[_Part]) -> _Part:
    """Combines the parts in a balanced tree, as adding them in turn would copy a long sum once for each term."""
    if len(parts) == 1:
        return parts[0]
    middle = len(parts) // 2
    return operation(by_halves(operation, parts[:middle]), by_halves(operation, parts[middle:]))


@remembered(1024)
def _raised(atom: Term, exponent: int) -> Term:
    return atom**exponent


@remembered(256)
def ring_of(goal: Goal) -> Ring:
    return Ring(*goal.hypotheses, goal.conclusion)


@remembered(64)
def _known_ratios(atoms: tuple[Term, ...]) -> dict[Term, Ratio]:
    """The cache of conversions that all rings in these atoms share, as the goals of a proof share most terms."""
    return {}


def coefficients(p: Polynomial, index: int) -> list[Polynomial]:
    """The coefficients of the powers of generator `index`, from the constant term up. Zero has none."""
    generator, found = p.context().gen(index), []
    while not p.is_zero():
        p, constant = divide(p, generator)
        found.append(constant)
    return found


def pseudo_divide(p: Polynomial, divisor: Polynomial, index: int) -> tuple[Polynomial, Polynomial, Polynomial]:
    """(scale, quotient, rest) with scale*p = quotient*divisor + rest, and rest of lower degree in generator `index`.

    The scale is a power of the divisor's leading coefficient in that generator.
    """
    generator, degree = p.context().gen(index), divisor.degrees()[index]
    lead = coefficients(divisor, index)[-1]
    scale, quotient = p.context().constant(1), p * 0
    while (top := p.degrees()[index]) >= degree:
        step = p // generator**top * generator ** (top - degree)
        if not divide(step, lead)[1].is_zero():
            scale, quotient, p, step = (product(part, lead) for part in (scale, quotient, p, step))
        quotient, p = quotient + step / lead, p - product(step / lead, divisor)
    return scale, quotient, p


def lowest_terms(p: Polynomial, q: Polynomial) -> Ratio:
    if q.is_one():
        return p, q
    if q.is_zero():
        raise Rejected("a denominator is identically zero")
    spend_on_division(p, q)
    spend_on_division(q, p)
    common = p.gcd(q) * q.leading_coefficient()
    return p / common, q / common


def divide(p: Polynomial, q: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The quotient and the remainder."""
    spend_on_division(p, q)
    return divmod(p, q)


def factored(p: Polynomial, *, irreducible: bool = True) -> tuple[fmpq, list[tuple[Polynomial, int]]]:
    """A number, and irreducible or else square-free factors with their multiplicities."""
    spend_on_division(p, p, times=int(p.total_degree()) // 4 + 2)
    return p.factor() if irreducible else p.factor_squarefree()


def plus(p: Polynomial, q: Polynomial) -> Polynomial:
    spend_on_pass(p, q)
    return p + q


def product(p: Polynomial, q: Polynomial) -> Polynomial:
    if p.is_one() or q.is_one():
        return q if p.is_one() else p
    _refuse_large(len(p) * len(q) // 50, p.total_degree() + q.total_degree(), _bits(p) + _bits(q))
    spend_on_product(p, q)
    result = p * q
    _refuse_large(len(result), 0, 0)
    return result


def power(p: Polynomial, exponent: int) -> Polynomial:
    _refuse_large(0, p.total_degree() * exponent, _bits(p) * exponent)
    size = 1
    if len(p) > 1:
        size = min(monomials_up_to(int(p.total_degree()) * exponent, p), comb(len(p) - 1 + exponent, exponent))
        _refuse_large(size, 0, 0)
    spend_on_power(p, exponent, size)
    return p**exponent


def _bits(p: Polynomial) -> int:
    """The bits of the leading coefficient: a quick measure for the search. Counted work looks at all of them."""
    return p.leading_coefficient().height_bits()


def _refuse_large(monomials: int, degree: int, bits: int) -> None:
    if monomials > MAX_MONOMIALS:
        raise TooLarge(f"a polynomial may have at most {MAX_MONOMIALS:,} monomials")
    if degree > MAX_DEGREE:
        raise TooLarge(f"a polynomial may have degree at most {MAX_DEGREE}")
    if bits > MAX_BITS:
        raise TooLarge(f"a coefficient may have at most {MAX_BITS:,} bits")
