"""Bounds that are formulas in T and the scalar params: comparing two, and working one out."""

import re
from contextlib import suppress
from fractions import Fraction
from math import isqrt

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.definedness import conjunction
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.terms import Term, compare, substitute, subterms, var
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Expr
from lyapsym.language.tree import Node, unparse
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.examples.interpreter import scalar
from lyapsym.logic.algorithms.examples.scalars import has_open_power
from lyapsym.logic.findings import Finding, unknown

_LOW, _HIGH = var("#low"), var("#high")


class Bounds:
    def __init__(self, context: MethodContext) -> None:
        self._context, problem, steps = context, context.problem, var("T")
        self._free = {*problem.sizes, *(declared.name for declared in problem.params)} - {*context.method.tuned}
        self._given = [compare(steps, ">") if context.method.is_flow else compare(steps - 1, ">=")]
        self._given += [compare(var(size) - 1, ">=") for size in problem.sizes]
        for item in problem.assumptions:
            with suppress(Unsupported):
                if not has_open_power(term := self._in_names(item.expr, self._free)):
                    self._given.append(term)

    def term(self, text: str) -> Term:
        return self._in_names(self._context.formula(text, ("T",)), {"T", *self._free})

    @staticmethod
    def _in_names(formula: Expr, names: set[str]) -> Term:
        if not (term := scalar(formula)).names <= names:
            raise Unsupported("It speaks of more than the params.")
        return term

    def is_ordered(self, low: Term, high: Term) -> Finding:
        return self._prove([], compare(high - low, ">="))

    def is_below(self, low: str, high: str) -> Finding:
        """For every T. Where each has one power, a^e and b^e with 0 <= a <= b and e >= 0, 0 <= a^e <= b^e."""
        left, right = self.term(low), self.term(high)
        powers = [[x for x in subterms(side) if x.op == "pow" and x.args[1].names] for side in (left, right)]
        if [*map(len, powers)] != [1, 1] or powers[0][0].args[1] is not powers[1][0].args[1]:
            return self.is_ordered(left, right)
        (a, exponent), (b, _) = (each[0].args for each in powers)
        gap = substitute(right, {powers[1][0]: _HIGH}) - substitute(left, {powers[0][0]: _LOW})
        signs = [compare(x, ">=") for x in (a, b - a, exponent, gap)]
        given = [compare(x, ">=") for x in (_LOW, _HIGH - _LOW)]
        return self._prove(given, conjunction([*signs, compare(a + exponent, ">")]))

    def _prove(self, given: list[Term], conclusion: Term) -> Finding:
        goal = Goal((*self._given, *given), conclusion)
        is_proved = isinstance(self._context.evidence.decide(goal, Effort.QUICK, refute=False), Proved)
        return Finding("proved", steps=(("the greater bound", goal),)) if is_proved else unknown("")


def without_root(node: Node) -> Node:
    """Works out the root of a square number, and the square of a root."""
    if node.op == "pow" and (node.args[0].op, node.args[0].value, node.args[1].value) == ("call", "sqrt", "2"):
        return node.args[0].args[0]
    if (node.op, node.value) != ("call", "sqrt") or not re.fullmatch(r"\d+(/\d+)?", text := unparse(node.args[0])):
        return node
    root = Fraction(*map(isqrt, Fraction(text).as_integer_ratio()))
    return parse_formula(str(root)) if root**2 == Fraction(text) else node


def as_decimal(node: Node) -> Node:
    """Writes a quotient of whole numbers as a decimal, where four places give it exactly."""
    if node.op != "div" or not all(part.op == "number" and part.value.isdigit() for part in node.args):
        return node
    count, rest = divmod(int(node.args[0].value) * 10**4, int(node.args[1].value))
    return node if rest else Node("number", value=f"{count // 10**4}.{count % 10**4:04}".rstrip("0").rstrip("."))
