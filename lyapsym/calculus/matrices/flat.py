"""Matrices that meet only in inner products are vectors, whatever their shapes."""

from collections.abc import Callable, Iterable

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Condition, entries_of
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.substitution import Part
from lyapsym.calculus.words import Atom, Block, Entry, Letter, Trace

_ENTRIES = "#entries"
"""The size of the one space that holds them all."""


def flattening(parts: set[Part], stated: Iterable[Condition]) -> Callable[[Entry], Entry] | None:
    """What rewrites formulas with these parts in vectors, if they have a matrix and that loses nothing."""
    letters = [part for part in parts if isinstance(part, Letter)]
    atoms = [part for part in parts if isinstance(part, Atom) and not isinstance(part.meaning, Oracle)]
    is_free = all(letter.meaning is None or isinstance(letter.meaning, Oracle) for letter in letters)
    if not (is_free and all(map(_is_inner_product, atoms)) and any(letter.columns != 1 for letter in letters)):
        return None
    if any(isinstance(entry, Block) for entry in entries_of(*stated)):
        return None
    products = {atom: words.inner(*map(_vector, atom.meaning.word)) for atom in atoms}
    return lambda entry: entry if isinstance(entry, Block) else entry.xreplace(products)


def _is_inner_product(atom: Atom) -> bool:
    """`trace(X*Y)` is not one, unless a letter is symmetric."""
    if not (isinstance(atom.meaning, Trace) and len(atom.meaning.word) == 2):
        return False
    first, second = atom.meaning.word
    return first.symmetric or second.symmetric or first.transposed != second.transposed


def _vector(letter: Letter) -> Block:
    return words.block_of(Letter(letter.name, _ENTRIES, 1, meaning=letter.meaning))
