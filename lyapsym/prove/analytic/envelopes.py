"""Proves a goal far from the origin by piecewise polynomial bounds on its functions, and near it by boxes."""

import numpy as np

from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import atoms
from lyapsym.kernel.terms import ZERO, Term, compare, num, substitute
from lyapsym.prove.analytic.anchors import flats
from lyapsym.prove.analytic.attempt import Attempt, sparing
from lyapsym.prove.analytic.boxes import on_open_region
from lyapsym.prove.analytic.convexity import around_minimiser
from lyapsym.prove.analytic.estimates import weakened
from lyapsym.prove.analytic.samples import Samples
from lyapsym.prove.analytic.shapes import height_of, simplest_between
from lyapsym.prove.analytic.sums import as_sum
from lyapsym.prove.float_errors import Values
from lyapsym.prove.floats import compile_terms, exponents_of_sum
from lyapsym.prove.search import Effort

_MOST_VARIABLES = 3
_FURTHEST = 200


def by_envelopes(goal: Goal, attempt: Attempt) -> Proof | None:
    samples = attempt.samples(goal)
    if len(samples.variables) > _MOST_VARIABLES or samples.is_bounded() or any(flats(goal, attempt)):
        return None
    weaker, losses = goal.conclusion.args[0], []
    for function in atoms(weaker):
        for bound in _envelopes(function):
            if samples.sign(weaker - substitute(weaker, {function: bound})) == 1:
                weaker, loss = weakened(weaker, function, bound)
                losses.append(loss)
                break
    reach = _reach(samples, weaker)
    if reach > _FURTHEST:
        return None
    radius = simplest_between(1.2 * reach, 1.5 * reach)
    cube = Term("and", tuple(compare(radius + sign * x, ">=") for x in samples.variables for sign in (1, -1)))

    def crudely(goal: Goal, attempt: Attempt) -> Proof | None:
        if goal.conclusion.args[0] is weaker:
            return attempt.search.prove(goal, Effort.NORMAL)
        return attempt.keeping(goal, lambda hypothesis: hypothesis.op != "or")

    def outside(goal: Goal, attempt: Attempt) -> Proof | None:
        return as_sum(goal, attempt, [weaker, *losses], crudely) if losses else crudely(goal, attempt)

    if radius == 0:
        return outside(goal, attempt)
    proof = None if losses else attempt.first(goal, sparing(on_open_region))
    return proof or attempt.apply_each(goal, cases, (cube,), around_minimiser, outside)


def _envelopes(function: Term) -> list[Term]:
    """Upper or lower bounds on the function that hold everywhere. For log-sum-exp they are tight up to a constant."""
    if function.op not in ("exp", "cosh", "log"):
        return []
    (t,) = function.args
    if function.op == "cosh":
        return [1 + t**2 / 2 + t**4 / 24]
    if function.op == "exp":
        rise = Term("max", (t, ZERO))
        return [1 + t + rise**2 / 2 + rise**3 / 6]
    if t.op == "cosh":
        return [Term("abs", t.args), Term("abs", t.args) - 1]
    if exponents := exponents_of_sum(t):
        largest = Term("max", exponents)
        return [largest, largest + Term("log", (num(len(exponents)),))]
    return [t - 1, ZERO]


def _reach(samples: Samples, term: Term) -> float:
    """How far from the origin samples find the term negative, if its bounded functions vary freely in their ranges."""
    waves = {atom: height for atom in atoms(term) if (height := height_of(atom))}
    heights = compile_terms([*waves.values()], ())(np.zeros((0, 1)))
    extremes = heights * np.random.default_rng(0).choice([-1, 0, 1], size=(len(waves), len(samples)))
    signs = Values([*samples.variables, *waves], np.vstack([samples.points, extremes])).signs(term)
    return float(abs(samples.points[:, signs < 0]).max(initial=0))
