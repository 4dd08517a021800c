"""The functions, operators and sets that stand for the unknown ones. Their numbers are variables.

Each lies around one centre, which is the minimizer where there is one. A function is C¹, and is a sum over the
coordinates of piecewise quadratics. An operator is affine, in blocks of two coordinates. A set is a box.
"""

from collections.abc import Sequence

from lyapsym.kernel.terms import ZERO, Term, add, compare, var
from lyapsym.logic.algorithms.examples.interpreter import SET, Interpreter
from lyapsym.logic.algorithms.examples.laws import SAMPLE
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    both,
    called,
    choose,
    clamp,
    dot,
    eliminated,
    guarded,
    minus,
    rebuilt,
)

SIDES = {"right": 1, "left": -1}


def variable(name: str, *details: object) -> Term:
    """A number of a member. For a function the details start with which sample it is, or 0."""
    return var(":".join(map(str, (name, *details))))


class Members:
    def __init__(self, interpreter: Interpreter, pieces: int) -> None:
        """Each side of the centre has this many pieces. With 0, a function is one quadratic."""
        self._interpreter, self.pieces = interpreter, pieces
        self.coordinates = range(len(interpreter.point))
        self.centre = tuple(variable("#centre", i) for i in self.coordinates)
        self.blocks = [self.coordinates[start : start + 2] for start in self.coordinates[::2]]
        self.box = [(variable(SET, i, "low"), variable(SET, i, "high")) for i in self.coordinates]
        self.chances = [weight for law in interpreter.laws if law.names == (SAMPLE,) for weight, _ in law.outcomes]
        unknowns, problem = interpreter.method.unknowns, interpreter.problem
        is_own = problem.has_objective and not problem.is_written and "f" not in unknowns
        self.functions = ["F"] * is_own + [name for name, unknown in unknowns.items() if unknown.kind != "operator"]
        self.operators = [name for name, unknown in unknowns.items() if unknown.kind == "operator"]

    def put_in(self, terms: Sequence[Term]) -> Array:
        return rebuilt(terms, self._answer)

    def widths(self, name: str, i: int, side: str) -> list[Term]:
        """The widths of the pieces on one side, but for the last, which has no end. All samples have the same."""
        return [variable(name, i, side, "width", j) for j in range(self.pieces - 1)]

    def bends(self) -> list[str]:
        """The names of the curvatures of one coordinate."""
        return [f"{side}{j}" for side in SIDES for j in range(self.pieces)] or ["bend"]

    def matrix(self, name: str, block: range) -> list[Array]:
        return [tuple(variable(name, i, j) for j in block) for i in block]

    def contains(self, point: Sequence[Term]) -> Term:
        pairs = zip(point, self.box, strict=True)
        return both(compare(gap, ">=") for x, (low, high) in pairs for gap in (x - low, high - x))

    def _answer(self, term: Term) -> Term:
        if (parts := called(term)) is None:
            return term
        (name, kind, places), (sample, step, *point) = parts, term.args
        offset = minus(point, self.centre)
        if kind == "value":
            heights = (self._curve(name, sample, i, offset[i])[0] for i in self.coordinates)
            return self._number(name, sample, "value") + add(heights)
        i = places[0]
        if name == SET:
            low, high = self.box[i]
            return clamp(point[i], low, high) if kind == "project" else choose(compare(point[i], ">"), low, high)
        if name in self.operators:
            return self._of_operator(name, kind, places, step, offset)
        if kind == "grad":
            return self._curve(name, sample, i, offset[i])[1]
        if kind == "prox":
            return self.centre[i] + self._prox(name, sample, i, step, offset[i])
        return self._bend(name, sample, i, offset[i]) if places[1] == i else ZERO

    def _number(self, name: str, sample: Term, *details: object) -> Term:
        if name not in self.functions:  # F is the mean of f, and a member is linear in these numbers.
            return add(chance * variable("f", place, *details) for place, chance in enumerate(self.chances))
        found = variable(name, sample.value if sample.op == "num" else 0, *details)
        for place in range(1, len(self.chances) if sample.op != "num" else 0):
            found = choose(compare(sample - place, "=="), variable(name, place, *details), found)
        return found

    def _pieces(self, name: str, sample: Term, i: int, side: str) -> list[tuple[Term, Term | None]]:
        """The curvature and the width of each, from the centre outwards."""
        widths = [*self.widths(name if name in self.functions else "f", i, side), None]
        return [(self._number(name, sample, i, f"{side}{j}"), width) for j, width in enumerate(widths)]

    def _curve(self, name: str, sample: Term, i: int, offset: Term) -> tuple[Term, Term]:
        """The value and the derivative of a function's part in one coordinate, at this offset from the centre."""
        tilt = self._number(name, sample, i, "slope")
        if not self.pieces:
            bend = self._number(name, sample, i, "bend")
            return tilt * offset + bend * offset**2 / 2, tilt + bend * offset
        heights, slopes = [tilt * offset], [tilt]
        for side, sign in SIDES.items():
            ahead = sign * offset
            for bend, width in self._pieces(name, sample, i, side):
                covered = _covered(ahead, width)
                heights.append(bend * covered * (ahead - covered / 2))
                slopes.append(sign * bend * covered)
                ahead = ahead - (width or ZERO)
        return add(heights), add(slopes)

    def _prox(self, name: str, sample: Term, i: int, step: Term, offset: Term) -> Term:
        """Inverts u + step*slope(u), which stretches each piece by 1 + step*bend. The function is convex."""
        target = offset - step * self._number(name, sample, i, "slope")
        if not self.pieces:
            return target / (1 + step * self._number(name, sample, i, "bend"))
        parts = []
        for side, sign in SIDES.items():
            ahead = sign * target
            for bend, width in self._pieces(name, sample, i, side):
                stretched = width and width * (1 + step * bend)
                parts.append(sign * _covered(ahead, stretched) / (1 + step * bend))
                ahead = ahead - (stretched or ZERO)
        return add(parts)

    def _bend(self, name: str, sample: Term, i: int, offset: Term) -> Term:
        if not self.pieces:
            return self._number(name, sample, i, "bend")
        knots, found = [compare(offset, "!=")], []
        for side, sign in SIDES.items():
            ahead, (bend, width), *outer = sign * offset, *self._pieces(name, sample, i, side)
            for later, later_width in outer:
                ahead, width = ahead - (width or ZERO), later_width
                bend = choose(compare(ahead, ">"), later, bend)
                knots.append(compare(ahead, "!="))
            found.append(bend)
        return guarded(offset, both(knots), choose(compare(offset, ">"), *found))

    def _of_operator(self, name: str, kind: str, places: tuple[int, ...], step: Term, offset: Array) -> Term:
        i, block = places[0], self.blocks[places[0] // 2]
        if kind == "slope":
            return variable(name, *places) if places[1] in block else ZERO
        rows = self.matrix(name, block)
        if kind == "map":
            return variable(name, i, "shift") + dot(rows[i % 2], [offset[j] for j in block])
        # The pivots are positive, as the operator is monotone.
        rows = [tuple(int(a == b) + step * x for b, x in enumerate(row)) for a, row in enumerate(rows)]
        solution, _ = eliminated(rows, tuple(offset[j] - step * variable(name, j, "shift") for j in block))
        return self.centre[i] + solution[i % 2]


def _covered(ahead: Term, width: Term | None) -> Term:
    return clamp(ahead, ZERO, width) if width else Term("max", (ahead, ZERO))
