"""The short-path argument (Chatterjee, 2022).

If |grad F|^2 >= alpha F on a ball of radius r about the start, the flow's length is at most 2 sqrt(F(w0)/alpha), so it
stays in the ball if 4 F(w0) < alpha r^2. With |hess F| <= L there and a step of at most 1/L, GD stays in the ball if
16 F(w0) < alpha r^2. F falls along both paths, so the two bounds are needed only where F <= F(w0).
"""

from collections.abc import Iterator

from lyapsym.calculus.conditions import Condition, all_of, below, negation
from lyapsym.calculus.simplify import tidy
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.inference import Bound, Wanted


class ShortPath:
    def __init__(self, constants: Constants) -> None:
        self._constants, self._start, self._objective = constants, constants.start, constants.potential.objective
        self._setting = constants.potential.setting
        self._decider, self._inference = self._setting.decider, self._setting.inference

    @property
    def _is_own_potential(self) -> bool:
        """Whether Phi is F, so that the constants of Theorem 4 serve here too."""
        potential = self._constants.potential
        return bool(potential.usable) and potential.value == self._objective.value

    def _slacks(self, ball: tuple[Condition, ...]) -> Iterator[Bound]:
        """Proved values of 1/alpha."""
        objective = self._objective
        contraction = self._constants.contraction(self._start.level) if self._is_own_potential else None
        if contraction and contraction.p == 0 and contraction.mu.is_Rational:
            yield Bound(1 / contraction.mu, contraction.finding)
        wanted = Wanted("the PŁ inequality on the ball", ball, (objective.value,), objective.steepness)
        if slack := self._inference.bound(wanted):
            yield slack

    def _balls(self, factor: int) -> Iterator[tuple[tuple[Condition, ...], Finding]]:
        """Balls inside the domain with factor * F(w0) < alpha r^2."""
        point, objective, domain = self._start.point, self._objective, self._setting.domain
        if point is None or not objective.sound:
            return
        distance = (self._setting.model.here - point).squared_norm
        label = "a ball about the start lying in the domain"
        reach = self._inference.bound(Wanted(label, (negation(all_of(domain)),), (distance**0,), distance))
        if reach is None or reach.value == 0:
            return
        for shrink in (1, 2, 4):
            square = tidy(1 / (reach.value * shrink))
            ball = (below(distance, square),)
            inside = self._decider.prove(ball, all_of(domain), label)
            for slack in self._slacks((*domain, *ball)) if inside else ():
                claim = below(factor * self._start.at(objective.value) * slack.value, square)
                if short := self._decider.prove([], claim, "the path being shorter than the radius"):
                    yield (*domain, *ball), every([inside, slack.finding, short])
                    break

    def flow(self) -> Finding:
        return next((proof for _, proof in self._balls(4)), unknown(""))

    def descent(self) -> Bound | None:
        """A step up to which GD stays in the domain."""
        model = self._setting.model
        for ball, proof in self._balls(16):
            level = self._start.level
            if self._is_own_potential and level.is_number and (bend := self._constants.curvature(level)):
                return Bound(tidy(1 / bend.value), every([proof, bend.finding]))
            form, smooth = self._setting.regularity.curvature(self._objective.value, ball, "F")
            wanted = Wanted("the Hessian bound on the ball", ball, (form, -form), model.direction.squared_norm)
            if smooth and (bend := self._inference.bound(wanted)) and bend.value != 0:
                return Bound(tidy(1 / bend.value), every([proof, smooth, bend.finding]))
        return None
