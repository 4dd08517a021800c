"""Writes a certificate: what was derived, and the evidence that verifying it will ask for."""

from collections.abc import Mapping, Sequence
from typing import Any

from lyapsym.analysis.derivation_writer import DerivationWriter
from lyapsym.analysis.loss_verification import AS_WRITTEN, Verification, stated
from lyapsym.analysis.narration.narrator import shortened
from lyapsym.kernel.goal import Effort, Goal, Proof, Proved, Refuted
from lyapsym.kernel.serialise import digest, to_data
from lyapsym.language.problem import Problem
from lyapsym.language.statements import fingerprint
from lyapsym.logic.certificate_form import FORMAT, VERSION
from lyapsym.logic.context import Context
from lyapsym.logic.printed import Printed
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.tactics.searched_evidence import SearchedEvidence


class Storing(StoredEvidence):
    """Stores each verdict of the search as it is asked for, and then reads it back as `verify` will."""

    def __init__(self, searched: SearchedEvidence) -> None:
        super().__init__({"proofs": {}, "witnesses": {}}, refuses=False)
        self._searched, self._seen = searched, set[Goal]()
        self._by_z3: set[str] = set()

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Any:
        if goal not in self._seen:
            self._seen.add(goal)
            self._store(goal, Effort.NORMAL if effort is None else effort, refute, prove)
        return super().decide(goal, effort)

    def _store(self, goal: Goal, effort: Effort, refute: bool, prove: bool) -> None:
        searched, key = self._searched, digest(goal)
        verdict = searched.refuted.get(goal) or searched.decide(goal, effort, refute, prove)
        if isinstance(verdict, Refuted):
            self.tables["witnesses"][key] = to_data(Proof("witness", tuple(sorted(verdict.witness.items()))))
        elif isinstance(verdict, Proved):
            if verdict.proof:
                self.tables["proofs"][key] = to_data(verdict.proof)
            else:
                self._by_z3.add(key)
                self.proved[goal] = verdict

    def accepted(self) -> dict[str, Any]:
        proofs = {digest(goal) for goal, proved in self.proved.items() if proved.proof}
        kept = {"proofs": proofs, "witnesses": set(map(digest, self.refuted))}
        tables = {name: {k: v for k, v in self.tables[name].items() if k in keys} for name, keys in kept.items()}
        return tables | {"z3": sorted(self._by_z3), "undecided": sorted(self.undecided)}


def certificate(
    problem: Problem,
    found: Sequence[str],
    contexts: tuple[Context, Context] | None,
    theorems: Sequence[Theorem[Rate]],
    searched: SearchedEvidence,
) -> tuple[dict[str, Any], list[str]]:
    """The certificate, and why any proof is left out of it. `contexts` are for the spec as written and as completed."""
    write, hints, guarantees = DerivationWriter(), {}, []
    if contexts:
        written, context = contexts
        hints = _hints(written.hints, AS_WRITTEN, write) if written is not context else {}
        hints |= _hints(context.hints, "", write)
        for theorem in theorems:
            shown = Printed(theorem.context).guarantee(theorem)
            g = context.model.show(context.potential.g.value) if shown.measure.endswith("_g") else None
            where = {} if theorem.context is context else {"as_written": True}
            guarantees.append(stated(shown, g) | where | {"theorem": write(theorem)})
            if (short := shortened(theorem)) is not theorem:
                guarantees[-1]["rounded"] = stated(Printed(short.context).guarantee(short), g) | {
                    "theorem": write(short)
                }
    data = {"format": FORMAT, "version": VERSION, "spec": fingerprint(problem), "found": list(found)}
    data |= {"guarantees": guarantees, "hints": hints, "derivation": write.steps, "formulas": write.formulas.entries}
    storing = Storing(searched)
    verification = Verification(problem, data, storing)
    list(verification.run())
    lost = [x.reason for name, x in verification.findings.items() if name.startswith("guarantee") and not x]
    return data | storing.accepted(), [*storing.rejections, *lost]


def _hints(hints: Mapping[str, Theorem[Any] | None], prefix: str, write: DerivationWriter) -> dict[str, int]:
    return {prefix + name: write(theorem) for name, theorem in hints.items() if theorem}
