"""How near a real run comes to a proved bound, and how far one goes where there is none."""

from collections.abc import Sequence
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
_TAME, _LEVELS = 2, ("10", "1000", "1000000")


def with_bound(problem: Problem, guarantee: Guarantee, bound: str) -> Problem:
    """The spec with its tuned values, whose one `show` is this bound on the guarantee's measure."""
    assert problem.method
    tuned = [f"{name} == {value}" for name, value in guarantee.tuned.items() if name in problem.method.tuned]
    return _showing(problem, guarantee.check, bound, [*guarantee.conditions, *tuned])


def _showing(problem: Problem, check: str, bound: str, fixing: Sequence[str]) -> Problem:
    problem, resolver = reassemble(problem, problem.text)
    assert problem.method

    def read(text: str) -> Written:
        expr = resolver.resolve(parse_formula(text), Scope("a result", variables=True))
        return Written(expr, "", problem.variables[0].position)

    aim = replace(problem.method.aims[check], bound=read(bound))
    method = replace(problem.method, aims={CHECK: aim}, tuned=())
    return replace(problem, assumptions=(*problem.assumptions, *map(read, fixing)), method=method)


def escaping_run(problem: Problem, check: str, deadline: float) -> Witness | None:
    """One on which the measure is a thousand times what any first step seems to reach. Its params are near 1."""
    names = [declared.name for declared in problem.params if not declared.shape]
    near_one = [f"1/{_TAME} <= abs({name}) <= {_TAME}" for name in names]

    def run(bound: str, *fixing: str) -> Witness | None:
        asked = _showing(problem, check, bound, [*near_one, *fixing])
        found = (data for data, goals in followed_runs(asked, CHECK, deadline, thorough=False) if not goals)
        return next((followed(asked, CHECK, data)[0] for data in found), None)

    first = next((level for level in _LEVELS if not run(level, "T == 1")), None)
    return first and run(f"1000*{first}") or None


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
