"""Finds the constants of the theorems on a level set S(c) of the potential, each with the fact that proves it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import sympy
from sympy import Expr, S, symbols

from lyapsym.calculus.conditions import Condition, all_of, at_most, below
from lyapsym.calculus.scalars import LEVEL, apply, power, symbols_in
from lyapsym.calculus.simplify import merge_powers, tidy
from lyapsym.calculus.terms import approximately
from lyapsym.kernel.goal import Effort
from lyapsym.logic.context import Context
from lyapsym.logic.established import Fact
from lyapsym.logic.facts import from_goals, standing
from lyapsym.logic.majorants import assumption
from lyapsym.logic.method import SGD
from lyapsym.logic.rounding import outward
from lyapsym.logic.setting import PHI0
from lyapsym.tactics.chains import applied, chained, lemma, rising, scaled, tried
from lyapsym.tactics.inference import Bound, Inference, Wanted
from lyapsym.tactics.progress import EXCESS_POWERS

EVERYWHERE = S.Infinity
"""The level whose set is the whole domain."""
_LONG_NUMBER = 10**6
_A, _B, _C, _D = symbols("$a $b $c $d")


@dataclass(frozen=True)
class Raised(Bound):
    """A bound that is a function of Phi, evaluated at the level. Its fact assumes that the weight is not negative."""

    general: Bound


@dataclass(frozen=True)
class Contraction:
    """The fact that Phi^(1 + p) <= slack*D on the level set, wherever F > 0."""

    slack: Expr
    p: Expr
    fact: Fact

    @property
    def mu(self) -> Expr:
        return tidy(1 / self.slack)


@dataclass(frozen=True)
class NoiseBound:
    """The fact that E|grad f|^2 <= a*D + b on the level set."""

    a: Expr
    b: Expr
    fact: Fact


class Constants:
    def __init__(self, context: Context, inference: Inference) -> None:
        self._context, self._inference, self._setting, self._decider = (
            context,
            inference,
            context.setting,
            context.decider,
        )
        self._objective, self._potential = context.objective, context.potential
        for method in (self.curvature, self.kappa, self.contraction, self.height, self.assumed):
            setattr(self, method.__name__, cache(method))

    def assumed(self, name: str) -> Bound | None:
        """The function psi, rho or chi with the fact that it is a bound, or None if that is not proved."""
        fact = tried(assumption, self._context, name)
        return Bound(self._context.majorants.function(name), fact) if fact else None

    @property
    def progress(self) -> Expr:
        return apply(self._potential.g.value, self._objective.value)

    def level_set(self, level: Expr) -> tuple[Condition, ...]:
        """The conditions that define S(level). An irrational level may be rounded up a little."""
        if level is EVERYWHERE:
            return tuple(self._setting.domain)
        if level.is_number and not level.is_Rational and math.isfinite(size := approximately(level)):
            rounded = sympy.Rational(f"{size * 1.002:.3g}") * sympy.Rational(201, 200)
            level = rounded if self._decider.quickly([], at_most(level, rounded)) else level
        return (*self._setting.domain, *self._setting.result_ranges(level), at_most(self._potential.value, level))

    def on_level(self, wanted: Wanted, level: Expr, effort: Effort | None = Effort.NORMAL) -> Bound | None:
        """A constant for the wanted bound on S(level), or None. The weight must not be negative there."""
        local = replace(wanted, hypotheses=(*self.level_set(level), *wanted.hypotheses))
        if (level.is_number or level is EVERYWHERE) and (bound := self._inference.bound(local, effort)):
            return bound
        if level is EVERYWHERE or (level.is_number and self._setting.model.has_coordinates):
            return None
        everywhere = (*self._setting.domain, *wanted.hypotheses)
        growing = replace(
            wanted, hypotheses=everywhere, level=self._potential.value, focus=level if level.is_number else None
        )
        if bound := self._inference.bound(growing, effort):
            return self._at_level(bound, wanted.quantities[0], wanted.weight, level)
        return None if level.is_number or level.has(self._setting.delta, PHI0) else self._inference.bound(local, effort)

    def _at_level(self, bound: Bound, quantity: Expr, weight: Expr, level: Expr) -> Bound:
        if LEVEL not in symbols_in(bound.value):
            return bound
        raised = self._raised(
            bound, quantity, weight, self._potential.value, level, standing(self._context, "potential")
        )
        return Raised(raised.value, raised.fact, bound)

    def _raised(self, bound: Bound, quantity: Expr, weight: Expr, low: Expr, high: Expr, *supports: Fact) -> Bound:
        """Weakens a bound by a rising function of `low` to a bound by that function's value at `high`."""
        value, rises = tidy(apply(bound.value, high)), rising(self._context, bound.value, low, high)
        factors, where = (apply(bound.value, low), value), [at_most(0, weight)] * (weight != 1)
        fact = scaled(self._context, quantity, factors, (weight, weight), bound.fact, rises, *supports, where=where)
        return Bound(value, fact)

    def _above_objective(self, level: Expr) -> tuple[Expr, list[Fact]] | None:
        """An upper bound on F on the level set, with the facts that prove it, or None."""
        if level is EVERYWHERE or not (height := self.height(level)):
            return None
        context, value, potential = self._context, self._objective.value, self._potential.value
        top, rises = apply(height.value, level), rising(context, height.value, potential, level)
        if apply(height.value, potential) == potential == value:
            return top, [standing(context, "objective")]  # The level set says it already.
        fact = chained(context, value, apply(height.value, potential), top, height.fact, rises)
        return top, [fact, standing(context, "objective")]

    def _on_axis(self, label: str, quantity: Expr, weight: Expr, level: Expr) -> Bound | None:
        """A constant with `quantity <= constant * weight`, both functions of z, at each value z of F on S(level)."""
        context, value = self._context, self._objective.value
        wanted = Wanted(label, (at_most(0, LEVEL),), (quantity,), weight)

        def at_objective(bound: Bound) -> Bound:
            return Bound(bound.value, applied(context, bound.fact, {LEVEL: value}, [standing(context, "objective")]))

        if bound := self._inference.bound(wanted):
            return at_objective(bound)
        above = self._above_objective(level)
        if above and (bound := self._inference.bound(replace(wanted, level=LEVEL))):
            return self._raised(
                at_objective(bound), apply(quantity, value), apply(weight, value), value, above[0], *above[1]
            )
        return None

    def _through_g(self, quantity: Expr, bound: Bound, *supports: Fact) -> Bound:
        """Turns a bound by a multiple of g(F) into a bound by the same multiple of D."""
        weights, admissible = (self.progress, self._potential.descent), standing(self._context, "admissible")
        fact = scaled(self._context, quantity, (bound.value,) * 2, weights, bound.fact, admissible, *supports)
        return Bound(bound.value, fact)

    def at_least(self, bound: Bound, quantity: Expr, weight: Expr, value: Expr, *supports: Fact) -> Bound:
        """The bound, weakened to the larger constant `value`."""
        fact = scaled(self._context, quantity, (bound.value, value), (weight, weight), bound.fact, *supports)
        return Bound(value, fact)

    def curvature(self, level: Expr) -> Bound | None:
        """A positive upper bound of the Hessian of Phi. Taylor's theorem needs no lower one."""
        (form, smooth), size = self._context.potential_curvature, self._setting.model.direction.squared_norm
        if self._context.check("A2").refuted or not smooth:
            return None
        rho = self.assumed("rho")
        is_constant = rho and LEVEL not in symbols_in(rho.value)
        general = tidy(apply(rho.value, level)) if rho and (is_constant or level is not EVERYWHERE) else None
        found = None
        if not (level is EVERYWHERE and rho) and (general is None or (level.is_number and not is_constant)):
            wanted = Wanted("`hess(Phi) <= rho_bar`", (), (form,), size, known=general)
            found = self.on_level(wanted, level, Effort.NORMAL if general is None else Effort.QUICK)
        if rho and general is not None and not (found and self._decider.quickly([], at_most(found.value, general))):
            found = self._at_level(rho, form, size, level)
        if found and found.value == 0:
            return self.at_least(found, form, size, S.One)
        return found and self._shortened(found, form, size)

    def _shortened(self, bound: Bound, quantity: Expr, weight: Expr) -> Bound:
        """The bound with a long constant rounded up, so that a step size made from it is short enough to copy."""
        if all(max(abs(x.p), x.q) < _LONG_NUMBER for x in bound.value.atoms(sympy.Rational)):
            return bound
        ranges = self._setting.result_ranges(bound.value)
        value = outward(bound.value, 1, 3, lambda condition: bool(self._decider.quickly(ranges, condition)))
        return tried(self.at_least, bound, quantity, weight, value) or bound

    def kappa(self, level: Expr) -> Bound | None:
        label, steepness = "`norm(grad(F))^2 <= kappa*D`", self._objective.steepness
        found = self.on_level(Wanted(label, (), (steepness,), self._potential.descent), level)
        if found is None and (psi := self.assumed("psi")):
            found = self._by_majorant(label, steepness, psi.value, level, psi.fact)
        if found and found.value == 0:
            return self.at_least(
                found, steepness, self._potential.descent, S.One, standing(self._context, "admissible")
            )
        return found

    def _by_majorant(self, label: str, quantity: Expr, function: Expr, level: Expr, fact: Fact) -> Bound | None:
        """Bounds a quantity by a multiple of D, given the fact that it is at most this function of F."""
        if (bound := self._on_axis(label, function, self._potential.g.value, level)) is None:
            return None
        middle = apply(function, self._objective.value)
        bound = self._through_g(middle, bound)
        high = bound.value * self._potential.descent
        return Bound(bound.value, chained(self._context, quantity, middle, high, fact, bound.fact))

    def contraction(self, level: Expr) -> Contraction | None:
        potential, label = self._potential.value, "`D >= mu*Phi^(1 + p)`"
        unsolved = (below(0, self._objective.value),)
        for p in self._excess_powers():
            known, quantity = self._slack_of_g(p), power(potential, 1 + p)
            for weight in (self._potential.descent, self.progress):
                bound = self.on_level(Wanted(label, unsolved, (quantity,), weight, known=known), level)
                if bound and bound.value != 0:
                    bound = bound if weight == self._potential.descent else self._through_g(quantity, bound)
                    return Contraction(bound.value, p, self._as_plain_power(bound, 1 + p))
                if known is not None and not bound:
                    return Contraction(known, p, self._by_admissibility(known, 1 + p))
                if self._setting.model.has_coordinates and p.is_Rational and p != 0:
                    break
        return None

    def _as_plain_power(self, bound: Bound, k: Expr) -> Fact:
        """Restates the bound's fact with Phi^k, as the rules write it, where `power` has written it with `abs`."""
        plain, written = self._potential.value**k, power(self._potential.value, k)
        if plain == written:
            return bound.fact
        same = from_goals(self._context, tuple(self._setting.domain), at_most(plain, written))
        return chained(self._context, plain, written, bound.value * self._potential.descent, same, bound.fact)

    def _slack_of_g(self, p: Expr) -> Expr | None:
        """The slack that `admissible` itself gives, if Phi is F and g is a multiple of z^(1 + p). Otherwise None."""
        slack = tidy(LEVEL ** (1 + p) / self._potential.g.value)
        is_own = self._potential.value == self._objective.value
        return slack if is_own and slack.is_Rational and self._potential.usable else None

    def _by_admissibility(self, slack: Expr, k: Expr) -> Fact:
        context, quantity = self._context, self._objective.value**k
        weights = (self.progress, self._potential.descent)
        return scaled(context, quantity, (slack, slack), weights, standing(context, "admissible"))

    def _excess_powers(self) -> Iterator[Expr]:
        """Yields the exponents p to try in a contraction: the usual ones and that of g, which may be symbolic."""
        base, exponent = merge_powers(self._potential.g.value).as_independent(LEVEL, as_Add=False)[1].as_base_exp()
        own = [tidy(exponent - 1)] if base == LEVEL and self._decider.quickly([], below(1, exponent)) else []
        if own and not own[0].is_Rational:
            yield from (S.Zero, *own)
        else:
            yield from sorted({*EXCESS_POWERS, *own})

    def height(self, level: Expr) -> Bound | None:
        """A function Z with F <= Z(Phi) on the level set, preferring a multiple of a power. None if none is found."""
        value, potential, label = self._objective.value, self._potential.value, "`F <= Z(Phi)`"
        contraction = self.contraction(level)
        excess = contraction.p if contraction and contraction.p.is_Rational else S.Zero
        for k in dict.fromkeys([1 + excess, S.One]):
            if bound := self.on_level(Wanted(label, (), (value,), power(potential, k)), level):
                return Bound(bound.value * LEVEL**k, bound.fact if k == 1 else self._of_plain_power(bound, k))
        general = self._inference.bound(Wanted(label, self.level_set(level), (value,), level=potential))
        if general or self._setting.domain or level is EVERYWHERE or not (psi := self.assumed("psi")):
            return general
        from lyapsym.tactics.exponential_height import exponential_height  # Few specs get this far.

        return tried(exponential_height, self._context, self._inference, psi, level)

    def _of_plain_power(self, bound: Bound, k: Expr) -> Fact:
        context, potential = self._context, self._potential.value
        weights = (power(potential, k), potential**k)
        signs = [standing(context, "potential"), rising(context, LEVEL**k, potential, potential)]
        if weights[0] != weights[1]:
            same = all_of([at_most(*weights), at_most(0, weights[0])])
            signs.append(from_goals(context, tuple(self._setting.domain), same))
        return scaled(context, self._objective.value, (bound.value,) * 2, weights, bound.fact, *signs)

    def steepness(self, level: Expr) -> Bound | None:
        """A bound M on |grad F|^2 on the level set, or None."""
        psi, steepness = self.assumed("psi"), self._objective.steepness
        if psi and LEVEL not in symbols_in(psi.value):
            return psi
        if direct := self.on_level(Wanted("`norm(grad(F))^2 <= M`", (), (steepness,)), level):
            return direct
        if psi and (above := self._above_objective(level)):
            return self._raised(psi, steepness, S.One, self._objective.value, above[0], *above[1])
        return None

    def noise_bounds(self, level: Expr) -> list[NoiseBound]:
        """Bounds on the second moment: one with b = 0 if possible, and else those with the least b and with a = 0."""
        label, moment = "`E[norm(grad(f))^2] <= A*D + B`", self._context.second_moment(SGD)[0]

        def slope(b: Expr) -> Bound | None:
            direct = self.on_level(Wanted(label, (), (moment - b,), self._potential.descent), level)
            if direct or not (total := self._total_majorant()):
                return direct
            return self._by_majorant(label, moment - b, total.value - b, level, total.fact)

        found = []
        for b in self._noise_floors():
            if a := slope(b):
                found.append(NoiseBound(a.value, b, a.fact))
                break
        if not found or (found[0].b != 0 and level is EVERYWHERE):
            flat = self.on_level(Wanted(label, (), (moment,)), level)
            total = None if flat else self._total_majorant()
            if total and (top := self._on_axis(label, total.value, S.One, level)):
                middle = apply(total.value, self._objective.value)
                flat = Bound(top.value, chained(self._context, moment, middle, top.value, total.fact, top.fact))
            found += [NoiseBound(S.Zero, flat.value, flat.fact)] if flat else []
        return [bound for bound in found if (bound.a, bound.b) != (0, 0)]

    def _total_majorant(self) -> Bound | None:
        """The function psi + chi, with the fact that it bounds the second moment of the sample gradient."""
        context, value = self._context, self._objective.value
        if not ((psi := self.assumed("psi")) and context.check("A3")):
            return None
        chi, sampled = context.majorants.function("chi"), self.assumed("chi") if self._is_sampled else None
        noise = self._objective.variance if sampled else apply(chi, value)
        values = {_A: self._objective.steepness, _B: apply(psi.value, value), _C: noise, _D: apply(chi, value)}
        adds = lemma(context, [at_most(_A, _B), at_most(_C, _D)], at_most(_A + _C, _B + _D))
        signs = sampled.fact if sampled else rising(context, chi, value, value)
        return Bound(psi.value + chi, applied(context, adds, values, [psi.fact, signs]))

    @property
    def _is_sampled(self) -> bool:
        return "f" in self._setting.problem.functions

    def _noise_floors(self) -> Iterator[Expr]:
        context = self._context
        floor = tidy(apply(context.majorants.function("chi"), S.Zero)) if context.check("A3") else S.Zero
        if floor == 0 or (self._is_sampled and context.model.moves(self._objective.variance)):
            yield S.Zero
        if floor != 0:
            yield from (floor, 2 * floor)
