"""Small proof steps that several methods take."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lyapsym.kernel.algebra import identity, signs
from lyapsym.kernel.checker import Rule
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.logic import cut, keep, showing
from lyapsym.kernel.terms import Term
from lyapsym.prove.search import Method, Search

_Subject = TypeVar("_Subject")


def attempt(method: Callable[[_Subject, Search], Proof | None], subject: _Subject, search: Search) -> Proof | None:
    """Runs a method, and returns None if it fails, runs out of work or meets a polynomial that is too large."""
    try:
        return method(subject, search)
    except Rejected:
        return None


def applying(rule: Rule, *data: Any, then: Method | None = None) -> Method:
    return lambda goal, search: search.apply(goal, rule, *data, then=then)


def by_signs(goal: Goal, search: Search) -> Proof | None:
    return search.apply(goal, signs)


def equal_to(expression: Term) -> Method:
    """A method that proves a relation by showing that its term equals `expression`, whose sign is evident."""
    return applying(identity, expression, ())


def keeping(is_kept: Callable[[Term], bool], then: Method | None = None) -> Method:
    """A method that drops the hypotheses that fail `is_kept`, and then goes on by `then` or by any method."""

    def method(goal: Goal, search: Search) -> Proof | None:
        indices = tuple(index for index, hypothesis in enumerate(goal.hypotheses) if is_kept(hypothesis))
        if len(indices) < len(goal.hypotheses):
            return search.apply(goal, keep, indices, then=then)
        return then(goal, search) if then else search.prove(goal)

    return method


def dropping(*hypotheses: Term, then: Method | None = None) -> Method:
    return keeping(lambda hypothesis: hypothesis not in hypotheses, then)


def with_lemmas(lemmas: Iterable[tuple[Term, Method | None]], then: Method | None = None) -> Method:
    """A method that proves each lemma by its own method, and then proves the goal with the lemmas as hypotheses."""
    waiting = list(lemmas)

    def method(goal: Goal, search: Search) -> Proof | None:
        if not waiting:
            return then(goal, search) if then else search.prove(goal)
        lemma, prove = waiting[0]
        return search.branch(goal, cut, (lemma,), with_lemmas(waiting[1:], then), prove)

    return method


def given(proof: Proof) -> Method:
    return lambda goal, search: proof


def is_easy(goal: Goal, lemma: Term, search: Search) -> bool:
    """Whether a little exact algebra proves the lemma. Its proof is then remembered."""
    return search.aside().prove(showing(goal, lemma)) is not None
