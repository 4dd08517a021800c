"""Brings a polynomial goal to the form that the kernel's cell decomposition decides.

That needs strict hypotheses, a weak conclusion and no equation. The boundary of each weak hypothesis becomes a goal
with one variable fewer.
"""

from dataclasses import replace

from flint import fmpq

from lyapsym.kernel.algebra import identity, polynomials
from lyapsym.kernel.cells import cells, open_counterexample
from lyapsym.kernel.coordinates import halve
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import cases
from lyapsym.kernel.polynomials import ring_of
from lyapsym.kernel.signs import POSITIVE, Signs
from lyapsym.kernel.terms import ONE, Term, compare, num
from lyapsym.prove.search import Method, Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.steps import by_signs, dropping, is_easy, with_lemmas

_MAX_VARIABLES = 7
_SLACK = fmpq(1, 2**10)


def even_variables(goal: Goal) -> list[Term]:
    monomials = [powers for polynomial in polynomials(goal) for powers in polynomial.monoms()]
    columns = zip(ring_of(goal).atoms, zip(*monomials, strict=True), strict=False)
    return [atom for atom, powers in columns if any(powers) and not any(power % 2 for power in powers)]


def by_halving(goal: Goal, variable: Term, search: Search, then: Method | None = None) -> Proof | None:
    return search.restoring({variable.value: variable ** fmpq(1, 2)}).apply(goal, halve, variable.value, then=then)


def by_cells(goal: Goal, search: Search) -> Proof | None:
    if len(ring_of(goal).atoms) > _MAX_VARIABLES:
        return None
    search.charge(2e-4 + 2e-5 * sum(map(len, polynomials(goal))))
    if any(hypothesis.op == "==" for hypothesis in goal.hypotheses):
        return None
    if goal.conclusion.op == ">":
        return _with_margin(goal, search)
    weak = next((hypothesis for hypothesis in goal.hypotheses if hypothesis.op == ">="), None)
    if weak is not None:
        return _without_boundary(goal, weak, search)
    if even := even_variables(goal):
        return by_halving(goal, even[0], search, by_cells)
    try:
        sample = open_counterexample(goal, search.charge)
    except Rejected:
        return None
    if sample is None:
        return Proof(cells.__name__)
    search.suggest({ring_of(goal).atoms[index].value: num(value) for index, value in sample.items()})
    return None


def _with_margin(goal: Goal, search: Search) -> Proof | None:
    """Proves p > 0 from p >= a small multiple of a term that is evidently positive."""
    ring, signs, (term,) = ring_of(goal), Signs(goal.hypotheses), goal.conclusion.args
    monomials = [ring.term(ring.context.term(abs(c), powers)) for powers, c in ring.polynomial(term).terms()]
    candidates = [*reversed(monomials), ONE, *(h.args[0] for h in goal.hypotheses if h.op == ">")]
    for margin in [candidate for candidate in candidates if signs.of(candidate) == POSITIVE][:4]:
        small = as_written("mul", [num(_SLACK), margin])
        lemma = compare(term - small, ">=")
        expression = as_written("add", [lemma.args[0], small])
        if proof := search.aside(search.work_left()).apply(goal, identity, expression, (lemma,)):
            return proof
    return None


def _without_boundary(goal: Goal, weak: Term, search: Search) -> Proof | None:
    (term,) = weak.args
    polynomial = ring_of(goal).polynomial(term)
    others = tuple(h for h in goal.hypotheses if h is not weak and h.op in (">=", ">", "!="))
    if Signs(goal.hypotheses).of(term) == POSITIVE:
        return with_lemmas([(compare(term, ">"), by_signs)], dropping(weak, then=by_cells))(goal, search)
    if len(polynomial) > 1 and is_easy(replace(goal, hypotheses=others), weak, search):
        return dropping(weak, then=by_cells)(goal, search)
    widened = as_written("add", [term, num(_SLACK)])
    ways: list[Method] = [
        lambda goal, search: search.branch(goal, cases, (compare(term, ">"),), None, dropping(weak, then=by_cells))
    ]
    if polynomial.total_degree() > 1:
        is_solvable = any(0 < degree <= 2 for degree in polynomial.degrees())
        relaxed = with_lemmas([(compare(widened, ">"), by_signs)], dropping(weak, then=by_cells))
        ways.insert(is_solvable, relaxed)
    return next(filter(None, (way(goal, search) for way in ways)), None)
