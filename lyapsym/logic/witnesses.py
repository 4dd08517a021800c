"""A counterexample to a goal, in the user's variables."""

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Statement
from lyapsym.calculus.frames import Frame
from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.terms import from_term
from lyapsym.kernel.terms import Term


class Counterexample:
    def __init__(self, model: Model, statement: Statement, frame: Frame, point: dict[str, Term]) -> None:
        self.model, self.statement, self.frame, self.point = model, statement, frame, point

    def value(self, expr: Expr) -> Expr:
        """What the goal does not mention may be anything, and is taken to be 0."""
        scalar = self.frame.scalar(expr)
        point = {s: from_term(self.point[s.name]) if s.name in self.point else S.Zero for s in symbols_in(scalar)}
        return scalar.xreplace(point)

    def fixes(self, symbol: sympy.Symbol) -> bool:
        return symbol.name in self.point
