"""Finds psi and chi for a sum of non-negative terms, one term at a time."""

from sympy import Expr

from lyapsym.calculus.conditions import at_most
from lyapsym.logic.context import Context
from lyapsym.logic.majorants import Majorant
from lyapsym.logic.ridges import distributed
from lyapsym.logic.termwise import Slack, chi_by_rows, posed, psi_by_terms, sample_losses, slack_of_sum, slack_of_term
from lyapsym.logic.theorem import Theorem, Unproved
from lyapsym.tactics.inference import Inference, Wanted

_MOST_TERMS = 200
_LABEL = "a bound on the gradient of one term"


class Termwise:
    """Bounds the gradient and the noise of a sum term by term. Each method raises `Unsupported` if it fails."""

    def __init__(self, context: Context, inference: Inference) -> None:
        self._context, self._inference = context, inference

    def psi(self) -> Theorem[Majorant]:
        return psi_by_terms(self._context, self._of_sum(self._context.objective.value))

    def chi(self) -> Theorem[Majorant]:
        return chi_by_rows(self._context, tuple(map(self._of_sum, _few(sample_losses(self._context)))))

    def _of_sum(self, value: Expr) -> Theorem[Slack]:
        return slack_of_sum(self._context, tuple(map(self._of_term, _few(distributed(value)))))

    def _of_term(self, term: Expr) -> Theorem[Slack]:
        context = self._context
        if term.as_coeff_Mul()[0] > 0 and context.decider.prove(
            context.setting.domain, at_most(0, term), "the sign of a term"
        ):
            for by_ridge in (True, False):
                question = posed(context, term, by_ridge)
                if question and (bound := self._inference.bound(Wanted(_LABEL, question[0], *question[1]))):
                    return slack_of_term(context, term, by_ridge, bound.value, (bound.fact,))
        raise Unproved("A term has no bound.")


def _few(terms: list[Expr]) -> list[Expr]:
    if not 0 < len(terms) <= _MOST_TERMS:
        raise Unproved("There are no terms, or too many.")
    return terms
