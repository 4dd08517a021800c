"""Finds a safe step for GD and a bound on the least gradient so far, for a loss on which nothing bounds F itself."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, at_most, below
from lyapsym.calculus.scalars import apply
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.one_loss import has_many_rows
from lyapsym.logic.setting import PHI0
from lyapsym.logic.stationary import stationary
from lyapsym.tactics.chains import applied, rising, scaled, tried
from lyapsym.tactics.inference import Bound, Wanted
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.results import RECIPROCAL, Result

_PROOF = (
    "The Hessian is bounded on the level set of the start, so by Taylor's theorem each step lowers `F` in proportion "
    "to `norm(grad(F))^2`. As `F` is bounded below, so is the sum of those squares.",
    "It says nothing of where the run ends, which may be a saddle.",
)


def gradient_results(tactics: Tactics) -> Iterator[Result]:
    """Yields a bound on the gradient: for every T if the constants are proved, and else from the enclosed run."""
    if tactics.problem.domain:
        return
    found = None if has_many_rows(tactics.problem) else tried(_from_constants, tactics)
    if found is None and tactics.bottom:
        from lyapsym.tactics.runs.descent_path import flattest_point

        found = tried(flattest_point, tactics.bottom, tactics.evidence)
    yield from filter(None, [found])


def lower_bound(tactics: Tactics) -> Bound | None:
    """An upper bound on minus the loss as it is written, or None."""
    wanted = Wanted("a lower bound of `F`", (), (-tactics.objective.written.value,))
    return tactics.inference.first_proved(wanted, [S.Zero], Effort.QUICK) or tactics.inference.bound(wanted)


def _from_constants(tactics: Tactics) -> Result | None:
    context, inference, start = tactics.context, tactics.inference, tactics.start
    model, value = context.model, tactics.objective.written.value
    bounds: list[Bound] = []
    level: Expr = start.at(value) if start.point else PHI0
    if start.is_given and not start.point:
        stated = [c.right for c in tactics.setting.start if isinstance(c, Comparison) and c.left == value]
        wanted = Wanted("`F` at the start", tuple(tactics.setting.start), (value,))
        if top := inference.first_proved(wanted, stated, Effort.QUICK) or inference.bound(wanted):
            level, bounds = top.value, [top]
    level = level if tactics.setting.is_constant(level) else PHI0
    if not model.is_written:
        low, bend = S.Zero, context.decider.classes.constant("smooth")
    elif below_it := lower_bound(tactics):
        form, _ = tactics.setting.regularity.curvature(value, [], "F")
        wanted = Wanted("a bound on the Hessian", (), (form,), model.direction.squared_norm)
        within = (*[below(0, PHI0)] * (level == PHI0), at_most(value, level))
        if level != PHI0:
            above = inference.bound(replace(wanted, hypotheses=within)) or inference.bound(wanted)
        elif above := inference.bound(replace(wanted, level=value + below_it.value)):
            here, top = value + below_it.value, PHI0 + below_it.value
            ends, size = (apply(above.value, here), apply(above.value, top)), wanted.weight
            lifted = applied(context, rising(context, above.value, here, top), {}, [below_it.fact], within)
            above = Bound(ends[1], scaled(context, form, ends, (size, size), above.fact, lifted, where=within))
        low, bend, bounds = -below_it.value, above and above.value, [*bounds, below_it, *filter(None, [above])]
    else:
        return None
    if not bend:
        return None
    own = tactics.setting.own_step
    step, facts = tidy(1 / bend) if own is None else own, tuple(bound.fact for bound in bounds)
    return Result(stationary(context, step, bend, low, level, facts), "GD least gradient", RECIPROCAL, _PROOF)
