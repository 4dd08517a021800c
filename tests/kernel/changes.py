"""Random changes to a goal and to the data of a rule. They know nothing of the rule."""

from dataclasses import replace

import numpy as np
from flint import fmpq

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.polynomials import is_condition
from lyapsym.kernel.terms import PI, RELATIONS, Term, compare, negate, num, substitute, subterms, var
from tests.kernel.counterexamples import sample, terms_in
from tests.kernel.floats import Floats

_NUMBERS = [fmpq(n) for n in (0, 1, -1, 2, 3, -2)] + [fmpq(1, 2), fmpq(3, 2), fmpq(-1, 2), fmpq(1, 3)]
_FACTORS = [fmpq(n, 20) for n in (-20, 0, 10, 19, 21, 40)]
_NAMES, _RELATIONS = "xxxyyzuv", sorted(RELATIONS)


def size(goal, data):
    return sum(1 for _ in subterms(*terms_in((goal.hypotheses, goal.conclusion, data))))


class Changes:
    def __init__(self, generator):
        self._generator, self._pick = generator, generator.choice

    def __call__(self, goal, data):
        terms = list(subterms(*terms_in((goal.hypotheses, goal.conclusion, data))))
        self._reals = [term for term in terms if not is_condition(term)] or [PI]
        kind = self._pick(["everywhere"] * 3 + ["hypotheses"] * 2 + ["conclusion", "tight"] + ["data"] * 3 * bool(data))
        if kind == "everywhere":  # An identity between the goal and the data then still holds.
            old = self._pick(self._reals)
            hypotheses, conclusion, data = _with((goal.hypotheses, goal.conclusion, data), {old: self._real(old)})
            return Goal(hypotheses, conclusion), data
        if kind == "hypotheses":
            is_added = not goal.hypotheses or self._generator.random() < 0.3
            hypotheses = (*goal.hypotheses, self._bound()) if is_added else self._item(goal.hypotheses)
            return replace(goal, hypotheses=hypotheses), data
        if kind == "conclusion":
            return replace(goal, conclusion=self._item(goal.conclusion)), data
        return (self._tight(goal), data) if kind == "tight" else (goal, self._one_of(data))

    def _tight(self, goal):
        """The inequality is shifted to where it only just fails, or only just holds, at the sample points."""
        if goal.conclusion.op not in (">=", ">"):
            return goal
        floats, (term,) = Floats(sample([goal])), goal.conclusion.args
        with np.errstate(all="ignore"):
            values = floats(term)[(floats(Term("and", goal.hypotheses)) == 1) & (abs(floats(term)) < 1e4)]
        least = int(np.floor(values.min() * 4096)) + self._pick([0, 1]) if values.size else 0
        return replace(goal, conclusion=compare(term - fmpq(least, 4096), self._pick([">=", ">"])))

    def _one_of(self, items):
        k = self._generator.randrange(len(items))
        return (*items[:k], self._item(items[k]), *items[k + 1 :])

    def _item(self, item):
        match item:
            case tuple() if item:
                k = self._generator.randrange(len(item))
                return self._pick([(*item[:k], *item[k + 1 :]), (*item, item[k]), *[self._one_of(item)] * 4])
            case Term() if is_condition(item):
                return self._condition(item)
            case Term():
                return self._within(item)
            case bool():
                return not item
            case int():
                return item + self._pick([-2, -1, 1])
            case fmpq():
                return self._number(item)
            case str():
                return self._pick(_RELATIONS if item in RELATIONS else _NAMES)
        return item

    def _number(self, number):
        return self._pick([number * self._pick(_FACTORS), self._pick(_NUMBERS)])

    def _bound(self):
        side = self._pick([var(self._pick(_NAMES)), self._pick(self._reals)])
        return compare(self._pick([side, -side]) + self._pick([0, 0, 1, -1]), self._pick([">=", ">", *_RELATIONS]))

    def _condition(self, condition):
        if self._generator.random() < 0.3 or not condition.args:
            return self._pick([negate(condition), *(Term(op, (condition, self._bound())) for op in ("or", "and"))])
        if condition.op in RELATIONS and self._generator.random() < 0.4:
            return Term(self._pick(_RELATIONS), condition.args)
        return Term(condition.op, self._one_of(condition.args))

    def _within(self, term):
        if term.args and self._generator.random() < 0.6:
            return Term(term.op, self._one_of(term.args))
        return self._real(term)

    def _real(self, term):
        if term.op == "num" and self._generator.random() < 0.8:
            return num(self._number(term.value))
        if term.op in FUNCTIONS and self._generator.random() < 0.5:
            return Term(self._pick(list(FUNCTIONS)), term.args)
        other = self._pick([var(self._pick(_NAMES)), num(self._pick(_NUMBERS)), self._pick(self._reals)])
        if self._generator.random() < 0.55:
            return self._pick([other, -term, term + other, term - other, term * other, term**2])
        function, extreme = Term(self._pick(list(FUNCTIONS)), (term,)), Term(self._pick(["min", "max"]), (term, other))
        power, choice = term ** self._pick(_NUMBERS), Term("if", (self._bound(), term, other))
        return self._pick([function, function, function, power, power, term**other, term / other, extreme, choice])


def _with(item, replacements):
    if isinstance(item, tuple):
        return tuple(_with(part, replacements) for part in item)
    return substitute(item, replacements) if isinstance(item, Term) else item
