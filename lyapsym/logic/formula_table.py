"""Formulas as JSON data: a flat list of entries, each of which refers to earlier ones by position.

Reading builds them with the calculus's own constructors, from the names of the spec alone, and checks every shape.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import sympy
from flint import fmpz
from sympy import Expr, S

from lyapsym.calculus import words
from lyapsym.calculus.arrays import Array
from lyapsym.calculus.layout import key_of
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import LEVEL, Cases
from lyapsym.calculus.terms import FUNCTIONS
from lyapsym.calculus.words import Block, Entry, Letter
from lyapsym.kernel.work import PastLimit
from lyapsym.logic.setting import Setting
from lyapsym.logic.theorem import insist

MOST_DIGITS, MOST_LEVELS, MOST_NODES = 60_000, 200, 20_000_000
SCALAR = FUNCTIONS | {"pow": sympy.Pow, "if": Cases, "cot": sympy.cot, "Abs": FUNCTIONS["abs"]}
_NUMBER, _NAME = re.compile(r"(-?[0-9]+)(?:/([1-9][0-9]*))?"), re.compile(r"\$\w+|#margin")
_ROOT_WEIGHT = 10
"""A root counts as this power, because sympy tries to factor what is under it."""


class TableReader:
    def __init__(self, entries: Any, setting: Setting) -> None:
        model = setting.model
        self._entries, self._slots = entries, model.slots
        arrays = (*model.layout.unknowns.values(), *model.direction_arrays.values())
        keys = [*(key_of(x) for array in arrays for x in array.entries), *setting.params, *setting.clocks, LEVEL]
        self._names = {key.name: key for key in keys}
        self._sizes = {1, *(size for key in keys if isinstance(key, Letter) for size in (key.rows, key.columns))}
        self._read: dict[int, tuple[Entry, float, int, int]] = {}

    def __call__(self, position: Any) -> Entry:
        insist(type(position) is int and 0 <= position < len(self._entries), "a formula of the table")
        return self._weighed(position)[0]

    def _weighed(self, position: int) -> tuple[Entry, float, int, int]:
        """The formula, and rough bounds on its digits once multiplied out, its levels, and its unshared nodes."""
        if position not in self._read:
            tag, literal, *references = self._entries[position]
            insist(all(type(k) is int and 0 <= k < position for k in references), "references to earlier formulas")
            parts, digits, levels, nodes = zip(*map(self._weighed, references), strict=True) if references else [()] * 4
            size = len(literal) if tag == "number" else _digits_of(tag, parts, digits)
            weight = size, 1 + max(levels, default=0), 1 + sum(nodes)
            if any(map(float.__gt__, map(float, weight), map(float, (MOST_DIGITS, MOST_LEVELS, MOST_NODES)))):
                raise PastLimit(
                    f"a formula may have at most {MOST_LEVELS} levels, {MOST_NODES:,} parts, "
                    f"and {MOST_DIGITS:,} digits once it is multiplied out"
                )
            self._read[position] = self._build(tag, literal, parts) if parts else self._leaf(tag, literal), *weight
        return self._read[position]

    def _leaf(self, tag: str, literal: Any) -> Entry:
        if tag == "number" and (match := _NUMBER.fullmatch(literal)):
            return sympy.Rational(int(fmpz(match[1])), int(fmpz(match[2] or 1)))
        if tag == "name":
            insist(literal in self._names or _NAME.fullmatch(literal), "a name of the spec")
            key = self._names.get(literal, sympy.Symbol(literal))
            return words.block_of(key) if isinstance(key, Letter) else key
        if tag == "pi":
            return S.Pi
        sizes = literal if tag == "zero" else [literal]
        insist(all(type(size) is not bool and size in self._sizes for size in sizes), "a size of the spec")
        builders: dict[str, Callable[..., Entry]] = {
            "zero": words.zero,
            "identity": words.identity,
            "probe": lambda n: words.block_of(Letter("#p", n, 1)),
        }
        return builders[tag](*sizes)

    def _build(self, tag: str, literal: Any, parts: Sequence[Entry]) -> Entry:
        shapes = [(part.rows, part.columns) if isinstance(part, Block) else (1, 1) for part in parts]
        is_scalar, first = set(shapes) == {(1, 1)}, parts[0]
        if tag == "mul":
            return sympy.Mul(*parts) if is_scalar else reduce(_times, parts)
        if tag == "F":
            count, (slot, whole) = len(self._slots), literal
            point, direction = Point.of(tuple(parts[:count]), self._slots), tuple(parts[count:])
            is_part = type(slot) is int and 0 <= slot < count and whole is False
            is_matrix = whole is True and count == 1 and isinstance(first, Block) and first.columns == 1
            insist(is_part or (slot is None and not direction and (is_matrix or whole is False)), "a derivative of F")
            return Oracle(point, slot, Point.of(direction, self._slots) if direction else None, whole).entry()
        insist(len(set(shapes)) == 1, "formulas of one shape")
        if tag in ("add", "transpose"):
            return words.total(parts) if tag == "add" else words.transpose(*parts)
        if tag in SCALAR or tag == "literal":
            insist(is_scalar and (tag in SCALAR or all(isinstance(x, sympy.Rational) for x in parts)), "reals")
            matrix = tag == "literal" and sympy.ImmutableMatrix(len(parts) // literal, literal, parts)
            return SCALAR[tag](*parts) if tag in SCALAR else words.block_of(words.constant_letter(matrix))
        width = math.isqrt(len(parts))
        insist(shapes[0][0] == shapes[0][1] and width**2 == len(parts) and (is_scalar or width == 1), "a square matrix")
        square = Array.of(parts[k : k + width] for k in range(0, len(parts), width))
        if tag == "eigenvalue":
            insist(type(literal) is int and literal in (1, -1) and square == square.transpose(), "a symmetric matrix")
            return square.extreme_eigenvalue(literal)
        return {"trace": square.trace, "det": square.determinant, "inv": lambda: square.inverse().only}[tag]()


def _times(a: Entry, b: Entry) -> Entry:
    insist(not (isinstance(a, Block) and isinstance(b, Block)) or a.columns == b.rows, "shapes that multiply")
    return words.times(a, b)


def _digits_of(tag: str, parts: Sequence[Entry], digits: Sequence[float]) -> float:
    """A name counts as one digit. sympy works out a power at once, also behind `exp` and `log`."""
    if tag not in ("pow", "exp", "sinh", "cosh"):
        return sum(digits) if tag == "mul" else max(digits, default=0) + 1
    exponent = parts[-1]
    if not isinstance(exponent, Expr) or not exponent.is_Rational:
        is_hidden = isinstance(exponent, Expr) and exponent.has(sympy.log)
        scales = (abs(term.as_coeff_Mul()[0]) for term in sympy.Add.make_args(exponent)) if is_hidden else ()
        return sum(digits) * float(min(max(scales, default=1) + 1, 10**9))
    power = max(abs(exponent.p), _ROOT_WEIGHT * (exponent.q > 1)) if tag == "pow" else 1
    return digits[-1] + min(power, 10**9) * digits[0]
