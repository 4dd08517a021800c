"""Means of polynomials times `exp`, `sin`, `cos`, `sinh` and `cosh` of formulas that are affine in the noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.derivatives import differentiate, gradient
from lyapsym.calculus.points import Slot
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import Part, Substitution, all_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Entry, Letter

PolynomialMean = Callable[[Expr], Expr | None]
"""None for a formula that is no polynomial in the noise."""

_MOST_WAVES = 256
_IMAGINARY = sympy.Symbol("#imaginary")


@dataclass(frozen=True)
class Wave:
    """scale * exp(growth) * cos(phase)."""

    scale: Expr
    growth: Expr = S.Zero
    phase: Expr = S.Zero


class ExponentialMeans:
    def __init__(self, key: Part, polynomial_mean: PolynomialMean) -> None:
        self._key, self._polynomial_mean = key, polynomial_mean
        self._no_closed_form = Unsupported(
            f"The expectation over `{key.name}` has no closed form that is known here: the formula is no polynomial "
            "in it, nor one times `exp`, `sin` or `cos` of a linear function."
        )

    def _split(self, expr: Expr) -> list[Wave]:
        """Waves with that sum, whose scales are polynomials in the noise."""
        if self._polynomial_mean(expr) is not None:
            return [Wave(expr)]
        if expr.is_Add:
            return [wave for term in expr.args for wave in self._split(term)]
        if expr.is_Mul:
            return reduce(self._product, map(self._split, expr.args))
        if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp < _MOST_WAVES:
            return reduce(self._product, [self._split(expr.base)] * int(expr.exp))
        if isinstance(expr, sympy.exp):
            return [Wave(S.One, expr.args[0])]
        if isinstance(expr, sympy.cos | sympy.sin):
            return [Wave(S.One, phase=expr.args[0] - S.Pi / 2 * int(isinstance(expr, sympy.sin)))]
        if isinstance(expr, sympy.cosh | sympy.sinh):
            return [Wave(S.Half, expr.args[0]), Wave(S.Half if expr.func is sympy.cosh else -S.Half, -expr.args[0])]
        raise self._no_closed_form

    def _product(self, left: list[Wave], right: list[Wave]) -> list[Wave]:
        scales: dict[tuple[Expr, Expr], Expr] = {}
        for a, b, sign in ((a, b, sign) for a in left for b in right for sign in (1, -1)):
            phase = a.phase + sign * b.phase
            shape = a.growth + b.growth, -phase if phase.could_extract_minus_sign() else phase
            scales[shape] = scales.get(shape, S.Zero) + a.scale * b.scale / 2
        if len(scales) > _MOST_WAVES:
            raise Unsupported("The expectation is too large to expand.")
        return [Wave(scale, *shape) for shape, scale in scales.items()]

    def _slope(self, expr: Expr) -> Entry:
        if self._polynomial_mean(expr) is not None:
            slope = gradient(expr, (Slot(self._key),)).entries[0]
            if self._key not in all_parts(slope):
                return slope
        raise self._no_closed_form

    def normal_mean(self, expr: Expr) -> Expr:
        """Completing the square gives E[p(x) exp(<s, x>)] = exp(<s, s>/2) E[p(x + s)], for complex s too.

        A wave is the real part of that, at s = u + i c.
        """
        key, terms = self._key, []
        whole = words.block_of(key) if isinstance(key, Letter) else key
        at_zero = Substitution({key: words.times(S.Zero, whole)})
        for wave in self._split(expr):
            u, c = self._slope(wave.growth), self._slope(wave.phase)
            shifted = Substitution({key: words.total([whole, u, words.times(_IMAGINARY, c)])})(wave.scale)
            size = sympy.exp(expand(at_zero(wave.growth) + (words.inner(u, u) - words.inner(c, c)) / 2))
            phase = expand(at_zero(wave.phase) + words.inner(u, c))
            for k, derivative in enumerate(_derivatives(self._polynomial_mean(shifted), _IMAGINARY)):
                coefficient = derivative.xreplace({_IMAGINARY: S.Zero}) / sympy.factorial(k)
                terms.append(coefficient * size * sympy.cos(phase + k * S.Pi / 2))
        return sympy.Add(*terms)

    def integral(self, expr: Expr, low: Expr, high: Expr, plain: Callable[[Expr], Expr]) -> Expr:
        """By parts, p(x) exp(s x) has the primitive exp(s x) (p/s - p'/s^2 + ...). `plain` integrates where s = 0."""
        terms = []
        for wave in self._split(expr):
            u, c = self._slope(wave.growth), self._slope(wave.phase)
            if not (isinstance(u, sympy.Rational) and isinstance(c, sympy.Rational)):
                raise self._no_closed_form
            if u == c == 0:
                ends = Substitution({self._key: S.Zero})
                terms.append(plain(wave.scale) * sympy.exp(ends(wave.growth)) * sympy.cos(ends(wave.phase)))
                continue
            real, imaginary, square = S.NegativeOne, S.Zero, u**2 + c**2
            at_low, at_high = (Substitution({self._key: end}) for end in (low, high))
            for derivative in _derivatives(wave.scale, self._key):
                real, imaginary = -(real * u + imaginary * c) / square, -(imaginary * u - real * c) / square
                turned = real * sympy.cos(wave.phase) - imaginary * sympy.sin(wave.phase)
                primitive = derivative * sympy.exp(wave.growth) * turned
                terms.append(words.minus(at_high(primitive), at_low(primitive)))
        return sympy.Add(*terms)


def _derivatives(polynomial: Expr, symbol: sympy.Symbol) -> Iterator[Expr]:
    while polynomial != 0:
        yield polynomial
        polynomial = differentiate(polynomial, symbol)
