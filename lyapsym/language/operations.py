"""The shape rules: builds each operation from typed operands, or says why they do not fit."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from lyapsym.language.errors import counted
from lyapsym.language.problem import Expr, Position, Shape, Size, SpecError
from lyapsym.language.store import MOST_BITS, Store, bits, number_of, too_many_digits
from lyapsym.language.vocabulary import MATRIX_FUNCTIONS, REAL_FUNCTIONS, SPELLED_OUT

if TYPE_CHECKING:
    from lyapsym.language.symmetry import Symmetry

_LONGEST_CHAIN = 16
"""A longer product of reals is built as a balanced tree, which keeps it shallow."""
_FLIPPED = {">": "<", ">=": "<="}

At = Position | None


def shape_name(shape: Shape) -> str:
    return ("a real", "a vector({})", "a matrix({}, {})")[len(shape)].format(*shape)


def _mismatch(action: str, first: Expr, second: Expr, at: At, hint: str = "") -> SpecError:
    return SpecError(f"cannot {action} {shape_name(first.shape)} and {shape_name(second.shape)}", at, hint)


def _is_square(expr: Expr) -> bool:
    return len(expr.shape) == 2 and expr.shape[0] == expr.shape[1]


def whole_number(expr: Expr, what: str, at: At) -> int:
    value = number_of(expr)
    if value is None or value.denominator != 1:
        hint = "a size can be fixed with `--set NAME=VALUE`" if value is None else ""
        raise SpecError(f"{what} must be a whole number", at, hint)
    return int(value)


class Operations:
    def __init__(self) -> None:
        self.store = Store()
        self.known_symmetric: set[Expr] = set()

    @cached_property
    def symmetry(self) -> "Symmetry":
        from lyapsym.language.symmetry import Symmetry

        return Symmetry(self.known_symmetric)

    def add(self, terms: Sequence[Expr], at: At, places: Sequence[At] = ()) -> Expr:
        """The sum of terms of one shape. `places` are their positions in the text, for errors."""
        for index, term in enumerate(terms):
            if term.shape != terms[0].shape:
                hint = (
                    "a multiple of the identity is `c*I(n)`" if {len(term.shape), len(terms[0].shape)} == {0, 2} else ""
                )
                raise _mismatch("add", terms[0], term, places[index] if places else at, hint)
        if all(term.op == "number" for term in terms):
            total = Fraction(0)
            for term in terms:
                total = self.store.weigh(total + (number_of(term) or 0), at)
            return self.store.number(total, at)
        return terms[0] if len(terms) == 1 else self.store.make("add", tuple(terms), terms[0].shape, at)

    def negate(self, operand: Expr, at: At) -> Expr:
        if (value := number_of(operand)) is not None:
            return self.store.number(-value, at)
        return self.store.make("neg", (operand,), operand.shape, at)

    def product(self, factors: Sequence[Expr], places: Sequence[At]) -> Expr:
        if len(factors) > _LONGEST_CHAIN and not any(factor.shape for factor in factors):
            half = len(factors) // 2
            first, second = self.product(factors[:half], places[:half]), self.product(factors[half:], places[half:])
            return self.multiply(first, second, places[half])
        result = factors[0]
        for factor, at in zip(factors[1:], places[1:], strict=True):
            result = self.multiply(result, factor, at)
        return result

    def multiply(self, left: Expr, right: Expr, at: At) -> Expr:
        first, second = number_of(left), number_of(right)
        if first is not None and second is not None:
            return self.store.number(first * second, at)
        if not left.shape or not right.shape:
            return self.store.make("mul", (left, right), left.shape or right.shape, at)
        if len(left.shape) == 2 and left.shape[1] == right.shape[0]:
            return self.store.make("mul", (left, right), (left.shape[0], *right.shape[1:]), at)
        hint = "write `dot(a, b)`, `outer(a, b)` or `dot(a, A*b)`" if len(left.shape) == 1 else ""
        raise _mismatch("multiply", left, right, at, hint)

    def divide(self, left: Expr, right: Expr, at: At) -> Expr:
        if right.shape:
            raise SpecError(f"cannot divide by {shape_name(right.shape)}", at, "write `inv(A)` or `norm(w)`")
        first, second = number_of(left), number_of(right)
        if first is not None and second:
            return self.store.number(first / second, at)
        return self.store.make("div", (left, right), left.shape, at)

    def power(self, base: Expr, exponent: Expr, at: At) -> Expr:
        if exponent.shape:
            raise SpecError(f"an exponent must be a real, not {shape_name(exponent.shape)}", at)
        value, times = number_of(base), number_of(exponent)
        whole = times is not None and times.denominator == 1
        if base.shape and not (_is_square(base) and whole):
            hint = "write `norm(w)^2`; to group, use round brackets" if len(base.shape) == 1 else ""
            hint = hint or "only a square matrix has powers, and only whole ones"
            raise SpecError(f"cannot raise {shape_name(base.shape)} to this power", at, hint)
        if value is not None and times is not None:
            if (bits(value) - 1) * abs(times) > MOST_BITS:
                raise too_many_digits(at)
            if whole and (value or times > 0):
                return self.store.number(value ** int(times), at)
        return self.store.make("pow", (base, exponent), base.shape, at)

    def literal(self, entries: Sequence[Expr], at: At) -> Expr:
        for entry in entries:
            if entry.shape != entries[0].shape:
                raise _mismatch("make one list of", entries[0], entry, at)
        shape = (len(entries), *entries[0].shape)
        if len(shape) > 2:
            raise SpecError("a list holds reals, or the rows of a matrix", at)
        return self.store.make(
            "literal", tuple(part for entry in entries for part in self.entries(entry, at)), shape, at
        )

    def entries(self, expr: Expr, at: At) -> tuple[Expr, ...]:
        """The reals of which a formula of numeric size is made, row by row."""
        if not expr.shape:
            return (expr,)
        sizes = numeric_sizes(expr.shape, at)
        self.store.spend(sizes[0] * (sizes[1] if len(sizes) == 2 else 1), at)
        if expr.op == "literal":
            return expr.args
        columns = [(column,) for column in range(sizes[1])] if len(sizes) == 2 else [()]
        return tuple(
            self.store.make("index", (expr,), (), at, (row, *column)) for row in range(sizes[0]) for column in columns
        )

    def index(self, base: Expr, indices: Sequence[Expr], at: At) -> Expr:
        if not 0 < len(indices) <= len(base.shape):
            hint = "" if base.shape else "to multiply, write `*` and round brackets"
            raise SpecError(f"{shape_name(base.shape)} cannot take {counted(len(indices), 'subscript')}", at, hint)
        sizes = numeric_sizes(base.shape, at)
        places = tuple(whole_number(index, "an index", at) - 1 for index in indices)
        for place, size in zip(places, sizes, strict=False):
            if not 0 <= place < size:
                raise SpecError(f"the index {place + 1} is outside 1..{size}", at, "indices start at 1")
        if len(places) == len(sizes):
            return self.store.make("index", (base,), (), at, places)
        self.store.spend(sizes[1], at)
        row = [self.store.make("index", (base,), (), at, (places[0], column)) for column in range(sizes[1])]
        return self.literal(row, at)

    def function(self, name: str, args: tuple[Expr, ...], at: At) -> Expr:
        if name == "logsumexp":
            return self._log_sum_exp(args, at)
        if name in ("min", "max"):
            if len(args) < 2:
                raise SpecError(f"`{name}` takes two or more arguments", at)
        elif len(args) != (count := 2 if name in ("dot", "outer") else 1):
            raise SpecError(f"`{name}` takes {counted(count, 'argument')}, not {len(args)}", at)
        if name in MATRIX_FUNCTIONS:
            return self._matrix_function(name, args[0], at)
        if name in (*REAL_FUNCTIONS, *SPELLED_OUT, "min", "max"):
            for argument in args:
                if argument.shape:
                    hint = (
                        "write `norm(w)`" if name == "abs" else "it does not act entry by entry; use `sum` and `w[i]`"
                    )
                    raise SpecError(f"`{name}` takes a real, not {shape_name(argument.shape)}", at, hint)
        elif name == "dot" and args[0].shape != args[1].shape:
            raise _mismatch("take the dot product of", args[0], args[1], at)
        elif name == "dot" and not args[0].shape:
            return self.multiply(args[0], args[1], at)
        elif name == "outer":
            if len(args[0].shape) != 1 or len(args[1].shape) != 1:
                raise _mismatch("take the outer product of", args[0], args[1], at)
            return self.store.make(name, args, args[0].shape + args[1].shape, at)
        if name in SPELLED_OUT:
            one = self.store.number(Fraction(1), at)
            exponent = self.negate(args[0], at) if name == "sigmoid" else args[0]
            total = self.add([one, self.function("exp", (exponent,), at)], at)
            return self.divide(one, total, at) if name == "sigmoid" else self.function("log", (total,), at)
        return self.store.make(name, args, (), at)

    def _log_sum_exp(self, args: tuple[Expr, ...], at: At) -> Expr:
        if [len(argument.shape) for argument in args] == [1]:
            args = self.entries(args[0], at)
        elif not args or any(argument.shape for argument in args):
            raise SpecError("`logsumexp` takes one vector, or some reals", at)
        one = self.store.number(Fraction(1), at)
        powers = [one if number_of(entry) == 0 else self.function("exp", (entry,), at) for entry in args]
        return self.function("log", (self.add(powers, at),), at)

    def _matrix_function(self, name: str, matrix: Expr, at: At) -> Expr:
        if len(matrix.shape) != 2 or (name != "transpose" and not _is_square(matrix)):
            wanted = "a matrix" if name == "transpose" else "a square matrix"
            hint = "write `dot(a, b)` or `outer(a, b)`" if name == "transpose" and matrix.shape else ""
            raise SpecError(f"`{name}` takes {wanted}, not {shape_name(matrix.shape)}", at, hint)
        if name in ("lambda_min", "lambda_max"):
            self.require_symmetric(matrix, f"the argument of `{name}`", at)
        return self.store.make(name, (matrix,), matrix.shape[::-1] if name in ("transpose", "inv") else (), at)

    def require_symmetric(self, matrix: Expr, what: str, at: At) -> None:
        if not self.symmetry.holds(matrix):
            hint = "declare it `symmetric(n)`, or write its symmetric part, `(A + transpose(A))/2`"
            raise SpecError(f"{what} must be symmetric, and this {shape_name(matrix.shape)[2:]} may not be", at, hint)

    def fitted(self, expr: Expr, shape: Shape) -> Expr:
        """Turns the number 0 into the zero of the given shape, and leaves any other formula as it is."""
        return self.store.make("zero", (), shape, expr.position) if shape and number_of(expr) == 0 else expr

    def compare(self, relation: str, left: Expr, right: Expr, places: tuple[At, At]) -> Expr:
        left, right = self.fitted(left, right.shape), self.fitted(right, left.shape)
        if left.shape != right.shape:
            hint = "compare with `c*I(n)`" if {len(left.shape), len(right.shape)} == {0, 2} else ""
            raise _mismatch("compare", left, right, places[0], hint)
        relation = "==" if relation == "=" else relation
        if relation not in ("==", "!=") and left.shape:
            if len(left.shape) == 1:
                raise SpecError("vectors have no order", places[0], "compare entries, as in `w[1] > 0`, or norms")
            for side, at in zip((left, right), places, strict=True):
                self.require_symmetric(side, f"each side of `{relation}`", at)
        sides = (right, left) if relation in _FLIPPED else (left, right)
        return self.store.make("compare", sides, (), places[0], _FLIPPED.get(relation, relation))

    def conjoin(self, conditions: Sequence[Expr], at: At) -> Expr:
        parts = tuple(part for whole in conditions for part in (whole.args if whole.op == "and" else (whole,)))
        return parts[0] if len(parts) == 1 else self.store.make("and", parts, (), at)


def numeric_sizes(shape: Sequence[Size], at: At) -> list[int]:
    for size in shape:
        if isinstance(size, str):
            hint = f"write a number for `{size}`, or pass `--set {size}=3`"
            raise SpecError(f"this needs a numeric size, but `{size}` stands for every size", at, hint)
    return [int(size) for size in shape]
