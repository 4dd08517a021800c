"""Verifies the likely counterexamples that turn up in a search for a proof."""

from dataclasses import replace

from flint import fmpq

from lyapsym.kernel.algebra import violation, with_terms
from lyapsym.kernel.definedness import totalised
from lyapsym.kernel.evaluate import Point, is_witness
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import ONE, Term, num, var, variables
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.chart import Chart
from lyapsym.prove.search import Effort
from lyapsym.prove.simple_numbers import approximation, folded, simplest

_MAX_SUGGESTIONS = 30
_MAX_COMPLETIONS = 4


class Found(Exception):
    """Ends a search for a proof, since the goal is false."""

    def __init__(self, witness: dict[str, Term]) -> None:
        self.witness = witness


class Referee:
    """Examines the points that a search suggests, and raises `Found` on a witness."""

    def __init__(self, goal: Goal) -> None:
        self._goal, self.total = goal, totalised(goal)
        self._seen: set[tuple[tuple[str, Term], ...]] = set()
        self.undefined_at: dict[str, Term] | None = None
        """A point where the hypotheses are true, and the conclusion is neither true nor false."""

    def __call__(self, point: Point, completions: int = _MAX_COMPLETIONS) -> None:
        if len(self._seen) >= _MAX_SUGGESTIONS:
            return
        names = variables(violation(self._goal))
        known = {name: folded(point[name]) for name in names if name in point and not variables(point[name])}
        for name in self._goal.integers & set(known):
            known[name] = num((approximation(known[name]) or fmpq(0)).ceil())
        if tuple(known.items()) in self._seen:
            return
        self._seen.add(tuple(known.items()))
        self._examine(dict.fromkeys(names, ONE) | known)
        if completions and known and len(known) < len(names):
            # The search had set the other variables aside.
            rest = with_terms(self._goal, {var(name): term for name, term in known.items()})
            search = replace(new_search(Effort.TRIVIAL), suggest=lambda more: self({**more, **known}, completions - 1))
            search.prove(rest)

    def _examine(self, point: Point) -> None:
        if is_witness(self._goal, point):
            chart = Chart(self._goal)
            coordinates = {name: point[name] for name in chart.names}
            if chart.refutes(coordinates):
                raise Found(chart.simplest_witness(coordinates))
            raise Found(simplest(point, lambda trial: is_witness(self._goal, trial)))
        is_partial = self.total.conclusion is not self._goal.conclusion
        if is_partial and self.undefined_at is None and is_witness(self.total, point):
            self.undefined_at = simplest(point, lambda trial: is_witness(self.total, trial))
