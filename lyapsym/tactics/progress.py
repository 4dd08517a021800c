"""Finds g, the measure of progress in the check `admissible`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Condition, at_most
from lyapsym.calculus.scalars import LEVEL, apply, power
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.potential import Potential
from lyapsym.tactics.inference import Inference, Wanted

EXCESS_POWERS = tuple(map(sympy.Rational, ("0", "1/3", "1/2", "2/3", "1", "2", "3")))
"""The p to try in a lower bound by a power 1 + p, best first."""
POWERS_FOR_A_RATE = (1, 2, 3, 5)


@dataclass(frozen=True, kw_only=True)
class _Slack(Wanted):
    """A request for `F^exponent <= h*D`, posed in the form of `admissible` so that one proof serves both."""

    objective: Expr
    exponent: Expr

    def g(self, h: Expr) -> Expr:
        return tidy(LEVEL**self.exponent / h)

    def claim(self, h: Expr) -> Condition:
        return at_most(apply(self.g(h), self.objective), self.weight) if h != 0 else super().claim(h)


def g_for_rate(potential: Potential) -> Expr | None:
    return next((LEVEL**q for q in POWERS_FOR_A_RATE if potential.integral(LEVEL**q).finite), None)


def g_for_potential(
    potential: Potential, inference: Inference, excesses: Sequence[Expr] = EXCESS_POWERS, effort: Effort = Effort.NORMAL
) -> Expr | None:
    """A g for which the potential is admissible: a power of z, or else a power that saturates. None if neither is."""
    for wanted in wanted_g(potential, excesses):
        bound = inference.bound(wanted, effort)
        if bound and bound.value != 0 and potential.is_valid_g(g := wanted.g(bound.value)):
            return g
    return None


def wanted_g(potential: Potential, excesses: Sequence[Expr]) -> Iterator[_Slack]:
    value, where = potential.objective.value, tuple(potential.objective.unsolved)
    for level in (None, value):
        for p in excesses:
            quantities = (power(value, 1 + p),)
            yield _Slack("`D >= g(F)`", where, quantities, potential.descent, level, objective=value, exponent=1 + p)
