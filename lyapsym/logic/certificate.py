"""Certificates: the evidence for a spec's checks, and a evidence that answers from that alone.

Nothing in a certificate is trusted. Goals are derived again from the spec, and evidence is looked up by their digests.
"""

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lyapsym.analysis.summary import statements
from lyapsym.kernel.checker import check
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Effort, Goal, Proof, Proved, Refuted, Rejected, Unknown, Verdict
from lyapsym.kernel.serialise import digest, from_data, to_data
from lyapsym.kernel.terms import ZERO, Term, compare, subterms
from lyapsym.kernel.work import PastLimit, allowance, next_step
from lyapsym.language import limits
from lyapsym.language.problem import Problem, SpecError
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.searched_evidence import SearchedEvidence

FORMAT, VERSION = "lyapsym certificate", 1
_TABLES = ("proofs", "witnesses", "guesses")
_FORMULA_OPS = FUNCTIONS.keys() | {"num", "var", "pi", "add", "mul", "pow", "min", "max"}
_FORMULA_DEPTH = 20
_ROOT_WEIGHT = 10
"""A root counts as this power, because sympy tries to factor what is under it."""
_Accepted = TypeVar("_Accepted")


def fingerprint(problem: Problem) -> str:
    """Of what the spec says: comments, title, spacing and line ends do not count."""
    functions = {name: written.text for name, written in problem.functions.items()}
    content = [statements(problem), functions, [claim.text for claim in problem.claims]]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _question(envelope: Envelope) -> Goal:
    terms = (*envelope.quantities, envelope.weight, envelope.level or ZERO)
    return Goal(envelope.hypotheses, Term("and", tuple(compare(term, ">=") for term in terms)))


def write(problem: Problem, found: list[str], evidence: SearchedEvidence) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "spec": fingerprint(problem),
        "found": found,
        "guesses": {digest(_question(key)): to_data(Proof("guess", (term,))) for key, term in evidence.guessed.items()},
        "proofs": {digest(goal): to_data(proved.proof) for goal, proved in evidence.proved.items() if proved.proof},
        "witnesses": {
            digest(goal): to_data(Proof("witness", tuple(sorted(refuted.witness.items()))))
            for goal, refuted in evidence.refuted.items()
        },
    }


class Replay(SearchedEvidence):
    def __init__(self, evidence: Any, deadline: float, refuses: bool = True) -> None:
        """Evidence past a limit is bad input. Without `refuses`, it is rejected like any other."""
        super().__init__(None, deadline)
        if not isinstance(evidence, dict) or evidence.get("format") != FORMAT:
            raise SpecError("this is not a lyapsym certificate")
        if evidence.get("version") != VERSION:
            raise SpecError(f"this certificate's version is not {VERSION}", hint="it may come from a later lyapsym")
        found = evidence.get("found")
        has_tables = all(isinstance(evidence.get(name), dict) for name in _TABLES)
        if not (has_tables and isinstance(found, list) and all(isinstance(line, str) for line in found)):
            raise SpecError("this certificate is damaged: a part of it is missing or has the wrong form")
        self.evidence, self.found, self._refuses = evidence, found, refuses
        self.rejections: list[str] = []

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Verdict:
        known = self.proved.get(goal) or self.refuted.get(goal)
        if known:
            return known
        key = digest(goal)
        if key in self.evidence["proofs"]:
            proof = self._examine(self.evidence["proofs"][key], goal, _proof)
            if proof is not None:
                return self.proved.setdefault(goal, Proved("the certificate", proof))
        elif key in self.evidence["witnesses"]:
            point = self._examine(self.evidence["witnesses"][key], goal, _witness)
            if point is not None:
                return self.refuted.setdefault(goal, Refuted(point))
        return Unknown("the certificate has no evidence for it")

    def guesses(self, envelope: Envelope, counterexamples: list[dict[str, Term]]) -> Iterator[Term]:
        question = _question(envelope)
        data = self.evidence["guesses"].get(digest(question))
        if data is not None:
            yield from self._examine(data, question, lambda _, guess: list(map(_formula, guess.data[:1]))) or ()

    def _examine(self, data: Any, goal: Goal, accept: Callable[[Goal, Proof], _Accepted]) -> _Accepted | None:
        """All evidence is decoded and checked here, where its work is counted."""
        parts = sum(1 + len(term.args) for term in subterms(*goal.hypotheses, goal.conclusion))
        try:
            with allowance(parts, len(data) if isinstance(data, list) else 0):
                decoded = from_data(data)
                next_step()
                return accept(goal, decoded)
        except (PastLimit, Rejected) as error:
            if self._refuses and isinstance(error, PastLimit):
                raise SpecError(f"this certificate passes a limit: {error}") from error
            self.rejections.append(str(error))
            return None


def _proof(goal: Goal, proof: Proof) -> Proof:
    check(goal, proof)
    return proof


def _witness(goal: Goal, written: Proof) -> dict[str, Term]:
    if not all(isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in written.data):
        raise Rejected("a witness is a list of names and values")
    point = {name: _formula(value) for name, value in written.data}
    if not is_witness(goal, point):
        raise Rejected("a witness does not break its goal")
    return point


def _formula(item: Any) -> Term:
    """It goes on to sympy, which works out powers at once and counts no work."""
    if not isinstance(item, Term) or any(term.op not in _FORMULA_OPS for term in subterms(item)):
        raise Rejected("a formula is needed")
    digits: dict[Term, float] = {}
    depths: dict[Term, int] = {}
    for term in subterms(item):
        digits[term] = _digits(term, [digits[argument] for argument in term.args])
        depths[term] = 1 + max((depths[argument] for argument in term.args), default=0)
        if digits[term] > limits.DIGITS or depths[term] > _FORMULA_DEPTH:
            raise PastLimit(
                f"a guess or a value of a witness may have at most {_FORMULA_DEPTH} levels, "
                f"and {limits.DIGITS:,} digits once it is multiplied out"
            )
    return item


def _digits(term: Term, parts: list[float]) -> float:
    """A rough upper bound, from those of the arguments. A name counts as one digit."""
    if not parts:
        return term.value.height_bits() * math.log10(2) + 0.1 if term.op == "num" else 1
    if term.op not in ("pow", "exp", "sinh", "cosh"):
        return sum(parts) * (2 if term.op in FUNCTIONS else 1)
    exponent = term.args[-1]
    if exponent.op != "num":
        size = 10 ** min(parts[-1], 9)
    elif term.op == "pow":
        size = max(abs(exponent.value.p), _ROOT_WEIGHT * (exponent.value.q > 1))
    else:
        size = abs(exponent.value).ceil()
    return parts[-1] + float(min(size, 10**9)) * (parts[0] if term.op == "pow" else 1)
