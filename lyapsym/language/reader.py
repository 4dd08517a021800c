"""The door of the package: a spec's file or text in, a typed Problem or a SpecError out."""

from collections.abc import Mapping
from pathlib import Path

from lyapsym.language import limits
from lyapsym.language.assembly import Assembly
from lyapsym.language.files import read_text
from lyapsym.language.notation import parse_statements
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Position, Problem, SpecError


def read_problem(path: str | Path, settings: Mapping[str, str] = {}) -> Problem:
    text = read_text(Path(path), str(path), limits.SPEC_BYTES)
    return parse_problem(text, str(path), Path(path).parent, settings)


def parse_problem(
    text: str, source: str = "<spec>", folder: str | Path | None = None, settings: Mapping[str, str] = {}
) -> Problem:
    """`source` is what messages call the text. Data files are looked for in `folder`, by default the current one."""
    if len(text) > limits.SPEC_BYTES:
        raise SpecError(f"the spec is longer than {limits.SPEC_BYTES:,} characters", Position(source, 1, 1))
    statements = parse_statements(text, source)
    if not statements:
        raise SpecError("the spec is empty", Position(source, 1, 1), "a first spec is `var x` and `F(x) = x^2`")
    return Assembly(Outline(statements), source, settings).problem(text, None if folder is None else Path(folder))


def reparse(problem: Problem, text: str) -> Problem:
    """The Problem of another text, read in the same folder and with the same settings."""
    settings = {name: written.text for name, written in problem.settings.items()}
    return parse_problem(text, problem.source, problem.folder, settings)
