"""Migrates a certificate of version 1, which holds proofs of goals but no derivations, to today's version."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lyapsym.analysis.ordering import Analysis
from lyapsym.analysis.verification import Publish, verify
from lyapsym.job import Job
from lyapsym.kernel.goal import Effort, Goal, Proved, Refuted, Verdict
from lyapsym.kernel.serialise import digest
from lyapsym.kernel.terms import ZERO, Term, compare
from lyapsym.language.statements import fingerprint
from lyapsym.logic.stored_evidence import StoredEvidence, bounded_formula
from lyapsym.prove.prover import Prover
from lyapsym.report.model import Report
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.searched_evidence import SearchedEvidence

_NOTE = (
    "This certificate has version 1. It was migrated first, keeping its found statements and searching for what it "
    "lacks. It holds no step or rate: `lyapsym check --certificate` writes one that does."
)


class _StoredFirst(SearchedEvidence):
    def __init__(self, data: dict[str, Any], prover: Prover, deadline: float) -> None:
        super().__init__(prover, deadline)
        self.stored, self._guesses = StoredEvidence(data), data["guesses"]

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Verdict:
        verdict = self.stored.decide(goal, effort)
        if isinstance(verdict, Proved):
            return self.proved.setdefault(goal, verdict)
        if isinstance(verdict, Refuted):
            return self.refuted.setdefault(goal, verdict)
        return super().decide(goal, effort, refute, prove)

    def guesses(self, envelope: Envelope, counterexamples: list[dict[str, Term]]) -> Iterator[Term]:
        terms = (*envelope.quantities, envelope.weight, envelope.level or ZERO)
        question = Goal(envelope.hypotheses, Term("and", tuple(compare(term, ">=") for term in terms)))
        if (data := self._guesses.get(digest(question))) is not None:
            yield from self.stored.examine(data, question, lambda _, x: list(map(bounded_formula, x.data[:1]))) or ()
        yield from super().guesses(envelope, counterexamples)


def verify_migrated(job: Job, data: dict[str, Any], prover: Prover, publish: Publish) -> Report:
    empty: dict[str, Any] = {"guarantees": [], "hints": {}, "derivation": [], "formulas": [], "z3": []}
    if data.get("spec") != fingerprint(job.problem):
        return verify(job.problem, data | empty, publish)
    evidence, waiting = _StoredFirst(data, prover, job.deadline), Report(job.problem.source, job.problem.title)
    analysis = Analysis(job, evidence, lambda _, activity: publish(waiting, f"migrating: {activity}"), data["found"])
    analysis.run(derive=False)
    migrated = analysis.certify(with_guarantees=False)
    # What the kernel rejected goes back in, for the verification to reject in its turn.
    for name in ("proofs", "witnesses"):
        migrated[name] |= {key: data[name][key] for key in evidence.stored.rejected if key in data[name]}
    return replace(verify(job.problem, migrated, publish), notes=(_NOTE,))
