"""The names and operations that only a method spec has."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from lyapsym.language.errors import counted
from lyapsym.language.operations import shape_name
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Expr, SpecError, descendants
from lyapsym.language.resolver import Resolver, Scope
from lyapsym.language.tree import Node
from lyapsym.language.vocabulary import METHOD_FORMS

_EXAMPLES = {"prox": "prox(h, eta, p)", "resolvent": "resolvent(A, eta, p)", "subgrad": "subgrad(h(p))"}


class MethodResolver(Resolver):
    def __init__(self, outline: Outline) -> None:
        super().__init__(outline)
        self.formulas: dict[str, Expr] = {}
        self.beneath_means: dict[Expr, Node] = {}
        """Each argument of a let that a mean in that let uses, with the place of the use."""
        self.introduce_state: Callable[[Node], None] = lambda use: None
        """A state has the type of its first value, so it is declared when it is first met."""
        for name in outline.clocks:
            self.names[name] = self.store.leaf("name", name, (), "clock", None)

    def _name(self, node: Node, scope: Scope) -> Expr:
        name, declared = node.value, self.outline.declared.get(node.value)
        if name in self.outline.maps and name not in scope.bound:
            return self._applied(node, scope)
        if declared and declared.kind == "state" and name not in self.names:
            self.introduce_state(node)
        return super()._name(node, scope)

    def _call(self, node: Node, scope: Scope) -> Expr:
        name, outline, at = node.value, self.outline, node.position
        if name in outline.maps:
            return self._applied(node, scope)
        if name in ("mean", "best"):
            raise SpecError(f"`{name}` can stand only around a whole measure", at, f"write `show {name}(F) <= ...`")
        if name not in METHOD_FORMS:
            return super()._call(node, scope)
        if len(node.args) != METHOD_FORMS[name]:
            hint = f"write `{_EXAMPLES.get(name, f'{name}(p)')}`"
            raise SpecError(f"`{name}` takes {counted(METHOD_FORMS[name], 'argument')}", at, hint)
        if name == "subgrad":
            return self._derivative(node, scope)
        if name in ("prox", "resolvent"):
            return self._implicit(node, scope)
        if name == "next":
            if outline.is_flow:
                raise SpecError("`next` cannot stand beside `d/dt`", at)
            if any(map(self._moves, scope.bound.values())):
                raise SpecError("`next` cannot stand in a let that takes a moving argument", at, "put it outside")
        inner = self.value(node.args[0], scope)
        if name in ("project", "vertex"):
            if not outline.statements["constraint"]:
                raise SpecError(f"`{name}` needs a constraint set", at, "add `constraint convex`")
            self._require_shape(node, inner, self._space(node).shape)
        return self.store.make(name, (inner,), () if name == "norm1" else inner.shape, at)

    def _expectation(self, node: Node, scope: Scope) -> Expr:
        for name in scope.bound.keys() & {*self.outline.names_seen(node), *self.outline.variables}:
            self.beneath_means.setdefault(scope.bound[name], scope.through or node)
        return super()._expectation(node, scope)

    def _outside(self, argument: Expr) -> Expr:
        return argument  # One that holds noise is refused, once it is known what the step draws.

    def _moves(self, expr: Expr) -> bool:
        return not self.store.facts[expr].roles <= {"param", "tune", "size"}

    def _space(self, use: Node) -> Expr:
        """The spec's only var, whose shape is that of the points of unknown functions and sets."""
        if len(self.outline.variables) != 1:
            raise SpecError(f"`{use.value}` needs a spec with one var", use.position, "make the vars one vector")
        return self.names[self.outline.variables[0]]

    def _applied(self, use: Node, scope: Scope) -> Expr:
        space = self._space(use)
        shape = space.shape if self.outline.maps[use.value].keyword == "operator" else ()
        return self.store.make("apply", self._point(use, scope), shape, use.position, use.value)

    def _derivative(self, node: Node, scope: Scope) -> Expr:
        use = node.args[0] if len(node.args) == 1 else node
        if node.value == "hess" or (node.value == "grad" and use.value in ("F", "f") and self.outline.gives(use.value)):
            return super()._derivative(node, scope)
        name = self._function_name(use, node, scope)
        return self.store.make(node.value, self._point(use, scope), self._space(node).shape, node.position, name)

    def _implicit(self, node: Node, scope: Scope) -> Expr:
        named, maps = node.args[0], self.outline.maps
        if named.op != "name":
            hint = f"write `{_EXAMPLES[node.value]}`; a formula can be named with `let h(u) = ...`"
            raise SpecError(f"the first argument of `{node.value}` is a name", named.position, hint)
        if node.value == "prox":
            self._function_name(named, node, scope)
        elif named.value not in maps or maps[named.value].keyword != "operator":
            raise SpecError(f"`{named.value}` is not an operator", named.position, "add `operator A is monotone`")
        step, point = self.real(node.args[1], scope), self.value(node.args[2], scope)
        self._require_shape(node, point, self._space(node).shape)
        return self.store.make(node.value, (step, point), point.shape, node.position, named.value)

    def _function_name(self, use: Node, within: Node, scope: Scope) -> str:
        """The name of the function whose gradient or prox is taken. A let is recorded in `formulas`."""
        name, outline = use.value, self.outline
        is_given = name in ("F", "f") and outline.gives(name)
        is_function = name in outline.maps and outline.maps[name].keyword == "function"
        if use.op not in ("name", "call") or not (is_given or is_function or name in outline.lets or name == "norm1"):
            hint = f"write `{_EXAMPLES.get(within.value, 'grad(F(p))')}`"
            raise SpecError(f"`{within.value}` takes F, f, a `function` or a `let`", use.position, hint)
        if name in outline.lets and name not in self.formulas:
            let, space = outline.lets[name], self._space(within)
            if len(let.formals or ()) > 1:
                raise SpecError(f"`{name}` must take one argument, a point", use.position)
            at_var = Scope(f"`{within.value}`", randoms=True).binding(
                dict.fromkeys([str(space.value), *(let.formals or ())][-1:], space)
            )
            body = self._expand(let, use, replace(at_var, through=use))
            if body.shape:
                raise SpecError(f"`{name}` must be a real, not {shape_name(body.shape)}", use.position)
            if self.store.facts[body].roles & {"state", "any", "clock"}:
                raise SpecError(f"`{within.value}` takes a let of the point and params alone", use.position)
            self.formulas[name] = body
        if name in self.formulas:
            rebound = (names_in(self.formulas[name]) - {*outline.variables}) & scope.bound.keys()
            if any(scope.bound[each] is not self.names[each] for each in rebound):
                raise SpecError(f"`{name}` uses `{min(rebound)}`, which has another meaning here", use.position)
        return name


def free_parts(root: Expr, *beneath: str) -> Iterator[Expr]:
    """Each distinct node that stands under none of these ops."""
    return reached([root], {}, *beneath)


def reached(roots: Iterable[Expr], formulas: Mapping[str, Expr], *beneath: str) -> Iterator[Expr]:
    """As `free_parts`, and also in the formulas that a gradient or a prox takes by name."""
    stack, seen = [*roots], set()
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += () if node.op in beneath else node.args
            stack += [formulas[str(node.value)]] if node.op != "name" and node.value in formulas else []


def names_in(*roots: Expr) -> set[str]:
    return {str(node.value) for node in descendants(roots) if node.op == "name"}
