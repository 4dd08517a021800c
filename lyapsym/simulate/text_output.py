"""Prints a simulation for a terminal or a pipe. The user's words never pass through rich's markup."""

from typing import IO

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from lyapsym.language.errors import counted, harmless
from lyapsym.report.terminal import TypesetPage
from lyapsym.simulate import captions, text_chart
from lyapsym.simulate.captions import number
from lyapsym.simulate.observations import Curve, Observations

_TABLE_WIDTH, _NARROWEST_CHART = 42, 28
_LAST_ROWS = text_chart.HEIGHT - 2


def render(simulation: Observations, stream: IO[str] | None = None) -> str:
    page, report = TypesetPage(stream), simulation.report
    page.line(page.styled([report.title or report.source], "bold"))
    setting = {
        "set": ", ".join(report.setting.get("set", ())),
        "values": captions.assignments(captions.picked(simulation)),
        "F" if simulation.landscape else "members": simulation.member,
        "start": captions.assignments(simulation.start),
        "seed": str(simulation.seed),
    }
    page.rows([(Text(label, "dim"), page.styled([text])) for label, text in setting.items() if text])
    for method in dict.fromkeys(curve.method for curve in simulation.curves):
        curves = [curve for curve in simulation.curves if curve.method is method]
        page.heading(captions.heading(method))
        for curve in sorted(curves, key=lambda curve: not curve.is_featured):
            page.line(_summary(simulation, curve), indent=2)
            if curve.is_featured:
                shown = curve.above(simulation.resolution)
                page.line(_detail(simulation, shown, page.width - 2, page.is_unicode), indent=2)
    for line in (Text(" "), *_conclusion(simulation)):
        page.line(line)
    return page.finished()


def _summary(simulation: Observations, curve: Curve) -> Text:
    source = (curve.guarantee.check or curve.guarantee.theorem) if curve.guarantee else "No bound is proved"
    if curve.status == "inapplicable":
        conditions = ", ".join(curve.guarantee.conditions) if curve.guarantee else ""
        return Text(f"{source}: not run" + f", as it needs {harmless(conditions)}" * bool(conditions) + ".", "yellow")
    statistic = captions.statistic(simulation, curve) if curve.method.is_random else ""
    about = ", ".join(filter(None, (captions.quantity(simulation, curve), statistic, captions.step(simulation, curve))))
    line = Text(f"{source}: {about}.")
    if curve.guarantee and not curve.is_featured:
        at = curve.closest
        line.append(
            f" Nearest at {captions.clock(simulation, curve)} = {number(curve.times[at])}: "
            f"{number(curve.observed[at])} against {number(curve.bounds[at])}, ratio {number(curve.ratios[at], 2)}.",
            "dim",
        )
    return line + Text(" BROKEN", "bold red") if curve.status == "broken" else line


def _detail(simulation: Observations, curve: Curve, width: int, is_unicode: bool) -> RenderableType:
    observed, bound = text_chart.marks(is_unicode)
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(Text(captions.clock(simulation, curve)), justify="right")
    table.add_column(Text.assemble((observed, text_chart.OBSERVED_STYLE), " observed"), justify="right")
    if curve.guarantee:
        table.add_column(Text.assemble((bound, text_chart.BOUND_STYLE), " bound"), justify="right")
        table.add_column("ratio", justify="right")
    decades = np.flatnonzero(np.isclose(np.log10(curve.times), np.rint(np.log10(curve.times)), 0, 1e-9))
    for at in sorted({*decades[-_LAST_ROWS:], curve.closest if curve.guarantee else 0, len(curve.times) - 1}):
        cells = (curve.times[at], curve.observed[at], curve.bounds[at], curve.ratios[at])
        table.add_row(*map(number, cells[: len(table.columns)]))
    if width < _TABLE_WIDTH + _NARROWEST_CHART or len(curve.times) < 2:
        return table
    both = Table.grid()
    both.add_column(width=_TABLE_WIDTH)
    both.add_row(table, text_chart.chart(curve, width - _TABLE_WIDTH, simulation.resolution, is_unicode))
    return both


def _conclusion(simulation: Observations) -> list[Text]:
    report, lines = simulation.report, []
    for verdict, colour in (("refuted", "red"), ("unknown", "yellow")):
        if names := [check.id for check in report.checks if check.verdict == verdict]:
            lines.append(
                Text.assemble((verdict.capitalize(), colour), f": {', '.join(names)}. `lyapsym check` says why.")
            )
    if simulation.broken:
        return [
            *lines,
            Text("FAULT IN LYAPSYM: the runs contradict a bound that it proved.", "bold red reverse"),
            *(Text(captions.fault(simulation, curve), "red") for curve in simulation.broken),
            Text("Do not rely on this spec's guarantees. Please report the spec and this command."),
        ]
    held = sum(curve.status == "holds" for curve in simulation.curves)
    if not held:
        return [*lines, Text("There is no bound to compare with.", "yellow")]
    what = "Values of F" if simulation.landscape else "Values"
    floor = f" {what} below {number(simulation.resolution, 1)} are rounding noise, and show as 0."
    if any(curve.method.is_random and (curve.ratios > 1).any() for curve in simulation.curves):
        lines.append(Text("Where a ratio for random runs is above 1, it is within the chance error of this many runs."))
    is_reached = simulation.resolution > 0 and any((curve.observed == 0).any() for curve in simulation.curves)
    return [
        *lines,
        Text.assemble((f"{counted(held, 'bound')} compared, none broken.", "bold green"), floor * is_reached),
    ]
