"""Looks for a counterexample that a step of a proof loses: one to its goal, with none to a subgoal.

Most rules keep the point. For the others, a function here says where the counterexample goes.
"""

from functools import cache

import numpy as np
import scipy.linalg

from lyapsym.kernel.terms import Term
from tests.kernel.floats import Floats

_COUNT, _FOLLOWED = 500, 6
_ROUND = [0, 0, 0, 1, 1, 1, -1, -1, 2, -2, 1 / 2, -1 / 2, 3, 4, 1 / 4, -3 / 2]


@cache
def _coordinate(name):
    """Most points are round, so that equations hold and edges are met."""
    generator = np.random.default_rng(list(name.encode()))
    plain = generator.choice([-1, 1, 1], _COUNT) * generator.random(_COUNT) * generator.choice([1, 1, 4], _COUNT)
    return np.where(np.arange(_COUNT) % 3, generator.choice(_ROUND, _COUNT), plain)


def terms_in(item):
    if isinstance(item, tuple):
        return [term for part in item for term in terms_in(part)]
    return [item] if isinstance(item, Term) else []


def sample(goals, data=()):
    terms = terms_in((data, *((goal.conclusion, goal.hypotheses) for goal in goals)))
    return {name: _coordinate(name) for name in sorted(set().union(*(term.names for term in terms), "xyzuv"))}


def _is_passed_on(points, subgoals):
    floats = Floats(points)
    return np.any([floats.breaks(subgoal) for subgoal in subgoals], axis=0) | floats.in_doubt


def counterexamples(rule, goal, data, subgoals):
    """How many the sample holds, and one that is lost, or None."""
    with np.errstate(all="ignore"):
        points = sample((goal, *subgoals), data)
        floats = Floats(points)
        found = floats.breaks(goal) & ~floats.in_doubt
        left = found & ~_is_passed_on(points, subgoals) if found.any() else found
        for index in np.flatnonzero(left)[:_FOLLOWED]:
            point = {name: values[index] for name, values in points.items()}
            moved = _MOVES[rule](point, goal, *data) if rule in _MOVES else ()
            if not any(_is_passed_on(point | there, subgoals).any() for there in moved):
                return found.sum(), point
    return found.sum(), None


def _values(point, goal, *data):
    """The new variables take the values of their terms."""
    yield {name: np.nan_to_num(Floats(point)(term)) for name, term in data[-1]}


def _nearby(point, *_):
    """Where the counterexamples form an open set, the rule may leave out some."""
    generator, sizes = np.random.default_rng(0), np.repeat([0, 1e-1, 1e-2, 1e-3, 1e-4], 20)
    yield {name: x + sizes * generator.standard_normal(len(sizes)) for name, x in point.items()}


def _squared(point, goal, name):
    yield from (near | {name: near[name] ** 2} for near in _nearby(point))


def _turned(point, goal, kept, dropped, velocities):
    names = list(point)
    units = dict(zip(names, np.eye(len(names), len(names) + 1), strict=True))
    field = np.zeros((len(names) + 1,) * 2)
    for name, velocity in velocities:
        values = Floats(units)(velocity)
        field[names.index(name)] = [*(values[:-1] - values[-1]), values[-1]]
    field[names.index(kept)], field[names.index(dropped)] = units[dropped], -units[kept]
    end = scipy.linalg.expm(field * np.arctan2(point[dropped], point[kept])) @ [*point.values(), 1]
    yield dict(zip(names, np.where(abs(end) < 1e-13, 0, end), strict=False))


def _on_the_way(point, goal, ends, order):
    """From `ends` to the point, closing in on where the term's differences of this order are least."""
    starts, low, high = {name: Floats(point)(end) for name, end in ends}, 0, 1
    for _ in range(9):
        shares = np.linspace(low, high, 49)
        there = {name: start + shares * (point[name] - start) for name, start in starts.items()}
        yield there
        values = Floats(point | there)(goal.conclusion.args[0]) + 0 * shares
        worst = np.argmin(np.diff(values, order))
        low, high = shares[worst], shares[worst + order]


def _from_the_anchor(point, goal, name, anchor, *_):
    return _on_the_way(point, goal, [(name, anchor)], 1)


def _from_the_centre(point, goal, centre, directions=()):
    gaps = [point[name] - Floats(point)(value) for name, value in dict(centre).items()]
    yield from (there | dict(zip(directions, gaps, strict=False)) for there in _on_the_way(point, goal, centre, 2))


def _by_periods(point, goal, name, start, period):
    start, period = map(Floats(point), (start, period))
    count = np.floor((point[name] - start) / period)
    yield {name: point[name] - period * np.round(np.linspace(0, count, 2000))}


_MOVES = {
    "generalise": _values,
    "change_variables": _values,
    "quadratic": _nearby,
    "halve": _squared,
    "rotate": _turned,
    "monotone": _from_the_anchor,
    "convex": _from_the_centre,
    "periodic": _by_periods,
}
