"""Certificates: the evidence for a spec's checks, and a ledger that answers from that alone.

Nothing in a certificate is trusted. Goals are derived again from the spec, and evidence is looked up by their digests.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from lyapsym.estimate.envelope import Envelope
from lyapsym.kernel.checker import check
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Goal, Proof, Proved, Refuted, Rejected, Unknown, Verdict
from lyapsym.kernel.serialise import digest, from_data, to_data
from lyapsym.kernel.terms import FUNCTIONS, ZERO, Term, compare, subterms
from lyapsym.language.problem import Problem, SpecError
from lyapsym.prove.prover import Effort
from lyapsym.theory.ledger import Ledger
from lyapsym.theory.summary import statements

FORMAT, VERSION = "lyapsym certificate", 1
_TABLES = ("proofs", "witnesses", "guesses")
_FORMULA_OPS = FUNCTIONS | {"num", "var", "pi", "add", "mul", "pow", "min", "max"}


def fingerprint(problem: Problem) -> str:
    """Of what the spec says: comments, title, spacing and line ends do not count."""
    functions = {name: written.text for name, written in problem.functions.items()}
    content = [statements(problem), functions, [claim.text for claim in problem.claims]]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _envelope_digest(envelope: Envelope) -> str:
    terms = (*envelope.quantities, envelope.weight, envelope.level or ZERO)
    return digest(Goal(envelope.hypotheses, Term("and", tuple(compare(term, ">=") for term in terms))))


def write(problem: Problem, found: list[str], ledger: Ledger) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "spec": fingerprint(problem),
        "found": found,
        "guesses": {_envelope_digest(key): to_data(Proof("guess", (term,))) for key, term in ledger.guessed.items()},
        "proofs": {digest(goal): to_data(proved.proof) for goal, proved in ledger.proved.items() if proved.proof},
        "witnesses": {
            digest(goal): to_data(Proof("witness", tuple(sorted(refuted.witness.items()))))
            for goal, refuted in ledger.refuted.items()
        },
    }


class Replay(Ledger):
    def __init__(self, evidence: Any, deadline: float) -> None:
        super().__init__(None, deadline)
        if not isinstance(evidence, dict) or evidence.get("format") != FORMAT:
            raise SpecError("this is not a lyapsym certificate")
        if evidence.get("version") != VERSION:
            raise SpecError(f"this certificate's version is not {VERSION}", hint="it may come from a later lyapsym")
        found = evidence.get("found")
        has_tables = all(isinstance(evidence.get(name), dict) for name in _TABLES)
        if not (has_tables and isinstance(found, list) and all(isinstance(line, str) for line in found)):
            raise SpecError("this certificate is damaged: a part of it is missing or has the wrong form")
        self.evidence, self.found = evidence, found
        self.rejections: list[str] = []

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Verdict:
        known = self.proved.get(goal) or self.refuted.get(goal)
        if known:
            return known
        key = digest(goal)
        try:
            if key in self.evidence["proofs"]:
                proof = from_data(self.evidence["proofs"][key])
                check(goal, proof)
                return self.proved.setdefault(goal, Proved("the certificate", proof))
            if key in self.evidence["witnesses"]:
                point = _point(from_data(self.evidence["witnesses"][key]))
                if not is_witness(goal, point):
                    raise Rejected("a witness does not break its goal")
                return self.refuted.setdefault(goal, Refuted(point))
        except Rejected as rejection:
            self.rejections.append(str(rejection))
        return Unknown("the certificate has no evidence for it")

    def guesses(self, envelope: Envelope, counterexamples: list[dict[str, Term]]) -> Iterator[Term]:
        data = self.evidence["guesses"].get(_envelope_digest(envelope))
        try:
            guessed = () if data is None else tuple(map(_formula, from_data(data).data))
        except Rejected as rejection:
            self.rejections.append(str(rejection))
        else:
            yield from guessed[:1]


def _formula(item: Any) -> Term:
    if not isinstance(item, Term) or any(term.op not in _FORMULA_OPS for term in subterms(item)):
        raise Rejected("a formula is needed")
    return item


def _point(proof: Proof) -> dict[str, Term]:
    if not all(isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in proof.data):
        raise Rejected("a witness is a list of names and values")
    return {name: _formula(value) for name, value in proof.data}
