"""Looking and substituting through atoms and letters, which hide what they are made of from sympy."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from typing import TypeAlias

import sympy
from sympy import Expr

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import Kink, kinks_in, symbols_in
from lyapsym.calculus.words import Atom, Block, Determinant, Entry, Inverse, Letter, Trace, Word

Part: TypeAlias = sympy.Symbol | Letter


def visible_parts(entry: Entry) -> set[Part]:
    """The symbols and upright letters of an entry, and those under its traces, inverses and the like."""
    return _parts(entry, through_oracles=False)


def all_parts(entry: Entry) -> set[Part]:
    """The visible parts, and the parts of the points at which an unknown objective is taken."""
    return _parts(entry, through_oracles=True)


@lru_cache(maxsize=4096)
def _parts(entry: Entry, through_oracles: bool) -> set[Part]:
    found: set[Part] = set()
    if isinstance(entry, Block):
        for word, coefficient in entry.terms:
            found |= {letter.upright for letter in word} | symbols_in(coefficient)
    else:
        found |= symbols_in(entry)
    for part in list(found):
        meaning = getattr(part, "meaning", None)
        if through_oracles or not isinstance(meaning, Oracle):
            found = found.union(*(_parts(inside, through_oracles) for inside in _ingredients(meaning)))
    return found


def entries_inside(parts: set[Part]) -> list[Entry]:
    return [entry for part in sorted(parts, key=repr) for entry in _ingredients(getattr(part, "meaning", None))]


def hidden_scalars(entry: Entry) -> list[Expr]:
    """The scalars under its inverses, determinants and eigenvalues, and in the arguments of an unknown F."""
    return list(dict.fromkeys(x for inside in entries_inside(all_parts(entry)) for x in words.coefficients(inside)))


def all_kinks(expr: Expr) -> list[Kink]:
    """Its kinks and those of its hidden scalars, as a derivative takes a branch of each."""
    return [kink for scalar in (expr, *hidden_scalars(expr)) for kink in kinks_in(scalar)]


def _ingredients(meaning: object) -> Iterable[Entry]:
    match meaning:
        case Trace(word):
            return map(words.block_of, word)
        case Inverse(of) | Determinant(of):
            return [of]
        case Eigenvalue(of):
            return of.entries
        case Oracle(point, _, direction):
            return (*point.entries, *(direction.entries if direction else ()))
    return ()


def product(word: Word, size: words.Size, value: Callable[[Letter], Entry]) -> Entry:
    """The word with `value(letter)` for each upright letter."""
    factors = [words.transpose(value(x.upright)) if x.transposed else value(x) for x in word]
    return reduce(words.times, factors) if factors else words.identity(size)


class Substitution:
    """Replaces symbols and letters all at once. `oracle` gives the value of an unknown objective, if it gets one."""

    def __init__(self, mapping: Mapping[Part, Entry], oracle: Callable[[Oracle], Entry] = Oracle.entry) -> None:
        self._values = dict(mapping)
        self._oracle = oracle

    def __call__(self, entry: Entry) -> Entry:
        if isinstance(entry, Block):
            terms = [words.times(self(c), product(word, entry.rows, self._value)) for word, c in entry.terms]
            return words.total(terms) if terms else entry
        changed = {symbol: value for symbol in symbols_in(entry) if (value := self._value(symbol)) != symbol}
        return entry.xreplace(changed)

    def _value(self, part: Part) -> Entry:
        if part not in self._values:
            self._values[part] = self._rebuild(part)
        return self._values[part]

    def _rebuild(self, part: Part) -> Entry | Expr:
        match part.meaning if isinstance(part, Atom | Letter) else None:
            case Trace(word):
                return words.trace(product(word, word[0].rows, self._value))
            case Inverse(of):
                return words.inverse(self(of))
            case Determinant(of):
                return Array.single(self(of)).determinant()
            case Eigenvalue(of, sign):
                return of.map(self).extreme_eigenvalue(sign)
            case Oracle(point, slot, direction, whole):
                return self._oracle(Oracle(point.map(self), slot, direction and direction.map(self), whole))
        return words.block_of(part) if isinstance(part, Letter) else part
