"""Numerical suprema of a problem's formulas, at one typical value of its params."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Condition, below, nonzero
from lyapsym.kernel.terms import Term, compare, var, variables
from lyapsym.logic.setting import Setting
from lyapsym.tactics.estimate.refitting import supremum
from lyapsym.tactics.inference import Inference, Wanted

Typical = Mapping[str, Term]


def typical_params(setting: Setting) -> Typical:
    """Values for the params that the assumptions allow, by coordinate: positive if possible, and else not 0."""
    model = setting.model
    vectors = [words.block_of(key) for key in model.param_keys if isinstance(key, words.Letter) and key.columns == 1]
    sizes = [words.inner(vector, vector) for vector in vectors] + [*map(sympy.Symbol, setting.problem.sizes)]
    scalars = [key for key in model.param_keys if isinstance(key, sympy.Symbol)]
    if not (sizes or scalars):
        return {}
    positive = [below(0, size) for size in sizes]
    for conditions in ([*positive, *(below(0, x) for x in scalars)], [*positive, *map(nonzero, scalars)], []):
        if point := setting.decider.example(conditions).point:
            return point
    return {}


class Gauge:
    def __init__(self, inference: Inference, typical: Typical) -> None:
        self._inference, self._typical = inference, typical
        self._measured: dict[Wanted, float] = {}

    def __call__(self, where: Sequence[Condition], quantity: Expr, weight: Expr = S.One) -> float:
        """The measured supremum of quantity/weight, and at least 0. It is infinite if it cannot be measured."""
        if quantity == weight != 1:
            return 1.0
        wanted = Wanted("", tuple(where), (quantity,), weight)
        if wanted not in self._measured:
            self._measured[wanted] = self._measure(wanted)
        return self._measured[wanted]

    def _measure(self, wanted: Wanted) -> float:
        posed = self._inference.envelope(wanted)
        if posed is None:
            return math.inf
        envelope = posed[0]
        names = variables(*envelope.hypotheses, *envelope.quantities, envelope.weight)
        fixed = [compare(var(name) - self._typical[name], "==") for name in names if name in self._typical]
        return supremum(replace(envelope, hypotheses=(*fixed, *envelope.hypotheses)))
