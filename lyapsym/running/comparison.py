"""Checks one spec with each method of the library, for `compare`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from lyapsym.language import library
from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.reader import reparse
from lyapsym.report.model import Report
from lyapsym.running.request import Request

DEFAULT_TARGET = "1e-6"
Runner = Callable[[Sequence[Request]], Iterable[Report | SpecError]]


def reports_by_method(request: Request, target: Fraction, run: Runner) -> tuple[Problem, dict[str, Report]]:
    """The problem, and its report under each method of the library in place of its own. Its data is read once."""
    try:
        problem = replace(request, method=library.DEFAULT).start_reading(deadline=0).result(request.timeout).problem
    except TimeoutError:
        raise SpecError(f"{request.source!r} could not be read within {request.timeout:g} s") from None
    if "T" in problem.settings:
        raise SpecError("`compare` finds the number of steps, so T cannot be set", hint="give a --target")
    bare, names = library.with_aims(problem.text, []), library.names()
    problems = [reparse(problem, library.with_method(bare, problem.source, name)) for name in names]
    outcomes = run([replace(request, problem=each, target=target) for each in problems])
    reports = {}
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, SpecError):
            raise outcome
        reports[name] = outcome
    return problem, reports
