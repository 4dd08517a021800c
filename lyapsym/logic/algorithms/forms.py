"""Vectors as sums of named vectors, and reals as sums of inner products and function values."""

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias

from flint import fmpq

from lyapsym.logic.algorithms.ratios import Field, Scalar

Key: TypeAlias = str | tuple[str, str]
"""The name of a value, or the two vectors of an inner product in order. The empty name is the number 1."""
ONE = fmpq(1)


class Combination(dict[Any, Scalar]):
    """The coefficient of each key, with no zeros. It is not changed once it is made."""

    @classmethod
    def sum(cls, parts: Iterable[tuple[Scalar, "Combination"]]) -> Self:
        total: dict[Any, Scalar] = {}
        for weight, part in parts:
            for key, value in part.items() if weight else ():
                total[key] = total[key] + weight * value if key in total else weight * value
        return cls((key, value) for key, value in total.items() if value)

    def __add__(self, other: Self) -> Self:
        return self.sum([(ONE, self), (ONE, other)])

    def __sub__(self, other: Self) -> Self:
        return self.sum([(ONE, self), (-ONE, other)])

    def times(self, weight: Scalar) -> Self:
        return self.sum([(weight, self)])

    def mapped(self, image: Callable[[Any], Self]) -> Self:
        """Its image under the linear map that takes each key to `image(key)`."""
        return self.sum((value, image(key)) for key, value in self.items())

    @property
    def frozen(self) -> frozenset[tuple[Any, Scalar]]:
        return frozenset(self.items())


class Real(Combination):
    @classmethod
    def of(cls, value: Scalar) -> "Real":
        return cls({"": value} if value else {})

    @property
    def is_plain(self) -> bool:
        return not self.keys() - {""}

    @property
    def constant(self) -> Scalar:
        return self.get("", fmpq(0))

    def scalar(self, field: Field) -> Scalar:
        """The real as one scalar, in which a name stands for each value and inner product."""
        return sum((value * field.variable(name_of(key)) if key else value for key, value in self.items()), fmpq(0))


class Vector(Combination):
    def dot(self, other: "Vector") -> Real:
        total: dict[Key, Scalar] = {}
        for a, first in self.items():
            for b, second in other.items():
                key = (a, b) if a <= b else (b, a)
                total[key] = total[key] + first * second if key in total else first * second
        return Real((key, value) for key, value in total.items() if value)

    @property
    def square(self) -> Real:
        return self.dot(self)


def unit(name: str) -> Vector:
    return Vector({name: ONE})


def name_of(key: Key) -> str:
    """The scalar name of a value or an inner product, in brackets that no name of a spec has."""
    return f"[{key}]" if isinstance(key, str) else f"<{key[0]}|{key[1]}>"


def key_of(name: str) -> Key | None:
    """The inverse of `name_of`; None for a name of the spec."""
    first, _, second = name[1:-1].partition("|")
    return first if name[0] == "[" else (first, second) if name[0] == "<" else None
