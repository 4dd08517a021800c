"""Changes a system's coordinates or drops some of its facts, so that a smaller or better conditioned identity may
do."""

from collections.abc import Iterable
from dataclasses import replace
from math import comb

from flint import fmpq

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.prove.sos.exponents import Geometry, exponents
from lyapsym.prove.sos.facts import Fact, System, top_coefficient, triangular, variables_of
from lyapsym.prove.sos.units import in_natural_units, magnitudes
from lyapsym.prove.sos.zeros import rational_zero

_MAX_GROWTH = 4
_MAX_TERMS = 200_000
_MAX_DEGREE = 30


def simplified(system: System) -> System:
    """Undoes a shift or a change of units that only lengthens the facts."""
    system = _relevant(system)
    shifted = with_residuals(system, affine=True)
    return in_natural_units(shifted if shifted and shifted.size < 0.6 * system.size else system)


def _relevant(system: System) -> System:
    """The system without the facts that share no variable with the pivot, even by way of other facts."""
    reached = set(variables_of(system.pivot.polynomial))
    if not reached:
        return system
    groups = [set(variables_of(polynomial)) for polynomial in system.polynomials]
    while touching := [group for group in groups if group & reached and group - reached]:
        reached.update(*touching)
    return replace(
        system,
        inequalities=tuple(f for f in system.inequalities if reached.issuperset(variables_of(f.polynomial))),
        equalities=tuple(e for e in system.equalities if reached.issuperset(variables_of(e.polynomial))),
    )


def symmetric_part(system: System) -> System | None:
    """The system without the inequalities that break a sign symmetry of the pivot or bring new variables, or None."""
    own = set(variables_of(system.pivot.polynomial))
    for equality in system.equalities:
        own.update(variables_of(equality.polynomial))
    geometry = Geometry(replace(system, inequalities=()))
    kept = [
        fact
        for fact in system.inequalities
        if own.issuperset(variables_of(fact.polynomial))
        and not geometry.symmetry_class(exponents(fact.polynomial)).any()
    ]
    if len(kept) == len(system.inequalities):
        return None
    return _relevant(replace(system, inequalities=tuple(kept), matrices=()))


def with_slacks(system: System) -> System | None:
    """Makes a new variable of each constraint that can be solved for an old one: L - mu takes the place of L."""
    original = system
    for position in range(len(system.inequalities)):
        polynomial = system.inequalities[position].polynomial
        # Solving for a signed variable keeps its sign evident only if the variable's term is the one positive term.
        positive = [monomial for monomial, coefficient in polynomial.terms() if coefficient > 0]
        allowed = [
            variable
            for variable in variables_of(polynomial)
            if variable not in system.signed or (len(polynomial) > len(positive) == 1 and positive[0][variable])
        ]
        if choice := _solvable(system, polynomial, allowed):
            system = _renamed(system, polynomial, *choice)
    if system is original:
        return None
    needed = [fact for fact in system.inequalities if fact in system.signed.values() or not _evident(system, fact)]
    return triangular(replace(system, inequalities=tuple(needed)))


def with_residuals(system: System, affine: bool = False) -> System | None:
    """Makes a new variable of each residual that can be solved for an old one, which moves its zeros to the origin."""
    free = set(variables_of(system.pivot.polynomial)) - system.signed.keys()
    count, limit = len(free), _MAX_GROWTH * len(system.pivot.polynomial)
    for position in sorted(range(len(system.residuals)), key=lambda k: system.residuals[k].total_degree()):
        residual = system.residuals[position]
        if affine and residual.total_degree() > 1:
            break
        if len(residual) > 1 and (choice := _solvable(system, residual, sorted(free))):
            renamed = _renamed(system, residual, *choice)
            if len(renamed.pivot.polynomial) <= limit:
                system = renamed
                free.remove(choice[0])
    return triangular(system) if len(free) < count else None


def centred(system: System) -> System | None:
    """Moves the origin to a point where the goal is tight, so that its order of vanishing shows in the monomials."""
    point = rational_zero(system, magnitudes(system)) if variables_of(system.pivot.polynomial) else None
    if point is None:
        return None
    pairs = list(zip(system.context.gens(), point, strict=True))
    return system.changed([x + shift for x, shift in pairs], [x - shift for x, shift in pairs])


def _solvable(system: System, polynomial: Polynomial, allowed: Iterable[int]) -> tuple[int, fmpq] | None:
    """A variable in which the polynomial is linear with a constant slope, and that slope."""
    degrees = system.pivot.polynomial.degrees()
    choices = [
        (variable, slope)
        for variable in allowed
        if polynomial.degrees()[variable] == 1
        and _substitutes_cheaply(system, polynomial, variable)
        and (slope := top_coefficient(polynomial, variable))
        and not any(
            equality.polynomial.monomial(0)[variable] and variable in system.signed for equality in system.equalities
        )
    ]
    return min(choices, key=lambda choice: (choice[0] in system.signed, degrees[choice[0]]), default=None)


def _substitutes_cheaply(system: System, polynomial: Polynomial, variable: int) -> bool:
    degree = max(int(other.degrees()[variable]) for other in (*system.polynomials, *system.residuals))
    terms = comb(len(polynomial) - 1 + degree, degree) * system.size
    return terms <= _MAX_TERMS and degree * polynomial.total_degree() <= _MAX_DEGREE


def _renamed(system: System, polynomial: Polynomial, variable: int, slope: fmpq) -> System:
    """The system in coordinates where a positive multiple of the polynomial takes the place of the variable."""
    old_in_new, new_in_old = list(system.context.gens()), list(system.context.gens())
    x = old_in_new[variable]
    old_in_new[variable] = (abs(slope) * x - (polynomial - slope * x)) / slope
    new_in_old[variable] = polynomial / abs(slope)
    return system.changed(old_in_new, new_in_old)


def _evident(system: System, fact: Fact) -> bool:
    """Whether the signs of the variables show each term to be non-negative."""
    return all(
        coefficient > 0 and all(power % 2 == 0 or k in system.signed for k, power in enumerate(monomial))
        for monomial, coefficient in fact.polynomial.terms()
    )
