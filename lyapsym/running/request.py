"""What a user asks for, before the spec has been read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from lyapsym.language.problem import Problem, SpecError

DEFAULT_TIMEOUT = 60.0
LONGEST_TIMEOUT = 1_000_000


@dataclass(frozen=True)
class Request:
    source: str
    """The spec's path, or its name in messages where `text` is given."""
    text: str | None = None
    folder: Path = Path()
    """Where the data files of `text` are."""
    settings: Mapping[str, str] = field(default_factory=dict)
    timeout: float = DEFAULT_TIMEOUT
    target: Fraction | None = None
    certify: bool = False
    evidence: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise SpecError(f"the timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds, not {self.timeout:g}")

    def read(self) -> Problem:
        from lyapsym.language.reader import parse_problem, read_problem  # Late, so that the worker starts first.

        if self.text is None:
            return read_problem(self.source, self.settings)
        return parse_problem(self.text, self.source, self.folder, self.settings)


def read_target(text: str) -> Fraction:
    """An accuracy such as `1e-6` or `1/1000`, exactly."""
    try:
        # The float comes first because `Fraction` would work out 1e-999999999 in full.
        if "/" in text or 1e-300 <= float(text) <= 1e300:
            target = Fraction(text)
            if target > 0:
                return target
    except (ValueError, ZeroDivisionError):
        pass
    raise SpecError(f"the target must be a number between 1e-300 and 1e300, such as 1e-6 or 1/1000, not {text!r}")
