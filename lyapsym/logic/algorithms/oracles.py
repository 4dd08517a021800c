"""Unknown functions, operators and sets: the points at which a scene takes them, and what their classes say there."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.algorithms.forms import ONE, Real, Vector
from lyapsym.logic.algorithms.ratios import HALF, Ratio, Scalar
from lyapsym.logic.algorithms.scene import Fact, Scene

Classes = dict[str, list[Scalar]]
Inequality = tuple[str, int, list[tuple[Scalar, Vector | Real, Vector | None]]]
"""A name, a rank, and terms whose sum is at least 0: each a weight with a real or with two vectors."""


@dataclass(frozen=True)
class Call:
    label: str
    """The point, as spec text."""
    point: Vector
    value: Real
    slope: Vector
    """A gradient, a subgradient, an operator's image, or a normal of the set."""


class Oracle:
    def __init__(self, scene: Scene, name: str, classes: Classes, is_smooth: bool, is_operator: bool = False) -> None:
        """`is_smooth` says that a point has one slope."""
        self.scene, self.name, self.classes, self.is_operator = scene, name, classes, is_operator
        self.is_smooth = is_smooth or "smooth" in classes or "generalized_smooth" in classes
        self.is_convex = "convex" in classes or "strongly_convex" in classes
        self.calls: dict[tuple[Hashable, Hashable], Call] = {}

    def drop_unaveraged(self) -> None:
        """For a mean of functions in these classes. Their gradients may cancel where their curvatures do not."""
        self.classes.pop("generalized_smooth", None)

    def at(self, point: Vector, label: str, choice: Hashable = None) -> Call:
        """`choice` tells subgradients apart. With none it is one that the proof picks."""
        key = point.frozen, None if self.is_smooth else choice
        if key not in self.calls:
            if self.scene.branch and not all(map(_is_polynomial, point.values())):
                raise Unsupported(f"A branch of `if` takes `{self.name}` at a point that may be undefined elsewhere.")
            earlier = self.calls_at(point)
            label = earlier[0].label if earlier else label
            value, slope = self.fresh(point, label, key[1], earlier[0].value if earlier else None)
            self.calls[key] = Call(label, point, value, slope)
        return self.calls[key]

    def calls_at(self, point: Vector) -> list[Call]:
        return [call for call in self.calls.values() if call.point == point]

    def fresh(self, point: Vector, label: str, choice: Hashable, value: Real | None) -> tuple[Real, Vector]:
        scene, used = self.scene, f"{self.name}({label})"
        is_random = self.is_random_at(point)
        if self.is_operator:
            return Real(), scene.vector(used, is_random)
        slope = scene.vector(f"{'grad' if self.is_smooth else 'subgrad'}({used})", is_random)
        return scene.value(used, is_random) if value is None else value, slope

    def is_random_at(self, point: Vector) -> bool:
        return self.scene.is_random(point)

    def facts(self) -> Iterator[Fact]:
        for call in self.calls.values():
            self.scene.points[call.label] = call.point
            if "lipschitz" in self.classes and not self.is_operator and (self.is_smooth or self.is_convex):
                bound = Real.of(self.classes["lipschitz"][0] * self.classes["lipschitz"][0])
                terms: list = [(ONE, bound, None), (-ONE, call.slope, call.slope)]
                yield fact(("the bound on the gradient", 0, terms), f"of `{self.name}` at `{call.label}`")
        for p, q in combinations(self.calls.values(), 2):
            for inequality in self._mutual(p.point - q.point, p.slope - q.slope):
                yield fact(inequality, f"of `{self.name}` between `{p.label}` and `{q.label}`")
        for p, q in () if self.is_operator else permutations(self.calls.values(), 2):
            for inequality in self._directed(p, q):
                yield fact(inequality, f"of `{self.name}` from `{p.label}` to `{q.label}`")
            if "generalized_smooth" in self.classes and (q.point - p.point).keys() <= p.slope.keys():  # A step from p.
                yield self._short_descent(p, q)

    def _short_descent(self, p: Call, q: Call) -> Fact:
        """By Grönwall, the curvature at a distance s is at most exp(L1 s) times that at p, and e - 2 < 3/4."""
        (base, growth), field, move = self.classes["generalized_smooth"], self.scene.field, q.point - p.point
        limit = base + growth * field.root(p.slope.square.scalar(field))
        terms: list = [(-ONE, q.value - p.value, None), (ONE, p.slope, move), (limit * 3 / 4, move, move)]
        known = fact(
            ("the descent lemma for a short step", 0, terms), f"of `{self.name}` from `{p.label}` to `{q.label}`"
        )
        known.needs = (self.scene.condition(1 - growth * growth * move.square.scalar(field), ">="),)
        return known

    @property
    def curvatures(self) -> tuple[Scalar, Scalar | None]:
        """Its constants of strong convexity, or 0, and of smoothness."""
        return self.classes.get("strongly_convex", [fmpq(0)])[0], self.classes.get("smooth", [None])[0]

    def _mutual(self, move: Vector, turn: Vector) -> Iterator[Inequality]:
        constants = {name: given[0] if given else fmpq(0) for name, given in self.classes.items()}
        if "monotone" in constants:
            yield "monotonicity", 0, [(ONE, turn, move)]
        if mu := constants.get("strongly_monotone"):
            yield "strong monotonicity", 0, [(ONE, turn, move), (-mu, move, move)]
        if beta := constants.get("cocoercive"):
            yield "co-coercivity", 0, [(ONE, turn, move), (-beta, turn, turn)]
        if limit := constants.get("lipschitz" if self.is_operator else "smooth"):
            name = "the Lipschitz bound" if self.is_operator else "the Lipschitz gradient"
            yield name, 0 if self.is_operator else -1, [(limit * limit, move, move), (-ONE, turn, turn)]

    def _directed(self, p: Call, q: Call) -> Iterator[Inequality]:
        """Bounds on the value at q less that of the tangent at p. The sharp ones are the interpolation conditions."""
        move, turn, rise = q.point - p.point, q.slope - p.slope, q.value - p.value
        mu, limit = self.curvatures

        def gap(weight: Scalar, moved: Scalar, turned: Scalar = 0, mixed: Scalar = 0) -> list:
            own = [(weight, rise, None), (-weight, p.slope, move)]
            return [*own, (moved, move, move), (turned, turn, turn), (mixed, move, turn)]

        if "quadratic" in self.classes:  # With the pair the other way round, this is an equation.
            yield "the trapezoid rule", 0, gap(ONE, 0, 0, -HALF)
        if self.is_convex:
            yield "strong convexity" if mu else "convexity", -(limit is not None), gap(ONE, -mu * HALF)
        if limit is None:
            return
        yield "the descent lemma", -1, gap(-ONE, limit * HALF)
        if not self.is_convex:
            yield "the lower bound from smoothness", -1, gap(ONE, limit * HALF)
            yield "the interpolation inequality", 1, gap(ONE, limit / 4, -1 / (4 * limit), -HALF)
            return
        yield "co-coercivity", -bool(mu), gap(ONE, 0, -HALF / limit)
        if mu:
            yield "the interpolation inequality", 1, gap(limit - mu, -mu * limit * HALF, -HALF, mu)

    def tie_slopes(self) -> None:
        """With equal constants it is a quadratic, which inequalities would show only in a limit."""
        mu, limit = self.curvatures
        for first, call in pairwise(self.calls.values()) if mu == limit else ():
            self.scene.equate(call.slope - first.slope - (call.point - first.point).times(mu), "one curvature")


class Sample(Oracle):
    """The sample loss of one step. At a point that is fixed before the draw, it is its mean plus noise."""

    def __init__(self, mean: Oracle, classes: Classes, is_smooth: bool) -> None:
        super().__init__(mean.scene, "f", classes, is_smooth)
        self.mean = mean

    def is_random_at(self, point: Vector) -> bool:
        return True

    def fresh(self, point: Vector, label: str, choice: Hashable, value: Real | None) -> tuple[Real, Vector]:
        scene = self.scene
        if scene.is_random(point):
            return super().fresh(point, label, choice, value)
        centre, used = self.mean.at(point, label, choice), f"f({label})"
        noise = scene.vector(
            f"({'grad' if self.is_smooth else 'subgrad'}({used}) - {next(iter(centre.slope), 0)})", True
        )
        if value is None:
            offset = scene.value(f"({used} - {self.mean.name}({label}))", True)
            scene.noise |= dict.fromkeys(offset, "f")
            value = centre.value + offset
        if self.is_smooth or self.is_convex:
            scene.noise |= dict.fromkeys(noise, "f")
        return value, centre.slope + noise


class ConvexSet:
    """The constraint set. Each of its `calls` is a point in it, with an outward normal there."""

    def __init__(self, scene: Scene, diameter: Scalar | None) -> None:
        self.scene, self._diameter = scene, diameter
        self.calls: list[Call] = []
        self._own: dict[str, Vector] = {}
        self._anchor: Vector | None = None

    def include(self, label: str, point: Vector, normal: Vector, own: Vector | None) -> None:
        """`own` is a named vector that is in no other of its points, with the coefficient 1."""
        self.calls.append(Call(label, point, Real(), normal))
        if own is None:
            self._anchor = point
        else:
            self._own |= dict.fromkeys(own, point)

    def weights(self, point: Vector) -> list[Scalar] | None:
        """With which it is an affine combination of points of the set. If none is negative, it is in the set."""
        parts = [(point[name], member) for name, member in self._own.items() if name in point]
        rest = 1 - sum((weight for weight, _ in parts), fmpq(0))
        parts += [(rest, self._anchor)] if self._anchor is not None else []
        is_whole = (self._anchor is not None or not rest) and Vector.sum(parts) == point
        return [weight for weight, _ in parts] if is_whole else None

    def facts(self) -> Iterator[Fact]:
        for p, q in permutations(self.calls, 2):
            if p.slope:
                yield fact(
                    ("optimality", 0, [(ONE, p.slope, p.point - q.point)]), f"of `{p.label}` against `{q.label}`"
                )
        for p, q in combinations(self.calls, 2) if self._diameter is not None else ():
            move, terms = p.point - q.point, [(ONE, Real.of(self._diameter * self._diameter), None)]  # type: ignore[operator]
            yield fact(("the diameter", 0, [*terms, (-ONE, move, move)]), f"between `{p.label}` and `{q.label}`")


def fact(inequality: Inequality, where: str) -> Fact:
    name, rank, terms = inequality

    def build() -> Real:
        return Real.sum((weight, a if b is None else a.dot(b)) for weight, a, b in terms if weight)  # type: ignore[union-attr]

    return Fact(f"{name} {where}", build, rank=rank, terms=terms)


def pointwise(name: str, constants: list[Scalar], at: Call, minimizer: Vector | None) -> Inequality | None:
    """A class that speaks of each point of the domain. `at.value` is F less its infimum."""
    offset, first = at.point - (minimizer or Vector()), constants[0] if constants else ONE
    table: dict[str, tuple[str, list]] = {
        "pl": ("the PŁ inequality", [(ONE, at.slope, at.slope), (-2 * first, at.value, None)]),
        "star_convex": ("star convexity", [(ONE, at.slope, offset), (-ONE, at.value, None)]),
        "linearizable": ("linearizability", [(first, at.slope, offset), (-ONE, at.value, None)]),
        "one_point_convex": ("one-point convexity", [(ONE, at.slope, offset), (-first, offset, offset)]),
        "quadratic_growth": ("quadratic growth", [(ONE, at.value, None), (-first * HALF, offset, offset)]),
    }
    return (table[name][0], 0, table[name][1]) if name in table else None


def _is_polynomial(value: Scalar) -> bool:
    if not isinstance(value, Ratio):
        return True
    return value.bottom.is_one() and all(value.field.atoms[k].op == "var" for k in value.places)
