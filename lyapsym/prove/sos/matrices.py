"""Recognises a positive semidefinite matrix in the hypotheses that bound its minors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, islice, permutations

from flint import fmpq_mat
from flint.utils.flint_exceptions import DomainError

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.kernel.semidefinite import MAX_MATRIX_SIZE, Matrix, determinant
from lyapsym.prove.sos.facts import Fact, Semidefinite, System, Vector, ray, variables_of

_MAX_COLUMNS = 60


def with_matrices(system: System) -> System:
    stated = {ray(fact.polynomial): fact for fact in system.inequalities}
    found: list[Semidefinite] = []
    for fact in sorted(system.inequalities, key=lambda fact: fact.polynomial.total_degree()):
        if not any(fact.indices in matrix.minors for matrix in found):
            largest_first = reversed(list(_borderings(system, [[fact.polynomial]])))
            found += islice(filter(None, (_if_semidefinite(matrix, stated) for matrix in largest_first)), 1)
    return replace(system, matrices=tuple(found))


def _if_semidefinite(matrix: Matrix, stated: dict[str, Fact]) -> Semidefinite | None:
    everything = tuple(range(len(matrix)))
    subsets = [subset for size in everything for subset in combinations(everything, size + 1)]
    minors = {subset: stated.get(ray(determinant(matrix, subset))) for subset in subsets}
    strict = [(fact := minors[everything[: size + 1]]) and fact.strict for size in everything[:-1]]
    if not (all(strict) or all(minors.values())):
        return None
    indices = frozenset(fact.indices for fact in minors.values() if fact)
    return Semidefinite(tuple(map(tuple, matrix)), ">" if all(strict) else ">=", indices)


def _borderings(system: System, matrix: Matrix) -> Iterator[Matrix]:
    """Yields ever larger matrices, adding a row and a column at a time so that each leading minor is a constraint."""
    minor = determinant(matrix, tuple(range(len(matrix))))
    for fact in system.constraints if len(matrix) < MAX_MATRIX_SIZE else ():
        wanted = fact.polynomial
        grows = wanted.total_degree() > minor.total_degree() > 0 and set(variables_of(minor)) < set(
            variables_of(wanted)
        )
        if grows and (larger := _bordered(system, matrix, minor, wanted)):
            yield larger
            yield from _borderings(system, larger)
            return


def _bordered(system: System, matrix: Matrix, minor: Polynomial, wanted: Polynomial) -> Matrix | None:
    """The matrix with one more row and column, whose determinant is a positive multiple of `wanted`, or None.

    That determinant is `minor * corner` plus a form in the new column, so the remainders by `minor` must agree.
    """
    remainder = wanted % minor
    for entries in islice(_columns(system, matrix, minor, wanted), _MAX_COLUMNS if remainder else 0):
        column = _rescaled(matrix, entries, minor, remainder)
        form = _form(matrix, column)
        if ray(form % minor) == ray(remainder):
            ratio = (form % minor).leading_coefficient() / remainder.leading_coefficient()
            corner = (ratio * wanted - form) / minor
            return _with_border(matrix, column, corner) if corner else None
    return None


def _with_border(matrix: Matrix, column: Sequence[Polynomial], corner: Polynomial) -> Matrix:
    return [[*row, entry] for row, entry in zip(matrix, column, strict=True)] + [[*column, corner]]


def _form(matrix: Matrix, column: Sequence[Polynomial]) -> Polynomial:
    return determinant(_with_border(matrix, column, 0 * column[0]), tuple(range(len(matrix) + 1)))


def _rescaled(matrix: Matrix, entries: Vector, minor: Polynomial, remainder: Polynomial) -> Vector:
    """Scales the entries of a new column so that its form matches `remainder`, by solving for products of the
    scales."""
    pairs = list(combinations_with_replacement(range(len(entries)), 2))
    forms = {pair: _form(matrix, [entry * (k in pair) for k, entry in enumerate(entries)]) % minor for pair in pairs}
    parts = [forms[i, j] if i == j else forms[i, j] - forms[i, i] - forms[j, j] for i, j in pairs]
    monomials = list(dict.fromkeys(monomial for part in parts for monomial in part.monoms()))
    table = fmpq_mat(
        len(monomials), len(parts) + 1, [p[monomial] for monomial in monomials for p in (*parts, remainder)]
    )
    solved, rank = table.rref()
    if rank != len(parts) or solved[rank - 1, rank - 1] != 1 or not solved[0, rank]:
        return entries
    return tuple(entry * (solved[k, rank] / solved[0, rank]) for k, entry in enumerate(entries))


def _columns(system: System, matrix: Matrix, minor: Polynomial, wanted: Polynomial) -> Iterator[Vector]:
    fresh = set(variables_of(wanted)) - set(variables_of(minor))
    pool = [system.context.gen(variable) for variable in sorted(fresh)]
    pool += [
        r for r in system.residuals if fresh & set(variables_of(r)) and 2 * r.total_degree() <= wanted.total_degree()
    ]
    if len(matrix) == 1:
        for square in _possible_squares(system, minor, wanted):
            try:
                pool.insert(0, (square / square.leading_coefficient()).sqrt())
            except (DomainError, ZeroDivisionError):
                continue
    return permutations(pool, len(matrix))


def _possible_squares(system: System, first: Polynomial, wanted: Polynomial) -> Iterator[Polynomial]:
    """Candidates for c^2, where `wanted` is a multiple of `first * b - c^2`."""
    yield wanted % first
    for fact in system.inequalities:
        if fact.polynomial.total_degree() + first.total_degree() >= wanted.total_degree():
            diagonal = first * fact.polynomial
            shared = {diagonal[monomial] / coefficient for monomial, coefficient in wanted.terms()}
            yield from (diagonal - ratio * wanted for ratio in sorted(shared)[-4:] if ratio > 0)
