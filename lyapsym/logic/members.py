"""Members of function classes.

Values that satisfy a class's inequalities need not come from any function, so only a member refutes a statement.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import FALSE, Comparison, Condition, at_most, below, equal, mapped
from lyapsym.calculus.derivatives import Derivative, jacobian
from lyapsym.calculus.guards import within_a_piece
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Oracle, is_hessian
from lyapsym.calculus.scalars import Cases, root
from lyapsym.calculus.substitution import Part, Substitution
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Entry
from lyapsym.logic.classes import POINTWISE, Classes, Jet, pointwise_condition

CURVATURE, WIDTH, _REACH = sympy.symbols("#curvature #width #reach")


@dataclass(frozen=True)
class Member:
    """A function of the distance to the minimizer, for all positive `CURVATURE` and `WIDTH`."""

    name: str
    formula: Expr
    least_curvature: Expr
    greatest_curvature: Expr | None
    greatest_slope: Expr | None
    twice_differentiable: bool = True
    bend_per_slope: Expr | None = None
    """An L1 with which it is generalised smooth, if L0 is `CURVATURE`."""
    growth: Expr | None = None
    """A mu with which it is one-point convex, PŁ and of quadratic growth."""

    def global_conditions(self, classes: Classes) -> list[Condition]:
        """The conditions under which it is in the classes that speak of the whole space."""
        conditions: list[Condition] = [below(0, CURVATURE), below(0, WIDTH)]
        for name, constants, _ in classes.declared:
            if name == "convex" and self.least_curvature.could_extract_minus_sign():
                conditions.append(FALSE)
            elif name == "strongly_convex":
                conditions.append(at_most(constants[0], self.least_curvature))
            elif name == "generalized_smooth" and self.bend_per_slope is not None:
                conditions += map(at_most, (CURVATURE, self.bend_per_slope), constants)
            elif name in ("one_point_convex", "pl", "quadratic_growth") and self.growth is not None:
                conditions.append(at_most(constants[0], self.growth))
            elif name in ("smooth", "generalized_smooth", "lipschitz"):
                limit = self.greatest_slope if name == "lipschitz" else self.greatest_curvature
                possible = limit is not None and (self.twice_differentiable or name != "generalized_smooth")
                conditions.append(at_most(limit, constants[0]) if possible else FALSE)
        return conditions

    def pointwise_conditions(self, classes: Classes) -> list[Condition]:
        """It is in the other classes if these hold on all of the domain."""
        model = classes.model
        jet = Jet(model.here, self.formula, model.gradient(self.formula))
        declared = [(name, constants) for name, constants, _ in classes.declared if name in POINTWISE]
        conditions = [pointwise_condition(name, c, jet, model.formulas.minimizer) for name, c in declared]
        return conditions + [mapped(fact.condition, self.in_place_of_oracle(model)) for fact in classes.assumed]

    def with_hessian(self, parts: set[Part], model: Model) -> list[Condition]:
        """Where these hold, it has a Hessian at each point at which the parts take one."""
        points = dict.fromkeys(part.meaning.point for part in sorted(filter(is_hessian, parts), key=repr))
        concrete = self.in_place_of_oracle(model)
        return [c for point in points for c in within_a_piece(concrete(Oracle(point).entry()))]

    def at_edge(self, conditions: list[Condition], domain: list[Condition], model: Model) -> tuple[Condition, ...]:
        """The conditions at the point where the ray from the minimizer through the vars meets a domain's one face."""
        if not (conditions and len(domain) == 1 and isinstance(face := domain[0], Comparison)):
            return ()
        centre = model.formulas.minimizer or model.here.scaled(S.Zero)
        move = model.formulas.moving_to(centre - (centre - model.here).scaled(_REACH))
        edge = equal(self.in_place_of_oracle(model)(face.gap), 0)
        return tuple(mapped(condition, move) for condition in (edge, *conditions))

    def in_place_of_oracle(self, model: Model) -> Substitution:
        def value(oracle: Oracle) -> Entry:
            if oracle.whole_hessian:
                slope = Array.single(model.gradient(self.formula).entries[0])
                return model.formulas.moving_to(oracle.point)(jacobian(slope, model.slots).only)
            entry = self.formula if oracle.slot is None else model.gradient(self.formula).entries[oracle.slot]
            if oracle.direction is None:
                return model.formulas.moving_to(oracle.point)(entry)
            if oracle.point != model.here:
                raise Unsupported("The Hessian of `F` is taken away from the vars.")
            return Derivative(dict(zip((slot.key for slot in model.slots), oracle.direction.entries, strict=True)))(
                entry
            )

        return Substitution({}, value)


def members(model: Model) -> Iterator[Member]:
    minimizer = model.formulas.minimizer
    square = (model.here - minimizer if minimizer else model.here).squared_norm
    yield Member("quadratic", CURVATURE * square / 2, CURVATURE, CURVATURE, None)
    huber = CURVATURE * Cases(square - WIDTH**2, WIDTH * root(square) - WIDTH**2 / 2, square / 2)
    yield Member("Huber", huber, S.Zero, CURVATURE, CURVATURE * WIDTH, twice_differentiable=False)
    yield Member("quartic", CURVATURE * square**2, S.Zero, None, None)
    # At unit width the Hessian is at most 1 + 3 r^2, and the slope r + r^3 is at least 2 r^2.
    steep = CURVATURE * (square / 2 + square**2 / (4 * WIDTH**2))
    yield Member("steepening", steep, CURVATURE, None, None, bend_per_slope=3 / (2 * WIDTH), growth=CURVATURE / 2)
    # At unit width the slope is r, then 2 - r, and from r = 5/3 on r/5. It is not star convex.
    far = Cases(
        9 * square - 25 * WIDTH**2, square / 10 + 2 * WIDTH**2 / 3, 2 * WIDTH * root(square) - square / 2 - WIDTH**2
    )
    dented = CURVATURE * Cases(square - WIDTH**2, far, square / 2)
    yield Member("dented", dented, -CURVATURE, CURVATURE, None, twice_differentiable=False, growth=CURVATURE / 25)
