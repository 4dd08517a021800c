"""The library of inequalities. Each gives facts about one atom, which hold at every size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import Condition, all_of, any_of, at_most, below, equal, nonzero
from lyapsym.calculus.matrices.pivots import Pivot, block_function, grams, is_vector, rotations
from lyapsym.calculus.matrices.quantities import (
    OperatorNorm,
    Total,
    extreme,
    frobenius_norm,
    is_letter_norm,
    pivot_of,
    pivots_of,
    squared_norm,
    summand,
    word_block,
)
from lyapsym.calculus.matrices.spectra import Spectra
from lyapsym.calculus.words import Atom, Determinant, Inverse, Letter, Trace, Word

RAYLEIGH = "Rayleigh quotients: `dot(v, P*v)` is between the extreme eigenvalues of `P` for a unit vector `v`"
ONE_TERM = "one term of a sum over the eigenvalues is at most the sum, if no term is negative"
SEMIDEFINITE_PRODUCT = "`trace(P*Q) >= 0` for semidefinite `P` and `Q`"
SANDWICH = "`trace(transpose(X)*P*X*Q)` is between `norm(X)^2` times the least and the greatest eigenvalues"
SUBMULTIPLICATIVE = "`norm(A*X) <= norm(X)` times the operator norm of `A`, which is at most `norm(A)`"
CAUCHY_SCHWARZ = "the Cauchy-Schwarz inequality for traces"
DETERMINANT = "a determinant is the product of the eigenvalues"


@dataclass(frozen=True)
class Inequality:
    rule: str
    """Empty for a sign that is plain, or a hypothesis."""
    condition: Condition
    optional: bool = False
    """It is worth stating only if all its atoms are in the goal anyway."""


def _between(rule: str, least: Expr, value: Expr, greatest: Expr, optional: bool = False) -> list[Inequality]:
    return [Inequality(rule, c, optional) for c in (at_most(least, value), at_most(value, greatest)) if c.gap != 0]


class Library:
    def __init__(self, spectra: Spectra, sums: list[Atom]) -> None:
        """`sums` are the atoms that may bound a single eigenvalue."""
        self._spectra, self._sums = spectra, sums

    def about(self, atom: Atom) -> Iterator[Inequality]:
        if pivot := pivot_of(atom):
            yield from (Inequality("", sign) for sign in self._spectra.signs(pivot, atom))
            yield from self._eigenvalue(pivot, atom)
            yield from _between(RAYLEIGH, extreme(pivot, -1), atom, extreme(pivot, 1), optional=True)
            if len(pivot) == 2:
                yield Inequality(RAYLEIGH, at_most(atom, extreme(pivot, 1)))
            return
        match atom.meaning:
            case Trace(word):
                rules: list[Callable[[Atom, Word], Iterator[Inequality]]]
                rules = [self._sandwich, self._weighted, self._ordered, self._norms, self._cauchy_schwarz]
                rules.append(self._forms)
                yield from (fact for rule in rules for fact in rule(atom, word))
            case OperatorNorm(letter):
                yield from self._operator_norm(atom, letter)
            case Total(value, root):
                yield Inequality("", equal(atom, value), optional=True)
                if root is None and any(self._is_termwise_positive(atom, pivot) for pivot in pivots_of(atom)):
                    yield Inequality(ONE_TERM, at_most(0, atom))
            case Determinant(block):
                yield from self._determinant(atom, block)
            case Eigenvalue(of) if of.is_whole and len(of.entries) == 1:
                vector = self._spectra.eigenvector(atom, of.only.rows)
                yield Inequality(RAYLEIGH, equal(words.inner(vector, vector), 1))
                yield Inequality(RAYLEIGH, equal(words.inner(vector, words.times(of.only, vector)), atom))

    def _is_termwise_positive(self, atom: Atom, pivot: Pivot) -> bool:
        return self._spectra.is_positive(pivot, lambda x: summand(atom, pivot, x))

    def _eigenvalue(self, pivot: Pivot, value: Expr) -> Iterator[Inequality]:
        yield from (Inequality(RAYLEIGH, condition) for condition in self._spectra.diagonal(pivot, value))
        for total in self._sums:
            root = total.meaning.root if isinstance(total.meaning, Total) else None
            if root and (term := block_function(root, pivot, value)) is not None:
                yield from _between(ONE_TERM, -sympy.sqrt(total), term, sympy.sqrt(total))
            elif self._is_termwise_positive(total, pivot):
                yield Inequality(ONE_TERM, at_most(summand(total, pivot, value), total))

    def _operator_norm(self, atom: Atom, letter: Letter) -> Iterator[Inequality]:
        """It is the size of an eigenvalue, or else the root of an eigenvalue of each Gram matrix."""
        yield Inequality(SUBMULTIPLICATIVE, at_most(atom, frobenius_norm(letter)), optional=True)
        if not letter.symmetric:
            yield from (fact for pivot in grams(letter) for fact in self._eigenvalue(pivot, atom**2))
            return
        above, under = (list(self._eigenvalue((letter,), sign * atom)) for sign in (1, -1))
        yield from (fact for fact in above if fact in under)
        sides = [
            [fact.condition for fact in one if fact not in other] for one, other in ((above, under), (under, above))
        ]
        if all(sides):
            yield Inequality(RAYLEIGH, any_of(map(all_of, sides)))

    def _determinant(self, atom: Atom, block: words.Block) -> Iterator[Inequality]:
        spectra = self._spectra
        if spectra.is_definite(block):
            yield Inequality(DETERMINANT, below(0, atom))
        elif spectra.is_definite(words.times(S.NegativeOne, block)):
            yield Inequality(DETERMINANT, nonzero(atom))
        elif spectra.is_definite(block, strict=False):
            yield Inequality(DETERMINANT, at_most(0, atom))

    def _sandwich(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """The word as X' P X Q."""
        spectra, has_free = self._spectra, any(map(self._spectra.is_free, word))
        for turn in rotations(word):
            for k in range(1, len(turn)):
                inner, outer = turn[1:k], turn[k + 1 :]
                if turn[k] == turn[0].flipped and spectra.is_semidefinite(inner) and spectra.is_semidefinite(outer):
                    (a, b), (c, d), size = spectra.form_range(inner), spectra.form_range(outer), squared_norm(turn[:1])
                    optional = not (has_free and spectra.is_free(turn[k]))
                    yield Inequality(SEMIDEFINITE_PRODUCT, at_most(0, atom))
                    yield from _between(SANDWICH, a * c * size, atom, b * d * size, optional)

    def _weighted(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """The word as P Q, with Q semidefinite."""
        spectra, has_free = self._spectra, any(map(self._spectra.is_free, word))
        for turn in rotations(word):
            for k in range(1, len(turn) + 1):
                front, weight = turn[:k], turn[k:]
                is_square = front[0].rows == front[-1].columns
                if is_square and not any(map(is_vector, front)) and spectra.is_semidefinite(weight):
                    (least, greatest), size = spectra.form_range(front), words.trace_of(weight, turn[0].rows)
                    if spectra.is_semidefinite(front):
                        yield Inequality(SEMIDEFINITE_PRODUCT, at_most(0, atom))
                    if weight or not has_free:
                        optional = bool(weight) and not (len(weight) == 2 and spectra.is_free(weight[0]))
                        yield from _between(RAYLEIGH, least * size, atom, greatest * size, optional)

    def _ordered(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """A hypothesis with a term in the word, against the rest of the word."""
        for order in self._spectra.orders:
            terms = [term for term, _ in order.block.terms if term]
            rests = [turn[len(term) :] for term in terms for turn in rotations(word) if turn[: len(term)] == term]
            for rest in filter(self._spectra.is_semidefinite, dict.fromkeys(rests)):
                product = words.trace(words.times(order.block, word_block(rest)) if rest else order.block)
                optional = len(terms) == 1 or atom not in self._sums
                yield Inequality(SEMIDEFINITE_PRODUCT, at_most(0, product), optional)
                if order.strict and (not rest or self._spectra.is_definite(word_block(rest))):
                    yield Inequality(SEMIDEFINITE_PRODUCT, below(0, product), optional)
                elif order.strict and len(rest) == 2 and rest[0].columns == 1:
                    size = squared_norm(rest[:1])
                    yield Inequality(SEMIDEFINITE_PRODUCT, any_of([at_most(size, 0), below(0, product)]), optional)

    def _forms(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """A hypothesis with outer products in it, as a quadratic form at the vector whose squared norm this is."""
        for order in self._spectra.orders if is_letter_norm(atom) and is_vector(word[0]) else ():
            vector = words.block_of(word[0].upright)
            if order.block.rows == vector.rows and any(any(map(is_vector, term)) for term, _ in order.block.terms):
                yield Inequality(RAYLEIGH, at_most(0, words.inner(vector, words.times(order.block, vector))), True)

    def _norms(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """Two factors count by their Frobenius norms, and the others by their operator norms. One may be `I`."""
        spectra = self._spectra
        factors = [spectra.operator_norm(letter) for letter in word]
        bounded = [k for k, letter in enumerate(word) if not spectra.is_free(letter)]
        missing = max(0, 2 - len(word) + len(bounded))
        identity = sympy.sqrt(words.size_value(word[0].rows))
        for count in range(missing + 1):
            for chosen in combinations(bounded, count):
                norms = (frobenius_norm(word[k]) if k in chosen else factor for k, factor in enumerate(factors))
                size = sympy.Mul(*norms) * identity ** (missing - count)
                yield from _between(SUBMULTIPLICATIVE, -size, atom, size, optional=bool(count))

    def _cauchy_schwarz(self, atom: Atom, word: Word) -> Iterator[Inequality]:
        """The word as X' P Y, where P is semidefinite."""
        for turn in rotations(word):
            size = turn[0].rows
            for start in range(len(turn)):
                for end in (start, start + 1):
                    left, middle, right = turn[:start], turn[start:end], turn[end:]
                    if self._spectra.is_semidefinite(middle):
                        yield from self._against_inverse(atom, left, middle, right)
                        first = words.trace_of(left + middle + words.reverse(left), size)
                        second = words.trace_of(words.reverse(right) + middle + right, size)
                        if atom not in (first, second) and (left or not any(map(is_vector, word))):
                            yield Inequality(CAUCHY_SCHWARZ, at_most(atom**2, first * second), optional=True)

    def _against_inverse(self, atom: Atom, left: Word, middle: Word, right: Word) -> Iterator[Inequality]:
        """The word as X' inv(P) X, against X' P X."""
        if middle and isinstance(inverse := middle[0].meaning, Inverse) and left == words.reverse(right):
            ends = [word_block(side) for side in (right, left) if side]
            outer = words.times(*ends) if ends else words.identity(inverse.of.rows)
            other = words.trace(words.times(inverse.of, outer))
            yield Inequality(CAUCHY_SCHWARZ, at_most(words.trace(outer) ** 2, atom * other), optional=True)
