"""The value of a formula of a method spec in a scene, with the guards under which it is defined."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.terms import Term, negate
from lyapsym.language.problem import Expr
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.ratios import Scalar
from lyapsym.logic.algorithms.scene import Scene

RELATIONS = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
"""How the right side less the left compares with 0."""


@dataclass(eq=False)
class Frame:
    """One moment of a run, with the outcome of each random that has a finite law."""

    clock: Scalar
    state: Callable[[str], Any]
    """The value of a var or state."""
    label: Callable[[str], str] = str
    """Turns the text of a formula into that of its value at this moment."""
    may_draw: bool = True
    coins: dict[str, Scalar] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)
    done: dict[tuple[Expr, tuple[Term, ...], bool], Any] = field(default_factory=dict)
    later: "Frame | None" = None
    outcomes: "list[tuple[Scalar, Frame]] | None" = None


class Arithmetic(ABC):
    """A formula with a shape is a `Vector`, as only inner products are taken of it. Any other is a `Real`."""

    def __init__(self, scene: Scene, is_flow: bool) -> None:
        self.scene, self.field, self._is_flow = scene, scene.field, is_flow

    @abstractmethod
    def special(self, node: Expr, frame: Frame) -> Any:
        """The value of a name, or of an operation that is not arithmetic."""

    def value(self, node: Expr, frame: Frame) -> Any:
        key = node, self.scene.branch, self.scene.is_assuming
        if key not in frame.done:
            frame.done[key] = self._value(node, frame)
        return frame.done[key]

    def scalar(self, node: Expr, frame: Frame) -> Scalar:
        return self.named(self.value(node, frame))

    def named(self, real: Real) -> Scalar:
        if any(key in self.scene.means for key in real):
            raise Unsupported("A mean that has no closed form stands in a product or a function.")
        return real.scalar(self.field)

    def _value(self, node: Expr, frame: Frame) -> Any:
        args, kind = node.args, Vector if node.shape else Real
        match node.op:
            case "number":
                assert isinstance(node.value, Fraction)
                return Real.of(fmpq(*node.value.as_integer_ratio()))
            case "zero":
                return Vector()
            case "pi":
                return Real.of(self.field.apply("pi"))
            case "add":
                return kind.sum([(ONE, self.value(part, frame)) for part in args])
            case "neg":
                return self.value(args[0], frame).times(-ONE)
            case "mul" if not (args[0].shape and args[1].shape):
                return self._product(self.value(args[0], frame), self.value(args[1], frame))
            case "div":
                return self.value(args[0], frame).times(self.inverse(self.scalar(args[1], frame)))
            case "dot":
                return self.value(args[0], frame).dot(self.value(args[1], frame))
            case "pow" if not node.shape and args[1].value == 2:
                return self.square(args[0], frame)
            case "pow" if not node.shape:
                return Real.of(self._power(self.scalar(args[0], frame), self.scalar(args[1], frame)))
            case "norm" if args[0].shape:
                return Real.of(self.field.root(self.named(self.value(args[0], frame).square)))
            case "sqrt":
                return Real.of(self._power(self.scalar(args[0], frame), fmpq(1, 2)))
            case "abs" | "norm":
                return Real.of(self._extreme("abs", self.scalar(args[0], frame), -self.scalar(args[0], frame)))
            case "min" | "max":
                return Real.of(reduce(lambda a, b: self._extreme(node.op, a, b), [self.scalar(x, frame) for x in args]))
            case "if":
                return self._choice(node, frame)
        if node.op in FUNCTIONS:
            inner = self.scalar(args[0], frame)
            if node.op in ("log", "tan"):
                self.need(*((inner, ">") if node.op == "log" else (self.field.apply("cos", inner), "!=")))
            return Real.of(self.field.apply(node.op, inner))
        return self.special(node, frame)

    def need(self, value: Scalar, relation: str) -> None:
        self.scene.require(self.scene.condition(value, relation))

    def inverse(self, value: Scalar) -> Scalar:
        if not value:
            raise Unsupported("A formula divides by zero.")
        self.need(value, "!=")
        return 1 / value

    def _product(self, left: Any, right: Any) -> Any:
        if isinstance(left, Vector) or (isinstance(right, Real) and right.is_plain):
            left, right = right, left
        return right.times(self.named(left))

    def square(self, node: Expr, frame: Frame) -> Real:
        """The square of the formula. That of a norm or of a root is written without the root."""
        if node.op == "norm" and node.args[0].shape:
            return self.value(node.args[0], frame).square
        if node.op == "sqrt":
            inner = self.value(node.args[0], frame)
            self.need(self.named(inner), ">=")
            return inner
        if node.op == "mul":
            return self._product(*(self.square(part, frame) for part in node.args))
        if node.op == "div":
            inverse = self.inverse(self.scalar(node.args[1], frame))
            return self.square(node.args[0], frame).times(inverse * inverse)
        return self._product(self.value(node, frame), self.value(node, frame))

    def _power(self, base: Scalar, exponent: Scalar) -> Scalar:
        """Takes a whole number out of an exponent, so that q^(k + 1) is q*q^k."""
        if isinstance(exponent, fmpq):
            if exponent < 0 or exponent.q > 1:
                self.need(base, "!=" if exponent.q == 1 else ">=" if exponent > 0 else ">")
            if self._is_flow and not (exponent or self.scene.is_assuming):  # 0^t jumps at the start.
                self.need(base, "!=")
            return self.field.power(base, exponent)
        whole = exponent.top(*[0] * exponent.top.context().nvars()).floor() if exponent.bottom.is_one() else 0
        if self.scene.is_assuming and not self.scene.decides(base, ">"):
            whole = 0  # The product may be undefined at the base 0, which a hypothesis would then rule out.
        rest, condition = exponent - whole, self.scene.condition
        at_zero = [Term("and", (condition(base, ">="), condition(rest, ">")))] if whole >= 0 else []
        if self.scene.decides(base, ">") is not True:
            if self.scene.is_assuming:  # This much follows from its having a value.
                self.scene.require(Term("or", (condition(base, "!="), condition(rest, ">="))))
            self.scene.require_base(Term("or", (condition(base, ">"), *at_zero)))
        if base == 1 or (base == 0 and not self.scene.is_assuming):
            return base
        return self.field.apply("pow", base, rest) * self.field.power(base, fmpq(whole))

    def _extreme(self, op: str, a: Scalar, b: Scalar) -> Scalar:
        for larger, smaller in ((a, b), (b, a)):
            if self.scene.decides(larger - smaller, ">="):
                return smaller if op == "min" else larger
        return self.field.apply(op, a) if op == "abs" else self.field.apply(op, a, b)

    def _choice(self, node: Expr, frame: Frame) -> Real:
        scene, (test, *branches) = self.scene, node.args
        open_parts = []
        for part in test.args if test.op == "and" else (test,):
            gap, relation = self.named(self.gap(part, frame)), RELATIONS[str(part.value)]
            open_parts.append((scene.decides(gap, relation), scene.condition(gap, relation)))
        verdicts = {verdict for verdict, _ in open_parts}
        if False in verdicts or verdicts == {True}:
            return self.value(branches[False in verdicts], frame)
        parts = tuple(part for verdict, part in open_parts if verdict is None)
        condition, values = Term("and", parts) if parts[1:] else parts[0], []
        for taken, branch in zip((condition, negate(condition)), branches, strict=True):
            with scene.within((*scene.branch, taken), scene.is_assuming):
                values.append(self.scalar(branch, frame))
        return Real.of(self.field.choice(condition, *values))

    def gap(self, comparison: Expr, frame: Frame) -> Real:
        """The right side less the left, or for vectors minus its square."""
        left, right = (self.value(side, frame) for side in comparison.args)
        if isinstance(left, Real):
            return right - left
        if comparison.value not in ("==", "!="):
            raise Unsupported("Matrices cannot be ordered beside an unknown function.")
        return (right - left).square.times(-ONE)

    def comparisons(self, comparison: Expr, frame: Frame) -> list[tuple[Real, str]]:
        """Reals with their relations to 0, which together say the same. Norms are compared by their squares."""
        (left, right), relation = comparison.args, RELATIONS[str(comparison.value)]
        if left.op != "norm" and right.op == "norm" and relation == "==":
            left, right = right, left
        if left.op != "norm" or not left.args[0].shape or relation == "!=":
            return [(self.gap(comparison, frame), relation)]
        return [(self.square(right, frame) - self.square(left, frame), relation), (self._sign(right, frame), ">=")]

    def _sign(self, node: Expr, frame: Frame) -> Real:
        """A real that is at least 0 where the formula is, and no more often unless a norm in it vanishes."""
        if self.scene.is_assuming and self._has_norm(node):
            return Real()
        if node.op == "norm":
            return Real()
        if node.op in ("mul", "div") and self._has_norm(node):
            first, second = node.args[::-1] if node.op == "mul" and node.args[1].op == "norm" else node.args
            if first.op == "norm":
                return self.value(second, frame)
        return self.value(node, frame)

    def _has_norm(self, node: Expr) -> bool:
        return node.op == "norm" or (node.op in ("mul", "div") and any(map(self._has_norm, node.args)))
