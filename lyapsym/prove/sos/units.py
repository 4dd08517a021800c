"""Chooses the units in which a system's variables are best measured."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from flint import fmpq

from lyapsym.prove.sos.exponents import exponents
from lyapsym.prove.sos.facts import System, content

_PRIME_BITS = 14
_MAX_PRIMES = 8


def magnitudes(system: System) -> np.ndarray:
    """The binary logarithms of the variables at which the terms of each fact are most nearly equal."""
    rows, heights = _balance(system, lambda c: c.p.bit_length() - c.q.bit_length())
    size = rows.shape[1]
    return np.linalg.lstsq(np.concatenate([rows, np.eye(size) / 2]), np.concatenate([heights, np.zeros(size)]))[0]


def in_natural_units(system: System) -> System:
    """Rescales the variables, where that makes the coefficients much shorter.

    Facial reduction recognises short integer vectors, so a goal in awkward units would be harder than the same goal in
    plain ones. Each prime is balanced between the terms just as the magnitudes are.
    """
    if _height(system) < 8 * sum(map(len, system.polynomials)):
        return system
    parts = [c.p for p in filter(None, system.polynomials) for c in (p / content(p)).coeffs()[:40]]
    primes = Counter(prime for part in parts for prime, _ in part.factor_smooth(_PRIME_BITS))
    units = [fmpq(1)] * system.context.nvars()
    for prime, _ in primes.most_common(_MAX_PRIMES):
        rows, heights = _balance(system, partial(_multiplicity, prime))
        units = [unit * fmpq(prime) ** power for unit, power in zip(units, _whole_solution(rows, heights), strict=True)]
    pairs = list(zip(system.context.gens(), units, strict=True))
    rescaled = system.changed([x * unit for x, unit in pairs], [x / unit for x, unit in pairs])
    return rescaled if _height(rescaled) < 0.6 * _height(system) else system


def _balance(system: System, measure: Callable[[fmpq], int]) -> tuple[np.ndarray, np.ndarray]:
    """Equations on the logarithms of the units, which say that the terms of each fact measure the same."""
    rows, heights = [np.zeros((0, system.context.nvars()))], [np.zeros(0)]
    for polynomial in filter(None, system.polynomials):
        terms, measures = exponents(polynomial), np.array(list(map(measure, polynomial.coeffs())))
        rows.append(terms - terms.mean(axis=0))
        heights.append(measures.mean() - measures)
    return np.concatenate(rows), np.concatenate(heights)


def _whole_solution(rows: np.ndarray, heights: np.ndarray) -> list[int]:
    """An integer near-solution by least squares. It rounds one unknown at a time, as their common shift may be free."""
    solution = []
    for column in range(rows.shape[1]):
        solution.append(round(np.linalg.lstsq(rows[:, column:], heights, rcond=1e-9)[0][0]))
        heights = heights - solution[-1] * rows[:, column]
    return solution


def _multiplicity(prime: int, number: fmpq) -> int:
    whole, count = number.p * number.q, 0
    while whole % prime == 0:
        whole, count = whole // prime, count + 1
    return count if number.p % prime == 0 else -count


def _height(system: System) -> int:
    return sum(c.height_bits() for p in filter(None, system.polynomials) for c in (p / content(p)).coeffs())
