"""The report of an analysis that ran out of time or memory, or broke down."""

from dataclasses import replace

from lyapsym.job import check_ids
from lyapsym.language.problem import Problem
from lyapsym.report.model import OUT_OF_TIME, Check, Report

_WHOLE = "analysis"
_WHOLE_STATEMENT = "the analysis runs to its end"


def undecided(problem: Problem) -> Report:
    """A report with every check unknown, which stands until the worker sends its first."""
    checks = tuple(Check(name, "unknown", "", OUT_OF_TIME) for name in check_ids(problem))
    return Report(problem.source, problem.title, checks=checks)


def timed_out(partial: Report, seconds: float, activity: str) -> Report:
    note = f"Stopped at the limit of {seconds:g} s, at this stage: {activity}. A longer --timeout may give more."
    checks = partial.checks or (Check(_WHOLE, "unknown", _WHOLE_STATEMENT, OUT_OF_TIME),)
    return replace(partial, checks=checks, notes=(*partial.notes, note))


def out_of_memory(partial: Report, megabytes: int, activity: str) -> Report:
    reason = f"The analysis was stopped at its limit of {megabytes:,} MB of memory, at this stage: {activity}."
    return _stopped(partial, "The memory ran out before this was decided.", reason, "")


def too_large(megabytes: int | None) -> str:
    """Why a claim was set aside: for the memory, or else for the time."""
    if megabytes:
        return f"Working out its formula takes more than {megabytes:,} MB of memory."
    return "Working out its formula took more than its share of the time. A longer --timeout may give more."


def broken(partial: Report, fault: str) -> Report:
    fault = " ".join(fault.replace("`", "'").split())[:300]
    advice = "This is a fault in lyapsym, not in the spec. Set LYAPSYM_DEBUG=1 to see where it arose."
    stopped = _stopped(partial, "The analysis broke down before this was decided.", f"Internal error: {fault}.", advice)
    return replace(stopped, fault=fault)


def _stopped(partial: Report, why_undecided: str, reason: str, advice: str) -> Report:
    """Keeps what was decided, and adds an unknown check so that the whole cannot pass for a success."""
    checks = [
        replace(check, reason=why_undecided) if check.reason == OUT_OF_TIME else check for check in partial.checks
    ]
    return replace(partial, checks=(*checks, Check(_WHOLE, "unknown", _WHOLE_STATEMENT, reason, advice=advice)))
