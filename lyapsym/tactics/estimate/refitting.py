"""Guesses bounds from data: fits a form to the points seen, searches for where it fails, and fits again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import fmpq

from lyapsym.kernel.terms import ZERO, Term, add, mul, num
from lyapsym.prove.float_errors import Program
from lyapsym.prove.floats import Array
from lyapsym.tactics.estimate.envelope import LEVEL, Envelope
from lyapsym.tactics.estimate.forms import Fitter, Form
from lyapsym.tactics.estimate.landscape import Cloud, Landscape
from lyapsym.tactics.estimate.niche_search import Search
from lyapsym.tactics.estimate.rounding import all_recognised, rounded_up

_MARGINS = (0.008, 0.03, 0.15, 0.6, 3.0)


class Estimate:
    """The state of the search for one envelope."""

    def __init__(self, envelope: Envelope) -> None:
        self._focus = envelope.focus if envelope.focus and 1e-30 < envelope.focus < 1e30 else None
        self._landscape = Landscape(envelope)
        self._search = Search(self._landscape, self._focus or 1.0)
        self._fitter: Fitter | None = None
        count = len(self._landscape.bases) + 1
        self._form = Form(np.zeros((1, count)), np.ones(1), 1.0)
        self._data = self._search.elites(self._search.seen, self._form.excess)

    def include(self, witness: dict[str, Term]) -> None:
        coordinates = [witness.get(name, ZERO) for name in self._landscape.names]
        self._search.add(Program(coordinates, ())(np.zeros((0, 1)))[0])

    def _refit(self, rootless: float) -> float:
        """Fits the form again, and returns the factor by which points that are not tame enlarge it."""
        self._fitter = self._fitter or Fitter(self._landscape, self._search.seen, self._focus)
        for _ in range(4):
            data = self._data.join(self._search.elites(self._search.seen, self._form.excess))
            self._data = data.take(
                np.unique(data.ratios + data.logs.sum(axis=0) * data.ratios * 1e-3, return_index=True)[1]
            )
            form, wildness = self._fitter.fit(self._data.take(self._data.ratios > 0), rootless)
            if form.cost == np.inf:
                break
            self._form = form
            if form.excess(self._search.seen).max() < 1.0001 or self._fitter.is_spent:
                break
        return wildness

    def settle(self, rootless: float = 1.06, patience: int = 8) -> Form | None:
        """Refits until the search finds no point above the form. None if the ratio seems unbounded."""
        search = self._search
        if len(search.seen.ratios) and search.seen.ratios.max() <= 0:
            search.climb(self._form.excess, 4)
        if not (search.seen.ratios > 0).any():
            return Form(self._form.exponents[:0], np.zeros(0), 0.0)
        wildness = self._refit(rootless)
        for stage in range(patience):
            if wildness > (1e8, 1e3, 30)[min(stage, 2)]:
                return None
            elites = search.climb(self._form.excess, 3)
            excess = self._form.excess(elites)[0]
            if excess < 1.02 and len(self._landscape.names):
                excess = self._form.excess(search.polish(self._form.excess, self._leaders(elites))).max(initial=excess)
            wildness = self._refit(rootless)
            if (excess < 1.003 and (wildness < 2 or stage > 1)) or (self._fitter and self._fitter.is_spent):
                break
        return self._form if wildness < 2 else None

    def _leaders(self, elites: Cloud) -> Cloud:
        """The best point and, for each term of the form, the best tame point at which that term is the largest."""
        shares = self._form.exponents @ elites.logs + np.log(self._form.coefficients)[:, None]
        firsts = np.unique(np.where(elites.tame, shares.argmax(axis=0), -1), return_index=True)[1]
        return elites.take(np.sort(firsts)[: self._landscape.region.starts])

    def exactly(self, form: Form) -> Term | None:
        """The form as an exact term, if its coefficients seem to be short rationals. Otherwise None."""
        short = all_recognised(form.coefficients)
        if short is None:
            return None
        snapped = form._replace(coefficients=np.array([float(value) for value in short]))
        if short and snapped.excess(self._search.seen).max() > 1 + 1e-9:
            return None
        return self._term(form.exponents, short)

    def padded(self, form: Form, margin: float) -> Term:
        return self._term(form.exponents, [rounded_up(value, margin) for value in form.coefficients])

    def _term(self, exponents: Array, coefficients: list[fmpq]) -> Term:
        bases = [*self._landscape.bases, LEVEL]
        signed = [*(self._fitter.signed if self._fitter else ()), False]
        terms = []
        for row in np.lexsort(exponents.T):
            factors = [
                (Term("abs", (base,)) if signed[place] and power % 2 else base) ** fmpq(round(power * 12), 12)
                for place, (base, power) in enumerate(zip(bases, exponents[row], strict=True))
                if power
            ]
            terms.append(mul([num(coefficients[row]), *factors]))
        return add(terms)


def fitted(envelope: Envelope, counterexamples: list[dict[str, Term]]) -> Iterator[Term]:
    """Yields guesses: first with exact constants if they are recognised, and then with ever wider margins."""
    with np.errstate(all="ignore"):
        estimate = Estimate(envelope)
    form, known, doubts = None, 0, 0
    for attempt, margin in enumerate((0.0, *_MARGINS)):
        with np.errstate(all="ignore"):
            # Where the prover gave up rather than refuted, roots are the likeliest obstacle.
            if form is None or known < len(counterexamples) or (doubts and (form.exponents % 1).any()):
                for witness in counterexamples[known:]:
                    estimate.include(witness)
                known = len(counterexamples)
                form = estimate.settle(rootless=1.06 * 4.0**doubts)
            if form is None:
                return
            guess = estimate.padded(form, max(margin, _MARGINS[min(doubts, 4)])) if attempt else estimate.exactly(form)
        if guess is not None:
            yield guess
            doubts += known == len(counterexamples)


def supremum(envelope: Envelope) -> float:
    """A quick estimate of the least constant h, which is 0 at least and may be infinite."""
    with np.errstate(all="ignore"):
        form = Estimate(replace(envelope, level=None, params=())).settle(patience=2)
    return np.inf if form is None else float(form.coefficients.sum())
