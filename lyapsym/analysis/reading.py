"""Decides how to read a bare loss: with a minimum of 0 or an unknown one."""

from dataclasses import replace

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.problem import Problem
from lyapsym.logic.completion import UNKNOWN_MINIMUM, completed, may_shift, needs_search
from lyapsym.logic.findings import Finding
from lyapsym.logic.one_loss import KINK, has_many_rows, is_one_loss
from lyapsym.tactics.chains import tried
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence


def shifted_reading(problem: Problem, evidence: SearchedEvidence) -> Tactics | None:
    """The tactics for the spec with `minimum unknown`, if the flow ends away from 0 or there is much data; or None."""
    if not (may_shift(problem) and is_one_loss(problem)):
        return None
    try:
        shifted = Tactics(completed(problem, [UNKNOWN_MINIMUM]), evidence)
        shifted.setting.refuse_contradictions()
    except Unsupported:
        return None
    evidence.report_activity("looking for the minimum")
    if (bottom := shifted.bottom) is None:
        return None
    if has_many_rows(problem) and not (bottom.ends_at_zero and bottom.loss.margins.is_quadratic):
        return shifted
    return shifted if not bottom.ends_at_zero and bottom.least else None


def seems_bounded_below(written: Tactics, shifted: Tactics) -> bool:
    """Whether the loss is smooth and seems bounded below, so that a negative value only means an unstated minimum."""
    from lyapsym.tactics.stationary import lower_bound

    is_followed = shifted.bottom and not shifted.bottom.falls_for_ever and shifted.bottom.end.kind != "stuck"
    return bool(written.objective.smooth and (is_followed or tried(lower_bound, shifted)))


def with_cause(name: str, found: Finding, tactics: Tactics) -> Finding:
    """The finding with a plainer reason, such as a kink or a saddle, if this is the check that should report it."""
    failure = found.witness.failure if found.witness else ""
    if name == "objective" and ("pieces meet" in failure or "norm vanishes" in failure):
        return replace(found, reason=KINK if "pieces" in failure else "The loss has a kink where a norm vanishes.")
    if found or name not in ("objective", "admissible") or not needs_search(tactics.problem):
        return found
    is_open = not (found.refuted and tactics.problem.minimum) and (name == "objective" or tactics.problem.minimum)
    return replace(found, reason=tactics.dead_end) if is_open and tactics.dead_end else found
