"""Takes any goal apart by its logic, its equations and its pieces, down to the methods that finish it."""

import math
import time
from dataclasses import replace

from lyapsym.kernel.algebra import compute
from lyapsym.kernel.definedness import surely_defined
from lyapsym.kernel.functions import PIECEWISE, pieces
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import alternatives, both, either, keep
from lyapsym.kernel.polynomials import atoms, is_polynomial, ring_of
from lyapsym.kernel.signs import Signs
from lyapsym.kernel.terms import FALSE, RELATIONS, ZERO, Term, negate, subterms, variables
from lyapsym.prove.atoms import by_atoms, is_transcendental
from lyapsym.prove.equalities import equality_step
from lyapsym.prove.polynomial import prove_polynomial
from lyapsym.prove.search import CLOCK_SLACK, Effort, Method, Search
from lyapsym.prove.solvers import analytically, with_squares, with_z3
from lyapsym.prove.steps import by_signs, dropping, equal_to, keeping, with_lemmas

_MAX_DEPTH = 60


def new_search(
    effort: Effort,
    work: float | None = None,
    solvers: tuple[Method, ...] = (with_z3, with_squares),
    analysis: Method | None = analytically,
) -> Search:
    """A search in this process. Nothing can stop a solver that overruns here, so products go through `Prover`."""
    work = effort.value if work is None else work
    deadline = time.process_time() + CLOCK_SLACK * work + 1
    search = Search(effort, deadline, solve, solvers, analysis, work_limit=work)
    return search.exact(work) if effort is Effort.TRIVIAL else search


def solve(goal: Goal, search: Search) -> Proof | None:
    ledger, allowed = search.ledger, search.work_left()
    if goal in ledger.proofs:
        return ledger.proofs[goal]
    means = (
        goal,
        search.solvers,
        search.analysis,
        search.effort if search.solvers else None,
        search.suggest,
        search.guesses,
    )
    if allowed < 2 * ledger.failures.get(means, 0) or search.depth > _MAX_DEPTH:
        return None
    ledger.failures[means] = math.inf  # A goal is no lemma to itself.
    try:
        proof = by_signs(goal, search) or _take_apart(goal, search)
    except Rejected:
        proof = None
    finally:
        del ledger.failures[means]
    if proof is None:
        ledger.failures[means] = allowed
    else:
        ledger.proofs[goal] = proof
    return proof


def _take_apart(goal: Goal, search: Search) -> Proof | None:
    search.charge(3e-4 + 1e-4 * len(goal.hypotheses))
    conclusion = goal.conclusion
    if any(hypothesis.op == "and" for hypothesis in goal.hypotheses):
        return with_lemmas([(Term("and"), by_signs)])(goal, search)
    if conclusion.op == "and":
        return search.apply(goal, both)
    if conclusion.op == "or" and conclusion is not FALSE:
        return search.apply(goal, either, len(conclusion.args) - 1)
    names = [set(variables(condition)) for condition in (conclusion, *goal.hypotheses)]
    if not all(names[conclusion is FALSE :]) and (proof := search.apply(goal, compute)):
        return proof
    groups = _independent_groups(names)
    if len(groups) > 1 or (groups and conclusion is not FALSE and not _touches(groups[0], names)):
        return _by_groups(goal, groups, names, search)
    if step := equality_step(goal, search):
        return step(goal, search)
    if proof := _by_plain_hypotheses(goal, search):
        return proof
    choices = [(len(h.args), index) for index, h in enumerate(goal.hypotheses) if h.op == "or"]
    if choices:
        signs = Signs(goal.hypotheses)
        idle = [h for h in goal.hypotheses if h.op == "or" and is_polynomial(h) and not signs.possible(negate(h))]
        return dropping(*idle)(goal, search) if idle else search.apply(goal, alternatives, min(choices)[1])
    if is_polynomial(*goal.hypotheses, conclusion):
        return prove_polynomial(goal, search)
    return _by_functions(goal, search)


def _independent_groups(names: list[set[str]]) -> list[tuple[int, ...]]:
    """The hypotheses, in groups that share no variable. All that bear on the conclusion, `names[0]`, form one."""
    groups: list[tuple[set[str], list[int]]] = [(names[0], [])]
    for index, own in enumerate(names[1:]):
        linked = [group for group in groups if group[0] & own]
        merged = own.union(*(group[0] for group in linked)), [*(i for group in linked for i in group[1]), index]
        groups = [*(group for group in groups if not group[0] & own), merged]
    return [tuple(sorted(indices)) for _, indices in groups if indices]


def _touches(group: tuple[int, ...], names: list[set[str]]) -> bool:
    return any(names[index + 1] & names[0] for index in group)


def _by_groups(goal: Goal, groups: list[tuple[int, ...]], names: list[set[str]], search: Search) -> Proof | None:
    """Only one group bears on the conclusion, but any other may contradict itself."""
    relevant = next((group for group in groups if _touches(group, names)), ())
    if goal.conclusion is not FALSE and (proof := search.apply(goal, keep, relevant)):
        return proof
    absurd = None if goal.conclusion is FALSE else with_lemmas([(FALSE, None)], by_signs)
    if absurd:
        search = replace(search.unheard(), analysis=None)
    attempts = (search.apply(goal, keep, group, then=absurd) for group in groups if group != relevant)
    return next(filter(None, attempts), None)


def _by_plain_hypotheses(goal: Goal, search: Search) -> Proof | None:
    """Tries to do without the hypotheses that bring cases or atoms of their own."""
    known = set(subterms(goal.conclusion))

    def is_plain(hypothesis: Term) -> bool:
        return hypothesis.op in RELATIONS and all(atom.op == "var" or atom in known for atom in atoms(hypothesis))

    if goal.conclusion is FALSE or all(map(is_plain, goal.hypotheses)):
        return None
    return keeping(is_plain)(goal, search.aside())


def _by_functions(goal: Goal, search: Search) -> Proof | None:
    conditions = (goal.conclusion, *goal.hypotheses)
    if goal.conclusion.op in ("==", ">=") and ring_of(goal).ratio(goal.conclusion.args[0])[0].is_zero():
        return equal_to(ZERO)(goal, search)
    defined = set(surely_defined(goal))
    for term in subterms(*conditions):
        if term.op in PIECEWISE and term in defined:
            return search.apply(goal, pieces, term)
    if not is_transcendental(*conditions):
        return by_atoms(goal, search)
    first = search.within(Effort.QUICK) if search.analysis else search
    return (
        by_atoms(goal, replace(first, analysis=None))
        or by_atoms(goal, search.aside(), with_tangents=True)
        or (search.analysis(goal, search) if search.analysis and not search.exhausted() else None)
    )
