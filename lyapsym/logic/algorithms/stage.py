"""The runs of a method in one scene: its frames, its noise, and the hypotheses of its spec."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import product
from math import prod
from typing import Any

from flint import fmpq

from lyapsym.calculus.scalars import Unsupported
from lyapsym.language.method_resolver import free_parts, names_in
from lyapsym.language.problem import Declaration, Expr, Problem, Random, descendants
from lyapsym.language.typed_text import Writer, conjuncts, number
from lyapsym.logic.algorithms.evaluation import Arithmetic, Frame, moments
from lyapsym.logic.algorithms.forms import ONE, Real, Vector, key_of, unit
from lyapsym.logic.algorithms.functions import Functions
from lyapsym.logic.algorithms.oracles import ConvexSet
from lyapsym.logic.algorithms.ratios import Scalar
from lyapsym.logic.algorithms.scene import Fact, Scene

_MOST_OUTCOMES = 32


class Stage(Arithmetic):
    def __init__(self, problem: Problem, scene: Scene, write: Writer, tuned: Mapping[str, Expr]) -> None:
        super().__init__(scene)
        assert problem.method
        self.problem, self.method, self._write, self._tuned = problem, problem.method, write, tuned
        if len(problem.variables) != 1 or not problem.variables[0].shape:
            raise Unsupported("Unknown functions need one var, a vector: write `var w : vector(d)`.")
        self.var, self._space = problem.variables[0].name, problem.variables[0].shape
        self._moving = {d.name: d for d in (problem.variables[0], *(state.declared for state in self.method.states))}
        self._params = {declared.name: declared for declared in problem.params}
        self._randoms = {declared.name: random for random in problem.randoms for declared in random.names}
        self._fixed: dict[str, Any] = {}
        self._paths: dict[Any, Vector] = {}
        self.is_instance = False
        """Whether a hypothesis about every point is being read at one."""
        self.timeless = Frame(fmpq(0), self._no_state)
        self._assumed = [part for written in problem.assumptions for part in conjuncts(written.expr)]
        self._pin()
        scene.suppose(self.field.variable("T") - (not self.method.is_flow), ">" if self.method.is_flow else ">=")
        for size in problem.sizes:
            scene.suppose(self.field.variable(size) - 1, ">=")
        with scene.within((), True):
            self.functions = Functions(self)
            self._place_set_and_minimum()
        for condition in self._assumed:
            if self.var not in (names := names_in(condition)) and names.isdisjoint(tuned):
                self.assume(condition, self.timeless, "the assumption")
        self._resting = tuple(scene.vectors)

    def _no_state(self, name: str) -> Any:
        raise Unsupported(f"`{name}` has no value here.")

    def _pin(self) -> None:
        """An assumption such as `T == 5` gives a name its value."""
        self._pinned = dict(self._tuned)
        for condition in (c for c in self._assumed if c.value == "==" and not c.args[0].shape):
            for left, right in (condition.args, condition.args[::-1]):
                name, used = str(left.value), names_in(right)
                is_free = left.op == "name" and (name == "T" or name in self._params) and name not in self._pinned
                is_plain = all(
                    part.op in ("name", "number", "add", "neg", "mul", "div") for part in descendants([right])
                )
                if is_free and is_plain and used.isdisjoint({name, *self._pinned, *self._moving, *self._randoms}):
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
            if not all(_is_convex(part, self.var) for c in constraint.conditions for part in conjuncts(c.expr)):
                raise Unsupported("The constraint is not plainly a ball or a half-space. Write `constraint convex`.")
            self.functions.set = ConvexSet(self.scene, diameter)
        given = problem.minimizer[0] if problem.minimizer else None
        point = self.value(given.expr, self.timeless) if given else None
        self.functions.place_minimum(point, given.text if given else "")
        # Points are measured from a param, so that what does not depend on the origin does not mention it.
        others = [name for name, declared in self._params.items() if declared.shape == self._space]
        self._origin: tuple[str, Any] | None = (given.text, point) if given else None
        if not given and others and not constraint:
            self._origin = others[0], self.special(Expr("name", value=others[0]), self.timeless)

    def constant(self, node: Expr) -> Scalar:
        return self.scalar(node, self.timeless)

    def unknown(self, declared: Declaration, label: str, is_random: bool = False, is_member: bool = False) -> Any:
        if not declared.shape:
            if declared.name not in self._moving:
                return Real.of(self.field.variable(self.scene.label(f"{{{label}}}", is_random)))
            return Real.of(self.field.variable(label))
        if declared.shape != self._space:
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
        return name == self.var or is_taken or (name in self._params and hasattr(self, "_origin"))

    def any_state(self, clock: Scalar, members: Collection[str]) -> Frame:
        values = {name: self.unknown(d, name, is_member=name in members) for name, d in self._moving.items()}
        return Frame(clock, values.__getitem__)

    def first_state(self) -> Frame:
        start = self.unknown(self._moving[self.var], self.var, is_member=bool(self.functions.set))
        values = {self.var: start}
        frame = Frame(fmpq(0), values.__getitem__, may_draw=True)
        for state in self.method.states:
            values[state.declared.name] = self.value(state.first.expr, frame)
        return frame

    def at_point(self, point: Vector, label: str, frame: Frame | None) -> Frame:
        """For a formula in the var alone."""
        around = frame or replace(self.timeless, may_draw=False)
        return Frame(
            around.clock, {self.var: point}.__getitem__, partial(_at, self.var, label), around.may_draw, around.coins
        )

    def after(self, frame: Frame, label: Callable[[str], str] = "next({})".format) -> Frame:
        @cache
        def state(name: str) -> Any:
            with self.scene.within((), False):
                update = self.method.updates.get(name)
                return self.value(update.expr, frame) if update else frame.state(name)

        frame.later = frame.later or Frame(frame.clock + 1, state, label, may_draw=False)
        return frame.later

    def outcomes(self, frame: Frame) -> list[tuple[Scalar, Frame]]:
        """Of the randoms with a finite law, each with its probability."""
        if frame.outcomes is None:
            with self.scene.within((), False):
                laws = [self._law(random, frame) for random in self.problem.randoms if _is_finite(random)]
            if prod(map(len, laws)) > _MOST_OUTCOMES:
                raise Unsupported(f"A step has more than {_MOST_OUTCOMES} outcomes.")
            frame.outcomes = [] if laws else [(ONE, frame)]
            for joint in product(*laws) if laws else ():
                coins = {name: value for _, drawn in joint for name, value in drawn.items()}
                frame.outcomes.append(
                    (prod(p for p, _ in joint), Frame(frame.clock, frame.state, frame.label, True, coins))
                )
        return frame.outcomes

    def _law(self, random: Random, frame: Frame) -> list[tuple[Scalar, dict[str, Scalar]]]:
        names, given = [declared.name for declared in random.names], [self.scalar(x, frame) for x in random.arguments]
        if random.distribution == "bernoulli":
            # A choice exists only in the outcomes that can happen.
            self.need(given[0] * (1 - given[0]), ">" if self.method.choices else ">=")
            return [(given[0], {names[0]: ONE}), (1 - given[0], {names[0]: fmpq(0)})]
        rows = [[self.scalar(x if isinstance(x, Expr) else number(x), frame) for x in row] for row in random.rows]
        rows = rows or [[value] for value in given]
        return [(fmpq(1, len(rows)), dict(zip(names, row, strict=True))) for row in rows]

    def special(self, node: Expr, frame: Frame) -> Any:
        op, name, scene, functions = (
            node.op,
            str(node.value),
            self.scene,
            self.functions if hasattr(self, "functions") else None,
        )
        if op == "name":
            return self._name(name, frame)
        if op == "expect":
            return self._expectation(node.args[0], frame)
        if op == "next" and frame.may_draw:
            return self.value(node.args[0], self.after(frame))
        if op == "rate":
            return self._rate(self.value(node.args[0], frame), frame)
        if functions is None or op not in (
            "apply",
            "norm1",
            "grad",
            "subgrad",
            "prox",
            "resolvent",
            "project",
            "vertex",
        ):
            raise Unsupported(f"`{self._write(node)}` cannot be used beside an unknown function.")
        point, label = self.value(node.args[-1], frame), self._label(node.args[-1], frame)
        if op == "norm1" or (op == "apply" and not node.shape):
            return functions.value("norm1" if op == "norm1" else name, point, label, frame)
        if op in ("apply", "grad", "subgrad"):
            return functions.slope(name, point, label, (node, frame) if op == "subgrad" else None, frame)
        step, label = self.scalar(node.args[0], frame) if node.args[1:] else ONE, self._label(node, frame)
        key = op, name, step, point.frozen, (node, frame) if op == "vertex" else None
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
            or any(_ball(part, self.var) for c in constraint.conditions for part in conjuncts(c.expr))
        )
        if node.op == "vertex" and is_open:
            raise Unsupported("`vertex` needs a set that is plainly bounded.")
        if node.op in ("project", "vertex"):
            return self._point(label, point.times(-ONE) if node.op == "vertex" else point.__sub__, is_random)
        self.need(step, ">")
        name = str(node.value)
        formula = self.method.formulas.get(name)
        is_random |= name == "f" or bool(formula and any(map(self._is_drawn, descendants([formula]))))
        slope = scene.vector(f"{name}({label})" if node.op == "resolvent" else f"subgrad({name}({label}))", is_random)
        solution = point - slope.times(step)
        scene.equate(
            slope - self.functions.slope(name, solution, label, label + str(len(self._paths)), frame, True), label
        )
        return solution

    def _is_drawn(self, node: Expr) -> bool:
        return node.value in self._randoms if node.op == "name" else node.value == "f"

    def _label(self, node: Expr, frame: Frame) -> str:
        for name, update in self.method.updates.items():
            if node is update.expr and node.args and frame.label is str:
                return f"next({name})"
        return frame.label(self._write(node)) if not names_in(node) <= self._params.keys() else self._write(node)

    def _name(self, name: str, frame: Frame) -> Any:
        if name in self._moving:
            return frame.state(name)
        if name == self.method.clock:
            return Real.of(frame.clock)
        if name in self._pinned:
            with self.scene.within((), name not in self._tuned):
                return self.value(self._pinned[name], self.timeless)
        if name in self._randoms:
            if not frame.may_draw or (_is_finite(self._randoms[name]) and name not in frame.coins):
                raise Unsupported(f"`{name}` is used where it has not been drawn.")
            if name in frame.coins:
                return Real.of(frame.coins[name])
        for choice in (choice for choice in self.method.choices if name in [d.name for d in choice.names]):
            if name not in frame.choices:
                is_random = self.method.draws and (
                    "f" in self.method.unknowns or not all(map(_is_finite, self.problem.randoms))
                )
                frame.choices |= {d.name: self.unknown(d, frame.label(d.name), is_random) for d in choice.names}
                for condition in choice.conditions:
                    self.assume(condition.expr, frame, "the condition")
            return frame.choices[name]
        if name not in self._fixed:
            is_array = name in self._params and self._params[name].shape
            if name in self._randoms:
                self._fixed[name] = self._drawn(name, self._randoms[name], frame)
            else:
                self._fixed[name] = (
                    self.unknown(self._params[name], name) if is_array else Real.of(self.field.variable(name))
                )
        return self._fixed[name]

    def _drawn(self, name: str, random: Random, frame: Frame) -> Any:
        scene, shape = self.scene, next(d.shape for d in random.names if d.name == name)
        if random.rows or shape not in ((), self._space) or names_in(*random.arguments) & {self.method.clock}:
            raise Unsupported(f"The law of `{name}` cannot be used beside an unknown function.")
        with scene.within((), False):
            given = [self.constant(argument) for argument in random.arguments]
            if random.distribution in ("uniform", "bernoulli"):
                self.need(given[1] - given[0], ">") if given[1:] else self.need(given[0] * (1 - given[0]), ">=")
        moment = moments(random.distribution, given)
        if not shape:
            scene.random.add(name)
            scene.moments[name], value = moment, self.field.variable(name)
            for bound in (value - given[0], given[1] - value) if given else ():
                scene.add(Fact(f"the range of `{name}`", partial(Real.of, bound)))
            return Real.of(value)
        if moment(1):
            raise Unsupported(f"The random vector `{name}` must have the mean 0.")
        (label,) = drawn = scene.vector(name, True)
        entries = prod(self.field.variable(size) if isinstance(size, str) else fmpq(size) for size in shape)
        scene.noise[label], scene.variances[label] = name, entries * moment(2)
        return drawn

    def _expectation(self, inner: Expr, frame: Frame) -> Any:
        scene = self.scene
        if not frame.may_draw or frame.coins:
            raise Unsupported("A mean stands inside `next`, or beside a random outside it.")
        parts = [(chance, self.value(inner, each)) for chance, each in self.outcomes(frame)]
        if inner.shape:
            whole = Vector.sum(parts)
            fixed = Vector(
                (x, scene.scalar_mean(c)) for x, c in whole.items() if x not in scene.noise or scene.varies(c)
            )
            if None in fixed.values() or scene.is_random(fixed):
                raise Unsupported(f"`E[{self._write(inner)}]` has no closed form.")
            return Vector.sum([(ONE, fixed)])
        mean = scene.mean(self.opened(Real.sum(parts))[0])
        if not scene.is_random(mean):
            return mean
        (label,) = value = scene.value(f"E[{self._write(inner)}]")
        scene.means[label] = mean
        return value

    def opened(self, real: Real) -> tuple[Real, bool]:
        """A real with the same mean and no mean inside it, and whether there was one."""
        means = self.scene.means
        if any(self.scene.varies(real[key]) for key in real.keys() & means.keys()):
            raise Unsupported("A mean is multiplied by a random.")
        return real.mapped(lambda key: means.get(key, Real({key: ONE}))), not means.keys().isdisjoint(real)

    def _rate(self, real: Real, frame: Frame) -> Real:
        """The derivative along the flow."""

        def of_name(name: str) -> Scalar:
            if key_of(name):
                raise Unsupported("A potential for a flow must be linear in values and inner products.")
            update = self.method.updates.get(name)
            return ONE if name == "t" else self.scalar(update.expr, frame) if update else fmpq(0)

        def of_scalar(value: Scalar) -> Scalar:
            return self.field.derivative(value, of_name, lambda base: self.need(base, ">"))

        def of_vector(vector: Vector) -> Vector:
            if not vector.keys() <= rates.keys():
                raise Unsupported("A potential for a flow cannot use a gradient or an operator at a moving point.")
            return vector.mapped(rates.__getitem__) + Vector.sum((of_scalar(c), unit(x)) for x, c in vector.items())

        params = (self._fixed.get(name, ()) for name, declared in self._params.items() if declared.shape)
        rates = dict.fromkeys([*self._resting, *(x for param in params for x in param)], Vector())
        for name, state in ((name, frame.state(name)) for name, d in self._moving.items() if d.shape):
            update, (own,) = self.method.updates.get(name), state.keys() - rates.keys()
            moved = self.value(update.expr, frame) if update else Vector()
            rates[own] = moved - Vector((x, c) for x, c in state.items() if x != own).mapped(rates.__getitem__)
        calls = [(oracle, call) for oracle in self.functions.oracles.values() for call in oracle.calls.values()]
        parts = [(of_scalar(value), Real({key: ONE})) for key, value in real.items()]
        for key, value in real.items():
            if isinstance(key, tuple):
                a, b = map(unit, key)
                parts.append((value, of_vector(a).dot(b) + a.dot(of_vector(b))))
            for oracle, call in (pair for pair in calls if key in pair[1].value and isinstance(key, str)):
                moved = of_vector(call.point)
                if moved and not oracle.is_smooth:
                    raise Unsupported(f"`{oracle.name}` may have a kink, where the flow has no derivative.")
                parts.append((value, call.slope.dot(moved)))
                break
        return Real.sum(parts)

    def assume(self, condition: Expr, frame: Frame, kind: str, where: str = "") -> None:
        """Every mean in a hypothesis is finite."""
        scene, name = self.scene, f"{kind} `{self._write(condition)}`{where}"
        is_drawn = any(map(self._is_drawn, free_parts(condition, "expect")))
        has_mean = any(node.op == "expect" for node in descendants([condition]))
        if is_drawn and kind == "the assumption" and (has_mean or self.problem.batch or self.problem.randoms):
            return
        with scene.within((), True):
            for part in conjuncts(condition):
                if (vanishing := self._vanishing(part, frame)) is not None:
                    scene.equate(vanishing, name)
                    continue
                for gap, relation in self.comparisons(part, frame):
                    if gap.is_plain and not self.is_instance and not scene.varies(gap.constant):
                        scene.suppose(gap.constant, relation)
                    elif gap and relation != "!=":
                        self._know(gap, relation, name, kind == "the assumption")

    def _know(self, gap: Real, relation: str, name: str, is_of_one_sample: bool) -> None:
        opened, in_mean = self.opened(gap)
        if in_mean and self.scene.is_random(gap):
            return
        if in_mean and is_of_one_sample and self.problem.batch:
            if (batched := self.batched(opened)) is None:
                return
            opened = batched
        self.scene.add(Fact(name, partial(Real, opened), relation == "==", in_mean, is_strict=relation == ">"))

    def batched(self, mean: Real) -> Real | None:
        """What a mean for one sample says of the average of a batch, whose noise has a smaller square."""
        assert self.problem.batch
        size, scene = self.constant(self.problem.batch.expr), self.scene
        noisy = Real((key, x) for key, x in mean.items() if scene.is_random(Real({key: x})))
        if any(scene.varies(x) or [scene.noise.get(part) for part in key] != ["f", "f"] for key, x in noisy.items()):
            return None
        return mean + noisy.times(size - 1)

    def _vanishing(self, comparison: Expr, frame: Frame) -> Vector | None:
        """The vector that a hypothesis says is 0, if need be only almost surely."""
        left, right = comparison.args
        if comparison.value == "==" and left.shape:
            return self.value(left, frame) - self.value(right, frame)
        if left.op == "expect" and not any(map(_is_finite, self.problem.randoms)):
            left = left.args[0]
        left = left.args[0] if left.op == "pow" and left.args[1].value == 2 else left
        is_zero = comparison.value in ("==", "<=") and left.op == "norm" and left.args[0].shape and right.value == 0
        return self.value(left.args[0], frame) if is_zero else None

    def finish(self, in_domain: Vector | None) -> None:
        """Adds what holds at the points that have been met."""
        scene, functions, constraint = self.scene, self.functions, self.method.constraint
        sample, minimizer = functions.oracles.get("f"), functions.minimizer
        if sample and sample.calls and minimizer and "f" in self.method.unknowns:
            sample.at(minimizer.point, minimizer.label)
        points = {c.point.frozen: c for oracle in functions.oracles.values() for c in oracle.calls.values()}
        self.is_instance = True
        for condition in (c for c in self._assumed if self.var in names_in(c)):
            is_sampled = any(node.value == "f" and node.op != "name" for node in descendants([condition]))
            for call in points.values():
                is_met = not is_sampled or not sample or sample.calls_at(call.point)
                is_allowed = not self.problem.domain or call.point == in_domain
                if is_met and is_allowed and not (scene.is_random(call.point) and self._has_noise(condition)):
                    frame = self.at_point(call.point, call.label, self.timeless)
                    self.assume(condition, frame, "the assumption", f" at `{call.label}`")
        for call in list(functions.set.calls) if functions.set and constraint else ():
            for written in constraint.conditions:  # type: ignore[union-attr]
                self.assume(
                    written.expr, self.at_point(call.point, call.label, None), "the constraint", f" at `{call.label}`"
                )
        for oracle in functions.oracles.values():
            oracle.tie_slopes()
        for known in (*functions.facts(in_domain), *scene.centred()):
            scene.add(known)
        for known in [*scene.namings()]:
            scene.add(known)
        is_fixed = sample and not any(scene.is_random(call.point) for call in sample.calls.values())
        for known in sample.facts() if sample and is_fixed and self.problem.batch else ():
            if (batched := self.batched(scene.mean(known.gap))) is not None:
                name = f"{known.name}, for each sample"
                scene.add(Fact(name, partial(Real, batched), in_mean=True, rank=known.rank))

    def _has_noise(self, condition: Expr) -> bool:
        return any(node.op == "expect" or self._is_drawn(node) for node in descendants([condition]))


def _at(var: str, label: str, text: str) -> str:
    return label if text == var else f"{text} at {label}"


def _is_finite(random: Random) -> bool:
    return random.distribution in ("choice", "rows", "bernoulli") and not any(d.shape for d in random.names)


def _is_affine(node: Expr, var: str) -> bool:
    moving = [part for part in node.args if var in names_in(part)]
    is_linear = node.op in ("add", "neg") or (node.op in ("mul", "dot") and len(moving) == 1)
    is_linear = is_linear or (node.op == "div" and moving == [node.args[0]])
    return not moving or (is_linear and all(_is_affine(part, var) for part in moving))


def _ball(comparison: Expr, var: str) -> bool:
    """Whether it is `norm(w - c) <= r`, or its square."""
    left, right = comparison.args
    left = left.args[0] if left.op == "pow" and left.args[1].value == 2 else left
    parts = left.args[0].args if left.op == "norm" and left.args[0].op == "add" else left.args
    moving = [(part.op, part.value) for part in parts if var in names_in(part)]
    return comparison.value == "<=" and left.op == "norm" and moving == [("name", var)] and var not in names_in(right)


def _is_convex(comparison: Expr, var: str) -> bool:
    is_flat = comparison.value in ("<=", "==") and all(_is_affine(side, var) for side in comparison.args)
    return is_flat or _ball(comparison, var)
