"""Other coordinates for a system, in which a smaller identity may do."""

from dataclasses import replace

import numpy as np

from lyapsym.prove.sos.regions import exponents
from lyapsym.prove.sos.system import Fact, System, top_coefficient, triangular, variables_of


def relevant(system: System) -> System:
    """Less the facts that share no variable with the pivot, even by way of other facts."""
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


def with_slacks(system: System) -> System | None:
    """Makes a variable of each constraint that can be solved for one, as L - mu for L. None if there is none."""
    original = system
    for position in range(len(system.inequalities)):
        polynomial = system.inequalities[position].polynomial
        solvable = [
            (variable in system.signed, system.pivot.polynomial.degrees()[variable], variable, slope)
            for variable in variables_of(polynomial)
            if polynomial.degrees()[variable] == 1 and (slope := top_coefficient(polynomial, variable))
            if variable not in system.signed or (slope > 0 and len(polynomial) > 1 and _lifts(system, position))
            if not any(e.polynomial.monomial(0)[variable] for e in system.equalities)
        ]
        if solvable:
            *_, variable, slope = min(solvable)
            old_in_new, new_in_old = list(system.context.gens()), list(system.context.gens())
            old_in_new[variable] = 2 * old_in_new[variable] - polynomial / slope
            new_in_old[variable] = polynomial / abs(slope)
            if slope < 0:
                flipped = list(system.context.gens())
                flipped[variable] *= -1
                old_in_new[variable] = old_in_new[variable].compose(*flipped)
            system = system.changed(old_in_new, new_in_old)
    if system is original:
        return None
    needed = [fact for fact in system.inequalities if fact in system.signed.values() or not _evident(system, fact)]
    return triangular(replace(system, inequalities=tuple(needed)))


def _lifts(system: System, position: int) -> bool:
    """Whether a constraint has one positive term, so that solving for it keeps that variable's sign evident."""
    return sum(coefficient > 0 for coefficient in system.inequalities[position].polynomial.coeffs()) == 1


def _evident(system: System, fact: Fact) -> bool:
    """Whether the signs of the variables show each term to be non-negative."""
    return all(
        coefficient > 0 and all(power % 2 == 0 or k in system.signed for k, power in enumerate(monomial))
        for monomial, coefficient in fact.polynomial.terms()
    )


def magnitudes(system: System) -> np.ndarray:
    """The binary logarithms of the variables at which the terms of each fact are most nearly equal."""
    size = system.context.nvars()
    rows, heights = [np.eye(size) / 2], [np.zeros(size)]
    for polynomial in system.polynomials:
        if len(polynomial) > 1:
            terms = exponents(polynomial)
            logarithms = np.array([c.p.bit_length() - c.q.bit_length() for c in polynomial.coeffs()])
            rows.append(terms - terms.mean(axis=0))
            heights.append(logarithms.mean() - logarithms)
    return np.linalg.lstsq(np.concatenate(rows), np.concatenate(heights))[0]
