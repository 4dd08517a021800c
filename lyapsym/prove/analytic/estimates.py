"""Replaces functions by standard bounds. Samples choose the bounds, and each is then proved like any other goal."""

from collections.abc import Callable

from lyapsym.kernel.enclosure import Enclosure
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cut
from lyapsym.kernel.polynomials import atoms
from lyapsym.kernel.terms import ONE, ZERO, Term, compare, num, substitute, subterms
from lyapsym.prove.analytic.attempt import Attempt
from lyapsym.prove.analytic.shapes import (
    cancelled,
    functions_in,
    height_of,
    is_algebraic,
    is_symbolic_power,
    simplest_between,
    variables_in,
)
from lyapsym.prove.analytic.substitutions import as_variables
from lyapsym.prove.analytic.sums import as_sum


def _candidates(function: Term) -> list[Term]:
    """Standard bounds on the function. Each holds everywhere, or on one side of the point where it is tight."""
    t = function.args[0]
    if is_symbolic_power(function):
        return [1 + function.args[1] * (t - 1)]
    if function.op == "log" and t.op == "cosh":
        return _log_cosh(t.args[0])
    if function.op == "log" and t.op == "add" and len(t.args) == 2 and ONE in t.args:
        (other,) = (part for part in t.args if part is not ONE)
        if other.op == "exp":
            half = other.args[0] / 2
            return [*(Term("log", (num(2),)) + half + bound for bound in _log_cosh(half)), t - 1, 1 - 1 / t]
    return {
        "exp": [1 + t, 1 / (1 - t), 1 + t + t**2 / 2, 1 / (1 - t + t**2 / 2), 1 + t + t**2 / 2 + t**3 / 6],
        "log": [t - 1, 1 - 1 / t, 2 * (t - 1) / (t + 1), (t - 1 / t) / 2],
        "sin": [t, t - t**3 / 6],
        "cos": [1 - t**2 / 2, 1 - t**2 / 2 + t**4 / 24],
        "atan": [t, t / (1 + t**2)],
        "cosh": [1 + t**2 / 2],
    }.get(function.op, [])


def _log_cosh(t: Term) -> list[Term]:
    slope = Term("tanh", (t,))
    return [slope**2 / 2, t**2 / 2, t * slope / 2, t * slope - slope**2 / 2]


def by_extreme_values(goal: Goal, attempt: Attempt) -> Proof | None:
    """Replaces each bounded function by its worst case among 0, 1 and -1. This suits sums over many data points."""
    functions = functions_in(goal.conclusion)
    if len(functions) <= len(variables_in(*functions)) or any(height_of(f) is not ONE for f in functions):
        return None
    return _by_bounds(goal, attempt, lambda _: [ZERO, ONE, -ONE])


def by_standard_bounds(goal: Goal, attempt: Attempt) -> Proof | None:
    samples = attempt.samples(goal)

    def bounds_for(function: Term) -> list[Term]:
        return [bound for bound in (*_candidates(function), *_peak(function)) if samples.sign(function - bound)]

    return _by_bounds(goal, attempt, bounds_for)


def _peak(function: Term) -> list[Term]:
    """A list of the exact greatest value of exp(t), where t has a simple upper bound; otherwise an empty list."""
    highest = float(Enclosure({})(function.args[0])[1])
    is_exact = function.op == "exp" and highest and (16 * highest).is_integer()
    return [Term("exp", (num(simplest_between(highest, highest)),))] if is_exact else []


def _by_bounds(goal: Goal, attempt: Attempt, bounds_for: Callable[[Term], list[Term]]) -> Proof | None:
    samples, term = attempt.samples(goal), goal.conclusion.args[0]
    nested = set(subterms(*(part for atom in atoms(term) for part in atom.args)))
    losses = []
    for function in functions_in(term):
        for bound in bounds_for(function) if function not in nested else ():
            weaker = substitute(term, {function: bound})
            if samples.sign(weaker) == samples.sign(term - weaker) == 1:
                term, loss = weakened(term, function, bound)
                losses.append(loss)
                break
    return as_sum(goal, attempt, [term, *losses]) if losses else None


def weakened(term: Term, function: Term, bound: Term) -> tuple[Term, Term]:
    """Returns `term` with `bound` in place of `function`, and the change, as a multiple of `function - bound`."""
    weaker = substitute(term, {function: bound})
    return weaker, cancelled((term - weaker) / (function - bound)) * (function - bound)


def _sector(function: Term) -> list[Term]:
    """Non-negative terms that tie a function to its argument, and are of degree 2 at most in the two."""
    t = function.args[0]
    if function.op == "log" and t.op == "cosh":
        lower, _, _, upper = _log_cosh(t.args[0])
        return [function - lower, upper - function, *_sector(Term("tanh", t.args))]
    if function.op in ("tanh", "atan"):
        return [function * (t - function)]
    return [t**2 - function**2] if function.op == "sin" else []


def by_sectors(goal: Goal, attempt: Attempt) -> Proof | None:
    """Replaces each function by a variable that obeys its `_sector` inequalities, and uses polynomial methods."""
    facts = {
        compare(fact, ">="): None
        for f in atoms(goal.conclusion)
        if not is_algebraic(f) and f.args
        for fact in _sector(f)
    }
    if not facts:
        return None

    def freed(goal: Goal, attempt: Attempt) -> Proof | None:
        return as_variables(
            goal, attempt, [a for a in atoms(goal.conclusion, *facts) if not is_algebraic(a)], keep_all=True
        )

    return attempt.apply_each(goal, cut, (Term("and", tuple(facts)),), freed)
