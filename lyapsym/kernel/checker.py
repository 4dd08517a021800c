"""Checks a proof tree against a goal, with no search.

A rule is a function `(goal, *data) -> subgoals`. It raises `Rejected` where it does not apply, and is sound if any
counterexample to the goal yields one to a subgoal. Its annotations are enforced on the data of a proof.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from lyapsym.kernel.definedness import Condition, totalised
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.polynomials import is_condition
from lyapsym.kernel.terms import Term
from lyapsym.kernel.work import next_step, spend

Rule = Callable[..., tuple[Goal, ...]]

_MODULES = {
    "logic": ("both", "either", "contradiction", "contrapose", "keep", "alternatives", "cut", "cases", "domain"),
    "algebra": ("signs", "compute", "identity", "substitution", "generalise", "clear", "factorise", "quadratic"),
    "functions": ("pieces", "ranges", "superadditive", "rising"),
    "splitting": ("normalise",),
    "coordinates": ("rotate", "halve", "square_out"),
    "cells": ("cells",),
    "roots": ("univariate",),
    "analytic": ("expand", "change_variables", "monotone"),
    "analytic_shapes": ("convex", "periodic"),
    "analytic_boxes": ("subdivide",),
    "taylor_models": ("taylor_boxes",),
    "positivstellensatz": ("positivstellensatz", "arithmetic_mean"),
    "semidefinite": ("semidefinite_form",),
}
RULES = {name: module for module, names in _MODULES.items() for name in names}
"""The module of each rule, which is loaded when a proof first names it."""

_TRUSTED = "z3"
_STEP_COST = 20


@cache
def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise Rejected("the proof uses an unknown rule")
    return getattr(import_module(f"lyapsym.kernel.{RULES[name]}"), name)


def trusting(goal: Goal) -> Proof:
    """A leaf that stands for z3's word on this goal and no other. It is not a rule, so `check` rejects it."""
    return Proof(_TRUSTED, (goal,))


def check(goal: Goal, proof: Proof) -> None:
    """Returns only if `proof` shows that the conclusion is defined and true wherever the hypotheses are true."""
    if open_goals(totalised(goal), proof):
        raise Rejected("the proof rests on z3")


def open_goals(goal: Goal, proof: Proof) -> list[Goal]:
    """The subgoals that `proof` takes on trust. If they have no counterexample, then `goal` has none."""
    trusted = []
    stack = [(goal, proof)]
    while stack:
        goal, proof = stack.pop()
        if proof.rule == _TRUSTED:
            if proof != trusting(goal):
                raise Rejected("z3 has not decided this goal")
            trusted.append(goal)
            continue
        next_step()
        subgoals = _apply(goal, proof)
        spend(_STEP_COST + len(subgoals) + len(goal.hypotheses) / 10)
        if len(subgoals) != len(proof.premises):
            raise Rejected(f"rule {proof.rule} leaves {len(subgoals)} goals, but {len(proof.premises)} are proved")
        stack.extend(zip(subgoals, proof.premises, strict=True))
    return trusted


def _apply(goal: Goal, proof: Proof) -> tuple[Goal, ...]:
    rule = rule_named(proof.rule)
    kinds = _data_kinds(rule)
    try:
        if len(proof.data) > len(kinds) or not all(map(_conforms, proof.data, kinds)):
            raise Rejected(f"rule {proof.rule} is given data of the wrong kind")
        return rule(goal, *proof.data)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Rejected(f"rule {proof.rule} does not apply to its goal") from error


@cache
def _data_kinds(rule: Rule) -> list[Any]:
    return [kind for name, kind in get_type_hints(rule, include_extras=True).items() if name != "return"][1:]


def _conforms(value: Any, kind: Any) -> bool:
    spend(2)
    if kind is Term or kind == Condition:
        return isinstance(value, Term) and is_condition(value) == (kind is not Term)
    parts = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if get_origin(kind) is not tuple:
        return type(value) is kind
    if type(value) is not tuple:
        return False
    if parts[-1] is Ellipsis:
        parts = parts[:1] * len(value)
    return len(value) == len(parts) and all(map(_conforms, value, parts))
