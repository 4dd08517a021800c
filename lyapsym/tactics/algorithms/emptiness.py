"""Refuses hypotheses that nothing meets, as all would follow from them."""

from contextlib import suppress
from dataclasses import replace

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.language.problem import Position, Problem, SpecError
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.vacuity import described_functions, first_step, refuse_clashing_classes
from lyapsym.tactics.algorithms.programs import Draft
from lyapsym.tactics.algorithms.samples import Region
from lyapsym.tactics.searched_evidence import SearchedEvidence


def refuse_empty_hypotheses(problem: Problem, evidence: SearchedEvidence) -> None:
    method = problem.method
    assert method
    refuse_clashing_classes(problem)
    if method.has_formula or not _is_empty(problem, evidence):
        return
    # The line to blame is the first with which the hypotheses have no solution.
    bare = replace(problem, assumptions=(), start=(), method=replace(method, choices=()))
    if _is_empty(bare, evidence):
        places = [
            item.position
            for classes in (*described_functions(problem), *(x.classes for x in method.unknowns.values()))
            for item in classes
        ]
        raise SpecError("no function has these classes", places[0] if places else Position(problem.source, 1, 1))
    for count, item in enumerate(problem.assumptions, 1):
        if _is_empty(bare := replace(bare, assumptions=problem.assumptions[:count]), evidence):
            raise SpecError("no params meet this assumption and those before it", item.position)
    for count, item in enumerate(problem.start, 1):
        if _is_empty(bare := replace(bare, start=problem.start[:count]), evidence):
            raise SpecError("no start meets this condition and those before it", item.position)
    for count, choice in enumerate(method.choices, 1):
        if _is_empty(replace(bare, method=replace(method, choices=method.choices[:count])), evidence):
            raise SpecError("no choice meets these conditions, so there is no run", choice.position)


def _is_empty(problem: Problem, evidence: SearchedEvidence) -> bool:
    """Whether that is proved, at the start or in the first step."""
    assert problem.method
    with suppress(Unsupported):
        posed = first_step(problem)
        scalars = posed.scene.field
        scene, whole = posed.scene, {*problem.sizes, *("T" * (not problem.method.is_flow))}
        given = [x for x in scene.facts.values() if x.name.startswith(("the assumption", "the start", "the condition"))]
        region = Region(scalars, scene.hypotheses, terms.variables(*scene.hypotheses), whole)
        if not (samples := region.draw(8, edges=False)).count:
            return isinstance(
                evidence.decide(Goal(tuple(scene.hypotheses), terms.FALSE), Effort.QUICK, refute=False), Proved
            )
        # With every vector and value 0, only a negative constant can fail.
        if any((samples(scene.reduced(fact.gap).constant) < 0).all() for fact in given):
            from lyapsym.tactics.algorithms.solving import Solver

            draft = Draft(scalars)
            draft.add(posed, {"": Real.of(-ONE)})
            solver = Solver(draft, whole, evidence.deadline)
            return solver.solve([*draft.facts]) is not None
    return False
