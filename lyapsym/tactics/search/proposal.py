"""A candidate completion of a spec, as text."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import sympy

from lyapsym.language.problem import Problem
from lyapsym.tactics.estimate.rounding import rounded_up

OBJECTIVE = sympy.Symbol("F")
"""Stands for F in a formula that is to be printed."""
HANDICAP_PER_CUT = 1.35
"""The factor by which a face must improve the rate, to pay for its proofs and for the reader's time."""
_HANDICAP_PER_CHARACTER = 0.005


@dataclass(frozen=True)
class Proposal:
    potential: str = OBJECTIVE.name
    cuts: tuple[str, ...] = ()
    """Conditions that narrow the domain."""
    route: Literal["faces", "trap", "short path"] = "faces"
    """Why the path should stay there. The last cut of a trap is a level of a second potential."""
    g: str | None = None

    def __str__(self) -> str:
        return f"`Phi = {self.potential}`" + (f" on `{', '.join(self.cuts)}`" if self.cuts else "")

    def within(self, *cuts: str) -> "Proposal":
        return replace(self, cuts=(*self.cuts, *cuts))

    @property
    def handicap(self) -> float:
        faces = len(self.cuts) + (self.route == "trap")
        return (1 + _HANDICAP_PER_CHARACTER * min(len(self.potential), 40)) * HANDICAP_PER_CUT**faces

    def lines(self, problem: Problem) -> list[str]:
        arguments = ", ".join(item.name for item in problem.variables)
        domain = [f"domain {', '.join(self.cuts)}"] if self.cuts else []
        g = [f"g({problem.result_name('z')}) = {self.g}"] if self.g else []
        return [*domain, f"Phi({arguments}) = {self.potential}", *g]


def short_above(value: float, room: float, leeway: float = 1) -> sympy.Rational:
    """A short decimal that exceeds the positive `value` by about the fraction `room`, or by a `leeway` times that."""
    if leeway < 1:
        unit = sympy.Integer(10) ** math.floor(math.log10(value * room * leeway))
        return math.ceil(value * (1 + room * leeway) / float(unit)) * unit
    return sympy.Rational(str(rounded_up(value, room)))
