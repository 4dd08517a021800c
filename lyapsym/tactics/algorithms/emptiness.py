"""Refuses hypotheses that nothing meets, as all would follow from them."""

from contextlib import suppress
from dataclasses import replace

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.goal import Effort, Goal, Proved
from lyapsym.language.problem import Expr, Position, Problem, SpecError
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.obligations import Obligation, Poser, Task
from lyapsym.logic.algorithms.ratios import Field
from lyapsym.tactics.algorithms.programs import Draft
from lyapsym.tactics.algorithms.samples import Region
from lyapsym.tactics.searched_evidence import SearchedEvidence


def refuse_empty_hypotheses(problem: Problem, evidence: SearchedEvidence) -> None:
    method = problem.method
    assert method
    described = [problem.classes, *(x.classes for x in method.unknowns.values() if x.kind != "operator")]
    for classes in ({item.name: item for item in each} for each in described):
        if classes.keys() >= {"strongly_convex", "lipschitz"}:
            hint = "bound the gradient on a domain with `assume`"
            raise SpecError("no function is both strongly convex and Lipschitz", classes["lipschitz"].position, hint)
    if method.has_formula or not _is_empty(problem, evidence):
        return
    # The line to blame is the first with which the hypotheses have no solution.
    bare = replace(problem, assumptions=(), start=(), method=replace(method, choices=()))
    if _is_empty(bare, evidence):
        places = [
            item.position
            for classes in (*described, *(x.classes for x in method.unknowns.values()))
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
        posed = Poser(problem, {}).opening(Task(Obligation("start", number(0), "")), scalars := Field())
        frame = posed.stage.outcomes(posed.frame)[0][1]
        for declared in (declared for choice in problem.method.choices for declared in choice.names):
            posed.stage.value(Expr("name", value=declared.name, shape=declared.shape), frame)
        posed.in_mean = True
        posed.finish(False)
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
