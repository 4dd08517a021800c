"""Putting a proposal through the checks and Theorem 4, to see what is really proved of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.scalars import LEVEL
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem
from lyapsym.prove.prover import Effort
from lyapsym.theory.classes import SATURATING, Classes
from lyapsym.theory.completion import completed, completed_study
from lyapsym.theory.descent import fast_results, slow_results
from lyapsym.theory.inference import Wanted, apply
from lyapsym.theory.ledger import Ledger
from lyapsym.theory.one_step import one_step_results
from lyapsym.theory.search.proposal import Proposal, short_above
from lyapsym.theory.study import Study


@dataclass(frozen=True, order=True)
class Outcome:
    """Of a proposal for which condition (4) and the region are proved. Less is better."""

    slowness: float
    """As in a forecast, and 0 where only the flow is covered."""
    open_checks: int
    proposal: Proposal = field(compare=False)


def _stated_by_class(classes: Classes, is_objective: bool) -> Iterator[Expr]:
    """The g that a class's own inequality gives, for F or for half the squared distance. A fit would only come near."""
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
    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self._problem, self._ledger = problem, ledger

    def study(self, proposal: Proposal) -> Study:
        return Study(completed(self._problem, proposal.lines(self._problem)), self._ledger)

    def _admissible(
        self, study: Study, proposal: Proposal, excesses: Sequence[Expr], effort: Effort
    ) -> Proposal | None:
        """With a g for which condition (4) is proved. For the user's own g, the potential is scaled to suit it."""
        objective, potential, setting = study.objective, study.potential, study.setting
        show = setting.model.show
        if "g" in self._problem.functions:
            needed = (apply(potential.g.value, objective.value),)
            wanted = Wanted("`D >= g(F)`", tuple(objective.unsolved), needed, potential.descent)
            bound = setting.inference.bound(wanted, effort)
            if bound is None or bound.value == 0:
                return None
            name = proposal.potential if proposal.potential.isalpha() else f"({proposal.potential})"
            return proposal if bound.value == 1 else replace(proposal, potential=show(bound.value * sympy.Symbol(name)))
        for g in _stated_by_class(setting.judge.classes, potential.value == objective.value):
            claim = at_most(apply(g, objective.value), potential.descent)
            if setting.judge.prove(objective.unsolved, claim, "`D >= g(F)`", Effort.QUICK):
                return replace(proposal, g=show(g))
        g = potential.g_for_potential(excesses, effort)
        return None if g is None else replace(proposal, g=show(g))

    def _is_plausible(self, study: Study, wanted: Wanted) -> bool:
        posed = study.setting.inference.envelope(wanted)
        return posed is not None and next(self._ledger.guesses(posed[0], []), None) is not None

    def run(self, proposal: Proposal, excesses: Sequence[Expr], effort: Effort, insists: bool) -> Outcome | None:
        """With `insists`, it gives up as early as it can if some check would stay open."""
        study, functions = self.study(proposal), self._problem.functions
        names = [name for name in ("rho", "psi", *["chi"] * ("f" in functions)) if name not in functions]
        if insists:
            majorants = [study.assumptions.wanted(name) for name in names]
            has_g = "g" in functions or any(self._is_plausible(study, w) for w in study.potential.wanted_g(excesses))
            if not (has_g and all(self._is_plausible(study, wanted) for wanted in majorants)):
                return None
            if not all(study.setting.inference.bound(wanted, effort) for wanted in majorants):
                return None
        if (full := self._admissible(study, proposal, excesses, effort)) is None:
            return None
        study = completed_study(self._problem, full.lines(self._problem), self._ledger)
        if not (study.check("g") and study.check("admissible") and study.check("region")):
            return None
        open_checks = sum(not study.check(MAJORANT_CHECKS[name]) for name in dict.fromkeys(["rho", *names]))
        return Outcome(-self._exponent(study), open_checks, full)

    def _exponent(self, study: Study) -> float:
        """Of the best bound for GD. One on g(F) counts as the bound on F that it implies near 0."""
        constants, region = study.constants, study.region
        if not study.potential.usable:
            return 0.0
        results = list(fast_results(constants, region))
        if not results:
            results = list(one_step_results(constants, region, [])) or list(slow_results(constants, region))
        _, lowest = study.potential.g.value.as_numer_denom()[0].as_coeff_exponent(LEVEL)
        degree = float(lowest) if lowest.is_number and lowest > 0 else 1.0
        return max((r.speed.exponent / (1 if r.measure == "last_F" else degree) for r in results), default=0.0)
