"""Finds a ball about the start that the path is too short to leave."""

from collections.abc import Iterator
from functools import cached_property

from sympy import Expr, S, sqrt

from lyapsym.calculus import words
from lyapsym.calculus.conditions import Comparison, Condition, all_of, below, negation
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.words import Block, Entry
from lyapsym.language.problem import descendants
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.faces import Starts, short_path
from lyapsym.logic.facts import standing
from lyapsym.logic.setting import PHI0
from lyapsym.logic.staying import Keeps
from lyapsym.logic.theorem import Theorem
from lyapsym.tactics.chains import tried
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.first_level import FirstLevel
from lyapsym.tactics.inference import Bound, Inference, Wanted


def centre_of_starts(context: Context) -> Point:
    """The one start, or else the point from which the conditions on the start measure distances."""
    model = context.model
    lines = descendants(written.expr for written in context.problem.start)
    sums = [entry for node in lines if node.op == "add" for entry in model.formulas(node).value.entries]

    def centres(here: Entry) -> Iterator[Entry]:
        for gap in sums:
            if visible_parts(here) <= visible_parts(gap) and _shape(gap) == _shape(here):
                yield from filter(context.setting.is_constant, (words.minus(here, gap), words.total([here, gap])))

    return context.start.point or model.here.map(lambda here: next(centres(here), words.times(S.Zero, here)))


def _shape(entry: Entry) -> tuple[object, ...]:
    return (entry.rows, entry.columns) if isinstance(entry, Block) else ()


class ShortPath:
    def __init__(self, context: Context, inference: Inference, constants: Constants, first: FirstLevel) -> None:
        self._context, self._inference, self._constants, self._first = context, inference, constants, first
        self._objective, self._setting, self._decider = context.objective, context.setting, context.decider
        self._spread_facts: Facts = ()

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

    @cached_property
    def _starts(self) -> Starts | None:
        """For a set of starts: their centre, a bound on their squared distance from it, and Phi0. Otherwise None."""
        start, model = self._context.start, self._setting.model
        if start.point or not start.is_given or not self._is_own_potential or self._first.value.has(PHI0):
            return None
        centre = centre_of_starts(self._context).entries
        distance = (model.here - Point(centre, model.slots)).squared_norm
        spread = self._inference.bound(Wanted("the spread of the starts", self._among_starts, (distance,)))
        self._spread_facts = (spread.fact, *self._first.supports) if spread else ()
        return (centre, spread.value, self._first.value) if spread else None

    @property
    def _among_starts(self) -> tuple[Condition, ...]:
        return (*self._setting.start, *self._setting.domain)

    def _squares(self, distance: Expr, label: str) -> Iterator[Expr]:
        """Yields squared radii at which a ball about the start may lie in the domain."""
        domain = self._setting.domain
        reach = self._inference.bound(Wanted(label, (negation(all_of(domain)),), (distance**0,), distance))
        if reach and reach.value != 0:
            yield from (tidy(1 / (reach.value * shrink)) for shrink in (1, 2, 4))
        else:  # The matrix inequalities bound no distance from below, but the domain may name a radius.
            caps = (face for face in domain if isinstance(face, Comparison) and self._setting.is_constant(face.right))
            yield from dict.fromkeys(face.right ** (2 if face.left.is_Pow else 1) for face in caps if face.right != 0)

    def _balls(self, factor: int) -> Iterator[tuple[tuple[Condition, ...], Expr, Expr, Facts]]:
        """Yields balls in the domain that the path is too short to leave, each with its squared radius, slack and
        facts."""
        start, domain, model = self._context.start, self._setting.domain, self._setting.model
        if not (self._objective.sound and (start.point or self._starts)):
            return
        if start.point:
            centre, spread, first = start.point, S.Zero, start.at(self._objective.value)
        else:
            assert self._starts
            centre, spread, first = Point(self._starts[0], model.slots), *self._starts[1:]
        distance, label = (model.here - centre).squared_norm, "a ball about the start lying in the domain"
        for square in self._squares(distance, label):
            ball = (*domain, below(distance, square))
            room = square if start.point else (sqrt(square) - sqrt(spread)) ** 2
            for slack, facts in self._slacks(ball) if self._decider.prove(ball[-1:], all_of(domain), label) else ():
                if self._decider.prove([], below(factor * first * slack, room), "the path being short enough"):
                    yield ball, square, slack, (*facts, *self._spread_facts)
                    break

    def flow(self) -> Theorem[Keeps] | None:
        found = (
            tried(short_path, self._context, square, slack, None, facts, self._starts)
            for _, square, slack, facts in self._balls(4)
        )
        return next(filter(None, found), None)

    def descent(self) -> Theorem[Keeps] | None:
        for ball, square, slack, facts in self._balls(16):
            if (bend := self._bend(ball)) and bend.value != 0:
                return short_path(self._context, square, slack, bend.value, (*facts, bend.fact), self._starts)
        return None

    def _bend(self, ball: tuple[Condition, ...]) -> Bound | None:
        level, model = self._first.value, self._setting.model
        if self._is_own_potential and level.is_number and (bend := self._constants.curvature(level)):
            return bend
        form, _ = self._setting.regularity.curvature(self._objective.value, self._setting.domain, "F")
        return self._inference.bound(
            Wanted("the Hessian bound on the ball", ball, (form, -form), model.direction.squared_norm)
        )
