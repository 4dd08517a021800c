"""The formulas in the state of which a potential may be a sum."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.typed_text import conjuncts, minus, squared, under
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Known, Obligation, Task
from lyapsym.logic.algorithms.ratios import Field
from lyapsym.tactics.algorithms.mirror import mirror_point

_IMPLICIT = ("prox", "resolvent", "project")
_MOST_VECTORS = 8


def difference(left: Expr, right: Expr) -> Expr:
    return Expr("add", (left, Expr("neg", (right,), shape=right.shape)), shape=left.shape)


class Features:
    def __init__(self, context: MethodContext, known: Known, measure: Expr) -> None:
        self._context, self._known, self._measure = context, known, measure
        problem, method = context.problem, context.method
        moving = [*problem.variables, *(state.declared for state in method.states)]
        self._moving = {d.name: Expr("name", value=d.name, shape=d.shape) for d in moving}
        self._var = self._moving[problem.variables[0].name]
        params = [Expr("name", value=d.name, shape=d.shape) for d in problem.params if d.shape == self._var.shape]
        self._origin = problem.minimizer[0].expr if problem.minimizer else params[0] if params else None
        self._stage = context.poser.opening(Task(Obligation("step", measure, "", known)), Field())

    def sets(self) -> Iterator[list[Expr]]:
        """From small to large, after those that are centred."""
        return iter(self._sets)

    @cached_property
    def _sets(self) -> list[list[Expr]]:
        found = (*self.centred, self.plain, self.mirrored, self._quadratic(0), self.natural, self._quadratic(2))
        return list({tuple(map(self._context.poser.write, each)): each for each in found if each}.values())

    @cached_property
    def plain(self) -> list[Expr]:
        distance = [_product(x, x) for x in self._vectors([self._var]) if self._origin]
        return self._independent([self._measure, *self._starts, *distance, *self._values([self._var])])

    @cached_property
    def _starts(self) -> list[Expr]:
        starts = [part.args[0] for item in self._context.problem.start for part in conjuncts(item.expr)]
        return [squared(left) if left.op == "norm" else left for left in starts if not left.shape]

    @cached_property
    def _calls(self) -> list[Expr]:
        """What a step, the measure and the start ask of the unknown functions."""
        step = [update.expr for update in self._context.method.updates.values()]
        starts = [item.expr for item in self._context.problem.start]
        used = [self._mean(node) for node in reversed([*descendants([*step, self._measure, *starts])])]
        return [x for x in used if x.shape and x.op in ("grad", "apply", *_IMPLICIT) and self._is_of_state(x)]

    @cached_property
    def centred(self) -> list[list[Expr]]:
        """Where gradients need not vanish at the solution, as in a splitting, formulas that do vanish there.

        A potential has no use for the others, and they would leave its program without an inside. The start says
        where the states go, which need not be the solution.
        """
        origin, explicit = self._origin, [x for x in self._calls if x.op not in _IMPLICIT]
        if origin is None or not self._independent([replace(x, args=(origin,)) for x in explicit]):
            return []
        own = [x.args[0] for x in descendants([*self._starts, self._measure]) if x.op == "norm" and x.args[0].shape]
        others = [node for name, node in self._moving.items() if node.shape and name not in names_in(*self._starts)]
        states = [difference(x, self._var) if self._is_point(x) else x for x in others]
        calls = [difference(x, origin if x.op in _IMPLICIT else replace(x, args=(origin,))) for x in self._calls]
        vectors = self._independent([*own, *states, *calls])[:_MOST_VECTORS]
        products = [_product(a, b) for a, b in combinations_with_replacement(vectors, 2)]
        values = self._values(
            [x if x.op in _IMPLICIT else x.args[-1] for x in self._calls if names_in(x) & {*self._moving}]
        )
        return [self._independent([self._measure, *self._starts, *more]) for more in ([], [*values, *products])]

    @cached_property
    def mirrored(self) -> list[Expr]:
        """The potential of most methods with momentum: values at the states, and the distance of one sum of them."""
        states = [node for node in self._moving.values() if node.shape]
        mirror = (
            mirror_point(self._context, self._known, states, self._vectors(states))
            if self._origin and states[1:]
            else None
        )
        if mirror is None:
            return []
        points = [*filter(self._is_point, states)]
        return self._independent([*self._values(points), _product(mirror, mirror), self._measure])

    @cached_property
    def natural(self) -> list[Expr]:
        return self._quadratic(1)

    def _quadratic(self, with_oracles: int) -> list[Expr]:
        """In the states; with 1 also in what a step asks of the functions, and with 2 in gradients at the states."""
        states = [node for node in self._moving.values() if node.shape]
        calls = [x for x in self._calls if with_oracles or not names_in(x) & self._moving.keys()]
        at_origin = [replace(x, args=(self._origin,)) for x in calls if self._origin and x.op in ("grad", "apply")]
        at_states = [
            replace(x, args=(state,)) for x in calls if x.op == "grad" for state in states if self._is_point(state)
        ]
        vectors = self._independent(self._vectors([*states, *at_origin, *calls, *at_states * (with_oracles > 1)]))[
            :_MOST_VECTORS
        ]
        points = [*filter(self._is_point, states), *(x if x.op in _IMPLICIT else x.args[-1] for x in calls)]
        products = [_product(a, b) for a, b in combinations_with_replacement(vectors, 2)]
        return self._independent([*self._values(points, with_oracles > 0), *products, self._measure])

    def _mean(self, node: Expr) -> Expr:
        return replace(node, value="F") if node.op == "grad" and node.value == "f" else node

    def _is_of_state(self, node: Expr) -> bool:
        chosen = {d.name for choice in self._context.method.choices for d in choice.names}
        is_open = any(part.op in ("subgrad", "vertex", "next", "expect") for part in descendants([node]))
        return not (is_open or names_in(node) & chosen or self._context.poser.draws(node))

    def _is_point(self, node: Expr) -> bool:
        return self._stage.stage.is_point(str(node.value))

    def _vectors(self, nodes: list[Expr]) -> list[Expr]:
        """Points are taken from the origin, or without one from the var."""
        base = self._origin or self._var
        return [
            difference(x, x.args[-1])
            if x.op in _IMPLICIT
            else difference(x, base)
            if x.op == "name" and self._is_point(x)
            else x
            for x in nodes
        ]

    def _values(self, points: list[Expr], each_function: bool = False) -> list[Expr]:
        problem, unknowns = self._context.problem, self._context.method.unknowns
        found = [Expr("apply", (point,), "F") for point in points if problem.has_objective]
        for name in (name for name, unknown in unknowns.items() if unknown.kind == "function" and each_function):
            origin = [Expr("apply", (self._origin,), name)] if self._origin else []
            found += [minus(Expr("apply", (point,), name), at) for point in points for at in origin]
        return found

    def _independent(self, nodes: list[Expr]) -> list[Expr]:
        """Those that are no sum of the earlier ones."""
        kept, rows = [], list[tuple]()
        for node in nodes:
            try:
                value: Any = self._stage.stage.value(node, self._stage.frame) if self._is_of_state(node) else None
                if value and self._context.method.is_flow:
                    self._stage.stage.value(
                        under("rate", _product(node, node) if node.shape else node), self._stage.frame
                    )
            except Unsupported:
                continue
            scene = self._stage.scene
            value = value and (scene.solved(value) if node.shape else scene.reduced(value))
            for lead, row in rows if value else ():
                value = value - row.times(value[lead] / row[lead]) if lead in value else value
            if value and (lead := next((key for key in value if key), None)):
                kept.append(node)
                rows.append((lead, value))
        return kept


def _product(a: Expr, b: Expr) -> Expr:
    return squared(Expr("norm", (a,))) if a is b else Expr("dot", (a, b))
