"""GD on a function class, proved as a method spec."""

import json
from collections.abc import Iterator
from typing import Any

from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.scalars import TIME
from lyapsym.kernel.goal import Proof, Rejected
from lyapsym.kernel.serialise import from_data
from lyapsym.language.problem import Problem, SpecError, Written, descendants
from lyapsym.language.reader import parse_problem
from lyapsym.language.statements import statements
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Task
from lyapsym.logic.context import Context
from lyapsym.logic.known import is_identity
from lyapsym.logic.method import GD
from lyapsym.logic.setting import PHI0
from lyapsym.logic.theorem import Invalid, Premises, insist, rule
from lyapsym.logic.weakening import Rate, open_conditions


def gd_spec(context: Context, step: Expr, bound: Expr) -> Problem:
    """A method spec for GD, with this spec's class, minimizer, start and assumptions about the params alone."""
    problem, lines, show = context.problem, statements(context.problem), context.model.show
    insist(problem.classes and not (problem.is_written or problem.domain), "a class on the whole space")
    moving = {declared.name for declared in problem.variables}

    def is_plain(item: Written) -> bool:
        return not any(node.value in ("f", "Phi") or node.op == "expect" for node in descendants([item.expr]))

    text = [f"{keyword} {line}" for keyword in ("var", "param", "let") for line in lines.get(keyword, ())]
    text += [f"F is {', '.join(lines['class'])}", *(f"minimizer {line}" for line in lines.get("minimizer", ()))]
    text += [f"start {item.text}" for item in problem.start if is_plain(item)]
    for item in filter(is_plain, problem.assumptions):
        text += [f"assume {item.text}"] * moving.isdisjoint(node.value for node in descendants([item.expr]))
    (name,) = moving if len(moving) == 1 else ("",)
    text += [f"next {name} = {name} - ({show(step)})*grad(F)", f"show F <= {show(bound)}"]
    try:
        return parse_problem("\n".join(text))
    except SpecError as error:
        raise Invalid(f"A rule needs a spec that can be read as a method's: {error.message}.") from error


@rule
def as_method(
    premises: Premises, step: Expr, bound: Expr, potential: tuple[str, ...], arguments: tuple[tuple[str, str], ...]
) -> Rate:
    """A bound on F after GD holds if it does in the method spec of the same class, which has no more hypotheses.

    `potential` has the data of `potential_bound`, and `arguments` the argument for each of its tasks, as JSON.
    """

    def stored(context: MethodContext, task: Task) -> Iterator[Proof]:
        try:
            yield from (from_data(json.loads(text)) for key, text in arguments if key == context.key(task))
        except (Rejected, ValueError) as error:
            raise Invalid("A rule needs an argument that can be read.") from error

    setting = premises.context.setting
    insist(all(setting.is_constant(x) and not x.has(TIME, PHI0) for x in (step, bound)), "a constant step and bound")
    insist(setting.own_step is None or is_identity(at_most(step, setting.own_step)), "the spec's own step")
    inner: Any = MethodContext(gd_spec(premises.context, step, bound), premises.context.decider.evidence, stored)
    insist(len(potential) == 8, "the data of a potential")
    premises.require(
        rules.potential_bound(inner, rules.runs(inner, rules.keeps(inner, (), ())), "show.1", *potential).finding
    )
    return Rate(GD, step, "last_F", "always", bound, open_conditions(premises, setting.step_guards, ()), {})
