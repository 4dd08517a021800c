"""Assumptions 1 to 3, which bound the gradient by psi(F), the Hessian of Phi by rho(Phi), and the noise by chi(F)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, Statement, all_of, at_most
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.scalars import LEVEL, apply, root
from lyapsym.logic.established import Facts
from lyapsym.logic.facts import Conditions
from lyapsym.logic.findings import HOLDS, Finding, every, unknown
from lyapsym.logic.known import Known
from lyapsym.logic.objective import ASSUMED
from lyapsym.logic.regularity import off_kinks
from lyapsym.logic.theorem import Premises, insist, rule

if TYPE_CHECKING:
    from lyapsym.logic.context import Context

_LABELS = {
    "psi": "`norm(grad(F))^2 <= psi(F)`",
    "rho": "`norm(hess(Phi)) <= rho(Phi)`",
    "chi": "`E[norm(grad(f) - grad(F))^2] <= chi(F)`",
}


class Ratio(NamedTuple):
    """A function h bounds it if `quantity <= h(level) * weight` for each quantity."""

    quantities: tuple[Expr, ...]
    weight: Expr = S.One
    level: Expr | None = None

    def claim(self, h: Expr) -> Condition:
        value = h if self.level is None else apply(h, self.level)
        return all_of(at_most(quantity, value * self.weight) for quantity in self.quantities)


@dataclass(frozen=True)
class Majorant:
    """The assumption holds on the domain with this function, which is continuous, increasing and not negative."""

    name: str
    function: Expr


class Majorants:
    def __init__(self, context: "Context") -> None:
        self._context, self._setting, self._objective = context, context.setting, context.objective

    def ratio(self, name: str) -> tuple[Ratio, str]:
        """The ratio that psi, rho or chi must bound, and the assumption in words."""
        if name == "rho":
            form, size = self._context.potential_curvature[0], self._setting.model.direction.squared_norm
            return Ratio((form, -form), size, self._context.potential.value), _LABELS[name]
        quantity = self._objective.steepness if name == "psi" else self._objective.variance
        return Ratio((quantity,), level=self._objective.value), _LABELS[name]

    def premise(self, name: str) -> Finding:
        if name == "rho":
            smooth, is_own = self._context.potential_curvature[1], self._context.potential.is_own
            return smooth if is_own else smooth.only_sufficient("The potential is not smooth enough.")
        needed = [self._objective.smooth, *([self._objective.variance_premise] if name == "chi" else [])]
        return every(needed).only_sufficient("It needs the gradients to exist.")

    def function(self, name: str) -> Expr | None:
        """The spec's own psi, rho or chi, or else the one that was found."""
        if name in self._setting.problem.functions:
            return self._setting.function(name).value
        found = self._setting.hint(name, Majorant) if self.premise(name) else None
        return found.statement.function if found and found.statement.name == name else None

    def check(self, name: str) -> Finding:
        if name in self._setting.problem.functions:
            return self._declared(name)
        if not (premise := self.premise(name)):
            return premise
        return self._derived(name) or unknown(f"No `{name}` was found that could be proved.")

    def _derived(self, name: str) -> Finding | None:
        found = self._setting.hint(name, Majorant)
        return found.finding if found and found.statement == Majorant(name, self.function(name)) else None

    def _declared(self, name: str) -> Finding:
        declared = self._setting.function(name)
        valid = self._setting.regularity.increasing(declared, name)
        if valid.refuted or (name == "chi" and "f" not in self._setting.problem.functions):
            return ASSUMED if valid else valid
        if (premise := self.premise(name)).refuted:
            return premise
        holds = self._derived(name) or self.decide(name)
        if name == "chi" and not self._objective.variance_is_exact:
            holds = holds.only_sufficient("It is not above the bound that was found.")
        return every([holds, valid, premise, self._has_a_value(name, declared)])

    def _has_a_value(self, name: str, declared: Formula) -> Finding:
        """A valid function is defined from 0 on, but a faulty F or Phi may be negative."""
        if not declared.demands:
            return HOLDS
        in_range = self._context.check("potential") if name == "rho" else self._objective.sound
        everywhere = in_range or self._setting.regularity.defined(declared, [], name)
        return everywhere.only_sufficient(f"`{name}` may be applied to a negative value, at which it is undefined.")

    def decide(self, name: str) -> Finding:
        """The inequality alone, for the spec's own function."""
        ratio, label = self.ratio(name)
        smooth_there = off_kinks(*ratio.quantities) if name == "rho" or not self.premise(name) else []
        claim = ratio.claim(self._setting.function(name).value)
        return self._setting.decider.decide(self._setting.domain, claim, label, smooth_there, cite=True)


@rule
def majorant(premises: Premises, name: str, function: Expr, supports: Facts) -> Majorant:
    """The derivatives exist, and the function is valid and meets the inequality."""
    setting, majorants = premises.context.setting, premises.context.majorants
    insist(name in _LABELS and setting.is_made_of(function, {*setting.params, LEVEL}), "a function of the level")
    premises.require(majorants.premise(name), setting.regularity.increasing(Formula(function), "bound"))
    Known(premises, setting.domain, supports).require(majorants.ratio(name)[0].claim(function))
    return Majorant(name, function)


@rule
def assumption(premises: Premises, name: str) -> Statement:
    """What a proved assumption says. Without f, Assumption 3 is a hypothesis about noise that has no formula."""
    context = premises.context
    insist(name in _LABELS and (name != "chi" or "f" in context.setting.problem.functions), "an assumption")
    premises.require(context.majorants.check(name))
    claim = context.majorants.ratio(name)[0].claim(context.majorants.function(name))
    return Statement(tuple(context.setting.domain), claim)


def frobenius_norm(context: "Context") -> Expr | None:
    """The Frobenius norm of the Hessian of Phi, or None unless each coordinate is a symbol of its own."""
    direction, form = context.model.direction, context.potential_curvature[0]
    axes = [entry for entry in direction.entries if isinstance(entry, sympy.Symbol)]
    if not (context.model.has_formula and direction.squared_norm == sum(axis**2 for axis in axes)):
        return None
    return root(sympy.Add(*((differentiate(differentiate(form, u), v) / 2) ** 2 for u in axes for v in axes)))


@rule
def by_entries(premises: Premises, where: Conditions, function: Expr, supports: Facts) -> Statement:
    """The Frobenius norm of the Hessian bounds its quadratic form."""
    context, norm = premises.context, frobenius_norm(premises.context)
    insist(norm is not None, "coordinates")
    Known(premises, where, supports).require(at_most(norm, apply(function, context.potential.value)))
    return Statement(where, context.majorants.ratio("rho")[0].claim(function))
