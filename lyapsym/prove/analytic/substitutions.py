"""Changes of variable: to a shared inner argument, and to the values of functions."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from flint import fmpq

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.analytic import change_variables
from lyapsym.kernel.derivative import free_variables
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.enclosure import Empty, Enclosure, bounds
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import cut, showing
from lyapsym.kernel.polynomials import Ring, atoms, coefficients, is_atom, is_condition, is_polynomial
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import PI, Term, add, compare, negate, num, substitute, var
from lyapsym.prove.analytic.attempt import Attempt, Tactic
from lyapsym.prove.analytic.hypotheses import by_contraposition
from lyapsym.prove.analytic.shapes import (
    cancelled,
    enclosed_variables,
    fraction,
    fresh_variables,
    functions_in,
    height_of,
    is_algebraic,
    is_symbolic_power,
    limit_on,
    simplest_between,
    unknowns,
    variables_in,
)
from lyapsym.prove.search import Effort
from lyapsym.prove.separation import opened

_PARTS_OF_PI = 12

Rewrite = Callable[[Term], Term | None]
"""Gives a term or condition in the new variables, or None if it has no such form."""


def in_new_variables(
    goal: Goal,
    attempt: Attempt,
    values: dict[Term, Term],
    rewrite: Rewrite,
    facts: tuple[Term, ...] = (),
    then: Tactic | None = None,
) -> Proof | None:
    """Proves the goal in new variables that stand for `values`, with their ranges and the rewritable hypotheses."""
    conclusion = rewrite(goal.conclusion)
    if conclusion is None:
        return None
    pairs = [(old, new) for old in goal.hypotheses if (new := rewrite(old))]
    ranges = [fact for x, value in values.items() for fact in _range(goal, attempt, x, value)]
    hypotheses = tuple(dict.fromkeys([*(new for _, new in pairs), *ranges, *facts]))
    return as_instance(goal, attempt, Goal(hypotheses, conclusion), values, pairs, then)


def as_instance(
    goal: Goal,
    attempt: Attempt,
    general: Goal,
    values: dict[Term, Term],
    pairs: Iterable[tuple[Term, Term]] = (),
    then: Tactic | None = None,
) -> Proof | None:
    """Proves the goal as the instance of `general` at `values`. `pairs` match up equivalent hypotheses of the two."""
    denial = negate(goal.conclusion)
    originals = {substitute(new, values): old for old, new in (*pairs, (denial, negate(general.conclusion)))}
    data = general.hypotheses, general.conclusion, tuple((x.value, value) for x, value in values.items())
    return attempt.apply_each(goal, change_variables, data, partial(_as_before, originals, denial), then)


def by_pattern(
    goal: Goal,
    attempt: Attempt,
    values: dict[Term, Term],
    lemmas: dict[Term, Term],
    conclusion: Term,
    then: Tactic | None = None,
) -> Proof | None:
    """Proves some lemmas, then that their forms in the new variables give the `conclusion` in those variables."""

    def generally(goal: Goal, attempt: Attempt) -> Proof | None:
        return as_instance(goal, attempt, Goal(tuple(lemmas.values()), conclusion), values, lemmas.items(), then)

    return attempt.apply_each(goal, cut, (Term("and", tuple(lemmas)),), generally)


def _as_before(originals: dict[Term, Term], denial: Term, goal: Goal, attempt: Attempt) -> Proof | None:
    """Proves a rewritten hypothesis from its original."""
    original = originals.get(goal.conclusion)
    if original is None or original.op not in (">=", ">", "!=", "=="):
        plain = attempt.search.prove(goal, Effort.TRIVIAL) if goal.conclusion.op == ">" else None
        return plain or attempt.keeping(goal, lambda hypothesis: hypothesis is not denial)
    change = goal.conclusion.args[0] - original.args[0]
    return attempt.apply(goal, identity, original.args[0], ()) or attempt.apply(
        goal, identity, Term("add", (original.args[0], change)), (compare(change, "=="),)
    )


def _range(goal: Goal, attempt: Attempt, x: Term, value: Term) -> list[Term]:
    try:
        interval = Enclosure(bounds(list(goal.hypotheses)))(value)
    except Empty as error:
        raise Rejected("no point satisfies the hypotheses") from error
    is_positive = interval[0] <= 0 and Signs(goal.hypotheses).of(value) <= POSITIVE
    facts = [compare(x, ">")] if is_positive else []
    for side, end in zip((1, -1), map(float, interval), strict=True):
        if not math.isfinite(end) or (is_positive and side == 1):
            continue
        turns = round(end / math.pi * _PARTS_OF_PI)
        if turns and value.is_polynomial and math.isclose(end, turns * math.pi / _PARTS_OF_PI, rel_tol=1e-12):
            # A rounded limit would take in a pole or a zero of a circular function.
            margin = side * (x - fmpq(turns, _PARTS_OF_PI) * PI)
            strict = showing(goal, compare(substitute(margin, {x: value}), ">"))
            facts.append(compare(margin, ">" if attempt.search.prove(strict, Effort.TRIVIAL) else ">="))
        else:
            slack = 0 if (end * 16).is_integer() else (abs(end) + 1e-6) * (1e-4 if free_variables(value) else 1e-8)
            limit = simplest_between(*sorted(end - side * slack * k for k in (1, 2)))
            is_unattained = height_of(value) is num(abs(limit)) and FUNCTIONS[value.op].is_rising
            facts.append(compare(side * (x - limit), ">" if is_unattained else ">="))
    return facts


def by_reciprocal(goal: Goal, attempt: Attempt) -> Proof | None:
    """Substitutes 1/x for the only variable. A goal that is tight at infinity becomes tight at 0, where slopes work."""
    (x,), t = unknowns(goal), var("#reciprocal")
    low, high = attempt.samples(goal).sides[x]
    if x is t or math.isfinite(high - low) or low < 0 < high:
        return None
    direction, facts = (1 if low >= 0 else -1), []
    for hypothesis in goal.hypotheses:
        side, limit = limit_on(hypothesis, x) or (0, x)
        if side == direction and limit.op == "num" and direction * limit.value > 0:
            facts.append(compare(direction * (1 / limit - t), hypothesis.op))
    rewrite = {goal.conclusion: _without(x, 1, 1 / t, False, goal.conclusion)}.get
    return in_new_variables(goal, attempt, {t: 1 / x}, rewrite, (compare(direction * t, ">"), *facts))


def toward_singular_end(goal: Goal, attempt: Attempt, end: Term, direction: int) -> Proof | None:
    """Substitutes end ± exp(-t) for the only variable, at an end where the term is undefined, as x*log(x) is at 0."""
    (x,), t = unknowns(goal), var("#depth")
    rewrite = {goal.conclusion: substitute(goal.conclusion, {x: end + direction * Term("exp", (-t,))})}.get
    return None if x is t else in_new_variables(goal, attempt, {t: -Term("log", (direction * (x - end),))}, rewrite)


def by_logarithms(goal: Goal, attempt: Attempt) -> Proof | None:
    """Compares the one summand that is a product of powers with the rest, or two such products, by logarithms."""
    summands = opened(goal.conclusion.args[0])
    powers = [part for part in summands if any(map(_is_power, atoms(part)))]
    if len(summands) < 2 or not (len(powers) == 1 or len(powers) == len(summands) == 2):
        return None
    sides = powers[0], add(part for part in summands if part is not powers[0])
    larger, smaller = sorted(sides, key=attempt.samples(goal).sign, reverse=True)
    if attempt.samples(goal).sign(smaller) != -1:
        return None
    a, b = fresh_variables(goal, 2)
    values, relation = {a: larger, b: -smaller}, goal.conclusion.op
    facts = compare(a, ">"), compare(b, ">"), compare(Term("log", (a,)) - Term("log", (b,)), relation)
    lemmas = {substitute(fact, values): fact for fact in facts}
    return by_pattern(goal, attempt, values, lemmas, compare(a - b, relation), by_contraposition)


def _is_power(atom: Term) -> bool:
    return is_symbolic_power(atom) or (atom.op == "exp" and not is_polynomial(atom.args[0]))


def by_inner_argument(goal: Goal, attempt: Attempt) -> Proof | None:
    """Makes a new variable of an argument such as x - y, x^2 + y^2 or x/c, and eliminates one of the old variables."""
    arguments = [f.args[0] for f in functions_in(goal.conclusion) if not functions_in(f.args[0])]
    alone = variables_in(*(argument for argument in arguments if len(free_variables(argument)) == 1))
    if len(set(arguments)) > 2 * len(variables_in(*arguments)):
        return None
    (t,) = fresh_variables(goal, 1)
    for argument in dict.fromkeys(arguments):
        for x, degree, value, power in _solutions(argument, t):
            is_linear = degree == 1 and is_polynomial(power, value)
            rewrite = partial(_in_terms_of, {value: t}, x, degree, power, is_linear)
            conclusion = None if x in alone else rewrite(goal.conclusion)
            if conclusion is None:
                continue
            is_tied = not free_variables(conclusion).isdisjoint(free_variables(argument))
            frees_functions = len(enclosed_variables(conclusion)) < len(enclosed_variables(goal.conclusion))
            is_plain = is_polynomial(power, value) and (degree == 1 or frees_functions)
            if is_plain or len(conclusion.names) < len(goal.conclusion.names):
                facts = (compare(power, ">="),) if is_tied and degree % 2 == 0 else ()
                return in_new_variables(goal, attempt, {t: value}, rewrite, facts)
    return None


def _solutions(argument: Term, t: Term) -> Iterator[tuple[Term, int, Term, Term]]:
    """Solves for a variable x in the argument. Yields x, a power k, the term that t stands for, and x^k in t."""
    is_root = argument.op == "pow" and argument.args[1] is num(fmpq(1, 2))
    ring, numerator, denominator = fraction(argument.args[0] if is_root else argument)
    if len(free_variables(argument)) < 2 or any(atom.op != "var" for atom in ring.atoms):
        return
    if denominator.is_one() and not is_root:
        numerator -= numerator[(0,) * len(ring.atoms)]
    for x in variables_in(ring.term(numerator)):
        rest, *middle, leading = coefficients(numerator, ring.atoms.index(x))
        if all(part.is_zero() for part in middle) and x not in free_variables(ring.term(denominator)):
            scale, below = 1 if is_root else leading.leading_coefficient(), ring.term(denominator)
            power = ((t**2 if is_root else t) * below - ring.term(rest / scale)) / ring.term(leading / scale)
            yield x, len(middle) + 1, argument if is_root else ring.term(numerator / scale) / below, power


def _in_terms_of(
    named: dict[Term, Term], x: Term, degree: int, power: Term, as_written: bool, term: Term
) -> Term | None:
    return _without(x, degree, power, as_written, substitute(term, named))


def _without(x: Term, degree: int, power: Term, as_written: bool, term: Term) -> Term | None:
    """`term` with `power` for x^degree, if that removes x. With `as_written`, only polynomial sums are expanded."""
    if x not in free_variables(term):
        return term
    if term is x:
        return power if degree == 1 else None
    if is_condition(term) or is_atom(term) or (as_written and not (term.op == "add" and is_polynomial(term))):
        parts = tuple(_without(x, degree, power, as_written, part) for part in term.args)
        return None if None in parts else Term(term.op, tuple(filter(None, parts)))
    ring = Ring(term, x)
    inner = {atom: _without(x, degree, power, as_written, atom) for atom in ring.atoms if atom is not x}
    sides = []
    for side in ring.ratio(term):
        found = [(k, ring.term(c)) for k, c in enumerate(coefficients(side, ring.atoms.index(x))) if not c.is_zero()]
        if None in inner.values() or any(k % degree for k, _ in found):
            return None
        known = {atom: new for atom, new in inner.items() if new}
        sides.append(add(substitute(c, known) * (power ** (k // degree) if k else 1) for k, c in found))
    return cancelled(sides[0] / sides[1])


def as_variables(goal: Goal, attempt: Attempt, terms: list[Term], keep_all: bool = False) -> Proof | None:
    """Puts new variables for `terms`. Drops hypotheses on lost variables, or with `keep_all` only transcendental
    ones."""
    replacements = dict(zip(terms, fresh_variables(goal, len(terms)), strict=True))
    lost = free_variables(goal.conclusion) - free_variables(substitute(goal.conclusion, replacements))

    def rewrite(condition: Term) -> Term | None:
        renamed = substitute(condition, replacements)
        return renamed if (is_algebraic(renamed) if keep_all else lost.isdisjoint(free_variables(renamed))) else None

    return in_new_variables(goal, attempt, {x: term for term, x in replacements.items()}, rewrite)


def by_free_functions(goal: Goal, attempt: Attempt) -> Proof | None:
    """Replaces each transcendental function by a new variable, of which only the range is known."""
    opaque = [atom for atom in atoms(goal.conclusion) if not is_algebraic(atom)]
    return as_variables(goal, attempt, opaque) if opaque else None


def by_exponential_variables(goal: Goal, attempt: Attempt) -> Proof | None:
    """Replaces an exponential by a new variable, if its own variables occur nowhere else in the conclusion."""
    for function in functions_in(goal.conclusion):
        if function.op == "exp" and not functions_in(function.args[0]):
            rest = substitute(goal.conclusion, {function: Term("pi")})
            if free_variables(function).isdisjoint(free_variables(rest)):
                return as_variables(goal, attempt, [function])
    return None
