"""The check `step`: a guarantee covers the spec's own step, under conditions that some start, T and delta meet.

It is refuted by a run of GD that does not converge.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import sympy

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    all_of,
    at_most,
    below,
    entries_of,
    equal,
    mapped,
    parts_of,
)
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import TIME
from lyapsym.calculus.simplify import with_positive
from lyapsym.calculus.substitution import Substitution, hidden_scalars
from lyapsym.calculus.terms import approximately, from_term
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Determinant, Letter
from lyapsym.logic.facts import Suggestion
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.logic.known import needs
from lyapsym.logic.method import GD, SGD
from lyapsym.logic.setting import PHI0, Setting
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Witness

if TYPE_CHECKING:
    from lyapsym.logic.context import Context


@dataclass(frozen=True)
class Escape:
    """From this start and params, GD at the spec's step does not converge within the context's domain."""

    witness: Witness


def refute_step(written: "Context") -> Finding | None:
    """A refutation by a run, in the spec as written: one that leaves a narrowed domain may still converge."""
    run = written.setting.hint("step.escape", Escape)
    return run and Finding("refuted", steps=run.finding.steps, witness=run.statement.witness)


def check_step(context: "Context") -> Finding:
    """Whether a guarantee covers the step for GD, and with `f` one for SGD too. It is never refuted here."""
    found: list[Finding] = []
    for method in (GD, SGD) if "f" in context.problem.functions else (GD,):
        theorem = context.setting.hint(f"step.{method.name}", Rate)
        if not (theorem and theorem.statement.method == method and is_attainable(context, theorem.statement)):
            return unknown(f"None was found{' for SGD, though one was for GD' * bool(found)}.")
        found.append(theorem.finding)
    return every(found).because("What it achieves is in the bounds below.")


def is_attainable(context: "Context", rate: Rate) -> bool:
    """Whether some start, T and delta meet its conditions, for all params and for each F of a class."""
    setting, decider, start = context.setting, context.decider, context.start
    conditions = [mapped(condition, Substitution(setting.chosen)) for condition in rate.conditions]
    if start.assumed_level != PHI0 and not start.is_given:  # The level that --set gives is a condition too.
        conditions.append(at_most(PHI0, start.assumed_level))
    if not conditions:
        return True
    if any(x.has(setting.steps, PHI0) for entry in entries_of(*conditions) for x in hidden_scalars(entry)):
        return False
    flexible = [c for c in conditions if {setting.steps, PHI0} & parts_of(c)]
    fixed = [c for c in conditions if c not in flexible and may_vary(setting, c)]
    if not all(decider.holds(setting.result_ranges(setting.delta), c) for c in fixed):
        return False
    # If one condition needs a large T or a small Phi0, then none of the others may forbid that.
    if may_vary(setting, *flexible) and not all(
        (_holds_for_many_steps if setting.steps in parts_of(c) else _holds_for_low_levels)(setting, c) for c in flexible
    ):
        return False
    if _needs_low_starts(context, flexible) and not has_low_starts(context):
        return False
    ranges = setting.result_ranges(*entries_of(*conditions))
    wanted = [*ranges, *conditions]
    if PHI0 in parts_of(*conditions):
        wanted += [*setting.domain, *setting.start, at_most(context.potential.value, PHI0)]
    count = (decider.solution(wanted) or {}).get(setting.steps.name)
    if count is not None and not from_term(count).is_Integer:
        wanted.append(equal(setting.steps, math.ceil(approximately(from_term(count)))))
    return decider.is_satisfiable(wanted)


def may_vary(setting: Setting, *conditions: Condition) -> bool:
    """Whether one example may not speak for all cases: they mention a param, an F with no formula, or an open size.

    What one vector can do does not depend on its size, but two may need more than a line.
    """
    parts = parts_of(*conditions)
    letters = [part for part in parts if isinstance(part, Letter)]
    sizes = [size for x in letters for size in (x.rows, x.columns) if size != 1]
    if any(isinstance(size, str) and (sizes.count(size) > 1 or len(sizes) > len(letters)) for size in sizes):
        return True
    meanings = [getattr(part, "meaning", None) for part in parts]
    if any(isinstance(x, Determinant) and isinstance(x.of.rows, str) for x in meanings):  # det(2*I(d)) is 2^d.
        return True
    return not setting.params.isdisjoint(parts) or any(isinstance(x, Oracle) for x in meanings)


def _needs_low_starts(context: "Context", conditions: list[Condition]) -> bool:
    """Whether the conditions limit Phi0 in a way that may leave a start in some cases, and none in others."""
    setting = context.setting
    limits = [c for c in conditions if PHI0 in parts_of(c)]
    if not limits or not may_vary(
        setting, *limits, *setting.domain, *setting.start, at_most(context.potential.value, 0)
    ):
        return False
    return not all(setting.steps in parts_of(c) and _holds_for_many_steps(setting, c) for c in conditions)


def has_low_starts(context: "Context") -> bool:
    """Whether, for all params, a start has Phi = 0. In a class, F and its gradient come near 0 together."""
    setting, model = context.setting, context.model
    wanted = all_of([*setting.domain, *setting.start, at_most(context.potential.value, 0)])
    point = model.formulas.minimizer
    if not model.has_formula:
        return setting.decider.holds([], setting.at_minimum(wanted, point or model.here))
    if point is None and (found := setting.hint("infimum.point", Suggestion)):
        point = Point.of(found.statement.entries, model.slots)
    if point is None:
        return False
    defined = [need for entry in point.entries for need in needs(entry)]
    return setting.decider.holds([], all_of([*defined, mapped(wanted, model.formulas.moving_to(point))]))


def _holds_for_many_steps(setting: Setting, condition: Condition) -> bool:
    """Whether, for all params, the ratio of its sides tends to less than 1 as T grows."""
    from lyapsym.calculus.decay import initial_value

    if not (isinstance(condition, Comparison) and condition.relation in ("<", "<=")):
        return False
    steps = setting.steps
    ranges = [at_most(2, steps), *setting.result_ranges(PHI0, setting.delta)]
    ratio = with_positive(condition.left / condition.right, [steps])
    # Larger in size from some T on, and with a limit that can be found.
    factors = [steps ** sympy.Rational(1, 10) if x == sympy.log(steps) else x for x in sympy.Mul.make_args(ratio)]

    def sure(side_condition: Condition) -> bool:
        return setting.decider.holds(ranges, side_condition)

    try:
        limit = initial_value(with_positive(sympy.Mul(*factors).xreplace({steps: 1 / TIME}), [TIME]), sure)
    except Unsupported:
        return False
    return limit is not sympy.S.Infinity and sure(all_of([below(0, condition.right), below(limit, 1)]))


def _holds_for_low_levels(setting: Setting, condition: Condition) -> bool:
    """Whether, for all params, it holds with room to spare as Phi0 falls to 0."""
    from lyapsym.calculus.decay import initial_value

    if not (isinstance(condition, Comparison) and condition.relation in ("<", "<=")):
        return False
    sure = partial(setting.decider.holds, setting.result_ranges(setting.delta))
    try:
        limit = initial_value(condition.gap.xreplace({PHI0: TIME}), sure)
    except Unsupported:
        return False
    return limit is sympy.S.Infinity or sure(below(0, limit))
