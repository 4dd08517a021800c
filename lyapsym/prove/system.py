"""Holds a polynomial goal as flint polynomials, with a few sample points that satisfy its hypotheses.

The points cost little and show most false lemmas to be false, which keeps the exact methods from wandering.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from flint import ctx, fmpq, fmpq_poly

from lyapsym.kernel.evaluate import SIGNS_ALLOWED, Point, sign, value
from lyapsym.kernel.goal import Goal
from lyapsym.kernel.polynomials import Polynomial, Ring, ring_of
from lyapsym.kernel.roots import separators, to_line
from lyapsym.kernel.terms import RELATIONS, Term, num

AUXILIARY = "@"
"""The prefix of the name of a variable that stands for an atom."""

_VALUES = [fmpq(p, q) for p, q in ((1, 1), (2, 1), (1, 2), (3, 1), (1, 3), (3, 2), (2, 3), (10, 1), (1, 10), (7, 5))]
_EXTREMES = [fmpq(0), fmpq(0), fmpq(1000), fmpq(1, 1000)]
_DRAWS = 14
_MAX_CHOICES = 16
_PRECISION = 256
_TOLERANCE = fmpq(1, 10**35)


@dataclass(frozen=True)
class Fact:
    """The hypothesis at `index`, which says `polynomial op 0`."""

    index: int
    term: Term
    op: str
    polynomial: Polynomial

    @cached_property
    def support(self) -> frozenset[int]:
        return support(self.polynomial)


def support(polynomial: Polynomial) -> frozenset[int]:
    return frozenset(index for index, degree in enumerate(polynomial.degrees()) if degree > 0)


@dataclass(frozen=True)
class Sample:
    values: list[fmpq]
    irrational: dict[int, fmpq_poly]
    """For each value that only approximates a root, its polynomial."""

    def sign(self, polynomial: Polynomial) -> int:
        return _rough_sign(polynomial(*self.values), bool(self.irrational))


class System:
    def __init__(self, goal: Goal) -> None:
        self.goal, self.ring = goal, ring_of(goal)
        self.facts = _facts(goal.hypotheses, self.ring)
        self.op = goal.conclusion.op
        is_relation = self.op in RELATIONS
        self.target = self.ring.polynomial(goal.conclusion.args[0]) if is_relation else self.ring.one * 0

    @property
    def polynomials(self) -> list[Polynomial]:
        return [self.target, *(fact.polynomial for fact in self.facts)]

    @cached_property
    def samples(self) -> list[Sample]:
        return _samples(self.goal.hypotheses, tuple(self.ring.atoms))

    @cached_property
    def directions(self) -> frozenset[int]:
        """The variables that no hypothesis mentions and in which the conclusion is a quadratic form, if there are
        any."""
        constrained = frozenset().union(*(fact.support for fact in self.facts))
        free = [index for index, degree in enumerate(self.target.degrees()) if degree == 2 and index not in constrained]
        rows = {tuple(int(powers[index]) for index in free) for powers in self.target.monoms()}
        choices: list[tuple[tuple[int, ...], list[int]]] = [((), [0] * len(rows))]
        for column, index in enumerate(free):
            taken = [
                ((*chosen, index), [s + row[column] for s, row in zip(sums, rows, strict=True)])
                for chosen, sums in choices
            ]
            choices = [
                (chosen, sums)
                for chosen, sums in (*taken, *choices)
                if all(s <= 2 <= s + sum(row[column + 1 :]) for s, row in zip(sums, rows, strict=True))
            ][:_MAX_CHOICES]
        return max((frozenset(chosen) for chosen, _ in choices), key=len, default=frozenset())

    @property
    def is_crowded(self) -> bool:
        """Whether there are so many curved boundaries that each step of exact algebra opens many more."""
        curved = sum(fact.polynomial.total_degree() > 1 and fact.op == ">=" for fact in self.facts)
        return curved > 1 and len(self.ring.atoms) > 2

    @property
    def is_large(self) -> bool:
        """Whether a solver is more likely to succeed than a decomposition."""
        equations = sum(fact.op == "==" for fact in self.facts)
        return self.is_crowded or len(self.ring.atoms) - equations - max(0, len(self.directions) - 1) > 3

    def handling_cost(self, *polynomials: Polynomial) -> float:
        """The estimated work of sampling the polynomials, and of turning them into terms and back."""
        return (3e-5 + 2e-6 * len(self.ring.atoms)) * sum(map(len, polynomials))

    def signs(self, polynomial: Polynomial) -> set[int]:
        return {sample.sign(polynomial) for sample in self.samples}

    def seems(self, polynomial: Polynomial, op: str) -> bool:
        return all(sample.sign(polynomial) in SIGNS_ALLOWED[op] for sample in self.samples)

    def counterexamples(self) -> Iterator[Point]:
        for sample in sorted(self.samples, key=lambda sample: len(sample.irrational)):
            if sample.sign(self.target) not in SIGNS_ALLOWED.get(self.op, ()):
                yield {
                    atom.value: closed_form(sample.irrational[i], x) if i in sample.irrational else num(x)
                    for i, (atom, x) in enumerate(zip(self.ring.atoms, sample.values, strict=False))
                }


def closed_form(line: fmpq_poly, near: fmpq) -> Term:
    """The root of `line` near `near` in radicals, if it is quadratic or a root of a number. Otherwise `near`."""
    for factor, _ in line.factor()[1]:
        *lower, lead = factor.coeffs()
        if len(lower) == 2:
            centre = -lower[1] / (2 * lead)
            radicand = centre**2 - lower[0] / lead
        elif len(lower) > 2 and not any(lower[1:]):
            centre, radicand = fmpq(0), abs(lower[0] / lead)
        else:
            continue
        root = centre + (1 if near > centre else -1) * num(radicand) ** fmpq(1, len(lower))
        if radicand > 0 and sign(value(Term("abs", (root - near,)) - abs(near - centre) / 10**9)) == -1:
            return root
    return num(near)


def _facts(hypotheses: tuple[Term, ...], ring: Ring) -> list[Fact]:
    return [
        Fact(index, condition.args[0], condition.op, ring.polynomial(condition.args[0]))
        for index, condition in enumerate(hypotheses)
        if condition.op in RELATIONS
    ]


@lru_cache(maxsize=256)
def _samples(hypotheses: tuple[Term, ...], atoms: tuple[Term, ...]) -> list[Sample]:
    facts = _facts(hypotheses, Ring(*atoms))
    if any(
        not fact.support and sign(fact.polynomial.leading_coefficient()) not in SIGNS_ALLOWED[fact.op] for fact in facts
    ):
        return []
    generator = random.Random(0)

    def lateness(index: int) -> tuple[int, float]:
        """A sort key that draws last the variables that the hypotheses determine or bound linearly."""
        if atoms and atoms[index].value.startswith(AUXILIARY):
            return 2, int(atoms[index].value[1:])
        solved = [fact.polynomial.degrees()[index] for fact in facts if fact.op == "==" and index in fact.support]
        if solved and max(solved) <= 2:
            return 1, 2 + generator.random()
        degrees = [fact.polynomial.degrees()[index] for fact in facts if len(fact.support) > 1]
        return 1, generator.random() + 0.5 * (max(degrees, default=0) == 1)

    drawn = (_draw(facts, sorted(range(max(1, len(atoms))), key=lateness), generator) for _ in range(_DRAWS))
    return [sample for sample in drawn if sample]


def _draw(facts: list[Fact], order: list[int], generator: random.Random) -> Sample | None:
    values: dict[int, fmpq] = {}
    irrational: dict[int, fmpq_poly] = {}
    waiting = [fact for fact in facts if fact.support]
    for index in order:
        known = {*values, index}
        due = [(to_line(fact.polynomial.subs(values), index), fact.op) for fact in waiting if fact.support <= known]
        waiting = [fact for fact in waiting if not fact.support <= known]
        for x, source in _candidates(due, generator):
            is_rough = bool(irrational) or source is not None
            if all(_rough_sign(line(x), is_rough) in SIGNS_ALLOWED[op] for line, op in due):
                values[index] = x
                if source is not None:
                    irrational[index] = source
                break
        else:
            return None
    return Sample([values[index] for index in sorted(values)], irrational)


def _candidates(due: list[tuple[fmpq_poly, str]], generator: random.Random) -> Iterator[tuple[fmpq, fmpq_poly | None]]:
    equation = next((line for line, op in due if op == "==" and not line.is_zero()), None)
    if equation is not None:
        yield from ((root, None) for root, _ in equation.roots())
        with ctx.workprec(_PRECISION):
            roots = [root.real.mid().man_exp() for root, _ in equation.complex_roots() if root.imag == 0]
        generator.shuffle(roots)
        yield from ((mantissa * fmpq(2) ** int(exponent), equation) for mantissa, exponent in roots)
        return
    step = generator.choice(_VALUES if generator.random() < 0.8 else _EXTREMES) * generator.choice((1, -1))
    ends = [-line[0] / line[1] for line, _ in due if line.degree() == 1]
    generator.shuffle(ends)
    choices = [*(ends if generator.random() < 0.3 else ()), step, -step]
    choices += [end + offset for end in ends for offset in (step, -step)]
    choices += [(ends[0] + end) / 2 for end in ends[1:]]
    yield from ((choice, None) for choice in (*choices, step / 10, fmpq(0)))
    if sum(line.degree() for line, _ in due) <= 12:
        yield from ((choice, None) for choice in (*ends, *separators(line for line, _ in due)))


def _rough_sign(number: fmpq, is_rough: bool) -> int:
    return 0 if number == 0 or (is_rough and abs(number) < _TOLERANCE) else 1 if number > 0 else -1
