"""Many runs of one method at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lyapsym.kernel.terms import Term
from lyapsym.logic.algorithms.examples.laws import Law, present
from lyapsym.simulate.methods.casting import Cast
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, Values, margin
from lyapsym.tactics.algorithms.hunt.wide import program_for

_FIRST_MOMENT = 1e-7
"""A flow may be singular at the time 0, and is started then."""
_MOST_SLOPES = 100_000
_SLACK = 1e-6


class Runs:
    def __init__(self, cast: Cast, values: Values, generator: np.random.Generator) -> None:
        (self._step,) = cast.run.branches
        self._example, self._values, self._generator = cast.example, values, generator
        self._names = list(cast.run.first)
        self.first = dict(zip(self._names, FloatProgram([*cast.run.first.values()])(values), strict=True))
        self._laws = present(cast.example.interpreter.laws, [self._step.is_allowed, *self._step.after.values()])

    def watching(self, term: Term) -> Callable[[Values], Floats]:
        program = program_for([term], self._names).given(self._values)
        return lambda state: program(state)[0]

    def states(self, steps: int, count: int) -> Iterator[Values]:
        """Yields the states of `count` runs, from the start. It ends early at a choice that breaks its conditions."""
        noise = [name for law in self._laws for name in law.names]
        terms = [margin(self._step.is_allowed), *(self._step.after[name] for name in self._names)]
        move, draws = (
            program_for(terms, [*self._names, *noise]).given(self._values),
            list(map(self._drawing, self._laws)),
        )
        state = self.first
        for _ in range(steps):
            yield state
            allowed, *after = move({**state, **{name: x for draw in draws for name, x in draw(state, count).items()}})
            if np.any(allowed < -_SLACK):
                return
            state = dict(zip(self._names, after, strict=True))
        yield state

    def _drawing(self, law: Law) -> Callable[[Values, int], Values]:
        generator = self._generator
        terms = self._example.finished([*law.ends, *(x for weight, row in law.outcomes for x in (weight, *row))])
        program, tables = FloatProgram(terms, self._names).given(self._values), list[Floats]()
        is_fixed = all(term.names.isdisjoint(self._names) for term in terms)

        def draw(state: Values, count: int) -> Values:
            if not (tables and is_fixed):
                tables[:] = [np.array(program(state), float)]
            if not law.outcomes:
                return {
                    law.names[0]: generator.uniform(*tables[0], count) if law.ends else generator.normal(size=count)
                }
            table = tables[0].reshape(len(law.outcomes), -1)
            picks = np.searchsorted(np.cumsum(table[:-1, 0]), generator.random(count), side="right")
            return dict(zip(law.names, table[picks, 1:].T, strict=True))

        return draw

    def flow(self, times: Floats, integrands: Sequence[Term]) -> tuple[Values, Floats]:
        """The states and the integrals at as many of the times as the solver reaches."""
        from scipy.integrate import LSODA

        terms = [*(self._step.after[name] for name in self._names), *integrands]
        field = program_for(terms, self._names).given(self._values)
        first = np.array([*(self.first | {"t": _FIRST_MOMENT}).values(), *[0] * len(integrands)], float)

        def slopes(_: float, point: Floats) -> Floats:
            return np.array(field(dict(zip(self._names, point, strict=False))), float).ravel()

        solver, points = LSODA(slopes, _FIRST_MOMENT, first, times[-1], rtol=1e-10, atol=1e-13), list[Floats]()
        while solver.status == "running" and solver.nfev < _MOST_SLOPES and np.isfinite(solver.y).all():
            solver.step()
            if solver.status != "failed":
                points += map(solver.dense_output(), times[len(points) : np.searchsorted(times, solver.t, "right")])
        table = np.reshape(points, (-1, len(first))).T
        return dict(zip(self._names, table, strict=False)), table[len(self._names) :]
