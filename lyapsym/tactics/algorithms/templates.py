"""The program for a potential whose coefficients are unknown: its start, its step and its end, at several k."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from flint import fmpq

from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr
from lyapsym.language.procedure import Aim
from lyapsym.language.tree import FACTOR, unparse
from lyapsym.language.typed_text import number, under
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.obligations import Case, Known, Obligation, Place, Posed, Task
from lyapsym.logic.algorithms.ratios import Field, Ratio, Scalar
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.programs import Affine, Draft, Program

_MOMENTS = (0, 1, 2, 4, 12, 100)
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
        )


@dataclass
class Template:
    context: MethodContext
    known: Known
    aim: Aim
    draft: Draft = field(default_factory=lambda: Draft(Field()))
    parts: dict[Hashable, tuple[Expr | None, Callable[[Scalar], Scalar], Callable[[Scalar], Scalar]]] = field(
        default_factory=dict
    )
    """For each unknown: its feature or None for 1, the function of the clock that multiplies it, and its rate."""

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

    def posed(self, place: Place, clock: int | None = None) -> Posed | None:
        """None where the spec rules out this value of the clock."""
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
        self.draft.add(posed, whole, is_sharp=self.is_sharp)
        self.scalars.pins = {}

    is_sharp: bool = False

    def _potential(self, posed: Posed, sign: Scalar) -> dict[Hashable, Real]:
        clock = posed.frame.clock
        return {
            x: self.value(posed, feature).times(sign * shape(clock)) for x, (feature, shape, _) in self.parts.items()
        }

    def start(self, first: Affine) -> None:
        if posed := self.posed("start"):
            self.add(posed, "start", self._potential(posed, -ONE), (first, Real.of(ONE)))

    def step(self, factor: Scalar, gain: Schedule | None, is_sampled: bool) -> None:
        """In a flow, `factor` is the rate at which the potential falls."""
        is_flow = self.context.method.is_flow
        for posed in filter(None, (self.posed("step", k) for k in (_MOMENTS if is_sampled else [None]))):
            goal, clock = self._potential(posed, -factor if is_flow else factor), posed.frame.clock
            for name, (feature, shape, rate) in self.parts.items():
                later = self.value(posed, feature, "rate" if is_flow else "next").times(shape(clock + (not is_flow)))
                goal[name] -= later + self.value(posed, feature).times(rate(clock)) if is_flow else later
            spent = [(gain(clock), self.value(posed, self.measure).times(-ONE))] if gain else []
            self.add(posed, "step", goal, *spent)

    def end(self, weight: Schedule | None, offset: Callable[[Posed], Affine], is_sampled: bool) -> None:
        is_sampled = is_sampled and not self.context.method.uses_horizon
        before = len(self.draft.blocks)
        for moments in (_MOMENTS[1:] if is_sampled else (), [None]):
            for posed in filter(None, (self.posed("end", k) for k in moments if len(self.draft.blocks) == before or k)):
                spent = [(weight(posed.frame.clock), self.value(posed, self.measure).times(-ONE))] if weight else []
                self.add(posed, "end", self._potential(posed, ONE), (offset(posed), Real.of(ONE)), *spent)

    @property
    def uses_clock(self) -> bool:
        """Whether the step, what is known of it, or a feature does."""
        method, features = self.context.method, [feature for feature, _, _ in self.parts.values() if feature]
        choices = [condition.expr for choice in method.choices for condition in choice.conditions]
        laws = [argument for random in self.context.problem.randoms for argument in random.arguments]
        step = [update.expr for update in method.updates.values()]
        return method.clock in names_in(*step, *choices, *laws, *self.known.conditions, *features, self.measure)

    def solved(self, program: Program) -> tuple[str, Scalar]:
        """The text of the potential without its constant, and that constant."""
        clock, sums = self.scalars.variable(self.context.method.clock), dict[Expr | None, Scalar]()
        fixed: Scalar = fmpq(0)
        for name, (feature, shape, _) in self.parts.items():
            if feature is None and shape(clock) == 1:
                fixed += program.value(name)
            else:
                sums[feature] = sums.get(feature, fmpq(0)) + program.value(name) * shape(clock)
        return self.written(sums), fixed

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
