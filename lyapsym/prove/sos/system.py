"""The facts that hold at a counterexample to a polynomial goal, in coordinates that suit the search."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.positivstellensatz import fact_polynomial, facts
from lyapsym.kernel.terms import RELATIONS, subterms

Vector = tuple[Polynomial, ...]

_MAX_RESIDUALS = 80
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


@dataclass(frozen=True, eq=False)
class System:
    pivot: Fact
    """The fact that an identity must use, as a rule the negated conclusion."""
    inequalities: tuple[Fact, ...]
    equalities: tuple[Equality, ...]
    forward: Vector
    """Each atom of the goal, in the variables of this system."""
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
        return {variables_of(fact.polynomial)[0]: fact for fact in ordered if _is_sign(fact.polynomial)}

    @cached_property
    def constraints(self) -> list[Fact]:
        """The inequalities that say more than the sign of a variable."""
        return [fact for fact in self.inequalities if not _is_sign(fact.polynomial)]

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        return [part.polynomial for part in (self.pivot, *self.inequalities)] + [e.polynomial for e in self.equalities]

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

        def move(polynomial: Polynomial) -> Polynomial:
            return polynomial.compose(*old_in_new)

        equalities = tuple(
            Equality(move(e.polynomial), {index: move(cofactor) for index, cofactor in e.cofactors.items()})
            for e in self.equalities
        )
        forward, backward = tuple(map(move, self.forward)), tuple(map(self.to_goal, new_in_old))
        return replace(self.mapped(move), equalities=equalities, forward=forward, backward=backward)

    def mapped(self, move: Callable[[Polynomial], Polynomial]) -> "System":
        """Applies `move` to all but the equalities and the coordinates."""
        return replace(
            self,
            pivot=replace(self.pivot, polynomial=move(self.pivot.polynomial)),
            inequalities=tuple(replace(fact, polynomial=move(fact.polynomial)) for fact in self.inequalities),
            residuals=tuple(map(move, self.residuals)),
            matrices=tuple(replace(m, rows=tuple(tuple(map(move, row)) for row in m.rows)) for m in self.matrices),
        )


def read_systems(goal: Goal, ring: Ring) -> list[System]:
    """One system for each fact that may serve as the pivot, likeliest first."""
    inequalities, equalities = [], []
    for index, fact in zip([*range(len(goal.hypotheses)), CONCLUSION], facts(goal), strict=True):
        if fact.op in RELATIONS:
            polynomial = fact_polynomial(ring, fact)
            if fact.op == "==":
                equalities.append(Equality(polynomial, {index: ring.one}))
            else:
                inequalities.append(Fact(polynomial, (index,), fact.op != ">="))
    atoms = ring.context.gens()
    whole = System(Fact(ring.one), tuple(inequalities), tuple(equalities), atoms, atoms, _residuals(goal, ring))
    lexicographic = fmpq_mpoly_ctx.get(("y", len(atoms)), "lex")
    whole = triangular(whole.changed(lexicographic.gens(), atoms))
    conclusion = [fact for fact in whole.inequalities if fact.indices == (CONCLUSION,)]
    if conclusion and not whole.normal_form(conclusion[0].polynomial).is_zero():
        pivots = conclusion
    else:
        strict = [fact for fact in reversed(whole.inequalities) if fact.strict]
        pivots = [*sorted(strict, key=lambda fact: _is_sign(fact.polynomial)), whole.pivot]
    return [
        replace(whole, pivot=pivot, inequalities=_distinct(fact for fact in whole.inequalities if fact is not pivot))
        for pivot in pivots
    ]


def _residuals(goal: Goal, ring: Ring) -> Vector:
    """The factors of the polynomials that the user named, or that the goal raises to a power."""
    powers = [term.args[0] for term in subterms(*facts(goal)) if term.op == "pow"]
    found = {}
    for term in islice(dict.fromkeys((*goal.residuals, *powers)), _MAX_RESIDUALS):
        with suppress(Rejected):
            for factor, _ in ring.ratio(term)[0].factor()[1]:
                found[ray(factor)] = factor
    return tuple(found.values())


def triangular(system: System) -> System:
    """Orders the variables so that each equality leads with one of its own, and substitutes those that are linear."""
    if not system.equalities:
        return system
    order = _elimination_order([equality.polynomial for equality in system.equalities])
    order += [variable for variable in range(system.context.nvars()) if variable not in order]
    gens = system.context.gens()
    system = system.changed([gens[order.index(k)] for k in range(len(order))], [gens[k] for k in order])
    equalities = list(system.equalities)
    for _ in system.equalities * 2:
        if equalities:
            reduced = divide(equalities.pop(0), equalities)
            equalities += [] if reduced.polynomial.is_zero() else [reduced]
    equalities.sort(key=lambda equality: sum(equality.polynomial.monomial(0)))
    linear = replace(system, equalities=tuple(e for e in equalities if sum(e.polynomial.monomial(0)) == 1))
    return replace(system.mapped(linear.normal_form), equalities=tuple(equalities))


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


def _is_sign(polynomial: Polynomial) -> bool:
    return len(polynomial) == 1 and polynomial.total_degree() == 1 and polynomial.leading_coefficient() > 0


def _distinct(inequalities: Iterable[Fact]) -> tuple[Fact, ...]:
    """Drops repeats, and facts that are true everywhere."""
    kept: dict[str, Fact] = {}
    for fact in sorted(inequalities, key=lambda fact: not fact.strict):
        polynomial = fact.polynomial
        if polynomial.is_zero() or (polynomial.is_constant() and polynomial.leading_coefficient() > 0):
            continue
        kept.setdefault(ray(polynomial), fact)
    return tuple(kept.values())
