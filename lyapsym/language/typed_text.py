"""Builds typed formulas of a method spec, and writes them back as spec text."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from lyapsym.language.problem import Expr, Problem
from lyapsym.language.tree import Node, unparse

_NAMED = ("apply", "grad", "hess", "subgrad")


def number(value: int | Fraction) -> Expr:
    return Expr("number", value=Fraction(value))


def name(text: str) -> Expr:
    return Expr("name", value=text)


def plus(*terms: Expr) -> Expr:
    """A sum of reals. The next four functions take reals too."""
    return Expr("add", terms)


def minus(left: Expr, right: Expr) -> Expr:
    return plus(left, Expr("neg", (right,)))


def times(left: Expr, right: Expr) -> Expr:
    return right if left.value == 1 else Expr("mul", (left, right))


def squared(base: Expr) -> Expr:
    return Expr("pow", (base, number(2)))


def compared(left: Expr, relation: str, right: Expr) -> Expr:
    return Expr("compare", (left, right), relation)


def under(op: str, inner: Expr) -> Expr:
    """Applies `next`, `rate` or `expect` to a formula, or to each side of a condition."""
    if inner.op in ("compare", "and"):
        return replace(inner, args=tuple(under(op, part) for part in inner.args))
    return Expr(op, (inner,), shape=inner.shape)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    return condition.args if condition.op == "and" else (condition,)


def substituted(root: Expr, values: Mapping[str, Expr]) -> Expr:
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            args = tuple(map(visit, node.args))
            changed = node if args == node.args else replace(node, args=args)
            done[node] = values.get(str(node.value), node) if node.op == "name" else changed
        return done[node]

    return visit(root)


class Writer:
    """Writes typed formulas as spec text, with a let's name wherever a formula is the very one that it stands for."""

    def __init__(self, problem: Problem) -> None:
        self._variables = [declared.name for declared in problem.variables]
        self._order = {key: [*map(self._variables.index, x)] for key, x in problem.argument_order.items()}
        """A typed formula has its arguments in the order of the vars, and text has them in that of the definition."""
        lets = [let for let in problem.lets if let.expr and let.expr.args]
        self._nodes = {let.expr: Node("name", value=let.head) for let in lets}

    def __call__(self, expr: Expr) -> str:
        return unparse(self.node(expr))

    def node(self, expr: Expr) -> Node:
        if expr not in self._nodes:
            self._nodes[expr] = self._node(expr, tuple(map(self.node, expr.args)))
        return self._nodes[expr]

    def _node(self, expr: Expr, args: tuple[Node, ...]) -> Node:
        op, value = expr.op, expr.value
        if isinstance(value, Fraction):
            top, bottom = (Node("number", value=str(abs(n))) for n in value.as_integer_ratio())
            size = top if value.denominator == 1 else Node("div", (top, bottom))
            return Node("neg", (size,)) if value < 0 else size
        if op in ("name", "pi", "zero"):
            return Node("name", value={"pi": "pi", "zero": "0"}.get(op, str(value)))
        if op in ("add", "neg", "mul", "div", "pow", "and", "compare", "expect"):
            return Node(op, args, str(value or ""))
        if op in _NAMED:
            is_bare = [part.value for part in expr.args if part.op == "name"] == self._variables and value in ("F", "f")
            args = tuple(args[k] for k in self._order.get(str(value), range(len(args))))
            used = Node("name", value=str(value)) if is_bare and op != "subgrad" else Node("call", args, str(value))
            return used if op == "apply" else Node("call", (used,), op)
        if op in ("prox", "resolvent"):
            return Node("call", (Node("name", value=str(value)), *args), op)
        if isinstance(value, tuple):
            return Node("index", (*args, *(Node("number", value=str(place + 1)) for place in value)))
        if op == "literal":
            width = len(args) // int(expr.shape[0])
            rows = tuple(Node("list", args[k : k + width]) for k in range(0, len(args), width))
            return Node("list", rows if expr.shape[1:] else args)
        return (
            Node("call", (Node("name", value=str(expr.shape[0])),), "I") if op == "identity" else Node("call", args, op)
        )
