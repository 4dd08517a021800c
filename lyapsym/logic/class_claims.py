"""That a formula is in the classes that the spec claims of it."""

from collections.abc import Iterator

from sympy import Expr

from lyapsym.calculus.conditions import all_of, at_most
from lyapsym.calculus.formulas import Differentiated, Formula
from lyapsym.language.vocabulary import CLASSES_WITH_MINIMIZER
from lyapsym.logic.classes import POINTWISE, Jet, curvature_range, pointwise_condition, required_signs
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.objective import Objective
from lyapsym.logic.regularity import off_kinks


class ClassClaims:
    def __init__(self, objective: Objective, is_shifted: bool) -> None:
        self._objective, self._is_shifted, setting = objective, is_shifted, objective.setting
        self._setting, self._model, self._decider = setting, setting.model, setting.decider
        self._regularity, self._domain = setting.regularity, setting.domain

    def check(self, index: int) -> Finding:
        """That F is in the class declared at this index, leaving out that its infimum is 0."""
        problem, (name, constants, text) = self._setting.problem, self._decider.classes.declared[index]
        points = [item.expr for item in problem.minimizer if name in CLASSES_WITH_MINIMIZER]
        own = Formula(None, self._setting.demands([*problem.classes[index].constants, *points]))

        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(own, [], text)
            yield (self._shifted_condition if self._is_shifted else self._condition)(index)
            for sign in required_signs(name, constants):
                shown = self._model.show.condition(sign)
                yield self._decider.prove([], sign, f"`{shown}`").only_sufficient(
                    f"`{text}` needs `{shown}`, and that could not be shown. Add it to `assume`."
                )

        return every(steps())

    def _condition(self, index: int) -> Finding:
        name, constants, text = self._decider.classes.declared[index]
        where = self._domain if name in POINTWISE else []

        def steps() -> Iterator[Finding]:
            yield self._regularity.defined(self._objective.formula, where, "F")
            yield self._regularity.differentiable(self._objective.value, where, "F")
            yield self._decider.decide(where, at_most(0, self._objective.value), "`F >= 0`")
            if name in POINTWISE:
                yield self._pointwise_claim(name, constants, text)
            else:
                yield self._curvature_claim(self._objective.value, name, constants, text)

        return every(steps())

    def _shifted_condition(self, index: int) -> Finding:
        """The condition of the class, for F less its unknown minimum."""
        name, constants, text = self._decider.classes.declared[index]
        if name in POINTWISE:
            return every([self._pointwise_claim(name, constants, text), self._objective.sound.only_sufficient()])
        if self._objective.sound and (
            implied := self._curvature_claim(self._objective.value, name, constants, text).only_sufficient()
        ):
            return every([implied, self._objective.sound])
        return every(
            [self._objective.smooth, self._curvature_claim(self._objective.written.value, name, constants, text)]
        )

    def _pointwise_claim(self, name: str, constants: list[Expr], text: str) -> Finding:
        jet = Jet(self._model.here, self._objective.value, self._objective.gradient)
        claim = pointwise_condition(name, constants, jet, self._model.formulas.minimizer)
        return self._decider.decide(self._domain, claim, f"`{text}`", off_kinks(self._objective.value))

    def _curvature_claim(self, value: Expr, name: str, constants: list[Expr], text: str) -> Finding:
        """For a `value` that is C^1 on the whole space."""
        slope = self._model.gradient(value)
        if name == "lipschitz":
            return self._decider.decide(
                [], at_most(slope.squared_norm, constants[0] ** 2), f"`{text}`", off_kinks(value)
            )
        form, _ = self._regularity.curvature(value, [], "F")
        size, (least, greatest) = self._model.direction.squared_norm, curvature_range(name, constants, slope)
        bounds = [at_most(least * size, form), *([] if greatest is None else [at_most(form, greatest * size)])]
        bounded = self._decider.decide([], all_of(bounds), f"the Hessian bound of `{text}`", off_kinks(form))
        if name != "generalized_smooth":
            return bounded
        return every([bounded, self._regularity.derivative_exists(Differentiated(value, 2, False), [])])
