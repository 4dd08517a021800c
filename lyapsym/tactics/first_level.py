"""Finds Phi0, a positive upper bound on the potential at the start."""

from collections.abc import Callable
from functools import cached_property

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.language.problem import SpecError
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.findings import Finding
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.inference import Inference, Wanted


class FirstLevel:
    def __init__(self, context: Context, inference: Inference, known_at_start: Callable[[], Facts]) -> None:
        """`known_at_start` supplies further facts about F at the start."""
        self._context, self._inference, self._known_at_start = context, inference, known_at_start
        self._setting, self._start, self._decider = context.setting, context.start, context.decider

    @cached_property
    def _found(self) -> tuple[Expr, Facts] | None:
        potential, point, known = self._context.potential.value, self._start.point, self._known_at_start()
        value = self._start.at(potential) if point else potential
        if point and not known:
            return value, ()
        where = () if point else (*self._setting.start, *self._setting.domain)
        given = (*where, *(fact.statement.conclusion for fact in known))
        bound = self._inference.bound(Wanted("the bound on `Phi` at the start", given, (value,)))
        return (bound.value, (bound.fact, *known)) if bound else None

    def _satisfies(self, level: Expr) -> Finding:
        return self._start.satisfies([at_most(self._context.potential.value, level)], "`Phi <= Phi0`")

    def _is_below(self, level: Expr) -> Finding:
        found = self._satisfies(level)
        if found.verdict == "unknown" and self._found:
            return self._decider.prove([], at_most(self._found[0], level), "`Phi <= Phi0`")
        return found

    @cached_property
    def value(self) -> Expr:
        """The value of Phi0. If it is the symbol, results hold for any positive number above the potential at the
        start."""
        potential, has_start = self._context.potential.value, self._start.is_given and self._start.inside
        if chosen := self._setting.problem.settings.get("Phi0"):
            level = self._start.assumed_level
            if has_start and not (above := self._is_below(level)):
                how = "is not" if above.refuted else "could not be proved"
                raise SpecError(f"--set Phi0={chosen.text} {how} an upper bound of Phi at the start")
            if self._decider.example([*self._setting.domain, at_most(potential, level)]).finding:
                raise SpecError(f"--set Phi0={chosen.text} is below Phi at every point of the domain")
            return level
        level = self._found[0] if has_start and self._found else PHI0
        return PHI0 if level.has(sympy.zoo, sympy.nan) or self._decider.quickly([], at_most(level, 0)) else level

    @property
    def supports(self) -> Facts:
        level = self._start.assumed_level
        if self.value == level and (level == PHI0 or not self._start.is_given or self._satisfies(level)):
            return ()
        return self._found[1] if self._found else ()
