"""A point at or near the minimum of a convex sum, with a short subgradient there.

Newton's method finds it in floating point, with a quadratic program for each step where there are kinks or faces.
The equations of the kinks and faces that it meets are then solved exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import isqrt
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.terms import Term, num
from lyapsym.logic.algorithms.concrete.convex_sums import jumps, length_above
from lyapsym.logic.algorithms.concrete.ridges import MARGIN, Profile, Quadratic, Ridge, column, exact
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.prove.floats import compile_terms

_STEPS, _TOUCHING = 60, 1e-7


def floats(matrix: fmpq_mat) -> np.ndarray:
    return np.array([float(x) for x in matrix.entries()]).reshape(matrix.nrows(), matrix.ncols())


def snapped(value: float) -> fmpq:
    simple = Fraction(value).limit_denominator(1000)
    return fmpq(*(simple if abs(simple - value) < 1e-8 else Fraction(f"{value:.12g}")).as_integer_ratio())


def jet(piece: Term, margins: np.ndarray) -> np.ndarray:
    """Its value, slope and curvature."""
    slope = derivative(piece, MARGIN)
    return compile_terms([piece, slope, derivative(slope, MARGIN)], [MARGIN.value])(margins[None])


def _smooth_jet(profile: Profile, margins: np.ndarray) -> np.ndarray:
    """Less a ramp at each kink."""
    found, places = np.zeros((3, len(margins))), np.searchsorted([*map(float, profile.breaks)], margins)
    for k, piece in enumerate(profile.pieces):
        found[:, places == k] = jet(
            piece, np.clip(margins[places == k], -500, 500) if "exp" in repr(piece) else margins[places == k]
        )
    for at, jump in zip(profile.breaks, jumps(profile), strict=True):
        found[:2] -= float(jump) * (margins > float(at)) * np.array([margins - float(at), np.ones(len(margins))])
    return found


@dataclass(frozen=True)
class _Kink:
    ridge: Ridge
    row: int
    at: fmpq
    jump: fmpq

    @property
    def left(self) -> fmpq:
        return exact(derivative(self.ridge.profile.sides(self.at)[0], MARGIN), {MARGIN.value: num(self.at)})


class Descent:
    def __init__(self, shape: Shape) -> None:
        self.shape, whole, size = shape, shape.whole, shape.size
        self._ridges = [(x, floats(x.rows), floats(x.offsets)[:, 0]) for x in whole.ridges]
        self._hessian = sum((floats(x.hessian) for x in whole.quadratics), np.zeros((size, size)))
        self._slope = sum((floats(x.slope)[:, 0] for x in whole.quadratics), np.zeros(size))
        self._kinks, normals, shifts = list[_Kink](), [np.zeros((0, size))], [np.zeros(0)]
        for ridge, rows, offsets in self._ridges:
            for at, jump in (pair for pair in zip(ridge.profile.breaks, jumps(ridge.profile), strict=True) if pair[1]):
                self._kinks += [_Kink(ridge, k, at, jump) for k in range(len(rows))]
                normals.append(rows)
                shifts.append(offsets - float(at))
        self._normals, self._shifts = np.concatenate(normals), np.concatenate(shifts)
        self._costs = np.array([float(kink.jump * kink.ridge.weight) for kink in self._kinks])
        self._shares, self._weights = np.zeros(len(self._kinks)), np.zeros(len(shape.faces))
        self._lengths = [(floats(x.rows), floats(x.offsets)[:, 0]) for x in whole.lengths]
        self._directions: list[np.ndarray] = []
        self.point = np.zeros(size)
        self._descend()

    def model(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value of the loss, and the gradient and Hessian of what is left of it without its ramps and norms."""
        slope, hessian = self._hessian @ point + self._slope, self._hessian.copy()
        value = point @ (slope + self._slope) / 2 + self._costs @ np.maximum(self._normals @ point + self._shifts, 0)
        value += sum(np.linalg.norm(rows @ point + offsets) for rows, offsets in self._lengths)
        for ridge, rows, offsets in self._ridges:
            found = _smooth_jet(ridge.profile, rows @ point + offsets) * float(ridge.weight)
            value, slope = value + found[0].sum(), slope + rows.T @ found[1]
            hessian += rows.T @ (rows * np.nan_to_num(found[2])[:, None])
        return value, slope, hessian

    def _descend(self) -> None:
        for count in range(_STEPS):
            value, slope, hessian = self.model(self.point)
            hessian += np.eye(len(slope)) * 1e-10 * (np.trace(hessian) or np.linalg.norm(slope))
            is_plain = not (self._kinks or self._lengths or self.shape.faces)
            step = -np.linalg.lstsq(hessian, slope)[0] if is_plain else self._program(slope, hessian) - self.point
            for _ in range(0 if self.shape.faces and not count else 60):
                if self.model(self.point + step)[0] <= value + 1e-14 * abs(value):
                    break
                step /= 2
            self.point = self.point + step
            if not np.abs(step).max() > 1e-10 * (1 + np.abs(self.point).max()):
                return

    def _program(self, slope: np.ndarray, hessian: np.ndarray) -> np.ndarray:
        import clarabel
        from scipy import sparse

        size, count = len(slope), len(self._kinks)
        ramps = sparse.identity(count)
        rows = [
            sparse.hstack([sparse.csr_matrix(self._normals), -ramps]),
            sparse.hstack([sparse.csr_matrix((count, size)), -ramps]),
        ]
        ends, cones, places = [-self._shifts, np.zeros(count)], [clarabel.NonnegativeConeT(2 * count)], []
        for face in self.shape.faces:
            places.append(sum(map(len, ends)))
            normal, end = _cone(face)
            rows.append(sparse.csr_matrix(np.hstack([normal, np.zeros((len(end), count))])))
            ends.append(end)
            cones.append(clarabel.SecondOrderConeT(len(end)) if end[1:].size else clarabel.NonnegativeConeT(1))
        # Each norm has one more variable, which bounds it.
        more, firsts = len(self._lengths), []
        rows = [sparse.hstack([part, sparse.csr_matrix((part.shape[0], more))]) for part in rows]
        for k, (inner, offsets) in enumerate(self._lengths):
            firsts.append(sum(map(len, ends)) + 1)
            block = np.zeros((1 + len(offsets), size + count + more))
            block[0, size + count + k], block[1:, :size] = -1, -inner
            rows.append(sparse.csr_matrix(block))
            ends.append(np.append(0, offsets))
            cones.append(clarabel.SecondOrderConeT(len(block)))
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
        form = sparse.block_diag([sparse.triu(hessian), sparse.csc_matrix((count + more,) * 2)], format="csc")
        costs, matrix = (
            np.concatenate([slope - hessian @ self.point, self._costs, np.ones(more)]),
            sparse.vstack(rows, format="csc"),
        )
        solved = clarabel.DefaultSolver(form, costs, matrix, np.concatenate(ends), cones, settings).solve()
        duals = np.array(solved.z)
        self._shares = np.clip(duals[:count] / self._costs, 0, 1)
        self._weights = np.array([duals[k] / _stretch(face) for k, face in zip(places, self.shape.faces, strict=True)])
        self._directions = [-duals[k : k + len(x)] for k, (_, x) in zip(firsts, self._lengths, strict=True)]
        return np.array(solved.x[:size])

    def witnesses(self, stated: fmpq_mat | None, is_exact: bool) -> Iterator[dict[str, Any]]:
        """The better ones first. With `is_exact`, one is sought whose subgradient is 0."""
        tries = [(stated, True)] * (stated is not None) + [(None, True)] * is_exact + [(None, False)]
        for given, is_flat in tries:
            if found := self._polished(self._on_sphere() if given is None else given, is_flat):
                yield found

    def _on_sphere(self) -> fmpq_mat | None:
        """A line from one rational point of a sphere meets it again in another."""
        for face, weight in zip(self.shape.faces, self._weights, strict=True):
            if (bend := -face.hessian[0, 0]) and weight > _TOUCHING:
                centre, near = face.slope / bend, column([*map(snapped, self.point)])
                square = 2 * face.value(centre) / bend
                radius = fmpq(isqrt(int(square.p)), isqrt(int(square.q)))
                k = int(np.abs(floats(near - centre)).argmax())
                pole = centre + column([radius * (i == k) for i in range(len(self.point))]) * (
                    -1 if near[k, 0] > centre[k, 0] else 1
                )
                line = near - pole
                if radius**2 != square:
                    return centre + (near - centre) * fmpq(999_999, 10**6)
                return pole + line * (2 * (line.transpose() * (centre - pole))[0, 0] / (line.transpose() * line)[0, 0])
        return None

    def _polished(self, given: fmpq_mat | None, is_flat: bool) -> dict[str, Any] | None:
        shape, size = self.shape, self.shape.size
        near = column([*map(snapped, self.point)]) if given is None else given
        gaps, scale = self._normals @ floats(near)[:, 0] + self._shifts, _TOUCHING * (1 + np.abs(self.point).max())
        kinks = {self._kinks[k]: self._shares[k] for k in np.flatnonzero(np.abs(gaps) < scale)}
        if given is not None:  # A point of a sphere may only be near a kink.
            kinks = {
                x: share for x, share in kinks.items() if (x.ridge.rows * given + x.ridge.offsets)[x.row, 0] == x.at
            }
        faces = [
            k
            for k, face in enumerate(shape.faces)
            if (abs(float(face.value(near))) < scale if given is None else not face.value(near))
        ]
        normals = [[kink.ridge.rows[kink.row, i] for i in range(size)] for kink in kinks]
        guesses = [*near.entries(), *(kink.left + kink.jump * snapped(share) for kink, share in kinks.items())]
        guesses += [snapped(max(self._weights[k], 0)) for k in faces]
        spare = [0] * (len(guesses) - size)
        equations = [[*a, *spare, x.at - x.ridge.offsets[x.row, 0]] for a, x in zip(normals, kinks, strict=True)]
        for length, (rows, offsets) in zip(shape.whole.lengths, self._lengths, strict=True):
            if given is None and np.linalg.norm(rows @ floats(near)[:, 0] + offsets) < scale:
                pairs = zip(length.rows.tolist(), length.offsets.entries(), strict=True)
                equations += [[*row, *spare, -offset] for row, offset in pairs]
        if given is not None:
            equations += [[*row, *spare, x] for row, x in zip(shape.identity.tolist(), given.entries(), strict=True)]
        else:
            equations += [[*shape.faces[k].slope.entries(), *spare, -shape.faces[k].constant] for k in faces]
        if is_flat and not shape.whole.lengths:
            if (linear := self._linear_slope(near, {(kink.ridge, kink.row) for kink in kinks})) is None:
                return None
            pulls = [[x * kink.ridge.weight for x in a] for a, kink in zip(normals, kinks, strict=True)]
            pulls += [(-shape.faces[k].hessian * near - shape.faces[k].slope).entries() for k in faces]
            equations += [
                [*row, *(pull[i] for pull in pulls), -linear[1][i, 0]] for i, row in enumerate(linear[0].tolist())
            ]
        if (solved := _solved(equations, guesses)) is None:
            return None
        point, chosen = column(solved[:size]), dict(zip(((x.ridge, x.row) for x in kinks), solved[size:], strict=False))
        weights = dict(zip(faces, solved[size + len(kinks) :], strict=True))
        for i, k in ((i, k) for i in faces for k in faces if weights[i] < 0):  # An equation is two opposite faces.
            if shape.faces[i].slope == -shape.faces[k].slope and weights[i] < 0:
                weights[i], weights[k] = fmpq(0), weights[k] - weights[i]
        return {
            "point": [*map(str, point.entries())],
            "slopes": [*map(str, self._slopes(point, chosen))],
            "directions": [*self._within_balls(point)],
            "weights": [str(max(weights.get(k, 0), 0)) for k in range(len(shape.faces))],
        }

    def _within_balls(self, point: fmpq_mat) -> Iterator[list[str]]:
        for length, found in zip(self.shape.whole.lengths, self._directions, strict=True):
            if not any((length.rows * point + length.offsets).entries()):
                direction = column([*map(snapped, found)])
                yield [*map(str, (direction / max(length_above(direction), fmpq(1))).entries())]

    def _slopes(self, point: fmpq_mat, chosen: dict[tuple[Ridge, int], fmpq]) -> Iterator[fmpq]:
        for ridge in (ridge for ridge in self.shape.whole.ridges if ridge.profile.breaks):
            for k, margin in enumerate((ridge.rows * point + ridge.offsets).entries()):
                if margin in ridge.profile.breaks:
                    low, high = (
                        exact(derivative(x, MARGIN), {MARGIN.value: num(margin)}) for x in ridge.profile.sides(margin)
                    )
                    yield min(max(chosen.get((ridge, k), low), low), high)

    def _linear_slope(self, near: fmpq_mat, left_out: set[tuple[Ridge, int]]) -> tuple[fmpq_mat, fmpq_mat] | None:
        """H and b, where the gradient of the other rows is H w + b near the point."""
        whole, origin = self.shape.whole, {MARGIN.value: num(0)}
        hessian = sum((x.hessian for x in whole.quadratics), self.shape.identity * 0)
        shift = sum((x.slope for x in whole.quadratics), near * 0)
        for ridge in whole.ridges:
            lines = {}
            for piece in ridge.profile.pieces:
                if not piece.is_polynomial or (bend := derivative(slope := derivative(piece, MARGIN), MARGIN)).names:
                    return None
                lines[piece] = exact(bend), exact(slope, origin)
            margins = enumerate((ridge.rows * near + ridge.offsets).entries())
            own = [(0, 0) if (ridge, k) in left_out else lines[ridge.profile.sides(x)[0]] for k, x in margins]
            bent = fmpq_mat([[a * x for x in row] for (a, _), row in zip(own, ridge.rows.tolist(), strict=True)])
            hessian += ridge.rows.transpose() * bent * ridge.weight
            shift += (
                bent.transpose() * ridge.offsets + ridge.rows.transpose() * column([b for _, b in own])
            ) * ridge.weight
        return hessian, shift


def _cone(face: Quadratic) -> tuple[np.ndarray, np.ndarray]:
    """A and b with b - A w in a cone. A face that is neither flat nor a sphere is taken for a sphere."""
    if not (bend := -face.hessian[0, 0]):
        return -floats(face.slope).T, np.array([float(face.constant)])
    centre = floats(face.slope / bend)[:, 0]
    return np.vstack([0 * centre, np.eye(len(centre))]), np.array([_stretch(face) / float(bend), *centre])


def _stretch(face: Quadratic) -> float:
    """The length of its gradient on a sphere, against that of the cone's."""
    bend = -face.hessian[0, 0]
    return float(max(2 * face.value(face.slope / bend) * bend, fmpq(1, 10**30))) ** 0.5 if bend else 1.0


def _solved(equations: list[list[Any]], guesses: list[fmpq]) -> list[fmpq] | None:
    """What the equations leave free keeps its guess."""
    found = list(guesses)
    for row in fmpq_mat(equations).rref()[0].tolist() if equations else ():
        if (lead := next((k for k, x in enumerate(row) if x), None)) == len(guesses):
            return None
        if lead is not None:
            found[lead] = row[-1] - sum(
                x * guess for x, guess in zip(row[lead + 1 : -1], guesses[lead + 1 :], strict=True)
            )
    return found
