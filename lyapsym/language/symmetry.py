"""Decides from its form whether a matrix formula equals its transpose. A no may be wrong, a yes is not."""

from lyapsym.language.problem import Expr
from lyapsym.language.store import number_of

_LONGEST_WORD = 64

_Form = tuple[tuple[int, ...], tuple[int, ...]]
"""A product: its real factors in a fixed order, then its matrix factors in theirs. Each factor is a label."""


class Symmetry:
    def __init__(self, known: set[Expr]) -> None:
        self.known = known
        """Formulas that are symmetric by declaration."""
        self._labels: dict[object, int] = {}
        self._forms: dict[tuple[Expr, bool], _Form] = {}

    def holds(self, matrix: Expr) -> bool:
        return matrix.shape[0] == matrix.shape[1] and self._form(matrix, False) == self._form(matrix, True)

    def _label(self, *description: object) -> int:
        return self._labels.setdefault(description, len(self._labels))

    def _form(self, expr: Expr, transposed: bool) -> _Form:
        """A canonical form of the formula or its transpose. Two formulas with one form are equal."""
        if not expr.shape:
            return (self._label(expr),), ()
        if (expr, transposed) not in self._forms:
            reals, matrices = self._find_form(expr, transposed)
            if len(reals) + len(matrices) > _LONGEST_WORD:
                reals, matrices = (), (self._label("product", reals, matrices),)
            self._forms[expr, transposed] = tuple(sorted(reals)), matrices
        return self._forms[expr, transposed]

    def _find_form(self, expr: Expr, transposed: bool) -> _Form:
        args = expr.args
        match expr.op:
            case "transpose":
                return self._form(args[0], not transposed)
            case "identity":
                return (), ()
            case "mul":
                first, second = (self._form(factor, transposed) for factor in (args[::-1] if transposed else args))
                return first[0] + second[0], first[1] + second[1]
            case "neg" | "div":
                reals, matrices = self._form(args[0], transposed)
                return (*reals, self._label(expr.op, args[1:])), matrices
            case "pow" if 0 < (exponent := int(number_of(args[1]) or 0)) <= _LONGEST_WORD:
                reals, matrices = self._form(args[0], transposed)
                return reals * exponent, matrices * exponent
            case "pow" | "inv" | "expect":
                label = self._label(expr.op, self._form(args[0], transposed), args[1:])
            case "add":
                label = self._label("add", *sorted([self._form(term, transposed) for term in args]))
            case "outer":
                label = self._label("outer", args[::-1] if transposed else args)
            case "literal":
                width = int(expr.shape[1])
                lines = [args[start : start + width] for start in range(0, len(args), width)]
                label = self._label("literal", *(zip(*lines, strict=True) if transposed else lines))
            case _:
                symmetric = expr.op in ("zero", "hess") or expr in self.known
                label = self._label(expr, transposed and not symmetric)
        return (), (label,)
