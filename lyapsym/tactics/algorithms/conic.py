"""A program in floating point at each sample, for Clarabel."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import clarabel
import numpy as np

from lyapsym.tactics.algorithms.programs import Affine, Program, Table
from lyapsym.tactics.algorithms.samples import Samples

FEASIBLE = 2e-8
"""The violation that counts as none, where rows and unknowns are scaled to about 1."""
_LARGEST, _MOST_MARGIN, _FORCED, _NO_COST = 1e4, 1e-2, 3e-4, 1e-9
_LARGE = 12
"""Rows of a matrix, beyond which a factorisation in dense blocks is the faster."""


@dataclass(frozen=True)
class Point:
    scaled: np.ndarray
    """The unknowns, and then the constant."""
    margin: float
    duals: list[np.ndarray]
    """Of the signs, and then of each matrix, as `essential` gives them."""


@cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


@cache
def _settings(is_large: bool) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.chordal_decomposition_enable, settings.max_threads = False, False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    settings.max_iter, settings.direct_solve_method = 60, "faer" if is_large else "qdldl"
    settings.equilibrate_enable = not is_large  # On top of ours it adds iterations, but also the last digits.
    return settings


def _sparse(matrix: np.ndarray) -> SimpleNamespace:
    """What Clarabel reads of a scipy matrix, which takes longer to build than a small program to solve."""
    columns, rows = np.nonzero(matrix.T)
    starts = np.searchsorted(columns, np.arange(matrix.shape[1] + 1))
    data = {"data": matrix[rows, columns].tolist(), "indices": rows.tolist(), "indptr": starts.tolist()}
    return SimpleNamespace(shape=matrix.shape, has_canonical_format=True, **data)


class Numeric:
    tolerance = FEASIBLE

    def __init__(self, program: Program, samples: Samples, ceilings: Mapping[Hashable, np.ndarray] = {}) -> None:
        """`ceilings` bound rows from above, at each sample."""
        self.program, self.samples = program, samples
        self._columns, self._inner = program.columns, dict[int, tuple[np.ndarray, list[np.ndarray]]]()
        self.scales = np.ones((samples.count, len(self._columns)))
        """An unknown is its scaled value times its scale, over the same for the constant."""
        self.signs, rest = np.split(program.table.at(samples), [len(program.signs)], 1)
        for name, ceiling in ceilings.items():
            row = -self.rows([program.rows[name]])
            row[:, 0, -1] += ceiling
            self.signs = np.concatenate([self.signs, row], 1)
        self.blocks = []
        for names in program.blocks:
            rows, columns, _ = _triangle(len(names))
            packed, rest = np.split(rest, [len(rows)], 1)
            matrices = np.zeros((samples.count, len(names), len(names), len(self._columns)))
            matrices[:, rows, columns] = matrices[:, columns, rows] = (
                packed * np.where(rows == columns, 1, 0.5)[:, None]
            )
            self.blocks.append(matrices)
        self.has_poles = not all(np.isfinite(part).all() for part in (self.signs, *self.blocks))
        self.vector_scales = [np.ones(block.shape[:2]) for block in self.blocks]
        for _ in range(0 if self.has_poles else 4):
            self._equilibrate()

    def rows(self, rows: Sequence[Affine]) -> np.ndarray:
        return Table(rows, self._columns).at(self.samples) * self.scales[:, None]

    def _equilibrate(self) -> None:
        def inverse(size: np.ndarray) -> np.ndarray:
            return 1 / np.sqrt(np.where(size > 0, size, 1))

        sizes = [abs(self.signs).max(1, initial=0), *(abs(block).max((1, 2), initial=0) for block in self.blocks)]
        change = inverse(np.max(sizes, 0))
        self.scales *= change
        self.signs *= change[:, None]
        self.signs *= inverse(abs(self.signs).max(2))[..., None] ** 2
        for block, scales in zip(self.blocks, self.vector_scales, strict=True):
            block *= change[:, None, None]
            lengths = inverse(abs(np.einsum("siin->sin", block)).max(2))
            block *= (lengths[:, :, None] * lengths[:, None])[..., None]
            scales *= lengths

    def value(self, row: Affine, sample: int, point: Point) -> float:
        return float(self.rows([row])[sample, 0] @ point.scaled / (self.scales[sample, -1] * point.scaled[-1]))

    def sparse_point(self, sample: int, equations: np.ndarray | None = None) -> Point | None:
        """One with few weights and a plain potential. None if the program has no solution there."""
        costly = [(self.program.rows[name], cost) for name, cost in self.program.costs.items() if cost]
        costly = [(row, cost) for row, cost in costly if row.keys() - {""}]
        sizes = self.rows([row for row, _ in costly])[sample]
        sizes /= np.maximum(abs(sizes).max(1, keepdims=True), 1e-300)
        cost = np.concatenate([self.signs[sample].sum(0)[:-1], [0], [cost for _, cost in costly]])
        return self._feasible(sample, cost, 1e-4, equations, sizes)

    def violation(self, sample: int) -> float:
        """The least that any point has."""
        point = self._solve(sample, np.append(_NO_COST * self.signs[sample].sum(0)[:-1], -1), 0, is_inner=True)
        return -point.margin if point else np.inf

    def lowest(self, sample: int, row: Affine) -> Point | None:
        cost = self.rows([row])[sample, 0, :-1]
        cost = np.append(cost / max(abs(cost).max(initial=0), 1e-300) + 1e-9 * self.signs[sample].sum(0)[:-1], 0)
        point = self._solve(sample, cost, -1e-10)
        return point if point and point.margin > -10 * self.tolerance else self._feasible(sample, cost, 1e-4)

    def _feasible(self, sample: int, cost: np.ndarray, weight: float, *more: Any) -> Point | None:
        """A violation is allowed at a price, as many programs have no inside. The cost may have to give way."""

        def solved(share: float) -> Point | None:
            priced = share * cost
            priced[len(self._columns) - 1] = -1
            if share <= _NO_COST:  # What only the cost bounds would drift.
                return self._solve(sample, priced[: len(self._columns)], 0, *more[:1])
            return self._solve(sample, priced, 0, *more)

        def margin(point: Point | None) -> float:
            return point.margin if point else -np.inf

        if margin(first := solved(weight)) > -FEASIBLE or weight <= _NO_COST:
            return first if margin(first) > -self.tolerance else None
        if (best := max(margin(first), margin(bare := solved(_NO_COST)))) < -self.tolerance:
            return None
        return next(
            x
            for x in (first, solved(weight / 100), bare)
            if margin(x) >= max(min(3 * best, -FEASIBLE), -self.tolerance)
        )

    def deepest(self, sample: int) -> Point | None:
        """The point that is furthest inside, apart from the directions in which every matrix is 0."""
        cost = np.append(1e-11 * self.signs[sample].sum(0)[:-1], -1)
        return self._solve(sample, cost, _MOST_MARGIN, is_inner=True)

    def _roomy(self, sample: int) -> tuple[np.ndarray, dict[int, list[int]]]:
        """The signs that are not constant, and in each matrix the rows that are no sum of others."""
        signs = self.signs[sample]
        kept = {
            k: _independent(x[sample].reshape(x.shape[1], -1)) for k, x in enumerate(self.blocks) if x[sample].any()
        }
        return np.flatnonzero(signs[:, :-1].any(1) | (signs[:, -1] < 0)), kept

    def essential(self, sample: int, is_inner: bool) -> tuple[np.ndarray, list[np.ndarray]]:
        """The signs and the matrices. With `is_inner`, only what can have room."""
        if not is_inner:
            return self.signs[sample], [block[sample] for block in self.blocks if block.shape[1]]
        if sample not in self._inner:
            signs, kept = self._roomy(sample)
            blocks = [self.blocks[k][sample][rows][:, rows] for k, rows in kept.items()]
            self._inner[sample] = self.signs[sample, signs], blocks
        return self._inner[sample]

    def flat(self, sample: int, deepest: Point) -> tuple[list[Hashable], dict[int, np.ndarray]]:
        """Where there is no room: the signs that are always 0, and for each matrix vectors that it always annuls."""
        signs, kept = self._roomy(sample)
        kernels, names = {}, self.program.signs
        for (k, rows), packed in zip(kept.items(), deepest.duals[1:], strict=True):
            dual, (i, j, stretch) = np.zeros(self.blocks[k].shape[1:3]), _triangle(len(rows))
            dual[np.array(rows)[i], np.array(rows)[j]] = packed / stretch
            values, vectors = np.linalg.eigh(dual)
            kernels[k] = vectors[:, values > _FORCED].T * self.vector_scales[k][sample]
        return [names[k] for k in signs[deepest.duals[0] > _FORCED] if k < len(names)], kernels

    def margin(self, sample: int, scaled: np.ndarray, is_inner: bool) -> float:
        signs, blocks = self.essential(sample, is_inner)
        return min([(signs @ scaled).min(initial=1), *(np.linalg.eigvalsh(block @ scaled)[0] for block in blocks)])

    def _solve(
        self,
        sample: int,
        cost: np.ndarray,
        most_margin: float,
        equations: np.ndarray | None = None,
        sizes: np.ndarray | None = None,
        is_inner: bool = False,
    ) -> Point | None:
        """The variables are the unknowns, a margin that every cone must have, and a bound on each of `sizes`.

        A negative `most_margin` fixes the margin.
        """
        count, extra = len(self._columns) - 1, 0 if sizes is None else len(sizes)
        signs, blocks = self.essential(sample, is_inner)

        def widened(rows: np.ndarray, margin: Any = 0, own: Any = 0) -> np.ndarray:
            wide = np.zeros((len(rows), count + extra + 2))
            wide[:, :count], wide[:, count], wide[:, count + 1 : -1], wide[:, -1] = (
                rows[:, :-1],
                margin,
                own,
                rows[:, -1],
            )
            return wide

        limits = np.zeros((2, count + 1))
        limits[0, -1], limits[1] = most_margin, -signs.sum(0) / _LARGEST
        limits[1, -1] += 1
        fixed = widened(limits[:1], -1) if most_margin < 0 else widened(limits[:0])
        zeros = np.zeros((0, count + 1)) if equations is None else equations
        parts = [np.concatenate([widened(zeros / np.maximum(abs(zeros).max(1, keepdims=True), 1e-300)), fixed])]
        parts += [widened(signs, -1), widened(limits, [-1, 0])[len(fixed) :]]
        parts += [widened(side * sizes, 0, np.eye(extra)) for side in (1, -1) if sizes is not None]
        cones = [clarabel.ZeroConeT(len(parts[0])), clarabel.NonnegativeConeT(sum(map(len, parts[1:])))]
        for block in blocks:
            rows, columns, stretch = _triangle(len(block))
            parts.append(widened(block[rows, columns] * stretch[:, None], -1.0 * (rows == columns)))
            cones.append(clarabel.PSDTriangleConeT(len(block)))
        whole, none = np.concatenate(parts), _sparse(np.zeros((len(cost), len(cost))))
        try:
            solution = clarabel.DefaultSolver(
                none,
                cost,
                _sparse(-whole[:, :-1]),
                whole[:, -1],
                cones,
                _settings(any(len(x) > _LARGE for x in blocks)),
            ).solve()
        except BaseException as error:  # noqa: BLE001  A panic in its eigenvalue routine is no Exception.
            if type(error).__name__ != "PanicException":
                raise
            return None
        scaled = np.append(solution.x[:count], 1)
        if (
            not np.isfinite(scaled).all()
            or abs(parts[0][:, :count] @ scaled[:-1] + parts[0][:, -1]).max(initial=0) > 1e-6
        ):
            return None
        duals = np.split(np.array(solution.z), np.cumsum([len(part) for part in parts]))
        return Point(scaled, self.margin(sample, scaled, is_inner), [duals[1], *duals[len(parts) - len(blocks) : -1]])


def _independent(rows: np.ndarray) -> list[int]:
    """A largest set of independent rows."""
    products, kept = rows @ rows.T, list[int]()
    floor = 1e-12 * products.diagonal().max()
    while products[(k := int(products.diagonal().argmax())), k] > floor:
        kept.append(k)
        products = products - products[k, :, None] * products[k] / products[k, k]
    return sorted(kept)
