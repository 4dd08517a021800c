"""That a path stays in the domain.

Each condition of the domain is a face, and each face needs its own reason why the path never crosses it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import (
    Comparison,
    Condition,
    Definite,
    at_most,
    below,
    entries_of,
    equal,
    mapped,
)
from lyapsym.calculus.model import quadratic_form
from lyapsym.calculus.scalars import nodes
from lyapsym.calculus.simplify import expand, fraction, tidy
from lyapsym.calculus.words import Atom, Block, Trace
from lyapsym.prove.prover import Effort
from lyapsym.theory.constants import Constants
from lyapsym.theory.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.theory.inference import Wanted
from lyapsym.theory.regularity import closure, interior
from lyapsym.theory.setting import PHI0
from lyapsym.theory.short_path import ShortPath

_SHARE = sympy.Symbol("#share")
_HALVINGS = 3


@dataclass(frozen=True)
class Staying:
    finding: Finding
    conditions: tuple[Condition, ...] = ()
    step: Expr | None = None
    """For GD: the step for which it holds, and so for every smaller one."""

    def __bool__(self) -> bool:
        return bool(self.finding)


_NO_REASON = Staying(
    unknown(
        "The level set of the start reaches the edge of the domain, and the flow could not be shown to point inwards there."
    )
)


def _together(reasons: list[Staying]) -> Staying:
    conditions = tuple(dict.fromkeys(condition for reason in reasons for condition in reason.conditions))
    why = " ".join(dict.fromkeys(reason.finding.reason for reason in reasons if reason.finding.reason))
    return Staying(every(reason.finding for reason in reasons).because(why), conditions)


class Region:
    def __init__(self, constants: Constants) -> None:
        self._constants, self._start, self._potential = constants, constants.start, constants.potential
        self._objective, self._setting = self._potential.objective, self._potential.setting
        self._model, self._judge = self._setting.model, self._setting.judge
        self._regularity, self._domain = self._setting.regularity, self._setting.domain
        self._short_path = ShortPath(constants)

    @cached_property
    def _faces(self) -> list[Condition]:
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
        for face in self._faces:
            if self._continuous(face, closed):
                closed += closure([face])
            else:
                wild.append(face)
        return closed, wild

    def _continuous(self, face: Condition, where: list[Condition]) -> Finding:
        scalars = [quadratic_form(entry)[0] if isinstance(entry, Block) else entry for entry in entries_of(face)]
        return every(self._regularity.continuous(scalar, where, "domain") for scalar in scalars)

    def _cleared(self, potential: Expr) -> tuple[Expr, Expr, Finding] | None:
        """N and Q, continuous up to the edge, such that potential <= c is N <= c*Q in the domain."""
        closed, _ = self._enclosure
        if continuous := self._regularity.continuous(potential, closed, "Phi"):
            return potential, S.One, continuous
        numerator, denominator = fraction(potential)
        for sign in (1, -1):
            if positive := self._judge.prove(self._domain, below(0, sign * denominator), "the sign of a denominator"):
                parts = [self._regularity.continuous(part, closed, "Phi") for part in (numerator, denominator)]
                return (sign * numerator, sign * denominator, every([positive, *parts])) if all(parts) else None
        return None

    def _barrier(self, face: Condition, potential: Expr, level: Expr, conditional: bool) -> Staying:
        """The closure of the level set does not touch the face."""
        (closed, wild), reason = self._enclosure, "The level set of the start is a barrier."
        cleared = None if face in wild else self._cleared(potential)
        label = "the level set keeping off the edge of the domain"
        if cleared and isinstance(face, Comparison | Definite):
            numerator, denominator, continuous = cleared
            reached = [*closed, *self._setting.result_ranges(level), at_most(numerator, level * denominator)]
            if apart := self._judge.prove(reached, interior([face])[0], label):
                return Staying(every([apart, continuous]).because(reason))
        if (
            potential == self._potential.value
            and not (cleared and cleared[1] == 1)
            and (margin := self._margin(face, level))
        ):
            return Staying(margin.because(reason))
        if conditional and cleared and isinstance(face, Comparison) and level.has(PHI0, self._setting.delta):
            edge = (*closed, equal(face.gap, 0))
            if (
                bound := self._setting.inference.bound(Wanted(label, edge, (denominator,), numerator))
            ) and bound.value != 0:
                low = below(level, tidy(1 / bound.value))
                if apart := self._judge.prove([*reached, low], interior([face])[0], label):
                    return Staying(every([apart, continuous]).because("A low enough level set is a barrier."), (low,))
        return _NO_REASON

    def _margin(self, face: Condition, level: Expr) -> Finding:
        if isinstance(face, Definite):
            gap, size = quadratic_form(face.block)
        elif isinstance(face, Comparison) and face.relation != "==":
            gap, size = face.gap, S.One
        else:
            return _NO_REASON.finding
        bound = self._constants.on_level(Wanted("the margin to the edge of the domain", (), (size,), gap), level)
        continuous = [self._continuous(face, self._faces[: self._faces.index(face)]), self._potential.regular]
        return every([bound.finding, *continuous]).only_sufficient() if bound else _NO_REASON.finding

    def barrier(self, level: Expr) -> Staying:
        """For any path that keeps the potential at or below `level`."""
        reasons = [self._barrier(face, self._potential.value, level, conditional=True) for face in self._faces]
        return _together([Staying(self._start.inside), *reasons])

    @cached_property
    def _flow_levels(self) -> list[tuple[Expr, Expr]]:
        """Functions that the flow never increases, each with a bound at the start."""
        levels = [(self._potential.value, self._start.level)] if self._potential.usable else []
        if self._start.point and not any(potential == self._objective.value for potential, _ in levels):
            levels.append((self._objective.value, self._start.at(self._objective.value)))
        return levels

    def _inwards(self, face: Condition) -> Staying:
        if not isinstance(face, Comparison) or face.relation == "==":
            return _NO_REASON
        closed, _ = self._enclosure
        approach, edge = self._objective.descent(face.gap), [*closed, equal(face.gap, 0)]
        within = []
        for potential, level in self._flow_levels:
            if level.has(PHI0):
                continue
            within.append(at_most(potential, level))
            if cleared := self._cleared(potential):
                edge.append(at_most(cleared[0], level * cleared[1]))
        if inwards := self._judge.prove(edge, below(approach, 0), "the flow pointing inwards at the edge"):
            smooth = [self._regularity.differentiable(expr, edge, "F") for expr in (self._objective.value, face.gap)]
            return Staying(every([inwards, *smooth]).because("The flow points inwards at the edge."))
        if (
            _is_polynomial(self._objective.value)
            and _is_polynomial(face.gap)
            and _is_polynomial(expand(approach / face.gap))
        ):
            return Staying(HOLDS.because("The flow is tangent to the edge, and so never reaches it."))
        where = [*self._domain, *within]
        if away := self._judge.prove(where, at_most(approach, 0), "the flow moving away from the edge"):
            return Staying(every([away, self._off_face(face, where)]).because("The flow never nears the edge."))
        return _NO_REASON

    def _off_face(self, face: Comparison, where: list[Condition]) -> Finding:
        """The face is smooth, and the start is not on it."""
        smooth = self._regularity.differentiable(face.gap, where, "domain")
        if face.relation == "<":
            return smooth
        clear = (
            self._start.satisfies([below(0, face.gap)], "the start being off the edge")
            if self._start.is_given
            else _NO_REASON.finding
        )
        return every([smooth, clear]).only_sufficient()

    @cached_property
    def flow(self) -> Staying:
        if not self._domain:
            return Staying(HOLDS)
        if not self._start.inside or not self._objective.smooth:
            return Staying(self._start.inside and unknown("It needs `F` to be continuously differentiable."))
        reasons = []
        for face in self._faces:
            reasons.append(self._flow_off(face))
            if not reasons[-1]:
                return Staying(
                    every(
                        [self._start.inside, attempt(self._short_path.flow).only_sufficient(_NO_REASON.finding.reason)]
                    ).because("The flow's path is too short to reach the edge.")
                )
        return _together([Staying(self._start.inside), *reasons])

    def _flow_off(self, face: Condition) -> Staying:
        for potential, level in self._flow_levels:
            if barrier := self._barrier(face, potential, level, conditional=False):
                return barrier
        if not self._enclosure[1] and (inwards := self._inwards(face)):
            return inwards
        if self._potential.usable and not self._start.is_given:
            return self._barrier(face, self._potential.value, self._start.level, conditional=True)
        return _NO_REASON

    @finding
    def check(self) -> Finding:
        staying = self.flow
        if staying.conditions and not self._judge.example([below(0, PHI0), *staying.conditions]).finding.refuted:
            return _NO_REASON.finding
        shown = " and ".join(f"`{self._model.show.condition(condition)}`" for condition in staying.conditions)
        return (
            staying.finding.because(f"It holds if {shown}.")
            if shown
            else staying.finding.only_sufficient()
            if not self._start.inside.refuted
            else self._start.inside
        )

    def descent(self, step: Expr, may_shrink: bool) -> Staying:
        """For GD, if the potential falls along each step for as long as that is in the domain."""
        level, reasons = self._start.level, [Staying(self._start.inside)]
        if not self._start.inside:
            return reasons[0]
        shorter = step
        for face in self._faces:
            reason = self._barrier(face, self._potential.value, level, conditional=False)
            if not reason and not self._enclosure[1]:
                reason = self._descent_off(face, shorter, may_shrink)
            reason = reason or self._barrier(face, self._potential.value, level, conditional=True)
            if not reason:
                limit = self._short_path.descent()
                return self._limited(limit.finding, step, limit.value, may_shrink) if limit else _NO_REASON
            shorter = shorter if reason.step is None else reason.step
            reasons.append(reason)
        return replace(_together(reasons), step=shorter)

    def _limited(self, proof: Finding, step: Expr, limit: Expr, may_shrink: bool) -> Staying:
        ranges = self._setting.result_ranges(step, limit)
        if self._judge.holds(ranges, at_most(step, limit)):
            return Staying(proof, step=step)
        return (
            Staying(proof, step=limit) if may_shrink and self._judge.holds(ranges, at_most(limit, step)) else _NO_REASON
        )

    def lands(self, face: Condition, step: Expr, effort: Effort = Effort.NORMAL) -> Finding:
        """Every step from the level set, with its whole segment, keeps to this face."""
        level = self._start.level
        is_flat = isinstance(face, Comparison) and _is_polynomial(face.gap) and self._model.curvature(face.gap) == 0
        share, ranges = (S.One, []) if is_flat else (_SHARE, [at_most(0, _SHARE), at_most(_SHARE, 1)])
        moved = self._model.formulas.moving_to(self._model.here - self._objective.gradient.scaled(share * step))
        where = [*self._constants.level_set(level), *self._setting.result_ranges(step), *ranges]
        return self._judge.prove(where, mapped(face, moved), "each step staying in the domain", effort)

    def _descent_off(self, face: Condition, step: Expr, may_shrink: bool) -> Staying:
        reason = self._inwards(face).finding.reason if self._inwards(face) else ""
        if isinstance(face, Comparison) and "never nears" in reason and (trap := self._trap(face, step, may_shrink)):
            return trap
        for halvings in range(_HALVINGS if may_shrink and reason else 1):
            effort = Effort.NORMAL if reason and step.is_number else Effort.QUICK
            if lands := self.lands(face, step / 2**halvings, effort):
                return Staying(lands, step=step / 2**halvings)
        return _NO_REASON

    def _trap(self, face: Comparison, step: Expr, may_shrink: bool) -> Staying:
        """Theorem 4's step inequality, for minus the face as a second potential."""
        level = self._start.level
        where = list(self._constants.level_set(level))
        form, smooth = self._regularity.curvature(-face.gap, where, "domain")
        size, label = self._model.direction.squared_norm, "each step moving away from the edge"
        bend = self._constants.on_level(Wanted(label, (), (form,), size), level)
        fall = self._objective.descent(-face.gap)
        kappa = self._constants.on_level(Wanted(label, (), (self._objective.steepness,), fall), level)
        away = self._judge.prove(where, at_most(0, fall), label)
        if not (bend and kappa):
            return _NO_REASON
        proof = every([smooth, away, bend.finding, kappa.finding, self._off_face(face, where)])
        product = bend.value * kappa.value
        return self._limited(proof, step, step if product == 0 else tidy(2 / product), may_shrink)

    def one_step(self, step: Expr, effort: Effort) -> Finding:
        """A step that does not raise the potential ends in the domain."""
        level = self._start.level
        below_level = self._constants.level_set(level)[len(self._domain) :]
        label = "the level set lying in the domain"
        reasons = (
            self._judge.prove(below_level, face, label, Effort.QUICK) or self.lands(face, step, effort)
            for face in self._domain
        )
        return every([self._start.inside, *reasons]).only_sufficient()


def _is_polynomial(expr: Expr) -> bool:
    def is_plain(node: Expr) -> bool:
        if isinstance(node, Atom):
            return isinstance(node.meaning, Trace) and all(letter.meaning is None for letter in node.meaning.word)
        return node.is_Atom or node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and node.exp.p > 0)

    return all(map(is_plain, nodes(expr)))
