"""Rounded copies of formulas with long exact constants. They are only ever shown, never relied on."""

import math
from decimal import Context, Decimal, localcontext

from lyapsym.language.tree import Node, quotient, unparse, walk
from lyapsym.language.vocabulary import REAL_FUNCTIONS, UNRESERVED
from lyapsym.report.products import factors

_SIGNIFICANT = 4
_LONG_DIGITS = 4
_SHORT_FORMULA = 40
_WORKING = Context(prec=120, Emin=-(10**9), Emax=10**9)
_EXACT_FUNCTIONS = {"sqrt": Decimal.sqrt, "exp": Decimal.exp, "log": Decimal.ln, "abs": abs, "min": min, "max": max}


def rounded(node: Node) -> Node | None:
    """None where decimals would not help a reader, as for `1/4` or `x/8`."""
    with localcontext(_WORKING):
        result = _round(node)
        is_constant = _value(node) is not None
    exact, short = unparse(node), unparse(result)
    if is_constant:
        return result if short != exact else None
    is_long = any(part.op == "number" and len(part.value) >= _LONG_DIGITS for part in walk(node))
    is_worth_the_room = short != exact if len(exact) <= _SHORT_FORMULA else len(short) < 0.85 * len(exact)
    return result if is_long and is_worth_the_room else None


def are_equal(exact: Node, short: Node) -> bool:
    """Whether both are constants, and rounding has lost nothing."""
    with localcontext(_WORKING):
        return _value(exact) is not None and _value(exact) == _value(short)


def _value(node: Node) -> Decimal | None:
    values = []
    for argument in node.args:
        if (value := _value(argument)) is None:
            return None
        values.append(value)
    try:
        match node.op, node.value:
            case "number", spelling:
                return Decimal(spelling)
            case "name", "pi":
                return Decimal(math.pi)
            case "add", _:
                return sum(values, Decimal(0))
            case "neg", _:
                return -values[0]
            case "mul", _:
                return math.prod(values, start=Decimal(1))
            case "div", _:
                return values[0] / values[1]
            case "pow", _:
                return _finite(values[0] ** values[1])
            case "call", name if name in _EXACT_FUNCTIONS:
                return _finite(_EXACT_FUNCTIONS[name](*values))  # type: ignore[operator]
            case "call", name if name in REAL_FUNCTIONS and name not in UNRESERVED:
                return Decimal(getattr(math, name)(*values))
    except (ArithmeticError, ValueError, TypeError):
        pass
    return None


def _finite(value: Decimal) -> Decimal | None:
    return value if value.is_finite() else None


def _round(node: Node) -> Node:
    if len(unparse(node)) <= len("1/4") or (node.op == "neg" and len(unparse(node)) <= len("-1/4")):
        return node
    value = _value(node)
    if value is not None:
        return _decimal(value)
    if node.op not in ("mul", "div"):
        return Node(node.op, tuple([_round(argument) for argument in node.args]), node.value)
    coefficient, above, below = Decimal(1), [], []
    for factor, is_above in factors(node):
        if value := _value(factor):
            coefficient = coefficient * value if is_above else coefficient / value
        elif is_above:
            above.append(_round(factor))
        else:
            below.append(_round(factor))
    if abs(coefficient) != 1 or not above:
        above.insert(0, _decimal(abs(coefficient)))
    result = quotient(above, below)
    return Node("neg", (result,)) if coefficient < 0 else result


def _decimal(value: Decimal) -> Node:
    if value < 0:
        return Node("neg", (_decimal(-value),))
    if 0 < abs(1 - value) < Decimal("0.01"):  # All that matters in a rate like this is its distance from 1.
        return Node("add", (Node("number", value="1"), _decimal(value - 1)))
    if value != value.to_integral_value() or value >= 10**6:
        value = Context(prec=_SIGNIFICANT, Emin=_WORKING.Emin, Emax=_WORKING.Emax).plus(value)
    value = value.normalize()
    return Node("number", value=f"{value:f}" if -4 <= value.adjusted() < 6 else f"{value:e}".replace("+", ""))
