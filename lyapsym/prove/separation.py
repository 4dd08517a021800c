"""Proves that a sum is non-negative part by part, where the parts share no variable but parameters."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, product

from flint import fmpq

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.evaluate import sign, value
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import ring_of
from lyapsym.kernel.terms import ZERO, Term, add, compare, num, substitute, var, variables
from lyapsym.prove.rounding import folded
from lyapsym.prove.search import Search
from lyapsym.prove.shifting import as_written

_LIKELY_MINIMISERS = [num(fmpq(p, 2)) for p in (0, 2, -2, 4, 1, -4, 6)]
_MAX_POINTS = 50
_MAX_MONOMIALS = 400
_MAX_PARAMETERS = 2


def linked_groups(names: Iterable[set[str]]) -> list[tuple[int, ...]]:
    """The positions of the sets, in groups that share no name."""
    groups: list[tuple[set[str], list[int]]] = []
    for index, own in enumerate(names):
        linked = [group for group in groups if group[0] & own]
        merged = own.union(*(group[0] for group in linked)), [*(i for group in linked for i in group[1]), index]
        groups = [*(group for group in groups if not group[0] & own), merged]
    return sorted(tuple(sorted(indices)) for _, indices in groups)


def by_separation(goal: Goal, search: Search, directions: Iterable[str] = ()) -> Proof | None:
    """In a quadratic form in some `directions`, all the other variables are parameters."""
    if goal.conclusion.op not in (">=", ">") or len(variables(goal.conclusion)) < 2:
        return None
    ring, (term,) = ring_of(goal), goal.conclusion.args
    top, bottom = ring.ratio(term)
    if bottom.is_one() and len(top) <= _MAX_MONOMIALS:
        summands = [ring.term(ring.context.term(c, powers)) for powers, c in top.terms()]
    else:
        summands = _opened(term)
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


def _opened(term: Term) -> list[Term]:
    """The summands of a term, with numbers multiplied into sums."""
    if term.op == "mul" and len(term.args) == 2 and term.args[0].op == "num":
        return [term.args[0] * summand for summand in _opened(term.args[1])]
    return [summand for part in term.args for summand in _opened(part)] if term.op == "add" else [term]


def _by_parts(goal: Goal, parts: list[Term], rest: Term, search: Search) -> Proof | None:
    """Each part takes as much of the constant as it seems to need."""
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
