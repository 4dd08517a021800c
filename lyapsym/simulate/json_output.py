"""A simulation as one line of JSON. A number that is not finite is null."""

import json
from typing import Any

import numpy as np

from lyapsym.simulate.observations import Curve, Observations
from lyapsym.simulate.tape import Array

SCHEMA = 1
_GUARANTEE_KEYS = ("theorem", "measure", "mode", "step", "bound", "conditions", "best", "check")


def render(simulation: Observations) -> str:
    data = {
        "schema": SCHEMA,
        "source": simulation.report.source,
        "verdict": simulation.report.verdict,
        "broken": bool(simulation.broken),
        "steps": simulation.steps,
        "runs": simulation.runs,
        "seed": simulation.seed,
        "values": {name: _numbers(value) for name, value in simulation.values.items()},
        "start": {name: _numbers(value) for name, value in simulation.start.items()},
        "member": simulation.member,
        "resolution": _numbers(simulation.resolution),
        "curves": list(map(_curve, simulation.curves)),
    }
    return json.dumps(data) + "\n"


def _curve(curve: Curve) -> dict[str, Any]:
    return {
        "algorithm": curve.algorithm,
        "status": curve.status,
        **({"quantity": curve.quantity} if curve.quantity else {}),
        "guarantee": curve.guarantee and {key: getattr(curve.guarantee, key) for key in _GUARANTEE_KEYS},
        **{key: _numbers(getattr(curve, key)) for key in ("times", "steps", "observed", "bounds", "ratios")},
    }


def _numbers(values: Array) -> Any:
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), None).tolist()
