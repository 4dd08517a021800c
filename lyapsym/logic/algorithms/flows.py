"""Derivatives in time along the flow of a method."""

from typing import TYPE_CHECKING

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.algorithms.evaluation import Frame
from lyapsym.logic.algorithms.forms import ONE, Real, Vector, key_of, unit
from lyapsym.logic.algorithms.ratios import Scalar

if TYPE_CHECKING:
    from lyapsym.logic.algorithms.stage import Stage


def rate(stage: "Stage", real: Real, frame: Frame) -> Real:
    """The derivative along the flow."""

    def of_name(name: str) -> Scalar:
        if key_of(name):
            raise Unsupported("A potential for a flow must be linear in values and inner products.")
        update = stage.method.updates.get(name)
        return ONE if name == "t" else stage.scalar(update.expr, frame) if update else fmpq(0)

    def of_scalar(value: Scalar) -> Scalar:
        return stage.field.derivative(value, of_name, lambda base: stage.need(base, ">"))

    def of_vector(vector: Vector) -> Vector:
        if not vector.keys() <= rates.keys():
            raise Unsupported("A potential for a flow cannot use a gradient or an operator at a moving point.")
        return vector.mapped(rates.__getitem__) + Vector.sum((of_scalar(c), unit(x)) for x, c in vector.items())

    params = (stage.fixed.get(name, ()) for name, declared in stage.params.items() if declared.shape)
    rates = dict.fromkeys([*stage.resting, *(x for param in params for x in param)], Vector())
    for name, state in ((name, frame.state(name)) for name, d in stage.moving.items() if d.shape):
        update, (own,) = stage.method.updates.get(name), state.keys() - rates.keys()
        moved = stage.value(update.expr, frame) if update else Vector()
        rates[own] = moved - Vector((x, c) for x, c in state.items() if x != own).mapped(rates.__getitem__)
    calls = [(oracle, call) for oracle in stage.functions.oracles.values() for call in oracle.calls.values()]
    parts = [(of_scalar(value), Real({key: ONE})) for key, value in real.items()]
    for key, value in real.items():
        if isinstance(key, tuple):
            a, b = map(unit, key)
            parts.append((value, of_vector(a).dot(b) + a.dot(of_vector(b))))
        for oracle, call in (pair for pair in calls if key in pair[1].value and isinstance(key, str)):
            moved = of_vector(call.point)
            if moved and not oracle.is_smooth:
                raise Unsupported(f"`{oracle.name}` may have a kink, where the flow has no derivative.")
            parts.append((value, call.slope.dot(moved)))
            break
    return Real.sum(parts)
