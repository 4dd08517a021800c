"""Benches whose statements are tried on real runs of a method."""

import random
from dataclasses import replace

import numpy as np

from lyapsym.kernel.terms import Term, num
from lyapsym.logic.algorithms import rules
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.tactics.algorithms.arguments import SearchedArguments
from tests.logic.bench import Bench
from tests.logic.method_world import MethodWorld


def _joined(trials):
    with np.errstate(all="ignore"):
        return np.concatenate([np.ones(0, bool), *trials()])


class MethodBench(Bench):
    """A search would offer only valid arguments. So each task first gets those of other tasks, and changes of them."""

    def _context(self, problem):
        self._earlier, self._search, self._generator = [], SearchedArguments(self.evidence), random.Random(self.spec)
        return MethodContext(problem, self.evidence, self._arguments)

    def about(self, spec):
        other = super().about(spec)
        other._earlier = [*self.context.accepted.values()]
        return other

    def _arguments(self, context, task):
        for argument in dict.fromkeys([*self._earlier, *context.accepted.values()]):
            yield from (replace(argument, data=self._changed(argument.data)), argument)
        yield from self._search(context, task)

    def _changed(self, item):
        if isinstance(item, tuple):
            return tuple(self._changed(part) for part in item)
        return item * num(self._generator.choice([1, 1, 1, -1, 0, 2])) if isinstance(item, Term) else item

    def trials(self, statement):
        def trials():
            world = MethodWorld(self.spec)
            if isinstance(statement, rules.Bounded):
                (measure,) = [line.partition("<=")[0] for line in world.lines("show ") + world.lines("measure ")]
                return world.shown(f"{measure} <= {statement.text}")
            kept = [world.lines("invariant ")[int(check.partition(".")[2]) - 1] for check in statement.checks]
            if isinstance(statement, rules.Runs):
                return world.always(kept + world.lines("domain ")) + world.is_defined()
            return world.always(kept)

        return _joined(trials)


class ClassBench(Bench):
    """For a rate of GD on a class."""

    def trials(self, rate):
        def trials():
            step = (*MethodWorld(self.spec).lines("step "), rate.step)[0]
            world = MethodWorld(f"{self.spec}; next w = w - ({step})*grad(F)")
            return world.shown(f"F <= {rate.bound}")

        return _joined(trials)
