"""Which lines of a spec each check is about."""

from typing import NamedTuple

from lyapsym.language.notation import parse_statements
from lyapsym.language.problem import Problem
from lyapsym.language.spelling import split_lines

_ABOUT = {
    "objective": ("F", "f"),
    "rate": ("R",),
    "g": ("g", "Phi", "R"),
    "potential": ("Phi", "R"),
    "admissible": ("Phi", "R"),
    "A1": ("psi",),
    "A2": ("rho", "Phi", "R"),
    "A3": ("chi", "f"),
    "region": ("domain", "start"),
    "class": ("F is",),
    "method": ("next", "d/dt", "method"),
}
_LAST_RESORTS = ("F", "f", "F is", "next", "d/dt", "method")


class Span(NamedTuple):
    """The first and the last line of a statement, from 0."""

    first: int
    last: int


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.lines = split_lines(problem.text)
        self._spans: list[tuple[str, Span]] = []
        method = problem.method
        numbered = {"claim": problem.claims, "invariant": method.invariants if method else ()}
        self._places = {f"{kind}.{k}": x.position for kind, xs in numbered.items() for k, x in enumerate(xs, 1)}
        self._places |= {name: aim.quantity.position for name, aim in method.aims.items()} if method else {}
        statements = parse_statements(problem.text, problem.source)
        starts = [statement.position.line - 1 for statement in statements]
        for statement, first, end in zip(statements, starts, [*starts[1:], len(self.lines)], strict=True):
            filled = [k for k in range(first, end) if self.lines[k].partition("#")[0].strip()]
            word = statement.keyword or statement.formulas[0].value
            self._spans.append((word, Span(first, max(filled, default=first))))

    def of(self, word: str) -> Span | None:
        """The first statement with this keyword, or the definition of this function."""
        return next((span for each, span in self._spans if each == word), None)

    def of_check(self, name: str) -> Span:
        """What the spec leaves to be found is about its loss."""
        kind = name.partition(".")[0]
        if name in self._places:
            return next(span for _, span in reversed(self._spans) if span.first < self._places[name].line)
        spans = map(self.of, (*_ABOUT.get(kind, (kind,)), *_LAST_RESORTS))
        return next(filter(None, spans), self._spans[0][1])

    def replaced_by(self, check: str, line: str) -> Span | None:
        """The statement in whose place a repair goes. A `show` with a second bound in it would lose that one."""
        if not check.startswith("show"):
            return self.of(line.partition("(")[0])
        span = self.of_check(check)
        return span if [*map(self.of_check, self._places)].count(span) == 1 else None
