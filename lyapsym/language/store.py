"""Keeps one copy of each typed formula, so that equal formulas are the same object and lets cannot blow up."""

from dataclasses import dataclass
from fractions import Fraction
from math import log2

from lyapsym.language import limits
from lyapsym.language.problem import Expr, Position, Shape, SpecError

MOST_BITS = int(limits.DIGITS * log2(10)) + 1
_BITS_PER_OPERATION = 200


@dataclass(frozen=True, slots=True)
class Facts:
    depth: int
    degree: float
    """The largest product of numeric exponents on the way to a leaf."""
    roles: frozenset[str]
    """Which of `var`, `time` and `flow` occur."""


def number_of(expr: Expr) -> Fraction | None:
    return expr.value if isinstance(expr.value, Fraction) else None


def bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def too_many_digits(at: Position | None) -> SpecError:
    return SpecError(f"this number has more than {limits.DIGITS:,} digits when written out", at)


class Store:
    def __init__(self) -> None:
        self.facts: dict[Expr, Facts] = {}
        self._formulas: dict[object, Expr] = {}
        self._work = 0

    def spend(self, work: int, at: Position | None) -> None:
        self._work += work
        if self._work > limits.EXPANSION:
            message = f"the spec has more than {limits.EXPANSION:,} operations once its lets and sums are expanded"
            raise SpecError(message, at)

    def weigh(self, value: Fraction, at: Position | None) -> Fraction:
        """Charges for arithmetic on a long number, refuses one that is too long, and returns it."""
        if bits(value) > MOST_BITS:
            raise too_many_digits(at)
        self.spend(bits(value) // _BITS_PER_OPERATION, at)
        return value

    def number(self, value: Fraction, at: Position | None) -> Expr:
        key = self.weigh(value, at).as_integer_ratio()
        return self._formulas.get(key) or self._keep(key, Expr("number", (), value, (), at))

    def leaf(self, op: str, name: str | None, shape: Shape, role: str, at: Position | None) -> Expr:
        key = (op, name, shape, role)
        return self._formulas.get(key) or self._keep(key, Expr(op, (), name, shape, at), frozenset([role]))

    def make(
        self,
        op: str,
        args: tuple[Expr, ...],
        shape: Shape,
        at: Position | None,
        value: str | tuple[int, ...] | None = None,
    ) -> Expr:
        key = (op, args, value, shape)
        return self._formulas.get(key) or self._keep(key, Expr(op, args, value, shape, at))

    def _keep(self, key: object, expr: Expr, roles: frozenset[str] = frozenset()) -> Expr:
        depth, degree = 0, 1.0
        for argument in expr.args:
            facts = self.facts[argument]
            depth, degree = max(depth, facts.depth), max(degree, facts.degree)
            roles = roles if facts.roles <= roles else roles | facts.roles
        if depth >= limits.NESTING:
            raise too_deep(expr.position)
        if expr.op == "pow" and (exponent := number_of(expr.args[1])) is not None:
            if abs(exponent) > limits.EXPONENT / self.facts[expr.args[0]].degree:
                raise SpecError(f"this power has an exponent above {limits.EXPONENT:,}", expr.position)
            degree = self.facts[expr.args[0]].degree * max(1.0, float(abs(exponent)))
        self.facts[expr] = Facts(depth + 1, degree, roles)
        self._formulas[key] = expr
        return expr


def too_deep(at: Position | None) -> SpecError:
    return SpecError(f"with its lets expanded, this formula is nested more than {limits.NESTING} levels deep", at)
