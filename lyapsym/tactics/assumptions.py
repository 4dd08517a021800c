"""Assumptions 1 to 3: psi, rho and chi are checked where they are given, and found where they are not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import sympy
from sympy import Expr

from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.guards import power_guards
from lyapsym.calculus.scalars import LEVEL, Unsupported, nodes, root
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.logic.objective import ASSUMED
from lyapsym.logic.regularity import off_kinks
from lyapsym.tactics.inference import Bound, Wanted, apply
from lyapsym.tactics.start import Start

_FEW_TRACES, _FEW_AXES = 8, 6


@dataclass(frozen=True)
class Majorant:
    function: Expr
    """None where none was found."""
    finding: Finding


class Assumptions:
    def __init__(self, start: Start) -> None:
        self.start, self.potential = start, start.potential
        self._objective, self._setting = self.potential.objective, self.potential.setting
        self._model, self._domain = self._setting.model, tuple(self._setting.domain)

    def wanted(self, name: str) -> Wanted:
        value = self._objective.value
        if name == "psi":
            return Wanted("`norm(grad(F))^2 <= psi(F)`", self._domain, (self._objective.steepness,), level=value)
        if name == "chi":
            label = "`E[norm(grad(f) - grad(F))^2] <= chi(F)`"
            return Wanted(label, self._domain, (self._objective.variance,), level=value)
        form, size = self.curvature[0], self._model.direction.squared_norm
        focus = None if "rho" in self._setting.problem.functions else self.start.level
        return Wanted("`norm(hess(Phi)) <= rho(Phi)`", self._domain, (form, -form), size, self.potential.value, focus)

    @cached_property
    def curvature(self) -> tuple[Expr, Finding]:
        form, regular = self._setting.regularity.curvature(self.potential.value, self._domain, "Phi")
        return form, every([self._setting.regularity.defined(self.potential.formula, self._domain, "Phi"), regular])

    @cached_property
    def psi(self) -> Majorant:
        return self._majorant("psi")

    @cached_property
    def rho(self) -> Majorant:
        return self._majorant("rho")

    @cached_property
    def chi(self) -> Majorant:
        return self._majorant("chi")

    def _majorant(self, name: str) -> Majorant:
        declared = None
        try:
            if name not in self._setting.problem.functions:
                return self._found(name)
            declared = self._setting.function(name)
            valid = self._setting.regularity.increasing(declared, name)
            return Majorant(declared.value, valid if valid.refuted else self._checked(name, declared.value, valid))
        except Unsupported as limit:
            return Majorant(declared and declared.value, unknown(str(limit)))

    def _premise(self, name: str) -> Finding:
        if name == "rho":
            smooth = self.curvature[1]
            return smooth if self.potential.is_own else smooth.only_sufficient("The potential is not smooth enough.")
        needed = (
            self._objective.smooth
            if name == "psi"
            else every([self._objective.smooth, self._objective.variance_premise])
        )
        return needed.only_sufficient("It needs the gradients to exist.")

    def _checked(self, name: str, function: Expr, valid: Finding) -> Finding:
        if name == "chi" and "f" not in self._setting.problem.functions:
            return ASSUMED if valid else valid
        premise = self._premise(name)
        if premise.refuted:
            return premise
        wanted = self.wanted(name)
        smooth_there = off_kinks(*wanted.quantities) if name == "rho" or not premise else []
        holds = self._above_majorant(wanted, function, _FEW_TRACES) or self._setting.decider.decide(
            self._domain, wanted.claim(function), wanted.label, smooth_there, cite=True
        )
        if holds.verdict == "unknown":
            holds = self._above_majorant(wanted, function, 0) or holds
        is_exact = name != "chi" or self._objective.variance_is_exact
        return every(
            [holds if is_exact else holds.only_sufficient("It is not above the bound that was found."), valid, premise]
        )

    def _above_majorant(self, wanted: Wanted, function: Expr, few: int) -> Finding | None:
        """More than a `few` traces make too large a goal, but have a bound term by term."""
        if self._model.has_coordinates:
            return None
        from lyapsym.calculus.matrices.quantities import atoms_in  # Most specs need none of the matrix modules.
        from lyapsym.tactics.matrix_bounds import covers

        if len(atoms_in(*wanted.quantities)) <= few:
            return None
        if not (self._model.has_formula and (bound := self._setting.inference.majorant(wanted))):
            return None
        return every([bound.finding, covers(self._setting.decider, function, bound.value, wanted.label)])

    def _found(self, name: str) -> Majorant:
        premise = self._premise(name)
        if not premise:
            return Majorant(None, premise)
        bound = next(filter(None, self._bounds(name)), None)
        if bound is None:
            return Majorant(None, unknown(f"No `{name}` was found that could be proved."))
        return Majorant(bound.value, every([bound.finding, premise]))

    def _bounds(self, name: str) -> Iterator[Bound | None]:
        wanted, inference = self.wanted(name), self._setting.inference
        level: Expr = wanted.level
        # A fit has only numeric powers. |w|^k has a squared gradient like |w|^(2k - 2), and a Hessian like |w|^(k - 2).
        exponents = [x.exp for x in nodes(level) if x.is_Pow and not x.exp.is_number and self._model.moves(x.base)]
        for k in (m * exponent for exponent in exponents[:1] if not self._model.moves(exponent) for m in (1, 2)):
            yield self._multiple_of(name, LEVEL ** ((1 if name == "rho" else 2) - 2 / k), wanted)
        yield inference.bound(wanted, effort=None)
        yield self.by_entries(wanted) if name == "rho" else self._termwise(name)
        if level.has(sympy.log):
            # A logarithm grows so slowly that no power of it may be enough.
            steep = inference.bound(replace(wanted, level=sympy.exp(level), focus=None))
            yield steep and Bound(apply(steep.value, sympy.exp(LEVEL)), steep.finding)

    def _termwise(self, name: str) -> Bound | None:
        if not (self._model.has_formula and self._model.has_coordinates):
            return None
        from lyapsym.tactics.termwise import Termwise  # Few specs get this far.

        return getattr(Termwise(self._objective), name)()

    def by_entries(self, wanted: Wanted) -> Bound | None:
        """The Frobenius norm of the Hessian bounds its form, in a goal with half as many variables."""
        axes = [entry for entry in self._model.direction.entries if isinstance(entry, sympy.Symbol)]
        is_plain = self._model.has_formula and wanted.weight == sum(axis**2 for axis in axes)
        if not (is_plain and len(axes) <= _FEW_AXES):
            return None
        entries = (differentiate(differentiate(wanted.quantities[0], u), v) / 2 for u in axes for v in axes)
        size = root(sympy.Add(*(entry**2 for entry in entries)))
        return self._setting.inference.bound(replace(wanted, quantities=(size,), weight=sympy.S.One))

    def _multiple_of(self, name: str, shape: Expr, wanted: Wanted) -> Bound | None:
        guards = tuple(power_guards(*shape.as_base_exp()))
        if not (valid := self._setting.regularity.increasing(Formula(shape, guards), name)):
            return None
        weight = wanted.weight * apply(shape, wanted.level)
        scale = self._setting.inference.bound(replace(wanted, weight=weight, level=None, focus=None))
        return scale and Bound(scale.value * shape, every([valid, scale.finding]))
