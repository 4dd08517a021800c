"""How a bare loss is read: with a minimum of 0 or an unknown one, and with or without a search for a potential."""

from lyapsym.calculus.scalars import Unsupported
from lyapsym.language.problem import Problem
from lyapsym.logic.completion import UNKNOWN_MINIMUM, completed, may_shift
from lyapsym.logic.one_loss import has_many_rows, is_one_loss
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence


def shifted_reading(problem: Problem, evidence: SearchedEvidence) -> Tactics | None:
    """With `minimum unknown`, if the flow from the start shows that 0 will not serve, or there is much data."""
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
