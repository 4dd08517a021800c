"""Treats an envelope as a function to maximise, the ratio of quantity to weight, and picks points to look at first."""

from typing import NamedTuple

import numpy as np

from lyapsym.kernel.terms import ONE, ZERO, Term, subterms, var, variables
from lyapsym.prove.float_errors import Program
from lyapsym.prove.floats import Array
from lyapsym.tactics.estimate.coefficients import conjuncts, quadratic
from lyapsym.tactics.estimate.envelope import Envelope
from lyapsym.tactics.estimate.newton import MOST_VARIABLES, around, derivatives, natural_scales, slide
from lyapsym.tactics.estimate.sampling import extent, powers_of_ten, region

TINY = 1e-280
"""Stands for a zero, which may be an underflow."""
_LARGE_EXPONENT = 150
"""Well short of where `exp` overflows, which would pass for a bound."""


class Cloud(NamedTuple):
    """Measured points; the last axis of each field runs over them."""

    points: Array
    steps: Array
    """The move that led to each point."""
    ratios: Array
    """The ratio at each point, rounded so that it is never above the true one."""
    logs: Array
    """The logarithm of the size of each base, and last of the level."""
    weights: Array
    tame: Array
    """Which points are far from the limits of floats. A supremum counts as finite if the others add little to it."""

    def take(self, chosen: Array) -> "Cloud":
        return Cloud(*(field[..., chosen] for field in self))

    def join(self, other: "Cloud") -> "Cloud":
        return Cloud(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def _matrices(envelope: Envelope) -> list[Term] | None:
    """The entries of each quantity as a quadratic form in the direction, row by row. None if they are not such
    forms."""
    names = envelope.direction
    if not names or set(names) & set(variables(*envelope.hypotheses, envelope.level or ONE)):
        return None
    entries = []
    for quantity in envelope.quantities:
        form = quadratic(quantity, names)
        if form is None or any(len(key) != 2 for key in form):
            return None
        entries += [form.get(tuple(sorted((a, b))), ZERO) / (1 if a == b else 2) for a in names for b in names]
    return entries


def _relevant(hypotheses: tuple[Term, ...], terms: list[Term]) -> tuple[tuple[Term, ...], tuple[str, ...]]:
    """The hypotheses that bear on `terms`, and the variables of both."""
    mentions = {condition: set(variables(condition)) for condition in conjuncts(hypotheses)}
    names = set(variables(*terms))
    while more := set().union(*(own for own in mentions.values() if own & names)) - names:
        names |= more
    return tuple(condition for condition, own in mentions.items() if own & names), tuple(sorted(names))


def _largest_eigenvalues(matrices: Array) -> Array:
    """The largest eigenvalue of each matrix in an array that is indexed by quantity, row, column and point."""
    if matrices.shape[1] == 1:
        return matrices[:, 0, 0]
    if matrices.shape[1] == 2:
        a, b, c = matrices[:, 0, 0], matrices[:, 0, 1], matrices[:, 1, 1]
        return (a + c) / 2 + np.hypot((a - c) / 2, b)
    finite = np.isfinite(matrices).all(axis=(1, 2))
    stack = np.where(finite[:, None, None], matrices, 0).transpose(0, 3, 1, 2)
    return np.where(finite, np.linalg.eigvalsh(stack)[..., -1], np.nan)


class Landscape:
    def __init__(self, envelope: Envelope) -> None:
        entries = _matrices(envelope)
        self._order = len(envelope.direction) if entries else 1
        self.quantities = entries or list(envelope.quantities)
        self.weight = ONE if entries else envelope.weight
        changes = set(variables(*self.quantities, self.weight)) - set(envelope.params)
        self.level = envelope.level if changes else None
        terms = [self.weight, self.level or ONE, *self.quantities]
        self.hypotheses, self.names = _relevant(envelope.hypotheses, terms)
        self.params = tuple(name for name in envelope.params if name in self.names)
        self.region = region(self.hypotheses, self.names, self.params, envelope.integers.intersection(self.names))
        moving = set(self.names) - set(self.params)
        gaps = [c.args[0] for c in self.hypotheses if c.op == ">" and moving.isdisjoint(variables(c))]
        self.bases = list(dict.fromkeys([*map(var, self.params), *(gap for gap in gaps if gap.op == "add")]))
        """What a bound may be a monomial in: the params, and differences such as 1 - beta that are assumed positive."""
        exponents = [term.args[0] for term in subterms(*terms) if term.op in ("exp", "sinh", "cosh")]
        self._ends = len(terms), len(terms) + len(self.bases)
        self._program = Program([*terms, *self.bases, *exponents], self.names)
        self.reach = 1e4 * max(self.region.extent, extent(*terms) ** 0.5)
        """The largest coordinate of a tame point, and the reciprocal of the smallest."""
        self._least_weight = 0.0
        self._divisors = [term for term in dict.fromkeys(terms[:2]) if not moving.isdisjoint(variables(term))]
        self._depth = Program(self._divisors[:1], self.names)
        self.anchors = np.zeros((len(self.names), 1))
        """Points at which the ratio may be 0/0."""

    def to_valleys(self, points: Array, generator: np.random.Generator, spacings: tuple[float, ...]) -> Array:
        """Moves each point along one coordinate to a low of the weight or the level, since ratios peak in thin
        valleys."""
        free = self.region.free
        if len(free) < 2 or not self._divisors:
            return points
        rows = free[generator.integers(len(free), size=points.shape[1])]
        for spacing in spacings:
            points = slide(lambda probes: self._depth(probes)[0][0], points, rows, spacing)
        return points

    def _extremes(self, values: Array, errors: Array) -> tuple[Array, Array]:
        """Picks the weight, the level and the largest quantity out of the program's values, and out of their errors."""
        end = self._ends[0]
        if end > 3:
            shape = (len(self.quantities) // self._order**2, self._order, self._order, values.shape[1])
            doubts = errors[2:end].reshape(shape).sum(axis=(1, 2))
            tops = _largest_eigenvalues(values[2:end].reshape(shape))
            chosen = (tops - doubts).argmax(axis=0), np.arange(values.shape[1])
            values[2], errors[2] = tops[chosen], doubts[chosen]
        return values[:3], errors[:3]

    def _evaluate(self, points: Array) -> Array:
        return self._extremes(*self._program(points))[0]

    def survey(self, points: Array) -> tuple[Cloud, Array]:
        """Moves `points` onto the hypotheses and measures them. Returns them all, and a mask of the usable ones."""
        points = self.region.repair(points)
        outputs, doubts = self._program(points)
        values, errors = self._extremes(outputs, doubts)
        bases = np.abs(outputs[slice(*self._ends)])
        weights, levels = np.abs(values[:2]) + errors[:2] + TINY
        ratios = (values[2] - errors[2]) / weights
        sizes = np.abs(points)
        strays = np.maximum(sizes, 1 / np.where(sizes > 0, sizes, 1)).max(axis=0, initial=1)
        tame = (errors <= 1e-5 * np.abs(values)).all(axis=0) & (strays <= self.reach) & (weights > self._least_weight)
        if len(outputs) > self._ends[0]:
            tame &= (np.abs(outputs[self._ends[1] :]) < _LARGE_EXPONENT).all(axis=0)
            tame &= (doubts[slice(*self._ends)] <= 1e-10 * bases).all(axis=0)
        logs = np.log(np.vstack([bases + TINY, levels]))
        tame &= logs.min(axis=0) > -600
        counts = np.isfinite(values + errors).all(axis=0) & (strays <= self.reach**4) & self.region.contains(points)
        return Cloud(points, 0.1 * points, np.clip(ratios, -1e300, 1e300), logs, weights, tame), counts

    def measure(self, points: Array) -> Cloud:
        cloud, counts = self.survey(points)
        return cloud.take(counts)

    def seeds(self, generator: np.random.Generator) -> Cloud:
        """The region's samples, followed by points at every distance from the zeros of the weight and the level."""
        samples = self.region.samples
        cloud = self.measure(samples)
        if not len(cloud.ratios) or not len(self.region.free):
            return cloud
        usual = np.sort(cloud.weights[cloud.tame][:200])
        self._least_weight = usual[len(usual) // 4] / self.reach**2 if len(usual) else 0.0
        cloud = cloud._replace(tame=cloud.tame & (cloud.weights > self._least_weight))
        if not self._divisors or len(self.region.free) > MOST_VARIABLES:
            return cloud
        ends, paths = zip(*map(self.region.lows, self._divisors), strict=True)
        precise = np.hstack([self.anchors, *ends])
        rounded, firsts = np.unique(precise.round(5), axis=1, return_index=True)
        self.anchors = np.where(np.abs(precise[:, firsts] - rounded) < 1e-7, rounded, precise[:, firsts])
        floors = self.to_valleys(samples[:, generator.integers(samples.shape[1], size=250)], generator, (1, 1e-2, 1e-5))
        return cloud.join(self.measure(np.hstack([*paths, self.anchors, self._rays(generator), floors])))

    def _rays(self, generator: np.random.Generator) -> Array:
        """Points along random lines through the anchors, and along those on which a ratio of Hessians is extreme."""
        free, count = self.region.free, 500
        anchors = self.anchors[:, np.argsort(self._evaluate(self.anchors)[:2].prod(axis=0))[: self.region.starts]]
        scales = np.ones_like(anchors) * np.maximum(natural_scales(anchors)[free].max(axis=0), 0.1)
        values = self._evaluate(self.region.repair(around(anchors, scales, free)))
        curvatures, axes = np.linalg.eigh(derivatives(values[0] * values[1], len(free))[1])
        curvatures = np.abs(curvatures)
        whitened = axes / np.sqrt(curvatures + 1e-12 * curvatures.max(axis=1, keepdims=True) + 1e-100)[:, None, :]
        relative = whitened.transpose(0, 2, 1) @ derivatives(values[2], len(free))[1] @ whitened
        steepest = whitened @ np.linalg.eigh(relative)[1][:, :, -1:]
        owners = generator.integers(anchors.shape[1], size=count)
        kinds = generator.random(count)
        lines = (whitened[owners] @ generator.standard_normal((count, len(free), 1)))[:, :, 0].T
        lines = np.where(kinds < 0.4, generator.standard_normal(lines.shape), lines)
        lines = np.where(kinds > 0.7, steepest[owners, :, 0].T * generator.choice([-1, 1], count), lines)
        distances = np.where(generator.random(count) < 0.5, powers_of_ten(generator, -12, 3, count), 1)
        distances *= powers_of_ten(generator, -3, 1, count)
        points = anchors[:, owners]
        points[free] += lines / np.abs(lines).max(axis=0) * distances
        return points
