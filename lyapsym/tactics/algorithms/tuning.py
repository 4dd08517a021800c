"""Chooses the names of `tune`, to make the first measure small: at T if the spec fixes it, and else in its rate."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import floor, inf, log, log10

import numpy as np
from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.problem import Problem, descendants
from lyapsym.logic.algorithms.context import Arguments, MethodContext
from lyapsym.logic.algorithms.obligations import Known
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.best_bounds import Best, decimal
from lyapsym.tactics.algorithms.gauges import Gauge
from lyapsym.tactics.algorithms.proving import MethodTactics
from lyapsym.tactics.searched_evidence import SearchedEvidence

_MOST_STARTS, _DIGITS, _LOSS = 120, 5, 1e-3
_NEEDS_NUMBERS = "`tune` found no values with a bound. It needs numbers for the class's constants, up to their scale."


def tuned_values(problem: Problem, evidence: SearchedEvidence, arguments: Arguments) -> dict[str, str]:
    """As spec text. Raises Unsupported if none have a bound."""
    context = MethodContext(problem, evidence, arguments)
    method = context.method
    aims = [aim for aim in method.aims.values() if not aim.bound] or [*method.aims.values()]
    if not aims:
        raise Unsupported("`tune` needs a `measure` to make small.")
    known = MethodTactics(context, evidence).kept.statement.known if method.constraint or method.invariants else Known()
    for gauge in Best(context, known, aims[0], evidence.deadline).gauges():
        found = _least(gauge, _starts(problem, len(method.tuned)), evidence.deadline)
        if found is not None:
            units = [gauge.solver.units.of_name(name) for name in method.tuned]
            scales = [f"*{spell(gauge.solver.field.term(unit))}" * (unit != 1) for unit in units]
            return {name: decimal(x) + scale for name, x, scale in zip(method.tuned, found, scales, strict=True)}
    raise Unsupported(_NEEDS_NUMBERS)


def _starts(problem: Problem, count: int) -> Iterator[Sequence[float]]:
    """Steps are near the reciprocals of the class's constants, and momenta between 0 and 1."""
    assert problem.method
    classes = [*problem.classes, *(item for unknown in problem.method.unknowns.values() for item in unknown.classes)]
    nodes = descendants(constant for item in classes for constant in item.constants)
    sizes = sorted({float(node.value) for node in nodes if node.op == "number" and node.value}) or [1.0]  # type: ignore[arg-type]
    values = list(dict.fromkeys([1 / sizes[-1], 0.1, 0.5, 0.3 / sizes[-1], 1.0, (sizes[0] * sizes[-1]) ** -0.5, 0.9]))
    yield from ([x] * count for x in values)
    grid = list(product(values, repeat=min(count, 3)))[:_MOST_STARTS]
    yield from ([*point, *[point[-1]] * (count - 3)] for point in grid if len(set(point)) > 1)


def _least(gauge: Gauge, starts: Iterator[Sequence[float]], deadline: float) -> list[fmpq] | None:
    from scipy.optimize import minimize

    best, point = inf, None
    for start in starts:
        if time.time() < deadline and (value := gauge(start, best)) < best:
            best, point = value, np.array(start)
    if point is None:
        return None

    def cost(values: np.ndarray) -> float:
        return log(max(gauge(values, inf), 1e-300)) if time.time() < deadline else inf

    for share in (0.3, 0.05):
        simplex = np.vstack([point, point + share * np.diag(point)])
        options = {
            "initial_simplex": simplex,
            "xatol": 3e-3 * abs(point).max(),
            "fatol": _LOSS,
            "maxfev": 50 * len(point),
        }
        with np.errstate(invalid="ignore"):
            result = minimize(cost, point, method="Nelder-Mead", options=options)
        if not result.fun < log(best) - _LOSS:
            break
        point, best = result.x, float(np.exp(result.fun))
    return _shortest(point, lambda values: gauge(values, best * (1 + 2 * _LOSS)) < best * (1 + 2 * _LOSS))


def _shortest(point: np.ndarray, is_good: Callable[[Sequence[float]], bool]) -> list[fmpq]:
    for digits in range(1, _DIGITS + 1):
        grids = [fmpq(10) ** (floor(log10(abs(x) or 1)) - digits + 1) for x in point]
        near = [[(floor(x / float(grid)) + up) * grid for up in (0, 1)] for x, grid in zip(point, grids, strict=True)]
        for values in [*product(*near)][:8]:
            if is_good([*map(float, values)]):
                return list(values)
    return [pair[0] for pair in near]
