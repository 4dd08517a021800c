"""Decides a polynomial goal by testing one rational point in each region where no sign changes.

Strict inequalities hold on an open set, so it is enough to test the cells of full dimension in a cylindrical
decomposition (McCallum, "Solving polynomial strict inequalities using cylindrical algebraic decomposition", 1993).
Where no leading coefficient, discriminant or resultant vanishes, the real roots in the next variable are continuous
and never meet, so the cells over one sample point are the cells over its whole region.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from flint import fmpq

from lyapsym.kernel.algebra import is_open, polynomials, violation
from lyapsym.kernel.evaluate import sign
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.logic import Goals
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients, factored, ring_of
from lyapsym.kernel.roots import isolation_cost, may_hold, refuse_long, separators, to_line
from lyapsym.kernel.terms import Term
from lyapsym.kernel.work import forgive_step

Meter = Callable[[float], None]
"""Is told the rough cost of each step in seconds, before it is taken, and may raise `Rejected`."""
Sample = dict[int, fmpq]
"""Values of generators, by index."""


def cells(goal: Goal) -> Goals:
    """Closes a goal with strict hypotheses and a weak conclusion, if no open cell holds a counterexample."""
    if open_counterexample(goal) is not None:
        raise Rejected("a cell holds a counterexample")
    return ()


def open_counterexample(goal: Goal, meter: Meter = refuse_long) -> Sample | None:
    ring = ring_of(goal)
    if not is_open(goal):
        raise Rejected("the counterexamples need not form an open set")
    levels = _project(_irreducible(polynomials(goal)), set(range(len(ring.atoms))), meter)
    return next(_lift(ring, violation(goal), levels, {}, meter), None)


def _irreducible(products: Iterable[Polynomial]) -> list[Polynomial]:
    return list({str(factor): factor for product in products for factor, _ in factored(product)[1]}.values())


def _project(factors: list[Polynomial], remaining: set[int], meter: Meter) -> list[tuple[int, list[Polynomial]]]:
    """Lists each generator, last eliminated first, with the polynomials whose roots bound its cells."""
    if not factors:
        return [(index, []) for index in sorted(remaining)]
    columns = zip(*(factor.degrees() for factor in factors), strict=True)
    index = min((max(column), sum(column), index) for index, column in enumerate(columns) if any(column))[-1]
    level = [factor for factor in factors if factor.degrees()[index]]
    lower = [factor for factor in factors if not factor.degrees()[index]]
    if any(sum(factor.degrees()) > factor.degrees()[index] for factor in level):
        pairs = [*((factor, factor.derivative(index)) for factor in level), *combinations(level, 2)]
        meter(sum(_resultant_cost(first, second, index) for first, second in pairs))
        lower += [coefficients(factor, index)[-1] for factor in level]
        lower += [factor.discriminant(index) for factor in level if factor.degrees()[index] > 1]
        lower += [first.resultant(second, index) for first, second in combinations(level, 2)]
    return [*_project(_irreducible(lower), remaining - {index}, meter), (index, level)]


def _resultant_cost(first: Polynomial, second: Polynomial, index: int) -> float:
    m, n = int(first.degrees()[index]), int(second.degrees()[index])
    size = 1.0
    for other, (a, b) in enumerate(zip(first.degrees(), second.degrees(), strict=True)):
        size *= 1 if other == index else int(a * n + b * m) + 1
    size = min(size, float(len(first)) ** min(n, 9) * float(len(second)) ** min(m, 9))
    bits = n * max(c.height_bits() for c in first.coeffs()) + m * max(c.height_bits() for c in second.coeffs())
    return 1e-4 + 2e-8 * size**1.4 * m * n * (1 + bits / 64)


def _lift(
    ring: Ring, condition: Term, levels: list[tuple[int, list[Polynomial]]], sample: Sample, meter: Meter
) -> Iterator[Sample]:
    def sign_of(term: Term) -> int | None:
        rest = ring.polynomial(term).subs(sample)
        return sign(rest.leading_coefficient()) if rest.is_constant() else None

    meter(3e-5)
    if not may_hold(condition, sign_of):
        forgive_step()
        return
    if not levels:
        yield sample
        return
    index, level = levels[0]
    lines = [to_line(factor.subs(sample), index) for factor in level]
    meter(isolation_cost(lines))
    for x in separators(lines):
        yield from _lift(ring, condition, levels[1:], sample | {index: x}, meter)
