"""Charges for operations on polynomials, from the sizes of their operands, before FLINT is called."""

from functools import reduce
from math import comb

from flint import fmpq, fmpq_mpoly

from lyapsym.kernel.work import arithmetic, is_counted, spend

_PAIRS_PER_MONOMIAL = 50
"""FLINT multiplies this many pairs of monomials in the time that it takes to make and measure one."""
_FEW_PAIRS = 100


def monomials_up_to(degree: int, *polynomials: fmpq_mpoly) -> int:
    """The number of monomials of at most this degree, in the generators that these polynomials use."""
    spend(polynomials[0].context().nvars() / 2)
    used = sum(max(column) > 0 for column in zip(*(p.degrees() for p in polynomials), strict=True))
    return comb(used + max(degree, 0), used)


def spend_on_pass(p: fmpq_mpoly, q: fmpq_mpoly) -> None:
    """Charges for a sum, or for anything else that goes through both polynomials once."""
    if is_counted():
        _spend(p, len(p) + len(q), _span(p) + _span(q))


def spend_on_product(p: fmpq_mpoly, q: fmpq_mpoly) -> None:
    if is_counted():
        size = pairs = len(p) * len(q)
        if pairs > _FEW_PAIRS:
            size = min(pairs, monomials_up_to(int(p.total_degree() + q.total_degree()), p, q))
        _spend(p, size + pairs / _PAIRS_PER_MONOMIAL, _span(p) + _span(q))


def spend_on_power(p: fmpq_mpoly, exponent: int, monomials: int) -> None:
    if is_counted():
        _spend(p, monomials * (1 + len(p) / _PAIRS_PER_MONOMIAL), (_span(p) + len(p).bit_length()) * exponent)


def spend_on_division(p: fmpq_mpoly, q: fmpq_mpoly, times: int = 1) -> None:
    """Charges for a division, whose quotient can be far longer than p, as that of x^n - 1 by x - 1 is."""
    if is_counted() and p:
        directions = min(sum(degree > 0 for degree in q.degrees()), len(q) - 1)
        degree, highest = int(p.total_degree()), int(max(p.degrees()))
        growth = max([1, *((min(highest, degree // k) // 3) ** k for k in range(1, directions + 1))])
        _spend(p, times * min(len(p) * growth, monomials_up_to(degree, p, q)), _span(p) + _span(q))


def _span(p: fmpq_mpoly) -> int:
    """About the bits of the longest coefficient over the common denominator, which is how FLINT holds them."""
    if len(p) < 2:
        return p.leading_coefficient().height_bits()
    numbers = p.coeffs()
    return max(map(fmpq.height_bits, numbers)) + reduce(fmpq.gcd, numbers).q.bit_length()


def _spend(like: fmpq_mpoly, monomials: float, bits: int) -> None:
    """Charges for this many monomials in the ring of `like`, with coefficients of this many bits."""
    spend((2 + min(monomials, 1e18)) * (0.4 + like.context().nvars() / 200 + arithmetic(bits) + bits / 1600))
