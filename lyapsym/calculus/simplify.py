"""Rewriting a formula as an equal one. The result may be defined at more points, never at fewer."""

from collections.abc import Iterable
from functools import lru_cache

import sympy
from sympy import Expr, S

from lyapsym.calculus.scalars import Absolute, Kink, nodes, symbols_in
from lyapsym.calculus.terms import from_term, to_term
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.terms import Term, mul, num

_LARGEST_FACTORED = 400


def fraction(expr: Expr) -> tuple[Expr, Expr]:
    """A numerator and denominator in lowest terms, both expanded."""
    try:
        ring = Ring(to_term(expr))
        numerator, denominator = ring.ratio(to_term(expr))
    except Rejected:
        return expr, S.One
    return from_term(ring.term(numerator), expr), from_term(ring.term(denominator), expr)


def expand(expr: Expr) -> Expr:
    numerator, denominator = fraction(expr)
    return numerator / denominator


@lru_cache(maxsize=1024)
def factor(expr: Expr) -> Expr:
    try:
        ring = Ring(to_term(expr))
        numerator, denominator = ring.ratio(to_term(expr))
    except Rejected:
        return expr
    if len(numerator) + len(denominator) > _LARGEST_FACTORED:
        return expr
    factors = [*_factors(ring, numerator, 1), *_factors(ring, denominator, -1)]
    return from_term(mul(factors), expr)


def _factors(ring: Ring, polynomial: Polynomial, sign: int) -> list[Term]:
    scale, factors = polynomial.factor()
    return [num(scale**sign), *(ring.term(part) ** (sign * int(k)) for part, k in factors)]


def merge_powers(expr: Expr) -> Expr:
    """`a^p * a^q` as `a^(p + q)`, which sympy leaves apart when the exponents are symbolic."""
    exponents: dict[Expr, Expr] = {}
    for part in sympy.Mul.make_args(expr):
        base, exponent = (part, S.One) if part.is_Rational else part.as_base_exp()
        exponents[base] = exponents.get(base, S.Zero) + exponent
    for base in [base for base in exponents if isinstance(base, Absolute)]:
        if exponents.get(base.args[0], S.One).is_even:
            exponents[base] += exponents.pop(base.args[0])
    return sympy.Mul(*(base ** (k if k.is_Rational else factor(k)) for base, k in exponents.items()))


@lru_cache(maxsize=1024)
def tidy(expr: Expr) -> Expr:
    """The shortest of a few equal forms."""
    if not expr.args:
        return expr
    if isinstance(expr, Kink):
        return expr.func(*map(tidy, expr.args))
    return min(expr, expand(expr) if expr.is_number else factor(expr), key=length)


def length(expr: Expr) -> int:
    sizes: dict[Expr, int] = {}
    for node in nodes(expr):
        sizes[node] = 1 + sum(sizes[argument] for argument in node.args)
    return sizes[expr]


def with_positive(expr: Expr, positive: Iterable[sympy.Symbol]) -> Expr:
    """Uses that these symbols are positive, so that `sqrt(G^2)` becomes `G`."""
    if not any(isinstance(node, Absolute) or (node.is_Pow and not node.exp.is_Integer) for node in nodes(expr)):
        return expr
    signed = {symbol: sympy.Symbol(symbol.name, positive=True) for symbol in symbols_in(expr) & set(positive)}
    plain = expr.xreplace({Absolute(symbol): symbol for symbol in signed})
    return plain.xreplace(signed).xreplace({new: old for old, new in signed.items()})
