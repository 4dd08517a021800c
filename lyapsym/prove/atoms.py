"""Turns a goal into a polynomial one: atoms become variables that keep their known facts, and denominators go.

Nothing is lost for roots. For a transcendental atom, all but its range is.
"""

import itertools
from collections.abc import Iterable, Iterator
from math import lcm, prod

from lyapsym.kernel.algebra import clear, generalise
from lyapsym.kernel.definedness import surely_defined
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.functions import MAX_ROOT, PIECEWISE, ranges, rising
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import cases, domain, showing
from lyapsym.kernel.polynomials import Polynomial, Ring, is_atom, is_condition, is_integer, is_polynomial, ring_of
from lyapsym.kernel.signs import NONPOSITIVE, POSITIVE, Signs
from lyapsym.kernel.splitting import normalise
from lyapsym.kernel.terms import RELATIONS, Term, compare, subterms, variables
from lyapsym.prove.search import Method, Search
from lyapsym.prove.steps import applying, given, keeping, with_lemmas
from lyapsym.prove.system import AUXILIARY

_MOST_ORDERED = 12


def is_transcendental(*roots: Term) -> bool:
    return any(
        is_atom(term) and not is_condition(term) and term.op not in ("var", *PIECEWISE) and not is_root(term)
        for term in subterms(*roots)
    )


def is_root(term: Term) -> bool:
    return term.op == "pow" and term.args[1].op == "num" and 1 < term.args[1].value.q < MAX_ROOT


def degree_of_roots(term: Term) -> int:
    """The factor by which the degree of a term may grow when its roots are removed by squaring."""
    orders: dict[Term, int] = {}
    for root in filter(is_root, subterms(term)):
        if root.names:
            orders[root.args[0]] = lcm(orders.get(root.args[0], 1), int(root.args[1].value.q))
    return prod(orders.values())


def by_atoms(goal: Goal, search: Search, with_tangents: bool = False) -> Proof | None:
    terms = surely_defined(goal)
    search.charge(2e-5 * len(terms) + 5e-6 * len(terms) * sum(map(is_atom, terms)))
    named = applying(normalise, then=applying(ranges, with_tangents, then=_by_naming))
    method = applying(domain, then=named if any(atom.op != "var" for atom in ring_of(goal).atoms) else _by_clearing)
    signs = Signs(goal.hypotheses)
    lemmas = []
    for term in terms:
        if term.op == "pow" and term.args[1].op != "num" and not signs.of(term.args[0]) <= NONPOSITIVE:
            # The laws of symbolic powers need a positive base.
            positive = compare(term.args[0], ">")
            if signs.of(term.args[0]) != POSITIVE:
                return search.apply(goal, cases, positive, then=lambda g, s: by_atoms(g, s, with_tangents))
        if with_tangents and term.op in ("exp", "log"):
            lemmas += _signs_of(term.args[0] - (1 if term.op == "log" else 0), goal, search)
    for pair in _ordered_values(goal, terms):
        method = _knowing_order(pair, method)
    return with_lemmas(lemmas, method)(goal, search)


def _ordered_values(goal: Goal, terms: Iterable[Term]) -> Iterator[tuple[Term, Term]]:
    """Yields pairs of values of one rising function, such as exp(x) and exp(y), where a hypothesis says x >= y."""
    values = [t for t in terms if t.op in FUNCTIONS and FUNCTIONS[t.op].is_rising and t.args[0].is_polynomial]
    orders = [h.args[0] for h in goal.hypotheses if h.op in (">=", ">") and h.is_polynomial and len(h.names) > 1]
    if orders and 1 < len(values) <= _MOST_ORDERED:
        ring = Ring(*orders, *(value.args[0] for value in values))
        for larger, smaller in itertools.permutations(values, 2):
            gap = ring.polynomial(larger.args[0] - smaller.args[0])
            alike = (p for p in map(ring.polynomial, orders) if larger.op == smaller.op and _is_multiple(p, gap))
            if any(p.leading_coefficient() * gap.leading_coefficient() > 0 for p in alike):
                yield larger, smaller


def _knowing_order(pair: tuple[Term, Term], then: Method) -> Method:
    return lambda goal, search: search.branch(goal, rising, pair, then, _from_polynomial_hypotheses)


def _signs_of(term: Term, goal: Goal, search: Search) -> list[tuple[Term, Method]]:
    """A list of the strongest easily proved lemma on the sign of a polynomial term, or an empty list."""
    for lemma in (compare(side, op) for op in (">", ">=") for side in (term, -term)) if is_polynomial(term) else ():
        if proof := _from_polynomial_hypotheses(showing(goal, lemma), search.aside()):
            return [(lemma, given(proof))]
    return []


def _from_polynomial_hypotheses(goal: Goal, search: Search) -> Proof | None:
    return keeping(lambda hypothesis: hypothesis.op in RELATIONS and is_polynomial(hypothesis))(goal, search)


def unused_names(goal: Goal) -> Iterator[str]:
    taken = [int(name[1:]) for name in variables(*goal.hypotheses, goal.conclusion) if name.startswith(AUXILIARY)]
    return (f"{AUXILIARY}{n}" for n in itertools.count(max(taken, default=0) + 1))


def _by_naming(goal: Goal, search: Search) -> Proof | None:
    atoms = {atom for atom in ring_of(goal).atoms if atom.op != "var"}
    conditions = (*goal.hypotheses, goal.conclusion)
    inner_first = (term for term in subterms(*conditions) if term in atoms)
    names = tuple(zip(unused_names(goal), inner_first, strict=False))
    return search.apply(goal, generalise, names, then=_by_clearing) if names else _by_clearing(goal, search)


def _by_clearing(goal: Goal, search: Search) -> Proof | None:
    conditions = (*goal.hypotheses, goal.conclusion)
    if is_polynomial(*conditions):
        return search.prove(goal)
    ring, terms = ring_of(goal), list(subterms(*conditions))
    ratios = [ring.ratio(term.args[0]) for term in terms if term.op in (">=", ">")]
    search.charge(1e-3 + 4e-5 * sum(len(top) + len(bottom) for top, bottom in ratios))
    written = [t.args[0] for t in terms if t.op == "pow" and is_integer(t.args[1]) and t.args[1].value < 0]
    factors = {str(f): f for _, bottom in ratios for f, count in bottom.factor()[1] if count % 2}
    proofs: dict[Term, Proof] = {}
    for factor in factors.values():
        # As the user wrote it, a factor often shows its sign.
        forms = [t for t in written if is_polynomial(t) and _is_multiple(ring.polynomial(t), factor)]
        term = forms[0] if forms else ring.term(factor)
        for side in (term, -term):
            if proof := _from_polynomial_hypotheses(showing(goal, compare(side, ">=")), search.aside()):
                proofs[side] = proof
                break
    return search.branch(goal, clear, (tuple(proofs),), None, lambda need, _: proofs[need.conclusion.args[0]])


def _is_multiple(first: Polynomial, second: Polynomial) -> bool:
    return not first.is_zero() and first * second.leading_coefficient() == second * first.leading_coefficient()
