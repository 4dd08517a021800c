"""Shortening a long list of facts: constant bounds take the place of the scalars that only link other facts."""

from collections.abc import Callable, Iterator, Sequence

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Comparison, Condition, at_most, parts_of
from lyapsym.calculus.matrices.inequalities import Inequality
from lyapsym.calculus.matrices.majorants import TERMWISE, Constants, Majorants


def condensed(
    facts: Sequence[Inequality], kept: set[Expr], constants: frozenset[Expr], holds: Callable[[Condition], bool]
) -> tuple[list[Inequality], list[str]]:
    """Consequences of the facts in the `kept` symbols and the constants alone, and the rules that they took."""
    conditions = [fact.condition for fact in facts]
    signs = [c for c in conditions if isinstance(c, Comparison) and c.left == 0 and c.right.is_Symbol]
    non_negative = frozenset(sign.right for sign in signs if sign.relation in ("<", "<="))
    bounds = Majorants(conditions, Constants(constants, holds, non_negative))

    def ends(expr: Expr) -> Iterator[tuple[int, Expr]]:
        """Each with its side: -1 below, and 1 above."""
        for side, bound in ((1, bounds.upper(expr)), (-1, bounds.reciprocal(expr))):
            if bound is not None:
                yield side, bound**side

    found = [_beyond(side, x, end) for x in sorted(kept - constants, key=str) for side, end in ends(x)]
    for fact in (c for c in conditions if isinstance(c, Comparison) and c.relation == "<="):
        for side, alone, product in ((1, fact.left, fact.right), (-1, fact.right, fact.left)):
            factors = sympy.Mul.make_args(product)
            square = sympy.Mul(*(x for x in factors if x.is_Pow and x.exp == 2 and x.base in kept))
            if alone in kept and square not in (1, product):
                found += [_beyond(side, alone, end * square) for k, end in ends(product / square) if k == side]
    whole = [fact for fact in facts if parts_of(fact.condition) <= kept | constants]
    rules = [fact.rule for fact in facts if fact.rule and fact.condition in bounds.used]
    return [*whole, *(Inequality(TERMWISE, condition) for condition in found)], rules


def _beyond(side: int, value: Expr, end: Expr) -> Condition:
    return at_most(value, end) if side > 0 else at_most(end, value)
