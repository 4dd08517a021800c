"""The best constant that a spec offers for each fact of `logic/algorithms/concrete/descriptions.py`.

Each source gives spec text, "" for a fact with no constant, or None.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

import numpy as np
from flint import fmpq

from lyapsym.calculus.conditions import at_most, parts_of
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort, Proved
from lyapsym.language.method_resolver import names_in
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Problem
from lyapsym.language.rewriting import read
from lyapsym.language.summands import Cut
from lyapsym.logic.algorithms.concrete.convex_sums import ConvexSum, has_kinks, profile_goals, rational
from lyapsym.logic.algorithms.concrete.general_facts import GeneralFacts
from lyapsym.logic.algorithms.concrete.ridges import Profile, column, exact
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.obligations import Known
from lyapsym.logic.findings import attempt
from lyapsym.tactics.algorithms.best_bounds import decimal
from lyapsym.tactics.algorithms.concrete.contraction import least_multiple
from lyapsym.tactics.algorithms.concrete.hypotheses import hypotheses
from lyapsym.tactics.algorithms.concrete.minimizers import Descent, floats, jet
from lyapsym.tactics.inference import Inference, Wanted
from lyapsym.tactics.searched_evidence import SearchedEvidence

_PLAIN = ("convex", "quadratic")
_SMALL_SYSTEM, _TINY = 5000, 1e-12
_GRID = np.concatenate([np.linspace(0, 8, 1601), np.geomspace(8, 300, 60)])


def roundings(value: float, is_upward: bool) -> Iterator[fmpq]:
    """A simple number that it may well be, and then short ones on the safe side."""
    simple = Fraction(value).limit_denominator(16)
    if abs(simple - value) <= 1e-9 * abs(value) + _TINY * is_upward:
        yield fmpq(*simple.as_integer_ratio())
    for room in (1e-9, 0.02) if value > 0 else ():
        grid = fmpq(10) ** (floor(log10(value)) - 2)
        yield grid * (ceil(value * (1 + room) / float(grid)) if is_upward else floor(value * (1 - room) / float(grid)))


class SumOffers:
    """For a convex sum of ridge functions and quadratics."""

    def __init__(self, problem: Problem, evidence: SearchedEvidence, wants_slopes: bool) -> None:
        self.shape, self._evidence = Shape(problem), evidence
        is_rough = has_kinks(self.shape)
        has_params = not names_in(*(item.expr for item in problem.start)).isdisjoint(x.name for x in problem.params)
        if has_params and not (is_rough or self.shape.faces):
            raise Unsupported("The start has params in it.")
        limits = [self._limits(profile, wants_slopes or is_rough) for profile in self.shape.profiles]
        lower = sum((floats(x.hessian) for x in self.shape.whole.quadratics), floats(self.shape.identity) * 0)
        for ridge in self.shape.whole.ridges:
            lower += floats(ridge.gram) * float(rational(limits[self.shape.profiles.index(ridge.profile)][0]))
        spectrum = np.linalg.eigvalsh(lower)
        if spectrum[0] < -_TINY * abs(spectrum).max():
            raise Unsupported("`F` is not convex.")
        with np.errstate(all="ignore"):
            descent = Descent(self.shape)
            is_strong = spectrum[0] > _TINY * spectrum[-1]
            modulus = spectrum[0] * 0.99 if is_strong else np.linalg.eigvalsh(descent.model(descent.point)[2])[0] / 2
        if not np.isfinite(descent.point).all():
            raise Unsupported("`F` seems to have no minimum.")
        stated = [exact(entry) for item in problem.minimizer for entry in self.shape.reader.terms.array(item.expr)]
        size = sum(ridge.rows.nrows() for ridge in self.shape.whole.ridges) * self.shape.size
        is_exact = bool(size < _SMALL_SYSTEM or problem.minimum or not is_strong)
        found, failure = [], Unsupported("`F` seems to have no minimum.")
        for witness in descent.witnesses(column(stated) if stated else None, is_exact):
            data = witness | {"profiles": limits, "modulus": str(next(roundings(modulus, False), 0))}
            try:
                found.append((ConvexSum(self.shape, data, evidence), data))
            except Unsupported as limit:
                failure = limit
            if found and not found[-1][0].residual:
                break
        if not found:
            raise failure
        self.convex, self.data = min(found, key=lambda pair: pair[0].distance)

    def _limits(self, profile: Profile, wants_slope: bool) -> list[str]:
        near, far = [], []
        for piece, (left, right) in zip(profile.pieces, pairwise([None, *profile.breaks, None]), strict=True):
            low, high = -np.inf if left is None else float(left), np.inf if right is None else float(right)
            points = np.clip(np.concatenate([-_GRID, _GRID, low + _GRID[:1601], high - _GRID[:1601]]), low, high)
            points = points[np.isfinite(points)]
            found = jet(piece, points)[1:]
            near.append(found[:, np.abs(points) <= max(100, abs(points).min() + 1)])
            far.append(found)
        (slopes, bends), (all_slopes, all_bends) = np.concatenate(near, 1), np.concatenate(far, 1)
        least = np.nanmin(all_bends)
        tries: list[Any] = [[*roundings(least, False), fmpq(0)] if least > 1e-4 else [fmpq(0)] * bool(least > -1e-9)]
        for values, every, is_wanted in ((bends, all_bends, True), (abs(slopes), abs(all_slopes), wants_slope)):
            is_bounded = is_wanted and np.nanmax(every) <= np.nanmax(values) * 1.01 + _TINY
            tries.append(roundings(round(float(np.nanmax(every)), 4) or np.nanmax(every), True) if is_bounded else [])
        found_limits = []
        for place, candidates in enumerate(tries):
            serves = (x for x in candidates if self._proves(profile, [x if k == place else None for k in range(3)]))
            found_limits.append(str(next(serves, "")))
        if not found_limits[0]:
            raise Unsupported("A term of `F` is not shown to be convex.")
        return found_limits

    def _proves(self, profile: Profile, limits: list[fmpq | None]) -> bool:
        return all(isinstance(self._evidence.decide(x, Effort.NORMAL), Proved) for x in profile_goals(profile, *limits))

    def __call__(self, key: str, cut: Cut, facts: dict[str, str]) -> str | None:
        convex, (name, _, kind) = self.convex, key.partition(".")
        if kind in _PLAIN:
            return "" if convex.holds(key, None, cut) else None
        candidates: Any = ()
        if name != "f" and kind in ("smooth", "strongly_convex", "pl"):
            if (form := convex.form(self.shape.part(name, cut), int(kind == "smooth"))) is not None:
                low, *_, high = [*np.linalg.eigvalsh(floats(form))] * 2
                candidates = (
                    roundings(high or 1, True) if kind == "smooth" else roundings(low * (low > _TINY * high), False)
                )
        elif (least := convex.above(key, cut)) is not None:
            candidates = roundings(max(float(least), 1e-9 * (key != "noise")), True)
        elif key == "distance":
            candidates = (next(roundings(1.25**power / 8, True)) for power in range(0, 80, 2))
        for constant in candidates:
            with suppress(Unsupported):
                if (constant or key == "noise") and convex.holds(key, constant, cut):
                    return decimal(constant)
        return None


class GeneralOffers:
    """For any smooth formula. The spec's own classes are tried first."""

    def __init__(self, context: MethodContext, evidence: SearchedEvidence) -> None:
        self._context, self._evidence, self.general = context, evidence, GeneralFacts(context)
        write = context.poser.write
        self._stated = {f"F.{x.name}": write(x.constants[0]) for x in context.problem.classes if x.constants}
        self._stated |= {key: text for key, text in hypotheses(read(context.problem.text)).items() if "." not in key}
        self._found: dict[str, str | None] = {}

    def __call__(self, key: str, cut: Cut, facts: dict[str, str]) -> str | None:
        if key not in self._found:
            self._found[key] = None
            with suppress(Unsupported), self._evidence.within(1 / 4):
                if key in ("distance", "excess") and (modulus := self("F.strongly_convex", cut, {})):
                    facts = facts | {"F.strongly_convex": f"0.97*({modulus})"}  # A method may take a little less.
                serving = (x for x in self._guesses(key, facts) if attempt(self.general.holds, key, facts | {key: x}))
                self._found[key] = next(serving, None)
        return self._found[key]

    def _guesses(self, key: str, facts: dict[str, str]) -> Iterator[str]:
        name, _, kind = key.partition(".")
        if key in self._stated or kind in _PLAIN:
            yield self._stated.get(key, "")
        if kind in ("smooth", "strongly_convex") and name in ("F", "f"):
            form, unit, _ = self.general.curvature(name)
            if kind == "smooth" or self(f"{name}.convex", "none", {}) is not None:
                context = self.general.everywhere
                ratio = ((form, -form), unit) if kind == "smooth" else ((unit,), form)
                where = tuple(context.model.support(parts_of(at_most(form, 0))))
                if (
                    found := Inference(context, self._evidence).bound(Wanted("a curvature", where, *ratio))
                ) and found.value:
                    yield context.model.show(found.value if kind == "smooth" else 1 / found.value)
        elif kind not in _PLAIN:
            place, *texts = self.general.ratio(key, facts)
            left, right = (self._context.formula(text, ("var",)) for text in texts)
            if place == "start":
                context, (left, right) = self._context.claims.posed("start", Known(), [left, right])
            else:
                context = self._context.claims.everywhere(left, right)
            if size := least_multiple(context, self._evidence, left, right):
                yield f"1/({size})" if kind == "pl" else size if key == "excess" else _root(size)


def _root(square: str) -> str:
    with suppress(ValueError):
        return decimal(next(roundings(float(Fraction(square)) ** 0.5, True)))
    if (node := parse_formula(square)).op == "pow" and node.args[0].op == "name" and node.args[1].value == "2":
        return node.args[0].value
    return f"sqrt({square})"
