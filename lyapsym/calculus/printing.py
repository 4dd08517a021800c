"""Formulas as spec text that reads back to the same value.

The language cannot name the Hessian of an unknown F in a matrix var, nor its gradient in one of several vars that
are matrices or of symbolic size. What stands for those is refused if it is read.
"""

from collections.abc import Sequence
from math import prod

import sympy
from sympy import Expr, S
from sympy.printing.str import StrPrinter

from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.conditions import Comparison, Condition, Definite, Junction
from lyapsym.calculus.layout import Layout, key_of, unit
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import LEVEL, Cases, symbols_in
from lyapsym.calculus.words import (
    Atom,
    Block,
    Constant,
    Determinant,
    Entry,
    Inverse,
    Letter,
    Trace,
    Word,
    reverse,
    transpose,
)


class _Scalars(StrPrinter):
    def _print_Cases(self, expr: Cases) -> str:
        test, above, otherwise = expr.args
        terms = sympy.Add.make_args(test)
        smaller = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
        return "if({} > {}, {}, {})".format(*map(self._print, (test + smaller, smaller, above, otherwise)))

    def _print_Absolute(self, expr: Expr) -> str:
        return f"abs({self._print(expr.args[0])})"

    _print_Abs = _print_Absolute

    def _print_Least(self, expr: Expr) -> str:
        return f"min({self.stringify(expr.args, ', ')})"

    def _print_Greatest(self, expr: Expr) -> str:
        return f"max({self.stringify(expr.args, ', ')})"

    def _print_Exp1(self, _: Expr) -> str:
        return "exp(1)"

    def _print_ImaginaryUnit(self, _: Expr) -> str:
        return "sqrt(-1)"

    def _print_NaN(self, _: Expr) -> str:
        return "(0/0)"

    _print_ComplexInfinity = _print_AccumulationBounds = _print_NaN

    def _print_cot(self, expr: Expr) -> str:
        return "(cos({0})/sin({0}))".format(self._print(expr.args[0]))

    def _print_Mul(self, expr: Expr) -> str:
        roots = [part for part in expr.args if part.is_Pow and part.exp in (S.Half, -S.Half)]
        if len(roots) > 1:
            radicand = sympy.Mul(*(part.base ** (2 * part.exp) for part in roots))
            others = (part for part in expr.args if part not in roots)
            expr = sympy.Mul(*others, sympy.Symbol(f"sqrt({self._print(radicand)})"))
        return super()._print_Mul(expr) if expr.is_Mul else self._print(expr)


class Printer:
    def __init__(self, layout: Layout, here: Point) -> None:
        self._layout, self._variables, self._here = layout, layout.problem.variables, here
        self._level = sympy.Symbol(layout.problem.result_name("z"))

    def __call__(self, entry: Entry) -> str:
        if isinstance(entry, Block):
            return self._block(entry)
        names = {symbol: self._atom(symbol.meaning) for symbol in symbols_in(entry) if isinstance(symbol, Atom)}
        names |= {LEVEL: self._level, S.NaN: sympy.Symbol("(0/0)")}  # sympy cannot sort terms that hold a NaN.
        return _Scalars().doprint(entry.xreplace(names)).replace("**", "^")

    def array(self, array: Array, rank: int) -> str:
        first = array.entries[0]
        if not rank or (array.is_whole and (rank == 1 or 1 not in (first.rows, first.columns))):
            return self(array.only)
        if array.is_whole:  # Its rows are kept whole, or its columns.
            is_rows, count = first.rows == 1, len(array.entries)
            lines = [(self(transpose(x) if is_rows else x), unit(k, count)) for k, x in enumerate(array.entries)]
            pairs = [(axis, line) if is_rows else (line, axis) for line, axis in lines if line != "0"]
            return " + ".join(f"outer({a}, {b})" for a, b in pairs) or "0"
        if rank == 2:
            return _listed([_listed([self(entry) for entry in row]) for row in array.grid])
        return _listed([self(entry) for entry in array.entries])

    def condition(self, condition: Condition) -> str:
        match condition:
            case Comparison(left, relation, right):
                if left.is_Rational and not right.is_Rational and relation in ("<", "<="):
                    return f"{self(right)} {relation.replace('<', '>')} {self(left)}"
                return f"{self(left)} {relation} {self(right)}"
            case Definite(block, strict):
                return f"{self(block)} {'>' if strict else '>='} 0"
            case Junction("and", parts):
                return " and ".join(map(self.condition, parts)) or "0 < 1"
        truth = "0"  # The language has no `or`.
        for part in reversed(condition.parts):
            truth = f"if({self.condition(part)}, 1, {truth})"
        return f"{truth} > 0"

    def _block(self, block: Block) -> str:
        text = ""
        for word, coefficient in sorted(block.terms, key=lambda term: -len(term[0])):
            negative = not coefficient.is_Add and coefficient.could_extract_minus_sign()
            size = -coefficient if negative else coefficient
            scale = "" if size == 1 else f"({self(size)})*" if size.is_Add else f"{self(size)}*"
            sign = (" - " if negative else " + ") if text else "-" * negative
            text += sign + scale + (self._word(word) or f"I({block.rows})")
        return text or "0"

    def _word(self, word: Word) -> str:
        for k, letter in enumerate(word):
            if k and letter.rows == 1:
                return f"outer({self._word(word[:k])}, {self._word(reverse(word[k:]))})"
        return "*".join(f"transpose({self._letter(x)})" if x.transposed else self._letter(x) for x in word)

    def _letter(self, letter: Letter) -> str:
        match letter.meaning:
            case Inverse(of):
                return f"inv({self(of)})"
            case Oracle() as oracle:
                return self._oracle(oracle)
            case Constant(entries) if entries.cols == 1:
                return str(list(entries))
        return letter.name

    def _arguments(self, point: Point) -> str:
        if point == self._here:
            return ", ".join(declared.name for declared in self._variables)
        parts = zip(self._variables, self._layout.arrays(point), strict=True)
        return ", ".join(self.array(array, len(declared.shape)) for declared, array in parts)

    def _oracle(self, oracle: Oracle) -> str:
        value = f"F({self._arguments(oracle.point)})"
        if oracle.slot is None and not oracle.whole_hessian:
            return value
        kind = "hess" if oracle.direction or oracle.whole_hessian else "grad"
        text = f"{kind}({'F' if oracle.point == self._here else value})"
        if oracle.direction:
            along = self._arguments(oracle.direction)
            if len(self._variables) > 1:
                along = _listed([self(x) for array in self._layout.arrays(oracle.direction) for x in array.entries])
            elif not (along.isalnum() or along.isidentifier() or len(oracle.direction.entries) > 1):
                along = f"({along})"
            text = f"({text}*{along})"
        return text if oracle.slot is None else self._slot(text, oracle.slot)

    def _slot(self, text: str, slot: int) -> str:
        """That part of a gradient, in which several vars are stacked."""
        key, offset = self._here.slots[slot].key, 0
        for declared in self._variables:
            grid = self._layout.unknowns[declared.name].grid
            places = [(i, j) for i, row in enumerate(grid) for j, entry in enumerate(row) if key_of(entry) == key]
            if places and len(self._variables) == 1:
                return self._layout.entry_text(text, declared.shape, *places[0])
            if places and not isinstance(key, Letter):
                return f"{text}[{offset + places[0][0] * len(grid[0]) + places[0][1] + 1}]"
            if places or not all(isinstance(size, int) for size in declared.shape):
                break
            offset += prod(map(int, declared.shape))
        if places and len(declared.shape) == 1 and isinstance(size := declared.shape[0], int):
            return _listed([f"{text}[{offset + k + 1}]" for k in range(size)])
        return f"part({text}, {slot + 1})"

    def _atom(self, meaning: object) -> Expr:
        match meaning:
            case Trace(word):
                half = len(word) // 2
                if reverse(word[:half]) == word[half:]:
                    side = min(word[half:], word[:half], key=lambda side: sum(x.transposed for x in side))
                    side = word[half:] if word[0].rows == 1 else side
                    return sympy.Symbol(f"norm({_bare(self._word(side))})", nonnegative=True) ** 2
                if word[0].rows == 1:
                    return sympy.Symbol(f"dot({_bare(self._letter(word[0]))}, {_bare(self._word(word[1:]))})")
                return sympy.Symbol(f"trace({_bare(self._word(word))})")
            case Determinant(of):
                return sympy.Symbol(f"det({self(of)})")
            case Eigenvalue(of, sign):
                return sympy.Symbol(f"lambda_{'max' if sign > 0 else 'min'}({self.array(of, 2)})")
        assert isinstance(meaning, Oracle)
        return sympy.Symbol(self._oracle(meaning))


def _listed(items: Sequence[str]) -> str:
    return f"[{', '.join(items)}]"


def _bare(text: str) -> str:
    """Without brackets that enclose all of it."""
    return text[1:-1] if text.startswith("(") and text.index(")") == len(text) - 1 else text
