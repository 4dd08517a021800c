"""Packs named reals, vectors and matrices into one flat point, and unpacks them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from lyapsym.language.problem import Declaration, Shape
from lyapsym.simulate.tape import Array, Operation


def dimensions(shape: Shape, sizes: Mapping[str, int]) -> tuple[int, int]:
    """The numbers of rows and columns of a shape, at these sizes."""
    rows, columns, *_ = *(sizes[size] if isinstance(size, str) else size for size in shape), 1, 1
    return rows, columns


class Packing:
    """The layout of a flat point. A symmetric matrix keeps all its entries, so that inner products agree."""

    def __init__(self, declarations: Sequence[Declaration], sizes: Mapping[str, int]) -> None:
        self.declarations = declarations
        self.names = [declared.name for declared in declarations]
        self._shapes = [dimensions(declared.shape, sizes) for declared in declarations]
        ends = [0, *accumulate(rows * columns for rows, columns in self._shapes)]
        self._parts = [slice(*pair) for pair in pairwise(ends)]
        self.size = ends[-1]

    def split(self, points: Array) -> list[Array]:
        """Unpacks points with the axes (..., size) into a tape's value for each name."""
        lead = points.shape[:-1]
        return [
            points[..., part].reshape(*lead, 1, *shape) for part, shape in zip(self._parts, self._shapes, strict=True)
        ]

    def join(self, values: Sequence[Array]) -> Array:
        """The reverse of `split`, which also projects onto the symmetric matrices where they are declared."""
        return self._flat(values)[..., 0, :]

    def named(self, point: Array) -> dict[str, Array]:
        return dict(zip(self.names, self.split(point), strict=True))

    def projected(self, points: Array) -> Array:
        return self.join(self.split(points))

    @property
    def operation(self) -> Operation:
        """The operation that packs the values of the names into one column."""
        return Operation(
            lambda *values: self._flat(values)[..., None],
            lambda which, adjoint, *_: self.split(self.projected(adjoint[..., 0]))[which][..., 0, :, :],
        )

    def _flat(self, values: Sequence[Array]) -> Array:
        parts = []
        for declared, value in zip(self.declarations, values, strict=True):
            value = (value + np.swapaxes(value, -1, -2)) / 2 if declared.symmetric else value
            parts.append(value.reshape(*value.shape[:-2], -1))
        if len(parts) == 1:
            return parts[0]
        lead = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        return np.concatenate([np.broadcast_to(part, (*lead, part.shape[-1])) for part in parts], -1)
