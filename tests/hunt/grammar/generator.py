"""Specs drawn from the grammar: any construct may stand inside any other, in any statement that allows it."""

import random
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tests.hunt.grammar.evaluator import Evaluator, Undefined, Unsure
from tests.hunt.grammar.trees import Spec

NUMBERS = [Fraction(text) for text in ("0", "0", "1", "1", "-1", "-1", "2", "-2", "1/2", "-1/2", "3", "3/4", "-3/2")]
_EXPONENTS = [Fraction(text) for text in ("2", "2", "2", "3", "4", "-1", "-2", "1/2", "3/2", "1/3", "-1/2")]
_FUNCTIONS = [
    "sqrt",
    "abs",
    "abs",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "erf",
    "sigmoid",
    "softplus",
]
_ZERO, _ONE, _TWO = map(Fraction, range(3))


class Place(NamedTuple):
    """What a formula may mention: names with their types, lets, and the spec's functions."""

    names: dict
    functions: tuple = ()
    has_noise: bool = False


class Generator:
    def __init__(self, seed):
        self.random, self.spec = random.Random(seed), Spec()
        self._tastes = [self.pick(0, 0, 1, 3) for _ in range(6)]
        """Each spec favours a few of the scalar constructs, which then meet each other far more often."""
        self._declare()
        self.point = self.any_point()
        """The claims are fitted to the values here, and the conditions hold here."""
        self._define()
        self._restrict()
        for _ in range(3):
            self._claim()

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def any_point(self):
        spec = self.spec
        size = int(spec.size) if spec.size.isdigit() else self.pick(1, 2, 3)
        point = {} if spec.size.isdigit() else {spec.size: size}
        for name, kind in (spec.variables | spec.params).items():
            shape = (size,) * {"real": 0, "vector": 1}.get(kind, 2)
            value = np.array([self.pick(*NUMBERS) for _ in range(size ** len(shape))]).reshape(shape)
            point[name] = (value + value.T if kind == "symmetric" else value)[()]
        return point

    def _declare(self):
        spec = self.spec
        spec.size = self.pick("2", "2", "d")
        spec.variables = self.pick({"x": "real"}, {"x": "real"}, {"x": "real", "y": "real"}, {"w": "vector"})
        chances = {"k": ("real", 0.6), "v": ("vector", 0.3), "A": ("matrix", 0.12), "S": ("symmetric", 0.12)}
        spec.params = {name: kind for name, (kind, chance) in chances.items() if self.chance(chance)}
        if {*spec.variables.values(), *spec.params.values()} == {"real"}:
            spec.size = "2"
        for name in ("e", "s")[: self.pick(0, 1, 1, 2)]:
            spec.noises[name] = self.random.sample(sorted(set(NUMBERS)), 2)

    def _define(self):
        spec, formals = self.spec, tuple(self.spec.variables)
        names = spec.variables | spec.params
        if self.chance(0.4):
            spec.lets["r"] = (), self.real(Place(names), 2)
        if self.chance(0.4):
            formal = self.pick("u", "u", "k", "x")
            spec.lets["h"] = (formal,), self.real(Place(names | {formal: "real"}, tuple(spec.lets)), 2)
        self._known = tuple(spec.lets)
        if self.chance(0.35):
            return
        own = self.pick(["F"], ["f"], ["f"], ["F", "f"]) if spec.noises else ["F"]
        for name in [*own, "Phi"]:
            place = Place(names, self._known, has_noise=name == "f")
            body = self.real(place, self.pick(0, 1, 2))
            body = (self.pick("+", "*"), "e", body) if name == "f" else body
            body = (self.pick("+", "-", "*"), self._leaf(Place(spec.variables), "real"), body)
            body = ("^", body, _TWO) if self.chance(0.7) else body
            spec.functions[name] = formals, "F" if name == "Phi" and self.chance(0.5) else body
            self._known = tuple(dict.fromkeys([*self._known, "F", name]))
        if self.chance(0.2):
            spec.lines.append(("minimum", self.real(Place(spec.params), 0)))
        for name in ("g", "psi", "rho", *["chi"] * ("f" in own)):
            slope, floor = (self.pick(*map(Fraction, ("1/4", "1", "4", "30"))) for _ in range(2))
            spec.functions[name] = ("z",), ("+", ("*", slope, "z"), _ZERO if name == "g" else floor)
        self._known += ("psi",)
        if self.chance(0.25):
            constant = self.pick(_ONE, Fraction(9), *["k", ("-", _ONE, "k")] * ("k" in spec.params))
            spec.lines.append(("F is", (self.pick("smooth", "strongly_convex"), constant)))

    def _restrict(self):
        """A name is free, keeps its side of 0, or is held at the point."""
        spec = self.spec
        for keyword, names in (("assume", spec.params), ("domain", spec.variables)):
            for name, kind in names.items():
                value = self.point[name]
                if (kind == "real" or spec.size.isdigit()) and self.chance(0.45):
                    spec.lines.append((keyword, ("==", name, _literal(value))))
                elif kind == "real" and self.chance(0.5):
                    spec.lines.append((keyword, (">=" if value >= 0 else "<", name, _ZERO)))
            place = Place(spec.params) if keyword == "assume" else Place(spec.variables | spec.params, self._known)
            with suppress(Undefined, Unsure):
                if names and self.chance(0.2) and Evaluator(spec, self.point)(condition := self.condition(place, 2)):
                    spec.lines.append((keyword, condition))

    def _claim(self):
        """It is just true at the point, or just false. Of a formula that is undefined there, it claims a value."""
        formula = self.real(Place(self.spec.variables | self.spec.params, self._known), self.pick(2, 3, 3))
        try:
            value = Fraction(round(float(Evaluator(self.spec, self.point)(formula)) * 1000), 1000)
        except (Undefined, Unsure, OverflowError):
            self.spec.lines.append(("claim", (">=", ("^", formula, _TWO), _ZERO)))
            return
        side, slack = self.pick(1, -1), self.pick(1, 1, -1) * Fraction(1, 500)
        self.spec.lines.append(("claim", ("<=" if side > 0 else ">=", formula, value + side * slack)))

    def condition(self, place, depth):
        relation = self.pick("<", "<=", ">", ">=", "==", "!=")
        return relation, self.real(place, depth - 1), self.real(place, 0)

    def _leaf(self, place, kind):
        names = [name for name, own in place.names.items() if own == kind or (kind, own) == ("matrix", "symmetric")]
        if kind != "real":
            return self.pick(*names) if names else None
        names += [*self.spec.noises] * 2 * place.has_noise + ["r"] * ("r" in place.functions)
        for name in (name for name, own in place.names.items() if own == "vector"):
            names.append(("index", name, self.pick(_ONE, _TWO)) if self.spec.size.isdigit() else ("dot", name, name))
        return self.pick(*names) if names and self.chance(0.75) else self.pick(*NUMBERS, "pi")

    def real(self, place, depth):
        if depth <= 0:
            return self._leaf(place, "real")

        def part(inner=place):
            return self.real(inner, depth - self.pick(1, 1, 2))

        forms = [
            (4, lambda: (self.pick("+", "-", "*", "*", "/"), part(), part())),
            (2, lambda: ("^", part(), self.pick(*_EXPONENTS))),
            (
                0.3,
                lambda: ("^", part(), self.pick(*(name for name in ("k", "x", "pi") if name in {*place.names, "pi"}))),
            ),
            (3, lambda: (self.pick(*_FUNCTIONS), part())),
            (1, lambda: (self.pick("min", "max", "min", "max", "logsumexp"), part(), part())),
            (1, lambda: self._choice(place, depth - 1)),
            (0.4, lambda: ("sum", "i", part(place._replace(names=place.names | {"i": "real"})))),
            (3 * bool(self.spec.noises), lambda: ("E", self.real(place._replace(has_noise=True), depth - 1))),
            (1.5 * ("h" in place.functions), lambda: ("h", part())),
            (0.3 * ("psi" in place.functions), lambda: ("psi", part())),
            ((12 if place.has_noise else 5) * ("F" in place.functions), lambda: self._of_function(place, depth)),
            (3 * self._has(place, "vector"), lambda: self._of_vectors(place, depth)),
            (4 * self._has(place, "matrix", "symmetric"), lambda: self._of_matrices(place, depth)),
        ]
        weights, makers = zip(*forms, strict=True)
        return self.random.choices(makers, np.multiply(weights, [1, *self._tastes, *[1] * 6]))[0]()

    def _choice(self, place, depth):
        """One kind has a formula, and its own value at one point. That is no kink, but has another derivative."""
        first = self.real(place, depth)
        if self.chance(0.3) and (reals := [n for n in self.point if place.names.get(n) == "real"]):
            name = self.pick(*reals)
            return "if", ("==", name, self.point[name]), _with_value(first, name, self.point[name]), first
        return "if", self.condition(place, depth), first, self.real(place, depth)

    def _has(self, place, *kinds):
        return any(kind in kinds for kind in place.names.values())

    def _applied(self, place, depth):
        name = self.pick(*(n for n in place.functions if n in ("F", "Phi") or (n == "f" and place.has_noise)))
        if self.chance(0.35):
            return name
        kinds = self.spec.variables.values()
        return name, *((self.real if kind == "real" else self.vector)(place, depth - 1) for kind in kinds)

    def _of_function(self, place, depth):
        applied, order = self._applied(place, depth), self.pick("", "", "grad", "grad", "hess")
        if not order or list(self.spec.variables) == ["x"]:
            return (order, applied) if order else applied
        return ("trace", ("hess", applied)) if order == "hess" else ("^", ("norm", ("grad", applied)), _TWO)

    def _of_vectors(self, place, depth):
        first, second = self.vector(place, depth - 1), self.vector(place, depth - 2)
        entry = [("index", first, _TWO)] * self.spec.size.isdigit()
        return self.pick(("dot", first, second), ("dot", first, second), ("norm", first), *entry)

    def _of_matrices(self, place, depth):
        matrix = self.matrix(place, depth - 1)
        symmetric = self.pick(("+", matrix, ("transpose", matrix)), ("*", ("transpose", matrix), matrix))
        extreme = self.pick("lambda_min", "lambda_max"), symmetric
        return self.pick(("trace", matrix), ("trace", matrix), ("norm", matrix), ("det", matrix), extreme)

    def vector(self, place, depth):
        kind = self.pick("leaf", "sum", "scaled", "mapped", "list", "grad", "mean") if depth > 0 else "leaf"
        if kind == "sum":
            return self.pick("+", "-"), self.vector(place, depth - 1), self.vector(place, depth - 2)
        if kind == "scaled":
            return "*", self.real(place, depth - 1), self.vector(place, depth - 2)
        if kind == "mapped" and self._has(place, "matrix", "symmetric"):
            return "*", self.matrix(place, depth - 1), self.vector(place, depth - 2)
        if kind == "list" and self.spec.size.isdigit():
            return "list", self.real(place, depth - 1), self.real(place, depth - 2)
        if kind == "grad" and "F" in place.functions and "w" in self.spec.variables:
            return "grad", self._applied(place, depth)
        if kind == "mean" and self.spec.noises:
            return "E", self.vector(place._replace(has_noise=True), depth - 1)
        return self._leaf(place, "vector")

    def matrix(self, place, depth):
        kind = self.pick("leaf", "pair", "pair", "one", "shifted", "outer") if depth > 0 else "leaf"
        if kind == "pair":
            return self.pick("+", "-", "*", "*"), self.matrix(place, depth - 1), self.matrix(place, depth - 2)
        if kind == "one":
            return self.pick("transpose", "inv"), self.matrix(place, depth - 1)
        if kind == "shifted":
            size = _TWO if self.spec.size.isdigit() else self.spec.size
            return "+", self.matrix(place, depth - 1), ("*", self.real(place, depth - 1), ("I", size))
        if kind == "outer" and self._has(place, "vector"):
            return "outer", self.vector(place, depth - 1), self.vector(place, depth - 2)
        return self._leaf(place, "matrix")


def _literal(value):
    return ("list", *map(_literal, value)) if np.ndim(value) else value


def _with_value(node, name, value):
    if isinstance(node, tuple):
        return node[0], *(_with_value(part, name, value) for part in node[1:])
    return value if isinstance(node, str) and node == name else node
