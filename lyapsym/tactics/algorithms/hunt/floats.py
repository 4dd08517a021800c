"""Terms in numpy, for many points at once. What is undefined is NaN or infinite."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np
from flint import arb

from lyapsym.kernel.terms import ONE, Term, add, mul, num, subterms

Floats = Any
Values = Mapping[str, Floats]
TOLERANCE = 1e-9
"""A margin that is below 0 by less than this is rounding noise."""

_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "add": np.add,
    "mul": np.multiply,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.logical_and,
    "or": np.logical_or,
    "if": np.where,
    ">=": lambda x: x >= 0,
    ">": lambda x: x > 0,
    "==": lambda x: x == 0,
    "!=": lambda x: x != 0,
    "guarded": lambda source, _, result: result + 0 * source,
    "erf": lambda x: import_module("scipy.special").erf(np.asarray(x, float)),
    "atan": np.arctan,
}
_POWERS = {num(2): np.square, -ONE: np.reciprocal, ONE / 2: np.sqrt}
_FOLDED = ("add", "mul", "and", "or")


class FloatProgram:
    """What does not depend on the `moving` variables is evaluated once, by `given`."""

    def __init__(self, roots: Sequence[Term], moving: Collection[str] = ()) -> None:
        slots = {term: slot for slot, term in enumerate(subterms(*roots))}
        self._roots = [slots[root] for root in roots]
        self._blank: list[Floats] = [None] * len(slots)
        self._inputs: tuple[list[tuple[int, str]], ...] = ([], [])
        self._steps: tuple[list[tuple[int, Callable[..., Floats], list[int]]], ...] = ([], [])
        for term, slot in slots.items():
            moves, arguments = not term.names.isdisjoint(moving), [slots[argument] for argument in term.args]
            if term.op == "var":
                self._inputs[moves].append((slot, term.value))
            elif not term.args:
                self._blank[slot] = _constant(term)
            elif term.op == "pow" and term.args[1] in _POWERS:
                self._steps[moves].append((slot, _POWERS[term.args[1]], arguments[:1]))
            else:
                self._steps[moves].append((slot, operation(term.op, len(arguments)), arguments))
        self.size = sum(max(1, len(arguments) - 1) for _, _, arguments in self._steps[True])

    def given(self, fixed: Values) -> Callable[[Values], list[Floats]]:
        known = self._run(self._blank, False, fixed)

        def run(moving: Values) -> list[Floats]:
            values = self._run(known, True, moving)
            return [values[slot] for slot in self._roots]

        return run

    def __call__(self, values: Values) -> list[Floats]:
        return self.given(values)(values)

    def _run(self, known: list[Floats], moves: bool, inputs: Values) -> list[Floats]:
        values = list(known)
        for slot, name in self._inputs[moves]:
            values[slot] = inputs[name]
        for slot, function, arguments in self._steps[moves]:
            values[slot] = function(*[values[argument] for argument in arguments])
        return values


def _constant(term: Term) -> Floats:
    if term.op in ("and", "or"):
        return np.bool_(term.op == "and")
    return np.float64(np.pi if term.op == "pi" else float(arb(term.value)))


def operation(op: str, count: int) -> Callable[..., Floats]:
    function = _OPERATIONS.get(op) or getattr(np, op)
    return (lambda *parts: reduce(function, parts)) if op in _FOLDED and count != 2 else function


def margin(condition: Term) -> Term:
    """From -1 to 1: by how much a condition holds, beside the size of its parts."""
    sizes: dict[Term, Term] = {}

    def size(term: Term) -> Term:
        if term not in sizes:
            if term.op in ("add", "mul"):
                sizes[term] = (add if term.op == "add" else mul)(map(size, term.args))
            else:
                sizes[term] = num(abs(term.value)) if term.op == "num" else Term("abs", (term,))
        return sizes[term]

    def of(part: Term) -> Term:
        if part.op in ("and", "or"):
            each = [of(argument) for argument in part.args if argument is not Term(part.op)]
            op, empty = ("min", ONE) if part.op == "and" else ("max", -ONE)
            return reduce(lambda a, b: Term(op, (a, b)), each) if each else empty
        (gap,) = part.args
        if gap.op in ("mul", "num") and (gap.args or [gap])[0] is num(0) and part.op == ">=":
            return 1 + gap  # It only asks for a value.
        share = gap / (size(gap) + _TINY)
        shares = {
            ">=": share,
            ">": share - _STRICT,
            "==": -Term("abs", (share,)),
            "!=": Term("abs", (share,)) - _STRICT,
        }
        return shares[part.op]

    return of(condition)


_TINY, _STRICT = ONE / 10**300, ONE * 3 / 10**9


def holds(margins: Floats) -> Floats:
    return margins >= -TOLERANCE
