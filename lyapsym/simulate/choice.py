"""Picks what the spec leaves open: sizes, params, a member of the class, and the start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product

import numpy as np

from lyapsym.language.problem import Declaration, Expr, SpecError
from lyapsym.simulate.feasible import guess, holds, least, satisfying
from lyapsym.simulate.instance import Field, Instance
from lyapsym.simulate.packing import Packing, dimensions
from lyapsym.simulate.plan import DEFAULT_DELTA, Plan
from lyapsym.simulate.random_members import candidates
from lyapsym.simulate.subject import Subject, comparisons, names_in
from lyapsym.simulate.tape import real

MOST_ENTRIES = 10**7
"""The most entries of the params, and of the vars and draws of all the runs together."""
_OTHER_SIZES = (3, 2, 1, 5, 6, 8, 10, 16, 32, 64, 100, 1000)
_ATTEMPTS, _HOPEFUL_ATTEMPTS, _GUESSES = 24, 4, 4


def choose(subject: Subject, plan: Plan, generator: np.random.Generator) -> Instance:
    """An instance under which the conditions of as many guarantees hold as could be met, and if possible of all."""
    chooser, obstacle = _Chooser(subject, plan, generator), "values that satisfy `assume`"
    found: list[tuple[int, Instance]] = []
    for sized in chooser.sized():
        if not (fixed := chooser.with_params(sized)):
            continue
        if not (complete := chooser.with_objective(fixed)):
            obstacle = "member of the class among the functions that it knows"
        elif best := chooser.with_start(complete):
            found.append(best)
            if best[0] == len(subject.promises) or len(found) == _HOPEFUL_ATTEMPTS:
                break
        else:
            obstacle = "point that satisfies `start` and `domain`"
    if not found:
        raise SpecError(f"the simulation found no {obstacle}", hint="fix params and sizes with --set")
    return max(found, key=lambda pair: pair[0])[1]


class _Chooser:
    def __init__(self, subject: Subject, plan: Plan, generator: np.random.Generator) -> None:
        self._subject, self._plan, self._generator = subject, plan, generator
        problem = self._problem = subject.problem
        variables = {declared.name for declared in problem.variables}
        assumed = list(comparisons(written.expr for written in problem.assumptions))
        self._on_objective = [condition for condition in assumed if variables & names_in(condition)]
        self._assumed = [condition for condition in assumed if condition not in self._on_objective]
        positive = [c for item in problem.classes for c in item.constants if names_in(c)]
        positive += [problem.step.expr] if problem.step else []
        self._assumed += [Expr("compare", (Expr("zero"), value), "<") for value in positive]
        self._domain = list(comparisons(written.expr for written in problem.domain))
        self._counts = sorted(names_in(problem.batch.expr) - set(problem.sizes)) if problem.batch else []

    def sized(self) -> Iterator[Instance]:
        """Yields an instance for each attempt, with whole numbers for the sizes and for the params of `batch`."""
        report, wholes = self._subject.report, [*self._problem.sizes, *self._counts]
        blank, delta = Instance(self._subject, {}), self._problem.settings.get(report.delta_name)
        chance = blank.value(delta.expr) if delta else real(DEFAULT_DELTA)
        blank = blank.having({report.delta_name: chance, report.steps_name: real(self._plan.steps)})
        yield from self._witnessed(blank, wholes)
        limits = [c for c in self._assumed if names_in(c) <= {*wholes} and not any(side.shape for side in c.args)]
        options = islice(product((self._plan.size, *_OTHER_SIZES), repeat=len(wholes)), 5000)
        sized = (replace(blank, sizes=dict(zip(wholes, option, strict=True))) for option in options)
        allowed = list(islice((instance for instance in sized if holds(instance, limits)), _ATTEMPTS))
        for attempt in range(_ATTEMPTS if allowed else 0):
            instance = allowed[max(0, attempt - _ATTEMPTS // 2) % len(allowed)]
            if Packing([*self._problem.params, *self._problem.variables], instance.sizes).size > MOST_ENTRIES:
                raise SpecError(
                    f"the params and vars have more than {MOST_ENTRIES:,} entries", hint="set smaller sizes"
                )
            yield instance

    def with_params(self, instance: Instance) -> Instance | None:
        params = [declared for declared in self._problem.params if declared.name not in instance.values]
        params = [declared for declared in params if declared.name not in self._counts]
        # A guess that must be moved ends at the edge of what is allowed, as with mu all but equal to L.
        guesses = [self._guessed(instance, params) for _ in range(_GUESSES)]
        first = next((trial for trial in guesses if holds(trial, self._assumed)), guesses[0])
        return satisfying(first, params, self._assumed, room=0.2)

    def _witnessed(self, blank: Instance, wholes: Sequence[str]) -> Iterator[Instance]:
        """Yields instances with the sizes and params of each witness, so that its failure can be seen."""
        params = [declared.name for declared in self._problem.params if declared.name not in wholes]
        for values in self._subject.witnesses.values():
            if values.keys() >= {*wholes, *params}:
                sized = replace(blank, sizes={name: round(blank.number(values[name])) for name in wholes})
                given = {name: sized.value(values[name]) for name in params}
                shapes = {item.name: dimensions(item.shape, sized.sizes) for item in self._problem.params}
                if all(value.shape[1:] == shapes[name] for name, value in given.items()):
                    yield sized.having(given)

    def with_objective(self, instance: Instance) -> Instance | None:
        problem, packing = self._problem, instance.packing
        anywhere = self._guessed(instance, problem.variables).start
        if "F" in self._subject.functions:
            if not problem.minimum_unknown:
                return instance
            # From the low end, a run that has arrived would stay the enclosure's width above a falling bound.
            if ends := [x.minimum.high for x in self._subject.report.guarantees if x.minimum]:
                return replace(instance, minimum=instance.number(self._subject.read(ends[0])))
            loss = instance.tape(self._subject.objective, packing.names)
            return replace(instance, minimum=min(least(loss, packing, first)[1] for first in (anywhere, 0 * anywhere)))
        centre = (
            packing.join([instance.value(item.expr) for item in problem.minimizer]) if problem.minimizer else anywhere
        )
        classes = {item.name: [instance.number(constant) for constant in item.constants] for item in problem.classes}
        for member in candidates(classes, centre, self._generator):
            trial = replace(instance, member=member)
            points = member.probes(self._generator)
            for condition in self._domain:
                points = points[Field(trial, condition)(points)]
            assumed = (Field(trial, condition)(packing.projected(points)).all() for condition in self._on_objective)
            if member.meets_inequalities(classes, points) and all(assumed):
                return trial
        return None

    def with_start(self, instance: Instance) -> tuple[int, Instance] | None:
        """Chooses a start. Returns the number of guarantees that apply there and the instance, or None."""
        problem, subject = self._problem, self._subject
        is_outside = problem.start and any(c.id == "region" and c.verdict == "refuted" for c in subject.report.checks)
        needed = [*([] if is_outside else self._domain), *comparisons(written.expr for written in problem.start)]
        # A bound for a set of starts is tightest at its far edge, which is where a distant guess enters the set.
        guesses = [self._guessed(instance, problem.variables, scale) for scale in ((1, 5) if problem.start else (1,))]
        starts = filter(None, (satisfying(trial, problem.variables, needed) for trial in guesses))
        started = max(starts, key=lambda trial: instance.objective(trial.start), default=None)
        if started and "Phi0" in problem.settings and "Phi" in subject.functions:
            needed.append(Expr("compare", (subject.functions["Phi"], problem.settings["Phi0"].expr), "<="))
            started = satisfying(started, problem.variables, needed)
        if not started:
            return None
        promises = sorted(subject.promises, key=lambda promise: not promise.guarantee.best)
        wishes = [promise.conditions for promise in promises]
        if not problem.start and "Phi" in subject.functions:
            # From a high potential the proved steps are so small that little would be seen to happen.
            wishes.insert(0, (Expr("compare", (subject.functions["Phi"], Expr("number", value=Fraction(1))), "<"),))
        for wish in wishes:
            if moved := started if holds(started, wish) else satisfying(started, problem.variables, [*needed, *wish]):
                started, needed = moved, [*needed, *wish]
        return sum(holds(started, promise.conditions) for promise in promises), started

    def _guessed(self, instance: Instance, unknowns: Sequence[Declaration], scale: float = 1) -> Instance:
        return instance.having(
            {declared.name: scale * guess(declared, instance, self._generator) for declared in unknowns}
        )
