"""The names that a report declares."""

import re
from dataclasses import dataclass, field
from typing import Any

_DECLARATION = re.compile(r"(\w+)\s*(?::\s*(\w+)\s*(?:\(([^)]*)\))?)?")


@dataclass(frozen=True)
class Scope:
    """What the names in a report's formulas mean."""

    setting: dict[str, tuple[str, ...]] = field(default_factory=dict)
    definitions: tuple[str, ...] = ()
    """Such as `F(x) = x^2`."""
    symbols: dict[str, Any] = field(default_factory=dict)
    """The user's own sympy symbols, by their names in the spec."""
    steps_name: str = "T"


def declarations(lines: tuple[str, ...]) -> list[tuple[str, str, list[str]]]:
    """The name, type and sizes of everything that `var`, `param` or `random` lines declare."""
    found = [match for line in lines for match in _DECLARATION.finditer(line.partition("~")[0])]
    return [(match[1], match[2] or "real", re.findall(r"\w+", match[3] or "")) for match in found]
