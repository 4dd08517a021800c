"""A run on unknowns that are given only by their answers along it. An interpolation theorem says that they exist.

The theorems are those of Taylor, Hendrickx and Glineur (2017) for functions and sets, of Drori and Shamir (2020) for
the infimum of a smooth function, and of Kirszbraun and Minty for operators. Where a class has no Lipschitz constant
for the gradient or the operator, its inequality must be strict. It then holds with some such constant too, so that a
function is C¹ and an operator is continuous.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import combinations, permutations
from typing import Any

from flint import ctx, fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import TRUE, ZERO, Term, add, compare, num, substitute, subterms, var
from lyapsym.kernel.work import spend
from lyapsym.language.problem import Problem
from lyapsym.logic.algorithms.examples.description import Description
from lyapsym.logic.algorithms.examples.exact import Program, is_number
from lyapsym.logic.algorithms.examples.example import Example, Layout, Membership
from lyapsym.logic.algorithms.examples.following import Follower
from lyapsym.logic.algorithms.examples.interpreter import SET
from lyapsym.logic.algorithms.examples.members import Members
from lyapsym.logic.algorithms.examples.scalars import (
    Array,
    call,
    called,
    conjuncts,
    is_defined,
    polynomial,
    rebuilt,
    replaced,
)
from lyapsym.logic.algorithms.examples.trials import START, Trial, trial_of
from lyapsym.report.model import Witness

MOST_STEPS = 40
ANSWER, HEIGHT, CHOICE = "#answer:", "#height:", "#choice:"
_FUNCTION_CLASSES = {"convex", "strongly_convex", "smooth", "lipschitz"}


@dataclass(frozen=True)
class Record:
    """What one unknown answers at one point, in terms or in any kind of number."""

    point: Sequence[Any]
    slope: Sequence[Any]
    """A gradient, an operator's value, or an outward normal of the set."""
    height: Any

    @property
    def entries(self) -> list[Any]:
        return [*self.point, *self.slope, self.height]

    @classmethod
    def of(cls, entries: Sequence[Any]) -> "Record":
        return cls(entries[: len(entries) // 2], entries[len(entries) // 2 : -1], entries[-1])


class _Unanswered(Members):
    def put_in(self, terms: Sequence[Term]) -> Array:
        return tuple(terms)

    def contains(self, point: Sequence[Term]) -> Term:
        return compare(call(SET, "inside", (), (ZERO, ZERO, *point)), ">=")


class Interpolated(Example):
    """An example with no explicit members: its terms keep their calls to unknowns, and their `any`s."""

    def __init__(self, problem: Problem, layout: Layout) -> None:
        super().__init__(problem, layout)
        method, constraint = self.method, self.method.constraint
        is_plain = not (method.is_flow or method.has_formula or problem.randoms or "f" in method.unknowns)
        is_plain &= "f" not in problem.functions and not (constraint and constraint.conditions)
        if not is_plain or any(map(self._is_pointwise, self._assumed)) or not self._has_theorems():
            raise Unsupported("No interpolation theorem covers this spec.")

    def _stand_ins(self) -> tuple[Members, dict[str, Term]]:
        names = self.interpreter.names(*(name for choice in self.method.choices for name in choice.names))
        return _Unanswered(self.interpreter, 0), {name: var(name) for name in names}

    def _has_theorems(self) -> bool:
        names = {name: {item.name for item in classes} for name, classes in self.classes()}
        convex = {name for name, own in names.items() if own & {"convex", "strongly_convex"}}
        if self.problem.is_written:  # The first-order condition must make the centre a minimizer.
            (whole,) = self.interpreter.definition("F")
            parts = {term: var(term.op) for term in subterms(whole) if called(term) and term.args[2:] == self.here}
            linear = polynomial(substitute(whole, parts), {*(part.value for part in parts.values()), *self.point}, 1)
            weights = {parts[term].value: (called(term) or ("",))[0] for term in parts}
            if names.pop("F") or not linear:
                return False
            if not all(
                key and weights.get(key[0]) in convex and x.op == "num" and x.value > 0 for key, x in linear.items()
            ):
                return False
        elif "F" in names and "F" not in convex and self.method.constraint:
            return False
        for name, own in names.items():
            if name in self.members.operators:
                is_covered = len(own - {"monotone"}) <= 1 and own != {"monotone", "lipschitz"} and bool(own)
            elif "lipschitz" in own:
                is_covered = own <= _FUNCTION_CLASSES - {"strongly_convex"} and name in convex
            else:
                is_covered = bool(own) and own <= _FUNCTION_CLASSES
            if not is_covered:
                return False
        return True

    def _of_members(self) -> Iterator[Term]:
        if self.has_unknown_objective:
            slopes = replaced(self.interpreter.definition("F", 1), self.centre)
            if self.method.constraint:
                yield compare(call(SET, "lowest", (), (ZERO, ZERO, *self.members.centre, *slopes)), ">=")
            else:
                yield from (compare(slope, "==") for slope in slopes)

    @cached_property
    def memberships(self) -> list[Membership]:
        return []

    @cached_property
    def pointwise(self) -> list[tuple[Array, Term]]:
        return []

    @cached_property
    def class_constants(self) -> dict[str, dict[str, Term]]:
        """The constant of each class of each unknown. A class that takes no constant has 0."""
        found = {name: {x.name: (*self.constants(x), ZERO)[0] for x in classes} for name, classes in self.classes()}
        diameter = self.method.constraint and self.method.constraint.diameter
        return found | {SET: {"diameter": self.interpreter.term(diameter)} if diameter else {}}


@dataclass
class Transcript:
    """Gives each call variables for its answer, and writes them down."""

    size: int
    records: dict[str, list[Record]] = field(default_factory=dict)
    _seen: dict[tuple[Any, ...], Record] = field(default_factory=dict)

    def answered(self, terms: Sequence[Term]) -> Array:
        return rebuilt(terms, self._answer)

    def _answer(self, term: Term) -> Term:
        if (parts := called(term)) is None:
            return term
        (name, kind, places), (_, step, *given) = parts, term.args
        key = (name, "at" if kind in ("value", "grad", "map") else kind, step, *given)
        if key not in self._seen:
            label = f"{name}:{len(self.records.setdefault(name, []))}"
            fresh = tuple(var(f"{ANSWER}{label}.{i}") for i in range(self.size))
            height = var(HEIGHT + label)
            if key[1] == "at":
                record = Record(tuple(given), fresh, height)
            elif kind in ("prox", "resolvent", "project"):
                pulls = (p - u if name == SET else (p - u) / step for p, u in zip(given, fresh, strict=True))
                record = self._seen[name, "at", ZERO, *fresh] = Record(fresh, tuple(pulls), height)
            elif kind in ("vertex", "lowest", "inside"):
                costs = [ZERO] * self.size if kind == "inside" else given[-self.size :]
                record = Record(fresh if kind == "vertex" else given[: self.size], [-x for x in costs], height)
            else:
                raise Unsupported("No interpolation theorem covers a second derivative.")
            self._seen[key] = record
            self.records[name].append(record if name != SET else replace(record, height=ZERO))
        record = self._seen[key]
        if not places:
            return record.height if kind == "value" else ZERO
        return (record.slope if key[1] == "at" else record.point)[places[0]]


def unrolled(example: Interpolated, check: str, steps: int) -> tuple[Trial, list[Term], Transcript]:
    """A trial that has no step left to take; for `mean` and `best` the measure at each step; and the answers."""
    trial, transcript = trial_of(example, check), Transcript(len(example.point))
    if trial.kind not in ("show", "claim") or steps > MOST_STEPS:
        raise Unsupported("Interpolation refutes only a claim, or a bound within a few steps.")
    conditions = [*transcript.answered(trial.hypotheses)]
    state = first = dict(zip(trial.first, transcript.answered([*trial.first.values()]), strict=True))
    measures: list[Term] = []
    for step in range(steps + 1 if trial.branches else 1):
        is_last = step == steps or not trial.branches
        conditions += transcript.answered(replaced([trial.domain], state))
        if is_last == (trial.over == "last"):
            measures += transcript.answered(replaced([trial.watched], state))
        for branch in () if is_last else trial.branches:
            chosen = {name: var(f"{CHOICE}{step}:{name}") for name in example.choices}
            is_allowed, *after = transcript.answered(
                replaced([branch.is_allowed, *branch.after.values()], state | chosen)
            )
            conditions += [is_allowed, *(is_defined(entry) for entry in after)]
            state = dict(zip(branch.after, after, strict=True)) | {"k": num(step + 1)}
    watched = add(measures) / steps if trial.over == "mean" else reduce(lambda a, b: Term("min", (a, b)), measures)
    (bound,) = transcript.answered([trial.bound])
    return Trial(trial.kind, conjuncts(*conditions), first, [], TRUE, watched, "last", bound), measures, transcript


def gaps(
    example: Interpolated, name: str, records: Sequence[Record], constants: Mapping[str, Any]
) -> Iterator[tuple[Any, Any]]:
    """What must not be negative. Beside each is what must be 0 unless it is positive."""
    most, low = constants.get("smooth"), constants.get("strongly_convex", constants.get("strongly_monotone", 0))
    is_convex = "convex" in constants or "strongly_convex" in constants
    is_operator = name in example.members.operators
    for first, second in combinations(records, 2) if is_operator else permutations(records, 2):
        spend(10 * len(first.point))
        move, turn = _minus(first.point, second.point), _minus(first.slope, second.slope)
        if name == SET:
            yield -_dot(second.slope, move), 0
            yield from ((diameter * diameter - _dot(move, move), 0) for diameter in constants.values())
            continue
        floor = low if is_convex or is_operator else -most  # type: ignore[operator]
        rest = [g - floor * x for g, x in zip(turn, move, strict=True)]
        if not is_operator:
            gap = first.height - second.height - _dot(second.slope, move) - floor * _dot(move, move) / 2
            yield (gap, _dot(rest, rest)) if most is None else (gap - _dot(rest, rest) / (2 * (most - floor)), 0)
        elif "lipschitz" in constants:
            yield constants["lipschitz"] * constants["lipschitz"] * _dot(move, move) - _dot(turn, turn), 0
        elif "cocoercive" in constants:
            yield _dot(turn, move) - constants["cocoercive"] * _dot(turn, turn), 0
        else:
            yield _dot(rest, move), _dot(rest, rest)
    for record in records if name != SET and not is_operator else ():
        square = _dot(record.slope, record.slope)
        if "lipschitz" in constants:
            yield constants["lipschitz"] * constants["lipschitz"] - square, 0
        if name == "F" and not is_convex and most is not None:  # Its infimum is 0.
            yield record.height - square / (2 * most), 0


def _minus(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [a - b for a, b in zip(first, second, strict=True)]


def _dot(first: Sequence[Any], second: Sequence[Any]) -> Any:
    return sum(a * b for a, b in zip(first, second, strict=True))


def interpolated_witness(problem: Problem, layout: Layout, check: str, numbers: Mapping[str, fmpq]) -> Witness:
    example, horizon = Interpolated(problem, layout), numbers.get("T", fmpq(0))
    if horizon.q != 1 or horizon < 1:
        raise Unsupported("The counterexample needs a whole number of steps.")
    trial, _, transcript = unrolled(example, check, int(horizon.p) * check.startswith("show"))
    follower = Follower(example, trial, numbers)
    with ctx.workprec(256):
        follower.open_goals()
        if trial.kind == "claim":
            follower.whole(START + "k", 0)
        for name, written in example.class_constants.items():
            constants, width = {key: follower.number(term) for key, term in written.items()}, 2 * transcript.size + 1
            entries = Program(
                follower.closed([x for record in transcript.records.get(name, ()) for x in record.entries])
            )()
            if not all(map(is_number, (*entries, *constants.values()))):
                raise Unsupported("An answer of the counterexample has no value that could be checked.")
            records = [Record.of(entries[start : start + width]) for start in range(0, len(entries), width)]
            has_room = "smooth" not in constants or constants["smooth"] > constants.get("strongly_convex", 0)
            each = gaps(example, name, records, constants)
            if not (has_room and all(gap > 0 or (gap >= 0 and rest == 0) for gap, rest in each)):
                raise Unsupported("The answers of the counterexample are not shown to come from a member of the class.")
        if (failure := follower.failure(0)) is None:
            raise Unsupported("The run of the counterexample does not break the check.")
        points = sum(map(len, transcript.records.values()))
        return Description(follower, check).interpolated(replace(failure, time=horizon), points)
