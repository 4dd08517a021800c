"""The exact bound on the last point of GD, for smooth convex functions (Drori and Teboulle, 2014)."""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.serialise import to_data
from lyapsym.tactics.results import RECIPROCAL, Result

if TYPE_CHECKING:
    from lyapsym.tactics.portfolio import Tactics

_PROOF = (
    "With `v` the minimizer, `norm(w - v)^2/(2*eta) + k*F + eta*k*(k + 1)*norm(grad(F))^2/2` never rises.",
    "After `T` steps it is at least `(2*T + 1)*F`.",
    "Both are weighted sums of the inequalities that a smooth convex function obeys between two points.",
)


def last_point_results(tactics: "Tactics") -> Iterator[Result]:
    context, problem = tactics.context, tactics.problem
    classes, setting, show = context.decider.classes, context.setting, context.model.show
    if problem.is_written or problem.domain or not (problem.start and problem.minimizer):
        return
    if (limit := classes.constant("smooth")) is None or not classes.is_convex or classes.constant("strongly_convex"):
        return
    from lyapsym.calculus.terms import from_term
    from lyapsym.logic.algorithms import rules
    from lyapsym.logic.algorithms.context import MethodContext
    from lyapsym.logic.algorithms.obligations import Known
    from lyapsym.logic.as_method import as_method, gd_spec
    from lyapsym.tactics.algorithms.arguments import SearchedArguments
    from lyapsym.tactics.algorithms.narration import derivation
    from lyapsym.tactics.algorithms.search import Search
    from lyapsym.tactics.algorithms.templates import Candidate

    step = context.model.formulas.scalar(problem.step.expr).value if problem.step else 1 / limit
    if not (context.decider.holds([], below(0, step)) and context.decider.holds([], at_most(step * limit, 1))):
        return
    arguments, eta = SearchedArguments(tactics.evidence), f"({show(step)})"
    probe = MethodContext(gd_spec(context, step, step), tactics.evidence, arguments)
    distance = f"norm({problem.variables[0].name} - ({problem.minimizer[0].text}))^2"
    search = Search(probe, Known(), probe.method.aims["show.1"], tactics.evidence.deadline)
    if (radius := search.level(probe.formula(distance, ("var",)))) is None:
        return
    first = tidy(from_term(radius) / (2 * step))
    bound = first / (2 * setting.steps + 1)
    potential = Candidate(
        f"{distance}/(2*{eta}) + k*F + {eta}*k*(k + 1)*norm(grad(F))^2/2", show(first), "2*k + 1"
    ).data
    inner: Any = MethodContext(gd_spec(context, step, bound), tactics.evidence, arguments)
    theorem = rules.potential_bound(inner, rules.runs(inner, rules.keeps(inner, (), ())), "show.1", *potential)
    found = tuple((key, json.dumps(to_data(argument))) for key, argument in inner.accepted.items())
    rate, sections = as_method(context, step, bound, potential, found), partial(derivation, inner, theorem)
    yield Result(rate, "GD exact last point", RECIPROCAL, _PROOF, sections=sections)
