"""Adds up hypotheses, such as earlier claims, so that their functions cancel those of the conclusion."""

from lyapsym.kernel.algebra import identity
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import Ring, atoms, coefficients, ring_of
from lyapsym.kernel.terms import Term, compare
from lyapsym.prove.search import Search
from lyapsym.prove.shifting import as_written
from lyapsym.prove.steps import dropping, is_easy


def by_combination(goal: Goal, search: Search) -> Proof | None:
    """Writes the conclusion's term as non-negative multiples of hypotheses, plus a rest without their functions."""
    wanted = _functions(goal.conclusion) if goal.conclusion.op in (">=", ">") else []
    offered = [h for h in goal.hypotheses if h.op in (">=", ">") and not h.is_polynomial]
    offered = [h for h in offered if _functions(h) and set(_functions(h)) <= set(wanted)]
    if not offered:
        return None
    ring, rest, used = ring_of(goal), goal.conclusion.args[0], dict[Term, Term]()
    for hypothesis in sorted(offered, key=lambda h: -len(_functions(h))):
        search.charge(1e-3)
        function, (term,) = _functions(hypothesis)[0], hypothesis.args
        needed, given = _coefficient(ring, rest, function), _coefficient(ring, term, function)
        if needed and given:
            multiple = _cancelled(ring, needed / given)
            if is_easy(goal, compare(multiple, ">="), search):
                used[hypothesis], rest = multiple, _cancelled(ring, rest - multiple * term)
    if not used or not set(_functions(rest)).isdisjoint(_functions(*used)):
        return None
    total = as_written("add", [rest, *(as_written("mul", [multiple, h.args[0]]) for h, multiple in used.items())])
    signs = tuple(compare(multiple, ">=") for multiple in used.values())
    # A strict hypothesis may spare the rest from being strict.
    for op in dict.fromkeys((">=", goal.conclusion.op)):
        last = compare(rest, op)
        if proof := search.guessing().branch(goal, identity, (total, (*signs, last)), dropping(*offered)):
            return proof
    return None


def _functions(*roots: Term) -> list[Term]:
    return [atom for atom in atoms(*roots) if atom.op != "var" and atom.names]


def _cancelled(ring: Ring, term: Term) -> Term:
    top, bottom = ring.ratio(term)
    return ring.term(top) / ring.term(bottom)


def _coefficient(ring: Ring, term: Term, atom: Term) -> Term | None:
    """The coefficient of the atom in the term, or None unless the term has degree 1 in the atom."""
    (top, bottom), index = ring.ratio(term), ring.atoms.index(atom)
    if top.degrees()[index] != 1 or bottom.degrees()[index] > 0:
        return None
    return ring.term(coefficients(top, index)[1]) / ring.term(bottom)
