"""What to check and what to run, for a request to simulate."""

from dataclasses import replace
from pathlib import Path

from lyapsym.language.problem import Problem, SpecError
from lyapsym.language.reader import parse_problem
from lyapsym.running.request import Request
from lyapsym.simulate.plan import DEFAULT_STEPS, Plan


def prepared(request: Request, steps: int | None, runs: int, seed: int) -> tuple[Request, Problem, Plan]:
    """A setting of T becomes the number of steps, so that the bounds stay formulas to compare at every step."""
    problem = request.read(deadline=0).problem
    if not problem.has_objective:
        raise SpecError(
            "there is nothing to simulate: the spec has claims, but no objective", hint="use `lyapsym check`"
        )
    settings = {name: value.text for name, value in problem.settings.items()}
    name = problem.result_name("T")
    if settings.pop(name, None):
        count = int(str(problem.settings[name].expr.value))
        if steps not in (None, count):
            raise SpecError(f"--steps {steps} contradicts --set {name}={count}")
        steps, problem = count, parse_problem(problem.text, problem.source, problem.folder, settings)
    plan = Plan(DEFAULT_STEPS if steps is None else steps, runs, seed)
    return replace(request, text=problem.text, folder=Path(problem.folder or ""), settings=settings), problem, plan
