"""The checks on F and f themselves, and on the user's claims."""

from collections.abc import Callable, Iterator
from functools import cached_property

import sympy
from sympy import Expr

from lyapsym.calculus.conditions import FALSE, Condition, all_of, at_most, below, equal, nonzero, parts_of
from lyapsym.calculus.derivatives import along, differentiate
from lyapsym.calculus.formulas import Differentiated, Formula, moved
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import all_parts
from lyapsym.kernel.goal import Effort
from lyapsym.language.problem import Written
from lyapsym.logic.classes import POINTWISE, Jet, curvature_range, pointwise_condition
from lyapsym.logic.findings import HOLDS, Finding, every, finding, unknown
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
        return self._model.formulas.function("F")

    @cached_property
    def written(self) -> Formula:
        """F, up to a constant, as the spec gives it."""
        return self.formula

    def known_at_start(self, point: Point | None, start: list[Condition]) -> tuple[list[Condition], Finding]:
        """What else is known of F there."""
        return [], HOLDS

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

    def descent(self, expr: Expr) -> Expr:
        """How fast `expr` falls along the flow."""
        scale = expand(expr / self.value) if expr.is_Mul or expr.is_Add else expr / self.value
        if not self._model.moves(scale):
            return scale * self.steepness
        return along(expr, self.gradient)

    @finding
    def smooth(self) -> Finding:
        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(self.formula, self._domain, "F")
            yield self.derivatives_exist(self.formula)
            yield self._regularity.differentiable(self.value, self._domain, "F")

        return every(steps())

    @finding
    def sound(self) -> Finding:
        """All that the flow and GD need of F."""
        if not self._model.has_formula:
            return ASSUMED
        if self.smooth.refuted:
            return self.smooth
        sign = self._sign_of_samples() or self._decider.decide(self._domain, at_most(0, self.value), "`F >= 0`")
        return every([self.smooth, sign])

    def _sign_of_samples(self) -> Finding | None:
        """A mean can hide a sign that is plain in each sample."""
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
        return self._model.formulas.function("f")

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
        written = self.setting.problem.batch
        return self._model.formulas.scalar(written.expr).value if written else sympy.S.One

    def _with_noise(
        self, formula: Formula, where: list[Condition], decide: Callable[[list[Condition]], Finding]
    ) -> Finding:
        """For all values of the noise, or else for those that it takes."""
        result = decide(where)
        support = [] if result else self._model.support(all_parts(formula.value))
        return decide([*where, *support]) if support else result

    @finding
    def unbiased(self) -> Finding:
        if "f" not in self.setting.problem.functions:
            return HOLDS

        def steps() -> Iterator[Finding]:
            sample = self.sample
            yield self.sample_gradient
            slope = along(sample.value, self._model.direction)
            same = equal(self._model.mean(slope), along(self.written.value, self._model.direction))
            yield self._decider.decide(self._domain, same, "`E[grad(f)] == grad(F)`", off_kinks(self.written.value))

        return every(steps())

    @finding
    def sample_gradient(self) -> Finding:
        """f is defined, and has a gradient almost surely."""
        defined = self._regularity.defined(self.sample, self._domain, "f")
        return every([defined, self._sample_gradient_exists()]) if defined else defined

    def _sample_gradient_exists(self) -> Finding:
        continuous = [k for noise in self._model.formulas.noises if noise.is_continuous for k in noise.keys]

        def is_hit_with_probability_zero(test: Expr) -> bool:
            slopes = (differentiate(test, key) for key in continuous if isinstance(key, sympy.Symbol))
            return any(
                slope != 0 and not slope.has(*continuous) and self._decider.holds(self._domain, nonzero(slope))
                for slope in slopes
            )

        spread = all_of(
            nonzero(noise.arguments[1] - noise.arguments[0])
            for noise in self._model.formulas.noises
            if noise.distribution == "uniform"
        )
        ignored = is_hit_with_probability_zero if self._decider.holds([], spread) else lambda test: False
        exists = self._with_noise(
            self.sample,
            self._domain,
            lambda where: self._regularity.differentiable(self.sample.value, where, "f", ignored),
        )
        if all(noise.is_listed for noise in self._model.formulas.noises):
            return exists
        return exists.only_sufficient("`grad(f)` could not be shown to exist almost surely.")

    @finding
    def check(self) -> Finding:
        if not self._model.has_formula and "f" not in self.setting.problem.functions:
            return ASSUMED
        return every([self.sound, self.unbiased])

    @finding
    def minimizer(self) -> Finding:
        point = self._model.formulas.minimizer
        if not self._model.has_formula or point is None:
            return ASSUMED
        move = self._model.formulas.moving_to(point)
        guards = [guard for item in self.setting.problem.minimizer for guard in self._model.formulas(item.expr).guards]
        there = Formula(move(self.value), (*guards, *moved(self.formula.demands, move)))
        defined = self._regularity.defined(there, [], "minimizer")
        return every([defined, self._decider.decide([], equal(there.value, 0), "`F == 0` at the minimizer")])

    def class_claim(self, index: int) -> Finding:
        """All but that the infimum is 0."""
        name, constants, text = self._decider.classes.declared[index]
        where = self._domain if name in POINTWISE else []

        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(self.formula, where, "F")
            yield self._regularity.differentiable(self.value, where, "F")
            yield self._decider.decide(where, at_most(0, self.value), "`F >= 0`")
            if name in POINTWISE:
                yield self._pointwise_claim(name, constants, text)
            else:
                yield self._curvature_claim(self.value, name, constants, text)

        return every(steps())

    def _pointwise_claim(self, name: str, constants: list[Expr], text: str) -> Finding:
        jet = Jet(self._model.here, self.value, self.gradient)
        claim = pointwise_condition(name, constants, jet, self._model.formulas.minimizer)
        return self._decider.decide(self._domain, claim, f"`{text}`", off_kinks(self.value))

    def _curvature_claim(self, value: Expr, name: str, constants: list[Expr], text: str) -> Finding:
        """For a `value` that is C^1 on the whole space."""
        slope = self._model.gradient(value)
        if name == "lipschitz":
            return self._decider.decide([], at_most(slope.squared_norm, constants[0] ** 2), f"`{text}`")
        form, _ = self._regularity.curvature(value, [], "F")
        size, (least, greatest) = self._model.direction.squared_norm, curvature_range(name, constants, slope)
        bounds = [at_most(least * size, form), *([] if greatest is None else [at_most(form, greatest * size)])]
        bounded = self._decider.decide([], all_of(bounds), f"the Hessian bound of `{text}`", off_kinks(form))
        twice = self._derivative_exists(Differentiated(value, 2, False)) if name == "generalized_smooth" else HOLDS
        return every([bounded, twice])

    def claim(self, written: Written) -> Finding:
        formula = self._model.formulas(written.expr)
        where = [*self._domain, *self._model.support(parts_of(formula.value))]

        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(formula, self._domain, "claim")
            yield self.derivatives_exist(formula)
            smooth_there = off_kinks(*(demand.expr for demand in formula.derivatives))
            known_there = [guard.condition for guard in formula.guards if FALSE in guard.genuine]
            yield self._decider.decide(where, formula.value, "the claim", [*smooth_there, *known_there], cite=True)

        return every(steps())

    def derivatives_exist(self, formula: Formula) -> Finding:
        return every(map(self._derivative_exists, formula.derivatives))

    def _derivative_exists(self, taken: Differentiated) -> Finding:
        where = self._domain if taken.at_vars else []
        is_noisy = bool(self._model.noises_in(all_parts(taken.expr)))
        if is_noisy and taken.at_vars and taken.order == 1:
            return self.sample_gradient.only_sufficient() if taken.in_branch else self.sample_gradient
        first = self._regularity.differentiable(taken.expr, where, "F")
        if taken.order == 2 and first and self._model.is_written:
            slopes = along(taken.expr, self._model.direction)
            first = every([first, self._regularity.differentiable(slopes, where, "grad(F)")])
        return first if taken.at_vars and not (taken.in_branch or is_noisy) else first.only_sufficient()
