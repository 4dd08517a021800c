"""The one-step form: an inequality proved for a whole step w+ = w - eta grad F(w) from S(Phi0) into the domain.

If Phi(w+) <= Phi(w) - a g(F(w)), then mean g <= Phi0/(a T). If Phi(w+) <= q Phi(w), then Phi(w_T) <= q^T Phi0.
"""

from collections.abc import Iterator, Sequence

from sympy import Expr, S

from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.model import Model
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.terms import approximately, from_term
from lyapsym.calculus.words import Atom, Trace
from lyapsym.kernel.goal import Effort
from lyapsym.kernel.terms import variables
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.potential import Potential
from lyapsym.prove.atoms import is_transcendental
from lyapsym.tactics.constants import EVERYWHERE, Constants
from lyapsym.tactics.estimate.child_tasks import LineSearch
from lyapsym.tactics.estimate.envelope import STEP
from lyapsym.tactics.flow import HEIGHT
from lyapsym.tactics.inference import Bound, Wanted, apply
from lyapsym.tactics.region import Region
from lyapsym.tactics.results import FLOOR, LINEAR, RECIPROCAL, Result, contraction_factor, positive, through_height

_THEOREM = "Theorem 4 (one step)"
_LEAST_GAIN, _GAIN_WORTH_EFFORT = 1.25, 2.0
"""Factors by which a measured step would beat the rate of Theorem 4."""
_HIGHEST_DEGREES = {1: 64, 2: 12, 3: 6, 4: 6}
"""Of the potential after a step, by the number of coordinates. Beyond them a proof takes too long for its gain."""


def after_step(potential: Potential, step: Expr) -> Expr:
    model = potential.setting.model
    return model.at(potential.value, model.here - potential.objective.gradient.scaled(step))


class OneStep:
    def __init__(self, constants: Constants, region: Region, step: Expr) -> None:
        self._constants, self._region, self._step = constants, region, step
        self._potential, self._setting = constants.potential, constants.potential.setting
        self._level = constants.start.level
        self.fall = self._potential.value - after_step(self._potential, step)

    def _multiple(
        self, quantity: Expr, label: str, likely: Sequence[Expr], effort: Effort, infers: bool = True
    ) -> Bound | None:
        """An h > 0 with `quantity <= h * fall` on the level set, where the step also lands in the domain."""
        constants, inference = self._constants, self._setting.inference
        where = constants.level_set(self._level if self._setting.domain or self._level.is_number else EVERYWHERE)
        bound = inference.first_proved(Wanted(label, where, (quantity,), self.fall), likely, effort)
        if infers and not bound:
            bound = constants.on_level(Wanted(label, (), (quantity,), self.fall), self._level, effort)
        if bound is None or bound.value == 0:
            return None
        premises = every([bound.finding, self._never_rises(bound.value), self._region.one_step(self._step, effort)])
        return Bound(bound.value, every([self._potential.usable, premises])) if premises else None

    def _never_rises(self, multiple: Expr) -> Finding:
        """A positive constant multiple shows this. One that grows with the level may be 0 where Phi is."""
        decider, ranges = self._setting.decider, self._setting.result_ranges(multiple)
        if not ranges:
            return decider.prove(ranges, below(0, multiple), "the sign of a constant")
        where = [*self._constants.level_set(self._level), at_most(self._potential.value, 0)]
        return decider.prove(where, at_most(0, self.fall), "a step not raising `Phi` from 0")

    def mean(self, likely_gains: Sequence[Expr], effort: Effort) -> Iterator[Result]:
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

    def last(self, likely_factors: Sequence[Expr], effort: Effort, infers: bool = True) -> Iterator[Result]:
        label = "`Phi(w_next) <= q*Phi`"
        bound = self._multiple(
            self._potential.value, label, [tidy(1 / (1 - q)) for q in likely_factors], effort, infers
        )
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


def one_step_results(constants: Constants, region: Region, earlier: Sequence[Result]) -> Iterator[Result]:
    """`earlier` holds what Theorem 4 gave by way of Taylor's theorem."""
    setting = constants.potential.setting
    classes, own = setting.decider.classes, setting.own_step
    smoothness, mu = classes.constant("smooth"), classes.constant("strongly_convex")
    descents = [result for result in earlier if result.algorithm == "gd"]
    linear = next((result for result in descents if result.speed == LINEAR), None)
    if own is not None and not own.has(setting.steps) and setting.decider.holds([], below(0, own)):
        form, effort = OneStep(constants, region, own), Effort.QUICK if descents else Effort.NORMAL
        known = [(1 - own * c) ** 2 for c in (mu, smoothness) if mu is not None and smoothness is not None]
        is_small = not setting.model.has_formula or _is_quadratic(constants) or effort_for_step(constants.potential)
        last = list(form.last(known, effort)) if not descents or (linear and is_small) else []
        yield from last
        if not setting.model.has_formula or not (last or descents):
            yield from form.mean([own], effort)
    elif own is None and classes.is_convex and smoothness is not None and _is_explicit(constants):
        yield from OneStep(constants, region, 1 / smoothness).mean([1 / smoothness], Effort.QUICK)
        if mu is not None:
            yield from _balanced(constants, region, mu, smoothness, Effort.NORMAL)
    elif own is None and linear and setting.model.has_formula:
        yield from _improved(constants, region, linear)


def _is_quadratic(constants: Constants) -> bool:
    potential, model = constants.potential, constants.potential.setting.model
    return degree(potential.value, model) == degree(potential.objective.value, model) == 2


def _balanced(constants: Constants, region: Region, least: Expr, greatest: Expr, effort: Effort) -> Iterator[Result]:
    """The step that shrinks the flattest and the steepest direction alike."""
    factor = tidy(((greatest - least) / (greatest + least)) ** 2)
    return OneStep(constants, region, tidy(2 / (greatest + least))).last([factor], effort, infers=False)


def _improved(constants: Constants, region: Region, linear: Result) -> Iterator[Result]:
    """A longer step than that of a linear result, where that gains enough and the inequality is small enough."""
    potential, level, known = constants.potential, constants.start.level, linear.constants
    setting, least, greatest = potential.setting, tidy(known["mu"] / 2), tidy(known["rho_bar"] * known["kappa"])
    if least == greatest:
        return
    if _is_quadratic(constants):
        yield from _balanced(constants, region, least, greatest, Effort.QUICK)
        return
    if linear.step is None or not (linear.step * least).is_number or (most := effort_for_step(potential)) is None:
        return
    where = constants.level_set(level if level.is_number else EVERYWHERE)
    posed = setting.inference.envelope(Wanted("", where, (after_step(potential, from_term(STEP)),), potential.value))
    best = posed and setting.evidence.measure(posed[0], LineSearch(approximately(linear.step)))
    if isinstance(best, tuple):
        step, factor = map(from_term, best)
        known_factor = max(approximately(1 - known["a"] * known["mu"]), 0.0)
        if factor < known_factor**_LEAST_GAIN:
            effort = most if factor < known_factor**_GAIN_WORTH_EFFORT else Effort.QUICK
            yield from OneStep(constants, region, step).last([factor], effort, infers=False)


def effort_for_step(potential: Potential) -> Effort | None:
    """What the inequality for a whole step deserves, by its size. None where it has params, or is out of reach."""
    model, objective = potential.setting.model, potential.objective.value
    posed = model.has_coordinates and potential.setting.inference.envelope(Wanted("", (), (potential.value, objective)))
    if not posed or posed[0].params:
        return None
    before, after = posed[0].quantities[0], degree(potential.value, model) * (degree(objective, model) - 1)
    if after > _HIGHEST_DEGREES.get(len(variables(*posed[0].quantities)), 0):
        return None
    return Effort.QUICK if is_transcendental(before) else Effort.NORMAL


def degree(expr: Expr, model: Model) -> int:
    """In the vars. Whatever is no polynomial counts as a quartic."""
    if not model.moves(expr):
        return 0
    if isinstance(expr, Atom) and isinstance(expr.meaning, Trace):
        return sum(letter.upright in model.variable_keys for letter in expr.meaning.word) or 4
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(degree(part, model) for part in expr.args)
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(expr.exp.p) * degree(expr.base, model)
    return 1 if expr.is_Symbol else 4
