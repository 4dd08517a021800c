"""Builds facts from other facts, by small lemmas that are stated in placeholder names and then instantiated."""

import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from sympy import Expr, Symbol, symbols

from lyapsym.calculus.conditions import Condition, at_most, conjuncts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import LOWER, UPPER, from_goals, increasing, instance
from lyapsym.logic.theorem import Invalid

_Made = TypeVar("_Made")
_A, _B, _C, _H, _K, _V, _W = symbols("$a $b $c $h $k $v $w")


def tried(build: Callable[..., _Made], *data: Any, **guidance: Any) -> _Made | None:
    """Calls `build`, and returns None if it raises `Unsupported`, as it does when a premise has no proof."""
    try:
        return build(*data, **guidance)
    except Unsupported as failure:
        _note_failure(failure)
        return None


def until_failure(items: Iterable[_Made]) -> Iterator[_Made]:
    try:
        yield from items
    except Unsupported as failure:
        _note_failure(failure)


def _note_failure(failure: Unsupported) -> None:
    """Under LYAPSYM_DEBUG, prints a traceback if a rule was misused, which would otherwise silently cost a result."""
    if isinstance(failure, Invalid) and os.environ.get("LYAPSYM_DEBUG"):
        traceback.print_exception(failure)


def lemma(context: Context, given: Iterable[Condition], claim: Condition) -> Fact:
    return from_goals(context, tuple(given), claim)


def applied(
    context: Context,
    fact: Fact,
    values: Mapping[Symbol, Expr],
    supports: Iterable[Fact],
    where: Iterable[Condition] = (),
) -> Fact:
    """The fact at `values`. It assumes `where`, and those hypotheses of the supports that no other support proves."""
    supports = tuple(supports)
    given = set(conjuncts(*(support.statement.conclusion for support in supports)))
    left = (h for support in supports for h in support.statement.hypotheses if h not in given)
    return instance(context, fact, tuple(values.items()), tuple(dict.fromkeys((*where, *left))), supports)


def chained(context: Context, low: Expr, middle: Expr, high: Expr, *supports: Fact) -> Fact:
    """The fact `low <= high`, from supports that give `low <= middle` and `middle <= high`."""
    transitive = lemma(context, [at_most(_A, _B), at_most(_B, _C)], at_most(_A, _C))
    return applied(context, transitive, {_A: low, _B: middle, _C: high}, supports)


def scaled(
    context: Context,
    quantity: Expr,
    factors: tuple[Expr, Expr],
    weights: tuple[Expr, Expr],
    *supports: Fact,
    where: Iterable[Condition] = (),
) -> Fact:
    """Weakens `quantity <= factor*weight` from the first factor and weight to the second, which are no smaller."""
    given = [at_most(_A, _H * _V), at_most(_H, _K), at_most(_V, _W), at_most(0, _H), at_most(0, _W)]
    values = {_A: quantity} | dict(zip((_H, _K, _V, _W), (*factors, *weights), strict=True))
    return applied(context, lemma(context, given, at_most(_A, _K * _W)), values, supports, where)


def rising(context: Context, function: Expr, low: Expr, high: Expr) -> Fact:
    """The fact that 0 <= function(low) <= function(high) wherever 0 <= low <= high."""
    where = [at_most(0, low), *[at_most(low, high)] * (low != high)]
    return applied(context, increasing(context, function), {LOWER: low, UPPER: high}, (), where)
