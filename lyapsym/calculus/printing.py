"""Formulas as text in the spec language, in the user's notation."""

from collections.abc import Callable, Sequence

import sympy
from sympy import Expr, S
from sympy.printing.str import StrPrinter

from lyapsym.calculus.arrays import Array, Eigenvalue
from lyapsym.calculus.conditions import Comparison, Condition, Definite
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import LEVEL, Cases, symbols_in
from lyapsym.calculus.words import Atom, Block, Determinant, Entry, Inverse, Letter, Trace, Word, reverse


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
    def __init__(self, level_name: str, here: Point, arguments: Callable[[Point], str]) -> None:
        self._level = sympy.Symbol(level_name)
        self._here = here
        self._arguments = arguments

    def __call__(self, entry: Entry) -> str:
        if isinstance(entry, Block):
            return self._block(entry)
        names = {symbol: self._atom(symbol.meaning) for symbol in symbols_in(entry) if isinstance(symbol, Atom)}
        return _Scalars().doprint(entry.xreplace(names | {LEVEL: self._level})).replace("**", "^")

    def array(self, array: Array, is_matrix: bool) -> str:
        if array.is_whole and len(array.entries) == 1:
            return self(array.only)
        if is_matrix and not array.is_whole:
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
        return (", " if condition.op == "and" else " or ").join(map(self.condition, condition.parts))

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
        return letter.name

    def _oracle(self, oracle: Oracle) -> str:
        at = self._arguments(oracle.point)
        if oracle.slot is None and not oracle.whole_hessian:
            return f"F({at})"
        text = f"{'hess' if oracle.direction or oracle.whole_hessian else 'grad'}(F)" + (
            "" if oracle.point == self._here else f"({at})"
        )
        if oracle.direction:
            text = f"({text}*{self._arguments(oracle.direction)})"
        return text if len(oracle.point.slots) == 1 or oracle.slot is None else f"{text}[{oracle.slot + 1}]"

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
                return sympy.Symbol(f"lambda_{'max' if sign > 0 else 'min'}({self.array(of, True)})")
        assert isinstance(meaning, Oracle)
        return sympy.Symbol(self._oracle(meaning))


def _listed(items: Sequence[str]) -> str:
    return f"[{', '.join(items)}]"


def _bare(text: str) -> str:
    """Without brackets that enclose all of it."""
    return text[1:-1] if text.startswith("(") and text.index(")") == len(text) - 1 else text
