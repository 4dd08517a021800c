"""One spec as the rules see it, and the checks on it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, any_of, at_most, below, entries_of, equal, parts_of
from lyapsym.calculus.scalars import apply
from lyapsym.calculus.substitution import Substitution
from lyapsym.job import MAJORANT_CHECKS
from lyapsym.language.problem import Problem, descendants
from lyapsym.logic.classes import POINTWISE
from lyapsym.logic.deciding import Evidence
from lyapsym.logic.findings import Finding, attempt, every, unknown
from lyapsym.logic.majorants import Majorants
from lyapsym.logic.method import Method
from lyapsym.logic.objective import ASSUMED, Objective
from lyapsym.logic.one_loss import KINK, Least, has_many_rows, is_one_loss
from lyapsym.logic.potential import Potential
from lyapsym.logic.setting import Setting
from lyapsym.logic.start import Start
from lyapsym.logic.staying import Stays
from lyapsym.logic.theorem import Theorem

if TYPE_CHECKING:
    from lyapsym.logic.boundary import Boundary
    from lyapsym.logic.loss import Loss
    from lyapsym.logic.rates import RateChecks

Finder = Callable[[str], Theorem[Any] | None]

NO_REASON = "The start's level set reaches the edge, and the flow is not known to point inwards there."
_ABOUT_THE_EXCESS = ("claim", "rate", "potential", "admissible", "A", "region")
"""The checks in which F stands for F less its minimum."""


class Context:
    """Nothing is worked out until it is asked for. What has to be found comes from `find`, as theorems."""

    def __init__(
        self, problem: Problem, evidence: Evidence, find: Finder, mended: Mapping[str, Expr] | None = None
    ) -> None:
        self.problem, self._find = problem, find
        self.theorems: dict[tuple[str, tuple[Any, ...]], Theorem[Any]] = {}
        """Each use of a rule so far."""
        self.hints: dict[str, Theorem[Any] | None] = {}
        """The answer of `find` to each name that it has been asked for."""
        self.setting = Setting(problem, evidence, lambda: self.potential.as_named(), self._hint, mended or {})
        self.model, self.decider = self.setting.model, self.setting.decider
        self.is_shifted = problem.minimum_unknown and self.model.is_written
        self.objective = self._objective()
        self.potential = Potential(self.objective)
        self.start, self.majorants = Start(self.setting), Majorants(self)
        self._checked: dict[str, Finding] = {}
        self.decider.claims = [partial(self._as_lemma, index) for index in range(len(problem.claims))]

    def _objective(self) -> Objective:
        if not self.is_shifted:
            return Objective(self.setting)
        from lyapsym.logic.unknown_minimum import UnknownMinimum  # Like `rates`, it is loaded only if needed.

        return UnknownMinimum(self.setting)

    def _hint(self, name: str, kind: type) -> Theorem[Any] | None:
        if name not in self.hints:
            self.hints[name] = self._find(name)
        found = self.hints[name]
        return found if found and found.context is self and isinstance(found.statement, kind) else None

    @cached_property
    def boundary(self) -> "Boundary":
        from lyapsym.logic.boundary import Boundary

        return Boundary(self.setting)

    @cached_property
    def loss(self) -> "Loss":
        from lyapsym.logic.loss import Loss  # Brings in numpy.

        return Loss(self)

    @cached_property
    def rate(self) -> "RateChecks":
        from lyapsym.logic.rates import RateChecks

        return RateChecks(self.potential)

    @cached_property
    def potential_curvature(self) -> tuple[Expr, Finding]:
        """The quadratic form of the Hessian of Phi, and whether Phi is smooth enough for Taylor's theorem."""
        regularity, domain = self.setting.regularity, self.setting.domain
        form, regular = regularity.curvature(self.potential.value, domain, "Phi")
        return form, every([regularity.defined(self.potential.formula, domain, "Phi"), regular])

    @cached_property
    def is_moving_or_still(self) -> Condition:
        return any_of([below(0, self.objective.value), equal(self.potential.descent, S.Zero)])

    def second_moment(self, method: Method) -> tuple[Expr, Finding]:
        """A bound of the mean square of the method's gradient, and whether that gradient has the mean grad F."""
        objective = self.objective
        if not method.is_random:
            return objective.steepness, objective.smooth
        if "f" in self.problem.functions:
            return objective.steepness + objective.variance, every([objective.unbiased, objective.variance_premise])
        if "chi" not in self.problem.functions:
            return S.Zero, unknown("The spec has no noise.")
        return objective.steepness + apply(self.setting.function("chi").value, objective.value), self.check("A3")

    def after_step(self, method: Method, step: Expr) -> Substitution:
        """Moves a formula to the point after one step of a method without noise."""
        return self.model.formulas.moving_to(self.model.here + method.change(self.objective.gradient, step))

    def check(self, name: str) -> Finding:
        if name in self.problem.set_aside:
            return unknown(self.problem.set_aside[name])
        if name not in self._checked:
            lemmas, (kind, _, number) = self.decider.claims, name.partition(".")
            # A claim may rest only on those before it.
            self.decider.claims = lemmas[: int(number) - 1] if kind == "claim" else lemmas
            try:
                found = attempt(self._decider(name))
                if name.startswith(_ABOUT_THE_EXCESS) and not (name == "region" and found and self._followed_flow()):
                    found = self.objective.given_minimum(found)
            finally:
                self.decider.claims = lemmas
            self._checked[name] = found
        return self._checked[name]

    def _as_lemma(self, index: int) -> tuple[Condition, Finding] | None:
        claim = self.problem.claims[index].expr
        # In a class, a claim about the Hessian says nothing of the points where there is none.
        is_partial = not self.model.has_formula and any(node.op == "hess" for node in descendants([claim]))
        if is_partial or not (found := self.check(f"claim.{index + 1}")):
            return None
        condition = self.model.formulas(claim).value
        cited = replace(found, facts=(*found.facts, f"Claim {index + 1}"))
        return None if self.model.noises_in(parts_of(condition)) else (condition, cited)

    def _decider(self, name: str) -> Callable[[], Finding]:
        kind, _, part = name.partition(".")
        if kind == "claim":
            return partial(self.objective.claim, self.problem.claims[int(part) - 1])
        if kind == "class":
            return partial(self._class, part)
        deciders: dict[str, Callable[[], Finding]] = {
            "objective": self._objective_check,
            "minimizer": lambda: self.objective.minimizer,
            "g": lambda: self.potential.valid_g,
            "rate.a": lambda: self.rate.property_a,
            "rate.b": lambda: self.rate.property_b,
            "rate.bound": lambda: self.rate.is_true,
            "potential": lambda: self.potential.check,
            "admissible": lambda: self.potential.admissible,
            **{check: partial(self.majorants.check, function) for function, check in MAJORANT_CHECKS.items()},
            "region": self._region,
            "step": self._step,
        }
        return deciders[name]

    def _objective_check(self) -> Finding:
        if not self.is_shifted or (least := self.setting.hint("least", Least)) is None:
            # Over many rows, the search for a point on a kink would be long.
            is_long = (
                has_many_rows(self.problem)
                and is_one_loss(self.problem)
                and attempt(lambda: self.loss.smooth).reason == KINK
            )
            return unknown(KINK) if is_long else self.objective.check
        from lyapsym.logic.enclosed_minimum import check_objective

        return check_objective(self, least)

    def _class(self, name: str) -> Finding:
        if not self.model.is_written:
            return ASSUMED
        from lyapsym.logic.class_claims import ClassClaims

        indices = [k for k, item in enumerate(self.problem.classes) if item.name == name]
        found = every(map(ClassClaims(self.objective, self.is_shifted).check, indices))
        speaks_of_domain = name in POINTWISE and self.setting.domain
        return every([found, self._infimum_is_zero]) if found and not speaks_of_domain else found

    @cached_property
    def _infimum_is_zero(self) -> Finding:
        if self.is_shifted:
            return self.objective.sound.only_sufficient()
        from lyapsym.logic.infimum import Infimum

        return Infimum(self.potential).is_zero

    def _followed_flow(self) -> Theorem[Stays] | None:
        """The hint for `region`, if `enclosed_flow` made it: that rule has no conditions and needs no minimum."""
        found = self.setting.hint("region.flow", Stays)
        return found if found and found.rule == "enclosed_flow" else None

    def _region(self) -> Finding:
        if not self.start.inside:
            return self.start.inside
        if followed := self._followed_flow():
            return followed.finding.because("Interval arithmetic follows the flow to a minimiser.")
        if not self.objective.smooth:
            return unknown("It needs `F` to be continuously differentiable.")
        if (stays := self.setting.hint("region", Stays)) is None:
            return unknown(NO_REASON)
        if conditions := dict.fromkeys(stays.statement.conditions):  # They may only choose among the starts.
            low = at_most(self.potential.value, self.start.assumed_level)
            wanted = [
                *self.setting.domain,
                *self.setting.result_ranges(*entries_of(low, *conditions)),
                low,
                *conditions,
            ]
            if self.start.is_given or not self.decider.is_satisfiable(wanted):
                return unknown(NO_REASON)
        shown = " and ".join(f"`{self.model.show.condition(c)}`" for c in conditions)
        return stays.finding.because(f"It holds if {shown}." if shown else "")

    def _step(self) -> Finding:
        from lyapsym.logic.own_step import check_step

        return check_step(self)
