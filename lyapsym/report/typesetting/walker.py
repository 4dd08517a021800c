"""Decides what a formula looks like and where it needs brackets. Back ends only spell the parts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from lyapsym.language.spelling import Source
from lyapsym.language.tree import Node, quotient
from lyapsym.language.vocabulary import REAL_FUNCTIONS, SPELLED_OUT

GREEK = {Source(glyph, "").plain: glyph for glyph in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"}
REALS = Node("reals", value="R")
"""With the relations `in` and `x`, and the calls `mean`, `integral_t`, `partial_t` and `sum_t`, only reports use it."""

Joint = Literal["coefficient", "beside", "dot"]
"""How two factors meet: a number and what it multiplies, plainly side by side, or where only a dot reads right."""

_AND, _COMPARE, _ADD, _NEG, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(8)
_RELATIONS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "in": "∈", "x": "×"}
_FENCES = {"abs": "||", "norm": "‖‖", "dot": "⟨⟩"}
_WORDS = {name: name for name in (*REAL_FUNCTIONS, *SPELLED_OUT, "min", "max", "det", "if")} | {
    "trace": "tr",
    "atan": "arctan",
}
_NAME = re.compile(r"([^\W\d_]+)(?:([0-9]+)|_([^\W_]+))?")

_Set = tuple[str, int]
"""Typeset text, and how tightly it binds."""


class Typesetter(ABC):
    def __init__(self, steps_name: str = "T") -> None:
        self._steps = Node("name", value=steps_name)

    @abstractmethod
    def number(self, digits: str) -> str: ...

    @abstractmethod
    def letters(self, name: str) -> str: ...

    @abstractmethod
    def word(self, name: str) -> str:
        """An upright name, such as `log`."""

    @abstractmethod
    def symbol(self, glyph: str) -> str:
        """A sign with no space around it."""

    @abstractmethod
    def infix(self, glyph: str) -> str:
        """A sign between two parts: an operator, a relation, a comma or `and`."""

    @abstractmethod
    def times(self, joint: Joint) -> str: ...

    @abstractmethod
    def fenced(self, fences: str, body: str) -> str: ...

    @abstractmethod
    def scripted(self, base: str, below: str = "", above: str = "") -> str: ...

    @abstractmethod
    def barred(self, base: str) -> str: ...

    @abstractmethod
    def root(self, body: str, is_atom: bool) -> str: ...

    def differential(self, name: str) -> str:
        return self.row(self.times("beside"), self.letters("d"), self.letters(name))

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def inline(self, node: Node) -> str:
        return self._at(node, _AND)

    def _at(self, node: Node, binding: int, stack: "StackingTypesetter | None" = None) -> str:
        text, own = self._set(node, stack)
        return self.fenced("()", text) if own < binding else text

    def _joined(self, parts: Sequence[str], glyph: str) -> str:
        return self.row(*[piece for part in parts for piece in (self.infix(glyph), part)][1:])

    def _listed(self, nodes: Sequence[Node], stack: "StackingTypesetter | None") -> str:
        return self._joined([self._at(node, _AND, stack) for node in nodes], ",")

    def _set(self, node: Node, stack: "StackingTypesetter | None") -> _Set:
        """`stack` is the back end where there is height for fractions and matrices, and None within a line."""
        args = node.args
        match node.op:
            case "number":
                return self._number(node.value)
            case "name":
                return self._name(node.value)
            case "reals":
                return self.symbol("ℝ"), _ATOM
            case "add":
                parts = [self._at(args[0], _NEG, stack)]
                for term in args[1:]:
                    sign, magnitude = ("−", term.args[0]) if term.op == "neg" else ("+", term)
                    parts += [self.infix(sign), self._at(magnitude, _QUOTIENT, stack)]
                return self.row(*parts), _ADD
            case "neg":
                return self.row(self.symbol("−"), self._at(args[0], _QUOTIENT, stack)), _NEG
            case "mul":
                return self._product(args, stack), _PRODUCT
            case "div" if _has_variable_exponent(_flat_factors(args[:1])[-1]):  # `c·q^T/2` would invite misreading.
                *others, power = _flat_factors(args[:1])
                return self._product((quotient(others, [args[1]]), power), stack), _PRODUCT
            case "div" if stack:
                return stack.fraction(self.inline(args[0]), self.inline(args[1])), _POWER
            case "div":
                return self.row(self._at(args[0], _PRODUCT), self.symbol("/"), self._at(args[1], _POWER)), _QUOTIENT
            case "pow":
                return self.scripted(self._at(args[0], _ATOM, stack), above=self.inline(args[1])), _POWER
            case "index":
                return self.scripted(self._at(args[0], _ATOM, stack), below=self._listed(args[1:], None)), _ATOM
            case "list" if stack and all(entry.op == "list" for entry in args):
                return stack.matrix([[self.inline(entry) for entry in row.args] for row in args]), _ATOM
            case "list":
                return self.fenced("[]", self._listed(args, stack)), _ATOM
            case "expect":
                return self.row(self.symbol("𝔼"), self.fenced("[]", self._listed(args, stack))), _ATOM
            case "sum":
                first = Node("compare", (Node("name", value=node.value), args[0]), "=")
                sign = self.scripted(self.symbol("∑"), self.inline(first), self.inline(args[1]))
                return self.row(sign, self._at(args[2], _PRODUCT, stack)), _QUOTIENT
            case "compare":
                parts = [self._at(args[0], _ADD, stack)]
                for relation, side in zip(node.relations, args[1:], strict=True):
                    parts += [self.infix(_RELATIONS.get(relation, relation)), self._at(side, _ADD, stack)]
                return self.row(*parts), _COMPARE
            case "and":
                return self._joined([self._at(part, _COMPARE, stack) for part in args], "and"), _AND
        return self._call(node, stack)

    def _number(self, spelling: str) -> _Set:
        mantissa, _, exponent = spelling.lower().partition("e")
        if not exponent:
            return self.number(mantissa), _ATOM
        digits = self.number(str(abs(int(exponent))))
        power = self.scripted(
            self.number("10"), above=self.row(self.symbol("−"), digits) if "-" in exponent else digits
        )
        return (
            (power, _POWER)
            if mantissa == "1"
            else (self.row(self.number(mantissa), self.times("dot"), power), _PRODUCT)
        )

    def _name(self, name: str) -> _Set:
        if (stem := name.rstrip("_")) != name:  # As in `T_`, for a result whose usual name the spec has taken.
            return self.row(
                self._at(Node("name", value=stem), _ATOM), *[self.symbol("′")] * (len(name) - len(stem))
            ), _POWER
        found = _NAME.fullmatch(name)
        if not found:
            return self.letters(name), _ATOM
        base, script = self.letters(GREEK.get(found[1], found[1])), found[2] or found[3]
        if not script:
            return base, _ATOM
        if script == "bar":
            return self.barred(base), _ATOM
        if script == "next":
            return self.scripted(base, above=self.symbol("+")), _POWER
        script = GREEK.get(script, script)
        spell = (
            self.number if script.isascii() and script.isdigit() else self.word if script in _WORDS else self.letters
        )
        return self.scripted(base, below=spell(script)), _ATOM

    def _product(self, factors: Sequence[Node], stack: "StackingTypesetter | None") -> str:
        parts: list[str] = []
        previous = None
        for factor in _flat_factors(factors):
            text, binding = self._set(factor, stack)
            is_bracketed = binding < _PRODUCT
            if previous:
                parts.append(self.times(_joint(previous, factor, is_bracketed)))
            parts.append(self.fenced("()", text) if is_bracketed else text)
            previous = factor
        return self.row(*parts)

    def _call(self, node: Node, stack: "StackingTypesetter | None") -> _Set:
        name, args = node.value, node.args
        match name, args:
            case ("abs" | "norm", [_]) | ("dot", [_, _]):
                return self.fenced(_FENCES[name], self._listed(args, stack)), _ATOM
            case "sqrt", [radicand]:
                text, binding = self._set(radicand, stack)
                return self.root(text, binding == _ATOM), _POWER
            case "grad" | "hess", [function]:
                nabla = self.symbol("∇") if name == "grad" else self.scripted(self.symbol("∇"), above=self.number("2"))
                return self.row(nabla, self._at(function, _ATOM, stack)), _POWER
            case "transpose", [matrix]:
                return self.scripted(self._at(matrix, _ATOM, stack), above=self.symbol("⊤")), _POWER
            case "inv", [matrix]:
                return self._set(Node("pow", (matrix, Node("neg", (Node("number", value="1"),)))), stack)
            case "outer", [left, right]:
                return self._product((left, Node("call", (right,), "transpose")), stack), _PRODUCT
            case "I", [size]:
                return self.scripted(self.letters("I"), below=self.inline(size)), _ATOM
            case "if", [condition, then, otherwise] if stack:
                return stack.cases(self.inline(then), self.inline(condition), self.inline(otherwise)), _QUOTIENT
            case "rate", [Node("name") as value]:
                change = self.row(self.letters("d"), self._at(value, _ATOM))
                return self.row(change, self.symbol("/"), self.letters("d"), self.letters("t")), _QUOTIENT
            case "rate", [value]:
                sign = self.row(self.letters("d"), self.symbol("/"), self.letters("d"), self.letters("t"))
                return self.row(self.fenced("()", sign), self.fenced("()", self._listed([value], stack))), _POWER
            case "next", [value]:
                return self.scripted(self._at(value, _ATOM, stack), above=self.symbol("+")), _POWER
            case "best", [term]:
                least = self.scripted(
                    self.word("min"), self.inline(Node("compare", (Node("name", value="t"), self._steps), "<"))
                )
                return self.row(least, self.fenced("()", self._listed([term], stack))), _ATOM
            case "subgrad", [function]:
                return self.row(self.symbol("∂"), self._at(function, _ATOM, stack)), _POWER
            case "partial_t", [function]:
                change = self.row(self.symbol("∂"), self._at(function, _ATOM))
                return self.row(change, self.symbol("/"), self.symbol("∂"), self.letters("t")), _QUOTIENT
            case "norm1", [vector]:
                return self.scripted(self.fenced("‖‖", self._listed([vector], stack)), self.number("1")), _ATOM
            case "integral_t", [integrand]:
                sign = self.scripted(self.symbol("∫"), self.number("0"), self.symbol("∞"))
                return self.row(sign, self._at(integrand, _QUOTIENT, stack), self.differential("t")), _QUOTIENT
            case "sum_t", [end, term]:
                sign = self.scripted(
                    self.symbol("∑"), self.inline(Node("compare", (Node("name", value="t"), end), "<"))
                )
                return self.row(sign, self._at(term, _PRODUCT, stack)), _PRODUCT
            case "mean", [term]:
                share = self._at(Node("div", (Node("number", value="1"), self._steps)), _PRODUCT, stack)
                before = Node("compare", (Node("name", value="t"), self._steps), "<")
                sign = self.scripted(self.symbol("∑"), below=self.inline(before))
                return self.row(share, sign, self._at(term, _PRODUCT, stack)), _QUOTIENT
        head = self.word(_WORDS[name]) if name in _WORDS else self._name(name)[0]
        return self.row(head, self.fenced("()", self._listed(args, stack))), _ATOM


class StackingTypesetter(Typesetter):
    """A back end that can set one part above another."""

    @abstractmethod
    def fraction(self, numerator: str, denominator: str) -> str: ...

    @abstractmethod
    def matrix(self, rows: list[list[str]]) -> str: ...

    @abstractmethod
    def cases(self, then: str, condition: str, otherwise: str) -> str: ...

    def displayed(self, node: Node) -> str:
        return self._at(node, _AND, self)


def _flat_factors(factors: Sequence[Node]) -> list[Node]:
    return [part for factor in factors for part in (_flat_factors(factor.args) if factor.op == "mul" else [factor])]


def _has_variable_exponent(node: Node) -> bool:
    return node.op == "pow" and node.args[1].op == "name"


def _joint(left: Node, right: Node, is_bracketed: bool) -> Joint:
    head = right.args[0] if right.op in ("pow", "index") else right
    if not is_bracketed and head.op == "number" or (right.op == "div" and not is_bracketed):
        return "dot"
    if left.op == "number" and "e" not in left.value.lower():
        # `2e₁` would read as twenty, and `2log(x)` is cramped.
        is_word = head.op == "call" and head.value in _WORDS and head.value not in ("sqrt", "abs")
        return "beside" if is_word or head.value[:1] in ("e", "E") else "coefficient"
    opens = is_bracketed or head.op in ("add", "neg", "mul", "div", "pow", "list")
    looks_like_a_call = opens and (left.op in ("name", "index") or left.value in ("grad", "hess"))
    return "dot" if looks_like_a_call or _is_long_name(left) or _is_long_name(right) else "beside"


def _is_long_name(node: Node) -> bool:
    head = node.args[0] if node.op in ("pow", "index") else node
    found = _NAME.match(head.value)
    return head.op == "name" and found is not None and len(GREEK.get(found[1], found[1])) > 1
