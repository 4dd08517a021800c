"""The randoms of a spec: fresh draws, and all their outcomes where those are few."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from math import log

import numpy as np

from lyapsym.language.problem import Expr, Random
from lyapsym.simulate.packing import Packing
from lyapsym.simulate.tape import Array

_MOST_COMBINATIONS = 4096


class Noise:
    def __init__(self, randoms: Sequence[Random], sizes: Mapping[str, int], number: Callable[[Expr], float]) -> None:
        self._sources = [_Source(random, sizes, number) for random in randoms]
        self.names = [name for source in self._sources for name in source.packing.names]
        self.size = sum(source.packing.size for source in self._sources)

    def draw(self, generator: np.random.Generator, lead: tuple[int, ...]) -> list[Array]:
        """Draws a value for each name. The last axis of `lead` counts the samples of a batch."""
        return [value for source in self._sources for value in source.values(source.draw(generator, lead))]

    def outcomes(self) -> dict[str, Array] | None:
        """All the equally likely outcomes of each name, along the axis of samples. None if they are too many."""
        tables = [source.outcomes() for source in self._sources]
        known = [table for table in tables if table is not None]
        counts = [len(table) for table in known]
        if len(known) < len(tables) or (len(known) > 1 and sum(map(log, counts)) > log(_MOST_COMBINATIONS)):
            return None
        picks = np.indices(counts).reshape(len(counts), -1) if counts else []
        triples = zip(self._sources, known, picks, strict=True)
        values = [value for source, table, pick in triples for value in source.values(table[pick])]
        return dict(zip(self.names, values, strict=True))


class _Source:
    def __init__(self, random: Random, sizes: Mapping[str, int], number: Callable[[Expr], float]) -> None:
        self.packing = Packing(random.names, sizes)
        self._kind = random.distribution
        self._arguments = np.array([number(argument) for argument in random.arguments])
        rows = [[float(x) if isinstance(x, Fraction) else number(x) for x in row] for row in random.rows]
        self._rows = np.array(rows)

    def draw(self, generator: np.random.Generator, lead: tuple[int, ...]) -> Array:
        shape = (*lead, self.packing.size)
        if self._kind == "normal":
            return generator.standard_normal(shape)
        if self._kind == "uniform":
            low, high = self._arguments
            return low + (high - low) * generator.random(shape)
        table, count = (self._rows, lead) if self._kind == "rows" else (self._arguments, shape)
        return table[generator.integers(len(table), size=count)]

    def outcomes(self) -> Array | None:
        if self._kind == "rows":
            return self._rows
        size, count = self.packing.size, len(self._arguments)
        if self._kind != "choice" or size * log(count + 1) > log(_MOST_COMBINATIONS):
            return None
        return self._arguments[np.indices([count] * size).reshape(size, -1).T]

    def values(self, flat: Array) -> list[Array]:
        """Splits drawn entries into a value for each name. A symmetric matrix is made from its upper triangle."""
        parts = [part[..., 0, :, :] for part in self.packing.split(flat)]
        return [
            np.triu(part) + np.swapaxes(np.triu(part, 1), -1, -2) if declared.symmetric else part
            for part, declared in zip(parts, self.packing.declarations, strict=True)
        ]
