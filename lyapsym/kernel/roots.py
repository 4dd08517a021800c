"""Decides a polynomial goal in one variable by isolating the real roots."""

from collections.abc import Callable, Iterable
from itertools import pairwise

from flint import fmpq, fmpq_poly, fmpz_poly

from lyapsym.kernel.algebra import polynomial_ring, relations, violation
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, sign
from lyapsym.kernel.goal import Goal, Rejected, TooLarge
from lyapsym.kernel.logic import Goals
from lyapsym.kernel.polynomials import Polynomial
from lyapsym.kernel.terms import RELATIONS, Term
from lyapsym.kernel.work import arithmetic, is_counted, spend

_MAX_SECONDS = 10


def refuse_long(seconds: float) -> None:
    if seconds > _MAX_SECONDS:
        raise TooLarge(f"one operation of a cell decomposition may have an estimated cost of at most {_MAX_SECONDS} s")


def univariate(goal: Goal) -> Goals:
    """Closes a goal in one variable that holds at and between the roots of its polynomials."""
    ring = polynomial_ring(goal)
    if len(ring.atoms) != 1:
        raise Rejected("the goal must have one variable")
    condition = violation(goal)
    lines = {term: to_line(ring.polynomial(term), 0) for (term,) in (part.args for part in relations(condition))}
    refuse_long(isolation_cost(list(lines.values())))
    simple = {term: _squarefree(line) for term, line in lines.items()}
    points = separators(lines.values())
    tables = [{term: sign(line(x)) for term, line in lines.items()} for x in points]
    for left, right in pairwise(points):
        tables.append(
            {t: sign(line(left)) if simple[t](left) * simple[t](right) > 0 else 0 for t, line in lines.items()}
        )
    if any(may_hold(condition, table.get) for table in tables):
        raise Rejected("the goal fails at or between roots")
    return ()


def may_hold(condition: Term, sign_of: Callable[[Term], int | None]) -> bool:
    spend(1)
    if condition.op in RELATIONS:
        found = sign_of(condition.args[0])
        return found is None or found in SIGNS_ALLOWED[condition.op]
    return (all if condition.op == "and" else any)(may_hold(part, sign_of) for part in condition.args)


def isolation_cost(lines: list[fmpq_poly]) -> float:
    degree = sum(max(0, line.degree()) for line in lines)
    bits = sum(line.numer().height_bits() for line in lines)
    return 5e-5 * degree + 3e-9 * degree**2.5 * (30 + bits**0.8)


def to_line(polynomial: Polynomial, index: int) -> fmpq_poly:
    """Converts a polynomial in which only generator `index` occurs to a univariate one."""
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
    """An upper bound on the number of roots between `left` and `right`, which is exact if it is 0 or 1."""
    if is_counted():
        bits = line.numer().height_bits() + line.degree() * max(left.height_bits(), right.height_bits())
        spend(10 + line.length() * (1 + line.length() * bits / 50_000) + arithmetic(bits))
    on_unit_interval = line(fmpq_poly([left, right - left])).numer()
    on_half_line = fmpz_poly(on_unit_interval.coeffs()[::-1])(fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in on_half_line.coeffs() if c != 0))
