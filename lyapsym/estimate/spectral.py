"""Envelopes between quadratics that vanish at one point. The answer is an eigenvalue, found without floats."""

from flint import fmpq, fmpq_mat

from lyapsym.estimate.coefficients import conjuncts
from lyapsym.estimate.envelope import LEVEL, Envelope
from lyapsym.estimate.rounding import rounded_up
from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Ring, is_polynomial
from lyapsym.kernel.terms import ONE, ZERO, Term, num, variables

_MOST_VARIABLES = 16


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
        polynomial, places = self._ring.polynomial(term), range(len(self._ring.atoms))
        if polynomial.total_degree() > 2:
            raise Rejected("a term is not quadratic")
        origin = [fmpq(0) for _ in places]
        slopes = [polynomial.derivative(place) for place in places]
        return fmpq_mat([[slope.derivative(place)(*origin) for place in places] for slope in slopes])

    def _gradient(self, term: Term, point: list[fmpq]) -> list[fmpq]:
        return [self._ring.polynomial(term).derivative(place)(*point) for place in range(len(point))]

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
            pencil = self._curvature.solve(self._hessian(quantity)) * self._height
            self._require_centred(quantity)
            for factor, _ in pencil.charpoly().factor()[1]:
                if factor.degree() == 1:
                    found.append(-factor[0] / factor[1])
                elif (largest := max(float(root.real) for root, _ in factor.complex_roots())) > 0:
                    found.append(rounded_up(largest, 0.005))
        return max(found)


def _require_definite(matrix: fmpq_mat) -> None:
    if not all(coefficient > 0 for coefficient in (-matrix).charpoly().coeffs()):
        raise Rejected("a quadratic is not positive definite")
