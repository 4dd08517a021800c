"""The tree of a formula as it is written, with its names unresolved, and its printing as spec text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from lyapsym.language.problem import Position


@dataclass(frozen=True)
class Node:
    """A node of a parsed formula. Brackets are not kept, and notation is spelled out: `‖w‖` is a call of `norm`.

    | op | args | value |
    | --- | --- | --- |
    | number | | its spelling, without a sign |
    | name, string | | its text |
    | call | the arguments | the function's name; `if` is one |
    | add, mul, and | two or more; `a - b` adds a `neg` | |
    | neg, expect | one | |
    | div, pow | two | |
    | list | the entries; a matrix is a list of lists | |
    | index | the base, then the indices | |
    | sum | first index, last index, body | the name of the index |
    | compare | two or more sides | the relations between them, joined by spaces |
    """

    op: str
    args: tuple["Node", ...] = ()
    value: str = ""
    position: Position | None = field(default=None, compare=False, repr=False)
    depth: int = field(default=1, compare=False, repr=False)
    """Levels down to the deepest leaf, as the parser counted them."""

    @property
    def number(self) -> Fraction:
        return Fraction(self.value)

    @property
    def relations(self) -> list[str]:
        return self.value.split()


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in reading order."""
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        waiting.extend(reversed(current.args))


def free_names(node: Node) -> set[str]:
    """The names in the formula that no `sum` binds."""
    inner = [free_names(argument) for argument in node.args]
    if node.op == "sum":
        inner[2] -= {node.value}
    return {node.value} if node.op == "name" else set().union(*inner)


def substitute(node: Node, values: Mapping[str, Node]) -> Node:
    if not values:
        return node
    if node.op == "name":
        return values.get(node.value, node)
    if node.op == "sum":
        values = {name: value for name, value in values.items() if name != node.value}
    return replace(node, args=tuple([substitute(argument, values) for argument in node.args]))


def quotient(above: list[Node], below: list[Node]) -> Node:
    numerator = Node("mul", tuple(above)) if above[1:] else above[0] if above else Node("number", value="1")
    return Node("div", (numerator, quotient(below, []))) if below else numerator


_AND, _COMPARE, _ADD, _NEG, _PRODUCT, FACTOR, _ATOM = range(7)
_BINDING = {"and": _AND, "compare": _COMPARE, "add": _ADD, "neg": _NEG, "mul": _PRODUCT, "div": _PRODUCT, "pow": FACTOR}


def unparse(node: Node, binding: int = _AND) -> str:
    """Spec text with ASCII operators, in brackets only if the node binds more loosely than `binding`."""
    text = _spell(node)
    return f"({text})" if _BINDING.get(node.op, _ATOM) < binding else text


def _listed(nodes: tuple[Node, ...]) -> str:
    return ", ".join([unparse(node) for node in nodes])


def _spell(node: Node) -> str:
    args = node.args
    match node.op:
        case "add":
            rest = [
                f" - {unparse(term.args[0], _PRODUCT)}" if term.op == "neg" else f" + {unparse(term, _PRODUCT)}"
                for term in args[1:]
            ]
            return unparse(args[0], _NEG) + "".join(rest)
        case "neg":
            return "-" + unparse(args[0], _PRODUCT)
        case "mul":
            return "*".join([unparse(args[0], _PRODUCT), *[unparse(factor, FACTOR) for factor in args[1:]]])
        case "div":
            return f"{unparse(args[0], _PRODUCT)}/{unparse(args[1], FACTOR)}"
        case "pow":
            return f"{unparse(args[0], _ATOM)}^{unparse(args[1], _ATOM)}"
        case "call":
            return f"{node.value}({_listed(args)})"
        case "list":
            return f"[{_listed(args)}]"
        case "index":
            return f"{unparse(args[0], _ATOM)}[{_listed(args[1:])}]"
        case "expect":
            return f"E[{_listed(args)}]"
        case "sum":
            return f"sum({node.value} = {unparse(args[0], _ADD)}..{unparse(args[1], _ADD)}, {unparse(args[2])})"
        case "compare":
            rest = [f" {sign} {unparse(side, _ADD)}" for sign, side in zip(node.relations, args[1:], strict=True)]
            return unparse(args[0], _ADD) + "".join(rest)
        case "and":
            return " and ".join([unparse(condition, _COMPARE) for condition in args])
        case "string":
            return f'"{node.value}"'
    return node.value
