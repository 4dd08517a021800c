"""Which squares go with which products of facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, prod

import numpy as np

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.prove.sos.regions import Geometry, Region, exponents
from lyapsym.prove.sos.system import Fact, Semidefinite, System, Vector, variables_of

MAX_PRODUCTS = 150


@dataclass(frozen=True, eq=False)
class Block:
    """A fact times a sum of squares of combinations of the basis.

    With a matrix M, the basis holds vectors and the square of v is v'Mv. Without one, the vectors have length 1.
    """

    fact: Fact
    pivotal: bool
    basis: tuple[Vector, ...]
    matrix: Semidefinite | None = None

    def products(self) -> Iterator[Polynomial]:
        """The coefficient of each entry of the Gram matrix, by rows of its lower triangle."""
        weight = self.fact.polynomial
        for i, vector in enumerate(self.basis):
            if self.matrix is None:
                left = weight * vector[0]
                yield from (left * other for (other,) in self.basis[: i + 1])
            else:
                image = [weight * dot(row, vector) for row in self.matrix.rows]
                yield from (dot(image, other) for other in self.basis[: i + 1])

    def combination(self, coefficients: Sequence[object]) -> Vector:
        used = [
            (coefficient, vector) for coefficient, vector in zip(coefficients, self.basis, strict=True) if coefficient
        ]
        return tuple(sum(c * vector[k] for c, vector in used) for k in range(len(self.basis[0])))

    def restricted(self, combinations: Sequence[Sequence[object]]) -> "Block":
        return replace(self, basis=tuple(map(self.combination, combinations)))


def dot(left: Sequence[Polynomial], right: Sequence[Polynomial]) -> Polynomial:
    return sum((a * b for a, b in zip(left, right, strict=True) if b), left[0] * 0)


def entry_count(blocks: Sequence[Block]) -> int:
    return sum(comb(len(block.basis) + 1, 2) for block in blocks)


class Layouts:
    """Lays out the blocks that fit in a region."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.system = geometry.system
        self._generators: dict[bool, list[tuple[Fact, bool, np.ndarray]]] = {}

    def blocks(self, region: Region, rich: bool, local: bool = False) -> list[Block]:
        """`rich` allows more products of facts. `local` keeps each square to one clique of variables."""
        points: dict[bytes, np.ndarray] = {}

        def fitting(terms: np.ndarray) -> np.ndarray:
            """The non-negative monomials that keep all these terms inside the region."""
            steps, low, high = self.geometry.steps, terms.min(axis=0), terms.max(axis=0)
            if (high - low > region.high - region.low).any():
                return terms[:0]
            anchor = terms[(terms % steps).sum(axis=1).argmin()]
            parity = anchor % steps
            if parity.tobytes() not in points:
                points[parity.tobytes()] = region.points(parity, steps)
            found = points[parity.tobytes()] - anchor
            inside = (found + low >= region.low) & (found + high <= region.high)
            found = found[(inside & ((found >= 0) | self.geometry.invertible)).all(axis=1)]
            reach = (terms @ region.directions.T).max(axis=0)
            return found[(found @ region.directions.T + reach <= region.bounds + 1e-6).all(axis=1)]

        scalars = [(fact, pivotal, fitting(terms)) for fact, pivotal, terms in self._products(rich)]
        if local:
            scalars = [
                (fact, pivotal, part) for fact, pivotal, found in scalars for part in self._by_clique(fact, found)
            ]
        matrices = [
            (matrix, [fitting(exponents(row[k])) for k, row in enumerate(matrix.rows)])
            for matrix in self.system.matrices
        ]
        everything = [found for *_, found in scalars] + [found for _, rows in matrices for found in rows]
        shift = -np.concatenate(everything).min(axis=0, initial=0)
        blocks = []
        for fact, pivotal, found in scalars:
            blocks += self._grouped(Block(fact, pivotal, ()), [found + shift])
        for matrix, rows in matrices:
            blocks += self._grouped(Block(self.system.unit, False, (), matrix), [found + shift for found in rows])
        return blocks

    def _grouped(self, empty: Block, diagonals: list[np.ndarray]) -> Iterator[Block]:
        """Splits by the odd powers of signed variables, which become factors, and by sign symmetry."""
        context, zero = self.system.context, self.system.unit.polynomial * 0
        groups: dict[tuple[tuple[int, ...], tuple[int, ...]], list[tuple[int, tuple[int, ...]]]] = {}
        for row, diagonal in enumerate(diagonals):
            if not len(diagonal):
                continue
            link = empty.matrix.rows[0][row] if empty.matrix else zero
            offset = 0 if link.is_zero() else exponents(link)[0]
            classes = self.geometry.symmetry_class(diagonal // 2 + offset)
            for odd, symmetry, half in zip(
                (diagonal % 2).tolist(), classes.tolist(), (diagonal // 2).tolist(), strict=True
            ):
                groups.setdefault((tuple(odd), tuple(symmetry)), []).append((row, tuple(half)))
        for (odd, _), members in groups.items():
            fact = prod((self.system.signed[k] for k, power in enumerate(odd) if power), start=empty.fact)
            basis = tuple(
                tuple(context.from_dict({half: 1}) if k == row else zero for k in range(len(diagonals)))
                for row, half in self._independent(members)
            )
            if basis:
                yield replace(empty, fact=fact, basis=basis)

    def _independent(self, members: list[tuple[int, tuple[int, ...]]]) -> list[tuple[int, tuple[int, ...]]]:
        """Drops the monomials that an equality writes in terms of the others."""
        present = set(members)

        def redundant(row: int, half: tuple[int, ...]) -> bool:
            return any(
                (half >= terms[0]).all() and all((row, tuple(m)) in present for m in (terms - terms[0] + half).tolist())
                for terms in self.geometry.equalities
            )

        return [member for member in members if not redundant(*member)]

    def _by_clique(self, fact: Fact, monomials: np.ndarray) -> list[np.ndarray]:
        """A fact whose variables lie in some cliques is used in those alone (Waki et al. 2006)."""
        cliques = self.geometry.cliques
        own = [clique for clique in cliques if clique[variables_of(fact.polynomial)].all()]
        parts = (monomials[~monomials[:, ~clique].any(axis=1)] for clique in own or cliques)
        return list({part.tobytes(): part for part in parts}.values())

    def _products(self, rich: bool) -> list[tuple[Fact, bool, np.ndarray]]:
        if rich not in self._generators:
            products = _constraint_products(self.system, rich)
            partners = [self.system.unit, *(self.system.constraints if rich else ())]
            generators = [(fact, False) for fact in products] + [(self.system.pivot * f, True) for f in partners]
            self._generators[rich] = [
                (fact, pivotal, exponents(fact.polynomial) if len(fact.polynomial) else self.geometry.target)
                for fact, pivotal in generators
            ]
        return self._generators[rich]


def _constraint_products(system: System, rich: bool) -> list[Fact]:
    """Each constraint, and the pairs that bound the same variables; if `rich`, as many more as are affordable."""
    minors = set() if rich else {indices for matrix in system.matrices for indices in matrix.minors}
    constraints = [fact for fact in system.constraints if fact.indices not in minors]
    pairs = [
        a * b
        for a, b in combinations(constraints, 2)
        if (rich and comb(len(constraints), 2) <= MAX_PRODUCTS)
        or variables_of(a.polynomial) == variables_of(b.polynomial)
    ]
    triples = [a * b * c for a, b, c in combinations(constraints, 3)] if rich and len(constraints) <= 4 else []
    return [system.unit, *constraints, *pairs, *triples]
