"""A semidefinite program over the rational functions of the params, with its linear equations solved exactly."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import Term, compare, var
from lyapsym.logic.algorithms.forms import ONE, Combination, Real, key_of
from lyapsym.logic.algorithms.obligations import Posed
from lyapsym.logic.algorithms.ratios import Field, Ratio, Scalar
from lyapsym.logic.algorithms.scene import Fact
from lyapsym.prove.floats import to_float
from lyapsym.tactics.algorithms.samples import Polynomials, Samples

_MANY_EQUATIONS = 100
Affine = Combination
"""The coefficient of each unknown. That of the empty name is the constant."""
Entry = tuple[int, str, str]
"""The coefficient of an inner product in what one inequality leaves over."""
MOST_FACTS, MOST_FACTS_OF_A_SEARCH = 3000, 1000
"""A program's memory grows as the square of its facts, and the search for a potential solves dozens of programs."""


class TooLarge(Unsupported):
    """A program is past its limit, and those that a search would try after it are no smaller."""


def unknown(name: Hashable) -> Affine:
    return Affine({name: ONE})


def constant(value: Scalar) -> Affine:
    return Affine({"": value} if value else {})


@dataclass
class Draft:
    """Inequalities in scenes that share a field. Each is to be a weighted sum of facts, plus squares."""

    scalars: Field
    most_facts: int = MOST_FACTS
    rows: dict[Hashable, dict[Hashable, Scalar]] = field(default_factory=lambda: defaultdict(dict))
    signs: list[Hashable] = field(default_factory=list)
    equations: list[Hashable] = field(default_factory=list)
    blocks: list[list[str]] = field(default_factory=list)
    facts: dict[Hashable, Fact] = field(default_factory=dict)
    hypotheses: list[Term] = field(default_factory=list)
    costs: dict[Hashable, float] = field(default_factory=dict)
    """Of the unknowns that are no weights, for a search that prefers few."""
    simple: set[Hashable] = field(default_factory=set)
    """Rows that are of use only if their least value is near a short formula."""
    minor: set[Hashable] = field(default_factory=set)
    """Rows whose least value matters little, and is found less exactly."""

    def free(self, name: str, cost: float = 0) -> str:
        self.rows[name], self.costs[name] = unknown(name), cost
        return name

    def require(self, name: Hashable, row: Affine) -> None:
        self.rows[name] = row
        self.signs.append(name)

    def add(self, posed: Posed, goal: Mapping[Hashable, Real], is_sharp: bool = False) -> None:
        """`goal` has the part for each unknown. With `is_sharp`, facts that others imply are left out."""
        number, scene = len(self.blocks), posed.scene
        facts = [fact for fact in scene.facts.values() if not (is_sharp and fact.rank < 0)]
        if len(facts) > self.most_facts:
            raise TooLarge(
                f"It uses the functions at too many points: there are {len(facts):,} inequalities between them, "
                f"and the limit is {self.most_facts:,}."
            )
        parts = {name: posed.aim(real) for name, real in goal.items()}
        for fact in facts:
            gap = posed.usable(fact)
            if gap and not any(self.is_unknowable(posed, value) for value in gap.values()):
                name = number, fact.name
                parts[name], self.facts[name], self.rows[name] = gap.times(-ONE), fact, unknown(name)
                self.signs += [] if fact.is_equation else [name]
        vectors: set[str] = set()
        for each, real in parts.items():
            for key, value in real.items():
                row = (number, *key) if isinstance(key, tuple) else ("value", number, key)
                if row not in self.rows and isinstance(key, str):
                    (self.equations if key else self.signs).append(row)
                self.rows[row][each] = value
                vectors.update(key if isinstance(key, tuple) else ())
        self.blocks.append([name for name in scene.vectors if name in vectors])
        named = [name for atom in self.scalars.atoms for name in atom.term.names if key_of(name)]
        signed = [
            x for x in named if (key := key_of(x)) in scene.signed or (isinstance(key, tuple) and len(set(key)) == 1)
        ]
        self.hypotheses += [*scene.hypotheses, *(compare(var(name), ">=") for name in signed)]

    def is_unknowable(self, posed: Posed, value: Scalar) -> bool:
        """Whether it depends on noise that a mean was to remove."""
        return posed.in_mean and posed.scene.varies(value)

    @property
    def names(self) -> set[str]:
        distinct = {value for row in self.rows.values() for value in row.values() if isinstance(value, Ratio)}
        return {name for value in distinct for name in self.scalars.names(value)}

    def program(self, samples: Samples, wide: Samples, banned: Iterable[Hashable] = ()) -> "Program | None":
        """None if its equations have no solution. `wide` shows where a fact may not be used."""
        zero = set(banned) | {name for name, fact in self.facts.items() if not self._applies(fact, wide)}
        zero = self._forced_to_zero(samples, zero)
        rows = {name: Affine((x, c) for x, c in row.items() if x not in zero) for name, row in self.rows.items()}
        whole = Program(rows, tuple(self.signs), tuple(map(tuple, self.blocks)), self.costs)
        return whole.where([rows[name] for name in self.equations], samples)

    def _applies(self, fact: Fact, samples: Samples) -> bool:
        return all((samples(self.scalars.of(need.args[0])) >= 0).all() for need in fact.needs)

    def _forced_to_zero(self, samples: Samples, zero: set[Hashable]) -> set[Hashable]:
        """Weights that only lower what must not be negative, as the square of a vector that the goal lacks."""
        weights = set(self.signs) & self.facts.keys()
        diagonal = [(k, a, a) for k, block in enumerate(self.blocks) for a in block]
        tests = [(row, 1) for row in (*diagonal, *self.signs, *self.equations)] + [(x, -1) for x in self.equations]

        def lowers(value: Scalar) -> bool:
            return bool((samples(value) <= 0).all() and samples(value).any()) if isinstance(value, Ratio) else value < 0

        while True:
            before = len(zero)
            for row, sign in tests:
                live = {name: value for name, value in self.rows.get(row, {}).items() if name not in zero}
                if live.keys() <= weights and all(lowers(sign * value) for value in live.values()):
                    zero |= live.keys()
            if len(zero) == before:
                return zero


class Table:
    """Rows made ready to be evaluated at once."""

    def __init__(self, rows: Sequence[Affine], columns: Mapping[Hashable, int]) -> None:
        self._shape, ratios = (len(rows), len(columns)), dict[Ratio, int]()
        cells = [(k, columns[name], value) for k, row in enumerate(rows) for name, value in row.items()]
        varied = [(k, j, ratios.setdefault(x, len(ratios))) for k, j, x in cells if isinstance(x, Ratio)]
        self._varied = np.array(varied, int).reshape(-1, 3).T
        self._ratios = Polynomials([part for ratio in ratios for part in (ratio.top, ratio.bottom)])
        self._fixed = np.zeros(self._shape)
        for k, j, value in cells:
            if not isinstance(value, Ratio):
                self._fixed[k, j] = to_float(value)

    def at(self, samples: Samples) -> np.ndarray:
        found, (rows, columns, places) = np.tile(self._fixed, (samples.count, 1, 1)), self._varied
        if len(rows):
            found[:, rows, columns] = samples.quotients(self._ratios)[places].T
        return found


@dataclass(frozen=True)
class Program:
    rows: dict[Hashable, Affine]
    """Each weight, entry and other quantity, in the unknowns that are still free."""
    signs: tuple[Hashable, ...]
    blocks: tuple[tuple[str, ...], ...]
    costs: dict[Hashable, float]

    @cached_property
    def unknowns(self) -> list[Hashable]:
        return list(dict.fromkeys(name for row in self.rows.values() for name in row if name != ""))

    @cached_property
    def columns(self) -> dict[Hashable, int]:
        return {name: k for k, name in enumerate([*self.unknowns, ""])}

    @cached_property
    def table(self) -> Table:
        """The signs, and then the lower triangle of each matrix, by rows and with twice its cross terms."""
        keys = [
            (k, *sorted((a, b)))
            for k, names in enumerate(self.blocks)
            for i, a in enumerate(names)
            for b in names[: i + 1]
        ]
        return Table([self.rows.get(key, Affine()) for key in (*self.signs, *keys)], self.columns)

    def entry(self, block: int, a: str, b: str) -> Affine:
        """Of the symmetric matrix."""
        row = self.rows.get((block, a, b) if a <= b else (block, b, a), Affine())
        return row if a == b else row.times(fmpq(1, 2))

    def is_fixed(self, name: Hashable) -> bool:
        return not self.rows[name].keys() - {""}

    def value(self, name: Hashable) -> Scalar:
        return self.rows[name].get("", fmpq(0))

    def where(self, equations: Sequence[Affine], samples: Samples) -> "Program | None":
        """With these equal to 0, and with the rest of each row whose diagonal entry is 0."""
        rows, waiting, blocks = dict(self.rows), list(equations), self.blocks
        while True:
            if len(waiting) > _MANY_EQUATIONS and not any(
                isinstance(x, Ratio) for row in waiting for x in row.values()
            ):
                if (solved := self._solved_at_once(waiting)) is None:
                    return None
                stale = {name: row for name, row in rows.items() if not solved.keys().isdisjoint(row)}
                rows |= {name: row.mapped(lambda x: solved.get(x, unknown(x))) for name, row in stale.items()}  # noqa: B023
                waiting = []
            while waiting:
                if not (equation := waiting.pop()):
                    continue
                if (pivot := self._pivot(equation, waiting, samples)) is None:
                    return None
                change = equation.times(-1 / equation[pivot])
                waiting = [Affine.sum([(ONE, x), (x[pivot], change)]) if pivot in x else x for x in waiting]
                rows |= {name: Affine.sum([(ONE, x), (x[pivot], change)]) for name, x in rows.items() if pivot in x}
            for k, block in enumerate(blocks):
                for a in (a for a in block if not rows.get((k, a, a))):
                    waiting += filter(None, (rows.get((k, min(a, b), max(a, b))) for b in block))
            blocks = tuple(tuple(a for a in block if rows.get((k, a, a))) for k, block in enumerate(blocks))
            if not waiting:
                return replace(self, rows=rows, signs=tuple(name for name in self.signs if rows[name]), blocks=blocks)

    def _solved_at_once(self, equations: Sequence[Affine]) -> dict[Hashable, Affine] | None:
        """Unknowns in terms of the others, by FLINT. Solved one at a time, so many numbers would swell."""
        uses = Counter(name for equation in equations for name in equation)
        names = [*sorted(uses.keys() - {""}, key=lambda name: (name in self.costs, uses[name], str(name))), ""]
        reduced, rank = fmpq_mat([[equation.get(name, 0) for name in names] for equation in equations]).rref()
        solved = {}
        for row in reduced.tolist()[:rank]:
            (lead, _), *others = ((name, -x) for name, x in zip(names, row, strict=True) if x)
            solved[lead] = Affine(others)
        return None if "" in solved else solved

    def _pivot(self, equation: Affine, others: Sequence[Affine], samples: Samples) -> Hashable | None:
        """One whose division makes no pole, and that leaves the unknowns of a potential free."""
        uses = Counter(name for other in others for name in other)

        def badness(name: Hashable) -> tuple[int, bool, int, int]:
            value = equation[name]
            if not isinstance(value, Ratio):
                return 0, name in self.costs, 0, uses[name]
            poles = 0 if samples(value).all() else sum(np.isnan(samples(x / value)).any() for x in equation.values())
            return poles, name in self.costs, len(value.top), uses[name]

        return min((name for name in equation if name != ""), key=badness, default=None)
