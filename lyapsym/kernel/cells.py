"""Decides a polynomial goal by testing one rational point in each region where no sign changes.

Strict inequalities hold on an open set, so it is enough to test the cells of full dimension in a cylindrical
decomposition (McCallum, "Solving polynomial strict inequalities using cylindrical algebraic decomposition", 1993).
Where no leading coefficient, discriminant or resultant vanishes, the real roots in the next variable are continuous
and never meet, so the cells over one sample point are the cells over its whole region.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, pairwise

from flint import fmpq, fmpq_poly, fmpz_poly

from lyapsym.kernel.algebra import is_open, polynomial_ring, polynomials, relations, violation
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, sign
from lyapsym.kernel.goal import Goal, Rejected, TooLarge
from lyapsym.kernel.logic import Goals
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients, factored, ring_of
from lyapsym.kernel.terms import RELATIONS, Term
from lyapsym.kernel.work import arithmetic, forgive_step, is_counted, spend

Meter = Callable[[float], None]
"""Is told the rough cost of each step in seconds, before it is taken, and may raise `Rejected`."""
Sample = dict[int, fmpq]
"""Values of generators, by index."""

_MAX_SECONDS = 10


def _refuse_long(seconds: float) -> None:
    if seconds > _MAX_SECONDS:
        raise TooLarge(f"one operation of a cell decomposition may have an estimated cost of at most {_MAX_SECONDS} s")


def cells(goal: Goal) -> Goals:
    """The hypotheses are strict, the conclusion is not, and no open cell holds a counterexample."""
    if open_counterexample(goal) is not None:
        raise Rejected("a cell holds a counterexample")
    return ()


def univariate(goal: Goal) -> Goals:
    """The goal has one variable, and holds at and between the roots of its polynomials."""
    ring = polynomial_ring(goal)
    if len(ring.atoms) != 1:
        raise Rejected("the goal must have one variable")
    condition = violation(goal)
    lines = {term: to_line(ring.polynomial(term), 0) for (term,) in (part.args for part in relations(condition))}
    _refuse_long(isolation_cost(list(lines.values())))
    simple = {term: _squarefree(line) for term, line in lines.items()}
    points = separators(lines.values())
    tables = [{term: sign(line(x)) for term, line in lines.items()} for x in points]
    for left, right in pairwise(points):
        tables.append(
            {t: sign(line(left)) if simple[t](left) * simple[t](right) > 0 else 0 for t, line in lines.items()}
        )
    if any(_may_hold(condition, table.get) for table in tables):
        raise Rejected("the goal fails at or between roots")
    return ()


def open_counterexample(goal: Goal, meter: Meter = _refuse_long) -> Sample | None:
    ring = ring_of(goal)
    if not is_open(goal):
        raise Rejected("the counterexamples need not form an open set")
    levels = _project(_irreducible(polynomials(goal)), set(range(len(ring.atoms))), meter)
    return next(_lift(ring, violation(goal), levels, {}, meter), None)


def _may_hold(condition: Term, sign_of: Callable[[Term], int | None]) -> bool:
    spend(1)
    if condition.op in RELATIONS:
        found = sign_of(condition.args[0])
        return found is None or found in SIGNS_ALLOWED[condition.op]
    return (all if condition.op == "and" else any)(_may_hold(part, sign_of) for part in condition.args)


def _irreducible(products: Iterable[Polynomial]) -> list[Polynomial]:
    return list({str(factor): factor for product in products for factor, _ in factored(product)[1]}.values())


def _project(factors: list[Polynomial], remaining: set[int], meter: Meter) -> list[tuple[int, list[Polynomial]]]:
    """Each remaining generator, the last to be eliminated first, with the polynomials whose roots bound its cells."""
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
    if not _may_hold(condition, sign_of):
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


def isolation_cost(lines: list[fmpq_poly]) -> float:
    degree = sum(max(0, line.degree()) for line in lines)
    bits = sum(line.numer().height_bits() for line in lines)
    return 5e-5 * degree + 3e-9 * degree**2.5 * (30 + bits**0.8)


def to_line(polynomial: Polynomial, index: int) -> fmpq_poly:
    """A polynomial in which only generator `index` occurs, as a univariate one."""
    by_degree = {int(powers[index]): coefficient for powers, coefficient in polynomial.terms()}
    return fmpq_poly([by_degree.get(degree, 0) for degree in range(max(by_degree, default=0) + 1)])


def _squarefree(line: fmpq_poly) -> fmpq_poly:
    return line if line.is_zero() else line // line.gcd(line.derivative())


def separators(lines: Iterable[fmpq_poly]) -> list[fmpq]:
    """One point in each of the open intervals into which the real roots of `lines` cut the line, in order."""
    product = fmpq_poly([1])
    for line in lines:
        product *= 1 if line.is_zero() else line
    product = _squarefree(product)
    *lower, top = (abs(c).bit_length() for c in product.numer().coeffs())
    # By Fujiwara's bound, each root is less than twice the greatest |a[n-k]/a[n]|^(1/k).
    bound = fmpq(2) ** (2 + max([0, *((bits - top + 1) // k for k, bits in enumerate(reversed(lower), 1))]))
    points, intervals = [-bound], [(-bound, bound)]
    while intervals:
        left, right = intervals.pop()
        roots = _descartes_bound(product, left, right)
        if roots == 1:
            points.append(right)
        elif roots > 1:
            middle = (left + right) / 2
            while product(middle) == 0:
                middle = (middle + right) / 2
            intervals += [(middle, right), (left, middle)]
    return points


def _descartes_bound(line: fmpq_poly, left: fmpq, right: fmpq) -> int:
    """At least the number of roots between `left` and `right`, and equal to it if it is 0 or 1."""
    if is_counted():
        bits = line.numer().height_bits() + line.degree() * max(left.height_bits(), right.height_bits())
        spend(10 + line.length() * (1 + line.length() * bits / 50_000) + arithmetic(bits))
    on_unit_interval = line(fmpq_poly([left, right - left])).numer()
    on_half_line = fmpz_poly(on_unit_interval.coeffs()[::-1])(fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in on_half_line.coeffs() if c != 0))
