"""Checks that a figure can be drawn in the format asked for, before any long work."""

from importlib.util import find_spec
from pathlib import Path

from lyapsym.language.problem import SpecError


def figure_format(path: str, has_report: bool = True) -> str:
    suffix = Path(path).suffix.lower()
    *others, last = (".png", ".svg", ".pdf", *[".html"] * has_report)
    if suffix not in (*others, last):
        raise SpecError(f"cannot draw {path!r}: the name must end in {', '.join(others)} or {last}")
    if find_spec("matplotlib") is None:
        raise SpecError(
            "drawing needs matplotlib, which is not installed",
            hint="pip install matplotlib, or install lyapsym with its extra `plot`",
        )
    return suffix[1:]
