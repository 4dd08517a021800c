"""What can be told without a search of whether anything meets the hypotheses of a method spec."""

from contextlib import suppress

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import truth
from lyapsym.kernel.goal import Effort, Goal, Proved, Refuted
from lyapsym.language.problem import Expr, FunctionClass, Position, Problem, SpecError
from lyapsym.language.typed_text import number
from lyapsym.logic.algorithms.obligations import Obligation, Posed, Poser, Task
from lyapsym.logic.algorithms.ratios import Field
from lyapsym.logic.findings import Evidence

_DOUBT = "The certificate does not show that any params meet the hypotheses. If none do, the theorem says nothing."


def described_functions(problem: Problem) -> list[tuple[FunctionClass, ...]]:
    assert problem.method
    return [problem.classes, *(x.classes for x in problem.method.unknowns.values() if x.kind != "operator")]


def refuse_clashing_classes(problem: Problem) -> None:
    for classes in ({item.name: item for item in each} for each in described_functions(problem)):
        if classes.keys() >= {"strongly_convex", "lipschitz"}:
            hint = "bound the gradient on a domain with `assume`"
            raise SpecError("no function is both strongly convex and Lipschitz", classes["lipschitz"].position, hint)


def first_step(problem: Problem) -> Posed:
    """With all that is assumed of the start, and of the first choices."""
    assert problem.method
    posed = Poser(problem, {}).opening(Task(Obligation("start", number(0), "")), Field())
    frame = posed.stage.outcomes(posed.frame)[0][1]
    for declared in (declared for choice in problem.method.choices for declared in choice.names):
        posed.stage.value(Expr("name", value=declared.name, shape=declared.shape), frame)
    posed.in_mean = True
    posed.finish(False)
    return posed


def doubts(problem: Problem, evidence: Evidence) -> tuple[str, ...]:
    """For `verify`: a note, unless some params are shown to be allowed. Raises SpecError where none are."""
    assert problem.method
    refuse_clashing_classes(problem)
    with suppress(Unsupported):
        conditions = () if problem.method.has_formula else tuple(dict.fromkeys(first_step(problem).scene.hypotheses))
        ones = dict.fromkeys(terms.variables(*conditions), terms.ONE)
        if failing := [each for each in conditions if not truth(each, ones)]:
            is_false = any(not each.names and truth(each) is False for each in failing)
            verdict = None if is_false else evidence.decide(Goal(conditions, terms.FALSE), Effort.QUICK)
            if is_false or isinstance(verdict, Proved):
                place = Position(problem.source, 1, 1)
                raise SpecError("no params meet the hypotheses", place, "every claim would hold vacuously")
            return () if isinstance(verdict, Refuted) else (_DOUBT,)
    return ()
