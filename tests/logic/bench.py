"""A spec on which to apply rules and to try their statements, and the tests of rules by twins."""

import sys
import time
from contextlib import ExitStack
from functools import cached_property
from unittest import mock

import numpy as np
import pytest
import sympy

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.theorem import Premises
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.logic.meanings import trials
from tests.logic.world import World

PATIENCE = 60


class Bench:
    def __init__(self, spec, prover, evidence=SearchedEvidence):
        """The spec is on one line, with semicolons."""
        self.spec, self.prover = spec, prover
        self.evidence = evidence(prover, time.time() + PATIENCE)
        self.context = self._context(parse_problem(spec.replace("; ", "\n")))

    def _context(self, problem):
        self.tactics = Tactics(problem, self.evidence)
        return self.tactics.context

    def about(self, spec):
        return type(self)(spec, self.prover, type(self.evidence))

    @property
    def face(self):
        return self.context.boundary.faces[0]

    @cached_property
    def worlds(self):
        generator = np.random.default_rng(0)
        return [World(self.spec, generator) for _ in range(6 if "param " in self.spec else 1)]

    def trials(self, statement):
        with np.errstate(all="ignore"):
            return np.concatenate([trials(statement, self.context, world) for world in self.worlds])


class _Credulous(Premises):
    def require(self, *findings):
        pass


def unchecked(rule, context, data):
    """What the rule would state if it asked for nothing."""
    with ExitStack() as patches:
        for name, module in list(sys.modules.items()):
            for demand in ("insist", "confirm"):
                if name.startswith("lyapsym.logic.") and hasattr(module, demand):
                    patches.enter_context(mock.patch.object(module, demand))
        return rule.__wrapped__(_Credulous(context), *data)


def twin(rule, spec, true, false, can_be_stated=True, bench=Bench):
    """Makes a test of `data(bench, c)`, which gives the rule's data. The spec may have `{c}` in it.

    At c = `true` the rule applies, and its statement passes real trials. That step is a seed for the fuzzer.
    At c = `false` it refuses, and the statement that it would have made fails a trial.
    """

    def decorate(data):
        def test(prover):
            good, bad = (bench(spec.format(c=f"({c})"), prover) for c in (true, false))
            theorem = rule(good.context, *data(good, sympy.Rational(true)))
            passed = good.trials(theorem.statement)
            assert passed.size and passed.all()
            wrong = data(bad, sympy.Rational(false))
            with pytest.raises(Unsupported):
                rule(bad.context, *wrong)
            assert not can_be_stated or not bad.trials(unchecked(rule, bad.context, wrong)).all()

        test.twinned = rule.__name__
        test.seed = bench, spec.format(c=f"({true})"), lambda good: data(good, sympy.Rational(true))
        return test

    return decorate
