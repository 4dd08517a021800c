"""The package's entry points, which turn a spec's file or text into a typed Problem or raise a SpecError."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lyapsym.language import limits
from lyapsym.language.assembly import Assembly
from lyapsym.language.files import Sources, read_text
from lyapsym.language.notation import parse_statements
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Position, Problem, SpecError
from lyapsym.language.resolver import Resolver


def read_problem(
    path: str | Path, settings: Mapping[str, str] = {}, tables: Mapping[str, str] = {}, method: str | None = None
) -> Problem:
    text = read_text(Path(path), str(path), limits.SPEC_BYTES)
    return parse_problem(text, str(path), Path(path).parent, settings, tables, method)


def parse_problem(
    text: str,
    source: str = "<spec>",
    folder: str | Path | None = None,
    settings: Mapping[str, str] = {},
    tables: Mapping[str, str] = {},
    method: str | None = None,
) -> Problem:
    """Reads spec text, which messages call `source`. Data files are in `folder`, by default the current one."""
    if method is not None:
        from lyapsym.language.library import with_method

        text = with_method(text, source, method)
    return _assembly(text, source, settings).problem(text, Sources(Path(folder or ""), tables))


def reparse(problem: Problem, text: str) -> Problem:
    """The Problem of another text, with the same settings and the same rows of data. No file is read."""
    return reassemble(problem, text)[0]


def reassemble(problem: Problem, text: str) -> tuple[Problem, Resolver]:
    """As `reparse`, with the resolver that gives further formulas their meaning in the new Problem."""
    fresh, assembly = reassembly(problem, text)
    return fresh, assembly.resolver


def reassembly(problem: Problem, text: str) -> tuple[Problem, Assembly]:
    assembly = _assembly(text, problem.source, {name: written.text for name, written in problem.settings.items()})
    fresh = assembly.problem(text, problem)
    # A `set T` in the text stays out where the problem has dropped it, as a simulation does.
    settings = {name: fresh.settings[name] for name in problem.settings}
    return replace(fresh, settings=settings, set_aside=problem.set_aside), assembly


def _assembly(text: str, source: str, settings: Mapping[str, str]) -> Assembly:
    if len(text) > limits.SPEC_BYTES:
        raise SpecError(f"the spec is longer than {limits.SPEC_BYTES:,} characters", Position(source, 1, 1))
    statements = parse_statements(text, source)
    if not statements:
        raise SpecError("the spec is empty", Position(source, 1, 1), "a first spec is `var x` and `F(x) = x^2`")
    outline = Outline(statements)
    if outline.is_method:
        from lyapsym.language.method_assembly import MethodAssembly

        return MethodAssembly(outline, source, settings)
    return Assembly(outline, source, settings, Resolver(outline))
