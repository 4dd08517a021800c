"""The figure of a simulation: each algorithm against its best bound, and the landscape where it can be drawn."""

import io
import textwrap
import warnings

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lyapsym.language.errors import harmless, shortened
from lyapsym.simulate import captions
from lyapsym.simulate.contours import COLOURS, draw_landscape
from lyapsym.simulate.observations import Curve, Observations

_PANEL = (3.6, 3.1)
_DECADES_BELOW = 2
_STYLE = {
    "font.family": "serif",
    "font.size": 8.5,
    "axes.titlesize": 9,
    "legend.fontsize": 7,
    "legend.framealpha": 0.9,
    "legend.edgecolor": "0.85",
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.5,
    "mathtext.fontset": "dejavuserif",
    "pdf.fonttype": 42,
    "svg.hashsalt": "lyapsym",
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(simulation: Observations, format: str) -> bytes:
    """The same bytes for the same simulation, whatever the user's matplotlib settings."""
    curves = [curve for curve in simulation.curves if curve.is_featured]
    has_landscape = simulation.instance.packing.size <= 2
    count = max(1, len(curves) + has_landscape)
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    with style.context(["default", _STYLE]), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(_PANEL[0] * columns, _PANEL[1] * rows + 0.5), layout="constrained")
        panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        if has_landscape:
            draw_landscape(panels.pop(0), simulation)
        for axes, curve in zip(panels, curves, strict=False):
            _draw_curve(axes, simulation, curve)
        title = shortened(harmless(simulation.report.title or simulation.report.source), 200)
        figure.suptitle(textwrap.fill(title, 40 * columns), fontsize=11, parse_math=False)
        if caption := _caption(simulation):
            figure.supxlabel(textwrap.fill(caption, 62 * columns), fontsize=7, color="0.3", parse_math=False)
        image = io.BytesIO()
        figure.savefig(image, format=format, dpi=200, metadata=_UNDATED[format])
    return image.getvalue()


def _caption(simulation: Observations) -> str:
    reals = captions.assignments({name: value for name, value in captions.picked(simulation).items() if not value.ndim})
    parts = [*simulation.report.setting.get("set", ()), reals, simulation.member and f"F is {simulation.member}"]
    return shortened(harmless("; ".join(filter(None, parts))), 400)


def _draw_curve(axes: Axes, simulation: Observations, curve: Curve) -> None:
    colour, marker = COLOURS[curve.method], "o" if len(curve.times) < 20 else ""
    title = ", ".join(filter(None, (captions.heading(curve.method), captions.step(simulation, curve))))
    curve = curve.above(simulation.resolution)
    shown = np.concatenate([curve.observed, curve.bounds])
    shown = shown[(shown > simulation.resolution) & (shown < 1e100)]
    seen = curve.observed[np.isin(curve.observed, shown)]
    low, high = (shown.min(), shown.max()) if len(shown) else (0.1, 1.0)
    low = max(low, seen.min() / 10**_DECADES_BELOW) if len(seen) else low
    axes.set(xscale="log", yscale="log", ylim=(low / 3, high * 3))
    if curve.guarantee:
        label = f"bound, {curve.guarantee.theorem}"
        axes.plot(
            curve.times, curve.bounds, "--", color="0.15", linewidth=1.2, marker=marker, markersize=3, label=label
        )
    observed = np.minimum(curve.observed, 1e101)
    axes.plot(
        curve.times, observed, color=colour, marker=marker, markersize=3, label=captions.statistic(simulation, curve)
    )
    if curve.method.is_random and simulation.runs > 1:
        band = np.clip(curve.spread, low / 10, 1e101)
        axes.fill_between(curve.times, *band, color=colour, alpha=0.2, linewidth=0, label="10% to 90% of the runs")
    is_broken = curve.status == "broken"
    axes.set_title(title + ": BOUND BROKEN" * is_broken, color="red" if is_broken else "black")
    axes.set_xlabel("time t" if curve.method.is_continuous else f"steps {captions.clock(simulation, curve)}")
    axes.set_ylabel(captions.quantity(simulation, curve))
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="best")
