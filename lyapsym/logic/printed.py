"""A theorem about a run, in the spec language. `check` prints it, and `verify` holds a certificate to it."""

from functools import cached_property

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import Comparison, Condition, below, mapped
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.simplify import factor, with_positive
from lyapsym.logic.context import Context
from lyapsym.logic.known import needs_of
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Formula, Guarantee


class Printed:
    def __init__(self, context: Context) -> None:
        self._context, self._setting, self._show = context, context.setting, context.model.show

    def guarantee(self, theorem: Theorem[Rate]) -> Guarantee:
        """The theorem's statement as text. A tactic adds its name, its order and the prose of its proof."""
        rate, decider = theorem.statement, self._context.decider
        assert theorem.context is self._context
        conditions = [part for c in (*self._context.start.on_params, *rate.conditions) for part in self._at_chosen(c)]
        if rate.least:
            from lyapsym.logic.enclosed_minimum import enclosure
        return Guarantee(
            rate.method.name,
            None if rate.step is None else self.formula(rate.step),
            rate.measure,
            rate.mode,
            self.formula(rate.bound),
            conditions=tuple(
                dict.fromkeys(Formula(self._show.condition(c)) for c in conditions if not decider.holds([], c))
            ),
            certified=decider.is_certified(theorem.finding),
            minimum=enclosure(self._context, rate.least) if rate.least else None,
        )

    def formula(self, expr: Expr) -> Formula:
        steps = self._setting.steps
        plain = with_positive(expr, self._positive) if symbols_in(expr) else expr
        plain = plain.xreplace({node: _as_even_power(node) for node in plain.atoms(sympy.Pow) if node.exp == steps})
        if steps in self._setting.chosen:
            # A high power of a fraction stays a power: written out, it could have millions of digits.
            powers = [node for node in plain.atoms(sympy.Pow) if node.exp.has(steps)]
            plain = plain.xreplace({node: node.base ** self._exponent(node.exp) for node in powers})
        return Formula(self._show(self._with_chosen(plain)))

    def _at_chosen(self, condition: Condition) -> list[Condition]:
        """The condition at the chosen T and delta, and any guard that they cancel, as T = 1 does in (T - 1)/a."""
        fixed = mapped(condition, self._with_chosen)
        guards = (mapped(need, self._with_chosen) for need in needs_of(condition) if isinstance(need, Comparison))
        return [fixed, *(guard for guard in guards if guard not in needs_of(fixed))]

    def _with_chosen(self, expr: Expr) -> Expr:
        return expr.xreplace(self._setting.chosen)

    @cached_property
    def _positive(self) -> list[sympy.Symbol]:
        params = [key for key in self._context.model.param_keys if isinstance(key, sympy.Symbol)]
        known = [*self._setting.clocks, *map(sympy.Symbol, self._setting.problem.sizes)]
        return known + [param for param in params if self._context.decider.holds([], below(0, param))]

    def _exponent(self, expr: Expr) -> sympy.Symbol:
        value = self._with_chosen(expr)
        return sympy.Symbol(self._show(value) if value.is_Integer and value > 0 else f"({self._show(value)})")


def _as_even_power(node: Expr) -> Expr:
    """`(a^2)^T` as `a^(2*T)`."""
    parts = [part.as_base_exp() for part in sympy.Mul.make_args(factor(node.base))]
    is_square = all(k.is_even for _, k in parts)
    return sympy.Mul(*(base ** (k / 2) for base, k in parts)) ** (2 * node.exp) if is_square else node
