"""A spec with a number for every param and size, whose formulas can be evaluated and differentiated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np

from lyapsym.language.problem import Expr, descendants
from lyapsym.simulate import array_operations
from lyapsym.simulate.array_operations import MEAN, OPERATIONS
from lyapsym.simulate.noise import Noise
from lyapsym.simulate.packing import Packing, dimensions
from lyapsym.simulate.random_members import Member
from lyapsym.simulate.subject import LEVEL, Subject
from lyapsym.simulate.tape import Array, Operation, Tape, real

_NOISY = "#noisy"
"""A marker among a compiler's names, which says that its function is taken at a point that holds noise."""
_DIFFERENCE = 1e-5
_LARGEST = Fraction(np.finfo(float).max)


@dataclass(frozen=True)
class Instance:
    subject: Subject
    sizes: Mapping[str, int]
    values: Mapping[str, Array] = field(default_factory=dict)
    """The values of the params and delta, and of the vars once the start is chosen."""
    member: Member | None = None
    """Stands for an F that has no formula."""
    minimum: float = 0.0
    """The least value of F, where the spec says that it is unknown."""

    def having(self, values: Mapping[str, Array]) -> "Instance":
        return replace(self, values={**self.values, **values})

    @cached_property
    def packing(self) -> Packing:
        return Packing(self.subject.problem.variables, self.sizes)

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.subject.problem.randoms, self.sizes, self.number)

    @cached_property
    def outcomes(self) -> dict[str, Array] | None:
        return self.noise.outcomes()

    @cached_property
    def objective(self) -> "Field":
        return Field(self, self.subject.objective)

    @property
    def start(self) -> Array:
        return self.packing.join([self.values[name] for name in self.packing.names])

    def tape(self, expr: Expr, inputs: Sequence[str] = (), given: Sequence[str] = ()) -> Tape:
        """Compiles a formula to a function of `inputs` and then `given`, with derivatives in `inputs`."""
        names = [*inputs, *given]
        tape = Tape(len(names), len(inputs))
        tape.result = _Compiler(self, tape, {name: slot for slot, name in enumerate(names)}, raw=False)(expr)
        return tape

    def value(self, expr: Expr) -> Array:
        return self.tape(expr).value([])

    def number(self, expr: Expr) -> float:
        return float(self.value(expr).item())

    def along(self, expr: Expr, name: str, numbers: Array) -> Array:
        """Evaluates a real or a condition at each of many values of one real name."""
        return _for_each(self.tape(expr, given=[name]).value([real(numbers)]), np.shape(numbers))


class Field:
    """A real or a condition, as a function of points with the axes (..., entries of the vars)."""

    def __init__(self, instance: Instance, expr: Expr, given: Sequence[str] = ()) -> None:
        self._packing = instance.packing
        self._tape = instance.tape(expr, self._packing.names, given)

    def __call__(self, points: Array, *given: Array) -> Array:
        return _for_each(self._tape.value([*self._packing.split(points), *given]), points.shape[:-1])

    def gradient(self, points: Array, *given: Array) -> Array:
        return self._packing.join(self._tape.gradients([*self._packing.split(points), *given]))

    def sensitivity(self, point: Array) -> float:
        return self._tape.sensitivity(self._packing.split(point))

    def bend(self, points: Array, direction: Array) -> Array:
        """The Hessian times `direction`, by a central difference."""
        length = np.linalg.norm(direction, axis=-1, keepdims=True)
        shift = _DIFFERENCE * self._packing.projected(direction) / np.where(length == 0, 1.0, length)
        return (self.gradient(points + shift) - self.gradient(points - shift)) * length / (2 * _DIFFERENCE)


def _for_each(result: Array, lead: tuple[int, ...]) -> Array:
    return np.broadcast_to(result[..., 0, 0, 0], lead)


class _Compiler:
    """Writes formulas on a tape. `raw` is for the definitions of F and f, where the minimum is not taken off."""

    def __init__(self, instance: Instance, tape: Tape, names: Mapping[str, int], raw: bool) -> None:
        self._instance, self._tape, self._names, self._raw = instance, tape, names, raw
        self._slots: dict[Expr, int] = {}

    def __call__(self, node: Expr) -> int:
        if node not in self._slots:
            if node.op == "expect":
                self._slots[node] = self._expectation(node)
            else:
                self._slots[node] = self._apply(node, list(map(self, node.args))) if node.args else self._leaf(node)
        return self._slots[node]

    def _within(self, names: Mapping[str, int], raw: bool) -> "_Compiler":
        return _Compiler(self._instance, self._tape, {**self._names, **names}, raw)

    def _leaf(self, node: Expr) -> int:
        instance, value = self._instance, LEVEL if node.op == "level" else node.value
        if isinstance(value, str):
            if value in self._names:
                return self._names[value]
            known = real(instance.sizes[value]) if value in instance.sizes else instance.values[value]
        elif isinstance(value, Fraction):
            known = real(value if abs(value) <= _LARGEST else np.inf if value > 0 else -np.inf)
        elif node.op == "pi":
            known = real(np.pi)
        else:
            known = np.eye(*dimensions(node.shape, instance.sizes))[None] * (node.op == "identity")
        return self._tape.constant(known)

    def _apply(self, node: Expr, slots: list[int]) -> int:
        apply, value = self._tape.apply, node.value
        detail: Any = value
        match node.op:
            case "apply":
                drawn = {"f", *(d.name for random in self._instance.subject.problem.randoms for d in random.names)}
                is_noisy = any(part.value in drawn for part in descendants(node.args))
                return (self._within({_NOISY: 0}, self._raw) if is_noisy else self)._function(str(value), slots)
            case "grad" | "hess":
                return apply(self._derivative(node), apply(self._instance.packing.operation, *slots))
            case "literal":
                return apply(array_operations.literal(*dimensions(node.shape, self._instance.sizes)), *slots)
            case "index":
                return apply(array_operations.index(detail), *slots)
            case "compare":
                return apply(array_operations.comparison(detail), *slots)
            case "shortfall":
                return apply(array_operations.shortfall(*detail), *slots)
            case "mean":
                return apply(MEAN, *slots)
            case "pow" if node.shape:
                exponent = int(self._instance.number(node.args[1]))
                factor = slots[0] if exponent >= 0 else apply(OPERATIONS["inv"], slots[0])
                slots = [factor] * abs(exponent) or [self._leaf(Expr("identity", shape=node.shape))]
                return self._chain("matmul", slots)
            case "mul" if all(argument.shape for argument in node.args):
                return self._chain("matmul", slots)
            case "add" | "min" | "max" | "and":
                return self._chain(node.op, slots)
        return apply(OPERATIONS[node.op], *slots)

    def _chain(self, name: str, slots: list[int]) -> int:
        return reduce(lambda left, right: self._tape.apply(OPERATIONS[name], left, right), slots)

    def _function(self, name: str, point: list[int]) -> int:
        instance, apply = self._instance, self._tape.apply
        subject, packing = instance.subject, instance.packing
        if name == "F" and instance.member:
            return apply(instance.member.operation, apply(packing.operation, *point))
        inside = self._within(dict(zip(packing.names, point, strict=True)), raw=name != "Phi")
        result = inside(subject.functions[name])
        if name != "F" or self._raw or not (subject.problem.minimum or instance.minimum):
            return result
        written = subject.problem.minimum
        least = self(written.expr) if written else self._tape.constant(real(instance.minimum))
        return self._chain("add", [result, apply(OPERATIONS["neg"], least)])

    def _expectation(self, node: Expr) -> int:
        outcomes = self._instance.outcomes
        # The tape has one axis for the noise, which a point that holds noise has taken.
        if outcomes is None or _NOISY in self._names or any(part.op == "outside" for part in descendants([node])):
            return self(self._instance.subject.closed_form(node))
        names = {name: self._tape.constant(value) for name, value in outcomes.items()}
        return self._tape.apply(MEAN, self._within(names, self._raw)(node.args[0]))

    def _derivative(self, node: Expr) -> Operation:
        """The operation for a `grad` or `hess` node, which takes the point as one column."""
        instance, packing = self._instance, self._instance.packing
        function = Field(instance, replace(instance.subject.objective, value=node.value))
        if node.op == "hess":
            return Operation(lambda at: function.bend(np.swapaxes(at, -1, -2), np.eye(packing.size)))
        shape = dimensions(node.shape, instance.sizes) if len(packing.names) == 1 else (packing.size, 1)

        def backward(_: int, adjoint: Array, result: Array, at: Array) -> Array:
            return function.bend(at[..., 0], adjoint.reshape(*adjoint.shape[:-2], -1))[..., None]

        return Operation(lambda at: function.gradient(at[..., 0]).reshape(*at.shape[:-2], *shape), backward)
