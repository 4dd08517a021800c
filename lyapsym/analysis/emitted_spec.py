"""Writes the spec out with its settings and everything that was found, so that it checks with the same verdicts."""

import re
from collections.abc import Mapping

from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem
from lyapsym.logic.completion import ON_THE_WHOLE_DOMAIN
from lyapsym.report.model import Check, Function

_CHECKS_OF = {"g": ("g", "admissible"), **{name: (check,) for name, check in MAJORANT_CHECKS.items()}}
_CHECKS_OF_POTENTIAL = ("g", "potential", "admissible", "A2", "region")


def emitted_spec(written: Problem, full: Problem, functions: Mapping[str, Function], checks: tuple[Check, ...]) -> str:
    """The text of the completed spec. `full` is `written` with the lines that the search added.

    A line in a spec is a claim, so one that is not proved, or would change a verdict, is written as a comment.
    """
    unproved = [check.id for check in checks if check.verdict not in ("proved", "assumed")]
    options = [f"{name} = {value.text}" for name, value in written.settings.items() if value.position.is_option]
    lines = [written.text.rstrip(), *[f"set {', '.join(options)}"] * bool(options)]
    doubt = _doubt_of_search(written, full, unproved)
    for line in filter(None, full.text[len(written.text.rstrip()) :].splitlines()):
        lines.append(line if line.startswith("minimum") else _stated(line, doubt))
    for name, function in functions.items():
        if function.origin == "found" and name not in full.functions:
            objection = doubt or _objection(name, function, full, unproved)
            lines.append(_stated(f"{function.head} = {function.formula}", objection))
    return "\n".join(lines) + "\n"


def _stated(line: str, objection: str) -> str:
    return f"# {line}  # left out, as {objection}" if objection else line


def _doubt_of_search(written: Problem, full: Problem, unproved: list[str]) -> str:
    """Why the found potential and domain, and all that was inferred from them, must be comments; or ""."""
    if "Phi" in written.functions or "Phi" not in full.functions:
        return ""
    is_narrowed = len(full.domain) > len(written.domain)
    for name in unproved:
        if name in _CHECKS_OF_POTENTIAL:
            return f"{name} is not proved with this potential"
        if is_narrowed and name.startswith(ON_THE_WHOLE_DOMAIN):
            return f"{name} is about the whole domain"
    return ""


def _objection(name: str, function: Function, problem: Problem, unproved: list[str]) -> str:
    if any(let.head.startswith(f"{name}(") for let in problem.lets):
        return "a `let` has this name"
    if symbols := {"Phi0", problem.result_name("delta")}.intersection(re.findall(r"\w+", function.formula)):
        return f"a spec cannot use {min(symbols)}"
    return next((f"{check} is not proved" for check in _CHECKS_OF.get(name, ()) if check in unproved), "")
