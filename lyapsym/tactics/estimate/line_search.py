"""Measures the step size at which one step of GD shrinks the potential most. The one-step form then proves it."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from lyapsym.kernel.terms import Term, compare, num
from lyapsym.prove.float_errors import Program
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.tactics.estimate.envelope import STEP, Envelope
from lyapsym.tactics.estimate.landscape import Landscape
from lyapsym.tactics.estimate.refitting import supremum

_MULTIPLES = np.geomspace(0.9, 6, 64)
_LEAST_FACTOR = 0.01
_ROOM = (0.97, 0.9)
"""The part of the measured rate that is claimed: the rest makes for short numbers and easier proofs."""


def _simplest_between(low: float, high: float) -> Term:
    return num(simplest_fraction(Fraction(low), Fraction(high)))


def _at_step(envelope: Envelope, step: Term) -> Envelope:
    return replace(envelope, hypotheses=(compare(STEP - step, "=="), *envelope.hypotheses))


def best_contraction(envelope: Envelope, safe_step: float) -> tuple[Term, Term] | None:
    """The best step and its factor, or None. The envelope's quantity is Phi after a step STEP, and its weight is
    Phi."""
    steps = safe_step * _MULTIPLES
    with np.errstate(all="ignore"):
        landscape = Landscape(_at_step(envelope, _simplest_between(0.99 * safe_step, safe_step)))
        points = landscape.seeds(np.random.default_rng(0)).points
        grid = np.tile(points, len(steps))
        grid[landscape.names.index(STEP.value)] = np.repeat(steps, points.shape[1])
        (after, before), errors = Program([*envelope.quantities, envelope.weight], landscape.names)(grid)
        ratios = np.where(errors[1] < 1e-8 * before, np.nan_to_num((after - errors[0]) / before, nan=np.inf), 0)
        rates = -np.log(ratios.reshape(len(steps), -1).max(axis=1, initial=_LEAST_FACTOR))
    if not rates.max() > 0:
        return None
    # Past the best step the rate falls steeply, and samples are least to be trusted there.
    high = steps[rates.argmax()] * 0.995
    step = _simplest_between(0.94 * high, high)
    factor = max(supremum(_at_step(envelope, step)), _LEAST_FACTOR)
    return (step, _simplest_between(*(factor**share for share in _ROOM))) if factor < 1 else None
