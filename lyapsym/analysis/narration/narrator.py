"""Adds to each guarantee what a reader needs beside its statement."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lyapsym.analysis.narration.short_forms import ShortForms
from lyapsym.logic.context import Context
from lyapsym.logic.rounding import rounded
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Function, Guarantee, Section
from lyapsym.tactics.chains import tried
from lyapsym.tactics.guarantees import Guarantees
from lyapsym.tactics.results import Result

_DIGITS = 3


def shortened(theorem: Theorem[Rate]) -> Theorem[Rate]:
    """The theorem itself where nothing is rounded, or the rounding would trust z3."""
    made = tried(rounded, theorem.context, theorem, _DIGITS)
    is_certified = theorem.context.decider.is_certified
    is_worse = not made or is_certified(made.finding) < is_certified(theorem.finding)
    return theorem if not made or is_worse or made.statement == theorem.statement else made


class Narrator:
    def __init__(self, context: Context, functions: Mapping[str, Function]) -> None:
        self._context, self._functions, self._forms = context, functions, ShortForms(context)
        self._lemmas: Any = None

    def summarised(self, guarantee: Guarantee, result: Result) -> Guarantee:
        return replace(
            guarantee,
            short=self._forms.short(shortened(result.theorem)),
            corollary=self._forms.corollary(result.rate, result.speed.order),
            usual=None if guarantee.target else Guarantees(self._context).usual_target(result),
        )

    def derivation(self, result: Result) -> tuple[Section, ...]:
        from lyapsym.analysis.narration.lemmas import Lemmas  # A terminal's usual report needs none of this.
        from lyapsym.analysis.narration.proofs import derivation

        self._lemmas = self._lemmas or Lemmas(self._context, self._functions)
        return derivation(result, self._lemmas)
