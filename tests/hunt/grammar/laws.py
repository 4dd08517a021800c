"""Each law of noise as a list of outcomes with weights. A continuous law becomes Gauss's rule of some order."""

from functools import cache
from itertools import product
from math import prod

import numpy as np
from flint import arb, fmpz_poly

_FAR, _NEAR = (40, 80), ("1e-30", "1e-60")


def _name(law):
    return law[0] if isinstance(law, tuple) else law


def is_continuous(law):
    return _name(law) in ("normal", "uniform")


@cache
def _rule(name, order):
    """For the standard normal law, or the uniform one on [0, 1]."""
    if name == "uniform":
        return [((x + 1) / 2, w / 2) for x, w in (arb.legendre_p_root(order, k, weight=True) for k in range(order))]
    older, old, x = fmpz_poly([0]), fmpz_poly([1]), fmpz_poly([0, 1])
    for k in range(order):
        older, old = old, x * old - k * older
    roots = [root.real for root, _ in old.complex_roots()]
    weights = [1 / older(root) ** 2 for root in roots]
    return [(root, weight / sum(weights)) for root, weight in zip(roots, weights, strict=True)]


def _single(law, value, order):
    if _name(law) == "normal":
        return _rule("normal", order)
    values = [value(part) for part in law[1:]]
    if law[0] == "uniform":
        return [(values[0] + (values[1] - values[0]) * x, weight) for x, weight in _rule("uniform", order)]
    if law[0] == "bernoulli":
        return [(arb(1), values[0]), (arb(0), 1 - values[0])]
    return [(outcome, 1 / arb(len(values))) for outcome in values]


def factors(randoms, wanted, value, shape_of, order):
    """The independent parts of a draw, each a list of pairs: values by name, and a weight."""
    for names, law in randoms:
        shapes = {name: shape_of(kind) for name, kind in names.items()}
        if wanted.isdisjoint(names):
            continue
        outcomes = _single(law, value, order)
        if np.ndim(outcomes[0][0]):
            yield [(_shared_out(row, shapes), weight) for row, weight in outcomes]
            continue
        for name, shape in ((name, shape) for name, shape in shapes.items() if name in wanted):
            draws = product(outcomes, repeat=prod(shape))
            yield [(_shared_out([x for x, _ in draw], {name: shape}), prod(w for _, w in draw)) for draw in draws]


def _shared_out(row, shapes):
    entries = iter(row)
    return {
        name: np.array([next(entries) for _ in range(prod(shape))]).reshape(shape)[()] for name, shape in shapes.items()
    }


def joint(parts):
    for draw in product(*parts):
        yield {name: x for values, _ in draw for name, x in values.items()}, prod((w for _, w in draw), start=arb(1))


def escapes(randoms, wanted):
    """Where a mean can fail to exist: a name, and two values further and further out, each with the mass about it."""
    for names, law in randoms:
        for name in (name for name, kind in names.items() if name in wanted and kind == ("real",) and law == "normal"):
            yield from ((name, [(arb(side * x), arb(-x * x // 2).exp()) for x in _FAR]) for side in (1, -1))
            yield name, [(arb(x), arb(x)) for x in _NEAR]
