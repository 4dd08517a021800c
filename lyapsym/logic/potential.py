"""The potential, given or derived from a rate, with g and condition (4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import FALSE, Condition, at_most, below, equal, negation
from lyapsym.calculus.decay import Sure
from lyapsym.calculus.formulas import Formula, moved
from lyapsym.calculus.guards import Guard
from lyapsym.calculus.integrals import integrate
from lyapsym.calculus.scalars import LEVEL, TIME, Cases, Unsupported, power
from lyapsym.calculus.simplify import tidy
from lyapsym.kernel.goal import Effort
from lyapsym.logic.findings import HOLDS, Finding, attempt, every, finding, unknown
from lyapsym.logic.objective import Objective
from lyapsym.logic.regularity import off_kinks
from lyapsym.tactics.inference import Wanted, apply

EXCESS_POWERS = tuple(map(sympy.Rational, ("0", "1/3", "1/2", "2/3", "1", "2", "3")))
"""The p to try in a lower bound by a power 1 + p, best first."""
_CONVERGENCE = "the convergence of the integral of `g(R)`"


@dataclass(frozen=True)
class Derived:
    value: Expr
    finite: Finding
    """That `value` is the integral of g(R)."""


@dataclass(frozen=True, kw_only=True)
class _Slack(Wanted):
    """`F^exponent <= h*D`, claimed in the form of condition (4), so that one proof serves both."""

    objective: Expr
    exponent: Expr

    def g(self, h: Expr) -> Expr:
        return tidy(LEVEL**self.exponent / h)

    def claim(self, h: Expr) -> Condition:
        return at_most(apply(self.g(h), self.objective), self.weight) if h != 0 else super().claim(h)


class Potential:
    def __init__(self, objective: Objective) -> None:
        self.objective, self.setting = objective, objective.setting
        self._model, self._decider = self.setting.model, self.setting.decider
        self._regularity, self._functions = self.setting.regularity, self.setting.problem.functions
        self.is_integral = "Phi" not in self._functions and self.setting.problem.flow_potential is None

    def sure_on(self, where: list[Condition]) -> Sure:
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
        found = self._g_for_rate() if self.is_integral else self.g_for_potential()
        if found is None:
            raise Unsupported("No `g` was found that makes the potential admissible.")
        return Formula(found)

    def _g_for_rate(self) -> Expr | None:
        return next((LEVEL**q for q in (1, 2, 3, 5) if self.integral(LEVEL**q).finite), None)

    def g_for_potential(self, excesses: Sequence[Expr] = EXCESS_POWERS, effort: Effort = Effort.NORMAL) -> Expr | None:
        """A power of z if one serves, or else a power that saturates."""
        for wanted in self.wanted_g(excesses):
            bound = self.setting.inference.bound(wanted, effort)
            if bound and bound.value != 0 and self.is_valid_g(g := wanted.g(bound.value)):
                return g
        return None

    def wanted_g(self, excesses: Sequence[Expr]) -> Iterator[_Slack]:
        value, where = self.objective.value, tuple(self.objective.unsolved)
        for level in (None, value):
            for p in excesses:
                quantities = (power(value, 1 + p),)
                yield _Slack("`D >= g(F)`", where, quantities, self.descent, level, objective=value, exponent=1 + p)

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
        result = integrate(integrand, self.sure_on(unsolved))
        finite = self._decider.prove(unsolved, result.converges, label, None)
        if not finite:
            divergent = self._decider.refute(unsolved, negation(result.diverges), label)
            return Derived(result.value, divergent if divergent.refuted else finite)
        at_rest = self.objective.prove_where_solved([below(0, TIME)], equal(integrand, 0), "`g(R) == 0` where `F == 0`")
        value = tidy(result.value)
        if at_rest and not self._decider.holds(self.objective.solved, equal(value, 0)):
            value = Cases(self.objective.value, value, S.Zero)
        return Derived(value, every([finite, at_rest]))

    def _integral_on(self, where: list[Condition], g: Expr) -> Derived | None:
        """If one closed form is proved for all of that region."""
        try:
            whole = integrate(apply(g, self.rate.value), self.sure_on(where))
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
