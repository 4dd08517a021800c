"""F, f and the other functions of a spec without a formula, as sums of unknown functions and quadratics."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, FunctionClass, descendants
from lyapsym.logic.algorithms.evaluation import Frame
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.oracles import Call, Classes, ConvexSet, Oracle, Sample, fact, pointwise
from lyapsym.logic.algorithms.ratios import Scalar
from lyapsym.logic.algorithms.scene import Fact

if TYPE_CHECKING:
    from lyapsym.logic.algorithms.stage import Stage

_MEAN, _OPTIMAL = "E[f]", None
_GROWING = ("strongly_convex", "strongly_monotone")


class Functions:
    def __init__(self, stage: "Stage") -> None:
        self._stage, self._scene, problem = stage, stage.scene, stage.problem
        self._var, self._method = problem.variables[0].name, stage.method
        self._formulas = {name: written.expr for name, written in problem.functions.items()} | self._method.formulas
        self.oracles = {"norm1": Oracle(self._scene, "norm1", {"convex": []}, False)}
        for name, unknown in self._method.unknowns.items():
            is_operator = unknown.kind == "operator"
            is_smooth = is_operator or (unknown.kind == "sample" and not unknown.classes)
            label = _MEAN if unknown.kind == "sample" else name
            self.oracles[label] = Oracle(self._scene, label, self._classes(unknown.classes), is_smooth, is_operator)
        if _MEAN in self.oracles:
            self.oracles[_MEAN].drop_unaveraged()
        declared = self._classes(problem.classes)
        if "F" in self._formulas:
            if declared:
                raise Unsupported("Where `F` is built from other functions, give the classes to those.")
        elif problem.is_written or (
            problem.minimum and problem.functions.keys() | self._method.unknowns.keys() >= {"f"}
        ):
            raise Unsupported("An `f` with a formula must be built on an `F` that is known by its class.")
        elif _MEAN in self.oracles and not (declared and not problem.minimum_unknown):
            self.oracles[_MEAN].classes |= declared
            self._formulas["F"] = Expr("expect", (Expr("apply", (Expr("name", value=self._var),), "f"),))
        elif "F" not in self.oracles:
            inherited = self.oracles.pop(_MEAN).classes if _MEAN in self.oracles else {}
            self.oracles["F"] = Oracle(self._scene, "F", inherited | declared, True)
        if "f" in problem.functions and ("F" in problem.functions or problem.minimum_unknown):
            # In `f`, a value of F has no infimum taken off, but a constant of a term would be read with it.
            uses = (x for x in descendants([self._formulas["f"]]) if (x.op, x.value) == ("apply", "F"))
            if not all(map(self._moves, uses)):
                raise Unsupported("`f` cannot take the value of this `F` at a fixed point.")
        if "f" in self._method.unknowns:
            classes = self._classes(self._method.unknowns["f"].classes)
            self.oracles["f"] = Sample(self.oracles.get(_MEAN) or self.oracles["F"], classes, not classes)
            if problem.batch:
                self.oracles["f"].drop_unaveraged()
        self._declared = declared
        self.set: ConvexSet | None = None
        self.minimizer: Call | None = None
        self._least = Real()
        self.excesses: dict[Hashable, tuple[str, Vector, Real]] = {}
        """Each point at which F was taken, with its label and F less its infimum there."""

    def _classes(self, given: tuple[FunctionClass, ...]) -> Classes:
        """The constants by class. The scene supposes that they are positive, and that mu <= L."""
        stage = self._stage
        classes = {item.name: [stage.constant(constant) for constant in item.constants] for item in given}
        for name, constants in classes.items():
            for constant in constants:
                self._scene.suppose(constant, ">=" if name == "generalized_smooth" else ">")
        limit = classes.get("smooth") or classes.get("lipschitz" if "strongly_monotone" in classes else "")
        for name in classes.keys() & _GROWING if limit else ():
            self._scene.suppose(limit[0] - classes[name][0], ">=")  # type: ignore[index]
        return classes

    def place_minimum(self, point: Vector | None, label: str) -> None:
        """At a minimizer, some subgradient of F is minus a normal of the constraint set."""
        scene, is_built = self._scene, "F" in self._formulas
        if point is None:
            self._least = scene.value("inf F") if is_built else Real()
            return
        if not is_built and "F" in self.oracles:
            slope = scene.vector(f"grad(F({label}))") if self.set else Vector()
            self.oracles["F"].calls[point.frozen, None] = Call(label, point, Real(), slope)
        self._least, slope = self._jet("F", point, label, _OPTIMAL, False)
        if self.set:
            self.set.include(label, point, slope.times(-ONE), None)
        else:
            scene.equate(slope, f"`{label}` is a minimizer")
        self.minimizer = Call(label, point, Real(), slope)

    def value(self, name: str, point: Vector, label: str, frame: Frame) -> Real:
        if name == "f" and name in self._formulas and "F" in self.oracles and self._stage.problem.minimum_unknown:
            raise Unsupported("The value of this `f` has the unknown minimum of `F` in it.")
        value = self._jet(name, point, label, None, False, frame)[0]
        if name == "F":
            value -= self._least
            self.excesses.setdefault(point.frozen, (label, point, value))
        return value

    def slope(
        self, name: str, point: Vector, label: str, choice: Hashable, frame: Frame, convex: bool = False
    ) -> Vector:
        """A gradient or subgradient. With `convex`, the function must also be proved convex."""
        if name == "F":
            self.value(name, point, label, frame)
        return self._jet(name, point, label, choice, convex, frame)[1]

    def _jet(
        self, name: str, point: Vector, label: str, choice: Hashable, convex: bool, frame: Frame | None = None
    ) -> tuple[Real, Vector]:
        stage = self._stage
        if name not in self._formulas:
            if name == "f" and not (frame and frame.may_draw):
                raise Unsupported("`f` is used after the step, or where there is no sample.")
            oracle = self.oracles[name]
            if choice is not None and self._scene.is_assuming and self._scene.is_instance:
                return next(((c.value, c.slope) for c in reversed(oracle.calls_at(point))), None) or self._jet(
                    name, point, label, None, convex, frame
                )
            call = oracle.at(point, label, choice)
            return call.value, call.slope
        inside, values, slopes = stage.at_point(point, label, frame), [], []
        for weight, term in self._summands(self._formulas[name], ONE, inside):
            value, slope, bend = self._term(term, point, label, choice, convex, inside)
            if bend is None or (convex and bend):  # A kink or a prox needs the term to be convex.
                sign = self._scene.condition(weight * (ONE if bend is None else bend), ">=")
                self._scene.require(sign, is_exact=False)
            values.append((weight, value))
            slopes.append((weight, slope))
        return Real.sum(values), Vector.sum(slopes)

    def _summands(self, node: Expr, weight: Scalar, frame: Frame) -> Iterator[tuple[Scalar, Expr]]:
        stage, moving = self._stage, [self._moves(part) for part in node.args]
        if node.op == "add":
            for part in node.args:
                yield from self._summands(part, weight, frame)
        elif node.op == "neg":
            yield from self._summands(node.args[0], -weight, frame)
        elif node.op == "mul" and moving.count(True) == 1 and not node.args[moving.index(False)].shape:
            factor, rest = node.args[:: 1 if moving[1] else -1]
            yield from self._summands(rest, weight * stage.scalar(factor, frame), frame)
        elif node.op == "div" and not moving[1]:
            yield from self._summands(node.args[0], weight * stage.inverse(stage.scalar(node.args[1], frame)), frame)
        else:
            yield weight, node

    def _moves(self, node: Expr) -> bool:
        return self._var in names_in(node)

    def _term(
        self, term: Expr, point: Vector, label: str, choice: Hashable, convex: bool, frame: Frame
    ) -> tuple[Real, Vector, Scalar | None]:
        """Its value and slope, and a number with the sign of its curvature, or None if it may have a kink."""
        stage, used = self._stage, term.args[0] if term.op == "expect" else term
        if not self._moves(term):
            return stage.value(term, frame), Vector(), 0 * ONE
        if used.op in ("apply", "norm1") and used.args[0].op == "name":
            name = (
                "norm1" if used.op == "norm1" else _MEAN if used is not term and used.value == "f" else str(used.value)
            )
            if (used is term or name == _MEAN) and (name in self.oracles or name in self._formulas):
                value, slope = self._jet(name, point, label, choice, convex, frame)
                oracle = self.oracles.get(name)
                if oracle and not (oracle.is_smooth or oracle.is_convex):
                    raise Unsupported(f"`{name}` is neither convex nor smooth.")
                return value, slope, ONE if oracle and oracle.is_smooth else None
        is_square = term.op == "pow" and term.args[1].value == 2 and term.args[0].op == "norm"
        sides = term.args[0].args * 2 if is_square else term.args if term.op == "dot" else ()
        if not sides or any(part.op in _NOT_AFFINE and self._moves(part) for part in descendants(sides)):
            raise Unsupported("A function is not a sum of multiples of unknown functions and of quadratics.")
        (a, first), (b, second) = ((self._stretch(side, frame), stage.value(side, frame)) for side in sides)
        return first.dot(second), Vector.sum([(a, second), (b, first)]), a * b

    def _stretch(self, node: Expr, frame: Frame) -> Scalar:
        """The number c, for a formula c*w + p in the var w."""
        parts = [(weight, term) for weight, term in self._summands(node, ONE, frame) if self._moves(term)]
        if any(term.op != "name" for _, term in parts):
            raise Unsupported("A quadratic term is not in a multiple of the var.")
        return sum((weight for weight, _ in parts), 0 * ONE)

    def facts(self, in_domain: Vector | None) -> Iterator[Fact]:
        """`in_domain` is the one point that is known to lie in the domain, where there is one."""
        base, has_domain = self.oracles.get("F") or self.oracles.get(_MEAN), bool(self._stage.problem.domain)
        is_plain = base and ("F" in self.oracles or "F" not in self._stage.problem.functions)
        for call in base.calls.values() if base and is_plain else ():
            self.excesses.setdefault(call.point.frozen, (call.label, call.point, call.value - self._least))
        for label, point, excess in self.excesses.values():
            weights = self.set.weights(point) if self.set else []
            if excess and weights is not None:
                least = fact(("the infimum", 0, [(ONE, excess, None)]), f"lies below `F({label})`")
                least.needs = tuple(self._scene.condition(x, ">=") for x in weights if not self._scene.decides(x, ">="))
                self._scene.signed |= set() if least.needs or [*excess.values()] != [1] else excess.keys()
                yield least
        for call in base.calls.values() if base and is_plain else ():
            at, where = Call(call.label, call.point, call.value - self._least, call.slope), f"at `{call.label}`"
            if not self.set and (limit := base.curvatures[1]) is not None:  # type: ignore[union-attr]
                yield fact(("self-bounding", 0, [(2 * limit, at.value, None), (-ONE, at.slope, at.slope)]), where)
            if not self.set and (mu := base.curvatures[0]):  # type: ignore[union-attr]
                yield fact(pointwise("pl", [mu], at, None), f"from strong convexity {where}")  # type: ignore[arg-type]
            for name, constants in self._declared.items() if not has_domain or call.point == in_domain else ():
                if found := pointwise(name, constants, at, self.minimizer.point if self.minimizer else None):
                    yield fact(found, where)
                elif name == "kl":
                    level = constants[0] * self._scene.field.power(at.value.scalar(self._scene.field), 1 + constants[1])
                    known = fact(
                        ("the KŁ inequality", 0, [(ONE, at.slope, at.slope), (-level, Real.of(ONE), None)]), where
                    )
                    yield from [] if self.set else [known]  # The power needs F >= 0.
        for oracle in self.oracles.values():
            yield from oracle.facts()
        yield from self.set.facts() if self.set else ()


_NOT_AFFINE = ("apply", "grad", "subgrad", "prox", "resolvent", "project", "vertex", "expect")
