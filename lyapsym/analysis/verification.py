"""`verify`: from a spec and a certificate to a report, with no search and no solver."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from lyapsym.language.problem import Problem, SpecError
from lyapsym.logic.findings import unknown
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.report.model import Report

Publish = Callable[[Report, str], None]


def verify(problem: Problem, data: Mapping[str, Any], publish: Publish) -> Report:
    evidence = StoredEvidence(data)
    kind: Any  # Each kind loads its own rules alone.
    if "transfer" in data:
        from lyapsym.analysis.transfer_verification import TransferVerification

        kind = TransferVerification
    elif problem.method:
        from lyapsym.analysis.method_verification import MethodVerification

        kind = MethodVerification
    else:
        from lyapsym.analysis.loss_verification import Verification

        kind = Verification
    verification = kind(problem, data, evidence)
    for activity in verification.run():
        publish(verification.report(), activity)
    if any(map(evidence.lacks, evidence.undecided)) and not all(verification.findings.values()):
        # Taken on trust a derivation proves nothing, but still shows whether the statement is the one that it claims.
        lenient = kind(problem, data, StoredEvidence(data, grants=True))
        with suppress(SpecError):  # What it grants may be that the spec is contradictory.
            list(lenient.run())
        lacking = unknown("Its proof trusts z3." if data["z3"] else "The certificate lacks evidence for it.")
        for name, found in lenient.findings.items():
            strict = verification.findings[name]
            if not (strict or strict.witness) and found.verdict != "unknown":
                # A witness may break a true statement by way of a lemma that was granted.
                verification.findings[name] = found if found.refuted and not found.witness else lacking
    return verification.report()
