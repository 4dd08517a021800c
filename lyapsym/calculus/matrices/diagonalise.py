"""Traces as sums over entries, in the bases of eigenvectors of a left and a right pivot.

There `trace(X' f(P) Y g(Q))` is the sum of `X_ij Y_ij f(x_i) g(y_j)`, and `trace(f(P) X)` that of `f(x_i) X_ii`. A
formula that is linear in such traces is a mean over entries, so it has a sign if each term has. Whatever multiplies
one of the traces stays as it is, as a parameter. X and Y are called carriers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.matrices.pivots import Pivot, pivots_in, rotations, word_function
from lyapsym.calculus.matrices.quantities import (
    Element,
    Total,
    any_eigenvalue,
    atoms_in,
    is_letter_norm,
    squared_norm,
    summand,
    words_of,
)
from lyapsym.calculus.simplify import fraction
from lyapsym.calculus.words import Atom, Trace, Word, reverse

DIAGONALISATION = "in a basis of eigenvectors, a trace is a sum over one or two eigenvalues"
_MOST_BASES = 2


@dataclass(frozen=True)
class Basis:
    left: Pivot
    right: Pivot
    carriers: tuple[Word, ...]
    size: words.Size | None = None
    """That of the diagonal, where the diagonal is treated apart. The pivots are then the same."""

    @property
    def is_weighted(self) -> bool:
        """With a single carrier X, the mean is taken with the weights `X_ij^2 / norm(X)^2`."""
        return self.size is None and len(self.carriers) == 1

    def eigenvalue(self, index: str) -> Expr:
        return any_eigenvalue(self.left if index == "i" else self.right, index)

    def reads(self, atoms: Sequence[Atom]) -> list[Atom]:
        return [atom for atom in atoms if _linear(atom, self) is not None or _bilinear(atom, self) is not None]

    def diagonal_entries(self) -> dict[Word, Expr]:
        return {word: _entry(word, on_diagonal=True) for word in self.carriers}


@lru_cache(maxsize=1024)
def _entry(word: Word, on_diagonal: bool) -> Expr:
    return Atom(Element(min(word, reverse(word), key=repr), "i, i") if on_diagonal else Element(word, "i, j"))


@lru_cache(maxsize=8192)
def _bilinear(atom: Atom, basis: Basis, on_diagonal: bool = False) -> Expr | None:
    """The term at one entry. Where the trace can be read in several ways, the mean of them."""
    if isinstance(atom.meaning, Total):
        value = atom.meaning.value
        parts = {part: _bilinear(part, basis, on_diagonal) for part in atoms_in(value)}
        is_form = None not in parts.values() and value.xreplace(dict.fromkeys(parts, S.Zero)) == 0
        return value.xreplace(parts) if is_form else None
    x, y = basis.eigenvalue("i"), basis.eigenvalue("i" if on_diagonal else "j")
    readings = []
    for turn in rotations(atom.meaning.word) if isinstance(atom.meaning, Trace) else ():
        for first, second in product(basis.carriers, repeat=2):
            for k in range(len(first), len(turn)) if turn[: len(first)] == reverse(first) else ():
                if turn[k : k + len(second)] == second:
                    f = word_function(turn[len(first) : k], basis.left, x)
                    g = word_function(turn[k + len(second) :], basis.right, y)
                    if f is not None and g is not None:
                        entries = _entry(first, on_diagonal) * _entry(second, on_diagonal)
                        readings.append((squared_norm(first) if basis.is_weighted else entries) * f * g)
    return sympy.Add(*readings) / len(readings) if readings else None


@lru_cache(maxsize=8192)
def _linear(atom: Atom, basis: Basis) -> Expr | None:
    """The term at one entry of the diagonal, for a trace with at most one carrier."""
    x = basis.eigenvalue("i")
    if basis.size is None:
        return None
    if (value := summand(atom, basis.left, x)) is not None or not isinstance(atom.meaning, Trace):
        return value
    for turn, (carrier, entry) in product(rotations(atom.meaning.word), basis.diagonal_entries().items()):
        if turn[: len(carrier)] == carrier and (f := word_function(turn[len(carrier) :], basis.left, x)) is not None:
            return entry * f
    return None


def pointwise(expr: Expr, basis: Basis) -> list[Expr]:
    """`expr` is a mean of values of the first formula, plus a sum of values of the second, if there is one."""
    numerator, denominator = fraction(expr)
    readable = basis.reads(atoms_in(numerator))
    readable.sort(key=lambda atom: (is_letter_norm(atom) or isinstance(atom.meaning, Total), not _linear(atom, basis)))
    count = words.size_value(basis.size or 1)
    mean, rest = [], []
    for term in sympy.Add.make_args(numerator):
        powers = term.as_powers_dict()
        atom = next(
            (atom for atom in readable if atom in powers and powers[atom].is_Integer and powers[atom] > 0), None
        )
        if atom is None:
            mean.append(term)
        elif basis.is_weighted:
            mean.append(term / atom * _bilinear(atom, basis))
        elif (linear := _linear(atom, basis)) is not None:
            mean.append(term / atom * linear * count)
        else:
            rest.append(term / atom * _bilinear(atom, basis))
            if basis.size is not None:
                mean.append(term / atom * _bilinear(atom, basis, True) * count)
    return [sympy.Add(*terms) / denominator for terms in ([mean, rest] if rest else [mean])]


def bases(atoms: Sequence[Atom], pivots: Sequence[Pivot]) -> list[Basis]:
    """For each kind of basis, the few in which the most atoms can be written as sums over entries."""
    traces = list(dict.fromkeys(word for atom in atoms for word in words_of(atom)))
    letters = list(dict.fromkeys((letter.upright,) for word in traces for letter in word))
    single, joint, diagonal = [], [], []
    for left, right in product([(), *pivots], repeat=2):
        others = [word for word in letters if not _is_made_of(word, left) and not _is_made_of(word, right)]
        fitting = [word for word in others if _fits(word, left, right)]
        single += [Basis(left, right, (word,)) for word in fitting if left or right]
        carriers = _with_transposes(fitting) if left == right else tuple(fitting)
        joint += [Basis(left, right, carriers)] * (len(carriers) > 1)
        if left == right and left:
            diagonal.append(Basis(left, left, carriers, left[0].rows))
    if halves := _with_transposes([half for word in traces for half in _halves(word)]):
        joint.append(Basis((), (), halves))
        if len(sizes := {size for word in halves for size in (word[0].rows, word[-1].columns)}) == 1:
            diagonal.append(Basis((), (), tuple(dict.fromkeys([*halves, *_with_transposes(letters)])), sizes.pop()))
    diagonal = [b for b in diagonal if all(w[0].rows == w[-1].columns == b.size for w in b.carriers)]
    diagonal = [basis for basis in diagonal if any(_linear(atom, basis) is not None for atom in atoms)]
    return [basis for kind in (single, diagonal, joint) for basis in _best(kind, atoms)]


def _best(candidates: list[Basis], atoms: Sequence[Atom]) -> list[Basis]:
    """Leaves out a basis that reads nothing more than another does, or only norms."""
    reads = {basis: set(basis.reads(atoms)) for basis in candidates}
    kept: list[Basis] = []
    for basis in sorted(candidates, key=lambda b: (-len(reads[b]), len(b.carriers), bool(b.left) + bool(b.right))):
        is_useful = len(reads[basis]) > 1 or not all(map(is_letter_norm, reads[basis]))
        rivals = [other for other in kept if other.size == basis.size or reads[other] != reads[basis]]
        if is_useful and not any(reads[basis] <= reads[other] for other in rivals):
            kept.append(basis)
    return kept[:_MOST_BASES]


def _is_made_of(word: Word, pivot: Pivot) -> bool:
    return bool(pivot) and (word[0] == pivot[0].upright or pivots_in([word]) == [pivot])


def _fits(word: Word, left: Pivot, right: Pivot) -> bool:
    return (not left or left[0].rows == word[0].rows) and (not right or right[0].rows == word[-1].columns)


def _with_transposes(carriers: Sequence[Word]) -> tuple[Word, ...]:
    """A square carrier may also meet its transpose."""
    square = [reverse(word) for word in carriers if word[0].rows == word[-1].columns]
    return tuple(dict.fromkeys([*carriers, *square]))


def _halves(word: Word) -> Iterator[Word]:
    """The words whose squared norm is the trace of this one."""
    half = len(word) // 2
    for turn in rotations(word):
        if reverse(turn[:half]) == turn[half:] and turn[half].rows != 1:
            yield turn[half:]
