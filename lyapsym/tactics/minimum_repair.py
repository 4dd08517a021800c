"""Suggests the right `minimum` line for a spec whose stated minimum is wrong."""

from dataclasses import replace
from fractions import Fraction

import sympy

from lyapsym.language.problem import Expr, Written
from lyapsym.logic.enclosed_minimum import as_decimal
from lyapsym.report.model import Repair
from lyapsym.tactics.portfolio import Tactics

_DIGITS = 12


def minimum_repair(tactics: Tactics) -> Repair | None:
    """A `minimum` line with a simple fraction if that is the value, or a decimal just below it, or `unknown`."""
    problem, stated = tactics.problem, tactics.problem.minimum
    bottom = Tactics(replace(problem, minimum=None, minimum_unknown=True), tactics.evidence).bottom
    if not (stated and bottom and bottom.least and tactics.bottom):
        return None
    least, offset = bottom.least.statement, bottom.first - tactics.bottom.first
    slack = 1e-11 * (abs(offset) + abs(bottom.first))
    if float(least.low) - slack <= offset <= float(least.high) + slack:
        return None
    if not least.is_global:
        return Repair("minimum unknown", f"The run leads to a local minimum of about {float(least.high):.7g}.")
    simple, width = least.high.limit_denominator(1000), least.high - least.low
    unit = sympy.Integer(10) ** sympy.ceiling(sympy.log(float(max(3 * width, abs(least.low) / 10**_DIGITS)), 10).n())
    for value in [simple] * bool(least.low <= simple <= least.high) + [(least.low // unit - 1) * unit]:
        line = Written(Expr("number", value=Fraction(value.p, value.q)), as_decimal(value), stated.position)
        if Tactics(replace(problem, minimum=line), tactics.evidence).check("objective"):
            exactly = "" if value == simple else f"The infimum is at most {as_decimal(least.high)}. "
            return Repair(f"minimum {line.text}", f"{exactly}Without a `minimum` line, it is found for you.")
    return Repair("minimum unknown", f"The infimum is about {float(least.high):.10g}.")
