"""Keeps out of a relaxation whatever may be undefined, as a fact about it would assume that it is defined."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from sympy import Expr

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import (
    Condition,
    Statement,
    at_most,
    parts_of,
    sure_parts,
)
from lyapsym.calculus.guards import inverted_in, invertible
from lyapsym.calculus.matrices.notation import Notation
from lyapsym.calculus.matrices.quantities import atoms_in
from lyapsym.calculus.scalars import Absolute, nodes
from lyapsym.calculus.substitution import entries_inside, visible_parts
from lyapsym.calculus.words import Block, Entry, coefficients


def needs(statement: Statement) -> list[Condition]:
    """What makes the matrices of the conclusion exist, where the hypotheses do not show that they do."""
    doubtful = parts_of(statement.conclusion) - sure_parts(statement.hypotheses)
    inverses = [invertible(Array.single(block)).condition for block in inverted_in(doubtful)]
    in_branches = doubtful - sure_parts([statement.conclusion])
    return [*inverses, *map(_is_defined, _partial(entries_inside(in_branches)))]


def without_doubtful_hypotheses(statement: Statement) -> Statement:
    """Drops each hypothesis with a matrix that may not exist. The conclusion's `needs` must be proved already."""
    existing = sure_parts(statement.hypotheses) | parts_of(statement.conclusion)

    def is_safe(hypothesis: Condition) -> bool:
        doubtful = parts_of(hypothesis) - existing
        return not inverted_in(doubtful) and not _partial(entries_inside(doubtful))

    return Statement(tuple(filter(is_safe, statement.hypotheses)), statement.conclusion)


def defined_notation(notation: Notation, holds: Callable[[Condition], bool]) -> Notation:
    """Drops what may be undefined: the spec may write `B + A/c` in one place, and allow `c = 0` in another."""

    def is_usable(block: Block) -> bool:
        found = _partial([block, *entries_inside(visible_parts(block))])
        return all(not atoms_in(node) and holds(_is_defined(node)) for node in found)

    sums = (s for s in notation.sums if all(atoms_in(node) or holds(_is_defined(node)) for node in _partial([s])))
    return replace(notation, blocks=tuple(filter(is_usable, notation.blocks)), sums=tuple(sums))


def _is_defined(expr: Expr) -> Condition:
    return at_most(0, Absolute(expr))


def _partial(entries: Iterable[Entry]) -> list[Expr]:
    """The quotients, roots and functions in these scalars, or in the coefficients of these blocks."""
    found = (node for entry in entries for scalar in coefficients(entry) for node in nodes(scalar))
    return list(dict.fromkeys(n for n in found if not (n.is_Add or n.is_Mul or n.is_number or n.is_polynomial())))
