"""Finding a ball about the start that the path is too short to leave."""

from collections.abc import Iterator

from sympy import Expr

from lyapsym.calculus.conditions import Condition, all_of, below, negation
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.context import Context
from lyapsym.logic.faces import short_path
from lyapsym.logic.facts import standing
from lyapsym.logic.staying import Keeps
from lyapsym.logic.theorem import Facts, Theorem
from lyapsym.tactics.chains import tried
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.first_level import FirstLevel
from lyapsym.tactics.inference import Bound, Inference, Wanted


class ShortPath:
    def __init__(self, context: Context, inference: Inference, constants: Constants, first: FirstLevel) -> None:
        self._context, self._inference, self._constants, self._first = context, inference, constants, first
        self._objective, self._setting, self._decider = context.objective, context.setting, context.decider

    @property
    def _is_own_potential(self) -> bool:
        """Whether Phi is F, so that the constants on its level set serve here too."""
        potential = self._context.potential
        return bool(potential.usable) and potential.value == self._objective.value

    def _slacks(self, ball: tuple[Condition, ...]) -> Iterator[tuple[Expr, Facts]]:
        objective = self._objective
        contraction = self._constants.contraction(self._first.value) if self._is_own_potential else None
        if contraction and contraction.p == 0 and contraction.slack.is_Rational:
            yield contraction.slack, (contraction.fact, standing(self._context, "admissible"))
        if slack := self._inference.bound(
            Wanted("the PŁ inequality on the ball", ball, (objective.value,), objective.steepness)
        ):
            yield slack.value, (slack.fact,)

    def _balls(self, factor: int) -> Iterator[tuple[tuple[Condition, ...], Expr, Expr, Facts]]:
        """Those inside the domain with factor*slack*F(w0) < square, each with its square and slack."""
        start, domain = self._context.start, self._setting.domain
        if start.point is None or not self._objective.sound:
            return
        distance, label = (
            (self._setting.model.here - start.point).squared_norm,
            "a ball about the start lying in the domain",
        )
        reach = self._inference.bound(Wanted(label, (negation(all_of(domain)),), (distance**0,), distance))
        if reach is None or reach.value == 0:
            return
        for shrink in (1, 2, 4):
            square = tidy(1 / (reach.value * shrink))
            ball = (*domain, below(distance, square))
            for slack, facts in self._slacks(ball) if self._decider.prove(ball[-1:], all_of(domain), label) else ():
                claim = below(factor * start.at(self._objective.value) * slack, square)
                if self._decider.prove([], claim, "the path being shorter than the radius"):
                    yield ball, square, slack, facts
                    break

    def flow(self) -> Theorem[Keeps] | None:
        found = (
            tried(short_path, self._context, square, slack, None, facts) for _, square, slack, facts in self._balls(4)
        )
        return next(filter(None, found), None)

    def descent(self) -> Theorem[Keeps] | None:
        for ball, square, slack, facts in self._balls(16):
            if (bend := self._bend(ball)) and bend.value != 0:
                return short_path(self._context, square, slack, bend.value, (*facts, bend.fact))
        return None

    def _bend(self, ball: tuple[Condition, ...]) -> Bound | None:
        level, model = self._first.value, self._setting.model
        if self._is_own_potential and level.is_number and (bend := self._constants.curvature(level)):
            return bend
        form, _ = self._setting.regularity.curvature(self._objective.value, self._setting.domain, "F")
        return self._inference.bound(
            Wanted("the Hessian bound on the ball", ball, (form, -form), model.direction.squared_norm)
        )
