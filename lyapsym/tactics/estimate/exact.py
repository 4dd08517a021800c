"""Answers an envelope by algebra, where its ratio is a polynomial in the level with coefficients in the params."""

from functools import cached_property

from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Polynomial, Ring
from lyapsym.kernel.terms import ONE, ZERO, Term, add, substitute, var, variables
from lyapsym.tactics.estimate.coefficients import coefficients_in, conjuncts
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope


def identity(envelope: Envelope) -> Term | None:
    """The h for which the largest quantity equals h(level) * weight, if it can be seen to be non-negative."""
    hypotheses = list(conjuncts(envelope.hypotheses))
    terms = [envelope.level or ONE, *(quantity / envelope.weight for quantity in envelope.quantities)]
    level, *ratios = _with_equations(terms, hypotheses, envelope.params)
    facts = [c.args[0] for c in hypotheses if c.op in (">", ">=") and set(variables(c)) <= set(envelope.params)]
    try:
        algebra = _Algebra(Ring(level, *ratios, *facts), envelope.params, facts)
        answers = set()
        for ratio in ratios:
            coefficients = algebra.expand(ratio, level)
            if coefficients is None:
                return None
            signs = {algebra.sign(coefficient) for coefficient in coefficients.values()}
            if signs == {1}:
                answers.add(add(value * LEVEL**power if power else value for power, value in coefficients.items()))
            elif signs - {-1}:
                return None
    except Rejected:
        return None
    return None if len(answers) > 1 else answers.pop() if answers else ZERO


def _with_equations(terms: list[Term], hypotheses: list[Term], params: tuple[str, ...]) -> list[Term]:
    """The terms without the variables that linear equations fix, such as the equations of a start."""
    equations = [condition.args[0] for condition in hypotheses if condition.op == "=="]
    while equations:
        equation = equations.pop()
        for name in variables(equation):
            found = None if name in params else coefficients_in(equation, name)
            if found and len(found) == 2 and found[1].op == "num" and found[1] is not ZERO:
                solution = {var(name): -found[0] / found[1]}
                terms, equations = ([substitute(term, solution) for term in group] for group in (terms, equations))
                break
    return terms


class _Algebra:
    def __init__(self, ring: Ring, params: tuple[str, ...], facts: list[Term]) -> None:
        self._ring = ring
        self._moving = [place for place, atom in enumerate(ring.atoms) if not set(variables(atom)) <= set(params)]
        self._facts = [p for p, q in map(ring.ratio, facts) if q.is_one() and not p.is_zero()]

    def _leading(self, term: Term) -> tuple[list[int], Term] | None:
        """The leading monomial in all but the params, and its coefficient. None if the denominator has more than
        params."""
        numerator, denominator = self._ring.ratio(term)
        if any(denominator.degrees()[place] for place in self._moving):
            return None
        top = max([int(powers[place]) for place in self._moving] for powers in numerator.monoms())
        part = {
            tuple(0 if place in self._moving else power for place, power in enumerate(powers)): coefficient
            for powers, coefficient in numerator.terms()
            if [powers[place] for place in self._moving] == top
        }
        return top, self._ring.term(self._ring.context.from_dict(part)) / self._ring.term(denominator)

    def expand(self, ratio: Term, level: Term) -> dict[int, Term] | None:
        """Writes `ratio` as a polynomial in `level`, and returns the coefficient of each power; or None."""
        ring, found = self._ring, {}
        unit = None if ring.ratio(level)[0].is_zero() else self._leading(level)
        while not ring.ratio(ratio)[0].is_zero():
            leading = self._leading(ratio)
            if leading is None:
                return None
            top, coefficient = leading
            power = sum(top) // max(sum(unit[0]), 1) if unit else 0
            if any(top):
                if unit is None or top != [power * degree for degree in unit[0]]:
                    return None
                coefficient /= unit[1] ** power
            numerator, denominator = ring.ratio(coefficient)
            found[power] = ring.term(numerator) / ring.term(denominator)
            ratio -= coefficient * level**power if power else coefficient
        return dict(sorted(found.items()))

    @cached_property
    def _non_negative(self) -> set[int]:
        """The indices of the atoms that are non-negative by nature, or by a chain of facts such as 0 < mu <= L."""
        known = {
            place
            for place, atom in enumerate(self._ring.atoms)
            if atom.op in ("pi", "exp", "cosh", "abs") or (atom.op == "pow" and atom.args[1].op == "num")
        }
        for _ in self._facts:
            for fact in self._facts:
                for place, generator in enumerate(self._ring.generators.values()):
                    slope, rest = divmod(fact, generator)
                    if slope.is_constant() and slope.coeffs() > [0] and _plainly_non_negative(-rest, known):
                        known.add(place)
        return known

    def sign(self, term: Term) -> int:
        """1 if `term` is never negative, -1 if it is never positive, and 0 if that is not evident."""
        numerator, denominator = self._ring.ratio(term)
        content, factors = (numerator * denominator).factor()
        sign = 1 if content > 0 else -1
        for factor, multiplicity in factors:
            if multiplicity % 2:
                sign *= next((side for side in (1, -1) if self._is_non_negative(side * factor)), 0)
        return sign

    def _is_non_negative(self, factor: Polynomial) -> bool:
        size = abs(factor.leading_coefficient())
        multiples = [fact * size / abs(fact.leading_coefficient()) for fact in self._facts]
        return any(_plainly_non_negative(factor - fact, self._non_negative) for fact in (0, *multiples))


def _plainly_non_negative(polynomial: Polynomial, known: set[int]) -> bool:
    return all(
        coefficient > 0 and all(power % 2 == 0 or place in known for place, power in enumerate(powers))
        for powers, coefficient in polynomial.terms()
    )
