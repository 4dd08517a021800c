"""Finds exact points at which a goal may be tight, which means that its conclusion holds with equality."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, permutations, product

import numpy as np
from flint import ctx, fmpq

from lyapsym.kernel.definedness import defined
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.enclosure import Enclosure
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.polynomials import Polynomial, Ring, coefficients
from lyapsym.kernel.terms import PI, ZERO, Term, num, substitute, subterms
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import enclosed_variables, folded, functions_in, limit_on, moving_atoms
from lyapsym.prove.float_errors import Values

_FRACTIONS = sorted({fmpq(p, q) for q in (1, 2, 3, 4, 5, 10) for p in range(-5 * q, 5 * q + 1)}, key=abs)
_PLACES = [num(fraction) for fraction in sorted(_FRACTIONS, key=lambda fraction: max(fraction.q, 2))]
_GRID = 2000
_MOST_VARIABLES = 7
_MOST_PAIRED = 3
_PROBES = 8
_SIMPLE = [*map(num, _FRACTIONS), *(fmpq(k, 2) * PI for k in range(-8, 9) if k)]


def position(closed: Term) -> float:
    return float(Enclosure({})(closed)[0])


_SIMPLE_POSITIONS = list(map(position, _SIMPLE))


def ends(goal: Goal, x: Term) -> dict[int, Term]:
    """The bounds on a goal's only variable: the greatest lower one at key 1, and the least upper one at key -1."""
    limits = [limit for hypothesis in goal.hypotheses if (limit := limit_on(hypothesis, x))]
    return dict(sorted(limits, key=lambda limit: limit[0] * position(limit[1])))


def zeros(goal: Goal, attempt: Attempt, x: Term) -> list[Term]:
    """The simple points, within the closed range of a goal's only variable, where the conclusion's term is 0."""
    term, (low, high) = goal.conclusion.args[0], attempt.samples(goal).sides[x]
    limits, centres = ends(goal, x).values(), _centres(term, x)
    candidates = [*limits, *_SIMPLE, *centres]
    positions = np.array([*map(position, limits), *_SIMPLE_POSITIONS, *map(position, centres)]).clip(-1e100, 1e100)
    value, error = Values([x], positions[None])(term)
    found: dict[float, Term] = {}
    for index in np.flatnonzero((abs(value) <= error) & (low - 1e-12 <= positions) & (positions <= high + 1e-12)):
        key = round(positions[index], 9)
        if key not in found and _vanishes(substitute(term, {x: candidates[index]})):
            found[key] = candidates[index]
    return [found[key] for key in sorted(found)]


def simple_zero(goal: Goal, attempt: Attempt) -> dict[Term, Term] | None:
    """A simple point, within the limits on the variables, where the conclusion's term seems to vanish."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    reach = int(_GRID ** (1 / len(samples.variables)))
    axes = []
    for x, (low, high) in samples.sides.items():
        places = {position(at): at for at in (*_PLACES[:1], *_centres(term, x), *_PLACES)}
        axes.append([(place, at) for place, at in places.items() if low <= place <= high][:reach])
    grid = np.array(list(product(*([place for place, _ in axis] for axis in axes)))).reshape(-1, len(axes)).T
    value, error = Values(samples.variables, grid)(term)
    found = np.flatnonzero(abs(value) <= error)
    if not found.size:
        return None
    return {x: dict(axis)[place] for x, axis, place in zip(samples.variables, axes, grid[:, found[0]], strict=True)}


def flats(goal: Goal, attempt: Attempt) -> Iterator[tuple[dict[Term, Term], Values]]:
    """Yields substitutions for some variables that seem to make the term vanish, each with a few such points."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    inside = enclosed_variables(term) if len(samples.variables) <= _MOST_VARIABLES else []
    pairings = (
        [pairing for pairing in _pairings(samples.variables) if not pairing.keys().isdisjoint(inside)] if inside else []
    )
    if not pairings:
        return
    rows = dict(zip(samples.variables, samples.probes(_PROBES), strict=True))
    rows[ZERO] = 0 * rows[inside[0]]
    points = np.array([[rows[pairing.get(x, x)] for pairing in pairings] for x in samples.variables])
    in_line = points.reshape(len(points), -1)
    is_tight = Values(samples.variables, in_line).vanishes(term) & samples.admits(in_line, slack=1e-12)
    for index in np.flatnonzero(is_tight.reshape(len(pairings), -1).all(axis=1)):
        yield pairings[index], Values(samples.variables, points[:, index])


def _pairings(variables: list[Term]) -> Iterator[dict[Term, Term]]:
    """Yields substitutions that set a few variables all to 0, or each equal to one of the other variables."""
    for count in range(1, min(_MOST_PAIRED + 1, len(variables))):
        for moving in combinations(variables, count):
            partners = permutations([x for x in variables if x not in moving], count)
            yield from (dict(zip(moving, values, strict=True)) for values in ([ZERO] * count, *partners))


@lru_cache(maxsize=256)
def _centres(term: Term, x: Term) -> tuple[Term, ...]:
    """The zeros of those sums in a term that can be solved for x."""
    sums = [part for part in subterms(term) if part.op == "add" and free_variables(part) == {x}]
    solutions = dict.fromkeys(folded(root) for part in sums for root in _solve(part, ZERO, x))
    return tuple(root for root in solutions if truth(defined(root)))


def _vanishes(closed: Term) -> bool:
    with ctx.workprec(300):
        low, high = Enclosure({})(closed)
    return bool(-1e-60 < low <= 0 <= high < 1e-60)


def roots(ring: Ring, factor: Polynomial, x: Term) -> list[Term]:
    """Solves `factor == 0` for x, if x is in one atom and the polynomial has the form a + b*atom^k. Else empty."""
    moving = moving_atoms(ring, factor, x)
    if len(moving) == 1:
        powers = coefficients(factor, ring.atoms.index(moving[0]))
        present = [(power, part) for power, part in enumerate(powers) if not part.is_zero()]
        if len(present) == 2 and present[0][0] == 0:
            (_, constant), (degree, leading) = present
            value = (-ring.term(constant) / ring.term(leading)) ** fmpq(1, degree)
            return _solve(moving[0], value, x) + (_solve(moving[0], -value, x) if degree % 2 == 0 else [])
    return []


def _solve(term: Term, value: Term, x: Term) -> list[Term]:
    """Solves `term == value` for x by undoing the term's operations. Empty if that cannot be done."""
    if term is x:
        return [value]
    moving = [part for part in term.args if x in free_variables(part)]
    if len(moving) != 1:
        return []
    (inner,) = moving
    rest = tuple(part for part in term.args if part is not inner)
    if term.op in ("add", "mul"):
        other = rest[0] if len(rest) == 1 else Term(term.op, rest)
        return _solve(inner, value - other if term.op == "add" else value / other, x)
    if term.op == "tanh":
        return _solve(inner, Term("log", ((1 + value) / (1 - value),)) / 2, x)
    if term.op in ("exp", "log"):
        return _solve(inner, Term("log" if term.op == "exp" else "exp", (value,)), x)
    is_root = term.op == "pow" and inner is term.args[0] and term.args[1] is not ZERO
    return _solve(inner, value ** (1 / term.args[1]), x) if is_root else []


def balance(ring: Ring, factor: Polynomial, x: Term) -> Term | None:
    """A simpler term with the zeros of `factor`, if that is a sum of logarithms or of two monomials. Else None."""
    moving = moving_atoms(ring, factor, x)
    if len(moving) < 2:
        return None
    if factor.total_degree() == 1 and all(atom.op == "log" for atom in moving):
        return Term("exp", (ring.term(factor),)) - 1
    if len(factor) != 2 or not any(atom.op == "exp" and functions_in(atom.args[0]) for atom in moving):
        return None
    first, second = (ring.term(ring.context.term(coefficient, powers)) for powers, coefficient in factor.terms())
    return Term("log", (-first / second,))
