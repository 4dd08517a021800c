"""An objective whose least value has no closed form.

If the formula is proved strongly convex, its minimum is attained. F less that minimum is then known by its class:
it is PŁ, and at any point at most |grad F|^2/(2 mu). `basin.py` has what is left of that where the formula is convex,
and strongly so only near its minimum.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import Condition, at_most, below, equal
from lyapsym.calculus.formulas import Differentiated, Formula
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL, Unsupported, root
from lyapsym.calculus.simplify import length, tidy
from lyapsym.calculus.substitution import all_parts
from lyapsym.logic.classes import POINTWISE, SATURATING, Class
from lyapsym.logic.findings import HOLDS, Finding, every, finding, unknown
from lyapsym.logic.objective import Objective
from lyapsym.logic.setting import Setting
from lyapsym.tactics.inference import Bound, Wanted, apply
from lyapsym.tactics.ridges import Forms, Ridges

if TYPE_CHECKING:
    from lyapsym.tactics.basin import Basin

_SMALL_FORMULA = 60
_MOST_SUMMED_ROWS = 300
_NOT_CONVEX = (
    "`minimum unknown` needs `F` to be proved smooth and convex, and strongly convex near a minimum. "
    "Give the minimum if you know it."
)


class UnknownMinimum(Objective):
    variance_is_exact = False

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._ridges = Ridges(setting)
        self._is_mean = "F" not in setting.problem.functions
        self._basin: Basin | None = None
        self._decider.classes.establish = lambda: self._classes[0]

    @cached_property
    def written(self) -> Formula:
        return self._regularity.exact(self._model.formulas.function("F", raw=True), [], "F")

    @cached_property
    def _is_finite_mean(self) -> bool:
        """Then F has whatever every sample loss has, and is never written out."""
        return self._is_mean and not any(noise.is_continuous for noise in self._model.formulas.noises)

    @property
    def _loss(self) -> Expr:
        return self.sample.value if self._is_finite_mean else self.written.value

    @finding
    def smooth(self) -> Finding:
        formula = self.sample if self._is_finite_mean else self.written
        defined = self._regularity.defined(formula, [], "F")
        smooth = self._regularity.for_all_noise(
            formula.value, [], lambda where: self._regularity.differentiable(formula.value, where, "F")
        )
        return every([defined, smooth.only_sufficient() if self._is_finite_mean else smooth])

    def _forms(self) -> Iterator[Forms]:
        if not self._is_finite_mean and length(self._loss) < _SMALL_FORMULA:
            form, smooth = self._regularity.curvature(self._loss, [], "F")
            yield Forms(form, form, smooth)
        with suppress(Unsupported):  # The reason in `_classes` says what to do.
            yield self._ridges.curvature(self._loss)

    @cached_property
    def _classes(self) -> tuple[list[Class], Finding]:
        for convexity in (self._strong_convexity, self._local_convexity) if self.smooth else ():
            for forms in self._forms():
                if forms.finding and (low := convexity(forms)) and (high := self._smoothness(forms)):
                    return [*low[0], *high[0]], every([forms.finding, low[1], high[1]])
        return [], unknown(_NOT_CONVEX)

    def _stated(self, name: str) -> Expr | None:
        return next((c[0] for kind, c, _ in reversed(self._decider.classes.declared) if kind == name), None)

    def _strong_convexity(self, forms: Forms) -> tuple[list[Class], Finding] | None:
        wanted = Wanted("strong convexity", (), (self._model.direction.squared_norm,), forms.lower)
        inverse = self._constant(wanted, self._stated("strongly_convex"), -1)
        if not (inverse and (sign := self._decider.prove([], below(0, inverse.value), "`mu > 0`"))):
            return None
        return [self._class("strongly_convex", tidy(1 / inverse.value))], every([inverse.finding, sign])

    def _local_convexity(self, forms: Forms) -> tuple[list[Class], Finding] | None:
        from lyapsym.tactics.basin import Basins  # Most specs are strongly convex.

        model, noises = self._model, self._model.noises_in(all_parts(self._loss))
        is_plain = all(slot.weight == 1 and isinstance(slot.key, Symbol) for slot in model.slots)
        is_summable = len(noises) < 2 and all(0 < len(noise.samples) <= _MOST_SUMMED_ROWS for noise in noises)
        if not (is_plain and is_summable) or model.param_keys or self.setting.problem.sizes:
            return None
        self._basin = Basins(self.setting, self._loss).find(forms)
        if self._basin is None:
            return None
        near = SATURATING, list(self._basin.slack), f"strongly_convex({model.show(self._basin.mu)})"
        return [("convex", [], "convex"), near], self._basin.finding

    def _smoothness(self, forms: Forms) -> tuple[list[Class], Finding] | None:
        size = self._model.direction.squared_norm
        if top := self._constant(Wanted("smoothness", (), (forms.upper,), size), self._stated("smooth"), 1):
            return [self._class("smooth", top.value)], top.finding
        if self._is_finite_mean:
            return None
        beyond = forms.upper - root(self._model.gradient(self._loss).squared_norm) * size
        if top := self.setting.inference.bound(Wanted("generalised smoothness", (), (beyond,), size)):
            proof = every([top.finding, self._regularity.derivative_exists(Differentiated(self._loss, 2, False), [])])
            return ([self._class("generalized_smooth", top.value, S.One)], proof) if proof else None
        return None

    def _constant(self, wanted: Wanted, stated: Expr | None, exponent: int) -> Bound | None:
        """The best that is found, unless the user's own is better and holds."""
        inference = self.setting.inference
        found = inference.bound(wanted)
        if stated is not None and not (found and self._decider.holds([], at_most(found.value, stated**exponent))):
            return inference.first_proved(wanted, [stated**exponent], None) or found
        return found

    def _class(self, name: str, *constants: Expr) -> Class:
        return name, list(constants), f"{name}({', '.join(map(self._model.show, constants))})"

    @finding
    def sound(self) -> Finding:
        classes, proof = self._classes
        least = self.minimizer.only_sufficient("It needs `minimizer` to be where `F` is least.") if proof else HOLDS
        both = every([self.smooth, proof, least])
        shown = (f"`{text}`" + " on a ball" * (name == SATURATING) for name, _, text in classes)
        return both.because(f"`F` is {' and '.join(shown)}, so its minimum is attained.")

    @finding
    def check(self) -> Finding:
        return every([self.sound, self.unbiased]).because(self.sound.reason)

    def resting_on_minimum(self, found: Finding) -> Finding:
        """The class speaks of F less its minimum, which must exist, and be at the minimizer if there is one."""
        if self.sound:
            return replace(found, steps=every([found, self.sound]).steps) if found.steps else found
        if found.verdict == "proved" or (found.refuted and self.setting.problem.minimizer):
            return unknown(f"It needs the minimum of `F`. {self.sound.reason}".strip())
        return found

    @finding
    def unbiased(self) -> Finding:
        return self.sample_gradient if self._is_finite_mean else Objective.unbiased.func(self)

    @finding
    def minimizer(self) -> Finding:
        point = self._model.formulas.minimizer
        if point is None:
            return HOLDS
        flat = self._decider.decide([], equal(self._steepness_at(point), 0), "`grad(F) == 0` at the minimizer")
        return every([flat, self.smooth.only_sufficient(), self._classes[1]])

    def _class_condition(self, index: int) -> Finding:
        name, constants, text = self._decider.classes.declared[index]
        if name in POINTWISE:
            return every([self._pointwise_claim(name, constants, text), self.sound.only_sufficient()])
        if self.sound and (implied := self._curvature_claim(self.value, name, constants, text).only_sufficient()):
            return every([implied, self.sound])
        return every([self.smooth, self._curvature_claim(self.written.value, name, constants, text)])

    def _steepness_at(self, point: Point) -> Expr:
        return self._model.mean_steepness(self._loss, point)

    def known_at_start(self, point: Point | None, start: list[Condition]) -> tuple[list[Condition], Finding]:
        """Ties the gradient of the class to that of the formula."""
        origin, smoothness = self._model.here.scaled(S.Zero), self._decider.classes.constant("smooth")
        if self._basin and self.sound:
            return self._excess_at_start(self._basin, point, start)
        is_large = any(len(noise.rows) > _MOST_SUMMED_ROWS for noise in self._model.formulas.noises)
        if (is_large or point is None) and smoothness is not None:
            distance = root((point or self._model.here).squared_norm)
            steepness = (root(self._steepness_at(origin)) + smoothness * distance) ** 2
        else:
            steepness = self._steepness_at(point or self._model.here)
        bound = self.setting.inference.bound(
            Wanted("the gradient at the start", () if point else tuple(start), (steepness,))
        )
        if bound is None:
            return [], HOLDS
        return [at_most(self._model.at(self.steepness, point) if point else self.steepness, bound.value)], bound.finding

    def _excess_at_start(
        self, basin: "Basin", point: Point | None, start: list[Condition]
    ) -> tuple[list[Condition], Finding]:
        model, there = self._model, point or self._model.here
        excess = model.mean(model.at(self._loss, there) - model.at(self._loss, basin.centre)) + basin.excess
        bound = self.setting.inference.bound(Wanted("`F` at the start", () if point else tuple(start), (excess,)))
        if bound is None:
            return [], HOLDS
        return [at_most(model.at(self.value, there), bound.value)], every([bound.finding, basin.finding])

    @property
    def _squared_norm(self) -> Expr:
        """A bound of |w|^2, as strong convexity gives mu |w| <= |grad F(w)| + |grad F(0)|."""
        mu, origin = self._decider.classes.constant("strongly_convex"), self._model.here.scaled(S.Zero)
        if mu is None:
            raise Unsupported("No bound on the variance of `grad(f)` was found.")
        return 2 * (self.steepness + self._steepness_at(origin)) / mu**2

    @cached_property
    def _variance_bound(self) -> Bound:
        """In terms of the gradient, which the class knows."""
        if not self._classes[0]:
            raise Unsupported(_NOT_CONVEX)
        is_polynomial = self.sample.value.is_polynomial()
        if self._is_finite_mean and not is_polynomial and (bound := self._ridges.variance(self.sample.value)):
            return Bound(apply(bound.value, self._squared_norm), bound.finding) if bound.value.has(LEVEL) else bound
        slope = self._model.gradient(self.written.value)
        exact = self._model.mean((self._model.gradient(self.sample.value) - slope).squared_norm)
        wanted = Wanted("the variance of `grad(f)`", (), (exact,), level=slope.squared_norm)
        if found := self.setting.inference.bound(wanted):
            return Bound(apply(found.value, self.steepness), found.finding)
        raise Unsupported("No bound on the variance of `grad(f)` was found.")

    @cached_property
    def variance(self) -> Expr:
        return self._variance_bound.value / self.batch

    @finding
    def variance_premise(self) -> Finding:
        return every([self.sample_gradient, self._variance_bound.finding])
