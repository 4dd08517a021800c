"""Prints terms in the syntax of a spec."""

from flint import fmpq

from lyapsym.kernel.terms import RELATIONS, ZERO, Term, mul, num
from lyapsym.language.tree import Node, quotient, unparse


def spell(term: Term) -> str:
    """The term as text. Connectives are written here, since the language has no `or` and no empty `and`."""
    if term.op in ("and", "or"):
        parts = (f"({spell(part)})" if part.op in ("and", "or") else spell(part) for part in term.args)
        return f" {term.op} ".join(parts) or ("true" if term.op == "and" else "false")
    return unparse(_node(term))


def _node(term: Term) -> Node:
    if term.op in ("var", "pi", "and", "or"):
        return Node("name", value=spell(term) if term.op in ("and", "or") else term.value or "pi")
    if term.op in RELATIONS:
        return Node("compare", (_node(term.args[0]), _node(ZERO)), term.op)
    if term.op == "add":
        parts = sorted((_node(part) for part in term.args if part is not ZERO), key=lambda node: node.op == "neg")
        return Node("add", tuple(parts or [_node(ZERO)]))
    if term.op in ("num", "mul") or _is_reciprocal(term):
        return _product(term.args if term.op == "mul" else (term,))
    if term.op == "pow" and term.args[1] is num(fmpq(1, 2)):
        return Node("call", (_node(term.args[0]),), "sqrt")
    arguments = tuple(map(_node, term.args))
    return Node("pow", arguments) if term.op == "pow" else Node("call", arguments, term.op)


def _is_reciprocal(term: Term) -> bool:
    return term.op == "pow" and term.args[1].op == "num" and term.args[1].value < 0


def _product(factors: tuple[Term, ...]) -> Node:
    coefficient = mul(factor for factor in factors if factor.op == "num").value
    top, bottom = ([Node("number", value=str(abs(n)))] * (abs(n) != 1) for n in (coefficient.p, coefficient.q))
    for factor in factors:
        if _is_reciprocal(factor):
            bottom.append(_node(factor.args[0] ** -factor.args[1]))
        elif factor.op != "num":
            top.append(_node(factor))
    return Node("neg", (quotient(top, bottom),)) if coefficient < 0 else quotient(top, bottom)
