"""Builds terms and goals from text such as "x > 0, y >= x |- x*y > 0"."""

import ast
import operator
from fractions import Fraction

from flint import fmpq

from lyapsym.kernel.goal import Goal
from lyapsym.kernel.terms import FALSE, PI, Term, compare, num, var

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_RELATIONS = {ast.Gt: ">", ast.GtE: ">=", ast.Lt: ">", ast.LtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def term(text, **lets):
    return _build(ast.parse(text.strip().replace("^", "**").replace("if(", "when("), mode="eval").body, lets)


def goal(text, integers=(), **lets):
    for name, formula in lets.items():
        lets[name] = term(formula, **{key: value for key, value in lets.items() if isinstance(value, Term)})
    hypotheses, _, conclusion = text.rpartition("|-")
    return Goal(term(f"[{hypotheses}]", **lets), term(conclusion, **lets), frozenset(integers), tuple(lets.values()))


def _build(node, lets):
    match node:
        case ast.List(parts):
            return tuple(_build(part, lets) for part in parts)
        case ast.Constant(number):
            return num(fmpq(*Fraction(str(number)).as_integer_ratio()))
        case ast.Name(name):
            return {"pi": PI, "false": FALSE, **lets}.get(name) or var(name)
        case ast.UnaryOp(_, operand):
            return -_build(operand, lets)
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_build(left, lets), _build(right, lets))
        case ast.BoolOp(op, parts):
            return Term("and" if isinstance(op, ast.And) else "or", tuple(_build(part, lets) for part in parts))
        case ast.Call(ast.Name("sqrt"), [argument]):
            return _build(argument, lets) ** fmpq(1, 2)
        case ast.Call(ast.Name(name), arguments):
            return Term("if" if name == "when" else name, tuple(_build(part, lets) for part in arguments))
    sides = [_build(side, lets) for side in (node.left, *node.comparators)]
    links = [
        compare(right - left if isinstance(op, ast.Lt | ast.LtE) else left - right, _RELATIONS[type(op)])
        for left, op, right in zip(sides, node.ops, sides[1:], strict=False)
    ]
    return links[0] if len(links) == 1 else Term("and", tuple(links))
