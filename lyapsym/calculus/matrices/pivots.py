"""Pivots: the symmetric matrices that may be diagonalised, and the words that are functions of one."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from sympy import Expr, S

from lyapsym.calculus.words import Block, Inverse, Letter, Word, reverse

Pivot = Word
"""A symmetric letter, or a letter times its transpose. The empty word stands for no pivot."""


@lru_cache(maxsize=4096)
def rotations(word: Word) -> list[Word]:
    """The words with the same trace."""
    return list(dict.fromkeys(side[k:] + side[:k] for side in (word, reverse(word)) for k in range(len(word))))


def is_vector(letter: Letter) -> bool:
    return 1 in (letter.rows, letter.columns)


def grams(letter: Letter) -> tuple[Pivot, Pivot]:
    return (letter.flipped, letter), (letter, letter.flipped)


def pivots_in(words: Iterable[Word]) -> list[Pivot]:
    return list(dict.fromkeys(pivot for word in words for pivot in _pivots(word)))


def _pivots(word: Word) -> Iterator[Pivot]:
    for letter, following in zip(word, word[1:] + word[:1], strict=True):
        if isinstance(letter.meaning, Inverse):
            yield from pivots_in(inner for inner, _ in letter.meaning.of.terms)
        elif letter.symmetric:
            yield (letter,)
        elif following == letter.flipped and not is_vector(letter):
            yield (letter, following)


@lru_cache(maxsize=1 << 14)
def word_function(word: Word, pivot: Pivot, eigenvalue: Expr) -> Expr | None:
    """f(eigenvalue), if the word is f(pivot)."""
    value = S.One
    while word:
        meaning = word[0].meaning
        if pivot and word[: len(pivot)] == pivot:
            value, word = value * eigenvalue, word[len(pivot) :]
        elif isinstance(meaning, Inverse) and (inverted := block_function(meaning.of, pivot, eigenvalue)) is not None:
            value, word = value / inverted, word[1:]
        else:
            return None
    return value


def block_function(block: Block, pivot: Pivot, eigenvalue: Expr) -> Expr | None:
    total = S.Zero
    if not pivot or block.rows != pivot[0].rows:
        return None
    for word, coefficient in block.terms:
        if (value := word_function(word, pivot, eigenvalue)) is None:
            return None
        total += coefficient * value
    return total
