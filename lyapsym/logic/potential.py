"""The potential, given or derived from a rate, with g and the check `admissible`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sympy import Expr, S

from lyapsym.calculus.conditions import FALSE, Condition, at_most, below, equal, negation
from lyapsym.calculus.formulas import Formula, moved
from lyapsym.calculus.guards import Guard
from lyapsym.calculus.scalars import LEVEL, TIME, Cases, apply
from lyapsym.calculus.simplify import tidy
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.facts import Suggestion
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.objective import Objective
from lyapsym.logic.regularity import off_kinks

if TYPE_CHECKING:
    from lyapsym.calculus.integrals import Integral

_CONVERGENCE = "the convergence of the integral of `g(R)`"


@dataclass(frozen=True)
class Derived:
    value: Expr
    finite: Finding
    """That `value` is the integral of g(R)."""


class Potential:
    def __init__(self, objective: Objective) -> None:
        self.objective, self.setting = objective, objective.setting
        self._model, self._decider = self.setting.model, self.setting.decider
        self._regularity, self._functions = self.setting.regularity, self.setting.problem.functions
        self.is_integral = "Phi" not in self._functions and self.setting.problem.flow_potential is None

    def sure_on(self, where: list[Condition]) -> Callable[[Condition], bool]:
        return lambda condition: self._decider.holds(where, condition)

    @cached_property
    def rate(self) -> Formula:
        if "R" not in self._functions:
            raise Unsupported("No potential was found.")
        return self.setting.function("R")

    @cached_property
    def g(self) -> Formula:
        if "g" in self._functions:
            return self.setting.function("g")
        found = self.setting.hint("g", Suggestion)
        if found is None:
            raise Unsupported("No `g` was found that makes the potential admissible.")
        return Formula(found.statement.formula)

    @finding
    def valid_g(self) -> Finding:
        return self._valid_g(self.g)

    def is_valid_g(self, g: Expr) -> bool:
        return bool(self._valid_g(Formula(g)))

    def _valid_g(self, g: Formula) -> Finding:
        def steps() -> Iterator[Finding]:
            yield self._regularity.increasing(g, "g")
            yield self._decider.decide([], equal(apply(g.value, S.Zero), 0), "`g(0) == 0`")
            yield self._decider.decide([below(0, LEVEL)], below(0, g.value), "`g(z) > 0`")

        return every(steps())

    def integral(self, g: Expr) -> Derived:
        """The integral of g(R) over all time."""
        integrand, unsolved, label = apply(g, self.rate.value), self.objective.unsolved, _CONVERGENCE
        if whole := self._integral_on(self.setting.domain, g):
            return whole
        result = self._integrate(integrand, unsolved)
        finite = self._decider.prove(unsolved, result.converges, label, None)
        if not finite:
            divergent = self._decider.refute(unsolved, negation(result.diverges), label)
            return Derived(result.value, divergent if divergent.refuted else finite)
        at_rest = self.objective.prove_where_solved([below(0, TIME)], equal(integrand, 0), "`g(R) == 0` where `F == 0`")
        value = tidy(result.value)
        if at_rest and not self._decider.holds(self.objective.solved, equal(value, 0)):
            value = Cases(self.objective.value, value, S.Zero)
        return Derived(value, every([finite, at_rest]))

    def _integrate(self, integrand: Expr, where: list[Condition]) -> "Integral":
        from lyapsym.calculus.integrals import integrate  # Only a spec with a rate needs it.

        return integrate(integrand, self.sure_on(where))

    def _integral_on(self, where: list[Condition], g: Expr) -> Derived | None:
        """If one closed form is proved for all of that region."""
        try:
            whole = self._integrate(apply(g, self.rate.value), where)
        except Unsupported:
            return None
        finite = self._decider.prove(where, whole.converges, _CONVERGENCE)
        return Derived(tidy(whole.value), finite) if finite else None

    def _integrand_defined(self, where: list[Condition]) -> Finding:
        of_g = moved(self.g.demands, lambda entry: apply(entry, self.rate.value))
        later = [*where, below(0, TIME)]
        rate = self._regularity.defined(self.rate, later, "R")
        return rate and every([rate, self._regularity.defined(Formula(None, of_g), later, "g(R)")])

    @cached_property
    def _derived(self) -> Derived:
        return self.integral(self.g.value)

    @cached_property
    def formula(self) -> Formula:
        if "Phi" in self._functions:
            return self.setting.function("Phi")
        if not self.is_integral:
            return self.rate
        if self._derived.finite.refuted:
            raise Unsupported("The integral that defines `Phi` diverges.")
        return Formula(self._derived.value)

    def as_named(self) -> Formula:
        """What `Phi` stands for in the spec's other formulas."""
        formula, domain = self.formula, self.setting.domain
        if not self.is_integral:
            return formula
        if not (self._derived.finite and self._integrand_defined(domain)):
            raise Unsupported("No formula is proved to be the integral that defines `Phi`.")
        anywhere = domain and self._integral_on([], self.g.value)
        if anywhere and anywhere.value == formula.value and attempt(self._integrand_defined, []):
            return formula
        # Outside the domain the integral may have another closed form, so a point there decides nothing.
        inside = (Guard(face, "a point of the domain, for a derived `Phi`", (FALSE,)) for face in domain)
        return Formula(formula.value, tuple(inside))

    @property
    def value(self) -> Expr:
        return self.formula.value

    @cached_property
    def descent(self) -> Expr:
        """D, the inner product of the gradients of Phi and F."""
        return self.objective.descent(self.value)

    @finding
    def regular(self) -> Finding:
        def steps() -> Iterator[Finding]:
            domain = self.setting.domain
            yield self._regularity.defined(self.formula, domain, "Phi")
            yield self._decider.decide(domain, at_most(0, self.value), "`Phi >= 0`")
            yield self._regularity.continuous(self.value, domain, "Phi")
            yield self._regularity.differentiable(self.value, self.objective.unsolved, "Phi")

        return self._if_declared(every(steps()), self.is_integral)

    @finding
    def check(self) -> Finding:
        if not self.is_integral:
            return self.regular
        finite = self._derived.finite
        defined = self._integrand_defined(self.setting.domain)
        if not (finite and defined):
            return defined if defined.refuted else self._if_declared(every([defined, finite]), True)
        return every([defined, finite, self.regular])

    @property
    def is_own(self) -> bool:
        """Whether the formula is proved to be the potential that the spec defines."""
        return not self.is_integral or ("g" in self._functions and bool(self._derived.finite))

    def _if_declared(self, result: Finding, uses_g: bool) -> Finding:
        """What lyapsym chose is never refuted."""
        if result.refuted and "g" in self._functions and not (self.is_own or self._derived.finite.refuted):
            return unknown("It fails for a formula that is not known to be the integral of `g(R)`.")
        return (
            result.only_sufficient("The `g` that was tried does not serve.")
            if uses_g and "g" not in self._functions
            else result
        )

    @finding
    def admissible(self) -> Finding:
        if self.regular.refuted:
            return self.regular
        value, g = self.objective.value, self.g
        claim = at_most(apply(g.value, value), self.descent)
        smooth_there = [] if self.regular and self.objective.smooth else off_kinks(self.value, value)
        holds = self._decider.decide(self.objective.unsolved, claim, "`D >= g(F)`", smooth_there, cite=True)
        defined = self._regularity.defined(g, [below(0, LEVEL)], "g") if holds else HOLDS
        return self._if_declared(self.objective.given_gradient(every([holds, self.regular, defined])), True)

    @finding
    def usable(self) -> Finding:
        """All that every theorem needs."""
        parts = [self.objective.sound, self.valid_g, self.admissible]
        return every(parts) if all(parts) else unknown("")
