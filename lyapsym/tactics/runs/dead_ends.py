"""Explains why the run from the start leads to no minimum. It rests on floats, so it never gives a verdict."""

import numpy as np

from lyapsym.logic.one_loss import KINK
from lyapsym.tactics.runs.bottom import Bottom

_SHOWN = 4


def cause(bottom: Bottom) -> str:
    """A sentence on what keeps the run from a minimum, or "" if nothing is known to."""
    if not (smooth := bottom.loss.smooth):
        return KINK if smooth.reason == KINK else ""
    point, value, kind = bottom.end
    named = [f"`{axis} = {x:.4g}`" for axis, x in zip(bottom.loss.axes, np.round(point, 9) + 0.0, strict=True)]
    place = f" at {', '.join(named)}" * (len(named) <= _SHOWN)
    if bottom.least:
        least = bottom.least.statement
        is_above = not bottom.context.is_shifted and least.is_global and least.low > 0
        return f"The stated minimum is too low, by about {float(least.high):.3g}." * bool(is_above)
    if kind == "minimum" and bottom.ends_at_zero and not bottom.context.is_shifted:
        return ""
    return (
        "Run in floats, the flow from the start "
        + {
            "saddle": f"ends{place} in a saddle, where the loss is {value:.6g}.",
            "runaway": "goes off to infinity"
            + (", and the loss falls without bound." if bottom.falls_for_ever else "."),
            "stuck": f"cannot be followed beyond a loss of {value:.6g}{place}.",
            "minimum": f"ends{place} where the loss, {value:.6g}, is too flat for a minimum to be proved.",
        }[kind]
    )
