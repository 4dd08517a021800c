"""Every number of an example as a term in the genes, so that most genes give an example that meets the hypotheses."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lyapsym.kernel.terms import ONE, ZERO, Term, add, compare, num, var
from lyapsym.language.problem import Declaration, descendants
from lyapsym.logic.algorithms.examples.example import Example
from lyapsym.logic.algorithms.examples.members import SIDES, variable
from lyapsym.logic.algorithms.examples.scalars import choose, gradient, polynomial, replaced, root_of
from lyapsym.logic.algorithms.examples.trials import PICK, START, Trial
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats
from lyapsym.tactics.algorithms.hunt.genes import (
    ASIDE,
    FACTOR,
    GAP,
    INNER,
    OFFSET,
    RARE,
    SCALE,
    SHARE,
    SIGNED,
    TURN,
    Kind,
    whole,
)
from lyapsym.tactics.algorithms.hunt.lowest import lowest_point

STRETCH, SHAKE, REACH = "?stretch", "?shake", "?reach"
AMPLITUDES = (STRETCH, SHAKE, REACH)
"""Of the samples' curvatures, of their slopes, and of the start. Each in turn is cut until the hypotheses hold."""
_SAMPLED = 12


class Recipe:
    def __init__(self, example: Example, trial: Trial, horizon: int) -> None:
        self.example, self._trial, self._members = example, trial, example.members
        self.genes: dict[str, Kind] = {}
        self.terms: dict[str, Term] = {}
        self.solved: set[str] = set()
        """The variables that an equation fixes."""
        self._conditions = list(trial.hypotheses)
        self._known: set[str] = set()
        mentions = [*trial.hypotheses, *trial.terms[:-1], *(c for where, c in example.pointwise)]
        self.fixes_horizon = example.method.is_flow or any("T" in term.names for term in mentions)
        """Whether each example has a T of its own. Otherwise one run serves every T."""
        if self.fixes_horizon:
            self._horizon(horizon)
        for declared in example.problem.params:
            self._param(declared)
        self._centre()
        for name in sorted(self._members.functions, key=lambda name: name != "f"):
            self._function(name)
        for name in self._members.operators:
            self._operator(name)
        self._start()
        for name in sorted({name for term in (*trial.terms, *trial.hypotheses) for name in term.names} - {"T"}):
            if name not in trial.first and name[0] == "#" and name != "#sample":
                kind = SIGNED if name.startswith("#constant") else FACTOR
                self._define(name, self._pick(name) if PICK in name else self._gene(kind))

    def _gene(self, kind: Kind, name: str = "") -> Term:
        name = name or f"?{len(self.genes)}"
        self.genes[name] = kind
        self._known.add(name)
        return var(name)

    def _about(self, name: str) -> list[Term]:
        """The conditions in which it is the last variable to be defined."""
        return [c for c in self._conditions if name in c.names and len(c.names - self._known) == 1]

    def _define(self, name: str, default: Term) -> None:
        if name in self.terms:
            return
        roots = (root_of(condition.args[0], name) for condition in self._about(name) if condition.op == "==")
        if root := next(filter(None, roots), None):
            self.solved.add(name)
        (self.terms[name],) = replaced([root or default], self.terms)
        self._known.add(name)

    def _sampled(self, term: Term) -> Floats:
        (term,) = replaced([term], self.terms)
        generator = np.random.default_rng(0)
        values = {name: self.genes[name].decode(generator.random(_SAMPLED)) for name in sorted(term.names)}
        return np.asarray(FloatProgram([term])(values)[0])

    def _bounds(self, name: str) -> tuple[Term | None, Term | None, bool, bool]:
        """The least and the greatest value that conditions of the first degree allow, and whether each is left out."""
        ends: dict[bool, list[tuple[Term, bool]]] = {True: [], False: []}
        for condition in self._about(name):
            parts = polynomial(condition.args[0], {name}, 1) if condition.op in (">=", ">") else None
            if parts and (root := root_of(condition.args[0], name)):
                slopes = self._sampled(parts[(name,)])
                if (slopes > 0).any() != (slopes < 0).any():
                    ends[bool((slopes > 0).any())].append((root, condition.op == ">"))
        low, high = (_extreme(op, [end for end, _ in ends[side]]) for op, side in (("max", True), ("min", False)))
        return low, high, *(any(is_open for _, is_open in ends[side]) for side in (True, False))  # type: ignore[return-value]

    def _bounded(self, name: str, free: Kind = SIGNED) -> None:
        low, high, low_is_open, high_is_open = self._bounds(name)
        if low and high:
            share = self._gene(INNER if low_is_open and high_is_open else SHARE)
            self._define(name, low + share * (high - low))
        elif low or high:
            gap = self._gene(SCALE if low_is_open or high_is_open else GAP)
            self._define(name, low + gap if low else (high or ZERO) - gap)
        else:
            self._define(name, self._gene(free))

    def _horizon(self, most: int) -> None:
        if self.example.method.is_flow:
            self._conditions.append(compare(var("T"), ">"))
            self._bounded("T")
            return
        low, _, is_open, _ = self._bounds("T")
        least = float(self._sampled(low).max()) if low else 1.0
        least = max(1, math.floor(least) + 1 if is_open else math.ceil(least)) if abs(least) < 1e9 else 1
        self._define("T", self._gene(whole(most)) + (least - 1))

    def _param(self, declared: Declaration) -> None:
        interpreter, batch = self.example.interpreter, self.example.problem.batch
        is_point = any(
            declared.name == node.value for x in self.example.problem.minimizer for node in descendants([x.expr])
        )
        for name in interpreter.names(declared):
            if batch and name in interpreter.term(batch).names:
                self._define(name, ONE)
            self._bounded(name, OFFSET if is_point or (declared.shape and self._members.operators) else SIGNED)

    def _centre(self) -> None:
        example, members = self.example, self._members
        space = example.problem.variables[0].shape
        alike = [item for item in example.problem.params if item.shape == space and space and members.operators]
        guesses = list(map(var, example.interpreter.entries(alike[0]))) if alike else []
        if (example.least_is_bound or example.needs_zero) and not example.problem.minimizer:
            guesses = self._lowest() or guesses
        for i, entry in enumerate(members.centre):
            if members.functions or members.operators or example.least_is_bound or example.needs_zero:
                self._define(entry.value, guesses[i] if i < len(guesses) else self._gene(OFFSET))
            self._define(entry.value, ZERO)
        given = example.method.constraint
        for i, (low, high) in enumerate(members.box if given and not given.conditions else ()):
            centre, share = members.centre[i], self._gene(SHARE)
            span = example.finished([example.interpreter.term(given.diameter)])[0] if given and given.diameter else None
            span = span / _root_above(len(members.box)) if span else self._gene(SCALE) * 10
            self._define(low.value, centre - share * span)
            self._define(high.value, low + span)
        if example.has_unknown_objective:
            (function,) = example.finished(example.interpreter.definition("F"))
            slopes = replaced(gradient(function, example.point), example.centre)
            self._conditions += [compare(slope - self._push(i), "==") for i, slope in enumerate(slopes)]
        for place in range(1, len(members.chances)):
            self._define(f"#chance.{place}", self._gene(INNER) * 2 / len(members.chances))

    def _lowest(self) -> list[Term]:
        """For a loss without params. It is rounded a little towards 0, which keeps it in most constraint sets."""
        example = self.example
        terms = example.finished([*example.interpreter.definition("F"), example.constraint])
        if not all(term.names <= set(example.point) for term in terms):
            return []
        line = np.linspace(0.3, 0.7, len(example.point))
        point = np.nan_to_num(lowest_point(example, {}, [size * line for size in (1, -1, 0, 4, -4)]))
        return [num(math.trunc(round(x, 12) * 10**9)) / 10**9 for x in np.clip(point, -1e9, 1e9).tolist()]

    def _push(self, i: int) -> Term:
        """The slope at the minimizer, which points into the constraint set."""
        given = self.example.method.constraint
        if not given or given.conditions:
            return self._gene(SIGNED) if given else ZERO
        (low, high), centre, size = self._members.box[i], self._members.centre[i], self._gene(GAP)
        return choose(compare(low - centre, ">="), size, choose(compare(centre - high, ">="), -size, ZERO))

    def _constants(self, name: str) -> dict[str, list[Term]]:
        example, found = self.example, dict[str, list[Term]]()
        unknown, is_whole = example.method.unknowns.get(name), not example.problem.is_written and name in ("F", "f")
        for item in (*(unknown.classes if unknown else ()), *(example.problem.classes if is_whole else ())):
            constants = example.finished([example.interpreter.term(constant) for constant in item.constants])
            found.setdefault(item.name, []).extend(constants[:1])
        return found

    def _between(self, low: Term | None, high: Term | None) -> Term:
        if low and high:
            return low + self._gene(SHARE) * (high - low)
        if high:
            return high * self._gene(TURN) * self._gene(SHARE)
        return low + self._gene(GAP) if low else self._gene(SIGNED)

    def _function(self, name: str) -> None:
        members, constants = self._members, self._constants(name)
        floor = _extreme("max", constants.get("strongly_convex", []) + [ZERO] * ("convex" in constants))
        ceiling = _extreme("min", constants.get("smooth", []) + constants.get("generalized_smooth", []))
        steepest = _extreme("min", constants.get("lipschitz", []))
        is_added = name == "f" and self.example.interpreter.sample_is_added
        is_whole = name in ("F", "f") and not self.example.problem.is_written
        growth = [x for key in ("pl", "quadratic_growth", "one_point_convex") for x in constants.get(key, [])]
        # A function with a minimum does not bend down next to it, nor far away.
        lowest = _extreme("max", [*growth, floor or ZERO]) if is_whole else floor
        for i in members.coordinates:
            for side in SIDES if members.pieces else ("",):
                widths = members.widths(name, i, side) if side else []
                room = steepest and steepest / _root_above(len(members.coordinates))
                for j, width in enumerate([*widths, None]):
                    is_far = width is None and is_whole
                    bend = self._between(lowest if j == 0 else (floor or ZERO) if is_far else floor, ceiling)
                    if width:
                        self._define(width.value, self._gene(SCALE))
                    if room:
                        bend = Term("min", (bend, room / width)) if width else ZERO
                        room = room - bend * (width or ZERO)
                    self._spread(name, (i, f"{side}{j}" if side else "bend"), ZERO if is_added else bend, STRETCH, bend)
        for key in (*((i, "slope") for i in members.coordinates), ("value",)):
            base = variable(name, "base", *key)
            values = self._deviations(name, key, base, SHAKE, ONE)
            self._conditions = [*replaced(self._conditions, values)]
            self._define(base.value, self._gene(OFFSET) if key[1:] and not is_whole else ZERO)
            for each, term in values.items():
                self._define(each, term)

    def _spread(self, name: str, key: tuple[object, ...], base: Term, amplitude: str, unit: Term) -> None:
        for each, term in self._deviations(name, key, base, amplitude, unit).items():
            self._define(each, term)

    def _deviations(
        self, name: str, key: tuple[object, ...], base: Term, amplitude: str, unit: Term
    ) -> dict[str, Term]:
        """The numbers of the samples, whose mean is `base`."""
        chances = self._members.chances if name == "f" else []
        if len(chances) < 2:
            return {variable(name, 0, *key).value: base}
        offsets = [ZERO, *(self._gene(OFFSET if key == ("value",) else FACTOR) for _ in chances[1:])]
        middle = add(chance * offset for chance, offset in zip(chances[1:], offsets[1:], strict=True))
        size = self._gene(GAP, amplitude) * unit
        return {variable(name, o, *key).value: base + size * (offset - middle) for o, offset in enumerate(offsets)}

    def _operator(self, name: str) -> None:
        constants = self._constants(name)
        limits = {key: constants[key][0] for key in ("lipschitz", "cocoercive") if key in constants}
        is_monotone = "monotone" in constants or "cocoercive" in constants
        floor = _extreme("max", constants.get("strongly_monotone", []) + [ZERO] * is_monotone)
        ceiling = _extreme("min", [x if key == "lipschitz" else 1 / x for key, x in limits.items()])
        for block in self._members.blocks:
            scale = self._between(floor, ceiling)
            room = _extreme(
                "min", [(x**2 if key == "lipschitz" else scale / x) - scale**2 for key, x in limits.items()]
            )
            turn = self._gene(SHARE) * Term("max", (room, ZERO)) ** (ONE / 2) if room else self._gene(GAP)
            for i in block:
                for j in block:
                    self._define(variable(name, i, j).value, scale if i == j else turn if i > j else -turn)
        for i in self._members.coordinates:
            self._define(variable(name, i, "shift").value, self._gene(OFFSET))

    def _start(self) -> None:
        example, trial, clock = self.example, self._trial, START + self.example.method.clock
        anchor = self._anchor()
        if trial.kind == "claim":
            is_flow = example.method.is_flow
            self._define(clock, var("T") * self._gene(INNER) if is_flow else self._clock())
            firsts = example.interpreter.firsts
            anchor |= zip(firsts, replaced(example.finished([*firsts.values()]), anchor), strict=True)
        for place, (name, middle) in enumerate(anchor.items()):
            if any(c.op == "==" and root_of(c.args[0], START + name) for c in self._about(START + name)):
                self._define(START + name, ZERO)
                continue
            low, high, _, _ = self._bounds(START + name)
            direction = self._gene(RARE if 2 < place < len(example.point) else ASIDE if place else TURN) * (
                self._gene(SCALE) if name not in example.point else 1
            )
            value = middle + self._gene(SCALE, REACH) * 4 * direction
            if low or high:
                self._bounded(START + name)
            self._define(START + name, value)

    def _clock(self) -> Term:
        return Term("max", (var("T") - self._gene(whole(64)), ZERO))

    def _anchor(self) -> dict[str, Term]:
        """The middle of a ball of starts, or else the centre."""
        example, anchor = self.example, dict(self.example.centre)
        for node in descendants(item.expr for item in (*example.problem.domain, *example.problem.start)):
            for entry in example.interpreter.array(node.args[0]) if node.op in ("norm", "abs") else ():
                moving = entry.names & set(self._trial.first)
                if len(moving) == 1 and moving <= anchor.keys() and (root := root_of(entry, min(moving))):
                    (anchor[min(moving)],) = example.finished([root])
        return anchor

    def _pick(self, name: str) -> Term:
        laws = [law for law in self.example.interpreter.laws if name.endswith(":" + law.names[0])]
        return self._gene(SHARE if laws[0].outcomes or laws[0].ends else SIGNED)


def _extreme(op: str, terms: Sequence[Term]) -> Term | None:
    return reduce(lambda a, b: Term(op, (a, b)), dict.fromkeys(terms)) if terms else None


def _root_above(count: int) -> Term:
    return num(math.isqrt(count * 10**6 - 1) + 1) / 1000
