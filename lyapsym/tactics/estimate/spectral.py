"""Answers an envelope between quadratics that vanish at one point, where the answer is an eigenvalue."""

from collections.abc import Iterator

from flint import fmpq, fmpq_mat

from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Ring, is_polynomial
from lyapsym.kernel.terms import ONE, ZERO, Term, num, variables
from lyapsym.tactics.estimate.coefficients import conjuncts
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope
from lyapsym.tactics.estimate.rounding import recognised, rounded_up

_MOST_VARIABLES = 1000
_MOST_EXACT = 16
"""Up to this order, a characteristic polynomial is quicker than importing numpy."""


def eigenvalue_bound(envelope: Envelope) -> Term | None:
    """The best h, rounded up if it is irrational, where the hypotheses leave every direction open."""
    hypotheses = list(conjuncts(envelope.hypotheses))
    level = ONE if envelope.level is None or envelope.weight.op != "num" else envelope.level
    terms = [*envelope.quantities, envelope.weight * level]
    names = variables(*terms)
    hypotheses = [condition for condition in hypotheses if not set(variables(condition)).isdisjoint(names)]
    if not is_polynomial(*terms, *hypotheses) or not 0 < len(names) <= _MOST_VARIABLES:
        return None
    if set(names) & set(envelope.params) or variables(*terms, *hypotheses) != names:
        return None
    try:
        factor = _Bowl(Ring(*terms), terms[-1], hypotheses).bound(terms[:-1])
    except Rejected:
        return None
    return ZERO if factor <= 0 else num(factor) if level is ONE else factor * LEVEL


class _Bowl:
    """A positive definite quadratic whose least value is 0. Raises `Rejected` at anything that does not fit."""

    def __init__(self, ring: Ring, divisor: Term, hypotheses: list[Term]) -> None:
        self._ring, self._height = ring, fmpq(1)
        if divisor.op == "num" and divisor is not ZERO and len(hypotheses) == 1 and hypotheses[0].op in (">", ">="):
            # A quantity is largest on the edge of an ellipsoid, where the bowl has a known height.
            edge = hypotheses.pop().args[0]
            self._find_bottom(-edge)
            top = ring.polynomial(edge)(*self._bottom)
            divisor, self._height = top - edge, top / divisor.value
        self._find_bottom(divisor)
        self._require_centred(divisor)
        for condition in hypotheses:
            if condition.op not in (">", ">="):
                raise Rejected("a hypothesis closes some directions")
            if ring.polynomial(condition.args[0])(*self._bottom) <= 0:
                self._require_centred(condition.args[0])
                _require_definite(self._hessian(condition.args[0]))

    def _hessian(self, term: Term) -> fmpq_mat:
        polynomial, count = self._ring.polynomial(term), len(self._ring.atoms)
        if polynomial.total_degree() > 2:
            raise Rejected("a term is not quadratic")
        hessian = fmpq_mat(count, count)
        for powers, coefficient in polynomial.terms():
            if len(places := [place for place, power in enumerate(powers) if power for _ in range(power)]) == 2:
                hessian[places[0], places[1]] += coefficient
        return hessian + hessian.transpose()

    def _gradient(self, term: Term, point: list[fmpq]) -> list[fmpq]:
        polynomial = self._ring.polynomial(term)
        return [polynomial.derivative(place)(*point) for place in range(len(point))]

    def _find_bottom(self, term: Term) -> None:
        self._curvature = self._hessian(term)
        _require_definite(self._curvature)
        slopes = self._gradient(term, [fmpq(0)] * self._curvature.nrows())
        self._bottom = self._curvature.solve(fmpq_mat([[-slope] for slope in slopes])).entries()

    def _require_centred(self, term: Term) -> None:
        if self._ring.polynomial(term)(*self._bottom) != 0 or any(self._gradient(term, self._bottom)):
            raise Rejected("a term does not vanish to second order at the bottom")

    def bound(self, quantities: list[Term]) -> fmpq:
        found = [fmpq(0)]
        for quantity in quantities:
            hessian = self._hessian(quantity) * self._height
            self._require_centred(quantity)
            found += _largest_ratios(hessian, self._curvature)
        return max(found)


def _largest_ratios(top: fmpq_mat, bottom: fmpq_mat) -> Iterator[fmpq]:
    """Yields upper bounds on eigenvalues of `top` relative to `bottom`, among them the largest if it is positive."""
    if top.nrows() > _MOST_EXACT:
        if (largest := _float_spectrum(top, bottom)[-1]) > 0:
            yield recognised(largest, above=1e-9) or rounded_up(largest, 0.005)
        return
    for factor, _ in bottom.solve(top).charpoly().factor()[1]:
        if factor.degree() == 1:
            yield -factor[0] / factor[1]
        elif (largest := max(float(root.real) for root, _ in factor.complex_roots())) > 0:
            yield rounded_up(largest, 0.005)


def _require_definite(matrix: fmpq_mat) -> None:
    if matrix.nrows() > _MOST_EXACT:
        _float_spectrum(matrix, matrix)
    elif not all(coefficient > 0 for coefficient in (-matrix).charpoly().coeffs()):
        raise Rejected("a quadratic is not positive definite")


def _float_spectrum(top: fmpq_mat, bottom: fmpq_mat) -> list[float]:
    import numpy as np

    try:
        upper, lower = (np.array(matrix.tolist(), float) for matrix in (top, bottom))
        whitening = np.linalg.inv(np.linalg.cholesky(lower))
        return np.linalg.eigvalsh(whitening @ upper @ whitening.T).tolist()
    except (np.linalg.LinAlgError, OverflowError) as error:
        raise Rejected("a quadratic is not positive definite, as far as floats can tell") from error
