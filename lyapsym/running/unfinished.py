"""The report of an analysis that ran out of time or broke down."""

from dataclasses import replace

from lyapsym.job import check_ids
from lyapsym.language.problem import Problem
from lyapsym.report.model import OUT_OF_TIME, Check, Report

_WHOLE = "analysis"
_WHOLE_STATEMENT = "the analysis runs to its end"


def undecided(problem: Problem) -> Report:
    """What stands until the worker's first word."""
    checks = tuple(Check(name, "unknown", "", OUT_OF_TIME) for name in check_ids(problem))
    return Report(problem.source, problem.title, checks=checks)


def timed_out(partial: Report, seconds: float, activity: str) -> Report:
    note = f"Stopped at the limit of {seconds:g} s, at this stage: {activity}. A longer --timeout may give more."
    checks = partial.checks or (Check(_WHOLE, "unknown", _WHOLE_STATEMENT, OUT_OF_TIME),)
    return replace(partial, checks=checks, notes=(*partial.notes, note))


def broken(partial: Report, fault: str) -> Report:
    """Keeps what was decided, and adds an unknown check so that the whole cannot pass for a success."""
    checks = [
        replace(check, reason="The analysis broke down before this was decided.")
        if check.reason == OUT_OF_TIME
        else check
        for check in partial.checks
    ]
    fault = " ".join(fault.replace("`", "'").split())[:300]
    advice = "This is a fault in lyapsym, not in the spec. Set LYAPSYM_DEBUG=1 to see where it arose."
    checks.append(Check(_WHOLE, "unknown", _WHOLE_STATEMENT, f"Internal error: {fault}.", advice=advice))
    return replace(partial, checks=tuple(checks), fault=fault)
