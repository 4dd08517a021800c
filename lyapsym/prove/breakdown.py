"""Splits a goal by its connectives, equations and piecewise functions, and passes on the parts to other methods."""

import math
import time
from contextlib import suppress
from dataclasses import replace

from lyapsym.kernel.algebra import compute
from lyapsym.kernel.definedness import surely_defined
from lyapsym.kernel.functions import PIECEWISE, pieces
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import alternatives, both, either, keep
from lyapsym.kernel.polynomials import atoms, is_polynomial, ring_of
from lyapsym.kernel.signs import Signs
from lyapsym.kernel.terms import FALSE, RELATIONS, ZERO, Term, negate, subterms, variables
from lyapsym.prove.atoms import by_atoms, degree_of_roots, is_transcendental
from lyapsym.prove.combination import by_combination
from lyapsym.prove.equalities import equality_step
from lyapsym.prove.lone_atoms import by_lone_logarithm
from lyapsym.prove.polynomial import prove_polynomial
from lyapsym.prove.search import CLOCK_SLACK, Effort, Method, Search
from lyapsym.prove.separation import by_separation, by_superadditivity, by_weakening, linked_groups
from lyapsym.prove.solvers import analytically, with_squares, with_z3
from lyapsym.prove.steps import attempt, by_signs, dropping, equal_to, keeping, with_lemmas

_MAX_DEPTH = 60
_SHARE_OF_A_SHORTCUT = 0.8
_SHARE_OF_CALCULUS = 0.4
_SHARE_OF_A_GUESS = 0.25
_HIGH_DEGREE = 8


def new_search(
    effort: Effort,
    work: float | None = None,
    patience: float = 0.1,
    solvers: tuple[Method, ...] = (with_squares, with_z3),
    analysis: Method | None = analytically,
) -> Search:
    """A search that runs in this process. Nothing can stop a solver that overruns here, so callers use `Prover`."""
    work = effort.value if work is None else work
    deadline = time.process_time() + CLOCK_SLACK * work + 1
    search = Search(effort, deadline, solve, solvers, analysis, work_limit=work, patience=patience)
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
        return _by_disjunct(goal, search)
    names = [set(variables(condition)) for condition in (conclusion, *goal.hypotheses)]
    if not all(names[conclusion is FALSE :]) and (proof := search.apply(goal, compute)):
        return proof
    relevant, *others = linked_groups(names)
    if len(others) > (conclusion is FALSE):
        return _by_groups(goal, [tuple(i - 1 for i in group if i) for group in (relevant, *others)], search)
    if step := equality_step(goal, search):
        return step(goal, search)
    if proof := attempt(by_combination, goal, search.limited(_SHARE_OF_A_GUESS * search.work_left())):
        return proof
    for method in (_by_plain_hypotheses, by_weakening, by_superadditivity):
        if proof := attempt(method, goal, search.limited(_SHARE_OF_A_SHORTCUT * search.work_left())):
            return proof
    choices = [(len(h.args), index) for index, h in enumerate(goal.hypotheses) if h.op == "or"]
    if choices:
        signs = Signs(goal.hypotheses)
        idle = [h for h in goal.hypotheses if h.op == "or" and is_polynomial(h) and not signs.possible(negate(h))]
        return dropping(*idle)(goal, search) if idle else search.apply(goal, alternatives, min(choices)[1])
    if is_polynomial(*goal.hypotheses, conclusion):
        return prove_polynomial(goal, search)
    return _by_functions(goal, search)


def _by_disjunct(goal: Goal, search: Search) -> Proof | None:
    """Proves a disjunction: first tries each part alone, and then the last part with the others assumed false."""
    parts = goal.conclusion.args
    alone = keeping(goal.hypotheses.__contains__)
    for index, part in enumerate(parts):
        brief = search.aside(search.patience)
        if is_transcendental(part):
            brief = replace(brief, analysis=search.analysis)
        if part.op in RELATIONS and (proof := brief.apply(goal, either, index, then=alone)):
            return proof
    return search.apply(goal, either, len(parts) - 1)


def _by_groups(goal: Goal, groups: list[tuple[int, ...]], search: Search) -> Proof | None:
    """Proves the goal from the first group of hypotheses, or else shows that another group contradicts itself."""
    absurd = None
    if goal.conclusion is not FALSE:
        if proof := search.apply(goal, keep, groups[0]):
            return proof
        absurd, search = with_lemmas([(FALSE, None)], by_signs), replace(search, analysis=None)
    return next(filter(None, (search.apply(goal, keep, group, then=absurd) for group in groups[1:])), None)


def _by_plain_hypotheses(goal: Goal, search: Search) -> Proof | None:
    """Tries to do without the hypotheses that bring cases or atoms of their own."""
    if all(hypothesis.op in RELATIONS and hypothesis.is_polynomial for hypothesis in goal.hypotheses):
        return None
    known = set(subterms(goal.conclusion))

    def is_plain(hypothesis: Term) -> bool:
        return hypothesis.op in RELATIONS and all(atom.op == "var" or atom in known for atom in atoms(hypothesis))

    if goal.conclusion is FALSE or all(map(is_plain, goal.hypotheses)):
        return None
    return keeping(is_plain)(goal, search.aside())


def _by_calculus_of_roots(goal: Goal, search: Search) -> Proof | None:
    if not (search.solvers and degree_of_roots(goal.conclusion) >= _HIGH_DEGREE):
        return None
    return analytically(goal, search.exact(_SHARE_OF_CALCULUS * search.work_left()))


def _by_functions(goal: Goal, search: Search) -> Proof | None:
    conditions = (goal.conclusion, *goal.hypotheses)
    # A goal that is too large to expand may still split into pieces, or yield to analysis.
    with suppress(Rejected):
        if goal.conclusion.op in ("==", ">=") and ring_of(goal).ratio(goal.conclusion.args[0])[0].is_zero():
            return equal_to(ZERO)(goal, search)
        if proof := by_separation(goal, search):
            return proof
    defined = set(surely_defined(goal))
    for term in subterms(*conditions):
        if term.op in PIECEWISE and term in defined:
            return search.apply(goal, pieces, term)
    if not is_transcendental(*conditions):
        return _by_calculus_of_roots(goal, search) or by_atoms(goal, search)
    if proof := attempt(by_lone_logarithm, goal, search.aside()):
        return proof
    first = search.within(Effort.QUICK) if search.analysis else search
    with suppress(Rejected):
        if proof := by_atoms(goal, replace(first, analysis=None)) or by_atoms(goal, search.aside(), with_tangents=True):
            return proof
    return search.analysis(goal, search) if search.analysis and not search.exhausted() else None
