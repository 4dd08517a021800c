"""Finds a rotation that changes no polynomial of a goal, and so removes a variable."""

from itertools import combinations

from flint import fmpq, fmpq_mat

from lyapsym.kernel.coordinates import rotate
from lyapsym.kernel.terms import ZERO, add
from lyapsym.prove.search import Method, Search
from lyapsym.prove.system import System

_MAX_VARIABLES = 12


def rotation_step(system: System, search: Search) -> Method | None:
    atoms, generators = system.ring.atoms, system.ring.context.gens()
    profiles = list(zip(*(polynomial.degrees() for polynomial in system.polynomials), strict=True))
    planes = [(i, j) for i, j in combinations(range(len(atoms)), 2) if profiles[i] == profiles[j] and any(profiles[i])]
    if not planes or len(atoms) > _MAX_VARIABLES:
        return None
    search.charge(4e-6 * len(planes) * sum(map(len, system.polynomials)))
    changes = {}
    for i, j in planes:
        turned = (p.derivative(i) * generators[j] - p.derivative(j) * generators[i] for p in system.polynomials)
        changes[i, j] = {(row, powers): c for row, change in enumerate(turned) for powers, c in change.terms()}
    for plane in planes:
        others = [other for other in planes if not set(other) & set(plane)]
        weights = _cancelling([changes[other] for other in others], changes[plane])
        if weights is None:
            continue
        velocities: dict[int, list] = {}
        for (i, j), weight in zip(others, weights, strict=True):
            if weight != 0:
                velocities.setdefault(i, []).append(weight * atoms[j])
                velocities.setdefault(j, []).append(-weight * atoms[i])
        kept, dropped = (atoms[index].value for index in plane)
        field = tuple((atoms[index].value, add(parts)) for index, parts in velocities.items())
        return lambda goal, search: search.restoring({dropped: ZERO}).apply(goal, rotate, kept, dropped, field)  # noqa: B023
    return None


def _cancelling(columns: list[dict], target: dict) -> list[fmpq] | None:
    """Weights with which the sparse `columns` sum to minus `target`, or None if there are none."""
    if not set(target) <= {key for column in columns for key in column}:
        return None
    keys = list(dict.fromkeys(key for column in (*columns, target) for key in column))
    weights = [fmpq(0)] * len(columns)
    if not target:
        return weights
    reduced, rank = fmpq_mat([[column.get(key, 0) for column in (*columns, target)] for key in keys]).rref()
    for row in range(rank):
        pivot = next(column for column in range(len(columns) + 1) if reduced[row, column] != 0)
        if pivot == len(columns):
            return None
        weights[pivot] = -reduced[row, len(columns)]
    return weights
