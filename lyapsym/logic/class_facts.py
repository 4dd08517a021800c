"""What the classes of an unknown F say of its values, gradients and Hessians."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import Condition, all_of, at_most, equal, mapped
from lyapsym.calculus.derivatives import jacobian
from lyapsym.calculus.points import Oracle, Point, oracle_gradient
from lyapsym.calculus.substitution import Part
from lyapsym.logic.classes import POINTWISE, SATURATING, Classes, ClassFact, Jet, curvature_range, pointwise_condition


class ClassFacts:
    def __init__(self, classes: Classes) -> None:
        self._classes, self._model = classes, classes.model

    def about(self, parts: set[Part], in_domain: bool) -> list[ClassFact]:
        """The facts for each point at which these parts take F. `in_domain` says that the vars are in the domain."""
        oracles = sorted((m for part in parts if isinstance(m := getattr(part, "meaning", None), Oracle)), key=repr)
        if not oracles and not (self._classes.assumed and parts & self._model.variable_keys):
            return []
        points = list(dict.fromkeys([oracle.point for oracle in oracles] or [self._model.here]))
        jets = [Jet(point, Oracle(point).entry(), oracle_gradient(point)) for point in points]
        facts: list[ClassFact] = []
        for jet in jets:
            facts += self._everywhere(jet)
            if not self._model.problem.domain or (in_domain and jet.point == self._model.here):
                facts += self._on_domain(jet)
        if minimizer := self._model.formulas.minimizer:
            jets.append(Jet(minimizer, S.Zero, minimizer.scaled(S.Zero)))
        for first, second in combinations(jets, 2):
            facts += self._between(first, second)
        for point, direction in dict.fromkeys((o.point, o.direction) for o in oracles if o.direction):
            facts += self._curvature(point, direction, parts)
        return facts

    def _everywhere(self, at: Jet) -> Iterator[ClassFact]:
        steepness = at.slope.squared_norm
        yield ClassFact("", at_most(0, at.value))
        for name, c, text in self._classes.known:
            if name == "lipschitz":
                yield ClassFact(f"`{text}`", at_most(steepness, c[0] ** 2))
            elif name in ("smooth", "generalized_smooth"):
                _, limit = curvature_range(name, c, at.slope)
                assert limit is not None
                yield ClassFact(f"self-bounding, from `{text}`", at_most(steepness, 2 * limit * at.value))
            elif name == "strongly_convex":
                yield ClassFact(f"the PŁ inequality, from `{text}`", pointwise_condition("pl", c, at, None))
            elif name == SATURATING:
                growth = at_most(at.value, steepness * (c[0] + c[1] * at.value))
                yield ClassFact(f"convexity, with `{text}` near the minimum", growth)

    def _on_domain(self, at: Jet) -> Iterator[ClassFact]:
        minimizer = self._model.formulas.minimizer
        for name, c, text in self._classes.known:
            if name in POINTWISE:
                yield ClassFact(f"`{text}`", pointwise_condition(name, c, at, minimizer))
            if name == "one_point_convex" and not self._model.problem.domain:
                yield ClassFact(f"growth, from `{text}`", pointwise_condition("quadratic_growth", c, at, minimizer))
        move = self._model.formulas.moving_to(at.point)
        yield from (ClassFact(fact.name, mapped(fact.condition, move)) for fact in self._classes.assumed)

    def _between(self, p: Jet, q: Jet) -> Iterator[ClassFact]:
        step, change = q.point - p.point, q.slope - p.slope
        distance, turn, monotony = step.squared_norm, change.squared_norm, change.inner(step)
        gaps = [q.value - p.value - p.slope.inner(step), p.value - q.value + q.slope.inner(step)]
        mu, smoothness = self._classes.constant("strongly_convex") or S.Zero, self._classes.constant("smooth")
        if self._classes.is_convex:
            name = "convexity" if mu == 0 else "strong convexity"
            yield from (
                ClassFact(name, at_most(a.value + a.slope.inner(b.point - a.point) + mu * distance / 2, b.value))
                for a, b in ((p, q), (q, p))
            )
        if smoothness is not None:
            yield from (ClassFact("the descent lemma", at_most(gap, smoothness * distance / 2)) for gap in gaps)
        if smoothness is not None and self._classes.is_convex:
            for m in dict.fromkeys([S.Zero, mu]):
                yield ClassFact("co-coercivity", at_most(turn + m * smoothness * distance, (smoothness + m) * monotony))
                excess = turn + m * smoothness * distance - 2 * m * monotony
                yield from (ClassFact("co-coercivity", at_most(excess, 2 * (smoothness - m) * gap)) for gap in gaps)
        elif smoothness is not None:
            yield ClassFact("the Lipschitz gradient", at_most(turn, smoothness**2 * distance))
        if (limit := self._classes.constant("lipschitz")) is not None:
            yield ClassFact("the Lipschitz bound", at_most((q.value - p.value) ** 2, limit**2 * distance))

    def _matrix_form(self, point: Point, direction: Point, form: Expr) -> Condition:
        """Ties the Hessian's form to the matrix of which an assumption speaks."""
        matrix = jacobian(Array.of([entry] for entry in oracle_gradient(self._model.here).entries), point.slots)
        matrix, column = matrix.map(self._model.formulas.moving_to(point)), Array.of([x] for x in direction.entries)
        mirrored = [] if matrix.is_whole else map(equal, matrix.entries, matrix.transpose().entries)
        return all_of([equal(form, column.inner(matrix @ column)), *mirrored])

    def _curvature(self, point: Point, direction: Point, parts: set[Part]) -> Iterator[ClassFact]:
        image = oracle_gradient(point, direction)
        form, size = image.inner(direction), direction.squared_norm
        if self._classes.assumes_hessian:
            yield ClassFact("", self._matrix_form(point, direction, form))
        for name, constants, text in self._classes.known:
            least, greatest = curvature_range(name, constants, oracle_gradient(point))
            bounds = [at_most(least * size, form)] if least is not None else []
            if greatest is not None:
                bounds.append(at_most(form, greatest * size))
                if image.squared_norm in parts:
                    bounds.append(at_most(image.squared_norm, greatest**2 * size))
            if bounds:
                yield ClassFact(f"the Hessian bound of `{text}`", all_of(bounds))
