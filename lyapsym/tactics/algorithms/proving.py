"""Sets the tactics to work on one method spec."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.rules import Bounded, Kept, Runs
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.theorem import Theorem
from lyapsym.tactics.algorithms.narration import at_the_horizon
from lyapsym.tactics.searched_evidence import SearchedEvidence

_GROWTHS = ("0", "1", "10", "-1")


class MethodTactics:
    def __init__(self, context: MethodContext, evidence: SearchedEvidence) -> None:
        self.context, self.evidence, self.method = context, evidence, context.method
        self.failures: dict[str, Finding] = {}
        """Why a part is not among those that are kept."""
        self.reasons: dict[str, str] = {}
        """Why a measure has no bound."""
        self._limit = ""
        self._apply: Any = context  # Rules are typed for the context of a plain spec.

    @cached_property
    def kept(self) -> Theorem[Kept]:
        """The most that a step can be shown to keep."""
        context, method = self.context, self.method
        moving = [*context.problem.variables, *(state.declared for state in method.states)]
        parts = [d.name for d in moving if d.shape == moving[0].shape and method.constraint and not method.is_flow]
        parts += [
            *["domain"] * bool(context.problem.domain),
            *(f"invariant.{k + 1}" for k in range(len(method.invariants))),
        ]
        growth = dict.fromkeys(parts, 0)
        while True:
            rates = tuple(_GROWTHS[growth[part]] for part in parts) if method.is_flow else ()
            for part, found in self._findings(tuple(parts), rates):
                if not found:
                    growth[part] += 1
                    if not method.is_flow or growth[part] == len(_GROWTHS):
                        self.failures[part] = found
                        parts.remove(part)
                    break
            else:
                theorem = rules.keeps(self._apply, tuple(parts), rates)
                context.members = theorem.statement.known.members
                return theorem

    def _findings(self, parts: tuple[str, ...], rates: tuple[str, ...]) -> Iterator[tuple[str, Finding]]:
        for count, part in enumerate(parts, 1):
            try:
                asked = rules.kept_obligations(self.context, parts[:count] if self.method.is_flow else parts, rates)[1]
                yield part, every(_until_unknown(map(self.context.establish, asked[part])))
            except Unsupported as limit:
                yield part, Finding("unknown", str(limit))

    @cached_property
    def runs(self) -> Theorem[Runs]:
        """Raises Unsupported with the reason."""
        kept = self.kept
        if "domain" in self.failures:
            raise Unsupported(self.failures["domain"].reason)
        return rules.runs(self._apply, kept)

    def bound(self, check: str, is_quick: bool) -> Theorem[Bounded] | None:
        """The quick search tries the hint, and potentials made of what the spec measures."""
        for rule, data in self._derivations(check, is_quick):
            try:
                return rule(self._apply, self.runs, check, *data)
            except Unsupported as limit:
                self.reasons.setdefault(check, str(limit))
        return None

    def why_not(self, check: str) -> str:
        hint = f"The hint `Phi` does not serve. {self.reasons.get(check, '')} " * bool(self.method.hint)
        tried = (
            "No potential was found that is quadratic in the state and linear in the values, with polynomial weights."
        )
        return hint + (self._limit or tried)

    def _derivations(self, check: str, is_quick: bool) -> Iterator[tuple[Any, tuple[str, ...]]]:
        from lyapsym.tactics.algorithms.best_bounds import Best
        from lyapsym.tactics.algorithms.potentials import Stated
        from lyapsym.tactics.algorithms.programs import TooLarge

        aim, known = self.method.aims[check], self.runs.statement.known
        try:
            if aim.bound:
                search = Stated(self.context, known, aim, self.evidence.deadline)
                yield from ((rules.potential_bound, found.data) for found in search.candidates(is_quick))
                if is_quick and self.context.poser.has_one_horizon:
                    yield rules.unrolled_bound, ("",)
            elif is_quick:
                best = Best(self.context, known, aim, self.evidence.deadline)
                yield from ((rules.unrolled_bound, (bound,)) for bound in best.unrolled())
                for found in best.candidates():
                    yield rules.potential_bound, replace(found, bound=at_the_horizon(self.context, found.bound)).data
        except TooLarge as limit:
            self._limit = f"The search for a potential stopped at a limit. {limit}"
        except ZeroDivisionError:
            return


def _until_unknown(findings: Iterator[Finding]) -> Iterator[Finding]:
    for found in findings:
        yield found
        if not found:
            return
