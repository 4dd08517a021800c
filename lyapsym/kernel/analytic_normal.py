"""A normal form under the laws of exp, log, powers and the circular functions.

Wherever a term is defined and the `is_positive` answers are right, its normal form is defined and has the same value.
Equal terms need not have the same normal form. It is a quotient of polynomials in variables, pi, roots, logarithms
(split where signs are known), exp, sin and cos of monomials, and the terms that no law splits, such as erf or abs.
"""

from collections.abc import Callable

from flint import fmpq

from lyapsym.kernel.goal import TooLarge
from lyapsym.kernel.polynomials import (
    Polynomial,
    Ring,
    atoms,
    factored,
    is_integer,
    lowest_terms,
    power,
    product,
    pseudo_divide,
)
from lyapsym.kernel.terms import ONE, PI, ZERO, Term, add, mul, num

_LARGEST_MULTIPLE = {"exp": 24, "cos": 8}
_LARGEST_FACTORED = 1 << 48
_PASSES = 4
_MOST_MONOMIALS = 1000


def normal_form(term: Term, is_positive: Callable[[Term], bool], orientation: int = 1) -> Term:
    """The normal form of a term, in which exponentials are powers of exp(c*monomial) with c*orientation > 0."""
    units: dict[tuple[str, Term], fmpq] = {}
    for _ in range(_PASSES):
        rewriter = _Rewriter(is_positive, orientation, units)
        result = _expanded(rewriter.rewritten(term))
        if not rewriter.stale:
            break
    return result


def ordered_ring(term: Term) -> Ring:
    """The term's ring with its atoms sorted, so that results do not depend on how the term was written."""
    return Ring(*sorted(atoms(term), key=repr))


def _expanded(term: Term) -> Term:
    ring = ordered_ring(term)
    if any(atom.op in ("sin", "pow") for atom in ring.atoms):
        ring = ordered_ring(add([term, *(law[1] for law in map(_power_law, ring.atoms) if law)]))
    (p, r), (q, s) = (_reduced(ring, side) for side in ring.ratio(term))
    p, q = lowest_terms(product(p, s), product(q, r))
    if len(p) + len(q) > _MOST_MONOMIALS:
        raise TooLarge(f"a normal form may have at most {_MOST_MONOMIALS:,} monomials")
    return ZERO if p.is_zero() else ring.term(p) / ring.term(q)


def _power_law(atom: Term) -> tuple[int, Term] | None:
    """An exponent k and a simpler term for atom^k, as for sin^2 or a root. None if there is no such law."""
    if atom.op == "sin":
        return 2, 1 - Term("cos", atom.args) ** 2
    if atom.op == "pow" and atom.args[1].op == "num" and atom.args[1].value.p == 1:
        return int(atom.args[1].value.q), atom.args[0]
    return None


def _reduced(ring: Ring, p: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A numerator and a denominator for p, with its power laws applied."""
    denominator = ring.one
    for index, atom in enumerate(ring.atoms):
        law = _power_law(atom)
        if law and p.degrees()[index] >= law[0] and set(atoms(law[1])) <= set(ring.atoms):
            top, bottom = ring.ratio(law[1])
            cleared = power(bottom, int(p.degrees()[index]) // law[0])
            scale, _, rest = pseudo_divide(p, product(power(ring.generators[atom], law[0]), bottom) - top, index)
            p, denominator = product(rest, cleared) / scale, product(denominator, cleared)
    return p, denominator


class _Rewriter:
    def __init__(self, is_positive: Callable[[Term], bool], orientation: int, units: dict[tuple[str, Term], fmpq]):
        self._is_positive, self._orientation, self._units = is_positive, -1 if orientation < 0 else 1, units
        self._done: dict[Term, Term] = {}
        self.stale = False
        """Whether a unit changed after it was used, so that another pass finds more to cancel."""

    def rewritten(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = self._rewrite(term)
        return self._done[term]

    def _rewrite(self, term: Term) -> Term:
        if not term.args or term.op == "if":
            return term
        parts = tuple(map(self.rewritten, term.args))
        if term.op == "pow" and not is_integer(term.args[1]):
            return self._power(*map(_expanded, parts))
        if term.op in ("add", "mul", "pow"):
            return Term(term.op, parts)
        if term.op == "log":
            return self._log(parts[0])
        if term.op == "exp":
            return self._exp(parts[0])
        if term.op == "tanh":
            return 1 - 2 / (self._exp(2 * parts[0]) + 1)
        if term.op in ("sinh", "cosh"):
            growing = self._exp(parts[0])
            return (growing + (1 if term.op == "cosh" else -1) / growing) / 2
        if term.op in ("sin", "cos", "tan"):
            cosine, sine = self._turn(parts[0])
            return sine / cosine if term.op == "tan" else sine if term.op == "sin" else cosine
        plain = Term(term.op, tuple(map(_expanded, parts)))
        if term.op == "atan" and plain.args[0] in (ZERO, ONE, -ONE):
            return plain.args[0] * PI / 4
        return plain

    def _power(self, base: Term, exponent: Term) -> Term:
        if base in (ZERO, ONE):
            return base
        if exponent.op == "num" and not _is_exponential(base):
            return _root(base, exponent.value)
        if _is_exponential(base) or self._is_positive(base):
            return self._exp(exponent * self._log(base))
        return Term("pow", (base, exponent))

    def _log(self, argument: Term) -> Term:
        """The logarithm as a sum over the factors of known sign. The argument is positive, so the rest is too."""
        argument = _expanded(argument)
        ring = ordered_ring(argument)
        (top, above), (bottom, below) = map(factored, ring.ratio(argument))
        factors = [(ring.term(f), int(k)) for f, k in above] + [(ring.term(f), -int(k)) for f, k in below]
        scale = top / bottom
        if scale == 0:
            return Term("log", (ZERO,))
        logs = [count * self._log(factor.args[0]) * factor.args[1] for factor, count in factors if factor.op == "pow"]
        logs += [count * factor.args[0] for factor, count in factors if factor.op == "exp"]
        factors = [(factor, count) for factor, count in factors if factor.op not in ("pow", "exp")]
        sign, rest = (1 if scale > 0 else -1), []
        for factor, count in factors:
            if len(factors) == 1 and count % 2:
                side = sign
            else:
                side = next((s for s in (1, -1) if self._is_positive(_expanded(s * factor))), 0)
            if side:
                logs.append(count * Term("log", (_expanded(side * factor),)))
                sign *= side ** abs(count)
            else:
                rest.append(factor**count)
        if rest:
            logs.append(Term("log", (_expanded(sign * mul(rest)),)))
        return add([*logs, _log_integer(abs(scale.p)), -_log_integer(scale.q)])

    def _exp(self, argument: Term) -> Term:
        factors = []
        for coefficient, monomial in _monomials(argument):
            if monomial.op == "log":
                factors.append(_root(monomial.args[0], coefficient))
            else:
                unit, count = self._unit("exp", monomial, coefficient)
                factors.append(Term("exp", (self._orientation * unit * monomial,)) ** (self._orientation * count))
        return mul(factors)

    def _turn(self, argument: Term) -> tuple[Term, Term]:
        """The cosine and the sine of the argument, expanded by the addition formulas."""
        cosine, sine = ONE, ZERO
        for coefficient, monomial in _monomials(argument):
            if monomial is PI and (2 * coefficient).q == 1:
                c, s, count = ZERO, ONE, int(2 * coefficient) % 4
            else:
                unit, count = self._unit("cos", monomial, coefficient)
                c, s = Term("cos", (unit * monomial,)), Term("sin", (unit * monomial,)) * (1 if count > 0 else -1)
            for _ in range(abs(count)):
                cosine, sine = cosine * c - sine * s, sine * c + cosine * s
        return cosine, sine

    def _unit(self, function: str, monomial: Term, coefficient: fmpq) -> tuple[Term, int]:
        """A positive unit and an integer whose product is `coefficient`. Uses of one monomial share a unit."""
        known = self._units.get((function, monomial), abs(coefficient))
        ratio = coefficient / known
        if max(abs(ratio.p), ratio.q) > _LARGEST_MULTIPLE[function]:
            return num(abs(coefficient)), 1 if coefficient > 0 else -1
        self._units[function, monomial] = known / ratio.q
        self.stale |= ratio.q > 1
        return num(known / ratio.q), int(ratio.p)


def _is_exponential(term: Term) -> bool:
    """Whether the term is a product of integer powers of exponentials and positive numbers, and so positive."""
    if term.op == "mul":
        return all(map(_is_exponential, term.args))
    if term.op == "pow":
        return is_integer(term.args[1]) and _is_exponential(term.args[0])
    return term.op == "exp" or (term.op == "num" and term.value > 0)


def _root(base: Term, exponent: fmpq) -> Term:
    whole, part = divmod(int(exponent.p), int(exponent.q))
    return mul([base**whole if whole else ONE, (base ** fmpq(1, exponent.q)) ** part if part else ONE])


def _log_integer(n: int) -> Term:
    primes = num(n).value.p.factor() if n < _LARGEST_FACTORED else [(n, 1)]
    return add(int(count) * Term("log", (num(prime),)) for prime, count in primes)


def _monomials(term: Term) -> list[tuple[fmpq, Term]]:
    """Coefficients and terms whose products add up to `term`: monomials, and monomials over its denominator."""
    term = _expanded(term)
    ring = ordered_ring(term)
    return [(coefficient, ring.term(top) / ring.term(bottom)) for coefficient, top, bottom in ring.summands(term)]
