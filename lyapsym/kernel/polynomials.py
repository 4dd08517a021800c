"""Terms as exact rational functions of their atoms, and back.

An atom is a variable or any other term that is not a number, a sum, a product or an integer power.
"""

from functools import lru_cache
from math import comb
from typing import TypeAlias

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.terms import RELATIONS, Term, add, num, var, variables

Polynomial: TypeAlias = fmpq_mpoly
Ratio = tuple[Polynomial, Polynomial]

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
            if is_atom(term) and not is_condition(term):
                found.append(term)
            else:
                stack.extend(reversed(term.args))
    return sorted(found, key=lambda atom: (atom.op != "var", atom.value or ""))


class Ring:
    """The polynomials in the atoms of some terms or conditions. Generator i stands for `atoms[i]`."""

    def __init__(self, *roots: Term) -> None:
        self.atoms = atoms(*roots)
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
        return known

    def polynomial(self, term: Term) -> Polynomial:
        numerator, denominator = self.ratio(term)
        if not denominator.is_one():
            raise Rejected("a polynomial is needed, but the term has a denominator")
        return numerator

    def term(self, polynomial: Polynomial) -> Term:
        monomials = []
        for powers, coefficient in polynomial.terms():
            factors = [_raised(atom, int(k)) for atom, k in zip(self.atoms, powers, strict=False) if k]
            factors = factors if factors and coefficient == 1 else [num(coefficient), *factors]
            monomials.append(factors[0] if len(factors) == 1 else Term("mul", tuple(factors)))
        return add(monomials)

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
        p, q = self.ratio(term.args[0])
        for argument in term.args[1:]:
            r, s = self.ratio(argument)
            if term.op == "mul":
                p, q = lowest_terms(product(p, r), product(q, s))
            elif q == s:
                p, q = lowest_terms(p + r, q)
            else:
                common = q.gcd(s)
                p, q = lowest_terms(product(p, s / common) + product(r, q / common), product(q, s / common))
        return p, q


@lru_cache(maxsize=1024)
def _raised(atom: Term, exponent: int) -> Term:
    return atom**exponent


@lru_cache(maxsize=256)
def ring_of(goal: Goal) -> Ring:
    return Ring(*goal.hypotheses, goal.conclusion)


@lru_cache(maxsize=64)
def _known_ratios(atoms: tuple[Term, ...]) -> dict[Term, Ratio]:
    """Rings in the same atoms share their conversions, as the goals of one proof have most terms in common."""
    return {}


def coefficients(p: Polynomial, index: int) -> list[Polynomial]:
    """Those of the powers of generator `index`, from the constant term up. Zero has none."""
    generator, found = p.context().gen(index), []
    while not p.is_zero():
        p, constant = divmod(p, generator)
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
        if not (step % lead).is_zero():
            scale, quotient, p, step = (product(part, lead) for part in (scale, quotient, p, step))
        quotient, p = quotient + step / lead, p - product(step / lead, divisor)
    return scale, quotient, p


def lowest_terms(p: Polynomial, q: Polynomial) -> Ratio:
    if q.is_one():
        return p, q
    if q.is_zero():
        raise Rejected("a denominator is identically zero")
    common = p.gcd(q) * q.leading_coefficient()
    return p / common, q / common


def product(p: Polynomial, q: Polynomial) -> Polynomial:
    if p.is_one() or q.is_one():
        return q if p.is_one() else p
    _refuse_large(len(p) * len(q) // 50, p.total_degree() + q.total_degree(), _bits(p) + _bits(q))
    result = p * q
    _refuse_large(len(result), 0, 0)
    return result


def power(p: Polynomial, exponent: int) -> Polynomial:
    _refuse_large(0, p.total_degree() * exponent, _bits(p) * exponent)
    if len(p) > 1:
        used = sum(degree > 0 for degree in p.degrees())
        dense = comb(used + int(p.total_degree()) * exponent, used)
        _refuse_large(min(dense, comb(len(p) - 1 + exponent, exponent)), 0, 0)
    return p**exponent


def _bits(p: Polynomial) -> int:
    """One coefficient will do: the limit on degrees bounds the growth of the others."""
    return p.leading_coefficient().height_bits()


def _refuse_large(monomials: int, degree: int, bits: int) -> None:
    if monomials > MAX_MONOMIALS or degree > MAX_DEGREE or bits > MAX_BITS:
        raise Rejected("a polynomial is too large to expand")
