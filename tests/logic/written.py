"""The data of a rule from text, by the rule's signature. `_eta` is the name `$eta`, and `z` is the level."""

import re
from types import UnionType
from typing import Union, get_args, get_origin, get_type_hints

import sympy
from sympy import Expr, Symbol

from lyapsym.calculus.conditions import Comparison, Condition
from lyapsym.calculus.scalars import LEVEL, TIME, Absolute, Cases
from lyapsym.calculus.words import Entry
from lyapsym.logic.theorem import RULES


def formula(text):
    text = str(text)
    names = {name: Symbol(re.sub("^_", "$", name)) for name in re.findall(r"\b[A-Za-z_]\w*\b(?!\()", text)}
    return sympy.sympify(text, names | {"z": LEVEL, "t": TIME, "abs": Absolute, "cases": Cases}, rational=True)


def condition(text):
    left, relation, right = re.split("(<=|<|==)", text)
    return Comparison(formula(left), relation, formula(right))


def _read(item, kind, bench):
    """A function gets the bench."""
    parts = get_args(kind)
    if callable(item):
        return item(bench)
    if item is None or kind == Condition:
        return item and condition(item)
    if kind in (Expr, Symbol, Entry):
        return formula(item)
    if get_origin(kind) in (Union, UnionType):
        return _read(item, parts[0], bench)
    if hasattr(kind, "_fields"):
        return kind(*(_read(*pair, bench) for pair in zip(item, get_type_hints(kind).values(), strict=False)))
    if get_origin(kind) is tuple:
        kinds = parts[:1] * len(item) if parts[-1] is Ellipsis else parts
        return tuple(_read(*pair, bench) for pair in zip(item, kinds, strict=True))
    return item


def data_of(bench, rule, *items):
    """What is left out at the end is empty."""
    derive = RULES[rule].__wrapped__
    kinds = list(get_type_hints(derive).values())[1 : derive.__code__.co_argcount]
    items += ((),) * (len(kinds) - len(items))
    return tuple(_read(*pair, bench) for pair in zip(items, kinds, strict=True))


def by(rule, *items):
    """A premise."""
    return lambda bench: RULES[rule](bench.context, *data_of(bench, rule, *items))


def argument(*using, conditions=(), **names):
    return tuple((f"_{name}", value) for name, value in names.items()), conditions, using
