"""What semidefinite hypotheses say of eigenvalues, and the range of the quadratic form of a word."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, Definite, at_most, below
from lyapsym.calculus.matrices.pivots import Pivot, block_function, grams, is_vector, pivots_in, word_function
from lyapsym.calculus.matrices.quantities import (
    OperatorNorm,
    any_eigenvalue,
    atoms_of,
    extreme,
    frobenius_norm,
    pivot_of,
    word_block,
)
from lyapsym.calculus.words import Atom, Block, Inverse, Letter, Word, block_of
from lyapsym.language.problem import Size

Follows = Callable[[Sequence[Condition], Condition], bool]
"""Whether a comparison of scalars is proved from these, and from what is assumed of the params."""
_EIGENVALUE = sympy.Symbol("#x")


class Spectra:
    def __init__(self, orders: Sequence[Definite], follows: Follows) -> None:
        self.orders, self.follows = orders, follows
        self.bounded: set[Letter] = set()
        self._signs: dict[tuple[Pivot, Expr, bool], bool] = {}
        self._open_signs = 0
        self._ranges: dict[Word, tuple[Expr, Expr]] = {}
        self._eigenvectors: dict[Atom, Block] = {}

    def bound(self, parts: Iterable[object]) -> None:
        """Something is known of the spectra of these letters. For any other, the Frobenius norm has to serve."""
        self.bounded |= {part.upright for part in parts if isinstance(part, Letter)}
        self._ranges.clear()

    def eigenvector(self, eigenvalue: Atom, size: Size) -> Block:
        name = f"#eigenvector_{len(self._eigenvectors) + 1}"
        return self._eigenvectors.setdefault(eigenvalue, block_of(Letter(name, size, 1)))

    def diagonal(self, pivot: Pivot, eigenvalue: Expr, entries: Mapping[Word, Expr] = {}) -> Iterator[Condition]:
        """Each hypothesis, as a quadratic form at a unit eigenvector. `entries` has the forms of some words there."""
        for order in self.orders:
            exact = {w: entries.get(w, word_function(w, pivot, eigenvalue)) for w, _ in order.block.terms}
            if any(word and value is not None for word, value in exact.items()):
                terms = [self._at_most(w, c) if exact[w] is None else c * exact[w] for w, c in order.block.terms]
                if None not in terms:
                    yield Comparison(S.Zero, "<" if order.strict else "<=", sympy.Add(*terms))

    def _at_most(self, word: Word, coefficient: Expr) -> Expr | None:
        for sign, end in zip((-1, 1), self.form_range(word), strict=True):
            if coefficient * sign > 0 if coefficient.is_Rational else self.follows([], at_most(0, coefficient * sign)):
                return coefficient * end
        return None

    def is_positive(self, pivot: Pivot, function: Callable[[Expr], Expr | None], strict: bool = False) -> bool:
        """Whether the function is proved non-negative, or positive if `strict`, at each eigenvalue of the pivot."""
        eigenvalue = any_eigenvalue(pivot, "k")
        value = function(eigenvalue)
        if value is None:
            return False
        if (pivot, value, strict) not in self._signs:
            self._signs[pivot, value, strict] = False  # No sign may rest on itself.
            self._open_signs += 1
            known = [*self.diagonal(pivot, eigenvalue), *([at_most(0, eigenvalue)] if len(pivot) == 2 else [])]
            others = [atom for atom in atoms_of(*known) if pivot_of(atom) not in ((), pivot)]
            known += [sign for atom in others for sign in self.signs(pivot_of(atom), atom)]
            self._signs[pivot, value, strict] = self.follows(known, (below if strict else at_most)(0, value))
            self._open_signs -= 1
        return self._signs[pivot, value, strict]

    def signs(self, pivot: Pivot, eigenvalue: Expr) -> list[Condition]:
        if self.is_definite(word_block(pivot)):
            return [below(0, eigenvalue)]
        return [at_most(0, eigenvalue)] if self.is_semidefinite(pivot) else []

    def is_definite(self, block: Block, strict: bool = True) -> bool:
        """Whether the block is a positive function of a pivot, or a hypothesis."""
        return any(order.block == block and order.strict >= strict for order in self.orders) or any(
            self.is_positive(pivot, partial(block_function, block, pivot), strict)
            for pivot in pivots_in(word for word, _ in block.terms)
        )

    def is_semidefinite(self, word: Word) -> bool:
        if not word or (len(word) > 1 and word[0] == word[-1].flipped and self.is_semidefinite(word[1:-1])):
            return True
        if len(word) == 1 and isinstance(inverse := word[0].meaning, Inverse):
            return word[0].symmetric and self.is_definite(inverse.of, strict=False)
        return self.is_definite(word_block(word), strict=False)

    def operator_norm(self, letter: Letter) -> Expr:
        """The operator norm of the letter, or an upper bound of it."""
        if self.is_free(letter):
            return frobenius_norm(letter)
        if letter.symmetric and (ends := self._function_range((letter,))) and self.is_semidefinite((letter,)):
            return ends[1]
        return frobenius_norm(letter) if isinstance(letter.meaning, Inverse) else Atom(OperatorNorm(letter.upright))

    def is_free(self, letter: Letter) -> bool:
        if isinstance(letter.meaning, Inverse):
            return not (self._function_range((letter,)) and self.is_semidefinite((letter,)))
        return is_vector(letter) or letter.upright not in self.bounded

    def form_range(self, word: Word) -> tuple[Expr, Expr]:
        """Bounds of `dot(v, word*v)` for unit vectors v. For a semidefinite word, the lower is not negative."""
        if self._open_signs:
            return self._form_range(word)  # It may be wider than it will be once that sign is known.
        if word not in self._ranges:
            self._ranges[word] = self._form_range(word)
        return self._ranges[word]

    def _form_range(self, word: Word) -> tuple[Expr, Expr]:
        if not word:
            return S.One, S.One
        if ends := self._function_range(word):
            return ends
        if len(word) > 1 and word[0] == word[-1].flipped and self.is_semidefinite(word[1:-1]):
            least, greatest = self.form_range(word[1:-1])
            shrinks = self._function_range(grams(word[-1])[0])
            return least * (shrinks[0] if shrinks else 0), greatest * self.operator_norm(word[-1]) ** 2
        size = sympy.Mul(*map(self.operator_norm, word))
        return S.Zero if self.is_semidefinite(word) else -size, size

    def _function_range(self, word: Word) -> tuple[Expr, Expr] | None:
        """The exact range, for a function of a bounded pivot."""
        x = _EIGENVALUE
        for pivot in pivots_in([word]):
            value = word_function(word, pivot, x)
            if value is None or pivot[0].upright not in self.bounded:
                continue
            base, exponent = value.as_base_exp()
            if value == x or (base == x and self.is_semidefinite(pivot)):
                least, greatest = (extreme(pivot, sign) ** exponent for sign in (-1, 1))
                return (least, greatest) if exponent > 0 else (greatest, least)
            if base != x:
                ends = [any_eigenvalue(pivot, f"{end}[{value}]") for end in ("argmin", "argmax")]
                return value.xreplace({x: ends[0]}), value.xreplace({x: ends[1]})
        return None
