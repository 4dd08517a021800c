"""Adding to a spec what the search found."""

from lyapsym.language.problem import Problem, SpecError
from lyapsym.tactics.portfolio import Tactics
from lyapsym.tactics.searched_evidence import SearchedEvidence

_SEARCHED = ("domain ", "Phi(", "g(")


def needs_search(problem: Problem) -> bool:
    return problem.has_objective and "Phi" not in problem.functions and "R" not in problem.functions


def completed(problem: Problem, lines: list[str]) -> Problem:
    """The lines may come from a certificate, so they may say only what a search could."""
    from lyapsym.language.reader import reparse

    if not needs_search(problem) or not all(line.startswith(_SEARCHED) and line.isprintable() for line in lines):
        raise SpecError("only a domain, Phi and g can be added, and only to a spec with neither Phi nor R")
    return reparse(problem, "\n".join([problem.text.rstrip(), *lines]))


def completed_tactics(problem: Problem, lines: list[str], evidence: SearchedEvidence) -> Tactics:
    """A narrowed domain must be shown to hold a point. A start does so, by the check of the region."""
    tactics = Tactics(completed(problem, lines), evidence)
    needs_point = not problem.start and len(tactics.problem.domain) > len(problem.domain)
    if needs_point and not tactics.setting.decider.example(tactics.setting.domain).finding.refuted:
        raise SpecError("no point is known to lie in the domain that was added")
    return tactics
