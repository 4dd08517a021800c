"""A candidate completion of a spec, as text."""

from dataclasses import dataclass, replace
from typing import Literal

import sympy

from lyapsym.language.problem import Problem

OBJECTIVE = sympy.Symbol("F")
"""Stands for F in a formula that is to be printed."""


@dataclass(frozen=True)
class Proposal:
    potential: str = OBJECTIVE.name
    cuts: tuple[str, ...] = ()
    """Conditions that narrow the domain."""
    route: Literal["faces", "trap", "short path"] = "faces"
    """Why the path should stay there. The last cut of a trap is a level of a second potential."""
    g: str | None = None

    def within(self, *cuts: str) -> "Proposal":
        return replace(self, cuts=(*self.cuts, *cuts))

    def lines(self, problem: Problem) -> list[str]:
        arguments = ", ".join(item.name for item in problem.variables)
        domain = [f"domain {', '.join(self.cuts)}"] if self.cuts else []
        g = [f"g({problem.result_name('z')}) = {self.g}"] if self.g else []
        return [*domain, f"Phi({arguments}) = {self.potential}", *g]


def short_above(value: float, room: float) -> sympy.Rational:
    """A short decimal that exceeds the positive `value` by about the fraction `room`."""
    from lyapsym.estimate.rounding import rounded_up

    return sympy.Rational(str(rounded_up(value, room)))
