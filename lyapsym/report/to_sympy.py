"""A report's formulas as sympy expressions, built from their trees. No text is ever evaluated."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy

from lyapsym.language.notation import parse_formula
from lyapsym.language.tree import Node, unparse
from lyapsym.language.vocabulary import POINT_FUNCTIONS, REAL_FUNCTIONS
from lyapsym.report.scope import Scope, declarations


def _dot(left: Any, right: Any) -> Any:
    return sympy.trace(left.T * right)


def _is_matrix(value: Any) -> bool:
    return bool(getattr(value, "is_Matrix", False))


_RELATIONS = {
    "<": sympy.Lt,
    "<=": sympy.Le,
    ">": sympy.Gt,
    ">=": sympy.Ge,
    "=": sympy.Eq,
    "==": sympy.Eq,
    "!=": sympy.Ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in REAL_FUNCTIONS if name != "abs"},
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
    "logsumexp": lambda *xs: sympy.log(sum(map(sympy.exp, sympy.Matrix(xs[0]) if _is_matrix(xs[0]) else xs))),
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "if": lambda condition, then, otherwise: sympy.piecewise_fold(
        sympy.Piecewise((then, condition), (otherwise, True))
    ),
    "dot": _dot,
    "norm": lambda value: sympy.sqrt(_dot(value, value)) if _is_matrix(value) else sympy.Abs(value),
    "outer": lambda left, right: left * right.T,
    "trace": sympy.trace,
    "transpose": lambda matrix: matrix.T,
    "inv": lambda matrix: matrix.inv(),
    "det": sympy.det,
    "I": sympy.Identity,
}


def convert(text: str, scope: Scope) -> Any:
    return _Converter(scope).convert(parse_formula(text), {}, 0)


class _Converter:
    """Vectors and matrices become `MatrixSymbol`s. Lets, and F, f and Phi where they are known, are written out."""

    def __init__(self, scope: Scope) -> None:
        self._symbols = dict(scope.symbols)
        lines = [line for keyword in ("var", "param", "random") for line in scope.setting.get(keyword, ())]
        for name, kind, sizes in declarations(tuple(lines)):
            if sizes:
                shape = [int(size) if size.isdigit() else sympy.Symbol(size) for size in sizes]
                self._symbols[name] = sympy.MatrixSymbol(name, shape[0], 1 if kind == "vector" else shape[-1])
        self._variables, self._randoms = (
            {name: self._symbol(name) for name, _, _ in declarations(scope.setting.get(keyword, ()))}
            for keyword in ("var", "random")
        )
        self._definitions: dict[str, tuple[str, str]] = {}
        for definition in (*scope.setting.get("let", ()), *scope.definitions):
            head, _, body = definition.partition("=")
            self._definitions[head.partition("(")[0].strip()] = head, body

    def _symbol(self, name: str) -> Any:
        return sympy.pi if name == "pi" else self._symbols.get(name, sympy.Symbol(name))

    def convert(self, node: Node, bound: Mapping[str, Any], draw: int) -> Any:
        """`bound` has the arguments and indices at this place, and `draw` is the number of primes on its noise."""
        name = node.value
        if node.op == "number":
            return sympy.Rational(node.number.numerator, node.number.denominator)
        if node.op == "name" and name in bound:
            return bound[name]
        if node.op in ("name", "call") and name in self._definitions:
            head, body = map(parse_formula, self._definitions[name])
            if name in POINT_FUNCTIONS and head.args:
                return self.convert(body, self._point(node, bound, draw), draw)
            if head.op == node.op:
                return self.convert(body, {**bound, **self._arguments(node, head, bound, draw)}, draw)
        if node.op == "name" and name in self._randoms and draw:
            return _like(self._randoms[name], name + "'" * draw)
        if node.op == "name":
            here = self._point(node, bound, draw) if name == "F" and name not in self._symbols else self._variables
            return self._symbol(name) if here == self._variables else _opaque(name)(*here.values())
        if node.op == "call" and name in ("grad", "hess"):
            return self._derivative(node, bound, draw)
        if node.op == "call" and name.partition("_")[0] == "flow" and self._variables:
            point = self._variables.get(name.partition("_")[2] or next(iter(self._variables)))
            if point is not None and _is_matrix(point):
                return _like(point, unparse(node))
        if node.op == "sum":
            first, last = (int(self.convert(end, bound, draw)) for end in node.args[:2])
            places = ({**bound, name: sympy.Integer(k)} for k in range(first, last + 1))
            return _total([self.convert(node.args[2], place, draw) for place in places])
        if node.op == "expect":  # It needs a draw of its own only if an argument holds the one outside.
            used = {str(symbol) for value in bound.values() for symbol in value.free_symbols}
            while any(random + "'" * draw in used for random in self._randoms):
                draw += 1
        values = [self.convert(argument, bound, draw) for argument in node.args]
        match node.op:
            case "add":
                return _total(values)
            case "mul":
                return reduce(operator.mul, values)
            case "neg":
                return -values[0]
            case "div":
                return values[0] / values[1]
            case "pow":
                return values[0] ** values[1]
            case "list":
                return sympy.ImmutableMatrix([list(value) if _is_matrix(value) else value for value in values])
            case "index":
                return values[0][values[1] - 1, values[2] - 1 if values[2:] else 0]
            case "and":
                return sympy.And(*values)
            case "compare":
                return sympy.And(*map(_compare, node.relations, values, values[1:]))
        if node.op == "call" and node.value in _FUNCTIONS:
            return _FUNCTIONS[node.value](*values)
        return _opaque(node.value or "E")(*values)

    def _arguments(self, use: Node, head: Node, bound: Mapping[str, Any], draw: int) -> dict[str, Any]:
        actuals = use.args
        if len(actuals) == 1 < len(head.args):  # A list, or `flow(t)`, stands for all of them.
            flows = tuple(Node("call", actuals[0].args, f"flow_{name}") for name in self._variables)
            actuals = actuals[0].args if actuals[0].op == "list" else flows
        pairs = zip(head.args, actuals, strict=False)
        return {formal.value: self.convert(actual, bound, draw) for formal, actual in pairs}

    def _point(self, use: Node, bound: Mapping[str, Any], draw: int) -> dict[str, Any]:
        """Where F, f or Phi is taken."""
        known = self._definitions.get(use.value)
        head = parse_formula(known[0]) if known else Node("", tuple(Node("name", value=x) for x in self._variables))
        here = {name: bound.get(name, symbol) for name, symbol in self._variables.items()}
        return here | self._arguments(use, head, bound, draw)

    def _derivative(self, node: Node, bound: Mapping[str, Any], draw: int) -> Any:
        (function,) = node.args
        variables, point = list(self._variables.values()), list(self._point(function, bound, draw).values())
        if any(map(_is_matrix, variables)):  # sympy's matrix calculus covers too little, so it stays a name.
            rows, columns = variables[0].shape if len(variables) == 1 else (sympy.Symbol("entries"), 1)
            at = "" if point == variables else f"({', '.join(map(str, point))})"
            shape = (rows, columns) if node.value == "grad" else (rows * columns,) * 2
            return sympy.MatrixSymbol(f"{node.value}({function.value}{at})", *shape)
        is_known = function.value in self._definitions
        value = (
            self.convert(Node("name", value=function.value), {}, draw)
            if is_known
            else _opaque(function.value)(*variables)
        )
        gradient = sympy.ImmutableMatrix([value.diff(variable) for variable in variables])
        derivative = gradient if node.value == "grad" else gradient.jacobian(variables)
        return derivative.subs(dict(zip(variables, point, strict=True)), simultaneous=True)


def _total(values: list[Any]) -> Any:
    return reduce(operator.add, values) if any(map(_is_matrix, values)) else sympy.Add(*values)


def _like(symbol: Any, name: str) -> Any:
    return sympy.MatrixSymbol(name, *symbol.shape) if _is_matrix(symbol) else sympy.Symbol(name)


def _opaque(name: str) -> Any:
    """An unknown real function, which commutes even where its arguments are matrices."""
    return sympy.Function(name, commutative=True)


def _compare(relation: str, left: Any, right: Any) -> Any:
    if relation[0] in "<>" and (_is_matrix(left) or _is_matrix(right)):
        difference = left if right == 0 else -right if left == 0 else left - right
        return _RELATIONS[relation](_opaque("lambda_min" if relation[0] == ">" else "lambda_max")(difference), 0)
    return _RELATIONS[relation](left, right)
