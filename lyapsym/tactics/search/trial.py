"""Puts a proposal through the checks and the theorems for GD, to see what is really proved of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.scalars import LEVEL, apply
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Problem
from lyapsym.logic.classes import SATURATING, Classes
from lyapsym.logic.completion import completed, is_inhabited
from lyapsym.tactics.chains import until_failure
from lyapsym.tactics.descent import fast_results, slow_results
from lyapsym.tactics.inference import Wanted
from lyapsym.tactics.one_step import one_step_results
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.progress import g_for_potential, wanted_g
from lyapsym.tactics.search.proposal import Proposal, short_above
from lyapsym.tactics.searched_evidence import SearchedEvidence


@dataclass(frozen=True, order=True)
class Outcome:
    """The result of a trial in which `admissible` and `region` are proved. A lesser outcome is a better one."""

    slowness: float
    """As in a forecast, and 0 where only the flow is covered."""
    open_checks: int
    proposal: Proposal = field(compare=False)
    tactics: Tactics = field(compare=False)

    @property
    def covers_sgd(self) -> bool:
        from lyapsym.tactics.stochastic import stochastic_results  # Only a spec with noise needs it.

        return any(self.tactics.can_be_met(result.rate) for result in until_failure(stochastic_results(self.tactics)))


def _stated_by_class(classes: Classes, is_objective: bool) -> Iterator[Expr]:
    """Yields the exact g that a class's own inequality gives, for Phi = F or for half the squared distance."""
    for name, constants, _ in () if classes.model.has_formula else classes.known:
        if name in ("convex", "strongly_convex", "star_convex", "linearizable") and not is_objective:
            yield LEVEL / (constants[0] if name == "linearizable" else 1)
        if name in ("strongly_convex", "pl") and is_objective:
            yield 2 * constants[0] * LEVEL
        if name == SATURATING and is_objective:
            yield LEVEL / (short_above(float(constants[0]), 0.01) + short_above(float(constants[1]), 0.01) * LEVEL)
        if name == "kl" and is_objective:
            yield constants[0] * LEVEL ** (1 + constants[1])


class Trials:
    def __init__(self, problem: Problem, evidence: SearchedEvidence) -> None:
        self._problem, self._evidence = problem, evidence

    def tactics(self, proposal: Proposal) -> Tactics:
        return Tactics(completed(self._problem, proposal.lines(self._problem)), self._evidence)

    def _admissible(
        self, tactics: Tactics, proposal: Proposal, excesses: Sequence[Expr], effort: Effort
    ) -> Proposal | None:
        """The proposal with a g that makes it admissible, or scaled to suit the spec's own g. None if neither is
        proved."""
        objective, potential, setting = tactics.objective, tactics.potential, tactics.setting
        show = setting.model.show
        if "g" in self._problem.functions:
            needed = (apply(potential.g.value, objective.value),)
            wanted = Wanted("`D >= g(F)`", tuple(objective.unsolved), needed, potential.descent)
            bound = tactics.inference.bound(wanted, effort)
            if bound is None or bound.value == 0:
                return None
            name = proposal.potential if proposal.potential.isalpha() else f"({proposal.potential})"
            return proposal if bound.value == 1 else replace(proposal, potential=show(bound.value * sympy.Symbol(name)))
        for g in _stated_by_class(setting.decider.classes, potential.value == objective.value):
            claim = at_most(apply(g, objective.value), potential.descent)
            if setting.decider.prove(objective.unsolved, claim, "`D >= g(F)`", Effort.QUICK):
                return replace(proposal, g=show(g))
        g = g_for_potential(potential, tactics.inference, excesses, effort)
        return None if g is None else replace(proposal, g=show(g))

    def _is_plausible(self, tactics: Tactics, wanted: Wanted) -> bool:
        posed = tactics.inference.envelope(wanted)
        return posed is not None and next(self._evidence.guesses(posed[0], []), None) is not None

    def run(self, proposal: Proposal, excesses: Sequence[Expr], effort: Effort, insists: bool) -> Outcome | None:
        """Tries a proposal, and returns its outcome or None. With `insists`, it gives up if any check would stay
        open."""
        tactics, functions = self.tactics(proposal), self._problem.functions
        names = [name for name in ("rho", "psi", *["chi"] * ("f" in functions)) if name not in functions]
        if insists:
            majorants = [tactics.assumptions.wanted(name) for name in names]
            has_g = "g" in functions or any(
                self._is_plausible(tactics, w) for w in wanted_g(tactics.potential, excesses)
            )
            if not (has_g and all(self._is_plausible(tactics, wanted) for wanted in majorants)):
                return None
            if not all(tactics.inference.bound(wanted, effort) for wanted in majorants):
                return None
        if (full := self._admissible(tactics, proposal, excesses, effort)) is None:
            return None
        tactics = self.tactics(full)
        if not is_inhabited(self._problem, tactics.context):
            return None
        if not (tactics.check("g") and tactics.check("admissible") and tactics.check("region")):
            return None
        open_checks = sum(not tactics.check(MAJORANT_CHECKS[name]) for name in dict.fromkeys(["rho", *names]))
        return Outcome(-self._exponent(tactics), open_checks, full, tactics)

    def _exponent(self, tactics: Tactics) -> float:
        """The power of T at which the best bound for GD falls. A bound on g(F) counts as the one on F that it
        implies."""
        if not tactics.potential.usable:
            return 0.0
        theorems = (fast_results(tactics), one_step_results(tactics, []), slow_results(tactics))
        results = next(filter(None, (list(until_failure(theorem)) for theorem in theorems)), [])
        _, lowest = tactics.potential.g.value.as_numer_denom()[0].as_coeff_exponent(LEVEL)
        degree = float(lowest) if lowest.is_number and lowest > 0 else 1.0
        return max((r.speed.exponent / (1 if r.rate.measure == "last_F" else degree) for r in results), default=0.0)
