"""Which specs are one loss from one start, and what is said of its least value. It needs no numpy."""

from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import cast

from sympy import Expr

from lyapsym.language.problem import Problem
from lyapsym.report.model import Witness

MOST_COORDINATES, _FEW_ROWS = 300, 8
KINK = "The loss has a kink or a jump where its pieces meet."


def is_one_loss(problem: Problem) -> bool:
    """Whether the spec has a formula, a start and no free params or sizes. The start may still be a set."""
    if not (problem.is_written and problem.start) or problem.params or problem.sizes:
        return False
    count = sum(prod(map(int, declared.shape)) for declared in problem.variables)
    return count <= MOST_COORDINATES and not any(declared.symmetric for declared in problem.variables)


def data_rows(problem: Problem) -> tuple[tuple[Fraction, ...], ...]:
    """The rows over which F is the mean of f, or none unless they are plain numbers and the only noise."""
    if "F" in problem.functions or len(problem.randoms) != 1:
        return ()
    random = problem.randoms[0]
    is_plain = random.file or all(isinstance(cell, Fraction) for row in random.rows for cell in row)
    return cast(tuple[tuple[Fraction, ...], ...], random.rows) if is_plain else ()


def has_many_rows(problem: Problem) -> bool:
    """Whether the data has too many rows to write their mean out, unless that is a polynomial."""
    return len(data_rows(problem)) > _FEW_ROWS


@dataclass(frozen=True)
class Least:
    """A value between `low` and `high`: the infimum of the loss on the whole space if `is_global`, or a local minimum.

    If there is a `point`, the value is taken at a local minimiser within `distance` of it.
    """

    low: Expr
    high: Expr
    is_global: bool
    point: tuple[Expr, ...] = ()
    distance: Expr | None = None
    is_isolated: bool = True
    """If not, that minimiser is one of a connected set of them, which a symmetry moves into one another."""


@dataclass(frozen=True)
class Undercut:
    """At this point of the domain, the loss is below the minimum that the spec states."""

    witness: Witness
