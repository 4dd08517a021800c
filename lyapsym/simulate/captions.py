"""The words that the terminal and the figure share."""

from collections.abc import Mapping

import numpy as np

from lyapsym.logic.method import Method
from lyapsym.simulate.observations import Curve, Observations
from lyapsym.simulate.tape import Array

_LISTED_ENTRIES = 9


def heading(method: Method) -> str:
    return method.title.capitalize() if method.is_continuous else method.label


def number(value: float, digits: int = 3) -> str:
    if float(value).is_integer() and abs(value) < 1e8:
        return str(int(value))
    return f"{value:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def picked(simulation: Observations) -> dict[str, Array]:
    """The values that the user did not set."""
    settings = simulation.instance.subject.problem.settings if simulation.landscape else {}
    return {name: value for name, value in simulation.values.items() if name not in settings}


def assignments(values: Mapping[str, Array]) -> str:
    return ", ".join(f"{name} = {_value(value)}" for name, value in values.items())


def _value(value: Array) -> str:
    if value.size > _LISTED_ENTRIES and value.ndim == 1:
        return f"a vector of norm {number(np.linalg.norm(value))}"
    if value.size > _LISTED_ENTRIES:
        high, *_, low = [*np.linalg.svd(value, compute_uv=False)] * 2
        return f"a {len(value)} by {len(value.T)} matrix with singular values from {number(low)} to {number(high)}"
    return f"[{', '.join(map(_value, value))}]" if value.ndim else number(value + 0.0, 4)


def clock(simulation: Observations, curve: Curve) -> str:
    return "t" if curve.method.is_continuous else simulation.report.steps_name


def quantity(simulation: Observations, curve: Curve) -> str:
    if curve.quantity:
        return curve.quantity
    measure = curve.guarantee.measure if curve.guarantee else "last_F"
    g = simulation.report.functions.get("g")
    if measure == "last_local":
        return "F less a local minimum, at the last point"
    name = "F" if measure == "last_F" or (g is not None and g.formula == "z") else "g(F)"
    return f"mean {name} along the path" if measure == "mean_g" else f"{name} at the last point"


def statistic(simulation: Observations, curve: Curve) -> str:
    if not curve.method.is_random:
        return "observed"
    runs = f"{simulation.runs:,} run{'s' * (simulation.runs > 1)}"
    if curve.guarantee and curve.guarantee.mode == "probability":
        return f"{100 * (1 - simulation.values[simulation.report.delta_name]):.6g}% quantile of {runs}"
    return f"mean of {runs}"


def step(simulation: Observations, curve: Curve) -> str:
    if np.isnan(curve.steps[-1]):
        return ""
    varies = f" at {clock(simulation, curve)} = {number(curve.times[-1])}" * bool(np.ptp(curve.steps) > 0)
    return f"step {number(curve.steps[-1])}{varies}"


def fault(simulation: Observations, curve: Curve) -> str:
    assert curve.guarantee
    at = curve.closest
    return (
        f"{heading(curve.method)} broke the bound of {curve.guarantee.check or curve.guarantee.theorem} "
        f"on {quantity(simulation, curve)}: "
        f"{number(curve.observed[at], 7)} against {number(curve.bounds[at], 7)} "
        f"at {clock(simulation, curve)} = {number(curve.times[at])}."
    )
