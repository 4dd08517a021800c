"""Turns exact Gram matrices into a proof for the kernel."""

from dataclasses import dataclass
from math import prod

import numpy as np
from flint import fmpq

from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.positivstellensatz import Summand, positivstellensatz, ring_of_facts
from lyapsym.kernel.semidefinite import semidefinite_form
from lyapsym.kernel.terms import Term
from lyapsym.prove.search import Search
from lyapsym.prove.sos.blocks import Block, dot
from lyapsym.prove.sos.facts import Equality, Fact, Semidefinite, System, Vector, content, divide, variables_of

_SHARES = [fmpq(1, 2**bits) for bits in (1, 4, 12, 28, 60)]


@dataclass(frozen=True)
class Square:
    weight: fmpq
    fact: Fact
    root: Vector
    matrix: Semidefinite | None = None
    vanishing: bool = False
    """Whether the proof goes on with the hypothesis that this summand is zero."""


@dataclass(frozen=True)
class Identity:
    """Summands that add up to zero, modulo the equalities of the system."""

    system: System
    squares: list[Square]


def identity_of(system: System, blocks: list[Block], grams: list[np.ndarray]) -> Identity | None:
    """The identity that the Gram matrices give, or None unless they are all positive definite."""
    singled = _telling_elements(system, blocks)
    squares = []
    for position, (block, gram) in enumerate(zip(blocks, grams, strict=True)):
        elements = [element for place, element in singled if place == position]
        if len(gram) == 1 and gram[0, 0] > 0:
            squares.append(Square(gram[0, 0], block.fact, block.basis[0], block.matrix, vanishing=bool(elements)))
            continue
        # A definite matrix can spare a share of its diagonal, which makes summands of the telling elements alone.
        for share in _SHARES if elements else _SHARES[:1]:
            lessened = gram.copy()
            lessened[elements, elements] *= np.array([1 - share])
            if factors := _factored(lessened):
                break
        else:
            return None
        squares += [Square(share * gram[k, k], block.fact, block.basis[k], vanishing=True) for k in elements]
        squares += [Square(weight, block.fact, block.combination(row), block.matrix) for weight, row in factors]
    return Identity(system, squares)


def _telling_elements(system: System, blocks: list[Block]) -> list[tuple[int, int]]:
    """One basis element whose summand is strictly positive, or else those whose vanishing may finish the proof."""
    scalar = [(place, block) for place, block in enumerate(blocks) if block.matrix is None]
    for place, block in sorted(scalar, key=lambda pair: (not pair[1].pivotal, len(pair[1].basis))):
        for element, (root,) in enumerate(block.basis if block.fact.strict else ()):
            if _as_fact(system, root):
                return [(place, element)]
    chosen = [(place, block) for place, block in scalar if block.pivotal or not system.pivot.strict]
    return [(place, element) for place, block in chosen for element in range(len(block.basis))]


def _as_fact(system: System, root: Polynomial) -> Fact | None:
    """The product of strict facts that equals `root` up to a constant factor, or None."""
    factors = []
    for fact in system.inequalities:
        while fact.strict and variables_of(fact.polynomial) and len(root) and (root % fact.polynomial).is_zero():
            root /= fact.polynomial
            factors.append(fact)
    return prod(factors, start=system.unit) if root.is_constant() else None


def _factored(gram: np.ndarray) -> list[tuple[fmpq, list[fmpq]]] | None:
    """The LDL' factors of a Gram matrix as weights and rows, or None if it is not positive definite."""
    factors, size = [], len(gram)
    for step in range(size):
        weight = gram[0, 0]
        if weight <= 0:
            return None
        row = gram[0] / np.array([weight], dtype=object)
        factors.append((weight, [fmpq(0)] * step + row.tolist()))
        gram = gram[1:, 1:] - np.outer(gram[0, 1:], row[1:])
    return factors


def prove_with(goal: Goal, identity: Identity, search: Search) -> Proof | None:
    """Proves the goal by the identity. The search proves any minors, and the goal where the multiplier is zero."""
    ring, system, squares = ring_of_facts(goal), identity.system, identity.squares
    matrix = next((square.matrix for square in squares if square.matrix), None)
    if matrix is None:
        return _by_identity(goal, ring, system, squares, search)

    def terms(vector: Vector) -> tuple[Term, ...]:
        return tuple(ring.term(system.to_goal(entry)) for entry in vector)

    forms = [square for square in squares if square.matrix is matrix]
    data = tuple(map(terms, matrix.rows)), matrix.relation, tuple(terms(form.root) for form in forms)
    *minors, rest = semidefinite_form(goal, *data)
    squares = [square for square in squares if square.matrix is not matrix]
    for index, form in enumerate(forms, len(goal.hypotheses)):
        fact = form.fact * Fact(dot([dot(row, form.root) for row in matrix.rows], form.root), (index,), strict=False)
        squares.append(Square(form.weight, fact, (system.unit.polynomial,)))
    premises = [search.unheard().prove(minor) for minor in minors]
    premises.append(prove_with(rest, Identity(system, squares), search))
    return Proof(semidefinite_form.__name__, data, tuple(filter(None, premises))) if all(premises) else None


def _by_identity(goal: Goal, ring: Ring, system: System, squares: list[Square], search: Search) -> Proof | None:
    """Applies the kernel's rule, with integer coefficients in the roots and weight 1 on the first vanishing summand."""
    count = len(goal.hypotheses) + 1
    summands: list[Summand] = []
    vanishing = []
    for square in squares:
        fact, (root,) = square.fact, square.root
        if square.vanishing and (factor := _as_fact(system, root)):
            fact, root = fact * factor * factor, root / factor.polynomial
        if root := system.to_goal(root):
            vanishing += [len(summands)] if square.vanishing else []
            indices, divisor = tuple(sorted(index % count for index in fact.indices)), content(root)
            summands.append((square.weight * divisor**2, indices, ring.term(root / divisor)))
    if not vanishing:
        return None
    unit = summands[vanishing[0]][0]
    data = (
        tuple((weight / unit, indices, root) for weight, indices, root in summands),
        tuple((index % count, ring.term(cofactor / unit)) for index, cofactor in _cofactors(system, squares).items()),
        tuple(vanishing),
    )
    return search.apply(goal, positivstellensatz, *data)


def _cofactors(system: System, squares: list[Square]) -> dict[int, Polynomial]:
    """The multiples of the equalities that bring the sum of the squares to zero."""
    if not system.equalities:
        return {}
    total = sum(square.weight * square.fact.polynomial * square.root[0] ** 2 for square in squares)
    cofactors = divide(Equality(total, {}), system.equalities).cofactors
    return {index: system.to_goal(cofactor) for index, cofactor in cofactors.items() if len(cofactor)}
