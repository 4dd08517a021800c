"""The text of a formula as it is printed: with the vars, `t` and `z` for arguments, and with the values of settings.

A let sees the names at its place of use, so it is written out wherever one of those is replaced.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from lyapsym.language import limits
from lyapsym.language.outline import Outline
from lyapsym.language.problem import SpecError
from lyapsym.language.store import Store, too_deep
from lyapsym.language.tree import Node, free_names, unparse, walk
from lyapsym.language.vocabulary import POINT_FUNCTIONS


def _two_meanings(use: Node) -> SpecError:
    message = f"`{use.value}` cannot be written out here, where a name in it has another meaning"
    return SpecError(message, use.position, "give the arguments other names, or those of the vars")


class Display:
    def __init__(self, outline: Outline, settings: Mapping[str, Node], store: Store) -> None:
        self._outline, self._settings, self._store = outline, settings, store

    def text(self, node: Node, formals: Mapping[str, str]) -> str:
        values = {**self._settings, **{formal: Node("name", value=name) for formal, name in formals.items()}}
        shown = self._shown(node, values, ())
        self._store.spend(len([*islice(walk(shown), limits.EXPANSION + 1)]) - len([*walk(node)]), node.position)
        return unparse(shown)

    def _shown(self, node: Node, values: Mapping[str, Node], within: tuple[Node, ...]) -> Node:
        """The node as it is to be printed. `within` lists the uses of the lets that are being written out."""
        outline, name = self._outline, node.value
        if node.op == "name" and name in values:
            return values[name]
        if node.op == "call" and name in ("grad", "hess") and node.args and node.args[0].op == "name":
            return replace(node, args=(self._at_vars(node.args[0], values),))
        if node.op == "name" and name in POINT_FUNCTIONS and outline.gives(name):
            return self._at_vars(node, values)
        if node.op == "sum":
            seen = outline.names_seen(node.args[2]) - {name}
            taken = seen.union(*(free_names(values[other]) for other in seen if other in values))
            index = name
            while index in taken:
                index += "_"
            ends = [self._shown(end, values, within) for end in node.args[:2]]
            body = self._shown(node.args[2], {**values, name: Node("name", value=index)}, within)
            return Node("sum", (*ends, body), index)
        if node.op == "expect" and within:
            passed = [values[other] for other in outline.names_seen(node) if other in values]
            if {"f", *outline.of_kind("random")} & {part.value for value in passed for part in walk(value)}:
                raise _two_meanings(within[0])
        args = tuple([self._shown(argument, values, within) for argument in node.args])
        let = outline.lets.get(name) if node.op in ("name", "call") else None
        seen = outline.seen_by_lets[name] if let and bool(let.formals) == bool(args) else set()
        if let and any(self._differs(other, values) for other in seen):
            self._store.spend(len([*walk(let.body)]), node.position)
            formals = let.formals or ()
            if len(args) < len(formals) and args[0].op == "list":
                args = args[0].args
            if len(args) != len(formals) or len(within) >= limits.NESTING:
                raise _two_meanings(node)
            return self._shown(let.body, {**values, **dict(zip(formals, args, strict=True))}, (*within, node))
        depth = 1 + max((argument.depth for argument in args), default=0)
        if depth > limits.NESTING:
            raise too_deep(node.position)
        return replace(node, args=args, depth=depth)

    def _differs(self, name: str, values: Mapping[str, Node]) -> bool:
        """Whether the name has another meaning here than it has in the let's own line."""
        plain = Node("name", value=name)
        return values.get(name, plain) != self._settings.get(name, plain)

    def _at_vars(self, function: Node, values: Mapping[str, Node]) -> Node:
        order = self._outline.point_formals(function.value)
        if not any(self._differs(name, values) for name in order):
            return function
        return Node("call", tuple(values.get(name, Node("name", value=name)) for name in order), function.value)
