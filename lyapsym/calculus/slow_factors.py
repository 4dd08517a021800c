"""Rates with factors that change more slowly than any power of time: logarithms, and bounded oscillations."""

from collections.abc import Iterator
from math import comb

import sympy
from flint import arb
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, all_of, below
from lyapsym.calculus.decay import Decay, Sure, in_time, line_of, terms_of, vanishes
from lyapsym.calculus.integrals import NO_CLOSED_FORM, Integral, on_one_line, scaled
from lyapsym.calculus.scalars import TIME, Absolute, Greatest, Least, power
from lyapsym.calculus.simplify import factor
from lyapsym.calculus.terms import to_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.enclosure import INFINITY, Enclosure

_WAVES = sympy.sin | sympy.cos
_HIGHEST_POWER = 8


def fades(expr: Expr, sure: Sure) -> Condition:
    """Where this holds, `expr` tends to 0: each term falls like a power or faster, and so beats its slow factors."""
    return all_of(vanishes(term) for fast, _ in _summands(expr) for term in terms_of(fast, sure))


def _is_slow(expr: Expr) -> bool:
    """Whether it grows no faster than a power of log(t), if it is defined for all large t."""
    if not in_time(expr) or (isinstance(expr, sympy.log) and expr.args[0].is_rational_function(TIME)):
        return True
    if expr.is_Add or expr.is_Mul or isinstance(expr, Absolute | Greatest | Least):
        return all(map(_is_slow, expr.args))
    if expr.is_Pow and expr.exp.is_Rational and expr.exp > 0:
        return _is_slow(expr.base)
    return all(end.is_finite() for end in Enclosure({to_term(TIME): (arb(1), INFINITY)})(to_term(expr)))


def is_fast(expr: Expr) -> bool:
    return not any(in_time(part) for part in expr.atoms(sympy.log, sympy.sin, sympy.cos, sympy.atan, sympy.tanh))


def _summands(expr: Expr) -> list[tuple[Expr, tuple[Expr, ...]]]:
    """Products that add up to `expr`: each is a formula in powers and exponentials, times some slow factors."""
    if is_fast(expr):
        return [(expr, ())]
    if expr.is_Add:
        return [summand for part in expr.args for summand in _summands(part)]
    if expr.is_Mul:
        factors = list(expr.args)
    elif expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _HIGHEST_POWER:
        factors = [expr.base] * int(expr.exp)
    elif isinstance(expr, sympy.exp) and expr.args[0].is_Add:
        factors = list(map(sympy.exp, expr.args[0].args))
    elif _is_slow(expr):
        return [(S.One, (expr,))]
    else:
        raise Unsupported("The limit of the rate in `t` could not be found.")
    products: list[tuple[Expr, tuple[Expr, ...]]] = [(S.One, ())]
    for each in factors:
        totals: dict[tuple[Expr, ...], Expr] = {}
        for fast, slow in _summands(each):
            for other_fast, other_slow in products:
                key = tuple(sorted((*slow, *other_slow), key=str))
                totals[key] = totals.get(key, S.Zero) + fast * other_fast
        products = [(fast, slow) for slow, fast in totals.items()]
    return products


def over_all_time(expr: Expr, sure: Sure) -> Integral:
    """Of powers of a + b*t times powers of its logarithm, and of t^m exp(-k t) times sines and cosines."""
    parts = [
        part
        for fast, slow in _summands(expr)
        for whole in terms_of(fast, sure)
        for term in on_one_line(whole)
        for part in (_with_waves(term, slow) if term.rate != 0 else [_with_logarithms(term, slow)])
    ]
    return Integral(sympy.Add(*(part.value for part in parts)), all_of(part.converges for part in parts))


def _with_logarithms(term: Decay, slow: tuple[Expr, ...]) -> Integral:
    if not term.factors:
        raise Unsupported(NO_CLOSED_FORM)
    (((a, b), p),) = term.factors
    logarithm, m = sympy.Mul(*slow).as_base_exp() if slow else (sympy.log(a + b * TIME), S.Zero)
    if not (isinstance(logarithm, sympy.log) and line_of(logarithm.args[0]) == (a, b) and m.is_Rational):
        raise Unsupported(NO_CLOSED_FORM)
    first, rise = sympy.log(a), factor(p + 1)
    if rise == 0 and m < -1:
        return scaled(term, -power(first, m + 1) / (b * (m + 1)), all_of([below(0, b), below(1, a)]))
    if rise == 0 or not m.is_Integer or m < 0:
        raise Unsupported(NO_CLOSED_FORM)
    by_parts = sympy.Add(*(sympy.ff(m, j) * first ** (m - j) / (-rise) ** (j + 1) for j in range(m + 1)))
    return scaled(term, power(a, rise) * by_parts / b, all_of([below(0, b), below(0, a), below(rise, 0)]))


def _with_waves(term: Decay, slow: tuple[Expr, ...]) -> Iterator[Integral]:
    """The integral of t^m exp(-k t) cos(c + w t) is the real part of m! exp(i c)/(k - i w)^(m + 1)."""
    angles = [(S.Zero, S.Zero)]
    for wave in slow:
        if not (isinstance(wave, _WAVES) and (line := line_of(wave.args[0]))) or len(slow) > _HIGHEST_POWER:
            raise Unsupported(NO_CLOSED_FORM)
        phase = line[0] - S.Pi / 2 * int(isinstance(wave, sympy.sin))
        angles = [(c + side * phase, w + side * line[1]) for c, w in angles for side in (1, -1)]
    n, k = int(term.degree) + 1, term.rate
    for c, w in dict.fromkeys(angles):
        real = sympy.Add(*(comb(n, j) * k ** (n - j) * w**j * sympy.cos(c + j * S.Pi / 2) for j in range(n + 1)))
        share = sympy.Rational(angles.count((c, w)), len(angles))
        yield scaled(term, share * sympy.factorial(n - 1) * real / (k**2 + w**2) ** n, below(0, k))
