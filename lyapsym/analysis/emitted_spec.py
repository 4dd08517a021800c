"""The spec with everything that was found written in."""

from collections.abc import Mapping

from lyapsym.language.problem import Problem
from lyapsym.report.model import Check, Function


def emitted_spec(problem: Problem, functions: Mapping[str, Function], checks: tuple[Check, ...]) -> str:
    """`problem` has the lines that the search added. `functions` and `checks` are the report's."""
    inferred = [f for name, f in functions.items() if f.origin == "found" and name not in problem.functions]
    return "\n".join([problem.text.rstrip(), *(f"{f.head} = {f.formula}" for f in inferred)]) + "\n"
