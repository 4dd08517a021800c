"""Terms in exact numbers: rationals, and Arb's balls where a value is irrational or grows too long."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

from flint import arb, ctx, fmpq

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, operate, sign
from lyapsym.kernel.terms import RELATIONS, Term, subterms
from lyapsym.kernel.work import arithmetic, spend

UNDEFINED = "undefined"
Value = Any
"""A rational, a ball or a bool; `UNDEFINED` where there certainly is no value; None where that is not known."""

_LONGEST_RATIONAL = 2000
_FUNCTION_COST = 25
_FOLDS = {"add": add, "mul": mul}


class Program:
    """Some terms, to be evaluated at many points. What has no variable is evaluated once."""

    def __init__(self, roots: Sequence[Term]) -> None:
        self._roots, self._moving = roots, list[Term]()
        self.constants: dict[Term, Value] = {}
        for term in subterms(*roots):
            if term.names:
                self._moving.append(term)
            else:
                self.constants[term] = computed(term, [self.constants[argument] for argument in term.args])

    def __call__(self, point: Mapping[str, Value] = {}) -> list[Value]:
        values = dict(self.constants)
        spend(len(values) / 50)
        for term in self._moving:
            if term.op == "var":
                values[term] = point.get(term.value)
            else:
                values[term] = computed(term, [values[argument] for argument in term.args])
        return [values[root] for root in self._roots]


def evaluated(term: Term) -> Value:
    return Program([term])()[0]


def is_number(value: Value) -> bool:
    return isinstance(value, fmpq | arb)


def computed(term: Term, parts: list[Value]) -> Value:
    op = term.op
    spend(2)
    if op == "num":
        return term.value
    if op in ("and", "or"):
        decisive = op == "or"
        if any(part is decisive for part in parts):
            return decisive
        return not decisive if all(isinstance(part, bool) for part in parts) else None
    if op == "if":
        return parts[1] if parts[0] is True else parts[2] if parts[0] is False else parts[0]
    if op == "guarded":
        source, condition, result = parts
        return source if not is_number(source) else result if condition is True and is_number(result) else None
    if op.startswith("call "):
        return None
    for part in parts:
        if not is_number(part):
            return UNDEFINED if any(each is UNDEFINED for each in parts) else None
    if op in RELATIONS:
        found = sign(parts[0])
        return None if found is None else found in SIGNS_ALLOWED[op]
    if op in FUNCTIONS and op != "abs":
        spend(_FUNCTION_COST * arithmetic(ctx.prec))
    if op == "log" and parts[0] <= 0:
        return UNDEFINED
    if op in _FOLDS:
        spend(len(parts) * (1 + ctx.prec / 1000))
        result = reduce(lambda a, b: _short(_FOLDS[op](a, b)), parts)
    else:
        result = _short(_power(term, *parts) if op == "pow" else operate(term, parts))
    return None if isinstance(result, arb) and not result.is_finite() else result


def _short(value: Value) -> Value:
    return arb(value) if isinstance(value, fmpq) and value.height_bits() > _LONGEST_RATIONAL else value


def _power(term: Term, base: Value, exponent: Value) -> Value:
    """A negative base has whole powers, also where the exponent is a name such as T."""
    is_whole = isinstance(exponent, fmpq) and exponent.q == 1
    if (base == 0 and exponent < 0) or (base < 0 and isinstance(exponent, fmpq) and not is_whole):
        return UNDEFINED
    if not is_whole or base == 0:
        spend(_FUNCTION_COST * arithmetic(ctx.prec))
        return operate(term, [base, exponent])
    spend(exponent.height_bits() * (exponent.height_bits() + arithmetic(ctx.prec)))
    if isinstance(base, fmpq) and base.height_bits() * abs(exponent.p) <= _LONGEST_RATIONAL:
        return base ** int(exponent.p)
    # Arb has no power of a ball around 0.
    return _by_squaring(arb(base), int(exponent.p)) if exponent >= 0 else 1 / _by_squaring(arb(base), -int(exponent.p))


def _by_squaring(base: arb, exponent: int) -> arb:
    result = arb(1)
    for digit in bin(exponent)[2:]:
        result = result * result * base if digit == "1" else result * result
    return result
