"""A short proof as identities that a reader can check by hand."""

from collections.abc import Iterator

from lyapsym.kernel.checker import RULES
from lyapsym.kernel.definedness import totalised
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import coefficients, ring_of
from lyapsym.kernel.terms import ONE, ZERO, Term, num, substitute, subterms, var
from lyapsym.prove.shifting import as_written
from lyapsym.prove.spelling import spell

_MAX_LINES = 6
_MAX_CHARACTERS = 600
_SILENT = frozenset(
    {
        "signs",
        "compute",
        "both",
        "either",
        "contradiction",
        "contrapose",
        "keep",
        "cut",
        "domain",
        "normalise",
        "ranges",
    }
)


class _NotByHand(Exception):
    """The proof has a step that is too long for a reader."""


def explain(goal: Goal, proof: Proof) -> str:
    """One step a line, for a proof that the kernel accepts. Empty if it is long, or has no identity to show."""
    try:
        lines = list(dict.fromkeys(_lines(totalised(goal), proof, {})))
    except _NotByHand:
        return ""
    text = "\n".join(lines)
    return text if len(lines) <= _MAX_LINES and len(text) <= _MAX_CHARACTERS else ""


def _lines(goal: Goal, proof: Proof, meanings: dict[Term, Term]) -> Iterator[str]:
    def show(term: Term) -> str:
        if _length(term) > _MAX_CHARACTERS:
            raise _NotByHand
        return spell(substitute(term, meanings))

    rule, data = proof.rule, proof.data
    if rule not in _SILENT and rule not in _SPOKEN:
        raise _NotByHand
    subgoals = RULES[rule](goal, *data)
    steps = list(zip(subgoals, proof.premises, strict=True))
    if rule == "generalise":
        meanings = meanings | {var(name): substitute(term, meanings) for name, term in data[0]}
    elif rule in ("pieces", "cases", "alternatives", "factorise"):
        for subgoal, premise in steps:
            case = " and ".join(show(h) for h in subgoal.hypotheses[-1:])
            yield from (f"where {case}: {line}" for line in _lines(subgoal, premise, meanings))
        return
    elif rule in ("clear", "substitution"):
        steps = steps[-1:]
        if rule == "substitution":
            yield f"put {show(data[0])} = {show(data[1])}"
        elif subgoals[-1].conclusion is not goal.conclusion and subgoals[-1].conclusion.args:
            yield f"without denominators, the goal is {show(subgoals[-1].conclusion)}"
    elif rule == "identity" and show(goal.conclusion.args[0]) != show(data[0]):
        yield f"{show(goal.conclusion.args[0])} = {show(data[0])}"
    elif rule == "quadratic":
        yield f"{show(goal.conclusion.args[0])} = {show(_completed_square(goal, data[0]))}"
    elif rule == "positivstellensatz":
        yield " = ".join(map(show, _sides(goal, data[0], data[1])))
    for subgoal, premise in steps:
        yield from _lines(subgoal, premise, meanings)


_SPOKEN = frozenset(
    {"generalise", "pieces", "cases", "alternatives", "factorise", "clear", "substitution"}
    | {"identity", "quadratic", "positivstellensatz"}
)


def _length(root: Term) -> int:
    """The number of leaves, with shared subterms written out."""
    lengths: dict[Term, int] = {}
    for term in subterms(root):
        lengths[term] = sum(lengths[argument] for argument in term.args) or 1
    return lengths[root]


def _completed_square(goal: Goal, x: Term) -> Term:
    ring = ring_of(goal)
    c, b, a = coefficients(ring.polynomial(goal.conclusion.args[0]), ring.atoms.index(x))
    square = ring.term(2 * a * ring.generators[x] + b) ** 2
    return as_written("add", [square, ring.term(4 * a * c - b * b)]) / ring.term(4 * a)


def _sides(goal: Goal, summands: tuple, multiples: tuple) -> tuple[Term, Term]:
    """The summands with the negated conclusion go to the left, where it changes sign."""
    conditions = (*goal.hypotheses, goal.conclusion)
    facts = [(c.args[0] ** 2 if c.op == "!=" else c.args[0]) if c.args else ONE for c in conditions]
    last = len(goal.hypotheses)
    if goal.conclusion.op in ("==", "!="):
        raise _NotByHand
    left: list[Term] = []
    right = [as_written("mul", [cofactor, facts[index]]) for index, cofactor in multiples]
    for weight, indices, root in summands:
        factors = [num(weight), *(facts[index] for index in indices), *([root**2] if root is not ONE else [])]
        (left if indices.count(last) % 2 else right).append(
            as_written("mul", [f for f in factors if f is not ONE] or [ONE])
        )
    return as_written("add", left or [ZERO]), as_written("add", right or [ZERO])
