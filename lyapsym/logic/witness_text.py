"""A counterexample as the report shows it."""

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import Comparison, Condition, conjuncts
from lyapsym.calculus.scalars import LEVEL, TIME
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.terms import condition_term, to_term
from lyapsym.kernel.evaluate import decimal, truth
from lyapsym.kernel.terms import ZERO, variables
from lyapsym.language.problem import Shape, Size
from lyapsym.logic.witnesses import Counterexample
from lyapsym.report.model import Formula, Witness

_LONGEST_VECTOR = 1000


class WitnessText:
    def __init__(self, found: Counterexample) -> None:
        self._found = found

    def witness(self, label: str, member: Expr | None = None) -> Witness:
        model, parts = self._found.model, self._found.statement.parts
        problem, layout = model.problem, model.layout
        about_a_point = LEVEL not in parts
        named = [
            (d.name, layout.values[d.name], d.shape) for d in (*problem.variables * about_a_point, *problem.params)
        ]
        extras = [(d.name, layout.values[d.name], d.shape) for random in problem.randoms for d in random.names]
        extras += [(n, a, d.shape) for (n, a), d in zip(model.direction_arrays.items(), problem.variables, strict=True)]
        named += [item for item in extras if any(visible_parts(entry) & parts for entry in item[1].entries)]
        arrays = {name: self._found.frame.array(array).map(self._found.value) for name, array, _ in named}
        sizes = {size: self._size(size) for size in problem.sizes}
        values = {
            name: model.show_value(self._resized(arrays[name], shape, sizes), len(shape)) for name, _, shape in named
        }
        values |= {size: str(value) for size, value in sizes.items()}
        undeclared = (TIME, LEVEL, sympy.Symbol(problem.result_name("minimum")))
        values |= {model.show(s): model.show(self._found.value(s)) for s in undeclared if s in parts}
        shown = None if member is None else Formula(model.show(member))
        return Witness({name: Formula(text) for name, text in values.items()}, self._failure(label), shown)

    def _size(self, size: str) -> int:
        symbol = sympy.Symbol(size)
        is_given = self._found.fixes(symbol) or symbol in self._found.frame.values
        vectors = [value for letter, value in self._found.frame.letters.items() if letter.rows == size]
        used = [k + 1 for vector in vectors for k, row in enumerate(vector.grid) if self._found.value(row[0]) != 0]
        # The kernel has not checked the value of a size that the goal does not mention.
        return max([1, *used, int(self._found.value(symbol)) if is_given else 1])

    def _resized(self, array: Array, shape: Shape, sizes: dict[str, int]) -> Array:
        def length(size: Size) -> int:
            return min(sizes[size] if isinstance(size, str) else size, _LONGEST_VECTOR)

        rows, columns = map(length, (*shape, 1, 1)[:2])
        entries = {(i, j): entry for i, row in enumerate(array.grid) for j, entry in enumerate(row)}
        return Array.of((entries.get((i, j), S.Zero) for j in range(columns)) for i in range(rows))

    def _failure(self, label: str) -> str:
        parts = list(conjuncts(self._found.frame.condition(self._found.statement.conclusion)))
        failed = next((part for part in parts if truth(condition_term(part), self._found.point) is False), None)
        return f"{label} fails there" + (f": it would need {self._sides(failed)}." if self._sides(failed) else ".")

    def _sides(self, condition: Condition | None) -> str:
        if not isinstance(condition, Comparison):
            return ""
        sides = [to_term(self._found.frame.scalar(side)) for side in (condition.left, condition.right)]
        point = dict.fromkeys(variables(*sides), ZERO) | self._found.point  # sympy would work out 2^(10^30) in full.
        for digits in (6, 12, 24, 48):
            left, right = (decimal(side, point, digits) for side in sides)
            if left != right:
                break
        return f"`{left} {condition.relation} {right}`" if left and right else ""
