"""Notes on what the guarantees lack: an algorithm, a count of steps, or a floor below the start."""

import math
from collections.abc import Iterator, Sequence

from sympy import Expr

from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.terms import approximately
from lyapsym.logic.completion import needs_search
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Guarantee
from lyapsym.tactics.chains import tried
from lyapsym.tactics.constants import EVERYWHERE
from lyapsym.tactics.descent import longest_step
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.results import Result


def gap_notes(tactics: Tactics, results: Sequence[Result]) -> Iterator[str]:
    if any(result.aim for result in results) and needs_search(tactics.problem):
        yield "The guarantees follow the run itself. They need no potential, and hold for this start alone."
    if not tactics.seeks_potential:
        return
    if not (tactics.potential.usable and tactics.start.inside):
        return
    covered = {result.rate.method.name for result in results}
    for algorithm in ("gd", "sgd") if tactics.setting.has_noise else ("gd",):
        if algorithm not in covered:
            yield f"{algorithm.upper()} has no guarantee: {_cause(tactics, algorithm)}."


def _cause(tactics: Tactics, algorithm: str) -> str:
    if algorithm == "sgd" and not tactics.objective.unbiased:
        return "the sample gradient is not known to be unbiased"
    if algorithm == "sgd" and not tactics.check("A3"):
        return "it needs a bound on the noise (A3)"
    if not tactics.check("A2"):
        return "it needs a bound on the Hessian of `Phi` (A2)"
    if tactics.problem.step:
        return "no theorem covers the step"
    if algorithm == "gd" and not tactics.constants.kappa(tactics.first.value):
        return "no step is known to be stable without `norm(grad(F))^2 <= kappa*D` or a bound on the gradient"
    if tactics.problem.domain and algorithm == "sgd":
        return "a noisy step can jump out of the domain, so the level sets of `Phi` must keep off its edge"
    if tactics.problem.domain:
        return "its steps could not be shown to stay in the domain"
    return "no constants with `E[norm(grad(f))^2] <= A*D + B` were proved"


def step_reach(tactics: Tactics) -> str:
    """A sentence on how long a step "GD descent" covers, or "SGD global descent" if GD is covered already."""
    is_open = not tactics.setting.hint("step.gd", Rate)
    if (limit := tried(longest_step if is_open else _longest_noisy_step, tactics)) is None:
        return ""
    about = f", or about {approximately(limit):.3g}" if limit.is_number and len(str(limit)) > 3 else ""
    covers = "A theorem covers GD at steps below" if is_open else "A theorem covers SGD at steps up to"
    return f"{covers} `{tactics.setting.model.show(limit)}`{about}."


def _longest_noisy_step(tactics: Tactics) -> Expr | None:
    """The longest step that "SGD global descent" covers, or None if it has no limit or does not apply."""
    if (
        not tactics.setting.has_noise
        or tactics.setting.domain
        or not (tactics.potential.usable and tactics.check("A3"))
    ):
        return None
    rho, noises = tactics.constants.curvature(EVERYWHERE), tactics.constants.noise_bounds(EVERYWHERE)
    return tidy(1 / (rho.value * noises[0].a)) if rho and noises and noises[0].a != 0 else None


def floor_notes(tactics: Tactics, results: Sequence[Result]) -> Iterator[str]:
    """Yields a note if SGD's floor is above F at the start, with a step or a batch that would lower it."""
    setting, start = tactics.setting, tactics.start
    floors = [(r.floor, r.rate.step) for r in results if r.floor and r.rate.step and r.rate.measure == "last_F"]
    for floor, step in floors if start.point and tactics.context.model.has_formula else ():
        values = [x.xreplace(setting.chosen) for x in (floor, step, setting.batch, start.at(tactics.objective.value))]
        if all(value.is_number for value in values):
            level, size, batch, first = map(approximately, values)
            if 0 < first <= level < math.inf:
                cut = 10 * level / first
                yield (
                    f"The floor {level:.3g} is useless, as `F` starts at {first:.3g}. For a floor at a tenth of that, "
                    f"try `step {size / cut:.2g}` or `batch {math.ceil(batch * cut)}`."
                )
                return


def target_note(tactics: Tactics, results: Sequence[Result], guarantees: tuple[Guarantee, ...]) -> Iterator[str]:
    uncounted = [r for r, shown in zip(results, guarantees, strict=True) if shown.best and shown.target is None]
    clocks = {tactics.setting.steps.name, "t", *(symbol.name for symbol in tactics.setting.chosen)}
    free = sorted({tactics.setting.model.show(s) for r in uncounted for s in r.rate.bound.free_symbols} - clocks)
    if free:
        yield f"To count the steps to the target, fix {', '.join(f'`{name}`' for name in free)} with --set."
    if not tactics.problem.domain and any(x.best and x.algorithm == "sgd" and x.order != "linear" for x in guarantees):
        yield "If the loss is convex, a falling step or averaging may need fewer samples. `lyapsym compare` ranks them."
