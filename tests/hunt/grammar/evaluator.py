"""The value of a tree at one point, by the words of docs/language.md and with no algebra.

Numbers are balls of 330 digits. A mean is a loop over the outcomes, and a derivative is a difference quotient.
"""

import operator
from contextlib import suppress

import numpy as np
from flint import arb, arb_mat, ctx

from tests.hunt.grammar import laws, members
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.syntax import BITS, subtrees

with ctx.workprec(BITS):
    _SHIFTS = [arb(2) ** -bits for bits in (64, 170, 420)]
    """For a derivative, one inside that, and one inside both."""
_BLUR, _SATURATED, _EFFORT = 1e-12, 11, 6000
_RELATIONS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}
_SMOOTH = {name: getattr(arb, name) for name in ("exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf")} | {
    "sigmoid": lambda a: 1 / (1 + (-a).exp()),
    "softplus": lambda a: a.exp().log1p(),
    "logsumexp": lambda *parts: sum(map(arb.exp, np.hstack(parts))).log(),
}
_TOTAL = {
    "+": operator.add,
    "-": operator.sub,
    "negative": operator.neg,
    "*": lambda a, b: a * b if type(b) is arb else b * a if type(a) is arb else a @ b,
    "list": lambda *parts: np.array(parts),
    "stack": lambda *parts: np.hstack([np.ravel(part) for part in parts]),
    "index": lambda whole, *places: whole[tuple(round(float(place)) - 1 for place in places)],
    "dot": lambda a, b: np.sum(a * b),
    "outer": np.outer,
    "transpose": np.transpose,
    "trace": np.trace,
    "det": lambda a: _determinant(a),
    "I": lambda size: np.eye(round(float(size)), dtype=object) * arb(1),
}


def _determinant(matrix):
    minors = (np.delete(matrix[1:], k, axis=1) for k in range(len(matrix)))
    return sum((-1) ** k * matrix[0, k] * _determinant(minor) for k, minor in enumerate(minors)) if len(matrix) else 1


def size_of(value):
    return max(abs(float(entry)) for entry in np.ravel(value))


def blurred(value, radius):
    """Its middle, give or take the radius."""
    if type(value) is arb:
        return arb(value.mid(), radius)
    return np.array([blurred(part, radius) for part in value])


class Evaluator:
    """`order` is that of the quadrature for continuous noise. `effort` counts the operations that are left to it."""

    def __init__(self, spec, point, order=4):
        self.spec, self.point, self.order, self.effort = spec, point, order, _EFFORT
        self.gap = None
        """Between the two sides of the latest comparison."""
        self.is_lenient = False
        """Whether a tie satisfies a strict comparison too."""
        self.has_branched = False
        """Whether a mean over continuous noise has had a kink in it, which makes its quadrature rough."""
        self._is_saturated = False
        self._depth, self._signs, self._infimum = 0, [], None

    def __call__(self, node, scope=None):
        self._is_saturated, self._signs = False, []
        return self._value(node, self.point if scope is None else scope)

    def shape_of(self, kind):
        sizes = [round(float(self.point[size] if isinstance(size, str) else size)) for size in kind[1:]]
        return tuple(sizes * (2 if kind[0] == "symmetric" else 1))

    def draws(self, wanted):
        parts = list(laws.factors(self.spec.randoms, wanted, self._constant, self.shape_of, self.order))
        return laws.joint(parts)

    def _constant(self, node):
        return self._value(node, self.point)

    def _sign(self, value):
        """A narrow ball about 0 is 0, unless a function has been seen so far out that it may only look so."""
        sign = 1 if value > 0 else -1 if value < 0 else 0
        is_tie = value.rad() < 1e-2 if self.is_lenient else value.rad() < _BLUR and not self._is_saturated
        if not (sign or is_tie or value.is_zero()):
            raise Unsure
        self._signs.append(sign)
        return sign

    def _value(self, node, scope):
        kind = type(node)
        if kind is arb:
            return node
        if kind is str:
            value = scope.get(node)
            if value is Undefined:
                raise Undefined
            return self._named(node, scope) if value is None else value
        self.effort -= 1
        if self.effort < 0:
            raise Unsure
        op = node[0]
        if op in self.spec.lets:
            return self._call(op, [self._argument(part, scope) for part in node[1:]], scope)
        if op in _SPECIAL:
            return _SPECIAL[op](self, scope, *node[1:])
        values = [self._value(part, scope) for part in node[1:]]
        if op in _TOTAL:
            return _TOTAL[op](*values)
        if op in _SMOOTH:
            self._is_saturated |= not size_of(np.hstack(values) if len(values) > 1 else values[0]) < _SATURATED
            return _SMOOTH[op](*values)
        if op == "^":
            return self._power(*values, is_literal=not any(type(part) is str for part in subtrees(node[2])))
        if op in self.spec.functions or op in self.spec.unknowns:
            return self._call(op, self.spec.in_order(op, values), scope)
        return self._partial(op, *values)

    def _named(self, name, scope):
        if name == "pi":
            return arb.pi()
        return self._chosen(name, scope) if name in self.spec.choices else self._call(name, None, scope)

    def _argument(self, node, scope):
        """A `let` only abbreviates, so an argument that it does not use needs no value."""
        try:
            return self._value(node, scope)
        except Undefined:
            return Undefined

    def _partial(self, op, a, b=None, *others):
        """The operations that have a pole, an edge or a kink."""
        match op:
            case _ if op in _RELATIONS:
                return self._compared(op, a - b)
            case "/":
                if not self._sign(b):
                    raise Undefined
                return a / b
            case "sqrt":
                return self._power(a, arb(0.5))
            case "norm":
                return self._power(np.sum(a * a), arb(0.5))
            case "norm1":
                return sum(self._sign(entry) * entry for entry in np.ravel(a))
            case "tan":
                return self._partial("/", a.sin(), a.cos())
            case "abs":
                return self._sign(a) * a
            case "min" | "max":
                first = a if (self._sign(a - b) > 0) == (op == "max") else b
                return self._partial(op, first, *others) if others else first
            case "lambda_min":
                return -self._largest(-a)
            case "lambda_max":
                return self._largest(a)
            case "project" if self.spec.lines["constraint"] == ["convex"]:
                return self._centre() + members.projected(a - self._centre())
            case "log" if self._sign(a) > 0:
                return a.log()
            case "inv" if self._sign(_determinant(a)):
                return np.array(arb_mat(a.tolist()).solve(arb_mat(_TOTAL["I"](len(a)).tolist()), nonstop=True).tolist())
            case "log" | "inv":
                raise Undefined
        raise Unsure

    def _compared(self, relation, gap):
        if np.ndim(gap) == 2 and relation not in ("==", "!="):
            gap = self._largest(gap) if "<" in relation else -self._largest(-gap)
        elif np.ndim(gap):
            gap = next((entry for entry in np.ravel(gap) if self._sign(entry)), arb(0))
        sign, self.gap = self._sign(gap), gap
        return sign in _RELATIONS[relation] or (self.is_lenient and not sign)

    def _largest(self, matrix):
        """Eigenvalue. Beyond two rows it is found in floats."""
        if np.size(matrix) == 1:
            return np.ravel(matrix)[0]
        if len(matrix) == 2:
            (a, b), (_, c) = matrix
            square = (a - c) * (a - c) / 4 + b * b
            self._signs.append(int(square > 0))
            return (a + c) / 2 + square.nonnegative_part().sqrt()
        if self._depth or not size_of(matrix) < 1e30:
            raise Unsure
        radius = 1e-14 * size_of(matrix) + sum(float(entry.rad()) for entry in np.ravel(matrix))
        return arb(np.linalg.eigvalsh(matrix.astype(float))[-1], radius)

    def _power(self, base, exponent, is_literal=True):
        whole = exponent.unique_fmpz() if exponent.rad() < _BLUR else None
        if np.ndim(base):
            return np.linalg.matrix_power(base if whole >= 0 else self._partial("inv", base), abs(int(whole)))
        if is_literal and whole is not None and 0 < whole < 9:
            return base if whole == 1 else base * self._power(base, arb(whole - 1))
        sign = self._sign(base)
        if sign > 0:
            self._is_saturated |= not abs(exponent) < 40
            return base**exponent
        if whole is not None and (not is_literal and (sign < 0 or whole <= 0) or whole == 0 and not sign):
            raise Unsure
        if whole is None and sign < 0 or not sign and self._sign(exponent) < 0:
            raise Undefined
        return base ** int(whole) if sign else arb(0)

    def _if(self, scope, condition, first, second):
        was, self.is_lenient = self.is_lenient, False
        try:
            tests = [self._value(test, scope) for test in (condition[1:] if condition[0] == "and" else [condition])]
            return self._value(first if all(tests) else second, scope)
        finally:
            self.is_lenient = was

    def _and(self, scope, *parts):
        return all(self._value(part, scope) for part in parts)

    def _sum(self, scope, span, body):
        first, last = (round(float(self._value(end, scope))) for end in span[2][1:])
        return sum((self._value(body, scope | {span[1]: arb(k)}) for k in range(first, last + 1)), arb(0))

    def _mean(self, scope, body):
        wanted, total, branches = self.spec.mentions(body), 0, set()
        for draw, weight in self.draws(wanted):
            mark = len(self._signs)
            total += self._value(body, scope | draw) * weight
            branches.add(tuple(self._signs[mark:]))
        if self.has_continuous_noise(wanted):
            self.has_branched |= len(branches) > 1
            if len(branches) > 1 and self._depth:  # A finite rule puts kinks where the true mean has none.
                raise Unsure
            if not self._depth and not wanted.isdisjoint(_MAY_ESCAPE):
                self._require_mass_to_fade(body, scope | draw, wanted)
        return total

    def has_continuous_noise(self, wanted):
        return any(laws.is_continuous(law) and not wanted.isdisjoint(names) for names, law in self.spec.randoms)

    def _require_mass_to_fade(self, body, scope, wanted):
        was = self._is_saturated
        for name, places in laws.escapes(self.spec.randoms, wanted):
            with suppress(Unsure):
                nearer, farther = (sum(map(abs, np.ravel(self._value(body, scope | {name: x})))) * m for x, m in places)
                if farther > nearer / 2 > 1e-3:
                    raise Undefined
        self._is_saturated = was

    def _call(self, name, values, scope):
        """A `let` sees the names at its place of use. The spec's functions see their arguments and the noise."""
        spec = self.spec
        if name in spec.lets:
            formals, body = spec.lets[name]
            return self._value(body, scope | dict(zip(formals, values or (), strict=True)))
        if name not in spec.functions and name not in spec.unknowns:
            raise Unsure
        values = values or [self._value(var, scope) for var in spec.variables]
        if name in spec.unknowns and name not in spec.functions:
            return self._member(name, values[0], scope)
        formals, body = spec.functions[name]
        inner = self.point | {noise: scope[noise] for noise in spec.noises if noise in scope}
        inner["is raw"] = name in ("F", "f")
        inner.update(zip(formals, values, strict=True))
        if name in ("F", "f", "Phi", "R"):
            inner.update(zip((*spec.variables, "t"), values, strict=False))
        value = self._value(body, inner)
        return value - self._minimum() if name == "F" and spec.lines["minimum"] and not scope.get("is raw") else value

    def _minimum(self):
        """An unknown one is taken where Newton's method ends, which is right for a convex loss."""
        if self.spec.lines["minimum"] != ["unknown"]:
            return self._constant(self.spec.lines["minimum"][0])
        if self._infimum is None:
            raw, first = self.point | {"is raw": True}, [self.point[var] for var in self.spec.variables]
            depth, self._depth, self._infimum = self._depth, 0, Unsure
            try:
                end = self._root(lambda where: self._derivative("grad", "F", where, raw), first, must_rise=True)
                self._infimum = blurred(self._call("F", end, raw), 0)
            finally:
                self._depth = depth
        if self._infimum is Unsure:
            raise Unsure
        return self._infimum if self._depth else blurred(self._infimum, 1e-25)

    def _root(self, function, where, must_rise=False):
        """Of a map from the vars to their space, by Newton's method with a Jacobian from wide differences."""

        def flat(entries):
            return np.ravel(function(_like(entries, where)))

        at = _TOTAL["stack"](*where)
        try:
            for _ in range(14):
                value, moves = flat(at), np.eye(len(at), dtype=object) * arb(2) ** -36
                jacobian = np.array([(flat(at + move) - value) * 2**36 for move in moves]).astype(float).T
                if not np.isfinite(jacobian).all() or must_rise and np.linalg.eigvalsh(jacobian)[0] < 1e-4:
                    break
                if size_of(value) < 1e-17:
                    return _like(blurred(at, 1e-15 * (not must_rise)), where)
                step = np.linalg.solve(jacobian, value.astype(float))
                at = blurred(at - np.array([arb(x) for x in step]), 0)
        except (Undefined, np.linalg.LinAlgError):
            pass
        raise Unsure

    def _centre(self):
        return self._constant(self.spec.minimizer[0]) if self.spec.minimizer else self.point.get("v", 0)

    def _member(self, name, value, scope):
        if "tastes" not in self.point:  # A witness that names no member of the class.
            raise Unsure
        items = [item if isinstance(item, tuple) else (item,) for item in self.spec.unknowns[name]]
        classes = {item[0]: [self._constant(part) for part in item[1:]] for item in items}
        turn = ord(name[0]) + (round(float(scope["sample"])) if name == "f" else 0)
        tastes = np.roll(self.point["tastes"], turn)
        if name in self.spec.lines["operator"]:
            return members.operator(classes, tastes, value - self._centre())
        # Two terms of a sum pull against each other at its minimiser.
        terms, offset = self.spec.lines["function"], value - self._centre()
        tilt = (-1) ** terms.index(name) * self.point["tastes"][0] * np.sum(offset) if name in terms else 0
        return members.function(classes, tastes, offset, self._sign) + tilt

    def _differentiated(self, op, scope, target):
        name, *where = target if isinstance(target, tuple) else (target, *self.spec.variables)
        where = self.spec.in_order(name, where) if isinstance(target, tuple) else where
        return self._derivative(op, name, [self._value(part, scope) for part in where], scope)

    def _derivative(self, op, name, where, scope):
        is_symmetric = next(iter(self.spec.variables.values()))[0] == "symmetric"

        def value(entries):
            values = _like(entries, where)
            return self._call(name, [(values[0] + values[0].T) / 2] if is_symmetric else values, scope)

        def gradient(entries):
            return self._slopes(value, entries)

        at = _TOTAL["stack"](*where)
        if op == "hess":
            result = self._slopes(gradient, at)
            return result if np.ndim(where[0]) or len(where) > 1 else result[0, 0]
        return gradient(at) if len(where) > 1 else _like(gradient(at), where)[0]

    def _slopes(self, function, at):
        """Where a branch changes nearby, the quotients must also agree at a second shift, and along a slant."""
        if self._depth >= len(_SHIFTS):
            raise Unsure
        shift, axes, branches = _SHIFTS[self._depth], np.eye(len(at), dtype=object), set()
        radius = max(entry.rad() for entry in at)
        if radius > _BLUR:
            raise Unsure
        if radius * 2**40 > shift:
            function(at)  # The ball may hold a pole that its middle misses.
            at = blurred(at, 0)

        def seen(entries):
            mark = len(self._signs)
            value = function(entries)
            branches.add(tuple(self._signs[mark:]))
            return value

        def quotients(move, step):
            try:
                return (seen(at + move * step) - middle) / step, (middle - seen(at - move * step)) / step
            except Undefined:
                raise Unsure from None

        self._depth += 1
        try:
            middle = seen(at)
            sides = np.array([quotients(axis, shift) for axis in axes])
            slopes, gap = (sides[:, 0] + sides[:, 1]) / 2, size_of(sides[:, 0] - sides[:, 1])
            if len(branches) > 1:
                slant = np.arange(1, len(at) + 1, dtype=object)
                gap = max(gap, *(9 * size_of(side - slant @ slopes) for side in quotients(slant, shift / 64)))
        finally:
            self._depth -= 1
        if not gap < 1e-6:
            is_sharp = max(float(entry.rad()) for entry in np.ravel(slopes)) < 1e-6 and not self._is_saturated
            raise Undefined if gap > 1e-1 and len(branches) > 1 and is_sharp and radius < 1e-200 else Unsure
        return slopes + arb(0, gap + float(shift) * 1e-10 + 1e3 * float(radius))

    def _integral(self, scope, formula, integrand):
        """A potential that was derived from a rate has the printed formula, if the integral over t converges."""
        was = self._is_saturated
        with suppress(Unsure, Undefined):
            if not self._depth and self._sign(self._value("F", scope)):
                nearer, farther = (t * self._value(integrand, scope | {"t": t}) for t in (arb(2) ** 99, arb(2) ** 300))
                if farther > nearer * 0.99 > 1e-9:
                    formula = None
        self._is_saturated = was
        if formula is None:
            raise Undefined
        return self._value(formula, scope)

    def stepped(self, scope, names):
        """The values of these vars and states after one step, with the noise that the scope holds."""
        updates = self.spec.updates
        return {name: self._value(updates[name], scope) + scope[name] * 0 for name in names if name in updates}

    def _next(self, scope, body):
        wanted = self.spec.mentions(body)
        if not wanted.isdisjoint(("F", "f", "Phi")):
            wanted = wanted | self.spec.variables.keys()
        return self._value(body, scope | self.stepped(scope, wanted) | {"k": scope["k"] + 1})

    def _chosen(self, name, scope):
        """An `any` is one of the allowed multiples of a part of its condition."""
        condition, shape = self.spec.choices[name], np.shape(scope[next(iter(self.spec.variables))])
        scales = np.roll([2, 1.5, 1.25, 0.5, 0.75, 1, 0], round(4 * float(self.point["tastes"][0])))
        for part in subtrees(condition):
            if name not in self.spec.mentions(part) and np.shape(value := self._value(part, scope)) == shape:
                for option in (value * arb(scale) for scale in scales):
                    if self._value(condition, scope | {name: option}):
                        return option
        raise Unsure

    def _implicit(self, field, scope, length, place):
        """The u with u + length*field(u) = place."""
        length, place = self._value(length, scope), self._value(place, scope)
        if not length > 0:
            raise Unsure
        return self._root(lambda where: where[0] + field(where) * length - place, [place])[0]

    def _prox(self, scope, name, *others):
        return self._implicit(lambda where: self._derivative("grad", name, where, scope), scope, *others)

    def _resolvent(self, scope, name, *others):
        return self._implicit(lambda where: self._call(name, where, scope), scope, *others)

    def _subgradient(self, scope, target):
        try:
            return self._differentiated("grad", scope, target)
        except Undefined:
            raise Unsure from None


def _like(entries, values):
    """The entries, in the shapes of the values."""
    if type(values[0]) is arb:
        return list(entries)
    return [entries.reshape(np.shape(values[0]))]


_MAY_ESCAPE = {"/", "^", "exp", "sinh", "cosh", "tan", "log", "sqrt", "inv"}
_SPECIAL = {
    "if": Evaluator._if,
    "and": Evaluator._and,
    "sum": Evaluator._sum,
    "E": Evaluator._mean,
    "grad": lambda self, *arguments: self._differentiated("grad", *arguments),
    "hess": lambda self, *arguments: self._differentiated("hess", *arguments),
    "subgrad": Evaluator._subgradient,
    "integral": Evaluator._integral,
    "next": Evaluator._next,
    "prox": Evaluator._prox,
    "resolvent": Evaluator._resolvent,
}
