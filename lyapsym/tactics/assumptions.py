"""Finds psi, rho and chi, and proves the spec's own where the matrix inequalities give them."""

from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Expr

from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.guards import power_guards
from lyapsym.calculus.scalars import LEVEL, apply, nodes
from lyapsym.logic.context import Context
from lyapsym.logic.majorants import Majorant, by_entries, frobenius_norm, majorant
from lyapsym.logic.theorem import Theorem
from lyapsym.tactics.chains import tried
from lyapsym.tactics.first_level import FirstLevel
from lyapsym.tactics.inference import Bound, Inference, Wanted

_FEW_TRACES, _FEW_AXES = 8, 6


class Assumptions:
    def __init__(self, context: Context, inference: Inference, first: FirstLevel) -> None:
        self._context, self._inference, self._first = context, inference, first
        self._setting, self._model = context.setting, context.model

    def wanted(self, name: str) -> Wanted:
        ratio, label = self._context.majorants.ratio(name)
        is_sought = name == "rho" and name not in self._setting.problem.functions
        return Wanted(label, tuple(self._setting.domain), *ratio, self._first.value if is_sought else None)

    def find(self, name: str) -> Theorem[Majorant] | None:
        if name not in self._setting.problem.functions:
            return next(filter(None, self._found(name)), None)
        if by_terms := self._declared_by_terms(name, _FEW_TRACES):
            return by_terms
        is_open = not self._model.has_coordinates and self._context.majorants.decide(name).verdict == "unknown"
        return self._declared_by_terms(name, 0) if is_open else None

    def _of(self, name: str, bound: Bound | None) -> Theorem[Majorant] | None:
        return tried(majorant, self._context, name, bound.value, (bound.fact,)) if bound else None

    def _declared_by_terms(self, name: str, few: int) -> Theorem[Majorant] | None:
        """Proves the spec's own function term by term, if its check has more than `few` traces: too many for one
        goal."""
        if self._model.has_coordinates or not self._model.has_formula:
            return None
        from lyapsym.calculus.matrices.quantities import atoms_in  # Most specs need none of the matrix modules.

        wanted = self.wanted(name)
        if len(atoms_in(*wanted.quantities)) <= few:
            return None
        return self._of(name, self._inference.majorant(wanted, self._setting.function(name).value))

    def _found(self, name: str) -> Iterator[Theorem[Majorant] | None]:
        wanted = self.wanted(name)
        level: Expr = wanted.level
        # A fit has only numeric powers. |w|^k has a squared gradient like |w|^(2k - 2), and a Hessian like |w|^(k - 2).
        exponents = [x.exp for x in nodes(level) if x.is_Pow and not x.exp.is_number and self._model.moves(x.base)]
        for k in (m * exponent for exponent in exponents[:1] if not self._model.moves(exponent) for m in (1, 2)):
            yield self._of(name, self._multiple_of(name, LEVEL ** ((1 if name == "rho" else 2) - 2 / k), wanted))
        yield self._of(name, self._inference.bound(wanted, effort=None))
        yield self._of(name, self.by_entries(wanted)) if name == "rho" else self._termwise(name)
        # A logarithm grows so slowly that no power of it may be enough.
        if level.has(sympy.log) and (
            steep := self._inference.bound(replace(wanted, level=sympy.exp(level), focus=None))
        ):
            yield self._of(name, Bound(apply(steep.value, sympy.exp(LEVEL)), steep.fact))

    def _termwise(self, name: str) -> Theorem[Majorant] | None:
        if not (self._model.has_formula and self._model.has_coordinates):
            return None
        from lyapsym.tactics.termwise_bounds import Termwise  # Few specs get this far.

        return tried(getattr(Termwise(self._context, self._inference), name))

    def by_entries(self, wanted: Wanted) -> Bound | None:
        """Bounds the Hessian by its Frobenius norm, which needs a goal with half as many variables as its form does."""
        norm = frobenius_norm(self._context) if len(self._model.slots) <= _FEW_AXES else None
        if norm is None or not (
            bound := self._inference.bound(replace(wanted, quantities=(norm,), weight=sympy.S.One))
        ):
            return None
        return Bound(bound.value, by_entries(self._context, wanted.hypotheses, bound.value, (bound.fact,)))

    def _multiple_of(self, name: str, shape: Expr, wanted: Wanted) -> Bound | None:
        if not self._setting.regularity.increasing(Formula(shape, tuple(power_guards(*shape.as_base_exp()))), name):
            return None
        weight = wanted.weight * apply(shape, wanted.level)
        scale = self._inference.bound(replace(wanted, weight=weight, level=None, focus=None))
        return scale and Bound(scale.value * shape, scale.fact)
