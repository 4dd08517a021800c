"""What the searches for the potential of one measure share."""

from collections.abc import Hashable, Iterator, Sequence

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import Term
from lyapsym.language.problem import Expr
from lyapsym.language.procedure import Aim
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.forms import ONE, Real
from lyapsym.logic.algorithms.obligations import Known
from lyapsym.logic.algorithms.rules import quantity_of
from lyapsym.prove.term_text import spell
from lyapsym.tactics.algorithms.arguments import whole_names
from lyapsym.tactics.algorithms.features import Features
from lyapsym.tactics.algorithms.programs import Draft, Program, TooLarge
from lyapsym.tactics.algorithms.solving import Solver
from lyapsym.tactics.algorithms.templates import Candidate, Moments, Template


class Search:
    def __init__(self, context: MethodContext, known: Known, aim: Aim, deadline: float) -> None:
        self.context, self.known, self.aim, self.deadline = context, known, aim, deadline
        self.method, self.clock = context.method, context.method.clock
        self.measure = quantity_of(aim)[0]
        self.features = Features(context, known, self.measure)
        self._untuned = [name for name in self.method.tuned if name not in context.tuned]
        self.bases = (0,) if self.method.is_flow else (0, 1)
        self.hint = [self.method.hint.expr] if self.method.hint else []

    def template(self, moments: Moments = "one", base: int = 0) -> Template:
        return Template(self.context, self.known, self.aim, moments, base, self.deadline)

    def moments(self, features: Sequence[Expr], degree: int) -> Iterator[Moments]:
        """The ways to cover every k, for a potential that is a polynomial of this degree in it."""
        if not self.template().uses_clock(features):
            yield "powers" if degree else "one"
            if not degree:
                return
        yield "samples"

    def solver(self, draft: Draft, edges: bool = True) -> Solver:
        return Solver(draft, whole_names(self.context), self.deadline, edges, self._untuned)

    def solve(
        self, template: Template, lowest: Sequence[Hashable] = (), slack: float = 0, edges: bool = True
    ) -> Program | None:
        """For the unknowns that are no weights. The weights are found again for each obligation, with its cases."""
        draft, is_plain = template.draft, template.moments != "one"
        solver = self.solver(draft, edges)
        found = solver.solve([*draft.costs], lowest, slack=slack, is_plain=is_plain)
        if found or not solver.varying or solver.region.is_inner(solver.samples).all():
            return found
        return self.solver(draft, edges=False).solve([*draft.costs], lowest, slack=slack, is_plain=is_plain)

    def first_level(self, potential: Expr) -> str | None:
        found = self.level(potential)
        return spell(found) if found else None

    def level(self, potential: Expr) -> Term | None:
        """The least bound on it at the start."""
        template = self.template()
        if not (posed := template.posed("start")):
            return None
        level, value = template.draft.free("level"), template.value(posed, potential)
        if value.is_plain:
            return template.scalars.term(value.constant)
        template.add(posed, "start", {"": value.times(-ONE), level: Real.of(ONE)})
        found = self.solve(template, [level]) or self.solve(template, [level], 1)
        return template.scalars.term(found.value(level)) if found else None


def guarded(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """One kind of potential that is out of reach must not end the search."""
    try:
        yield from candidates
    except TooLarge:
        raise
    except (Unsupported, ZeroDivisionError):
        return
