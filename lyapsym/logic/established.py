"""Theorems about formulas. They stand apart from `theorem`, since a method's spec is checked without sympy."""

from lyapsym.calculus.conditions import Statement
from lyapsym.logic.theorem import Theorem

Fact = Theorem[Statement]
"""Where its hypotheses hold, its conclusion is defined and true. Always Phi0 > 0, T >= 1, t > 0 and 0 < delta < 1."""
Facts = tuple[Fact, ...]
