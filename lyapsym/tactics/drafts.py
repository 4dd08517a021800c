"""A draft collects the names, conditions and lemmas of an argument about a run, before a rule checks it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from sympy import Expr, Symbol

from lyapsym.calculus.conditions import Condition, below, equal, parts_of
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.scope import Argument
from lyapsym.tactics.chains import lemma


def positive(*values: Expr) -> list[Condition]:
    return [below(0, value) for value in values]


@dataclass
class Draft:
    context: Context
    names: dict[Symbol, Expr] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    supports: list[Fact] = field(default_factory=list)

    def copy(self) -> "Draft":
        return replace(self, names=dict(self.names), conditions=list(self.conditions), supports=list(self.supports))

    def meaning(self, expr: Expr) -> Expr:
        return expr.xreplace(self.names)

    def assume(self, *conditions: Condition) -> list[Condition]:
        """Records conditions and returns them. They become conditions of the guarantee, unless they can be proved."""
        self.conditions += conditions
        return list(conditions)

    def define(self, name: Symbol, expr: Expr, value: Expr | None = None) -> Condition:
        """Defines `name` as `expr` and returns the equation. `value` is the formula to print, equal to it by
        algebra."""
        self.names[name] = tidy(self.meaning(expr)) if value is None else value
        return self.assume(equal(name, expr))[0]

    def show(self, claim: Condition, given: Iterable[Condition]) -> Condition:
        """Proves `claim` from `given`, keeps it as a lemma for later steps, and returns it."""
        given = list(given)
        ranges = [c for c in self.context.setting.ranges if parts_of(c) & parts_of(claim, *given)]
        self.supports.append(lemma(self.context, dict.fromkeys([*given, *ranges]), claim))
        return claim

    def argument(self, *using: Condition) -> Argument:
        return Argument(tuple(self.names.items()), tuple(self.conditions), using, tuple(self.supports))
