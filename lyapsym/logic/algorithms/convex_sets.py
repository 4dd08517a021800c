"""Constraints that are convex, or bounded, by their form."""

from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr


def _is_affine(node: Expr, var: str) -> bool:
    moving = [part for part in node.args if var in names_in(part)]
    is_linear = node.op in ("add", "neg") or (node.op in ("mul", "dot") and len(moving) == 1)
    is_linear = is_linear or (node.op == "div" and moving == [node.args[0]])
    return not moving or (is_linear and all(_is_affine(part, var) for part in moving))


def is_ball(comparison: Expr, var: str) -> bool:
    """Whether it is `norm(w - c) <= r`, or its square."""
    left, right = comparison.args
    left = left.args[0] if left.op == "pow" and left.args[1].value == 2 else left
    parts = left.args[0].args if left.op == "norm" and left.args[0].op == "add" else left.args
    moving = [(part.op, part.value) for part in parts if var in names_in(part)]
    return comparison.value == "<=" and left.op == "norm" and moving == [("name", var)] and var not in names_in(right)


def is_convex(comparison: Expr, var: str) -> bool:
    is_flat = comparison.value in ("<=", "==") and all(_is_affine(side, var) for side in comparison.args)
    return is_flat or is_ball(comparison, var)
