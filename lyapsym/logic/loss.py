"""One loss in coordinates, with its start and domain. It is enclosed on all rows of its data at once, and its mean is
never written out.

Points are the rows of an array. What belongs to a margin has an axis for the points and one for the rows of data.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sympy
from sympy import Expr, S, Symbol

from lyapsym.calculus.conditions import Comparison, conjuncts
from lyapsym.calculus.formulas import Formula
from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.logic.findings import Finding, finding
from lyapsym.logic.intervals import EPSILON, Array, Interval, Tape, norms, spectrum, up
from lyapsym.logic.margins import Margins, Slope, Terms
from lyapsym.logic.one_loss import KINK, data_rows, has_many_rows, is_one_loss
from lyapsym.logic.start import start_point
from lyapsym.logic.theorem import insist

if TYPE_CHECKING:
    from lyapsym.logic.context import Context

_FAR = 1e100


class Line(NamedTuple):
    """The slope of a margin in each row, or in one that stands for all. Its error is at most 64*EPSILON*size."""

    slope: Array
    size: Array
    """An upper bound of the length of the slope."""


class Bends(NamedTuple):
    """On a region, middle - spread <= H <= middle + spread for the Hessian H, up to `error` times the identity."""

    middle: Array
    spread: Array
    error: Array

    def eigenvalues(self, shift: Array = 0.0) -> Interval:
        """Encloses the eigenvalues of H + shift."""
        error = up(self.error + 4 * EPSILON * norms(np.ravel(shift)))
        least, greatest = spectrum(self.middle + shift - self.spread), spectrum(self.middle + shift + self.spread)
        return Interval.rounded(least.low - error, greatest.high + error)


class Loss:
    """F less any minimum that the spec states."""

    def __init__(self, context: "Context") -> None:
        problem = context.problem
        insist(is_one_loss(problem), "one loss in coordinates, with a start")
        self._context, self.model = context, Model(problem, in_coordinates=True)
        self.axes: list[Symbol] = [slot.key for slot in self.model.slots]
        self._rows, formulas = data_rows(problem), self.model.formulas
        self.count, self.is_sampled = len(self._rows) or 1, bool(self._rows)
        written = formulas.function("f" if self._rows else "F", raw=True)
        least = formulas.scalar(problem.minimum.expr) if problem.minimum else Formula(S.Zero)
        self.margins = Margins(Formula(written.value - least.value, written.demands + least.demands), self.axes)
        self._columns: list[Symbol] = formulas.noises[0].columns if self._rows else []
        table = _table(self._rows)
        self._floats, self._data = list(table), [Interval.rounded(column, column) for column in table]
        self._lines = {name: self._line(slope) for name, slope in self.margins.slopes.items()}
        first, second, terms = self.margins.first, self.margins.second, sympy.Add.make_args(self.margins.value)
        drawn = {*self._columns, *(name for name, line in self._lines.items() if len(line.size) > 1)}
        shares = [sympy.Add(*(x for x in terms if symbols_in(x).isdisjoint(drawn) is fixed)) for fixed in (True, False)]
        self._first = Tape([*shares, *first.values()], [*self._lines, *self._columns])
        steady = {
            m for m in first if m not in drawn and symbols_in(first[m]) <= {m} and second.get((m, m), S.One).is_number
        }
        self.lines = {name: self._lines[name] for name in first if name not in steady}
        """The margins' lines, except those of terms with a constant Hessian, such as a ridge penalty."""
        self.pairs = [pair for pair in second if pair[0] not in steady]
        self._slopes = Tape((first[name] for name in self.lines), [*self.lines, *self._columns])
        self._second = Tape((second[pair] for pair in self.pairs), [*self.lines, *self._columns])
        self.is_slow = self._second.calls_arb
        self._steady = {pair: entry for pair, entry in second.items() if pair[0] in steady}
        self.rounding = (self.count + len(self.axes) + 2 * len(self.margins.second) + len(self._lines) + 160) * EPSILON
        """The relative error of any sum here over the rows, the coordinates and the margins."""
        point = start_point(self.model)
        insist(point, "a start that is one point")
        assert point
        ends = np.array([(x.low, x.high) for x in Tape(point.entries, ())(())])
        self.start, self._gaps = Interval(*ends.T), Tape(self._faces(), self.axes)

    def _faces(self) -> Iterable[Expr]:
        for line in self.model.problem.domain:
            formula = self.model.formulas(line.expr)
            for face in conjuncts(*(guard.condition for guard in formula.guards), formula.value):
                insist(isinstance(face, Comparison) and face.relation != "==", "a domain of comparisons")
                assert isinstance(face, Comparison)
                yield face.gap**2 if face.relation == "!=" else face.gap

    def _line(self, slope: Slope) -> Line:
        entries = Tape(slope, self._columns)(self._data)
        ends = np.broadcast_arrays(*(np.ravel(end) for entry in entries for end in (entry.low, entry.high)))
        both = Interval(np.stack(ends[::2], -1), np.stack(ends[1::2], -1))
        return Line(both.middle, np.maximum(norms(both.size), up(norms(both.radius) / (64 * EPSILON))))

    @cached_property
    def terms(self) -> Terms:
        @cache
        def ends(column: Symbol) -> tuple[Expr, Expr] | None:
            """A column's exact least and greatest cells. Rounding keeps the order, so their floats are extreme."""
            if column not in self._columns:
                return None
            place = self._columns.index(column)
            (floats,) = self._floats[place]
            cells = {self._rows[k][place] for k in np.flatnonzero((floats == floats.min()) | (floats == floats.max()))}
            return sympy.Rational(min(cells)), sympy.Rational(max(cells))

        return Terms(self.margins, ends, self._context.setting.evidence)

    @finding
    def smooth(self) -> Finding:
        """It is defined and C^1 on the domain, and so is the loss of each row."""
        problem, objective = self._context.problem, self._context.objective
        if not self.is_sampled:
            return objective.smooth_formula
        is_settled = self.terms.smooth or (self.terms.smooth.reason == KINK and has_many_rows(problem))
        return self.terms.smooth if is_settled else objective.smooth_samples

    def holds(self, centres: Array, radii: Array) -> Array:
        """Whether each ball lies inside the domain."""
        gaps = self._gaps([Interval.about(x, radii) for x in centres.T])
        inside = (abs(centres) < _FAR).all(-1) & (radii < _FAR)
        return np.logical_and.reduce([inside, *(np.broadcast_to(gap.low > 0, inside.shape) for gap in gaps)])

    def guess(self, points: Array) -> tuple[Array, Array]:
        """The values and gradients in plain floats."""
        margins = [points @ line.slope.T for line in self._lines.values()]
        fixed, drawn, *weights = self._first([*margins, *self._floats], in_floats=True)
        gradients = np.zeros_like(points)
        for name, weight in zip(self.margins.first, weights, strict=True):
            gradients += _mean_times(weight, self._lines[name].slope)
        return _mean(fixed) + _mean(drawn) + np.zeros(len(points)), gradients

    def ranges(self, centres: Array, radii: Array, others: Array | None = None) -> list[Interval]:
        """Encloses each margin on all points within the radii of the segments from the centres to the others."""
        return self._ranges(self.lines.values(), centres, radii, centres if others is None else others)

    def _ranges(self, lines: Iterable[Line], centres: Array, radii: Array, others: Array) -> list[Interval]:
        reach = up(radii + (len(self.axes) + 80) * EPSILON * np.maximum(norms(centres), norms(others)))[:, None]
        ranges = []
        for slope, size in lines:
            first, width = centres @ slope.T, reach * size
            second = first if others is centres else others @ slope.T
            ranges.append(Interval.rounded(np.minimum(first, second) - width, np.maximum(first, second) + width))
        return ranges

    def at(self, points: Array) -> tuple[Interval, Array, Array]:
        """The values, and the gradients with the length of their errors."""
        ranges = self._ranges(self._lines.values(), points, np.zeros(len(points)), points)
        fixed, drawn, *weights = self._first([*ranges, *self._data])
        gradients, errors = np.zeros_like(points), np.zeros(len(points))
        for name, weight in zip(self.margins.first, weights, strict=True):
            slope, size = self._lines[name]
            gradients += _mean_times(weight.middle, slope)
            errors += _mean((weight.radius + self.rounding * weight.size) * size)
        value = Interval(np.zeros(len(points)), np.zeros(len(points)))
        for share in (fixed, drawn):
            value += share.mean() if np.ndim(share.low) else share
        return value, gradients, errors * (1 + self.rounding)

    def highest(self, centres: Array, radii: Array) -> Array:
        """An upper bound of the loss on each small ball, by Taylor's theorem."""
        value, gradients, errors = self.at(centres)
        rise = up(radii * (norms(gradients) + errors + radii * self.bends(centres, radii).eigenvalues().size))
        return (value + Interval(rise, rise)).high

    def slopes(self, ranges: list[Interval], pieces: int = 1) -> list[Interval]:
        """The first derivatives in the margins."""
        return self._in_pieces(self._slopes, ranges, pieces)

    def weights(self, ranges: list[Interval], pieces: int = 1) -> list[Interval]:
        """The second derivatives in the margins, one for each of `pairs`."""
        return self._in_pieces(self._second, ranges, pieces)

    def _in_pieces(self, tape: Tape, ranges: list[Interval], pieces: int) -> list[Interval]:
        """Runs the tape on pieces of the ranges and joins the results, unless a derivative has two margins in it."""
        if pieces == 1 or not self.margins.is_separable:
            return tape([*ranges, *self._data])
        cuts = [np.linspace(x.low, x.high, pieces + 1) for x in ranges]
        found = tape([*(Interval(x[:-1], x[1:]) for x in cuts), *self._data])
        return [Interval(x.low.min(0), x.high.max(0)) if np.ndim(x.low) == 3 else x for x in found]

    def bends(self, centres: Array, radii: Array, others: Array | None = None, pieces: int = 1) -> Bends:
        """Encloses the Hessian on balls or about segments. At a kink both branches count, so means of it do too."""
        return self.bends_from(self.weights(self.ranges(centres, radii, others), pieces), len(centres))

    @cached_property
    def quadratic_part(self) -> Bends:
        """Encloses the Hessian of the quadratic terms alone."""
        return self._constant_bends(self.margins.second_of_quadratics)

    @cached_property
    def _steady_part(self) -> Bends:
        return self._constant_bends(self._steady)

    def _constant_bends(self, entries: dict[tuple[Symbol, Symbol], Expr]) -> Bends:
        return self._summed(entries, Tape(entries.values(), self._columns)(self._data), 1)

    def bends_from(self, weights: list[Interval], count: int) -> Bends:
        return Bends(*map(np.add, self._summed(self.pairs, weights, count), self._steady_part))

    def _summed(self, pairs: Iterable[tuple[Symbol, Symbol]], weights: list[Interval], count: int) -> Bends:
        """An error of r in the weight of two margins changes the form by at most r times the sum of their squares."""
        size, doubts = len(self.axes), dict[Symbol, Array]()
        middle, spread, scale = np.zeros((count, size, size)), np.zeros((count, size, size)), np.zeros(count)
        for (a, b), weight in zip(pairs, weights, strict=True):
            first, second = self._lines[a], self._lines[b]
            part = mean_outer(weight.middle, first.slope, second.slope)
            middle += part if a == b else part + part.mT
            scale += 2 * _mean(weight.size * first.size * second.size)
            for name in dict.fromkeys((a, b)):
                doubts[name] = doubts.get(name, 0.0) + weight.radius
        for name, doubt in doubts.items():
            line = self._lines[name]
            spread += mean_outer(doubt, line.slope, line.slope)
            scale += _mean(doubt * line.size * line.size)
        return Bends(middle, spread, 2 * self.rounding * scale)


def _table(rows: tuple[tuple[Fraction, ...], ...]) -> Array:
    """The columns in the nearest floats, each with an axis for the points."""
    try:
        cells = [x.numerator / x.denominator for row in rows for x in row]
    except OverflowError:
        raise Unsupported("The data is beyond the range of floating point.") from None
    return np.reshape(cells, (len(rows), 1, -1)).T.copy() if rows else np.zeros(0)


def _mean(values: Array) -> Array:
    """The mean over the rows."""
    return values.sum(-1) / values.shape[-1] if np.ndim(values) else values


def _mean_times(weights: Array, slope: Array) -> Array:
    if len(slope) == 1:
        return np.reshape(_mean(weights), (-1, 1)) * slope
    if np.shape(weights)[-1:] != slope.shape[:1]:
        return np.reshape(weights, (-1, 1)) * slope.mean(0)
    return weights @ slope / len(slope)


def mean_outer(weights: Array, first: Array, second: Array) -> Array:
    if len(first) == len(second) == 1:
        return np.reshape(_mean(weights), (-1, 1, 1)) * (first.T * second)
    first, second = np.broadcast_arrays(first, second)
    return (first.T * np.atleast_2d(weights)[:, None, :]) @ second / len(first)
