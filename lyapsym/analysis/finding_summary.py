"""Turns a finding into a check of the report."""

from dataclasses import replace

from lyapsym.kernel.terms import subterms
from lyapsym.logic.findings import Finding
from lyapsym.prove.explain import explain
from lyapsym.report.model import OUT_OF_TIME, Check, Step
from lyapsym.tactics.searched_evidence import SearchedEvidence


def finding_summary(
    name: str, statement: str, found: Finding | None, evidence: SearchedEvidence, is_certified: bool, detailed: bool
) -> Check:
    if found is None:
        return Check(name, "unknown", statement, OUT_OF_TIME)
    proofs = [(label, goal, evidence.proved[goal]) for label, goal in found.steps]
    steps = [
        Step(
            _capitalised(label),
            proved.method,
            bool(proved.proof),
            explain(goal, proved.proof) if proved.proof and detailed else "",
        )
        for label, goal, proved in proofs
    ]
    reason = found.reason
    if found.verdict == "proved" and not reason:
        hardest = max(
            proofs,
            key=lambda item: (item[2].proof is None, item[2].method != "signs", len([*subterms(item[1].conclusion)])),
            default=None,
        )
        reason = f"By {hardest[2].method}." if hardest else "By the form of the formula."
    witness = found.witness and replace(found.witness, failure=_capitalised(found.witness.failure))
    return Check(
        name,
        found.verdict,
        statement,
        _capitalised(reason),
        found.verdict == "proved" and is_certified,
        witness,
        found.facts,
        tuple(dict.fromkeys(steps)),
    )


def _capitalised(prose: str) -> str:
    return prose[:1].upper() + prose[1:]
