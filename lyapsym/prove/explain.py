"""Writes a short proof as identities that a reader can check by hand."""

from collections.abc import Iterator

from lyapsym.kernel.checker import rule_named
from lyapsym.kernel.definedness import totalised
from lyapsym.kernel.goal import Goal, Proof
from lyapsym.kernel.polynomials import coefficients, ring_of
from lyapsym.kernel.terms import ONE, RELATIONS, ZERO, Term, num, substitute, subterms, var
from lyapsym.prove.shifting import as_written
from lyapsym.prove.term_text import spell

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
        "rising",
    }
)
_CASES = frozenset({"pieces", "cases", "alternatives", "factorise"})
_SPOKEN = frozenset({"generalise", "clear", "substitution", "identity", "quadratic", "positivstellensatz"})


class _NotByHand(Exception):
    """The proof has a step that is too long for a reader."""


def explain(goal: Goal, proof: Proof) -> str:
    """The proof as text, one step a line, with formulas in backticks. Empty if it is long or has no identity."""
    try:
        lines = list(dict.fromkeys(_lines(totalised(goal), proof, {})))
    except _NotByHand:
        return ""
    text = "\n".join(lines)
    return text if len(lines) <= _MAX_LINES and len(text) <= _MAX_CHARACTERS else ""


def _lines(goal: Goal, proof: Proof, meanings: dict[Term, Term]) -> Iterator[str]:
    def show(*sides: Term) -> str:
        meant = [substitute(side, meanings) for side in sides]
        if any(_length(side) > _MAX_CHARACTERS for side in meant):
            raise _NotByHand
        return f"`{' = '.join(map(spell, meant))}`"

    rule, data = proof.rule, proof.data
    if rule not in _SILENT | _CASES | _SPOKEN:
        raise _NotByHand
    subgoals = rule_named(rule)(goal, *data)
    steps = list(zip(subgoals, proof.premises, strict=True))
    if rule == "generalise":
        meanings = meanings | {var(name): substitute(term, meanings) for name, term in data[0]}
    elif rule == "substitution":
        steps = steps[-1:]
        yield f"put {show(*data)}"
    elif rule == "clear":
        steps, conclusion = steps[-1:], subgoals[-1].conclusion
        if conclusion is not goal.conclusion and conclusion.args:
            yield f"without denominators, the goal is {show(conclusion)}"
    elif rule == "identity" and _says_something(goal, data[0]):
        yield show(goal.conclusion.args[0], data[0])
    elif rule == "quadratic":
        yield show(goal.conclusion.args[0], _completed_square(goal, data[0]))
    elif rule == "positivstellensatz":
        yield show(*_sides(goal, data[0], data[1]))
    for subgoal, premise in steps:
        case = [h for h in subgoal.hypotheses[-1:] if rule in _CASES and h not in goal.hypotheses]
        for line in _lines(subgoal, premise, meanings):
            yield f"where {show(*case)}: {line}" if case else line


def _says_something(goal: Goal, expression: Term) -> bool:
    """Whether an identity is worth showing: it does more than collect terms or restate a hypothesis."""
    term = goal.conclusion.args[0]
    given = {hypothesis.args[0] for hypothesis in goal.hypotheses if hypothesis.op in RELATIONS}
    while expression.op in ("add", "mul") and expression not in given:
        parts = [part for part in expression.args if part.op != "num" or (expression.op == "add" and part is not ZERO)]
        if len(parts) != 1:
            break
        expression = parts[0]
    return (
        expression not in given and expression is not term and any(map(_multiplies_a_sum, subterms(term, expression)))
    )


def _multiplies_a_sum(term: Term) -> bool:
    factors = [part for part in term.args if part.op != "num"] if term.op in ("mul", "pow") else []
    return any(part.op == "add" for part in factors) and (term.op == "pow" or len(factors) > 1)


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
    """The two sides of a Positivstellensatz identity. Summands with the negated conclusion move to the left."""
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
