"""The bounds that hypotheses put on single variables, and the corners that these make."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from flint import arb, fmpq

from lyapsym.kernel.algebra import violation
from lyapsym.kernel.definedness import conjuncts
from lyapsym.kernel.enclosure import LINE, Empty, bounds
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import Ring
from lyapsym.kernel.terms import ONE, ZERO, Term, var, variables
from lyapsym.prove.equalities import solvable_variables
from lyapsym.prove.simple_numbers import folded

_MOST_CORNERS = 64
_MOST_BOUNDED = 12
_GRID = 2**40


def _ends(goal: Goal) -> dict[str, list[Term]]:
    """For each variable, the values at which a hypothesis that is linear in it alone changes from true to false."""
    found: dict[str, list[Term]] = {name: [] for name in variables(violation(goal))}
    for hypothesis in conjuncts(*goal.hypotheses):
        if hypothesis.op in (">=", ">", "==") and len(hypothesis.names) == 1:
            with suppress(Rejected):
                ring = Ring(hypothesis)
                for x, parts in solvable_variables(ring, ring.ratio(hypothesis.args[0])[0]):
                    found[x.value] += [folded(-ring.term(parts[0]) / ring.term(parts[1]))] * (len(parts) == 2)
    return found


def irrational_corners(goal: Goal) -> Iterator[dict[str, Term]]:
    """Yields the corners of the variables' bounds if one is irrational, as no search in floats reaches x = pi."""
    ends = _ends(goal)
    if any(end.op != "num" for each in ends.values() for end in each):
        for corner in islice(product(*(each or [ONE, ZERO] for each in ends.values())), _MOST_CORNERS):
            yield dict(zip(ends, corner, strict=True))


def rational_sides(goal: Goal) -> dict[str, tuple[fmpq, fmpq]] | None:
    """Rational bounds on each variable, if interval arithmetic on the hypotheses gives them all. Else None."""
    names = variables(violation(goal))
    try:
        box = bounds(conjuncts(*goal.hypotheses)) if len(names) <= _MOST_BOUNDED else {}
    except Empty:
        return None
    sides = {name: box.get(var(name), LINE) for name in names}
    if not all(abs(end) < _GRID for side in sides.values() for end in side):
        return None
    ends = {name: [end.value for end in each if end.op == "num"] for name, each in _ends(goal).items()}
    return {name: (_outside(low, ends[name], -1), _outside(high, ends[name], 1)) for name, (low, high) in sides.items()}


def _outside(end: arb, exact: list[fmpq], direction: int) -> fmpq:
    """The exact bound that `end` was rounded from, where a goal may be tight, or else a number just beyond `end`."""
    beyond = fmpq((end * _GRID).mid().floor().unique_fmpz() + 2 * direction, _GRID)
    return next((bound for bound in exact if abs(end - bound) <= abs(end) / _GRID), beyond)
