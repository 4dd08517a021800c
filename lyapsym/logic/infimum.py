"""That a formula comes arbitrarily near 0, which every class says of F."""

from collections.abc import Iterator

from sympy import S

from lyapsym.calculus.conditions import Condition, all_of, at_most, below, equal, mapped
from lyapsym.calculus.decay import tends_to_zero
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import TIME, apply
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.substitution import hidden_scalars
from lyapsym.kernel.goal import Effort
from lyapsym.logic.facts import Suggestion
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.known import needs
from lyapsym.logic.potential import Potential

LABEL = "`F` coming near 0"
_NOT_SHOWN = "A class says that the infimum of `F` is 0, and that could not be shown. State a `minimizer` or `minimum`."


class Infimum:
    def __init__(self, potential: Potential) -> None:
        self._potential, self._objective = potential, potential.objective
        self._setting, self._model, self._decider = (
            potential.setting,
            potential.setting.model,
            potential.setting.decider,
        )

    @finding
    def is_zero(self) -> Finding:
        """For an F that is known to be C^1 and not negative on the whole space."""
        return next(filter(None, self._reasons()), unknown(_NOT_SHOWN))

    def _reasons(self) -> Iterator[Finding]:
        if self._setting.problem.minimizer:
            yield self._objective.minimizer
        if found := self._setting.hint("infimum.point", Suggestion):
            yield self.is_zero_at(Point.of(found.statement.entries, self._model.slots))
        reasons = (self._by_flow_descent, self._by_example, self._by_ray, self._by_steepness)
        yield from (attempt(reason) for reason in reasons)

    def _is_defined_at(self, point: Point, where: list[Condition]) -> Finding:
        wanted = [need for entry in point.entries for need in needs(entry)]
        move = self._model.formulas.moving_to(point)
        wanted += [mapped(guard.condition, move) for guard in self._objective.formula.guards]
        return self._decider.prove(where, all_of(wanted), LABEL, Effort.QUICK) if wanted else HOLDS

    def is_zero_at(self, point: Point) -> Finding:
        value = tidy(self._model.at(self._objective.value, point))
        if not (vanishes := HOLDS if value == 0 else self._decider.prove([], equal(value, 0), LABEL, Effort.QUICK)):
            return vanishes
        return every([vanishes, self._is_defined_at(point, [])])

    def _by_flow_descent(self) -> Finding:
        """With a potential on the whole space, the flow takes F to 0."""
        return unknown("") if self._setting.domain else self._potential.usable

    def _by_steepness(self) -> Finding:
        """The theorem "flow descent" for Phi = F, where F <= h(F) |grad F|^2."""
        if (found := self._setting.hint("infimum.slope", Suggestion)) is None:
            return unknown("")
        value, slack = self._objective.value, found.statement.formula
        steep = self._decider.prove([], at_most(value, apply(slack, value) * self._objective.steepness), LABEL)
        return every([steep, self._setting.regularity.increasing(Formula(slack), "bound")]).only_sufficient()

    def _by_example(self) -> Finding:
        """One point settles it where there are no params."""
        if self._model.param_keys or self._setting.problem.sizes:
            return unknown("")
        guards = [guard.condition for guard in self._objective.formula.guards]
        return (
            HOLDS if self._decider.example([*guards, equal(self._objective.value, 0)]).finding.refuted else unknown("")
        )

    def _by_ray(self) -> Finding:
        """F tends to 0 along the ray that leaves the origin downhill."""
        origin = self._model.here.scaled(S.Zero)
        ray = self._objective.gradient.map(self._model.formulas.moving_to(origin)).scaled(-TIME)
        value = self._model.at(self._objective.value, ray)
        if any(scalar.has(TIME) for scalar in hidden_scalars(value)):
            return unknown("")
        vanishes, _ = tends_to_zero(value, self._potential.sure_on([]))
        return every([self._decider.prove([], vanishes, LABEL), self._is_defined_at(ray, [below(0, TIME)])])
