"""Proves a goal far out on a half-line, where the fastest growing monomial of the normal form settles the sign."""

import math
from functools import partial

from flint import arb, fmpq

from lyapsym.kernel.algebra import substitution
from lyapsym.kernel.analytic import monotone
from lyapsym.kernel.enclosure import INFINITY, Box, Enclosure
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.terms import ONE, PI, Term, add, compare, mul, num, substitute
from lyapsym.prove.analytic.attempt import Attempt, sparing
from lyapsym.prove.analytic.boxes import by_boxes
from lyapsym.prove.analytic.estimates import by_standard_bounds
from lyapsym.prove.analytic.factors import by_factors, by_normal_factors, divided, expanded
from lyapsym.prove.analytic.shapes import fraction, fresh_variables, functions_in, simplest_between, unknowns
from lyapsym.prove.analytic.substitutions import as_instance
from lyapsym.prove.analytic.sums import as_sum

_FAR = arb(10**9)
_DOUBLINGS = 20


def by_growth(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a goal whose only variable is bounded on one side only."""
    x, direction, start = _half_line(goal, attempt)
    if start < 1:
        return attempt.apply_each(goal, cases, (compare(2 - direction * x, ">"),), by_boxes, by_growth)
    if all(function.op in ("sin", "cos", "atan") for function in functions_in(goal.conclusion)):
        return _by_leading_terms(goal, attempt) or _by_complement(goal, attempt)
    return expanded(goal, attempt, _by_leading_terms, -direction) or _by_complement(goal, attempt)


def _by_complement(goal: Goal, attempt: Attempt) -> Proof | None:
    """Rewrites atan(t) as ±pi/2 - atan(1/t) where t is large, so that intervals see how fast it nears its limit."""
    x, direction, _ = _half_line(goal, attempt)
    far = {x: (direction * _FAR, direction * _FAR)}
    for function in functions_in(goal.conclusion):
        t = function.args[0]
        sign = attempt.samples(goal).sign(t) if function.op == "atan" else 0
        if sign and _is_sensitive(goal.conclusion.args[0], {function: sign * PI / 2}, Enclosure(far)):
            (u,) = fresh_variables(goal, 1)
            complement = sign * PI / 2 - Term("atan", (1 / u,))
            law = Goal((compare(sign * u, ">"),), compare(Term("atan", (u,)) - complement, "=="))
            by_law = partial(_by_law, law, {u: t})
            return attempt.apply_each(goal, substitution, (function, substitute(complement, {u: t})), by_law, None)
    return None


def _is_sensitive(term: Term, limits: dict[Term, Term], far: Enclosure) -> bool:
    """Whether the functions are near their `limits` far out, and yet the difference matters to the term's value."""
    gaps = (abs(far(function - limit)[0]) for function, limit in limits.items())
    return all(gap < 1e-3 for gap in gaps) and abs(far(term - substitute(term, limits))[0]) * 1000 > abs(far(term)[0])


def _by_law(law: Goal, values: dict[Term, Term], goal: Goal, attempt: Attempt) -> Proof | None:
    return as_instance(goal, attempt, law, values) if goal.conclusion.op == "==" else attempt.solve(goal)


def _half_line(goal: Goal, attempt: Attempt) -> tuple[Term, int, float]:
    (x,) = unknowns(goal)
    low, high = attempt.samples(goal).sides[x]
    return (x, 1, low) if math.isinf(high) else (x, -1, -high)


def _by_leading_terms(goal: Goal, attempt: Attempt) -> Proof | None:
    if goal.conclusion.op not in (">=", ">"):
        return attempt.solve(goal)
    # A standard bound turns log(1 + exp(-x)), which intervals see as merely small, into exp(-x).
    return attempt.first(
        goal, partial(by_factors, then=_by_leading_terms), _by_leading_term, sparing(by_standard_bounds)
    )


def _by_leading_term(goal: Goal, attempt: Attempt) -> Proof | None:
    x, direction, start = _half_line(goal, attempt)
    ring, numerator, denominator = fraction(goal.conclusion.args[0])
    if not denominator.is_one() or len(numerator) < 2:
        return None
    tail, far = Enclosure(_beyond(x, direction, start)), Enclosure({x: (direction * _FAR, direction * _FAR)})
    scaling = [atom.op == "exp" and far(atom)[1] < 1e-3 or not _is_finite(tail(atom)) for atom in ring.atoms]
    growth = [
        float(abs(far(atom)[1]).log()) if scales else 0.0 for atom, scales in zip(ring.atoms, scaling, strict=True)
    ]
    fastest = max(numerator.monoms(), key=lambda powers: sum(int(k) * g for k, g in zip(powers, growth, strict=True)))
    leading = [int(k) if scales else 0 for k, scales in zip(fastest, scaling, strict=True)]
    sign = attempt.samples(goal).sign(_monomial(ring.atoms, leading))
    parts = [
        sign * coefficient * _monomial(ring.atoms, [int(k) - j for k, j in zip(powers, leading, strict=True)])
        for powers, coefficient in numerator.terms()
    ]

    def on_quotient(goal: Goal, attempt: Attempt) -> Proof | None:
        return _from_far_enough(goal, attempt, parts)

    divisor = sign * _monomial(ring.atoms, leading)
    return (
        divided(goal, attempt, divisor, add(parts), on_quotient) if divisor is not ONE else on_quotient(goal, attempt)
    )


def _from_far_enough(goal: Goal, attempt: Attempt, parts: list[Term]) -> Proof | None:
    """Proves a sum positive beyond a cutoff, where each fading part such as -x*exp(-x) is bounded by a constant."""
    x, direction, start = _half_line(goal, attempt)
    tail = Enclosure(_beyond(x, direction, start))
    fading = [part for part in parts if not tail(part)[0].is_finite()]
    for cutoff in (simplest_between(start, 2 * start) * 2**k for k in range(_DOUBLINGS)):
        sizes = [float(Enclosure({})(substitute(part, {x: num(direction * cutoff)}))[0]) for part in fading]
        later = [float(Enclosure({})(substitute(part, {x: num(2 * direction * cutoff)}))[0]) for part in fading]
        if not all(-math.inf < size < 0 and size < 1.1 * next_ for size, next_ in zip(sizes, later, strict=True)):
            continue
        floors = [simplest_between(2 * size, 1.2 * size) for size in sizes]
        rest = add([*(part for part in parts if part not in fading), num(sum(floors, fmpq(0)))])
        if Enclosure(_beyond(x, direction, float(cutoff)))(rest)[0] > 0:
            break
    else:
        return None

    def fades(goal: Goal, attempt: Attempt) -> Proof | None:
        if goal.conclusion.op != ">=" or goal.conclusion.args[0] not in bounded:
            return attempt.solve(goal)
        data = x.value, num(direction * cutoff), direction, 0
        return attempt.apply_each(goal, monotone, data, partial(by_normal_factors, orientation=-direction))

    def beyond(goal: Goal, attempt: Attempt) -> Proof | None:
        return as_sum(goal, attempt, [rest, *bounded], fades) if fading else by_boxes(goal, attempt)

    bounded = [part - floor for part, floor in zip(fading, floors, strict=True)]
    return attempt.apply_each(goal, cases, (compare(cutoff - direction * x, ">"),), by_boxes, beyond)


def _beyond(x: Term, direction: int, start: float) -> Box:
    return {x: (arb(start), INFINITY) if direction > 0 else (-INFINITY, -arb(start))}


def _is_finite(interval: tuple[arb, arb]) -> bool:
    return bool(interval[0].is_finite() and interval[1].is_finite())


def _monomial(atoms: list[Term], powers: list[int]) -> Term:
    return mul(atom**power for atom, power in zip(atoms, powers, strict=True) if power)
