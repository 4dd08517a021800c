"""The classes of a convex sum of ridge functions, norms and quadratics, and how far its minimum is from the start.

A point p is given, with a subgradient there, plus a normal of the constraint set, of length at most e. If e = 0, p is a
minimizer. If F is m-strongly convex within 3e/m of p, then F exceeds F(p) on the edge of that ball. So a minimizer lies
within e/m of p, and F(p) is at most e^2/(2m) above the least value. In a set of diameter D, these are D and e D.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise
from math import isqrt
from typing import Any

from flint import arb, fmpq, fmpq_mat

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.definedness import conjunction, defined
from lyapsym.kernel.derivative import derivative, smooth
from lyapsym.kernel.enclosure import Enclosure, around
from lyapsym.kernel.evaluate import value
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.kernel.terms import Term, add, compare, num, var
from lyapsym.language.summands import Cut
from lyapsym.logic.algorithms.concrete.ridges import MARGIN, Length, Profile, Ridge, Sum, column, exact
from lyapsym.logic.algorithms.concrete.shapes import Shape, is_semidefinite
from lyapsym.logic.findings import Evidence, Finding
from lyapsym.logic.theorem import Unproved, insist

_BITS = 2**64


def rational(text: str) -> fmpq:
    insist(re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", text), "a rational number")
    return fmpq(text)


def root_above(square: fmpq) -> fmpq:
    whole = int(square.p * square.q) * _BITS**2
    return fmpq(isqrt(whole - 1) + 1, int(square.q) * _BITS) if whole else fmpq(0)


def _short(number: fmpq) -> fmpq:
    """The number rounded up to a multiple of 2^-64, so that long sums stay short."""
    return fmpq((number * _BITS).ceil(), _BITS)


def length_above(vector: fmpq_mat) -> fmpq:
    return root_above((vector.transpose() * vector)[0, 0])


def _length(vector: fmpq_mat) -> tuple[fmpq, fmpq]:
    """A number that is no less than its norm, and a bound on how much more."""
    square = (vector.transpose() * vector)[0, 0]
    size = root_above(square)
    return size, size - square / size if size else size


def _stretch(length: Length) -> fmpq:
    """A bound on each subgradient."""
    return length_above(column(length.rows.entries()))


def _of_arb(point: arb) -> fmpq:
    if not point.is_finite():
        raise Unsupported("A value of the loss is out of range.")
    mantissa, exponent = point.mid().man_exp()
    if abs(exponent) > 4000:
        raise Unsupported("A value of the loss is out of range.")
    return mantissa * fmpq(2) ** int(exponent)


@lru_cache(1 << 16)
def enclosed(term: Term, margin: fmpq) -> tuple[fmpq, fmpq]:
    """The term's value at this margin, and a bound on the error of that value."""
    found = value(term, {MARGIN.value: num(margin)})
    if isinstance(found, fmpq):
        return found, fmpq(0)
    if not isinstance(found, arb):
        raise Unsupported("A value of the loss is out of range.")
    tiny = fmpq(1, _BITS**2)
    return (fmpq(0), tiny) if abs(found) < tiny else (_of_arb(found), _of_arb(found.rad()))


class ConvexSum:
    """`data` has for each profile the least and greatest curvature and the greatest slope, or "" for one unknown.

    It has the `point`, a slope for each of its rows at a kink, a weight for each face, and the `modulus` m. For each
    norm that is 0 there, it has among its `directions` a vector no longer than 1.
    """

    def __init__(self, shape: Shape, data: Mapping[str, Any], evidence: Evidence) -> None:
        self.shape, self._data, self._evidence = shape, data, evidence
        self._steps: dict[tuple[str, Goal], None] = {}
        self._limits = {
            profile: [rational(text) if text else None for text in texts]
            for profile, texts in zip(shape.profiles, data["profiles"], strict=True)
        }
        for profile in shape.profiles:
            self._check_profile(profile, *self._limits[profile])
        self._require(self._is_convex(shape.whole, fmpq(0)), "`F` to be convex")
        self.point = column([*map(rational, data["point"])])
        insist(self.point.nrows() == shape.size, "a point")
        self._require(all(face.value(self.point) >= 0 for face in shape.faces), "a point of the constraint set")
        self._require(
            shape.first is None or all(face.value(shape.first) >= 0 for face in shape.faces),
            "the start to lie in the constraint set",
        )
        self.distance, self._gap = self._nearness()

    @property
    def finding(self) -> Finding:
        return Finding("proved", steps=tuple(self._steps))

    def _require(self, holds: object, what: str) -> None:
        if not holds:
            raise Unproved(f"It needs {what}.")

    def _prove(self, goal: Goal, what: str) -> None:
        self._require(isinstance(self._evidence.decide(goal, Effort.NORMAL), Proved), what)
        self._steps[what, goal] = None

    def _check_profile(self, profile: Profile, low: fmpq | None, high: fmpq | None, steep: fmpq | None) -> None:
        insist(low is not None, "a least curvature")
        for goal in profile_goals(profile, low, high, steep):
            self._prove(goal, "bounds on a term's derivatives")
        self._require(all(jump >= 0 for jump in jumps(profile)), "`F` to be convex")

    def form(self, part: Sum, side: int) -> fmpq_mat | None:
        """A matrix that bounds the part's Hessian: from below for the side 0, from above for 1. None if unknown."""
        total = sum((each.hessian for each in part.quadratics), self.shape.identity * 0)
        if side and part.lengths:
            return None
        for ridge in part.ridges:
            if (limit := self._limits[ridge.profile][side]) is None or (side and any(jumps(ridge.profile))):
                return None
            total += ridge.gram * limit
        return total

    def _is_convex(self, part: Sum, modulus: fmpq) -> bool:
        return is_semidefinite(self.form(part, 0) - self.shape.identity * modulus)

    def _slopes(self) -> Iterator[tuple[Ridge, list[fmpq], list[fmpq]]]:
        """Each ridge, with its profile's slope in each row at the point, and a bound on each slope's error."""
        chosen = iter(self._data["slopes"])
        for ridge in self.shape.whole.ridges:
            slopes, errors = [], []
            for margin in (ridge.rows * self.point + ridge.offsets).entries():
                left, right = (derivative(piece, MARGIN) for piece in ridge.profile.sides(margin))
                slope, error = enclosed(left, margin)
                if margin in ridge.profile.breaks:
                    low, slope = exact(left, {MARGIN.value: num(margin)}), rational(next(chosen, ""))
                    self._require(low <= slope <= exact(right, {MARGIN.value: num(margin)}), "a subgradient")
                slopes.append(slope)
                errors.append(error)
            yield ridge, slopes, errors

    @cached_property
    def _at_point(self) -> list[tuple[Ridge, list[fmpq], list[fmpq]]]:
        return list(self._slopes())

    @cached_property
    def _plain_slope(self) -> fmpq_mat:
        return sum((x.hessian * self.point + x.slope for x in self.shape.whole.quadratics), self.point * 0)

    @cached_property
    def residual(self) -> fmpq:
        total, error = self._plain_slope, fmpq(0)
        for ridge, slopes, errors in self._at_point:
            total = total + ridge.rows.transpose() * column(slopes) * ridge.weight
            error += max(errors) * (1 + max(ridge.squares))
        chosen = iter(self._data.get("directions", ()))
        for length in self.shape.whole.lengths:
            inside = length.rows * self.point + length.offsets
            size, miss = _length(inside)
            direction = inside / size if size else column([*map(rational, next(chosen, ()))])
            insist(direction.nrows() == inside.nrows(), "a direction for a norm that is 0")
            self._require((direction.transpose() * direction)[0, 0] <= 1, "a subgradient")
            total = total + length.rows.transpose() * direction
            error += miss / size * _stretch(length) if size else 0
        for face, weight in zip(self.shape.faces, map(rational, self._data["weights"]), strict=True):
            self._require(weight >= 0 and weight * face.value(self.point) == 0, "a normal of the constraint set")
            total = total - (face.hessian * self.point + face.slope) * weight
        return length_above(total) + error

    def _nearness(self) -> tuple[fmpq, fmpq]:
        size, modulus, found = self.residual, rational(self._data["modulus"]), []
        if not size:
            return size, size
        if modulus > 0 and (self._is_convex(self.shape.whole, modulus) or self._is_curved(modulus, 3 * size / modulus)):
            found.append((size / modulus, size**2 / (2 * modulus)))
        if self.shape.box is not None:
            found.append((root_above(self.shape.box), size * root_above(self.shape.box)))
        self._require(found, "`F` to attain its minimum")
        return min(found)

    def _is_curved(self, modulus: fmpq, radius: fmpq) -> bool:
        """Whether F is shown to be strongly convex with this modulus, within this radius of the point."""
        total = self.form(self.shape.whole, 0) - self.shape.identity * modulus
        for ridge in self.shape.whole.ridges:
            margins, rows = (ridge.rows * self.point + ridge.offsets).entries(), []
            for margin, square, row in zip(margins, ridge.squares, ridge.rows.tolist(), strict=True):
                reach, least = radius * (1 + square), self._limits[ridge.profile][0]
                piece, gain = ridge.profile.sides(margin)[0], fmpq(0)
                if all(abs(margin - x) > reach for x in ridge.profile.breaks):
                    box = {MARGIN: around(arb(margin - reach).union(arb(margin + reach)))}
                    low = Enclosure(box)(derivative(derivative(piece, MARGIN), MARGIN))[0]
                    gain = max(-_short(least - _of_arb(low)), gain) if low.is_finite() and low > 1e-30 else gain
                rows.append([gain * entry for entry in row])
            total += ridge.rows.transpose() * fmpq_mat(rows) * ridge.weight
        return is_semidefinite(total)

    def value(self, point: fmpq_mat) -> tuple[fmpq, fmpq]:
        """The formula's value at this point, and a bound on the error of that value."""
        total, error = sum((each.value(point) for each in self.shape.whole.quadratics), fmpq(0)), fmpq(0)
        for ridge in self.shape.whole.ridges:
            for margin in (ridge.rows * point + ridge.offsets).entries():
                middle, radius = enclosed(ridge.profile.sides(margin)[0], margin)
                total, error = total + middle * ridge.weight, error + radius * ridge.weight
        for length in self.shape.whole.lengths:
            size, miss = _length(length.rows * point + length.offsets)
            total, error = total + size, error + miss
        return total, error

    @cached_property
    def least(self) -> fmpq | None:
        """The formula's least value, or None if that is not known exactly."""
        if self.residual:
            return None
        found, error = self.value(self.point)
        return None if error else found

    def above(self, key: str, cut: Cut) -> fmpq | None:
        """A number that serves as the constant of this fact, as does any that is larger."""
        shape, (name, _, kind) = self.shape, key.partition(".")
        if key == "diameter":
            return None if shape.box is None else root_above(shape.box)
        if key == "distance" and shape.first is not None:
            return length_above(shape.first - self.point) + self.distance
        if key == "distance" and shape.box is not None:
            return root_above(shape.box) + self.distance
        if key == "excess" and shape.first is not None:
            (high, first), (low, second) = self.value(shape.first), self.value(self.point)
            return high - low + first + second + self._gap
        if key == "f.smooth":
            return self._sample_smoothness()
        if key == "noise" and (limit := self._sample_smoothness()) is not None:
            return self._noise() + limit * self.distance
        if kind == "lipschitz" and (name != "f" or self._has_samples()):
            return self._steepness(shape.whole if name == "f" else shape.part(name, cut), name == "f")
        return None

    def _steepness(self, part: Sum, of_a_sample: bool) -> fmpq | None:
        """A bound on each subgradient."""
        steep = [self._limits[ridge.profile][2] for ridge in part.ridges]
        if None in steep or any(any(x.hessian.entries() + x.slope.entries()) for x in part.quadratics):
            return None
        shared, own = sum(map(_stretch, part.lengths), fmpq(0)), dict[int, fmpq]()
        for limit, ridge in zip(steep, part.ridges, strict=True):
            sizes = [limit * _short(root_above(square)) for square in ridge.squares]
            if of_a_sample and ridge.draws:
                own |= {draw: own.get(draw, 0) + size for draw, size in zip(ridge.draws, sizes, strict=True)}
            else:
                shared += sum(sizes) * ridge.weight
        return shared + max(own.values(), default=0)

    def _has_samples(self) -> bool:
        whole = self.shape.whole
        return "F" not in self.shape.problem.functions and not any(each.is_mean for each in whole.quadratics)

    def _sample_smoothness(self) -> fmpq | None:
        """The terms without noise are bounded by the largest sum in a row of their form."""
        whole, sizes = self.shape.whole, dict[int, fmpq]()
        if not self._has_samples() or self.form(whole, 1) is None or not self._has_convex_samples():
            return None
        for ridge in (ridge for ridge in whole.ridges if ridge.draws):
            for draw, square in zip(ridge.draws or (), ridge.squares, strict=True):
                sizes[draw] = sizes.get(draw, 0) + self._limits[ridge.profile][1] * square
        shared = self.form(Sum([ridge for ridge in whole.ridges if not ridge.draws], whole.quadratics), 1)
        return max(sizes.values(), default=fmpq(0)) + max(sum(map(abs, row)) for row in shared.tolist())  # type: ignore[union-attr]

    def _has_convex_samples(self) -> bool:
        whole = self.shape.whole
        is_each = all((self._limits[ridge.profile][0] or 0) >= 0 for ridge in whole.ridges)
        return self._has_samples() and is_each and self._is_convex(Sum([], whole.quadratics), fmpq(0))

    def _noise(self) -> fmpq:
        """The root of the mean square of a sample's gradient at the point."""
        shared, own, error = self._plain_slope.transpose(), dict[int, fmpq_mat](), fmpq(0)
        for ridge, slopes, errors in self._at_point:
            error += max(errors) * (1 + max(ridge.squares))
            for draw, slope, row in zip(ridge.draws or [None], slopes, ridge.rows.tolist(), strict=True):
                if draw is None:
                    shared = shared + fmpq_mat([row]) * slope
                else:
                    own[draw] = own.get(draw, shared * 0) + fmpq_mat([row]) * slope
        samples = [shared + each for each in own.values()] or [shared]
        return root_above(sum(_short((x * x.transpose())[0, 0]) for x in samples) / len(samples)) + error

    def holds(self, key: str, constant: fmpq | None, cut: Cut) -> bool:
        shape, (name, _, kind) = self.shape, key.partition(".")
        if key == "f.convex":
            return self._has_convex_samples()
        if key == "distance" and shape.first is None and constant and constant >= self.distance:
            offsets = zip(shape.reader.point, self.point.entries(), strict=True)
            reach = (constant - self.distance) ** 2 - add((var(x) - at) ** 2 for x, at in offsets)
            if shape.box is None or constant**2 < shape.box:  # The start and the minimizer lie in the set.
                self._prove(Goal(tuple(shape.start), compare(reach, ">=")), "a start near the minimizer")
            return True
        if name in ("F", "S", "h") and kind != "lipschitz":
            part = shape.part(name, cut)
            lower, upper = self.form(part, 0), self.form(part, 1)
            if kind == "quadratic":
                return lower == upper
            if kind == "smooth":
                forms = (upper, -lower) if upper is not None else ()  # type: ignore[operator]
                return bool(forms) and all(is_semidefinite(shape.identity * constant - form) for form in forms)
            is_known = kind in ("convex", "strongly_convex") or (key == "F.pl" and not shape.faces)
            return is_known and self._is_convex(part, constant or fmpq(0))
        return (least := self.above(key, cut)) is not None and constant >= least


def jumps(profile: Profile) -> list[fmpq]:
    """How far the profile's slope rises at each break."""
    changes = [derivative(right, MARGIN) - derivative(left, MARGIN) for left, right in pairwise(profile.pieces)]
    return [exact(change, {MARGIN.value: num(at)}) for change, at in zip(changes, profile.breaks, strict=True)]


def profile_goals(profile: Profile, low: fmpq | None, high: fmpq | None, steep: fmpq | None) -> Iterator[Goal]:
    """Each piece is smooth up to its ends, with a curvature from `low` to `high` and a slope of at most `steep`."""
    for piece, (left, right) in zip(profile.pieces, pairwise([None, *profile.breaks, None]), strict=True):
        slope = derivative(piece, MARGIN)
        bend = derivative(slope, MARGIN)
        ends = [*([] if left is None else [MARGIN - left]), *([] if right is None else [right - MARGIN])]
        gaps = [*([] if low is None else [bend - low]), *([] if high is None else [high - bend])]
        gaps += [] if steep is None else [steep - slope, steep + slope]
        regular = conjunction([defined(piece), smooth(piece, frozenset([MARGIN]))])
        for claim in (regular, *(compare(gap, ">=") for gap in gaps)):
            yield Goal(tuple(compare(end, ">=") for end in ends), claim)


def has_kinks(shape: Shape) -> bool:
    return bool(shape.whole.lengths) or any(any(jumps(profile)) for profile in shape.profiles)
