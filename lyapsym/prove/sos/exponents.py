"""Polytopes of exponents. An identity is sought among the products whose monomials all lie in one such region.

A variable that is strictly positive may have a negative exponent: multiplying through by it clears that, and so finds
monomial denominators at no cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from math import gcd

import numpy as np
from flint import fmpz_mat

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.prove.sos.facts import System, variables_of

MAX_POINTS = 6000
RANDOM_DIRECTIONS = 40


class TooLarge(Exception):
    """The region has more monomials than any program that could be solved."""


def exponents(polynomial: Polynomial) -> np.ndarray:
    rows = [list(map(int, monomial)) for monomial in polynomial.monoms()]
    return np.array(rows, dtype=np.int64).reshape(-1, polynomial.context().nvars())


def distinct_rows(*arrays: np.ndarray) -> np.ndarray:
    rows = sorted(set(map(tuple, np.concatenate(arrays).tolist())))
    return np.array(rows, dtype=np.int64).reshape(-1, arrays[0].shape[1])


def _integer_kernel(matrix: fmpz_mat) -> list[list[int]]:
    kernel, nullity = matrix.nullspace()
    columns = [list(map(int, column)) for column in kernel.transpose().tolist()[:nullity]]
    return [[entry // divisor for entry in column] for column in columns for divisor in [gcd(*column)]]


def minkowski_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if len(first) * len(second) > 20 * MAX_POINTS:
        raise TooLarge
    return distinct_rows((first[:, None] + second).reshape(-1, first.shape[1]))


@dataclass(frozen=True)
class Region:
    """The exponents between `low` and `high` with `directions @ exponent <= bounds`."""

    low: np.ndarray
    high: np.ndarray
    directions: np.ndarray
    bounds: np.ndarray

    def points(self, parity: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The region's exponents that are congruent to `parity` modulo `steps`."""
        least = np.minimum(self.directions * self.low, self.directions * self.high)
        slack = (self.bounds - least.sum(axis=1) + 1e-6)[None]
        points = np.zeros((1, len(steps)), dtype=np.int64)
        for variable, step in enumerate(steps):
            start = self.low[variable] + (parity[variable] - self.low[variable]) % step
            values = np.arange(start, self.high[variable] + 1, step)
            grown = slack[:, None] - (values[:, None] * self.directions[:, variable] - least[:, variable])
            parents, chosen = np.nonzero((grown >= 0).all(axis=2))
            if len(parents) > MAX_POINTS:
                raise TooLarge
            slack, points = grown[parents, chosen], points[parents]
            points[:, variable] = values[chosen]
        return points


class Geometry:
    """The supports, gradings and sign symmetries of a system."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.size = size = system.context.nvars()
        self.target = exponents(system.pivot.polynomial if len(system.pivot.polynomial) else system.unit.polynomial)
        self.steps = np.array([1 if variable in system.signed else 2 for variable in range(size)])
        self.invertible = np.array([k in system.signed and system.signed[k].strict for k in range(size)])
        self.equalities = [exponents(e.polynomial) for e in system.equalities]
        constraints = [exponents(fact.polynomial) for fact in system.constraints]
        self.supports = [self.target, *constraints, *self.equalities]
        self.used = np.concatenate(self.supports).any(axis=0)
        differences = np.concatenate([support - support[0] for support in self.supports])
        kernel = _integer_kernel(fmpz_mat((differences.T @ differences + np.diag(~self.used)).tolist()))
        self.gradings = np.array(kernel, dtype=np.int64).reshape(-1, size)
        self.weights = self._degree_weights()
        self._directions = self._hull_directions()
        signs = np.eye(size, dtype=np.int64)[self.steps == 1]
        self._parities = _echelon_modulo_two(np.concatenate([differences, self.target, *constraints, signs]))

    def symmetry_class(self, monomials: np.ndarray) -> np.ndarray:
        """A row of parities for each monomial. Only those with equal rows need to share a square (Löfberg 2009)."""
        parity = monomials % 2
        return (parity + parity[:, self._parities.argmax(axis=1)] @ self._parities) % 2

    @cached_property
    def cliques(self) -> np.ndarray:
        """The maximal cliques, as masks, of a chordal graph that joins the variables of each term."""
        occurs = np.concatenate(self.supports) != 0
        joined, cliques = occurs.T @ occurs, list[np.ndarray]()
        while joined.any():
            variable = np.where(joined.any(axis=1), joined.sum(axis=1), self.size + 1).argmin()
            clique = joined[variable].copy()
            cliques += [] if any((clique <= other).all() for other in cliques) else [clique]
            joined |= np.outer(clique, clique)
            joined[variable] = joined[:, variable] = False
        return np.array(cliques)

    def hull(self, support: np.ndarray) -> Region:
        """A region that holds the convex hull of the support, and little more."""
        bounds = (support @ self._directions.T).max(axis=0)
        return Region(support.min(axis=0), support.max(axis=0), self._directions, bounds)

    def simplex(self, support: np.ndarray, extra: int, boxed: bool) -> Region:
        """The monomials of the support's grade and degree, plus `extra`; `boxed` bounds each variable's degree too."""
        degree = np.ceil((support @ self.weights).max() - 1e-9) + extra
        degree += degree % 2 * (self.steps[self.used] == 2).any()
        low = np.minimum(support.min(axis=0), 0)
        high = ((degree - low @ self.weights) / self.weights + 1e-9).astype(np.int64) * self.used + low
        if boxed:
            top = support.max(axis=0) + extra
            high = np.minimum(high, top + top % self.steps)
        grade = self.gradings @ support[0]
        directions = np.concatenate([self.weights[None], self.gradings, -self.gradings])
        return Region(low, high, directions, np.concatenate([[degree], grade, -grade]))

    def closures(self, multiplier: np.ndarray) -> Iterator[np.ndarray]:
        """Yields growing supports: the pivot's times the multiplier, then with the facts that can cancel its terms."""
        support = minkowski_sum(self.target, multiplier)
        needy = minkowski_sum(self._split(self.system.pivot.polynomial, 1), multiplier)
        constraints = [fact.polynomial for fact in self.system.constraints]
        moves = [(exponents(p), self._split(p, -1), self._split(p, 1), self.steps) for p in constraints]
        for terms in self.equalities:
            moves.append((terms, terms[terms.any(axis=1)], terms, np.ones_like(self.steps)))
        while True:
            yield support
            grown, created = [support], [needy[:0]]
            for terms, cancelling, owed, steps in moves:
                shifts = minkowski_sum(needy, -cancelling)
                shifts = shifts[(((shifts >= 0) | self.invertible) & (shifts % steps == 0)).all(axis=1)]
                grown.append(minkowski_sum(shifts, terms))
                created.append(minkowski_sum(shifts, owed))
            larger, needy = distinct_rows(*grown), distinct_rows(*created)
            if len(larger) == len(support):
                return
            support = larger

    def denominators(self) -> Iterator[np.ndarray]:
        """Supports for the multiplier of the pivot, each of one grade, simplest first."""
        atoms = np.diag(self.steps)[self.used]
        seen = set()
        for degree in (1, 2, 3):
            monomials = [np.zeros(self.size, dtype=np.int64)]
            for count in range(1, degree + 1):
                monomials += [sum(chosen) for chosen in combinations_with_replacement(atoms, count)]
            grades: dict[bytes, list[np.ndarray]] = {}
            for monomial in monomials:
                grades.setdefault((self.gradings @ monomial).tobytes(), []).append(monomial)
            families = [np.array(family) for family in grades.values()]
            families = [family[~family[:, self.steps == 2].any(axis=1)] for family in families] + families
            for family in (*families, *(self.supports[1:] if degree == 1 else ())):
                if len(family):
                    family = distinct_rows(family - family.min(axis=0) * self.invertible)
                    if family.any() and family.tobytes() not in seen:
                        seen.add(family.tobytes())
                        yield family

    def _split(self, polynomial: Polynomial, sign: int) -> np.ndarray:
        """The exponents of the terms that can take this sign."""
        terms = exponents(polynomial)
        matches = np.array([coefficient * sign > 0 for coefficient in polynomial.coeffs()], dtype=bool)
        return terms[matches | (terms % self.steps).any(axis=1)]

    def _degree_weights(self) -> np.ndarray:
        """The degree that each variable counts for: 1, or that of the root of a polynomial for which it stands."""
        weights = np.ones(self.size)
        for terms in sorted(self.equalities, key=lambda terms: terms[0].tolist()):
            if np.count_nonzero(terms[0]) == 1 and terms[1:].any():
                weights[terms[0].argmax()] = (terms[1:] @ weights).max() / terms[0].max()
        return weights

    def _hull_directions(self) -> np.ndarray:
        axes = np.eye(self.size)[self.used]
        pairs = [a + sign * b for a, b in combinations(axes, 2) for sign in (1, -1)] if len(axes) <= 10 else []
        groups = [np.eye(self.size)[variables_of(p)].sum(axis=0) for p in self.system.polynomials]
        scattered = np.random.default_rng(0).integers(-3, 4, (RANDOM_DIRECTIONS, self.size))
        directions = np.array([self.weights, *self.gradings, *(1 - axes), *pairs, *groups, *scattered], dtype=float)
        return np.concatenate([directions, -directions])


def _echelon_modulo_two(rows: np.ndarray) -> np.ndarray:
    """The reduced echelon form of the rows modulo 2, without its zero rows."""
    rows, echelon = rows % 2, rows[:0]
    while len(rows := rows[rows.any(axis=1)]):
        row = rows[0]
        rows, echelon = (part ^ (part[:, [row.argmax()]] * row) for part in (rows, echelon))
        echelon = np.vstack([echelon, row])
    return echelon
