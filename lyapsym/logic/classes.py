"""The function classes that F is in, and what defines each."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, Rational, S

from lyapsym.calculus.conditions import Condition, at_most, below, is_evident, parts_of
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Oracle, Point, is_hessian
from lyapsym.calculus.scalars import root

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
        tight = {name for name in ("strongly_convex", "pl") if self.constant(name) == self.constant("smooth")}
        if self.constant("smooth") is None or not tight:
            return None
        wider = copy(self)
        wider.known = [(name, [c[0] * _ROOM] if name in tight else c, text) for name, c, text in self.known]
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
        """What the classes assume of their constants. A class that is claimed of a formula assumes nothing."""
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

    @property
    def may_be_empty(self) -> bool:
        """Whether some params or sizes might leave no function in the class. Most classes hold F = 0."""
        is_narrow = self.assumed or any(name in _GROWING for name, _, _ in self.declared)
        return not self.model.is_written and bool(is_narrow and (self.model.param_keys or self.model.problem.sizes))
