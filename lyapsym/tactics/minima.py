"""Deriving that a formula with `minimum unknown` attains its minimum, and what its class then needs to know."""

from collections.abc import Iterator

import sympy
from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import length
from lyapsym.calculus.substitution import all_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic import basins, minimum
from lyapsym.logic.basins import Ball
from lyapsym.logic.context import Context
from lyapsym.logic.established import Facts
from lyapsym.logic.minimum import Convex, Forms, Minimum, Variance
from lyapsym.logic.one_loss import has_many_rows
from lyapsym.logic.ridges import MARGIN, Ridges
from lyapsym.logic.theorem import Theorem
from lyapsym.tactics.chains import chained, tried
from lyapsym.tactics.inference import Bound, Inference, Wanted

_SMALL_FORMULA = 60
_MOST_SUMMED_ROWS = 300
"""With more rows, only `runs/` finds a minimum that strong convexity does not give."""
_MARGINS = tuple(map(sympy.Rational, ("1/2", "1", "3/2", "2", "3", "4", "6")))
"""Bounds on the margin of a row. Each row counts with the least curvature of the loss within the first that holds."""
_NEAR = "strong convexity near the minimum"


class Minima:
    def __init__(self, context: Context, inference: Inference) -> None:
        self._context, self._inference, self._objective = context, inference, minimum.shifted(context)
        self._model, self._decider, self._ridges = context.model, context.decider, Ridges(context.setting)

    def find(self) -> Theorem[Minimum] | None:
        for convexity in (self._strong_convexity, self._local_convexity):
            for forms in filter(None, self._all_forms()):
                if (convex := tried(convexity, forms)) and (found := tried(self._smoothness, convex, forms)):
                    return found
        return None

    def _all_forms(self) -> Iterator[Theorem[Forms] | None]:
        loss = self._objective.loss
        if not self._objective.is_finite_mean and length(loss) < _SMALL_FORMULA:
            yield tried(minimum.exact_forms, self._context, loss)
        yield tried(self._summed, self._ridges.parts(loss))

    def _summed(self, terms: tuple[Expr, ...]) -> Theorem[Forms]:
        return minimum.summed_forms(self._context, tuple(map(self._forms, terms)))

    def _forms(self, loss: Expr) -> Theorem[Forms]:
        form, _ = self._context.setting.regularity.curvature(loss, self._ridges.ranges(loss), "F")
        if not self._model.moves(form):
            return minimum.exact_forms(self._context, loss)
        ridge = self._ridges.ridge(loss)
        if not ridge and loss.is_Add:
            return self._summed(loss.args)
        form, unit = (ridge.bend, S.One) if ridge else (form, self._model.direction.squared_norm)
        low, high = self._at_most(-form, unit), self._at_most(form, unit)
        return minimum.scaled_forms(self._context, loss, low.value, high.value, (low.fact, high.fact))

    def _at_most(self, quantity: Expr, weight: Expr) -> Bound:
        wanted = Wanted("a bound on one term of the loss", self._ridges.ranges(quantity), (quantity,), weight)
        if (bound := self._inference.bound(wanted)) is None:
            raise Unsupported("A term of the loss has unbounded curvature.")
        return bound

    def _constant(self, wanted: Wanted, name: str, exponent: int) -> Bound | None:
        """The best constant that is found, or that of the spec's own class if it is better and is proved."""
        found = self._inference.bound(wanted)
        stated = next((c[0] for kind, c, _ in reversed(self._decider.classes.declared) if kind == name), None)
        if stated is not None and not (found and self._decider.quickly([], at_most(found.value, stated**exponent))):
            return self._inference.first_proved(wanted, [stated**exponent], None) or found
        return found

    def _strong_convexity(self, forms: Theorem[Forms]) -> Theorem[Convex] | None:
        wanted = Wanted("strong convexity", (), (self._model.direction.squared_norm,), forms.statement.lower)
        inverse = self._constant(wanted, "strongly_convex", -1)
        return minimum.strongly_convex(self._context, forms, inverse.value, (inverse.fact,)) if inverse else None

    def _smoothness(self, convex: Theorem[Convex], forms: Theorem[Forms]) -> Theorem[Minimum] | None:
        size, upper = self._model.direction.squared_norm, forms.statement.upper
        top, grows = self._constant(Wanted("smoothness", (), (upper,), size), "smooth", 1), False
        if not (top or self._objective.is_finite_mean):
            beyond = upper - minimum.steep_part(self._context)
            top, grows = self._inference.bound(Wanted("generalised smoothness", (), (beyond,), size)), True
        return minimum.smooth(self._context, convex, forms, top.value, grows, (top.fact,)) if top else None

    def _local_convexity(self, forms: Theorem[Forms]) -> Theorem[Convex] | None:
        model, loss = self._model, self._objective.loss
        noises = model.noises_in(all_parts(loss))
        is_plain = all(slot.weight == 1 and isinstance(slot.key, Symbol) for slot in model.slots)
        is_summable = len(noises) < 2 and all(0 < len(noise.samples) <= _MOST_SUMMED_ROWS for noise in noises)
        if not (is_plain and is_summable) or self._context.setting.params:
            return None
        if has_many_rows(self._context.problem) and self._context.hints.get("least"):
            return None
        if not self._decider.prove([], at_most(0, forms.statement.lower), "the convexity of `F`"):
            return None
        from lyapsym.tactics.search.centre import suggested_ball  # Brings in scipy, which is slow to import.

        if (suggestion := suggested_ball(model, loss)) is None:
            return None
        centre, radius = suggestion
        ball = tried(self._rows_on_ball, centre, radius) if noises else None
        inside = () if ball else (at_most((model.here - centre).squared_norm, radius**2),)
        ball = ball or basins.formula_on_ball(self._context, centre.entries, radius, forms)
        inverse = self._inference.bound(Wanted(_NEAR, inside, (model.direction.squared_norm,), ball.statement.lower))
        if not (inverse and inverse.value.is_Rational and inverse.value > 0):
            return None
        return basins.basin(self._context, forms, ball, inverse.value, (inverse.fact,))

    def _rows_on_ball(self, centre: Point, radius: Expr) -> Theorem[Ball] | None:
        noisy, rest = self._ridges.parts(self._objective.loss)
        if (ridge := self._ridges.ridge(noisy)) is None:
            return None
        limits: set[Expr] = set()
        for _, margin, reach in basins.margins_on_ball(self._context, ridge, centre, radius):
            limits.update([m for m in _MARGINS if m >= margin and (m - margin) ** 2 >= reach][:1])
        found = {}
        for limit in sorted(limits):
            within = (*self._ridges.ranges(ridge.bend), at_most(-limit, MARGIN), at_most(MARGIN, limit))
            inverse = self._inference.bound(Wanted(_NEAR, within, (S.One,), ridge.bend))
            if inverse and inverse.value.is_Rational and inverse.value > 0:
                found[limit] = inverse
        if not found:
            return None
        pairs, facts = tuple((m, x.value) for m, x in found.items()), tuple(x.fact for x in found.values())
        return basins.rows_on_ball(self._context, centre.entries, radius, self._forms(rest), pairs, facts)

    def known_at_start(self) -> Facts:
        """The fact that a number bounds F, or its squared gradient, at the start. Empty if none is found."""
        context, point, found = self._context, self._context.start.point, self._objective.minimum
        if not (found and self._objective.sound):
            return ()
        if found.statement.near:
            tie = basins.excess_at_start(context)
        else:
            is_large = any(len(noise.rows) > _MOST_SUMMED_ROWS for noise in self._model.formulas.noises)
            is_curved = self._model.moves(self._model.curvature(self._objective.loss))
            is_smooth = self._decider.classes.constant("smooth") is not None
            tie = minimum.gradient_at_start(context, is_smooth and ((is_large and is_curved) or point is None))
        unknown, formula = tie.statement.conclusion.left, tie.statement.conclusion.right  # type: ignore[union-attr]
        bound = self._inference.bound(
            Wanted("`F` at the start", () if point else tuple(context.setting.start), (formula,))
        )
        return (chained(context, unknown, formula, bound.value, tie, bound.fact),) if bound else ()

    def variance(self) -> Theorem[Variance] | None:
        loss = self._objective.sample.value
        if self._objective.is_finite_mean and not loss.is_polynomial() and (found := self._variance_of_ridge(loss)):
            return found
        exact, steepness = minimum.exact_variance(self._context)
        bound = self._inference.bound(Wanted("the variance of `grad(f)`", (), (exact,), level=steepness))
        return minimum.variance_by_gradient(self._context, bound.value, (bound.fact,)) if bound else None

    def _variance_of_ridge(self, loss: Expr) -> Theorem[Variance] | None:
        ridge = self._ridges.ridge(self._ridges.parts(loss)[0])
        for weight in (S.One, 1 + MARGIN**2) if ridge else ():
            assert ridge
            wanted = Wanted("a bound on the loss's slope", self._ridges.ranges(ridge.slope), (ridge.slope**2,), weight)
            if scale := self._inference.bound(wanted):
                moments = minimum.row_moments(self._context, ridge, weight != 1)
                tops = [self._inference.bound(Wanted("a moment of the data", (), (scale.value * x,))) for x in moments]
                if len(proved := list(filter(None, tops))) == len(tops):
                    values, facts = tuple(x.value for x in proved), tuple(x.fact for x in (scale, *proved))
                    return tried(minimum.variance_of_ridge, self._context, scale.value, values, facts)
        return None
