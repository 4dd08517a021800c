"""A small log-log chart in characters."""

import numpy as np
from rich.text import Text

from lyapsym.simulate.captions import number
from lyapsym.simulate.observations import Curve

HEIGHT = 8
OBSERVED_STYLE, BOUND_STYLE = "cyan", "magenta"
_LABEL = 6


def marks(is_unicode: bool) -> tuple[str, str]:
    """The characters that mark the runs and the bound."""
    return ("•", "─") if is_unicode else ("*", "-")


def chart(curve: Curve, width: int, floor: float, is_unicode: bool) -> Text:
    """The chart of a curve. Values below `floor`, or off the top, are not drawn."""
    columns = width - _LABEL - 2
    positions = np.log10(curve.times)
    places = np.linspace(positions[0], positions[-1], columns)
    with np.errstate(all="ignore"):
        series = [np.log10(np.where(values > floor, values, np.nan)) for values in (curve.bounds, curve.observed)]
    shown = np.concatenate(series)[np.isfinite(np.concatenate(series))]
    top, bottom = (np.ceil(shown.max()), np.floor(shown.min())) if len(shown) else (0, -1)
    bottom = min(bottom, top - 1)
    cells = [[Text(" ")] * columns for _ in range(HEIGHT)]
    for heights, mark, style in zip(series, reversed(marks(is_unicode)), (BOUND_STYLE, OBSERVED_STYLE), strict=True):
        for column, height in enumerate(np.interp(places, positions, heights)):
            if np.isfinite(height):
                cells[round((top - height) / (top - bottom) * (HEIGHT - 1))][column] = Text(mark, style)
    labels = {0: f"1e{int(top)}", HEIGHT - 1: f"1e{int(bottom)}"}
    axis = "│" if is_unicode else "|"
    lines = [Text.assemble((f"{labels.get(row, ''):>{_LABEL}} {axis}", "dim"), *cells[row]) for row in range(HEIGHT)]
    first, last = number(curve.times[0]), number(curve.times[-1])
    return Text("\n").join([*lines, Text(" " * (_LABEL + 2) + first + last.rjust(columns - len(first)), "dim")])
