"""Runs a range of step sizes about the proved one, to show what the proof gives away."""

from dataclasses import dataclass

import numpy as np

from lyapsym.simulate.dynamics import Dynamics
from lyapsym.simulate.observations import Curve, Observations
from lyapsym.simulate.tape import Array

_MOST_STEPS, _MOST_RUNS, _LANES = 1000, 20, 40
_ENOUGH = 1e-6


@dataclass(frozen=True)
class Sweep:
    proved: float
    steps: Array
    count: int
    """The length of the runs: until the best has cut F a millionfold, if it does."""
    values: Array
    """The mean of F at their ends."""

    @property
    def best(self) -> float:
        return float(self.steps[np.argmin(self.values)])


def sweep(simulation: Observations, curve: Curve) -> Sweep:
    """Runs step sizes from well below the proved one to well past those that the start's own scale suggests."""
    instance, proved = simulation.instance, float(curve.steps[-1])
    with np.errstate(all="ignore"):
        first, slope = instance.objective(instance.start), instance.objective.gradient(instance.start)
        natural = np.nan_to_num(abs(first) / (slope @ slope), nan=0.0, posinf=0.0)
        steps = np.union1d(
            np.geomspace(proved / (100 if curve.method.is_random else 10), 10 * max(proved, natural), _LANES), [proved]
        )
        length = min(simulation.steps, _MOST_STEPS)
        times = np.unique(np.rint(np.geomspace(1, length, 40)).astype(int))
        lanes, generator = [(float(step), length) for step in steps], np.random.default_rng(simulation.seed)
        dynamics = Dynamics(instance, lambda _: None)
        traces = dynamics.descent(curve.method, lanes, times, min(simulation.runs, _MOST_RUNS), generator)
        values = np.array([trace.measures["last_F"].mean(-1) for trace in traces])
    # A step that only passes a minimum on its way out is not a good one.
    values[~(values[:, -1] < max(first, simulation.resolution))] = np.inf
    arrived = np.flatnonzero(values.min(0) <= _ENOUGH * first)
    end = arrived[0] if len(arrived) else len(times) - 1
    return Sweep(proved, steps, int(times[end]), values[:, end])
