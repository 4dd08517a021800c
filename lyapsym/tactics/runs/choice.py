"""Decides when to follow the real run: where the theorems on level sets give nothing, or need many more steps."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import sympy
from sympy import Expr

from lyapsym.calculus.terms import approximately
from lyapsym.logic.method import GD, SGD, Method
from lyapsym.logic.one_loss import data_rows, has_many_rows, is_one_loss
from lyapsym.tactics.chains import tried
from lyapsym.tactics.guarantees import Guarantees
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.results import Result

_USUAL_CHANCE = sympy.Rational(1, 20)
_USUAL_CUTS = {GD: sympy.Rational(1, 10**6), SGD: sympy.Rational(1, 1000)}
"""Without a target, the share of F at the start that a method aims for."""
_DATA_CUT = sympy.Rational(1, 100)
"""The same for SGD on a data set."""
_LEAST_GAINS, _FEW_STEPS = {GD: 4, SGD: 2}, 50


def followed_results(written: Tactics, tactics: Tactics, target: Fraction | None) -> Iterator[Result]:
    """Yields bounds along the real run that beat those of `tactics`. `written` has the domain as the spec states it."""
    context, setting = written.context, written.setting
    own, chance = setting.own_step, setting.chosen.get(setting.delta, _USUAL_CHANCE)
    if not ((own is None or own.is_Rational) and is_one_loss(written.problem)):
        return
    least = written.bottom.least if context.is_shifted and written.bottom else None
    if not (least if context.is_shifted else context.objective.sound and context.start.inside):
        return
    if written.problem.domain and not tactics.check("region"):
        return  # The steps might only be jumping over a hole in the domain.
    first = _first_value(written) - (float(least.statement.high) if least else 0)
    first = max(first, 1e7 * float(least.statement.high - least.statement.low)) if least and first <= 0 else first
    if not (0 < first < math.inf and chance.is_Rational):
        return
    is_noisy = data_rows(written.problem) or (
        "f" in written.problem.functions and not least and context.objective.unbiased
    )
    methods = (GD, SGD) if is_noisy else (GD,)
    # One context has to cover the spec's own step for every method.
    is_beatable = own is None or written is tactics or {r.rate.method for r in tactics.results} >= set(methods)
    followed = {result.rate.method for result in written.results if result.aim is not None}
    for method in (method for method in methods if method not in followed):
        cut = _DATA_CUT if method.is_random and has_many_rows(written.problem) else _USUAL_CUTS[method]
        usual = sympy.Rational(f"{first:.2g}") * cut
        aim = sympy.Rational(target) if target and target < first else usual
        if not least and (stated := context.hints.get("least")) and stated.statement.low > aim:
            continue  # The stated minimum is too low for any run to come that near.
        rivals = (r for r in tactics.results if is_beatable and not least and r.rate.method == method)
        known = min((Guarantees(tactics.context).steps_to(r, aim, chance) for r in rivals), default=math.inf)
        # At a chosen T, a bound that is not there yet may be beaten by any run.
        is_late = setting.steps in setting.chosen and known > approximately(setting.chosen[setting.steps])
        most = math.inf if is_late else known / _LEAST_GAINS[method]
        found = tried(_follow, written, method, aim, chance, most) if known >= _FEW_STEPS else None
        if found and written.can_be_met(found.rate):
            yield replace(found, aim=max(aim, found.floor or aim), chance=chance)


def _first_value(tactics: Tactics) -> float:
    """The loss at the start. A plain formula needs no numpy, which takes longer to import than most specs to check."""
    is_plain = tactics.start.point and not (tactics.context.is_shifted or has_many_rows(tactics.problem))
    value = tried(lambda: approximately(tactics.start.at(tactics.objective.value))) if is_plain else None
    if value is not None and math.isfinite(value):
        return value
    return tactics.bottom.first if tactics.bottom else math.nan


def _follow(tactics: Tactics, method: Method, aim: Expr, chance: Expr, most_steps: float) -> Result | None:
    if not tactics.bottom:
        return None
    tactics.evidence.report_activity(f"following the run of {method.label}")
    if not method.is_random:
        from lyapsym.tactics.runs.descent_path import DescentPath

        return DescentPath(tactics.bottom, tactics.inference, tactics.evidence, float(aim)).find(most_steps)
    from lyapsym.logic.balls import axes_of

    if not axes_of(tactics.context) or has_many_rows(tactics.problem):
        from lyapsym.tactics.runs.data_run import DataRun

        is_fit = tactics.bottom.loss.is_sampled and tactics.setting.batch.is_Integer
        return DataRun(tactics.bottom, tactics.evidence, chance).find(float(aim), most_steps) if is_fit else None
    from lyapsym.tactics.runs.tube import Tube

    return Tube(tactics.context, tactics.evidence, chance).find(float(aim), most_steps)
