"""Exact scalars: rational functions of names, and of roots and other functions of those.

A division is sound only where its divisor is not zero. Given that, a denominator is never zero either: it divides a
product of divisors, since nothing is ever multiplied above and below.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import comb, prod
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.terms import RELATIONS, Term

MOST_ATOMS, _MOST_TERMS, _MOST_POWER, _MOST_BITS = 32, 4000, 2000, 400_000
RING = fmpq_mpoly_ctx.get(("x", MOST_ATOMS), "lex")
_UNIT, HALF = RING.constant(1), fmpq(1, 2)
_FACTORED: dict[tuple[Any, ...], Term] = {}
"""By the atoms and the two polynomials. Each scene has a field of its own, and most have the same hypotheses."""


class Ratio:
    """In lowest terms, and never a plain number. Arithmetic mixes it with `fmpq`."""

    __slots__ = ("_hash", "bottom", "field", "top")

    def __init__(self, field: "Field", top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        self.field, self.top, self.bottom, self._hash = field, top, bottom, 0

    def __add__(self, other: Any) -> "Scalar":
        if not isinstance(other, Ratio):
            return Ratio(self.field, self.top + other * self.bottom, self.bottom) if other else self
        if self.bottom == other.bottom:
            return self.field.ratio(self.top + other.top, self.bottom)
        return self.field.ratio(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __mul__(self, other: Any) -> "Scalar":
        if not isinstance(other, Ratio):
            return Ratio(self.field, self.top * other, self.bottom) if other else fmpq(0)
        return self.field.ratio(self.top * other.top, self.bottom * other.bottom)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Ratio":
        return Ratio(self.field, -self.top, self.bottom)

    def __sub__(self, other: Any) -> "Scalar":
        return self + -other

    def __rsub__(self, other: Any) -> "Scalar":
        return -self + other

    def __truediv__(self, other: Any) -> "Scalar":
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: Any) -> "Scalar":
        lead = self.top.leading_coefficient()
        return Ratio(self.field, self.bottom / lead, self.top / lead) * other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.top.str(), self.bottom.str()))
        return self._hash

    def __repr__(self) -> str:
        return repr(self.field.term(self))

    @property
    def places(self) -> list[int]:
        """The places of its atoms in the field's list."""
        return [k for k, pair in enumerate(zip(self.top.degrees(), self.bottom.degrees(), strict=True)) if any(pair)]


Scalar: TypeAlias = fmpq | Ratio


@dataclass(frozen=True)
class Atom:
    term: Term
    op: str
    """`var`, `sqrt`, or that of the term."""
    args: tuple[Scalar, ...] = ()


class Field:
    def __init__(self, pins: Mapping[str, Term] = {}) -> None:
        self.atoms: list[Atom] = []
        self.pins = dict(pins)
        """Names that stand for a term in the other names."""
        self._made: dict[Term, Ratio] = {}
        self._roots: list[tuple[int, fmpq_mpoly, fmpq_mpoly]] = []
        self._terms: dict[Ratio, Term] = {}

    def ratio(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Scalar:
        for place, above, below in reversed(self._roots):
            if max(top.degrees()[place], bottom.degrees()[place]) > 1:
                (top, first), (bottom, second) = (_without_square(x, place, above, below) for x in (top, bottom))
                top, bottom = top * second, bottom * first
            if bottom.degrees()[place] > 0 and not above.is_constant():  # a/sqrt(a) is sqrt(a).
                (rest, left), (cut, over) = divmod(bottom, RING.gens()[place]), divmod(top, above)
                if left.is_zero() and over.is_zero() and top.degrees()[place] < 1:
                    top, bottom = cut * below * RING.gens()[place], rest
        if bottom.is_zero():
            raise Unsupported("A formula divides by zero.")
        if len(top) + len(bottom) > _MOST_TERMS:
            raise Unsupported("A formula grows too long.")
        if not bottom.is_constant():
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
        if (lead := bottom.leading_coefficient()) != 1:
            top, bottom = top / lead, bottom / lead
        return top.leading_coefficient() if bottom.is_one() and top.is_constant() else Ratio(self, top, bottom)

    def variable(self, name: str) -> Scalar:
        return self.of(self.pins[name]) if name in self.pins else self.atom(Atom(terms.var(name), "var"))

    def atom(self, atom: Atom) -> Ratio:
        if atom.term not in self._made:
            if len(self.atoms) == MOST_ATOMS:
                raise Unsupported(f"A step has more than {MOST_ATOMS} scalar names, roots and functions.")
            if atom.op == "sqrt":
                self._roots.append((len(self.atoms), *polynomials(atom.args[0])))
            self._made[atom.term] = Ratio(self, RING.gens()[len(self.atoms)], _UNIT)
            self.atoms.append(atom)
        return self._made[atom.term]

    def root(self, square: Scalar) -> Scalar:
        if (
            isinstance(square, fmpq)
            and square >= 0
            and (exact := fmpq(square.p.isqrt(), square.q.isqrt())) ** 2 == square
        ):
            return exact
        return self.atom(Atom(self.term(square) ** HALF, "sqrt", (square,)))

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if isinstance(exponent, fmpq) and exponent.q == 2:
            return self.power(self.root(base), 2 * exponent)
        if not isinstance(exponent, fmpq) or exponent.q > 1:
            return self.apply("pow", base, exponent)
        count, (top, bottom) = abs(int(exponent.p)), polynomials(base)
        is_high = count * _bits(base) > _MOST_BITS or count > (_MOST_POWER if len(top) + len(bottom) <= 3 else 12)
        if is_high or comb(max(len(top), len(bottom)) + count - 1, count) > 25 * _MOST_TERMS:
            return self.apply("pow", base, exponent)
        return self.ratio(top**count, bottom**count) if exponent >= 0 else self.ratio(bottom**count, top**count)

    def apply(self, op: str, *args: Scalar) -> Scalar:
        if op in FUNCTIONS and args[0] == 0 and (value := FUNCTIONS[op].at_zero) is not None:
            return fmpq(value)
        return self.atom(Atom(Term(op, tuple(map(self.term, args))), op, args))

    def of(self, root: Term) -> Scalar:
        """A scalar that equals the term wherever the term is defined."""
        done: dict[Term, Any] = {}
        for term in terms.subterms(root):
            args = [done[part] for part in term.args]
            if term.op in ("num", "var"):
                done[term] = term.value if term.op == "num" else self.variable(term.value)
            elif term.op in ("add", "mul"):
                done[term] = sum(args, fmpq(0)) if term.op == "add" else prod(args, start=fmpq(1))
            elif term.op in RELATIONS or term.op in ("and", "or"):
                done[term] = Term(term.op, tuple(x if isinstance(x, Term) else self.term(x) for x in args))
            elif term.op == "if":
                done[term] = self.choice(*args)
            else:
                done[term] = self.power(*args) if term.op == "pow" else self.apply(term.op, *args)
            if not isinstance(done[term], Term) and _bits(done[term]) > _MOST_BITS:
                raise Unsupported("A number grows too long.")
        return done[root]

    def choice(self, condition: Term, then: Scalar, otherwise: Scalar) -> Scalar:
        return self.atom(Atom(Term("if", (condition, self.term(then), self.term(otherwise))), "if"))

    def term(self, value: Scalar) -> Term:
        """The scalar as a term. It is written in factors, which shows the prover its sign."""
        if not isinstance(value, Ratio):
            return terms.num(value)
        if value not in self._terms:
            key = (*(atom.term for atom in self.atoms), value.top.str(), value.bottom.str())
            if len(_FACTORED) > _MOST_TERMS:
                _FACTORED.clear()
            self._terms[value] = _FACTORED[key] = _FACTORED[key] if key in _FACTORED else self._factored(value)
        return self._terms[value]

    def _factored(self, value: Ratio) -> Term:
        (above, tops), (below, bottoms) = value.top.factor(), value.bottom.factor()
        size, parts = above / below, [*tops, *((part, -n) for part, n in bottoms)]
        parts.sort(key=lambda pair: (len(pair[0]), self._first_term(pair[0])[0]))
        # Each factor starts with a positive term, but a last sum of both signs takes the minus of the whole.
        signs = [1 if self._first_term(part)[1] > 0 else -1 for part, _ in parts]
        size *= prod(sign ** abs(n) for sign, (_, n) in zip(signs, parts, strict=True))
        mixed = [k for k, (part, n) in enumerate(parts) if n % 2 and min(part.coeffs()) < 0 < max(part.coeffs())]
        if size < 0 and mixed:
            size, signs[mixed[-1]] = -size, -signs[mixed[-1]]
        factors = (self.expanded(sign * part) ** n for sign, (part, n) in zip(signs, parts, strict=True))
        return terms.mul([terms.num(size), *factors])

    def _monomials(self, polynomial: fmpq_mpoly) -> list[tuple[tuple[Any, ...], fmpq, list[Term]]]:
        """Each monomial's sort key, coefficient and factors, in an order that does not depend on the atoms' order."""
        found = []
        for powers, c in polynomial.terms():
            atoms = sorted(((repr(x.term), int(n), x.term) for x, n in zip(self.atoms, powers, strict=False) if n))
            is_counted = any(name in ("k", "T", "t") for name, _, _ in atoms)
            key = (not is_counted, sum(n for _, n, _ in atoms) * (-1 if is_counted else 1), [x[:2] for x in atoms])
            found.append((key, c, [term**n for _, n, term in atoms]))
        return sorted(found, key=lambda each: each[0])

    def _first_term(self, polynomial: fmpq_mpoly) -> tuple[Any, fmpq]:
        return self._monomials(polynomial)[0][:2]

    def expanded(self, polynomial: fmpq_mpoly) -> Term:
        return terms.add(terms.mul([terms.num(c), *atoms]) for _, c, atoms in self._monomials(polynomial))

    def names(self, value: Scalar) -> set[str]:
        return {name for k in value.places for name in self.atoms[k].term.names} if isinstance(value, Ratio) else set()

    def derivative(self, value: Scalar, rate: Callable[[str], Scalar], need: Callable[[Scalar], None]) -> Scalar:
        """The derivative in time, given by `rate` that of each name. `need` is told what must be positive for it."""
        if not isinstance(value, Ratio):
            return fmpq(0)
        top, bottom, total = value.top, value.bottom, fmpq(0)
        for k in value.places:
            partial = self.ratio(top.derivative(k) * bottom - top * bottom.derivative(k), bottom * bottom)
            total += partial * self._rate_of(self.atoms[k], rate, need)
        return total

    def _rate_of(self, atom: Atom, rate: Callable[[str], Scalar], need: Callable[[Scalar], None]) -> Scalar:
        if atom.op == "var" or not any(rate(name) for name in atom.term.names):
            return rate(atom.term.value) if atom.op == "var" else fmpq(0)
        inner, own = [self.derivative(part, rate, need) for part in atom.args], self._made[atom.term]
        if atom.op in ("sqrt", "pow"):
            need(base := atom.args[0])
            if atom.op == "sqrt":
                return inner[0] / (2 * own)
            return own * (atom.args[1] * inner[0] / base + (inner[1] and inner[1] * self.apply("log", base)))
        if atom.op not in FUNCTIONS or atom.op == "abs":
            raise Unsupported("A formula with a kink has no derivative in time.")
        return inner[0] * self.of(FUNCTIONS[atom.op].slope(atom.term, atom.term.args[0]))


def polynomials(value: Scalar) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    return (value.top, value.bottom) if isinstance(value, Ratio) else (RING.constant(value), _UNIT)


def _bits(value: Scalar) -> int:
    if not isinstance(value, Ratio):
        return int(value.height_bits())
    sizes = (c.height_bits() for c in (*value.top.coeffs(), *value.bottom.coeffs()))
    return max(*sizes, 100 * int(value.top.total_degree() + value.bottom.total_degree()))


def by_powers(polynomial: fmpq_mpoly, place: int) -> list[fmpq_mpoly]:
    """Its coefficients in one atom, from the constant one up."""
    parts, atom = [], RING.gens()[place]
    while not polynomial.is_zero():
        polynomial, rest = divmod(polynomial, atom)
        parts.append(rest)
    return parts


def _without_square(polynomial: fmpq_mpoly, place: int, above: fmpq_mpoly, below: fmpq_mpoly) -> tuple[Any, Any]:
    """The polynomial as a quotient, with above/below put for each square of this atom."""
    parts, atom = by_powers(polynomial, place), RING.gens()[place]
    most = max(len(parts) - 1, 0) // 2
    top = sum(
        (c * atom ** (n % 2) * above ** (n // 2) * below ** (most - n // 2) for n, c in enumerate(parts)), 0 * _UNIT
    )
    return top, below**most
