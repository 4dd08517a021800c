"""A report's formulas as sympy expressions, built from their trees. No text is ever evaluated."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy

from lyapsym.language.notation import parse_formula
from lyapsym.language.tree import Node, substitute, unparse
from lyapsym.language.vocabulary import REAL_FUNCTIONS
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
    return _Converter(scope).convert(parse_formula(text))


class _Converter:
    """Vectors and matrices become `MatrixSymbol`s. Lets, and F, f and Phi where they are known, are written out."""

    def __init__(self, scope: Scope) -> None:
        self._symbols = dict(scope.symbols)
        lines = [line for keyword in ("var", "param", "random") for line in scope.setting.get(keyword, ())]
        for name, kind, sizes in declarations(tuple(lines)):
            if sizes:
                shape = [int(size) if size.isdigit() else sympy.Symbol(size) for size in sizes]
                self._symbols[name] = sympy.MatrixSymbol(name, shape[0], 1 if kind == "vector" else shape[-1])
        self._variables = [Node("name", value=name) for name, _, _ in declarations(scope.setting.get("var", ()))]
        self._definitions: dict[str, tuple[str, str]] = {}
        for definition in (*scope.setting.get("let", ()), *scope.definitions):
            head, _, body = definition.partition("=")
            self._definitions[head.partition("(")[0].strip()] = head, body

    def convert(self, node: Node) -> Any:
        if node.op == "number":
            return sympy.Rational(node.number.numerator, node.number.denominator)
        if node.op in ("name", "call") and node.value in self._definitions:
            return self.convert(self._expanded(node))
        if node.op == "name":
            return sympy.pi if node.value == "pi" else self._symbols.get(node.value, sympy.Symbol(node.value))
        if node.op == "call" and node.value in ("grad", "hess"):
            return self._derivative(node)
        if node.op == "call" and node.value.partition("_")[0] == "flow" and self._variables:
            point = self._symbols.get(node.value.partition("_")[2] or self._variables[0].value)
            if point is not None and _is_matrix(point):
                return sympy.MatrixSymbol(unparse(node), *point.shape)
        if node.op == "sum":
            first, last = (int(self.convert(end)) for end in node.args[:2])
            indices = ({node.value: Node("number", value=str(index))} for index in range(first, last + 1))
            return self.convert(Node("add", tuple(substitute(node.args[2], index) for index in indices)))
        values = [self.convert(argument) for argument in node.args]
        match node.op:
            case "add":
                return reduce(operator.add, values) if any(map(_is_matrix, values)) else sympy.Add(*values)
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

    def _expanded(self, use: Node) -> Node:
        head, body = map(parse_formula, self._definitions[use.value])
        actuals = use.args
        if len(actuals) == 1 < len(head.args):  # `V(flow(t))`, with several vars.
            actuals = tuple(Node("call", actuals[0].args, f"flow_{name.value}") for name in self._variables)
        formals = {formal.value: actual for formal, actual in zip(head.args, actuals, strict=False)}
        return substitute(self._written_out(body), formals)

    def _written_out(self, node: Node) -> Node:
        """Comes before arguments are put in, since a `let` within `F(v)` is taken at v."""
        if node.op == "call" and node.value in ("grad", "hess"):
            (function,) = node.args
            return Node("call", (Node("call", function.args or tuple(self._variables), function.value),), node.value)
        node = Node(node.op, tuple(map(self._written_out, node.args)), node.value)
        return self._expanded(node) if node.value in self._definitions else node

    def _derivative(self, node: Node) -> Any:
        (function,) = node.args
        variables = [self.convert(variable) for variable in self._variables]
        point = [self.convert(argument) for argument in function.args] or variables
        if any(map(_is_matrix, variables)):  # sympy's matrix calculus covers too little, so it stays a name.
            rows, columns = variables[0].shape if len(variables) == 1 else (sympy.Symbol("entries"), 1)
            name = unparse(
                node if point != variables else Node("call", (Node("name", value=function.value),), node.value)
            )
            return sympy.MatrixSymbol(name, *((rows, columns) if node.value == "grad" else (rows * columns,) * 2))
        value = self.convert(Node("call", tuple(self._variables), function.value))
        gradient = sympy.ImmutableMatrix([value.diff(variable) for variable in variables])
        derivative = gradient if node.value == "grad" else gradient.jacobian(variables)
        return derivative.subs(dict(zip(variables, point, strict=True)), simultaneous=True)


def _opaque(name: str) -> Any:
    """An unknown real function, which commutes even where its arguments are matrices."""
    return sympy.Function(name, commutative=True)


def _compare(relation: str, left: Any, right: Any) -> Any:
    if relation[0] in "<>" and (_is_matrix(left) or _is_matrix(right)):
        difference = left if right == 0 else -right if left == 0 else left - right
        return _RELATIONS[relation](_opaque("lambda_min" if relation[0] == ">" else "lambda_max")(difference), 0)
    return _RELATIONS[relation](left, right)
