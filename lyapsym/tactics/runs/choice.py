"""When to follow the real run: where the theorems on level sets give nothing, or need several times the steps."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

import sympy
from sympy import Expr

from lyapsym.calculus.terms import approximately
from lyapsym.logic.method import GD, SGD, Method
from lyapsym.tactics.chains import tried
from lyapsym.tactics.results import Result

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

USUAL_CHANCE = sympy.Rational(1, 20)
_USUAL_CUTS = {GD: sympy.Rational(1, 10**6), SGD: sympy.Rational(1, 1000)}
"""Without a target, the share of F at the start that a method aims for."""
_LEAST_GAIN, _FEW_STEPS = 4, 25

Counter = Callable[[Method, Expr, Expr], float]
"""The fewest steps in which a known guarantee brings the last point to a target, but for a chance."""


def followed_results(tactics: "Tactics", target: Fraction | None, known_steps: Counter) -> Iterator[Result]:
    context, setting = tactics.context, tactics.setting
    own, point = setting.own_step, context.model.has_formula and not setting.params and context.start.point
    if not (point and (own is None or own.is_Rational) and context.objective.sound and context.start.inside):
        return
    first, chance = (
        approximately(context.start.at(context.objective.value)),
        setting.chosen.get(setting.delta, USUAL_CHANCE),
    )
    for method in (GD, SGD) if "f" in tactics.problem.functions and context.objective.unbiased else (GD,):
        if not (0 < first < math.inf and chance.is_Rational):
            return
        aim = (
            sympy.Rational(target)
            if target and target < first
            else sympy.Rational(f"{first:.2g}") * _USUAL_CUTS[method]
        )
        most_steps = known_steps(method, aim, chance) / _LEAST_GAIN
        if most_steps >= _FEW_STEPS / _LEAST_GAIN and (
            found := tried(_follow, tactics, method, aim, chance, most_steps)
        ):
            yield found


def _follow(tactics: "Tactics", method: Method, aim: Expr, chance: Expr, most_steps: float) -> Result | None:
    from lyapsym.logic.balls import axes_of

    if not axes_of(tactics.context):
        return None
    tactics.evidence.report_activity(f"following the run of {method.label}")
    if method.is_random:
        from lyapsym.tactics.runs.tube import Tube

        return Tube(tactics.context, tactics.evidence, chance).find(float(aim), most_steps)
    from lyapsym.tactics.runs.descent_path import DescentPath

    return DescentPath(tactics.context, tactics.inference, tactics.evidence, float(aim)).find(most_steps)
