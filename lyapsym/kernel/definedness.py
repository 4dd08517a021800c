"""Works out the conditions under which terms are defined.

A counterexample to a goal is a point where its hypotheses are true and its conclusion is false. Rules only show
that there is none, so they may assume that the relations they see are defined. `totalised` closes the gap.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from lyapsym.kernel.goal import Goal
from lyapsym.kernel.polynomials import is_condition, is_integer
from lyapsym.kernel.terms import FALSE, RELATIONS, TRUE, Term, compare, negate, subterms
from lyapsym.kernel.work import spend

Condition = Annotated[Term, "condition"]
"""Marks an argument of a rule that is a condition. An argument that is a plain `Term` is real."""


def conjunction(parts: Iterable[Term]) -> Term:
    flat = tuple(dict.fromkeys(conjuncts(*parts)))
    return flat[0] if len(flat) == 1 else Term("and", flat)


def conjuncts(*conditions: Term) -> list[Term]:
    spend(1 + len(conditions) / 2)
    return [part for c in conditions for part in (conjuncts(*c.args) if c.op == "and" else (c,))]


def requirement(term: Term) -> Term:
    """What the outermost operation of `term` needs of its arguments, once they are defined."""
    if term.op == "log":
        return compare(term.args[0], ">")
    if term.op == "tan":
        return compare(Term("cos", term.args), "!=")
    if term.op != "pow":
        return TRUE
    base, exponent = term.args
    if is_integer(exponent):
        return TRUE if exponent.value >= 0 else compare(base, "!=")
    if exponent.op == "num":
        return compare(base, ">=" if exponent.value > 0 else ">")
    return Term("or", (compare(base, ">"), Term("and", (compare(base, ">="), compare(exponent, ">")))))


def surely_defined(goal: Goal) -> list[Term]:
    """Real terms that are defined at each counterexample to `goal`, outermost first. Polynomials are left out."""
    stack = [c.args[0] for c in conjuncts(*goal.hypotheses, negate(goal.conclusion)) if c.op in RELATIONS]
    found: dict[Term, None] = {}
    while stack:
        term = stack.pop()
        if term not in found and not term.is_polynomial:
            found[term] = None
            spend(1 + len(term.args) / 4)
            if term.op != "if":
                stack.extend(term.args)
            elif term.args[0].op in RELATIONS:
                stack.append(term.args[0].args[0])
    return list(found)


def defined(root: Term, known: Iterable[Term] = ()) -> Term:
    """Wherever the `known` terms are defined: true if the real term `root` is defined, and else false.

    If `root` is a condition, the result is true where `root` is true, and false everywhere else.
    """
    if root.is_polynomial:
        return root if is_condition(root) else TRUE
    done = dict.fromkeys(known, TRUE)
    spend(len(done) / 20)
    fails: dict[Term, Term] = {}  # For a condition: true where it is false, and false everywhere else.
    for term in subterms(root):
        if term in done:
            continue
        parts = [done[argument] for argument in term.args]
        if term.op in RELATIONS:
            done[term], fails[term] = conjunction([*parts, term]), conjunction([*parts, negate(term)])
        elif term.op in ("and", "or"):
            done[term] = Term(term.op, tuple(parts))
            fails[term] = Term("or" if term.op == "and" else "and", tuple(fails[a] for a in term.args))
        elif term.op == "if":
            test = term.args[0]
            if parts == [test, TRUE, TRUE]:
                done[term] = TRUE
            else:
                done[term] = Term("or", (conjunction(parts[:2]), conjunction([fails[test], parts[2]])))
        else:
            done[term] = conjunction([*parts, requirement(term)])
    return done[root]


def totalised(goal: Goal) -> Goal:
    """A goal that has no counterexample exactly if `goal` holds, with its conclusion defined."""
    hypotheses = tuple(dict.fromkeys(conjuncts(*goal.hypotheses)))
    conclusion = defined(goal.conclusion, surely_defined(Goal(hypotheses, FALSE)))
    return replace(goal, hypotheses=hypotheses, conclusion=conclusion)
