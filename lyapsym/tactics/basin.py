"""A convex formula that is strongly convex only near its minimum, as logistic regression without a penalty is.

Let hess F >= mu on the ball of radius r about p, and |grad F(p)| <= mu r/8. Along each ray from p, the slope of F is at
least 7 mu r/8 where the ray leaves the ball, and by convexity from there on. So the minimum F* is attained in the ball,
where |grad F|^2 >= 2 mu (F - F*), and outside it |grad F| >= 7 mu r/8. Either way
F - F* <= |grad F|^2 (1/(2 mu) + (F - F*) (8/(7 mu r))^2). Also F(p) - F* <= mu r^2/128.
"""

from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import at_most
from lyapsym.calculus.derivatives import along
from lyapsym.calculus.points import Point
from lyapsym.calculus.simplify import expand
from lyapsym.calculus.substitution import all_parts
from lyapsym.calculus.terms import from_term, to_term
from lyapsym.logic.findings import HOLDS, Finding, every
from lyapsym.logic.setting import Setting
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.inference import Bound, Wanted
from lyapsym.tactics.ridges import MARGIN, Forms, Ridges

_MARGINS = tuple(map(sympy.Rational, ("1/2", "1", "3/2", "2", "3", "4", "6")))
"""Each row of a data set counts with the least curvature of the loss up to one of these."""
_LABEL = "strong convexity near the minimum"


@dataclass(frozen=True)
class Basin:
    centre: Point
    radius: Expr
    mu: Expr
    finding: Finding

    @property
    def slack(self) -> tuple[Expr, Expr]:
        """a and b with F - F* <= |grad F|^2 (a + b (F - F*))."""
        return 1 / (2 * self.mu), (8 / (7 * self.mu * self.radius)) ** 2

    @property
    def excess(self) -> Expr:
        """A bound of F - F* at the centre."""
        return self.mu * self.radius**2 / 128


class Basins:
    """For a loss that is C^1 and has no params. F is its mean."""

    def __init__(self, setting: Setting, loss: Expr) -> None:
        self._setting, self._model, self._decider, self._loss = setting, setting.model, setting.decider, loss
        self._ridges = Ridges(setting)

    def find(self, forms: Forms) -> Basin | None:
        """`forms` bound the Hessian of F."""
        if not (convex := self._decider.prove([], at_most(0, forms.lower), "the convexity of `F`")):
            return None
        if (ball := self._ball()) is None:
            return None
        centre, radius = ball
        inside = (at_most((self._model.here - centre).squared_norm, radius**2),)
        lower = self._rows_form(centre, radius) if self._model.noises_in(all_parts(self._loss)) else None
        wanted = Wanted(_LABEL, () if lower else inside, (self._model.direction.squared_norm,))
        inverse = self._setting.inference.bound(replace(wanted, weight=lower.value if lower else forms.lower))
        if not (inverse and inverse.value.is_Rational and inverse.value > 0):
            return None
        steepness = self._model.mean_steepness(self._loss, centre)
        flat = self._decider.prove(
            [], at_most(steepness, (radius / (8 * inverse.value)) ** 2), "the slope near the minimum"
        )
        proof = every([forms.finding, convex, lower.finding if lower else HOLDS, inverse.finding, flat])
        return Basin(centre, radius, 1 / inverse.value, proof) if proof else None

    def _ball(self) -> tuple[Point, Expr] | None:
        """A suggestion, which a certificate keeps as the guess r + <p, w> for a question that names the loss."""
        evidence, model = self._setting.evidence, self._model
        origin = model.here.scaled(S.Zero)
        names = (self._loss, model.mean_steepness(self._loss, origin))
        question = Envelope((), tuple(map(to_term, names)), to_term(S.One))
        if evidence.prover and question not in evidence.guessed:
            from lyapsym.tactics.search.centre import suggested_ball  # Brings in scipy, which is slow to import.

            if (suggestion := suggested_ball(model, self._loss)) is None:
                return None
            evidence.guessed[question] = to_term(suggestion)
        for guess in evidence.guesses(question, []):
            evidence.guessed[question], line = guess, from_term(guess)
            centre, radius = model.gradient(line), model.at(line, origin)
            if all(isinstance(number, sympy.Rational) for number in (radius, *centre.entries)) and radius > 0:
                return centre, radius
        return None

    def _rows_form(self, centre: Point, radius: Expr) -> Bound | None:
        """Below the Hessian's form on the ball, where a margin <a, w> + c is within |a| r of that at the centre."""
        model, (noisy, rest) = self._model, self._ridges.parts(self._loss)
        noises, ridge = model.noises_in(all_parts(noisy)), self._ridges.ridge(noisy)
        if ridge is None or len(noises) != 1:
            return None
        ranges, others = self._ridges.ranges(ridge.bend), self._ridges.curvature(rest)
        signs = [self._decider.prove(ranges, at_most(0, ridge.bend), _LABEL), others.finding]
        signs.append(self._decider.prove([], at_most(0, others.lower), _LABEL))
        there, slope = model.at(ridge.margin, centre), model.gradient(ridge.margin).squared_norm
        terms, samples = [], noises[0].samples
        for row in samples:
            margin, reach = there.xreplace(row), slope.xreplace(row) * radius**2
            if not (margin.is_Rational and reach.is_Rational):
                return None
            for limit in [m for m in _MARGINS if m >= abs(margin) and (m - abs(margin)) ** 2 >= reach][:1]:
                within = (*ranges, at_most(-limit, MARGIN), at_most(MARGIN, limit))
                inverse = self._setting.inference.bound(Wanted(_LABEL, within, (S.One,), ridge.bend))
                if inverse and inverse.value.is_Rational and inverse.value > 0:
                    terms.append(along(ridge.margin, model.direction).xreplace(row) ** 2 / inverse.value)
                    signs.append(inverse.finding)
        return Bound(expand(sympy.Add(*terms) / len(samples)), proof) if terms and (proof := every(signs)) else None
