"""The figure of a simulation: each algorithm against its best bound, and the landscape where it can be drawn."""

import io
import textwrap
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lyapsym.language.errors import counted, harmless, shortened
from lyapsym.logic.method import GD
from lyapsym.simulate import captions
from lyapsym.simulate.contours import COLOURS, draw_landscape
from lyapsym.simulate.observations import Curve, Observations
from lyapsym.simulate.sweep import sweep
from lyapsym.simulate.worst_case import WorstCase, worst_cases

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
    """The figure as a file's bytes, which are the same for the same simulation whatever matplotlib's settings."""
    if format == "html":
        from lyapsym.report import as_html

        return as_html.render([simulation.report], False, render(simulation, "svg")).encode("utf-8", "backslashreplace")
    curves = [curve for curve in simulation.curves if curve.is_featured]
    stepping = [curve for curve in curves if curve.guarantee and curve.steps[-1] > 0]
    proved = {curve.method: curve for curve in sorted(stepping, key=lambda curve: curve.steps[-1])}
    instance = simulation.landscape
    drawings: list[Callable[[Axes], None]] = [
        *[partial(draw_landscape, simulation=simulation)] * bool(instance and instance.packing.size <= 2),
        *(
            partial(_draw_worst_case, case=case)
            for case in islice(worst_cases(simulation.problem, simulation.report), 2)
        ),
        *(partial(_draw_curve, simulation=simulation, curve=curve) for curve in curves),
        *(
            partial(_draw_sweep, simulation=simulation, curve=curve)
            for curve in sorted(proved.values(), key=lambda c: c.algorithm)
        ),
    ]
    return picture(drawings, simulation.report.title or simulation.report.source, _caption(simulation), format)


def picture(
    drawings: list[Callable[[Axes], None]], title: str, caption: str, format: str, size: tuple[float, float] = _PANEL
) -> bytes:
    """Renders the drawings as the panels of one figure, each of this size in inches."""
    count = max(1, len(drawings))
    columns = 2 if count == 4 else 4 if count > 6 else min(count, 3)
    rows = -(-count // columns)
    with style.context(["default", _STYLE]), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.5), layout="constrained")
        panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        for axes, draw in zip(panels, drawings, strict=False):
            draw(axes)
        title = shortened(harmless(title), 200)
        figure.suptitle(textwrap.fill(title, int(11.2 * size[0]) * columns), fontsize=11, parse_math=False)
        if caption:
            figure.supxlabel(textwrap.fill(caption, 62 * columns), fontsize=7, color="0.3", parse_math=False)
        image = io.BytesIO()
        figure.savefig(image, format=format, dpi=200, metadata=_UNDATED[format])
    return image.getvalue()


def _caption(simulation: Observations) -> str:
    reals = captions.assignments({name: value for name, value in captions.picked(simulation).items() if not value.ndim})
    parts = [
        *simulation.report.setting.get("set", ()),
        reals,
        simulation.member and "F is " * bool(simulation.landscape) + simulation.member,
    ]
    return shortened(harmless("; ".join(filter(None, parts))), 400)


def _draw_curve(axes: Axes, simulation: Observations, curve: Curve) -> None:
    colour, marker = COLOURS.get(curve.method, COLOURS[GD]), "o" if len(curve.times) < 20 else ""
    title = ", ".join(filter(None, (captions.heading(curve.method), captions.step(simulation, curve))))
    curve = curve.above(simulation.resolution)
    shown = np.concatenate([curve.observed, curve.bounds, curve.whole[1] if curve.whole else []])
    shown = shown[(shown > simulation.resolution) & (shown < 1e100)]
    seen = curve.observed[np.isin(curve.observed, shown)]
    low, high = (shown.min(), shown.max()) if len(shown) else (0.1, 1.0)
    low = max(low, seen.min() / 10**_DECADES_BELOW) if len(seen) else low
    is_linear = curve.guarantee is not None and curve.guarantee.order == "linear"  # It is then a straight line.
    is_narrow = not curve.whole and curve.times[-1] < 20 * curve.times[0]
    axes.set(xscale="linear" if is_linear or is_narrow else "log", yscale="log", ylim=(low / 3, high * 3))
    if curve.guarantee:
        label = "proved bound"
        axes.plot(
            curve.times, curve.bounds, "--", color="0.15", linewidth=1.2, marker=marker, markersize=3, label=label
        )
    observed = np.minimum(curve.observed, 1e101)
    axes.plot(
        curve.times, observed, color=colour, marker=marker, markersize=3, label=captions.statistic(simulation, curve)
    )
    if curve.whole:
        shown_until = curve.whole[0] <= curve.times[-1]
        along = (column[shown_until] for column in curve.whole)
        axes.plot(*along, color=colour, linewidth=0.8, alpha=0.6, label="the whole run")
    if curve.method.is_random and simulation.runs > 1:
        band = np.clip(curve.spread, low / 10, 1e101)
        axes.fill_between(curve.times, *band, color=colour, alpha=0.2, linewidth=0, label="10% to 90% of the runs")
    is_broken = curve.status == "broken"
    axes.set_title(title + ": BOUND BROKEN" * is_broken, color="red" if is_broken else "black")
    axes.set_xlabel("time t" if curve.method.is_continuous else f"steps {captions.clock(simulation, curve)}")
    axes.set_ylabel(harmless(captions.quantity(simulation, curve)), parse_math=False)
    finish(axes)


def _draw_sweep(axes: Axes, simulation: Observations, curve: Curve) -> None:
    found, floor = sweep(simulation, curve), max(simulation.resolution, 1e-300)
    values = np.maximum(found.values, floor)
    axes.set(xscale="log", yscale="log", xlabel="step size", title=f"{captions.heading(curve.method)} at other steps")
    axes.set_ylabel(f"{'mean ' * curve.method.is_random}F after {counted(found.count, 'step')}")
    axes.plot(found.steps, values, ".-", color=COLOURS[curve.method], markersize=3)
    axes.axvline(
        found.proved, color="0.15", linestyle="--", linewidth=1.2, label=f"proved, {captions.number(found.proved)}"
    )
    if np.isfinite(values).any():
        axes.axvline(found.best, color="0.5", linestyle=":", label=f"best of these, {captions.number(found.best)}")
        if (last := np.flatnonzero(np.isfinite(values))[-1]) + 1 < len(values):
            axes.axvspan(found.steps[last + 1], found.steps[-1], color="0.9", linewidth=0, label="F does not fall")
    finish(axes)


def _draw_worst_case(axes: Axes, case: WorstCase) -> None:
    axes.plot(case.places, case.values, color="0.2", label="a member of the class")
    axes.plot(*case.witness, "X", color="#CC0033", markersize=7, label="witness")
    axes.set(title=f"The function that refutes {case.check}", xlabel="along the line through the witness", ylabel="F")
    finish(axes)


def finish(axes: Axes) -> None:
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="best")
