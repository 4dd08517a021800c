"""Prepares a request to simulate: what to check, and what to run."""

from dataclasses import replace

from lyapsym.language.problem import Problem, SpecError
from lyapsym.running.request import Request
from lyapsym.simulate.plan import DEFAULT_STEPS, Plan


def prepared(request: Request, steps: int | None, runs: int, seed: int) -> tuple[Request, Problem, Plan]:
    """The request, problem and plan. A setting of T becomes the number of steps, so the bounds stay formulas in T."""
    try:
        problem = request.start_reading(deadline=0).result(request.timeout).problem
    except TimeoutError:
        raise SpecError(f"{request.source!r} could not be read within {request.timeout:g} s") from None
    if not (problem.has_objective or problem.method):
        raise SpecError(
            "there is nothing to simulate: the spec has claims, but no objective", hint="use `lyapsym check`"
        )
    settings = dict(problem.settings)
    name = problem.result_name("T")
    if settings.pop(name, None):
        count = int(str(problem.settings[name].expr.value))
        if steps not in (None, count):
            raise SpecError(f"--steps {steps} contradicts --set {name}={count}")
        # A method spec keeps it, as a bound for one T may be far better than any for all.
        steps, problem = count, problem if problem.method else replace(problem, settings=settings)
    plan = Plan(DEFAULT_STEPS if steps is None else steps, runs, seed)
    return replace(request, problem=problem), problem, plan
