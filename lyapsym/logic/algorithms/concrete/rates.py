"""The derivative of a formula along a flow, as a formula. Wherever that is defined, the derivative exists."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr
from lyapsym.language.typed_text import number, plus, squared, times

_ONE = number(1)


def rate_of(root: Expr, speeds: Mapping[str, Expr]) -> Expr:
    """The formula's derivative in time, given in `speeds` that of each name that moves."""

    def still(node: Expr) -> Expr:
        return Expr("zero", shape=node.shape) if node.shape else number(0)

    def summed(parts: list[Expr], node: Expr) -> Expr:
        return Expr("add", tuple(parts), shape=node.shape) if parts[1:] else parts[0]

    @cache
    def rate(node: Expr) -> Expr:
        op, args = node.op, node.args
        moving = [k for k, part in enumerate(args) if not names_in(part).isdisjoint(speeds)]
        if not moving:
            return speeds[str(node.value)] if op == "name" and node.value in speeds else still(node)
        if op in ("add", "neg", "literal", "index", "transpose", "trace"):
            return replace(node, args=tuple(map(rate, args)))
        if op in ("mul", "dot", "outer") or (op == "div" and moving == [0]):
            return summed([replace(node, args=(*args[:k], rate(args[k]), *args[k + 1 :])) for k in moving], node)
        if op == "div":
            return rate(Expr("mul", (Expr("pow", (args[1], number(-1))), args[0]), shape=node.shape))
        if op == "pow" and args[0].op == "norm" and args[1].value == 2:
            (inner,) = args[0].args
            return times(number(2), Expr("dot" if inner.shape else "mul", (inner, rate(inner))))
        if op == "norm":
            return Expr("div", (rate(squared(node)), times(number(2), node)))
        if op == "apply":
            return _along(node, tuple(map(rate, args)))
        if op == "pow" and not node.shape and moving != [0]:
            return times(node, rate(Expr("mul", (args[1], Expr("log", args[:1])))))
        return Expr("mul", (_slope(node), rate(args[0])))

    return rate(root)


def _along(use: Expr, speeds: tuple[Expr, ...]) -> Expr:
    if speeds[1:] and any(speed.shape for speed in speeds):
        raise Unsupported("A flow of several vars needs each of them to be a real.")
    slope = replace(use, op="grad", shape=(len(speeds),) if speeds[1:] else speeds[0].shape)
    if speeds[1:]:
        return plus(*(Expr("mul", (Expr("index", (slope,), (k,)), speed)) for k, speed in enumerate(speeds)))
    return Expr("dot" if slope.shape else "mul", (slope, speeds[0]))


def _slope(node: Expr) -> Expr:
    """The derivative of a function or a power in its first argument."""
    inner = node.args[0]
    if node.op == "pow" and not node.shape and isinstance(power := node.args[1].value, Fraction):
        lowered = _ONE if power == 1 else Expr("pow", (inner, number(power - 1)))
        return Expr("mul", (number(power), lowered))
    slopes = {
        "exp": node,
        "log": Expr("div", (_ONE, inner)),
        "sqrt": Expr("div", (number(Fraction(1, 2)), node)),
        "sin": Expr("cos", (inner,)),
        "cos": Expr("neg", (Expr("sin", (inner,)),)),
        "sinh": Expr("cosh", (inner,)),
        "cosh": Expr("sinh", (inner,)),
        "tanh": plus(_ONE, Expr("neg", (squared(node),))),
        "atan": Expr("div", (_ONE, plus(_ONE, squared(inner)))),
    }
    if node.op not in slopes:
        raise Unsupported(f"The derivative of `{node.op}` along a flow is not covered.")
    return slopes[node.op]
