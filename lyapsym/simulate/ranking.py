"""Draws the proved bounds of the methods in a comparison, against the work that each takes."""

from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from lyapsym.language.errors import harmless
from lyapsym.report.comparison import Comparison
from lyapsym.simulate.figure import finish, picture

_POINTS, _DECADES_BELOW = 40, 1
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "0.2")


def render(comparison: Comparison, format: str) -> bytes:
    return picture([partial(draw_ranking, comparison=comparison)], comparison.source, "", format, (6.4, 3.8))


def draw_ranking(axes: Axes, comparison: Comparison) -> None:
    """Draws each method's bound down to the target. One with no count of steps, as with free params, is left out."""
    counted = [row for row in comparison.rows if row.steps]
    for place, (row, colour) in enumerate(zip(counted, cycle(_COLOURS))):
        assert row.guarantee and row.steps
        counts = np.unique(np.rint(np.geomspace(1, row.steps, _POINTS)))
        bounds = [row.guarantee.bound.at(**{row.report.steps_name: int(count)}) for count in counts]
        label = row.method + f", on {harmless(row.measure)}" * (row.measure != "F")
        line = "-" if place < len(_COLOURS) else "--"
        axes.plot(counts * (row.work or row.steps) / row.steps, bounds, line, color=colour, label=label)
    target = float(comparison.target)
    axes.axhline(target, color="0.5", linestyle=":", label="target")
    axes.set(
        xscale="log", yscale="log", xlabel="samples" if comparison.has_rows else "gradients", ylabel="proved bound"
    )
    axes.set_ylim(bottom=target / 10**_DECADES_BELOW)
    finish(axes)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
