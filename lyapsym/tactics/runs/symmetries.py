"""Guesses the affine vector fields along which a loss is constant."""

import numpy as np
import sympy

from lyapsym.logic.intervals import Array
from lyapsym.logic.loss import Loss
from lyapsym.logic.valleys import Field

_MOST_LINEAR = 32
"""With more coordinates, only translations are sought."""


def symmetries(loss: Loss, near: Array) -> list[tuple[Field, Array]]:
    """A basis of such fields with few and simple terms, each with its matrix, which acts on a point with 1 appended."""
    size, generator = len(near), np.random.default_rng(0)
    for columns in ([size], list(range(size + 1)))[: 1 + (size <= _MOST_LINEAR)][::-1]:
        points = near + 0.3 * generator.standard_normal((size * len(columns) + 20, size))
        slopes = np.vstack([loss.guess(part)[1] for part in np.array_split(points, len(points) // 20)])
        products = slopes[:, :, None] * np.hstack([points, np.ones((len(points), 1))])[:, None, columns]
        products = products.reshape(len(points), -1)
        products /= np.linalg.norm(products, axis=1, keepdims=True)
        if not np.isfinite(products).all():
            return []
        _, values, rows = np.linalg.svd(products, full_matrices=False)
        found = []
        for row in _echelon(rows[values < 1e-12 * values[0]]):
            matrix = np.zeros((size, size + 1))
            matrix[:, columns] = row.reshape(size, -1)
            places = zip(*np.nonzero(np.abs(matrix) > 1e-6), strict=True)
            field = tuple((int(i), int(j), sympy.Rational(matrix[i, j]).limit_denominator(10**4)) for i, j in places)
            found.append((field, matrix))
        if found:
            return sorted(found, key=lambda item: (any(j < size for _, j, _ in item[0]), len(item[0])))
    return []


def _echelon(rows: Array) -> Array:
    """The reduced echelon form of the rows, in which a basis of a rational subspace has rational entries."""
    for k in range(len(rows)):
        pivot = np.argmax(np.abs(rows[k]))
        rows[k] /= rows[k, pivot]
        rows -= np.outer(np.where(np.arange(len(rows)) == k, 0, rows[:, pivot]), rows[k])
    return rows
