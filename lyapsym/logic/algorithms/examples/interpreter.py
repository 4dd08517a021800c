"""The formulas of a method spec, entry by entry, for one number in the place of each size.

Entry i of the name x is the variable `x.i`. What an unknown function, operator or set answers is left as a call.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from math import prod

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.terms import ONE, PI, ZERO, Term, add, compare, num, var
from lyapsym.language.problem import Declaration, Expr, Problem, Random, Shape, Written, descendants
from lyapsym.logic.algorithms.examples import closed_forms
from lyapsym.logic.algorithms.examples.laws import SAMPLE, Law, mean, present
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    both,
    call,
    cofactor,
    count,
    determinant,
    dot,
    gradient,
    guarded,
    is_semidefinite,
    is_smooth,
    minus,
    replaced,
    rows_of,
)

LEAST = "#least"
"""The variable for the infimum, which F has taken off outside the definitions of F and f."""
SET = "#set"
"""The name in calls to an unknown constraint set."""
_NOT_IN_LAWS = ("expect", "apply", "grad", "subgrad", "hess", "prox", "resolvent", "project", "vertex")
_ARITHMETIC = {*FUNCTIONS, "number", "name", "pi", "add", "neg", "mul", "div", "pow", "sqrt", "min", "max"}


def number(value: Fraction | int) -> Term:
    return num(fmpq(value.numerator, value.denominator))


class Interpreter:
    def __init__(
        self, problem: Problem, sizes: Mapping[str, int], samples: int = 1, batch: int = 1, is_strict: bool = True
    ) -> None:
        """An f with no formula has `samples` outcomes. A gradient that is not strict has a value at a kink too."""
        assert problem.method
        self.problem, self.method, self.sizes = problem, problem.method, sizes
        self._samples, self._batch, self._is_strict = samples, batch, is_strict
        self.states = (*problem.variables, *(state.declared for state in self.method.states))
        drawn = (name for random in problem.randoms for name in random.names)
        chosen = (name for choice in self.method.choices for name in choice.names)
        self._declared = {item.name: item for item in (*self.states, *problem.params, *drawn, *chosen)}
        self.point = self.names(*problem.variables)
        self.choose: Callable[[Array], Array] = lambda terms: terms
        """Puts a way of choosing in the place of each `any`. It must be known before a mean is taken."""
        self._arrays: dict[tuple[Expr, bool], Array] = {}
        self._definitions: dict[tuple[str, int], Array] = {}

    def lengths(self, shape: Shape) -> tuple[int, ...]:
        """The shape in numbers. A size such as `d + m*n` is that of several vars in one vector."""
        sums = [[part.split("*") for part in str(size).split(" + ")] for size in shape]
        return tuple(sum(prod(self.sizes.get(x) or int(x) for x in part) for part in parts) for parts in sums)

    def entries(self, declared: Declaration) -> list[str]:
        lengths = self.lengths(declared.shape)
        places = list(range(count(lengths)))
        if declared.symmetric:
            places = [min(place, place % lengths[0] * lengths[0] + place // lengths[0]) for place in places]
        return [f"{declared.name}.{place}" for place in places]

    def names(self, *declarations: Declaration) -> list[str]:
        return list(dict.fromkeys(name for declared in declarations for name in self.entries(declared)))

    def assigned(self, declarations: Sequence[Declaration], values: Sequence[Array]) -> dict[str, Term]:
        pairs = (zip(self.entries(item), value, strict=True) for item, value in zip(declarations, values, strict=True))
        return {name: term for each in pairs for name, term in each}

    def term(self, written: Written | Expr, in_step: bool = False) -> Term:
        """The one term of a formula that is a real or a condition."""
        return self.array(written.expr if isinstance(written, Written) else written, in_step)[0]

    def array(self, node: Expr, in_step: bool = False) -> Array:
        """The formula's entries. In a step, and only there, f is the mean over the batch."""
        key = (node, in_step and self._batch > 1)
        if key not in self._arrays:
            self._arrays[key] = self._array(node, key[1])
        return self._arrays[key]

    def updates(self, names: frozenset[str] | None = None) -> dict[str, Term]:
        """The entries after a step, or their derivatives in time, as far as the spec gives them."""
        moving = [item for item in self.states if item.name in self.method.updates]
        wanted = [item for item in moving if names is None or not names.isdisjoint(self.entries(item))]
        return self.assigned(wanted, [self.array(self.method.updates[item.name].expr, True) for item in wanted])

    @cached_property
    def firsts(self) -> dict[str, Term]:
        """The first value of each entry of each state, in terms of the vars."""
        values: dict[str, Term] = {}
        for state in self.method.states:
            values |= self.assigned([state.declared], [replaced(self.array(state.first.expr), values)])
        return values

    @cached_property
    def laws(self) -> list[Law]:
        return [law.copy(suffix) for suffix in ("", *self._copies) for law in self._own_laws]

    @property
    def _copies(self) -> list[str]:
        return [f"~{place}" for place in range(1, self._batch)]

    @cached_property
    def _own_laws(self) -> list[Law]:
        laws = [law for random in self.problem.randoms for law in self._laws_of(random)]
        if "f" not in self.method.unknowns:
            return laws
        chances = [var(f"#chance.{place}") for place in range(1, self._samples)]
        weights = [1 - add(chances), *chances]
        return [*laws, Law((SAMPLE,), tuple((weight, (num(place),)) for place, weight in enumerate(weights)))]

    def _laws_of(self, random: Random) -> list[Law]:
        written = [*random.arguments, *(x for row in random.rows for x in row if isinstance(x, Expr))]
        if any(node.op in _NOT_IN_LAWS for node in descendants(written)):
            raise Unsupported("A run cannot draw from a law that has a mean or a function of the spec in it.")
        if random.distribution == "rows":
            names = [name for declared in random.names for name in self.entries(declared)]
            rows = [tuple(self.term(x) if isinstance(x, Expr) else number(x) for x in row) for row in random.rows]
            return [Law(tuple(names), tuple((ONE / len(rows), row) for row in rows))]
        given = tuple(map(self.term, random.arguments))
        outcomes: list[tuple[Term, Array]] = []
        if random.distribution == "choice":
            outcomes = [(ONE / len(given), (value,)) for value in given]
        elif random.distribution == "bernoulli":
            outcomes = [(chance, (x,)) for chance, x in ((1 - given[0], ZERO), (given[0], ONE)) if chance is not ZERO]
        ends = given if random.distribution == "uniform" else ()
        return [Law((name,), tuple(outcomes), ends) for name in self.names(*random.names)]

    def definition(self, name: str, order: int = 0) -> Array:
        """A real function at the vars, with nothing taken off, or its gradient or Hessian."""
        if (name, order) not in self._definitions:
            lower = self.definition(name, order - 1) if order else ()
            found = tuple(x for term in lower for x in self._gradient(term)) if order else (self._formula(name),)
            self._definitions[name, order] = found
        return self._definitions[name, order]

    @cached_property
    def sample_is_added(self) -> bool:
        """Whether an f with no formula samples the whole of a written F. It is then F plus an unknown function."""
        written = self.problem.functions.get("F")
        uses = written and any(node.value == "f" and node.op != "name" for node in descendants([written.expr]))
        return "f" in self.method.unknowns and bool(written) and not uses

    def _formula(self, name: str) -> Term:
        here = tuple(map(var, self.point))
        if name in self.method.formulas:
            return self.term(self.method.formulas[name])
        if name in self.problem.functions:
            return replaced([self.term(self.problem.functions[name])], {LEAST: ZERO})[0]
        if name == "F" and self.problem.is_written:
            return mean(self.definition("f"), self._own_laws)[0]
        if name == "norm1" and name not in self.method.unknowns:
            return add(Term("abs", (var(entry),)) for entry in self.entries(self._space))
        if any(declared.symmetric and self.lengths(declared.shape)[0] > 1 for declared in self.problem.variables):
            raise Unsupported("No unknown function of a symmetric matrix is at hand.")
        own = call(name, "value", (), (var(SAMPLE) if name == "f" else ZERO, ZERO, *here))
        return own + self.definition("F")[0] if name == "f" and self.sample_is_added else own

    @property
    def _space(self) -> Declaration:
        return self.problem.variables[0]

    def _gradient(self, term: Term) -> Array:
        slopes = dict(zip(self.point, gradient(term, self.point), strict=True))
        if self._is_strict and (condition := is_smooth(term, self.point)):
            slopes = {name: guarded(term, condition, slope) for name, slope in slopes.items()}
        entries = [name for declared in self.problem.variables for name in self.entries(declared)]
        if len(entries) == len(slopes):
            return tuple(slopes.values())
        return tuple(slopes[name] / entries.count(name) for name in entries)  # A symmetric matrix has some twice.

    def _array(self, node: Expr, in_step: bool) -> Array:
        op, name = node.op, str(node.value)
        if op == "expect":
            return mean(self.choose(self.array(node.args[0])), self.laws)
        if op == "pow" and not node.shape and node.args[0].op in ("norm", "abs"):
            exponent = node.args[1].value
            if isinstance(exponent, Fraction) and exponent % 2 == 0:
                inner = self.array(node.args[0].args[0], in_step)
                return (dot(inner, inner) ** number(exponent / 2),)
        parts = [self.array(argument, in_step) for argument in node.args]
        match op:
            case "name" if name in self._declared:
                return tuple(map(var, self.entries(self._declared[name])))
            case "name":
                return (num(self.sizes[name]) if name in self.sizes else var(name),)
            case "next":
                used = frozenset().union(*(term.names for term in parts[0]))
                return replaced(parts[0], self.updates(used) | {"k": var("k") + 1})
            case "apply" | "grad" | "subgrad" | "hess" | "prox" | "resolvent":
                return self._answer(node, parts, in_step)
            case "project" | "vertex":
                assert self.method.constraint
                if not self.method.constraint.conditions:
                    return tuple(call(SET, op, (i,), (ZERO, ZERO, *parts[0])) for i in range(len(parts[0])))
                if self._space.symmetric:
                    raise Unsupported("A run cannot project a symmetric matrix.")
                given = closed_forms.GivenSet(list(map(self.term, self.method.constraint.conditions)), self.point)
                return given.project(parts[0]) if op == "project" else given.vertex(parts[0])
        return _plain(node, parts, [self.lengths(each.shape) for each in (*node.args, node)])

    def _answer(self, node: Expr, parts: list[Array], in_step: bool) -> Array:
        name, op = str(node.value), node.op
        unknown = self.method.unknowns.get(name)
        if in_step and name in self.method.formulas and present(self._own_laws, self.definition(name)):
            raise Unsupported("Beside a batch, a run cannot take the gradient or the prox of a let with noise in it.")
        if op in ("prox", "resolvent"):
            (step,), point = parts
            step = guarded(step, compare(step, ">"), step)
            if op == "resolvent":
                return tuple(call(name, op, (i,), (ZERO, step, *point)) for i in range(len(point)))
            if self._space.symmetric or (in_step and name == "f"):
                raise Unsupported("This prox has no closed form that a run could use.")
            return closed_forms.prox(self.definition(name)[0], self.point, step, point)
        if unknown and unknown.kind == "operator":
            return tuple(call(name, "map", (i,), (ZERO, ZERO, *parts[0])) for i in range(len(parts[0])))
        own = self.definition(name, {"apply": 0, "hess": 2}.get(op, 1))
        if in_step and (laws := present(self._own_laws, own)):
            renamed = [{each: var(each + suffix) for law in laws for each in law.names} for suffix in self._copies]
            columns = zip(own, *(replaced(own, names) for names in renamed), strict=True)
            own = tuple(add(column) / self._batch for column in columns)
        found = replaced(own, self.assigned(self.problem.variables, parts))
        return (found[0] - var(LEAST),) if (name, op) == ("F", "apply") else found


def scalar(node: Expr) -> Term:
    """Of a real or a condition with nothing but arithmetic in it. Each name stands for itself."""
    if node.shape or node.op not in (*_ARITHMETIC, "compare", "and"):
        raise Unsupported("It is no formula in scalars.")
    if node.op == "name":
        return var(str(node.value))
    return _plain(node, [(scalar(x),) for x in node.args], [()] * (len(node.args) + 1))[0]


def _plain(node: Expr, parts: list[Array], shapes: list[tuple[int, ...]]) -> Array:
    """The entries of an ordinary operation. `shapes` are those of the arguments, and then that of the result."""
    op, first = node.op, parts[0] if parts else ()
    if len(shapes[0]) == 2 and op in ("pow", "trace", "transpose", "det", "inv", "lambda_min", "lambda_max"):
        return _of_matrix(op, rows_of(first, shapes[0][1]), parts[-1][0])
    match op:
        case "number":
            assert isinstance(node.value, Fraction)
            return (number(node.value),)
        case "pi":
            return (PI,)
        case "zero" | "identity":
            stride = shapes[0][0] + 1 if op == "identity" else 0
            return tuple(ONE if stride and place % stride == 0 else ZERO for place in range(count(shapes[0])))
        case "add":
            return tuple(map(add, zip(*parts, strict=True)))
        case "neg":
            return tuple(-entry for entry in first)
        case "mul" if shapes[0] and shapes[1]:
            return _product(rows_of(first, shapes[0][1]), rows_of(parts[1], prod(shapes[1][1:])))
        case "mul" | "outer":
            return tuple(a * b for a in first for b in parts[1])
        case "div":
            return tuple(entry / parts[1][0] for entry in first)
        case "pow":
            return (first[0] ** parts[1][0],)
        case "sqrt":
            return (first[0] ** (ONE / 2),)
        case "min" | "max":
            return (reduce(lambda a, b: Term(op, (a, b)), (part[0] for part in parts)),)
        case "if" | "and":
            return (Term(op, tuple(part[0] for part in parts)),)
        case "dot":
            return (dot(*parts),)
        case "norm":
            return (Term("abs", first) if len(first) == 1 else dot(first, first) ** (ONE / 2),)
        case "norm1":
            return (add(Term("abs", (entry,)) for entry in first),)
        case "literal":
            return tuple(part[0] for part in parts)
        case "index":
            assert isinstance(node.value, tuple)
            return (first[node.value[0] * prod(shapes[0][1:]) + sum(node.value[1:])],)
        case "compare":
            return (_comparison(str(node.value), minus(parts[1], first), shapes[0]),)
    if op not in FUNCTIONS:
        raise Unsupported(f"A run cannot evaluate `{op}`.")
    return (Term(op, first),)


def _comparison(relation: str, gaps: Array, shape: tuple[int, ...]) -> Term:
    relation = {"<=": ">=", "<": ">"}.get(relation, relation)
    if len(gaps) == 1:
        return compare(gaps[0], relation)
    if relation in ("==", "!="):
        each = [compare(gap, relation) for gap in gaps]
        return both(each) if relation == "==" else Term("or", tuple(each))
    return is_semidefinite(rows_of(gaps, shape[1]), relation)


def _product(left: Sequence[Array], right: Sequence[Array]) -> Array:
    columns = list(zip(*right, strict=True))
    return tuple(dot(row, column) for row in left for column in columns)


def _of_matrix(op: str, rows: list[Array], exponent: Term) -> Array:
    size = range(len(rows))
    if op == "transpose":
        return tuple(entry for column in zip(*rows, strict=True) for entry in column)
    if op == "trace":
        return (add(rows[i][i] for i in size),)
    if op == "det":
        return (determinant(rows),)
    if op == "inv":
        return tuple(cofactor(rows, j, i) / determinant(rows) for i in size for j in size)
    if op == "pow":
        factor = rows if exponent.value >= 0 else rows_of(_of_matrix("inv", rows, ONE), len(rows))
        result = tuple(ONE if i == j else ZERO for i in size for j in size)
        for _ in range(abs(int(exponent.value))):
            result = _product(rows_of(result, len(rows)), factor)
        return result
    if len(rows) > 2:
        raise Unsupported("Runs take eigenvalues only up to the size 2.")
    middle, half = (rows[0][0] + rows[-1][-1]) / 2, (rows[0][0] - rows[-1][-1]) / 2
    spread = (half**2 + rows[0][1] ** 2) ** (ONE / 2) if rows[1:] else ZERO
    return (middle + spread if op == "lambda_max" else middle - spread,)
