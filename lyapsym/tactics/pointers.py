"""What a derivation says of a step that only the machine checks."""

from typing import Any

from lyapsym.kernel.serialise import digest
from lyapsym.kernel.terms import subterms
from lyapsym.logic.findings import Evidence, Finding


def by_machine(evidence: Evidence, found: Finding) -> str:
    """Names the method, and points to the largest goal in the certificate."""
    proved: Any = evidence.proved
    goals = [goal for label, goal in found.steps if not label.startswith("a lemma")]
    goal = max(goals, key=lambda goal: (not proved[goal].proof, len([*subterms(goal.conclusion)])), default=None)
    if goal is None:
        return "It is immediate from the formulas."
    if not proved[goal].proof:
        return "Checked by the solver z3, with no certificate."
    return f"Checked by machine, by {proved[goal].method} (proof {digest(goal)[:8]} of the certificate)."
