"""Runs a checked method spec, and sets the runs beside each of its bounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import Term
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Declaration, Expr, Problem, SpecError, Written
from lyapsym.language.procedure import Aim
from lyapsym.language.reader import reassemble
from lyapsym.language.resolver import Scope
from lyapsym.logic.algorithms.examples.scalars import both
from lyapsym.logic.method import Method
from lyapsym.report.model import Guarantee, Mode, Report
from lyapsym.simulate import evidence
from lyapsym.simulate.methods.casting import Cast, cast
from lyapsym.simulate.methods.stepping import Runs
from lyapsym.simulate.observations import Curve, Observations, Status
from lyapsym.simulate.plan import Plan
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, holds, margin

_TIMES = 150
_STEPS_PER_TIME = 10
"""A flow runs for a time of `--steps` divided by this."""
_ROUNDING, _SOLVING = 1e-13, 1e-9


@dataclass(frozen=True)
class _Watch:
    aim: Aim
    quantity: Term


def observe(written: Problem, report: Report, plan: Plan, progress: Callable[[str], None]) -> Observations:
    problem, resolver = reassemble(written, written.text)
    assert problem.method

    def read(text: str) -> Expr:
        return resolver.resolve(parse_formula(text), Scope("a result", variables=True))

    tuned = {name: text for guarantee in report.guarantees for name, text in guarantee.tuned.items()}
    at = problem.variables[0].position
    fixing = tuple(
        Written(read(f"{name} == {text}"), "", at) for name, text in tuned.items() if name in problem.method.tuned
    )
    aims = problem.method.aims
    if not aims and problem.has_objective:
        aims = {"": Aim(Written(read("F"), "F", at), "last", "", None, "F")}
    choosing, drawing = (np.random.Generator(np.random.SFC64([plan.seed, stream])) for stream in range(2))
    found = cast(replace(problem, assumptions=problem.assumptions + fixing), report, plan, choosing)
    progress("running the method")
    try:
        experiment = _Experiment(found, plan, drawing, [*aims.values()])
        curves = []
        for place, check in enumerate(aims):
            own: list[Guarantee | None] = [guarantee for guarantee in report.guarantees if guarantee.check == check]
            curves += [experiment.curve(place, guarantee, read) for guarantee in own or [None]]
    except Unsupported as limit:
        raise SpecError(f"cannot simulate this spec. {limit}") from None
    sizes = {name: np.array(size) for name, size in found.example.layout.sizes.items()}
    values = sizes | {item.name: _array(found, item, found.values) for item in problem.params}
    start = {item.name: _array(found, item, experiment.first) for item in problem.variables}
    members = ", ".join(_members(found)) or None
    return Observations(
        report,
        experiment.steps,
        experiment.count,
        plan.seed,
        values,
        start,
        members,
        experiment.resolution,
        (*curves,),
        None,
        written,
    )


def _array(found: Cast, declared: Declaration, values: dict[str, Floats]) -> Floats:
    interpreter = found.example.interpreter
    return np.reshape([values[name] for name in interpreter.entries(declared)], interpreter.lengths(declared.shape))


def _members(found: Cast) -> Iterator[str]:
    example, kind = found.example, "piecewise quadratic" if found.example.layout.pieces else "quadratic"
    for name in example.members.functions:
        count = example.layout.samples if name == "f" else 1
        yield f"{name} is a {kind}" if count == 1 else f"{name} is one of {count} {kind}s"
    yield from (f"{name} is affine" for name in example.members.operators)
    if example.method.constraint and not example.method.constraint.conditions:
        yield "the constraint set is a box"


class _Experiment:
    def __init__(self, found: Cast, plan: Plan, generator: np.random.Generator, aims: Sequence[Aim]) -> None:
        self._cast, self._generator, example = found, generator, found.example
        self._watches = [_Watch(aim, *example.finished([example.interpreter.term(aim.quantity)])) for aim in aims]
        is_flow, draws = example.method.is_flow, example.method.draws
        self._method = Method("method", "Method", "flow", "f" if draws else "F", is_flow)
        self.count = plan.runs if draws else 1
        self._allowed = FloatProgram([margin(both(c for c in found.run.hypotheses if "T" in c.names))])
        end, own = plan.steps / (_STEPS_PER_TIME if is_flow else 1), float(found.values.get("T", plan.steps))
        end = end if self._is_allowed(np.array([end]))[0] else own
        self.steps = plan.steps if is_flow else int(end)
        times = np.geomspace(end / 10**4, end, 121) if is_flow else np.rint(np.geomspace(1, end, _TIMES))
        times = np.unique([*times, *(x for x in 10.0 ** np.arange(8) if x < end and not is_flow)])
        self.first = Runs(found, found.values | {"T": end}, generator).first
        if any("T" in term.names for term in (*found.run.terms, *(watch.quantity for watch in self._watches))):
            # Each T needs runs of its own.
            ends = end / 10 ** np.arange(0, np.log10(end / times[0]) + 1e-9, 0.5)
            ends = np.unique(ends if is_flow else np.rint(ends))
            parts = [self._seen(np.array([each])) for each in ends[self._is_allowed(ends)]]
        else:
            parts = [self._seen(times)]
        self._times = np.concatenate([reached for reached, _ in parts])
        self._values = [np.concatenate([seen[place] for _, seen in parts]) for place in range(len(aims))]
        runs = Runs(found, found.values | {"T": end}, generator)
        sizes = [1e-3, *(np.abs(runs.watching(watch.quantity)(self.first)) for watch in self._watches)]
        if example.problem.has_objective:
            sizes += map(np.abs, FloatProgram(example.finished([example.least]))(found.values))
        self.resolution = float(np.nanmax(sizes)) * (_SOLVING if is_flow else _ROUNDING)

    def _is_allowed(self, times: Floats) -> Floats:
        return np.broadcast_to(holds(self._allowed(self._cast.values | {"T": times})[0]), times.shape)

    def _seen(self, times: Floats) -> tuple[Floats, list[Floats]]:
        """The times that the runs reach, and for each aim its measure along the axes (times, runs)."""
        runs = Runs(self._cast, self._cast.values | {"T": times[-1]}, self._generator)
        watching = [runs.watching(watch.quantity) for watch in self._watches]
        if self._method.is_continuous:
            states, areas = runs.flow(times, [watch.quantity for watch in self._watches])
            times, seen = times[: len(states["t"])], []
            for watch, watched, area in zip(self._watches, watching, areas, strict=True):
                values = watched(states) + 0 * times
                kinds = {"last": values, "mean": area / times, "best": np.fmin.accumulate(values)}
                seen.append(kinds[watch.aim.over][:, None])
            return times, seen
        wanted, rows = {int(time) for time in times}, list[list[Floats]]()
        totals = [np.full(self.count, np.inf if watch.aim.over == "best" else 0.0) for watch in self._watches]
        for step, state in enumerate(runs.states(int(times[-1]), self.count)):
            rows += [[]] * (step in wanted)
            for place, (watch, watched) in enumerate(zip(self._watches, watching, strict=True)):
                over, total = watch.aim.over, totals[place]
                value = np.broadcast_to(watched(state), self.count) if over != "last" or step in wanted else total
                if step in wanted:
                    rows[-1].append(value if over == "last" else total if over == "best" else total / step)
                if over == "best" and watch.aim.mean == "inside":
                    totals[place] = value if value.mean() < total.mean() else total
                elif over != "last":
                    totals[place] = np.minimum(total, value) if over == "best" else total + value
        table = np.reshape(rows, (len(rows), len(self._watches), self.count))
        return times[: len(rows)], [*table.swapaxes(0, 1)]

    def curve(self, place: int, guarantee: Guarantee | None, read: Callable[[str], Expr]) -> Curve:
        aim, example, times = self._watches[place].aim, self._cast.example, self._times
        bounds, applies = np.full(len(times), np.nan), self._is_allowed(times)
        if guarantee:
            bound, *conditions = (example.interpreter.term(read(x)) for x in (guarantee.bound, *guarantee.conditions))
            bound, condition = example.finished([bound, both(conditions)])
            bounds, margins = FloatProgram([bound, margin(condition)])(self._cast.values | self.first | {"T": times})
            bounds, applies = np.broadcast_to(bounds, times.shape), applies & holds(margins)
        times, bounds, values = times[applies], bounds[applies], self._values[place][applies]
        values = np.where(np.abs(values) <= self.resolution, 0.0, values - self.resolution)
        mode: Mode = "expectation" if self._method.is_random and (aim.mean or not guarantee) else "always"
        status: Status = "inapplicable" if not len(times) else "holds" if guarantee else "unbounded"
        # The test of a mean is for values that are never negative.
        if status == "holds" and (mode == "always" or not (values < 0).any()):
            status = "broken" if evidence.contradicts(values, bounds, mode, 0) else status
        spread = np.quantile(values, (0.1, 0.9), axis=-1, method="inverted_cdf") if len(times) else np.empty((2, 0))
        steps, observed = np.full(len(times), np.nan), evidence.observed(values, mode, 0)
        return Curve(
            self._method, guarantee, status, times, steps, observed, bounds, spread, np.empty((0, 2)), None, aim.text
        )
