"""Finds values that satisfy conditions, with room to spare wherever the conditions leave any."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from lyapsym.language.problem import Declaration, Expr
from lyapsym.simulate.instance import Instance
from lyapsym.simulate.packing import Packing, dimensions
from lyapsym.simulate.subject import names_in
from lyapsym.simulate.tape import Array, Tape

_SHARES = (1, 0.1, 1e-2, 1e-4, 1e-8, 0)
"""The shares of the room that is asked for, which are tried in turn."""
_UNDEFINED = 1e30


def guess(declared: Declaration, instance: Instance, generator: np.random.Generator) -> Array:
    """A random value of about unit size. A symmetric matrix is positive definite, with distinct eigenvalues."""
    rows, columns = dimensions(declared.shape, instance.sizes)
    if not declared.shape:
        return np.exp(generator.uniform(-1.5, 1.5, (1, 1, 1)))
    entries = generator.standard_normal((1, rows, columns)) / np.sqrt(rows)
    if not declared.symmetric:
        return entries
    axes = np.linalg.qr(entries[0]).Q
    turned = (axes * generator.uniform(0.5, 2, rows)) @ axes.T
    return (turned + turned.T)[None] / 2


def holds(instance: Instance, conditions: Sequence[Expr]) -> bool:
    return all(instance.value(condition).all() for condition in conditions)


def satisfying(
    instance: Instance, unknowns: Sequence[Declaration], conditions: Sequence[Expr], room: float = 0.02
) -> Instance | None:
    """Moves the unknowns from their values in `instance` until the comparisons hold, by `room` if they can."""
    free = {declared.name: declared for declared in unknowns}
    for left, right in _equations(conditions):
        if left.op == "name" and left.value in free and free.keys().isdisjoint(names_in(right)):
            instance = instance.having({free.pop(str(left.value)).name: instance.value(right)})
    movable = [condition for condition in conditions if not free.keys().isdisjoint(names_in(condition))]
    if not holds(instance, [condition for condition in conditions if condition not in movable]):
        return None
    if not free:
        return instance
    packing = Packing(list(free.values()), instance.sizes)
    first = packing.join([instance.values[name] for name in free])
    for margin in (room * share for share in _SHARES):
        shortfalls = [_shortfall(condition, margin) for condition in movable]
        penalty = instance.tape(Expr("add", (Expr("zero"), *shortfalls)), packing.names)
        point, missing = least(penalty, packing, first)
        if missing <= margin**2 / 100 or not margin:
            # Short decimals can be printed in full, and typed again.
            for tidy in (*(np.round(point, digits) for digits in (2, 4, 8)), point):
                if holds(found := instance.having(packing.named(tidy)), movable):
                    return found
    return None


def least(tape: Tape, packing: Packing, first: Array) -> tuple[Array, float]:
    """A local minimum, to the precision of floats, and the value there."""

    def evaluate(point: Array) -> tuple[float, Array]:
        inputs = packing.split(point)
        value, gradient = tape.value(inputs).item(), packing.join(tape.gradients(inputs))
        return (value, gradient) if np.isfinite([value, *gradient]).all() else (_UNDEFINED, np.zeros_like(point))

    found = minimize(evaluate, first, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 0, "maxfun": 300})
    return packing.projected(found.x), float(found.fun)


def _shortfall(comparison: Expr, margin: float) -> Expr:
    detail: Any = (comparison.value, margin)
    return Expr("shortfall", comparison.args, detail)


def _equations(conditions: Sequence[Expr]) -> list[tuple[Expr, ...]]:
    sides = [condition.args for condition in conditions if condition.value == "=="]
    return [*sides, *(pair[::-1] for pair in sides)]
