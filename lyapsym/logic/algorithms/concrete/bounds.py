"""Bounds that are formulas in T and numbers: comparing two, and working one out."""

import re
from fractions import Fraction
from math import isqrt

from lyapsym.kernel.definedness import conjunction
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.terms import Term, compare, substitute, subterms, var
from lyapsym.language.notation import parse_formula
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.deciding import Evidence
from lyapsym.logic.findings import Finding, unknown

_LOW, _HIGH = var("#low"), var("#high")


def by_bases(low: Term, high: Term, evidence: Evidence) -> Finding:
    """That `low <= high` for T >= 1, where each has one power. If 0 < a <= b and e >= 0, 0 <= a^e <= b^e."""
    powers = [[x for x in subterms(side) if x.op == "pow" and x.args[1].names] for side in (low, high)]
    if [*map(len, powers)] == [1, 1] and (low.names | high.names) == {"T"}:
        (a, exponent), (b, other) = (each[0].args for each in powers)
        is_ordered = not (a.names or b.names) and truth(conjunction([compare(a, ">"), compare(b - a, ">=")]))
        gap = substitute(high, {powers[1][0]: _HIGH}) - substitute(low, {powers[0][0]: _LOW})
        given = tuple(compare(x, ">=") for x in (var("T") - 1, _LOW, _HIGH - _LOW))
        goal = Goal(given, conjunction([compare(exponent, ">="), compare(gap, ">=")]))
        if is_ordered and exponent is other and isinstance(evidence.decide(goal, Effort.QUICK), Proved):
            return Finding("proved", steps=(("the bound with a larger base", goal),))
    return unknown("")


def without_root(node: Node) -> Node:
    """Works out the root of a square number, and the square of a root."""
    if node.op == "pow" and (node.args[0].op, node.args[0].value, node.args[1].value) == ("call", "sqrt", "2"):
        return node.args[0].args[0]
    if (node.op, node.value) != ("call", "sqrt") or not re.fullmatch(r"\d+(/\d+)?", text := unparse(node.args[0])):
        return node
    root = Fraction(*map(isqrt, Fraction(text).as_integer_ratio()))
    return parse_formula(str(root)) if root**2 == Fraction(text) else node
