"""Runs gradient flow, GD and SGD from an instance's start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.integrate import DOP853, LSODA

from lyapsym.language.problem import Expr, SpecError
from lyapsym.logic.method import Method
from lyapsym.simulate.choice import MOST_ENTRIES
from lyapsym.simulate.instance import Field, Instance
from lyapsym.simulate.subject import LEVEL
from lyapsym.simulate.tape import Array

Direction = Callable[[Array], Array]
Lane = tuple[float, int]
"""A step size and a number of steps."""

_ROUNDING = 1e-13
_CHUNK_ENTRIES = 200_000
_MOST_FLOW_STEPS = 5000
_LARGEST_IMPLICIT = 300
"""The most coordinates for the stiff solver, which keeps a square matrix of that size."""


@dataclass(frozen=True)
class Trace:
    """Runs at one step size. The measures have the axes (times, runs)."""

    times: Array
    measures: dict[str, Array]
    path: Array
    """The start, and then the first run's point at each time, as far as its first two entries."""


class Dynamics:
    def __init__(self, instance: Instance, progress: Callable[[str], None]) -> None:
        self._instance, self._progress = instance, progress
        self._objective, self._start = instance.objective, instance.start
        self.resolution = _ROUNDING * (self._objective.sensitivity(self._start) + abs(instance.minimum))
        """Values of F below this are rounding noise."""

    def flow(self, method: Method, times: Array) -> Trace:
        """Integrates the flow through `times`. It stops early if the solver takes too many steps."""
        integrator = LSODA if len(self._start) <= _LARGEST_IMPLICIT else DOP853
        scale = np.abs(self._start).max() or 1.0

        def velocity(_: float, point: Array) -> Array:
            return method.change(self._objective.gradient(point))

        solver = integrator(velocity, 0, self._start, times[-1], rtol=1e-11, atol=1e-14 * scale)
        points: list[Array] = []
        for _ in range(_MOST_FLOW_STEPS):
            if solver.status != "running" or solver.step() is not None:
                break
            self._progress(method.title)
            if passed := list(times[len(points) : np.searchsorted(times, solver.t, "right")]):
                points += list(solver.dense_output()(passed).T)
        path = np.array([self._start, *points])
        losses = self._losses(path[1:, None])
        return Trace(times[: len(points)], {"last_F": losses, "last_g": self._g(losses)}, path[:, :2])

    def descent(
        self, method: Method, lanes: Sequence[Lane], times: Array, runs: int, generator: np.random.Generator
    ) -> list[Trace]:
        if not method.is_random:
            return self._iterate(method, self._objective.gradient, lanes, times, 1)
        instance, batch = self._instance, self._instance.subject.problem.batch
        if "f" not in instance.subject.functions:
            direction, entries = self._noisy_gradient(generator), 0
        else:
            count = max(1, round(instance.number(batch.expr))) if batch else 1
            direction, entries = self._sample_gradient(generator, count), count * instance.noise.size
        entries = runs * (entries + len(self._start))
        if entries > MOST_ENTRIES:
            raise SpecError(f"a step of all the runs would take over {MOST_ENTRIES:,} numbers", hint="lower --runs")
        width = max(1, _CHUNK_ENTRIES // entries)
        groups = (lanes[first : first + width] for first in range(0, len(lanes), width))
        return [trace for group in groups for trace in self._iterate(method, direction, group, times, runs)]

    def _sample_gradient(self, generator: np.random.Generator, count: int) -> Direction:
        noise = self._instance.noise
        subject = self._instance.subject
        loss = Field(self._instance, Expr("mean", (Expr("apply", subject.objective.args, "f"),)), noise.names)
        return lambda points: loss.gradient(points, *noise.draw(generator, (*points.shape[:-1], count)))

    def _noisy_gradient(self, generator: np.random.Generator) -> Direction:
        """The gradient plus isotropic Gaussian noise with all the variance that chi allows, for a spec that assumes
        chi."""
        instance, packing = self._instance, self._instance.packing
        chi = instance.tape(instance.subject.functions["chi"], given=[LEVEL])

        def direction(points: Array) -> Array:
            level = np.maximum(self._objective(points), 0)[..., None, None, None]
            spread = np.sqrt(chi.value([level])[..., 0, 0] / packing.size)
            return self._objective.gradient(points) + spread * packing.projected(
                generator.standard_normal(points.shape)
            )

        return direction

    def _iterate(
        self, method: Method, direction: Direction, lanes: Sequence[Lane], times: Array, runs: int
    ) -> list[Trace]:
        """Runs all the lanes together, and returns a trace for each. They must be sorted with the longest first."""
        step_sizes, lengths = (np.array(column) for column in zip(*lanes, strict=True))
        points = np.tile(self._start, (len(lanes), runs, 1))
        last, mean = np.zeros((2, len(times), len(lanes), runs))
        paths = np.tile(self._start[:2], (len(times) + 1, len(lanes), 1))
        outcomes = self._instance.outcomes or {}
        breadth = max((len(value) for value in outcomes.values()), default=1)
        total, now = np.zeros((len(lanes), runs)), 0
        while active := int((lengths > now).sum()):
            self._progress(f"{method.label}, step {now:,} of {lengths[0]:,}")
            points, steps = points[:active], step_sizes[:active, None, None]
            count = min(max(1, _CHUNK_ENTRIES // (points.size * breadth)), lengths[active - 1] - now, 1000)
            chunk = np.empty((count + 1, *points.shape))
            chunk[0] = points
            for done in range(count):
                points = np.add(points, method.change(direction(points), steps), out=chunk[done + 1])
            losses = self._losses(chunk)
            sums = total[:active] + np.cumsum(self._g(losses[:-1]), 0)
            rows = np.flatnonzero((now < times) & (times <= now + count))
            taken = times[rows] - now
            last[rows, :active], mean[rows, :active] = losses[taken], sums[taken - 1] / times[rows, None, None]
            paths[rows + 1, :active] = chunk[taken, :, 0, :2]
            total, now = sums[-1], now + count
        traces = []
        for lane, end in enumerate(np.searchsorted(times, lengths, "right")):
            measures = {"last_F": last[:end, lane], "last_g": self._g(last[:end, lane]), "mean_g": mean[:end, lane]}
            traces.append(Trace(times[:end], measures, paths[: end + 1, lane]))
        return traces

    def _losses(self, points: Array) -> Array:
        """F at the points, less its rounding noise. It is infinite where F is undefined."""
        values = self._objective(points)
        return np.where(np.isfinite(values), np.maximum(values - self.resolution, 0), np.inf)

    def _g(self, losses: Array) -> Array:
        g = self._instance.subject.functions.get("g")
        values = losses if g is None else self._instance.along(g, LEVEL, losses)
        return np.where(np.isnan(values), np.where(losses == 0, 0.0, np.inf), values)
