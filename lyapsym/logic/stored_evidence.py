"""The proofs and witnesses of a certificate. They are looked up by the digest of a goal that the rules derived."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from lyapsym.kernel.checker import check
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import is_witness
from lyapsym.kernel.goal import Effort, Goal, Proof, Proved, Refuted, Rejected, Unknown, Verdict
from lyapsym.kernel.serialise import digest, from_data
from lyapsym.kernel.terms import Term, subterms
from lyapsym.kernel.work import PastLimit, allowance, next_step
from lyapsym.language import limits
from lyapsym.language.problem import SpecError

_FORMULA_OPS = FUNCTIONS.keys() | {"num", "var", "pi", "add", "mul", "pow", "min", "max"}
_FORMULA_DEPTH = 20
_ROOT_WEIGHT = 10
"""A root counts as this power, because sympy tries to factor what is under it."""
_Accepted = TypeVar("_Accepted")


class StoredEvidence:
    def __init__(self, tables: Mapping[str, Any], refuses: bool = True, grants: bool = False) -> None:
        """Evidence past a limit is bad input. Without `refuses`, it is rejected like any other.

        If it `grants`, a goal for which there should be evidence passes without.
        """
        self.tables, self._refuses, self._grants = tables, refuses, grants
        self.proved: dict[Goal, Proved] = {}
        self.refuted: dict[Goal, Refuted] = {}
        self.rejections: list[str] = []
        self.rejected: set[str] = set()
        self.undecided: set[str] = set()
        """The goals of which it has had nothing to say."""

    def decide(self, goal: Goal, effort: Effort | None, refute: bool = True, prove: bool = True) -> Verdict:
        if known := self.proved.get(goal) or self.refuted.get(goal):
            return known
        key = digest(goal)
        if key in self.tables["proofs"] and key not in self.rejected:
            if proof := self.examine(self.tables["proofs"][key], goal, _proof):
                return self.proved.setdefault(goal, Proved("the certificate", proof))
            self.rejected.add(key)
        elif key in self.tables["witnesses"] and key not in self.rejected:
            if (point := self.examine(self.tables["witnesses"][key], goal, _witness)) is not None:
                return self.refuted.setdefault(goal, Refuted(point))
            self.rejected.add(key)
        elif self._grants and self.lacks(key):
            return self.proved.setdefault(goal, Proved("trust", None))
        self.undecided.add(key)
        return Unknown("the certificate has no evidence for it")

    def lacks(self, key: str) -> bool:
        """For an undecided goal: whether the search decided it, and yet no evidence is stored."""
        return key not in self.rejected and key not in self.tables["undecided"]

    def examine(self, data: Any, goal: Goal, accept: Callable[[Goal, Proof], _Accepted]) -> _Accepted | None:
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
    point = {name: bounded_formula(value) for name, value in written.data}
    if not is_witness(goal, point):
        raise Rejected("a witness does not break its goal")
    return point


def bounded_formula(item: Any) -> Term:
    """The item, if it is a formula small enough for sympy, which works out powers at once and counts no work."""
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
