"""Proofs by convexity, on the whole region or in a cube: a convex term is least where its gradient vanishes."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

import numpy as np
from flint import fmpq

from lyapsym.kernel.analytic_shapes import convex
from lyapsym.kernel.derivative import derivative
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import assuming, cases
from lyapsym.kernel.terms import Term, compare
from lyapsym.prove.analytic.anchors import flats, position, simple_zero
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.boxes import by_boxes, by_few_boxes
from lyapsym.prove.analytic.factors import simplified_first
from lyapsym.prove.analytic.shapes import fresh_variables, functions_in, is_symbolic_power, unknowns, variables_in
from lyapsym.prove.float_errors import Values
from lyapsym.prove.floats import Array

Centre = dict[Term, Term]
_MOST_MOVING = 3
_RADII_TRIED = 5


def by_partial_convexity(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a term non-negative that is convex in some variables, and least where they are 0 or equal the others."""
    return _from_first_convex(_tangencies(goal, attempt), goal, attempt)


def by_convexity(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a term non-negative that is convex on the whole region and vanishes at a simple point."""
    if len(unknowns(goal)) > _MOST_MOVING or any(map(is_symbolic_power, functions_in(goal.conclusion))):
        return None
    return _from_first_convex(filter(None, [simple_zero(goal, attempt)]), goal, attempt)


def _from_first_convex(centres: Iterable[Centre], goal: Goal, attempt: Attempt) -> Proof | None:
    for centre in centres:
        if (_least_curvatures(goal.conclusion.args[0], list(centre), attempt.samples(goal)) > -1e-9).all():
            return from_centre(centre, goal, attempt)
    return None


def from_centre(centre: Centre, goal: Goal, attempt: Attempt) -> Proof | None:
    # Pivots leave fewer variables than the form, but must not vanish, as they do where a constant is tight.
    has_form = 1 < len(centre) < len(unknowns(goal))
    directions = tuple(x.value for x in fresh_variables(goal, len(centre) if has_form else 0))
    return attempt.apply_each(goal, convex, (_as_data(centre), directions), simplified_first, None)


def _tangencies(goal: Goal, attempt: Attempt) -> Iterator[Centre]:
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    for centre, values in flats(goal, attempt) if goal.conclusion.op == ">=" else ():
        if samples.admits(values.points).all() and all(values.vanishes(derivative(term, x)).all() for x in centre):
            yield centre


def around_minimiser(goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a goal on a bounded region: by convexity in a cube about its one tight point, and by boxes elsewhere."""
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    if not 1 < len(samples.variables) <= 4 or not samples.is_bounded() or any(flats(goal, attempt)):
        return None
    centre = simple_zero(goal, attempt)
    if centre is None:
        return by_boxes(goal, attempt)

    def inside(goal: Goal, attempt: Attempt) -> Proof | None:
        return attempt.apply_each(goal, convex, (_as_data(centre),), simplified_first, by_few_boxes)

    # Halving the cube spares most of the Hessian's dear boxes, and adds only one layer of cheap ones outside.
    radii = _convex_radii(term, centre) if variables_in(term) == unknowns(goal) else ()
    for radius in islice(radii, _RADII_TRIED):
        cube = Term(
            "and", tuple(compare(radius + side * (x - at), ">=") for x, at in centre.items() for side in (1, -1))
        )
        if attempt.solve(assuming(goal, cube), inside):
            return attempt.apply_each(goal, cases, (cube,), inside, by_boxes)
    return None


def _as_data(centre: Centre) -> tuple[tuple[str, Term], ...]:
    return tuple((x.value, at) for x, at in centre.items())


def _least_curvatures(term: Term, moving: list[Term], values: Values) -> Array:
    """The least eigenvalue of the Hessian at each point, or 0 where it may overflow."""
    hessians = np.array([[values(derivative(derivative(term, x), y))[0] for x in moving] for y in moving]).T
    hessians[~(abs(hessians) < 1e6).all(axis=(1, 2)) | (abs(values.points) > 30).any(axis=0)] = 0
    return np.linalg.eigvalsh(hessians)[:, 0]


def _convex_radii(term: Term, centre: Centre) -> Iterator[fmpq]:
    """Yields radii of cubes about `centre` in which the Hessian seems to keep a third of its least eigenvalue."""
    offsets = np.array(list(product((0, -1, 1), repeat=len(centre)))).T
    for radius in (fmpq(1, 2**k) for k in range(12)):
        values = Values(list(centre), np.array([[position(at)] for at in centre.values()]) + float(radius) * offsets)
        least = _least_curvatures(term, list(centre), values)
        if least[0] > 1e-9 and least.min() > least[0] / 3:
            yield radius
