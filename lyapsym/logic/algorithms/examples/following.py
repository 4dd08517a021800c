"""Checks the numbers of a counterexample against the hypotheses, and follows its run in exact arithmetic."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import ZERO, Term, num, subterms
from lyapsym.logic.algorithms.examples.exact import UNDEFINED, Program, Value, computed, evaluated, is_number
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.lines import fails_on_an_axis, holds_everywhere, is_member
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    conjuncts,
    has_open_power,
    is_defined,
    rebuilt,
    replaced,
    root_of,
)
from lyapsym.logic.algorithms.examples.trials import Trial

State = dict[str, Value]
_SUM, _PRODUCT, _LEAST = Term("add"), Term("mul"), Term("min")


@dataclass(frozen=True)
class Failure:
    """Where a run breaks the check."""

    time: Value
    state: State
    sides: tuple[Value, Value] | None = None
    """The measure and the bound of a `show`."""
    undefined: str = ""
    """The entry whose next value does not exist."""


class Follower:
    def __init__(self, example: Example, trial: Trial, numbers: Mapping[str, fmpq]) -> None:
        """A variable without a number may be fixed by an equation among the hypotheses, as in `x = sqrt(2)`."""
        self.example, self.trial = example, trial
        free = {*trial.first, *example.point, *(name for law in example.interpreter.laws for name in law.names)}
        self.values = {name: num(value) for name, value in numbers.items() if name not in free}
        self._hypotheses, self._free = list(trial.hypotheses), free
        while self._solve_one():
            pass

    def _solve_one(self) -> bool:
        for place, condition in enumerate(self._hypotheses):
            if condition.op == "==" and len(missing := condition.names - self.values.keys()) == 1:
                (name,) = missing
                if name not in self._free and (root := root_of(condition.args[0], name)):
                    (self.values[name],) = self.closed([root])
                    self._hypotheses[place] = is_defined(root)
                    return True
        return False

    def closed(self, terms: Sequence[Term]) -> Array:
        return replaced(terms, self.values)

    def number(self, term: Term) -> Value:
        return evaluated(self.closed([term])[0])

    def open_goals(self) -> list[Goal]:
        """The hypotheses that are left for the prover. Raises Unsupported where one is not shown to hold."""
        example = self.example
        if not all(value is True for value in Program(self.closed(self._hypotheses))()):
            raise Unsupported("The counterexample does not meet the spec's hypotheses.")
        for wanted in example.memberships:
            classes = {name: list(map(self.number, constants)) for name, constants in wanted.classes.items()}
            if not is_member(self.closed([wanted.function])[0], example.point, classes, wanted.is_differentiable):
                raise Unsupported("A function of the counterexample is not shown to be in its classes.")
        centre = dict(zip(example.centre, self.closed([*example.centre.values()]), strict=True))
        goals = []
        for where, whole in example.pointwise:
            given = conjuncts(*self.closed(where))
            open_parts = [c for c in conjuncts(*self.closed([whole])) if not holds_everywhere(given, c, centre)]
            if any(fails_on_an_axis(given, condition, centre) for condition in open_parts):
                raise Unsupported("The counterexample breaks a hypothesis about every point.")
            goals += [_goal(given, condition) for condition in open_parts]
        return goals

    def whole(self, name: str, least: int) -> int:
        value = evaluated(self.values[name]) if name in self.values else None
        if not (isinstance(value, fmpq) and value.q == 1 and value >= least):
            raise Unsupported("The counterexample needs a whole number of steps.")
        return int(value.p)

    def first_state(self) -> State:
        return dict(zip(self.trial.first, Program(self.closed([*self.trial.first.values()]))(), strict=True))

    def failure(self, steps: int) -> Failure | None:
        """Within this many steps. Raises Unsupported where the run cannot be followed."""
        trial, measures = self.trial, []
        watch = Program(self.closed([trial.domain, trial.watched]))
        branches = [Program(self.closed([b.chance, b.is_allowed, *b.after.values()])) for b in trial.branches]
        paths = [(fmpq(1), self.first_state())]
        for step in range(steps + 1):
            seen = [watch(state) for _, state in paths]
            (is_inside, holds), state = seen[0], paths[0][1]
            if is_inside is False if trial.kind == "method" else is_inside is True and holds is False:
                return Failure(fmpq(step), state)
            if not all(is_inside is True for is_inside, _ in seen):
                raise Unsupported("The run is not shown to stay in the domain.")
            if trial.kind == "show":
                parts = [computed(_PRODUCT, [chance, x]) for (chance, _), (_, x) in zip(paths, seen, strict=True)]
                measures.append(computed(_SUM, parts))
            if step < steps:
                paths = [*self._stepped(paths, branches)]
                lacking = [name for name, value in paths[0][1].items() if value is UNDEFINED]
                if lacking and trial.kind == "method":
                    return Failure(fmpq(step), state, undefined=lacking[0])
                if not all(is_number(value) for _, after in paths for value in after.values()):
                    raise Unsupported("A step of the run has no value that could be checked.")
        return self.exceeded(fmpq(steps), _summed_up(measures, trial.over)) if trial.kind == "show" else None

    def exceeded(self, time: Value, measure: Value) -> Failure | None:
        bound = self.number(self.trial.bound)
        return (
            Failure(time, {}, (measure, bound)) if is_number(measure) and is_number(bound) and measure > bound else None
        )

    def _stepped(self, paths: list[tuple[Value, State]], programs: list[Program]) -> Iterator[tuple[Value, State]]:
        for weight, state in paths:
            for branch, program in zip(self.trial.branches, programs, strict=True):
                chance, is_allowed, *after = program(state)
                if is_allowed is not True or not is_number(chance):
                    raise Unsupported("A choice or a draw of the run is not shown to be allowed.")
                if not chance == 0:  # noqa: SIM201  A ball that holds 0 is neither equal to it nor different.
                    yield computed(_PRODUCT, [weight, chance]), dict(zip(branch.after, after, strict=True))


def _summed_up(measures: list[Value], over: str) -> Value:
    if over == "last":
        return measures[-1]
    if over == "best":
        return computed(_LEAST, measures[:-1])
    return computed(_PRODUCT, [fmpq(1, len(measures) - 1), computed(_SUM, measures[:-1])])


def _goal(where: Sequence[Term], condition: Term) -> Goal:
    """The goal that the condition holds there, in the kernel's own ops and with its rational parts worked out."""

    def plain(term: Term) -> Term:
        if not term.names and isinstance(value := evaluated(term), fmpq):
            return num(value)
        if term.op == "guarded":  # It has no value where its condition fails.
            return Term("if", (term.args[1], term.args[2] + 0 * term.args[0], ZERO**-1))
        return term

    # Points where the kernel gives it no value would be left out.
    if has_open_power(*where) or any(term.op == "guarded" for term in subterms(*where)):
        where = []
    *hypotheses, conclusion = rebuilt([*where, condition], plain)
    return Goal(tuple(hypotheses), conclusion)
