"""What the semidefinite order says of inverses, determinants and Gram matrices, as further hypotheses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import sympy

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Condition, Definite, Statement, at_most, entries_of, parts_of
from lyapsym.calculus.guards import inverted_in
from lyapsym.calculus.matrices.pivots import pivots_in
from lyapsym.calculus.matrices.quantities import atoms_of
from lyapsym.calculus.words import Atom, Block, Determinant

SAME_SPECTRUM = "`transpose(X)*X` and `X*transpose(X)` have the same eigenvalues for a square `X`"
INVERSE_ORDER = "`inv(Q) <= inv(P)` for `0 < P <= Q`"
DETERMINANT_ORDER = "`det(Q) >= det(P) + det(Q - P)` for `0 <= P <= Q`"
LOG_DETERMINANT = "`log(det(Q)) <= log(det(P)) + trace(inv(P)*Q) - n` for positive definite `P` and `Q`"

_MOST_MATRICES = 3


@dataclass(frozen=True)
class Consequence:
    rule: str
    premises: tuple[Definite, ...]
    conditions: tuple[Condition, ...]


def consequences(statement: Statement) -> Iterator[Consequence]:
    """Each holds wherever the hypotheses and its premises do.

    For P > 0, write Q = R X R with R the root of P. Then P <= Q is I <= X, and the rules speak of the eigenvalues x of
    X: 1/x <= 1, the product of the x is at least 1 plus that of the x - 1, and log x <= x - 1. A singular P is a limit.
    """
    for order in statement.hypotheses:
        if isinstance(order, Definite) and (mirror := _mirrored(order.block)):
            yield Consequence(SAME_SPECTRUM, (), (Definite(mirror, order.strict),))
    for low, high in _pairs(inverted_in(parts_of(statement.conclusion))):
        gap = words.minus(words.inverse(low), words.inverse(high))
        premises = Definite(low, True), Definite(words.minus(high, low), False)
        yield Consequence(INVERSE_ORDER, premises, (Definite(gap, False),))
    determinants = [a.meaning.of for a in atoms_of(statement.conclusion) if isinstance(a.meaning, Determinant)]
    for low, high in _pairs(determinants):
        rest = words.minus(high, low)
        small, large, between = (Atom(Determinant(block)) for block in (low, high, rest))
        ordered = Definite(low, False), Definite(rest, False)
        yield Consequence(DETERMINANT_ORDER, ordered, (at_most(0, between), at_most(small + between, large)))
        if any(x.has(sympy.log) for entry in entries_of(statement.conclusion) for x in words.coefficients(entry)):
            definite, rise = (Definite(low, True), Definite(high, True)), sympy.log(large) - sympy.log(small)
            yield Consequence(DETERMINANT_ORDER, (*definite, ordered[1]), (*definite, at_most(0, rise)))
            tangent = words.trace(words.times(words.inverse(low), rest))
            yield Consequence(LOG_DETERMINANT, definite, (*definite, at_most(rise, tangent)))


def _pairs(blocks: list[Block]) -> list[tuple[Block, Block]]:
    symmetric = [block for block in blocks if words.transpose(block) == block][:_MOST_MATRICES]
    return [(first, second) for first, second in permutations(symmetric, 2) if first.rows == second.rows]


def _mirrored(block: Block) -> Block | None:
    """The same polynomial in the other Gram matrix, if the block is one in that of a square letter."""
    for pivot in pivots_in(word for word, _ in block.terms):
        is_square_gram = len(pivot) == 2 and pivot[0].rows == pivot[0].columns
        if is_square_gram and all(word == pivot * (len(word) // 2) for word, _ in block.terms):
            return words.collect(block.rows, block.rows, ((word[::-1], scale) for word, scale in block.terms))
    return None
