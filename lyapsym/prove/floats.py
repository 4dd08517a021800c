"""Floating-point values of terms at many points at once. For searching, never for deciding."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import ONE, ZERO, Term, add, subterms, var

Array = Any
Instruction = tuple[Callable[..., Any], Sequence[Term]]

_TINY = 1e-300
_CONSTANTS = {"pi": np.pi, "and": np.inf, "or": -np.inf}
_OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in FUNCTIONS if name != "erf"},
    "erf": lambda x: import_module("scipy.special").erf(x),
    "add": lambda *parts: reduce(np.add, parts),
    "mul": lambda *parts: reduce(np.multiply, parts),
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
    "pow": lambda base, exponent: np.where(_is_power_defined(base, exponent), np.power(base, exponent), np.nan),
    "log": lambda x: np.log(np.where(x > 0, x, np.nan)),
    "if": lambda test, yes, no: np.where(test >= 0, yes, np.where(test < 0, no, np.nan)),
    ">=": lambda x: x,
    ">": lambda x: x - _TINY,
    "==": lambda x: -np.abs(x),
    "!=": lambda x: np.abs(x) - _TINY,
    "and": lambda *parts: _kleene(np.minimum, np.fmin, np.less, parts),
    "or": lambda *parts: _kleene(np.maximum, np.fmax, np.greater_equal, parts),
}


class Evaluation:
    """Compiles terms to a list of steps. `instruction` gives the function and the arguments of each term.

    A run starts from a value for each of `inputs`, and then the value 1, which is the argument of a constant.
    """

    def __init__(self, inputs: Sequence[Term], instruction: Callable[[Term], Instruction]) -> None:
        self._instruction = instruction
        self._slots = {term: slot for slot, term in enumerate([*inputs, ONE])}
        self._inputs = len(inputs) + 1
        self._steps: list[tuple[Callable[..., Any], list[int]]] = []

    def slot(self, root: Term) -> int:
        """Adds the steps that compute a term, and returns the index that its value will have."""
        waiting: list[tuple[Term, Instruction | None]] = [(root, None)]
        while waiting:
            term, instruction = waiting.pop()
            if instruction:
                self._slots[term] = self._inputs + len(self._steps)
                self._steps.append((instruction[0], [self._slots[part] for part in instruction[1] or [ONE]]))
            elif term not in self._slots:
                instruction = self._instruction(term)
                waiting += [(term, instruction), *((part, None) for part in instruction[1])]
        return self._slots[root]

    def run(self, values: list[Any]) -> None:
        """Appends the values of the remaining steps to `values`, which holds the inputs or an earlier run's values."""
        for function, slots in self._steps[len(values) - self._inputs :]:
            values.append(function(*[values[slot] for slot in slots]))


def compile_terms(terms: Sequence[Term], names: Sequence[str]) -> Callable[[Array], Array]:
    """A function from points, one row a name, to values, one row a term.

    A value is NaN where the term is undefined. That of a condition is its margin, which is >= 0 where it is true.
    """
    evaluation = Evaluation([*map(var, names)], lambda term: (operation(term), term.args))
    slots = [*map(evaluation.slot, terms)]

    def evaluate(points: Array) -> Array:
        points = np.asarray(points, dtype=float)
        values = [*points, np.float64(1)]
        with np.errstate(all="ignore"):
            evaluation.run(values)
        result = np.empty((len(terms), *points.shape[1:]))
        for row, slot in enumerate(slots):
            result[row] = values[slot]
        return result

    return evaluate


def without_overflow(root: Term) -> Term:
    """Rewrites each `log(cosh(t))` and log-sum-exp with its largest exponential factored out, to avoid overflow."""
    done: dict[Term, Term] = {}
    for term in subterms(root):
        args = tuple(done[argument] for argument in term.args)
        done[term] = term if args == term.args else Term(term.op, args)
        if term.op == "log" and (exponents := exponents_of_sum(args[0])):
            peak = Term("max", exponents)
            total = add(Term("exp", (exponent - peak,)) for exponent in exponents)
            done[term] = peak + Term("log", (total / (2 if args[0].op == "cosh" else 1),))
    return done[root]


def exponents_of_sum(term: Term) -> tuple[Term, ...]:
    """The exponents of a sum of exponentials, counting 1 as exp(0), or those of a `cosh`. Empty for other terms."""
    if term.op == "cosh":
        return term.args[0], -term.args[0]
    if term.op == "add" and all(part is ONE or part.op == "exp" for part in term.args):
        return tuple(ZERO if part is ONE else part.args[0] for part in term.args)
    return ()


def to_float(rational: Any) -> Array:
    try:
        return np.float64(int(rational.p) / int(rational.q))
    except OverflowError:
        return np.float64(np.inf if rational > 0 else -np.inf)


def operation(term: Term) -> Callable[..., Array]:
    if not term.args:
        return partial(operator.mul, to_float(term.value) if term.op == "num" else _CONSTANTS[term.op])
    if term.op == "pow" and is_integer(term.args[1]):
        exponent = int(term.args[1].value)
        if exponent < 0:
            return lambda base, _: 1 / integer_power(np.where(base != 0, base, np.nan), -exponent)
        return lambda base, _: integer_power(base, exponent)
    if term.op in ("add", "mul") and len(term.args) == 2:
        return np.add if term.op == "add" else np.multiply
    return _OPERATIONS[term.op]


def integer_power(base: Array, exponent: int) -> Array:
    """Computes a power by repeated squaring, as `np.power` is many times slower on negative bases."""
    if exponent < 2:
        return base if exponent else base * 0 + 1
    half = integer_power(base * base, exponent // 2)
    return half * base if exponent % 2 else half


def _is_power_defined(base: Array, exponent: Array) -> Array:
    return (base > 0) | ((base == 0) & (exponent > 0))


def _kleene(strict: Any, lenient: Any, settles: Any, parts: Sequence[Array]) -> Array:
    margin = reduce(lenient, parts)
    return np.where(settles(margin, 0), margin, reduce(strict, parts))
