"""Vectors and matrices of any size, without coordinates.

A `Block` is a sum of scalar multiples of words, and a word is a product of letters, which never commute. A vector
is a letter with one column. Every scalar that they make, such as an inner product or a trace, is an `Atom`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import sympy
from sympy import Expr, S

from lyapsym.language.problem import Size


@dataclass(frozen=True, repr=False)
class Letter:
    name: str
    rows: Size
    columns: Size
    symmetric: bool = False
    transposed: bool = False
    meaning: Any = field(default=None, compare=False)
    """None for a free letter; else the `Inverse`, `Constant` or `Oracle` that it stands for."""

    @cached_property
    def flipped(self) -> "Letter":
        if self.symmetric:
            return self
        return replace(self, rows=self.columns, columns=self.rows, transposed=not self.transposed)

    @property
    def upright(self) -> "Letter":
        return self.flipped if self.transposed else self

    def __repr__(self) -> str:
        return f"{self.name}{'^T' * self.transposed}:{self.rows}{'s' if self.symmetric else 'x'}{self.columns}"


Word = tuple[Letter, ...]


@dataclass(frozen=True)
class Block:
    rows: Size
    columns: Size
    terms: tuple[tuple[Word, Expr], ...] = ()
    """The empty word is the identity."""

    def __repr__(self) -> str:
        return f"Block({self.rows}, {self.columns}, {[(word, spelled(c)) for word, c in self.terms]})"


Entry: TypeAlias = Expr | Block
_EULER = {S.Exp1: sympy.Symbol("exp(1)")}


def spelled(entry: Entry) -> Entry:
    """For a `repr` that names an atom or a letter. sympy prints Euler's number just as it does a param `E`."""
    return entry if isinstance(entry, Block) else entry.xreplace(_EULER)


@dataclass(frozen=True)
class Inverse:
    of: Block


@dataclass(frozen=True)
class Constant:
    entries: sympy.ImmutableMatrix


@dataclass(frozen=True)
class Trace:
    """The trace of a square word. The trace of `a^T b` is an inner product."""

    word: Word


@dataclass(frozen=True)
class Determinant:
    of: Block


class Atom(sympy.Symbol):
    """A scalar that sympy sees as a plain symbol."""

    __slots__ = ("meaning",)
    meaning: Any

    def __new__(cls, meaning: Any) -> "Atom":
        atom = sympy.Symbol.__xnew__(cls, repr(meaning))
        atom.meaning = meaning
        return atom


def coefficients(entry: Entry) -> list[Expr]:
    return [coefficient for _, coefficient in entry.terms] if isinstance(entry, Block) else [entry]


def size_value(size: Size) -> Expr:
    return sympy.Symbol(size) if isinstance(size, str) else sympy.Integer(size)


def block_of(letter: Letter) -> Block:
    return Block(letter.rows, letter.columns, (((letter,), S.One),))


def identity(size: Size) -> Entry:
    return S.One if size == 1 else Block(size, size, (((), S.One),))


def zero(rows: Size, columns: Size) -> Entry:
    return S.Zero if rows == columns == 1 else Block(rows, columns)


def collect(rows: Size, columns: Size, terms: Iterable[tuple[Word, Expr]]) -> Entry:
    """The sum of the terms in normal form: a scalar if it has one row and one column."""
    grouped: dict[Word, list[Expr]] = {}
    for word, coefficient in terms:
        word, factor = _without_scalars(_cancel(word))
        grouped.setdefault(word, []).append(coefficient * factor)
    sums = {word: sympy.Add(*coefficients) for word, coefficients in grouped.items()}
    if rows == columns == 1:
        return sums.get((), S.Zero)
    return Block(rows, columns, tuple((word, sums[word]) for word in sorted(sums, key=repr) if sums[word] != 0))


def total(entries: Iterable[Entry]) -> Entry:
    parts = list(entries)
    if not parts or not isinstance(parts[0], Block):
        return sympy.Add(*parts)
    return collect(parts[0].rows, parts[0].columns, (term for part in parts for term in part.terms))


def times(a: Entry, b: Entry) -> Entry:
    if isinstance(a, Block) and isinstance(b, Block):
        return collect(a.rows, b.columns, ((u + v, p * q) for u, p in a.terms for v, q in b.terms))
    if isinstance(a, Block) or isinstance(b, Block):
        block, scale = (a, b) if isinstance(a, Block) else (b, a)
        terms = tuple((word, scale * coefficient) for word, coefficient in block.terms)
        return Block(block.rows, block.columns, terms if scale != 0 else ())
    return a * b


def minus(a: Entry, b: Entry) -> Entry:
    return total([a, times(S.NegativeOne, b)])


def reverse(word: Word) -> Word:
    return tuple(letter.flipped for letter in reversed(word))


def transpose(a: Entry) -> Entry:
    return collect(a.columns, a.rows, ((reverse(word), c) for word, c in a.terms)) if isinstance(a, Block) else a


def symmetric_part(a: Entry) -> Entry:
    return times(S.Half, total([a, transpose(a)]))


def trace(a: Entry) -> Expr:
    return sympy.Add(*(c * trace_of(word, a.rows) for word, c in a.terms)) if isinstance(a, Block) else a


def inner(a: Entry, b: Entry) -> Expr:
    return trace(times(transpose(a), b))


def inverse(a: Block) -> Entry:
    if len(a.terms) == 1:
        ((word, coefficient),) = a.terms
        if all(letter.rows == letter.columns for letter in word):
            return collect(a.rows, a.rows, [(tuple(map(_inverse_letter, reversed(word))), 1 / coefficient)])
    return block_of(_named_inverse(a))


@lru_cache(maxsize=1 << 14)
def trace_of(word: Word, size: Size) -> Expr:
    """The same atom for every rotation and reflection of the word."""
    while len(word) > 1 and _cancels(word[-1], word[0]):
        word = word[1:-1]
    if not word:
        return size_value(size)
    if all(isinstance(letter.meaning, Constant) for letter in word):
        return sympy.prod([constant_value(letter) for letter in word]).trace()
    turns = [side[k:] + side[:k] for side in (word, reverse(word)) for k in range(len(word))]
    from_vector = [turn for turn in turns if turn[0].rows == 1]
    if from_vector and word[0].rows != 1:
        return collect(1, 1, [(from_vector[0], S.One)])
    return Atom(Trace(min(from_vector or turns, key=repr)))


def constant_letter(entries: sympy.ImmutableMatrix) -> Letter:
    return Letter(str(entries.tolist()), entries.rows, entries.cols, entries == entries.T, meaning=Constant(entries))


def constant_value(letter: Letter) -> sympy.ImmutableMatrix:
    return letter.meaning.entries.T if letter.transposed else letter.meaning.entries


def _named_inverse(a: Block) -> Letter:
    return Letter(f"inv({a})", a.rows, a.rows, transpose(a) == a, meaning=Inverse(a))


def _inverse_letter(letter: Letter) -> Letter:
    if letter.transposed:
        return _inverse_letter(letter.flipped).flipped
    if isinstance(letter.meaning, Constant) and letter.meaning.entries.det() != 0:
        return constant_letter(letter.meaning.entries.inv())
    return _named_inverse(block_of(letter))


def _cancels(a: Letter, b: Letter) -> bool:
    return any(
        isinstance(x.meaning, Inverse) and x.meaning.of == block_of(y.flipped if x.transposed else y)
        for x, y in ((a, b), (b, a))
    )


def _cancel(word: Word) -> Word:
    kept: list[Letter] = []
    for letter in word:
        if kept and _cancels(kept[-1], letter):
            kept.pop()
        else:
            kept.append(letter)
    return tuple(kept)


def _without_scalars(word: Word) -> tuple[Word, Expr]:
    """Takes out each stretch that starts with one row and ends with one column."""
    cuts = [k for k, letter in enumerate(word) if letter.rows == 1]
    if word and word[-1].columns == 1:
        cuts.append(len(word))
    if len(cuts) < 2:
        return word, S.One
    scalars = [trace_of(word[start:end], 1) for start, end in zip(cuts, cuts[1:], strict=False)]
    return word[: cuts[0]] + word[cuts[-1] :], sympy.Mul(*scalars)
