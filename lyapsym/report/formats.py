"""The formats by name. Each is imported only when it is asked for."""

from collections.abc import Sequence
from importlib import import_module
from typing import get_args

from lyapsym.report import as_json
from lyapsym.report.model import Format, Report

FORMATS: tuple[str, ...] = get_args(Format)
DOCUMENTS = ("markdown", "latex", "html")


def render(reports: Sequence[Report], name: str, verbose: bool) -> str:
    if name in DOCUMENTS:
        return import_module(f"lyapsym.report.as_{name}").render(reports, verbose)
    if name == "json":
        return "".join(map(as_json.render, reports))
    if name == "text":
        from lyapsym.report import terminal

        return "\n".join(terminal.render(report, verbose) for report in reports)
    raise ValueError(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
