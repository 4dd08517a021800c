"""Members of function classes.

Values that satisfy a class's inequalities need not come from any function, so only a member refutes a statement.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import FALSE, Condition, at_most, below, mapped
from lyapsym.calculus.derivatives import Derivative, jacobian
from lyapsym.calculus.model import Model
from lyapsym.calculus.points import Oracle
from lyapsym.calculus.scalars import Cases, Unsupported, root
from lyapsym.calculus.substitution import Substitution
from lyapsym.calculus.words import Entry
from lyapsym.theory.classes import POINTWISE, Classes, Jet, pointwise_condition

CURVATURE, WIDTH = sympy.symbols("#curvature #width")


@dataclass(frozen=True)
class Member:
    """A convex function of the distance to the minimizer, for all positive `CURVATURE` and `WIDTH`."""

    name: str
    formula: Expr
    least_curvature: Expr
    greatest_curvature: Expr | None
    greatest_slope: Expr | None
    twice_differentiable: bool = True

    def global_conditions(self, classes: Classes) -> list[Condition]:
        """Under which it is in the classes that speak of the whole space."""
        conditions: list[Condition] = [below(0, CURVATURE), below(0, WIDTH)]
        for name, constants, _ in classes.declared:
            if name == "strongly_convex":
                conditions.append(at_most(constants[0], self.least_curvature))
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
