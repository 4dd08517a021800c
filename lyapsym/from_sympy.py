"""Converts sympy expressions to the trees of the spec language."""

from fractions import Fraction
from itertools import count
from typing import Any

import sympy
from mpmath.libmp import from_str, to_str
from sympy.matrices.expressions.matexpr import MatrixElement

from lyapsym.language.problem import SpecError
from lyapsym.language.spelling import Source
from lyapsym.language.tree import Node, quotient
from lyapsym.language.vocabulary import REAL_FUNCTIONS

Expression = Any
"""A sympy expression or condition, a number, or a numpy array."""

_CALLS = {getattr(sympy, name): name for name in REAL_FUNCTIONS if name not in ("abs", "sqrt")}
_CALLS |= {sympy.Abs: "abs", sympy.Min: "min", sympy.Max: "max"}
SIGNS = {
    "real": "",
    "positive": "> 0",
    "negative": "< 0",
    "nonnegative": ">= 0",
    "nonpositive": "<= 0",
    "nonzero": "!= 0",
    "zero": "== 0",
}


def sign_of(symbol: Expression) -> str:
    """The one of `SIGNS` that says just what the symbol's assumptions say of a real number."""
    facts = symbol.assumptions0
    if facts.get("real") is False or (facts.get("complex") and not facts.get("real")):
        raise SpecError(f"`{symbol}` is not declared real, but a spec's scalars range over the reals")
    real = sympy.Dummy(**facts | {"real": True}).assumptions0
    for sign in SIGNS:
        if real == sympy.Dummy(**{"real": True, sign: True}).assumptions0:
            return sign
    kinds = sorted(facts, key=lambda kind: (not facts[kind], kind not in ("integer", "irrational"), kind != "rational"))
    plain = sympy.Dummy(real=True).assumptions0
    kind = next(k for k in kinds if k in facts and k not in plain and k.removeprefix("extended_") not in SIGNS)
    message = f"`{symbol}` is declared `{kind}={facts[kind]}`, but a spec's scalars range over the reals"
    raise SpecError(message, hint="give a symbol no assumption but its sign")


class Printer:
    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}

    def name(self, symbol: Expression) -> str:
        if not isinstance(symbol, sympy.Symbol | sympy.MatrixSymbol):
            raise SpecError(f"{symbol!r} is not a sympy Symbol or MatrixSymbol")
        name = Source(symbol.name, "<symbol>").plain
        if not name.isidentifier() or name == "pi" or name.startswith("_"):
            raise SpecError(f"{symbol.name!r} cannot be a name in a spec", hint="use letters, digits and `_`")
        if self.symbols.setdefault(name, symbol) != symbol:
            raise SpecError(f"two different symbols are named `{name}`", hint="give them the same assumptions")
        if isinstance(symbol, sympy.Symbol):
            sign_of(symbol)
        elif symbol.shape[0] == 1:
            raise SpecError(f"`{name}` has one row", hint="a vector is a column, and a real is a Symbol")
        return name

    def node(self, expression: Expression) -> Node:
        if type(expression).__module__ == "numpy" and not expression.shape:
            expression = sympy.Float(str(expression)) if expression.dtype == "float32" else expression.item()
        if isinstance(expression, list | tuple) or type(expression).__module__ == "numpy":
            return Node("list", tuple(map(self.node, expression)))
        if isinstance(expression, sympy.MatrixExpr | sympy.MatrixBase):
            return self._matrix(expression)
        if isinstance(expression, MatrixElement | sympy.Trace | sympy.Determinant):
            return self._of_matrix(expression)
        if isinstance(expression, bool) or expression is sympy.true or expression is sympy.false:
            hint = "write an equation as `Eq(a, b)`, and leave out what a symbol's assumptions already say"
            raise SpecError(f"a condition has been evaluated to {expression} before lyapsym saw it", hint=hint)
        if isinstance(expression, int | float | Fraction | sympy.Rational | sympy.Float):
            return _number(expression)
        if isinstance(expression, sympy.Symbol):
            return Node("name", value=self.name(expression))
        if expression is sympy.pi:
            return Node("name", value="pi")
        if expression is sympy.E:
            return Node("call", (_number(1),), "exp")
        kind = type(expression)
        if kind is sympy.Piecewise and expression.args[-1].cond is sympy.true:
            *cases, (result, _) = expression.args
            node = self.node(result)
            for value, condition in reversed(cases):
                node = Node("call", (self.node(condition), self.node(value), node), "if")
            return node
        if kind is sympy.Add:
            return Node("add", tuple(map(self.node, expression.as_ordered_terms())))
        if kind in (sympy.Mul, sympy.Pow):
            return self._product(expression)
        if kind in _CALLS or kind is sympy.And:
            arguments = tuple(map(self.node, expression.args))
            return Node("and", arguments) if kind is sympy.And else Node("call", arguments, _CALLS[kind])
        if isinstance(expression, sympy.Rel):
            return Node("compare", tuple(map(self.node, expression.args)), expression.rel_op)
        hint = "write it as a string in the spec language"
        raise SpecError(f"the spec language has no form for {kind.__name__} in {expression!r}", hint=hint)

    def _of_matrix(self, expression: Expression) -> Node:
        matrix, *indices = expression.args
        if matrix.shape == (1, 1):
            return self._matrix(matrix)
        if not indices:
            return Node("call", (self._matrix(matrix),), "trace" if isinstance(expression, sympy.Trace) else "det")
        return Node("index", (self._matrix(matrix), *(self.node(k + 1) for k in indices[: 1 + (matrix.cols != 1)])))

    def _matrix(self, matrix: Expression) -> Node:
        """The tree of a matrix expression. A column becomes a vector, and a matrix with one entry a real."""
        if matrix.rows == 1 and matrix.cols != 1:
            raise SpecError(f"{matrix!r} is a row, and a spec has only columns", hint="transpose it")
        if isinstance(matrix, sympy.MatrixBase):
            return self.node(matrix[0] if len(matrix) == 1 else list(matrix) if matrix.cols == 1 else matrix.tolist())
        match matrix:
            case sympy.MatrixSymbol():
                return Node("name", value=self.name(matrix))
            case sympy.Identity():
                return Node("call", (self.node(matrix.rows),), "I")
            case sympy.ZeroMatrix():
                return _number(0)
            case sympy.MatAdd():
                return Node("add", tuple(map(self._matrix, matrix.args)))
            case sympy.MatMul():
                return self._chain(matrix)
            case sympy.Inverse() if matrix.rows != 1:
                return Node("call", (self._matrix(matrix.arg),), "inv")
            case sympy.MatPow():
                return Node("pow", (self._matrix(matrix.base), self.node(matrix.exp)))
            case sympy.Transpose():
                inner = self._matrix(matrix.arg)
                return inner if matrix.rows == 1 else Node("call", (inner,), "transpose")
        raise SpecError(f"the spec language has no form for {type(matrix).__name__} in {matrix!r}")

    def _chain(self, product: Expression) -> Node:
        """The tree of a matrix product, with `dot` for a row times a column and `outer` for a column times a row."""
        scale, factors = product.as_coeff_matrices()
        runs: list[list[Expression]] = [[]]
        for factor in factors:
            runs += [[]] * bool(runs[-1] and factor.rows == 1)
            runs[-1].append(factor)

        def chained(run: list[Expression]) -> Node:
            return quotient(list(map(self._matrix, run)), [])

        reals, rest = [self.node(scale)] * (scale != 1), []
        for first, *others in runs:
            if first.rows != 1:
                rest.append(chained([first, *others]))
            elif [first, *others][-1].cols != 1:
                rest = [Node("call", (rest[0], chained([x.T for x in (*reversed(others), first)])), "outer")]
            else:
                reals.append(Node("call", (chained([first.T]), chained(others)), "dot") if others else chained([first]))
        return quotient([*reals, *rest], [])

    def _product(self, expression: Expression) -> Node:
        if expression.is_Mul and expression.as_coeff_Mul()[0].is_negative:
            return Node("neg", (self.node(-expression),))
        above, below = [], []
        for factor in expression.as_ordered_factors():
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            if factor.is_Rational:
                above += [_number(factor.p)] * (factor.p != 1)
                below += [_number(factor.q)] * (factor.q != 1)
            elif exponent.is_Number and exponent.is_negative:
                below.append(self._power(base, -exponent))
            else:
                above.append(self._power(base, exponent))
        return quotient(above, below)

    def _power(self, base: Expression, exponent: Expression) -> Node:
        if exponent is sympy.S.One:
            return self.node(base)
        if exponent is sympy.S.Half:
            return Node("call", (self.node(base),), "sqrt")
        return Node("pow", (self.node(base), self.node(exponent)))


def _number(value: Expression) -> Node:
    """The tree of a number. A float is read as the shortest decimal that rounds to it, so 0.1 is 1/10."""
    if value < 0:
        return Node("neg", (_number(-value),))
    if isinstance(value, sympy.Float):
        decimals = (to_str(value._mpf_, digits, min_fixed=-5, max_fixed=16) for digits in count(1))
        shortest = next(text for text in decimals if from_str(text, value._prec, "n") == value._mpf_)
        return Node("number", value=shortest.replace(".0e", "e").removesuffix(".0"))
    if isinstance(value, float):
        if not value < float("inf"):
            raise SpecError(f"{value} is not a finite number")
        return Node("number", value=repr(float(value)).removesuffix(".0"))
    numerator, denominator = (Node("number", value=str(part)) for part in (value.numerator, value.denominator))
    return numerator if value.denominator == 1 else Node("div", (numerator, denominator))
