"""The worst run of a few steps over a whole class, from a semidefinite program in the inner products of its vectors.

The run is written out in one dimension, where each vector is one variable. Its quadratic forms are the same in all.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import ZERO, Term, num, substitute, subterms, var
from lyapsym.language.problem import Problem
from lyapsym.logic.algorithms.examples.exact import Program, evaluated
from lyapsym.logic.algorithms.examples.example import Example, Layout
from lyapsym.logic.algorithms.examples.interpolation import (
    ANSWER,
    CHOICE,
    HEIGHT,
    MOST_STEPS,
    Interpolated,
    Record,
    gaps,
    unrolled,
)
from lyapsym.logic.algorithms.examples.interpreter import SET
from lyapsym.logic.algorithms.examples.scalars import conjuncts, polynomial, replaced, root_of
from lyapsym.logic.algorithms.examples.trials import START, trial_of
from lyapsym.tactics.algorithms.hunt.floats import FloatProgram, Floats, holds
from lyapsym.tactics.algorithms.hunt.gram import highest_point
from lyapsym.tactics.algorithms.hunt.population import Population

_HORIZONS = (1, 2, 3, 5, 8, 12)
_SETTINGS, _DRAWN = 3, 64
_MOST_PAIRS = 4000
"""Of points at which one function is used. The memory grows as the square of their number."""
_LENGTH = "?length"


def worst_runs(problem: Problem, check: str, deadline: float) -> Iterator[Any]:
    """The data of runs that seem to break the check."""
    with suppress(Unsupported, RecursionError), np.errstate(all="ignore"):
        if len(problem.sizes) != 1 or [item.shape for item in problem.variables] != [problem.sizes]:
            return
        example = Interpolated(problem, Layout({problem.sizes[0]: 1}))
        for numbers in _settings(problem, example.layout, check):
            if time.time() < deadline and (data := _Program(example, check, numbers).solved()):
                yield data


def _settings(problem: Problem, layout: Layout, check: str) -> Iterator[dict[str, fmpq]]:
    """Plain values of T, of the params that are reals, and for a claim of k and such states."""
    example = Example(problem, layout)
    population = Population(example, trial_of(example, check), _HORIZONS[-1])
    kinds = population.recipe.genes
    drawn = population.decoded(np.random.default_rng(0).random((len(kinds), _DRAWN)))
    genes = {
        name: np.array([kinds[name].plain[0] or 1, *(float(f"{x:.1g}") for x in drawn[name][1:])]) for name in kinds
    }
    names = [f"{item.name}.0" for item in problem.params if not item.shape]
    names += [START + "k", *(f"{START}{item.name}.0" for item in example.interpreter.states if not item.shape)]
    found: list[dict[str, fmpq]] = []
    for place in np.flatnonzero(holds(population.fitted(genes, _DRAWN)[2])):
        values = population.written({name: float(row[place]) for name, row in genes.items()}, 1, 0)["values"]
        numbers = {name: fmpq(values[name]) for name in ("T", *names) if name in values}
        if numbers not in found and len(found) < _SETTINGS and numbers["T"] <= MOST_STEPS:
            found.append(numbers)
    is_free = check.startswith("show") and "T" not in population.recipe.solved
    for horizon in _HORIZONS if is_free else (0,):
        yield from (numbers | {"T": fmpq(horizon)} if horizon else numbers for numbers in found)


class _Program:
    def __init__(self, example: Interpolated, check: str, numbers: Mapping[str, fmpq]) -> None:
        self._example, self._numbers = example, numbers
        self._trial, measures, transcript = unrolled(example, check, int(numbers["T"]) * check.startswith("show"))
        self._values = {name: num(value) for name, value in numbers.items()} | {example.members.centre[0].value: ZERO}
        self._records = transcript.records
        if sum(len(records) ** 2 for records in self._records.values()) > _MOST_PAIRS:
            raise Unsupported("The run uses the functions at too many points.")
        self._measures = (
            measures if example.method.aims.get(check) and example.method.aims[check].over == "best" else []
        )
        entries = [entry for records in self._records.values() for record in records for entry in record.entries]
        self._names = sorted(
            {name for term in (*self._trial.hypotheses, self._trial.watched, *entries) for name in term.names}
        )
        scalars = {f"{item.name}.0" for choice in example.method.choices for item in choice.names if not item.shape}
        self._scalars = {name for name in self._names if name.startswith(HEIGHT) or name.rpartition(":")[2] in scalars}
        for condition in self._trial.hypotheses:
            if condition.op == "==":
                self._equate(condition.args[0])
        self._merge_points()

    def _equate(self, gap: Term) -> None:
        """Solves a linear equation for its last variable, an answer if it can."""
        (gap,) = replaced([gap], self._values)
        for name in sorted(gap.names, key=lambda name: (name.startswith((ANSWER, HEIGHT, CHOICE)), len(name), name))[
            ::-1
        ]:
            slope = (polynomial(gap, gap.names, 1) or {}).get((name,), ZERO)
            if evaluated(slope) != 0 and (root := root_of(gap, name)):
                self._values = dict(zip(self._values, replaced([*self._values.values()], {name: root}), strict=True))
                self._values[name] = root
                return

    def _merge_points(self) -> None:
        """Two formulas for one point must have one answer."""
        generator = np.random.default_rng(0)
        anywhere = {name: generator.normal() for name in self._names}
        for records in (records for name, records in self._records.items() if name != SET):
            points = FloatProgram(replaced([record.point[0] for record in records], self._values))(anywhere)
            for (i, first), (j, second) in combinations(enumerate(records), 2):
                if abs(points[i] - points[j]) < 1e-12:
                    self._equate(second.slope[0] - first.slope[0])
                    self._equate(second.height - first.height)
                    points = FloatProgram(replaced([record.point[0] for record in records], self._values))(anywhere)

    def solved(self) -> Any:
        free = [name for name in self._names if name not in self._values]
        vectors, scalars = ([name for name in free if (name in self._scalars) == side] for side in (False, True))
        points = _Points(vectors, scalars)
        limits = [c.args[0] for c in self._trial.hypotheses if c.op in (">=", ">") and c.args[0].args[:1] != (ZERO,)]
        rows = FloatProgram([*map(_squared, replaced(limits, self._values))])(points.values)
        for name, records in self._records.items():
            written = self._example.class_constants[name]
            constants = dict(zip(written, FloatProgram(replaced([*written.values()], self._values))({}), strict=True))
            entries = FloatProgram(replaced([x for record in records for x in record.entries], self._values))(
                points.values
            )
            numeric = [Record.of(entries[start : start + 3]) for start in range(0, len(entries), 3)]
            rows += [gap for gap, _ in gaps(self._example, name, numeric, constants)]
        for goals in self._goals():
            excess = FloatProgram([*map(_squared, replaced(goals, self._values))])(points.values)
            if found := highest_point(len(vectors), points.forms(rows), points.forms(excess)):
                return self._data(dict(zip(vectors, found[0], strict=True)), dict(zip(scalars, found[1], strict=True)))
        return None

    def _goals(self) -> list[list[Term]]:
        """The check fails where all the terms of one list are positive."""
        trial = self._trial
        if trial.kind == "show":
            return [[measure - trial.bound for measure in self._measures or [trial.watched]]]
        parts = conjuncts(trial.watched)
        return [
            [side * -part.args[0]] for part in parts if part.op != "!=" for side in (1, -1)[: 1 + (part.op == "==")]
        ]

    def _data(self, vectors: Mapping[str, Floats], scalars: Mapping[str, float]) -> Any:
        """Each variable that an equation fixes is computed from the rounded ones, a coordinate at a time."""
        size, values = max(1, len(vectors)), {name: str(value) for name, value in self._numbers.items()}
        names = [name for name in dict.fromkeys([*self._names, *self._values]) if name not in values]
        program = Program([self._values.get(name) or var(name) for name in names])
        heights = {name: _rounded(value) for name, value in scalars.items()}
        for i in range(size):
            exact = program(heights | {name: _rounded(entries[i]) for name, entries in vectors.items()})
            for name, value in zip(names, exact, strict=True):
                if isinstance(value, fmpq):
                    values[name if name in self._scalars else f"{name[:-1]}{i}"] = str(value)
        layout = Layout(dict.fromkeys(self._example.layout.sizes, size))
        return asdict(layout) | {"interpolated": True, "values": values}


def _rounded(value: float) -> fmpq:
    return fmpq(*Fraction(f"{value:.10g}" if abs(value) > 1e-13 else 0).as_integer_ratio())


def _squared(gap: Term) -> Term:
    """A term of the same sign without the norms, where it compares two norms, or one and a number."""
    lengths = {term: var(f"{_LENGTH}{i}") for i, term in enumerate(subterms(gap)) if term.op == "abs" and term.names}
    plain = substitute(gap, lengths)
    if not lengths or not all(name.startswith(_LENGTH) for name in plain.names):
        return gap
    squares = {letter.value: term.args[0] ** 2 for term, letter in lengths.items()}
    parts = polynomial(plain, plain.names, 1) or {}
    signed = [x * Term("abs", (x,)) * (squares[key[0]] if key else 1) for key, x in parts.items()]
    return sum(signed[1:], signed[0]) if 1 <= len(signed) <= 2 else gap


class _Points:
    """Values at which a form shows its coefficients: each vector, each two together, each scalar, 0, and any."""

    def __init__(self, vectors: Sequence[str], scalars: Sequence[str]) -> None:
        self._rows, self._columns = np.tril_indices(len(vectors))
        count, pairs = len(vectors), np.arange(len(self._rows))
        table = np.zeros((count + len(scalars), len(pairs) + len(scalars) + 2))
        table[self._rows, pairs] = table[self._columns, pairs] = 1
        table[count:, len(pairs) : -2] = np.eye(len(scalars))
        table[:, -1] = np.random.default_rng(1).normal(size=len(table))
        self.values, self._width = dict(zip([*vectors, *scalars], table, strict=True)), table.shape[1]
        self._anywhere = np.concatenate([table[self._rows, -1] * table[self._columns, -1], table[count:, -1], [1]])

    def forms(self, seen: Sequence[Floats]) -> Floats:
        """The coefficients of the inner products in the lower triangle, of the scalars, and of 1."""
        table = np.array([np.broadcast_to(row, self._width) for row in seen]).reshape(-1, self._width)
        forms = table[:, :-1].copy()
        forms[:, :-1] -= forms[:, -1:]
        squares, apart = (
            forms[:, np.flatnonzero(self._rows == self._columns)],
            np.flatnonzero(self._rows != self._columns),
        )
        forms[:, apart] -= squares[:, self._rows[apart]] + squares[:, self._columns[apart]]
        if not np.allclose(forms @ self._anywhere, table[:, -1], 1e-7, 1e-9 * np.abs(table).max(initial=0)):
            raise Unsupported("The run is not quadratic in its vectors.")
        return forms
