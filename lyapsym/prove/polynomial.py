"""The order in which methods are tried on a polynomial goal whose hypotheses are relations."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from lyapsym.kernel.algebra import is_open
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, sign
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.logic import contradiction, contrapose
from lyapsym.kernel.roots import isolation_cost, to_line, univariate
from lyapsym.kernel.signs import Signs
from lyapsym.kernel.terms import FALSE, Term, compare, negate
from lyapsym.prove.decomposition import by_cells
from lyapsym.prove.elimination import (
    bound_step,
    by_completing_squares,
    by_discriminant,
    by_factors,
    by_hypothesis,
    by_slope,
    projection_step,
)
from lyapsym.prove.rotation import rotation_step
from lyapsym.prove.search import Search
from lyapsym.prove.separation import by_separation
from lyapsym.prove.shifting import by_shifting
from lyapsym.prove.squaring import by_squaring
from lyapsym.prove.steps import attempt, by_signs, dropping, with_lemmas
from lyapsym.prove.system import Fact, System, support

_MAX_GUESSES = 4
_SHARE_OF_A_SOLVER = 0.8
_PATIENCES_FOR_A_FIRST_TRY = 4
_WORK_FOR_A_LEMMA = 0.008

Attempt = Callable[[System, Search], Proof | None]


def prove_polynomial(goal: Goal, search: Search) -> Proof | None:
    system = System(goal)
    search.charge(6e-4 + system.handling_cost(*system.polynomials))
    if goal.conclusion is not FALSE and (proof := attempt(by_shifting, system, search)):
        return proof
    for fact in system.facts:
        if not fact.support and sign(fact.polynomial.leading_coefficient()) not in SIGNS_ALLOWED[fact.op]:
            return search.apply(
                goal, contrapose, fact.index, then=lambda goal, search: by_shifting(System(goal), search)
            )
    if idle := _idle_hypotheses(system):
        return dropping(*idle)(goal, search)
    counterexamples = list(islice(system.counterexamples(), 3))
    for point in counterexamples:
        search.suggest(point)
    if counterexamples:
        return None
    if proof := attempt(by_completing_squares, system, search):
        return proof
    if len(system.ring.atoms) == 1:
        search.charge(isolation_cost([to_line(polynomial, 0) for polynomial in system.polynomials]))
        if proof := search.apply(goal, univariate):
            return proof
    if system.is_crowded and (proof := _by_solvers(goal, search.limited(_PATIENCES_FOR_A_FIRST_TRY * search.patience))):
        return proof
    if step := projection_step(system):
        return step(goal, search)
    if goal.conclusion is not FALSE and (proof := attempt(by_factors, system, search)):
        return proof
    if system.op in ("==", "!="):
        return attempt(_by_division, system, search.aside()) or _by_inequalities(system, search)
    if step := rotation_step(system, search):
        return step(goal, search)
    if (step := bound_step(system)) and (proof := step(goal, search)):
        return proof
    if proof := attempt(
        _by_separation, system, search if system.directions else search.exact(0.8 * search.work_left())
    ):
        return proof
    if system.op == ">" and compare(goal.conclusion.args[0], ">=") in goal.hypotheses:
        return search.apply(goal, contradiction)
    if system.is_large:
        return _by_solvers(goal, search) or _exactly(system, search)
    return _exactly(system, search) or _by_solvers(goal, search)


def _by_solvers(goal: Goal, search: Search) -> Proof | None:
    for solver in search.solvers:
        share = 1 if solver is search.solvers[-1] else _SHARE_OF_A_SOLVER
        if not search.exhausted() and (proof := attempt(solver, goal, search.limited(share * search.work_left()))):
            return proof
    return None


def _exactly(system: System, search: Search) -> Proof | None:
    work = search.work_left()
    if search.solvers:
        # In the plane, a decomposition is more likely to succeed than a solver.
        work = (
            _SHARE_OF_A_SOLVER * work if len(system.ring.atoms) <= 2 else _PATIENCES_FOR_A_FIRST_TRY * search.patience
        )
    exact = search.exact(work)
    for method, share, is_uncertain in _exact_methods(system):
        work = min(exact.work_left(), search.patience) if is_uncertain else exact.work_left()
        if proof := attempt(method, system, exact.exact(share * work)):
            return proof
    return None


def _idle_hypotheses(system: System) -> list[Term]:
    """The hypotheses that add nothing: they are evident, or follow from a tighter bound or (a `!=`) from the rest."""
    hypotheses = system.goal.hypotheses
    plain, informed = Signs(()), Signs(hypothesis for hypothesis in hypotheses if hypothesis.op != "!=")
    return [
        hypotheses[fact.index]
        for fact in system.facts
        if not (fact.support and (informed if fact.op == "!=" else plain).possible(negate(hypotheses[fact.index])))
        or any(_is_weaker(fact, other) for other in system.facts)
    ]


def _is_weaker(fact: Fact, other: Fact) -> bool:
    """Whether both are inequalities, and `fact` is `other` with a positive number added."""
    gap = fact.polynomial - other.polynomial
    return gap.is_constant() and gap.leading_coefficient() > 0 and {fact.op, other.op} <= {">=", ">"}


def _by_inequalities(system: System, search: Search) -> Proof | None:
    goal, (term,) = system.goal, system.goal.conclusion.args
    if system.op == "==":
        return with_lemmas([(compare(side, ">="), None) for side in (term, -term)], by_signs)(goal, search)
    for side in (1, -1):
        lemma = compare(side * term, ">")
        if system.seems(side * system.target, ">") and (
            proof := with_lemmas([(lemma, None)], by_signs)(goal, search.aside(search.patience))
        ):
            return proof
    return search.apply(goal, contradiction)


def _by_fewer_hypotheses(system: System, search: Search) -> Proof | None:
    if len(system.ring.atoms) <= 2 and is_open(system.goal):
        return None
    wanted = support(system.target)
    tests: list[Callable[[Fact], bool]] = [
        lambda fact: fact.polynomial.total_degree() > 1,
        lambda fact: not fact.support <= wanted and fact.polynomial.total_degree() > 1,
        lambda fact: not fact.support <= wanted,
    ]
    subsets = (tuple(system.goal.hypotheses[fact.index] for fact in system.facts if test(fact)) for test in tests)
    for subset in dict.fromkeys(subsets):
        if subset and (proof := dropping(*subset)(system.goal, search.unheard())):
            return proof
    return None


def _by_enclosures(system: System, search: Search) -> Proof | None:
    """Tries without the equations that define constant roots. Bounds on the roots suffice unless the goal is tight."""
    constants = [fact for fact in system.facts if fact.op == "==" and len(fact.support) == 1]
    equations = (system.goal.hypotheses[fact.index] for fact in constants)
    return dropping(*equations)(system.goal, search.unheard()) if constants else None


def _by_contraposition(system: System, search: Search) -> Proof | None:
    for fact in reversed(system.facts if system.goal.conclusion is FALSE and not search.guesses else []):
        if fact.op != "==" and (proof := search.guessing().apply(system.goal, contrapose, fact.index)):
            return proof
    return None


def _by_division(system: System, search: Search) -> Proof | None:
    if system.goal.conclusion is FALSE or search.guesses >= _MAX_GUESSES:
        return None
    return by_hypothesis(system, search.guessing())


def _by_slope(system: System, search: Search) -> Proof | None:
    return None if search.guesses else by_slope(system, search.guessing())


def _by_decomposition(system: System, search: Search) -> Proof | None:
    if search.guesses and len(system.ring.atoms) > 2 and not is_open(system.goal):
        return None
    return by_cells(system.goal, search)


def _by_separation(system: System, search: Search) -> Proof | None:
    if len(system.ring.atoms) <= 2:
        return None
    return by_separation(system.goal, search, [system.ring.atoms[index].value for index in system.directions])


def _by_one_division(system: System, search: Search) -> Proof | None:
    if system.goal.conclusion is FALSE or search.guesses >= _MAX_GUESSES:
        return None
    last = replace(search.unheard(), guesses=_MAX_GUESSES)
    return by_hypothesis(system, last, then=lambda goal, search: search.exact(_WORK_FOR_A_LEMMA).prove(goal))


def _exact_methods(system: System) -> list[tuple[Attempt, float, bool]]:
    """The exact methods in order, each with its share of the remaining work and whether `patience` also caps it."""
    size = len(system.ring.atoms)
    decomposition = (_by_decomposition, 0.9, size > 2)
    guesses: list[tuple[Attempt, float, bool]] = [
        (_by_division, 0.5, True),
        (_by_slope, 0.3, True),
        (_by_contraposition, 0.3, True),
    ]
    return [
        (_by_enclosures, 0.3, True),
        (_by_fewer_hypotheses, 0.9, False),
        (by_discriminant, 0.9, False),
        (_by_one_division, 0.5, True),
        (lambda system, search: by_squaring(system.goal, search), 0.9, False),
        *([decomposition, *guesses] if size <= 3 else [*guesses, decomposition]),
    ]
