"""How near a real run comes to a proved bound."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Problem, Written
from lyapsym.language.reader import reassemble
from lyapsym.language.resolver import Scope
from lyapsym.logic.algorithms.counterexample import followed
from lyapsym.report.model import Guarantee, Witness
from lyapsym.tactics.algorithms.counterexamples import followed_runs
from lyapsym.tactics.algorithms.hunt.worst_case import worst_runs

CHECK = "show.1"


def with_bound(problem: Problem, guarantee: Guarantee, bound: str) -> Problem:
    """The spec with its tuned values, whose one `show` is this bound on the guarantee's measure."""
    problem, resolver = reassemble(problem, problem.text)
    assert problem.method

    def read(text: str) -> Written:
        expr = resolver.resolve(parse_formula(text), Scope("a result", variables=True))
        return Written(expr, "", problem.variables[0].position)

    tuned = [f"{name} == {value}" for name, value in guarantee.tuned.items() if name in problem.method.tuned]
    fixing = [*guarantee.conditions, *tuned]
    aim = replace(problem.method.aims[guarantee.check], bound=read(bound))
    method = replace(problem.method, aims={CHECK: aim}, tuned=())
    return replace(problem, assumptions=(*problem.assumptions, *map(read, fixing)), method=method)


def nearest_run(problem: Problem, guarantee: Guarantee, deadline: float) -> Witness | None:
    """One within 1% of the bound, which has been checked as a counterexample is. Explicit members come first."""
    lowered = with_bound(problem, guarantee, f"({guarantee.bound}) - abs({guarantee.bound})/100")
    explicit = (data for data, _ in followed_runs(lowered, CHECK, deadline, thorough=False))
    for data in chain(explicit, worst_runs(lowered, CHECK, deadline)):
        with suppress(Unsupported):
            witness, goals = followed(lowered, CHECK, data)
            if not goals:
                return witness
    return None
