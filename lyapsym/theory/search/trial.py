"""Putting a proposal through the checks and Theorem 4, to see what is really proved of it."""

from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr

from lyapsym.calculus.scalars import LEVEL, power
from lyapsym.calculus.simplify import tidy
from lyapsym.language.problem import Problem
from lyapsym.prove.prover import Effort
from lyapsym.theory.completion import completed
from lyapsym.theory.descent import fast_results, slow_results
from lyapsym.theory.inference import Wanted, apply
from lyapsym.theory.ledger import Ledger
from lyapsym.theory.one_step import one_step_results
from lyapsym.theory.potential import EXCESS_POWERS
from lyapsym.theory.search.proposal import Proposal
from lyapsym.theory.study import Study


@dataclass(frozen=True, order=True)
class Outcome:
    """Of a proposal for which condition (4) and the region are proved. Less is better."""

    slowness: float
    """As in a forecast, and 0 where only the flow is covered."""
    open_checks: int
    proposal: Proposal = field(compare=False)


class Trials:
    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self._problem, self._ledger = problem, ledger

    def study(self, proposal: Proposal) -> Study:
        return Study(completed(self._problem, proposal.lines(self._problem)), self._ledger)

    def admissible(self, proposal: Proposal, excess: Expr | None, effort: Effort) -> Proposal | None:
        """With a g for which condition (4) is proved. For the user's own g, the potential is scaled to suit it."""
        study = self.study(proposal)
        objective, descent, setting = study.objective, study.potential.descent, study.setting
        label, where, show = "`D >= g(F)`", tuple(objective.unsolved), setting.model.show
        if "g" in self._problem.functions:
            wanted = Wanted(label, where, (apply(study.potential.g.value, objective.value),), descent)
            bound = setting.inference.bound(wanted, effort)
            if bound is None or bound.value == 0:
                return None
            scaled = show(bound.value * sympy.Symbol(f"({proposal.potential})"))
            return proposal if bound.value == 1 else replace(proposal, potential=scaled)
        for name, constants, _ in setting.judge.classes.declared:
            if name == "kl" and proposal.potential == "F" and not setting.model.has_formula:
                return replace(proposal, g=show(constants[0] * LEVEL ** (1 + constants[1])))
        for p in EXCESS_POWERS if excess is None else (excess,):
            for level in (None, objective.value):
                wanted = Wanted(label, where, (power(objective.value, 1 + p),), descent, level)
                if (bound := setting.inference.bound(wanted, effort)) and bound.value != 0:
                    if g := self._increasing(study, bound.value, 1 + p):
                        return replace(proposal, g=show(g))
        return None

    def _increasing(self, study: Study, slack: Expr, exponent: Expr) -> Expr | None:
        g = tidy(LEVEL**exponent / slack)
        return g if study.potential.is_valid_g(g) else None

    def run(self, proposal: Proposal, excess: Expr | None, effort: Effort) -> Outcome | None:
        """Below NORMAL effort it gives up at the first function that is not found, as another domain is to follow."""
        if (full := self.admissible(proposal, excess, effort)) is None:
            return None
        study = self.study(full)
        noise = ["chi"] if "f" in self._problem.functions else []
        missing = 0
        for name in ("rho", "psi", *noise):
            if name not in self._problem.functions:
                missing += not study.setting.inference.bound(study.assumptions.wanted(name), effort)
                if missing and effort is Effort.QUICK:
                    return None
        if not (study.check("g") and study.check("admissible") and study.check("region")):
            return None
        missing += not study.check("A2") and not missing
        return Outcome(-self._exponent(study), missing, full)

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
