"""Writes theorems and formulas as the JSON data that `logic/certificate.py` and `logic/formula_table.py` read."""

from collections.abc import Sequence
from typing import Any

import sympy
from flint import fmpq
from sympy import Expr, S

from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import Comparison, Definite, Junction
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.words import Block, Constant, Determinant, Entry, Inverse, Letter, Trace
from lyapsym.logic.formula_table import SCALAR
from lyapsym.logic.method import Method
from lyapsym.logic.theorem import RULES, Theorem

_NAMES = {function: name for name, function in reversed(SCALAR.items())} | {sympy.Add: "add", sympy.Mul: "mul"}


class DerivationWriter:
    def __init__(self) -> None:
        self.formulas, self.steps = _TableWriter(), list[dict[str, Any]]()
        self._positions: dict[Theorem[Any], int] = {}

    def __call__(self, item: Any) -> Any:
        match item:
            case Theorem():
                if item not in self._positions:
                    module = RULES[item.rule].__module__.rpartition(".")[2]
                    self.steps.append({"rule": f"{module}.{item.rule}", "data": self(item.data)})
                    self._positions[item] = len(self.steps) - 1
                return self._positions[item]
            case Comparison(left, relation, right):
                return [relation, self(left), self(right)]
            case Definite(block, strict):
                return ["definite", self(block), strict]
            case Junction(op, parts):
                return [op, *map(self, parts)]
            case tuple():
                return list(map(self, item))
            case Method():
                return item.name
        return self.formulas(item) if isinstance(item, Expr | Block) else item


class _TableWriter:
    def __init__(self) -> None:
        self.entries: list[list[Any]] = []
        self._positions: dict[Entry | Letter, int] = {}

    def __call__(self, item: Entry | Letter) -> int:
        if item not in self._positions:
            self._positions[item] = self._new(*self._describe(item))
        return self._positions[item]

    def _new(self, tag: str, literal: Any, parts: Sequence[int] = ()) -> int:
        self.entries.append([tag, literal, *parts])
        return len(self.entries) - 1

    def _product(self, factors: Sequence[Entry | Letter]) -> int:
        return self._new("mul", None, list(map(self, factors)))

    def _describe(self, item: Any) -> tuple[str, Any, list[int]]:
        if isinstance(item, Block):
            terms = [self._product([c, *word]) if word else self._multiple(c, item) for word, c in item.terms]
            return ("add", None, terms) if terms else ("zero", [item.rows, item.columns], [])
        if isinstance(item, Letter) and item.transposed:
            return "transpose", None, [self(item.upright)]
        match getattr(item, "meaning", None):
            case Trace(word):
                return "trace", None, [self._product(word)]
            case Inverse(of) | Determinant(of) as meaning:
                return "inv" if isinstance(meaning, Inverse) else "det", None, [self(of)]
            case Constant(entries):
                return "literal", entries.cols, list(map(self, entries))
            case Eigenvalue(of, sign):
                return "eigenvalue", sign, list(map(self, of.entries))
            case Oracle(point, slot, direction, whole):
                return "F", [slot, whole], list(map(self, (*point.entries, *(direction.entries if direction else ()))))
        if isinstance(item, Letter):
            return ("probe", item.rows, []) if item.name == "#p" else ("name", item.name, [])
        if item.is_Symbol or item.is_Rational:
            return ("name", item.name, []) if item.is_Symbol else ("number", _digits(item), [])
        if item in (S.Pi, S.Exp1):
            return ("pi", None, []) if item is S.Pi else ("exp", None, [self(S.One)])
        return _NAMES.get(item.func, item.func.__name__), None, list(map(self, item.args))

    def _multiple(self, coefficient: Expr, block: Block) -> int:
        return self._new("mul", None, [self(coefficient), self._new("identity", block.rows)])


def _digits(number: Expr) -> str:
    return str(fmpq(int(number.p), int(number.q)))
