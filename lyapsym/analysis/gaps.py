"""Why an algorithm has no guarantee although the potential is admissible."""

from collections.abc import Iterator

from lyapsym.report.model import Guarantee
from lyapsym.tactics.portfolio import Tactics


def gap_notes(tactics: Tactics) -> Iterator[str]:
    if not (tactics.potential.usable and tactics.start.inside):
        return
    covered = {result.rate.method.name for result in tactics.results}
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


def target_note(tactics: Tactics, guarantees: tuple[Guarantee, ...]) -> Iterator[str]:
    uncounted = [r for r, shown in zip(tactics.results, guarantees, strict=True) if shown.best and shown.target is None]
    clocks = {tactics.setting.steps.name, "t", *(symbol.name for symbol in tactics.setting.chosen)}
    free = sorted({tactics.setting.model.show(s) for r in uncounted for s in r.rate.bound.free_symbols} - clocks)
    if free:
        yield f"To count the steps to the target, fix {', '.join(f'`{name}`' for name in free)} with --set."
