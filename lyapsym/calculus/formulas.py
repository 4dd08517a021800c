"""The value of a formula of the spec, with the conditions under which it is defined.

sympy turns `x/x` into 1, so those conditions are read off the parse tree, before sympy sees it.
Each mean draws noise of its own, so it captures none from the point at which it is taken.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import sympy
from sympy import Expr, S

from lyapsym.calculus import conditions, words
from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import FALSE, Comparison, Condition, all_of, any_of, equal
from lyapsym.calculus.derivatives import gradient, jacobian
from lyapsym.calculus.guards import (
    Guard,
    function_guards,
    inverted_in,
    invertible,
    power_guards,
    smoothness_conditions,
    within_a_piece,
)
from lyapsym.calculus.layout import Layout, distribution_nodes
from lyapsym.calculus.points import Oracle, Point
from lyapsym.calculus.scalars import LEVEL, Absolute, power, root
from lyapsym.calculus.substitution import Part, Substitution, all_parts, hidden_scalars
from lyapsym.calculus.terms import FUNCTIONS
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language import problem as spec

if TYPE_CHECKING:
    from lyapsym.calculus.expectation import Noise


@dataclass(frozen=True)
class Differentiated:
    """A formula takes this derivative of `expr`, at the vars or somewhere else."""

    expr: Expr
    order: int
    at_vars: bool
    in_branch: bool = False
    defined_where: tuple[Condition, ...] = ()
    off_kinks: tuple[Condition, ...] = ()
    """Conditions which say that the derivative is taken away from the kinks of `expr`."""


Demand = Guard | Differentiated
_WITHOUT_NOISE = ("F", "Phi")
Draws = tuple[int, ...]
"""The draws of the noise that are in use at some place in a formula. A random name means the last."""


@dataclass(frozen=True)
class Formula:
    value: Any
    """An `Array` or a condition; from `Formulas.scalar`, a sympy expression."""
    demands: tuple[Demand, ...] = ()
    """What must hold for it to be defined, innermost first. `Regularity.defined` proves them."""

    @property
    def guards(self) -> list[Guard]:
        return [demand for demand in self.demands if isinstance(demand, Guard)]

    @property
    def doubts(self) -> tuple[Demand, ...]:
        """The demands without which `value` may be wrong even where the formula is defined."""
        return tuple(d for d in self.demands if isinstance(d, Differentiated) or d.is_only_sufficient)


class Formulas:
    """`potential` gives a derived Phi. `objective`, if given, stands for F at the vars."""

    def __init__(
        self, layout: Layout, potential: Callable[[], Formula] | None = None, objective: Expr | None = None
    ) -> None:
        self.layout, self.problem = layout, layout.problem
        self._potential, self._objective = potential, objective
        self._at_vars = tuple(layout.values[declared.name] for declared in self.problem.variables)
        self.here = layout.point(list(self._at_vars))
        self._scopes: dict[tuple[tuple[Array, ...], bool, Draws], _Scope] = {}
        self._draws: dict[int, list[Noise]] = {}
        self._drawn: dict[spec.Expr, bool] = {}
        self.noises = self._noises_of(0)
        """The noises of the first draw, which is the one in the sample loss f."""

    def __call__(self, node: spec.Expr, draws: Draws = ()) -> Formula:
        if not draws and self.problem.randoms and self._is_drawn(node):
            draws = (0,)  # Noise outside every mean has the first draw, which a mean, as in `F(a)`, must not take.
        return self.scope(self._at_vars, False, draws)(node)

    def _is_drawn(self, node: spec.Expr) -> bool:
        """Whether it may use noise outside every mean."""
        if node not in self._drawn:
            is_random = node.op == "name" and any(d.name == node.value for x in self.problem.randoms for d in x.names)
            is_sample = node.op in ("apply", "grad", "hess") and node.value not in _WITHOUT_NOISE
            self._drawn[node] = is_random or is_sample or (node.op != "expect" and any(map(self._is_drawn, node.args)))
        return self._drawn[node]

    def scalar(self, node: spec.Expr) -> Formula:
        return _unwrapped(self(node))

    def function(self, name: str, raw: bool = False) -> Formula:
        """F, f or Phi at the vars."""
        return _unwrapped(self.apply(name, self._at_vars, raw, (0,) if name == "f" else ()))

    def _noises_of(self, draw: int) -> list["Noise"]:
        if not self.problem.randoms:
            return []
        if draw not in self._draws:
            from lyapsym.calculus.expectation import Noise

            unknowns, randoms = self.layout.drawn(draw), self.problem.randoms
            self._draws[draw] = [Noise(random, unknowns, lambda node: self.scalar(node).value) for random in randoms]
        return self._draws[draw]

    def noises_in(self, parts: set[Part]) -> list["Noise"]:
        return [noise for noises in self._draws.values() for noise in noises if parts.intersection(noise.keys)]

    def mean(self, formula: Formula, draw: int = 0) -> Formula:
        """The mean over one draw of the noise, for a formula whose value is an `Array`."""
        from lyapsym.calculus.expectation import expectation

        value, needs = expectation(formula.value, self._noises_of(draw))
        return Formula(value, (*formula.demands, *(Guard(need, "a mean that exists", (FALSE,)) for need in needs)))

    def demands_of_draw(self, name: str, draws: Draws) -> tuple[Demand, ...]:
        """A random name is defined only where its distribution is."""
        randoms = [random for random in self.problem.randoms if any(item.name == name for item in random.names)]
        return tuple(d for random in randoms for node in distribution_nodes(random) for d in self(node, draws).demands)

    @cached_property
    def minimizer(self) -> Point | None:
        written = self.problem.minimizer
        return self.layout.point([self(item.expr).value for item in written]) if written else None

    def moving_to(self, point: Point) -> Substitution:
        centre = self.here - self.layout.point([self.layout.unknowns[d.name] for d in self.problem.variables])
        return Substitution(
            {slot.key: entry for slot, entry in zip(point.slots, (point - centre).entries, strict=True)}
        )

    def scope(self, arguments: tuple[Array, ...], raw: bool, draws: Draws) -> "_Scope":
        key = (arguments, raw and bool(self.problem.minimum or self.problem.minimum_unknown), draws)
        if key not in self._scopes:
            self._noises_of(draws[-1] if draws else 0)
            self._scopes[key] = _Scope(self, arguments, raw, draws)
        return self._scopes[key]

    def apply(self, name: str, arguments: tuple[Array, ...], raw: bool, draws: Draws) -> Formula:
        """`raw` is for the definitions of F and f, where `minimum` has not been taken off."""
        functions = self.problem.functions
        if name == "F" and self._objective is not None and arguments == self._at_vars:
            return Formula(Array.single(self._objective))
        is_closed = draws and name in _WITHOUT_NOISE and arguments == self._at_vars
        if is_closed and not (closed := self.apply(name, arguments, raw, ())).demands:
            return closed  # It holds no noise, so it is worked out only once.
        point = self.layout.point(list(arguments))
        if name == "F" and not (self.problem.is_written if raw else has_formula(self.problem)):
            excess = S.Zero if not self.problem.is_written and point == self.minimizer else Oracle(point).entry()
            minimum = self.problem.minimum
            least = _unwrapped(self(minimum.expr, draws)) if raw and minimum else Formula(S.Zero)
            if raw and self.problem.minimum_unknown:  # It may be any real, so a proof must hold for each.
                least = Formula(sympy.Symbol(self.problem.result_name("minimum")))
            return Formula(Array.single(excess + least.value), least.demands)
        if name == "F" and self.problem.minimum and not raw:
            whole, least = self.apply(name, arguments, True, draws), self(self.problem.minimum.expr, draws)
            return Formula(whole.value - least.value, whole.demands + least.demands)
        if name in functions:
            return self.scope(arguments, name != "Phi", draws)(functions[name].expr)
        if name == "Phi" and self.problem.flow_potential is not None:  # Its means need draws of their own too.
            return self.scope(arguments, False, draws)(self.problem.flow_potential)
        if name == "Phi":
            if self._potential is None:
                raise Unsupported("`Phi` is used where it has not been derived.")
            move, potential = self.moving_to(point), self._potential()
            return Formula(Array.single(move(potential.value)), moved(potential.demands, move))
        if name == "f":
            raise Unsupported("The spec has no formula for `f`.")
        return self.mean(self.apply("f", arguments, raw, (*draws, len(draws))), len(draws))

    def derivative(self, node: spec.Expr, arguments: tuple[Array, ...], raw: bool, draws: Draws) -> Formula:
        function = _unwrapped(self.apply(str(node.value), self._at_vars, raw, draws))
        slopes = self.layout.arrays(gradient(function.value, self.layout.slots))
        value = slopes[0] if len(slopes) == 1 else Array.of([entry] for slope in slopes for entry in slope.entries)
        if node.op == "hess":
            value = jacobian(value, self.layout.slots)
        defined = tuple(guard.condition for guard in function.guards if not guard.is_only_sufficient)
        order, smooth = 1 + (node.op == "hess"), within_a_piece(function.value)
        demands = (*function.demands, Differentiated(function.value, order, True, False, defined, smooth))
        if arguments == self._at_vars:
            return Formula(value, demands)
        move = self.moving_to(self.layout.point(list(arguments)))
        return Formula(value.map(move), moved(demands, move))


def has_formula(problem: spec.Problem) -> bool:
    """Whether F, less its minimum, is a formula. If not, it is known by its class."""
    return problem.is_written and not problem.minimum_unknown


def _unwrapped(formula: Formula) -> Formula:
    return Formula(formula.value.only, formula.demands)


def moved(demands: tuple[Demand, ...], move: Callable[..., Any]) -> tuple[Demand, ...]:
    return tuple(
        Guard(conditions.mapped(d.condition, move), d.needs, tuple(conditions.mapped(c, move) for c in d.genuine))
        if isinstance(d, Guard)
        else replace(d, at_vars=False, off_kinks=tuple(conditions.mapped(c, move) for c in d.off_kinks))
        for d in demands
    )


class _Scope:
    """Evaluates formulas with a value for each name."""

    def __init__(self, formulas: Formulas, arguments: tuple[Array, ...], raw: bool, draws: Draws) -> None:
        self._formulas, self._layout = formulas, formulas.layout
        self._arguments, self._raw, self._draws = arguments, raw, draws
        variables = {d.name: value for d, value in zip(formulas.problem.variables, arguments, strict=True)}
        self._names = self._layout.values | variables | self._layout.drawn(draws[-1] if draws else 0)
        self._done: dict[spec.Expr, Formula] = {}

    def __call__(self, node: spec.Expr) -> Formula:
        if node not in self._done and node.op in ("expect", "outside"):
            fresh, is_mean = len(self._draws), node.op == "expect"
            # The draw that is left stays in the tuple, so that no mean further in takes its number.
            draws = (*self._draws, fresh) if is_mean else (*self._draws[-1:], *self._draws[:-1])
            inner = self._formulas.scope(self._arguments, self._raw, draws)(node.args[0])
            self._done[node] = self._formulas.mean(inner, fresh) if is_mean else inner
        if node not in self._done:
            parts = [self(argument) for argument in node.args]
            if node.op == "if":
                parts[1:] = [
                    _only_if(parts[0].value, parts[1]),
                    _only_if(conditions.negation(parts[0].value), parts[2]),
                ]
            own = self._evaluate(node, [part.value for part in parts])
            demands = dict.fromkeys(demand for part in (*parts, own) for demand in part.demands)
            self._done[node] = Formula(own.value, tuple(demands))
        return self._done[node]

    def _evaluate(self, node: spec.Expr, args: list[Any]) -> Formula:
        # A size such as `d + d` is that of stacked vars. Only their gradients have a grid for it.
        is_stacked = any(isinstance(size, str) and not size.isidentifier() for size in node.shape)
        if is_stacked and len(self._arguments) > 1 and (len(node.shape) == 2 or node.op == "zero"):
            raise Unsupported("In several vars of symbolic size, only `dot` and `norm` apply to a gradient.")
        match node.op:
            case "apply":
                return self._formulas.apply(str(node.value), tuple(args), self._raw, self._draws)
            case "grad" | "hess":
                return self._formulas.derivative(node, tuple(args), self._raw, self._draws)
            case "compare":
                return Formula(self._compare(node, *args))
            case "and":
                return Formula(all_of(args))
            case "name" if node.value in self._names:
                name = str(node.value)
                return Formula(self._names[name], self._formulas.demands_of_draw(name, self._draws))
        value = self._value(node, args)
        return Formula(value if isinstance(value, Array) else Array.single(value), tuple(_guards(node, args)))

    def _value(self, node: spec.Expr, args: list[Any]) -> Array | Expr:
        match node.op, args:
            case "number", _:
                return sympy.Rational(node.value)
            case "name", _:
                return sympy.Symbol(node.value)
            case ("pi" | "level", _):
                return S.Pi if node.op == "pi" else LEVEL
            case "add", _:
                return Array.sum(args)
            case "neg", [a]:
                return a.scaled(S.NegativeOne)
            case "mul", [a, b]:
                return b.scaled(a.only) if not node.args[0].shape else a @ b if node.args[1].shape else a.scaled(b.only)
            case "div", [a, b]:
                return a.scaled(1 / b.only)
            case "pow", [a, b] if node.shape:
                factors = [a if b.only > 0 else a.inverse()] * abs(int(b.only))
                return reduce(Array.__matmul__, factors, self._layout.identity(node.shape[0]))
            case "pow", [a, b]:
                return power(a.only, b.only)
            case "sqrt", [a]:
                return root(a.only)
            case "if", [condition, a, b]:
                return conditions.choose(condition, a.only, b.only)
            case "dot", [a, b]:
                return a.inner(b)
            case "outer", [a, b]:
                return a @ b.transpose()
            case "norm", [a]:
                return root(a.inner(a)) if node.args[0].shape else Absolute(a.only)
            case ("trace" | "transpose" | "inv" | "det", [a]):
                return getattr(a, {"inv": "inverse", "det": "determinant"}.get(node.op, node.op))()
            case ("lambda_min" | "lambda_max", [a]):
                return a.extreme_eigenvalue(1 if node.op == "lambda_max" else -1)
            case "identity", _:
                return self._layout.identity(node.shape[0])
            case "zero", _:
                return self._layout.zero(node.shape)
            case "literal", _:
                return self._literal(node.shape, [entry.only for entry in args])
            case "index", [a]:
                return _indexed(a, node.value)
        reals = [argument.only for argument in args]
        return reduce(FUNCTIONS[node.op], reals) if len(reals) > 1 else FUNCTIONS[node.op](*reals)

    def _literal(self, shape: Any, entries: list[Expr]) -> Array:
        width = len(entries) // shape[0]
        rows = [entries[k : k + width] for k in range(0, len(entries), width)]
        down, across = self._layout.grid_parts(shape)
        if down[0] == across[0] == 1:
            return Array.of(rows)
        matrix = sympy.ImmutableMatrix(rows).T if down[0] == 1 else sympy.ImmutableMatrix(rows)
        lines = [matrix[:, j] for j in range(matrix.cols)] if 1 in (down[0], across[0]) else [matrix]
        whole = Array.of([[words.block_of(words.constant_letter(line)) for line in lines]])
        return whole.transpose() if down[0] == 1 else whole

    def _compare(self, node: spec.Expr, left: Array, right: Array) -> Condition:
        relation, (first, second) = str(node.value), node.args
        if relation in ("==", "!=") and first.shape:
            if any(isinstance(entry, words.Block) for entry in left.entries):  # A stacked gradient may have both.
                same: Condition = equal((right - left).inner(right - left), 0)
            else:
                same = all_of(map(equal, left.entries, right.entries))
            return same if relation == "==" else conditions.negation(same)
        if first.shape:
            return conditions.semidefinite(right - left, relation == "<")
        if relation in ("<", "<="):
            for side, bound, op, sign in ((first, right, "lambda_max", 1), (second, left, "lambda_min", -1)):
                if side.op == op:
                    multiple = self._layout.identity(side.args[0].shape[0]).scaled(bound.only)
                    gap = (multiple - self(side.args[0]).value).scaled(S.One * sign)
                    return conditions.semidefinite(gap, relation == "<")
        return Comparison(left.only, relation, right.only)


def _indexed(array: Array, positions: Any) -> Array:
    row = array.grid[positions[0]]
    return Array.of([entry] for entry in row) if len(positions) == 1 else Array.single(row[positions[1]])


def _may_be_nowhere(part: Part) -> bool:
    """Whether it takes an unknown F at a point that may be undefined."""
    meaning = getattr(part, "meaning", None)
    entries = meaning.point.entries if isinstance(meaning, Oracle) else ()
    scalars = (x for entry in entries for x in (*words.coefficients(entry), *hidden_scalars(entry)))
    has_inverse = any(inverted_in(all_parts(entry)) for entry in entries)
    return has_inverse or any(smoothness_conditions(scalar, 0, lambda _: True) for scalar in scalars)


def _only_if(condition: Condition, branch: Formula) -> Formula:
    if branch.guards and any(map(_may_be_nowhere, all_parts(branch.value.only))):
        # A class's facts about that point would rule out the places where the other branch is taken.
        raise Unsupported("A branch of `if` takes `F` at a point that is not defined everywhere.")
    demands = [
        replace(demand, condition=any_of([conditions.negation(condition), demand.condition]))
        if isinstance(demand, Guard)
        else replace(demand, in_branch=True)
        for demand in branch.demands
    ]
    return Formula(branch.value, tuple(demands))


def _guards(node: spec.Expr, args: list[Any]) -> list[Guard]:
    if node.op == "inv" or (node.op == "pow" and node.shape and args[1].only < 0):
        return [invertible(args[0])]
    if node.shape and node.op != "div":
        return []
    if node.op in ("div", "sqrt", "log", "tan", "pow"):
        exponent = {"div": S.NegativeOne, "sqrt": S.Half}.get(node.op, args[-1].only)
        base = args[node.op == "div"].only
        guards = function_guards(node.op, base) if node.op in ("log", "tan") else power_guards(base, exponent)
        return [guard for guard in guards if not conditions.is_evident(guard.condition)]
    return []
