"""Finds the argument for a task: weights on its facts, and the cases in which they differ."""

import time
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.goal import Proof
from lyapsym.kernel.terms import Term
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import Real, key_of
from lyapsym.logic.algorithms.obligations import Posed, Task
from lyapsym.logic.algorithms.ratios import RING, Field, Ratio, Scalar
from lyapsym.tactics.algorithms.programs import Draft, Program
from lyapsym.tactics.algorithms.samples import Samples, roots
from lyapsym.tactics.algorithms.solving import Solver
from lyapsym.tactics.searched_evidence import SearchedEvidence

_MOST_CASES_DEEP, _MOST_COORDINATES, _FEW_VECTORS, _MANY_VECTORS = 4, 3, 4, 9
_NO_WEIGHTS = ((), (), ())
Part = tuple[tuple[tuple[str, Term], ...], tuple[str, ...], tuple[str, ...]]


def whole_names(context: MethodContext) -> set[str]:
    return {*context.problem.sizes, *(() if context.method.is_flow else ("k", "T"))}


class SearchedArguments:
    def __init__(self, evidence: SearchedEvidence) -> None:
        self._evidence = evidence
        self._failed: set[tuple[str, int, str]] = set()

    def __call__(self, context: MethodContext, task: Task) -> Iterator[Proof]:
        lemmas = tuple(context.lemmas(task))
        if (key := (context.key(task), len(lemmas), str(context.tuned))) in self._failed:
            return
        for used in dict.fromkeys([(), lemmas]):
            claims = tuple(context.problem.claims[number - 1].expr for number in used)
            yield from self._arguments(context, replace(task, lemmas=claims), used, 0)
        if self._evidence.remaining > 0:
            self._failed.add(key)

    def _arguments(self, context: MethodContext, task: Task, lemmas: tuple[int, ...], depth: int) -> Iterator[Proof]:
        posed = context.poser.pose(task, Field())
        goals = [posed.aim(goal) for goal, _ in posed.goals]
        if all(goal.is_plain for goal in goals):
            yield Proof("weights", (lemmas, (_NO_WEIGHTS,) * len(goals)))
            if not any(map(_names_vectors, _terms(posed, goals))):
                return
        if depth < _MOST_CASES_DEEP and (kink := _kink(context, posed)):
            if split := self._split(context, task, lemmas, depth, *kink):
                yield split
            return
        draft = Draft(posed.scene.field)
        is_linear = not any(draft.is_unknowable(posed, value) for goal in goals for value in goal.values())
        is_linear = is_linear and not any(
            atom.op == "if" and _names_vectors(atom.term) for atom in posed.scene.field.atoms
        )
        for edges in (True, False) if is_linear else ():
            found = []
            for goal, _ in posed.goals:
                found.append(
                    (_NO_WEIGHTS, []) if posed.aim(goal).is_plain else self._weights(context, posed, goal, edges)
                )
                if found[-1] is None:
                    break
            else:
                argument = Proof("weights", (lemmas, tuple(part for part, _ in found)))  # type: ignore[misc]
                poles = [pole for _, each in found for pole in each]  # type: ignore[misc]
                if not poles:
                    yield argument
                elif depth < _MOST_CASES_DEEP and (split := self._split(context, task, lemmas, depth, *poles[0])):
                    yield split
                break
        if not is_linear or any(_names_vectors(atom.term) for atom in posed.scene.field.atoms):
            yield from self._in_coordinates(posed, goals, lemmas)

    def _split(
        self, context: MethodContext, task: Task, lemmas: tuple[int, ...], depth: int, name: str, term: Term
    ) -> Proof | None:
        split, parts = Proof("pin", (name, term)) if name else Proof("sign", (term,)), []
        if not all(each.isidentifier() for each in (*term.names, name or "k")):
            return None
        for case in context.poser.cases(task, split):
            try:
                part = next(self._arguments(context, replace(task, case=case), lemmas, depth + 1), None)
            except Unsupported:
                return None
            if part is None:
                return None
            parts.append(part)
        return replace(split, premises=tuple(parts))

    def _weights(
        self, context: MethodContext, posed: Posed, goal: Real, edges: bool
    ) -> tuple[Part, list[tuple[str, Term]]] | None:
        """With the edges on which they are undefined."""
        if plain := _by_signs(posed, goal):
            return plain, []
        draft = Draft(posed.scene.field)
        is_large = len(posed.scene.vectors) > _MANY_VECTORS
        is_numeric = len(posed.scene.vectors) > _FEW_VECTORS and not any(isinstance(x, Ratio) for x in goal.values())
        draft.add(
            posed,
            {"": goal},
            (is_large and task_is_long(posed)) or (is_numeric and all(x.shape for x in context.problem.params)),
        )
        solver = Solver(draft, whole_names(context), self._evidence.deadline, edges)
        if not solver.wide.count:
            return _NO_WEIGHTS, []  # No params seem to be in this case.
        if not (edges or solver.varying):
            return None
        sharp = [name for name, fact in draft.facts.items() if fact.rank > 0]
        for banned in [sharp, []] if sharp and solver.varying and not task_is_long(posed) else [[]]:
            if time.time() < solver.deadline and (program := solver.solve([*draft.facts], banned=banned)):
                return _written(solver, program)
        return None

    def _in_coordinates(self, posed: Posed, goals: list[Real], lemmas: tuple[int, ...]) -> Iterator[Proof]:
        """For a step that is not linear in the vectors: the scalar prover gets the facts."""
        scene = posed.scene
        facts = {
            x.name: scene.reduced(x.gap)
            for x in scene.facts.values()
            if not (x.in_mean or x.needs or x.rank in (-1, 2))
        }

        def keys(reals: list[Real]) -> set:
            return {key_of(name) for real in reals for name in scene.term(real).names} - {None}

        def vectors(reals: list[Real]) -> set[str]:
            return {name for key in keys(reals) if isinstance(key, tuple) for name in key}

        own = vectors(goals) | {key for key in keys(goals) if isinstance(key, str)}
        near = [x for x, gap in facts.items() if vectors([gap]) | {k for k in keys([gap]) if isinstance(k, str)} <= own]
        for chosen in dict.fromkeys([tuple(near), tuple(facts)]):
            if len(vectors([*goals, *map(facts.__getitem__, chosen)])) <= _MOST_COORDINATES:
                yield Proof("weights", (lemmas, (((), (), chosen),) * len(goals)))


def task_is_long(posed: Posed) -> bool:
    """Whether it has so many points that only the sharp facts are worth their cost."""
    return len(posed.scene.facts) > 150


def _names_vectors(term: Term) -> bool:
    return any(map(key_of, term.names))


def _terms(posed: Posed, goals: list[Real]) -> list[Term]:
    return [*posed.scene.guards, *map(posed.scene.term, goals)]


def _by_signs(posed: Posed, goal: Real) -> Part | None:
    """A goal that is a fact, or a sum of squares of single vectors, needs no solver."""
    aim = posed.aim(goal)
    if all(
        isinstance(key, tuple) and key[0] == key[1] and not isinstance(x, Ratio) and x > 0 for key, x in aim.items()
    ):
        return (), tuple(key[0] for key in aim), ()
    for fact in (
        fact for fact in posed.scene.facts.values() if fact.rank == 0 and not (fact.needs or task_is_long(posed))
    ):
        if posed.usable(fact) == aim:
            return ((fact.name, terms.ONE),), (), ()
    return None


def _kink(context: MethodContext, posed: Posed) -> tuple[str, Term] | None:
    """The case that resolves the first `if`, `min`, `max` or `abs` in the params and the clock."""
    field = posed.scene.field
    for atom in () if context.method.is_flow else field.atoms:
        if atom.op in ("if", "min", "max", "abs") and all(name.isidentifier() for name in atom.term.names):
            if atom.term.names & posed.scene.random:
                continue
            if atom.op != "if":
                return "", field.term(atom.args[0] - (atom.args[1] if atom.args[1:] else 0))
            test = atom.term.args[0]
            test = test.args[0] if test.op == "and" else test
            if test.op in (">", ">="):
                return "", test.args[0] if test.op == ">" else -test.args[0]
            for name, root in roots(field, field.of(test.args[0]))[:1]:
                return name, field.term(root)
    return None


def _written(solver: Solver, program: Program) -> tuple[Part, list[tuple[str, Term]]]:
    field, everywhere = solver.field, solver.region.draw(8)
    weights: dict[Hashable, Scalar] = {name: x for name in solver.draft.facts if (x := program.value(name))}
    pivots, ratios = _pivots(program, everywhere)
    written = tuple((solver.draft.facts[name].name, field.term(weight)) for name, weight in weights.items())
    poles = []
    for value in (x for x in (*weights.values(), *ratios) if isinstance(x, Ratio) and np.isnan(everywhere(x)).any()):
        for factor, _ in value.bottom.factor()[1]:
            if not everywhere.polynomial(factor)[0].all():
                zero = field.ratio(factor, RING.constant(1))
                edges = [
                    limit for limit, _ in solver.region.limits if not everywhere(limit)[everywhere(zero) == 0].any()
                ]
                solved = [pair for each in (zero, *edges) for pair in roots(field, each)]
                solved.sort(
                    key=lambda pair: (
                        isinstance(pair[1], Ratio) and not pair[1].bottom.is_one(),
                        pair[0] in solver.units.bases,
                    )
                )
                poles += [(name, field.term(root)) for name, root in solved[:1]]
    return (written, pivots, ()), poles


def _pivots(program: Program, samples: Samples) -> tuple[tuple[str, ...], list[Scalar]]:
    """An order of completing the squares that divides by nothing that can vanish, and the ratios that it takes."""
    names, order, ratios = list(program.blocks[0]), list[str](), list[Scalar]()
    if not samples.points or len(names) > _MANY_VECTORS:
        return tuple(names), []
    matrix = {(a, b): program.entry(0, a, b).get("", 0) for a in names for b in names}
    while live := [a for a in names if matrix[a, a]]:
        rows = {a: {b: matrix[a, b] / matrix[a, a] for b in names if matrix[a, b]} for a in live}

        def badness(a: str, rows: dict = rows) -> tuple[int, int]:
            varied = [x for x in rows[a].values() if isinstance(x, Ratio)]
            return sum(np.isnan(samples(x)).any() for x in varied), sum(len(x.top) + 2 * len(x.bottom) for x in varied)

        order.append(pivot := min(live, key=badness))
        names.remove(pivot)
        ratios += rows[pivot].values()
        matrix = {(a, b): matrix[a, b] - rows[pivot].get(a, 0) * matrix[pivot, b] for a in names for b in names}
    return tuple(order), ratios
