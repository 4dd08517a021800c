"""A small scalar spec in floats, read from its text by sympy, with real runs. It shares no code with the rules."""

import operator
import re
from functools import cached_property, reduce

import numpy as np
import scipy.optimize
import sympy

HORIZON, FLOW_STEPS = 2.0, 400
_ROUNDING = 1e-7
_OPERATIONS = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: reduce(operator.mul, factors),
    "Pow": lambda base, exponent: np.where((base == 0) & (exponent < 0), np.nan, np.power(base, exponent)),
    "Cases": lambda test, above, otherwise: np.where(test > 0, above, otherwise),
    "Least": np.minimum,
    "Greatest": np.maximum,
    "Absolute": np.abs,
    "Abs": np.abs,
}


class Beyond(Exception):
    """Floats cannot judge this spec."""


def value(expr, point):
    """NaN where it is undefined. `point` maps names to numbers, and "meaning" to a reader of compound symbols."""
    if expr.is_Symbol:
        is_compound = getattr(expr, "meaning", None) is not None
        return point["meaning"](expr.meaning, point) if is_compound else point[expr.name]
    if not expr.args:
        return np.float64(expr if expr.is_real else np.nan)
    name = type(expr).__name__
    return (_OPERATIONS.get(name) or getattr(np, name))(*(value(part, point) for part in expr.args))


def at_most(left, right, slack=_ROUNDING):
    return left <= right + slack * (1e-3 + np.abs(left) + np.abs(right))


def truth(condition, point, slack):
    """A slack of 0 suits a hypothesis, and a positive one a conclusion."""
    if hasattr(condition, "parts"):
        parts = [truth(part, point, slack) for part in condition.parts]
        return reduce(operator.and_ if condition.op == "and" else operator.or_, parts, np.bool_(condition.op == "and"))
    left, right = value(condition.left, point), value(condition.right, point)
    if condition.relation == "==":
        return at_most(left, right, slack) & at_most(right, left, slack)
    if condition.relation == "!=":
        return (left < right) | (right < left)
    return at_most(left, right, slack) if slack or condition.relation == "<=" else left < right


def all_true(conditions, point, slack=0):
    return reduce(operator.and_, (truth(condition, point, slack) for condition in conditions), np.True_)


class World:
    """One value of the params. A set of points is an array whose first axis runs over the vars."""

    def __init__(self, spec, generator):
        if re.search(r"/0(?![.\d])", spec):
            raise Beyond("It divides by 0.")
        self.generator, self._lines = generator, spec.split("; ")
        self.names = self._line("var ").split(", ")
        self._symbols = {name: sympy.Symbol(name, real=True) for name in self.names}
        self.params = self._drawn_params()
        self._symbols |= {name: sympy.Float(x) for name, x in self.params.items()}
        drawn, _, rows = self._line("random ").partition(" ~ choice")
        rows = [np.ravel(row) for row in sympy.sympify(rows)] if rows else [[]]
        self.rows = [dict(zip(drawn.split(", "), row, strict=False)) for row in rows]
        self._loss = self._read(self._line(r"[fF]\(.*?\) = "))
        self._samples = [self._loss.subs(row) for row in self.rows]
        mean = sum(self._samples) / len(self._samples)
        self.written = self._compiled(mean)
        self._symbols["F"] = mean - (self._least(mean) if self._line("minimum ") else 0)
        self.loss, self.slope = self.with_gradient(self._symbols["F"])
        self.potential, self.potential_slope = self.with_gradient(self._read(self._line(r"Phi\(.*?\) = ") or "F"))
        self._sample_slopes = [self.with_gradient(sample)[1] for sample in self._samples]
        self._faces = [self._compiled(face) for face in self._conditions("domain ")]
        self.own_step = self._line("step ") and self._read(self._line("step "))

    def _line(self, head):
        return next((line[found.end() :] for line in self._lines if (found := re.match(head, line))), "")

    def _read(self, text):
        return sympy.sympify(text, locals=self._symbols)

    def _conditions(self, head):
        return [self._read(text) for text in self._line(head).split(", ") if text]

    def _drawn_params(self):
        names, assumed = [name for name in self._line("param ").split(", ") if name], self._conditions("assume ")
        for _ in range(100):
            params = {name: self.generator.uniform(0, 4) for name in names}
            if all(condition.subs(params) for condition in assumed):
                return params
        raise Beyond("No params were found.")

    def _compiled(self, expr):
        function = sympy.lambdify([self._symbols[name] for name in self.names], expr)
        return lambda points: function(*points) + np.zeros(np.shape(points)[1:], bool)

    def with_gradient(self, expr):
        expr = expr.xreplace({s: self._symbols.get(s.name, s) for s in expr.free_symbols})
        expr = expr.replace(lambda part: type(part).__name__ == "Absolute", lambda part: abs(*part.args))
        partials = [self._compiled(expr.diff(self._symbols[name])) for name in self.names]
        return self._compiled(expr), lambda points: np.array([partial(points) for partial in partials], float)

    def _least(self, loss):
        return scipy.optimize.minimize(self._compiled(loss), np.full(len(self.names), 0.1), tol=1e-12).fun

    def numbers(self, *shape):
        """Of several sizes, with many that are round, so that edges and kinks are met."""
        smooth = self.generator.standard_normal(shape) * self.generator.choice([0.3, 1, 3], shape)
        return np.where(self.generator.random(shape) < 0.3, np.round(2 * smooth) / 2, smooth)

    def points(self, count=600):
        points = self.numbers(len(self.names), count)
        return points[:, self.inside(points)]

    def inside(self, points):
        return reduce(operator.and_, (face(points) for face in self._faces), np.full(points.shape[1:], True))

    def named(self, points):
        return dict(zip(self.names, points, strict=True)) | self.params | {"meaning": self._unknown_function}

    def _unknown_function(self, oracle, point):
        """F less its minimum, or a derivative of that."""
        there = np.array(np.broadcast_arrays(*(value(entry, point) for entry in oracle.point.entries)))
        if oracle.direction is None:
            return self.loss(there) if oracle.slot is None else self.slope(there)[oracle.slot]
        along = np.array([value(entry, point) + 0 * there[0] for entry in oracle.direction.entries])
        return (hessian_times(self.slope, there, along) * along).sum(0)

    def sample_slopes(self, points):
        return np.array([slope(points) for slope in self._sample_slopes])

    def variance(self, points):
        return self.sample_slopes(points).var(0).sum(0)

    @cached_property
    def starts(self):
        if "=" in self._line("start ").split():
            return np.array([[float(self._read(part.split(" = ")[1]))] for part in self._line("start ").split(", ")])
        points = self.points(200).clip(-1.5, 1.5)
        for condition in self._conditions("start "):
            points = points[:, self._compiled(condition)(points)]
        return points[:, self.inside(points)][:, :8]

    @cached_property
    def flow(self):
        """From each start, by Runge and Kutta's method. The axes are the var, the time and the start."""
        path, h = [self.starts], HORIZON / FLOW_STEPS
        for _ in range(FLOW_STEPS):
            a = self.slope(path[-1])
            b = self.slope(path[-1] - h * a / 2)
            c = self.slope(path[-1] - h * b / 2)
            path.append(path[-1] - h * (a + 2 * b + 2 * c + self.slope(path[-1] - h * c)) / 6)
        return np.stack(path, 1)

    def descent(self, step, count, runs=None):
        """GD from each start, or else SGD, with a last axis for its `runs`."""
        path = [self.starts if runs is None else np.repeat(self.starts[..., None], runs, -1)]
        for _ in range(count):
            if runs is None:
                slope = self.slope(path[-1])
            else:
                drawn = self.generator.integers(len(self.rows), size=path[-1].shape[1:])
                slope = np.choose(drawn, self.sample_slopes(path[-1]))
            path.append(path[-1] - step * slope)
        return np.stack(path, 1)


def hessian_times(slope, points, direction, h=1e-5):
    return (slope(points + h * direction) - slope(points - h * direction)) / (2 * h)
