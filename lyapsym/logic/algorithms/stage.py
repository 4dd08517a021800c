"""The runs of a method in one scene: its frames, its noise, and the hypotheses of its spec."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in, reached
from lyapsym.language.problem import Declaration, Expr, Problem, descendants
from lyapsym.language.typed_text import Writer, conjuncts
from lyapsym.logic.algorithms import flows, hypotheses, noise
from lyapsym.logic.algorithms.convex_sets import is_ball, is_convex
from lyapsym.logic.algorithms.evaluation import Arithmetic, Frame
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.functions import Functions
from lyapsym.logic.algorithms.oracles import ConvexSet
from lyapsym.logic.algorithms.ratios import Scalar
from lyapsym.logic.algorithms.scene import Scene

_ORACLES = ("apply", "norm1", "grad", "subgrad", "prox", "resolvent", "project", "vertex")


class Stage(Arithmetic):
    def __init__(self, problem: Problem, scene: Scene, write: Writer, tuned: Mapping[str, Expr]) -> None:
        assert problem.method
        super().__init__(scene, problem.method.is_flow)
        self.problem, self.method, self.write, self._tuned = problem, problem.method, write, tuned
        if len(problem.variables) != 1 or not problem.variables[0].shape:
            raise Unsupported("Unknown functions need one var, a vector: write `var w : vector(d)`.")
        if problem.variables[0].symmetric:
            raise Unsupported("Unknown functions need a var that is not `symmetric`.")
        if problem.batch and "f" in problem.functions:
            raise Unsupported("Beside unknown functions, `batch` needs an `f` with no formula.")
        if problem.batch and _has_mean_of_one_sample(problem):
            raise Unsupported("Beside `batch`, a mean with `f` in it is covered only in `assume` and in a claim.")
        self.var, self.space = problem.variables[0].name, problem.variables[0].shape
        self.moving = {d.name: d for d in (problem.variables[0], *(state.declared for state in self.method.states))}
        self.params = {declared.name: declared for declared in problem.params}
        self._randoms = {declared.name: random for random in problem.randoms for declared in random.names}
        self.fixed: dict[str, Any] = {}
        self._paths: dict[Any, Vector] = {}
        self.timeless = Frame(fmpq(0), self._no_state)
        self.assumed = [part for written in problem.assumptions for part in conjuncts(written.expr)]
        self._pin()
        scene.suppose(self.field.variable("T") - (not self.method.is_flow), ">" if self.method.is_flow else ">=")
        for size in problem.sizes:
            scene.suppose(self.field.variable(size) - 1, ">=")
        with scene.within((), True):
            self.functions = Functions(self)
            self._place_set_and_minimum()
        for condition in self.assumed:
            if self.var not in (names := names_in(condition)) and names.isdisjoint(tuned):
                hypotheses.assume(self, condition, self.timeless, "the assumption")
        self.resting = tuple(scene.vectors)

    def _no_state(self, name: str) -> Any:
        raise Unsupported(f"`{name}` has no value here.")

    def _pin(self) -> None:
        """An assumption such as `T == 5` gives a name its value."""
        self._pinned = dict(self._tuned)
        for condition in (c for c in self.assumed if c.value == "==" and not c.args[0].shape):
            for left, right in (condition.args, condition.args[::-1]):
                name, used = str(left.value), names_in(right)
                is_free = left.op == "name" and (name == "T" or name in self.params) and name not in self._pinned
                is_plain = all(
                    part.op in ("name", "number", "add", "neg", "mul", "div") for part in descendants([right])
                )
                if is_free and is_plain and used.isdisjoint({name, *self._pinned, *self.moving, *self._randoms}):
                    self._pinned[name] = right
                    break
        if "T" in self.problem.settings:
            self._pinned["T"] = self.problem.settings["T"].expr
        if "T" in self._pinned:
            with self.scene.within((), True):
                self.field.pins["T"] = self.field.term(self.constant(self._pinned.pop("T")))

    def _place_set_and_minimum(self) -> None:
        problem, constraint = self.problem, self.method.constraint
        if constraint:
            diameter = constraint.diameter and self.constant(constraint.diameter.expr)
            if constraint.diameter:
                self.scene.suppose(diameter, ">=")
            if not all(is_convex(part, self.var) for c in constraint.conditions for part in conjuncts(c.expr)):
                raise Unsupported("The constraint is not plainly a ball or a half-space. Write `constraint convex`.")
            self.functions.set = ConvexSet(self.scene, diameter)
        given = problem.minimizer[0] if problem.minimizer else None
        point = self.value(given.expr, self.timeless) if given else None
        self.functions.place_minimum(point, given.text if given else "")
        # Points are measured from a param, so that what does not depend on the origin does not mention it.
        others = [name for name, declared in self.params.items() if declared.shape == self.space]
        self._origin: tuple[str, Any] | None = (given.text, point) if given else None
        if not given and others and not constraint:
            self._origin = others[0], self.special(Expr("name", value=others[0]), self.timeless)

    def constant(self, node: Expr) -> Scalar:
        return self.scalar(node, self.timeless)

    def unknown(self, declared: Declaration, label: str, is_random: bool = False, is_member: bool = False) -> Any:
        if not declared.shape:
            if declared.name not in self.moving:
                return Real.of(self.field.variable(self.scene.label(f"{{{label}}}", is_random)))
            return Real.of(self.field.variable(label))
        if declared.shape != self.space:
            raise Unsupported(f"`{declared.name}` is not in the space of the var.")
        if is_member or self.is_point(declared.name):
            return self._point(label, Vector() if is_member else None, is_random)
        return self.scene.vector(label, is_random)

    def _point(self, label: str, normal: Vector | Callable[[Vector], Vector] | None, is_random: bool) -> Vector:
        """A new point. With a normal, it is in the constraint set."""
        own = self.scene.vector(f"({label} - {self._origin[0]})" if self._origin else label, is_random)
        point = own + self._origin[1] if self._origin else own
        if not (self._origin or self.functions.set):
            self._origin = label, point
        if normal is not None and self.functions.set:
            self.functions.set.include(label, point, normal(point) if callable(normal) else normal, own)
        return point

    def is_point(self, name: str) -> bool:
        """Whether it moves with the origin. This only chooses a basis."""
        first = next((state.first.expr for state in self.method.states if state.declared.name == name), None)
        while first and first.op == "add":
            first = first.args[0]
        if first:
            return first.op in ("prox", "project") or (first.op == "name" and self.is_point(str(first.value)))
        is_taken = any(update.expr.value == name for update in self.method.updates.values())
        return name == self.var or is_taken or (name in self.params and hasattr(self, "_origin"))

    def any_state(self, clock: Scalar, members: Collection[str]) -> Frame:
        values = {name: self.unknown(d, name, is_member=name in members) for name, d in self.moving.items()}
        return Frame(clock, values.__getitem__)

    def first_state(self) -> Frame:
        start = self.unknown(self.moving[self.var], self.var, is_member=bool(self.functions.set))
        values = {self.var: start}
        frame = Frame(fmpq(0), values.__getitem__, may_draw=True)
        for state in self.method.states:
            values[state.declared.name] = self.value(state.first.expr, frame)
        return Frame(fmpq(0), values.__getitem__)  # The first step picks its own subgradients.

    def at_point(self, point: Vector, label: str, frame: Frame | None) -> Frame:
        """A frame in which the var is at this point, for reading a formula that uses no state."""
        around = frame or replace(self.timeless, may_draw=False)
        return Frame(
            around.clock, {self.var: point}.__getitem__, partial(_at, self.var, label), around.may_draw, around.coins
        )

    def outcomes(self, frame: Frame) -> list[tuple[Scalar, Frame]]:
        return noise.outcomes(self, frame)

    def after(self, frame: Frame, label: Callable[[str], str] = "next({})".format) -> Frame:
        @cache
        def state(name: str) -> Any:
            with self.scene.within((), False):
                update = self.method.updates.get(name)
                return self.value(update.expr, frame) if update else frame.state(name)

        frame.later = frame.later or Frame(frame.clock + 1, state, label, may_draw=False)
        return frame.later

    def special(self, node: Expr, frame: Frame) -> Any:
        op, name, scene = node.op, str(node.value), self.scene
        if op == "name":
            return self._name(name, frame)
        if op == "expect":
            return noise.expectation(self, node.args[0], frame)
        if op == "next" and (frame.may_draw or not self.method.draws):
            return self.value(node.args[0], self.after(frame))
        if op == "rate":
            return flows.rate(self, self.value(node.args[0], frame), frame)
        if op not in _ORACLES or not hasattr(self, "_origin" if op in ("project", "vertex") else "functions"):
            raise Unsupported(f"`{self.write(node)}` cannot be used beside an unknown function.")
        point, label = self.value(node.args[-1], frame), self._label(node.args[-1], frame)
        if op == "norm1" or (op == "apply" and not node.shape):
            return self.functions.value("norm1" if op == "norm1" else name, point, label, frame)
        if op in ("apply", "grad", "subgrad"):
            return self.functions.slope(name, point, label, (node, frame) if op == "subgrad" else None, frame)
        step, label = self.scalar(node.args[0], frame) if node.args[1:] else ONE, self._label(node, frame)
        draw = (frame.may_draw, *frame.coins.values()) if self._is_sampled(name) else None
        key = op, name, step, point.frozen, (node, frame) if op == "vertex" else draw
        if key not in self._paths:
            if scene.branch:
                raise Unsupported(f"`{op}` stands in a branch of `if`.")
            self._paths[key] = self._solution(node, step, point, label, frame)
        return self._paths[key]

    def _solution(self, node: Expr, step: Scalar, point: Vector, label: str, frame: Frame) -> Vector:
        """The point that a prox, a resolvent, a projection or a vertex is, by its optimality condition."""
        scene, constraint = self.scene, self.method.constraint
        is_random = scene.is_random(point) or scene.varies(step)
        is_open = constraint and not (
            constraint.diameter
            or any(is_ball(part, self.var) for c in constraint.conditions for part in conjuncts(c.expr))
        )
        if node.op == "vertex" and is_open:
            raise Unsupported("`vertex` needs a set that is plainly bounded.")
        if node.op in ("project", "vertex"):
            return self._point(label, point.times(-ONE) if node.op == "vertex" else point.__sub__, is_random)
        self.need(step, ">")
        name = str(node.value)
        is_random |= self._is_sampled(name)
        slope = scene.vector(f"{name}({label})" if node.op == "resolvent" else f"subgrad({name}({label}))", is_random)
        solution = point - slope.times(step)
        scene.equate(
            slope - self.functions.slope(name, solution, label, label + str(len(self._paths)), frame, True), label
        )
        return solution

    def _is_sampled(self, function: str) -> bool:
        formula = self.method.formulas.get(function)
        return function == "f" or bool(formula and any(map(self.is_drawn, self.parts(formula))))

    def parts(self, formula: Expr, *beneath: str) -> Iterator[Expr]:
        return reached([formula], self.method.formulas, *beneath)

    def is_drawn(self, node: Expr) -> bool:
        return node.value in self._randoms if node.op == "name" else node.value == "f"

    def _label(self, node: Expr, frame: Frame) -> str:
        for name, update in self.method.updates.items():
            if node is update.expr and node.args and frame.label is str:
                return f"next({name})"
        return frame.label(self.write(node)) if not names_in(node) <= self.params.keys() else self.write(node)

    def _name(self, name: str, frame: Frame) -> Any:
        if name in self.moving:
            return frame.state(name)
        if name == self.method.clock:
            return Real.of(frame.clock)
        if name in self._pinned:
            with self.scene.within((), name not in self._tuned):
                return self.value(self._pinned[name], self.timeless)
        if name in self._randoms:
            if not frame.may_draw or (noise.is_finite(self._randoms[name]) and name not in frame.coins):
                raise Unsupported(f"`{name}` is used where it has not been drawn.")
            if name in frame.coins:
                return Real.of(frame.coins[name])
        for choice in (choice for choice in self.method.choices if name in [d.name for d in choice.names]):
            if name not in frame.choices:
                is_random = self.method.draws and (
                    "f" in self.method.unknowns or not all(map(noise.is_finite, self.problem.randoms))
                )
                frame.choices |= {d.name: self.unknown(d, frame.label(d.name), is_random) for d in choice.names}
                for condition in choice.conditions:
                    hypotheses.assume(self, condition.expr, frame, "the condition")
            return frame.choices[name]
        if name not in self.fixed:
            is_array = name in self.params and self.params[name].shape
            if name in self._randoms:
                self.fixed[name] = noise.drawn(self, name, self._randoms[name], frame)
            else:
                self.fixed[name] = (
                    self.unknown(self.params[name], name) if is_array else Real.of(self.field.variable(name))
                )
        return self.fixed[name]

    def opened(self, real: Real) -> tuple[Real, bool]:
        """A real with the same mean and no mean inside it, and whether there was one."""
        means = self.scene.means
        if any(self.scene.varies(real[key]) for key in real.keys() & means.keys()):
            raise Unsupported("A mean is multiplied by a random.")
        return real.mapped(lambda key: means.get(key, Real({key: ONE}))), not means.keys().isdisjoint(real)


def _has_mean_of_one_sample(problem: Problem) -> bool:
    """Whether a line other than `assume` takes a mean over one sample. A scene's `f` is the average of the batch."""
    method = problem.method
    assert method
    lines = [*problem.start, *problem.domain, *method.updates.values(), *(state.first for state in method.states)]
    lines += [
        *method.invariants,
        *(x for choice in method.choices for x in choice.conditions),
        *(aim.bound for aim in method.aims.values() if aim.bound),
    ]
    means = [node for node in descendants(line.expr for line in lines) if node.op == "expect"]
    return any(node.value == "f" and node.op != "name" for node in reached(means, method.formulas))


def _at(var: str, label: str, text: str) -> str:
    return label if text == var else f"{text} at {label}"
