"""Values and truth at a point: exact where they are rational, and else enclosed by Arb."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import add, mul
from typing import TypeAlias

from flint import arb, ctx, fmpq

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.goal import Goal, Rejected
from lyapsym.kernel.polynomials import MAX_BITS, MAX_DEGREE, Ring, is_integer, pseudo_divide, root_equation
from lyapsym.kernel.terms import RELATIONS, ZERO, Term, negate, num, subterms, variables
from lyapsym.kernel.work import arithmetic, spend

Point = Mapping[str, Term]
"""A closed term for each variable."""
Value: TypeAlias = fmpq | arb | bool | None
"""None where a term is undefined, or the precision is too low to tell."""

SIGNS_ALLOWED = {
    ">=": frozenset({0, 1}),
    ">": frozenset({1}),
    "==": frozenset({0}),
    "!=": frozenset({-1, 1}),
}
_PRECISIONS = (128, 1024, 8192)
_FUNCTION_COST = 25


def value(term: Term, point: Point | None = None, precision: int = _PRECISIONS[0]) -> Value:
    with ctx.workprec(precision):
        return _Evaluation(point or {}).run(term)


def truth(condition: Term, point: Point | None = None) -> bool | None:
    """Whether the condition is true at the point, or None if it is undefined there or cannot be decided."""
    for precision in _PRECISIONS:
        evaluation = _Evaluation(point or {})
        with ctx.workprec(precision):
            result = evaluation.run(condition)
        if isinstance(result, bool):
            return result
        if not evaluation.rounded:
            break
    return None


def is_witness(goal: Goal, point: Point) -> bool:
    """Whether the hypotheses are certainly true at `point`, and the conclusion certainly false."""
    violation = Term("and", (*goal.hypotheses, negate(goal.conclusion)))
    return (
        all(name in point for name in variables(violation))
        and all(is_integer(point[name]) for name in goal.integers if name in point)
        and all(term.op == "num" or value(term) is not None for term in point.values())
        and truth(violation, point) is True
    )


def decimal(term: Term, point: Point | None = None, digits: int = 6) -> str | None:
    """The value to `digits` significant digits, for a report. None if it is undefined."""
    for precision in _PRECISIONS:
        result = value(term, point, precision)
        if isinstance(result, fmpq | arb) and (result == 0 or arb(result).rel_accuracy_bits() > 3.4 * digits):
            mantissa, mark, exponent = arb(result).str(digits, radius=False).partition("e")
            return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + mark + exponent
    return None


def sign(number: Value) -> int | None:
    if number is None:
        return None
    return 1 if number > 0 else -1 if number < 0 else 0 if number == 0 else None


class _Evaluation:
    def __init__(self, point: Point) -> None:
        self._point = point
        self._values: dict[Term, Value] = {}
        self._closed: dict[Term, Term] = {}
        self._has_radicals = any(term.op != "num" for term in point.values())
        self.rounded = False

    def run(self, root: Term) -> Value:
        for term in subterms(root):
            result = self._compute(term, [self._values[argument] for argument in term.args])
            if isinstance(result, fmpq | arb):
                spend(_cost(result) * (_FUNCTION_COST if term.op == "pow" or term.op in FUNCTIONS else 1))
            if isinstance(result, fmpq) and result.height_bits() > MAX_BITS and term.args:
                result = arb(result)
            if isinstance(result, arb):
                self.rounded = True
                self._closed[term] = self._point[term.value] if term.op == "var" else self._close(term)
                if not result.is_finite():
                    result = None
                elif sign(result) is None and ctx.prec > _PRECISIONS[0] and _is_zero(self._closed[term]):
                    result = fmpq(0)
                elif term.op == "add" and (sign(result) is None or self._has_radicals):
                    exact = _as_rational(self._closed[term])
                    result = result if exact is None else exact
            self._values[term] = result
        return self._values[root]

    def _close(self, term: Term) -> Term:
        """A closed term of the same value, with its rational parts folded."""
        if term.op == "if":
            return self._closed[term.args[1 if self._values[term.args[0]] else 2]]
        values = (self._values[argument] for argument in term.args)
        parts = (num(v) if isinstance(v, fmpq) else self._closed[a] for a, v in zip(term.args, values, strict=True))
        return Term(term.op, tuple(parts))

    def _compute(self, term: Term, parts: list[Value]) -> Value:
        op = term.op
        if op == "num":
            return term.value
        if op == "var":
            given = self._point.get(term.value)
            return None if given is None else given.value if given.op == "num" else _Evaluation({}).run(given)
        if op in ("and", "or"):
            decisive = op == "or"
            return decisive if decisive in parts else None if None in parts else not decisive
        if op == "if":
            return None if parts[0] is None else parts[1 if parts[0] else 2]
        if any(part is None for part in parts):
            return None
        if op in RELATIONS:
            found = sign(parts[0])
            return None if found is None else found in SIGNS_ALLOWED[op]
        return operate(term, parts)


def operate(term: Term, parts: list[fmpq | arb]) -> Value:
    """The value of a real term, from those of its arguments."""
    op = term.op
    if op == "pi":
        return arb.pi()
    if op == "add":
        return _fold(add, parts)
    if op == "mul":
        return fmpq(0) if 0 in parts else _fold(mul, parts)
    if op in ("min", "max"):
        return _fold(partial(_extreme, op), parts)
    if op == "pow":
        return _power(parts[0], parts[1], is_integer(term.args[1]))
    (x,) = parts
    if op == "abs":
        return abs(x)
    if op == "log":
        return fmpq(0) if x == 1 else arb(x).log() if x > 0 else None
    at_zero = FUNCTIONS[op].at_zero
    return fmpq(at_zero) if x == 0 and at_zero is not None else getattr(arb(x), op)()


def _cost(number: fmpq | arb) -> float:
    """The units of work for one operation on this number."""
    return 2 + arithmetic(number.height_bits() if isinstance(number, fmpq) else ctx.prec)


def _fold(operation: Callable[..., fmpq | arb], parts: list[fmpq | arb]) -> fmpq | arb:
    total, *others = parts
    for part in others:
        spend(_cost(total) + _cost(part))
        total = operation(total, part)
    return total


def _extreme(op: str, a: fmpq | arb, b: fmpq | arb) -> fmpq | arb:
    order = sign(a - b)
    if order is None:
        return getattr(arb(a), op)(arb(b))
    return a if (order < 0) == (op == "min") else b


def _power(base: fmpq | arb, exponent: fmpq | arb, is_literal_integer: bool) -> Value:
    if base == 0:
        return fmpq(0) if exponent > 0 else fmpq(1) if is_literal_integer and exponent == 0 else None
    if not (base > 0 or (is_literal_integer and base < 0)):
        return None
    if base == 1:
        return fmpq(1)
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q <= MAX_DEGREE:
        root = base if exponent.q == 1 else fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
        if root.height_bits() * abs(exponent.p) <= MAX_BITS and root ** int(exponent.q) == base:
            return root ** int(exponent.p)
    return arb(base) ** (exponent.numerator if is_literal_integer else arb(exponent))


def _as_rational(closed: Term) -> fmpq | None:
    """The value of a defined closed term, if the laws of a field and the definition of a root make it rational."""
    roots = [t for t in subterms(closed) if t.op == "pow" and t.args[1].op == "num" and not is_integer(t.args[1])]
    try:
        ring = Ring(closed, *roots, *(root.args[0] for root in roots))
        top, bottom = ring.ratio(closed)
        for root in reversed(roots):
            relation, _ = ring.ratio(root_equation(root))
            scale, _, top = pseudo_divide(top, relation, ring.atoms.index(root))
            bottom *= scale
    except Rejected:
        return None
    if top.is_zero() or (top.is_constant() and bottom.is_constant()):
        return top.leading_coefficient() / bottom.leading_coefficient()
    return None


def _is_zero(closed: Term) -> bool:
    """Whether the laws of exp, log and the circular functions show that a defined closed term is 0."""
    from lyapsym.kernel.analytic_normal import normal_form

    try:
        return normal_form(closed, lambda term: sign(value(term)) == 1) is ZERO
    except Rejected:
        return False
