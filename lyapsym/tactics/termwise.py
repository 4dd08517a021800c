"""psi and chi for a sum of non-negative terms, from one term at a time.

If each term has |grad F_i|^2 <= h_i(F_i) F_i with h_i increasing, then by Cauchy-Schwarz, and as F_i <= F,
|grad F|^2 <= (sum of sqrt(h_i F_i))^2 <= (sum of h_i(F)) F. Where F is the mean of N such sample losses, each of them
is at most N F, and the variance is at most the mean of their squared gradients.
"""

import sympy
from sympy import Expr, S

from lyapsym.calculus.conditions import Condition, at_most
from lyapsym.calculus.derivatives import differentiate
from lyapsym.calculus.scalars import LEVEL
from lyapsym.calculus.simplify import factor, tidy
from lyapsym.calculus.substitution import Substitution, all_parts
from lyapsym.logic.findings import every
from lyapsym.logic.objective import Objective
from lyapsym.tactics.inference import Bound, Wanted, apply
from lyapsym.tactics.ridges import MARGIN, Ridges, distributed

_MOST_TERMS = 200
_LABEL = "a bound on the gradient of one term"


class Termwise:
    def __init__(self, objective: Objective) -> None:
        self._objective, self._setting = objective, objective.setting
        self._model, self._ridges = self._setting.model, Ridges(self._setting)

    def psi(self) -> Bound | None:
        slack = self._slack(self._objective.value)
        return slack and Bound(tidy(slack.value * LEVEL), slack.finding)

    def chi(self) -> Bound | None:
        loss, problem = self._objective.sample.value, self._setting.problem
        noises = self._model.noises_in(all_parts(loss))
        if "F" in problem.functions or problem.minimum or len(noises) != 1 or len(noises[0].rows) > _MOST_TERMS:
            return None
        slacks = [self._slack(Substitution(sample)(loss)) for sample in noises[0].samples]
        if not (proved := [slack for slack in slacks if slack]) or len(proved) < len(slacks):
            return None
        values = list(dict.fromkeys(apply(slack.value, len(slacks) * LEVEL) for slack in proved))
        greatest = max(values) if all(value.is_Rational for value in values) else sympy.Add(*values)
        return Bound(tidy(greatest * LEVEL / self._objective.batch), every(slack.finding for slack in proved))

    def _slack(self, value: Expr) -> Bound | None:
        """An increasing h >= 0 with |grad value|^2 <= h(value) value."""
        terms, slacks = distributed(value), []
        for term in terms if len(terms) <= _MOST_TERMS else ():
            if (slack := self._of_term(term)) is None:
                return None
            slacks.append(slack)
        return Bound(sympy.Add(*(x.value for x in slacks)), every(x.finding for x in slacks)) if slacks else None

    def _of_term(self, term: Expr) -> Bound | None:
        """A function of one margin is bounded as such, which all rows of a data set may then share."""
        setting, where = self._setting, tuple(self._setting.domain)
        scale, rest = term.as_coeff_Mul()
        sign = setting.decider.prove(where, at_most(0, term), "the sign of a term")
        smooth = setting.regularity.differentiable(term, where, "F")
        if not (scale >= 0 and sign and smooth):
            return None
        ridge = self._ridges.ridge(rest)
        bound = None
        if ridge and (size := tidy(self._model.gradient(ridge.margin).squared_norm)).is_Rational:
            bound = self._ratio((), differentiate(ridge.profile, MARGIN) ** 2, ridge.profile)
        if bound is None:
            size, bound = S.One, self._ratio(where, self._model.gradient(rest).squared_norm, rest)
        if bound is None:
            return None
        return Bound(scale * size * apply(bound.value, LEVEL / scale), every([sign, smooth, bound.finding]))

    def _ratio(self, where: tuple[Condition, ...], steepness: Expr, value: Expr) -> Bound | None:
        """For a square the quotient is worked out, which leaves the prover no 0/0."""
        is_square = value.is_Pow and value.exp.is_even and value.exp > 0
        quantity, weight = (factor(steepness / value), S.One) if is_square else (steepness, value)
        return self._setting.inference.bound(Wanted(_LABEL, where, (quantity,), weight, value))
