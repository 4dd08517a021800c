"""The facts that hold at a counterexample to a polynomial goal, in coordinates that suit the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import fmpq, fmpz

from lyapsym.kernel.polynomials import Polynomial

Vector = tuple[Polynomial, ...]

CONCLUSION = -1
"""The index of the negated conclusion among the facts, however many lemmas join the hypotheses."""


@dataclass(frozen=True, eq=False)
class Fact:
    """A product of the kernel's facts, and so non-negative."""

    polynomial: Polynomial
    indices: tuple[int, ...] = ()
    strict: bool = True

    def __mul__(self, other: "Fact") -> "Fact":
        return Fact(self.polynomial * other.polynomial, self.indices + other.indices, self.strict and other.strict)


@dataclass(frozen=True, eq=False)
class Equality:
    polynomial: Polynomial
    cofactors: dict[int, Polynomial]
    """Writes the polynomial as a combination of the kernel's equalities."""


@dataclass(frozen=True, eq=False)
class Semidefinite:
    """A symmetric matrix whose minors the hypotheses bound."""

    rows: tuple[Vector, ...]
    relation: str
    minors: frozenset[tuple[int, ...]]
    """The indices of the facts that are its minors."""


@dataclass(frozen=True, eq=False)
class System:
    pivot: Fact
    """The fact that an identity must use, as a rule the negated conclusion."""
    inequalities: tuple[Fact, ...]
    equalities: tuple[Equality, ...]
    backward: Vector
    """Each variable of this system, in the atoms of the goal."""
    residuals: Vector = ()
    matrices: tuple[Semidefinite, ...] = ()

    @cached_property
    def context(self) -> Any:
        return self.pivot.polynomial.context()

    @cached_property
    def unit(self) -> Fact:
        return Fact(self.context.constant(1))

    @cached_property
    def signed(self) -> dict[int, Fact]:
        """The variables that a fact states to be non-negative, each with that fact."""
        ordered = sorted(self.inequalities, key=lambda fact: fact.strict)
        return {variables_of(fact.polynomial)[0]: fact for fact in ordered if is_sign(fact.polynomial)}

    @cached_property
    def constraints(self) -> list[Fact]:
        """The inequalities that say more than the sign of a variable."""
        return [fact for fact in self.inequalities if not is_sign(fact.polynomial)]

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        return [part.polynomial for part in (self.pivot, *self.inequalities)] + [e.polynomial for e in self.equalities]

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.polynomials)) + 1

    def normal_form(self, polynomial: Polynomial) -> Polynomial:
        """The remainder on division by the equalities. It is linear in the polynomial."""
        previous = None
        while self.equalities and polynomial != previous:
            previous = polynomial
            for equality in self.equalities:
                polynomial %= equality.polynomial
        return polynomial

    def to_goal(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.compose(*self.backward)

    def changed(self, old_in_new: Sequence[Polynomial], new_in_old: Sequence[Polynomial]) -> "System":
        """The same facts after an invertible change of variables."""
        same_ring = old_in_new[0].context() is self.context
        fixed = {k for k, x in enumerate(self.context.gens()) if same_ring and old_in_new[k] == x}

        def move(polynomial: Polynomial) -> Polynomial:
            untouched = same_ring and fixed.issuperset(variables_of(polynomial))
            return polynomial if untouched else polynomial.compose(*old_in_new)

        equalities = tuple(
            Equality(move(e.polynomial), {index: move(cofactor) for index, cofactor in e.cofactors.items()})
            for e in self.equalities
        )
        return System(
            replace(self.pivot, polynomial=move(self.pivot.polynomial)),
            tuple(replace(fact, polynomial=move(fact.polynomial)) for fact in self.inequalities),
            equalities,
            tuple(self.backward[k] if k in fixed else self.to_goal(new) for k, new in enumerate(new_in_old)),
            tuple(map(move, self.residuals)),
            tuple(
                replace(matrix, rows=tuple(tuple(map(move, row)) for row in matrix.rows)) for matrix in self.matrices
            ),
        )


def triangular(system: System) -> System:
    """Orders the variables so that each equality leads with one of its own, and reduces them by each other."""
    if not system.equalities:
        return system
    order = _elimination_order([equality.polynomial for equality in system.equalities])
    order += [variable for variable in range(system.context.nvars()) if variable not in order]
    gens = system.context.gens()
    system = system.changed([gens[order.index(k)] for k in range(len(order))], [gens[k] for k in order])
    equalities = [equality for equality in system.equalities if equality.polynomial]
    for _ in system.equalities * 2:
        if equalities:
            reduced = divide(equalities.pop(0), equalities)
            equalities += [] if reduced.polynomial.is_zero() else [reduced]
    return replace(system, equalities=tuple(equalities))


def divide(dividend: Equality, divisors: Sequence[Equality]) -> Equality:
    """Subtracts multiples of the divisors, in the order of `System.normal_form`, and keeps count of them."""
    polynomial, cofactors, previous = dividend.polynomial, dict(dividend.cofactors), None
    while polynomial != previous:
        previous = polynomial
        for divisor in divisors:
            quotient, polynomial = divmod(polynomial, divisor.polynomial)
            for index, cofactor in divisor.cofactors.items():
                cofactors[index] = cofactors.get(index, 0) - quotient * cofactor
    return Equality(polynomial, cofactors)


def variables_of(polynomial: Polynomial) -> list[int]:
    return [variable for variable, degree in enumerate(polynomial.degrees()) if degree > 0]


def ray(polynomial: Polynomial) -> str:
    """A key that two polynomials share if each is a positive multiple of the other."""
    return str(polynomial / (abs(polynomial.leading_coefficient()) or 1))


def content(polynomial: Polynomial) -> fmpq:
    """The number whose removal leaves coprime integer coefficients, of which the first is positive."""
    numerator, denominator = fmpz(0), fmpz(1)
    for coefficient in polynomial.coeffs():
        numerator, denominator = numerator.gcd(coefficient.p), denominator.lcm(coefficient.q)
    return fmpq(numerator if polynomial.leading_coefficient() > 0 else -numerator, denominator)


def top_coefficient(polynomial: Polynomial, variable: int) -> fmpq | None:
    """The coefficient of the highest power of a variable, if it is a number."""
    top = polynomial // polynomial.context().gen(variable) ** polynomial.degrees()[variable]
    return top.leading_coefficient() if top.is_constant() else None


def _elimination_order(pending: list[Polynomial]) -> list[int]:
    order: list[int] = []
    pending = [polynomial for polynomial in pending if not polynomial.is_constant()]
    while pending:
        *_, position, variable = min(
            (
                top_coefficient(polynomial, variable) is None,
                sum(other.degrees()[variable] > 0 for other in pending),
                polynomial.degrees()[variable],
                -position,
                variable,
            )
            for position, polynomial in enumerate(pending)
            for variable in variables_of(polynomial)
        )
        pending.pop(-position)
        order += [] if variable in order else [variable]
    return order


def is_sign(polynomial: Polynomial) -> bool:
    return len(polynomial) == 1 and polynomial.total_degree() == 1 and polynomial.leading_coefficient() > 0
