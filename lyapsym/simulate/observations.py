"""What a simulation saw."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lyapsym.language.problem import Problem
from lyapsym.logic.method import Algorithm, Method
from lyapsym.report.model import Guarantee, Report
from lyapsym.simulate.instance import Instance
from lyapsym.simulate.tape import Array

Status = Literal["holds", "broken", "inapplicable", "unbounded"]


@dataclass(frozen=True)
class Curve:
    """One guarantee beside the runs, at the times at which its conditions hold."""

    method: Method
    guarantee: Guarantee | None
    """None for runs about which nothing is proved. They show F at the last point."""
    status: Status
    times: Array
    """Numbers of steps, or for the flow its time."""
    steps: Array
    """The step size of the runs behind each time. NaN for the flow."""
    observed: Array
    """For SGD the mean over the runs, or for a bound that holds with probability 1 - delta, that quantile."""
    bounds: Array
    spread: Array
    """The 10% and the 90% quantile over the runs."""
    path: Array
    """The first two entries of the points of one run, from the start."""
    whole: tuple[Array, Array] | None = None
    """Where the step depends on T, or the bound starts late: the times and values all along the longest run."""
    quantity: str = ""
    """What is observed, where a method spec says so."""

    @property
    def algorithm(self) -> Algorithm:
        return self.method.name

    @property
    def ratios(self) -> Array:
        with np.errstate(all="ignore"):
            return np.where(self.observed == 0, 0.0, self.observed / self.bounds)

    @property
    def closest(self) -> int:
        """The index of the time at which the runs come nearest to the bound, or go furthest past it."""
        return int(np.argmax(self.ratios))

    def above(self, floor: float) -> "Curve":
        """The curve, cut off once the runs and the bound stay below `floor`, but not before its closest point."""
        alive = np.flatnonzero((self.observed > floor) | (self.bounds > floor))
        kept = slice(max(alive.max(initial=0), self.closest) + 2)
        columns = {name: getattr(self, name)[..., kept] for name in ("times", "steps", "observed", "bounds", "spread")}
        return replace(self, **columns)

    @property
    def is_featured(self) -> bool:
        is_leading = self.guarantee is None or self.guarantee.best or self.guarantee.target is not None
        return len(self.times) > 0 and (is_leading or bool(self.quantity) or self.status == "broken")


@dataclass(frozen=True)
class Observations:
    report: Report
    steps: int
    runs: int
    seed: int
    values: dict[str, Array]
    """The sizes and params that were picked, and delta and Phi0 where the bounds use them."""
    start: dict[str, Array]
    member: str | None
    """In words: the function that stands for a class."""
    resolution: float
    """Values of F below this are rounding noise, and count as 0."""
    curves: tuple[Curve, ...]
    landscape: Instance | None = field(repr=False)
    """The loss on which the flow, GD and SGD ran. A method spec has none."""
    problem: Problem = field(repr=False)

    @property
    def instance(self) -> Instance:
        assert self.landscape
        return self.landscape

    @property
    def broken(self) -> list[Curve]:
        """The curves whose runs break their proved bound. Each is a fault in lyapsym."""
        return [curve for curve in self.curves if curve.status == "broken"]
