"""One depth-first search for a proof, with its memory and its budget."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any

from lyapsym.kernel.algebra import signs
from lyapsym.kernel.analytic_boxes import Counterexamples, subdivide
from lyapsym.kernel.checker import Rule
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import both, keep
from lyapsym.kernel.terms import Term
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import unknowns
from lyapsym.prove.search import Search

Tactic = Callable[[Goal, "Attempt"], Proof | None]

_STEP = 5e-4
"""The work of one tactic, in seconds."""
_FAIR_TRY = 0.2
_DEPTH = 30


class Attempt:
    def __init__(self, search: Search, strategy: Tactic) -> None:
        self.search, self._strategy = replace(search.unheard(), analysis=None), strategy
        self._depth = 0
        self._proofs: dict[tuple[Goal, Tactic], Proof | None] = {}
        self._samples: dict[tuple[Any, ...], Samples] = {}
        self.derivatives = 0
        """How many proofs by `by_slope` are waiting for the goal at hand."""

    def samples(self, goal: Goal) -> Samples:
        key = goal.hypotheses, tuple(unknowns(goal))
        if key not in self._samples:
            self.search.charge(3 * _STEP)
            self._samples[key] = Samples(*key)
        return self._samples[key]

    def is_plausible(self, goal: Goal) -> bool:
        """Whether the goal may be true: false if sampling in floats finds a counterexample."""
        if not unknowns(goal) or goal.conclusion.op not in (">=", ">", "!="):
            return True
        samples, (term,) = self.samples(goal), goal.conclusion.args
        if goal.conclusion.op != ">=" and samples.vanishes_at_corner(term):
            return False
        if goal.conclusion.op == "!=":
            return True
        return samples.sign(term) == 1 and not (len(samples.variables) > 1 and len(samples) and samples.dips(term))

    def solve(self, goal: Goal, tactic: Tactic | None = None) -> Proof | None:
        """Takes the parts of a conclusion in turn, and gives those that are not evident to `tactic`."""
        key = goal, tactic or self._strategy
        if key not in self._proofs:
            self._proofs[key] = None
            if goal.conclusion.op == "and":
                self._proofs[key] = self.apply(goal, both, then=tactic)
            else:
                self._proofs[key] = at_sight(goal) or self._run(*key)
            if self._proofs[key] is None and self.search.exhausted():
                return self._proofs.pop(key)
        return self._proofs[key]

    def _run(self, goal: Goal, tactic: Tactic) -> Proof | None:
        self._depth += 1
        try:
            return self.first(goal, tactic) if self._depth <= _DEPTH else None
        finally:
            self._depth -= 1

    def first(self, goal: Goal, *tactics: Tactic) -> Proof | None:
        for tactic in tactics:
            if self.search.exhausted():
                break
            try:
                self.search.charge(_STEP)
                proof = tactic(goal, self)
            except Rejected:
                continue
            if proof:
                return proof
        return None

    def apply(self, goal: Goal, rule: Rule, *data: Any, then: Tactic | None = None) -> Proof | None:
        return self.search.apply(goal, rule, *data, then=lambda subgoal, _: self.solve(subgoal, then))

    def apply_each(self, goal: Goal, rule: Rule, data: tuple[Any, ...], *tactics: Tactic | None) -> Proof | None:
        """Applies a rule, with the given tactics for its last subgoals. It starts with these, as others seldom fail."""
        subgoals = rule(goal, *data)
        chosen = [None] * (len(subgoals) - len(tactics)) + list(tactics)
        premises = []
        for subgoal, tactic in zip(reversed(subgoals), reversed(chosen), strict=True):
            premise = self.solve(subgoal, tactic)
            if premise is None:
                return None
            premises.append(premise)
        return Proof(rule.__name__, data, tuple(reversed(premises)))

    def keeping(self, goal: Goal, wanted: Callable[[Term], bool], then: Tactic | None = None) -> Proof | None:
        indices = tuple(index for index, hypothesis in enumerate(goal.hypotheses) if wanted(hypothesis))
        if len(indices) == len(goal.hypotheses):
            return self.solve(goal, then)
        return self.apply(goal, keep, indices, then=then)


def sparing(tactic: Tactic) -> Tactic:
    """Limits a tactic that may lead far astray to half the remaining work, unless that is too little for a try."""

    @wraps(tactic)
    def limited(goal: Goal, attempt: Attempt) -> Proof | None:
        search, left = attempt.search, attempt.search.work_left()
        attempt.search = replace(search, work_limit=search.work_limit - max(0, min(left / 2, left - _FAIR_TRY)))
        try:
            return tactic(goal, attempt)
        finally:
            attempt.search = search

    return limited


@lru_cache(maxsize=1 << 10)
def at_sight(goal: Goal) -> Proof | None:
    if Counterexamples(goal).are_evidently_none():
        return Proof(subdivide.__name__, ((0,),))
    try:
        return Proof(signs.__name__, signs(goal))
    except Rejected:
        return None
