"""Certificates: the printed statements, their derivations, and the evidence for the goals beneath them.

Nothing in a certificate is trusted. Each step of a derivation is made again by its rule, from data of the kinds that
the rule's signature names, and the rule derives its own goals from the spec.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from sympy import Expr, Symbol

from lyapsym.calculus.conditions import Comparison, Condition, Definite, Junction
from lyapsym.calculus.words import Block, Entry, transpose
from lyapsym.kernel.work import PastLimit
from lyapsym.language.problem import SpecError
from lyapsym.logic import weakening  # noqa: F401 - With its imports, the rules that any guarantee needs.
from lyapsym.logic.context import Context
from lyapsym.logic.formula_table import TableReader
from lyapsym.logic.method import METHODS, Method
from lyapsym.logic.theorem import RULES, Invalid, Theorem, insist

_OPTIONAL_RULES = (
    "as_method",
    "basins",
    "faces",
    "minimum",
    "termwise",
    "matrix_bounds",
    "near_start",
    "high_moments",
    "rounding",
    "paths",
    "valleys",
    "stationary",
    "data_runs",
    "tubes",
    "escapes",
    "rays",
)


class DerivationReader:
    """Makes the steps of a certificate in one context, as they are asked for."""

    def __init__(self, data: Mapping[str, Any], context: Context) -> None:
        self._steps, self._context = data["derivation"], context
        self._formula = TableReader(data["formulas"], context.setting)
        self._made: dict[int, Theorem[Any]] = {}

    def theorem(self, position: Any, before: int | None = None) -> Theorem[Any]:
        """Raises Invalid for a step that is wrong, and Unproved for one that lacks evidence."""
        insist(type(position) is int and 0 <= position < (len(self._steps) if before is None else before), "a step")
        if position not in self._made:
            try:
                module, _, name = self._steps[position]["rule"].partition(".")
                if module in _OPTIONAL_RULES:
                    import_module(f"lyapsym.logic.{module}")
                data = self._all(_kinds(name), self._steps[position]["data"], position)
                self._made[position] = RULES[name](self._context, *data)
            except PastLimit as error:
                raise SpecError(f"this certificate passes a limit: {error}") from error
            except (
                ArithmeticError,
                AssertionError,
                AttributeError,
                LookupError,
                RecursionError,
                TypeError,
                ValueError,
            ) as error:
                raise Invalid("A step of the derivation is malformed.") from error
        return self._made[position]

    def _all(self, kinds: Sequence[Any], items: Any, step: int) -> tuple[Any, ...]:
        insist(type(items) is list and len(items) == len(kinds), "all of its data")
        return tuple(self._one(kind, item, step) for kind, item in zip(kinds, items, strict=True))

    def _one(self, kind: Any, item: Any, step: int) -> Any:
        origin, parts = get_origin(kind), get_args(kind)
        if kind == Condition:
            return self._condition(item)
        if kind in (Expr, Symbol, Entry):
            found = self._formula(item)
        elif origin in (Union, UnionType):
            return None if item is None and NoneType in parts else self._one(parts[0], item, step)
        elif origin is tuple:
            return self._all(parts[:1] * len(item) if parts[-1] is Ellipsis else parts, item, step)
        elif origin is Theorem:
            earlier = self.theorem(item, step)
            insist(isinstance(earlier.statement, parts[0]), "a theorem of another kind")
            return earlier
        elif origin is Literal:
            return parts[parts.index(item)]
        elif hasattr(kind, "_fields"):
            return kind(*self._all(list(get_type_hints(kind).values()), item, step))
        else:
            found = METHODS[item] if kind is Method else item
        insist(isinstance(found, kind), "data of another kind")
        return found

    def _condition(self, item: Any) -> Condition:
        op, *parts = item
        if op in ("and", "or"):
            return Junction(op, tuple(map(self._condition, parts)))
        first, second = self._formula(parts[0]), parts[1]
        if op == "definite":
            insist(
                isinstance(first, Block) and transpose(first) == first and type(second) is bool, "a symmetric matrix"
            )
            return Definite(first, second)
        insist(op in ("<", "<=", "==", "!=") and isinstance(first, Expr), "a comparison of reals")
        return Comparison(first, op, self._one(Expr, second, 0))


@cache
def _kinds(name: str) -> list[Any]:
    derive = RULES[name].__wrapped__  # type: ignore[attr-defined]
    hints = get_type_hints(derive)
    return [hints[argument] for argument in derive.__code__.co_varnames[1 : derive.__code__.co_argcount]]
