"""The door to the figure, which says what is missing before any long work."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lyapsym.language.problem import SpecError

if TYPE_CHECKING:
    from lyapsym.simulate.observations import Simulation


def figure_format(path: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise SpecError(f"cannot draw {path!r}: the name must end in .png, .svg or .pdf")
    if find_spec("matplotlib") is None:
        raise SpecError(
            "drawing needs matplotlib, which is not installed",
            hint="pip install matplotlib, or install lyapsym with its extra `plot`",
        )
    return suffix[1:]


def drawn(simulation: "Simulation", format: str) -> bytes:
    from lyapsym.simulate.figure import render

    return render(simulation, format)
