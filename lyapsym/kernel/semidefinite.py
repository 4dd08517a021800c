"""The rule that a polynomial matrix is semidefinite, by its minors."""

from dataclasses import replace
from itertools import combinations

from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals
from lyapsym.kernel.polynomials import Polynomial, product
from lyapsym.kernel.positivstellensatz import lemma_about, ring_of_facts
from lyapsym.kernel.terms import Term, compare

Matrix = list[list[Polynomial]]

MAX_MATRIX_SIZE = 5


def determinant(matrix: Matrix, indices: tuple[int, ...], columns: tuple[int, ...] | None = None) -> Polynomial:
    """The determinant of the submatrix with these rows, and by default the same columns."""
    columns = columns or indices
    row = matrix[indices[0]]
    if len(indices) == 1:
        return row[columns[0]]
    return sum(
        (-1) ** k * product(row[column], determinant(matrix, indices[1:], columns[:k] + columns[k + 1 :]))
        for k, column in enumerate(columns)
    )


def semidefinite_form(
    goal: Goal, entries: tuple[tuple[Term, ...], ...], relation: str, vectors: tuple[tuple[Term, ...], ...]
) -> Goals:
    """Sylvester's criterion: v'Mv >= 0 for each vector v, if the determinant of the symmetric matrix M is >= 0, and
    either its other leading minors are > 0 or its other principal minors are >= 0, as `relation` says.

    The minors come first, then the goal with a new hypothesis for each vector.
    """
    ring, size = ring_of_facts(goal), len(entries)
    matrix = [[ring.polynomial(entry) for entry in row] for row in entries]
    if not 0 < size <= MAX_MATRIX_SIZE or matrix != [list(column) for column in zip(*matrix, strict=True)]:
        raise Rejected("the matrix is too large, or not symmetric")
    subsets = {
        ">": [tuple(range(k)) for k in range(1, size)],
        ">=": [subset for k in range(1, size) for subset in combinations(range(size), k)],
    }[relation]
    minors = [lemma_about(goal, ring.term(determinant(matrix, rows)), relation) for rows in subsets]
    minors.append(lemma_about(goal, ring.term(determinant(matrix, tuple(range(size)))), ">="))
    forms = []
    for vector in vectors:
        v = [ring.polynomial(entry) for entry in vector]
        form = sum(product(product(v[i], v[j]), matrix[i][j]) for i in range(size) for j in range(size))
        forms.append(compare(ring.term(form), ">="))
    return *minors, replace(goal, hypotheses=(*goal.hypotheses, *forms))
