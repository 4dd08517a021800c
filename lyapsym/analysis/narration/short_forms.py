"""A guarantee as people read it, and its corollary."""

from collections.abc import Callable
from functools import cache, lru_cache

import sympy
from sympy import Expr

from lyapsym.analysis.narration.growth import Growth
from lyapsym.calculus.conditions import at_most, mapped
from lyapsym.calculus.scalars import TIME, Greatest, symbols_in
from lyapsym.calculus.simplify import factor
from lyapsym.calculus.terms import from_term, to_term
from lyapsym.kernel.terms import Term
from lyapsym.logic.context import Context
from lyapsym.logic.printed import Printed
from lyapsym.logic.theorem import Theorem
from lyapsym.logic.weakening import Rate
from lyapsym.report.model import Formula, Short

_LONG_FORMULA, _LONG_CONSTANT = 110, 28


@lru_cache(maxsize=1)
def printer(context: Context) -> Callable[[Expr], Formula]:
    """Prints each formula once, as a derivation repeats its long constants."""
    return cache(Printed(context).formula)


class ShortForms:
    def __init__(self, context: Context) -> None:
        self._context, self._setting = context, context.setting
        self._formula, self._source, setting = printer(context), sympy.S.Zero, context.setting
        self._growth = Growth(self._holds, self._show, setting.steps.name, setting.delta.name, setting.problem.sizes)

    def short(self, theorem: Theorem[Rate]) -> Short:
        """If one formula is long, the constants in all of them get names."""
        rate, shown = theorem.statement, Printed(self._context).guarantee(theorem)
        if max(map(len, (shown.step or "", shown.bound, *shown.conditions))) <= _LONG_FORMULA:
            return Short(shown.step, shown.bound, shown.conditions)
        names: dict[Expr, Expr] = {}
        turn = 1 if rate.step is not None and rate.step.has(self._setting.steps) else -1
        step = None if rate.step is None else self._formula(self._named(rate.step**turn, names) ** turn)
        bound = self._formula(self._named(rate.bound, names))
        conditions = shown.conditions
        if any(len(text) > _LONG_FORMULA for text in conditions) and not self._setting.chosen:
            show = self._context.model.show.condition
            given = (*self._context.start.on_params, *rate.conditions)
            conditions = tuple(Formula(show(mapped(c, lambda side: self._named(side, names)))) for c in given)
        sizes = {name.name: size for value, name in names.items() if (size := self._growth.size(self._term(value)))}
        return Short(step, bound, conditions, {x.name: self._formula(v) for v, x in names.items()}, sizes)

    def _named(self, expr: Expr, names: dict[Expr, Expr]) -> Expr:
        clocks = (self._setting.steps, TIME)
        if not expr.has(*clocks):
            if len(self._formula(expr)) <= _LONG_CONSTANT:
                return expr
            if expr.could_extract_minus_sign():
                return -self._named(-expr, names)
            return names.setdefault(expr, sympy.Symbol(self._setting.problem.result_name(f"c{len(names) + 1}")))
        if expr.is_Pow and not expr.base.has(*clocks):
            is_floored = isinstance(expr.base, Greatest) and expr.base.args[1] == 0
            base = expr.base.args[0] if is_floored else expr.base
            if len(self._formula(base)) > _LONG_CONSTANT:
                base = 1 - 1 / self._named(factor(1 / (1 - base)), names)
            return (Greatest(base, sympy.S.Zero) if is_floored else base) ** expr.exp
        if expr.is_Add or expr.is_Mul:
            fixed, moving = expr.as_independent(*clocks, as_Add=expr.is_Add)
            return expr.func(self._named(fixed, names), *(self._named(x, names) for x in expr.func.make_args(moving)))
        return expr.func(*(self._named(part, names) for part in expr.args)) if expr.args else expr

    def _holds(self, low: Term, high: Term) -> bool:
        sides = [from_term(side, self._source) for side in (low, high)]
        return bool(self._context.decider.quickly(self._setting.result_ranges(*sides), at_most(*sides)))

    def _show(self, size: Term) -> str:
        total = from_term(size, self._source)
        return min(map(self._formula, (total, sympy.factor_terms(total))), key=len)

    def _term(self, expr: Expr) -> Term:
        """Its names are read back as the symbols that it has."""
        self._source = expr.xreplace(self._setting.chosen)
        return to_term(self._source)

    def corollary(self, rate: Rate, order: str) -> str:
        steps = self._setting.steps
        if rate.method.is_continuous or steps in self._setting.chosen:
            return ""
        if not symbols_in(rate.bound) - {steps}:
            return self._condition_number() if order != "floor" else ""
        return self._growth.corollary(self._term(rate.bound), order, self._setting.problem.result_name("epsilon"))

    def _condition_number(self) -> str:
        least, greatest = map(self._context.decider.classes.constant, ("strongly_convex", "smooth"))
        if not (least and greatest and (greatest / least).is_number):
            return ""
        return f"The condition number is at most `{sympy.ceiling(greatest / least)}`."
