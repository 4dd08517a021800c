"""The checks on F and f themselves, and on the user's claims."""

from collections.abc import Iterator
from functools import cached_property

from sympy import Expr

from lyapsym.calculus.arrays import Array
from lyapsym.calculus.conditions import FALSE, Condition, at_most, below, equal, parts_of
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.formulas import Differentiated, Formula, moved
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Written
from lyapsym.logic.findings import HOLDS, Finding, every, finding, unknown
from lyapsym.logic.one_loss import Least, Undercut, has_many_rows
from lyapsym.logic.regularity import off_kinks
from lyapsym.logic.setting import Setting

ASSUMED = Finding("assumed", "A hypothesis of the spec.")


class Objective:
    variance_is_exact = True

    def __init__(self, setting: Setting) -> None:
        self.setting, self._model, self._decider = setting, setting.model, setting.decider
        self._regularity, self._domain = setting.regularity, setting.domain

    @cached_property
    def formula(self) -> Formula:
        return self.setting.function("F")

    @cached_property
    def written(self) -> Formula:
        """F, up to a constant, as the spec gives it."""
        return self.formula

    def given_minimum(self, found: Finding) -> Finding:
        """Adjusts a check in which F stands for F less its minimum. A known minimum changes nothing."""
        return found

    @property
    def value(self) -> Expr:
        return self.formula.value

    @cached_property
    def gradient(self) -> Point:
        return self._model.gradient(self.value)

    @cached_property
    def steepness(self) -> Expr:
        return self.gradient.squared_norm

    @cached_property
    def unsolved(self) -> list[Condition]:
        """The part of the domain where F > 0."""
        return [*self._domain, below(0, self.value)]

    @cached_property
    def solved(self) -> list[Condition]:
        """The rest of the domain."""
        return [*self._domain, (equal if self._non_negative else at_most)(self.value, 0)]

    def prove_where_solved(self, also: list[Condition], claim: Condition, label: str) -> Finding:
        return every([self._decider.prove([*self.solved, *also], claim, label), self._non_negative or HOLDS])

    def descent(self, expr: Expr) -> Expr:
        """How fast `expr` falls along the flow."""
        scale = expand(expr / self.value) if expr.is_Mul or expr.is_Add else expr / self.value
        if not self._model.moves(scale):
            return scale * self.steepness
        return along(expr, self.gradient)

    @finding
    def smooth(self) -> Finding:
        return self.smooth_formula

    @finding
    def smooth_formula(self) -> Finding:
        """That the formula is defined and C^1 on the domain. It needs no known minimum."""

        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(self.written, self._domain, "F")
            yield self._regularity.differentiable(self.written.value, self._domain, "F")

        return every(steps())

    @finding
    def smooth_samples(self) -> Finding:
        """Each sample loss is defined and C^1 on the domain."""
        regularity, sample = self._regularity, self.sample.value
        defined = regularity.defined(self.sample, self._domain, "F")
        smooth = regularity.for_all_noise(sample, self._domain, lambda x: regularity.differentiable(sample, x, "F"))
        return every([defined, smooth])

    @finding
    def sound(self) -> Finding:
        """All that the flow and GD need of F."""
        if not self._model.has_formula:
            return ASSUMED
        if self.enclosed is not None:
            return self.enclosed
        if self.smooth.refuted:
            return self.smooth
        return every([self.smooth, self._non_negative])

    @cached_property
    def enclosed(self) -> Finding | None:
        """What interval arithmetic says of a stated minimum, where the mean over the rows is too long to write out."""
        if not (self.setting.problem.minimum and has_many_rows(self.setting.problem)):
            return None
        if point := self.setting.hint("undercut", Undercut):
            return Finding("refuted", steps=point.finding.steps, witness=point.statement.witness)
        least = self.setting.hint("least", Least)
        is_above = least and least.statement.is_global and least.statement.low >= 0
        return least.finding.because("By interval arithmetic over the rows.") if is_above else None

    @finding
    def _non_negative(self) -> Finding:
        if not self._model.has_formula:
            return HOLDS
        return self._sign_of_samples() or self._decider.decide(self._domain, at_most(0, self.value), "`F >= 0`")

    def _sign_of_samples(self) -> Finding | None:
        """Tries to prove F >= 0 from f >= 0, as a mean can hide a sign that is plain in each sample."""
        problem = self.setting.problem
        if "F" in problem.functions or problem.minimum or self.value.is_polynomial():
            return None
        return self._decider.prove(self._domain, at_most(0, self.sample.value), "`f >= 0`", Effort.TRIVIAL)

    def given_gradient(self, result: Finding) -> Finding:
        """A statement about the gradient is proved only if that exists."""
        if result and not self.smooth:
            return unknown("It needs `F` to be defined and continuously differentiable.")
        return result

    @cached_property
    def sample(self) -> Formula:
        return self.setting.function("f")

    @cached_property
    def variance(self) -> Expr:
        """E|grad f - grad F|^2, for the mean of a batch."""
        noise = self._model.gradient(self.sample.value) - self.gradient
        return self._model.mean(noise.squared_norm) / self.batch

    @finding
    def variance_premise(self) -> Finding:
        return self.sample_gradient

    @cached_property
    def batch(self) -> Expr:
        return self.setting.batch

    @finding
    def unbiased(self) -> Finding:
        if "f" not in self.setting.problem.functions:
            return HOLDS

        def steps() -> Iterator[Finding]:
            sample = self.sample
            yield self.sample_gradient
            mean = self._model.formulas.mean(Formula(Array.single(along(sample.value, self._model.direction))))
            yield self._regularity.defined(mean, self._domain, "E[grad(f)]")
            same = equal(mean.value.only, along(self.written.value, self._model.direction))
            smooth_there = off_kinks(self.written.value, *([] if self.sample_gradient else [mean.value.only]))
            yield self._decider.decide(self._domain, same, "`E[grad(f)] == grad(F)`", smooth_there)

        return every(steps())

    @finding
    def sample_gradient(self) -> Finding:
        """f is defined, and has a gradient almost surely."""
        defined = self._regularity.defined(self.sample, self._domain, "f")
        return defined and every(
            [defined, self._regularity.almost_surely_differentiable(self.sample.value, self._domain)]
        )

    @finding
    def check(self) -> Finding:
        if not self._model.has_formula and "f" not in self.setting.problem.functions:
            return ASSUMED
        return every([self.sound, self.unbiased]) if self.enclosed is None else self.enclosed

    @finding
    def minimizer(self) -> Finding:
        point = self._model.formulas.minimizer
        if not self._model.has_formula or point is None:
            return ASSUMED
        move = self._model.formulas.moving_to(point)
        own = self.setting.demands(item.expr for item in self.setting.problem.minimizer)
        there = Formula(move(self.value), (*own, *moved(self.formula.demands, move)))
        defined = self._regularity.defined(there, [], "minimizer")
        return every([defined, self._decider.decide([], equal(there.value, 0), "`F == 0` at the minimizer")])

    def claim(self, written: Written) -> Finding:
        formula = self._model.formulas(written.expr)
        where, exact = [*self._domain, *self._model.support(parts_of(formula.value))], []
        try:
            defined = self._regularity.defined(formula, self._domain, "claim")
        except Unsupported as limit:
            # It can still be refuted at a point where its value is beyond doubt, whatever the noise.
            defined = unknown(str(limit))
            exact = [
                c for d in formula.doubts for c in (d.off_kinks if isinstance(d, Differentiated) else [d.condition])
            ]
            if FALSE in exact or self._model.noises_in(parts_of(*exact)):
                return defined
        if defined.refuted:
            return defined
        return every([defined, self._decider.decide(where, formula.value, "the claim", exact, cite=True)])
