"""The program for a potential whose coefficients are unknown: its start, its step and its end, at several k."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr
from lyapsym.language.procedure import Aim
from lyapsym.language.tree import FACTOR, unparse
from lyapsym.language.typed_text import number, under
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Real, key_of
from lyapsym.logic.algorithms.obligations import Case, Known, Obligation, Place, Posed, Task
from lyapsym.logic.algorithms.ratios import Field, Ratio, Scalar, by_powers, polynomials
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.programs import MOST_FACTS_OF_A_SEARCH, Affine, Draft, Program

_MOMENTS = (0, 1, 2, 4, 12, 100)
Moments = Literal["one", "powers", "samples"]
"""How a program covers every k: it has none; each power of k has an inequality; or it tries a few."""
Schedule = Callable[[Scalar], Affine]
"""A function of the clock, in which unknowns may stand."""


@dataclass(frozen=True)
class Candidate:
    """The data of `potential_bound`."""

    potential: str
    first: str
    weight: str = "1"
    offset: str = "0"
    factor: str = "1"
    envelope: str = ""
    bound: str = ""
    base: int = 0

    @property
    def data(self) -> tuple[str, ...]:
        return (
            self.bound,
            self.potential,
            self.factor,
            self.first,
            self.envelope or self.first,
            self.weight,
            self.offset,
            str(self.base),
        )


@dataclass
class Template:
    context: MethodContext
    known: Known
    aim: Aim
    moments: Moments
    base: int
    """The step at which the induction starts."""
    deadline: float
    draft: Draft = field(default_factory=lambda: Draft(Field(), MOST_FACTS_OF_A_SEARCH))
    parts: dict[Hashable, tuple[Expr | None, Callable[[Scalar], Scalar], Callable[[Scalar], Scalar]]] = field(
        default_factory=dict
    )
    """For each unknown: its feature or None for 1, the function of the clock that multiplies it, and its rate."""
    is_gauged: bool = False
    """Only numbers are sought of it, for which the facts that others imply are a burden."""

    @property
    def scalars(self) -> Field:
        return self.draft.scalars

    @cached_property
    def measure(self) -> Expr:
        return quantity_of(self.aim)[0]

    def text(self, value: Scalar) -> str:
        return spell(self.scalars.term(value))

    def include(self, features: Sequence[Expr | None], degree: int, lowest: int = 0) -> list[str]:
        added = []
        for power in range(lowest, degree + 1):
            for place, feature in enumerate(features):
                cost = (
                    (1 + place / len(features) + power / 2 + (feature is not None and feature.op == "dot"))
                    if feature
                    else 0.1
                )
                added.append(self.draft.free(f"u{len(self.parts)}", cost))
                self.parts[added[-1]] = feature, _power(self.scalars, power), _power(self.scalars, power - 1, power)
        return added

    def include_growth(self, growth: Scalar) -> None:
        """A sum of noise terms may grow as the bound does, like a root or a logarithm of T."""
        name = self.draft.free(f"u{len(self.parts)}", 0.1)
        is_log = self.scalars.term(growth).op == "log" and not self.base
        self.parts[name] = None, lambda k: at(self.scalars, growth, "T", k + is_log), lambda k: fmpq(0)

    def posed(self, place: Place, clock: int | None = None) -> Posed | None:
        """None where the spec rules out this value of the clock."""
        if time.time() > self.deadline:
            raise Unsupported("The time ran out.")
        name = "T" if place == "end" else self.context.method.clock
        pins = () if clock is None else ((name, terms.num(clock)),)
        self.scalars.pins = {}
        asked = Obligation(place, number(0), "", Known() if place == "start" else self.known)
        posed = self.context.poser.opening(Task(asked, case=Case(pins)), self.scalars)
        is_allowed = all(h.names or truth(h) for h in posed.scene.hypotheses)
        return posed if is_allowed and clock in (None, posed.frame.clock) else None

    def value(self, posed: Posed, feature: Expr | None, op: str = "") -> Real:
        """With `op`, after a step or its rate."""
        if feature is None:
            return Real.of(fmpq(op != "rate"))
        node = under(op, feature) if op else feature
        if op == "next" and self.context.method.draws:
            node = under("expect", node)
        real, in_mean = posed.stage.opened(posed.stage.value(node, posed.frame))
        posed.in_mean |= in_mean
        return real

    def add(self, posed: Posed, place: Place, goal: Mapping[Hashable, Real], *scaled: tuple[Affine, Real]) -> None:
        whole = dict(goal)
        for affine, real in scaled:
            whole |= {name: whole.get(name, Real()) + real.times(x) for name, x in affine.items()}
        posed.finish(self.known.in_domain and (place != "start" or not self.context.problem.start))
        is_split = self.moments != "one" and place in ("step", "end")
        parts = self._by_powers(whole, posed.frame.clock, place == "end" or self.base > 0) if is_split else [whole]
        for part in parts[-1:] if self.moments == "samples" else parts:
            self.draft.add(posed, part, is_sharp=(len(self.parts) > 6 or self.is_gauged) and not self._has_params)
        self.scalars.pins = {}

    @property
    def _has_params(self) -> bool:
        """Whether a class's curvature is a formula, so that the sharp inequality may need cases."""
        classes = [
            *self.context.problem.classes,
            *(c for x in self.context.method.unknowns.values() for c in x.classes),
        ]
        return any(names_in(*item.constants) for item in classes if item.name == "strongly_convex")

    def _by_powers(self, goal: Mapping[Hashable, Real], clock: Scalar, from_one: bool) -> list[Mapping[Hashable, Real]]:
        """Its coefficients in the clock, which may be counted from 1."""
        if not isinstance(clock, Ratio):
            return [goal]
        (counted,) = self.scalars.names(clock)
        parts: dict[int, dict[Hashable, Real]] = defaultdict(lambda: defaultdict(Real))
        for name, real in goal.items():
            for key, value in real.items():
                moved = (
                    at(self.scalars, value, counted, clock + 1)
                    if from_one and not self.context.method.is_flow
                    else value
                )
                top, bottom = polynomials(moved)
                for power, part in enumerate(by_powers(top, clock.places[0])):
                    if not part.is_zero():
                        parts[power][name][key] = self.scalars.ratio(part, bottom)
        return [parts[power] for power in sorted(parts)]

    def _potential(self, posed: Posed, sign: Scalar) -> dict[Hashable, Real]:
        clock = posed.frame.clock
        return {
            x: self.value(posed, feature).times(sign * shape(clock)) for x, (feature, shape, _) in self.parts.items()
        }

    def start(self, first: Affine, gain: Schedule | None = None) -> None:
        if posed := self.posed("start"):
            goal = self._later(posed, {}) if self.base else self._potential(posed, -ONE)
            self.add(posed, "start", goal, (first, Real.of(ONE)), *self._spent(posed, gain if self.base else None))

    def step(self, factor: Scalar, gain: Schedule | None) -> None:
        """In a flow, `factor` is the rate at which the potential falls."""
        moments = [*_MOMENTS[self.base :], *self._far] if self.moments == "samples" else [None]
        for posed in filter(None, (self.posed("later" if self.base else "step", k) for k in moments)):
            now = self._potential(posed, -factor if self.context.method.is_flow else factor)
            self.add(posed, "step", self._later(posed, now), *self._spent(posed, gain))

    def _spent(self, posed: Posed, gain: Schedule | None) -> list[tuple[Affine, Real]]:
        return [(gain(posed.frame.clock), self.value(posed, self.measure).times(-ONE))] if gain else []

    def _later(self, posed: Posed, now: Mapping[Hashable, Real]) -> dict[Hashable, Real]:
        """`now`, less the potential after a step, or less its rate."""
        goal, clock, is_flow = {}, posed.frame.clock, self.context.method.is_flow
        for name, (feature, shape, rate) in self.parts.items():
            later = self.value(posed, feature, "rate" if is_flow else "next").times(shape(clock + (not is_flow)))
            later += self.value(posed, feature).times(rate(clock)) if is_flow else Real()
            goal[name] = now.get(name, Real()) - later
        return goal

    def end(self, weight: Schedule | None, offset: Schedule) -> None:
        before, is_sampled = len(self.draft.blocks), self.moments == "samples" and not self.context.method.uses_horizon
        for clock in _MOMENTS[1:] if is_sampled else ():
            self._end_at(clock, weight, offset, "end")
        if self.moments != "samples" or (self._far and len(self.draft.blocks) > before):
            self._end_at(None, weight, offset, "end")
        elif len(self.draft.blocks) == before:
            self._end_at(None, weight, offset, "run")

    def _end_at(self, clock: int | None, weight: Schedule | None, offset: Schedule, place: Place) -> None:
        if posed := self.posed("end", clock):
            spent = [(weight(posed.frame.clock), self.value(posed, self.measure).times(-ONE))] if weight else []
            self.add(posed, place, self._potential(posed, ONE), (offset(posed.frame.clock), Real.of(ONE)), *spent)

    @property
    def _far(self) -> list[None]:
        """Beside the samples, the highest power of k, where all is a polynomial in it."""
        features = [feature for feature, _, _ in self.parts.values() if feature]
        return [None] * (not self.uses_clock(features) and all(atom.op == "var" for atom in self.scalars.atoms))

    @property
    def is_linear(self) -> bool:
        """Whether a step is a sum of vectors with coefficients that are known in advance."""
        posed = self.posed("step")
        frame = posed and posed.stage.outcomes(posed.frame)[0][1]
        steps = [posed.stage.value(x.expr, frame) for x in self.context.method.updates.values() if posed and frame]
        return not any(key_of(name) for step in steps for x in step.values() for name in self.scalars.names(x))

    def uses_clock(self, features: Sequence[Expr]) -> bool:
        """Whether the step, what is known of it, or a feature does."""
        method = self.context.method
        choices = [condition.expr for choice in method.choices for condition in choice.conditions]
        laws = [argument for random in self.context.problem.randoms for argument in random.arguments]
        step = [update.expr for update in method.updates.values()]
        return method.clock in names_in(*step, *choices, *laws, *self.known.conditions, *features, self.measure)

    def sums(self, program: Program) -> dict[Expr | None, Scalar]:
        """The coefficient of each feature."""
        clock, sums = self.scalars.variable(self.context.method.clock), dict[Expr | None, Scalar]()
        for name, (feature, shape, _) in self.parts.items():
            sums[feature] = sums.get(feature, fmpq(0)) + program.value(name) * shape(clock)
        return sums

    def solved(self, program: Program) -> tuple[str, Scalar]:
        """The text of the potential without its constant, and that constant."""
        sums = self.sums(program)
        levels = (x for x, (feature, shape, _) in self.parts.items() if feature is None and shape(fmpq(2)) == 1)
        fixed = sum(map(program.value, levels), fmpq(0))
        return self.written(sums | {None: sums.get(None, fmpq(0)) - fixed}), fixed

    def written(self, sums: Mapping[Expr | None, Scalar]) -> str:
        text = ""
        for feature, value in ((feature, value) for feature, value in sums.items() if value):
            is_negative = self.text(value).startswith("-")
            factor = self.text(-value if is_negative else value)
            factor = f"({factor})" if self.scalars.term(-value if is_negative else value).op == "add" else factor
            named = feature and unparse(self.context.poser.write.node(feature), FACTOR)
            product = factor if not named else named if factor == "1" else f"{factor}*{named}"
            text += f" {'-' if is_negative else '+'} {product}"
        return text.removeprefix(" + ").strip() or "0"


def _power(scalars: Field, power: int, times: int = 1) -> Callable[[Scalar], Scalar]:
    return lambda clock: times * scalars.power(clock, fmpq(power)) if times else fmpq(0)


def at(scalars: Field, value: Scalar, name: str, other: Scalar) -> Scalar:
    """With another value for a name."""
    if not isinstance(value, Ratio):
        return value
    return scalars.of(terms.substitute(scalars.term(value), {terms.var(name): scalars.term(other)}))
