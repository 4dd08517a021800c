"""Rules of logic. Each turns any counterexample to its goal into a counterexample to one of its subgoals."""

from dataclasses import replace

from lyapsym.kernel.definedness import Condition, conjuncts, defined, requirement, surely_defined
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.terms import FALSE, Term, negate

Goals = tuple[Goal, ...]


def assuming(goal: Goal, *conditions: Term) -> Goal:
    return replace(goal, hypotheses=tuple(dict.fromkeys(conjuncts(*goal.hypotheses, *conditions))))


def showing(goal: Goal, conclusion: Term) -> Goal:
    return replace(goal, conclusion=conclusion)


def both(goal: Goal) -> Goals:
    """Proves the parts of a conjunction in turn."""
    return tuple(showing(goal, part) for part in conjuncts(goal.conclusion))


def either(goal: Goal, index: int) -> Goals:
    """Proves one part of a disjunction, assuming that the others are false."""
    if goal.conclusion.op != "or":
        raise Rejected("the conclusion is not a disjunction")
    others = list(goal.conclusion.args)
    chosen = others.pop(index)
    return (showing(assuming(goal, *map(negate, others)), chosen),)


def contradiction(goal: Goal) -> Goals:
    return (showing(assuming(goal, negate(goal.conclusion)), FALSE),)


def contrapose(goal: Goal, index: int) -> Goals:
    """Proves that a hypothesis is false, assuming that the conclusion is false."""
    others = list(goal.hypotheses)
    chosen = others.pop(index)
    return (assuming(replace(goal, hypotheses=tuple(others), conclusion=negate(chosen)), negate(goal.conclusion)),)


def keep(goal: Goal, indices: tuple[int, ...]) -> Goals:
    """Keeps the hypotheses at these indices, and drops the others."""
    return (replace(goal, hypotheses=tuple(goal.hypotheses[index] for index in indices)),)


def alternatives(goal: Goal, index: int) -> Goals:
    """Splits the goal into a case for each part of a disjunctive hypothesis."""
    others = list(goal.hypotheses)
    chosen = others.pop(index)
    if chosen.op != "or":
        raise Rejected("the hypothesis is not a disjunction")
    return tuple(assuming(replace(goal, hypotheses=tuple(others)), part) for part in chosen.args)


def cut(goal: Goal, lemma: Condition) -> Goals:
    """Proves that a lemma is defined and true, then uses it."""
    return showing(goal, defined(lemma, surely_defined(goal))), assuming(goal, lemma)


def cases(goal: Goal, test: Condition) -> Goals:
    """Splits on whether the test is true or false. If it may be undefined, a last subgoal says that it is not."""
    known = surely_defined(goal)
    subgoals = assuming(goal, test), assuming(goal, negate(test))
    if defined(test, known) is test:
        return subgoals
    return *subgoals, showing(goal, defined(Term("or", (test, negate(test))), known))


def domain(goal: Goal) -> Goals:
    """Assumes what the goal's own terms need to be defined."""
    return (assuming(goal, *map(requirement, surely_defined(goal))),)
