"""The scalars in which a relaxation speaks of matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.conditions import Condition, entries_of
from lyapsym.calculus.matrices.pivots import Pivot, block_function, pivots_in, rotations, word_function
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.words import Atom, Block, Entry, Letter, Trace, Word

Name = Callable[[Entry], str]


@dataclass(frozen=True)
class AnyEigenvalue:
    pivot: Pivot
    index: str


@dataclass(frozen=True)
class OperatorNorm:
    of: Letter


@dataclass(frozen=True)
class LogDeterminant:
    """The logarithm of the determinant of a block that is known to be positive definite."""

    of: Block


@dataclass(frozen=True)
class Total:
    """A linear combination of traces that is kept as one scalar: the squared norm of `root`, if there is one."""

    value: Expr
    root: Block | None = None


@dataclass(frozen=True)
class Element:
    """An entry of a word, in bases of eigenvectors."""

    word: Word
    index: str


def word_block(word: Word) -> Block:
    return Block(word[0].rows, word[-1].columns, ((word, S.One),))


@lru_cache(maxsize=4096)
def squared_norm(word: Word) -> Expr:
    return words.trace_of(words.reverse(word) + word, word[-1].columns)


@lru_cache(maxsize=256)
def frobenius_norm(letter: Letter) -> Expr:
    return sympy.sqrt(squared_norm((letter,)))


@lru_cache(maxsize=256)
def extreme(pivot: Pivot, sign: int) -> Expr:
    """The greatest eigenvalue for sign 1, and the least for sign -1."""
    if sign > 0 and len(pivot) == 2:
        return Atom(OperatorNorm(pivot[0].upright)) ** 2
    return Atom(Eigenvalue(Array.single(word_block(pivot)), sign))


@lru_cache(maxsize=256)
def any_eigenvalue(pivot: Pivot, index: str) -> Atom:
    return Atom(AnyEigenvalue(pivot, index))


def pivot_of(atom: Atom) -> Pivot:
    """The pivot of which the atom is an eigenvalue, if any."""
    match atom.meaning:
        case AnyEigenvalue(pivot):
            return pivot
        case Eigenvalue(of) if of.is_whole and len(of.entries) == len(of.only.terms) == 1:
            ((word, coefficient),) = of.only.terms
            is_letter = len(word) == 1 and word[0].symmetric and not isinstance(word[0].meaning, words.Inverse)
            is_gram = len(word) == 2 and word[0] == word[1].flipped != word[1] and word[0].columns != 1
            return word if coefficient == 1 and (is_letter or is_gram) else ()
    return ()


def summand(atom: Atom, pivot: Pivot, eigenvalue: Expr) -> Expr | None:
    """f(eigenvalue), if the atom is the sum of f over the eigenvalues of the pivot."""
    match atom.meaning:
        case Trace(word):
            values = (word_function(turn, pivot, eigenvalue) for turn in rotations(word))
            return next((value for value in values if value is not None), None)
        case LogDeterminant(of):
            value = block_function(of, pivot, eigenvalue)
            return None if value is None else sympy.log(value)
        case Total(value) if pivot:
            size = words.size_value(pivot[0].rows)
            parts = {part: summand(part, pivot, eigenvalue) for part in atoms_in(value)}
            if None not in parts.values():
                rest = value.xreplace(dict.fromkeys(parts, S.Zero))
                return (value - rest).xreplace(parts) + sympy.expand(rest / size)
    return None


def atoms_in(*exprs: Expr) -> list[Atom]:
    return sorted({atom for expr in exprs for atom in _atoms(expr)}, key=lambda atom: atom.name)


@lru_cache(maxsize=1 << 14)
def _atoms(expr: Expr) -> list[Atom]:
    return [symbol for symbol in symbols_in(expr) if isinstance(symbol, Atom)]


def atoms_of(*conditions: Condition) -> list[Atom]:
    """The atoms of the scalar comparisons. Semidefinite comparisons are skipped."""
    return atoms_in(*(entry for entry in entries_of(*conditions) if not isinstance(entry, Block)))


def words_of(atom: Atom) -> list[Word]:
    match atom.meaning:
        case Trace(word):
            return [word]
        case LogDeterminant(of):
            return [word for word, _ in of.terms]
        case Total(value):
            return [word for part in atoms_in(value) for word in words_of(part)]
    return []


def is_letter_norm(atom: Atom) -> bool:
    word = atom.meaning.word if isinstance(atom.meaning, Trace) else ()
    return len(word) == 2 and word[0] == word[1].flipped


def is_simple(atom: Atom) -> bool:
    """Whether it is likely to serve better whole than as a sum over entries."""
    return is_letter_norm(atom) or not isinstance(atom.meaning, Trace | LogDeterminant)


def pivots_of(*atoms: Atom) -> list[Pivot]:
    return pivots_in(word for atom in atoms for word in words_of(atom))


def is_linear(value: Expr) -> bool:
    terms = [term for term in sympy.Add.make_args(value) if atoms_in(term)]
    return all(len(atoms := atoms_in(term)) == 1 and not atoms_in(term / atoms[0]) for term in terms)
