"""A report's formulas as numbers, for a Python caller."""

import operator
from collections.abc import Mapping
from typing import Any

import mpmath
import sympy

_DIGITS, _MOST_STEPS = 60, 10**30
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}


def _number(value: Any) -> Any:
    """A float stands for the decimal that it prints as."""
    exact = value if isinstance(value, sympy.Expr) else sympy.Rational(str(value))
    return exact.evalf(_DIGITS)


def _substituted(expr: Any, values: Mapping[str, Any]) -> Any:
    if missing := sorted({symbol.name for symbol in expr.free_symbols} - values.keys()):
        raise ValueError(f"it depends on {', '.join(missing)}: give a value, as in `{missing[0]}=...`")
    return expr.xreplace({symbol: _number(values[symbol.name]) for symbol in expr.free_symbols})


def value_at(formula: Any, values: Mapping[str, Any]) -> Any:
    if missing := sorted({symbol.name for symbol in formula.sympy.free_symbols} - values.keys()):
        raise ValueError(f"`{formula}` depends on {', '.join(missing)}: use `.at({missing[0]}=...)`")
    return _substituted(formula.sympy, values).evalf(_DIGITS)


def _holds(condition: Any, values: Mapping[str, Any]) -> bool:
    if isinstance(condition, sympy.And):
        return all(_holds(part, values) for part in condition.args)
    if not isinstance(condition, sympy.Rel):
        return bool(condition)
    left, right = (_substituted(side, values).evalf(_DIGITS) for side in condition.args)
    is_real = left.is_comparable and right.is_comparable
    return is_real and _RELATIONS.get(condition.rel_op, operator.ne)(mpmath.mpf(left), mpmath.mpf(right))


def steps_for(guarantee: Any, accuracy: Any, values: Mapping[str, Any]) -> int:
    """By bisection. A bound for a range of T may hold only there, so the range's first T is tried too."""
    name = "t" if guarantee.method.is_continuous else guarantee.bound.scope.steps_name
    conditions = [condition.sympy for condition in guarantee.conditions]
    wanted = [sympy.Le(guarantee.bound.sympy, _number(accuracy), evaluate=False), *conditions]
    limits = [side for c in conditions if isinstance(c, sympy.Rel) for side in c.args if side.is_Integer and side > 0]

    def suffices(count: int) -> bool:
        with mpmath.workdps(_DIGITS - 10):
            return all(_holds(condition, {**values, name: count}) for condition in wanted)

    trials = sorted({*map(int, limits), *(2**k for k in range(_MOST_STEPS.bit_length()))})
    low, high = 0, next(filter(suffices, trials), None)
    if high is None:
        raise ValueError(f"this guarantee never reaches {accuracy}: its bound is `{guarantee.bound}`")
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
