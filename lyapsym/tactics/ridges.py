"""Bounds on a loss that is a mean over data, from one variable.

A ridge function phi(<a, w> + c) has gradient phi' a and Hessian phi'' a a^T. So bounds on phi' and phi'' turn
into moments of the rows, and the goals are as small for 10,000 rows as for 3.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition
from lyapsym.calculus.derivatives import along, differentiate
from lyapsym.calculus.scalars import LEVEL, Unsupported, nodes
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import all_parts
from lyapsym.logic.findings import Finding, every
from lyapsym.logic.setting import Setting
from lyapsym.tactics.inference import Bound, Wanted

MARGIN = sympy.Symbol("#margin")


@dataclass(frozen=True)
class Ridge:
    profile: Expr
    """A function of `MARGIN`, and perhaps of the noise."""
    margin: Expr

    @property
    def bend(self) -> Expr:
        return differentiate(differentiate(self.profile, MARGIN), MARGIN)


@dataclass(frozen=True)
class Forms:
    """Quadratic forms in the model's direction, between which the Hessian's form lies."""

    lower: Expr
    upper: Expr
    finding: Finding


class Ridges:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._model = setting, setting.model
        self._noise_keys = {key for noise in self._model.formulas.noises for key in noise.keys}

    def _is_noisy(self, expr: Expr) -> bool:
        return bool(self._noise_keys & all_parts(expr))

    def _is_affine(self, expr: Expr) -> bool:
        return not any(map(self._model.moves, self._model.gradient(expr).entries)) and not expr.has(sympy.Function)

    def _margins(self, expr: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Each largest part that is affine in the vars, with the node that holds it."""
        if not self._model.moves(expr):
            return
        if self._is_affine(expr):
            yield expr, expr
            return
        flat = [part for part in expr.args if expr.is_Add and self._model.moves(part) and self._is_affine(part)]
        for part in expr.args:
            if part not in flat:
                yield from self._margins(part)
        if flat:
            yield sympy.Add(*flat), expr

    def ridge(self, expr: Expr) -> Ridge | None:
        found = list(self._margins(expr))
        if not found:
            return None
        margin = found[0][0]
        slope = along(margin, self._model.direction)
        rewritten: dict[Expr, Expr] = {}
        for part, holder in found:
            scale = expand(along(part, self._model.direction) / slope)
            offset = expand(part - scale * margin)
            denominators = [node for node in nodes(scale) if node.is_Pow and node.exp.is_negative]
            if denominators or self._model.moves(offset):
                return None
            rewritten[holder] = scale * MARGIN + offset + (holder - part).xreplace(rewritten)
        profile = expr.xreplace(rewritten)
        return None if self._model.moves(profile) else Ridge(profile, margin)

    def ranges(self, expr: Expr) -> tuple[Condition, ...]:
        return tuple(c for noise in self._model.formulas.noises for c in noise.ranges(all_parts(expr)))

    def _at_most(self, quantity: Expr, weight: Expr = S.One) -> Bound:
        bound = self._setting.inference.bound(
            Wanted("a bound on one term of the loss", self.ranges(quantity), (quantity,), weight)
        )
        if bound is None:
            raise Unsupported("A term of the loss has unbounded curvature or slope.")
        return bound

    def parts(self, loss: Expr) -> tuple[Expr, Expr]:
        """The terms with noise, and those without."""
        terms = distributed(loss)
        return sympy.Add(*filter(self._is_noisy, terms)), sympy.Add(*(t for t in terms if not self._is_noisy(t)))

    def curvature(self, loss: Expr) -> Forms:
        """Of the mean of a loss that is C^1."""
        return _total([self._curvature(part) for part in self.parts(loss)])

    def _curvature(self, loss: Expr) -> Forms:
        model = self._model
        form, smooth = self._setting.regularity.curvature(loss, self.ranges(loss), "F")
        if not model.moves(form):
            return Forms(model.mean(form), model.mean(form), smooth)
        if ridge := self.ridge(loss):
            form = ridge.bend
            size, unit = model.mean(along(ridge.margin, model.direction) ** 2), S.One
        elif loss.is_Add:
            return _total([self._curvature(term) for term in loss.args])
        else:
            size = unit = model.direction.squared_norm
        low, high = self._at_most(-form, unit), self._at_most(form, unit)
        return Forms(-low.value * size, high.value * size, every([smooth, low.finding, high.finding]))

    def variance(self, loss: Expr) -> Bound | None:
        """The variance is at most the second moment of the noisy terms' gradient. `LEVEL` stands for |w|^2.

        A slope that is not bounded may have phi'(m)^2 <= k (1 + m^2), and m^2 <= 2 |a|^2 |w|^2 + 2 c^2.
        """
        ridge = self.ridge(self.parts(loss)[0])
        if ridge is None:
            return None
        slope = differentiate(ridge.profile, MARGIN)
        model, inference = self._model, self._setting.inference
        size, offset = model.gradient(ridge.margin).squared_norm, model.at(ridge.margin, model.here.scaled(S.Zero))
        for weight, growth in ((S.One, [S.One]), (1 + MARGIN**2, [1 + 2 * offset**2, 2 * size])):
            if bound := inference.bound(Wanted("a bound on the loss's slope", self.ranges(slope), (slope**2,), weight)):
                moments = (bound.value * model.mean(factor * size) for factor in growth)
                rounded = [inference.bound(Wanted("a moment of the data", (), (moment,))) for moment in moments]
                if len(proved := list(filter(None, rounded))) == len(growth):
                    value = sympy.Add(*(each.value * LEVEL**k for k, each in enumerate(proved)))
                    return Bound(value, every(each.finding for each in (bound, *proved)))
        return None


def distributed(value: Expr) -> list[Expr]:
    """Its terms, with numbers multiplied into sums."""
    scaled = (term.as_coeff_Mul() for term in sympy.Add.make_args(value))
    return [scale * part for scale, rest in scaled for part in sympy.Add.make_args(rest)]


def _total(forms: list[Forms]) -> Forms:
    return Forms(
        sympy.Add(*(x.lower for x in forms)), sympy.Add(*(x.upper for x in forms)), every(x.finding for x in forms)
    )
