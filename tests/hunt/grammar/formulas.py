"""Formulas from the grammar, as text: any construct may stand inside any other, wherever its type allows."""

import random
from typing import NamedTuple

from tests.hunt.grammar.points import NUMBERS

_EXPONENTS = ("2", "2", "2", "3", "4", "-1", "-2", "1/2", "3/2", "1/3", "-1/2", "0")
_FUNCTIONS = "sqrt abs abs exp exp log sin cos tan atan sinh cosh tanh erf sigmoid softplus"
_LINKS = ("exp({})", "exp({})", "cosh({})", "({}^2)", "({}^2)", "({}^2)", "({}^3)", "(1/{})", "abs({})", "sin({})")
_LINKS += ("atan({})", "tanh({})", "sqrt({})", "log({})")
_RELATIONS = ("<", "<=", ">", ">=", "==", "!=")
_IDENTITIES = (
    *("sqrt({0})^2", "sqrt({0}^2)", "abs({0})", "max({0}, 0)", "log(exp({0}))", "exp(log({0}))", "({0}^3)^(1/3)"),
    *("{0}*{1}/{1}", "{0} + 0*{1}", "{0} + {1} - {1}", "{0}*{1}^0", "1/(1/{0})", "max({0}, 0) + min({0}, 0)"),
    *("if({1} > 0, {0}, {0})", "det([[{0}, {1}], [0, 1]])", "[{1}, {0}][2]", "tan(atan({0}))", "({0}^2)^(1/2)"),
    *("lambda_max([[{0}, 0], [0, 0]])", "norm([{0}, 0])", "sum(j = 1..2, j*{0})/3", "softplus({0}) - softplus(-{0})"),
)
"""Each is its first argument, on all or only part of the line. A simplification is tempted to forget which."""


class Place(NamedTuple):
    """What a formula may mention: names with their types, and lets and the spec's functions."""

    names: dict
    functions: tuple = ()
    has_noise: bool = False

    def plus(self, **names):
        return self._replace(names=self.names | names)


class Formulas:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size, self.variables, self.noises, self.anchor = "2", {}, {}, {}
        """The anchor is a point, as text, that constants are fitted to and that conditions allow."""
        self._tastes = [self.pick(0, 0, 1, 3) for _ in range(7)]
        """Each spec favours a few of the scalar constructs, which then meet each other far more often."""
        self.is_tame = False
        """Whether to aim at a spec that is true, and so gets guarantees."""
        self._mischief = self.pick(0, 0, 0.15, 0.5)

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def number(self):
        return f"({self.pick(*NUMBERS)})"

    def _names(self, place, *kinds):
        names = place.names | (self.noises if place.has_noise else {})
        return [name for name, kind in names.items() if kind in kinds]

    def leaf(self, place):
        names = self._names(place, "real") + ["r"] * ("r" in place.functions)
        names += [name for name in names if name in self.noises]
        return self.pick(*names) if names and self.chance(0.75) else "pi" if self.chance(0.03) else self.number()

    def condition(self, place, depth):
        if self._names(place, "symmetric") and self.chance(0.3):
            name, relation = self.pick(*self._names(place, "symmetric")), self.pick(*_RELATIONS[:4])
            return f"{name} {relation} {self.real(place, depth - 1)}*I({self.size})"
        if self._names(place, "vector") and self.chance(0.1):
            return f"{self.vector(place, depth - 1)} {self.pick('==', '!=')} {self.vector(place, 0)}"
        first = f"{self.real(place, depth)} {self.pick(*_RELATIONS[:4], *_RELATIONS)} {self.real(place, depth - 2)}"
        return f"{first} and {self.condition(place, depth - 1)}" if self.chance(0.1) else first

    def disguised(self, text, place, chance=None):
        if not self.chance(self._mischief if chance is None else chance):
            return f"({text})"
        if self.chance(0.35) and (names := [name for name in self._names(place, "real") if name in self.anchor]):
            name = self.pick(*names)
            return self._punctured(f"({text})", name)
        return f"({self.pick(*_IDENTITIES).format(f'({text})', self.real(place, 1))})"

    def _punctured(self, text, name):
        """It has a branch of its own at one point. That is no kink, but the branch has another derivative."""
        words = text.replace("(", " ( ").replace(")", " ) ")
        for mark in "+-*/^,[]":
            words = words.replace(mark, f" {mark} ")
        value = f"({self.anchor[name]})"
        there = " ".join(value if word == name else word for word in words.split())
        return f"if({name} == {value}, {there}, {text})"

    def real(self, place, depth):
        if depth <= 0:
            return self.of_function(place, 0) if "F" in place.functions and self.chance(0.2) else self.leaf(place)

        def part(inner=place):
            return self.real(inner, depth - self.pick(1, 1, 2))

        def has(*names):
            return any(name in place.functions for name in names)

        of_a_level = [name for name in ("g", "psi", "rho", "chi") if has(name)]
        forms = [
            (2, lambda: f"{part()}^({self.pick(*_EXPONENTS)})"),
            (0.4, lambda: f"{part()}^{part() if self.chance(0.3) else self.leaf(place)}"),
            (3, lambda: f"{self.pick(*_FUNCTIONS.split())}({part()})"),
            (1, lambda: f"{self.pick('min', 'max', 'min', 'max', 'logsumexp')}({part()}, {part()})"),
            (1, lambda: f"if({self.condition(place, depth - 1)}, {part()}, {part()})"),
            (0.4, lambda: f"sum(i{depth} = 1..2, {part(place.plus(**{f'i{depth}': 'real'}))})"),
            (1, lambda: self.disguised(part(), place, 1)),
            (4, lambda: f"{part()} {self.pick('+', '-', '*', '*', '/')} {part()}"),
            (0.3, lambda: f"-{part()}"),
            (4 * bool(self.noises), lambda: self.mean(place, depth)),
            (1.5 * has("h"), lambda: f"h({part()})"),
            (0.4 * bool(of_a_level), lambda: f"{self.pick(*of_a_level)}({part()})"),
            (1 * has("R"), lambda: f"R({self.arguments(place, depth - 1)}, {self.pick('1', '1/2', part())})"),
            ((12 if place.has_noise else 5) * has("F"), lambda: self.of_function(place, depth)),
            (3 * bool(self._names(place, "vector")), lambda: self._of_vectors(place, depth)),
            (4 * bool(self._names(place, "matrix", "symmetric")), lambda: self._of_matrices(place, depth)),
        ]
        weights = [weight * taste for (weight, _), taste in zip(forms, self._tastes + [1] * 9, strict=True)]
        return f"({self.random.choices(forms, weights)[0][1]()})"

    def mean(self, place, depth, products=0.4):
        """Some are products with a factor in each noise, or have a noise far up in an exponent."""
        inner, names = place._replace(has_noise=True), [name for name, kind in self.noises.items() if kind == "real"]
        if not (names and self.chance(products)):
            return f"E[{self.real(inner, depth - 1)}]"
        factors = [self.chained(name, self.pick(0, 0, 1, 2, 2)) for name in names]
        return f"E[{'*'.join(factors)}*{self.real(inner, depth - 2)}]"

    def chained(self, text, count):
        """Under so many functions, among which are those that grow fastest, have a pole or are bounded."""
        for _ in range(count):
            text = self.pick(*_LINKS).format(text)
        return text

    def arguments(self, place, depth):
        """For the vars: their own place moved a little, the anchor, or anything."""

        def argument(name, kind):
            make = {"real": self.real, "vector": self.vector}.get(kind, self.matrix)
            if name in place.names and self.chance(0.4):
                return f"{name} {self.pick('+', '-')} {make(place, depth)}"
            if (kind == "real" or self.size.isdigit()) and self.chance(0.2 if name in place.names else 0.7):
                return self.anchor[name]
            return make(place, depth)

        return ", ".join(argument(name, kind) for name, kind in self.variables.items())

    def _applied(self, place, depth):
        name = self.pick(*(n for n in place.functions if n in ("F", "Phi") or (n == "f" and place.has_noise)))
        if self.variables.keys() <= place.names.keys() and (depth <= 0 or self.chance(0.3)):
            return name
        return f"{name}({self.arguments(place, depth - 1)})"

    def of_function(self, place, depth):
        applied, order = self._applied(place, depth), self.pick("", "", "grad", "grad", "hess")
        if not order or list(self.variables) == ["x"]:
            return f"{order}({applied})"
        if order == "hess" and "W" not in self.variables:
            return f"{self.pick('trace', 'trace', 'lambda_max', 'det')}(hess({applied}))"
        return f"(norm(grad({applied}))^{self.pick(1, 2, 2)})"

    def _of_vectors(self, place, depth):
        first, second = self.vector(place, depth - 1), self.vector(place, depth - 2)
        numeric = [f"{first}[2]", f"logsumexp({first})"] * self.size.isdigit()
        return self.pick(*[f"dot({first}, {second})"] * 3, f"norm({first})", f"norm({first})^2", *numeric)

    def _of_matrices(self, place, depth):
        matrix = self.matrix(place, depth - 1)
        symmetric = self.pick(f"{matrix} + transpose({matrix})", f"transpose({matrix})*{matrix}")
        extreme = f"{self.pick('lambda_min', 'lambda_max')}({symmetric})"
        others = [f"{matrix}[1, 2]"] * self.size.isdigit() + [f"dot({matrix}, {self.matrix(place, 0)})"]
        return self.pick(*[f"trace({matrix})"] * 2, f"norm({matrix})", f"det({matrix})", extreme, *others)

    def vector(self, place, depth):
        kind = self.pick("leaf", "sum", "scaled", "mapped", "list", "grad", "mean") if depth > 0 else "leaf"
        if kind == "sum":
            return f"({self.vector(place, depth - 1)} {self.pick('+', '-')} {self.vector(place, depth - 2)})"
        if kind == "scaled":
            return f"({self.real(place, depth - 1)}*{self.vector(place, depth - 2)})"
        if kind == "mapped" and self._names(place, "matrix", "symmetric"):
            return f"({self.matrix(place, depth - 1)}*{self.vector(place, depth - 2)})"
        if kind == "grad" and "F" in place.functions and "w" in self.variables:
            return f"grad({self._applied(place, depth)})"
        if kind == "mean" and self.noises:
            return f"E[{self.vector(place._replace(has_noise=True), depth - 1)}]"
        if (kind == "list" and self.size.isdigit()) or not self._names(place, "vector"):
            return f"[{self.real(place, depth - 1)}, {self.real(place, depth - 2)}]"
        return self.pick(*self._names(place, "vector"))

    def matrix(self, place, depth):
        kind = self.pick("leaf", "pair", "pair", "one", "shifted", "outer", "power") if depth > 0 else "leaf"
        if kind == "pair":
            return f"({self.matrix(place, depth - 1)} {self.pick(*'+-**')} {self.matrix(place, depth - 2)})"
        if kind == "one":
            return f"{self.pick('transpose', 'inv')}({self.matrix(place, depth - 1)})"
        if kind == "power":
            return f"({self.matrix(place, depth - 1)}^2)"
        if kind == "shifted":
            return f"({self.matrix(place, depth - 1)} + {self.real(place, depth - 1)}*I({self.size}))"
        if kind == "outer" and self._names(place, "vector"):
            return f"outer({self.vector(place, depth - 1)}, {self.vector(place, depth - 2)})"
        return self.pick(*self._names(place, "matrix", "symmetric") or [f"I({self.size})"])
