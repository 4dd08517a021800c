"""From genes to examples: cuts each amplitude to what the hypotheses allow, and says how well they hold."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
from flint import arb, fmpq

from lyapsym.kernel.terms import ONE, ZERO, Term, compare, negate, var
from lyapsym.logic.algorithms.examples.exact import Program
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.members import SIDES
from lyapsym.logic.algorithms.examples.scalars import both, conjuncts, dot, gradient, replaced
from lyapsym.logic.algorithms.examples.trials import Trial
from lyapsym.prove.simple_numbers import simplest_fraction
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, Values, holds, margin
from lyapsym.tactics.algorithms.hunt.genes import SHARE
from lyapsym.tactics.algorithms.hunt.recipe import AMPLITUDES, REACH, Recipe

Genes = dict[str, float]
_DECADES = 5
_PROBE, _NOISE = "?probe", "?noise"
_GRID = np.array([0, 1e-6, 0.03, 1, 30, 1e6])[:, None]


class Population:
    """Arrays have an entry for each example. A condition on every point is tried at some, along one more axis."""

    def __init__(self, example: Example, trial: Trial, horizon: int) -> None:
        self.recipe = recipe = Recipe(example, trial, horizon)
        self.example, members = example, example.members
        self._numbers = FloatProgram([*recipe.terms.values()])
        line = {name: centre + var(_PROBE) for name, centre in example.centre.items()}
        line |= {name: var(_NOISE) for law in example.interpreter.laws for name in law.names}
        axes = [line | example.centre | {name: line[name]} for name in example.point[:2] if example.point[1:]]
        pointwise = _everywhere(example)
        everywhere = [condition for each in (line, *axes) for condition in replaced(pointwise, each)]
        *conditions, domain = replaced(
            [*trial.hypotheses, *everywhere, *replaced(example.finished([example.domain]), line)], recipe.terms
        )
        self._domain = FloatProgram([margin(domain)], [_PROBE]) if everywhere and example.problem.domain else None
        self._is_probed = bool(everywhere)
        self._margin = FloatProgram([margin(both(conditions))])
        self._limits = {}
        for place, name in enumerate(AMPLITUDES):
            own = [c for c in conditions if name in c.names and (name == REACH or REACH not in c.names)]
            if own := [*replaced(own, dict.fromkeys(AMPLITUDES[place + 1 :], ZERO))]:
                self._limits[name] = FloatProgram([margin(both(own))], [name])
        knots = [
            sign * knot
            for name in members.functions
            for side, sign in SIDES.items()
            for i in members.coordinates[:2]
            for knot in accumulate(members.widths(name, i, side))
        ]
        self._flats = None
        if example.has_unknown_objective and not any(
            {"convex", "strongly_convex"} & m.classes.keys() for m in example.memberships
        ):
            (slope,) = gradient(example.finished(example.interpreter.definition("F"))[0], example.point[:1])
            newton = var(_PROBE) - slope / gradient(slope, example.point[:1])[0]
            self._flats = FloatProgram(replaced(replaced([newton], line), recipe.terms), [_PROBE])
        self._knots = FloatProgram(replaced(knots, recipe.terms))

    def decoded(self, raw: Floats) -> dict[str, Floats]:
        return {name: kind.decode(row) for (name, kind), row in zip(self.recipe.genes.items(), raw, strict=True)}

    def fitted(
        self, genes: Values, count: int, halvings: int = 13
    ) -> tuple[dict[str, Floats], dict[str, Floats], Floats]:
        """The genes with their amplitudes cut, the numbers of the examples, and the least margin of each."""
        values = {**genes, _NOISE: 0.0, _PROBE: self._probes(genes, count) if self._is_probed else 0.0}
        for name, program in self._limits.items():
            test = program.given(values)
            values[name] = _largest(lambda size: _least(test({name: size})[0], count), values[name], halvings)  # noqa: B023
        numbers = dict(zip(self.recipe.terms, self._numbers(values), strict=True))
        return {name: values[name] for name in genes}, numbers, _least(self._margin(values)[0], count)

    def written(self, genes: Genes, steps: int, slack: float, inward: float = 0) -> dict[str, Any]:
        """As the data of a counterexample. An amplitude that was cut may lose the share `slack` to become plain.

        What lies on the edge of the hypotheses is moved by `inward`, as an irrational edge has no rational point.
        """
        recipe, exact = self.recipe, {}
        cut, _, _ = self.fitted(columns([genes]), 1, 45)
        for name, value in genes.items():
            kind = recipe.genes[name]
            if name in AMPLITUDES and (size := float(cut[name][0])) != value:
                ends = (size * (1 - slack - 10 * inward), size * (1 - 10 * inward))
                exact[name] = simplest_fraction(*map(Fraction, ends)) if size else fmpq(0)
            else:
                exact[name] = _rational(min(value, 1 - inward) if kind is SHARE else value)
        values = {"T": str(steps)}
        for name, number in zip(recipe.terms, Program([*recipe.terms.values()])(exact), strict=True):
            if isinstance(number, arb) and name not in recipe.solved:
                number = _rational(float(number) * (1 - 1e-8))
            if isinstance(number, fmpq) and ":base" not in name:
                values[name] = str(number)
        return asdict(self.example.layout) | {"values": values}

    def _probes(self, genes: Values, count: int) -> Floats:
        """Offsets from the centre: beside each knot, where F is flat, at the edge of the domain, and far apart."""
        offsets = [knot * share for knot in self._knots(genes) for share in (1 - 1e-7, 1 + 1e-7)]
        if self._flats and offsets:
            (flats,) = self._flats({**genes, _PROBE: np.array([np.broadcast_to(x, count) for x in offsets[1::2]])})
            offsets += [np.where(np.abs(flats) < 1e9, flats, 1.0)]
        if self._domain:
            test = self._domain.given(genes)
            offsets += [
                _largest(lambda x: test({_PROBE: x})[0], np.full(count, far), 20) * (1 - 1e-7) for far in (-1e3, 1e3)
            ]
        return np.vstack(
            [np.broadcast_to(row, (len(np.atleast_2d(row)), count)) for row in (*offsets, _GRID, -_GRID[1:])]
        )


def columns(options: Sequence[Genes]) -> dict[str, Floats]:
    return {name: np.array([option[name] for option in options], float) for name in options[0]}


def _rational(value: float) -> fmpq:
    return fmpq(*Fraction(f"{value:.9g}").as_integer_ratio())


def _least(margins: Floats, count: int) -> Floats:
    margins = np.min(margins, axis=0) if np.ndim(margins) == 2 else margins
    return np.broadcast_to(np.where(np.isnan(margins), -1.0, margins), count)


def _largest(test: Callable[[Floats], Floats], size: Floats, halvings: int) -> Floats:
    """The size, or the greatest part of it that passes."""
    is_met = holds(test(size))
    if np.all(is_met):
        return size
    low, width = np.full(np.shape(size), -float(_DECADES)), float(_DECADES)
    for _ in range(halvings):
        width /= 2
        low = low + width * holds(test(size * 10.0 ** (low + width)))
    return np.where(is_met, size, np.where(low > -_DECADES, size * 10.0**low, 0.0))


def _everywhere(example: Example) -> list[Term]:
    """Without the curvatures of a lone function, which the recipe keeps within its classes."""
    problem = example.problem
    is_plain = not (problem.is_written and problem.classes) and example.layout.samples == 1
    found: list[Term] = []
    for wanted in example.memberships:
        slopes, classes = gradient(wanted.function, example.point), wanted.classes
        if "lipschitz" in classes:
            found.append(compare(classes["lipschitz"][0] ** 2 - dot(slopes, slopes), ">="))
        floors = [*classes.get("strongly_convex", ()), *[ZERO] * ("convex" in classes)]
        ceilings = [*classes.get("smooth", ()), *classes.get("generalized_smooth", ())[:1]]
        for name, slope in zip(example.point, slopes, strict=True):
            if not is_plain and (floors or ceilings):
                (bend,) = gradient(slope, [name])
                found += [compare(gap, ">=") for gap in (*(bend - x for x in floors), *_within(bend, ceilings))]
    for where, condition in example.pointwise:
        found += [Term("or", (*map(negate, conjuncts(*where)), part)) for part in conjuncts(condition)]
    return found


def _within(bend: Term, ceilings: Sequence[Term]) -> list[Term]:
    return [ceiling + sign * bend for ceiling in ceilings for sign in (ONE, -ONE)]
