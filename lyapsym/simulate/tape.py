"""A straight-line program over numpy arrays, with reverse-mode derivatives.

Every value has the axes (..., samples, rows, columns). The leading ones hold many points at once. `samples` has
length 1 except under a mean over draws. A real is 1 by 1, and a vector has one column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True)
class Operation:
    forward: Callable[..., Array]
    backward: Callable[..., Array] | None = None
    """From (which argument, the result's adjoint, the result, *arguments) to that argument's adjoint."""


def real(value: Any) -> Array:
    """Numbers, as values of a tape."""
    return np.asarray(value, dtype=float)[..., None, None, None]


class Tape:
    """A recorded program. Its first slots are the inputs, and derivatives are in the first `differentiated`."""

    def __init__(self, inputs: int, differentiated: int) -> None:
        self.result = 0
        self._constants: list[Array | None] = [None] * inputs
        self._differentiated = differentiated
        self._moving = set(range(differentiated))
        self._steps: list[tuple[int, Operation, Sequence[int]]] = []

    def constant(self, value: Array | None) -> int:
        self._constants.append(value)
        return len(self._constants) - 1

    def apply(self, operation: Operation, *arguments: int) -> int:
        known = [self._constants[slot] for slot in arguments]
        if all(value is not None for value in known):
            return self.constant(operation.forward(*known))
        slot = self.constant(None)
        self._steps.append((slot, operation, arguments))
        if operation.backward and not self._moving.isdisjoint(arguments):
            self._moving.add(slot)
        return slot

    def value(self, inputs: Sequence[Array]) -> Array:
        return self._values(inputs)[self.result]

    def gradients(self, inputs: Sequence[Array]) -> list[Array]:
        values = self._values(inputs)
        gradients = self._adjoints(values, careful=False)[: self._differentiated]
        if any(found is not None and np.isnan(found).any() for found in gradients):
            gradients = self._adjoints(values, careful=True)[: self._differentiated]
        pairs = zip(gradients, inputs, strict=False)
        return [np.zeros_like(at) if found is None else _spread(found, at) for found, at in pairs]

    def sensitivity(self, inputs: Sequence[Array]) -> float:
        """How far the result moves, to first order, if each intermediate value is off by all of itself."""
        values = self._values(inputs)
        pairs = zip(values, self._adjoints(values, careful=True), strict=True)
        return float(sum(np.nansum(np.abs(value * adjoint)) for value, adjoint in pairs if adjoint is not None))

    def _values(self, inputs: Sequence[Array]) -> list[Array]:
        values: list[Array] = [*inputs, *self._constants[len(inputs) :]]
        for slot, operation, arguments in self._steps:
            values[slot] = operation.forward(*[values[argument] for argument in arguments])
        return values

    def _adjoints(self, values: list[Array], careful: bool) -> list[Array | None]:
        """The result's derivative in each slot. `careful` counts 0 times undefined as 0, as in an unused branch."""
        adjoints: list[Array | None] = [None] * len(values)
        adjoints[self.result] = np.ones_like(values[self.result])
        for slot, operation, arguments in reversed(self._steps):
            if adjoints[slot] is None or operation.backward is None:
                continue
            known = [values[argument] for argument in arguments]
            for position, argument in enumerate(arguments):
                if argument in self._moving:
                    share = operation.backward(position, adjoints[slot], values[slot], *known)
                    share = _summed(np.where(np.isnan(share), 0.0, share) if careful else share, known[position])
                    adjoints[argument] = share if adjoints[argument] is None else adjoints[argument] + share
        return adjoints


def _summed(adjoint: Array, value: Array) -> Array:
    """Undoes broadcasting along the last three axes."""
    if adjoint.shape[-3:] == value.shape[-3:]:
        return adjoint
    return adjoint.sum(tuple(axis for axis in (-3, -2, -1) if value.shape[axis] == 1), keepdims=True)


def _spread(gradient: Array, at: Array) -> Array:
    """Broadcasts a gradient that is the same at every point, so that each point has a copy."""
    return gradient if gradient.shape == at.shape else gradient + np.zeros_like(at)
