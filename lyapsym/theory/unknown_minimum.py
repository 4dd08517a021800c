"""An objective whose least value has no closed form.

If the formula is proved strongly convex, its minimum is attained. F less that minimum is then known by its class:
it is PŁ, and at any point at most |grad F|^2/(2 mu).
"""

from dataclasses import replace
from functools import cached_property

from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most, below, equal
from lyapsym.calculus.formulas import Differentiated, Formula
from lyapsym.calculus.points import Point
from lyapsym.calculus.scalars import LEVEL, Unsupported, root
from lyapsym.calculus.simplify import length, tidy
from lyapsym.theory.classes import POINTWISE, Class
from lyapsym.theory.findings import HOLDS, Finding, every, finding, unknown
from lyapsym.theory.inference import Bound, Wanted, apply
from lyapsym.theory.objective import Objective
from lyapsym.theory.ridges import Forms, Ridges
from lyapsym.theory.setting import Setting

_SMALL_FORMULA = 60
_MOST_SUMMED_ROWS = 300
_NOT_CONVEX = "`minimum unknown` needs `F` to be proved strongly convex and smooth. Give the minimum if you know it."


class UnknownMinimum(Objective):
    variance_is_exact = False

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._ridges = Ridges(setting)
        self._is_mean = "F" not in setting.problem.functions
        self._judge.classes.establish = lambda: self._classes[0]

    @cached_property
    def written(self) -> Formula:
        return self._model.formulas.function("F", raw=True)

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
        smooth = self._with_noise(formula, [], lambda where: self._regularity.differentiable(formula.value, where, "F"))
        return every([defined, smooth.only_sufficient() if self._is_finite_mean else smooth])

    @cached_property
    def _classes(self) -> tuple[list[Class], Finding]:
        if self.smooth:
            if not self._is_finite_mean and length(self._loss) < _SMALL_FORMULA:
                form, smooth = self._regularity.curvature(self._loss, [], "F")
                if found := self._classes_between(Forms(form, form, smooth)):
                    return found
            try:
                if found := self._classes_between(self._ridges.curvature(self._loss)):
                    return found
            except Unsupported:
                pass  # The reason below says what to do.
        return [], unknown(_NOT_CONVEX)

    def _classes_between(self, forms: Forms) -> tuple[list[Class], Finding] | None:
        size, declared = self._model.direction.squared_norm, self._judge.classes.declared
        stated = {name: constants[0] for name, constants, _ in declared if constants}
        inverse = self._constant(
            Wanted("strong convexity", (), (size,), forms.lower), stated.get("strongly_convex"), -1
        )
        if not (forms.finding and inverse and (sign := self._judge.prove([], below(0, inverse.value), "`mu > 0`"))):
            return None
        convex = self._class("strongly_convex", tidy(1 / inverse.value))
        if top := self._constant(Wanted("smoothness", (), (forms.upper,), size), stated.get("smooth"), 1):
            return [convex, self._class("smooth", top.value)], every(
                [forms.finding, inverse.finding, sign, top.finding]
            )
        if self._is_finite_mean:
            return None
        beyond = forms.upper - root(self._model.gradient(self._loss).squared_norm) * size
        if top := self.setting.inference.bound(Wanted("generalised smoothness", (), (beyond,), size)):
            general = self._class("generalized_smooth", top.value, S.One)
            twice = self._derivative_exists(Differentiated(self._loss, 2, at_vars=False))
            proof = every([forms.finding, inverse.finding, sign, top.finding, twice])
            return ([convex, general], proof) if proof else None
        return None

    def _constant(self, wanted: Wanted, stated: Expr | None, exponent: int) -> Bound | None:
        """The best that is found, unless the user's own is better and holds."""
        inference = self.setting.inference
        found = inference.bound(wanted)
        if stated is not None and not (found and self._judge.holds([], at_most(found.value, stated**exponent))):
            return inference.first_proved(wanted, [stated**exponent], None) or found
        return found

    def _class(self, name: str, *constants: Expr) -> Class:
        return name, list(constants), f"{name}({', '.join(map(self._model.show, constants))})"

    @finding
    def sound(self) -> Finding:
        classes, proof = self._classes
        least = self.minimizer.only_sufficient("It needs `minimizer` to be where `F` is least.") if proof else HOLDS
        both = every([self.smooth, proof, least])
        return both.because(
            f"`F` is {' and '.join(f'`{text}`' for _, _, text in classes)}, so its minimum is attained."
        )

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
        flat = self._judge.decide([], equal(self._steepness_at(point), 0), "`grad(F) == 0` at the minimizer")
        return every([flat, self.smooth.only_sufficient(), self._classes[1]])

    def class_claim(self, index: int) -> Finding:
        name, constants, text = self._judge.classes.declared[index]
        if name in POINTWISE:
            return every([self._pointwise_claim(name, constants, text), self.sound.only_sufficient()])
        if self.sound and (implied := self._curvature_claim(self.value, name, constants, text).only_sufficient()):
            return every([implied, self.sound])
        return every([self.smooth, self._curvature_claim(self.written.value, name, constants, text)])

    def _derivative_exists(self, taken: Differentiated) -> Finding:
        """The class gives F one derivative. Only the formula can give it a second."""
        is_hessian = taken.order == 2 and taken.expr == self.value
        return super()._derivative_exists(replace(taken, expr=self.written.value) if is_hessian else taken)

    def _steepness_at(self, point: Point) -> Expr:
        slope = self._model.gradient(self._loss).map(self._model.formulas.moving_to(point))
        return slope.map(self._model.mean).squared_norm

    def known_at_start(self, point: Point | None, start: list[Condition]) -> tuple[list[Condition], Finding]:
        """Ties the gradient of the class to that of the formula."""
        origin, smoothness = self._model.here.scaled(S.Zero), self._judge.classes.constant("smooth")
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

    @property
    def _squared_norm(self) -> Expr:
        """A bound of |w|^2, as strong convexity gives mu |w| <= |grad F(w)| + |grad F(0)|."""
        mu, origin = self._judge.classes.constant("strongly_convex"), self._model.here.scaled(S.Zero)
        if mu is None:
            raise Unsupported(_NOT_CONVEX)
        return 2 * (self.steepness + self._steepness_at(origin)) / mu**2

    @cached_property
    def _variance_bound(self) -> Bound:
        """In terms of the gradient, which the class knows."""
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
