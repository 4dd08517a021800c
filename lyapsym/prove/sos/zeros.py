"""Finds a rational point at which a goal is tight."""

from fractions import Fraction

import numpy as np
from flint import fmpq

from lyapsym.kernel.polynomials import Polynomial
from lyapsym.prove.sos.exponents import exponents
from lyapsym.prove.sos.facts import System

_STARTS = 16
_STEPS = 40
_DENOMINATORS = (1, 10, 1000, 10**5, 10**7)


def rational_zero(system: System, magnitudes: np.ndarray) -> list[fmpq] | None:
    """A point of the domain's closure where the pivot and its gradient vanish, preferring zero coordinates; or None."""
    pivot, size = system.pivot.polynomial, system.context.nvars()
    equations = [pivot, *(pivot.derivative(k) for k in range(size)), *(e.polynomial for e in system.equalities)]

    def is_zero(point: list[fmpq]) -> bool:
        return not any(equation(*point) for equation in equations) and all(
            fact.polynomial(*point) >= 0 for fact in system.inequalities
        )

    for approximation in _newton(equations, np.exp2(magnitudes)):
        for denominator in _DENOMINATORS:
            point = [fmpq(*Fraction(x).limit_denominator(denominator).as_integer_ratio()) for x in approximation]
            if is_zero(point):
                for k in range(size):
                    simpler = [*point[:k], fmpq(0), *point[k + 1 :]]
                    point = simpler if is_zero(simpler) else point
                if any(point):
                    return point
                break
    return None


def _newton(equations: list[Polynomial], scales: np.ndarray) -> np.ndarray:
    """The ends of Gauss-Newton runs that came near a common zero, nearest the origin first."""
    size = len(scales)
    polynomials = [part for p in equations for part in (p, *(p.derivative(k) for k in range(size)))]
    monomials, rows = np.unique(np.concatenate(list(map(exponents, polynomials))), axis=0, return_inverse=True)
    table = np.zeros((len(monomials), len(equations), size + 1))
    columns = np.repeat(np.arange(len(polynomials)), list(map(len, polynomials)))
    largest = [max(map(abs, equation.coeffs()), default=fmpq(1)) for equation in equations]
    table.reshape(len(monomials), -1)[rows, columns] = [
        float(c / largest[k // (size + 1)]) for k, p in enumerate(polynomials) for c in p.coeffs()
    ]
    points = np.random.default_rng(0).normal(size=(_STARTS, size)) * scales * 2
    points[::2] = np.abs(points[::2])
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            powers = points[:, :, None] ** np.arange(monomials.max() + 1)
            values = np.tensordot(powers[:, np.arange(size), monomials].prod(axis=2), table, 1)
            finite = np.isfinite(values).all(axis=(1, 2))
            points, values = points[finite], values[finite]
            points -= (np.linalg.pinv(values[:, :, 1:], rtol=1e-12) @ values[:, :, :1])[:, :, 0]
        points = points[np.abs(values[:, :, 0]).max(axis=1) < 1e-8]
    return points[np.argsort(np.abs(points).sum(axis=1))]
