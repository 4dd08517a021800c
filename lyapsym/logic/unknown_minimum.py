"""An objective whose least value has no closed form.

If the formula is proved strongly convex, its minimum is attained. F less that minimum is then known by its class:
it is PŁ, and at any point at most |grad F|^2/(2 mu). `minimum.py` has what is left of that where the formula is convex,
and strongly so only near its minimum.
"""

from dataclasses import replace
from functools import cached_property

from sympy import Expr

from lyapsym.calculus.conditions import equal
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.points import Point
from lyapsym.calculus.substitution import all_kinks
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.classes import SATURATING, Class
from lyapsym.logic.findings import HOLDS, Finding, every, finding, unknown
from lyapsym.logic.minimum import Minimum, Variance
from lyapsym.logic.objective import Objective
from lyapsym.logic.setting import Setting
from lyapsym.logic.theorem import Theorem

_NOT_CONVEX = (
    "The least value of `F` is not known, as it is not proved smooth and convex, and strongly convex near a minimum."
)


class UnknownMinimum(Objective):
    variance_is_exact = False

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._is_mean = "F" not in setting.problem.functions
        self._decider.classes.establish = self._established

    def _established(self) -> list[Class]:
        """The facts of a class take the minimizer on trust, so none is known until that is proved without them."""
        return self._classes[0] if self._classes[1] and self.minimizer else []

    @cached_property
    def written(self) -> Formula:
        return self._regularity.exact(self._model.formulas.function("F", raw=True), [], "F")

    @cached_property
    def is_finite_mean(self) -> bool:
        """Whether F is the mean of finitely many losses. It then inherits their properties and is not written out."""
        return self._is_mean and not any(noise.is_continuous for noise in self._model.formulas.noises)

    @property
    def loss(self) -> Expr:
        return self.sample.value if self.is_finite_mean else self.written.value

    @finding
    def smooth(self) -> Finding:
        formula = self.sample if self.is_finite_mean else self.written
        defined = self._regularity.defined(formula, [], "F")
        smooth = self._regularity.for_all_noise(
            formula.value, [], lambda where: self._regularity.differentiable(formula.value, where, "F")
        )
        found = every([defined, smooth.only_sufficient() if self.is_finite_mean else smooth])
        if not (found.refuted and self._domain):
            return found
        # The infimum is over the whole space, but only a point of the domain refutes the check.
        if not self.is_finite_mean and self.smooth_formula.refuted:
            return self.smooth_formula
        return found.only_sufficient("An unknown minimum needs `F` to be defined and smooth beyond the domain too.")

    @cached_property
    def minimum(self) -> Theorem[Minimum] | None:
        return self.setting.hint("minimum", Minimum) if self.smooth else None

    @property
    def _classes(self) -> tuple[list[Class], Finding]:
        if self.minimum is None:
            return [], unknown(_NOT_CONVEX)
        return [(name, list(c), text) for name, c, text in self.minimum.statement.classes], self.minimum.finding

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

    def given_minimum(self, found: Finding) -> Finding:
        """The class speaks of F less its minimum, which must exist, and be at the minimizer if there is one."""
        if self.sound:
            return replace(found, steps=every([found, self.sound]).steps) if found.steps else found
        if found.verdict == "proved" or (found.refuted and self.setting.problem.minimizer):
            return unknown(f"It needs the minimum of `F`. {self.sound.reason}".strip())
        return found

    @finding
    def unbiased(self) -> Finding:
        return self.sample_gradient if self.is_finite_mean else Objective.unbiased.func(self)

    @finding
    def minimizer(self) -> Finding:
        point = self._model.formulas.minimizer
        if point is None:
            return HOLDS
        flat = self._decider.decide([], equal(self.steepness_at(point), 0), "`grad(F) == 0` at the minimizer")
        if flat.refuted and all_kinks(self.loss) and not self.smooth:  # At a kink, a slope refutes nothing.
            flat = unknown("It needs `F` to be continuously differentiable.")
        own = Formula(None, self.setting.demands(item.expr for item in self.setting.problem.minimizer))
        defined = self._regularity.defined(own, [], "minimizer")
        return every([defined, flat, self.smooth.only_sufficient(), self._classes[1]])

    def steepness_at(self, point: Point) -> Expr:
        return self._model.mean_steepness(self.loss, point)

    @cached_property
    def _variance_bound(self) -> Theorem[Variance]:
        """A bound of the variance in terms of the gradient of F, of which the class has facts."""
        if self.minimum is None:
            raise Unsupported(_NOT_CONVEX)
        if (found := self.setting.hint("variance", Variance)) is None:
            raise Unsupported("No bound on the variance of `grad(f)` was found.")
        return found

    @cached_property
    def variance(self) -> Expr:
        return self._variance_bound.statement.bound / self.batch

    @finding
    def variance_premise(self) -> Finding:
        return every([self.sample_gradient, self._variance_bound.finding])
