"""A spec at fixed sizes, as scalar terms."""

import itertools
import math
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from tests.hunt.means import normal_mean, uniform_mean
from tests.hunt.numeric import Point, Tape, mp
from tests.hunt.reading import BUILT_IN, PI, dot, each, entries, evaluate, parse
from tests.hunt.terms import ONE, BeyondReach, NotPolynomial, number, polynomial_mean, slope, substitute, symbol, total

# With this weight off the diagonal, the coordinates of a symmetric matrix are orthonormal.
_OFF_DIAGONAL = number(2) ** Fraction(-1, 2)


class Block:
    """One declared name. Each coordinate is a symbol, its place in the array, and its weight there."""

    def __init__(self, name, kind="real", shape=(), off_diagonal=_OFF_DIAGONAL):
        self.name, self.is_symmetric = name, kind == "symmetric"
        self.shape = shape * 2 if self.is_symmetric else shape
        self.places = [p for p in np.ndindex(self.shape) if not self.is_symmetric or p[0] <= p[1]]
        self.weights = [off_diagonal if self.is_symmetric and p[0] < p[1] else ONE for p in self.places]
        self.symbols = [symbol(name + "".join(f"[{k + 1}]" for k in place)) for place in self.places]
        self.value = self.array(self.symbols)

    def array(self, coordinates):
        array = np.empty(self.shape, object)
        for place, weight, coordinate in zip(self.places, self.weights, coordinates, strict=True):
            array[place] = array[place[::-1] if self.is_symmetric else place] = weight * coordinate
        return array[()]

    def coordinates(self, value):
        array = np.reshape(value, self.shape)
        return {s: array[p] / weight for s, p, weight in zip(self.symbols, self.places, self.weights, strict=True)}


def symbols_of(blocks):
    return [part for block in blocks for part in block.symbols]


class Instance:
    """`extra` defines what the spec leaves out: found functions, or a member of its class with its own params."""

    def __init__(self, spec, sizes, extra=None, hidden=()):
        self.spec, self.sizes, self.definitions = spec, sizes | spec.fixed_sizes, (extra or {}) | spec.definitions
        self.variables, self.params = self._blocks("var"), self._blocks("param") + [Block(name) for name in hidden]
        self.noises = self._blocks("random", ONE)
        self.blocks = {block.name: block for block in (*self.variables, *self.params, *self.noises)}
        self.variables = self._formals("F" if "F" in spec.definitions else "f")
        self.coordinates = symbols_of(self.variables)
        self.time, self.level, self.steps, self.delta, self.first_level = map(symbol, ("t", "z", "T", "delta", "Phi0"))
        self._functions, self._is_raw = {}, False

    def _blocks(self, keyword, *weight):
        return [
            Block(name, item.kind, tuple(int(self.sizes.get(size, size)) for size in item.sizes), *weight)
            for item in self.spec.declared(keyword)
            for name in item.names
            if name not in self.spec.settings
        ]

    def read(self, text, **bound):
        return evaluate(parse(text), self, bound)

    def conditions(self, lines):
        return [part for line in lines for part in self.read(line)]

    def declares(self, name):
        return name in self.blocks or name in self.definitions

    def lookup(self, name, bound):
        if name in self.blocks:
            return self.blocks[name].value
        if name in self.sizes:
            return number(self.sizes[name])
        if name in ("F", "f", "Phi"):
            return self.function(name)
        if name in self.definitions:
            return self.read(self.definitions[name][1], **bound)
        special = {s.value: s for s in (self.time, self.level, self.steps, self.delta, self.first_level)}
        if found := (special | {"pi": PI}).get(name.rstrip("_")):
            return found
        raise BeyondReach(f"the name `{name}`")

    def call(self, name, args, bound):
        if name in ("F", "f", "Phi"):
            moved = {
                k: v
                for block, arg in zip(self._formals(name), args, strict=True)
                for k, v in block.coordinates(arg).items()
            }
            return substitute(self.function(name), {k: v for k, v in moved.items() if k is not v})
        if name in self.definitions and self.definitions[name][0]:
            formals, body = self.definitions[name]
            return self.read(body, **bound | dict(zip(formals, args, strict=True)))
        if name == "grad":
            gradient = self.gradient(args[0])
            return self.variables[0].array(gradient) if len(self.variables) == 1 else np.array(gradient)
        if name == "hess":
            return self.hessian(args[0])
        if name not in BUILT_IN:
            raise BeyondReach(f"the function `{name}`")
        return BUILT_IN[name](*args)

    def _formals(self, name):
        formals = self.definitions.get(name, [()])[0][: len(self.variables)]
        is_reordered = set(formals) == {block.name for block in self.variables}
        return [self.blocks[formal] for formal in formals] if is_reordered else self.variables

    def function(self, name):
        """F, f, Phi or R at the vars. Outside the lines of F and f, F is less its minimum."""
        if name not in self._functions:
            was_raw, self._is_raw = self._is_raw, name in ("F", "f")
            self._functions[name] = self._written(name)
            self._is_raw = was_raw
        return self._functions[name] - self._minimum if name == "F" and not self._is_raw else self._functions[name]

    def _written(self, name):
        if name not in self.definitions:
            if name == "F" and "f" in self.definitions:
                return self.mean(self.function("f"))
            raise BeyondReach(f"no formula for `{name}`")
        formals, body = self.definitions[name]
        values = [block.value for block in self._formals(name)] + [self.time]
        return self.read(body, **dict(zip(formals, values, strict=False)))

    @cached_property
    def _minimum(self):
        line = (self.spec.lines["minimum"] or ["0"])[0]
        return self._least_value(self._functions["F"]) if line == "unknown" else self.read(line)

    def _least_value(self, value):
        if not value.symbols <= set(self.coordinates):
            raise BeyondReach("an unknown minimum that depends on params")
        tape = Tape([value], self.coordinates)
        found = minimize(lambda w: tape(w[:, None])[0, 0], np.full(len(self.coordinates), 0.1)).x
        point = Point(dict(zip(self.coordinates, found.tolist(), strict=True)))
        for _ in range(6):
            curvature = mp.matrix(each(point, self.hessian(value)).tolist())
            if not mp.det(curvature):
                raise BeyondReach("a flat unknown minimum")
            step = mp.lu_solve(curvature, [point(part) for part in self.gradient(value)])
            point = point.moved({s: point(s) - step[k] for k, s in enumerate(self.coordinates)})
        return number(Fraction(mp.nstr(point(value), 280)))

    def at(self, name, argument):
        """g, psi, rho or chi."""
        return self.call(name, [argument], {})

    def gradient(self, term):
        return [slope(term, coordinate) for coordinate in self.coordinates]

    def hessian(self, term):
        gradient, span = self.gradient(term), range(len(self.coordinates))
        return np.array([[slope(gradient[min(i, j)], self.coordinates[max(i, j)]) for j in span] for i in span])

    def descent(self, term):
        return dot(self.gradient(term), self.gradient(self.function("F")))

    @cached_property
    def batch(self):
        return self.read((self.spec.lines["batch"] or ["1"])[0])

    @cached_property
    def draws(self):
        """Independent draws: the symbols that each one fixes, its law, and the law's arguments or rows."""
        found = []
        for item in self.spec.declared("random"):
            law = item.distribution.strip().partition("(")[0]
            args = [entries(evaluate(arg, self, {})) for arg in getattr(parse(item.distribution), "args", [])]
            symbols = symbols_of(self.blocks[name] for name in item.names)
            groups = [symbols] if args and len(args[0]) > 1 else [[part] for part in symbols]
            found += [(group, law, args) for group in groups]
        return found

    def mean(self, term):
        moments = {group[0]: _moments(law, args) for group, law, args in self.draws if law != "choice"}
        for group, law, rows in self.draws:
            if law == "choice" and not term.symbols.isdisjoint(group):
                term = total(substitute(term, dict(zip(group, row, strict=True))) for row in rows) / len(rows)
        with suppress(NotPolynomial):
            return polynomial_mean(term, moments) if moments else term
        for (noise, *_), law, ends in self.draws:
            if noise in term.symbols:
                term = (normal_mean if law == "normal" else uniform_mean)(term, noise, *itertools.chain(*ends))
        return term


def _moments(law, args):
    if law == "normal":
        return lambda power: 0 if power % 2 else math.prod(range(1, power, 2))
    low, high = itertools.chain(*args)
    return lambda n: total(math.prod([low] * k + [high] * (n - k), start=ONE) for k in range(n + 1)) / (n + 1)
