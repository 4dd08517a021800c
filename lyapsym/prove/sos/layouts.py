"""Chooses a layout: which squares multiply which products of facts, for an identity in one region of exponents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, prod

import numpy as np

from lyapsym.prove.sos.blocks import Block
from lyapsym.prove.sos.exponents import Geometry, Region, TooLarge, exponents
from lyapsym.prove.sos.facts import Fact, System, variables_of
from lyapsym.prove.sos.program import surviving

_MAX_PRODUCTS = 150
_MAX_ENTRIES = 1_500_000


@dataclass(frozen=True)
class _Generator:
    empty: Block
    terms: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True)
class _Family:
    """The monomials that multiply a generator on the diagonals of its Gram matrices."""

    generator: _Generator
    diagonals: np.ndarray
    rows: np.ndarray
    """For each monomial, the row of the generator's matrix to which it belongs."""
    groups: np.ndarray
    """Monomials share a Gram matrix if they agree here."""


class Layouts:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.system = geometry.system
        self.work = 0.0
        """An estimate of what all the layouts so far have cost."""
        self._generators: dict[bool, list[_Generator]] = {}
        # Sums of these tell monomials apart. A collision could only lose a proof.
        self._hashes = np.random.default_rng(0).integers(2**62, size=geometry.size)

    def blocks(self, region: Region, rich: bool, local: bool = False) -> list[Block]:
        """The blocks for a region. `rich` allows more products of facts, and `local` keeps each square to one
        clique."""
        fitting, families = _Fitting(self.geometry, region), []
        for generator in self._products(rich):
            found = fitting(generator.terms)
            for part in self._by_clique(generator.empty.fact, found) if local else [found]:
                families += [self._family(generator, [part])] if len(part) else []
        for matrix in self.system.matrices:
            generator = _Generator(Block(self.system.unit, False, (), matrix), np.empty(0), np.empty(0))
            families.append(self._family(generator, [fitting(exponents(row[k])) for k, row in enumerate(matrix.rows)]))
        self.work += 7e-5 * (self.geometry.size + len(self._products(rich)) + len(families)) + fitting.work
        if not self.system.equalities and not self.system.matrices:
            families = self._pruned(families)
        if not any(family.generator.empty.pivotal for family in families):
            return []
        shift = -np.concatenate([family.diagonals for family in families]).min(axis=0, initial=0)
        self.work += 1.5e-5 * sum(len(family.rows) for family in families)
        return [block for family in families for block in self._grouped(family, shift)]

    def _family(self, generator: _Generator, by_row: list[np.ndarray]) -> _Family:
        """Groups a generator's monomials into Gram matrices, by their odd powers and by their class of sign
        symmetry."""
        diagonals, rows = np.concatenate(by_row), np.repeat(np.arange(len(by_row)), list(map(len, by_row)))
        halves = diagonals // 2
        if matrix := generator.empty.matrix:
            halves += np.array([exponents(link or self.system.unit.polynomial)[0] for link in matrix.rows[0]])[rows]
        groups = (diagonals % 2 + 2 * self.geometry.symmetry_class(halves)) @ self._hashes
        return _Family(generator, diagonals, rows, groups)

    def _pruned(self, families: list[_Family]) -> list[_Family]:
        """The families without the monomials that `assemble` would drop, found cheaply from the exponents alone."""
        entries, start, count = [], 0, 0
        for family in families:
            first, second = _pairs(family.groups)
            terms, halves = family.generator.terms, family.diagonals @ self._hashes
            count += len(first) * len(terms)
            if count > _MAX_ENTRIES:
                raise TooLarge
            monomials = (halves[first] + halves[second])[:, None] + 2 * (terms @ self._hashes)
            ends = (np.repeat(start + end, len(terms)) for end in (first, second))
            entries.append((monomials.ravel(), *ends, np.tile(family.generator.signs, len(first))))
            start += len(halves)
        if not entries:
            return []
        self.work += 3e-4 + 4e-5 * len(families) + 3e-7 * count
        monomials, first, second, signs = map(np.concatenate, zip(*entries, strict=True))
        alive = surviving(np.unique(monomials, return_inverse=True)[1], first, second, signs, start)
        masks = np.split(alive, np.cumsum([len(family.rows) for family in families])[:-1])
        return [
            _Family(family.generator, family.diagonals[mask], family.rows[mask], family.groups[mask])
            for family, mask in zip(families, masks, strict=True)
            if mask.any()
        ]

    def _grouped(self, family: _Family, shift: np.ndarray) -> Iterator[Block]:
        context, empty = self.system.context, family.generator.empty
        zero, length = context.constant(0), len(empty.matrix.rows) if empty.matrix else 1
        groups: dict[int, list[tuple[int, tuple[int, ...]]]] = {}
        for group, row, diagonal in zip(
            *(a.tolist() for a in (family.groups, family.rows, family.diagonals + shift)), strict=True
        ):
            groups.setdefault(group, []).append((row, tuple(diagonal)))
        for members in groups.values():
            fact = prod((self.system.signed[k] for k, power in enumerate(members[0][1]) if power % 2), start=empty.fact)
            halves = [(row, tuple(power // 2 for power in diagonal)) for row, diagonal in members]
            basis = tuple(
                tuple(context.from_dict({half: 1}) if k == row else zero for k in range(length))
                for row, half in self._independent(halves)
            )
            if basis:
                yield replace(empty, fact=fact, basis=basis)

    def _independent(self, members: list[tuple[int, tuple[int, ...]]]) -> list[tuple[int, tuple[int, ...]]]:
        """Drops the monomials that an equality writes in terms of the others."""
        present, redundant = set(members), set()
        halves = np.array([half for _, half in members])
        for terms in self.geometry.equalities:
            for position in np.flatnonzero((halves >= terms[0]).all(axis=1)):
                row, half = members[position]
                if all((row, tuple(other)) in present for other in (terms - terms[0] + half).tolist()):
                    redundant.add((row, half))
        return [member for member in members if member not in redundant]

    def _by_clique(self, fact: Fact, monomials: np.ndarray) -> list[np.ndarray]:
        """Splits the monomials by clique. A fact is used only in the cliques that hold it, if any (Waki et al.
        2006)."""
        cliques = self.geometry.cliques
        own = cliques[cliques[:, variables_of(fact.polynomial)].all(axis=1)]
        outside = (monomials != 0) @ ~(own if len(own) else cliques).T
        return [monomials[~mask] for mask in {mask.tobytes(): mask for mask in outside.T}.values()]

    def _products(self, rich: bool) -> list[_Generator]:
        if rich not in self._generators:
            partners = [self.system.unit, *(self.system.constraints if rich else ())]
            blocks = [Block(fact, False, ()) for fact in _constraint_products(self.system, rich)]
            blocks += [Block(self.system.pivot * partner, True, ()) for partner in partners]
            self.work += sum(2e-5 + 1e-6 * self.geometry.size * len(block.fact.polynomial) for block in blocks)
            self._generators[rich] = [
                _Generator(block, exponents(polynomial), np.array([c > 0 for c in polynomial.coeffs()]))
                for block in blocks
                if (polynomial := block.fact.polynomial or self.system.unit.polynomial)
            ]
        return self._generators[rich]


class _Fitting:
    """Lists the monomials, with no negative exponent, whose products with some terms lie inside a region."""

    def __init__(self, geometry: Geometry, region: Region) -> None:
        self._geometry, self._region = geometry, region
        self._points: dict[bytes, np.ndarray] = {}
        self.work = 0.0

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        region, steps, low, high = self._region, self._geometry.steps, terms.min(axis=0), terms.max(axis=0)
        if (high - low > region.high - region.low).any():
            return terms[:0]
        anchor = terms[(terms % steps).sum(axis=1).argmin()]
        parity = anchor % steps
        if parity.tobytes() not in self._points:
            points = self._points[parity.tobytes()] = region.points(parity, steps)
            self.work += 3e-5 * len(steps) + 3e-9 * points.size * len(region.bounds)
        found = self._points[parity.tobytes()] - anchor
        self.work += 1e-8 * found.size
        inside = (found + low >= region.low) & (found + high <= region.high)
        found = found[(inside & ((found >= 0) | self._geometry.invertible)).all(axis=1)]
        reach = (terms @ region.directions.T).max(axis=0)
        return found[(found @ region.directions.T + reach <= region.bounds + 1e-6).all(axis=1)]


def _pairs(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair of positions, equal ones too, that hold the same value."""
    order = np.argsort(groups)
    starts = np.searchsorted(groups[order], groups[order])
    lengths = np.arange(len(groups)) - starts + 1
    if lengths.sum() > _MAX_ENTRIES:
        raise TooLarge
    return np.repeat(order, lengths), order[
        np.arange(lengths.sum()) + np.repeat(starts + lengths - lengths.cumsum(), lengths)
    ]


def _constraint_products(system: System, rich: bool) -> list[Fact]:
    """The facts to multiply by squares: each constraint, pairs on the same variables, and more products if `rich`."""
    minors = set() if rich else {indices for matrix in system.matrices for indices in matrix.minors}
    constraints = {fact: variables_of(fact.polynomial) for fact in system.constraints if fact.indices not in minors}
    every_pair = rich and comb(len(constraints), 2) <= _MAX_PRODUCTS
    pairs = [(a, b) for a, b in combinations(constraints, 2) if every_pair or constraints[a] == constraints[b]]
    triples = list(combinations(constraints, 3)) if rich and len(constraints) <= 4 else []
    small = [facts for facts in (*pairs[:_MAX_PRODUCTS], *triples) if prod(len(f.polynomial) for f in facts) <= 2000]
    return [system.unit, *constraints, *(prod(facts, start=system.unit) for facts in small)]
