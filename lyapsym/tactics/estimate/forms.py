"""Fits a bounding function to measured points. Its *form* is a sum of monomials in the params and the level."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from lyapsym.kernel.goal import Rejected
from lyapsym.kernel.polynomials import Ring
from lyapsym.prove.floats import Array
from lyapsym.tactics.estimate.covering import cover
from lyapsym.tactics.estimate.dimensions import units
from lyapsym.tactics.estimate.landscape import Cloud, Landscape
from lyapsym.tactics.estimate.rounding import all_recognised

_HALVES = np.arange(0, 12.5, 0.5)
_GROWTHS = np.array(sorted({*_HALVES, *(np.arange(12) / 3), *(np.arange(8) / 4)}))
_RUNGS = np.array([1, 1.5, 2, 2.5, 4, np.inf])
_MOST_WORK = 10**7
"""The most work for one fit, counted in entries of linear programs."""
_RANGE = 250
"""The logarithm of the largest coefficient that is considered."""
_SIMPLER = 1.05
"""A form with fewer terms, or without roots, may be this much larger."""


class Form(NamedTuple):
    exponents: Array
    """A row for each term: its power of each param, and last of the level."""
    coefficients: Array
    cost: float
    """The mean size at the reference points."""

    def log_at(self, logs: Array) -> Array:
        return np.logaddexp.reduce(self.exponents @ logs + np.log(self.coefficients)[:, None], axis=0)

    def excess(self, cloud: Cloud) -> Array:
        """The measured ratio over the form's value at each point. It exceeds 1 where the form is too small."""
        return cloud.ratios * np.exp(np.minimum(-self.log_at(cloud.logs), 600))


_HOPELESS = Form(np.zeros((0, 0)), np.zeros(0), np.inf)


@cache
def _monomials(count: int) -> Array:
    """The exponents of the monomials to try in `count` params. The more params there are, the lower the degree."""
    steps = _HALVES[1:17] if count == 1 else [0.5, 1, 1.5, 2, 3, 4] if count == 2 else [0.5, 1, 2, 3, 4]
    powers, degree = [sign * step for step in steps for sign in (1, -1)], 8 if count < 3 else 5 if count < 5 else 3
    rows = []
    for size in range(min(count, 3) + 1):
        allowed = [p for p in product(powers, repeat=size) if sum(max(abs(e), 1 + e % 1 * 2) for e in p) <= degree]
        for places in combinations(range(count), size):
            block = np.zeros((len(allowed), count))
            block[:, list(places)] = allowed
            rows.append(block)
    return np.vstack(rows)


def _written(landscape: Landscape) -> Array:
    """The monomials in the params that the ratio has as written. They are the likeliest terms of its bound."""
    ring, found = Ring(landscape.weight, *landscape.quantities), set()
    places = [ring.atoms.index(base) if base in ring.generators else None for base in landscape.bases]
    with suppress(Rejected):
        for quantity in landscape.quantities if landscape.params else ():
            tops, bottoms = (
                {tuple(0 if place is None else int(powers[place]) for place in places) for powers in part.monoms()}
                for part in ring.ratio(quantity / landscape.weight)
            )
            found |= {tuple(np.subtract(top, bottom)) for top in tops for bottom in bottoms if len(bottoms) == 1}
    return np.array(sorted(found), float).reshape(len(found), len(places))


def _forced(degrees: Array, target: Array) -> Array:
    """The monomial in the params that gives each power of the level the right units, if only one does."""
    if not target.size or np.linalg.matrix_rank(degrees[:-1], 1e-6) < len(degrees) - 1:
        return np.zeros((0, len(degrees) - 1))
    return np.rint(12 * (target - _GROWTHS[:, None] * degrees[-1]) @ np.linalg.pinv(degrees[:-1])) / 12 + 0.0


def _growth(heights: Array, logs: Array, exponents: Array, tolerance: float, window: tuple[float, float]) -> Array:
    """A mask of the `exponents` that keep up with the ratio as `heights` grows, or None if it does not grow far."""
    middle = min(heights.max(initial=0) / 2, window[1])
    near, far = (heights > min(window[0], middle - 8)) & (heights <= middle), heights > middle
    if middle < 2.5 or not near.any():
        return None
    excess = logs - exponents[:, None] * heights
    return excess[:, far].max(axis=1) <= excess[:, near].max(axis=1) + tolerance


class Fitter:
    def __init__(self, landscape: Landscape, seeds: Cloud, focus: float | None) -> None:
        self._has_level, count = landscape.level is not None, len(landscape.bases)
        self.signed = np.zeros(count, bool)
        """Which bases take both signs."""
        self.signed[: len(landscape.params)] = (seeds.points[landscape.region.params] < 0).any(axis=1)
        vanishing = self.signed | (seeds.logs[:-1] < -600).any(axis=1)
        self._written = _written(landscape)
        monomials = _monomials(count)
        self._units = units(landscape) if count else None
        if self._units:
            monomials = np.unique(np.vstack([monomials, self._written, _forced(*self._units)]), axis=0)
        self._gaps = slice(len(landscape.params), count)
        divides = np.isin(monomials[:, self._gaps], (0, -1, -2)).all(axis=1)
        self._monomials = monomials[divides & ~((monomials < 0) & vanishing).any(axis=1)]
        usual = seeds.logs[:, np.argsort(np.abs(seeds.logs[:-1]).max(axis=0, initial=0) // 2.6, kind="stable")[:60]]
        self._usual = usual[:-1].mean(axis=1, keepdims=True)
        self._centre = np.log(focus) if focus else min(0.0, seeds.logs[-1].max())
        spread = np.resize([-1, -0.5, 0, 0.5, 1], usual.shape[1]) * (0.7 if focus else 2) * self._has_level
        self._reference = np.vstack([usual[:-1], self._centre + spread])
        self._norm = np.zeros(usual.shape[1])
        self._work = 0

    @property
    def is_spent(self) -> bool:
        """Whether refining further would take longer than a proof is likely to."""
        return self._work > _MOST_WORK

    def _level_exponents(self, cloud: Cloud) -> Array:
        """The powers of the level to try, which lie between the ratio's orders of growth at 0 and at infinity."""
        if not self._has_level:
            return np.zeros(1)
        cloud = cloud.take((np.abs(cloud.logs[:-1] - self._usual) < 2).all(axis=0))
        heights, logs = cloud.logs[-1] - self._centre, np.log(cloud.ratios)
        # Params blur the picture, which near 0 then tells only half powers apart.
        grid, tolerance = (_HALVES, 2.5) if len(self._usual) else (_GROWTHS, 0.6)
        at_zero = _growth(-heights, logs, -grid, tolerance, (-2, 20 + max(self._centre, 0)))
        at_infinity = _growth(heights, logs, _GROWTHS, tolerance, (6, 14 - min(self._centre, 0)))
        low = 0 if at_zero is None else grid[at_zero].max(initial=0)
        high = max(low, 2) if at_infinity is None else _GROWTHS[at_infinity].min(initial=_GROWTHS[-1])
        if heights.min(initial=0) > -10:
            low = 0
        top = np.ceil(max(low, high)) if heights.max(initial=0) < 10 else max(low, high)
        return np.array(sorted({low, top, *_HALVES[(min(low, 1) <= _HALVES) & (top >= _HALVES)]}))

    def _terms(self, levels: Array) -> Array:
        """The exponents of every term that has the right units."""
        count = len(self._monomials)
        exponents = np.column_stack([np.repeat(self._monomials, len(levels), axis=0), np.tile(levels, count)])
        if self._units is None:
            return exponents
        return exponents[(np.abs(exponents @ self._units[0] - self._units[1]) < 1e-6).all(axis=1)]

    def _ranks(self, exponents: Array) -> Array:
        """A rank for each term: higher for high or fractional powers of params, and for differences such as L - mu."""
        powers = np.abs(exponents[:, :-1])
        gaps = powers[:, self._gaps].any(axis=1) * np.where(np.count_nonzero(powers, axis=1) > 1, 3, 1.5)
        ranks = (powers + (powers % 1 > 0)).max(axis=1, initial=0) + gaps
        is_written = (exponents[:, None, :-1] == self._written).all(axis=2).any(axis=1)
        return np.where(is_written, np.minimum(ranks, 1.5), ranks)

    def _dictionaries(self, cloud: Cloud) -> Iterator[Array]:
        """Yields ever larger sets of terms. With too wide a choice, a fit would trade a simple form for a slight
        gain."""
        levels = self._level_exponents(cloud)
        exponents = self._terms(levels)
        ranks = self._ranks(exponents)
        for size in np.unique((ranks <= _RUNGS[:, None]).sum(axis=1)):
            yield exponents[np.argsort(ranks, kind="stable")[:size]]
        if self._has_level:
            exponents = self._terms(np.union1d(levels, _HALVES[levels.max() + 1 >= _HALVES]))
            yield exponents[self._ranks(exponents) <= _RUNGS[-2]]

    def _cheapest(self, exponents: Array, cloud: Cloud) -> Form:
        if not len(exponents) or not len(cloud.ratios):
            return _HOPELESS
        costs = np.exp(exponents @ self._reference - self._norm).mean(axis=1)
        costs *= 1 + 0.01 * np.abs(exponents[:, :-1]).sum(axis=1) + 0.1 * (exponents[:, :-1] % 1).sum(axis=1)
        logs = cloud.logs.T @ exponents.T - np.log(cloud.ratios)[:, None] - np.log(costs)
        self._work += logs.size + 20_000
        if logs.max(axis=1).min() < -_RANGE:
            return _HOPELESS
        amounts = cover(np.exp(np.clip(logs, -_RANGE, _RANGE)))
        if not 0 < amounts.sum() < np.inf:
            return _HOPELESS
        used = amounts > 0
        return Form(exponents[used], (amounts / costs)[used], amounts.sum())

    def _pruned(self, form: Form, cloud: Cloud) -> Form:
        """The form without the terms that gain little, or with the params taken out of those terms."""
        while len(form.exponents) > 1 and not all_recognised(form.coefficients):
            options = []
            for row, dropped in enumerate(form.exponents):
                rest, plain = np.delete(form.exponents, row, axis=0), self._terms(dropped[-1:])
                plain = plain[~plain[:, :-1].any(axis=1) & dropped[:-1].any()]
                slack = 1.15 if (dropped[:-1] < 0).any() else _SIMPLER if len(rest) > 2 else 1.02
                options.append((self._cheapest(np.unique(np.vstack([rest, plain]), axis=0), cloud), slack))
            best, slack = min(options, key=lambda option: option[0].cost / option[1])
            if best.cost > slack * form.cost:
                break
            form = best
        return form

    def fit(self, cloud: Cloud, rootless: float = _SIMPLER) -> tuple[Form, float]:
        """The best form over `cloud`, whose ratios are positive, and how much larger it is than tame points ask for.

        A form without roots is preferred unless it is `rootless` times larger.
        """
        form, wildness, tame = _HOPELESS, np.inf, cloud.take(cloud.tame)
        for exponents in self._dictionaries(cloud):
            form = self._cheapest(exponents, cloud)
            wildness = np.inf if form is _HOPELESS else form.cost / self._cheapest(exponents, tame).cost
            if wildness < 2:
                break
        if wildness >= 2:
            return form, wildness
        if (form.exponents % 1).any():
            levels = exponents[:, -1]
            whole = self._terms(np.arange(np.floor(levels.min()), np.ceil(levels.max()) + 1))
            whole = whole[self._ranks(whole) <= self._ranks(exponents).max()]
            whole = self._cheapest(whole[~(whole % 1).any(axis=1)], cloud)
            form = whole if whole.cost <= rootless * form.cost else form
        if form.exponents[:, -1].max() > 1 >= form.exponents[:, -1].min() and cloud.logs[-1].max() < self._centre + 20:
            linear = self._cheapest(exponents[np.isin(exponents[:, -1], (0, 1))], cloud)
            form = linear if linear.cost <= rootless * form.cost else form
        form = self._pruned(form, cloud)
        self._norm = form.log_at(self._reference)
        self._norm -= self._norm.mean()
        return form, wildness
