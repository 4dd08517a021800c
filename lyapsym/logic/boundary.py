"""The faces of the domain, one for each of its conditions, and level sets that keep off them."""

from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, S

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Definite,
    at_most,
    below,
    entries_of,
    equal,
)
from lyapsym.calculus.model import quadratic_form
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.simplify import fraction, tidy
from lyapsym.calculus.words import Atom, Block, Trace
from lyapsym.logic.findings import Finding, every, unknown
from lyapsym.logic.regularity import closure, interior
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.constants import Constants
from lyapsym.tactics.inference import Wanted

_APART = "the level set keeping off the edge of the domain"


@dataclass(frozen=True)
class Staying:
    finding: Finding
    conditions: tuple[Condition, ...] = ()
    step: Expr | None = None
    """For GD: the step for which it holds, and so for every smaller one."""

    def __bool__(self) -> bool:
        return bool(self.finding)


NO_REASON = Staying(
    unknown("The start's level set reaches the edge, and the flow is not known to point inwards there.")
)


def together(reasons: list[Staying]) -> Staying:
    conditions = tuple(dict.fromkeys(condition for reason in reasons for condition in reason.conditions))
    why = " ".join(dict.fromkeys(reason.finding.reason for reason in reasons if reason.finding.reason))
    return Staying(every(reason.finding for reason in reasons).because(why), conditions)


class Boundary:
    def __init__(self, constants: Constants) -> None:
        self._constants, self._start, self._potential = constants, constants.start, constants.potential
        self._setting = self._potential.setting
        self._model, self._decider, self._regularity = (
            self._setting.model,
            self._setting.decider,
            self._setting.regularity,
        )
        self._domain = self._setting.domain

    @cached_property
    def all(self) -> list[Condition]:
        """Conditions on params alone are no faces. `n/d > 0` becomes `n*d > 0`: its guard is a face of its own."""
        faces = []
        for face in self._domain:
            if isinstance(face, Comparison) and face.relation != "==":
                numerator, denominator = fraction(face.gap)
                gap = numerator * denominator if self._model.moves(denominator) else face.gap
                face = below(0, gap**2) if face.relation == "!=" else Comparison(S.Zero, face.relation, gap)
            if any(map(self._model.moves, entries_of(face))):
                faces.append(face)
        return faces

    @cached_property
    def _enclosure(self) -> tuple[list[Condition], list[Condition]]:
        """A closed set that holds the domain, and the faces that are not continuous on it."""
        closed: list[Condition] = [c for c in self._domain if not any(map(self._model.moves, entries_of(c)))]
        wild = []
        for face in self.all:
            if self._continuous(face, closed):
                closed += closure([face])
            else:
                wild.append(face)
        return closed, wild

    @property
    def closed(self) -> list[Condition]:
        return self._enclosure[0]

    @property
    def wild(self) -> list[Condition]:
        """These are continuous only where the earlier ones hold, so with any of them every face needs a barrier."""
        return self._enclosure[1]

    def _continuous(self, face: Condition, where: list[Condition]) -> Finding:
        scalars = [quadratic_form(entry)[0] if isinstance(entry, Block) else entry for entry in entries_of(face)]
        return every(self._regularity.continuous(scalar, where, "domain") for scalar in scalars)

    def cleared(self, potential: Expr) -> tuple[Expr, Expr, Finding] | None:
        """N and Q, continuous up to the edge, such that potential <= c is N <= c*Q in the domain."""
        closed = self.closed
        if continuous := self._regularity.continuous(potential, closed, "Phi"):
            return potential, S.One, continuous
        numerator, denominator = fraction(potential)
        for sign in (1, -1):
            if positive := self._decider.prove(self._domain, below(0, sign * denominator), "the sign of a denominator"):
                parts = [self._regularity.continuous(part, closed, "Phi") for part in (numerator, denominator)]
                return (sign * numerator, sign * denominator, every([positive, *parts])) if all(parts) else None
        return None

    def barrier(self, face: Condition, potential: Expr, level: Expr) -> Staying:
        """The closure of the level set does not touch the face."""
        found, cleared = self._apart(face, potential, level), self.cleared(potential)
        if not found and potential == self._potential.value and (face in self.wild or not cleared or cleared[1] != 1):
            found = self._margin(face, level)
        return Staying(found.because("The level set of the start is a barrier.")) if found else NO_REASON

    def low_barrier(self, face: Condition, level: Expr) -> Staying:
        """A barrier if the level, which depends on Phi0 or delta, is low enough, and some start is that low."""
        potential, cleared = self._potential.value, self.cleared(self._potential.value)
        if not (cleared and isinstance(face, Comparison | Definite) and level.has(PHI0, self._setting.delta)):
            return NO_REASON
        gap = face.gap if isinstance(face, Comparison) else Array.single(face.block).extreme_eigenvalue(-1)
        bound = self._setting.inference.bound(Wanted(_APART, (*self.closed, equal(gap, 0)), (cleared[1],), cleared[0]))
        if bound is None or bound.value == 0:
            return NO_REASON
        low = below(level, tidy(1 / bound.value))
        starts = [*self._domain, *self._setting.result_ranges(level), at_most(potential, self._start.level), low]
        if not self._decider.is_satisfiable(starts):
            return NO_REASON
        return Staying(self._apart(face, potential, level, low).because("A low enough level set is a barrier."), (low,))

    def _apart(self, face: Condition, potential: Expr, level: Expr, *given: Condition) -> Finding:
        cleared = self.cleared(potential)
        if face in self.wild or not (cleared and isinstance(face, Comparison | Definite)):
            return NO_REASON.finding
        numerator, denominator, continuous = cleared
        reached = [*self.closed, *self._setting.result_ranges(level), at_most(numerator, level * denominator), *given]
        return every([self._decider.prove(reached, interior([face])[0], _APART), continuous])

    def _margin(self, face: Condition, level: Expr) -> Finding:
        if isinstance(face, Definite):
            gap, size = quadratic_form(face.block)
        elif isinstance(face, Comparison) and face.relation != "==":
            gap, size = face.gap, S.One
        else:
            return NO_REASON.finding
        bound = self._constants.on_level(Wanted("the margin to the edge of the domain", (), (size,), gap), level)
        continuous = [self._continuous(face, self.all[: self.all.index(face)]), self._potential.regular]
        return every([bound.finding, *continuous]).only_sufficient() if bound else NO_REASON.finding

    def start_is_off(self, face: Comparison, where: list[Condition]) -> Finding:
        """The face is smooth, and the start is not on it."""
        smooth = self._regularity.differentiable(face.gap, where, "domain")
        if face.relation == "<":
            return smooth
        clear = (
            self._start.satisfies([below(0, face.gap)], "the start being off the edge")
            if self._start.is_given
            else NO_REASON.finding
        )
        return every([smooth, clear]).only_sufficient()


def is_polynomial(expr: Expr) -> bool:
    def is_plain(node: Expr) -> bool:
        if isinstance(node, Atom):
            return isinstance(node.meaning, Trace) and all(letter.meaning is None for letter in node.meaning.word)
        return node.is_Atom or node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp.p > 0)

    return all(map(is_plain, nodes(expr)))
