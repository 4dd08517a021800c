"""Points of the space of the vars, and an objective that is known only through its values there."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy
from sympy import Expr

from lyapsym.calculus import words
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Atom, Block, Entry, Letter


@dataclass(frozen=True)
class Slot:
    """One coordinate, or one whole vector or matrix."""

    key: sympy.Symbol | Letter
    weight: int = 1
    """2 for an entry off the diagonal of a symmetric matrix, which counts twice in the inner product."""

    def named(self, name: str, meaning: "Oracle | None" = None) -> Entry:
        """An unknown of this slot's shape."""
        if isinstance(self.key, Letter):
            return words.block_of(Letter(name, self.key.rows, self.key.columns, self.key.symmetric, meaning=meaning))
        return Atom(meaning) if meaning else sympy.Symbol(name)


@dataclass(frozen=True)
class Point:
    entries: tuple[Entry, ...]
    slots: tuple[Slot, ...]

    def __repr__(self) -> str:
        """It names atoms, which caches carry from one spec to the next, so it must tell the vars too."""
        return f"Point({tuple(map(words.spelled, self.entries))}, {[(slot.key, slot.weight) for slot in self.slots]})"

    @staticmethod
    def of(entries: tuple[Entry, ...], slots: tuple[Slot, ...]) -> "Point":
        """For entries that are not known to have the shapes of the slots."""
        fits = len(entries) == len(slots) and all(map(_fits, entries, slots))
        if not fits:
            raise Unsupported("A point has the wrong shape.")
        return Point(entries, slots)

    def map(self, function: Callable[[Entry], Entry]) -> "Point":
        return Point(tuple(map(function, self.entries)), self.slots)

    def scaled(self, scale: Expr) -> "Point":
        return self.map(lambda entry: words.times(scale, entry))

    __mul__ = scaled

    def __add__(self, other: "Point") -> "Point":
        return Point(tuple(map(words.total, zip(self.entries, other.entries, strict=True))), self.slots)

    def __sub__(self, other: "Point") -> "Point":
        return Point(tuple(map(words.minus, self.entries, other.entries)), self.slots)

    def inner(self, other: "Point") -> Expr:
        parts = zip(self.slots, self.entries, other.entries, strict=True)
        return sympy.Add(*(slot.weight * words.inner(a, b) for slot, a, b in parts))

    @property
    def squared_norm(self) -> Expr:
        return self.inner(self)

    @property
    def is_zero(self) -> bool:
        return all(not entry.terms if isinstance(entry, Block) else entry == 0 for entry in self.entries)


@dataclass(frozen=True)
class Oracle:
    """F at a point; with `slot`, that part of its gradient; with `direction` too, of its Hessian times that.

    With `whole_hessian`, the Hessian of the one vector var as a matrix.
    """

    point: Point
    slot: int | None = None
    direction: Point | None = None
    whole_hessian: bool = False

    def entry(self) -> Entry:
        if self.whole_hessian:
            size = self.point.slots[0].key.rows
            return words.block_of(Letter(repr(self), size, size, symmetric=True, meaning=self))
        return Atom(self) if self.slot is None else self.point.slots[self.slot].named(repr(self), self)


def _fits(entry: Entry, slot: Slot) -> bool:
    if not (isinstance(slot.key, Letter) and isinstance(entry, Block)):
        return not (isinstance(slot.key, Letter) or isinstance(entry, Block))
    has_size = (entry.rows, entry.columns) == (slot.key.rows, slot.key.columns)
    return has_size and (not slot.key.symmetric or words.transpose(entry) == entry)


def is_hessian(part: object) -> bool:
    meaning = getattr(part, "meaning", None)
    return isinstance(meaning, Oracle) and (meaning.whole_hessian or meaning.direction is not None)


def oracle_gradient(point: Point, direction: Point | None = None) -> Point:
    if direction and direction.is_zero:
        return direction
    return Point(tuple(Oracle(point, k, direction).entry() for k in range(len(point.slots))), point.slots)
