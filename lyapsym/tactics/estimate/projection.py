"""Moves points onto hypotheses, one variable after another.

A random point never meets an equation, and seldom a boundary, where suprema tend to lie. So each hypothesis of degree
at most 2 in some variable is solved for it, and a point that breaks it is moved to the nearest root.
"""

from collections.abc import Collection, Sequence

import numpy as np

from lyapsym.kernel.terms import Term, substitute, var, variables
from lyapsym.prove.float_errors import Program
from lyapsym.prove.floats import Array
from lyapsym.tactics.estimate.coefficients import coefficients_in


class Solver:
    """Sets the variable `name` so as to meet `conditions`, each `>=`, `>` or `==`."""

    def __init__(self, name: str, conditions: Sequence[Term], names: Sequence[str]) -> None:
        self.row = names.index(name)
        self._positive = any(c.op != "==" and c.args[0] is var(name) for c in conditions)
        self._shapes: list[tuple[bool, int]] = []
        self._implicit: list[Program] = []
        outputs: list[Term] = []
        for condition in conditions:
            found = coefficients_in(condition.args[0], name)
            if found is None and condition.op == "==":
                self._implicit.append(Program(condition.args, names))
            elif found is not None and (condition.op == "==" or condition.args[0] is not var(name)):
                self._shapes.append((condition.op == "==", len(found)))
                outputs += found
        self._program = Program(outputs, names)

    def apply(self, points: Array) -> None:
        value = np.abs(points[self.row]) if self._positive else points[self.row]
        if self._shapes:
            coefficients, errors = self._program(points)
            start = 0
            for is_equation, count in self._shapes:
                part = coefficients[start : start + count]
                root = _nearest_root(value, *part)
                if not is_equation:
                    # Aim just inside, so that rounding leaves the point on the right side.
                    part[0] -= 8 * _polynomial(np.abs(root), errors[start : start + count])
                    root = np.where(_polynomial(value, part) < 0, _nearest_root(value, *part), value)
                value = np.where(np.isfinite(root), root, value)
                start += count
        points[self.row] = value
        for program in self._implicit:
            self._iterate(program, points)

    def _iterate(self, program: Program, points: Array) -> None:
        """Solves for the variable by the secant method, aiming a few rounding errors above the root."""
        row, last = points[self.row], np.zeros(points.shape[1])
        step = 1e-6 * (np.abs(row) + 1e-3)
        for turn in range(16):
            values, errors = program(points)
            miss = values[0] - 30 * errors[0]
            unsettled = np.abs(miss) > 10 * errors[0]
            if unsettled.sum() <= (len(row) / 10 if turn > 5 else 0):
                break
            step = np.where(unsettled, step * miss / (last - miss) if turn else step, 0)
            row += step
            last = miss


def _polynomial(value: Array, coefficients: Array) -> Array:
    slope = coefficients[1] if len(coefficients) == 2 else coefficients[1] + coefficients[2] * value
    return coefficients[0] + slope * value


def _nearest_root(value: Array, constant: Array, slope: Array, bend: Array | None = None) -> Array:
    """The root of a line or parabola that is nearest to `value`, or the vertex of a parabola with no root."""
    if bend is None:
        return -constant / slope
    discriminant = slope * slope - 4 * bend * constant
    pivot = -(slope + np.copysign(np.sqrt(np.maximum(discriminant, 0)), slope)) / 2
    far, near = pivot / bend, constant / pivot
    return np.where((discriminant > 0) & ((value - (far + near) / 2) * (far - near) <= 0), near, far)


def plan(conditions: Sequence[Term], names: Sequence[str], early: Collection[str]) -> list[Solver]:
    """Solvers in an order in which none upsets the work of those before it. The variables `early` are set first."""
    pending = {condition: set(variables(condition)) for condition in conditions}
    first: list[Solver] = []
    while pinned := next((c for c, free in pending.items() if c.op == "==" and len(free) == 1), None):
        (name,) = pending.pop(pinned)
        signs = [c for c in pending if c.args[0] is var(name)]
        first.append(Solver(name, [*signs, pinned], names))
        pending = {condition: free - {name} for condition, free in pending.items()}
    last: list[Solver] = []
    while candidates := sorted(set().union(*pending.values())):
        name = min(candidates, key=lambda n: _awkwardness(n, [c for c in pending if n in pending[c]], n in early))
        own = sorted((c for c in pending if name in pending[c]), key=lambda c: c.op != "==")
        free = {condition: pending.pop(condition) for condition in own}
        found = coefficients_in(own[0].args[0], name)
        if own[0].op == "==" and found and len(found) == 2:
            for other in own[1:]:
                pending[substitute(other, {var(name): -found[0] / found[1]})] = (free[other] | free[own[0]]) - {name}
            own = own[:1]
        last.append(Solver(name, own[::-1], names))
    return first + last[::-1]


def _awkwardness(name: str, conditions: list[Term], is_early: bool) -> tuple[int, ...]:
    degrees = [len(coefficients_in(condition.args[0], name) or range(5)) - 1 for condition in conditions]
    equations = [degree for degree, condition in zip(degrees, conditions, strict=True) if condition.op == "=="]
    return is_early, not equations, sum(equations), max(degrees), -len(conditions)
