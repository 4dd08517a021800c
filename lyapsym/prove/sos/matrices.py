"""Recognises a positive semidefinite matrix in the hypotheses that bound its minors."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice, permutations, product

from flint.utils.flint_exceptions import DomainError

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.kernel.positivstellensatz import MAX_MATRIX_SIZE, Matrix, determinant
from lyapsym.prove.sos.system import Semidefinite, System, ray, variables_of

_MAX_COLUMNS = 400


def with_matrices(system: System) -> System:
    found: list[Semidefinite] = []
    explained: set[str] = set()
    chains = [chain for fact in system.inequalities for chain in _chains(system, [[fact.polynomial]], fact.strict)]
    for matrix, strict in sorted(chains, key=lambda chain: -len(chain[0])):
        everything = tuple(range(len(matrix)))
        subsets = [subset for size in everything for subset in combinations(everything, size + 1)]
        minors = [ray(determinant(matrix, subset)) for subset in subsets]
        stated = {ray(fact.polynomial): fact.strict for fact in system.inequalities}
        if minors[-1] not in explained and (
            strict or stated.keys() >= set(minors) or (len(minors) == 3 and stated[minors[0]])
        ):
            explained.update(minors)
            found.append(Semidefinite(tuple(map(tuple, matrix)), ">" if strict else ">="))
    return replace(system, matrices=tuple(found))


def _chains(system: System, matrix: Matrix, strict: bool) -> Iterator[tuple[Matrix, bool]]:
    """The matrices that border this one, a row at a time, so that each leading minor is a constraint."""
    if len(matrix) == MAX_MATRIX_SIZE:
        return
    minor = determinant(matrix, tuple(range(len(matrix))))
    for fact in system.constraints:
        if fact.polynomial.total_degree() > minor.total_degree() > 0 and set(variables_of(minor)) < set(
            variables_of(fact.polynomial)
        ):
            larger = _bordered(system, matrix, minor, fact.polynomial)
            if larger:
                yield larger, strict and fact.strict
                yield from _chains(system, larger, strict and fact.strict)


def _bordered(system: System, matrix: Matrix, minor: Polynomial, wanted: Polynomial) -> Matrix | None:
    """The determinant is `minor * corner` plus a form in the new column, so the remainders by `minor` must agree."""
    remainder = wanted % minor
    for column in islice(_columns(system, matrix, minor, wanted), _MAX_COLUMNS if len(remainder) else 0):
        larger = [[*row, entry] for row, entry in zip(matrix, column, strict=True)] + [[*column, 0 * minor]]
        form = determinant(larger, tuple(range(len(larger))))
        if ray(form % minor) == ray(remainder):
            ratio = (form % minor).leading_coefficient() / remainder.leading_coefficient()
            larger[-1][-1] = (ratio * wanted - form) / minor
            return larger if len(larger[-1][-1]) else None
    return None


def _columns(system: System, matrix: Matrix, minor: Polynomial, wanted: Polynomial) -> Iterator[list[Polynomial]]:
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
    for entries in permutations(pool, len(matrix)):
        for signs in product((1, -1), repeat=len(matrix) - 1):
            yield [sign * entry for sign, entry in zip((1, *signs), entries, strict=True)]


def _possible_squares(system: System, first: Polynomial, wanted: Polynomial) -> Iterator[Polynomial]:
    """Candidates for c^2, where `wanted` is a multiple of `first * b - c^2`."""
    yield wanted % first
    for fact in system.inequalities:
        if fact.polynomial.total_degree() + first.total_degree() >= wanted.total_degree():
            diagonal = first * fact.polynomial
            shared = {diagonal[monomial] / coefficient for monomial, coefficient in wanted.terms()}
            yield from (diagonal - ratio * wanted for ratio in sorted(shared)[-4:] if ratio > 0)
