"""Runs the flow, GD and SGD on a checked spec, and sets the runs beside each of its bounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lyapsym.language.problem import Declaration, Expr, Problem
from lyapsym.logic.method import GD, METHODS, Method
from lyapsym.report.model import Report
from lyapsym.simulate import evidence
from lyapsym.simulate.choice import choose
from lyapsym.simulate.drawing import figure_format
from lyapsym.simulate.dynamics import Dynamics, Lane, Trace
from lyapsym.simulate.instance import Instance
from lyapsym.simulate.observations import Curve, Observations, Status
from lyapsym.simulate.plan import Plan
from lyapsym.simulate.subject import Promise, Subject, names_in
from lyapsym.simulate.tape import Array

_TIMES = 150
_MOST_LANES = 12
_FLOW_TIMES_PER_DECADE = 30


@dataclass(frozen=True)
class Simulation(Observations):
    """The result of a simulation, which can be printed and plotted."""

    def plot(self, path: str | Path) -> None:
        """Writes the figure as .png, .svg or .pdf, or within the report as .html. Needs matplotlib."""
        picture = figure_format(str(path))
        from lyapsym.simulate import figure

        Path(path).write_bytes(figure.render(self, picture))

    def __str__(self) -> str:
        from lyapsym.simulate.text_output import render

        return render(self)


def run_experiment(
    problem: Problem, report: Report, plan: Plan, progress: Callable[[str], None] = lambda activity: None
) -> Simulation:
    """Simulates `problem`, whose report is `report`. Raises SpecError if no instance can be found."""
    with np.errstate(all="ignore"):
        progress("choosing values")
        if problem.method or "next" in report.setting:  # A loss with kinks may have got a default method.
            from lyapsym.language.library import written_out
            from lyapsym.simulate.methods.comparison import observe

            # The report has the lines of a library method, and the minimum with which the loss was read.
            problem = written_out(problem, report.completed_spec)
            return Simulation(**vars(observe(problem, report, plan, progress)))
        choosing, drawing = (np.random.Generator(np.random.SFC64([plan.seed, stream])) for stream in range(2))
        instance = choose(Subject(problem, report), plan, choosing)
        experiment = _Experiment(instance, plan, Dynamics(instance, progress), drawing)
        curves = tuple(curve for method in METHODS.values() for curve in experiment.run(method))
        start = {declared.name: _plain(instance, declared) for declared in problem.variables}
        member = instance.member.description if instance.member else None
        resolution = experiment.dynamics.resolution
        return Simulation(
            report,
            plan.steps,
            plan.runs,
            plan.seed,
            _picked(instance),
            start,
            member,
            resolution,
            curves,
            instance,
            problem,
        )


def _plain(instance: Instance, declared: Declaration) -> Array:
    value = instance.values[declared.name][0]
    return value.reshape(value.shape[: len(declared.shape)])


def _picked(instance: Instance) -> dict[str, Array]:
    subject, report = instance.subject, instance.subject.report
    values = {name: np.array(size) for name, size in instance.sizes.items()}
    values |= {d.name: _plain(instance, d) for d in subject.problem.params if d.name not in values}
    if any(guarantee.mode == "probability" for guarantee in report.guarantees):
        values[report.delta_name] = instance.values[report.delta_name].reshape(())
    if subject.level and any(guarantee.constants.get("Phi0") == "Phi0" for guarantee in report.guarantees):
        values["Phi0"] = np.array(instance.number(subject.level))
    return values


class _Experiment:
    def __init__(self, instance: Instance, plan: Plan, dynamics: Dynamics, generator: np.random.Generator) -> None:
        self._instance, self._plan, self.dynamics, self._generator = instance, plan, dynamics, generator
        self._subject, self._clock = instance.subject, instance.subject.report.steps_name
        self._delta = instance.values[self._subject.report.delta_name].item()
        decades = 10 ** np.arange(len(str(plan.steps)))
        self._times = np.unique([*np.rint(np.geomspace(1, plan.steps, _TIMES)).astype(int), *decades])

    def run(self, method: Method) -> Iterator[Curve]:
        return self._flow(method) if method.is_continuous else self._descent(method)

    def _flow(self, method: Method) -> Iterator[Curve]:
        first, last = self._flow_decades()
        trace = self.dynamics.flow(method, 10 ** np.linspace(first, last, _FLOW_TIMES_PER_DECADE * (last - first) + 1))
        for promise in (*self._promises(method),) or (None,):
            rows = np.flatnonzero(self._applies(promise, trace.times))
            yield self._curve(method, promise, [(np.nan, trace, rows)])

    def _descent(self, method: Method) -> Iterator[Curve]:
        problem = self._subject.problem
        cases: list[tuple[Promise | None, Expr | None]] = [(p, p.step) for p in self._promises(method)]
        if not cases and problem.step and (not method.is_random or problem.functions.keys() & {"f", "chi"}):
            cases = [(None, problem.step.expr)]
        wanted = [(promise, self._lanes(promise, step)) for promise, step in cases if step]
        lanes = sorted({lane for _, parts in wanted for lane, _ in parts}, key=lambda lane: (-lane[1], lane[0]))
        traces = self.dynamics.descent(method, lanes, self._times, self._plan.runs, self._generator) if lanes else []
        for promise, parts in wanted:
            yield self._curve(method, promise, [(lane[0], traces[lanes.index(lane)], rows) for lane, rows in parts])

    def _promises(self, method: Method) -> list[Promise]:
        """The method's guarantees, without those that are fitted to a longer run than this one, if others remain."""
        found = [promise for promise in self._subject.promises if promise.guarantee.method is method]
        return [p for p in found if not p.guarantee.target or p.guarantee.target.steps <= self._plan.steps] or found

    def _flow_decades(self) -> tuple[int, int]:
        """The first and last power of ten at which to watch the flow, from F's initial pace and how far GD gets."""
        instance = self._instance
        slope = instance.objective.gradient(instance.start)
        pace = np.log10(instance.objective(instance.start) / (slope @ slope))
        middle = round(pace) if abs(pace) < 100 else 0
        steps = [instance.number(p.step) for p in self._promises(GD) if p.step and p.guarantee.best]
        reaches = [np.ceil(np.log10(self._plan.steps * step)) for step in steps if 0 < step < 1e100]
        return middle - 2, int(max([middle + 3, *reaches]))

    def _applies(self, promise: Promise | None, times: Array) -> Array:
        tests = [self._instance.along(c, promise.clock, times) for c in promise.conditions] if promise else []
        return np.all([np.ones(len(times), bool), *tests], axis=0)

    def _lanes(self, promise: Promise | None, step: Expr) -> list[tuple[Lane, Array]]:
        """The runs that a guarantee needs, each with the indices of the times that it supplies."""
        if self._clock not in names_in(step):
            rows = np.flatnonzero(self._applies(promise, self._times))
            return [((self._instance.number(step), self._plan.steps), rows)] if len(rows) else []
        allowed = self._times[self._applies(promise, self._times)]  # Each length needs runs of its own.
        lengths = np.unique(allowed[np.linspace(0, len(allowed) - 1, min(len(allowed), _MOST_LANES)).astype(int)])
        pairs = zip(self._instance.along(step, self._clock, lengths).tolist(), lengths.tolist(), strict=True)
        return [(lane, np.flatnonzero(self._times == lane[1])) for lane in pairs]

    def _curve(self, method: Method, promise: Promise | None, parts: Sequence[tuple[float, Trace, Array]]) -> Curve:
        guarantee, empty = promise.guarantee if promise else None, np.empty(0)
        if not any(len(rows) for _, _, rows in parts):
            return Curve(method, guarantee, "inapplicable", empty, empty, empty, empty, empty, empty)
        measure, mode = (guarantee.measure, guarantee.mode) if guarantee else ("last_F", "expectation")
        measure = "last_F" if measure == "last_local" else measure  # The instance has taken that minimum off.
        times = np.concatenate([trace.times[rows] for _, trace, rows in parts])
        values = np.concatenate([trace.measures[measure][rows] for _, trace, rows in parts])
        steps = np.concatenate([np.full(len(rows), step) for step, _, rows in parts])
        status: Status = "unbounded"
        bounds = np.full(len(times), np.nan)
        if promise:
            bounds = self._instance.along(promise.bound, promise.clock, times)
            status = "broken" if evidence.contradicts(values, bounds, mode, self._delta) else "holds"
        spread = np.quantile(values, (0.1, 0.9), axis=-1, method="inverted_cdf")
        observed = evidence.observed(values, mode, self._delta)
        last = parts[-1][1]
        varies = promise and promise.step and self._clock in names_in(promise.step)
        is_late = not method.is_continuous and times[0] > last.times[0]
        whole = (
            (last.times, evidence.observed(last.measures[measure], mode, self._delta)) if varies or is_late else None
        )
        return Curve(method, guarantee, status, times, steps, observed, bounds, spread, last.path, whole)
