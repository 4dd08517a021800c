"""Turns untyped trees into typed formulas: resolves names, expands lets and sums, and checks what may stand where."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import prod

from lyapsym.language import limits
from lyapsym.language.errors import counted, shortened
from lyapsym.language.operations import Operations, shape_name, whole_number
from lyapsym.language.outline import Definition, Outline
from lyapsym.language.problem import Expr, Shape, Size, SpecError, descendants
from lyapsym.language.store import number_of, too_deep
from lyapsym.language.tree import Node, unparse
from lyapsym.language.vocabulary import BUILT_IN, LEVEL_FUNCTIONS, POINT_FUNCTIONS

_SCOPE_WORK = 3
"""Entering a let costs as much as this many operations."""
_PLACE_HINTS = {
    "`assume`": "use `domain` to restrict the vars",
    **dict.fromkeys(LEVEL_FUNCTIONS, "write it in terms of its own argument"),
}


@dataclass(frozen=True)
class Scope:
    """Where a formula stands. A let is expanded in the scope of its use, and so sees that scope's bindings."""

    place: str
    """The place in the spec, as messages name it."""
    variables: bool = False
    randoms: bool = False
    flow: bool = False
    bindings: frozenset[tuple[str, Expr]] = frozenset()
    through: Node | None = field(default=None, compare=False)
    """The use of the outermost let that is being expanded."""

    @cached_property
    def bound(self) -> dict[str, Expr]:
        return dict(self.bindings)

    def binding(self, values: Mapping[str, Expr]) -> "Scope":
        bindings = frozenset({**self.bound, **values}.items())
        return Scope(self.place, self.variables, self.randoms, self.flow, bindings, self.through)


class Resolver:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.operations = Operations()
        self.store = self.operations.store
        self.names: dict[str, Expr] = {}
        """What each declared name and size stands for, as far as their types are known yet."""
        self.expanded: set[str] = set()
        """The heads of the definitions that have been used."""
        self._expansions: dict[tuple[str, Scope], Expr] = {}
        self._depth = 0

    def value(self, node: Node, scope: Scope) -> Expr:
        expr = self.resolve(node, scope)
        if expr.op in ("compare", "and"):
            raise SpecError("expected a formula here, not a condition", node.position)
        return expr

    def real(self, node: Node, scope: Scope) -> Expr:
        expr = self.value(node, scope)
        if expr.shape:
            hint = "to group, use round brackets" if expr.shape == (1,) else ""
            raise SpecError(f"{scope.place} needs a real here, not {shape_name(expr.shape)}", node.position, hint)
        return expr

    def condition(self, node: Node, scope: Scope) -> Expr:
        expr = self.resolve(node, scope)
        if expr.op not in ("compare", "and"):
            hint = "decimals are written with a point, as in `0.5`" if node.op == "number" else ""
            hint = hint or "a condition compares, as in `x > 0`, `x = 1` or `w = [1, 2]`"
            raise SpecError(f"`{shortened(unparse(node))}` is not a condition", node.position, hint)
        return expr

    def size(self, node: Node, scope: Scope) -> Size:
        expr = self.value(node, scope)
        if expr.op == "name" and expr.value in self.outline.sizes:
            return str(expr.value)
        value = number_of(expr)
        if value is None or value.denominator != 1 or not 1 <= value <= limits.SIZE:
            message = f"a size is a whole number from 1 to {limits.SIZE:,}, or a name that a type uses as its size"
            raise SpecError(message, node.position)
        return int(value)

    def resolve(self, node: Node, scope: Scope) -> Expr:
        """The typed form of a node, which may be a formula or a condition."""
        if self._depth >= limits.NESTING:
            raise too_deep((scope.through or node).position)
        self.store.spend(1, (scope.through or node).position)
        self._depth += 1
        try:
            match node.op:
                case "number":
                    return self.store.number(node.number, node.position)
                case "name":
                    return self._name(node, scope)
                case "call":
                    return self._call(node, scope)
                case "sum":
                    return self._sum(node, scope)
                case "expect":
                    return self._expectation(node, scope)
                case "and":
                    return self.operations.conjoin([self.condition(part, scope) for part in node.args], node.position)
            return self._operator(node, self._values(node.args, scope))
        finally:
            self._depth -= 1

    def _values(self, nodes: tuple[Node, ...], scope: Scope) -> tuple[Expr, ...]:
        # A loop, since a comprehension would add a frame to each level of the recursion.
        values = []
        for node in nodes:
            values.append(self.value(node, scope))
        return tuple(values)

    def _operator(self, node: Node, args: tuple[Expr, ...]) -> Expr:
        operations, at = self.operations, node.position
        places = [argument.position for argument in node.args]
        match node.op:
            case "add":
                return operations.add(args, at, places)
            case "neg":
                return operations.negate(args[0], at)
            case "mul":
                return operations.product(args, places)
            case "div":
                return operations.divide(args[0], args[1], places[1])
            case "pow":
                return operations.power(args[0], args[1], at)
            case "list":
                return operations.literal(args, at)
            case "index":
                return operations.index(args[0], args[1:], at)
            case "compare":
                links = [
                    operations.compare(relation, args[index], args[index + 1], (places[index], places[index + 1]))
                    for index, relation in enumerate(node.relations)
                ]
                return operations.conjoin(links, at)
        raise SpecError(f"{'a text' if node.op == 'string' else 'a range'} cannot stand in a formula", at)

    def _name(self, node: Node, scope: Scope) -> Expr:
        name, outline = node.value, self.outline
        if bound := scope.bound.get(name):
            return bound
        if name in self.names:
            kind = outline.declared[name].kind if name in outline.declared else "size"
            if (kind == "var" and not scope.variables) or (kind == "random" and not scope.randoms):
                raise _misplaced(kind, name, node, scope)
            return self.names[name]
        if name in outline.lets and outline.lets[name].formals is None:
            return self._expand(outline.lets[name], node, scope)
        if name == "pi":
            return self.store.make("pi", (), (), node.position)
        if name in POINT_FUNCTIONS and outline.gives(name):
            return self.store.make("apply", self._point(node, scope), (), node.position, name)
        from lyapsym.language import unknown

        raise unknown.name(node, outline, scope.bound, scope.place)

    def _expand(self, definition: Definition, use: Node, scope: Scope) -> Expr:
        key = (definition.head, scope)
        self.expanded.add(definition.head)
        self.store.spend(_SCOPE_WORK + len(scope.bindings) // 10, (scope.through or use).position)
        if key not in self._expansions:
            self._expansions[key] = self.resolve(definition.body, replace(scope, through=scope.through or use))
        return self._expansions[key]

    def _call(self, node: Node, scope: Scope) -> Expr:
        name, outline, at = node.value, self.outline, node.position
        if name in outline.lets and (formals := outline.lets[name].formals):
            args = self._spread(node, self._values(node.args, scope), len(formals))
            return self._expand(outline.lets[name], node, scope.binding(dict(zip(formals, args, strict=True))))
        if outline.gives(name):
            if name in POINT_FUNCTIONS:
                return self.store.make("apply", self._point(node, scope), (), at, name)
            return self._given_function(node, scope)
        match name:
            case "grad" | "hess":
                return self._derivative(node, scope)
            case "if":
                if len(node.args) != 3:
                    raise SpecError(f"`if` takes 3 arguments, not {len(node.args)}", at, "write `if(x > 0, a, b)`")
                branches = [self.real(branch, scope) for branch in node.args[1:]]
                return self.store.make("if", (self.condition(node.args[0], scope), *branches), (), at)
            case "I" if len(node.args) == 1:
                size = self.size(node.args[0], scope)
                return self.store.make("identity", (), (size, size), at)
            case "flow":
                return self._flow(node, scope)
        if name not in BUILT_IN:
            from lyapsym.language import unknown

            raise unknown.function(node, outline, scope.bound)
        return self.operations.function(name, self._values(node.args, scope), at)

    def _spread(self, call: Node, args: tuple[Expr, ...], count: int) -> tuple[Expr, ...]:
        """The arguments of a call, after unpacking a `flow(t)` or a list that stands for all of them."""
        if count > 1 and len(args) == 1 and args[0].op in ("point", "literal") and len(args[0].shape) < 2:
            args = args[0].args
        if len(args) != count:
            raise SpecError(f"`{call.value}` takes {counted(count, 'argument')}, not {len(args)}", call.position)
        return args

    def _given_function(self, call: Node, scope: Scope) -> Expr:
        """Expands a call of R, g, psi, rho or chi into the function's body."""
        definition = self.outline.functions[call.value]
        renaming = self.outline.renaming(call.value)
        args = self._spread(call, self._values(call.args, scope), len(renaming))
        point = self._checked_point(call, args[:-1]) if call.value == "R" else {}
        self._require_shape(call, args[-1], ())
        bindings = point | {formal: point.get(meaning, args[-1]) for formal, meaning in renaming.items()}
        return self._expand(definition, call, Scope(call.value, through=scope.through).binding(bindings))

    def _require_shape(self, call: Node, argument: Expr, shape: Shape) -> None:
        if argument.shape != shape:
            message = f"`{call.value}` takes {shape_name(shape)} here, not {shape_name(argument.shape)}"
            raise SpecError(message, call.position)

    def _point(self, use: Node, scope: Scope) -> tuple[Expr, ...]:
        """The point at which a use of F, f or Phi evaluates it, as one formula for each var."""
        variables = self.outline.variables
        self.store.spend(len(variables), use.position)
        if use.value == "f" and not scope.randoms and self.outline.statements["random"]:
            raise _misplaced("random", "f", use, scope)
        if use.op == "call":
            args = self._spread(use, self._values(use.args, scope), len(variables))
        elif scope.variables or scope.bound.keys() >= set(variables):
            order = self.outline.point_formals(use.value)
            args = tuple(scope.bound.get(name) or self.names[name] for name in order)
        else:
            raise _misplaced("function", use.value, use, scope)
        point = self._checked_point(use, args)
        return tuple(point[name] for name in variables)

    def _checked_point(self, use: Node, args: tuple[Expr, ...]) -> dict[str, Expr]:
        point = {}
        for name, argument in zip(self.outline.point_formals(use.value), args, strict=True):
            if name not in self.names:
                raise SpecError(f"`{use.value}` cannot stand in a size", use.position)
            point[name] = self.operations.fitted(argument, self.names[name].shape)
            self._require_shape(use, point[name], self.names[name].shape)
            if self.names[name] in self.operations.known_symmetric:
                self.operations.require_symmetric(point[name], f"the argument of `{use.value}`", use.position)
        return point

    def _derivative(self, node: Node, scope: Scope) -> Expr:
        at = node.position
        if len(node.args) != 1 or node.args[0].op not in ("name", "call") or node.args[0].value not in POINT_FUNCTIONS:
            hint = f"write `{node.value}(F)`, or `{node.value}(F(v))` for its value at v"
            raise SpecError(f"`{node.value}` takes one of F, f and Phi", at, hint)
        function = node.args[0]
        if not self.outline.gives(function.value):
            from lyapsym.language import unknown

            raise unknown.missing_function(function)
        point = self._point(function, scope)
        shapes = [coordinate.shape for coordinate in point]
        shape = shapes[0] if len(shapes) == 1 else (_total_size(shapes),)
        if node.value == "hess":
            shape = (_total_size(shapes),) * 2 if shape else ()
        gradient = self.store.make(node.value, point, shape, at, function.value)
        if len(point) == 1 and self.names[self.outline.variables[0]] in self.operations.known_symmetric:
            self.operations.known_symmetric.add(gradient)
        return gradient

    def _flow(self, node: Node, scope: Scope) -> Expr:
        if not scope.flow or [argument.value for argument in self._values(node.args, scope)] != ["t"]:
            from lyapsym.language import unknown

            raise unknown.misused_flow(node.position)
        parts = []
        for name in self.outline.variables:
            parts.append(self.store.leaf("flow", name, self.names[name].shape, "flow", node.position))
            if self.names[name] in self.operations.known_symmetric:
                self.operations.known_symmetric.add(parts[-1])
        return parts[0] if len(parts) == 1 else self.store.make("point", tuple(parts), (), node.position)

    def _sum(self, node: Node, scope: Scope) -> Expr:
        if node.value in self.outline.variables:
            raise SpecError(f"the index `{node.value}` has the name of a var", node.position, "use another name")
        first, last = (whole_number(self.value(end, scope), "each end of a sum", end.position) for end in node.args[:2])
        if last - first >= limits.SUM_TERMS:
            raise SpecError(f"this sum has more than {limits.SUM_TERMS:,} terms", node.position)
        self.store.spend(max(0, last - first) * (1 + len(scope.bindings) // 10), node.position)
        terms = []
        for index in range(first, last + 1):
            inner = scope.binding({node.value: self.store.number(Fraction(index), node.position)})
            terms.append(self.value(node.args[2], inner))
        return self.operations.add(terms, node.position)

    def _expectation(self, node: Node, scope: Scope) -> Expr:
        outside = {name: self._outside(value) for name, value in scope.bindings}
        inner = self.value(node.args[0], replace(scope.binding(outside), randoms=True))
        # The mean of a plain number is never meant where the spec has a vector called E.
        if inner.op == "number" and ("E" in self.names or "E" in self.outline.lets or "E" in scope.bound):
            return self.operations.index(
                self.value(Node("name", (), "E", node.position), scope), [inner], node.position
            )
        return self.store.make("expect", (inner,), inner.shape, node.position)

    def _outside(self, argument: Expr) -> Expr:
        """Marks an argument that holds noise, so that it keeps its own draw when it is put beneath a mean."""
        if {"f", *self.outline.of_kind("random")}.isdisjoint(node.value for node in descendants([argument])):
            return argument
        kept = self.store.make("outside", (argument,), argument.shape, argument.position)
        if len(argument.shape) == 2 and self.operations.symmetry.holds(argument):
            self.operations.known_symmetric.add(kept)
        return kept


def _total_size(shapes: list[Shape]) -> Size:
    """How many entries the shapes have in all. With a symbolic size it is a formula, such as `d + d`."""
    if all(isinstance(size, int) for shape in shapes for size in shape):
        return sum(prod(map(int, shape)) for shape in shapes)
    return " + ".join("*".join(str(size) for size in shape if size != 1) or "1" for shape in shapes)


def _misplaced(kind: str, name: str, node: Node, scope: Scope) -> SpecError:
    through = f", which comes in through `{scope.through.value}`" if scope.through else ""
    if kind == "random":
        message, hint = f"`{name}` is random{through}", "it can stand only in `f` or under `E[...]`"
    else:
        what = f"the var `{name}`" if kind == "var" else f"the value of `{name}` at the vars"
        message = f"{scope.place} cannot depend on {what}{through}"
        hint = _PLACE_HINTS.get(scope.place, "")
    return SpecError(message, (scope.through or node).position, hint)
