"""Suggests repairs: for a refuted function, one that is proved, and if possible a multiple of the spec's own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import below
from lyapsym.calculus.scalars import LEVEL, TIME, apply
from lyapsym.calculus.simplify import expand, length, tidy
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Problem
from lyapsym.logic.findings import Finding
from lyapsym.report.model import Repair
from lyapsym.tactics.geometry import rate_in_objective
from lyapsym.tactics.guarantees import Guarantees
from lyapsym.tactics.inference import Wanted
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.progress import POWERS_FOR_A_RATE, g_for_potential

_MAJORANTS = {check: function for function, check in MAJORANT_CHECKS.items()}
_MEASURES = {"mean_g": "mean(g(F))", "last_g": "g(F)", "last_F": "F"}


def repairs(tactics: Tactics, checked: Mapping[str, Finding]) -> Iterator[tuple[str, Repair]]:
    """Yields a repair for each refuted function, with the id of the first check that refutes it."""
    mended: set[str] = set()
    for name in (name for name, found in checked.items() if found.refuted):
        function = _culprit(name, tactics, checked)
        if (
            function in tactics.problem.functions
            and function not in mended
            and not _is_called(function, tactics.problem)
        ):
            mended.add(function)
            try:
                yield from ((name, repair) for repair in _repair(name, function, tactics))
            except Unsupported:
                continue


def _is_called(function: str, problem: Problem) -> bool:
    """Whether another line of the spec calls the function, and so would change with it."""
    others = (written for name, written in problem.functions.items() if name != function)
    texts = [line.text for line in (*others, *problem.assumptions, *problem.domain, *problem.start)]
    return any(re.search(rf"\b{function}\(", text) for text in (*texts, *(let.text for let in problem.lets)))


def _culprit(name: str, tactics: Tactics, checked: Mapping[str, Finding]) -> str:
    if name.startswith("rate.") or (
        name == "admissible" and tactics.potential.is_integral and not checked["rate.bound"]
    ):
        return "R" if tactics.problem.flow_potential is None else ""
    return "g" if name in ("g", "potential", "admissible") else _MAJORANTS.get(name, "")


def _repair(name: str, function: str, tactics: Tactics) -> Iterator[Repair]:
    candidates = (
        _rates(tactics) if function == "R" else _gs(tactics) if function == "g" else _majorants(function, tactics)
    )
    needed = {"R": ["rate.a", "rate.b", "rate.bound"], "g": ["g", "admissible"]}.get(function, [])
    for shown in candidates:
        value = apply(shown, tactics.objective.value) if function == "R" else shown
        mended = Tactics(tactics.problem, tactics.evidence, {function: value})
        if all(mended.check(check) for check in (name, *needed)):
            arguments = ", ".join(item.name for item in tactics.problem.variables)
            if function == "R":
                head, shown = f"R({arguments}, t)", apply(shown, sympy.Symbol(f"F({arguments})"))
            else:
                head = f"{function}({tactics.problem.result_name('z')})"
            yield Repair(
                f"{head} = {tactics.setting.model.show(shown)}",
                _gives(mended, "sgd" if function == "chi" else "gd"),
            )
            return


def _multiple(tactics: Tactics, wanted: Wanted) -> Iterator[Expr]:
    if (bound := tactics.inference.bound(wanted, Effort.QUICK)) and bound.value != 0:
        yield bound.value


def _scaled(function: Expr, scale: Expr) -> Expr:
    return min(tidy(scale * function), expand(scale * function), key=length)


def _majorants(function: str, tactics: Tactics) -> Iterator[Expr]:
    if function == "chi" and "f" not in tactics.problem.functions:
        return
    wanted, own = tactics.assumptions.wanted(function), tactics.setting.function(function).value
    assert wanted.level is not None
    weight = wanted.weight * apply(own, wanted.level)
    yield from (_scaled(own, scale) for scale in _multiple(tactics, replace(wanted, weight=weight, level=None)))
    if bound := tactics.inference.bound(wanted):
        yield bound.value


def _gs(tactics: Tactics) -> Iterator[Expr]:
    potential, own = tactics.potential, tactics.potential.g.value
    if potential.is_integral:
        yield from (LEVEL**q for q in POWERS_FOR_A_RATE if LEVEL**q != own)
        return
    progress = apply(own, tactics.objective.value)
    wanted = Wanted("`D >= g(F)`", tuple(tactics.objective.unsolved), (progress,), potential.descent)
    yield from (_scaled(own, 1 / scale) for scale in _multiple(tactics, wanted))
    if (found := g_for_potential(potential, tactics.inference)) is not None:
        yield found


def _rates(tactics: Tactics) -> Iterator[Expr]:
    """Yields candidate rates: R slowed until (b) holds at each t, and scaled to start above F (written `LEVEL`)."""
    rate, objective, unsolved = tactics.context.rate, tactics.objective, tuple(tactics.objective.unsolved)
    slower: list[Expr] = [S.One]
    if not rate.pointwise:
        wanted = Wanted("(b) at each `t`", (*unsolved, below(0, TIME)), (-rate.slope,), objective.descent(rate.value))
        slower = list(_multiple(tactics, wanted))
    for delay in slower:
        shape = rate_in_objective(tactics.potential).xreplace({TIME: TIME / delay})
        yield shape
        if rate.initial is not S.Infinity:
            wanted = Wanted("`R >= F` at `t = 0`", unsolved, (objective.value,), rate.initial)
            yield from (scale * shape for scale in _multiple(tactics, wanted))


def _gives(tactics: Tactics, algorithm: str) -> str:
    for _ in tactics.derive():
        pass
    results = [r for r in tactics.results if r.rate.method.name == algorithm] or tactics.results
    if not results:
        return ""
    guarantees = Guarantees(tactics.context)
    best = guarantees.published(guarantees.best(results), {}, None)
    who = f"{best.algorithm.upper()} at step `{best.step}`" if best.step else "The flow"
    chance = f" with probability at least `1 - {tactics.problem.result_name('delta')}`"
    mode = {"always": "", "expectation": " in expectation", "probability": chance}[best.mode]
    provided = "".join(f"{' and' if k else ', if'} `{condition}`" for k, condition in enumerate(best.conditions))
    return f"{who} then has `{_MEASURES[best.measure]} <= {best.bound}`{mode}{provided}."
