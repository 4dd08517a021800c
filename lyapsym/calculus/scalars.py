"""Scalar formulas: sympy expressions in symbols that carry no assumptions.

sympy's own `Piecewise`, `Abs`, `Min` and `Max` decide signs numerically when they are built, and can be wrong. The
kinks here choose a branch only for rational numbers.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr, S

LEVEL = sympy.Symbol("#level")
TIME = sympy.Symbol("t")


class Kink(sympy.Function):
    """A choice between two formulas."""

    def branches(self) -> tuple[Expr, Expr, Expr]:
        """The test, the value where it is positive, and the value elsewhere."""
        raise NotImplementedError

    def _eval_is_commutative(self) -> bool:
        return True


class Cases(Kink):
    """The one kink that may jump."""

    @classmethod
    def eval(cls, test: Expr, above: Expr, otherwise: Expr) -> Expr | None:
        if test.is_Rational:
            return above if test.p > 0 else otherwise
        return above if above == otherwise else None

    def branches(self) -> tuple[Expr, Expr, Expr]:
        return self.args


class Absolute(Kink):
    @classmethod
    def eval(cls, value: Expr) -> Expr | None:
        return abs(value) if value.is_Rational else None

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self.args[0] ** exponent if exponent.is_Integer and exponent.p % 2 == 0 else None

    def branches(self) -> tuple[Expr, Expr, Expr]:
        return self.args[0], self.args[0], -self.args[0]


class Least(Kink):
    @classmethod
    def eval(cls, a: Expr, b: Expr) -> Expr | None:
        return Cases(b - a, a, b) if (b - a).is_Rational else None

    def branches(self) -> tuple[Expr, Expr, Expr]:
        a, b = self.args
        return b - a, a, b


class Greatest(Kink):
    @classmethod
    def eval(cls, a: Expr, b: Expr) -> Expr | None:
        return Cases(a - b, a, b) if (a - b).is_Rational else None

    def branches(self) -> tuple[Expr, Expr, Expr]:
        a, b = self.args
        return a - b, a, b


def power(base: Expr, exponent: Expr) -> Expr:
    """`base^exponent`, with a root of a square shown as the `abs` that it is."""
    if exponent.is_Rational and not exponent.is_Integer:
        scale, rest = base.as_coeff_Mul()
        factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(rest)]
        if scale.is_positive and all(k.is_Integer and k.p % 2 == 0 for _, k in factors):
            return scale**exponent * sympy.Mul(*(Absolute(b) ** (k * exponent) for b, k in factors))
    return base**exponent


def apply(function: Expr, argument: Expr) -> Expr:
    """For a function of `LEVEL`."""
    return function.xreplace({LEVEL: argument})


def root(value: Expr) -> Expr:
    return power(value, S.Half)


def nodes(expr: Expr) -> Iterator[Any]:
    """Each distinct subexpression once, after its arguments."""
    seen: set[Expr] = set()
    stack = [(expr, False)]
    while stack:
        node, finished = stack.pop()
        if finished:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((argument, False) for argument in reversed(node.args))


@lru_cache(maxsize=4096)
def symbols_in(expr: Expr) -> frozenset[sympy.Symbol]:
    return frozenset(node for node in nodes(expr) if node.is_Symbol)


def kinks_in(expr: Expr) -> list[Kink]:
    return [node for node in nodes(expr) if isinstance(node, Kink)]
