"""Proves that a sum is non-negative part by part, where the parts share no variable but parameters."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, product

from flint import fmpq

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.evaluate import sign, value
from lyapsym.kernel.functions import superadditive
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import ring_of
from lyapsym.kernel.signs import NONPOSITIVE, Signs
from lyapsym.kernel.terms import ONE, ZERO, Term, add, compare, num, substitute, var, variables
from lyapsym.prove.search import Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.simple_numbers import folded
from lyapsym.prove.steps import applying, dropping, equal_to, keeping, with_lemmas

_LIKELY_MINIMISERS = [num(fmpq(p, 2)) for p in (0, 2, -2, 4, 1, -4, 6)]
_MAX_POINTS = 50
_MAX_MONOMIALS = 400
_MAX_PARAMETERS = 2
_MANY_VARIABLES = 3


def linked_groups(names: Iterable[set[str]]) -> list[tuple[int, ...]]:
    """The positions of the sets, in groups that share no name."""
    groups: list[tuple[set[str], list[int]]] = []
    for index, own in enumerate(names):
        linked = [group for group in groups if group[0] & own]
        merged = own.union(*(group[0] for group in linked)), [*(i for group in linked for i in group[1]), index]
        groups = [*(group for group in groups if not group[0] & own), merged]
    return sorted(tuple(sorted(indices)) for _, indices in groups)


def by_separation(goal: Goal, search: Search, directions: Iterable[str] = ()) -> Proof | None:
    """Splits the conclusion into parts with separate variables. They may share those that are not `directions`, or up
    to two that the hypotheses mention."""
    if goal.conclusion.op not in (">=", ">") or len(variables(goal.conclusion)) < 2:
        return None
    ring, (term,) = ring_of(goal), goal.conclusion.args
    top, bottom = ring.ratio(term)
    if bottom.is_one() and len(top) <= _MAX_MONOMIALS:
        summands = [ring.term(ring.context.term(c, powers)) for powers, c in top.terms()]
    else:
        summands = opened(term)
    names = [set(variables(summand)) for summand in summands]
    bounded = set(variables(*goal.hypotheses))
    counts = Counter(name for own in names for name in sorted(own & bounded))
    parameters = [name for name, _ in counts.most_common(_MAX_PARAMETERS)]
    sharings = [set(parameters[:count]) for count in range(len(parameters) + 1)]
    for shared in [set(goal.conclusion.names).difference(directions), *sharings]:
        groups = [group for group in linked_groups(own - shared for own in names) if names[group[0]] - shared]
        if len(groups) > 1:
            rest = add(summand for summand, own in zip(summands, names, strict=True) if own <= shared)
            return _by_parts(goal, [add(summands[index] for index in group) for group in groups], rest, search)
    return None


def opened(term: Term) -> list[Term]:
    """The summands of a term, with numbers multiplied into sums."""
    if term.op == "mul" and len(term.args) == 2 and term.args[0].op == "num":
        return [term.args[0] * summand for summand in opened(term.args[1])]
    return [summand for part in term.args for summand in opened(part)] if term.op == "add" else [term]


def _by_parts(goal: Goal, parts: list[Term], rest: Term, search: Search) -> Proof | None:
    """Proves each part non-negative, after giving it as much of the constant `rest` as it seems to need."""
    floors = [_least_value(part, goal) if not variables(rest) and rest is not ZERO else ZERO for part in parts]
    terms = [rest + add(floors), *(part - floor for part, floor in zip(parts, floors, strict=True))]
    lemmas = (compare(terms[0], goal.conclusion.op), *(compare(term, ">=") for term in terms[1:]))
    return search.unheard().apply(goal, identity, as_written("add", terms), lemmas)


def _least_value(part: Term, goal: Goal) -> Term:
    names = variables(part)
    least: tuple[fmpq, dict[str, Term]] | None = None
    for values in islice(product(_LIKELY_MINIMISERS, repeat=len(names)), _MAX_POINTS):
        point = dict(zip(names, values, strict=True))
        found = value(part, point)
        is_lower = found is not None and (least is None or sign(found - least[0]) == -1)
        if is_lower and value(Term("and", goal.hypotheses), point) is not False:
            least = found, point
    return ZERO if least is None else folded(substitute(part, {var(name): x for name, x in least[1].items()}))


def by_superadditivity(goal: Goal, search: Search) -> Proof | None:
    """Bounds a power of a separable sum from below by the sum of the powers, which is separable too."""
    if goal.conclusion.op != ">=" or len(goal.conclusion.names) < _MANY_VARIABLES:
        return None
    summands = opened(goal.conclusion.args[0])
    for position, summand in enumerate(summands):
        weight, power = summand.args if summand.op == "mul" and len(summand.args) == 2 else (ONE, summand)
        if weight.op != "num" or weight.value <= 0 or power.op != "pow" or power.args[1].op != "num":
            continue
        inner, exponent = opened(power.args[0]), power.args[1]
        groups = linked_groups(set(term.names) for term in inner)
        if exponent.value > 1 and len(groups) >= _MANY_VARIABLES:
            parts = tuple(add(inner[index] for index in group) for group in groups)
            powers = add(part**exponent for part in parts)
            rest = add([*summands[:position], weight * powers, *summands[position + 1 :]])
            expression = as_written("add", [as_written("mul", [weight, power - powers]), rest])
            finish = applying(identity, expression, (compare(rest, ">="),), then=keeping(goal.hypotheses.__contains__))
            return search.unheard().branch(goal, superadditive, (power, parts), finish)
    return None


def by_weakening(goal: Goal, search: Search) -> Proof | None:
    """Weakens a hypothesis to the conclusion's variables: x^2 + y^2 + z^2 <= 1 becomes x^2 <= 1."""
    wanted = goal.conclusion.names
    for hypothesis in goal.hypotheses if wanted else ():
        if hypothesis.op not in (">=", ">") or len(hypothesis.names - wanted) < _MANY_VARIABLES - 1:
            continue
        summands, signs = opened(hypothesis.args[0]), Signs(goal.hypotheses)
        foreign = [s for s in summands if s.names and not s.names & wanted and signs.of(s) <= NONPOSITIVE]
        rest = add(summand for summand in summands if summand not in foreign)
        if len(hypothesis.names - rest.names) >= _MANY_VARIABLES - 1:
            expression = as_written("add", [hypothesis.args[0], *(-summand for summand in foreign)])
            lemma = compare(rest, hypothesis.op), equal_to(expression)
            return with_lemmas([lemma], dropping(hypothesis))(goal, search.unheard())
    return None
