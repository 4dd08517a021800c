"""A spec on which to apply rules and to try their statements, and the tests of rules by twins."""

import random
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from unittest import mock

import numpy as np
import pytest
import sympy

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.reader import parse_problem
from lyapsym.logic.method import METHODS, Method
from lyapsym.logic.theorem import RULES, Premises, Theorem
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.logic.meanings import trials
from tests.logic.world import World

PATIENCE, GLANCE = 60, 0.25
"""Seconds for what must be proved, and for what may be refused."""
_FACTORS = [sympy.Rational(text) for text in ("-1", "0", "1/4", "1/2", "9/10", "11/10", "2", "5")]


class Bench:
    def __init__(self, spec, prover):
        """The spec is on one line, with semicolons."""
        self.spec, self.prover = spec, prover
        self.evidence = SearchedEvidence(prover, time.time() + PATIENCE)
        self.tactics = Tactics(parse_problem(spec.replace("; ", "\n")), self.evidence)
        self.context = self.tactics.context

    @property
    def face(self):
        return self.context.boundary.faces[0]

    @cached_property
    def worlds(self):
        generator = np.random.default_rng(0)
        return [World(self.spec, generator) for _ in range(6 if "param " in self.spec else 1)]

    def trials(self, statement):
        return np.concatenate([trials(statement, self.context, world) for world in self.worlds])

    def variants(self, theorem, count, generator):
        """What its rule accepts of `count` sets of data, each with one random change."""
        for _ in range(count if theorem.data else 0):
            data = self._changed(theorem.data, generator, may_drop=False)
            self.evidence.deadline = time.time() + GLANCE
            with suppress(Unsupported):
                if data != theorem.data:
                    yield RULES[theorem.rule](self.context, *data)

    def _changed(self, item, generator, may_drop=True):
        match item:
            case Theorem():
                kind = type(item.statement)
                return generator.choice([x for x in self.context.theorems.values() if type(x.statement) is kind])
            case tuple() if item:
                k, parts = generator.randrange(len(item)), list(item)
                is_pair = len(item) == 2 and isinstance(item[0], sympy.Expr)
                if is_pair:
                    parts[1] = self._changed(item[1], generator)
                elif hasattr(item, "_fields"):
                    return item._replace(**{item._fields[k]: self._changed(item[k], generator)})
                elif may_drop and not isinstance(item[k], sympy.Expr) and generator.random() < 0.3:
                    del parts[k]
                else:
                    parts[k] = self._changed(item[k], generator)
                return tuple(parts)
            case sympy.Expr():
                terms = sympy.Add.make_args(item)
                return item + (generator.choice(_FACTORS) - 1) * (generator.choice(terms) or 1)
            case bool():
                return not item
            case Method():
                return generator.choice(list(METHODS.values()))
            case "mean_g" | "last_g" | "last_F":
                return generator.choice(["mean_g", "last_g", "last_F"])
        if hasattr(item, "relation"):
            side = generator.choice(["left", "right"])
            return replace(item, **{side: self._changed(getattr(item, side), generator)})
        return item


class _Credulous(Premises):
    def require(self, *findings):
        pass


def _unchecked(rule, context, data):
    """What the rule would state if it asked for nothing."""
    with ExitStack() as patches:
        for name, module in list(sys.modules.items()):
            for demand in ("insist", "confirm"):
                if name.startswith("lyapsym.logic.") and hasattr(module, demand):
                    patches.enter_context(mock.patch.object(module, demand))
        return rule.__wrapped__(_Credulous(context), *data)


def twin(rule, spec, true, false, can_be_stated=True, bench=Bench):
    """Makes a test of `data(bench, c)`, which gives the rule's data. The spec may have `{c}` in it.

    At c = `true` the rule applies, and its statement passes real trials, as does any that it accepts for changed data.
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
            assert not can_be_stated or not bad.trials(_unchecked(rule, bad.context, wrong)).all()
            for variant in good.variants(theorem, 10, random.Random(0)):
                assert good.trials(variant.statement).all(), variant.data

        test.twinned = rule.__name__
        return test

    return decorate
