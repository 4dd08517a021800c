"""The conditions under which a formula is defined, continuous or differentiable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import FALSE, Condition, all_of, any_of, at_most, below, equal, is_evident, nonzero
from lyapsym.calculus.scalars import Cases, Kink, nodes
from lyapsym.calculus.substitution import Part, all_kinks, hidden_scalars, visible_parts
from lyapsym.calculus.words import Block, Inverse


@dataclass(frozen=True)
class Guard:
    """A condition without which a formula is undefined."""

    condition: Condition
    needs: str
    genuine: tuple[Condition, ...] = ()
    """What else must hold at a point for the failure of `condition` to make the formula undefined."""

    @property
    def is_only_sufficient(self) -> bool:
        """Where it fails, nothing is known of the formula, not even its value."""
        return FALSE in self.genuine


def function_guards(name: str, argument: Expr) -> list[Guard]:
    if name == "log":
        return [Guard(below(0, argument), "a positive number under `log`")]
    if name == "cot":  # sympy writes it for some tangents.
        return power_guards(sympy.sin(argument), S.NegativeOne)
    return [Guard(nonzero(sympy.cos(argument)), "a non-zero cosine for `tan`")] if name == "tan" else []


def power_guards(base: Expr, exponent: Expr) -> list[Guard]:
    if exponent.is_Integer:
        return [Guard(nonzero(base), "a non-zero denominator")] if exponent.p < 0 else []
    if exponent.is_Rational:
        sign = at_most(0, base) if exponent.p > 0 else below(0, base)
        return [Guard(sign, "a base that is not negative" if exponent.p > 0 else "a positive base")]
    allowed = any_of([below(0, base), all_of([at_most(0, base), below(0, exponent)])])
    fractional = any_of([nonzero(sympy.sin(S.Pi * exponent)), all_of([equal(base, 0), below(exponent, 0)])])
    return [Guard(allowed, "a base that suits its exponent", (fractional,))]


def invertible(matrix: Array) -> Guard:
    return Guard(nonzero(matrix.determinant()), "an invertible matrix")


def smoothness_conditions(expr: Expr, order: int, moves: Callable[[Expr], bool]) -> list[Condition]:
    """Where these hold, the parts of `expr` other than kinks have `order` continuous derivatives in what `moves`.

    A power a^p with p > order counts as smooth at a = 0, as it agrees there with |a|^p. What atoms hide is
    left out, but for the invertibility of matrices.
    """
    guards: list[Guard] = []
    # A constant may choose a branch to avoid a pole. That it is defined is checked elsewhere.
    chosen = {part for node in nodes(expr) if isinstance(node, Cases) and not moves(node) for part in nodes(node)}
    for node in nodes(expr):
        if node in chosen:
            continue
        if node.is_Pow:
            base, exponent = node.args
            if exponent.is_Integer or not moves(node):
                guards += power_guards(base, exponent)
            elif order and moves(exponent):
                guards += function_guards("log", base)
            else:
                guards += power_guards(base, exponent - order)
        elif isinstance(node, sympy.log | sympy.tan | sympy.cot):
            guards += function_guards(type(node).__name__, node.args[0])
        elif node in (S.ComplexInfinity, S.NaN, S.ImaginaryUnit):
            guards += power_guards(S.Zero, S.NegativeOne)
    guards += [invertible(Array.single(block)) for block in inverted_in(visible_parts(expr))]
    return list(dict.fromkeys(guard.condition for guard in guards if not is_evident(guard.condition)))


@lru_cache(maxsize=4096)
def within_a_piece(expr: Expr) -> tuple[Condition, ...]:
    """Where these hold, `expr` takes the same branches at all points nearby."""
    if not isinstance(expr, Kink):
        inner = hidden_scalars(expr) if expr.is_Symbol else expr.args
        return tuple(dict.fromkeys(need for argument in inner for need in within_a_piece(argument)))
    test, above, otherwise = expr.branches()
    steady = [nonzero(x) for x in (test, *(kink.args[0] for kink in all_kinks(test) if isinstance(kink, Cases)))]
    branches = ((below(test, 0), within_a_piece(above)), (below(0, test), within_a_piece(otherwise)))
    return (*steady, *(any_of([untaken, all_of(needs)]) for untaken, needs in branches if needs))


def inverted_in(parts: set[Part]) -> list[Block]:
    meanings = (getattr(part, "meaning", None) for part in sorted(parts, key=repr))
    return [meaning.of for meaning in meanings if isinstance(meaning, Inverse)]
