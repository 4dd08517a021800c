"""The constants of the theorems, each on a level set S(c) of the potential."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, all_of, at_most, below
from lyapsym.calculus.scalars import LEVEL, TIME, power, symbols_in
from lyapsym.calculus.simplify import merge_powers, tidy
from lyapsym.calculus.terms import approximately
from lyapsym.kernel.goal import Effort
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.potential import EXCESS_POWERS
from lyapsym.tactics.assumptions import Assumptions
from lyapsym.tactics.inference import Bound, Wanted, apply

EVERYWHERE = S.Infinity
"""The level whose set is the whole domain."""


@dataclass(frozen=True)
class Contraction:
    """D >= mu * Phi^(1 + p) on the level set, where F > 0."""

    mu: Expr
    p: Expr
    finding: Finding

    def flow(self, level: Expr, time: Expr = TIME) -> Expr:
        """The solution of x' = -mu x^(1 + p) from `level`."""
        if self.p == 0:
            return level * sympy.exp(-self.mu * time)
        if level.is_Rational and (level**self.p).is_Rational:
            return level * (1 + self.mu * self.p * level**self.p * time) ** (-1 / self.p)
        return (tidy(level**-self.p) + tidy(self.mu * self.p) * time) ** (-1 / self.p)


@dataclass(frozen=True)
class NoiseBound:
    """E|grad f|^2 <= a * D + b on the level set."""

    a: Expr
    b: Expr
    finding: Finding


class Constants:
    def __init__(self, assumptions: Assumptions) -> None:
        self.assumptions, self.start, self.potential = assumptions, assumptions.start, assumptions.potential
        self._objective, self._setting = self.potential.objective, self.potential.setting
        self._decider, self._inference = self._setting.decider, self._setting.inference
        for method in (self.curvature, self.kappa, self.contraction, self.height):
            setattr(self, method.__name__, cache(method))

    def level_set(self, level: Expr) -> tuple[Condition, ...]:
        """It may be a little larger than S(level), to have a rational edge."""
        if level is EVERYWHERE:
            return tuple(self._setting.domain)
        if level.is_number and not level.is_Rational and math.isfinite(size := approximately(level)):
            rounded = sympy.Rational(f"{size * 1.002:.3g}") * sympy.Rational(201, 200)
            level = rounded if self._decider.holds([], at_most(level, rounded)) else level
        return (*self._setting.domain, *self._setting.result_ranges(level), at_most(self.potential.value, level))

    def on_level(self, wanted: Wanted, level: Expr, effort: Effort | None = Effort.NORMAL) -> Bound | None:
        """A constant that serves on S(level), for a weight that is not negative there."""
        local = replace(wanted, hypotheses=(*self.level_set(level), *wanted.hypotheses))
        if (level.is_number or level is EVERYWHERE) and (bound := self._inference.bound(local, effort)):
            return bound
        if level is EVERYWHERE:
            return None
        everywhere = (*self._setting.domain, *wanted.hypotheses)
        growing = replace(
            wanted, hypotheses=everywhere, level=self.potential.value, focus=level if level.is_number else None
        )
        if level.is_number and self._setting.model.has_coordinates:
            return None
        if bound := self._inference.bound(growing, effort):
            return Bound(tidy(apply(bound.value, level)), bound.finding)
        return None if level.is_number or level.has(*self._results) else self._inference.bound(local, effort)

    @property
    def _results(self) -> tuple[Expr, ...]:
        return self._setting.delta, sympy.Symbol("Phi0")

    def _on_axis(self, label: str, quantity: Expr, weight: Expr, level: Expr, *premises: Finding) -> Bound | None:
        """A constant with `quantity <= constant * weight`, both functions of z, for each value z of F on S(level)."""
        wanted = Wanted(label, (at_most(0, LEVEL),), (quantity,), weight)
        if bound := self._inference.bound(wanted):
            return Bound(bound.value, every([bound.finding, *premises]))
        height = None if level is EVERYWHERE else self.height(level)
        if height and (bound := self._inference.bound(replace(wanted, level=LEVEL))):
            top = apply(height.value, level)
            return Bound(tidy(apply(bound.value, top)), every([bound.finding, height.finding, *premises]))
        return None

    def curvature(self, level: Expr) -> Bound | None:
        """An upper bound of the Hessian of Phi. Taylor's theorem needs no lower one."""
        rho, (form, smooth) = self.assumptions.rho, self.assumptions.curvature
        if rho.finding.refuted or not smooth:
            return None
        is_constant = rho.finding and LEVEL not in symbols_in(rho.function)
        general = None
        if is_constant or (rho.finding and level is not EVERYWHERE):
            general = Bound(tidy(apply(rho.function, level)), rho.finding)
        if general is None or (level.is_number and not is_constant):
            size = self._setting.model.direction.squared_norm
            wanted = Wanted("`hess(Phi) <= rho_bar`", (), (form,), size, known=general and general.value)
            local = (
                None
                if level is EVERYWHERE and rho.finding
                else self.on_level(wanted, level, Effort.QUICK if general else Effort.NORMAL)
            )
            if local and (general is None or self._decider.holds([], at_most(local.value, general.value))):
                general = Bound(local.value, every([local.finding, smooth]))
        return replace(general, value=S.One) if general and general.value == 0 else general

    def kappa(self, level: Expr) -> Bound | None:
        label, psi = "`norm(grad(F))^2 <= kappa*D`", self.assumptions.psi
        if direct := self.on_level(Wanted(label, (), (self._objective.steepness,), self.potential.descent), level):
            return direct
        return self._on_axis(label, psi.function, self.potential.g.value, level, psi.finding) if psi.finding else None

    def contraction(self, level: Expr) -> Contraction | None:
        potential, label = self.potential.value, "`D >= mu*Phi^(1 + p)`"
        unsolved = (below(0, self._objective.value),)
        through_g = apply(self.potential.g.value, self._objective.value)
        for p in self._excess_powers():
            known = self._slack_of_g(p)
            for weight in (self.potential.descent, through_g):
                wanted = Wanted(label, unsolved, (power(potential, 1 + p),), weight, known=known and known.value)
                bound = self.on_level(wanted, level) or known
                if bound and bound.value != 0:
                    return Contraction(tidy(1 / bound.value), p, bound.finding)
                if self._setting.model.has_coordinates and p.is_Rational and p != 0:
                    break
        return None

    def _slack_of_g(self, p: Expr) -> Bound | None:
        """Where Phi is F and g is a multiple of this power, condition (4) is a contraction already."""
        slack = tidy(LEVEL ** (1 + p) / self.potential.g.value)
        if self.potential.value == self._objective.value and slack.is_Rational and self.potential.usable:
            return Bound(slack, self.potential.usable)
        return None

    def _excess_powers(self) -> Iterator[Expr]:
        """Also that of g, which may be symbolic."""
        exponent = merge_powers(self.potential.g.value).as_independent(LEVEL, as_Add=False)[1].as_base_exp()
        own = [tidy(exponent[1] - 1)] if exponent[0] == LEVEL and self._decider.holds([], below(1, exponent[1])) else []
        if own and not own[0].is_Rational:
            yield from (S.Zero, *own)
        else:
            yield from sorted({*EXCESS_POWERS, *own})

    def height(self, level: Expr) -> Bound | None:
        """Z, as a function that bounds F by Phi on the level set: a multiple of the highest power that serves."""
        value, potential, label = self._objective.value, self.potential.value, "`F <= Z(Phi)`"
        contraction = self.contraction(level)
        excess = contraction.p if contraction and contraction.p.is_Rational else S.Zero
        for k in dict.fromkeys([1 + excess, S.One]):
            if bound := self.on_level(Wanted(label, (), (value,), power(potential, k)), level):
                return Bound(bound.value * LEVEL**k, bound.finding)
        general = self._inference.bound(Wanted(label, self.level_set(level), (value,), level=potential))
        return general or self._height_along_flow(level)

    def _height_along_flow(self, level: Expr) -> Bound | None:
        """If psi(z) <= (a + b z) g(z), the flow lowers log(1 + b F/a)/b no faster than Phi, and takes F to 0.

        So F <= a (exp(b Phi) - 1)/b. That is convex in Phi, and lies below its chord on the level set.
        """
        psi, label = self.assumptions.psi, "`psi(z) <= (a + b*z)*g(z)`"
        if self._setting.domain or level is EVERYWHERE or not psi.finding:
            return None
        wanted = Wanted(label, (at_most(0, LEVEL),), (psi.function,), self.potential.g.value, LEVEL)
        if (ratio := self._inference.bound(wanted)) is None:
            return None
        terms = [term.as_coeff_exponent(LEVEL) for term in sympy.Add.make_args(sympy.expand(ratio.value))]
        a, b = sum(c for c, k in terms if k != 1), sum(c for c, k in terms if k != 0)
        signs = self._decider.prove(
            self._setting.result_ranges(level), all_of(map(below, (0, 0, 0), (a, b, level))), label
        )
        if not (signs and (line := self._inference.first_proved(wanted, [a + b * LEVEL], Effort.NORMAL))):
            return None
        chord = tidy(a / (b * level)) * (sympy.exp(b * level) - 1)
        return Bound(chord * LEVEL, every([psi.finding, self.potential.usable, signs, line.finding]))

    def steepness(self, level: Expr) -> Bound | None:
        """M, a bound of |grad F|^2."""
        psi = self.assumptions.psi
        if psi.finding and LEVEL not in symbols_in(psi.function):
            return Bound(psi.function, psi.finding)
        if direct := self.on_level(Wanted("`norm(grad(F))^2 <= M`", (), (self._objective.steepness,)), level):
            return direct
        if psi.finding and level is not EVERYWHERE and (height := self.height(level)):
            return Bound(tidy(apply(psi.function, apply(height.value, level))), every([psi.finding, height.finding]))
        return None

    def noise_bounds(self, level: Expr) -> list[NoiseBound]:
        """With b = 0 if that can be had. Otherwise with the least b, and with a = 0."""
        chi, psi, objective = self.assumptions.chi, self.assumptions.psi, self._objective
        label = "`E[norm(grad(f))^2] <= A*D + B`"
        sampled = "f" in self._setting.problem.functions
        moment = objective.steepness + (objective.variance if sampled else apply(chi.function, objective.value))
        premise = objective.variance_premise if sampled else chi.finding
        on_axis = psi.function + chi.function if psi.finding and chi.finding else None

        def slope(b: Expr) -> Bound | None:
            direct = self.on_level(Wanted(label, (), (moment - b,), self.potential.descent), level)
            if direct or on_axis is None:
                return direct
            return self._on_axis(label, on_axis - b, self.potential.g.value, level, psi.finding, chi.finding)

        found = []
        for b in self._noise_floors():
            if a := slope(b):
                found.append(NoiseBound(a.value, b, every([a.finding, premise])))
                break
        if not found or (found[0].b != 0 and level is EVERYWHERE):
            flat = self.on_level(Wanted(label, (), (moment,)), level)
            if flat is None and on_axis is not None:
                flat = self._on_axis(label, on_axis, S.One, level, psi.finding, chi.finding)
            found += [NoiseBound(S.Zero, flat.value, every([flat.finding, premise]))] if flat else []
        return [bound for bound in found if (bound.a, bound.b) != (0, 0)]

    def _noise_floors(self) -> Iterator[Expr]:
        chi = self.assumptions.chi
        floor = tidy(apply(chi.function, S.Zero)) if chi.finding else S.Zero
        if floor == 0 or "f" in self._setting.problem.functions and self._setting.model.moves(self._objective.variance):
            yield S.Zero
        if floor != 0:
            yield from (floor, 2 * floor)
