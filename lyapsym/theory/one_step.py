"""The one-step form: an inequality proved for a whole step w+ = w - eta grad F(w) from S(Phi0) into the domain.

If Phi(w+) <= Phi(w) - a g(F(w)), then mean g <= Phi0/(a T). If Phi(w+) <= q Phi(w), then Phi(w_T) <= q^T Phi0.
"""

from collections.abc import Iterator, Sequence

from sympy import Expr, S

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.simplify import tidy
from lyapsym.prove.prover import Effort
from lyapsym.theory.constants import Constants
from lyapsym.theory.findings import Finding, every
from lyapsym.theory.flow import HEIGHT
from lyapsym.theory.inference import Bound, Wanted, apply
from lyapsym.theory.region import Region
from lyapsym.theory.results import FLOOR, RECIPROCAL, Result, contraction_factor, positive, through_height

_THEOREM = "Theorem 4 (one step)"


class OneStep:
    def __init__(self, constants: Constants, region: Region, step: Expr) -> None:
        self._constants, self._region, self._step = constants, region, step
        self._potential, self._setting = constants.potential, constants.potential.setting
        self._level, model = constants.start.level, self._setting.model
        after = model.here - self._potential.objective.gradient.scaled(step)
        self.fall = self._potential.value - model.at(self._potential.value, after)

    def _multiple(self, quantity: Expr, label: str, likely: Sequence[Expr], effort: Effort) -> Bound | None:
        """An h > 0 with `quantity <= h * fall` on the level set, where the step also lands in the domain."""
        constants, inference = self._constants, self._setting.inference
        where = constants.level_set(self._level if self._setting.domain or self._level.is_number else S.Infinity)
        bound = inference.first_proved(Wanted(label, where, (quantity,), self.fall), likely, effort)
        bound = bound or constants.on_level(Wanted(label, (), (quantity,), self.fall), self._level, effort)
        if bound is None or bound.value == 0:
            return None
        premises = every([bound.finding, self._never_rises(bound.value), self._region.one_step(self._step)])
        return Bound(bound.value, every([self._potential.usable, premises])) if premises else None

    def _never_rises(self, multiple: Expr) -> Finding:
        """A positive constant multiple shows this. One that grows with the level may be 0 where Phi is."""
        judge, ranges = self._setting.judge, self._setting.result_ranges(multiple)
        if self._level.is_number and self._setting.model.has_coordinates:
            return judge.prove(ranges, below(0, multiple), "the sign of a constant")
        where = [*self._constants.level_set(self._level), at_most(self._potential.value, 0)]
        return judge.prove(where, at_most(0, self.fall), "a step not raising `Phi` from 0")

    def mean(self, likely_gains: Sequence[Expr] = (), effort: Effort = Effort.NORMAL) -> Iterator[Result]:
        progress = apply(self._potential.g.value, self._potential.objective.value)
        label = "`Phi(w_next) <= Phi - a*g(F)`"
        if bound := self._multiple(progress, label, [1 / gain for gain in likely_gains], effort):
            proof = (f"A step from `S(Phi0)` satisfies {label}.", "Summing over the steps gives the bound.")
            value, constants = (
                tidy(self._level * bound.value) / self._setting.steps,
                {"Phi0": self._level, "a": tidy(1 / bound.value)},
            )
            yield Result(
                "gd",
                _THEOREM,
                self._step,
                "mean_g",
                value,
                RECIPROCAL,
                bound.finding,
                proof,
                constants,
                positive(bound.value),
            )

    def last(self, likely_factors: Sequence[Expr] = (), effort: Effort = Effort.NORMAL) -> Iterator[Result]:
        label = "`Phi(w_next) <= q*Phi`"
        bound = self._multiple(self._potential.value, label, [tidy(1 / (1 - q)) for q in likely_factors], effort)
        if not (bound and (height := self._constants.height(self._level))):
            return
        factor = contraction_factor(self._setting, 1 - 1 / bound.value)
        value, speed = through_height(height.value, self._level * factor**self._setting.steps, S.Zero)
        if speed != FLOOR:
            proof = (f"A step from `S(Phi0)` satisfies {label}, so `Phi(w_T) <= q^T*Phi0`.", HEIGHT)
            constants = {"Phi0": self._level, "q": factor, "Z(z)": height.value}
            finding = every([bound.finding, height.finding])
            yield Result(
                "gd", _THEOREM, self._step, "last_F", value, speed, finding, proof, constants, positive(bound.value)
            )


def _is_explicit(constants: Constants) -> bool:
    """A potential that is made of F gains little from a class's one-step inequality, and its goals are far larger."""
    return constants.potential.objective.value not in constants.potential.value.free_symbols


def one_step_results(constants: Constants, region: Region) -> Iterator[Result]:
    setting = constants.potential.setting
    classes, own = setting.judge.classes, setting.own_step
    smoothness, mu = classes.constant("smooth"), classes.constant("strongly_convex")
    if own is not None and not own.has(setting.steps) and setting.judge.holds([], below(0, own)):
        form = OneStep(constants, region, own)
        known = [(1 - own * c) ** 2 for c in (mu, smoothness) if mu is not None and smoothness is not None]
        yield from list(form.last(known)) or form.mean([own])
    elif own is None and classes.is_convex and smoothness is not None and _is_explicit(constants):
        yield from OneStep(constants, region, 1 / smoothness).mean([1 / smoothness], Effort.QUICK)
        if mu is not None:
            factor = ((smoothness - mu) / (smoothness + mu)) ** 2
            yield from OneStep(constants, region, 2 / (smoothness + mu)).last([factor])
