"""The oracle's own scalar formulas, with derivatives, substitution and exact means."""

import math
from fractions import Fraction
from functools import lru_cache

_LARGEST_PRODUCT = 6000


class BeyondReach(Exception):
    """The oracle cannot judge this."""


class NotPolynomial(BeyondReach):
    pass


class Term:
    """`if` takes its second argument where its first is positive. `eig` is the least eigenvalue of its arguments."""

    __slots__ = ("op", "args", "value", "symbols")

    def __init__(self, op, args=(), value=None):
        self.op, self.args, self.value = op, args, value
        self.symbols = frozenset([self]) if op == "symbol" else frozenset().union(*(arg.symbols for arg in args))

    def __add__(self, other):
        if (other := _lifted(other)) is None:
            return NotImplemented
        if self.op == other.op == "number":
            return number(self.value + other.value)
        return other if self.value == 0 else self if other.value == 0 else make("add", self, other)

    def __mul__(self, other):
        if (other := _lifted(other)) is None:
            return NotImplemented
        if self.op == other.op == "number":
            return number(self.value * other.value)
        if self.value == 0 or other.value == 0:
            return ZERO
        return other if self.value == 1 else self if other.value == 1 else make("mul", self, other)

    def __pow__(self, exponent):
        exponent = _lifted(exponent)
        if self.op == "length":
            return self.args[0] ** (exponent / 2)
        if self.op == "number" and self.value != 0 and is_whole(exponent) and abs(exponent.value) < 64:
            return number(self.value**exponent.value)
        return self if exponent.value == 1 else make("pow", self, exponent)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * _lifted(other) ** -1


@lru_cache(1 << 16)
def make(op, *args):
    return Term(op, args)


@lru_cache(1 << 12)
def number(value):
    return Term("number", value=Fraction(value))


def symbol(name):
    return Term("symbol", value=name)


ZERO, ONE = number(0), number(1)


def _lifted(value):
    return value if isinstance(value, Term) else number(value) if isinstance(value, int | Fraction) else None


def is_whole(term):
    return term.op == "number" and term.value.denominator == 1


def choose(test, positive, otherwise):
    return positive if positive is otherwise else make("if", test, positive, otherwise)


def ordered(terms):
    """Every part once, after its own parts."""
    seen, stack = {}, list(terms)
    while stack:
        if waiting := [arg for arg in stack[-1].args if arg not in seen]:
            stack += waiting
        else:
            seen[stack.pop()] = None
    return list(seen)


_SLOPES = {
    "exp": lambda x: make("exp", x),
    "log": lambda x: x**-1,
    "sin": lambda x: make("cos", x),
    "cos": lambda x: -make("sin", x),
    "tan": lambda x: make("cos", x) ** -2,
    "atan": lambda x: (1 + x * x) ** -1,
    "sinh": lambda x: make("cosh", x),
    "cosh": lambda x: make("sinh", x),
    "tanh": lambda x: make("cosh", x) ** -2,
    "length": lambda x: make("length", x) ** -1 / 2,
}
FUNCTIONS = tuple(name for name in _SLOPES if name != "length")


@lru_cache(1 << 16)
def slope(term, variable):
    if variable not in term.symbols:
        return ZERO
    match term.op, term.args:
        case "symbol", _:
            return ONE
        case "add", (a, b):
            return slope(a, variable) + slope(b, variable)
        case "mul", (a, b):
            return slope(a, variable) * b + a * slope(b, variable)
        case "pow", (a, p):
            return p * a ** (p - 1) * slope(a, variable) + term * make("log", a) * slope(p, variable)
        case "if", (test, a, b):
            return choose(test, slope(a, variable), slope(b, variable))
        case "eig", _:
            raise BeyondReach("the derivative of an eigenvalue")
    return _SLOPES[term.op](term.args[0]) * slope(term.args[0], variable)


def substitute(term, values):
    done = dict(values)
    for part in ordered([term]):
        if part not in done and any(arg in done for arg in part.args):
            args = [done.get(arg, arg) for arg in part.args]
            combine = {"add": Term.__add__, "mul": Term.__mul__, "pow": Term.__pow__}.get(part.op)
            done[part] = combine(*args) if combine else make(part.op, *args)
    return done.get(term, term)


def polynomial_mean(term, moments):
    """`moments` maps each independent noise to the function that gives the mean of its powers."""
    noises = list(moments)
    constant = (0,) * len(noises)
    known = {noise: {tuple(int(noise is other) for other in noises): ONE} for noise in noises}

    def collected(pairs):
        total = {}
        for powers, coefficient in pairs:
            total[powers] = total.get(powers, ZERO) + coefficient
        return total

    def product(left, right):
        if len(left) * len(right) > _LARGEST_PRODUCT:
            raise BeyondReach("a mean with too many terms")
        return collected((tuple(map(int.__add__, p, q)), a * b) for p, a in left.items() for q, b in right.items())

    for part in ordered([term]):
        if part.args and not part.symbols.isdisjoint(noises):
            args = [known.get(arg, {constant: arg}) for arg in part.args]
            if part.op == "add":
                known[part] = collected([*args[0].items(), *args[1].items()])
            elif part.op == "mul":
                known[part] = product(*args)
            elif part.op == "pow" and is_whole(part.args[1]) and part.args[1].value >= 0:
                known[part] = {constant: ONE}
                for _ in range(int(part.args[1].value)):
                    known[part] = product(known[part], args[0])
            elif part.op == "if" and part.args[0] not in known:
                both = args[1] | args[2]
                known[part] = {p: choose(part.args[0], args[1].get(p, ZERO), args[2].get(p, ZERO)) for p in both}
            else:
                raise NotPolynomial("a mean that is not of a polynomial")
    return total(
        coefficient * math.prod(moments[noise](power) for noise, power in zip(noises, powers, strict=True))
        for powers, coefficient in known.get(term, {constant: term}).items()
    )


def total(terms):
    """Summed in halves, so that long sums stay shallow."""
    terms = list(terms)
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0] if terms else ZERO
