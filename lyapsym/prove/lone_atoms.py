"""Replaces an atom such as log(2/delta) by a bounded variable, if its variables are nowhere else in a conclusion."""

import math

from flint import fmpq

from lyapsym.kernel.algebra import generalise
from lyapsym.kernel.definedness import conjuncts
from lyapsym.kernel.enclosure import Empty, Enclosure, bounds
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.terms import Term, compare, num, substitute, subterms, var
from lyapsym.prove.atoms import by_atoms, unused_names
from lyapsym.prove.search import Search
from lyapsym.prove.steps import applying, keeping, with_lemmas

_MARGIN = 0.8
"""The share of the logarithm's least value that is claimed. A bound this far from the best is quick to prove."""


def by_lone_logarithm(goal: Goal, search: Search) -> Proof | None:
    """Proves a positive lower bound on the conclusion's only logarithm, and then puts a variable in its place."""
    logarithms = [term for term in subterms(goal.conclusion) if term.op == "log" and term.names]
    if len(logarithms) != 1:
        return None
    (atom,), name = logarithms, next(unused_names(goal))
    own = set(atom.names)
    if not own.isdisjoint(substitute(goal.conclusion, {atom: var(name)}).names):
        return None
    try:
        least = _MARGIN * float(Enclosure(bounds(conjuncts(*goal.hypotheses)))(atom)[0])
    except Empty:
        return None
    if not 0 < least < math.inf:
        return None

    def is_own(hypothesis: Term) -> bool:
        return own.issuperset(hypothesis.names)

    def by_tangents(lemma: Goal, search: Search) -> Proof | None:
        if not (proof := search.ledger.proofs.get(lemma)) and (proof := by_atoms(lemma, search, with_tangents=True)):
            search.ledger.proofs[lemma] = proof
        return proof

    bound = compare(atom - num(fmpq(2) ** math.floor(math.log2(least))), ">=")
    rest = applying(generalise, ((name, atom),))
    return with_lemmas([(bound, keeping(is_own, by_tangents))], rest)(goal, search)
