"""The algorithms, each written once for the checker, the simulator and the report. It needs no sympy."""

from dataclasses import dataclass
from typing import Any, Literal

Algorithm = Literal["flow", "gd", "sgd", "method"]


@dataclass(frozen=True)
class Method:
    name: Algorithm
    label: str
    title: str
    loss: Literal["F", "f"]
    """The function whose gradient it follows. Each step draws its own sample of `f`."""
    is_continuous: bool = False

    @property
    def is_random(self) -> bool:
        return self.loss == "f"

    def change(self, gradient: Any, step: Any = 1) -> Any:
        """What a step adds to the point, for a gradient of any type. In continuous time, the velocity."""
        return gradient * -step

    @property
    def update(self) -> str:
        """`change` as a report states it."""
        if self.is_continuous:
            return f"-grad({self.loss}(w(t)))"
        return f"w_t - eta*grad({self.loss}(w_t))"


FLOW = Method("flow", "flow", "gradient flow", "F", is_continuous=True)
GD = Method("gd", "GD", "gradient descent", "F")
SGD = Method("sgd", "SGD", "stochastic gradient descent", "f")
WRITTEN = Method("method", "method", "the method", "F")
"""Stands for the one that a method spec writes down."""
METHODS: dict[Algorithm, Method] = {method.name: method for method in (FLOW, GD, SGD)}
