"""What a function class says: as facts about an unknown F, and as claims about a given one."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from sympy import Expr, Rational, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import Condition, all_of, at_most, below, equal, is_evident, mapped, parts_of
from lyapsym.calculus.derivatives import jacobian
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Oracle, Point, is_hessian, oracle_gradient
from lyapsym.calculus.scalars import root
from lyapsym.calculus.substitution import Part

POINTWISE = ("star_convex", "linearizable", "one_point_convex", "quadratic_growth", "pl", "kl")
"""The classes that speak of the domain. The others speak of the whole space."""
SATURATING = "#saturating"
"""A class that no spec declares, with constants a and b: F <= |grad F|^2 (a + b F) on the whole space."""
Class = tuple[str, list[Expr], str]
"""The name, the constants, and both as text."""
_GROWING = ("strongly_convex", "one_point_convex", "quadratic_growth")
_ROOM = Rational(9, 10)


@dataclass(frozen=True)
class ClassFact:
    name: str
    condition: Condition


@dataclass(frozen=True)
class Jet:
    point: Point
    value: Expr
    slope: Point


def pointwise_condition(name: str, constants: list[Expr], at: Jet, minimizer: Point | None) -> Condition:
    if name == "pl":
        return at_most(2 * constants[0] * at.value, at.slope.squared_norm)
    if name == "kl":
        return at_most(constants[0] * at.value ** (1 + constants[1]), at.slope.squared_norm)
    assert minimizer
    offset = at.point - minimizer
    if name == "one_point_convex":
        return at_most(constants[0] * offset.squared_norm, at.slope.inner(offset))
    if name == "quadratic_growth":
        return at_most(constants[0] * offset.squared_norm / 2, at.value)
    return at_most(at.value, (constants[0] if constants else 1) * at.slope.inner(offset))


def required_signs(name: str, constants: list[Expr]) -> list[Condition]:
    signs = ((at_most if name == "generalized_smooth" else below)(0, constant) for constant in constants)
    return [sign for sign in signs if not (is_evident(sign) or sign == at_most(0, 0))]


def curvature_range(name: str, constants: list[Expr], slope: Point) -> tuple[Expr | None, Expr | None]:
    """The least and the greatest eigenvalue of the Hessian that the class allows."""
    if name in ("convex", "strongly_convex"):
        return (constants[0] if constants else S.Zero), None
    if name in ("smooth", "generalized_smooth"):
        limit = constants[0] + (constants[1] * root(slope.squared_norm) if name != "smooth" else 0)
        return -limit, limit
    return None, None


class Classes:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.declared = [
            (item.name, [model.formulas.scalar(constant).value for constant in item.constants], item.text)
            for item in model.problem.classes
        ]
        self.establish: Callable[[], list[Class]] = lambda: [] if model.is_written else self.declared
        """Gives the classes that F is known to be in. Beside a formula, the declared ones are only claims."""
        self.assumed: list[ClassFact] = []
        """What `assume` says of the vars."""

    @cached_property
    def known(self) -> list[Class]:
        self.known = []  # While a class is being proved, an assumption about F gains nothing from it.
        return self.establish()

    @cached_property
    def roomy(self) -> "Classes | None":
        """A slightly wider class, where this one has one curvature only: samples would miss its equations."""
        if self.constant("smooth") is None or self.constant("smooth") != self.constant("strongly_convex"):
            return None
        wider = copy(self)
        wider.known = [(name, [c[0] * _ROOM] if name == "strongly_convex" else c, text) for name, c, text in self.known]
        return wider

    def constant(self, name: str) -> Expr | None:
        return next((constants[0] for kind, constants, _ in self.known if kind == name), None)

    @property
    def is_convex(self) -> bool:
        return any(name in ("convex", "strongly_convex") for name, _, _ in self.known)

    @property
    def assumes_hessian(self) -> bool:
        return any(is_hessian(part) for fact in self.assumed for part in parts_of(fact.condition))

    def has_smooth(self, oracle: Oracle, order: int) -> bool:
        """Whether this value, gradient or Hessian of F has `order` continuous derivatives."""
        order += (oracle.slot is not None) + (oracle.direction is not None) + 2 * oracle.whole_hessian
        return order < 2 or (order == 2 and (self.assumes_hessian or self.constant("generalized_smooth") is not None))

    @cached_property
    def constant_signs(self) -> list[Condition]:
        """Hypotheses. A class that is claimed of a formula gives none."""
        if self.model.is_written:
            return []
        signs = [sign for name, constants, _ in self.declared for sign in required_signs(name, constants)]
        first = {name: constants[0] for name, constants, _ in self.declared if constants}
        if "smooth" in first:
            signs += [at_most(first[name], first["smooth"]) for name in self.growing]
        return signs

    @cached_property
    def growing(self) -> list[str]:
        """The declared classes by which F grows like a square on the whole space."""
        names = _GROWING[:1] if self.model.problem.domain else _GROWING
        return [name for name, _, _ in self.declared if name in names]

    def may_be_empty_at(self, parts: set[Part]) -> bool:
        """Whether some values of these params might leave no function in the class. Most classes hold F = 0."""
        if self.model.is_written or not (self.assumed or any(name in _GROWING for name, _, _ in self.declared)):
            return False
        tied = parts_of(*self.constant_signs, *(fact.condition for fact in self.assumed))
        return bool(parts & tied & set(self.model.param_keys))

    def facts(self, parts: set[Part], in_domain: bool) -> list[ClassFact]:
        """About each point at which a statement with these parts takes F. `in_domain` is about the vars."""
        oracles = sorted((m for part in parts if isinstance(m := getattr(part, "meaning", None), Oracle)), key=repr)
        if not oracles and not (self.assumed and parts & self.model.variable_keys):
            return []
        points = list(dict.fromkeys([oracle.point for oracle in oracles] or [self.model.here]))
        jets = [Jet(point, Oracle(point).entry(), oracle_gradient(point)) for point in points]
        facts: list[ClassFact] = []
        for jet in jets:
            facts += self._everywhere(jet)
            if not self.model.problem.domain or (in_domain and jet.point == self.model.here):
                facts += self._on_domain(jet)
        if minimizer := self.model.formulas.minimizer:
            jets.append(Jet(minimizer, S.Zero, minimizer.scaled(S.Zero)))
        for first, second in combinations(jets, 2):
            facts += self._between(first, second)
        for point, direction in dict.fromkeys((o.point, o.direction) for o in oracles if o.direction):
            facts += self._curvature(point, direction, parts)
        return facts

    def _everywhere(self, at: Jet) -> Iterator[ClassFact]:
        steepness = at.slope.squared_norm
        yield ClassFact("", at_most(0, at.value))
        for name, c, text in self.known:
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
        minimizer = self.model.formulas.minimizer
        for name, c, text in self.known:
            if name in POINTWISE:
                yield ClassFact(f"`{text}`", pointwise_condition(name, c, at, minimizer))
            if name == "one_point_convex" and not self.model.problem.domain:
                yield ClassFact(f"growth, from `{text}`", pointwise_condition("quadratic_growth", c, at, minimizer))
        move = self.model.formulas.moving_to(at.point)
        yield from (ClassFact(fact.name, mapped(fact.condition, move)) for fact in self.assumed)

    def _between(self, p: Jet, q: Jet) -> Iterator[ClassFact]:
        step, change = q.point - p.point, q.slope - p.slope
        distance, turn, monotony = step.squared_norm, change.squared_norm, change.inner(step)
        gaps = [q.value - p.value - p.slope.inner(step), p.value - q.value + q.slope.inner(step)]
        mu, smoothness = self.constant("strongly_convex") or S.Zero, self.constant("smooth")
        if self.is_convex:
            name = "convexity" if mu == 0 else "strong convexity"
            yield from (
                ClassFact(name, at_most(a.value + a.slope.inner(b.point - a.point) + mu * distance / 2, b.value))
                for a, b in ((p, q), (q, p))
            )
        if smoothness is not None:
            yield from (ClassFact("the descent lemma", at_most(gap, smoothness * distance / 2)) for gap in gaps)
        if smoothness is not None and self.is_convex:
            for m in dict.fromkeys([S.Zero, mu]):
                yield ClassFact("co-coercivity", at_most(turn + m * smoothness * distance, (smoothness + m) * monotony))
                excess = turn + m * smoothness * distance - 2 * m * monotony
                yield from (ClassFact("co-coercivity", at_most(excess, 2 * (smoothness - m) * gap)) for gap in gaps)
        elif smoothness is not None:
            yield ClassFact("the Lipschitz gradient", at_most(turn, smoothness**2 * distance))
        if (limit := self.constant("lipschitz")) is not None:
            yield ClassFact("the Lipschitz bound", at_most((q.value - p.value) ** 2, limit**2 * distance))

    def _matrix_form(self, point: Point, direction: Point, form: Expr) -> Condition:
        """Ties the Hessian's form to the matrix of which an assumption speaks."""
        matrix = jacobian(Array.of([entry] for entry in oracle_gradient(self.model.here).entries), point.slots)
        matrix, column = matrix.map(self.model.formulas.moving_to(point)), Array.of([x] for x in direction.entries)
        mirrored = [] if matrix.is_whole else map(equal, matrix.entries, matrix.transpose().entries)
        return all_of([equal(form, column.inner(matrix @ column)), *mirrored])

    def _curvature(self, point: Point, direction: Point, parts: set[Part]) -> Iterator[ClassFact]:
        image = oracle_gradient(point, direction)
        form, size = image.inner(direction), direction.squared_norm
        if self.assumes_hessian:
            yield ClassFact("", self._matrix_form(point, direction, form))
        for name, constants, text in self.known:
            least, greatest = curvature_range(name, constants, oracle_gradient(point))
            bounds = [at_most(least * size, form)] if least is not None else []
            if greatest is not None:
                bounds.append(at_most(form, greatest * size))
                if image.squared_norm in parts:
                    bounds.append(at_most(image.squared_norm, greatest**2 * size))
            if bounds:
                yield ClassFact(f"the Hessian bound of `{text}`", all_of(bounds))
